"""All the zeros of a function of one variable, and one zero of a function of several."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from math import inf

from flint import arb, arb_mat

from derive.checking.worlds.values import Undefined, Unmet, as_matrix, identity, magnitude
from derive.checking.worlds.world import TooMuchWork

STEP = arb(2) ** -110  # of a finite difference
_CLOSE = arb(2) ** -340
_SLACK = arb(2) ** -290  # how far a converged root is taken to be from the true one

# Distances from a bound, or from zero: dense near 1, and sparse out to a billion. None is a round number.
_DISTANCES = sorted(
    [1.0371 * 10**k for k in (-9, -6, -4, -3, -2, 2.3, 2.6, 3, 3.5, 4, 6, 9)] + [0.0293 * 1.377**k for k in range(27)]
)

Curve = Callable[[arb], arb]


def grid(low: float, high: float) -> list[arb]:
    if low > -inf and high < inf:
        return [low + arb(high - low) * (d / (1 + d)) for d in _DISTANCES]
    if low > -inf or high < inf:
        return [arb(low) + d for d in _DISTANCES] if low > -inf else [arb(high) - d for d in reversed(_DISTANCES)]
    return [arb(-d) for d in reversed(_DISTANCES)] + [arb(d) for d in _DISTANCES]


def tried(curve: Curve, point: arb) -> arb | None:
    try:
        value = curve(point)
    except TooMuchWork:
        raise
    except (Undefined, ZeroDivisionError):
        return None
    return value if value.is_finite() else None


def zeros(curve: Curve, low: float, high: float, jumps: bool = False) -> list[arb] | None:
    """The zeros between two bounds, in order; None if it is zero throughout. `jumps` counts a jump across zero."""
    points = grid(low, high)
    if (line := _affine(curve, points)) is not None:
        return None if line == () else [root for root in line if not (root < low or root > high)]
    samples = [(point.mid(), tried(curve, point.mid())) for point in points]
    found = [
        arb(point)
        for point in (low, high, 0, 1, -1)
        if low <= point <= high and abs(point) < inf and _vanishes(tried(curve, arb(point)))
    ]
    for (a, fa), (b, fb) in pairwise(_with_edges(curve, samples)):
        if fa is not None and fb is not None and fa * fb < 0:
            found += _crossing(curve, a, b, fa, fb, jumps)
    for (a, fa), (_, fb), (c, fc) in zip(samples, samples[1:], samples[2:], strict=False):
        if (
            fa is not None
            and fb is not None
            and fc is not None
            and fa * fb > 0
            and fb * fc > 0
            and abs(fb) < abs(fa).min(abs(fc))
        ):
            found += _dip(curve, a, c, fa, fc)
    distinct: list[arb] = []
    for root in found:
        if not any(abs(root - other) < 2.0**-50 * (1 + abs(other)) for other in distinct):
            distinct.append(root)
    return sorted(distinct, key=lambda root: root.mid())


def _vanishes(value: arb | None) -> bool:
    return value is not None and value.contains(0) and value.rad() < 2.0**-100


def _affine(curve: Curve, points: Sequence[arb]) -> tuple[arb, ...] | list[arb] | None:
    """The root of a straight line, as a list; () for the zero line; None for any other curve."""
    probes = [points[len(points) * k // 16] for k in (6, 11, 2, 9, 14)]
    values = []
    for point in probes:
        if (value := tried(curve, point)) is None:
            return None
        values.append(value)
        if len(values) > 2 and not (
            (values[1] - values[0]) * (point - probes[0]) - (value - values[0]) * (probes[1] - probes[0])
        ).contains(0):
            return None
    slope = (values[1] - values[0]) / (probes[1] - probes[0])
    if slope.contains(0):
        return () if values[0].contains(0) else []
    return [probes[0] - values[0] / slope]


def _with_edges(curve: Curve, samples: list[tuple[arb, arb | None]]) -> Iterator[tuple[arb, arb | None]]:
    """The samples, and one more close to each place where the curve stops being defined."""
    yield samples[0]
    for (a, fa), (b, fb) in pairwise(samples):
        if (fa is None) != (fb is None):
            (inside, value), outside = ((a, fa), b) if fb is None else ((b, fb), a)
            for _ in range(24):
                middle = ((inside + outside) / 2).mid()
                found = tried(curve, middle)
                inside, value, outside = (inside, value, middle) if found is None else (middle, found, outside)
            yield inside, value
        yield b, fb


def _crossing(curve: Curve, a: arb, b: arb, fa: arb, fb: arb, jumps: bool) -> list[arb]:
    """The point where the sign changes, by secants with bisection as a safeguard; nothing at a pole."""
    start, slope = abs(fa).max(abs(fb)).mid(), abs((fb - fa) / (b - a)).mid()
    (x0, f0), (x1, f1) = (a, fa), (b, fb)
    for turn in range(260):
        point = (x1 - f1.mid() * (x1 - x0) / (f1.mid() - f0.mid())).mid() if f1.mid() != f0.mid() else a
        if not a < point < b or turn > 12 and turn % 2:
            point = ((a + b) / 2).mid()
        value = tried(curve, point)
        if value is None or abs(value) > start * 1000:
            return []
        if value.contains(0) or abs(point - x1) < _CLOSE * (1 + abs(point)):
            local = abs((value - f1) / (point - x1)).mid() if not (point - x1).contains(0) else slope
            error = (value.rad() * 256 / local).min(abs(point - x1)) if local > 0 else abs(point - x1)
            return [point + arb(0, (error + _SLACK * (1 + abs(point))).abs_upper())]
        a, b, fa = (point, b, value) if value * fa > 0 else (a, point, fa)
        (x0, f0), (x1, f1) = (x1, f1), (point, value)
    return [a.union(b)] if jumps or abs(f1) < start * 2.0**-40 else []


def _dip(curve: Curve, a: arb, c: arb, fa: arb, fc: arb) -> list[arb]:
    """The zeros between two samples of one sign, where the curve touches zero or crosses it twice."""

    def slope(point: arb) -> arb:
        return (curve(point + STEP).mid() - curve(point - STEP).mid()) / (2 * STEP) + arb(0, STEP * STEP * 2**20)

    left, right = tried(slope, a), tried(slope, c)
    if left is None or right is None or not left * right < 0:
        return []
    for lowest in _crossing(slope, a, c, left, right, True):
        value = tried(curve, lowest.mid())
        if value is not None and abs(value) < abs(fa) * 2.0**-90:
            return [lowest]
        if value is not None and value * fa < 0:
            return _crossing(curve, a, lowest.mid(), fa, value, False) + _crossing(
                curve, lowest.mid(), c, value, fc, False
            )
    return []


Field = Callable[[Sequence[arb]], list[arb]]


def gradient(height: Callable[[Sequence[arb]], arb], point: Sequence[arb]) -> list[arb]:
    """By central differences, as balls that hold their error."""
    ends = [
        [height([x + step * int(at == k) for at, x in enumerate(point)]) for step in (STEP, -STEP)]
        for k in range(len(point))
    ]
    return [
        (a.mid() - b.mid()) / (2 * STEP) * arb(1, 2.0**-180) + arb(0, (abs(a) * 2.0**-190).abs_upper()) for a, b in ends
    ]


def jacobian(field: Field, point: Sequence[arb], value: Sequence[arb]) -> arb_mat:
    columns = [field([x + STEP * int(at == moved) for at, x in enumerate(point)]) for moved in range(len(point))]
    return arb_mat(
        [[((new.mid() - old.mid()) / STEP).mid() for new, old in zip(found, value, strict=True)] for found in columns]
    ).transpose()


def newton(field: Field, start: Sequence[arb]) -> tuple[list[arb], bool]:
    """A zero near the start, by steps of least length, and whether the field is affine."""
    point = [x.mid() for x in start]
    value = field(point)
    inverse: arb_mat | None = None
    updates, stalls, size = 0, 0, _size(value)
    for _ in range(60):
        if size < _CLOSE or all(item.contains(0) for item in value):
            error = (max(item.rad() for item in value) + size) * 2**20 + _SLACK
            return [x + arb(0, (error * (1 + abs(x))).abs_upper()) for x in point], updates <= 1
        if inverse is None:
            slopes = jacobian(field, point, value)
            gram = slopes * slopes.transpose()
            damping = as_matrix(identity(len(value))) * (magnitude(gram) * 2.0**-130)
            inverse, updates = slopes.transpose() * (gram + damping).mid().inv(), updates + 1
        step = (inverse.mid() * arb_mat(len(value), 1, [item.mid() for item in value])).entries()
        for halving in range(7):
            trial = [(x - dx / 2**halving).mid() for x, dx in zip(point, step, strict=True)]
            try:
                found = field(trial)
            except TooMuchWork:
                raise
            except (Undefined, ZeroDivisionError):
                continue
            if _size(found) < size:
                break
        else:
            break
        inverse = inverse if _size(found) < size * 2.0**-40 else None
        stalls = stalls + 1 if _size(found) > size * 0.7 else 0
        point, value, size = trial, found, _size(found)
        if updates > 22 or stalls > (2 if len(point) > 12 else 5) or max(abs(x) for x in point) > 2**40:
            break
    raise Unmet


def _size(value: Sequence[arb]) -> arb:
    return sum((item.mid() * item.mid() for item in value), arb(0)).sqrt().mid()
