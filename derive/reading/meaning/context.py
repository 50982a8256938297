"""The context that each rule of meaning receives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from derive.reading.choices import Choices
from derive.reading.scope import Scope
from derive.reading.tree import Node


class MeaningContext(Choices, ABC):
    """The scope and the indices in force. A rule calls its context to resolve the parts of its node."""

    def __init__(self, scope: Scope, flipped: frozenset[str], outer: frozenset[str]) -> None:
        super().__init__(flipped)
        self.scope = scope
        self.outer = outer  # the free indices of the statement
        self.bound: frozenset[str] = frozenset()  # the indices of the enclosing sums
        self.integrated: frozenset[str] = frozenset()  # the variables of the enclosing integrals

    @abstractmethod
    def __call__(self, node: Node) -> Node: ...

    def binding(self, indices: Sequence[Node], node: Node) -> Node:
        """Resolve a node with these indices bound."""
        outer = self.bound
        self.bound = outer | {index.name for index in indices}
        try:
            return self(node)
        finally:
            self.bound = outer

    def as_name(self, written: Node) -> Node:
        """Resolve where a name is expected, so that a bare letter is not taken for a constant or a function."""
        return written if written.op == "sym" else self(written)

    def is_free_name(self, name: str) -> bool:
        """Whether a name is neither declared, defined nor bound, so that it keeps its conventional meaning."""
        return not (self.scope.is_declared(name) or self.scope.definitions.has_value(name) or name in self.bound)
