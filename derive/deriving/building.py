"""Build scripts into a folder. The folder changes only once every script has been verified."""

import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from derive.deriving.catalogue import blamed_on, find, load, shipped
from derive.deriving.derivation import Derivation
from derive.deriving.folder import Folder, install_alone
from derive.output.writeups import figures, index, markdown, pdf, tex


def build(
    scripts: Sequence[str | Path],
    folder: Path,
    *,
    pdfs: bool = False,
    progress: Callable[[str, Derivation], None] = lambda name, derivation: None,
) -> list[str]:
    """Write each script's files, or those of the whole catalogue, and an index of the folder.

    Returns the names of the files that were backed up, as `Folder.install` does.
    """
    target = Folder(folder)
    jobs = _jobs(scripts or list(shipped()), folder)
    if pdfs:
        pdf.engine()
    with tempfile.TemporaryDirectory() as scratch:
        files = []
        for name, path in jobs.items():
            derivation = load(path)
            with blamed_on(path):
                files += _write(derivation, name, Path(scratch), pdfs)
            progress(name, derivation)
        contents = Path(scratch, "index.html")
        contents.write_text(index.page([*folder.glob("*"), *files], list(shipped())), encoding="utf-8", newline="\n")
        return target.install([*files, contents])


def write_alone(derivation: Derivation, path: Path) -> None:
    """Write one page as a complete LaTeX document or a PDF, by the path's suffix."""
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "page.tex")
        source.write_text(tex.document(derivation.page), encoding="utf-8", newline="\n")
        install_alone((pdf.compile_pdf(source) if path.suffix.lower() == ".pdf" else source).read_bytes(), path)


def _jobs(scripts: Sequence[str | Path], folder: Path) -> dict[str, Path]:
    """The script for each output name. Raises `ValueError` if one would overwrite a script or another output."""
    jobs: dict[str, Path] = {}
    for title, path in map(find, scripts):
        name = re.sub(r"[^\w-]+", "-", title, flags=re.ASCII).strip("-") or "derivation"  # it goes into LaTeX and links
        if jobs.setdefault(name, path).resolve() != path.resolve():
            raise ValueError(f"{jobs[name]} and {path} would both be written as {name}.tex")
        if path.resolve().parent == folder.resolve():
            raise ValueError(f"the NumPy module could overwrite {path}; choose another folder with -o")
    return jobs


def _write(derivation: Derivation, name: str, folder: Path, pdfs: bool) -> list[Path]:
    page = derivation.page
    texts = {f"{name}.tex": tex.document(page, name), f"{name}.md": markdown.document(page, name)}
    if derivation.result:
        texts[f"{name}.py"] = derivation.lambdify().source
    for file, text in texts.items():
        (folder / file).write_text(text, encoding="utf-8", newline="\n")
    pictures = page.figure_files(name)
    for file, figure in pictures.items():
        figures.draw(figure, folder / file)
    written = [folder / file for file in (*texts, *pictures)]
    return [*written, pdf.compile_pdf(written[0])] if pdfs else written
