"""The report for a terminal."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator

from derive.checking.verdicts import Step
from derive.output.reports import wording
from derive.output.reports.report import FileReport, Report
from derive.output.terminal import printable
from derive.reading.blocks import Source, Span

_STYLES = {"wrong": "1;31", "error": "1;31", "undecided": "33", "note": "36", "fine": "32", "bold": "1", "faint": "2"}
_WIDTH = 110  # of a quoted line
_LINES = 3  # quoted from each side

Paint = Callable[[str, str], str]


def as_text(report: Report, colour: bool = False) -> str:
    def paint(style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{printable(text)}\x1b[0m" if colour else printable(text)

    lines = [line for file in report.files for line in _file(file, paint)]
    if lines and lines[-1]:
        lines.append("")
    counts, unread = report.counts, sum(bool(file.error) for file in report.files)
    summary = wording.totals(counts)
    if len(report.files) > 1:
        summary = f"{wording.count(len(report.files), 'file')}, {summary}"
    if unread:
        failed = f"{wording.count(unread, 'file')} could not be read"
        summary = failed if unread == len(report.files) else f"{summary}; {failed}"
    sure = not counts["undecided"] and counts.total() > counts["given"]
    return "\n".join([*lines, paint("wrong" if not report.ok else "fine" if sure else "undecided", summary)])


def _file(file: FileReport, paint: Paint) -> Iterator[str]:
    def entry(place: str, kind: str, text: str) -> str:
        return f"{paint('bold', place + ':')} {paint(kind, kind + ':')} {printable(text)}"

    if file.error:
        yield entry(file.path, "error", file.error)
    for note in (*file.notes, *[wording.NOTHING] * file.empty):
        yield entry(file.path, "note", note.removeprefix(f"{file.path}: "))
    assumed: dict[str, list[Step]] = defaultdict(list)
    for step in file.steps:
        if step.verdict in ("wrong", "undecided"):
            yield entry(wording.place(step), step.verdict, wording.message(step))
            details = wording.details(step)
            if step.verdict == "wrong":
                yield from _quotation(step, paint)
                details = [*details[bool(step.hint) :], ""]
            yield from (detail and f"   {printable(detail)}" for detail in details)
        else:
            for assumption in step.assumes:
                assumed[assumption].append(step)
    for assumption, (first, *others) in assumed.items():
        more = f" (here and in {wording.count(len(others), 'later step')})" if others else ""
        yield entry(wording.place(first), "note", f"assumes {assumption}{more}")


def _quotation(step: Step, paint: Paint) -> Iterator[str]:
    """The lines of both sides, with the term at fault marked and the hint beside it."""
    marked = step.fault or step.after or step.sign
    shown: dict[tuple[Source, int], int] = {}  # each line, and the column to keep in view
    for span in filter(None, (step.before, step.after, step.sign, marked)):
        first, column = span.source.position(span.start)
        last, _ = span.source.position(max(span.end - 1, span.start))
        shown |= {(span.source, line): 1 for line in range(first + 1, min(last + 1, first + _LINES))}
        shown[span.source, first] = column
    margin = max(len(str(line)) for _, line in shown) + 3
    previous = step.sign.source
    for source, number in sorted(shown, key=lambda key: (key[0] is step.sign.source, key[0].path, key[1])):
        if source is not previous:
            yield paint("faint", f"{'':{margin}} in {f'cell {source.cell}' if source.cell else source.path}:")
            previous = source
        line, column = source.line(number), shown[source, number] - 1
        start = max(column - _WIDTH // 3, 0) if len(line) > _WIDTH and column > _WIDTH // 2 else 0
        lead, rest = "..." * bool(start), "..." * (len(line) > start + _WIDTH)
        yield f"{paint('faint', f'{number:{margin}} |')} {lead}{printable(line[start : start + _WIDTH])}{rest}".rstrip()
        if (source, number) == (marked.source, wording.line_of(marked)):
            indent = " " * _width(lead + line[start:column])
            carets = "^" * max(_width(_first_line(marked)[: start + _WIDTH - column]), 1)
            yield f"{paint('faint', ' ' * margin + ' |')} {indent}{paint('wrong', f'{carets} {step.hint}'.rstrip())}"


def _first_line(span: Span) -> str:
    return span.text.partition("\n")[0].rstrip()


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
