"""What a folder holds: the files to check, and those that cannot be."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from derive.reading.documents import limits
from derive.reading.documents.project import Project, is_main, real
from derive.reading.documents.sources import SUFFIXES
from derive.reading.patterns import Lazy

# What people hand in, beside the formats that are read.
_OTHER_FORMATS = frozenset(
    ".pdf .ps .djvu .epub .doc .docx .odt .rtf .pages .ppt .pptx .odp .one .xopp .goodnotes .lyx .tm .typ .rst .org "
    ".adoc .html .htm .nb .mlx .zip .tar .gz .tgz .7z .rar .jpg .jpeg .png .heic .tif .tiff .webp".split()
)
_FIGURES = Lazy(r"(?i)_?(?:fig(?:ure)?s?|im(?:g|age)s?|plots?|graphics|assets|static|media|logos?|.*_files)")
_LINK = "not read: it is a link that leads out of its own folder"


class FolderEntry(NamedTuple):
    path: Path
    error: str = ""  # why it cannot be opened
    note: str = ""  # why it is left alone


def is_tooling(path: Path) -> bool:
    """Whether a file or folder is hidden, or belongs to a program and not to the author."""
    name = path.name
    return name.startswith((".", "~$")) or name in ("node_modules", "__MACOSX") or os.path.exists(path / "pyvenv.cfg")


def leads_out(path: Path, root: Path | None = None) -> bool:
    """Whether a path is a link to something that is neither in its own folder nor in the declared `root`."""
    return os.path.islink(path) and not any(real(path).is_relative_to(real(at)) for at in (path.parent, root) if at)


def entries(paths: Sequence[Path], root: Path | None = None) -> list[FolderEntry]:
    """The files that these paths name or hold, in a fixed order.

    A link that leads out of its folder is followed only if it is the sole path. Among several, a wildcard may have
    matched a link from an untrusted submission.
    """
    common = Path(os.path.commonpath([os.path.abspath(path) for path in paths])) if paths else Path()
    found: list[FolderEntry] = []
    for path in paths:
        parts = Path(os.path.abspath(path)).relative_to(common).parts
        if any(leads_out(common.joinpath(*parts[:count]), root) for count in range(1, len(parts) + 1)):
            found.append(FolderEntry(path, note=f"{_LINK}; name it alone to follow it"))
        elif not os.path.isdir(path):
            found.append(FolderEntry(path))
        else:
            inside = sorted(_walk(path, root))
            if all(entry.note for entry in inside):
                found.append(FolderEntry(path, f"{path} holds no file to check ({', '.join(SUFFIXES)})"))
            found += inside
    return list(dict.fromkeys(found))


def main_files(paths: Sequence[Path], root: Path | None) -> dict[Path, Path]:
    """For each of these files that may be a part of another, the nearest main file among them."""
    latex = [path for path in paths if SUFFIXES.get(path.suffix.lower()) == "tex" and os.path.isfile(path)]
    mains = {path: Project.of(path, root).root for path in latex if is_main(path)} if len(latex) > 1 else {}
    owners = {folder: path for path, folder in mains.items()}
    above = {path: (real(path.parent) / path.name).parents for path in latex if path not in mains}
    return {path: owners[at] for path, folders in above.items() for at in reversed(folders) if at in owners}


def weight(path: Path) -> int:
    """A quick estimate of the work to check a file: its equals signs, with those in a chain counted most."""
    if not os.path.isfile(path):  # a pipe can be read only once
        return 0
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES)
    except OSError:
        return 0
    return data.count(b"=") + 5 * data.count(b"&=")


def _walk(top: Path, root: Path | None) -> Iterator[FolderEntry]:
    folders = [(top, False)]
    while folders:
        folder, of_figures = folders.pop()
        try:
            paths = [path for path in folder.iterdir() if not is_tooling(path)]
        except OSError as error:
            yield FolderEntry(folder, f"cannot read the folder {folder}: {str(error.strerror).lower()}")
            continue
        sources = {path.stem.lower() for path in paths if path.suffix.lower() in SUFFIXES}
        sources |= {"index"} if sources else set()  # the contents page of what was built from them
        for path in paths:
            suffix, is_folder = path.suffix.lower(), os.path.isdir(path)
            if (is_folder or suffix in SUFFIXES) and leads_out(path, root):
                yield FolderEntry(path, note=_LINK)
            elif is_folder:
                if not os.path.islink(path):  # else what it leads to is searched anyway
                    folders.append((path, of_figures or _FIGURES.fullmatch(path.name) is not None))
            elif suffix in SUFFIXES:
                is_special = os.path.exists(path) and not os.path.isfile(path)
                yield FolderEntry(path, note="not read: it is not a regular file" * is_special)
            elif suffix in _OTHER_FORMATS and not of_figures and sources.isdisjoint(_stems(path)):
                yield FolderEntry(path, note=f"not read: {suffix} is not a format that derive reads")


def _stems(path: Path) -> tuple[str, str]:
    """The names of the source that a file may have been built from, as `hw.pdf` and `hw.synctex.gz` are."""
    return path.stem.lower(), path.name.lower().partition(".")[0]
