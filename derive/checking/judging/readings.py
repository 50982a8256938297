"""Try a question under each reading that the document leaves open. A step is wrong only if it fails under all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from derive.checking.judging.problems import (
    EVERY_INDEX,
    FORGOTTEN,
    FRACTIONS,
    INDEPENDENT,
    ONE_WEIGHT,
    POSITIVE,
    ROUNDED,
    ROUNDED_BEFORE,
    Attempt,
    bearing_on,
    in_both_weights,
    pose,
)
from derive.checking.judging.questions import Ask, Question
from derive.checking.judging.rounding import has_decimals
from derive.checking.searching.search import Result, decide
from derive.checking.worlds.sampling import has_domain
from derive.checking.worlds.world import Budget
from derive.reading.blocks import ReadError
from derive.reading.facts import SCALAR
from derive.reading.meaning import PARTIAL_EXPECTATION
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import readable, stem
from derive.reading.scope import Scope
from derive.reading.shapes.arrays import BASE_2, BASE_10, ROW_DERIVATIVES, ROW_GRADIENTS, TURNED_MATRICES
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.tree import Node

FIRST_READING = 900_000  # the work for the usual reading of a step; all others share the step's budget

_OF_VALUES = frozenset({POSITIVE, FRACTIONS, INDEPENDENT})  # these change the worlds, and not the trees
_POSITIVE_LETTERS = frozenset("sigma tau lambda theta p q n N K eta epsilon alpha beta gamma s v r rho nu pi L".split())


@dataclass
class Finding:
    """`attempt` is the one that holds; or else the fullest one that fails; or else the first."""

    attempt: Attempt
    holds: bool = False
    assumes: tuple[str, ...] = ()
    rescue: str = ""  # a reading under which it holds, but which is too far-fetched to confirm it
    failing: list[Attempt] = field(default_factory=list)  # with every definition and assumption brought in
    others: list[Attempt] = field(default_factory=list)  # every other reading under which it fails
    unsettled: bool = False  # the assumptions could not be met


class Readings:
    def __init__(self, ask: Ask, scope: Scope, budget: Budget) -> None:
        self.ask, self.scope, self.budget = ask, scope, budget
        self._seen: dict[object, Result] = {}
        self._questions: dict[frozenset[str], Question] = {}

    def find(self) -> Finding:
        """Raises ReadError if the usual reading cannot be parsed."""
        attempts, start = [self.attempt("all", False)], self.budget.left
        for depth, assumed in self._rungs(attempts[0]) if attempts[0].result.status != "holds" else ():
            attempts.append(self.attempt(depth, assumed))
            if attempts[-1].result.status == "holds":
                break
        if attempts[-1].result.status == "holds":
            return self._held(attempts[-1])
        fullest = {attempt.depth: attempt for attempt in attempts}
        failing = [fullest[depth] for depth in ("latest", "all") if depth in fullest and fullest[depth].fails]
        plain = [attempt for attempt in attempts if attempt.depth in ("all", "latest") and attempt.fails]
        finding = Finding(
            (failing or plain or attempts)[0], failing=failing or plain, unsettled=not failing and bool(plain)
        )
        cheap = not finding.unsettled and start - self.budget.left < start / 4
        return self._flipping(
            finding, attempts, cheap and any(attempt.problem and attempt.problem.assumed for attempt in attempts)
        )

    def _flipping(self, finding: Finding, attempts: list[Attempt], assumed: bool) -> Finding:
        """Take the other reading of each open choice, one at a time."""
        depths = list(dict.fromkeys(attempt.depth for attempt in distinct(attempts) if attempt.depth != "functions"))
        for flip in self._flips(attempts):
            for depth in depths[:1] if flip == FORGOTTEN else depths:
                other = self.attempt(depth, depth != "none" and assumed, frozenset({flip}))
                if other.result.status == "holds" and not self._is_far_fetched(flip, other):
                    return self._held(other)
                if other.result.status == "holds":
                    finding.rescue = finding.rescue or flip
                    break
                if flip not in (*_OF_VALUES, ROUNDED_BEFORE):
                    attempts.append(other)
                    self._weigh(finding, flip, other)
        finding.others = [attempt for attempt in attempts if attempt.result.status == "fails"]
        finding.unsettled |= self.budget.left <= 0
        return finding

    def _weigh(self, finding: Finding, flip: str, other: Attempt) -> None:
        if other.depth == "none" or flip == ROUNDED:
            return
        if other.result.status == "fails" and finding.attempt.error and not self._is_far_fetched(flip, other):
            finding.attempt, finding.failing = other, [other]  # at least its shapes fit
        elif flip == FORGOTTEN and other.fails:
            finding.failing.append(other)

    def _held(self, attempt: Attempt) -> Finding:
        notes = [*attempt.notes, *sorted(attempt.flipped - {ROUNDED, EVERY_INDEX}), attempt.result.reason]
        if POSITIVE in notes and (problem := attempt.problem):
            bounded = [
                name
                for name in sorted(problem.conclusion.free)
                if name in problem.quantities and problem.quantities[name].facts.bounds
            ]
            if names := [readable(name) for name in bounded if not has_domain(self.scope.about(name))]:
                notes[notes.index(POSITIVE)] = f"{', '.join(names)} > 0"
        return Finding(attempt, True, tuple(filter(None, notes)))

    def _rungs(self, first: Attempt) -> Iterator[tuple[str, bool]]:
        """From the definitions as first given, to the results shown since, to the two sides alone."""
        definitions, question = self.scope.definitions, first.question
        deeper = any(entry.startswith("<") for entry in definitions.table) or any(
            found.latest is not found.body for found in definitions
        )
        if deeper:
            yield "latest", False
        conditions = bearing_on([(first.problem or question).conclusion, *question.premises], Unfolder(self.scope))
        if conditions:
            yield from ((depth, True) for depth in ("all", "latest")[: 1 + deeper])
        if first.unfolded or first.error:
            yield from (("functions", False), ("none", False))
            if conditions:
                yield "none", True

    def _flips(self, attempts: Sequence[Attempt]) -> list[str]:
        talk, question = self.scope.usage.talk, attempts[0].question
        numeric = has_decimals(question.conclusion) or not question.conclusion.free
        natural, columns = "natural logarithms" in talk, "column gradients" in talk
        closed = {
            BASE_2: natural or not numeric and "bits" not in talk,
            BASE_10: natural or not numeric,
            POSITIVE: question.premises and "all roots" in talk,
            FRACTIONS: question.premises and "all roots" in talk,
            ROW_DERIVATIVES: columns or not question.nabla,
            ROW_GRADIENTS: columns,
            TURNED_MATRICES: columns,
            FORGOTTEN: not any(self.scope.stale & tree.free for tree in (question.conclusion, *question.premises)),
            ONE_WEIGHT: not in_both_weights(question),
            PARTIAL_EXPECTATION: True,
        }
        flips = {FORGOTTEN, ONE_WEIGHT}.union(question.open, *[attempt.open for attempt in attempts])
        return sorted(
            (flip for flip in flips if not closed.get(flip)), key=lambda flip: (flip != ROUNDED, flip != POSITIVE, flip)
        )

    def _is_far_fetched(self, flip: str, attempt: Attempt) -> bool:
        """Whether a reading is too convenient to confirm a step, though it keeps it from being called wrong."""
        talk, problem = self.scope.usage.talk, attempt.problem
        if problem is None:
            return True
        if flip in (ROW_GRADIENTS, TURNED_MATRICES) and "numerator layout" not in talk and self.scope.layout != "row":
            return flip == TURNED_MATRICES or attempt.question.nabla or self.scope.layout == "column"
        if flip == INDEPENDENT:
            random = [quantity.facts for quantity in problem.quantities.values() if "random" in quantity.facts.traits]
            return "independence" not in talk or not all(facts.law or facts.indices or facts.length for facts in random)
        if flip == POSITIVE:
            signed = {
                name
                for name in problem.conclusion.free
                if stem(name) not in _POSITIVE_LETTERS and not has_domain(self.scope.about(name))
            }
            barred = {name for node in problem.conclusion.walk() if node.name == "abs" for name in node.free}
            return bool(signed & (barred | set(problem.unknowns[:1] if problem.solved else ())))
        if flip == FORGOTTEN:  # scalars commute, so forgetting that a name is a matrix proves nothing
            return any(
                quantity.shape == SCALAR and (self.scope.about(name).shape or SCALAR) != SCALAR
                for name, quantity in problem.quantities.items()
            ) and not attempt.question.conclusion.has("diff")
        return flip == ROUNDED_BEFORE

    def attempt(
        self, depth: str, assumed: bool, flipped: frozenset[str] = frozenset(), conclusion: Node | None = None
    ) -> Attempt:
        """Decide the question under one reading; or, with `conclusion`, an edited form of it."""
        if flipped not in self._questions:
            try:
                self._questions[flipped] = self.ask(flipped)
            except ReadError:
                if not flipped:
                    raise
                return Attempt(self._questions[frozenset()], depth, flipped, Result("unknown"))
        question = self._questions[flipped]
        attempt = Attempt(
            replace(question, conclusion=conclusion or question.conclusion),
            depth,
            flipped,
            Result("unknown", reason="it takes too much work"),
        )
        if self.budget.left > 0 or not self._seen:
            self._decide(attempt, assumed)
        return attempt

    def _decide(self, attempt: Attempt, assumed: bool) -> None:
        try:
            attempt.problem = problem = pose(attempt, self.scope, assumed, self.budget)
        except ReadError as error:
            attempt.error, attempt.result = error, Result("unknown", reason=str(error))
            attempt.open = error.open if isinstance(error, ShapeError) else frozenset()
            if isinstance(error, ShapeError) and error.certain and attempt.question.conclusion.name == "!=":
                attempt.error, attempt.result = None, Result("holds")
            return
        shapes = tuple((name, found.shape, found.member_shape) for name, found in problem.quantities.items())
        key = problem.conclusion, problem.solved, problem.assumed, shapes, attempt.flipped & _OF_VALUES
        if key not in self._seen:
            self._seen[key] = decide(problem, self.budget if self._seen or problem.solved else Budget(FIRST_READING))
        attempt.result = self._seen[key]


def distinct(attempts: Sequence[Attempt]) -> list[Attempt]:
    """One attempt for each different thing that was asked."""
    firsts: dict[Node | None, Attempt] = {}
    for attempt in attempts:
        firsts.setdefault(attempt.problem.conclusion if attempt.problem else None, attempt)
    return list(firsts.values())
