"""The report for a terminal."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from derive.checking.verdicts import Code, Step
from derive.output.reports import wording
from derive.output.reports.classes import SIGNS, Cell, ClassTable
from derive.output.reports.files import Files, answers_of, by_document, exit_status, steps_of, verdict_counts
from derive.output.terminal import printable
from derive.reading.blocks import Source, Span

_STYLES = {"wrong": "1;31", "error": "1;31", "undecided": "33", "note": "36", "fine": "32", "bold": "1", "faint": "2"}
_STYLES |= {"matches": "32", "differs": "1;31", "missing": "2"}
_WIDTH = 110  # of a quoted line
_LINES = 3  # quoted from each side
_FEW = 8  # undecided steps in a document; more are grouped by cause

Paint = Callable[[str, str], str]


def as_text(files: Files, colour: bool = False, every: bool = False) -> str:
    """The wrong steps, each document's undecided steps and notes, any answers, and the totals. `every` lists all."""

    def paint(style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{printable(text)}\x1b[0m" if colour else printable(text)

    lines = [line for step in steps_of(files) if step.verdict == "wrong" for line in _step(step, paint)]
    for document in by_document(files):
        undecided = [step for step in steps_of(document) if step.verdict == "undecided"]
        if every or len(undecided) <= _FEW:
            lines += (line for step in undecided for line in _step(step, paint))
        else:
            lines += _by_cause(undecided, document[0].path, paint)
        for file in document:
            if file.error:
                lines.append(_entry(file.path, "error", file.error, paint))
            for text, span, _ in wording.remarks(file, every):
                lines.append(_entry(wording.place(span) if span else file.path, "note", text, paint))
    if lines and lines[-1]:
        lines.append("")
    if answers_of(files):
        table = ClassTable(files)
        lines += [*_mistakes(table, paint), *_table(table, paint), ""]
    counts = verdict_counts(files)
    sure = exit_status(files, strict=True) == 0 and (counts.total() > counts["given"] or answers_of(files))
    style = "wrong" if exit_status(files) else "fine" if sure else "undecided"
    return "\n".join([*lines, paint(style, wording.summary(files))])


def _entry(place: str, kind: str, text: str, paint: Paint) -> str:
    return f"{paint('bold', place + ':')} {paint(kind, kind + ':')} {printable(text)}"


def _step(step: Step, paint: Paint) -> Iterator[str]:
    yield _entry(wording.place(step.sign), step.verdict, wording.message(step), paint)
    details = wording.details(step)
    if step.verdict == "wrong":
        yield from _quotation(step, paint)
        details = [*details[bool(step.hint) :], ""]
    yield from (detail and f"   {printable(detail)}" for detail in details)


def _by_cause(steps: Sequence[Step], path: str, paint: Paint) -> Iterator[str]:
    """For each cause, commonest first: its first step in full, and the line numbers of the others."""
    causes: dict[Code, list[Step]] = defaultdict(list)
    for step in steps:
        causes[step.code].append(step)
    for first, *others in sorted(causes.values(), key=len, reverse=True):
        yield from _step(first, paint)
        if others:
            where = wording.lines((step.sign for step in others), first.sign.source, every=False)
            yield paint("faint", f"   and {len(others)} more{f' ({first.code})' * bool(first.code)}: {where}")
    if len(causes) < len(steps):
        grouped = f"{len(steps)} undecided steps are grouped by cause; `derive check --all` lists each"
        yield _entry(path, "note", grouped, paint)


def _mistakes(table: ClassTable, paint: Paint) -> Iterator[str]:
    """For each problem, each wrong answer once with the files that give it; then the answers that are undecided."""

    def where(cell: Cell) -> str:
        given, step = cell.answer.given, cell.answer.wrong_step
        place = wording.place(given.span) if given else table.files[cell.row].path
        return place + (f" ({wording.first_wrong(step)})" if step else "")

    for column in (column for column in table.columns if column.mistakes or column.undecided):
        expected = " and ".join(quote.text for quote in column.cells[0].answer.expected)
        yield paint("bold", f"problem {column.problem}") + printable(expected and f": the solutions have {expected}")
        for letter, group in column.mistakes.items():
            answer = group[0].answer
            quoted = answer.given.text[: 2 * _WIDTH] if answer.given else ""
            yield f"   {paint('differs', SIGNS['differs'] + letter)} {printable(quoted)}"
            yield from (f"      {printable(line)}" for line in (*wording.answer_details(answer), *map(where, group)))
        for cell in column.undecided:
            why = cell.answer.message and f": {cell.answer.message}"
            yield f"   {paint('undecided', SIGNS['undecided'])}  {printable(where(cell) + why)}"
        yield ""


def _table(table: ClassTable, paint: Paint) -> Iterator[str]:
    margin = max(map(_width, (*table.names, "matches")))
    widths = [max(len(column.problem), len(str(len(table.files))), 3) for column in table.columns]

    def row(name: str, cells: Sequence[tuple[str, str]]) -> str:
        padded = (
            paint(style, text) + " " * (width - len(text)) for (style, text), width in zip(cells, widths, strict=True)
        )
        return "  ".join([printable(name) + " " * (margin - _width(name)), *padded]).rstrip()

    yield row("", [("bold", column.problem) for column in table.columns])
    for at, name in enumerate(table.names):
        yield row(name, [(column.cells[at].answer.verdict, column.sign(at)) for column in table.columns])
    if len(table.files) > 1:
        yield row("matches", [("bold", str(column.counts["matches"])) for column in table.columns])
    yield paint("faint", "   ".join(f"{sign} {verdict}" for verdict, sign in SIGNS.items()))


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
