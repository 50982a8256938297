"""Search for the optimum of a stage that has no formula. A point is returned only if it passes a second-order check."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from random import Random
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import fresh_index, plus
from derive.algebra.dependence import norms_with_corners
from derive.algebra.differentials import derivative, differential
from derive.algebra.entries import entry_of
from derive.algebra.nodes import is_matrix
from derive.algebra.rules.parts import everywhere, varies_with
from derive.deriving.solving.newton import ascend
from derive.deriving.solving.problem import NotSolved, Optimisation, put
from derive.deriving.variables import Variable

Values = Mapping[str, Any]  # by Python name
Compiler = Callable[[sp.Expr], Callable[[Values], Any]]


_CANDIDATES = 600
_STARTS = 4
_MAX_SIZE = 2000  # numbers to be found
_SMOOTHING = sp.Symbol("smoothing", positive=True)


class CompiledObjective:
    """The function to maximise with its first and second derivatives, compiled for NumPy with corners smoothed."""

    def __init__(self, problem: Optimisation, unknowns: Sequence[Variable], compiled: Compiler) -> None:
        self.unknowns, self.problem, self._compiled = tuple(unknowns), problem, compiled
        height, margins = problem.sense * problem.objective, sp.Tuple(*problem.margins)
        self.symbols = []
        for place, each in enumerate(unknowns):
            symbol, typical = _as_one_symbol(each, f"unknown{'abcdefghijklmnopqrstuvwxyz'[place]}")
            height, margins = put(height, each.expr, typical), put(margins, each.expr, typical)
            self.symbols.append(symbol)
        smooth = _smoothed(height, self.symbols)
        self.has_corners = smooth != height
        steps = [
            _as_one_symbol(each, f"step{symbol.name}")[0] for each, symbol in zip(unknowns, self.symbols, strict=True)
        ]
        slopes = [derivative(smooth, symbol) for symbol in self.symbols]
        self.height, self.slopes = compiled(smooth), [compiled(slope) for slope in slopes]
        self.hessian_products = [
            compiled(plus(*[differential(slope, *pair) for pair in zip(self.symbols, steps, strict=True)]))
            for slope in slopes
        ]
        self.margins = [compiled(margin) for margin in margins if varies_with(margin, *self.symbols)]

    def on(self, values: Values) -> "Surface":
        """The surface for given data."""
        shapes = [
            tuple(int(self._compiled(sp.S(size))(values)) for size in symbol.shape if size != 1)
            if is_matrix(symbol)
            else ()
            for symbol in self.symbols
        ]
        if sum(map(math.prod, shapes)) > _MAX_SIZE:
            raise NotSolved(f"a numerical search is limited to {_MAX_SIZE} numbers")
        ends = [self._ends(each, values) for each in self.unknowns]
        low, high = (
            np.concatenate([np.full(math.prod(shape), end[side]) for shape, end in zip(shapes, ends, strict=True)])
            for side in (0, 1)
        )
        return Surface(self, {**values, _SMOOTHING.name: 0.0}, values, shapes, low, high)

    def _ends(self, unknown: Variable, values: Values) -> tuple[float, float]:
        """The unknown's range, ignoring any bound that holds another unknown."""
        moving = [bound for bound in unknown.domain.bounds if self.problem.has_unknown(bound.end)]
        return unknown.domain.without(moving).interval(lambda end: self._compiled(end)(values))


def _as_one_symbol(unknown: Variable, name: str) -> tuple[sp.Expr, sp.Expr]:
    """One symbol for a whole unknown or family, and the entry or row of it that stands for the typical member."""
    shape = nodes.shape_of(unknown.expr)
    if not unknown.over:
        symbol = (
            sp.MatrixSymbol(name, *shape)
            if is_matrix(unknown.expr)
            else sp.Symbol(name, **{"positive" if unknown.letter.is_positive else "real": True})
        )
        return symbol, symbol
    if unknown.over[1:]:
        symbol = sp.MatrixSymbol(name, *[count for _, _, count in unknown.over])
        return symbol, nodes.Entry(symbol, *[index for index, _, _ in unknown.over])
    if shape[1] != 1:
        raise NotSolved(
            f"there is no formula for {unknown.name}, and a family of matrices cannot be sought numerically"
        )
    index, _, count = unknown.over[0]
    symbol = sp.MatrixSymbol(name, count, shape[0])
    return symbol, (nodes.Row if is_matrix(unknown.expr) else nodes.Entry)(symbol, index)


def _smoothed(expr: sp.Expr, symbols: Sequence[sp.Expr]) -> sp.Expr:
    """Round off each corner by the parameter `_SMOOTHING`, which the search takes towards zero."""
    pointed = norms_with_corners(expr)

    def size(inside: sp.Expr) -> sp.Expr:
        return sp.sqrt(inside**2 + _SMOOTHING**2)

    def rounded(node: sp.Expr) -> sp.Expr:
        if not varies_with(node, *symbols):
            return node
        if isinstance(node, nodes.Norm):
            place = fresh_index(expr)
            total = sp.Sum(size(entry_of(node.body, place)), (place, 1, node.body.shape[0]))
            return total if node.order == 1 else size(node) if node.order == 2 and node in pointed else node
        if isinstance(node, sp.Abs):
            return size(node.args[0])
        first, second = node.args[0], node.func(*node.args[1:]) if node.args[1:] else 0
        return (first + second + (-1 if isinstance(node, sp.Min) else 1) * size(first - second)) / 2

    return everywhere(expr, (sp.Abs, sp.Max, sp.Min, nodes.Relu, nodes.Norm), rounded)


@dataclass(frozen=True)
class Surface:
    """An objective on given data, as a function of one flat vector of all the unknowns."""

    objective: CompiledObjective
    values: Values
    whole: Values  # all the data, while `values` may be a subsample
    shapes: Sequence[tuple[int, ...]]
    low: Any
    high: Any
    held: tuple[int, ...] = ()  # the coordinates that are fixed at an end of their range

    @property
    def free(self) -> Any:
        return np.delete(np.arange(len(self.low)), self.held)

    def parts(self, point: Any) -> list[Any]:
        """The flat vector split into a value for each unknown."""
        cuts = np.cumsum([math.prod(shape) for shape in self.shapes])[:-1]
        return [part.reshape(shape)[()] for part, shape in zip(np.split(point, cuts), self.shapes, strict=True)]

    def _named(self, point: Any, prefix: str = "") -> dict[str, Any]:
        return {
            prefix + symbol.name: part for symbol, part in zip(self.objective.symbols, self.parts(point), strict=True)
        }

    def height(self, point: Any) -> float:
        """The objective's value, or minus infinity at a point that is not allowed."""
        if not (np.isfinite(point).all() and (self.low <= point).all() and (point <= self.high).all()):
            return -math.inf
        at = self._named(point)
        if any(margin({**self.whole, **at}) < 0 for margin in self.objective.margins):
            return -math.inf
        height = float(self.objective.height({**self.values, **at}))
        return height if math.isfinite(height) else -math.inf

    def slope(self, point: Any) -> Any:
        at = {**self.values, **self._named(point)}
        return np.concatenate([np.ravel(slope(at)) for slope in self.objective.slopes])[self.free]

    def information(self, point: Any) -> Any:
        """Minus the Hessian."""
        at = {**self.values, **self._named(point)}
        steps = [self._named(unit, "step") for unit in np.eye(len(point))[self.free]]
        rows = [
            np.concatenate([np.ravel(part(at | step)) for part in self.objective.hessian_products]) for step in steps
        ]
        return -np.array(rows)[:, self.free]

    def errors(self, point: Any) -> Any:
        """Standard errors from the observed information; None unless that is clearly positive definite."""
        information = self.information(point)
        if not np.isfinite(information).all() or (np.diag(information) <= 0).any():
            return None
        scale = np.sqrt(np.diag(information))
        scaled = information / np.outer(scale, scale)
        return np.sqrt(np.diag(np.linalg.inv(scaled))) / scale if np.linalg.eigvalsh(scaled)[0] > 1e-11 else None

    def moved(self, point: Any, step: Any) -> Any:
        point = point.copy()
        point[self.free] += step
        return point


def search(surface: Surface, *, concave: bool, sample: Any, subsample: Values, start: Any = None) -> list[Any]:
    """The best value of each unknown, or raises `NotSolved`.

    Unless the objective is `concave`, several starts are tried. They are on the scale of `sample`, and are ranked on
    the rows in `subsample`.
    """
    with np.errstate(all="ignore"):
        first = _into_range(np.zeros(len(surface.low)), surface) if start is None else start
        point, rival = _best(surface, first, concave, sample, subsample)
        height = -math.inf if point is None else surface.height(point)
        if point is not None and surface.height(rival) <= height + 1e-7 * (1 + abs(height)):
            return surface.parts(point)
    names = zip(surface.objective.unknowns, surface.parts(rival), strict=True)
    towards = ", ".join(
        f"{each.label} = {np.array2string(np.asarray(part), precision=4, threshold=8)}" for each, part in names
    )
    raise NotSolved(
        f"no {surface.objective.problem.words.optimum} was found for these data: no stationary point passed the "
        f"second-order check, and the search ran towards {towards}"
    )


def _best(surface: Surface, first: Any, concave: bool, sample: Any, subsample: Values) -> tuple[Any, Any]:
    """The highest confirmed maximum, inside the domain or on a closed end; and the highest point that was reached."""
    if not len(surface.free):
        return (first if surface.height(first) > -math.inf else None), first
    ends = [_climb(surface, start) for start in _starts(surface, first, concave, sample, subsample)] or [(first, False)]
    found = [point for point, settled in ends if settled]
    places = np.cumsum([0, *[math.prod(shape) for shape in surface.shapes]])
    for each, shape, place in zip(surface.objective.unknowns, surface.shapes, places, strict=False):
        for bound in each.domain.bounds if not shape and place not in surface.held else ():
            if bound.is_closed and not surface.objective.problem.has_unknown(bound.end):
                edge = first.copy()
                edge[place] = (surface.low if bound.is_lower else surface.high)[place]
                found.append(_best(replace(surface, held=(*surface.held, place)), edge, concave, sample, subsample)[0])
    best = max((point for point in found if point is not None), key=surface.height, default=None)
    return best, max((point for point, _ in ends), key=surface.height)


def _into_range(coordinates: Any, surface: Surface) -> Any:
    """Map real coordinates one to one into the range of each unknown."""
    low, high, reach = surface.low, surface.high, np.exp(np.minimum(coordinates, 700))
    between = low + (high - low) / (1 + 1 / reach)
    return np.select(
        [np.isfinite(high - low), np.isfinite(low), np.isfinite(high)],
        [between, low + reach, high - reach],
        coordinates,
    )


def _starts(surface: Surface, first: Any, concave: bool, sample: Any, subsample: Values) -> Iterator[Any]:
    """Starting points: `first` alone for a concave function, and otherwise also the best few of a grid.

    For scalar unknowns, Nelder-Mead improves those first.
    """
    if surface.height(first) > -math.inf:
        yield first
        if concave:
            return
    rough, free, stream = replace(surface, values={**surface.values, **subsample}), surface.free, Random(0)

    def place(coordinates: Sequence[float]) -> Any:
        spread = np.zeros(len(first))
        spread[free] = coordinates
        return (
            surface.moved(first, (_into_range(spread, surface) - first)[free])
            if surface.held
            else _into_range(spread, surface)
        )

    def loss(coordinates: Sequence[float]) -> float:
        return -rough.height(place(coordinates))

    axes = [_axis(sample, surface.low[at], surface.high[at]) for at in free]
    few = math.prod(map(len, axes)) <= _CANDIDATES
    candidates = product(*axes) if few else [tuple(map(stream.choice, axes)) for _ in range(_CANDIDATES)]
    ranked = [start for value, start in sorted((loss(start), start) for start in candidates) if math.isfinite(value)]
    if any(surface.shapes):
        yield from map(place, ranked[:_STARTS])
        return
    from scipy import optimize  # slow to import

    options = {"xatol": 1e-5, "fatol": 1e-8, "maxfev": 250 * len(free)}
    runs = [optimize.minimize(loss, start, method="Nelder-Mead", options=options) for start in ranked[:_STARTS]]
    yield from (place(run.x) for run in {round(run.fun, 4): run for run in runs}.values())


def _axis(sample: Any, low: float, high: float) -> list[float]:
    """The grid for one coordinate, on the scale of the data."""
    if math.isfinite(high - low):
        return [-3, -1, 0.1, 1, 3]
    quantiles = np.quantile(sample, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])
    centre, spread = np.abs(sample).mean() or 1.0, quantiles[4] - quantiles[2] or sample.std() or 1.0
    if low == -math.inf and high == math.inf:
        return sorted(
            {*quantiles[1:-1], quantiles[0] - spread, quantiles[-1] + spread, -1.0, 0.1, 1.0, math.log(centre)}
        )
    sizes = {0.3, 1.1, 4, centre, 1 / centre, spread, spread**2, (centre / spread) ** 2, centre / spread**2}
    return sorted(math.log(size) for size in sizes | {2 * np.abs(quantiles).max() or 1.0})


def _climb(surface: Surface, point: Any) -> tuple[Any, bool]:
    """The point where Newton's method ends, and whether it is a maximum. Corners are smoothed less and less."""
    if not surface.objective.has_corners:
        point = _newton(surface, point)
        return point, _is_peak(surface, point)
    scale = max(float(np.abs(value).max()) for value in surface.values.values()) or 1.0
    for amount in scale * np.logspace(0, -13, 27):
        before, point = point, _newton(replace(surface, values={**surface.values, _SMOOTHING.name: amount}), point)
    size = np.abs(point).max() or 1.0
    snapped = np.where(np.abs(point) < 1e-9 * max(size, scale), 0.0, point)  # a corner at zero is met exactly
    settled = np.abs(point - before).max() <= 1e-8 * max(size, scale) and _beats_neighbours(
        surface, point, 1e-4 * max(size, 1e-3 * scale)
    )
    return max(snapped, point, key=surface.height), bool(settled)


def _newton(surface: Surface, start: Any) -> Any:
    """Newton's method in the free coordinates."""
    free = surface.free

    def whole(coordinates: Any) -> Any:
        point = start.copy()
        point[free] = coordinates
        return point

    def derivatives(coordinates: Any) -> tuple[Any, Any]:
        return surface.slope(whole(coordinates)), surface.information(whole(coordinates))

    return whole(ascend(lambda coordinates: surface.height(whole(coordinates)), derivatives, start[free]))


def _is_peak(surface: Surface, point: Any) -> bool:
    """Whether the point is stationary, and the height falls around it as the Hessian predicts.

    The second test is needed because far out on a ridge, rounding alone can make the slope vanish.
    """
    height = surface.height(point)
    if height == -math.inf or (errors := surface.errors(point)) is None:
        return False
    information, size = surface.information(point), np.abs(point[surface.free])
    step = np.linalg.solve(information * np.outer(errors, errors), surface.slope(point) * errors) * errors
    if (np.abs(step) > 1e-7 * np.maximum(size, np.minimum(errors, 1e-3 + size))).any():
        return False
    curvatures, directions = np.linalg.eigh(information * np.outer(errors, errors))
    length = max(1e-3, 1e-6 * math.sqrt(abs(height)))  # in standard errors: short, but felt above rounding
    for move in (length * errors[:, None] * directions / np.sqrt(curvatures)).T:
        drops = [height - surface.height(surface.moved(point, side * move)) for side in (1, -1)]
        if min(drops) == math.inf or any(not 0.1 < drop / length**2 < 2.5 for drop in drops if drop < math.inf):
            return False
    return True


def _beats_neighbours(surface: Surface, point: Any, length: float) -> bool:
    """Whether no sampled point at this distance is higher. This replaces `_is_peak` at a corner."""
    height, count = surface.height(point), len(surface.free)
    moves = np.vstack([np.eye(count), np.random.RandomState(0).normal(size=(20, count))]) * length
    beside = max(surface.height(surface.moved(point, side * move)) for move in moves for side in (1, -1))
    return height > -math.inf and beside <= height + 1e-11 * (1 + abs(height))
