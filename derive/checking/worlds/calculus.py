"""Derivatives, integrals, series and limits, each computed from its definition."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce
from math import inf
from typing import NamedTuple

from flint import arb

from derive.checking.worlds.conditions import holds, key_of, kinks
from derive.checking.worlds.quadrature import integrate, sketched
from derive.checking.worlds.roots import STEP
from derive.checking.worlds.values import (
    Diverges,
    OutOfDomain,
    Unbounded,
    Undecidable,
    Undefined,
    Unfit,
    Value,
    as_matrix,
    dimensions,
    entries,
    finite,
    from_entries,
    magnitude,
    plus,
    whole,
    widened,
)
from derive.checking.worlds.world import Key, World, with_entry
from derive.reading.names import stem
from derive.reading.tree import INFINITY, MOMENTS, Node, literal, sym

_TRUNCATION = arb(2) ** -190  # bounds the error of a central difference, which the ball does not hold
_SETTLED = arb(2) ** -50  # a series or limit has converged
_ARITHMETIC = frozenset("add neg mul div pow fn".split())
_DISTRIBUTIONS = ("F", "G", "H", "S", "Phi")
MAX_TERMS = 600
_UNSETTLED_SERIES = "a series does not settle"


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
    _refuse_steps(node, base, world)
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
            if corner > _SETTLED * (1 + scale):
                raise Undefined("there is no derivative at this point")
    return _Differences(slopes, scale, corner)


def _refuse_steps(node: Node, variable: Node, world: World) -> None:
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
        assign = stack.enter_context(world.binding((variable.name,)))

        def at(point: arb, part: Node = fixed.body) -> Value:
            assign(point)
            return world(part)

        if world.setting.is_sketch:
            return sketched(world, at, low, high)
        unknown = (part for part in body.walk() if part.op in ("call", "pdf") and variable.name in part.free)
        if not (low.is_finite() and high.is_finite()) and not all(dies_away(part, world) for part in unknown):
            raise Undecidable("an infinite integral of a function that is not defined is not computed")
        return integrate(world, at, body, low, high, (variable.name,))


class _Fixed(NamedTuple):
    body: Node
    names: dict[Node, Node]


def _fixed_parts(body: Node, variable: str) -> _Fixed:
    """An integrand with a name for each part that does not move, so that it is computed once."""
    names: dict[Node, Node] = {}

    def named(node: Node) -> Node:
        if variable not in node.free and node.size > 2:
            return names.setdefault(node, sym(f"#{variable}{len(names)}"))
        return node.map(named) if node.op in _ARITHMETIC else node

    return _Fixed(body if body.has("pdf", *MOMENTS) else named(body), names)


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


def series(node: Node, world: World) -> Value:
    body, index, low, _, *conditions = node.args
    first = whole(world(low))
    with world.binding((index.name,)) as assign:

        def term(k: int) -> Value:
            assign(arb(k))
            return world(body) * int(not conditions or holds(conditions[0], world))

        if world.setting.is_sketch:
            return reduce(plus, [term(k) * world.uniform(0.5, 2, "sketch", k) for k in range(first, first + 4)])
        tests = (part for part in node.walk() if part.op == "rel" and index.name in part.free)
        if any((literal(side) or 0) > first + 30 for test in tests for side in test.args):
            raise Undecidable("a series whose terms start late is not computed")
        return sum_to_infinity(world, term, first)


def sum_to_infinity(world: World, term: Callable[[int], Value], first: int) -> Value:
    """Add terms until they vanish; a tail that falls like a power is extrapolated."""
    partial, mass, small = [term(first)], arb(0), 0
    for k in range(first + 1, first + MAX_TERMS):
        world.spend(2)
        latest = term(k)
        partial.append(plus(partial[-1], latest))
        mass = mass.max(size := magnitude(latest)).max(magnitude(partial[-1]))
        small = small + 1 if size <= mass * 2.0**-64 else 0
        if small >= 4 and (mass > 0 or k > first + 40):
            return world.approximate(partial[-1], mass * 2.0**-54, mass)
        if len(partial) in (81, MAX_TERMS - 1):
            if size > magnitude(partial[40] - partial[39]) > 0 and (
                len(partial) > 81 or size > 2**20 * magnitude(partial[40] - partial[39])
            ):
                raise Unbounded(_UNSETTLED_SERIES)
            coarse, fine = (_extrapolated(partial, points) for points in (16, 20))
            if magnitude(fine - coarse) < mass * _SETTLED and size < magnitude(partial[40] - partial[39]):
                return world.approximate(fine, magnitude(fine - coarse) + mass * 2.0**-200, mass)
    raise Diverges(_UNSETTLED_SERIES)


def _extrapolated(partial: list[Value], points: int) -> Value:
    """Richardson's limit of the partial sums, as a polynomial in 1/n."""
    counts = range(80 - 2 * points, 80, 2)
    weights = [reduce(arb.__mul__, [arb(n) / (n - m) for m in counts if m != n]) for n in counts]
    return reduce(plus, [partial[n - 1] * weight for n, weight in zip(counts, weights, strict=True)])


def limit(node: Node, world: World) -> Value:
    body, variable, point = node.args
    _refuse_steps(node, variable, world)
    target = world.number(point)
    signs = [1 if target > 0 else -1] if not target.is_finite() else {"+": [1], "-": [-1]}.get(node.name, [1, -1])
    found: list[Value] = []
    # One point is odd and one even, or (-1)^n would settle; and for a wave, one is not whole.
    offset = 1.375 if any(part.name in ("sin", "cos") for part in body.walk()) and variable.name not in "nkm" else 1
    with world.binding((variable.name,)) as assign:
        for sign in signs:
            try:
                near = []
                for bits in (112, 128):
                    far = arb(2) ** bits + (bits < 128) * offset
                    assign(target + sign * arb(2) ** -bits if target.is_finite() else sign * far)
                    near.append(finite(world(body)))
            except Undefined:
                if len(signs) == 1 or not found and sign < 0:
                    raise
                continue
            change, size = magnitude(near[1] - near[0]), magnitude(near[1])
            if change > _SETTLED * (1 + size):
                if _is_geometric(body, variable):
                    raise Unbounded("a limit does not settle")
                if isinstance(near[1], arb) and size > magnitude(near[0]) * 1.1 and len(signs) == 1:
                    return arb(inf if near[1] > 0 else -inf)
                raise (OutOfDomain if size > 2**10 * magnitude(near[0]) else Undefined)("a limit does not settle")
            found.append(world.approximate(near[1], 2 * change, size))
    if not as_matrix(found[0]).overlaps(as_matrix(found[-1])):
        raise Undefined("the limits from the two sides differ")
    return found[0]


def _is_geometric(body: Node, variable: Node) -> bool:
    """Whether the limit has an r^n, which is meant for the r at which it converges."""
    return any(
        part.op == "pow" and part.args[0].op == "sym" and variable.name in part.args[1].free for part in body.walk()
    )
