"""The report as one self-contained HTML page: each document typeset, with its verdicts in place."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from importlib import resources

from derive.checking.verdicts import Step
from derive.output.reports import class_page, wording
from derive.output.reports.classes import ClassTable
from derive.output.reports.files import Files, by_document, steps_of
from derive.output.reports.mathml import escaped, typeset
from derive.reading.blocks import Block, Break, Maths, Prose, Source, Span, Token
from derive.reading.documents import TEXT

# Worst first. Each has a sign as well as a colour.
_SIGNS = {"wrong": "✗", "undecided": "?", "tested": "✓", "proved": "✓", "given": "·"}


def as_page(files: Files) -> str:
    title = files[0].path if len(by_document(files)) == 1 else wording.count(len(files), "file")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<title>derive check: {escaped(title)}</title></head>\n"
        f'<body class="derive-page">{as_fragment(files)}</body></html>\n'
    )


def as_fragment(files: Files, prefix: str = "file") -> str:
    """The report as an HTML element. `prefix` starts its anchors, so that several reports can share a page."""
    documents = by_document(files)
    parts = [f"<style>{resources.files(__package__).joinpath('page.css').read_text(encoding='utf-8')}</style>"]
    table = ClassTable(files)
    if len(table.files) > 1:
        parts += [class_page.heading(files, table), class_page.class_table(table), *class_page.mistakes(table)]
    elif len(files) > 1:
        parts += [f"<h1>{wording.summary(files)}</h1>", _table(documents, prefix)]
    parts += [_document(group, f"{prefix}-{number}", table) for number, group in enumerate(documents)]
    return '<div class="derive-report">' + "\n".join(parts) + "</div>"


def _table(documents: list[Files], prefix: str) -> str:
    rows = ["<tr><th>file</th>" + "".join(f"<th>{verdict}</th>" for verdict in _SIGNS) + "</tr>"]
    for number, group in enumerate(documents):
        for file in group:
            counts = Counter(str(step.verdict) for step in file.steps)
            cells = "".join(f'<td class="{name if counts[name] else "none"}">{counts[name]}</td>' for name in _SIGNS)
            if file.error:
                cells = f'<td class="wrong" colspan="{len(_SIGNS)}">could not be read</td>'
            elif file.notes and not file.steps:
                cells = f'<td class="undecided" colspan="{len(_SIGNS)}">not read, or only in part</td>'
            rows.append(f'<tr><td><a href="#{prefix}-{number}">{escaped(file.path)}</a></td>{cells}</tr>')
    return f'<table class="files">{"".join(rows)}</table>'


def _document(files: Files, anchor: str, table: ClassTable) -> str:
    main, writer = files[0], _HtmlWriter(steps_of(files), anchor)
    parts = [f'<section id="{anchor}">' + f"<h1>{escaped(main.path)}</h1>" * (main.path != TEXT)]
    answers = class_page.cards(table, table.rows[id(main)], writer.anchors) if main.answers else ()
    if main.error:
        return "".join([*parts, f'<div class="card wrong">{escaped(main.error)}</div>', *answers, "</section>"])
    links = [
        f'<a class="wrong" href="#{writer.anchors[id(step)]}">✗ {escaped(writer.where(step))}</a>'
        for step in steps_of(files)
        if step.verdict == "wrong"
    ]
    parts.append(f'<p class="totals">{wording.summary(files)} {" ".join(links)}</p>')
    for file in files:
        for text, span, unread in wording.remarks(file, every=True):
            where = wording.place(span) if span and unread else file.path * (file is not main)
            parts.append(
                f'<div class="card{" undecided" * unread}">{escaped(where and f"{where}: ")}{escaped(text)}</div>'
            )
    return "\n".join([*parts, *answers, *writer.body(main.blocks), "</section>"])


class _HtmlWriter:
    def __init__(self, steps: Sequence[Step], anchor: str) -> None:
        self.anchors = {id(step): f"{anchor}-{number}" for number, step in enumerate(steps)}
        self.unshown = {id(step): step for step in steps}
        self.by_source: dict[Source, list[Step]] = defaultdict(list)  # each in the order of its signs
        for step in steps:
            self.by_source[step.sign.source].append(step)

    def body(self, blocks: Sequence[Block]) -> Iterator[str]:
        paragraph: list[str] = []
        cards: list[str] = []
        kind = ""
        for block in (*blocks, Break("paragraph")):
            if isinstance(block, Prose):
                paragraph.append(escaped(block.text))
            elif isinstance(block, Maths) and not block.display:
                steps = self.steps_at([block.span] if block.problem else [token.span for token in block.tokens])
                paragraph.append(_source(block) if block.problem else _formula(block.tokens, steps, False))
                paragraph.append(_badge(steps, words=False))
                cards += map(self.card, steps)
            elif block == Break("line"):
                paragraph += ["<br>"] * bool(paragraph)
            else:
                if paragraph:
                    yield f'<p class="{kind}">{"".join(paragraph).removesuffix("<br>")}</p>{"".join(cards)}'
                paragraph, cards, kind = [], [], "item" if isinstance(block, Break) and block.kind == "item" else ""
                if isinstance(block, Maths):
                    yield self.display(block)
                elif block.kind == "section":
                    yield f"<h{min(block.level + 1, 4)}>{escaped(block.title)}</h{min(block.level + 1, 4)}>"
        yield from map(self.card, self.unshown.values())

    def steps_at(self, spans: Sequence[Span]) -> list[Step]:
        """The steps, not yet shown, whose signs start within these spans."""
        found = []
        for source, start, end in spans:
            steps = self.by_source.get(source, [])
            first, last = (bisect_left(steps, at, key=lambda step: step.sign.start) for at in (start, end))
            found += [self.unshown.pop(id(step)) for step in steps[first:last] if id(step) in self.unshown]
        return found

    def display(self, maths: Maths) -> str:
        if maths.problem:
            return f"<p>{_source(maths)}</p>" + "".join(map(self.card, self.steps_at([maths.span])))
        rows = []
        for left, right in _rows(maths.tokens):
            steps = self.steps_at([token.span for token in left + right])
            sides = "".join(f"<span>{_formula(side, steps, True)}</span>" for side in (left, right))
            rows.append(f"{sides}<span>{_badge(steps, words=True)}</span>")
            rows += map(self.card, steps)
        return f'<div class="display">{"".join(rows)}</div>'

    def where(self, step: Step) -> str:
        source = step.sign.source
        if source.cell:
            return f"cell {source.cell}, line {step.line}"
        return f"{source.path}, line {step.line}" if len(self.by_source) > 1 else f"line {step.line}"

    def card(self, step: Step) -> str:
        if step.verdict not in ("wrong", "undecided"):
            return ""
        heading = f"<b>{step.verdict}</b>, {escaped(self.where(step))}: {escaped(wording.message(step))}"
        lines = "<br>".join([heading, *map(escaped, wording.details(step))])
        return f'<div class="card {step.verdict}" id="{self.anchors[id(step)]}">{lines}</div>'


def _source(maths: Maths) -> str:
    return f"<code>{escaped(maths.span.text[:500])}</code>"


def _formula(tokens: Sequence[Token], steps: Sequence[Step], display: bool) -> str:
    fault = next((step.fault for step in steps if step.fault), None)
    return typeset(tokens, {step.sign: step.verdict for step in steps}, fault, display) if tokens else ""


def _badge(steps: Sequence[Step], words: bool) -> str:
    verdicts = {str(step.verdict) for step in steps}
    worst = next((verdict for verdict in _SIGNS if verdict in verdicts), None)
    if worst is None or (worst == "given" and not words):
        return ""
    presumed = dict.fromkeys(f"; assumes {presumption}" for step in steps for presumption in step.assumes)
    title = escaped(worst + "".join(presumed))
    return f'<span class="badge {worst}" title="{title}">{_SIGNS[worst]}{f" {worst}" * words}</span>'


def _rows(tokens: Sequence[Token]) -> Iterator[tuple[list[Token], list[Token]]]:
    """Each row of a display: what stands before its first `&`, and the rest."""
    cells: list[list[Token]] = [[]]
    depth = 0
    for token in (*tokens, None):
        if token is None or (token.text == "\\\\" and not depth):
            if any(cells):
                yield (cells[0], cells[1]) if len(cells) == 2 else ([], cells[0])
            cells = [[]]
        elif token.text != "&" or depth:
            depth += token.text.startswith(("{", r"\begin{")) - token.text.startswith(("}", r"\end{"))
            cells[-1].append(token)
        elif len(cells) == 1:
            cells.append([])
        elif len(cells[1]) > 1 and cells[1][-1].text != r"\quad":
            cells[1].append(token._replace(text=r"\quad"))
