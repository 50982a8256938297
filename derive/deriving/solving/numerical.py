"""A stage with no formula, on numbers. A point is returned only if it passes the second-order check."""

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
from derive.algebra.differentials import derivative, differential
from derive.algebra.entries import entry_of
from derive.algebra.nodes import is_matrix
from derive.algebra.rules.parts import everywhere, varies_with
from derive.deriving.solving.problem import NotSolved, Optimisation, put
from derive.deriving.variables import Variable

Values = Mapping[str, Any]  # by Python name
Compiler = Callable[[sp.Expr], Callable[[Values], Any]]

_STEPS = 200
_CANDIDATES = 600
_STARTS = 4
_MAX_SIZE = 2000  # numbers to be found
_SMOOTHING = sp.Symbol("smoothing", positive=True)


class Surface:
    """What is to be maximised, as a function of one flat vector that holds the unknowns, in the order given."""

    def __init__(self, problem: Optimisation, unknowns: Sequence[Variable], compiled: Compiler) -> None:
        self.unknowns, self.problem, self._compiled = tuple(unknowns), problem, compiled
        height, room = problem.sense * problem.objective, sp.Tuple(*problem.room)
        self.symbols = []
        for place, each in enumerate(unknowns):
            symbol, typical = _whole(each, f"unknown{'abcdefghijklmnopqrstuvwxyz'[place]}")
            height, room = put(height, each.expr, typical), put(room, each.expr, typical)
            self.symbols.append(symbol)
        smooth = _smoothed(height, self.symbols)
        self.has_corners = smooth != height
        steps = [_whole(each, f"step{symbol.name}")[0] for each, symbol in zip(unknowns, self.symbols, strict=True)]
        slopes = [derivative(smooth, symbol) for symbol in self.symbols]
        self._height, self._slopes = compiled(smooth), [compiled(slope) for slope in slopes]
        self._bends = [
            compiled(plus(*[differential(slope, *pair) for pair in zip(self.symbols, steps, strict=True)]))
            for slope in slopes
        ]
        self._room = [compiled(margin) for margin in room if varies_with(margin, *self.symbols)]

    def on(self, values: Values) -> "Terrain":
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
        return Terrain(self, {**values, _SMOOTHING.name: 0.0}, values, shapes, low, high)

    def _ends(self, unknown: Variable, values: Values) -> list[float]:
        fixed = [(mark, end) for mark, end in unknown.domain.bounds if not self.problem.moves(end)]
        found = [(mark[0], float(self._compiled(end)(values))) for mark, end in fixed]
        return [
            max([-math.inf, *[end for mark, end in found if mark == ">"]]),
            min([math.inf, *[end for mark, end in found if mark == "<"]]),
        ]


def _whole(unknown: Variable, name: str) -> tuple[sp.Expr, sp.Expr]:
    """One symbol for all of an unknown, and the part of it that stands for the unknown's typical member."""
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
    """With each corner rounded off, by an amount that the search brings down to nothing."""

    def size(inside: sp.Expr) -> sp.Expr:
        return sp.sqrt(inside**2 + _SMOOTHING**2)

    def rounded(node: sp.Expr) -> sp.Expr:
        if not varies_with(node, *symbols):
            return node
        if isinstance(node, nodes.Norm):
            place = fresh_index(expr)
            total = sp.Sum(size(entry_of(node.body, place)), (place, 1, node.body.shape[0]))
            return total if node.order == 1 else node
        if isinstance(node, sp.Abs):
            return size(node.args[0])
        first, second = node.args[0], node.func(*node.args[1:]) if node.args[1:] else 0
        return (first + second + (-1 if isinstance(node, sp.Min) else 1) * size(first - second)) / 2

    return everywhere(expr, (sp.Abs, sp.Max, sp.Min, nodes.Relu, nodes.Norm), rounded)


@dataclass(frozen=True)
class Terrain:
    """A surface on given data. Only the coordinates that are `free` move."""

    surface: Surface
    values: Values
    whole: Values  # all the data, where `values` has only some
    shapes: Sequence[tuple[int, ...]]
    low: Any
    high: Any
    held: tuple[int, ...] = ()

    @property
    def free(self) -> Any:
        return np.delete(np.arange(len(self.low)), self.held)

    def parts(self, point: Any) -> list[Any]:
        cuts = np.cumsum([math.prod(shape) for shape in self.shapes])[:-1]
        return [part.reshape(shape)[()] for part, shape in zip(np.split(point, cuts), self.shapes, strict=True)]

    def _named(self, point: Any, prefix: str = "") -> dict[str, Any]:
        return {
            prefix + symbol.name: part for symbol, part in zip(self.surface.symbols, self.parts(point), strict=True)
        }

    def height(self, point: Any) -> float:
        if not (np.isfinite(point).all() and (self.low <= point).all() and (point <= self.high).all()):
            return -math.inf
        at = self._named(point)
        if any(margin({**self.whole, **at}) < 0 for margin in self.surface._room):
            return -math.inf
        height = float(self.surface._height({**self.values, **at}))
        return height if math.isfinite(height) else -math.inf

    def slope(self, point: Any) -> Any:
        at = {**self.values, **self._named(point)}
        return np.concatenate([np.ravel(slope(at)) for slope in self.surface._slopes])[self.free]

    def information(self, point: Any) -> Any:
        """Minus the Hessian."""
        at = {**self.values, **self._named(point)}
        steps = [self._named(unit, "step") for unit in np.eye(len(point))[self.free]]
        rows = [np.concatenate([np.ravel(bend(at | step)) for bend in self.surface._bends]) for step in steps]
        return -np.array(rows)[:, self.free]

    def errors(self, point: Any) -> Any:
        """From the observed information; None unless that is positive definite, beyond rounding."""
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


def search(terrain: Terrain, *, concave: bool, sample: Any, thin: Values, start: Any = None) -> list[Any]:
    """The best point, as a value for each unknown. `sample` sets the scale of the starts, which are tried on `thin`."""
    with np.errstate(all="ignore"):
        first = _inside(np.zeros(len(terrain.low)), terrain) if start is None else start
        point, rival = _best(terrain, first, concave, sample, thin)
        height = -math.inf if point is None else terrain.height(point)
        if point is not None and terrain.height(rival) <= height + 1e-7 * (1 + abs(height)):
            return terrain.parts(point)
    names = zip(terrain.surface.unknowns, terrain.parts(rival), strict=True)
    towards = ", ".join(
        f"{each.name} = {np.array2string(np.asarray(part), precision=4, threshold=8)}" for each, part in names
    )
    raise NotSolved(
        f"no {terrain.surface.problem.words.optimum} was found for these data: no stationary point passed the "
        f"second-order check, and the search ran towards {towards}"
    )


def _best(terrain: Terrain, first: Any, concave: bool, sample: Any, thin: Values) -> tuple[Any, Any]:
    """The highest checked maximum, inside the domain or on its closed ends; and the highest point that was seen."""
    if not len(terrain.free):
        return (first if terrain.height(first) > -math.inf else None), first
    ends = [_ascend(terrain, start) for start in _starts(terrain, first, concave, sample, thin)] or [(first, False)]
    found = [point for point, settled in ends if settled]
    places = np.cumsum([0, *[math.prod(shape) for shape in terrain.shapes]])
    for each, shape, place in zip(terrain.surface.unknowns, terrain.shapes, places, strict=False):
        for mark, end in each.domain.bounds if not shape and place not in terrain.held else ():
            if "=" in mark and not terrain.surface.problem.moves(end):
                edge = first.copy()
                edge[place] = (terrain.low if mark[0] == ">" else terrain.high)[place]
                found.append(_best(replace(terrain, held=(*terrain.held, place)), edge, concave, sample, thin)[0])
    best = max((point for point in found if point is not None), key=terrain.height, default=None)
    return best, max((point for point, _ in ends), key=terrain.height)


def _inside(coordinates: Any, terrain: Terrain) -> Any:
    """The real line, mapped onto each range."""
    low, high, reach = terrain.low, terrain.high, np.exp(np.minimum(coordinates, 700))
    between = low + (high - low) / (1 + 1 / reach)
    return np.select(
        [np.isfinite(high - low), np.isfinite(low), np.isfinite(high)],
        [between, low + reach, high - reach],
        coordinates,
    )


def _starts(terrain: Terrain, first: Any, concave: bool, sample: Any, thin: Values) -> Iterator[Any]:
    """One start for a concave function. Else where a search without derivatives ends, from the best of many."""
    if terrain.height(first) > -math.inf:
        yield first
        if concave:
            return
    rough, free, stream = replace(terrain, values={**terrain.values, **thin}), terrain.free, Random(0)

    def place(coordinates: Sequence[float]) -> Any:
        spread = np.zeros(len(first))
        spread[free] = coordinates
        return (
            terrain.moved(first, (_inside(spread, terrain) - first)[free]) if terrain.held else _inside(spread, terrain)
        )

    def loss(coordinates: Sequence[float]) -> float:
        return -rough.height(place(coordinates))

    axes = [_axis(sample, terrain.low[at], terrain.high[at]) for at in free]
    few = math.prod(map(len, axes)) <= _CANDIDATES
    candidates = product(*axes) if few else [tuple(map(stream.choice, axes)) for _ in range(_CANDIDATES)]
    ranked = [start for value, start in sorted((loss(start), start) for start in candidates) if math.isfinite(value)]
    if any(terrain.shapes):
        yield from map(place, ranked[:_STARTS])
        return
    from scipy import optimize  # slow to import

    options = {"xatol": 1e-5, "fatol": 1e-8, "maxfev": 250 * len(free)}
    runs = [optimize.minimize(loss, start, method="Nelder-Mead", options=options) for start in ranked[:_STARTS]]
    yield from (place(run.x) for run in {round(run.fun, 4): run for run in runs}.values())


def _axis(sample: Any, low: float, high: float) -> list[float]:
    """Starts for one coordinate, on the scale of the data."""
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


def _ascend(terrain: Terrain, point: Any) -> tuple[Any, bool]:
    """Where Newton's method ends, and whether that is a maximum."""
    if not terrain.surface.has_corners:
        point = _newton(terrain, point)
        return point, _is_peak(terrain, point)
    scale = max(float(np.abs(value).max()) for value in terrain.values.values()) or 1.0
    for amount in scale * np.logspace(0, -13, 27):
        before, point = point, _newton(replace(terrain, values={**terrain.values, _SMOOTHING.name: amount}), point)
    size = np.abs(point).max() or 1.0
    snapped = np.where(np.abs(point) < 1e-9 * max(size, scale), 0.0, point)  # a corner at zero is met exactly
    settled = np.abs(point - before).max() <= 1e-8 * max(size, scale) and _nothing_beside(
        terrain, point, 1e-4 * max(size, 1e-3 * scale)
    )
    return max(snapped, point, key=terrain.height), bool(settled)


def _newton(terrain: Terrain, point: Any) -> Any:
    """Each step goes uphill, whatever the signs of the curvature, and is halved until it gains."""
    height = terrain.height(point)
    for _ in range(_STEPS):
        slope, information = terrain.slope(point), terrain.information(point)
        if not (np.isfinite(information).all() and np.isfinite(slope).all()):
            break
        scale = np.sqrt(np.abs(np.diag(information)))
        scale[scale == 0] = 1
        bends, directions = np.linalg.eigh(information / np.outer(scale, scale))
        step = directions @ (directions.T @ (slope / scale) / np.maximum(np.abs(bends), 1e-14)) / scale
        rounding = 1e-13 * (1 + abs(height))
        trials = (terrain.moved(point, step / 2**halvings) for halvings in range(70))
        ahead = next(
            (trial for trial in trials if terrain.height(trial) >= height - rounding * (slope @ step < 100 * rounding)),
            point,
        )
        last = slope @ step < rounding or (ahead == point).all()
        point, height = ahead, terrain.height(ahead)
        if last:
            break
    return point


def _is_peak(terrain: Terrain, point: Any) -> bool:
    """Stationary, and falling away as the Hessian says. Far out on a ridge, rounding alone can make a slope vanish."""
    height = terrain.height(point)
    if height == -math.inf or (errors := terrain.errors(point)) is None:
        return False
    information, size = terrain.information(point), np.abs(point[terrain.free])
    step = np.linalg.solve(information * np.outer(errors, errors), terrain.slope(point) * errors) * errors
    if (np.abs(step) > 1e-7 * np.maximum(size, np.minimum(errors, 1e-3 + size))).any():
        return False
    bends, directions = np.linalg.eigh(information * np.outer(errors, errors))
    length = max(1e-3, 1e-6 * math.sqrt(abs(height)))  # in standard errors: short, but felt above rounding
    for move in (length * errors[:, None] * directions / np.sqrt(bends)).T:
        drops = [height - terrain.height(terrain.moved(point, side * move)) for side in (1, -1)]
        if min(drops) == math.inf or any(not 0.1 < drop / length**2 < 2.5 for drop in drops if drop < math.inf):
            return False
    return True


def _nothing_beside(terrain: Terrain, point: Any, length: float) -> bool:
    """At a corner there is no Hessian to ask, so look round it."""
    height, count = terrain.height(point), len(terrain.free)
    moves = np.vstack([np.eye(count), np.random.RandomState(0).normal(size=(20, count))]) * length
    beside = max(terrain.height(terrain.moved(point, side * move)) for move in moves for side in (1, -1))
    return height > -math.inf and beside <= height + 1e-11 * (1 + abs(height))
