"""Derivatives, integrals, series and limits, each computed from its definition."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, reduce
from itertools import count, pairwise
from math import inf
from typing import NamedTuple

from flint import arb

from derive.checking.worlds import roots
from derive.checking.worlds.conditions import holds, key_of, kinks
from derive.checking.worlds.roots import STEP
from derive.checking.worlds.values import (
    PRECISION,
    Diverges,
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
    precision,
    whole,
    widened,
)
from derive.checking.worlds.world import Key, World, with_entry
from derive.reading.names import stem
from derive.reading.tree import INFINITY, MOMENTS, OPTIMA, Node, literal, sym

_TRUNCATION = arb(2) ** -190  # bounds the error of a central difference, which the ball does not hold
_SETTLED = arb(2) ** -50  # a quadrature or series has converged
_SKETCH = ((0.4, 0.9), (1.1, 2.5))
_ROUGH = 128  # bits, for a quadrature that no difference is taken of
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
    body, variable = node.args
    base = variable.args[0] if variable.op == "pow" else variable
    key, positions = locate(base, world)
    here, slopes, scale = world.get(key), [], arb(0)
    corner = arb(0)  # how far the slopes on the two sides differ
    bends = world.setting.note(body, lambda: any(kinks(body)))
    middle = world(body) if bends else None
    if world.outcome and key[0] in world.setting.law_names:
        world(body)  # draw the random variables before their law's parameter moves
    with differencing(world), world.binding(key) as assign:
        for position in positions:
            ends = []
            for step in (STEP, -STEP):
                assign(with_entry(here, position, entries(here)[position] + step))
                ends.append(world(body))
            slopes.append(entries((ends[0] - ends[1]) / (2 * STEP)))
            scale = scale.max(magnitude(ends[0]))
            world.spend((len(positions) + len(slopes[0])) // 8)
            if middle is not None:
                corner = corner.max(magnitude(ends[0] + ends[1] - 2 * middle) / STEP)
            if corner > _SETTLED * (1 + scale):
                raise Undefined("there is no derivative at this point")
    if len(positions) == 1:
        result = from_entries(*dimensions(ends[0]), slopes[0])
    elif len(slopes[0]) == 1:
        result = from_entries(*dimensions(world(base)), [slope[0] for slope in slopes])
    else:
        result = from_entries(len(slopes[0]), len(slopes), [item for row in zip(*slopes, strict=True) for item in row])
    if variable.op == "pow":
        power = world.number(variable.args[1])
        result = result / (power * world.number(base) ** (power - 1))
    if world.differences:
        return result
    result = widened(result, corner) if bends else result
    error, world.pending_error = _TRUNCATION + 256 * world.pending_error, arb(0)
    if not magnitude(result) < scale * 2**60:  # the body vanishes here, so its size is no guide to the error
        return widened(result, error * (scale + magnitude(result)) + _TRUNCATION * 2**10)
    steep = magnitude(result) / scale  # as in x^100000
    return widened(result, (error + 16 * (STEP * steep) ** 2) * (scale + magnitude(result)))


def integral(node: Node, world: World) -> Value:
    body, variable, *ends = node.args
    low, high = map(world.number, ends)
    fixed = world.setting.note((node, "fixed"), lambda: _fixed_parts(body, variable.name))
    with ExitStack() as stack:
        for part, name in fixed.names.items():
            value = world(part)
            stack.enter_context(world.binding((name.name,)))(value)
        assign = stack.enter_context(world.binding((variable.name,)))

        def at(point: arb, part: Node = fixed.body) -> Value:
            assign(point)
            return world(part)

        if world.setting.is_sketch:
            return _sketched(world, at, low, high)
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

    def integrated() -> set[str]:
        integrals = (node for tree in world.setting.trees for node in tree.walk() if node.op == "integral")
        endless = (node for node in integrals if any(INFINITY in end.walk() for end in node.args[2:]))
        return {part.name for node in endless for part in node.args[0].walk() if part.op == "call"}

    if call.op != "call" or call.name not in world.setting.note("integrated", integrated):
        return False
    is_shaped = world.quantities[call.name].facts.traits & {"convex", "concave"}
    return not is_shaped and stem(call.name) not in _DISTRIBUTIONS and not call.name.startswith(r"\mathrm{in ")


def _sketched(world: World, at: Callable[[arb], Value], low: arb, high: arb) -> Value:
    """A random linear functional between the same limits. What holds for all of these holds for the integral."""
    if low > high:
        return -_sketched(world, at, high, low)
    stream = world.stream("sketch")
    nodes = [_node(low, high, arb(stream.uniform(*reach)), arb(stream.uniform(0.5, 2))) for reach in _SKETCH]
    return reduce(plus, [at(point) * weight for point, weight in nodes])


def integrate(
    world: World, at: Callable[..., Value], body: Node, low: arb, high: arb, key: Key, bends: tuple[arb, ...] = ()
) -> Value:
    """Integrate piece by piece between the body's kinks. `at(x)` is the integrand and `at(x, part)` any part of it."""
    if low > high:
        return -integrate(world, at, body, high, low, key, bends)
    cuts = list(bends)
    for kink in kinks(body):
        if key[0] in kink.free:
            cuts += roots.zeros(lambda x, kink=kink: entries(at(x, kink))[0], float(low), float(high)) or []  # type: ignore[misc]
    inner = sorted({float(cut): cut.mid() for cut in cuts if low < cut < high}.values())
    is_rough = not world.differences and not body.has("diff", "limit", *OPTIMA)
    return reduce(plus, [_piece(world, at, a, b, is_rough) for a, b in pairwise([low, *inner, high])])


def _piece(world: World, at: Callable[[arb], Value], low: arb, high: arb, is_rough: bool) -> Value:
    if low.is_finite() and high.is_finite():
        half, centre = (high - low) / 2, (high + low) / 2
        coarse, fine = (reduce(plus, [at(centre + half * x) * (w * half) for x, w in _legendre(n)]) for n in (6, 9))
        if magnitude(fine - coarse) <= magnitude(fine) * 2.0**-100:
            return world.approximate(fine, magnitude(fine - coarse), magnitude(fine))
    total: Value | None = None
    mass = arb(0)
    for level in range(7):
        with precision(_ROUGH if is_rough and not (low.is_finite() and high.is_finite()) else PRECISION):
            terms = _new_terms(world, at, low, high, level, mass)
        mass = mass / 2 + sum((magnitude(term) for term in terms), arb(0))
        previous, total = total, reduce(plus, terms if total is None else [*terms, total / 2])
        if previous is not None and level > 1 and (change := magnitude(total - previous)) <= mass * _SETTLED:
            return world.approximate(total, change + mass * 2.0**-70, mass)
        if level > 3 and change > mass * 2.0 ** (-4 * (level - 3)):
            break  # each level should double the digits
    raise Diverges("an integral does not settle")


def _new_terms(world: World, at: Callable[[arb], Value], low: arb, high: arb, level: int, mass: arb) -> list[Value]:
    """The double-exponential rule's terms at a level that the level before did not have."""
    width = arb(2) ** -(level + 1)
    terms: list[Value] = []
    for direction in (1, -1):
        small = 0
        for k in count(1, 2) if level else count(direction < 0):
            point, weight = _node(low, high, *_hyperbolic(direction * k, level))
            terms.append(finite(at(point) * (weight * width)))
            if k * width > 2 and len(terms) > 2 and magnitude(terms[-1]) > 2**200 * mass > 0:
                raise Unbounded("an integral does not settle")
            world.spend(3)
            mass = mass.max(size := magnitude(terms[-1]))
            small = small + 1 if size <= mass * 2.0**-80 else 0
            if small >= 2 and k * width > 2.5:
                break
            if k * width > 5.4:
                if size > mass * _SETTLED:
                    raise (Diverges if size < mass else Unbounded)("an integral does not settle")
                break
    return terms


@cache
def _hyperbolic(k: int, level: int) -> tuple[arb, arb]:
    """exp(pi/2 sinh t) and the derivative of its logarithm."""
    with precision():
        t = arb(k) / 2 ** (level + 1)
        return (arb.pi() / 2 * t.sinh()).exp().mid(), (arb.pi() / 2 * t.cosh()).mid()


def _node(low: arb, high: arb, stretch: arb, rate: arb) -> tuple[arb, arb]:
    if low.is_finite() and high.is_finite():
        share = stretch * stretch / (1 + stretch * stretch)
        return low + (high - low) * share, (high - low) * 2 * rate * share / (1 + stretch * stretch)
    if low.is_finite() or high.is_finite():
        return low + stretch if low.is_finite() else high - stretch, stretch * rate
    return (stretch - 1 / stretch) / 2, (stretch + 1 / stretch) / 2 * rate


@cache
def _legendre(n: int) -> list[tuple[arb, arb]]:
    with precision():
        return [arb.legendre_p_root(n, k, weight=True) for k in range(n)]


def series(node: Node, world: World) -> Value:
    body, index, low, _, *conditions = node.args
    first = whole(world(low))
    with world.binding((index.name,)) as assign:

        def term(k: int) -> Value:
            assign(arb(k))
            return world(body) * int(not conditions or holds(conditions[0], world))

        if world.setting.is_sketch:
            return reduce(plus, [term(k) * world.stream("sketch", k).uniform(0.5, 2) for k in range(first, first + 4)])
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
    target = world.number(point)
    signs = [1 if target > 0 else -1] if not target.is_finite() else {"+": [1], "-": [-1]}.get(node.name, [1, -1])
    found: list[Value] = []
    with world.binding((variable.name,)) as assign:
        for sign in signs:
            try:
                near = []
                for bits in (112, 128):
                    far = arb(2) ** bits + (bits < 128)  # one odd and one even, or (-1)^n would settle
                    assign(target + sign * arb(2) ** -bits if target.is_finite() else sign * far)
                    near.append(finite(world(body)))
            except Undefined:
                if len(signs) == 1 or not found and sign < 0:
                    raise
                continue
            change, size = magnitude(near[1] - near[0]), magnitude(near[1])
            if change > _SETTLED * (1 + size):
                if isinstance(near[1], arb) and size > magnitude(near[0]) * 1.1 and len(signs) == 1:
                    return arb(inf if near[1] > 0 else -inf)
                raise Undefined("a limit does not settle")
            found.append(world.approximate(near[1], 2 * change, size))
    if not as_matrix(found[0]).overlaps(as_matrix(found[-1])):
        raise Undefined("the limits from the two sides differ")
    return found[0]
