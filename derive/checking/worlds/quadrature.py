"""The integral of a function of one number, with an estimate of its error."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache, reduce
from itertools import count, pairwise
from typing import NamedTuple

from flint import arb

from derive.checking.worlds import roots
from derive.checking.worlds.integrands import Term
from derive.checking.worlds.kernels import At, on_a_range
from derive.checking.worlds.roots import Curve
from derive.checking.worlds.values import (
    PRECISION,
    Diverges,
    Unbounded,
    Undecidable,
    Value,
    finite,
    magnitude,
    plus,
    precision,
)
from derive.checking.worlds.world import World, stream_of
from derive.reading.tree import OPTIMA, Node

Change = Callable[[arb], tuple[arb, arb]]  # of variable: the logarithm of the distance, and its derivative

_SKETCH = ((0.4, 0.9), (1.1, 2.5))
_ROUGH = 128  # bits, for a quadrature that no difference is taken of
_ROUGHLY, _FINELY = 2.0**-28, 2.0**-50  # the change between two rules at which the finer one is taken
_UNSETTLED = "an integral does not settle"
MAX_LEVELS = 12
MAX_POINTS = 200  # on one level


def sketched(world: World, at: Callable[[arb], Value], low: arb, high: arb) -> Value:
    """A random linear functional between the same limits. What holds for all of these holds for the integral."""
    _require_a_range(low, high)
    if low > high:
        return -sketched(world, at, high, low)
    nodes = [_node(low, high, stretch, rate) for stretch, rate in _sketch(world.seed)]
    return reduce(plus, [at(point) * weight for point, weight in nodes])


@lru_cache(256)
def _sketch(seed: int) -> list[tuple[arb, arb]]:
    stream = stream_of(seed, "sketch")
    return [(arb(stream.uniform(*reach)), arb(stream.uniform(0.5, 2))) for reach in _SKETCH]


class Integrand(NamedTuple):
    """A body in one variable, and any density that weighs it."""

    at: At
    body: Node
    terms: Sequence[Term]  # of the body, if it may be integrated by their kernels
    kinks: Sequence[Curve]  # at whose zeros it may jump or bend
    density: Callable[[arb], arb] | None = None

    def weighed(self, point: arb) -> Value:
        value = self.at(point, self.body)
        return value * self.density(point) if self.density else value


def cuts_of(integrand: Integrand, low: arb, high: arb) -> list[arb]:
    """The kinks that are strictly inside a range, in order."""
    found = (cut for kink in integrand.kinks for cut in roots.zeros(kink, float(low), float(high)) or ())
    return sorted({float(cut): cut for cut in found if low < cut < high}.values(), key=float)


def integrate(world: World, integrand: Integrand, low: arb, high: arb, peak: arb | None = None) -> Value:
    """Integrate piece by piece between the kinks: exactly if it can be, and else by rules that also cut at a `peak`."""
    _require_a_range(low, high)
    if low > high:
        return -integrate(world, integrand, high, low, peak)
    body = integrand.body
    is_rough = not world.differences and not body.has("diff", "limit", *OPTIMA)
    is_light = any(part.name == "exp" or part.op in ("density", "call") for part in body.walk())  # in its tails
    parts = []
    for a, b in pairwise([low, *cuts_of(integrand, low, high), high]):
        world.spend(12 * len(integrand.terms))
        if a < b and (exact := on_a_range(integrand.at, integrand.terms, a, b, integrand.density)) is not None:
            parts.append(exact)
            continue
        ends = [a if a is low else a.mid(), *([peak] if peak is not None and a < peak < b else [])]
        ends.append(b if b is high else b.mid())
        parts += [_piece(world, integrand.weighed, *pair, is_rough, is_light) for pair in pairwise(ends)]
    return reduce(plus, parts)


def _require_a_range(low: arb, high: arb) -> None:
    if not low.is_finite() and float(low) == float(high):
        raise Undecidable("an integral has the same infinity at both ends", "check the signs of its limits")


def _piece(world: World, at: Callable[[arb], Value], low: arb, high: arb, is_rough: bool, is_light: bool) -> Value:
    is_finite = low.is_finite() and high.is_finite()
    if is_finite and (value := _gaussian(world, at, low, high, is_rough)) is not None:
        return value
    with precision(_ROUGH if is_rough and not is_finite else PRECISION):
        tolerance = _ROUGHLY if is_rough else _FINELY
        if not is_finite and is_light:
            with suppress(Diverges):
                return _trapezoids(
                    world, at, low, high, _gentle if low.is_finite() or high.is_finite() else _plain, tolerance
                )
        return _trapezoids(world, at, low, high, _steep, tolerance)


def _gaussian(world: World, at: Callable[[arb], Value], low: arb, high: arb, is_rough: bool) -> Value | None:
    """The integral by Gauss-Legendre rules if they agree, as they do where it is smooth up to both ends."""
    half, centre = (high - low) / 2, (high + low) / 2

    def rule(points: int) -> Value:
        return reduce(plus, [at(centre + half * x) * (w * half) for x, w in _legendre(points)])

    coarse, fine = rule(6), rule(9)
    change, size = magnitude(fine - coarse), magnitude(fine)
    if change <= size * 2.0**-100:
        return world.approximate(fine, change, size)
    if not is_rough or change > size * 2.0**-24:
        return None
    finest = rule(16)
    change = magnitude(finest - fine)
    return world.approximate(finest, change + size * 2.0**-70, size) if change <= size * 2.0**-44 else None


def _trapezoids(
    world: World, at: Callable[[arb], Value], low: arb, high: arb, change_of: Change, tolerance: float
) -> Value:
    """Each level halves the step, but only where the terms so far are not negligible: it closes in on a narrow peak."""

    def term(k: int, level: int) -> Value:
        point, weight = _node(low, high, *_stretched(change_of, k, level))
        world.spend(2)
        return finite(at(point) * weight)

    terms = _first_terms(term, tolerance, change_of is _steep)
    total, change = reduce(plus, terms.values()) / 2, arb(0)
    sizes = {k: magnitude(value) for k, value in terms.items()}
    for level in range(1, MAX_LEVELS):
        least = max(sizes.values()) * tolerance * 2.0**-26
        kept = [k for k, size in sizes.items() if size > least or not least > 0]
        first, last = max(min(kept) - 1, min(terms)), min(max(kept) + 1, max(terms))
        if last - first > MAX_POINTS:
            break
        steps = range(2 * first, 2 * last + 1)
        terms = {k: term(k, level) if k % 2 else terms[k // 2] for k in steps}
        sizes = {k: magnitude(terms[k]) if k % 2 else sizes[k // 2] for k in steps}
        previous, total = total, reduce(plus, terms.values()) / 2 ** (level + 1)
        mass = sum(sizes.values(), arb(0)) / 2 ** (level + 1)
        before, change = change, magnitude(total - previous)
        is_doubling = change <= mass * tolerance and change**2 * mass <= before**3  # so it has twice as many digits
        if level > 1 and (is_doubling or change <= mass * _FINELY):
            return world.approximate(total, change.min(mass * 2.0**-46) + mass * tolerance * 2.0**-20, mass)
        if last - first > MAX_POINTS / 3 and change > before / 16:
            break  # by now each level should double the digits
    raise Diverges(_UNSETTLED)


def _first_terms(term: Callable[[int, int], Value], tolerance: float, is_steep: bool) -> dict[int, Value]:
    """The terms of the coarsest rule, from the middle outwards until they have died away."""
    terms: dict[int, Value] = {}
    largest = arb(0)
    for direction in (1, -1):
        small = 0
        for k in count(direction < 0):
            terms[direction * k] = term(direction * k, 0)
            size = magnitude(terms[direction * k])
            if is_steep and k > 4 and size > 2**200 * largest > 0:
                raise Unbounded(_UNSETTLED)
            largest = largest.max(size)
            small = small + 1 if size <= largest * tolerance * 2.0**-28 else 0
            if small >= 2 and k > 5:
                break
            if k > (10 if is_steep else 16):
                if size > largest * _FINELY:
                    raise (Diverges if size < largest else Unbounded)(_UNSETTLED)
                break
    return terms


def _steep(t: arb) -> tuple[arb, arb]:
    """The change of variable for tails that fall like a power, and for a finite range."""
    return arb.pi() / 2 * t.sinh(), arb.pi() / 2 * t.cosh()


def _gentle(t: arb) -> tuple[arb, arb]:
    """The change of variable for one tail that falls exponentially."""
    return t - (-t).exp(), 1 + (-t).exp()


def _plain(t: arb) -> tuple[arb, arb]:
    """The change of variable for two tails that fall exponentially."""
    return t, arb(1)


@cache
def _stretched(change_of: Change, k: int, level: int) -> tuple[arb, arb]:
    with precision():
        logarithm, rate = change_of(arb(k) / 2 ** (level + 1))
        return logarithm.exp().mid(), rate.mid()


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
