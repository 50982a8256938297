"""Look through worlds for one in which a problem's conclusion fails."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from flint import arb

from derive.checking.searching.plans import plan, special_styles
from derive.checking.searching.relations import TESTS, Problem, law_moments, same_equation
from derive.checking.searching.solutions import Premises
from derive.checking.worlds import chance
from derive.checking.worlds.calculus import UNSETTLED_SERIES
from derive.checking.worlds.conditions import holds
from derive.checking.worlds.evaluate import evaluate
from derive.checking.worlds.sampling import USUAL, Style, admits, has_domain
from derive.checking.worlds.values import OutOfDomain, Undecidable, Undefined, Value, each, entries, equal
from derive.checking.worlds.world import MAX_WORK, Budget, Setting, TooMuchWork, World
from derive.reading.names import readable
from derive.reading.tree import INEQUALITIES, Node, make

OVERHEAD = 40  # the work of making a world
LEAST_WORLDS = 3  # that must have a value, for anything to count as tested
ENOUGH_WORK = 20_000  # after this much, no more worlds than the least are asked for

UNIQUE = "no solution lies outside those that a search from many starts found"
FAILURES = (
    Undefined,
    ZeroDivisionError,
    ValueError,
    OverflowError,
)  # flint raises the last three for singular or unfit matrices


@dataclass(frozen=True)
class Result:
    status: Literal["holds", "fails", "unknown"]
    world: World | None = None  # in which it fails
    reason: str = ""  # why it is unknown; what was assumed, if it holds; what is odd, if it fails
    partly: bool = False  # it holds at some solutions of the premise, but not at all


def setting_for(problem: Problem) -> Setting:
    extra = law_moments(problem.conclusion)[:2] if problem.test == "law" else problem.extra
    setting = Setting(
        [problem.conclusion, *problem.solved, *problem.assumed, *(make("and", tree) for tree in extra)],
        problem.quantities,
        evaluate,
    )
    chance.prepare(setting)
    return setting


class Search:
    def __init__(self, problem: Problem, budget: Budget, test: Callable[[Problem, World], bool] | None = None) -> None:
        self.budget = budget
        self.problem, self.test = problem, test or TESTS[problem.test]
        self.setting = setting_for(problem)
        self.premises = Premises(problem.solved, problem.assumed, problem.unknowns)
        self.reasons: Counter[str] = Counter()
        self.work = 0
        self.lopsided: World | None = None  # the left side has a value in it, and the right side none
        self.partly = self.touches = self.generic = False
        self.closest: tuple[float, World] | None = None
        loose = any(not has_domain(quantity.facts) and not quantity.is_size for quantity in problem.quantities.values())
        self.domains = ("real", "positive", "unit", "whole") if loose else ("real",)

    def run(self) -> Result:
        try:
            return self._run()
        except Undecidable as error:
            return Result("unknown", reason=str(error))

    def _run(self) -> Result:
        wanted, more, style = plan(self.problem)
        valid = 0
        for seed in range(8 * wanted if self.problem.quantities else 1):
            found = self.visit(seed, USUAL)
            if isinstance(found, World):
                return Result("fails", found, partly=self.partly)
            valid += found
            needed = wanted * (2 if self.premises.nonlinear else 1)
            if (
                valid >= needed
                or valid >= LEAST_WORLDS + 2 * self.premises.nonlinear
                and self.work > ENOUGH_WORK
                or self.budget.left <= 0
                or not valid
                and seed >= (2 if self.work > ENOUGH_WORK / 4 else 17)
            ):
                break
        if not valid and self.lopsided:
            return Result("fails", self.lopsided, "the right side has no value where the left side has one")
        if valid < min(wanted, LEAST_WORLDS):
            return Result(
                "unknown", reason=self.reasons.most_common(1)[0][0] if self.reasons else "it takes too much work"
            )
        for seed in range(100, 100 + more):
            if self.work > 3 * ENOUGH_WORK or self.budget.left <= 0:
                break
            if isinstance(found := self.visit(seed, style), World):
                return Result("fails", found, partly=self.partly)
        for seed, style in enumerate(special_styles(self.problem)):
            if isinstance(found := self.visit(seed, style, ENOUGH_WORK // 4), World):
                if style.spread == "alike" and self.problem.conclusion.name == "=":
                    return Result("unknown", reason="this fails for some matrices that lack full rank")
                return Result("fails", found)
        if self.closest and (found_near := self._descend(*self.closest)):
            return Result("fails", found_near)
        if self.touches:
            return Result("unknown", reason="the two sides are equal for some values, so the inequality is not strict")
        return Result("holds", reason=self._proviso())

    def _proviso(self) -> str:
        if self.premises.nonlinear:
            return UNIQUE
        if self.generic:
            return "the values are not the special ones, such as zero or all the same, that make the two sides equal"
        return "the series converges" if UNSETTLED_SERIES in self.reasons else ""

    def visit(self, seed: int, style: Style, most_work: int = MAX_WORK) -> World | bool:
        """The world with this seed if the conclusion fails in it; else whether it had a value there."""
        for domain in self.domains:
            world = World(self.setting, seed, replace(style, undeclared=domain))
            world.most_work = min(most_work, self.budget.left)
            try:
                return True if self.passes(world) else world
            except OutOfDomain as error:
                if self._leaves_domain(world):
                    return world
                self.reasons[str(error)] += 1
                self.lopsided = self.lopsided or (world if self._has_left_side(world) else None)
            except TooMuchWork as error:
                self.reasons[str(error)] += 1
                return False
            except FAILURES as error:
                self.reasons[
                    str(error) if isinstance(error, Undefined) else "a matrix is singular, or the sizes do not fit"
                ] += 1
                if (
                    not isinstance(error, Undefined)
                    or "index" in str(error)
                    or "matri" in str(error)
                    or domain == "positive"
                    and "assumptions" in str(error)
                ):
                    return False
            finally:
                self.work += world.work + OVERHEAD
                self.budget.left -= world.work + OVERHEAD
        return False

    def passes(self, world: World) -> bool:
        if not self.premises:
            return self._test(world)
        self.partly, failing, undefined = False, None, None
        for solution in self.premises.worlds(world, self.problem.conclusion):
            try:
                if self._test(solution):
                    self.partly = True
                else:
                    failing = failing or dict(solution.values)
            except Undefined as error:
                undefined = error
        if failing:
            world.values = failing
            world.cache.clear()
        elif undefined:
            raise Undefined(str(undefined))
        return failing is None

    def _test(self, world: World) -> bool:
        conclusion = self.problem.conclusion
        if conclusion.name not in INEQUALITIES or self.problem.solved:
            return self.test(self.problem, world)
        margin = _margin(conclusion, world)
        if (
            not self.premises
            and world.style.spread not in ("small", "alike")
            and not world.style.beyond
            and (self.closest is None or 0 < margin < self.closest[0])
            and margin > 1e-9
        ):
            self.closest = margin, world
        if holds(conclusion, world):
            return True
        if world.style.spread != "usual" and equal(*map(world, conclusion.args)):
            # Equality at an edge, such as all data zero, is a slip only in a statement about one or two numbers.
            self.generic = True
            self.touches |= (
                all(len(key) == 1 and isinstance(value, arb) and abs(value) < 10 for key, value in world.values.items())
                and len(world.values) <= 2
            )
            return True
        return False

    def _descend(self, margin: float, world: World) -> World | None:
        """Nudge the values of the tightest world, keeping each nudge that narrows the gap."""
        stream = world.stream("descent")
        keys = [
            key
            for key in world.values
            if key[0] == "#"
            or not (
                world.quantities[key[0]].is_size
                or world.quantities[key[0]].index_range
                or world.quantities[key[0]].facts.choices
                or world.quantities[key[0]].facts.traits
                & {"integer", "simplex", "definite", "semidefinite", "orthonormal members"}
            )
        ]
        world.work = 0
        for turn in range(60 if keys else 0):
            key = stream.choice(keys)
            before, reach = world.values[key], 0.5 ** (turn % 6)
            world.move(key, each(lambda item: (item * (1 + reach * stream.uniform(-0.9, 1.5))).mid(), before))  # noqa: B023
            try:
                inside = all(
                    admits(world, world.quantities[name].facts, value)
                    for other, value in list(world.values.items())
                    if (name := other[2][0] if other[:2] == ("#", "value") else other[0]) != "#"
                )
                found = _margin(self.problem.conclusion, world) if inside else margin
                if found < -1e-9 and not holds(self.problem.conclusion, world):
                    return world
            except FAILURES:
                found = margin
            if found >= margin:
                world.move(key, before)
            margin = min(margin, found)
            if world.work > ENOUGH_WORK:
                break
        return None

    def _has_left_side(self, world: World) -> bool:
        try:
            return (
                self.problem.conclusion.name == "="
                and not self.premises
                and world(self.problem.conclusion.args[0]) is not None
            )
        except FAILURES:
            return False

    def _leaves_domain(self, world: World) -> bool:
        """Whether the left side has a value here and the right side none, with every sign declared open."""
        problem = self.problem
        declared = all(
            "real" in quantity.facts.traits and not quantity.facts.bounds or quantity.is_size
            for quantity in problem.quantities.values()
        )
        if (
            not declared
            or self.premises
            or self.test is not TESTS["holds"]
            or problem.conclusion.name != "="
            or world.style.spread == "wide"
        ):
            return False
        left = problem.conclusion.args[0]
        try:
            # A left side that is itself undefined for some signs shows that the text means positive values.
            return all(
                entries(World(self.setting, seed, world.style)(left)) for seed in (world.seed, 0, 1, 2, 3, 4, 5)
            ) and not left.has("diff", "integral")
        except FAILURES:
            return False


def _margin(inequality: Node, world: World) -> float:
    left, right = (entries(world(side)) for side in inequality.args)
    gaps = [float((b - a) / (abs(a) + abs(b) + 2.0**-200).mid()) for a, b in zip(left, right, strict=True)]
    return min(gaps) if inequality.name[0] == "<" else -max(gaps)


def decide(problem: Problem, budget: Budget) -> Result:
    conclusion = problem.conclusion
    if conclusion.name == "!=" and not problem.solved:
        same = Search(replace(problem, conclusion=Node("rel", conclusion.args, "=")), budget).run()
        return same if same.status == "unknown" else Result("holds" if same.status == "fails" else "fails")
    single = (
        len(problem.solved) == 1 and conclusion.name == "=" == problem.solved[0].name and not conclusion.has("rounded")
    )
    result = Result("holds") if single and _is_rearranged(problem, budget) else Search(problem, budget).run()
    proviso = _cancelled(problem) if single and result.status == "holds" else ""
    return replace(result, reason=proviso) if proviso else result


def _cancelled(problem: Problem) -> str:
    """What dividing by a factor of the premise takes for granted. Random values are never zero or singular."""
    for factor in (factor for side in problem.solved[0].args if side.op in ("mul", "matmul") for factor in side.args):
        quantity = problem.quantities.get(factor.name)
        if factor.op != "sym" or factor.name in problem.conclusion.free or not quantity or quantity.is_size:
            continue
        if not quantity.facts.bounds and not quantity.facts.traits & {"nonzero", "invertible", "definite", "full_rank"}:
            return f"{readable(factor.name)} can be cancelled: it is not zero, or singular"
    return ""


def _is_rearranged(problem: Problem, budget: Budget) -> bool:
    search = Search(problem, budget, same_equation)
    search.premises = Premises()
    return search.run().status == "holds"


def satisfiable(problem: Problem, budget: Budget) -> bool:
    search = Search(problem, budget)
    try:
        return any(search.visit(seed, USUAL) for seed in range(8) if budget.left > 0)
    except Undecidable:
        return False


def is_determined(problem: Problem) -> bool:
    """Whether the assumptions leave the left side one value."""
    seen: list[Value] = []

    def same_as_before(problem: Problem, world: World) -> bool:
        seen.append(world(problem.conclusion.args[0]))
        return equal(seen[0], seen[-1])

    return Search(problem, Budget(MAX_WORK), same_as_before).run().status == "holds"


def small_worlds(problem: Problem) -> Iterator[World]:
    """Worlds of small whole numbers in which the conclusion fails."""
    search = Search(problem, Budget(ENOUGH_WORK))
    for seed in range(30):
        try:
            found = search.visit(seed, Style("small"))
        except Undecidable:
            return
        if isinstance(found, World):
            yield found
        if search.budget.left <= 0:
            return
