"""The files that a LaTeX document draws on: which may be read, and how far."""

from pathlib import Path
from typing import Literal

from derive.reading.documents import limits, project
from derive.reading.documents.project import Project

OUTSIDE = "it is outside the document's folder (--root names a wider project)"


class Inputs:
    """The files that one document has read."""

    def __init__(self, folder: Path, within: Project, stop_at: Path | None = None) -> None:
        self.folder = folder  # where LaTeX would run
        self.project = within
        self.stop_at = stop_at  # the chapter for whose sake a main file is being read
        self.stopped = False
        self.in_body = False
        self.seen: set[Path] = set()
        self.open: list[Path] = []
        self.size = 0

    def find(self, name: str, beside: Path, suffixes: tuple[str, ...] = (".tex", "")) -> Path | None:
        """The file of this name, if there is one that may be read."""
        path = project.find(name, (self.folder, beside.parent), suffixes)
        return path if path and self.access(path) else None

    def why_not_found(self, name: str) -> str:
        """The reason that a file was not read. It is the same for all names outside the project, to leak nothing."""
        inside = all(self.access(self.folder / (name + suffix)) for suffix in (".tex", ""))
        return "there is no LaTeX file of that name" if inside else OUTSIDE

    def access(self, path: Path) -> Literal["text", "macros", None]:
        if self.project.holds(path):
            return "macros" if path.suffix in project.PACKAGE_SUFFIXES else "text"
        return "macros" if self.project.shares(path) else None

    def exhausted(self) -> bool:
        return len(self.open) > limits.INPUT_DEPTH or self.size > limits.FILE_BYTES
