"""Files to text."""

import json
import re
from pathlib import Path
from typing import BinaryIO, Literal

from derive.reading.blocks import ReadError, Source
from derive.reading.documents import limits
from derive.reading.patterns import Lazy

Format = Literal["tex", "md", "txt", "ipynb"]
SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".tex", ".ltx", ".latex", ".rnw"), "tex"),
    **dict.fromkeys((".md", ".markdown", ".qmd", ".rmd", ".myst", ".mdx"), "md"),
    ".txt": "txt",
    ".ipynb": "ipynb",
}
# The other cells of a notebook that hold text: code under a cell magic, and raw cells with LaTeX.
_TEXT_CELLS = {"markdown": "", "code": r"\A%%(?:latex|markdown)\b", "raw": r"\$\$|\\\[|\\begin\{|\\newcommand"}
# One character for one, so that columns stay true.
_LOOKALIKES = Lazy("[\u2212\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000]")


def source_of(text: str, path: str, cell: int | None = None) -> Source:
    if len(text) > limits.FILE_BYTES:
        raise _too_large(path, limits.FILE_BYTES)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Source(path, _LOOKALIKES.sub(lambda found: "-" if found[0] == "\u2212" else " ", text), cell)


def decode(data: bytes, path: str) -> str:
    try:
        text: str | None = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = _in_another_encoding(data)
    if text and "\0" in text:
        raise ReadError(f"{path} is not a text file: it holds NUL bytes (UTF-16 needs a byte-order mark)")
    if text is None or data.startswith(b"%PDF-"):
        raise ReadError(f"{path} is not a text file in UTF-8, UTF-16 (with a byte-order mark) or Windows-1252")
    return text


def _in_another_encoding(data: bytes) -> str | None:
    from charset_normalizer import from_bytes  # slow to load

    # The library ranks by how much the text looks like a language, which mathematics does not: Unicode goes first.
    matches = from_bytes(data, cp_isolation=["utf_16", "utf_32", "cp1252"], threshold=100)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    return None if match is None else str(match)


def load_stream(stream: BinaryIO, path: str, limit: int) -> str:
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise _too_large(path, limit)
    return decode(data, path)


def load(path: Path, limit: int = limits.FILE_BYTES) -> str:
    try:
        with path.open("rb") as file:
            return load_stream(file, str(path), limit)
    except OSError as error:
        raise ReadError(f"cannot read {path}: {(error.strerror or str(error)).lower()}") from None


def cells_of(notebook: str, path: str) -> list[Source]:
    """The text cells of a Jupyter notebook, numbered from 1 among all its cells."""
    try:
        cells = enumerate(json.loads(notebook.removeprefix("\ufeff"))["cells"], 1)
        texts = {
            number: text
            for number, cell in cells
            if cell["cell_type"] in _TEXT_CELLS
            if re.search(_TEXT_CELLS[cell["cell_type"]], text := "".join(cell["source"]))
        }
    except json.JSONDecodeError as error:
        raise ReadError(f"{path} is not a Jupyter notebook: its JSON breaks at line {error.lineno}") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise ReadError(f"{path} is not a Jupyter notebook of format 4") from None
    if sum(map(len, texts.values())) > limits.FILE_BYTES:
        raise _too_large(f"the Markdown of {path}", limits.FILE_BYTES)
    return [source_of(text, path, number) for number, text in texts.items()]


def _too_large(what: str, limit: int) -> ReadError:
    return ReadError(f"{what} is larger than the limit of {limit // 1_000_000} MB")
