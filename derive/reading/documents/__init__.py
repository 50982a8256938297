"""Files and text to a `Document`: prose, formulas in canonical tokens, and the breaks between them."""

import re
from pathlib import Path
from typing import BinaryIO, Literal

from derive.reading.blocks import Block, ReadError, Source, Token
from derive.reading.documents import limits, project
from derive.reading.documents.builder import Builder, Reading
from derive.reading.documents.lexer import whole
from derive.reading.documents.macros import Macros
from derive.reading.documents.markdown import read_markdown
from derive.reading.documents.sources import cells_of, load, load_stream, source_of
from derive.reading.documents.tex import Inputs, read_definitions, read_tex
from derive.reading.documents.text import keyboard_formula, read_declarations, read_plain

__all__ = ["SUFFIXES", "Format", "Reading", "read_file", "read_maths", "read_prose", "read_stream", "read_text"]

Format = Literal["tex", "md", "txt", "ipynb"]
SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".tex", ".ltx", ".latex", ".rnw"), "tex"),
    **dict.fromkeys((".md", ".markdown", ".qmd", ".rmd", ".myst", ".mdx"), "md"),
    ".txt": "txt",
    ".ipynb": "ipynb",
}
_TELLS: tuple[tuple[Format, str], ...] = (
    ("ipynb", r'\A\s*\{\s*"(?:cells|metadata|nbformat)"'),
    ("tex", r"^[ \t]*\\(?:documentclass|begin\{document\})"),
    ("md", r"^```|^#{1,6} (?s:.*)\$|<!--|\A---\n"),
    ("tex", r"\\(?:(?:sub)*section|item|usepackage|input)\b|^[ \t]*(?:%|\\(?:re)?newcommand|\\def\b)"),
    ("md", r"\$\$"),
    ("tex", r"\\begin\{(?!.?matrix|cases)|\\\[|\\\(|\$[^$]+\$"),
)


def read_file(path: Path, format: Format | None = None, *, preamble: Path | None = None) -> Reading:
    """Read a file, in the format that its suffix names or else that its text suggests."""
    told, format = format, format or SUFFIXES.get(path.suffix.lower())
    text = load(path, limits.NOTEBOOK_BYTES if format == "ipynb" else limits.FILE_BYTES)
    if format == "txt" and not told and re.search(r"\$\$|\\begin\{(?:document|align|equation)|\\\[", text):
        format = None
    return _read(text, format, str(path), preamble, on_disk=True)


def read_text(
    text: str, format: Format | None = None, *, path: str = "<text>", preamble: Path | None = None
) -> Reading:
    """Read text, guessing its format if none is given. What it inputs is looked for beside `path`."""
    return _read(text, format, path, preamble, on_disk=False)


def read_stream(stream: BinaryIO, path: str, *, preamble: Path | None = None) -> Reading:
    return read_text(load_stream(stream, path, limits.NOTEBOOK_BYTES), path=path, preamble=preamble)


def read_maths(text: str) -> tuple[Token, ...]:
    """One formula: LaTeX, keyboard maths or a mix, with or without delimiters."""
    source = source_of(text, "<formula>")
    span = whole(source)
    if found := re.fullmatch(r"\s*\\\[(.*)\\\]\s*", source.text, re.DOTALL):
        span = span._replace(start=found.start(1), end=found.end(1))
    maths = keyboard_formula(span, Macros(), display=True)
    if maths.problem:
        raise ReadError(maths.problem)
    return maths.tokens


def read_prose(text: str) -> tuple[Block, ...]:
    """Declarations, such as `X in R^(n x d), A is symmetric, 0 < p < 1`."""
    builder = Builder()
    read_declarations(whole(source_of(text, "<assume>")), builder)
    return builder.document().blocks


def _read(text: str, format: Format | None, path: str, preamble: Path | None, on_disk: bool) -> Reading:
    format = format or next((name for name, tell in _TELLS if re.search(tell, text[:20_000], re.MULTILINE)), "txt")
    if format not in SUFFIXES.values():
        raise ReadError(f"unknown format {format!r}: use tex, md, txt or ipynb")
    builder = Builder()
    if preamble:
        read_definitions(preamble, builder, Inputs(preamble.parent))
    source = Source(path, "") if format == "ipynb" else source_of(text, path)
    builder.sources.append(source)
    if format == "ipynb":
        builder.sources += cells_of(text, path)
        for cell in builder.sources[1:]:
            read_markdown(cell, builder)
    elif format == "tex":
        main = project.main_file(source) if on_disk else None
        if main:
            _read_main(main, Path(path), builder)
        read_tex(source, builder, Inputs((main or Path(path)).parent))
    else:
        (read_markdown if format == "md" else read_plain)(source, builder)
    return builder.document()


def _read_main(main: Path, chapter: Path, builder: Builder) -> None:
    """Take the macros that are in force where the main file includes the chapter."""
    try:
        read_definitions(main, builder, Inputs(main.parent, stop_at=project.real(chapter)))
    except ReadError as error:
        builder.note(str(error))
