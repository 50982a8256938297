"""Series and limits, each computed from its definition."""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from itertools import pairwise
from math import inf

from flint import arb, arb_mat

from derive.checking.worlds.calculus import SETTLED, refuse_steps
from derive.checking.worlds.conditions import holds
from derive.checking.worlds.integrands import is_smooth
from derive.checking.worlds.values import (
    Diverges,
    OutOfDomain,
    Unbounded,
    Undecidable,
    Undefined,
    Value,
    as_matrix,
    entries,
    finite,
    identity,
    magnitude,
    plus,
    whole,
)
from derive.checking.worlds.world import World
from derive.reading.shapes.integrals import counts_terms
from derive.reading.tree import Node, literal

MAX_TERMS = 600
_LONG = 300  # terms, where a limit is in their number
_EARLY = 10  # terms, after which a series may show a recurrence
_UNSETTLED_SERIES = "a series does not settle"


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
        return sum_to_infinity(world, term, first, is_formula=not conditions and is_smooth(body, index.name))


def sum_to_infinity(
    world: World, term: Callable[[int], Value], first: int, cut: float | None = None, is_formula: bool = False
) -> Value:
    """Add terms until they vanish, and at least up to a `cut`. A tail that falls like a power is extrapolated.

    Where one smooth formula gives all the terms after any cut, they go on as they began: as zero, or by a recurrence.
    """
    partial, mass, small, zeros = [term(first)], arb(0), 0, 0
    is_late = cut is not None and cut > first + 40
    for k in range(first + 1, first + MAX_TERMS):
        world.spend(2)
        latest = term(k)
        partial.append(plus(partial[-1], latest))
        mass = mass.max(size := magnitude(latest)).max(magnitude(partial[-1]))
        zeros = zeros + 1 if all(map(arb.is_zero, entries(latest))) else 0
        small = small + 1 if size <= mass * 2.0**-64 and (cut is None or k > cut) else 0
        if small >= 4 and (mass > 0 or k > first + 40):
            has_ended = is_formula and cut is not None and zeros >= 4
            return partial[-1] if has_ended else world.approximate(partial[-1], mass * 2.0**-54, mass)
        if is_formula and k == max(first, int(cut or 0)) + _EARLY and (rest := _by_recurrence(partial)) is not None:
            return partial[-1] + rest
        if len(partial) in (81, MAX_TERMS - 1) and not is_late:
            if size > magnitude(partial[40] - partial[39]) > 0 and (
                len(partial) > 81 or size > 2**20 * magnitude(partial[40] - partial[39])
            ):
                raise Unbounded(_UNSETTLED_SERIES)
            coarse, fine = (_extrapolated(lambda n: partial[n - 1], range(start, 80, 2)) for start in (48, 40))
            if magnitude(fine - coarse) < mass * SETTLED and size < magnitude(partial[40] - partial[39]):
                return world.approximate(fine, magnitude(fine - coarse) + mass * 2.0**-200, mass)
    raise Diverges(_UNSETTLED_SERIES)


def _by_recurrence(partial: Sequence[Value]) -> arb | None:
    """The rest of a series whose last terms follow a short linear recurrence, as k² r^k does; None for any other."""
    terms = [b - a for a, b in pairwise(partial[-_EARLY + 1 :]) if isinstance(a, arb) and isinstance(b, arb)]
    for order in (1, 2, 3) if terms and not any(term.contains(0) for term in terms) else ():
        windows = [terms[at : at + order] for at in range(len(terms) - order + 1)]
        step = arb_mat(windows[:order]).solve(arb_mat(windows[1 : order + 1]), nonstop=True)
        misses = (arb_mat(windows[:-1]) * step - arb_mat(windows[1:])).entries()
        if not all(miss.contains(0) and miss.rad() < abs(terms[-1]) * 2.0**-200 for miss in misses):
            continue
        if not magnitude(step.mid() ** 2**24) < 2.0**-20:
            raise Unbounded(_UNSETTLED_SERIES) if magnitude(step.mid() ** 2**24) > 0.5 else Diverges(_UNSETTLED_SERIES)
        rest: arb = (arb_mat(windows[-1:]) * step * (as_matrix(identity(order)) - step).inv())[0, order - 1]
        return rest
    return None


def _extrapolated(sequence: Callable[[int], Value], counts: range) -> Value:
    """Richardson's limit of a sequence, as a polynomial in 1/n."""
    weights = [reduce(arb.__mul__, [arb(n) / (n - m) for m in counts if m != n]) for n in counts]
    return reduce(plus, [sequence(n) * weight for n, weight in zip(counts, weights, strict=True)])


def limit(node: Node, world: World) -> Value:
    body, variable, point = node.args
    refuse_steps(node, variable, world)
    if counts_terms(variable, body):
        return _of_a_sequence(body, variable, world)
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
            if change > SETTLED * (1 + size):
                if _is_geometric(body, variable):
                    raise Unbounded("a limit does not settle")
                if isinstance(near[1], arb) and size > magnitude(near[0]) * 1.1 and len(signs) == 1:
                    return arb(inf if near[1] > 0 else -inf)
                raise (OutOfDomain if size > 2**10 * magnitude(near[0]) else Undefined)("a limit does not settle")
            found.append(world.approximate(near[1], 2 * change, size))
    if not as_matrix(found[0]).overlaps(as_matrix(found[-1])):
        raise Undefined("the limits from the two sides differ")
    return found[0]


def _of_a_sequence(body: Node, count: Node, world: World) -> Value:
    """The limit in a count that cannot be made huge: the value that it has reached, or an extrapolated one."""
    with world.binding((count.name,)) as assign:

        @cache
        def at(n: int) -> Value:
            assign(arb(n))
            return finite(world(body))

        size = 1 + magnitude(at(_LONG))
        if (change := magnitude(at(_LONG) - at(_LONG // 2 + 1))) < size * SETTLED:
            return world.approximate(at(_LONG), change, size)
        coarse, fine = _extrapolated(at, range(21, 41, 2)), _extrapolated(at, range(18, 42, 2))
        if (change := magnitude(fine - coarse)) < size * SETTLED:
            return world.approximate(fine, 4 * change + size * 2.0**-200, size)
    raise Undefined("a limit does not settle")


def _is_geometric(body: Node, variable: Node) -> bool:
    """Whether the limit has an r^n, which is meant for the r at which it converges."""
    return any(
        part.op == "pow" and part.args[0].op == "sym" and variable.name in part.args[1].free for part in body.walk()
    )
