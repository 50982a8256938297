"""Figures as PNG files."""

from pathlib import Path

from derive.output.writeups.page import Figure

_INK = ("#1f4e79", "#b5442e", "#3b7d4f", "#7a5195")


def draw(figure: Figure, path: Path) -> None:
    from matplotlib.figure import Figure as Canvas  # slow to import, and most callers draw nothing

    canvas = Canvas(figsize=(5.2, 3), dpi=150)
    axes = canvas.add_axes((0.14, 0.17, 0.83, 0.79))
    for position, series in enumerate(figure.series):
        colour = _INK[position % len(_INK)]
        match series.kind:
            case "curve":
                axes.plot(series.x, series.y, color=colour, label=series.label)
            case "points":
                axes.plot(series.x, series.y, "o", markersize=4, color=colour, label=series.label)
            case "histogram":
                axes.hist(
                    series.x, 40, density=True, histtype="stepfilled", color=colour, alpha=0.35, label=series.label
                )
            case "mark":
                for x in series.x:
                    axes.axvline(x, color=colour, linestyle="--", linewidth=1, label=series.label)
    axes.set(xlabel=figure.x_label, ylabel=figure.y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize="small")
    canvas.savefig(path, metadata={"Software": None})
