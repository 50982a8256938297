"""A class's answers in HTML: the table, the mistakes made in each problem, and a card for each answer."""

from collections.abc import Iterator, Mapping, Sequence

from derive.answers.verdicts import Answer, Quote
from derive.output.reports import wording
from derive.output.reports.classes import SIGNS, Cell, ClassTable, Column
from derive.output.reports.files import Files
from derive.output.reports.mathml import escaped, typeset


def heading(files: Files, table: ClassTable) -> str:
    title = f"{wording.count(len(table.files), 'submission')}, {wording.count(len(table.columns), 'problem')}"
    return f'<h1>{title}</h1><p class="totals">{wording.summary(files)}</p>'


def class_table(table: ClassTable) -> str:
    columns = list(enumerate(table.columns))
    heads = "".join(f'<th scope="col"><a href="#problem-{at}">{escaped(each.problem)}</a></th>' for at, each in columns)
    shares = "".join(f"<td>{column.counts['matches']}</td>" for column in table.columns)
    rows = []
    for row, (name, file) in enumerate(zip(table.names, table.files, strict=True)):
        cells = "".join(_cell(at, column, row) for at, column in columns)
        count = sum(answer.verdict == "matches" for answer in file.answers)
        head = f'<th scope="row"><a href="#answers-{row}">{escaped(name)}</a></th>'
        rows.append(f'<tr id="row-{row}">{head}{cells}<td>{count}</td></tr>')
    legend = " ".join(f'<span class="{verdict}">{sign} {verdict}</span>' for verdict, sign in SIGNS.items())
    return (
        f'<p class="totals legend">{legend} Wrong answers with the same letter are equal.</p>'
        f'<table class="class"><thead><tr><th scope="col">file</th>{heads}<th scope="col">✓</th></tr>'
        f'<tr><th scope="row">✓ of {len(rows)}</th>{shares}<td></td></tr></thead><tbody>{"".join(rows)}</tbody></table>'
    )


def _cell(at: int, column: Column, row: int) -> str:
    answer = column.cells[row].answer
    title = escaped(f"{answer.problem} {answer.verdict}" + (f": {answer.given.text[:200]}" if answer.given else ""))
    return f'<td class="{answer.verdict}"><a href="#answer-{row}-{at}" title="{title}">{column.sign(row)}</a></td>'


def mistakes(table: ClassTable) -> Iterator[str]:
    for at, column in enumerate(table.columns):
        yield f'<h2 id="problem-{at}">Problem {escaped(column.problem)}</h2>'
        if expected := column.cells[0].answer.expected:
            yield f"<p>The solutions have {_typeset(expected)}</p>"
        yield f'<p class="totals">{wording.answer_totals(column.counts)}</p>'
        for letter, group in column.mistakes.items():
            answer = group[0].answer
            shown = f"<b>✗{letter}</b>, {wording.count(len(group), 'file')}: {_given(answer)}"
            lines = [shown, *map(escaped, wording.answer_details(answer)), _links(group, at)]
            yield f'<div class="card differs" id="mistake-{at}-{letter}">{"<br>".join(lines)}</div>'
        if column.undecided:
            yield f'<div class="card undecided"><b>? undecided</b>: {_links(column.undecided, at)}</div>'


def cards(table: ClassTable, row: int, anchors: Mapping[int, str]) -> Iterator[str]:
    """A card for each of one file's answers. `anchors` maps the `id` of each of its steps to its anchor on the page."""
    if len(table.files) > 1:
        yield f'<p class="totals back" id="answers-{row}"><a href="#row-{row}">↑ back to the class</a></p>'
    for at, column in enumerate(table.columns):
        answer = column.cells[row].answer
        where = f", {wording.lines([answer.given.span], answer.given.span.source)}: " if answer.given else ""
        lines = [f"<b>{escaped(answer.problem)} {answer.verdict}</b>{escaped(where)}{_given(answer)}"]
        if answer.expected and answer.given and answer.verdict != "matches":
            lines.append(f"the solutions have {_typeset(answer.expected)}")
        lines += map(escaped, wording.answer_details(answer))
        if len(group := column.mistakes.get(letter := column.letters.get(row, ""), ())) > 1:
            lines.append(
                f'<a href="#mistake-{at}-{letter}">the same as in {wording.count(len(group) - 1, "other file")}</a>'
            )
        if (step := answer.wrong_step) and id(step) in anchors:
            lines.append(f'<a href="#{anchors[id(step)]}">{escaped(wording.first_wrong(step))}</a>')
        yield f'<div class="card answer {answer.verdict}" id="answer-{row}-{at}">{"<br>".join(lines)}</div>'


def _given(answer: Answer) -> str:
    return _typeset([answer.given] if answer.given else [])


def _typeset(quotes: Sequence[Quote]) -> str:
    return " and ".join(typeset(quote.row, {}, None, True) for quote in quotes)


def _links(cells: Sequence[Cell], at: int) -> str:
    return ", ".join(f'<a href="#answer-{cell.row}-{at}">{escaped(cell.name)}</a>' for cell in cells)
