"""Give every part of a step its shape, and so a typed tree (see `tree`).

Declared shapes are fixed. For the rest the likeliest kinds are tried first, and sizes follow by unification.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY, Quantity, Shape
from derive.reading.names import readable
from derive.reading.scope import Scope
from derive.reading.shapes import arithmetic, binders, chance, functions, integrals, symbols
from derive.reading.shapes.arrays import AS_NUMBERS, Typed
from derive.reading.shapes.customs import AS_MATRIX, CUSTOMS, IDENTITY, Custom, stale, without_shapes, worth_trying
from derive.reading.shapes.dimensions import NUMBER, UNIT, ShapeError
from derive.reading.shapes.inference import Choice, Inference
from derive.reading.shapes.kinds import KindEvidence, label_of
from derive.reading.shapes.quantities import quantities_in
from derive.reading.shapes.sizes import with_sizes
from derive.reading.tree import MOMENTS, ONE, OPTIMA, Node, Op, free_in

__all__ = ["Typing", "infer", "label_of"]

MAX_GUESSES = 24
MAX_TYPED = 1000  # nodes, over all the guesses


@dataclass(frozen=True)
class Typing:
    """The result of `infer`."""

    trees: tuple[Node, ...]
    shapes: tuple[Shape, ...]  # of each tree, with its sizes left open
    quantities: dict[str, Quantity]
    open: frozenset[str]  # choices that another reading could flip
    liberties: tuple[str, ...] = ()  # what had to be granted for the shapes to fit


def infer(
    trees: Sequence[Node],
    scope: Scope,
    expand: Callable[[Node], Node] = lambda node: node,
    flipped: frozenset[str] = frozenset(),
    context: Sequence[Node] = (),
    before: Sequence[Node] = (),
) -> Typing:
    """Type the trees together. `expand` writes out the definitions in declared sizes, bounds and laws.

    The trees in `context` are not typed, but show what kind of thing each name is likely to be. Where the trees are a
    step from the line `before`, and do not fit, stale shapes are dropped and the `customs` of authors are tried.
    """
    if AS_NUMBERS in flipped:
        scope, before = without_shapes(scope, free_in([*trees, *context])), ()
    search = _TypingSearch(expand, flipped, [*trees, *context])
    found = search.run(trees, scope, failures=search.failures)
    if isinstance(found, ShapeError) and before:
        found = search.leniently(trees, scope, before, found) or found
    if isinstance(found, Typing):
        return found
    try:
        raise found
    finally:
        del found, search  # or the error and this frame would keep each other alive


class _Failures:
    """Failed attempts on the same trees and evidence, by the ways in which they made their choices.

    An attempt that makes the same choices as an earlier one would end as that did, and so need not type anything.
    """

    def __init__(self) -> None:
        self._next: dict[tuple[object, ...], Choice] = {}
        self._ends: dict[tuple[object, ...], tuple[ShapeError, set[str]]] = {}  # with the readings that were open

    def run(
        self, start: Callable[[], "_TypingAttempt"], trees: Sequence[Node]
    ) -> tuple[Inference, Typing | ShapeError]:
        """A new attempt and how it ends."""
        if self._ends and (known := self._foretold(attempt := start())):
            return attempt, known
        attempt = start()
        try:
            return attempt, attempt.run(trees)
        except ShapeError as error:
            if not attempt.adds_evidence:
                self._add(attempt, error)
            return attempt, error.with_traceback(None)

    def _add(self, attempt: Inference, error: ShapeError) -> None:
        ways: tuple[object, ...] = ()
        for choice, way in attempt.made:
            self._next[ways] = choice
            ways += (way,)
        self._ends[ways] = error, attempt.open

    def _foretold(self, attempt: Inference) -> ShapeError | None:
        """Have an attempt make its choices, and give the error that it is known to end in."""
        ways: tuple[object, ...] = ()
        while choice := self._next.get(ways):
            ways += (attempt.make(choice),)
        if ways not in self._ends:
            return None
        error, attempt.open = self._ends[ways]
        return error


@dataclass
class _TypingSearch:
    """Searches the guesses about undeclared names for a set under which the shapes fit."""

    expand: Callable[[Node], Node]
    flipped: frozenset[str]
    context: Sequence[Node]
    missed: set[Custom] = field(default_factory=set)  # the customs that would have let an attempt go on
    evidence: KindEvidence | None = None  # from the last run, for the next one in the same scope
    failures: _Failures = field(default_factory=_Failures)  # of the step itself, in its own scope

    def run(
        self,
        trees: Sequence[Node],
        scope: Scope,
        customs: frozenset[Custom] = frozenset(),
        failures: _Failures | None = None,
    ) -> Typing | ShapeError:
        """The typing under the likeliest guesses that fit, or else the error under the first guesses."""
        about_chance, failures = any(tree.has(*MOMENTS, "law") for tree in trees), failures or _Failures()
        if self.evidence is None or self.evidence.scope is not scope:
            self.evidence = KindEvidence(scope, has_only_numbers=AS_NUMBERS in self.flipped)
            self.evidence.gather(self.context)
        evidence = self.evidence
        first: ShapeError | None = None
        attempts: list[dict[str, int]] = [{}]  # each that fails adds its alternatives
        for choices in islice(attempts, max(3, min(MAX_GUESSES, MAX_TYPED // sum(tree.size for tree in trees)))):
            start = partial(_TypingAttempt, evidence, self.expand, self.flipped, choices, about_chance, customs)
            inference, found = failures.run(start, trees)
            if inference.adds_evidence:  # what came before is then no guide to what follows
                self.evidence, failures = None, _Failures()
            if isinstance(found, Typing):
                return found
            first = first or found
            if not customs:  # the runs that have them share this error, but do not report it
                first.open |= inference.open
            self.missed |= inference.missed
            attempts += [other for other in inference.alternatives(found.names) if other not in attempts[:MAX_GUESSES]]
        assert first
        return first

    def leniently(
        self, trees: Sequence[Node], scope: Scope, before: Sequence[Node], error: ShapeError
    ) -> Typing | None:
        """Retry without stale shapes, or with customs. What could hide a slip is allowed only if `before` needs it."""
        missed, self.missed = self.missed, set()
        if not missed and not stale(error.names, scope):
            return None
        is_carried = isinstance(self.run(before, scope), ShapeError)
        granted = {*CUSTOMS} if is_carried else self.missed & {IDENTITY}
        if (is_carried or not error.certain) and (typing := self._without_stale_shapes(trees, scope, error)):
            return typing
        if before[0].op == "diff":
            granted.add(AS_MATRIX)  # the derivative of x in x is written 1
        typings = (self.run(trees, scope, customs, self.failures) for customs in worth_trying(missed, granted))
        return next((found for found in typings if isinstance(found, Typing)), None)

    def _without_stale_shapes(self, trees: Sequence[Node], scope: Scope, error: ShapeError) -> Typing | None:
        dropped = frozenset[str]()
        while names := stale(error.names, scope) - dropped:
            scope, dropped = without_shapes(scope, names), dropped | names
            found = self.run(trees, scope)
            if isinstance(found, Typing):
                said = (f"{readable(name)} no longer has the shape that it had elsewhere" for name in sorted(dropped))
                return replace(found, liberties=(*said, *found.liberties))
            error = found
        return None


class _TypingAttempt(Inference):
    """Types a tree by the rule for its operation in `_RULES`."""

    def __call__(self, node: Node) -> Typed:
        if node.op == "num" or node.op == "sym" and self.is_number(node.name):
            return node, NUMBER  # half of all nodes are these
        if node.op not in _RULES:
            raise ReadError(f"{node.span.text if node.span else node.op} is not understood here")
        try:
            typed, shape = _RULES[node.op](self, node)
        except ShapeError as error:
            error.span, error.names = error.span or node.span, error.names or node.free
            raise
        return typed if typed.span else typed.placed(node.span), shape

    def run(self, trees: Sequence[Node]) -> Typing:
        typed = [self(tree) for tree in trees]
        for name, (rows, columns) in self.shapes.items():
            if rows.root is columns.root is not UNIT and "oblong" in self.scope.about(name).traits:
                raise ShapeError(f"{readable(name)} would have to be square, which a matrix of data need not be")
        quantities = quantities_in(self)
        sized = tuple(with_sizes(self, tree) for tree, _ in typed)
        shapes = tuple((ONE if rows is UNIT else ANY, ONE if columns is UNIT else ANY) for _, (rows, columns) in typed)
        return Typing(sized, shapes, quantities, frozenset(self.open), tuple(self.taken))


_RULES: dict[Op, Callable[[Inference, Node], Typed]] = {
    **arithmetic.RULES,
    "fn": functions.applied,
    "sym": symbols.symbol,
    "member": symbols.member,
    "entry": symbols.entry,
    "call": symbols.call,
    **dict.fromkeys(("sum", "prod", "stack"), binders.ranged),
    **dict.fromkeys(("integral", "limit"), integrals.integral),
    "over": lambda inference, node: (chance.total if node.args[2:] else integrals.over)(inference, node),
    "pdf": chance.density,
    "at": binders.at,
    "diff": binders.derivative,
    **dict.fromkeys(OPTIMA, binders.optimum),
    **dict.fromkeys(MOMENTS, chance.moment),
    **dict.fromkeys(("law", "density"), chance.law),
}
