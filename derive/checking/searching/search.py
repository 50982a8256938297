"""Look through worlds for one in which a problem's conclusion fails."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from derive.checking.searching.descent import descend, margin_of
from derive.checking.searching.independence import weakened
from derive.checking.searching.plans import bends, plan, special_styles
from derive.checking.searching.probes import far_failure, has_a_tie, may_diverge, past_the_poles
from derive.checking.searching.relations import TESTS, Problem, law_moments, same_equation
from derive.checking.searching.solutions import Premises
from derive.checking.worlds.conditions import holds
from derive.checking.worlds.evaluate import setting_of
from derive.checking.worlds.optima import is_sampled
from derive.checking.worlds.sampling import has_domain
from derive.checking.worlds.values import (
    FAILURES,
    Diverges,
    NoValue,
    OutOfDomain,
    Unbounded,
    Undecidable,
    Undefined,
    Unfit,
    Unmet,
    dimensions,
    entries,
    equal,
    is_finite,
)
from derive.checking.worlds.world import (
    MAX_WORK,
    TOO_MUCH_WORK,
    USUAL,
    Budget,
    Setting,
    Style,
    TooMuchWork,
    Undeclared,
    World,
)
from derive.reading.facts import Facts
from derive.reading.families import FAMILIES
from derive.reading.tree import INEQUALITIES, INFINITY, MOMENTS, OPTIMA, ZERO, Node, conjunction, make, minus

OVERHEAD = 40  # the work of making a world
LEAST_WORLDS = 3  # that must have a value, for anything to count as tested
LEAST_FOR_A_BOUND = 12
ENOUGH_WORK = 20_000  # after this much, no more worlds than the least are asked for

UNIQUE = "no solution lies outside those that a search from many starts found"
SPARSE_WORLDS = 60
_SOME_SEEDS = (2, 3, 0, 4, 5, 6, 7, 1)  # the first two worlds have numbers of only one sign
_SINGULAR = Unfit("a matrix is singular, or the sizes do not fit")
_REGULAR = frozenset({"nonzero", "invertible", "definite", "full_rank", "orthonormal"})


@dataclass(frozen=True)
class Result:
    status: Literal["holds", "fails", "unknown"]
    world: World | None = None  # in which it fails
    reason: str = ""  # why it is unknown; what was assumed, if it holds; what is odd, if it fails
    partly: bool = False  # it holds at some solutions of the premise, but not at all
    is_too_costly: bool = False
    remedy: str = ""  # what would settle it, if it is unknown

    @classmethod
    def without_value(cls, error: NoValue) -> "Result":
        return cls("unknown", reason=str(error), remedy=error.remedy)


TOO_COSTLY = Result("unknown", reason=TOO_MUCH_WORK, is_too_costly=True)
_DIVERGES = Result.without_value(Diverges("this has no finite value for some of the values that the text allows"))
_NOT_FOR_ANY_SET = Result.without_value(
    Undecidable("an optimum of a function that is not defined, or under a constraint, is not computed")
)
_FAR_OUT = Result.without_value(Undefined("this fails for very large or very small values"))


def setting_for(problem: Problem) -> Setting:
    extra = law_moments(problem.conclusion)[:2] if problem.test == "law" else problem.extra
    trees = [problem.conclusion, *problem.solved, *problem.assumed, *(make("and", tree) for tree in extra)]
    return setting_of(trees, problem.quantities, problem.is_sketch)


class Search:
    def __init__(self, problem: Problem, budget: Budget, test: Callable[[Problem, World], bool] | None = None) -> None:
        self.budget = budget
        self.problem, self.test = problem, test or TESTS[problem.test]
        self.setting = setting_for(problem)
        self.premises = Premises(problem.solved, problem.assumed, problem.unknowns)
        self.reasons: Counter[Result] = Counter()  # why worlds had no value
        self.work = self.overruns = self.passed = 0
        self.lopsided: World | None = None  # the left side has a value in it, and the right side none
        self.endless: World | None = None  # an integral on the left diverges in it, and the right side has a value
        self.partly = self.touches = self.generic = self.diverges = self.lopsided_anywhere = False
        self.is_narrowed = False  # some world had a value only with a sign for its undeclared names
        self.at_solution: Undefined | None = None  # why the conclusion had no value at a solution
        self.passing: World | None = None  # the first in which the conclusion holds
        self.closest: tuple[float, World] | None = None
        loose = any(not has_domain(quantity.facts) and not quantity.is_size for quantity in problem.quantities.values())
        self.is_for_all = any("arbitrary" in quantity.facts.traits for quantity in problem.quantities.values())
        self.domains: tuple[Undeclared, ...] = ("real", "positive", "unit", "whole") if loose else ("real",)
        if loose and any(node.op == "sum" and node.args[3] == INFINITY for node in problem.conclusion.walk()):
            self.domains = ("real", "unit", "positive", "whole")  # where a power series converges

    def run(self) -> Result:
        try:
            return self._run()
        except Undecidable as error:
            return Result.without_value(error)

    def _run(self) -> Result:
        wanted, more, style = plan(self.problem)
        found = self._in_usual_worlds(wanted) or self._in_other_worlds(more, style) or self._under_probes()
        if found and found.status == "fails" and is_sampled(self.setting):
            return _NOT_FOR_ANY_SET
        return found or self._without_a_counterexample()

    def _in_usual_worlds(self, wanted: int) -> Result | None:
        """A failure, or why too few worlds had a value; None if the conclusion holds in enough of them."""
        valid, least = 0, min(wanted, LEAST_WORLDS)
        for seed in range(8 * wanted if self.problem.quantities else 1):
            found = self.visit(seed, USUAL, self.budget.left // max(1, least - max(1, valid)))
            if isinstance(found, World):
                return Result("fails", found, partly=self.partly)
            valid += found
            if self._has_seen_enough(seed, valid, wanted):
                break
        if not valid and self.lopsided:
            return Result("fails", self.lopsided, "the right side has no value where the left side has one")
        if not valid and self.endless and not self.overruns and len(self.reasons) == 1:
            return Result("fails", self.endless, "the left side has no finite value where the right side has one")
        if self.lopsided and self.problem.conclusion.has("limit"):
            return Result("unknown", reason="the limit on the right exists only for some values")
        if valid < least:
            reason, count = self.reasons.most_common(1)[0] if self.reasons else (TOO_COSTLY, 0)
            return reason if count > self.overruns else TOO_COSTLY
        return None

    def _has_seen_enough(self, seed: int, valid: int, wanted: int) -> bool:
        """Whether to stop drawing usual worlds. Costly ones lower the number that is asked for."""
        if not valid:
            tries = 0 if self.work > ENOUGH_WORK / 2 else 2 if self.work > ENOUGH_WORK / 8 else 9
            return seed >= tries or self.budget.left <= 0 or self.overruns > 0
        is_nonlinear, is_costly = self.premises.nonlinear, self.work > ENOUGH_WORK // 4
        is_enough = valid >= wanted * (1 + is_nonlinear) or is_costly and valid >= LEAST_WORLDS + 2 * is_nonlinear
        return is_enough or self.budget.left <= 0

    def _in_other_worlds(self, count: int, style: Style) -> Result | None:
        """At special values, with wider ranges, and near the tightest world of an inequality."""
        for seed, special in enumerate(special_styles(self.problem)):
            if isinstance(found := self.visit(seed, special, ENOUGH_WORK // 4), World):
                if special.spread == "alike" and self.problem.conclusion.name == "=":
                    return Result("unknown", reason="this fails for some matrices that lack full rank")
                return Result("fails", found)
        for seed in range(100, 100 + count):
            if self.work > 3 * ENOUGH_WORK or self.budget.left <= 0:
                break
            if isinstance(found := self.visit(seed, style), World):
                return Result("fails", found, partly=self.partly)
        near = descend(self.problem.conclusion, *self.closest, ENOUGH_WORK) if self.closest else None
        return Result("fails", near) if near else None

    def _under_probes(self) -> Result | None:
        """Far out in the domain, at a tie, and where an integral may stop converging."""
        conclusion, world = self.problem.conclusion, self.passing
        if world is None or self.problem.solved or self.test is not TESTS["holds"]:
            return None
        world = world.twin(self.setting)
        world.most_work = ENOUGH_WORK
        is_bound = conclusion.name in INEQUALITIES
        if (is_bound or any(map(bends, conclusion.walk()))) and (far := far_failure(conclusion, world)):
            is_stated = all(has_domain(found.facts) or found.is_size for found in self.problem.quantities.values())
            return Result("fails", far) if is_stated else _FAR_OUT
        if conclusion.name in ("<", ">") and not self.touches:
            self.touches = has_a_tie(conclusion, world)
        if may_diverge(conclusion, world) and not self.problem.is_sketch:
            return next(filter(None, map(self._past_a_pole, islice(past_the_poles(conclusion, world), 4))), None)
        return None

    def _past_a_pole(self, world: World) -> Result | None:
        try:
            left = world(self.problem.conclusion.args[0])
            return None if self.test(self.problem, world) else Result("fails", world) if is_finite(left) else _DIVERGES
        except Diverges:
            return _DIVERGES
        except FAILURES:
            return None

    def _without_a_counterexample(self) -> Result:
        if self.problem.conclusion.name in INEQUALITIES and self._was_cut_short():
            return TOO_COSTLY
        if unmet := self._unmet():
            return Result("unknown", reason=f"no values were found that put {unmet} to the test")
        free = (quantity for name, quantity in self.problem.quantities.items() if name in self.problem.conclusion.free)
        if (
            self.diverges
            and not self.is_narrowed
            and all(has_domain(quantity.facts) or quantity.is_size for quantity in free)
        ):
            return _DIVERGES
        if self.problem.conclusion.name in ("<", ">") and self._has_no_edges():
            return Result(
                "unknown", reason="the sides may be equal in a special case", remedy="write ≤ or ≥, or rule it out"
            )
        if self.touches:
            return Result("unknown", reason="the two sides are equal for some values, so the inequality is not strict")
        return Result("holds", reason=self._proviso())

    def _was_cut_short(self) -> bool:
        """Whether the work ran out after so few worlds that a false bound may well have held in all of them."""
        return self.passed < LEAST_FOR_A_BOUND and self.budget.left <= 0 and bool(self.problem.quantities)

    def _has_no_edges(self) -> bool:
        """Whether it is about functions or events, for which no world is a degenerate one such as a line or A = B."""
        has_events = any("event" in quantity.facts.traits for quantity in self.problem.quantities.values())
        return not self.premises and (has_events or self.problem.conclusion.has("call"))

    def _unmet(self) -> str:
        """A condition that came out the same in every world, though nothing that the text says makes it so."""
        quantities = self.problem.quantities
        if self.problem.conclusion.has("limit"):
            return ""
        for condition, met in self.setting.met.items() if not self.premises and self.test is TESTS["holds"] else ():
            facts = [quantities[name].facts for name in condition.free if name in quantities]
            if not met and condition.free and condition.span and not any(each.bounds or each.law for each in facts):
                return " ".join(condition.span.text.split())
        return ""

    def _proviso(self) -> str:
        if self.premises.nonlinear:
            return UNIQUE
        if self.generic:
            return (
                "the values are not the special ones, such as zero or a matrix of low rank, that make the sides equal"
            )
        return "the series or integral converges" if self.diverges else ""

    def visit(self, seed: int, style: Style, most_work: int = MAX_WORK) -> World | bool:
        """The world with this seed if the conclusion fails in it; else whether it had a value there."""
        for domain in self.domains:
            world = World(self.setting, seed, style._replace(undeclared=domain))
            world.most_work = min(most_work, self.budget.left)
            try:
                passes = self.passes(world)
                self.is_narrowed |= passes and domain != "real"
                self.passed += passes
                self.passing = self.passing or (world if passes else None)
                return passes or world
            except OutOfDomain as error:
                if self._leaves_domain(world):
                    return world
                self.reasons[Result.without_value(error)] += 1
                self.lopsided_anywhere = True
                self.lopsided = self.lopsided or (world if self._has_left_side(world) else None)
            except Unbounded as error:
                if self.is_for_all and self._has_right_side(world):
                    return world
                self.reasons[Result.without_value(error)] += 1
                self.diverges = True
                self.endless = self.endless or self._with_a_finite_right_side(world)
                if domain != "real":
                    return False
            except TooMuchWork:
                self.overruns += 1
                return False
            except FAILURES as error:
                self.reasons[Result.without_value(error if isinstance(error, Undefined) else _SINGULAR)] += 1
                is_final = isinstance(error, Unfit) or isinstance(error, Unmet | Diverges) and domain != "real"
                if is_final or not isinstance(error, Undefined):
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
            self.at_solution = undefined
            raise (
                undefined
                if isinstance(undefined, OutOfDomain) and self.is_declared_real
                else Undefined(str(undefined), undefined.remedy)
            )
        return failing is None

    def _test(self, world: World) -> bool:
        conclusion = self.problem.conclusion
        if conclusion.name not in INEQUALITIES or self.problem.solved:
            passes = self.test(self.problem, world)
            if passes and world.seed == _SOME_SEEDS[0] and self._has_compared_sides(world):
                self.problem.agreed[world.seed] = world
            return passes
        margin = margin_of(conclusion, world)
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
            # Equality at zero, as of all data, is a slip only in a statement about one or two numbers.
            if self.is_for_all and world.style.spread in ("small", "sparse", "alike"):
                return False
            self.generic = True
            self.touches |= _is_ordinary(world)
            return True
        return False

    def _has_compared_sides(self, world: World) -> bool:
        """Whether the test has evaluated both sides of an equation, in one of the usual worlds."""
        problem = self.problem
        is_equation = problem.conclusion.name == "=" and not problem.solved and not problem.conclusion.has(*OPTIMA)
        return is_equation and self.test is TESTS["holds"] and world.style._replace(undeclared="real") == USUAL

    def _with_a_finite_right_side(self, world: World) -> World | None:
        return world if self.problem.conclusion.has("integral") and self._has_right_side(world) else None

    def _has_left_side(self, world: World) -> bool:
        return self._has_side(0, world)

    def _has_right_side(self, world: World) -> bool:
        return self._has_side(1, world)

    def _has_side(self, side: int, world: World) -> bool:
        conclusion = self.problem.conclusion
        try:
            return conclusion.name == "=" and not self.problem.solved and world(conclusion.args[side]) is not None
        except FAILURES:
            return False

    @property
    def is_declared_real(self) -> bool:
        """Whether the text gives every number its domain, and lets some of them be negative."""
        numbers = [
            found.facts for found in self.problem.quantities.values() if not (found.is_size or found.index_range)
        ]
        is_signed = any(facts.traits & {"real", "arbitrary"} and not facts.bounds for facts in numbers)
        return is_signed and all(has_domain(facts) for facts in numbers)

    def _leaves_domain(self, world: World) -> bool:
        """Whether the left side has a value here and the right side none, though the text allows these values."""
        problem = self.problem
        if not self.is_declared_real or self.test is not TESTS["holds"] or world.style.spread == "wide":
            return False
        if problem.solved:
            return isinstance(self.at_solution, OutOfDomain)
        return not problem.conclusion.args[0].has("diff", "integral") and self._has_left_side(world)


def _is_ordinary(world: World) -> bool:
    """Whether its numbers are of moderate size, and are only one or two or else none is zero nor in a matrix."""
    values = world.values
    items = [item for value in values.values() for item in entries(value)]
    is_few = len(items) <= 2 and all(len(key) == 1 for key in values)
    if any(1 not in dimensions(value) for value in values.values()):
        return False
    return all(abs(item) < 10 and (is_few or abs(item) > 0.1) for item in items)


def decide(problem: Problem, budget: Budget) -> Result:
    try:
        problem = weakened(problem)
    except Undecidable as error:
        return Result.without_value(error)
    conclusion = problem.conclusion
    if conclusion.name == "!=" and not problem.solved:
        same = Search(replace(problem, conclusion=Node("rel", conclusion.args, "=")), budget).run()
        return same if same.status == "unknown" else Result("holds" if same.status == "fails" else "fails")
    single = (
        len(problem.solved) == 1 and conclusion.name == "=" == problem.solved[0].name and not conclusion.has("rounded")
    )
    if problem.solved and (world := _degenerate_solution(problem, budget)):
        return Result("fails", world)
    result = Result("holds") if single and _is_rearranged(problem, budget) else Search(problem, budget).run()
    if result.status == "fails" and (title := _law_with_variants(problem)):
        reason = f"this fails for the usual form of the {title} law, but texts differ on its parameters"
        return Result("unknown", reason=reason, remedy="write out the density")
    return result


def _law_with_variants(problem: Problem) -> str:
    """The title of a law in the problem that the text may mean in another form, if there is one."""
    trees = (problem.conclusion, *problem.solved)
    laws = [node for tree in trees if tree.has("law", "density") for node in tree.walk()]
    laws += filter(None, (quantity.facts.law for quantity in problem.quantities.values()))
    rows = (FAMILIES[node.name] for node in laws if node.op in ("law", "density"))
    return next((row.title for row in rows if row.has_variants), "")


def _degenerate_solution(problem: Problem, budget: Budget) -> World | None:
    """A world of zeros and ones in which the premises hold and the conclusion does not.

    Random values are never zero, singular or nilpotent, so no other search sees that a factor cannot be cancelled.
    """
    premises = conjunction([*problem.solved, *problem.assumed])
    has_zero_product = any(side.op in ("matmul", "pow") for side in problem.solved[0].args) and premises.has("zeros")
    if not (cancelled_names(problem) or has_zero_product) or premises.has("diff", "integral", *MOMENTS):
        return None

    def implies(problem: Problem, world: World) -> bool:
        return not holds(premises, world) or holds(problem.conclusion, world)

    search = Search(problem, budget, implies)
    search.premises, search.domains = Premises(), ("real",)
    found = (search.visit(seed, Style("sparse"), ENOUGH_WORK // 10) for seed in range(SPARSE_WORLDS) if budget.left > 0)
    with suppress(Undecidable):
        return next((world for world in found if isinstance(world, World)), None)
    return None


def cancelled_names(problem: Problem) -> list[str]:
    """The factors of a premise that the conclusion lacks, and that the text allows to be zero or singular."""
    sides = [side for premise in problem.solved[:1] if premise.op == "rel" for side in premise.args]
    factors = [factor for side in sides if side.op in ("mul", "matmul") for factor in side.args]
    names = sorted({name for factor in factors for name in factor.free} - problem.conclusion.free)
    quantities = [(name, problem.quantities[name]) for name in names if name in problem.quantities]
    return [
        name
        for name, quantity in quantities
        if not (quantity.is_size or _bounds_exclude_zero(quantity.facts) or quantity.facts.traits & _REGULAR)
    ]


def _bounds_exclude_zero(facts: Facts) -> bool:
    return bool(facts.bounds) and (">=", ZERO) not in facts.bounds


def _is_rearranged(problem: Problem, budget: Budget) -> bool:
    search = Search(problem, budget, same_equation)
    search.premises = Premises()
    return search.run().status == "holds" and not (search.lopsided_anywhere and search.is_declared_real)


def satisfiable(problem: Problem, budget: Budget) -> bool:
    search = Search(problem, budget)
    try:
        return any(search.visit(seed, USUAL) for seed in range(8) if budget.left > 0)
    except Undecidable:
        return False


def some_worlds(problem: Problem, budget: Budget) -> Iterator[World]:
    """Those in which the assumptions are met and the conclusion has a value."""
    seeds = list(_SOME_SEEDS)
    if (first := problem.agreed.pop(seeds[0], None)) and first.work < budget.left:
        budget.left -= first.work + OVERHEAD
        del seeds[0]
        yield first
    search = Search(weakened(problem), budget, lambda problem, world: world(minus(*problem.conclusion.args)) is None)
    with suppress(Undecidable):
        found = (search.visit(seed, USUAL) for seed in seeds if budget.left > 0)
        yield from (world for world in found if isinstance(world, World))


def still_holds(conclusion: Node, world: World, budget: Budget) -> bool:
    world.work, world.most_work = 0, budget.left
    try:
        return holds(conclusion, world)
    except (*FAILURES, Undecidable):
        return False
    finally:
        budget.left -= world.work


def small_worlds(problem: Problem) -> Iterator[World]:
    """Worlds of small whole numbers in which the conclusion fails."""
    search = Search(weakened(problem), Budget(ENOUGH_WORK))
    for seed in range(30):
        try:
            found = search.visit(seed, Style("small"))
        except Undecidable:
            return
        if isinstance(found, World):
            yield found
        if search.budget.left <= 0:
            return
