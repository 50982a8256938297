"""Derivatives and integrals, each computed from its definition."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce
from typing import NamedTuple

from flint import arb

from derive.checking.worlds.conditions import key_of, kinks
from derive.checking.worlds.integrands import Term, terms_of
from derive.checking.worlds.kernels import At, over_simplex, over_space
from derive.checking.worlds.quadrature import Integrand, integrate, sketched
from derive.checking.worlds.roots import STEP, Curve
from derive.checking.worlds.sampling import sides
from derive.checking.worlds.values import (
    Undecidable,
    Undefined,
    Unfit,
    Value,
    column,
    dimensions,
    entries,
    from_entries,
    magnitude,
    plus,
    whole,
    widened,
)
from derive.checking.worlds.world import Key, World, uniforms, with_entry
from derive.reading.names import stem
from derive.reading.shapes.integrals import OVER_ARRAYS, SPACE
from derive.reading.tree import INFINITY, MOMENTS, Node, sym

_TRUNCATION = arb(2) ** -190  # bounds the error of a central difference, which the ball does not hold
SETTLED = arb(2) ** -50  # a change that counts as none
_ARITHMETIC = frozenset("add neg mul div pow fn".split())
_DISTRIBUTIONS = ("F", "G", "H", "S", "Phi")


def locate(variable: Node, world: World) -> tuple[Key, list[int]]:
    """Where a variable lives: the key of its name, and its positions among that name's entries."""
    if variable.op != "entry":
        key = key_of(variable, world)
        return key, list(range(len(entries(world.get(key)))))
    key, positions = locate(variable.args[0], world)
    rows, columns = dimensions(world(variable.args[0]))
    row, *rest = (whole(world(index)) - 1 for index in variable.args[1:])
    if not 0 <= row < rows or rest and not 0 <= rest[0] < columns:
        raise Unfit("an index is out of range")
    chosen = positions[row * columns : (row + 1) * columns]
    return key, [chosen[rest[0]]] if rest else chosen


@contextmanager
def differencing(world: World) -> Iterator[None]:
    world.differences += 1
    try:
        yield
    finally:
        world.differences -= 1


def derivative(node: Node, world: World) -> Value:
    """The derivative by central differences, as a ball that is wide enough to hold their error."""
    body, variable = node.args
    base = variable.args[0] if variable.op == "pow" else variable
    refuse_steps(node, base, world)
    found = _differences(body, base, world)
    slopes = found.slopes
    if len(slopes) == 1:
        result = slopes[0]
    elif isinstance(slopes[0], arb):
        result = from_entries(*dimensions(world(base)), [entries(slope)[0] for slope in slopes])
    else:
        rows = list(zip(*map(entries, slopes), strict=True))
        result = from_entries(len(rows), len(slopes), [item for row in rows for item in row])
    if variable.op == "pow":
        power = world.number(variable.args[1])
        result = result / (power * world.number(base) ** (power - 1))
    if world.differences:
        return result
    result, scale = widened(result, found.corner), found.scale
    error, world.pending_error = _TRUNCATION + 256 * world.pending_error, arb(0)
    if not magnitude(result) < scale * 2**60:  # the body vanishes here, so its size is no guide to the error
        return widened(result, error * (scale + magnitude(result)) + _TRUNCATION * 2**10)
    steep = magnitude(result) / scale  # as in x^100000
    return widened(result, (error + 16 * (STEP * steep) ** 2) * (scale + magnitude(result)))


class _Differences(NamedTuple):
    slopes: list[Value]  # one for each entry of the variable
    scale: arb  # the size of the body
    corner: arb  # how far the slopes on the two sides differ


def _differences(body: Node, variable: Node, world: World) -> _Differences:
    key, positions = locate(variable, world)
    here, slopes, scale, corner = world.get(key), [], arb(0), arb(0)
    middle = world(body) if world.setting.once(body, lambda: any(kinks(body))) else None
    if world.outcome and key[0] in world.setting.law_names:
        world(body)  # draw the random variables before their law's parameter moves
    with differencing(world), world.binding(key) as assign:
        for position in positions:
            ends = []
            for step in (STEP, -STEP):
                assign(with_entry(here, position, entries(here)[position] + step))
                ends.append(world(body))
            slopes.append((ends[0] - ends[1]) / (2 * STEP))
            scale = scale.max(magnitude(ends[0]))
            world.spend((len(positions) + len(entries(slopes[0]))) // 8)
            if middle is not None:
                corner = corner.max(magnitude(ends[0] + ends[1] - 2 * middle) / STEP)
            if corner > SETTLED * (1 + scale):
                raise Undefined("there is no derivative at this point")
    return _Differences(slopes, scale, corner)


def refuse_steps(node: Node, variable: Node, world: World) -> None:
    """Raise `Undecidable` if a threshold moves past a variable with no law. Its few values would give no slope."""
    if node.has("rel") and node.has(*MOMENTS) and INFINITY not in node.args[-1].walk():
        lawless = {name for name in world.setting.random if not world.quantities[name].facts.law}
        tests = (part for part in node.args[0].walk() if part.op == "rel")
        if any(test.free & variable.free and test.free & lawless for test in tests):
            raise Undecidable("the slope of a probability needs a density", "write it as an integral of the density")


def integral(node: Node, world: World) -> Value:
    body, variable, *ends = node.args
    low, high = map(world.number, ends)
    fixed = world.setting.once((node, "fixed"), lambda: _fixed_parts(body, variable.name))
    with ExitStack() as stack:
        for part, name in fixed.names.items():
            value = world(part)
            stack.enter_context(world.binding((name.name,)))(value)
        size = sides(world, world.quantities[variable.name].shape)[0] if node.name in OVER_ARRAYS else 1
        assign = stack.enter_context(world.binding((variable.name,)))

        def at(point: Value, part: Node = fixed.body) -> Value:
            assign(point)
            return world(part)

        if node.name in OVER_ARRAYS:
            return _over_columns(world, at, fixed, size, node.name)
        if world.setting.is_sketch:
            return sketched(world, at, low, high)
        unknown = (part for part in body.walk() if part.op in ("call", "pdf") and variable.name in part.free)
        if not (low.is_finite() and high.is_finite()) and not all(dies_away(part, world) for part in unknown):
            raise Undecidable("an infinite integral of a function that is not defined is not computed")
        curves = [_curve(at, kink) for kink in fixed.kinks]
        return integrate(world, Integrand(at, fixed.body, fixed.terms, curves), low, high)


def _curve(at: At, kink: Node) -> Curve:
    return lambda point: reduce(arb.__mul__, entries(at(point, kink)))


def _over_columns(world: World, at: At, fixed: "_Fixed", size: int, region: str) -> Value:
    """The integral over all columns of a size, or over those on the simplex."""
    if world.setting.is_sketch:  # a random linear functional
        points = [uniforms(world.seed, ("sketch", k), 0.2, 1, size) for k in range(2)]
        return reduce(plus, [at(column(point), fixed.body) * (point[0] + 1) for point in points])
    terms = [] if fixed.kinks else fixed.terms
    world.spend(len(terms) * size**3)
    total = over_space(at, terms, size) if region == SPACE else over_simplex(world, at, terms, size)
    if total is None:
        raise Undecidable("an integral of this form over a vector is not computed")
    return total


class _Fixed(NamedTuple):
    body: Node
    names: dict[Node, Node]
    kinks: list[Node]
    terms: list[Term]


def _fixed_parts(body: Node, variable: str) -> _Fixed:
    """An integrand with a name for each part that does not move, so that it is computed once."""
    names: dict[Node, Node] = {}

    def named(node: Node) -> Node:
        if variable not in node.free and node.size > 2:
            return names.setdefault(node, sym(f"#{variable}{len(names)}"))
        return node.map(named) if node.op in _ARITHMETIC else node

    moving = [kink for kink in dict.fromkeys(kinks(body)) if variable in kink.free]
    found = [kink for kink in moving if kink.free <= body.free]  # the others are in the variable of an inner sum
    body = body if body.has("pdf", *MOMENTS) else named(body)
    is_plain = found == moving and not any(part.op in ("call", "pdf") and variable in part.free for part in body.walk())
    return _Fixed(body, names, found, terms_of(body, variable) if is_plain else [])


def dies_away(call: Node, world: World) -> bool:
    """Whether an unknown function is drawn with thin tails, since the step integrates it out to infinity.

    A capital F may be a distribution function, which has none.
    """

    if call not in world.setting.once("integrated", lambda: _integrated(world)):
        return False
    if call.op == "pdf":
        return not any(tree.has("over", *MOMENTS) for tree in world.setting.trees)  # or it is a table
    is_shaped = world.quantities[call.name].facts.traits & {"convex", "concave"}
    return not is_shaped and stem(call.name) not in _DISTRIBUTIONS and not call.name.startswith(r"\mathrm{in ")


def thin_tailed(inputs: Sequence[arb], bend: arb, tilt: arb, shift: int = 0) -> arb:
    """A lopsided bell. `bend` and `tilt` are affine in the inputs."""
    return (bend * bend + 1 - shift) * (tilt - sum(x * x for x in inputs) / 2).exp()


def _integrated(world: World) -> set[Node]:
    """Every use of a function that some integral or series takes out to infinity."""
    nodes = [node for tree in world.setting.trees if tree.has("const") for node in tree.walk()]
    unknown = [node for node in nodes if node.op in ("call", "pdf")]
    endless = (n for n in nodes if n.op in ("integral", "sum") and any(INFINITY in end.walk() for end in n.args[2:4]))
    names = {
        part.name
        for node in endless
        for part in node.args[0].walk()
        if part in unknown and node.args[1].name in part.free
    }
    return {
        node
        for tree in world.setting.trees
        for node in tree.walk()
        if node.op in ("call", "pdf") and node.name in names
    }
