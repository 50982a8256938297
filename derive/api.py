"""From text, files and folders to a `Report`."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from derive.output.reports import FileReport, Report
from derive.reading.blocks import Document, Note, ReadError
from derive.reading.documents import SUFFIXES, Format, Reading, read_file, read_text
from derive.reading.documents.folders import Entry, entries, main_files, weight
from derive.reading.documents.project import real


@dataclass(frozen=True)
class Options:
    assume: str = ""
    prove: bool = False
    preamble: Path | None = None
    root: Path | None = None  # a folder from anywhere in which its documents may input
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
    pictures: frozenset[str] = frozenset()  # the names of the figures that it shows


# Applies a check to files, and gives their outcomes in the same order.
Runner = Callable[[Callable[[Path], Outcome], Sequence[Path]], Iterable[Outcome]]


def check(
    source: str | os.PathLike[str],
    *,
    format: Format | None = None,
    assume: str = "",
    prove: bool = False,
    preamble: str | os.PathLike[str] | None = None,
    root: str | os.PathLike[str] | None = None,
) -> Report:
    """Check each step of some mathematics. A `str` is the text itself; a `Path` is a file or a folder.

    `format` is "tex", "md", "txt" or "ipynb", and is guessed if not given. `assume` declares symbols, as in
    "X in R^(n x d), A is symmetric". `preamble` is a LaTeX file of macros. A document inputs text only from its own
    folder, or from within `root`. A file that cannot be read raises `ValueError`; in a folder it is reported with its
    `error`.
    """
    options = Options(assume, prove, Path(preamble) if preamble else None, Path(root) if root else None)
    if isinstance(source, str):
        if os.path.splitext(source)[1].lower() in SUFFIXES and not set(source) & set("=$\n"):  # it would pass, unread
            raise ValueError(f"a str is the text to check; to check the file, pass Path({source!r})")
        return judge(read_text(source, format, preamble=options.preamble, root=options.root), options)
    if (path := Path(source)).is_dir():
        found = entries([path], options.root)
        if found[0].path == path:
            raise ReadError(found[0].error)
        return merge(check_all(found, options))
    return judge(read_file(path, format, preamble=options.preamble, root=options.root), options)


def judge(document: Document, options: Options) -> Report:
    from derive.checking import check_document

    prover = None
    if options.prove:
        from derive.algebra.prover import prove

        prover = prove

    steps = check_document(document, assume=options.assume, prover=prover)
    return Report.of(document, steps, options.typeset)


def check_file(options: Options, path: Path) -> Outcome:
    return attempt(str(path), lambda: read_file(path, preamble=options.preamble, root=options.root), options)


def attempt(name: str, read: Callable[[], Reading], options: Options) -> Outcome:
    """Whatever goes wrong with one file is that file's error, and the others are still checked."""
    try:
        document = read()
        return Outcome(judge(document, options), document.files, document.pictures)
    except ReadError as error:
        message = str(error)
    except Exception as error:
        message = f"internal error, {type(error).__name__}: {error} (this is a bug in derive)"
    return Outcome(Report((FileReport(name, error=message),)))


def check_all(found: Sequence[Entry], options: Options, run: Runner = map) -> list[Outcome]:
    """The outcomes in the order of the entries. The longest job is started first, so that none is left for the end.

    A chapter waits for the main files, and is not checked again if one of them has read it.
    """
    files = {_identity(entry.path): entry.path for entry in reversed(found) if not entry.error and not entry.note}
    mains = main_files(list(files.values()), options.root)
    weights = {path: weight(path) if len(files) > 1 else 0 for path in files.values()}
    for chapter, main in mains.items():
        weights[main] += weights[chapter]
    outcomes: dict[Path, Outcome] = {}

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
            outcomes[path] = Outcome(Report((report,)))
    return [outcomes[entry.path] for entry in found if entry.path in outcomes]


def merge(outcomes: Sequence[Outcome]) -> Report:
    """One report. A file that several documents input stands once, unless they give it different verdicts."""
    drawn_on = {path for outcome in outcomes for path in outcome.read - {real(Path(outcome.report.files[0].path))}}
    checked = {_identity(file.path) for outcome in outcomes for file in outcome.report.files if file.steps}
    taken: set[object] = set()
    kept: dict[int, list[FileReport]] = {}
    for at, outcome in sorted(enumerate(outcomes), key=lambda entry: -len(entry[1].report.files)):
        main, *inputs = outcome.report.files
        fresh = [file for file in inputs if _result(file) not in taken]
        if fresh or _result(main) not in taken:
            notes = tuple(note for note in main.notes if not note.file or _identity(note.file) not in checked)
            # A file of macros is not at fault for having no steps.
            kept[at] = [replace(main, notes=notes, empty=main.empty and _identity(main.path) not in drawn_on), *fresh]
            taken.update(map(_result, kept[at]))
    return Report(tuple(file for at in sorted(kept) for file in kept[at]))


def _identity(path: str | Path) -> Path:
    """The same for every name of a file, but not for a link to it: that may be somebody else's."""
    path = Path(os.path.abspath(path))
    return real(path.parent) / path.name


def _result(file: FileReport) -> object:
    return _identity(file.path), tuple((step.sign.start, step.verdict) for step in file.steps)
