"""`derive check`: beside SymPy, as the job grows, and on real documents."""

import csv
import json
import os
import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import derive
from benchmarks import homework
from benchmarks.growth import GROWTHS
from benchmarks.measure import DERIVE, Row, Run, against, best_run, duration, race, run, within
from derive.reading.documents.folders import entries

CHECK = (*DERIVE, "check", "--format", "json")
CHECKED = (0, 1)  # the exit statuses of a check that ran
MOST_GROWTH = 15  # times as long, for ten times the input


def _steps(output: str) -> list[dict]:
    return [step for file in json.loads(output)["files"] for step in file["steps"]]


def check(scratch: Path) -> Iterator[Row]:
    path = scratch / "homework.tex"
    path.write_text(homework.document())
    ours, peer = best_run(*CHECK, path, repeats=5, statuses=CHECKED), run(sys.executable, "-m", "benchmarks.sympy_peer")
    count = len(homework.STEPS)
    yield against(f"{count}-step homework, whole process", ours.seconds, peer.seconds, "SymPy", 0.04)
    lines = path.read_text().splitlines()
    verdicts = [step["verdict"] for step in _steps(ours.output) if lines[step["line"] - 1].startswith("  &=")]
    wanted = ["tested" if holds else "wrong" for *_, holds in homework.STEPS]
    right = sum(found == verdict for found, verdict in zip(verdicts, wanted, strict=True))
    yield Row("  right verdicts", f"{right} of {count}", f"{peer.output.split()[-1]} of {count} SymPy")
    yield within("  with --prove", best_run(*CHECK, "--prove", path, statuses=CHECKED).seconds)
    yield within("  with --html", best_run(*CHECK, "--html", scratch / "a.html", path, statuses=CHECKED).seconds)
    derive.check(path)
    yield within("  through derive.check", race(lambda: derive.check(path))[0])
    yield within("median step, with its declarations read", statistics.median(_step_times()), 0.002)
    yield within("derive --help", best_run(*DERIVE, "--help", repeats=5).seconds, 0.2)


def _step_times() -> Iterator[float]:
    """The CPU time to check each step as a document of its own."""
    for setup, lines in homework.PROBLEMS:
        for before, after in pairwise(line.lstrip("!") for line in lines):
            step = partial(derive.check, rf"{setup} \[ {before} = {after} \]", format="tex")
            yield race(step, repeats=3, clock=time.process_time)[0]


def scaling(scratch: Path) -> Iterator[Row]:
    """CPU time for ten times the input, in each direction that a document or a folder can grow."""
    for name, growth in GROWTHS.items():
        result = run(sys.executable, "-m", "benchmarks.growth", name, scratch)
        small, large = map(float, result.output.split())
        yield against(f"{growth.size:,} {growth.what}", large, small, "for a tenth", MOST_GROWTH)
        if growth.size > 50_000:
            yield Row("  peak memory", f"{result.megabytes:.0f} MB")
    runs = []
    for files in (50, 500):
        (folder := scratch / f"class{files}").mkdir()
        for number in range(1, files + 1):
            text = homework.document(first=number, problems=slice(number % 4, None, 4))
            (folder / f"student{number:03}.tex").write_text(text)
        runs.append(run(*CHECK, folder, statuses=CHECKED))
    few, many = runs
    yield against("500 files of 10 steps, in a folder", many.cpu_seconds, few.cpu_seconds, "for 50", MOST_GROWTH)
    yield Row("  largest process", f"{many.megabytes:.0f} MB", target="<= 500 MB", met=many.megabytes <= 500)
    yield _cores_busy(many)


def _cores_busy(result: Run) -> Row:
    return Row("  cores busy, on average", f"{result.cpu_seconds / result.seconds:.2f} of {os.cpu_count()}")


def documents(folder: Path) -> Iterator[Row]:
    paths = [entry.path for entry in entries([folder.resolve()]) if not entry.error and not entry.note]
    if (listing := folder / "documents.tsv").exists():
        rows = csv.DictReader(listing.read_text().splitlines(), delimiter="\t")
        paths = [folder.resolve() / row["path"] for row in rows]
    result = run(*CHECK, *paths, statuses=CHECKED)
    steps = len(_steps(result.output))
    yield within(f"{len(paths)} real documents, {steps:,} steps", result.seconds)
    yield Row("  for each step", duration(result.seconds / max(steps, 1)))
    yield _cores_busy(result)
    costs = [_cost(path) for path in paths]
    mean = sum(seconds for seconds, _ in costs) / max(sum(count for _, count in costs), 1)
    worst = max((seconds / count for seconds, count in costs if count), default=0)
    yield against("  CPU time for a step, in the slowest document", worst, mean, "in all", 10)


def _cost(path: Path) -> tuple[float, int]:
    """The CPU seconds to check a document, and its number of steps."""
    start = time.process_time()
    report = derive.check(path)
    return time.process_time() - start, sum(len(file.steps) for file in report.files)
