"""From text, files and folders to a `Report`."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from derive.output.reports import FileReport, Report
from derive.reading.blocks import Document, ReadError
from derive.reading.documents import SUFFIXES, Format, Reading, read_file, read_text


@dataclass(frozen=True)
class Options:
    assume: str = ""
    prove: bool = False
    preamble: Path | None = None
    typeset: bool = True  # keep the text, which only a page needs

    def __post_init__(self) -> None:
        if self.assume:  # a clause that is not understood is one error, not one for each file
            from derive.reading.clauses import spelt_out

            object.__setattr__(self, "assume", spelt_out(self.assume))


@dataclass(frozen=True)
class Outcome:
    """What checking one file gave."""

    report: Report
    read: frozenset[Path] = frozenset()  # the LaTeX files that it drew on


def check(
    source: str | os.PathLike[str],
    *,
    format: Format | None = None,
    assume: str = "",
    prove: bool = False,
    preamble: str | os.PathLike[str] | None = None,
) -> Report:
    """Check each step of some mathematics. A `str` is the text itself; a `Path` is a file or a folder.

    `format` is "tex", "md", "txt" or "ipynb", and is guessed if not given. `assume` declares symbols, as in
    "X in R^(n x d), A is symmetric". `preamble` is a LaTeX file of macros. A file that cannot be read raises
    `ValueError`; in a folder it is reported with its `error`.
    """
    options = Options(assume, prove, None if preamble is None else Path(preamble))
    if isinstance(source, str):
        if os.path.splitext(source)[1].lower() in SUFFIXES and not set(source) & set("=$\n"):  # it would pass, unread
            raise ValueError(f"a str is the text to check; to check the file, pass Path({source!r})")
        return judge(read_text(source, format, preamble=options.preamble), options)
    if (path := Path(source)).is_dir():
        return merge(check_file(file, options) for file in documents_in(path))
    return judge(read_file(path, format, preamble=options.preamble), options)


def judge(document: Document, options: Options) -> Report:
    from derive.checking import check_document

    prover = None
    if options.prove:
        from derive.algebra.prover import prove

        prover = prove

    steps = check_document(document, assume=options.assume, prover=prover)
    return Report.of(document, steps, options.typeset)


def check_file(path: Path, options: Options) -> Outcome:
    return attempt(str(path), lambda: read_file(path, preamble=options.preamble), options)


def attempt(name: str, read: Callable[[], Reading], options: Options) -> Outcome:
    """Whatever goes wrong with one file is that file's error, and the others are still checked."""
    try:
        document = read()
        return Outcome(judge(document, options), document.files)
    except ReadError as error:
        message = str(error)
    except Exception as error:
        message = f"internal error, {type(error).__name__}: {error} (this is a bug in derive)"
    return Outcome(Report((FileReport(name, error=message),)))


def documents_in(folder: Path) -> list[Path]:
    """The files of known formats in and below a folder, in a fixed order."""
    found = sorted(_walk(folder))
    if not found:
        raise ReadError(f"{folder} holds no file to check ({', '.join(SUFFIXES)})")
    return found


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_tooling(Path(parent, name))]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in SUFFIXES and (path.is_file() or not path.exists()))


def _is_tooling(folder: Path) -> bool:
    name = folder.name
    return name.startswith(".") or name in ("node_modules", "__MACOSX") or os.path.exists(folder / "pyvenv.cfg")


def merge(outcomes: Iterable[Outcome]) -> Report:
    """One report, with each file once. A file that another inputs is reported as part of that one, in its context."""
    reports = [(_identity(outcome.report.files[0]), outcome) for outcome in outcomes]
    taken: set[str] = set()
    kept: dict[int, Sequence[FileReport]] = {}
    drawn_on = {str(path) for own, outcome in reports for path in outcome.read if str(path) != own}
    for at, (own, outcome) in sorted(enumerate(reports), key=lambda entry: -len(entry[1][1].report.files)):
        main = outcome.report.files[0]
        if own not in taken:
            fresh = [file for file in outcome.report.files[1:] if _identity(file) not in taken]
            # A file of macros, or a main file whose chapters are checked, is not at fault for having no steps.
            kept[at] = [replace(main, empty=main.empty and own not in drawn_on), *fresh]
            taken.update(map(_identity, kept[at]))
    return Report(tuple(file for at in sorted(kept) for file in kept[at]))


def _identity(file: FileReport) -> str:
    return os.path.realpath(file.path)
