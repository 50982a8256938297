"""Finite distributions that have the moments of a named law, up to some degree."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from itertools import combinations, product, takewhile

from flint import arb, arb_mat, arb_poly

from derive.checking.worlds.values import Unbounded, Undefined, Value, column, entries, precision, whole
from derive.checking.worlds.world import World
from derive.reading.families import FAMILIES

Rule = tuple[Sequence[Value], Sequence[arb]]  # values and their weights
OUT_OF_RANGE = "a distribution's parameters are out of range"


def rule_for(world: World, family: str, parameters: Sequence[Value], order: int, needed: int) -> Rule:
    """A rule that is exact up to `order`, or as far as the law has moments. Those up to `needed` must exist."""
    row = FAMILIES[family]
    if row.is_by_class:
        rule = _CLASS_RULES[family](world, order, *parameters)
    elif row.is_finite:
        low, high = (whole(arb(end)) for end in row.support(*parameters))
        world.spend(high - low)
        points = [arb(k) for k in range(low, high + 1)]
        rule = points, [row.density(point, *parameters) for point in points]
    else:
        moments = list(takewhile(arb.is_finite, (row.moment(k, *parameters) for k in range(2 * (order // 2 + 1)))))
        if len(moments) <= needed:
            raise Unbounded("the law has no moment of this order")
        if len(moments) % 2:  # any next moment will do, and a large one keeps the points in the support
            moments.append(1000 * moments[-1] * (1 + moments[-1]))
        rule = _gauss(moments)
    if not all(weight.is_finite() and not weight < 0 for weight in rule[1]):
        raise Undefined(OUT_OF_RANGE)
    return rule


def _dirichlet(world: World, order: int, concentration: Value) -> Rule:
    """Each class takes a share, with a beta law, of what the earlier ones have left."""
    alphas, paths = entries(concentration), [([arb(1)], arb(1))]
    for at, alpha in enumerate(alphas[:-1]):
        shares, weights = rule_for(world, "beta", (alpha, sum(alphas[at + 1 :], arb(0))), order, order)
        world.spend(len(paths) * len(shares))
        paths = [
            ([*parts[:-1], parts[-1] * entries(share)[0], parts[-1] * (1 - entries(share)[0])], weight * chance)
            for parts, weight in paths
            for share, chance in zip(shares, weights, strict=True)
        ]
    return [column(parts) for parts, _ in paths], [weight for _, weight in paths]


def _multinomial(world: World, order: int, trials: Value, chances: Value) -> Rule:
    """Every way to share out the trials."""
    total, size = whole(trials), len(entries(chances))
    world.spend((total + 1) ** (size - 1))
    counts = [(*some, total - sum(some)) for some in product(range(total + 1), repeat=size - 1) if sum(some) <= total]
    points = [column([arb(count) for count in each]) for each in counts]
    return points, [FAMILIES["multinomial"].density(point, trials, chances) for point in points]


_CLASS_RULES: dict[str, Callable[..., Rule]] = {"dirichlet": _dirichlet, "multinomial": _multinomial}


@lru_cache(32)
def standard_normal(order: int) -> tuple[list[arb], list[arb]]:
    with precision():
        return _gauss([FAMILIES["normal"].moment(k, arb(0), arb(1)) for k in range(2 * (order // 2 + 1))])


@lru_cache(64)
def standard_normals(size: int, order: int) -> tuple[list[arb_mat], list[arb]]:
    """A rule for a standard normal vector, up to order 5. It needs only points on the axes and between two of them.

    Some weights may be negative, so it serves only for polynomials.
    """
    assert order <= 5

    def points(axes: int, radius: arb) -> list[arb_mat]:
        places = (
            dict(zip(chosen, signs, strict=True))
            for chosen in combinations(range(size), axes)
            for signs in product((radius, -radius), repeat=axes)
        )
        return [arb_mat(size, 1, [place.get(at, 0) for at in range(size)]) for place in places]

    with precision():
        if order <= 3:
            weights = {int(order > 1): 1 / arb(2 * size if order > 1 else 1)}
        else:
            weights = {0: 1 + arb(size * (size - 7)) / 18, 1: arb(4 - size) / 18, 2: arb(1) / 36}
        radius = arb(size if order <= 3 else 3).sqrt()
        pairs = [(point, weight) for axes, weight in weights.items() for point in points(axes, radius)]
    return [point for point, _ in pairs], [weight for _, weight in pairs]


def _gauss(moments: Sequence[arb]) -> tuple[list[arb], list[arb]]:
    """The distribution on n points that has these 2n moments."""
    n = len(moments) // 2
    hankel = arb_mat([[moments[row + col] for col in range(n)] for row in range(n)])
    low = hankel.solve(arb_mat(n, 1, [-moment for moment in moments[n:]])).entries()
    if n <= 2:
        half = (low[1] * low[1] / 4 - low[0]).sqrt() if n == 2 else arb(0)
        points = [-low[0]] if n == 1 else [-low[1] / 2 - half, -low[1] / 2 + half]
    else:
        tolerance = max(item.rad() for item in low) * 2**60 + 2.0**-480
        points = sorted((root.real for root in arb_poly([*low, 1]).complex_roots(tol=tolerance)), key=float)
    powers = arb_mat([[reduce(arb.__mul__, [point] * k, arb(1)) for point in points] for k in range(n)])
    return points, powers.solve(arb_mat(n, 1, list(moments[:n]))).entries()
