"""A failing attempt, laid out for the rules that look for what it rests on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from derive.checking.trials.difference import difference, is_faithful
from derive.checking.trials.edits import Evidence
from derive.checking.trials.posing import Attempt
from derive.checking.trials.trial import Trial
from derive.checking.verdicts import Code
from derive.reading.blocks import Span
from derive.reading.definitions import Reliability
from derive.reading.tree import MOMENTS, NAMED, OPTIMA, Node, free_in, sym
from derive.reading.usage import INDEX_LETTERS

FRESH = 6  # sentences
_COUNTERS = frozenset(map(sym, INDEX_LETTERS - {"t"}))
_CALCULUS = ("diff", "integral", "limit", *OPTIMA)
_MAY_VANISH = ("sum", "matmul", "inner", "transpose", "call", "member", "entry", "integral", "over", *MOMENTS)


@dataclass(frozen=True)
class Doubt:
    """A guess that a failure rests on, worded as the message of an undecided step."""

    code: Code
    message: str
    remedy: str
    weight: Evidence = Evidence.TYPICAL  # only a mend of at least this weight overrules it
    source: Span | None = None  # the earlier statement that it is about
    name: str = ""  # the name that it is about
    is_placed: bool = False  # the message says which part of the step it is about
    is_plain: bool = False  # the remedy is all that there is to do


@dataclass
class Case:
    """A failing problem, as the parts of what came before (`left`) and what is claimed (`right`) that differ."""

    trial: Trial
    attempt: Attempt

    def __post_init__(self) -> None:
        problem, self.scope = self.attempt.problem, self.trial.scope
        conclusion = problem.conclusion if problem else (self.attempt.written or [self.attempt.question.conclusion])[0]
        self.quantities = problem.quantities if problem else {}
        self.solved = problem.solved if problem else ()
        self.left: tuple[Node, ...] = self.solved
        self.right: tuple[Node, ...] = (conclusion,)
        if not self.solved and conclusion.op == "rel":
            left, right = difference(conclusion.args[0], conclusion.args[1], is_faithful)
            self.left, self.right = (left,), (right,)
        # A derivative, an optimum or a rearrangement drops symbols as a matter of course.
        self.drops = bool(self.solved) or self.attempt.question.test != "holds"
        self.drops |= conclusion.op == "rel" and conclusion.args[0].has("diff", "argmax", "argmin", "limit")

    def names(self, trees: Iterable[Node | None]) -> frozenset[str]:
        names = free_in(tree for tree in trees if tree)
        return names & self.quantities.keys() if self.attempt.problem else names

    def nodes(self, *ops: str) -> tuple[set[Node], set[Node]]:
        """The nodes of some kinds on each side."""
        found = [{node for tree in side for node in tree.walk() if node.op in ops} for side in (self.left, self.right)]
        return found[0], found[1]

    def is_counter(self, name: str) -> bool:
        quantity = self.quantities[name]
        return bool(quantity.is_size or quantity.index_range) and not quantity.member_shape

    def is_random(self, name: str) -> bool:
        return "random" in self.quantities[name].facts.traits

    @property
    def is_algebra(self) -> bool:
        """Whether the parts that differ are long expressions in the same names, so that no stated fact is in use."""
        if not self.left:
            return False
        left, right = self.left[0], self.right[0]
        is_plain = not self.solved and not (left.has(*MOMENTS, "pdf") or right.has(*MOMENTS, "pdf"))
        written = [part.free - INDEX_LETTERS for part in self.written_parts]
        is_long = min(part.size for part in (left, right, *self.written_parts)) > 5
        return (
            is_plain and is_long and self.gained_and_lost == ([], []) and (written[0] == written[-1] or self.is_fresh)
        )

    @cached_property
    def is_balanced(self) -> bool:
        """Whether the parts that differ, as written, have the same names and calls, whose meaning is then moot."""
        question = self.attempt.question
        parts = (question.premises[0], question.conclusion) if len(question.premises) == 1 else self.written_parts
        if len(parts) != 2 or question.cited or question.test != "holds" or question.premises[1:]:
            return False
        if any(part.has("opaque", "over", *MOMENTS) or part.size <= 5 for part in parts):
            return False
        left, right = ({_leaf(node) for node in part.walk() if node.op in NAMED} for part in parts)
        is_opened = any(node.op in _CALCULUS and node.has("call") for part in parts for node in part.walk())
        return left - _COUNTERS == right - _COUNTERS and not is_opened

    @property
    def is_fresh(self) -> bool:
        """Whether each definition that was written out was made a few sentences ago, and stands."""
        scope, used = self.scope, self.attempt.definitions
        ages = (scope.clock - scope.stated.get(each.name.name, -FRESH) for each in used)
        return all(each.reliability is Reliability.STATED for each in used) and all(age < FRESH for age in ages)

    @property
    def is_self_contained(self) -> bool:
        """Whether the step differentiates a function that its own sentence defines, and needs nothing earlier."""
        scope, used = self.scope, self.attempt.definitions
        is_new = all(each.name.op == "call" and scope.stated.get(each.name.name) == scope.clock for each in used)
        is_worked = self.attempt.question.conclusion.args[0].op == "diff"
        return bool(used and self.attempt.problem) and is_new and is_worked and not self.gained_and_lost[0]

    @cached_property
    def carries_definitions(self) -> bool:
        """Whether each defined name is only carried along or cancelled, so that what it stands for is moot."""
        question = self.attempt.question
        if question.premises or question.cited or question.conclusion.has(*_CALCULUS, *MOMENTS, "over", "opaque"):
            return False
        counts = Counter(node for node in question.conclusion.walk() if node.op in NAMED)
        defined = [node for node in counts if self.scope.definitions.find(node)]
        return len(defined) == 1 and counts[defined[0]] > 1

    @cached_property
    def written_parts(self) -> tuple[Node, ...]:
        written = self.attempt.question.conclusion
        return difference(written.args[0], written.args[1], is_faithful) if written.op == "rel" else (written,)

    @cached_property
    def involved(self) -> list[str]:
        """The names in the parts that differ, as written and as written out."""
        return sorted(self.names([*self.left, *self.right]).union(*[part.free for part in self.written_parts]))

    @cached_property
    def gained_and_lost(self) -> tuple[list[str], list[str]]:
        """The names on one side only, apart from those that laws, bounds and conditions tie to the other."""
        assert self.attempt.problem
        tied, right = self.names(self.attempt.problem.assumed), self.names(self.right)
        left = self.names(self.left)
        facts = [self.quantities[name].facts for name in left]
        reached = self.names(part for fact in facts for part in (fact.law, fact.mean, fact.variance, fact.covariance))
        reached |= self.names(size for name in left for size in self.quantities[name].shape or ())
        for name in right:
            reached |= {name for _, bound in self.quantities[name].facts.bounds if bound.free & left}
        put_in = {name for node in self.written_parts[0].walk() if node.op == "call" for name in node.args[0].free}
        if not self.solved:
            shared = self.names(self.attempt.problem.conclusion.args[:1]) & free_in(
                self.attempt.problem.conclusion.args[1:]
            )
            may_vanish = any(tree.has(*_MAY_VANISH) for tree in (*self.left, *self.right))
            tied |= {name for name in shared if not may_vanish or self.is_counter(name)}
        lost = {name for name in left - right - tied if not (self.is_random(name) and self.quantities[name].facts.law)}
        return sorted(right - left - reached - tied), sorted(
            lost if not self.drops else lost & put_in if self.attempt.question.test != "holds" else ()
        )


def _leaf(node: Node) -> Node:
    return node if node.op == "call" or len(node.free) == 1 else sym(node.name)
