"""`derive check`."""

import argparse
import atexit
import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.api import FileOutcome, Options
    from derive.output.reports.report import Report
    from derive.reading.documents import Reading
    from derive.reading.documents.folders import FolderEntry

_EXAMPLES = """examples:
  derive check hw1.tex
  derive check notes.md --assume "X in R^(n x d), A is symmetric" --watch
  derive check submissions/ --hints --html report.html
  derive check submissions/ --answers solutions.tex --format csv > marks.csv
  echo "(a + b)^2 = a^2 + b^2" | derive check -

exit status: 0 nothing wrong; 1 a wrong step or answer; 2 a bad call or a file that cannot be read"""
_FORMATS = ("text", "json", "github", "csv")
_NO_FILE = "no such file; to check a formula, pipe it in: echo 'x + x = 2x' | derive check -"
_WORTH_A_WORKER = 60  # the weight of files that repays the start of a process
_OBJECTS_PER_COLLECTION = 200_000  # tokens and trees are many, and have no cycles for the collector to find
_POLL_SECONDS = 0.2


def configure_check(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, a folder, or - for standard input")
    add("--answers", type=Path, metavar="FILE", help="the solutions: compare each file's final answers with theirs")
    add(
        "--format", choices=_FORMATS, default="text", help="the form of the report (default: text); csv needs --answers"
    )
    add("--prove", action="store_true", help="also try to show each tested step exactly, for all sizes")
    add("--strict", action="store_true", help="also fail on what is undecided or missing, and on what was not read")
    add("--all", action="store_true", help="list every undecided step, where a long document has them grouped")
    add(
        "--hints",
        action="store_true",
        help="give the place and kind of each slip, but no correction, and nothing of the solutions",
    )
    add_reading_options(parser)
    add("--html", type=Path, metavar="FILE", help="also write the report as a self-contained page")
    add("--watch", action="store_true", help="check again whenever a file is saved")


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--assume", action="append", default=[], metavar="TEXT", help="declare symbols, as in 'sigma > 0, x in R^n'")
    add("--preamble", type=Path, metavar="FILE", help="a LaTeX file with the macros that the documents use")
    add("--root", type=Path, metavar="DIR", help="a project that you trust: its files may input each other freely")


def options_from(args: argparse.Namespace) -> "Options":
    """The options for reading. They are checked here, so a bad one is one error and not one for each file."""
    from derive.api import Options
    from derive.reading.documents import read_text

    if args.root and not args.root.is_dir():
        raise ValueError(f"--root names a folder, and {args.root} is none")
    read_text("", "tex", preamble=args.preamble)
    return Options(preamble=args.preamble, root=args.root).assuming(", ".join(args.assume))


def run_check(args: argparse.Namespace) -> int:
    from dataclasses import replace

    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # the last collection would take a twentieth of a homework's time
    options = replace(options_from(args), prove=args.prove, typeset=args.html is not None)
    if args.watch and "-" in args.paths:
        raise ValueError("--watch needs files: standard input cannot be read again")
    if args.format == "csv" and not args.answers:
        raise ValueError("--format csv is the table of a class's answers, so it needs --answers SOLUTIONS")
    if args.html:
        _guard_page(args.html, args.paths)
    return _watch(args, options) if args.watch else _run(args, options)[0]


def _run(args: argparse.Namespace, options: "Options") -> tuple[int, set[Path]]:
    """Check and report. Returns the exit status, and the other files that the result depends on."""
    from derive.api import attempt, check_all, merge

    options = options.with_solutions(args.answers) if args.answers else options
    outcomes = check_all(_entries(args), options, _on_every_core)
    if "-" in args.paths:
        outcomes.insert(0, attempt("<stdin>", lambda: _read_input(options), options))
    report = merge(outcomes)
    _show(report.hints_only() if args.hints else report, args)
    read = {path for outcome in outcomes for path in outcome.read}
    return report.status(args.strict), read | (options.solutions.files if options.solutions else set())


def _entries(args: argparse.Namespace) -> list["FolderEntry"]:
    from derive.reading.documents.folders import entries

    page = args.html and os.path.abspath(args.html)
    found = entries([Path(name) for name in args.paths if name != "-"], args.root)
    return [
        entry._replace(error=_NO_FILE) if "=" in str(entry.path) and not os.path.lexists(entry.path) else entry
        for entry in found
        if not (entry.note and os.path.abspath(entry.path) == page)
    ]


def _read_input(options: "Options") -> "Reading":
    from derive.reading.blocks import ReadError
    from derive.reading.documents import read_stream

    if sys.stdin is None:
        raise ReadError("standard input is closed")
    return read_stream(sys.stdin.buffer, "<stdin>", preamble=options.preamble, root=options.root)


def _on_every_core(check: Callable[[Path], "FileOutcome"], paths: Sequence[Path]) -> Iterator["FileOutcome"]:
    """Check the files in a pool of processes, if there is enough work to repay starting it."""
    from derive.reading.documents.folders import weight

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(paths))
    if workers < 2 or not any(total >= _WORTH_A_WORKER for total in accumulate(map(weight, paths[1:]))):
        yield from _with_progress(map(check, paths), len(paths))
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    usual = signal.signal(signal.SIGINT, _interrupt_once)
    try:
        yield from _with_progress(pool.map(check, paths), len(paths))
    except BrokenExecutor:
        raise OSError("a worker process was stopped, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
        if signal.getsignal(signal.SIGINT) is _interrupt_once:
            signal.signal(signal.SIGINT, usual)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)


def _interrupt_once(*_: object) -> None:
    """Handle the first Ctrl-C and ignore the rest, since a second one would hang the pool's shutdown."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _with_progress(outcomes: Iterable["FileOutcome"], total: int) -> Iterator["FileOutcome"]:
    shown = total > 1 and sys.stderr.isatty()
    try:
        for done, outcome in enumerate(outcomes, 1):
            if shown:
                print(f"\rchecked {done} of {total} files", end="", file=sys.stderr, flush=True)
            yield outcome
    finally:
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _show(report: "Report", args: argparse.Namespace) -> None:
    from derive.output.reports.classes import as_csv
    from derive.output.reports.machine import as_github, as_json
    from derive.output.reports.text import as_text
    from derive.output.terminal import printable, wants_colour

    try:
        if args.html:
            from derive.output.reports.page import as_page

            page = as_page(report.files)
            args.html.parent.mkdir(parents=True, exist_ok=True)
            args.html.write_text(page, encoding="utf-8")
    finally:
        if args.format == "text":
            print(as_text(report.files, wants_colour(sys.stdout), args.all), flush=True)
        elif args.format == "csv":
            print(as_csv(report.files), flush=True)
            for file in report.files:  # the table has no place for a cause
                for cause in (file.error,) if file.error else (note.text for note in file.notes):
                    print(printable(f"derive: {file.path}: {cause}"), file=sys.stderr)
        else:
            print(as_json(report.files) if args.format == "json" else as_github(report.files, args.strict), flush=True)


def _guard_page(page: Path, checked: Sequence[str]) -> None:
    """Refuse an `--html` path that would overwrite a document, or write through a link among the checked files."""
    from derive.reading.documents import SUFFIXES

    if page.is_symlink() and any(page.parent.resolve().is_relative_to(Path(name).resolve()) for name in checked):
        raise ValueError(f"--html would write through the link {page}, in a folder that is being checked")
    is_other = page.is_file() and not page.is_symlink() and page.suffix.lower() not in (".html", ".htm")
    if page.suffix.lower() in SUFFIXES or (is_other and page.read_bytes()[:15] not in (b"", b"<!doctype html>")):
        raise ValueError(f"--html names the page to write, such as report.html, not the document {page}")


def _watch(args: argparse.Namespace, options: "Options") -> int:
    """Check on every save, until Ctrl-C. Returns the status of the latest check."""
    status = 0
    others: set[Path] = {args.preamble} if args.preamble else set()

    def stamps() -> dict[Path, int]:
        return {path: _changed(path) for path in {*(entry.path for entry in _entries(args)), *others}}

    try:
        while not sys.stdout.closed:
            before = stamps()
            if sys.stdout.isatty():
                print("\x1b[H\x1b[2J", end="")
            status, read = _run(args, options)
            others |= read
            before = stamps() | before  # a save during the check counts too
            print(f"checked at {time.strftime('%X')}; watching for changes (Ctrl-C stops)", file=sys.stderr, flush=True)
            while stamps() == before and not sys.stdout.closed:
                time.sleep(_POLL_SECONDS)
            time.sleep(_POLL_SECONDS / 2)  # let the editor finish writing
    except KeyboardInterrupt:
        pass
    return status


def _changed(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
