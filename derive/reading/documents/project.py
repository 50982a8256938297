"""The files of a LaTeX project: what an `\\input` names, and the main file that a chapter belongs to."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from derive.reading.blocks import ReadError, Source
from derive.reading.documents import limits
from derive.reading.documents.sources import load

LATEX_SUFFIXES = frozenset((".tex", ".ltx", ".latex", ".sty", ".cls", ".def", ".rnw"))
_FOLDERS_ABOVE = 3
_ROOT = re.compile(r"(?im)^%+ *! *TEX +root *= *(.+?) *$|^\\documentclass\[([^\]\n]+)\]\{subfiles\}")
_COMMENT = re.compile(r"(?<!\\)%.*")
_INPUT = re.compile(r"\\(?:input|include|subfile|(?:sub)?import\{([^{}]*)\})\s*\{([^{}]+)\}")


def real(path: Path) -> Path:
    return Path(os.path.realpath(str(path).replace("\0", "")))


def find(name: str, folders: Iterable[Path]) -> Path | None:
    """The LaTeX file of this name in the first folder that has one. A link to any other kind of file is none."""
    for folder in folders:
        path = Path(os.path.normpath(folder / name))
        if os.path.isfile(path) and real(path).suffix.lower() in LATEX_SUFFIXES:
            return path
    return None


def main_file(chapter: Source) -> Path | None:
    """The file whose macros a chapter uses: the one that it names, or else the one nearby that includes it."""
    path = Path(chapter.path)
    if named := _ROOT.search(chapter.text[:2000]):
        name = named[1] or named[2]
        main = find(name, [path.parent]) or find(name + ".tex", [path.parent])
        if main and real(main) != real(path):
            return main
    if r"\documentclass" in _COMMENT.sub("", chapter.text):
        return None
    chain = [real(path)]
    while len(chain) < limits.INPUT_DEPTH and (parent := _includer(chain[-1])) and parent not in chain:
        chain.append(parent)
    if len(chain) == 1:
        return None
    return chain[-1] if path.is_absolute() else Path(os.path.relpath(chain[-1]))


def _includer(path: Path) -> Path | None:
    for folder in path.parents[: _FOLDERS_ABOVE + 1]:
        try:
            if found := _inclusions(folder, folder.stat().st_mtime_ns).get(path):
                return found
        except OSError:
            break
    return None


@lru_cache(maxsize=64)  # or a folder of n fragments would be read n times
def _inclusions(folder: Path, _changed: int) -> dict[Path, Path]:
    """For each file that the LaTeX files in a folder include, the first that does."""
    includers: dict[Path, Path] = {}
    for path in sorted(filter(os.path.isfile, folder.glob("*.tex"))):
        try:
            text = _COMMENT.sub("", load(path))
        except ReadError:
            continue
        for prefix, name in _INPUT.findall(text):
            folders = (folder / prefix, folder.parent / prefix)
            if found := find(name + ".tex", folders) or find(name, folders):
                includers.setdefault(real(found), real(path))
    return includers
