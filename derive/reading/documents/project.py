"""The files of a LaTeX project: what a document may input, and the main file that a chapter belongs to.

A document may be untrusted, so it reads text only from its own folder and those below.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from derive.reading.blocks import ReadError, Source
from derive.reading.documents import limits
from derive.reading.documents.sources import load
from derive.reading.patterns import Lazy

PACKAGE_SUFFIXES = frozenset((".sty", ".cls", ".def"))
LATEX_SUFFIXES = PACKAGE_SUFFIXES | {".tex", ".ltx", ".latex", ".rnw"}
_FOLDERS_ABOVE = 3
_ROOT = Lazy(r"(?im)^%+ *! *TEX +root *= *(\S[^\n]*)|^\\documentclass\[([^\]\n]+)\]\{subfiles\}")
_PART = Lazy(r"\\documentclass[^{}]{0,500}\{(?:subfiles|standalone)\}")
_COMMENT = Lazy(r"%(?<!\\%).*")
_INPUT = Lazy(r"\\(?:input|include|subfile|(?:sub)?import\{([^{}]*)\})\s*\{([^{}]+)\}|\\input +([\w./-]+)")
_SHARED = (
    r"macros?|preambles?|headers?|defs|definitions|commands|notations?|symbols|shortcuts|abbrev\w*|setup|settings"
    r"|config|packages|styles?|common|shared|templates?|includes?"
)
_SHARED_FILE = Lazy(rf"(?i){_SHARED}|prelude|math|format|^(?:main|head|defn?s?)$")
_SHARED_FOLDER = Lazy(rf"(?i)[_.]?(?:(?:la)?tex[-_]?)?(?:{_SHARED}|math|sty|lib|(?:la)?tex|texmf|assets)")
_PRIVATE = Lazy(r"(?i)sol(?:ut|n|s?\b)|answer|key|grad(?:e|ing)|secret|private|exam(?!ple)|rubric")


def real(path: Path) -> Path:
    return Path(os.path.realpath(str(path).replace("\0", "")))


@dataclass(frozen=True)
class Project:
    """What a document may read."""

    root: Path  # with no link in it
    declared: bool = False  # the user vouches for all that is in it

    @classmethod
    def of(cls, document: Path, root: Path | None) -> "Project":
        if root and real(document.parent).is_relative_to(real(root)):
            return cls(real(root), declared=True)
        return cls(real(document.parent))

    def holds(self, path: Path) -> bool:
        return real(path).is_relative_to(self.root)

    def shares(self, path: Path) -> bool:
        """Whether a file outside the project is named like shared macros: `../preamble.tex`, `../style/x.sty`."""
        path = real(path)
        above = next((folder for folder in self.root.parents[:_FOLDERS_ABOVE] if path.is_relative_to(folder)), None)
        if above is None or path == above or _PRIVATE.search(path.stem):
            return False
        if folders := path.parent.relative_to(above).parts:
            return all(map(_SHARED_FOLDER.fullmatch, folders))
        return path.suffix in PACKAGE_SUFFIXES or _SHARED_FILE.search(path.stem) is not None


def find(name: str, folders: Iterable[Path], suffixes: Iterable[str] = (".tex", "")) -> Path | None:
    """The LaTeX file of this name in the first folder that has one. A link to another kind of file does not count."""
    for path in (Path(os.path.normpath(folder / (name + suffix))) for suffix in suffixes for folder in folders):
        if os.path.isfile(path) and real(path).suffix.lower() in LATEX_SUFFIXES:
            return path
    return None


def is_whole(text: str) -> bool:
    """Whether LaTeX text is a complete document, and so not a part of another."""
    text = _COMMENT.sub("", text) if r"\end{document}" in text else ""
    return r"\begin{document}" in text and not _PART.search(text)


def includer(chapter: Source) -> Path | None:
    """The main file that includes a chapter, from its folder or one above. The one that it names is preferred."""
    path = Path(chapter.path)
    if is_whole(chapter.text):
        return None
    named = named_main(chapter)
    chain = [real(path.parent) / path.name]
    while len(chain) < limits.INPUT_DEPTH and (parents := [p for p in _includers(chain[-1]) if p not in chain]):
        chain.append(real(named) if named and real(named) in parents else parents[0])
    if len(chain) == 1 or not is_main(chain[-1]):
        return None
    return chain[-1] if path.is_absolute() else Path(os.path.relpath(chain[-1]))


def named_main(chapter: Source) -> Path | None:
    """The file that a chapter says it belongs to."""
    path, named = Path(chapter.path), _ROOT.search(chapter.text[:2000])
    main = find((named[1] or named[2]).strip(), [path.parent], ("", ".tex")) if named else None
    return main if main and real(main) != real(path) else None


def is_main(path: Path) -> bool:
    """Whether a LaTeX file starts a document. Only such a file has parts, which are judged in its context alone."""
    text = _without_comments(path)
    return path.stem == "main" or bool(
        re.search(r"\\documentclass|\\begin\{document\}", text) and not _PART.search(text)
    )


def _without_comments(path: Path) -> str:
    try:
        return _COMMENT.sub("", load(path))
    except ReadError:
        return ""


def _includers(path: Path) -> list[Path]:
    for folder in path.parents[: _FOLDERS_ABOVE + 1]:
        try:
            if found := _inclusions(folder, folder.stat().st_mtime_ns).get(path):
                return found
        except OSError:
            break
    return []


@lru_cache(maxsize=64)  # or a folder of n fragments would be read n times
def _inclusions(folder: Path, _changed: int) -> dict[Path, list[Path]]:
    """Map each file that a folder's LaTeX files include to the files that include it."""
    includers: dict[Path, list[Path]] = {}
    for path in sorted(folder.glob("*.[tT][eE][xX]")):
        if path.is_symlink() or not path.is_file():
            continue
        for prefix, name, bare in _INPUT.findall(_without_comments(path)):
            if found := find(name or bare, (folder / prefix, folder.parent / prefix)):
                includers.setdefault(real(found), []).append(path)
    return includers
