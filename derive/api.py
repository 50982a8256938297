"""From text, files and folders to a `Report`."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from derive.output.reports.files import FileReport
from derive.output.reports.report import Report
from derive.reading.blocks import Document, Note, ReadError
from derive.reading.documents import SUFFIXES, TEXT, Format, Reading, read_file, read_text
from derive.reading.documents.folders import FolderEntry, entries, main_files, weight
from derive.reading.documents.project import real

if TYPE_CHECKING:
    from derive.answers.solutions import Solutions


@dataclass(frozen=True)
class Options:
    assume: str = ""
    prove: bool = False
    preamble: Path | None = None
    root: Path | None = None  # a folder from anywhere in which its documents may input
    typeset: bool = True  # keep the text, which only a page needs
    solutions: "Solutions | None" = None  # to compare each document's answers with

    def assuming(self, clauses: str) -> "Options":
        """A copy with these declarations. They are read here, so a bad one is one error and not one for each file."""
        if not clauses:
            return self
        from derive.reading.clauses import spelt_out

        return replace(self, assume=spelt_out(clauses))

    def with_solutions(self, source: str | os.PathLike[str]) -> "Options":
        """A copy with these solutions. Raises `ReadError` if they cannot be read, or give no answer."""
        from derive.answers.solutions import Solutions

        return replace(self, solutions=Solutions(_read(source, None, self, "<solutions>"), self.assume))


@dataclass(frozen=True)
class FileOutcome:
    """The result of checking one file."""

    report: Report
    read: frozenset[Path] = frozenset()  # the LaTeX files that it drew on
    pictures: frozenset[str] = frozenset()  # the names of the figures that it shows


# Applies a check to files, and gives their outcomes in the same order.
Runner = Callable[[Callable[[Path], FileOutcome], Sequence[Path]], Iterable[FileOutcome]]


def check(
    source: str | os.PathLike[str],
    *,
    format: Format | None = None,
    assume: str = "",
    prove: bool = False,
    preamble: str | os.PathLike[str] | None = None,
    root: str | os.PathLike[str] | None = None,
    answers: str | os.PathLike[str] | None = None,
) -> Report:
    """Check each step of some mathematics. A `str` is the text itself; a `Path` is a file or a folder.

    `format` is "tex", "md", "txt" or "ipynb", and is guessed if not given. `assume` declares symbols, as in
    "X in R^(n x d), A is symmetric". `preamble` is a LaTeX file of macros. A document inputs text only from its own
    folder, or from within `root`. A file that cannot be read raises `ValueError`; in a folder it is reported with its
    `error`. `answers` is the text or the file of the solutions, with which each document's final answers are compared.
    """
    options = Options("", prove, Path(preamble) if preamble else None, Path(root) if root else None).assuming(assume)
    if answers is not None:
        options = options.with_solutions(answers)
    if not isinstance(source, str) and (path := Path(source)).is_dir():
        found = entries([path], options.root)
        if found[0].path == path:
            raise ReadError(found[0].error)
        return merge(check_all(found, options))
    return judge(_read(source, format, options), options)


def _read(source: str | os.PathLike[str], format: Format | None, options: Options, name: str = TEXT) -> Reading:
    if not isinstance(source, str):
        return read_file(Path(source), format, preamble=options.preamble, root=options.root)
    if os.path.splitext(source)[1].lower() in SUFFIXES and not set(source) & set("=$\n"):  # it would pass, unread
        raise ValueError(f"a str is the text to check; to check the file, pass Path({source!r})")
    return read_text(source, format, path=name, preamble=options.preamble, root=options.root)


def judge(document: Document, options: Options) -> Report:
    from derive.checking import check_document

    prover = None
    if options.prove:
        from derive.algebra.prover import prove

        prover = prove

    if options.solutions is None:
        return Report.of(document, check_document(document, assume=options.assume, prover=prover), options.typeset)

    from derive.answers.marking import answers_in
    from derive.answers.scopes import CheckedDocument

    if any(real(Path(each.path)) in options.solutions.files for each in document.sources[1:] if each.cell is None):
        raise ReadError("not checked: it inputs the solutions")
    checked = CheckedDocument.of(document, options.assume, prover)
    return Report.of(document, checked.steps, options.typeset, answers_in(checked, options.solutions))


def _unread(report: FileReport, options: Options) -> FileOutcome:
    """The outcome for a file that was not read. With solutions, it still gets a row in the table of answers."""
    if options.solutions:
        from derive.answers.marking import unread

        report = replace(report, answers=unread(options.solutions))
    return FileOutcome(Report((report,)))


def check_file(options: Options, path: Path) -> FileOutcome:
    return attempt(str(path), lambda: read_file(path, preamble=options.preamble, root=options.root), options)


def attempt(name: str, read: Callable[[], Reading], options: Options) -> FileOutcome:
    """Read and check one document. Any failure becomes that file's error, so that other files are still checked."""
    try:
        document = read()
        return FileOutcome(judge(document, options), document.files, document.pictures)
    except ReadError as error:
        message = str(error)
    except Exception as error:
        message = f"internal error, {type(error).__name__}: {error} (this is a bug in derive)"
    return _unread(FileReport(name, error=message), options)


def check_all(found: Sequence[FolderEntry], options: Options, run: Runner = map) -> list[FileOutcome]:
    """Check the entries, and return their outcomes in the same order.

    The longest jobs start first, so that no core is left with one at the end. Chapters wait for the main files, and are
    not checked again if one of those has read them. The solutions are left out if they are among the entries.
    """
    if options.solutions:
        own = options.solutions.files
        found = [entry for entry in found if real(entry.path) not in own] or found
    files = {_identity(entry.path): entry.path for entry in reversed(found) if not entry.error and not entry.note}
    mains = main_files(list(files.values()), options.root)
    weights = {path: weight(path) if len(files) > 1 else 0 for path in files.values()}
    for chapter, main in mains.items():
        weights[main] += weights[chapter]
    outcomes: dict[Path, FileOutcome] = {}

    def check_each(paths: Iterable[Path]) -> None:
        longest_first = sorted(paths, key=weights.__getitem__, reverse=True)
        outcomes.update(zip(longest_first, run(partial(check_file, options), longest_first), strict=True))

    check_each(path for path in files.values() if path not in mains)
    read = {_identity(file.path) for outcome in outcomes.values() for file in outcome.report.files}
    check_each(path for path in mains if _identity(path) not in read)
    figures = {(_identity(path).parent, name) for path, outcome in outcomes.items() for name in outcome.pictures}
    for path, error, note in found:
        is_figure = any((folder, path.stem.lower()) in figures for folder in _identity(path).parents)
        if error or (note and (path.suffix.lower() in SUFFIXES or not is_figure)):
            report = FileReport(str(path), error=error or None, notes=(Note(note),) if note else ())
            outcomes[path] = _unread(report, options)
    return [outcomes[entry.path] for entry in found if entry.path in outcomes]


def merge(outcomes: Sequence[FileOutcome]) -> Report:
    """Combine outcomes into a report. A file that several documents input appears once, unless its verdicts differ."""
    drawn_on = {path for outcome in outcomes for path in outcome.read - {real(Path(outcome.report.files[0].path))}}
    checked = {_identity(file.path) for outcome in outcomes for file in outcome.report.files if file.steps}
    taken: set[object] = set()
    kept: dict[int, list[FileReport]] = {}
    for at, outcome in sorted(enumerate(outcomes), key=lambda entry: -len(entry[1].report.files)):
        main, *inputs = outcome.report.files
        fresh = [file for file in inputs if _result(file) not in taken]
        if fresh or _result(main) not in taken:
            notes = tuple(note for note in main.notes if not note.file or _identity(note.file) not in checked)
            if _identity(main.path) in drawn_on:  # a file of macros needs no steps, and is no submission
                main = replace(main, empty=False, answers=main.answers if main.steps else ())
            kept[at] = [replace(main, notes=notes), *fresh]
            taken.update(map(_result, kept[at]))
    return Report(tuple(file for at in sorted(kept) for file in kept[at]))


def _identity(path: str | Path) -> Path:
    """A path that is the same for every spelling of a file's name. A link to the file keeps its own."""
    path = Path(os.path.abspath(path))
    return real(path.parent) / path.name


def _result(file: FileReport) -> object:
    return _identity(file.path), tuple((step.sign.start, step.verdict) for step in file.steps)
