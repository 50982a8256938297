"""Figures as picture files, in the format that the suffix names."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from derive.output.writeups.page import Figure

_INK = ("#1f4e79", "#b5442e", "#3b7d4f", "#7a5195")


def draw(figure: Figure, path: Path) -> None:
    from matplotlib.figure import Figure as Canvas  # slow to import, and most callers draw nothing

    canvas = Canvas(figsize=(5.2, 3), dpi=150, layout="constrained")
    axes = canvas.add_subplot()
    for position, series in enumerate(figure.series):
        colour = _INK[position % len(_INK)]
        match series.kind:
            case "curve":
                axes.plot(series.x, series.y, color=colour, label=series.label)
            case "points":
                axes.plot(series.x, series.y, "o", markersize=4, color=colour, label=series.label)
            case "histogram":
                axes.hist(
                    series.x,
                    _bins(series.x),
                    density=True,
                    histtype="stepfilled",
                    color=colour,
                    alpha=0.35,
                    label=series.label,
                )
            case "mark":
                for x in series.x:
                    axes.axvline(x, color=colour, linestyle="--", linewidth=1, label=series.label)
    axes.set(xlabel=figure.x_label, ylabel=figure.y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize="small")
    canvas.savefig(path)


def _bins(values: Sequence[float]) -> list[float]:
    """The edges of up to about 30 bins. Their width is a multiple of the smallest gap, so that counts bin evenly."""
    distinct = sorted(set(values))
    gap = min((high - low for low, high in pairwise(distinct)), default=1.0)
    width = gap * max(1, round((distinct[-1] - distinct[0]) / gap / min(30, max(5, math.isqrt(len(values))))))
    count = math.floor((distinct[-1] - distinct[0]) / width) + 3
    return [distinct[0] - gap / 2 + place * width for place in range(count)]
