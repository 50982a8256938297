"""Reports for programs: JSON, and the annotations of GitHub Actions."""

import json
import math
from collections.abc import Iterator

from derive.checking.verdicts import Counterexample, Plain, Step
from derive.output.reports import wording
from derive.output.reports.report import Report
from derive.output.terminal import printable
from derive.reading.names import identifier


def as_json(report: Report) -> str:
    files = [
        {"path": file.path, "error": file.error, "notes": file.notes, "steps": [_step(step) for step in file.steps]}
        for file in report.files
    ]
    return json.dumps({"files": files})


def _step(step: Step) -> dict[str, object]:
    return {
        **({"cell": step.sign.source.cell} if step.sign.source.cell else {}),
        "line": step.line,
        "column": step.column,
        "verdict": step.verdict,
        "message": wording.message(step),
        "slip": step.slip,
        "hint": step.hint,
        "assumes": step.assumes,
        "counterexample": step.counterexample and _counterexample(step.counterexample),
    }


def _counterexample(found: Counterexample) -> dict[str, object]:
    values: dict[str, Plain] = {}
    for name, value in found.values.items():
        key = identifier(name)
        while key in values:  # a bold x beside a plain one
            key += "_"
        values[key] = _finite(value)
    return {"values": values, "left": _finite(found.left), "right": _finite(found.right)}


def _finite(value: Plain) -> Plain:
    """JSON has no infinity."""
    if isinstance(value, list):
        return [_finite(entry) for entry in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def as_github(report: Report, strict: bool = False) -> str:
    return "\n".join([*_annotations(report, "error" if strict else "notice"), wording.totals(report.counts)])


def _annotations(report: Report, unsure: str) -> Iterator[str]:
    for file in report.files:
        if file.error:
            yield _annotation("error", [file.error], file=file.path)
        if file.empty:
            yield _annotation(unsure, [wording.NOTHING], file=file.path)
        yield from (_annotation("warning", [note], file=file.path) for note in file.notes)
        for step in file.steps:
            if step.verdict in ("wrong", "undecided"):
                lines = [wording.message(step), *wording.details(step)]
                where = {"line": step.line, "col": step.column}
                if cell := step.sign.source.cell:  # GitHub counts the lines of the notebook's JSON
                    lines[0], where = f"cell {cell}, line {step.line}: {lines[0]}", {}
                level = "error" if step.verdict == "wrong" else unsure
                yield _annotation(level, lines, file=file.path, **where, title=f"derive: {step.verdict}")


def _annotation(level: str, lines: list[str], /, **properties: object) -> str:
    def escaped(text: object, special: str = "%") -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in printable(str(text)))

    listed = ",".join(f"{name}={escaped(value, '%:,')}" for name, value in properties.items())
    return f"::{level} {listed}::" + "%0A".join(map(escaped, lines))
