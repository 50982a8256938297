"""The integral of a polynomial times the kernel of a familiar density, to full precision from a few values.

The logarithm of such a kernel is affine in two statistics, such as x and x². Three values give the coefficients, and
a fourth must agree with them. What fits no kernel is left to the quadrature.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import combinations
from math import comb, inf
from typing import NamedTuple

from flint import arb, arb_mat

from derive.checking.worlds.integrands import Term
from derive.checking.worlds.rules import rule_for, standard_normals
from derive.checking.worlds.values import (
    Unbounded,
    Undefined,
    Value,
    cholesky,
    column,
    entries,
    is_finite,
    magnitude,
    plus,
    widened,
)
from derive.checking.worlds.world import World
from derive.reading.tree import TWO, Node, make, num

At = Callable[[Value, Node], Value]  # the value of a part of the integrand at a point

_EXACT = arb(2) ** -150  # a fit or a result is this precise, or is not used
_SHARES = (0.21, 0.62, 0.87, 0.43, 0.08, 0.95, 0.33, 0.74, 0.52)  # of a range: where an integrand is looked at
_SMALL_POWER = make("pow", TWO, num(-110))
_DIVERGES = "an integral does not settle"


class _Form(NamedTuple):
    """A family of kernels exp(c s(x) + d t(x)) on a range from a to b."""

    suits: Callable[[arb, arb], bool]  # the range
    statistics: Callable[[arb, arb, arb], tuple[arb, arb]]  # s and t, from x, a and b
    moment: Callable[[int, arb, arb, arb, arb], arb]  # the integral of x^k times the kernel, from k, c, d, a and b


def _normal(k: int, c: arb, d: arb, a: arb, b: arb) -> arb:
    """For exp(c x + d x²), by parts."""

    def edge(x: arb, power: int) -> arb:
        if x.is_finite():
            return x**power * (x * (c + d * x)).exp() if power else (x * (c + d * x)).exp()
        if d < 0 or d.is_zero() and c * x.sgn() < 0:
            return arb(0)
        raise Unbounded(_DIVERGES)

    def by_parts(power: int) -> arb:
        return edge(b, power) - edge(a, power) - (power * _normal(power - 1, c, d, a, b) if power else 0)

    if d.is_zero():
        return (edge(b, k + 1) - edge(a, k + 1)) / (k + 1) if c.is_zero() else by_parts(k) / c
    if k:
        return (by_parts(k - 1) - c * _normal(k - 1, c, d, a, b)) / (2 * d)
    if d > 0:
        return (edge(a, 0) + edge(b, 0)) * arb.nan()
    centre, root = -c / (2 * d), (-d).sqrt()
    side = -1 if b < centre else 1  # the tails that are small, lest they cancel
    tails = [(side * root * (x - centre)).erfc() if x.is_finite() else 1 - side * x.sgn() for x in (a, b)]
    return side * (tails[0] - tails[1]) * (c * centre / 2).exp() * arb.pi().sqrt() / (2 * root)


def _log_normal(k: int, c: arb, d: arb, a: arb, b: arb) -> arb:
    """For x^c exp(d log² x), and so for a plain power."""
    low, high = (arb(-inf) if x.is_zero() else x.log() if x.is_finite() else x for x in (a, b))
    return _normal(0, _snapped(c + k + 1), d, low, high)


def _gamma(power: int, k: int, c: arb, d: arb, a: arb, b: arb) -> arb:
    """For x^c exp(d x^power)."""
    shape = _snapped((c + k + 1) / power)

    def tail(x: arb) -> arb:
        if x.is_finite() and not x.is_zero():
            return (-d * x**power).gamma_upper(shape) if d < 0 else arb.nan()
        is_far = x.is_zero() == (power < 0)
        if not (d < 0 if is_far else shape > 0):
            raise Unbounded(_DIVERGES)
        return arb(0) if is_far else shape.gamma()

    return (tail(a) - tail(b)) / (power * (-d) ** shape)


def _gamma_form(power: int) -> _Form:
    return _Form(lambda a, b: a >= 0, lambda x, a, b: (x.log(), x**power), partial(_gamma, power))


def _beta(k: int, c: arb, d: arb, a: arb, b: arb) -> arb:
    """For (x - a)^c (b - x)^d. Where a is zero, x^k may cancel a pole there."""
    if not d > -1 or not c + k > -1 and a.is_zero():
        raise Unbounded(_DIVERGES)

    def shifted(j: int) -> arb:
        if not (c + j > -1 and d > -1):
            return arb.nan()
        return (c + j + 1).gamma() * (d + 1).gamma() * (c + d + j + 2).rgamma() * (b - a) ** (c + d + j + 1)

    return shifted(k) if a.is_zero() else sum((comb(k, j) * a ** (k - j) * shifted(j) for j in range(k + 1)), arb(0))


_FORMS = (
    _Form(lambda a, b: True, lambda x, a, b: (x, x * x), _normal),
    _Form(lambda a, b: a >= 0, lambda x, a, b: (x.log(), x.log() ** 2), _log_normal),
    _gamma_form(1),
    _Form(lambda a, b: (b - a).is_finite(), lambda x, a, b: ((x - a).log(), (b - x).log()), _beta),
    *map(_gamma_form, (-1, 2, -2)),
)


def _snapped(value: arb) -> arb:
    """The whole number that a fitted one cannot be told from, if there is one."""
    exact = value.unique_fmpz()
    return value if exact is None else arb(exact)


def _fit(statistics: Sequence[Sequence[arb]], heights: Sequence[arb]) -> tuple[arb, list[arb]] | None:
    """The factor and the coefficients of a kernel, from its heights. The last point only checks the others."""
    rows = [[x - first for x, first in zip(row, statistics[0], strict=True)] for row in statistics[1:]]
    rises = [(height / heights[0]).log() for height in heights[1:]]
    found = arb_mat(rows[:-1]).solve(arb_mat(len(rises) - 1, 1, rises[:-1]), nonstop=True)
    miss = (arb_mat(rows[-1:]) * found)[0, 0] - rises[-1]
    if not (miss.contains(0) and miss.rad() < _EXACT):
        return None
    return heights[0] / (arb_mat([list(statistics[0])]) * found)[0, 0].exp(), list(map(_snapped, found.entries()))


def _heights(kernel: Callable[[Value], Value], points: Sequence[Value]) -> list[arb]:
    """The kernel at the points; nothing if it is an array."""
    first = kernel(points[0])
    return [first, *(entries(kernel(point))[0] for point in points[1:])] if isinstance(first, arb) else []


def _by_terms(integral: Callable[[Term], Value | None], terms: Sequence[Term]) -> Value | None:
    parts = []
    for term in terms:
        try:
            part = _with_logarithm(integral, term, term.logged) if term.logged else integral(term)
        except Unbounded:
            if terms[1:]:
                return None  # they may cancel
            raise
        if part is None or not is_finite(part):
            return None
        parts.append(part)
    return reduce(plus, parts) if parts else None


def _with_logarithm(integral: Callable[[Term], Value | None], term: Term, logged: Node) -> Value | None:
    """A factor log g is the slope of g^h at h = 0, and a power of g may well fit the kernel."""
    above, below = (
        integral(term._replace(kernel=make("mul", term.kernel, make("pow", logged, h, name="entrywise"))))
        for h in (_SMALL_POWER, make("neg", _SMALL_POWER))
    )
    if above is None or below is None:
        return None
    slope = (above - below) * 2**109
    return widened(slope, (magnitude(above) + magnitude(slope)) * 2.0**-180)


def on_a_range(at: At, terms: Sequence[Term], a: arb, b: arb, density: Callable[[arb], arb] | None) -> Value | None:
    """The integral of the terms, times any density, over a range on which nothing jumps; None if one fits no form."""
    return _by_terms(lambda term: _term_on_a_range(at, term, a, b, density), terms)


def _term_on_a_range(at: At, term: Term, a: arb, b: arb, density: Callable[[arb], arb] | None) -> Value | None:
    if term.degree >= len(_SHARES):
        return None
    degree = int(term.degree)
    points = [_point(share, a, b) for share in _SHARES[: max(4, degree + 1)]]
    values = [at(point, term.polynomial) for point in points[: degree + 1]]
    if all(item.is_zero() for value in values for item in entries(value)):
        return values[0]
    heights = _heights(lambda x: at(x, term.kernel) * (density(entries(x)[0]) if density else 1), points[:4])
    if not heights or all(height.is_zero() for height in heights):
        return values[0] * 0 if heights else None
    for form in (form for form in _FORMS if form.suits(a, b)):
        if fit := _fit([form.statistics(point, a, b) for point in points[:4]], heights):
            factor, (c, d) = fit
            if degree and form.moment is _beta and not d > -1:
                return None  # the polynomial may cancel the pole at b
            parts = [
                coefficient * (factor * form.moment(k, c, d, a, b))
                for k, coefficient in enumerate(_coefficients(points, values))
                if not all(item.contains(0) for item in entries(coefficient))
            ]
            total = reduce(plus, parts) if parts else values[0] * 0
            size = sum((magnitude(part) for part in parts), arb(0))
            return total if all(item.rad() <= _EXACT * (size or 1) for item in entries(total)) else None
    return None


def _point(share: float, a: arb, b: arb) -> arb:
    if a.is_finite() and b.is_finite():
        return a + (b - a) * share
    return a + 3 * share if a.is_finite() else b - 3 * share if b.is_finite() else arb(4 * share - 2)


def _coefficients(points: Sequence[arb], values: Sequence[Value]) -> list[Value]:
    """Those of the polynomial that has the values at the first points, the constant first."""
    size = len(values)
    if size == 1:
        return list(values)
    weights = arb_mat([[point**k for k in range(size)] for point in points[:size]]).inv().tolist()
    return [reduce(plus, [value * weight for value, weight in zip(values, row, strict=True)]) for row in weights]


def over_space(at: At, terms: Sequence[Term], size: int, density: Callable[[Value], arb] | None = None) -> Value | None:
    """The integral over all columns of a size, if each kernel is a normal one."""
    return _by_terms(lambda term: _term_over_space(at, term, size, density), terms)


def _term_over_space(at: At, term: Term, size: int, density: Callable[[Value], arb] | None) -> Value | None:
    if term.degree > 5:
        return None
    pairs = [*((i, i) for i in range(size)), *combinations(range(size), 2)]
    places = [{}, *({i: -1} for i in range(size)), *({i: 1, j: 1} for i, j in pairs)]
    points = [[arb(place.get(i, 0)) for i in range(size)] for place in places]
    points.append([arb(i + 1).sqrt() - 0.63 for i in range(size)])
    heights = _heights(lambda x: at(x, term.kernel) * (density(x) if density else 1), list(map(column, points)))
    if not (fit := heights and _fit([[*x, *(x[i] * x[j] for i, j in pairs)] for x in points], heights)):
        return None
    factor, found = fit
    pull, tightness = arb_mat(size, 1, found[:size]), arb_mat(size, size)
    for (i, j), coefficient in zip(pairs, found[size:], strict=True):
        tightness[i, j] = tightness[j, i] = -coefficient * (1 + (i == j))
    try:
        root = cholesky(tightness).transpose().inv()
    except Undefined:
        raise Unbounded(_DIVERGES) from None
    centre = tightness.solve(pull)
    mass = factor * ((pull.transpose() * centre)[0, 0] / 2).exp() * root.det() * (2 * arb.pi()).sqrt() ** size
    rule = zip(*standard_normals(size, int(term.degree)), strict=True)
    return reduce(plus, [at(centre + root * noise, term.polynomial) * (weight * mass) for noise, weight in rule])


def over_simplex(
    world: World, at: At, terms: Sequence[Term], size: int, density: Callable[[Value], arb] | None = None
) -> Value | None:
    """The integral over all columns of shares, in all entries but the last, if each kernel is a product of powers."""
    return _by_terms(lambda term: _term_over_simplex(world, at, term, size, density), terms)


def _term_over_simplex(
    world: World, at: At, term: Term, size: int, density: Callable[[Value], arb] | None
) -> Value | None:
    if term.degree > 5:
        return None
    raw = [[arb(1 + (i == j)) for i in range(size)] for j in range(-1, size)]
    raw.append([arb(i + 2).sqrt() for i in range(size)])
    points = [[x / sum(row, arb(0)) for x in row] for row in raw]
    heights = _heights(lambda x: at(x, term.kernel) * (density(x) if density else 1), list(map(column, points)))
    if not (fit := heights and _fit([[x.log() for x in point] for point in points], heights)):
        return None
    alphas = [power + 1 for power in fit[1]]
    if not all(alpha > 0 for alpha in alphas):
        raise Unbounded(_DIVERGES)
    mass = reduce(arb.__mul__, map(arb.gamma, alphas), fit[0] * sum(alphas, arb(0)).rgamma())
    rule = zip(*rule_for(world, "dirichlet", [column(alphas)], int(term.degree), 0), strict=True)
    return reduce(plus, [at(point, term.polynomial) * (weight * mass) for point, weight in rule])
