"""Numbers for the end of a write-up: results against reference code, simulations and plots.

Random data come from `RandomState`, whose streams are the same in every version of NumPy.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from derive.algebra.printer import latex
from derive.deriving.lines import DerivedLine
from derive.deriving.tables import numbers
from derive.deriving.verification import Unverified
from derive.deriving.wording import as_unicode
from derive.numeric.code import CannotShow, code_to_latex
from derive.numeric.simulation import Simulation
from derive.output.writeups.layout import NARROW, width
from derive.output.writeups.page import Block, Figure, Listing, Series, TableBlock

Data = Mapping[str, Any]
Array = NDArray[np.float64]
Draw = Callable[[np.random.RandomState], ArrayLike]
TRIALS = 4000
_SIDE_MARGINS = 8  # ems, for a table's headings and padding
_AGREEMENT = 1e-7  # relative to the largest entry: references that iterate or take differences are no closer


def _arguments_for(function: Callable[..., Any], data: Data) -> Data:
    """The entries of the data that are parameters of the function."""
    return {name: value for name, value in data.items() if name in inspect.signature(function).parameters}


def evaluate(line: DerivedLine, data: Data) -> Array:
    return np.asarray(line.evaluate(**data), dtype=float)


def comparison(data: Data, references: Mapping[DerivedLine, Callable[..., Any]], *, show_code: bool) -> Iterator[Block]:
    """A table of each line's value beside that of its reference function. Raises `Unverified` if they differ."""
    rows = []
    for line, reference in references.items():
        derived, expected = evaluate(line, data), np.asarray(reference(**_arguments_for(reference, data)), dtype=float)
        if (
            derived.shape != expected.shape
            or not np.abs(derived - expected).max() <= _AGREEMENT * np.abs(expected).max()
        ):
            raise Unverified(f"the derived {as_unicode(line.left)} is {derived}, but its reference gives {expected}")
        rows.append((f"${latex(line.left)}$", numbers(derived), numbers(expected)))
    if show_code:
        yield Listing("\n\n".join(dict.fromkeys(map(_source, references.values()))))
        yield from _side_by_side(references, data)
    yield TableBlock(
        ("quantity", "from the formula", "from the code" if show_code else "computed another way"), tuple(rows)
    )


def _source(function: Callable[..., Any]) -> str:
    try:
        return textwrap.dedent(inspect.getsource(function)).rstrip()
    except (OSError, TypeError):
        return f"# {getattr(function, '__name__', 'the reference')}: no source to show"


def _side_by_side(references: Mapping[DerivedLine, Callable[..., Any]], data: Data) -> Iterator[Block]:
    """A table of each formula beside its reference code as mathematics, for those that convert and fit the page."""
    rows: list[tuple[str, ...]] = []
    for line, reference in references.items():
        try:
            row = (
                latex(line.left),
                latex(line.value),
                code_to_latex(reference, assume=_declarations(_arguments_for(reference, data))),
            )
        except CannotShow:
            continue
        if _SIDE_MARGINS + sum(max(map(width, column)) for column in zip(row, *rows, strict=True)) <= NARROW:
            rows.append(row)
    if rows:
        cells = tuple(tuple(f"${cell}$" for cell in row) for row in rows)
        yield TableBlock(("quantity", "derived formula", "the code as mathematics"), cells)


def _declarations(data: Data) -> str:
    """The shapes and signs of the data, as text for `assume`."""
    arrays = {name.rstrip("_"): np.asarray(value) for name, value in data.items()}
    lengths = dict.fromkeys(length for array in arrays.values() for length in array.shape)
    letters = dict(zip(lengths, [letter for letter in "ndpqrs" if letter not in arrays], strict=False))
    shapes = [f"{name} in R^({' x '.join(letters[size] for size in a.shape)})" for name, a in arrays.items() if a.ndim]
    return ", ".join(shapes + [f"{name} > 0" for name, array in arrays.items() if (array > 0).all()])


def simulation(
    draw: Draw, data: Data, mean: DerivedLine | None, variance: DerivedLine | None, caption: str
) -> Iterator[Block]:
    """A table of derived and simulated moments, and a histogram if there is a caption.

    Raises `Unverified` if they differ by more than sampling error.
    """
    generator = np.random.RandomState(0)
    run = Simulation(np.array([draw(generator) for _ in range(TRIALS)], dtype=float))
    rows, derived = [], []
    for line, estimate in ((mean, run.mean), (variance, run.variance if run.values.ndim == 1 else run.covariance)):
        if line is not None:
            derived.append(value := evaluate(line, data))
            holds = estimate.agrees(value) or line.sign == r"\le" and np.all(estimate.value <= value)
            if not holds:
                raise Unverified(
                    f"the derived {as_unicode(line.left)} is {value}, but simulation gives {estimate.value}"
                )
            label = f"{'bound on ' * (line.sign != '=')}${latex(line.left)}$"
            digits = 6 if np.ndim(value) < 2 else 2
            rows.append(
                (
                    label,
                    numbers(value, digits),
                    numbers(estimate.value, min(digits, 4)),
                    numbers(np.max(estimate.error), 2),
                )
            )
    yield TableBlock(("quantity", "derived", f"{TRIALS} trials", "error"), tuple(rows))
    if caption:
        if len(derived) < 2:
            raise ValueError("a histogram needs both the mean and the variance")
        centre, spread = derived[0].flat[0], np.sqrt(derived[1].flat[0])
        grid = np.linspace(centre - 4 * spread, centre + 4 * spread, 200)
        bell = np.exp(-(((grid - centre) / spread) ** 2) / 2) / (spread * np.sqrt(2 * np.pi))
        series = (
            Series("histogram", "simulated", run.values.reshape(TRIALS, -1)[:, 0].tolist()),
            Series("curve", "normal, derived moments", grid.tolist(), bell.tolist()),
        )
        yield Figure(caption, "value", "density", series)


def curve(line: DerivedLine, variable: str, ends: tuple[float, float], data: Data) -> Series:
    grid = np.linspace(*ends, 200).tolist()
    heights = [float(line.evaluate(**{**data, variable: point})) for point in grid]
    return Series("curve", f"${latex(line.left)}$", grid, heights)
