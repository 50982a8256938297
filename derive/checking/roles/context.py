"""Where the argument stands, and the one relation sign that is being judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from derive.checking.roles.working import Working
from derive.checking.trials.questions import Term
from derive.checking.verdicts import Step
from derive.reading.blocks import Span, Token
from derive.reading.definitions import Definition, is_square
from derive.reading.prose.cues import Turn
from derive.reading.prose.statements import Reader, Statement
from derive.reading.scope import Scope
from derive.reading.tree import Node

ARROWS = ("implies", "iff")
EQUALS = ("=", ":=", r"\equiv")
INEQUALITIES = ("<", ">", r"\le", r"\ge")


@dataclass
class Chain:
    """The chain being read: where it began, and the side that the next link starts from."""

    head: Term
    last: Term
    names: frozenset[str] = frozenset()  # in the sides so far
    exact: bool = True  # every link so far is a plain equals sign
    is_proportional: bool = False  # one of its links is ∝
    subject: Node | None = None  # the name or expression whose value the chain is working out
    is_solving: bool = False  # its first link is an equation being solved
    is_condition: bool = False  # its first link is no identity
    previous: Step | None = None  # the verdict on its last link
    equations: set[Definition] = field(default_factory=set)  # those that its links have stated
    before_last: Term | None = None  # the left side of that link, if it is an equality


class Supposition(NamedTuple):
    """An equation that may hold in one case only."""

    span: Span
    names: frozenset[str]
    ended_by: Turn  # or any sharper one
    clock: int
    is_setting: bool = False  # it gives a name a value for the moment: a start, an example, a hypothesis
    is_restriction: bool = False  # it narrows a name that was declared, for the part of the text that it is in


@dataclass
class DocumentState:
    """All that the text so far has established. Only `learning` changes it."""

    reader: Reader
    chain: Chain | None = None
    worked: Chain | None = None  # the last that was displayed or continued, which remarks in prose do not end
    working: Working = field(default_factory=Working)
    functions: list[Node] = field(default_factory=list)  # names that were defined by a formula in this problem
    derivatives: list[Node] = field(default_factory=list)  # that were worked out in this problem
    zero_pending: bool = False  # the text has said "set it to zero", and no equation has come yet
    after_identity: bool = False  # the statement before was an identity that stood alone
    passage: int = 0  # counts items and sections
    passages: dict[Node, int] = field(default_factory=dict)  # in which each name was last given a value
    met: frozenset[str] = frozenset()  # the names in the relations of this problem so far, in light type
    suppositions: tuple[Supposition, ...] = ()
    habits: frozenset[str] = frozenset()  # readings of the notation that have confirmed a step
    varied: frozenset[str] = frozenset()  # the variables of earlier steps up to a constant
    shared: dict[int, Step] = field(default_factory=dict)  # verdicts for the later signs of "x = 1 or x = 2"

    @property
    def scope(self) -> Scope:
        return self.reader.scope


@dataclass
class Link:
    """A relation sign with its two sides. It is `first` if it opens a chain."""

    context: DocumentState
    chain: Chain
    statement: Statement
    terms: Sequence[Term]
    at: int
    first: bool

    def __post_init__(self) -> None:
        self.left, self.right = self.terms[self.at : self.at + 2]
        self.token: Token = self.statement.signs[self.at]
        self.sign, self.cue = self.token.text, self.statement.cue
        self.arrow = self.first and self.statement.link in ARROWS
        self.scope, self.working = self.context.scope, self.context.working

    @property
    def sides(self) -> tuple[Node, Node]:
        """The two trees. Raises `ReadError` if either cannot be read at all."""
        return self.left.tree, self.right.tree

    @cached_property
    def known(self) -> Definition | None:
        """What the left side already stands for."""
        left, definitions = self.left.tree, self.scope.definitions
        return definitions.find(left) or (definitions.find(left.args[0]) if is_square(left) else None)

    @property
    def span(self) -> Span:
        a, b = self.left.span, self.right.span
        if a and b and a.source is b.source and a.start < b.end:
            return Span(a.source, a.start, b.end)
        return b or self.token.span
