"""Reports for programs: JSON, and the annotations of GitHub Actions."""

import json
import math
from collections.abc import Iterator

from derive.answers.verdicts import Answer
from derive.checking.verdicts import Counterexample, Plain, Step
from derive.output.reports import wording
from derive.output.reports.classes import ClassTable
from derive.output.reports.files import FileReport, Files, steps_of
from derive.output.terminal import printable
from derive.reading.blocks import Source, Span
from derive.reading.names import identifier


def as_json(files: Files) -> str:
    table = ClassTable(files)
    answers = {
        id(file): [_answer(column.cells[row].answer, file, column.letters.get(row)) for column in table.columns]
        for row, file in enumerate(table.files)
    }
    listed = [_file(file) | ({"answers": answers.get(id(file), [])} if answers else {}) for file in files]
    return json.dumps({"files": listed})


def _answer(answer: Answer, file: FileReport, mistake: str | None) -> dict[str, object]:
    given, step, home = answer.given, answer.wrong_step, Source(file.path, "")
    return {
        "problem": answer.problem,
        "verdict": answer.verdict,
        **(_elsewhere(given.span, home) if given else {}),
        "line": answer.line,
        "message": answer.message,
        "given": given and given.text,
        "expected": [quote.text for quote in answer.expected],
        "counterexample": answer.counterexample and _counterexample(answer.counterexample),
        "mistake": mistake,
        "wrong_step": step and {**_elsewhere(step.sign, home), "line": step.line, "column": step.column},
    }


def _file(file: FileReport) -> dict[str, object]:
    cells = [span.source.cell for span in file.skipped if span.source.cell]
    return {
        "path": file.path,
        "error": file.error,
        "input_by": file.input_by,
        "notes": [f"{wording.place(span)}: {text}" if span else text for text, span, _ in file.notes],
        "skipped": [wording.line_of(span) for span in file.skipped],
        **({"skipped_cells": cells} if cells else {}),
        "steps": [_step(step) for step in file.steps],
    }


def _step(step: Step) -> dict[str, object]:
    return {
        **({"cell": step.sign.source.cell} if step.sign.source.cell else {}),
        "line": step.line,
        "column": step.column,
        "verdict": step.verdict,
        **({"code": step.code} if step.verdict in ("wrong", "undecided") else {}),
        "range": _range(step.fault or step.sign, step.sign.source),
        "message": wording.message(step),
        "slip": step.slip,
        "hint": step.hint,
        "assumes": step.assumes,
        "uses": [
            {**_elsewhere(span, step.sign.source), "line": wording.line_of(span), "text": text}
            for span, text in step.uses
        ],
        "counterexample": step.counterexample and _counterexample(step.counterexample),
    }


def _range(span: Span, seen_from: Source) -> dict[str, object]:
    ends = (*span.source.position(span.start), *span.source.position(span.end))
    return _elsewhere(span, seen_from) | dict(zip(("line", "column", "end_line", "end_column"), ends, strict=True))


def _elsewhere(span: Span, seen_from: Source) -> dict[str, object]:
    """The path and cell of a span, each only if it differs from that of `seen_from`."""
    path, cell = span.source.path, span.source.cell
    return {**({"path": path} if path != seen_from.path else {}), **({"cell": cell} if cell != seen_from.cell else {})}


def _counterexample(found: Counterexample) -> dict[str, object]:
    values: dict[str, Plain] = {}
    for name, value in found.values.items():
        key = identifier(name)
        while key in values:  # a bold x beside a plain one
            key += "_"
        values[key] = _finite(value)
    return {"values": values, "left": _finite(found.left), "right": _finite(found.right)}


def _finite(value: Plain) -> Plain:
    """The value with infinities and NaN as strings, since JSON lacks them."""
    if isinstance(value, list):
        return [_finite(entry) for entry in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def as_github(files: Files, strict: bool = False) -> str:
    return "\n".join([*_annotations(files, strict), wording.summary(files)])


def _annotations(files: Files, strict: bool) -> Iterator[str]:
    """The annotations, most serious first, since GitHub shows only the first ten of each level."""

    def steps(verdict: str, level: str) -> Iterator[str]:
        for step in steps_of(files):
            if step.verdict == verdict:
                lines = [wording.message(step), *wording.details(step)]
                yield _annotation(level, lines, step.sign.source.path, step.sign, title=f"derive: {verdict}")

    def answers(verdicts: tuple[str, ...], level: str) -> Iterator[str]:
        for file in files:
            for answer in (each for each in file.answers if each.verdict in verdicts):
                lines = [f"problem {answer.problem}: {answer.verdict}", *wording.answer_details(answer)]
                yield _annotation(level, lines, file.path, answer.given.span if answer.given else None)

    remarks = [(file.path, remark) for file in files for remark in wording.remarks(file)]
    yield from answers(("differs",), "error")
    yield from steps("wrong", "error")
    yield from (_annotation("error", [file.error], file.path) for file in files if file.error)
    for path, (text, span, fails_strict) in remarks:
        if fails_strict:
            yield _annotation("error" if strict else "warning", [text], path, span)
    yield from answers(("missing", "undecided"), "error" if strict else "notice")
    yield from steps("undecided", "error" if strict else "notice")
    yield from (_annotation("notice", [text], path, span) for path, (text, span, fails) in remarks if not fails)


def _annotation(level: str, lines: list[str], path: str, span: Span | None = None, title: str = "") -> str:
    def escaped(text: object, special: str = "%") -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in printable(str(text)))

    properties: dict[str, object] = {"file": span.source.path if span else path}
    if span and span.source.cell:  # GitHub counts the lines of the notebook's JSON
        lines = [f"{wording.lines([span], span.source)}: {lines[0]}", *lines[1:]]
    elif span:
        properties["line"], properties["col"] = span.source.position(span.start)
    if title:
        properties["title"] = title
    listed = ",".join(f"{name}={escaped(value, '%:,')}" for name, value in properties.items())
    return f"::{level} {listed}::" + "%0A".join(map(escaped, lines))
