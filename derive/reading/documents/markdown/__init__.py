"""Markdown and its dialects: Jupyter, Quarto, R Markdown, MyST, MkDocs, Jekyll and GitHub."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from markdown_it.token import Token as Block

from derive.reading.blocks import Maths, Source, Span
from derive.reading.documents.builder import MARKER, Builder
from derive.reading.documents.canonical import signs
from derive.reading.documents.containers import Container, kind_of
from derive.reading.documents.lexer import lex
from derive.reading.documents.markdown.escapes import unescaped, without_guards
from derive.reading.documents.markdown.inline import DEFINES, Piece, Scanner, without_markup
from derive.reading.documents.markdown.structure import blocks, directive_name, front_matter_end, options_end
from derive.reading.documents.tex import read_formula, read_raw
from derive.reading.documents.text import obey

_NUMBER = re.compile(r" *\(([\w:-]+)\) *$", re.MULTILINE)
_DISPLAY_LINE = re.compile(r"^\s*(?:\$\$|\.\. math::)", re.MULTILINE)
_PICTURE = re.compile(
    r"""(?:\]\(<?|src=["']|\} +|^\[[^\]\n]{1,99}\]: +)([^\n()"'<>$]{1,300}\.[A-Za-z]\w{2,3})\b""", re.MULTILINE
)
_STRUCK = re.compile(
    r"(?<!~)~~(?![\s~])(?:(?!\n\n)[^~]|~(?!~)){1,2000}?~~|<(s|del|strike)>.{1,2000}?</\1>", re.DOTALL | re.IGNORECASE
)


def read_markdown(source: Source, builder: Builder) -> None:
    depth = len(builder.containers.stack)
    _MarkdownReader(source, builder).read()
    builder.boundary("paragraph")
    marked = [at for at, container in enumerate(builder.containers.stack) if at >= depth and container.key[:1] == ":"]
    if marked:  # a fence does not outlast its cell
        builder.containers.close_from(marked[0])


class _MarkdownReader:
    """Reads one Markdown file or cell into a `Builder`."""

    def __init__(self, source: Source, builder: Builder) -> None:
        self.source, self.builder = source, builder
        self.body = front_matter_end(source.text)
        self.text = re.sub(r"[^\n]", " ", source.text[: self.body]) + without_guards(source.text[self.body :])
        self.scanner = Scanner(self.text)
        self.quotes = 0  # how many block quotes are open
        self.keys: list[str] = []  # of the open lists, tables and admonitions

    def read(self) -> None:
        for found in re.finditer(rf"{DEFINES}[^\n]*\}}", self.source.text[: self.body]):  # for LaTeX or MathJax
            self.formula(found.span(), found.span(), False)
        for name in _PICTURE.findall(self.text):
            self.builder.picture(name.replace("%20", " "))
        self.builder.struck += (self.span(found.span()) for found in _STRUCK.finditer(self.text))
        for block in blocks(self.scanner):
            if handler := _BLOCKS.get(block.type):
                handler(self, block)

    def span(self, bounds: tuple[int, int]) -> Span:
        return Span(self.source, *bounds)

    def lines(self, block: Block, skip: int = 0, count: int | None = None) -> tuple[int, int]:
        """The bounds of a block's lines, or of `count` of them after the first `skip`."""
        first, after = block.map or (0, 1)
        last = after if count is None else first + skip + count
        start = min(self.source.offset(first + skip + 1), len(self.text))
        return start, max(self.source.offset(last + 1) - 1, start)

    def write(self, start: int, end: int, pieces: Sequence[Piece] | None = None) -> None:
        """Add running text and its formulas to the builder."""
        for piece in self.scanner.within(start, end) if pieces is None else pieces:
            self.prose(start, piece.start)
            _PIECES[piece.kind](self, piece)
            start = piece.end
            if piece.kind == "display" and (number := _NUMBER.match(self.text, start)):
                self.builder.label(number[1])
                start = number.end()
        self.prose(start, end)

    def prose(self, start: int, end: int) -> None:
        text, span = self.text[start:end], Span(self.source, start, end)
        if "=" in text:
            self.builder.undelimited(span)
        self.builder.prose(without_markup(re.sub(r"\n[ \t>]*", "\n", text) if self.quotes else text), span)

    def formula(self, inner: tuple[int, int], outer: tuple[int, int], display: bool) -> None:
        tokens = unescaped(self.span(inner))
        if self.quotes:
            margins = re.compile(rf"\n(?:[ \t]*>){{1,{self.quotes}}}").finditer(self.text, *inner)
            marks = {at for margin in margins for at in range(*margin.span())}
            tokens = [token for token in tokens if token.text != ">" or token.span.start not in marks]
        read_formula(tokens, self.builder, display, self.span(outer))

    # Blocks. `_BLOCKS` below says which type of token has which method.

    def paragraph(self, block: Block) -> None:
        start, end = block.meta["span"]
        self.write(start, end, block.meta["pieces"])
        self.builder.boundary("paragraph")

    def heading(self, block: Block) -> None:
        start, end = self.lines(block, count=1)
        if block.markup[0] == "#":
            start = self.text.index(block.markup, start) + len(block.markup)
        title = without_markup(self.text[start:end]).strip("#> \t")
        if not self.builder.just_opened(marked=True) or MARKER.match(title):  # else it is the name of a theorem
            self.builder.heading(int(block.tag[1]), title)
        if re.search(r"\$|\\\(|derive:", self.text[start:end]):
            self.write(start, end)
            self.builder.boundary("paragraph")

    def quote(self, block: Block) -> None:
        self.quotes += block.nesting

    def open(self, block: Block) -> None:
        """Open a list, a table or a MkDocs admonition."""
        self.keys.append(f"{block.type} {len(self.keys)}")
        is_admonition = block.type == "admonition_open"
        self.builder.open(Container(_kind_in(block.info) if is_admonition else "list", self.keys[-1]))
        if is_admonition and "$" in block.info:
            self.write(*self.lines(block, count=1))
            self.builder.boundary("paragraph")

    def close(self, _: Block) -> None:
        self.builder.close(self.keys.pop())

    def item(self, block: Block) -> None:
        self.builder.item(block.info)

    def row(self, block: Block) -> None:
        self.builder.item()
        self.write(*self.lines(block))

    def div(self, block: Block) -> None:
        info = self.span(block.meta["info"])
        name = directive_name(info.text)
        kind = _kind_in(info.text)
        if kind == "exercise" and not name.endswith("-end"):
            self.builder.problem("Exercise")
        if name.endswith("-start"):  # what it holds stands between two directives
            self.builder.open(Container(kind, kind))
        elif name.endswith("-end"):
            self.builder.close(kind)
        self.builder.open(Container("" if name.endswith(("-start", "-end")) else kind, ":::"))
        if "$" in info.text:
            self.write(info.start + info.text.find("} ") + 1, info.end)
            self.builder.boundary("paragraph")

    def end_div(self, _: Block) -> None:
        self.builder.close(":::")

    def fence(self, block: Block) -> None:
        name, argument = directive_name(block.info), block.info.partition("}")[2].strip()
        (start, head), (_, end) = self.lines(block, count=1), self.lines(block)
        outer = self.text.index(block.markup, start), end
        rows = block.content.count("\n") + (block.content[-1:] not in ("", "\n"))
        last = self.lines(block, 1, rows)[1] if rows else head
        body = min(options_end(self.text, head), last) if block.info.lstrip().startswith("{") else head
        if name == "math":
            self.formula((self.text.index("}", start) + 1 if argument else body, last), outer, True)
            if label := re.search(r"(?:label|name): *(\S+)", self.text[head:body]):
                self.builder.label(label[1])
            return
        if name in ("=latex", "=tex") or (name, argument) == ("raw", "latex"):
            read_raw(self.span((body, last)), self.builder)
        elif name == "include":
            self.include(Piece("include", *outer, (head - len(block.info.partition("}")[2]), head)))
        elif _DISPLAY_LINE.search(block.content) or (last == end and "$" in block.content):
            if last == end or re.search(rf"(?m)^{block.markup}[\w{{]", block.content):
                self.builder.note("this code fence is never closed, so what follows it was not read", self.span(outer))
            elif block.info.lstrip().startswith("{") and not name.startswith("code"):
                self.builder.note(f"the formulas in this {{{name[:40]}}} block were not read", self.span(outer))
        self.builder.boundary("paragraph")

    # Pieces of a paragraph. `_PIECES` below says which kind has which method.

    def maths(self, piece: Piece) -> None:
        self.formula(piece.inner, (piece.start, piece.end), piece.kind == "display")

    def unclosed(self, piece: Piece) -> None:
        span, opener = self.span((piece.start, piece.end)), self.span(piece.inner).text
        self.builder.maths(Maths(signs(lex(span)), span, True, problem=f"{opener} is never closed"))

    def include(self, piece: Piece) -> None:
        name = self.span(piece.inner).text.strip(" \"'")
        text = f"{name} was not read: what Markdown includes is checked only as a file of its own"
        self.builder.note(text, self.span(piece.inner), Path(self.source.path).parent / name)

    def begin(self, piece: Piece) -> None:
        """Open a LaTeX environment or an HTML `div`."""
        text = self.span(piece.inner).text
        if text.startswith("<"):
            classes = re.search(r"""class=["']([^"']*)""", text)
            self.builder.open(Container(_kind_in(classes[1]) if classes else "", "</div>"))
        elif kind := kind_of(text):
            self.builder.open(Container(kind, text))


def _kind_in(info: str) -> str:
    """The kind of block that a fence names: `{prf:lemma}`, `{#thm-x}`, `{.proof}`, `{admonition} Example 2`."""
    info = re.sub(r"""^\s*(?:\{admonition\}|\w+ (?=")|.*\btitle=)\W*(?=(?:Ex|Pro|Sol|Def|The|Lem))|\bprf:""", "", info)
    names = re.findall(r"(?:^\W*|(?<=[ {])[.#])([A-Za-z]+)", info.partition("}")[0])
    return next(filter(None, map(kind_of, names)), "")


_BLOCKS: dict[str, Callable[[_MarkdownReader, Block], None]] = {
    name: handler
    for names, handler in (
        ("text", _MarkdownReader.paragraph),
        ("heading_open", _MarkdownReader.heading),
        ("blockquote_open blockquote_close", _MarkdownReader.quote),
        ("bullet_list_open ordered_list_open table_open admonition_open", _MarkdownReader.open),
        ("bullet_list_close ordered_list_close table_close admonition_close", _MarkdownReader.close),
        ("list_item_open", _MarkdownReader.item),
        ("tr_open", _MarkdownReader.row),
        ("div_open", _MarkdownReader.div),
        ("div_close", _MarkdownReader.end_div),
        ("fence colon_fence", _MarkdownReader.fence),
    )
    for name in names.split()
}
_PIECES: dict[str, Callable[[_MarkdownReader, Piece], None]] = {
    "formula": _MarkdownReader.maths,
    "display": _MarkdownReader.maths,
    "definition": _MarkdownReader.maths,
    "unclosed": _MarkdownReader.unclosed,
    "include": _MarkdownReader.include,
    "begin": _MarkdownReader.begin,
    "end": lambda reader, piece: reader.builder.close(reader.span(piece.inner).text),
    "directive": lambda reader, piece: obey(reader.span(piece.inner), reader.builder),
    "label": lambda reader, piece: reader.builder.label(reader.span(piece.inner).text),
    "reference": lambda reader, piece: reader.builder.prose(f"({reader.span(piece.inner).text})"),
    "escape": lambda reader, piece: reader.builder.prose(reader.span(piece.inner).text.replace("\\", " ")),
    "hidden": lambda reader, piece: None,
}
