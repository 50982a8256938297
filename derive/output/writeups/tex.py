"""A page as LaTeX that needs only the packages of a minimal TeX installation."""

import re
import textwrap
from collections.abc import Iterator

from derive.output.writeups.layout import LINE, NARROW, align
from derive.output.writeups.page import (
    Block,
    Display,
    DisplayRow,
    Figure,
    Heading,
    Listing,
    Page,
    Paragraph,
    TableBlock,
    convert,
    wrap,
)
from derive.reading.names import GREEK

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=1in]{geometry}
\usepackage{amsmath,amssymb,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5\baselineskip}
\setlength{\emergencystretch}{3em}
\addtolength{\jot}{2pt}
\allowdisplaybreaks[1]
\makeatletter\@beginparpenalty=10000\makeatother % keep a table or listing with its lead-in
\begin{document}
"""
_STRETCH = "\\setlength{\\emergencystretch}{3em} % lets a line of prose make room for a formula\n"
_CODE_COLUMNS_PER_EM = 2.08
_TALL = re.compile(r"\\(?:sum|prod|frac)")
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {letter: rf"$\{name}$" for name, letter in GREEK.items()}
)


def prose(text: str) -> str:
    escaped = convert(text, lambda words: words.translate(_ESCAPES), lambda maths: f"${maths}$")
    return re.sub(r"\b(i\.i\.d\.) (?=[a-zA-Z$])", r"\1\\ ", escaped)


def reason(row: DisplayRow) -> str:
    r"""A row's reason as LaTeX. Tall formulas get `\textstyle`, or amsmath would set them at display size."""
    return prose(
        convert(row.reason, str, lambda maths: rf"$\textstyle {maths}$" if _TALL.search(maths) else f"${maths}$")
    )


def document(page: Page, name: str = "") -> str:
    """A file that compiles alone. With a `name`, it includes the figures that lie beside it."""
    return located(page, name)[0]


def located(page: Page, name: str = "figure") -> tuple[str, dict[int, DisplayRow]]:
    """The document, and a map from its line numbers, counted from 1, to the rows on them."""
    lines = [*_PREAMBLE.splitlines(), rf"\section*{{{prose(page.title)}}}"]
    rows: dict[int, DisplayRow] = {}
    for text, row in _body(page, name, LINE):
        for line in text.split("\n"):
            lines.append(line)
            if row:
                rows[len(lines)] = row
    return "\n".join([*lines, r"\end{document}", ""]), rows


def fragment(page: Page) -> str:
    """Text to paste into a document that loads amsmath and amssymb. It fits the margins of a default article."""
    return _STRETCH + "".join(text + "\n" for text, _ in _body(page, "", NARROW)).lstrip()


def _body(page: Page, name: str, room: float) -> Iterator[tuple[str, DisplayRow | None]]:
    previous: Block | None = None
    for block in page.blocks:
        if isinstance(block, Display):
            yield r"\begin{align*}", None
            written = align(block.rows, [reason(row) for row in block.rows], room)
            for text, row in zip(written, block.rows, strict=True):
                yield text + ("" if row is block.rows[-1] else r" \\"), row
            yield r"\end{align*}", None
        elif isinstance(block, Figure):
            if name:
                yield "\n" + _figure(block, page.file_of(block, name)), None
        else:
            runs_on = isinstance(block, TableBlock | Listing) or isinstance(previous, Display | Heading)
            runs_on = runs_on and not isinstance(block, Heading)
            yield ("" if runs_on else "\n") + _text(block, room), None
        previous = block


def _text(block: Heading | Paragraph | TableBlock | Listing, room: float) -> str:
    match block:
        case Heading(text):
            return rf"\subsection*{{{prose(text)}}}"
        case Paragraph(text):
            return wrap(prose(text), 110)
        case Listing(code):
            columns = int(_CODE_COLUMNS_PER_EM * room)
            lines = [textwrap.fill(line, columns, subsequent_indent=" " * 8) for line in code.splitlines()]
            body = "\n".join(lines).replace(r"\end{", r"\end {")
            return f"\\begin{{small}}\\begin{{verbatim}}\n{body}\n\\end{{verbatim}}\n\\end{{small}}"
    header, *rows = [" & ".join(map(_cell, row)) + r" \\" for row in (block.header, *block.rows)]
    opening = rf"\begin{{center}}\renewcommand{{\arraystretch}}{{1.5}}\begin{{tabular}}{{{'l' * len(block.header)}}}"
    return "\n".join([opening, header + r" \hline", *rows, r"\end{tabular}\end{center}"])


def _cell(text: str) -> str:
    return re.sub(r"^(?=[\[*])", "{}", prose(text))  # `\\` would take these as its own arguments


def _figure(figure: Figure, file: str) -> str:
    picture = rf"\includegraphics[width=0.6\linewidth]{{{file}}}"
    caption = rf"{{\small {prose(figure.caption)}}}"
    return f"\\IfFileExists{{{file}}}{{\\begin{{center}}\n{picture} \\\\*\n{caption}\n\\end{{center}}}}{{}}"
