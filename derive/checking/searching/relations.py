"""What each kind of relation asks of one world."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Literal

from flint import arb

from derive.checking.worlds import optima
from derive.checking.worlds.conditions import holds
from derive.checking.worlds.orders import degree
from derive.checking.worlds.values import Undecidable, Undefined, Value, dimensions, entries, equal, magnitude, order
from derive.checking.worlds.world import World
from derive.reading.facts import Quantity
from derive.reading.families import FAMILIES
from derive.reading.tree import ZERO, Node, make, minus, num

Test = Literal["holds", "row equivalent", "proportional", "constant", "order", "law"]


@dataclass(frozen=True)
class Problem:
    """A typed question."""

    test: Test
    conclusion: Node
    quantities: dict[str, Quantity]
    solved: tuple[Node, ...] = ()
    assumed: tuple[Node, ...] = ()
    unknowns: tuple[str, ...] = ()  # solved for; or, for `proportional` and `constant`, what varies
    # For `order`: what the O terms add to each side, with O(h) as h; named o if all are little.
    extra: tuple[Node, ...] = ()
    is_sketch: bool = False  # see `Setting`
    # By seed, worlds in which both sides were found equal. `some_worlds` takes them, rather than make them again.
    agreed: dict[int, World] = field(default_factory=dict, init=False, compare=False, repr=False)


def moved(world: World, names: Sequence[str], salt: int) -> None:
    """Give the names fresh values."""
    for key in [key for key in world.values if key[0] in names]:
        world.move(key, world.sample(key, salt))


def _plain(problem: Problem, world: World) -> bool:
    conclusion = problem.conclusion
    if conclusion.name == "=" and all(side.op in ("argmax", "argmin") for side in conclusion.args):
        left, right = conclusion.args
        if (left.name, left.args[1:]) == (right.name, right.args[1:]):
            agrees = _same_optimiser(conclusion, world)
            if not agrees and "rel:=" in left.name and not _is_drawn_within(left, problem):
                raise Undecidable("the two objectives differ, but may agree under the constraint")
            return agrees
    agrees = holds(conclusion, world)
    is_choice = agrees and conclusion.name == "=" and all(map(_is_best_of_a_list, conclusion.args))
    if is_choice and _ranking(conclusion.args[0], world) != _ranking(conclusion.args[1], world):
        # Of a few choices, the best often agrees by chance
        raise Undecidable("the two objectives put the choices in different orders")
    return agrees


def _is_drawn_within(optimum: Node, problem: Problem) -> bool:
    """Whether the constraint has been declared as a property of the variable."""
    found = (problem.quantities.get(variable.name) for variable in optimum.args[1:])
    return all(quantity and quantity.facts.traits & {"unit", "simplex", "orthonormal"} for quantity in found)


def _is_best_of_a_list(node: Node) -> bool:
    return node.op == "fn" and node.name in ("argmax", "argmin") and node.args[0].op == "stack"


def _ranking(best: Node, world: World) -> list[int]:
    sign = 1 if best.name == "argmax" else -1
    return [sign * order(a, b) for a, b in combinations(entries(world(best.args[0])), 2)]


MAX_DRAWS = 12  # of the variable, to see two objectives rank them differently
# Increasing functions, of numbers that all have one sign.
_LINKS: tuple[Callable[[arb], arb], ...] = (lambda x: x, lambda x: x.sgn() * abs(x).log(), lambda x: x * abs(x))


def _same_optimiser(conclusion: Node, world: World, draws: int = 5) -> bool:
    """Whether one objective is an increasing function of the other, so that they have the same best point."""
    series = []
    for side in conclusion.args:
        with optima.objective(side, world) as goal:
            series.append([goal(goal.draw(salt)) for salt in range(draws)])
    links = [_LINKS if len({float(value.sgn()) for value in values}) == 1 else _LINKS[:1] for values in series]
    for first, second in product(*links):
        xs, ys = [first(value) for value in series[0]], [second(value) for value in series[1]]
        if (xs[1] - xs[0]).contains(0):
            raise Undefined("the objective does not depend on its variable")
        slope = (ys[1] - ys[0]) / (xs[1] - xs[0])
        if all(order(y - ys[0], slope * (x - xs[0])) == 0 for x, y in zip(xs[2:], ys[2:], strict=True)):
            return bool(slope > 0)
    if conclusion.has("call", "pdf") or conclusion.args[0].name:
        if any(order(a, b) != order(c, d) for (a, c), (b, d) in combinations(zip(*series, strict=True), 2)):
            return False
        if draws < MAX_DRAWS:
            return _same_optimiser(conclusion, world, MAX_DRAWS)
        raise Undefined("no link between the objectives was found")
    return holds(conclusion, world)


def ratio(left: Value, right: Value) -> arb | None:
    """The number that takes right to left, if there is one."""
    if dimensions(left) != dimensions(right):
        return None
    pairs = [(a, b) for a, b in zip(entries(left), entries(right), strict=True) if not b.contains(0)]
    if not pairs:
        raise Undefined("it divides by zero")
    factor = pairs[0][0] / pairs[0][1]
    return factor if equal(left, right * factor) and not factor.contains(0) else None


def _steady(measure: Callable[[Value, Value], Value | None]) -> Callable[[Problem, World], bool]:
    """A test that some measure of the two sides stays the same while only the active variable moves."""

    def test(problem: Problem, world: World) -> bool:
        before = [world(side) for side in problem.conclusion.args]
        moved(world, problem.unknowns, 1)
        after = [world(side) for side in problem.conclusion.args]
        if all(map(equal, before, after)):
            raise Undefined("neither side depends on what varies")
        first, second = measure(*before), measure(*after)
        return first is not None and second is not None and equal(first, second)

    return test


def same_equation(problem: Problem, world: World) -> bool:
    """Whether the conclusion is the premise, rearranged and scaled by something free of the unknown."""
    sides = [minus(*equation.args) for equation in (problem.solved[0], problem.conclusion)]
    signed = {name for name, quantity in problem.quantities.items() if (">", ZERO) in quantity.facts.bounds}
    dropped = signed - problem.conclusion.free  # a positive factor may be another unknown
    varying = [name for name in problem.unknowns if name not in dropped] or [
        name for name, quantity in problem.quantities.items() if not (quantity.is_size or quantity.index_range)
    ]
    return _steady(ratio)(
        Problem("proportional", make("rel", *sides), problem.quantities, unknowns=tuple(varying)), world
    )


def _to_order(problem: Problem, world: World) -> bool:
    """Whether the gap between the sides is within their O or o terms, as the small variable shrinks."""
    gap, terms = minus(*problem.conclusion.args), problem.extra[0].args
    world(gap), [world(term) for term in terms]
    start = {key: value for key, value in world.values.items() if key[0] in problem.unknowns}
    for direction in (1,) if {"n", "N"} >= set(problem.unknowns) else (-1, 1):  # a count only grows
        sizes = []
        for bits in (30, 45):
            for key, value in start.items():
                world.move(key, value * arb(2) ** (direction * bits))
            sizes.append([magnitude(world(part)) for part in (gap, *terms)])
        gaps, lefts, rights = zip(*sizes, strict=True)
        bounds = [left + right for left, right in zip(lefts, rights, strict=True)]
        if 0 < bounds[1] < bounds[0] / 4:
            if rights[1] > 0 and lefts[1] / rights[1] > 4 * lefts[0] / rights[0]:
                raise Undecidable("the error term on the right is smaller than the one on the left", "keep the larger")
            before, after = gaps[0] / bounds[0], gaps[1] / bounds[1] - 2.0**-40
            if problem.extra[0].name != "o" and 1.05 * before < after <= 4 * before:
                raise Undecidable("the error may grow slowly past its O term, as a logarithm does", "widen the O term")
            return bool(after <= (0.9 if problem.extra[0].name == "o" else 4) * before)
    raise Undecidable("it is not clear what is small in the O term", "say which variable tends to zero or infinity")


def law_moments(conclusion: Node) -> list[Node]:
    """The first four moments of the subject of a law."""
    subject = conclusion.args[0]
    return [make("E", subject), make("Var", subject), *(make("E", make("pow", subject, num(k))) for k in (3, 4))]


def _has_law(problem: Problem, world: World) -> bool:
    """Whether the subject has the law: a normal one by closure under affine maps, any other by four moments."""
    (subject, law), setting = problem.conclusion.args, world.setting
    moments, parameters = law_moments(problem.conclusion), [world(arg) for arg in law.args]
    laws = [problem.quantities[name].facts.law for name in setting.random if name in subject.free]
    if not laws:
        raise Undecidable("nothing here is known to be random", "say which symbols are random variables")
    if FAMILIES[law.name].is_by_class or FAMILIES[law.name].has_heavy_tails:
        raise Undecidable(f"a {FAMILIES[law.name].title} law is not recognised from its moments")
    raw = (
        []
        if law.name == "normal" and not isinstance(parameters[0], arb)
        else [FAMILIES[law.name].moment(k, *parameters) for k in (1, 2, 3, 4)]
    )
    expected = [raw[0], raw[1] - raw[0] ** 2, *raw[2:]] if raw else parameters
    if not all(equal(world(moment), value) for moment, value in zip(moments[:2], expected, strict=False)):
        return False
    if (
        law.name == "normal"
        and all(found and found.name == "normal" for found in laws)
        and degree(subject, setting) == 1
    ):
        return True
    if not all(laws) or not raw:
        raise Undecidable("the mean and variance are right, but the family does not follow from what is known")
    return all(equal(world(moment), value) for moment, value in zip(moments[2:], expected[2:], strict=True))


TESTS: dict[Test, Callable[[Problem, World], bool]] = {
    "holds": _plain,
    "row equivalent": _plain,
    "proportional": _steady(ratio),
    "constant": _steady(lambda left, right: left - right),
    "order": _to_order,
    "law": _has_law,
}
