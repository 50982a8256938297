"""Install write-ups in a folder that may also hold the user's files, replacing only what a build wrote."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

RECORD = ".derive-build"  # a line for each file that was written: its SHA-256 and its name
KEPT = "before-rebuild"  # a folder for the files of release 0.1.0, which kept no record and so may have been edited


class Folder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file, not a folder")
        self.path = path
        lines = _text(path / RECORD).splitlines()
        self._digests = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}

    def install(self, files: Sequence[Path]) -> list[str]:
        """Copy the files in, and return the names of those backed up to `KEPT`.

        Raises `ValueError`, and changes nothing, if one would replace a file of the user's.
        """
        changed = [file.name for file in files if self._differs(file.name, _digest(file))]
        unrecorded = [name for name in changed if self._differs(name, self._digests.get(name))]
        if foreign := [name for name in unrecorded if name in self._digests or not self._is_from_first_release(name)]:
            raise ValueError(
                f"{', '.join(foreign)} in {self.path} would be replaced, and `derive build` did not write "
                f"{'them as they stand' if foreign[1:] else 'it as it stands'}; move that away, or choose another -o"
            )
        self.path.mkdir(parents=True, exist_ok=True)
        for name in unrecorded:
            (self.path / KEPT).mkdir(exist_ok=True)
            with (self.path / KEPT / name).open("xb") as copy:
                copy.write((self.path / name).read_bytes())
        self._digests |= {file.name: _digest(file) for file in files}
        record = "".join(f"{digest}  {name}\n" for name, digest in sorted(self._digests.items()))
        # Copied to the folder's own disk first, so that each file is then replaced in one step.
        with tempfile.TemporaryDirectory(dir=self.path, prefix=".building-") as staging:
            Path(staging, RECORD).write_text(record, encoding="utf-8", newline="\n")
            for staged in [*[Path(shutil.copy(file, staging)) for file in files], Path(staging, RECORD)]:
                staged.replace(self.path / staged.name)
        return unrecorded

    def _differs(self, name: str, digest: str | None) -> bool:
        """Whether the folder has an entry of that name with other content."""
        file = self.path / name
        return file.is_symlink() or file.exists() and (not file.is_file() or _digest(file) != digest)

    def _is_from_first_release(self, name: str) -> bool:
        """Whether the file's content shows that release 0.1.0 wrote it."""
        file = self.path / name
        if file.is_symlink() or not file.is_file():
            return False
        if name == "index.html":
            return "<title>Derivations</title>\n<style>\nbody { font: 16px/1.5 system-ui" in _text(file)
        stem = re.sub(r"-\d+$", "", file.stem) if file.suffix == ".png" else file.stem
        source = _text(self.path / f"{stem}.tex")
        marks = {
            ".md": _text(file).startswith("# ") and "```math" in _text(file),
            ".py": "\nResult = namedtuple(" in _text(file),
            ".png": f"{{{name}}}" in source,
        }
        return "% keep a table or listing with its lead-in" in source and marks.get(file.suffix, True)


def install_alone(content: bytes, path: Path) -> None:
    """Write a LaTeX or PDF file with a checksum in a last comment. An existing file must have a valid one."""
    if path.exists() or path.is_symlink():
        old = path.read_bytes() if path.is_file() and not path.is_symlink() else None
        if old is None or old and old != _signed(old[: -len(_signed(b""))]):
            raise ValueError(
                f"{path} would be replaced, and `derive` did not write it as it stands; move it, or choose another -o"
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".building-") as staging:
        Path(staging, "page").write_bytes(_signed(content))
        Path(staging, "page").replace(path)


def _signed(content: bytes) -> bytes:
    return content + f"% written by derive, {hashlib.sha256(content).hexdigest()[:16]}\n".encode()


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()  # Git may change the line ends
