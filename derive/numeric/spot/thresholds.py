"""Inputs at, and on each side of, every threshold that a formula names. Random draws would seldom get there."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from derive.numeric import formulas
from derive.numeric.densities import support_range
from derive.numeric.functions import CompiledFormula
from derive.numeric.spot.moves import Inputs, Place, is_real, value_at, with_entries
from derive.numeric.spot.samples import Sampler, name_of
from derive.reading.facts import Formula
from derive.reading.tree import ONE, ZERO, Node, make, minus

_WALKS = 3  # that reach each side of each threshold, where that is possible
_MOST_WALKS = 8

Miss = Callable[[Inputs], Any]  # how far a gap is from its aim


@dataclass(frozen=True)
class Threshold:
    """A place where the formula switches case: where `gap` is 0, or, if `repeats`, any whole number."""

    written: str
    gap: CompiledFormula
    sides: tuple[CompiledFormula, CompiledFormula]
    repeats: bool
    is_at_zero: bool  # as in x > 0, where code may well add a small number to a denominator
    is_plain: bool  # the sides are arguments or constants, so that comparing them rounds nothing

    def gaps(self, inputs: Inputs) -> Any:
        gaps = np.ravel(value_at(self.gap, inputs))
        return gaps - np.round(gaps) if self.repeats else gaps

    def offsets(self, inputs: Inputs) -> list[float]:
        """The gaps to aim for: a tie, and on each side one near and one far."""
        sizes = [float(np.median(np.abs(value_at(side, inputs)))) for side in self.sides]
        fixed = [size for size, side in zip(sizes, self.sides, strict=True) if size and not side.arguments]
        unit = 0.5 if self.repeats else fixed[0] if fixed else max(sizes) or 1
        near = 0.05 if self.is_at_zero else 1e-3
        return [0, near * unit, -near * unit, 0.5 * unit, -0.5 * unit]


@dataclass(frozen=True)
class Visit:
    """Inputs at or beside a threshold, and the words that say where."""

    inputs: Inputs
    where: str
    ties: frozenset[str]  # the names on which an exact tie rests


def thresholds_in(formula: Formula) -> list[Threshold]:
    found = []
    cases = {case: node for node in formula.tree.walk() for case in _cases(node)}
    for (left, right, repeats), node in cases.items():
        with suppress(ValueError):  # a comparison of indices, say
            trees = (minus(left, right), left, right)
            gap, *sides = (formulas.compiled(Formula(tree, formula.quantities)) for tree in trees)
            is_at_zero = ZERO in (left, right) and "add" not in (left.op, right.op) and not repeats
            written = node.span.text if node.span else "a case of the formula"
            is_plain = all(not side.free or name_of(side) for side in (left, right))
            found.append(Threshold(written, gap, (sides[0], sides[1]), repeats, is_at_zero, is_plain))
    return found


def _cases(node: Node) -> Iterator[tuple[Node, Node, bool]]:
    """The two sides of each comparison that a node makes, and whether it is made at every whole number."""
    name = node.name if node.op == "fn" else ""
    if node.op == "rel" or name in ("max", "min", "delta"):
        yield from ((left, right, False) for left, right in combinations(node.args, 2))
    elif name in ("abs", "sign", "relu") or (name == "norm" and node.args[1:] == (ONE,)):
        yield node.args[0], ZERO, False
    elif name in ("floor", "ceil", "mod"):
        yield make("div", *node.args) if name == "mod" else node.args[0], ZERO, True
    elif node.op == "density":
        support = support_range(node)
        yield from ((support.node, relation.args[1], False) for relation in support.relations)
        yield from [(support.node, ZERO, True)] * support.is_whole


class ThresholdWalk:
    """Moves inputs to each threshold in turn. A move starts where the last ended, so thresholds also combine."""

    def __init__(self, thresholds: list[Threshold], sampler: Sampler, seed: int) -> None:
        self._thresholds, self._sampler = thresholds, sampler
        self._random = np.random.default_rng(seed)
        self._any_index = {name: 1 for threshold in thresholds for name in threshold.gap.arguments}

    def visits(self, starts: list[Inputs]) -> Iterator[Visit]:
        wanted = {(threshold, aim): _WALKS for threshold in self._thresholds for aim in range(5)}
        for turn, start in enumerate(starts[:_MOST_WALKS]):
            inputs: Inputs = {**self._any_index, **start}
            offsets = {threshold: threshold.offsets(inputs) for threshold in self._thresholds}
            for aim in range(5):
                place = 2 * int(self._random.integers(10**6)) + turn % 2  # for a floor, even and odd take turns
                for threshold in self._thresholds:
                    offset = offsets[threshold][aim]
                    moved = self._move(inputs, threshold, offset, place) if wanted[threshold, aim] else None
                    if moved is not None:
                        inputs, wanted[threshold, aim] = moved, wanted[threshold, aim] - 1
                        yield from self._visit(inputs, start, threshold, offset)

    def _visit(self, inputs: Inputs, start: Inputs, threshold: Threshold, offset: float) -> Iterator[Visit]:
        """The visit, unless an input is so near a threshold that rounding could take correct code across it."""
        tied = [each for each in self._thresholds if (each.gaps(inputs) == 0).any()]
        for each in self._thresholds:
            gaps = np.abs(each.gaps(inputs))
            if ((gaps > 0) & (gaps < 1e-6 * abs(each.offsets(inputs)[1]))).any():
                return
        ties = frozenset(name for each in tied for name in each.gap.arguments) if not offset else frozenset()
        where = f"{'just beside' if offset else 'at'} the threshold in {threshold.written}"
        yield Visit({name: inputs[name] for name in start}, where, ties)

    def _move(self, inputs: Inputs, threshold: Threshold, offset: float, place: int) -> Inputs | None:
        names = [name for name in threshold.gap.arguments if name in self._sampler.data]
        sizes = [name for name in threshold.gap.arguments if name in self._sampler.names and name not in names]
        gaps = np.ravel(value_at(threshold.gap, inputs))
        if not (names or sizes) or not np.isfinite(gaps).all():
            return None
        target = offset + (2 * np.round(gaps[place // 2 % len(gaps)] / 2) + place % 2) * threshold.repeats

        def miss(moved: Inputs) -> Any:
            gaps = np.ravel(value_at(threshold.gap, moved))
            return gaps[place // 2 % len(gaps)] - target

        if not any(is_real(inputs[name]) for name in names):
            return self._count(inputs, names or sizes, miss, offset)
        if not offset:
            return self._tie(inputs, names, miss, threshold.is_plain)
        moved = self._sampler.steered(inputs, names, miss)
        return moved if moved is not None and abs(miss(moved)) < 0.1 * abs(offset) else None

    def _count(self, inputs: Inputs, names: list[str], miss: Miss, offset: float) -> Inputs | None:
        """Change one whole number, to make the tie or to go at least as far as the offset."""
        for entry, value in self._solutions(inputs, names, miss):
            for whole in (np.floor(value + 1e-9), np.ceil(value - 1e-9)):
                moved: Inputs | None = with_entries(inputs, [entry], [whole])
                if entry[0] not in self._sampler.data:
                    drawn = self._sampler.resized(entry[0], int(whole), int(self._random.integers(10**6)))
                    moved = drawn and {**self._any_index, **drawn}
                if (
                    moved
                    and (miss(moved) * offset >= 0 if offset else miss(moved) == 0)
                    and self._sampler.admits(moved)
                ):
                    return moved
        return None

    def _tie(self, inputs: Inputs, names: list[str], miss: Miss, is_plain: bool) -> Inputs | None:
        """Change one entry to hit the threshold exactly, with numbers so round that no order of arithmetic misses."""
        rounded: Inputs = {**inputs, **{name: _rounded(inputs[name]) for name in names if is_real(inputs[name])}}
        rounded = rounded if self._sampler.admits(rounded) else inputs
        for entry, value in self._solutions(rounded, names, miss):
            value = float(f"{value:.8g}") if is_plain and abs(value) > 1e-17 else np.round(value * 64) / 64
            moved = with_entries(rounded, [entry], [value + 0.0 if is_real(inputs[entry[0]]) else np.round(value)])
            is_exact = is_plain or all(np.all(moved[name] * 64 % 1 == 0) for name in names)
            if is_exact and miss(moved) == 0 and self._sampler.admits(moved):
                return moved
        return None

    def _solutions(self, inputs: Inputs, names: list[str], miss: Miss) -> Iterator[tuple[Place, float]]:
        """Entries in random order, each with the real value that would make `miss` 0."""
        entries = [(name, place) for name in names for place in range(np.size(inputs[name]))]
        for chosen in self._random.permutation(len(entries))[:40]:
            name, place = entries[chosen]
            real = {**inputs, name: np.asarray(inputs[name], dtype=float)[()]}
            solved = self._sampler.mover.solve(real, [(name, place)], lambda moved: np.atleast_1d(miss(moved)))
            if abs(value := float(np.ravel(solved[name])[place])) < 1e15:
                yield (name, place), value


def _rounded(value: Any) -> Any:
    """Round to eighths, or to 64ths where eighths would give 0 or 1, which are often out of bounds."""
    coarse = np.round(value * 8) / 8
    return np.where(np.isin(coarse, (0, 1)), np.round(value * 64) / 64, coarse)[()]
