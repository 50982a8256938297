"""`derive check`: beside SymPy, as the job grows, and on real documents."""

import csv
import json
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import derive
from benchmarks import homework
from benchmarks.measure import DERIVE, Row, against, best_run, duration, race, run, within

CHECK = (*DERIVE, "check", "--format", "json")
CHECKED = (0, 1)  # the exit statuses of a check that ran


def _steps(output: str) -> list[dict]:
    return [step for file in json.loads(output)["files"] for step in file["steps"]]


def check(scratch: Path) -> Iterator[Row]:
    path = scratch / "homework.tex"
    path.write_text(homework.document())
    ours, peer = best_run(*CHECK, path, repeats=5, statuses=CHECKED), run(sys.executable, "-m", "benchmarks.sympy_peer")
    count = len(homework.STEPS)
    yield against(f"{count}-step homework, whole process", ours.seconds, peer.seconds, "SymPy", 0.1)
    lines = path.read_text().splitlines()
    verdicts = [step["verdict"] for step in _steps(ours.output) if lines[step["line"] - 1].startswith("  &=")]
    wanted = ["tested" if holds else "wrong" for *_, holds in homework.STEPS]
    right = sum(found == verdict for found, verdict in zip(verdicts, wanted, strict=True))
    yield Row("  right verdicts", f"{right} of {count}", f"{peer.output.split()[-1]} of {count} SymPy")
    yield within("  with --prove", best_run(*CHECK, "--prove", path, statuses=CHECKED).seconds)
    yield within("  with --html", best_run(*CHECK, "--html", scratch / "a.html", path, statuses=CHECKED).seconds)
    derive.check(path)
    yield within("  through derive.check", race(lambda: derive.check(path))[0])
    yield within("median step, with its declarations read", statistics.median(_step_times()), 0.003)
    yield within("derive --help", best_run(*DERIVE, "--help", repeats=5).seconds, 0.2)


def _step_times() -> Iterator[float]:
    """Each step as a document of its own."""
    for setup, lines in homework.PROBLEMS:
        for before, after in pairwise(line.lstrip("!") for line in lines):
            yield race(partial(derive.check, rf"{setup} \[ {before} = {after} \]", format="tex"), repeats=3)[0]


def scaling(scratch: Path) -> Iterator[Row]:
    times = []
    for copies in (4, 40):
        (path := scratch / f"long{copies}.tex").write_text(homework.document(copies, first=1))
        times.append(run(*CHECK, path, statuses=CHECKED).seconds)
    yield against("1,600 steps in one file", times[1], times[0], "for 160 steps", 12)
    runs = []
    for files in (50, 500):
        (folder := scratch / f"class{files}").mkdir()
        for number in range(1, files + 1):
            text = homework.document(first=number, problems=slice(number % 4, None, 4))
            (folder / f"student{number:03}.tex").write_text(text)
        runs.append(run(*CHECK, folder, statuses=CHECKED))
    yield against("500 files of 10 steps, in a folder", runs[1].seconds, runs[0].seconds, "for 50", 12)
    yield Row("  largest process", f"{runs[1].megabytes:.0f} MB", target="<= 500 MB", met=runs[1].megabytes <= 500)


def documents(folder: Path) -> Iterator[Row]:
    paths = [folder.resolve()]
    if (listing := folder / "documents.tsv").exists():
        paths = [paths[0] / row["path"] for row in csv.DictReader(listing.read_text().splitlines(), delimiter="\t")]
    result = run(*CHECK, *paths, statuses=CHECKED)
    steps = len(_steps(result.output))
    yield within(f"{len(json.loads(result.output)['files'])} real documents, {steps:,} steps", result.seconds, 15)
    yield Row("  for each step", duration(result.seconds / max(steps, 1)))
