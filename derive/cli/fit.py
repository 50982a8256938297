"""`derive fit`."""

from __future__ import annotations

import argparse
import json
import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

    from derive.deriving.fitting import Fit
    from derive.numeric.data import Sample, Table
    from derive.output.writeups.page import Figure

_EXAMPLES = """models:
  of one column   bernoulli (H/T or 0/1), gaussian, poisson, exponential
  regressions     line, least-squares-offset, logistic; without an offset: slope, least-squares

examples:
  derive fit bernoulli flips.txt
  derive fit gaussian people.csv --target height --plot height.png
  derive fit least-squares-offset houses.csv --target price --predict new.csv"""
_SYNONYMS = {"normal": "gaussian", "linear": "least-squares-offset"}
_LABELS = {"r_squared": "R^2"}
_PICTURES = (".png", ".pdf", ".svg")
_MOST_POINTS = 5000  # in a scatter plot


def configure_fit(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("name", metavar="NAME", help="the model, by the name of its derivation")
    add("file", metavar="FILE", help="a table in CSV, TSV or .npy")
    add(
        "--target",
        metavar="COLUMN",
        help="the column to fit, by name or number (a regression's default: y, or the last)",
    )
    add("--features", metavar="A,B,...", help="the columns to predict from (default: all the others)")
    add("--predict", metavar="FILE", help="a table of new rows to predict")
    add("--plot", type=Path, metavar="FILE", help="draw the data and the fit as .png, .pdf or .svg")
    add("--format", choices=("text", "json"), default="text", help="the form of the report (default: text)")


def run_fit(args: argparse.Namespace) -> int:
    from derive.deriving.fitting import OF_ONE_COLUMN, REGRESSIONS
    from derive.numeric.data import read_table, sample_in

    name, features, predictions = args.name.lower().replace("_", "-"), None, None
    name = _SYNONYMS.get(name, name)
    notes: list[str] = []
    if args.plot and args.plot.suffix.lower() not in _PICTURES:
        raise ValueError(f"--plot needs a file ending in {', '.join(_PICTURES)}, not {args.plot}")
    if name in OF_ONE_COLUMN:
        if args.predict or args.features:
            raise ValueError(f"--predict and --features are for regressions; {name} describes one column")
        target = sample_in(read_table(args.file), args.target, option="--target")
        fit = OF_ONE_COLUMN[name](target)
    elif name in REGRESSIONS:
        features, target = _split(read_table(args.file), args.target, args.features, outcomes=name == "logistic")
        fit = REGRESSIONS[name](features, target)
        if args.target is None and target.name.lower() != "y":
            notes.append(f"the target is the last column, {target.name}; --target names another")
        if args.predict:
            new = read_table(args.predict)
            notes += [f"in {new.path}, {note}" for note in new.notes]
            predictions = fit.curve(_new_rows(new, list(features.columns), target.table))
    else:
        raise ValueError(
            f"there is no model {args.name!r} to fit; choose from {', '.join([*OF_ONE_COLUMN, *REGRESSIONS])}"
        )
    fit = replace(fit, notes=(*fit.notes, *target.table.notes, *notes))
    if args.plot:
        from derive.output.writeups.figures import draw

        args.plot.parent.mkdir(parents=True, exist_ok=True)
        draw(_histogram(fit, target) if features is None else _scatter(fit, features, target), args.plot)
    if args.format == "json":
        print(json.dumps(_as_json(name, fit, target, predictions), indent=2))
    else:
        from derive.output.terminal import printable

        print("\n".join(map(printable, _as_lines(name, fit, target, predictions))))
    return 0


def _split(table: Table, target: str | None, features: str | None, outcomes: bool) -> tuple[DataFrame, Sample]:
    from derive.numeric.data import Sample

    default = next((column for column in table.columns if column.lower() == "y"), table.columns[-1])
    name = default if target is None else table.find(target)
    chosen = [column for column in table.columns if column != name]
    if features:
        chosen = [features] if features in table.columns else [table.find(part) for part in features.split(",")]
    if not chosen or name in chosen:
        raise ValueError(f"a regression needs at least one column of {table.path} besides its target, {name!r}")
    if not features and len(chosen) > 1 and (index := next(filter(table.numbers_the_rows, chosen), None)):
        others = shlex.quote(",".join(column for column in chosen if column != index))
        raise ValueError(
            f"column {index!r} of {table.path} seems only to number the rows: leave it out with --features {others}, "
            "or list it there too"
        )
    values = table.numbers(name, outcomes=outcomes, advice="; name the column to fit with --target")
    return table.matrix(chosen, advice="; name the columns to use with --features"), Sample(values, name, table)


def _new_rows(table: Table, features: Sequence[str], training: Table) -> DataFrame:
    """By name where both files have a header, and otherwise by position."""
    if table.has_header and training.has_header:
        columns = [table.find(name, by_place=False) for name in features]
    elif len(table.columns) == len(features):
        columns = table.columns
    elif len(table.columns) == len(training.columns):
        columns = [table.columns[training.columns.index(name)] for name in features]
    else:
        raise ValueError(
            f"{table.path} has {len(table.columns)} columns, and needs one for each of {', '.join(features)}"
        )
    return table.matrix(columns).set_axis(features, axis=1)


def _as_json(name: str, fit: Fit, target: Sample, predictions: Any) -> dict[str, Any]:
    def numbers(named: dict[str, float]) -> dict[str, float | None]:
        return {key: float(value) if math.isfinite(value) else None for key, value in named.items()}

    report = {"model": name, "target": target.name, "rows": len(target.values), "estimate": numbers(fit.estimates)}
    report |= {"standard_error": numbers(fit.errors), **numbers(fit.summary), "notes": list(fit.notes)}
    return report | ({} if predictions is None else {"predictions": predictions.tolist()})


def _as_lines(name: str, fit: Fit, target: Sample, predictions: Any) -> Iterator[str]:
    unnamed = "" if target.table.has_header else ", no header"
    yield f"{name}: {target.name} in {target.table.path} ({len(target.values):,} rows{unnamed})"
    yield ""
    width = max(map(len, fit.estimates))
    yield f"{'':{width}}  {'estimate':>14}  {'standard error':>14}"
    for parameter, estimate in fit.estimates.items():
        yield f"{parameter:{width}}  {_number(estimate):>14}  {_number(fit.errors[parameter]):>14}"
    facts = [f"{_LABELS.get(key, key.replace('_', ' '))} {_number(value)}" for key, value in fit.summary.items()]
    if facts or fit.notes:
        yield from ["", *[", ".join(facts)] * bool(facts), *[f"note: {note}" for note in fit.notes]]
    if predictions is not None:
        yield from [
            "",
            f"predicted {'probability of ' * (name == 'logistic')}{target.name}",
            *map(_number, predictions),
        ]


def _number(value: float) -> str:
    return f"{value:.7g}" if math.isfinite(value) else "unknown"


def _label(name: str) -> str:
    """Matplotlib would read what stands between dollar signs as mathematics."""
    return name.replace("$", r"\$")


def _histogram(fit: Fit, sample: Sample) -> Figure:
    import numpy as np

    from derive.output.writeups.page import Figure, Series

    x = sample.values
    grid = np.linspace(x.min(), x.max(), 300)
    if not fit.discrete:
        series = Series("histogram", "data", x.tolist()), Series("curve", "fitted", grid.tolist(), fit.curve(grid))
        return Figure("", _label(sample.name), "density", series)
    seen, counts = np.unique(x, return_counts=True)
    grid = np.unique(np.round(grid))
    series = (
        Series("points", "data", seen.tolist(), (counts / len(x)).tolist()),
        Series("curve", "fitted", grid.tolist(), fit.curve(grid)),
    )
    return Figure("", _label(sample.name), "share", series)


def _scatter(fit: Fit, features: DataFrame, target: Sample) -> Figure:
    """The target against the only feature, or else against its prediction."""
    import numpy as np
    import pandas as pd

    from derive.output.writeups.page import Figure, Series

    stride = math.ceil(len(features) / _MOST_POINTS)
    rows, y = features[::stride], target.values[::stride]
    single, name = rows.shape[1] == 1, rows.columns[0]
    x = rows[name].to_numpy() if single else fit.curve(rows)
    grid = np.linspace(x.min(), x.max(), 300)
    points = Series("points", "data" if stride == 1 else f"one row in {stride}", x.tolist(), y.tolist())
    line = Series("curve", "fitted", grid.tolist(), fit.curve(pd.DataFrame({name: grid})) if single else grid.tolist())
    return Figure("", _label(name if single else f"predicted {target.name}"), _label(target.name), (points, line))
