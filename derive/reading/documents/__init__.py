"""Files and text to a `Document`: prose, formulas in canonical tokens, and the breaks between them."""

import re
from pathlib import Path
from typing import BinaryIO

from derive.reading.blocks import Block, ReadError, Source, Token
from derive.reading.documents import limits, project
from derive.reading.documents.builder import Builder, Reading
from derive.reading.documents.inputs import OUTSIDE, Inputs
from derive.reading.documents.lexer import whole
from derive.reading.documents.macros import Macros
from derive.reading.documents.memory import Memory
from derive.reading.documents.project import Project
from derive.reading.documents.sources import SUFFIXES, Format, cells_of, load, load_stream, source_of
from derive.reading.documents.tex import read_definitions, read_tex
from derive.reading.documents.text import keyboard_formula, read_declarations, read_plain
from derive.reading.documents.variants import told_apart, variants_apart

__all__ = [
    "SUFFIXES",
    "TEXT",
    "Format",
    "Memory",
    "Reading",
    "read_file",
    "read_maths",
    "read_prose",
    "read_stream",
    "read_text",
    "told_apart",
]

TEXT = "<text>"  # the name of what comes from no file
_TELLS: tuple[tuple[Format, str], ...] = (
    ("ipynb", r'\A\s*\{\s*"(?:cells|metadata|nbformat)"'),
    ("tex", r"^[ \t]*\\(?:documentclass|begin\{document\})"),
    ("md", r"^```|^#{1,6} (?s:.*)\$|<!--|\A---\n"),
    ("tex", r"\\(?:(?:sub)*section|item|usepackage|input)\b|^[ \t]*(?:%|\\(?:re)?newcommand|\\def\b)"),
    ("md", r"\$\$"),
    ("tex", r"\\begin\{(?!.?matrix|cases)|\\\[|\\\(|\$[^$]+\$"),
)


def read_file(
    path: Path,
    format: Format | None = None,
    *,
    preamble: Path | None = None,
    root: Path | None = None,
    unsaved: str | None = None,
    memory: Memory | None = None,
) -> Reading:
    """Read a file, in the format that its suffix names or else that its text suggests.

    It may input text from its own folder, or from any folder in `root`. `unsaved` is its text in an editor,
    and the same `memory` for each version saves some of the work.
    """
    told, format = format, format or SUFFIXES.get(path.suffix.lower())
    limit = limits.NOTEBOOK_BYTES if format == "ipynb" else limits.FILE_BYTES
    text = load(path, limit) if unsaved is None else unsaved
    if format == "txt" and not told and re.search(r"\$\$|\\begin\{(?:document|align|equation)|\\\[", text):
        format = None
    return _read(text, format, str(path), preamble, root, memory, on_disk=True)


def read_text(
    text: str,
    format: Format | None = None,
    *,
    path: str = TEXT,
    preamble: Path | None = None,
    root: Path | None = None,
    memory: Memory | None = None,
) -> Reading:
    """Read text, guessing its format if none is given. What it inputs is looked for beside `path`."""
    return _read(text, format, path, preamble, root, memory, on_disk=False)


def read_stream(stream: BinaryIO, path: str, *, preamble: Path | None = None, root: Path | None = None) -> Reading:
    return read_text(load_stream(stream, path, limits.NOTEBOOK_BYTES), path=path, preamble=preamble, root=root)


def read_maths(text: str) -> tuple[Token, ...]:
    """The tokens of one formula in LaTeX, keyboard maths or a mix, with or without delimiters."""
    source = source_of(text, "<formula>")
    span = whole(source)
    if found := re.fullmatch(r"\s*\\\[(.*)\\\]\s*", source.text, re.DOTALL):
        span = span._replace(start=found.start(1), end=found.end(1))
    maths = keyboard_formula(span, Macros(), display=True)
    if maths.problem:
        raise ReadError(maths.problem)
    for variant, letter in sorted(variants_apart([maths.tokens])):
        raise ReadError(f"{letter} is also written with {variant} here: use one spelling, or two different letters")
    return maths.tokens


def read_prose(text: str) -> tuple[Block, ...]:
    """The blocks of a text of declarations, such as `X in R^(n x d), A is symmetric, 0 < p < 1`.

    For a document that uses both `\\phi` and `\\varphi`, pass the result through `told_apart`.
    """
    builder = Builder()
    read_declarations(whole(source_of(text, "<assume>")), builder)
    return builder.document().blocks


def _read(
    text: str,
    format: Format | None,
    path: str,
    preamble: Path | None,
    root: Path | None,
    memory: Memory | None,
    on_disk: bool,
) -> Reading:
    format = format or next((name for name, tell in _TELLS if re.search(tell, text[:20_000], re.MULTILINE)), "txt")
    if format not in SUFFIXES.values():
        raise ReadError(f"unknown format {format!r}: use tex, md, txt or ipynb")
    builder = Builder(memory)
    if memory:
        memory.start_reading()
    if preamble:  # the user's own file, which may input any other
        read_definitions(preamble, builder, Inputs(preamble.parent, Project(Path(project.real(preamble).anchor), True)))
    source = Source(path, "") if format == "ipynb" else source_of(text, path)
    builder.sources.append(source)
    if format == "tex":
        main = _read_main(source, root, builder) if on_disk else None
        read_tex(source, builder, main or Inputs(Path(path).parent, Project.of(Path(path), root)))
    elif format == "txt":
        read_plain(source, builder)
    else:
        from derive.reading.documents.markdown import read_markdown  # markdown-it is slow to load

        builder.sources += cells_of(text, path) if format == "ipynb" else []
        for cell in builder.sources[format == "ipynb" :]:
            read_markdown(cell, builder)
    return builder.document()


def _read_main(chapter: Source, root: Path | None, builder: Builder) -> Inputs | None:
    """Load the macros in force where the main file includes a chapter, and return the chapter's `Inputs`.

    A main file that does not include the chapter is used only if the chapter names it, and may input it.
    """
    path, named = Path(chapter.path), project.named_main(chapter)
    own = Project.of(path, root)
    for main in filter(None, (project.includer(chapter), named)):
        is_named = main is named and (own.holds(main) or own.shares(main))
        if not is_named and not project.real(path.parent).is_relative_to(project.real(main.parent)):
            continue
        inputs = Inputs(main.parent, own if is_named else Project.of(main, root), stop_at=project.real(path))
        trial = Builder()
        trial.macros = builder.macros.copy()
        try:
            read_definitions(main, trial, inputs)
        except ReadError as error:
            trial.note(str(error))
        if inputs.stopped or is_named:
            builder.macros = trial.macros
            builder.files |= trial.files
            builder.notes |= trial.notes
            builder.blocks += trial.assumptions
            builder.assumptions += trial.assumptions
            return Inputs(main.parent, inputs.project)
    if named:
        builder.note(f"the macros of the main file that it names were not read: {OUTSIDE}")
    return None
