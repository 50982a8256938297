"""`derive check`."""

import argparse
import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.api import Options, Outcome
    from derive.output.reports import Report

_EXAMPLES = """examples:
  derive check hw1.tex
  derive check notes.md --assume "X in R^(n x d), A is symmetric" --watch
  derive check submissions/ --hints --html report.html
  echo "(a + b)^2 = a^2 + b^2" | derive check -

exit status: 0 nothing wrong; 1 a wrong step; 2 a bad call or a file that cannot be read"""
_FILES_PER_WORKER = 4  # fewer do not repay the start of a process
_POLL_SECONDS = 0.2


def configure_check(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, a folder, or - for standard input")
    add("--format", choices=("text", "json", "github"), default="text", help="the form of the report (default: text)")
    add("--prove", action="store_true", help="also try to show each tested step exactly, for all sizes")
    add("--strict", action="store_true", help="also fail on an undecided step, and on whatever was not read")
    add("--all", action="store_true", help="list every undecided step, where a long document has them grouped")
    add("--hints", action="store_true", help="give the place and kind of each slip, but not the correction")
    add("--assume", action="append", default=[], metavar="TEXT", help="declare symbols, as in 'sigma > 0, x in R^n'")
    add("--preamble", type=Path, metavar="FILE", help="a LaTeX file with the macros that the documents use")
    add("--html", type=Path, metavar="FILE", help="also write the report as a self-contained page")
    add("--watch", action="store_true", help="check again whenever a file is saved")


def run_check(args: argparse.Namespace) -> int:
    from derive.api import Options
    from derive.reading.documents import SUFFIXES, read_text

    options = Options(", ".join(args.assume), args.prove, args.preamble, typeset=args.html is not None)
    if args.watch and "-" in args.paths:
        raise ValueError("--watch needs files: standard input cannot be read again")
    if args.html and args.html.suffix.lower() in SUFFIXES:  # `--html *.tex` would overwrite the first
        raise ValueError(f"--html names the page to write, such as report.html, not the document {args.html}")
    # A fault in an option is one error, not one for each file.
    read_text("", "tex", preamble=options.preamble)
    return _watch(args, options) if args.watch else _run(args, options)[0]


def _run(args: argparse.Namespace, options: "Options") -> tuple[int, set[Path]]:
    """Check and report. Returns the exit status, and the other files that the result depends on."""
    from derive.api import merge

    outcomes = list(_outcomes(_expand(args.paths), options))
    report = merge(outcomes)
    _show(report.hints_only() if args.hints else report, args)
    return report.status(args.strict), {path for outcome in outcomes for path in outcome.read}


def _expand(names: Sequence[str]) -> list[str]:
    from derive.api import documents_in

    expanded: list[str] = []
    for name in names:
        try:
            expanded += map(str, documents_in(Path(name))) if name != "-" and os.path.isdir(name) else [name]
        except ValueError:
            expanded.append(name)  # reported in its turn
    return list(dict.fromkeys(expanded))


def _check_one(options: "Options", name: str) -> "Outcome":
    from derive.api import attempt, documents_in
    from derive.reading.blocks import ReadError
    from derive.reading.documents import Reading, read_file, read_stream

    def read() -> Reading:
        if name == "-":
            return read_stream(sys.stdin.buffer, "<stdin>", preamble=options.preamble)
        if os.path.isdir(name):
            documents_in(Path(name))
        if "=" in name and not os.path.exists(name):
            raise ReadError("no such file; to check a formula, pipe it in: echo 'x + x = 2x' | derive check -")
        return read_file(Path(name), preamble=options.preamble)

    return attempt("<stdin>" if name == "-" else name, read, options)


def _outcomes(names: Sequence[str], options: "Options") -> Iterator["Outcome"]:
    """In the order given, on every core where there are many files."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(names) // _FILES_PER_WORKER)
    if workers < 2 or "-" in names:
        yield from _with_progress(map(partial(_check_one, options), names), len(names))
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL))
    usual = signal.signal(signal.SIGINT, _interrupt_once)
    try:
        yield from _with_progress(pool.map(partial(_check_one, options), names), len(names))
    except BrokenExecutor:
        raise OSError("a worker process was stopped, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
        if signal.getsignal(signal.SIGINT) is _interrupt_once:
            signal.signal(signal.SIGINT, usual)


def _interrupt_once(*_: object) -> None:
    """A second Ctrl-C during the pool's shutdown would leave it hanging."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _with_progress(outcomes: Iterable["Outcome"], total: int) -> Iterator["Outcome"]:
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
    from derive.output.reports.machine import as_github, as_json
    from derive.output.reports.text import as_text
    from derive.output.terminal import wants_colour

    if args.format == "text":
        print(as_text(report, wants_colour(sys.stdout), args.all), flush=True)
    else:
        print(as_json(report) if args.format == "json" else as_github(report, args.strict), flush=True)
    if args.html:
        from derive.output.reports.page import as_page

        page = as_page(report)
        args.html.parent.mkdir(parents=True, exist_ok=True)
        args.html.write_text(page, encoding="utf-8")


def _watch(args: argparse.Namespace, options: "Options") -> int:
    """Check on every save, until Ctrl-C. Returns the status of the latest check."""
    status = 0
    others: set[Path] = {args.preamble} if args.preamble else set()

    def stamps() -> dict[Path, int]:
        return {path: _changed(path) for path in {*map(Path, _expand(args.paths)), *others}}

    try:
        while True:
            before = stamps()
            if sys.stdout.isatty():
                print("\x1b[H\x1b[2J", end="")
            status, read = _run(args, options)
            others |= read
            before = stamps() | before  # a save during the check counts too
            print(f"checked at {time.strftime('%X')}; watching for changes (Ctrl-C stops)", file=sys.stderr, flush=True)
            while stamps() == before:
                time.sleep(_POLL_SECONDS)
            time.sleep(_POLL_SECONDS / 2)  # let the editor finish writing
    except KeyboardInterrupt:
        return status


def _changed(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
