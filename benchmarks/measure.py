"""Timing, and the rows of the table."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import PIPE, STDOUT

ROOT = Path(__file__).resolve().parent.parent
DERIVE = (sys.executable, "-m", "derive")
PATIENCE = 300  # seconds for one process


@dataclass(frozen=True)
class Row:
    what: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float  # with those of its workers
    megabytes: float  # of the largest process
    output: str


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def race(
    *contestants: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The best time of each. They take turns, so that a busy spell on the machine slows them alike."""
    times: list[list[float]] = [[] for _ in contestants]
    for _ in range(repeats):
        for found, contestant in zip(times, contestants, strict=True):
            start = clock()
            contestant()
            found.append(clock() - start)
    return [min(found) for found in times]


def against(what: str, ours: float, peer: float, name: str, most: float | None = None) -> Row:
    """A row whose ratio is our time over the peer's."""
    target, met = ("", None) if most is None else (f"<= {most:g}", ours <= most * peer)
    return Row(what, duration(ours), f"{duration(peer)} {name}", f"{ours / peer:.3g}", target, met)


def within(what: str, seconds: float, most: float | None = None) -> Row:
    target, met = ("", None) if most is None else (f"<= {duration(most)}", seconds <= most)
    return Row(what, duration(seconds), target=target, met=met)


def run(*command: str | Path, statuses: tuple[int, ...] = (0,)) -> Run:
    """One whole process. A failure stops the section, since its time would mean nothing."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=PIPE, stderr=STDOUT, text=True, cwd=ROOT, process_group=0) as process:
        stop = partial(os.killpg, process.pid, signal.SIGKILL)  # with its workers
        (timer := threading.Timer(PATIENCE, stop)).start()
        try:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            stop()
            raise
        finally:
            timer.cancel()
    if time.perf_counter() - start >= PATIENCE:
        raise RuntimeError(f"stopped after {PATIENCE} s")
    if os.waitstatus_to_exitcode(status) not in statuses:
        raise RuntimeError(f"`{' '.join(map(str, command))}` failed: {output[-500:]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes, output)


def best_run(*command: str | Path, repeats: int = 3, statuses: tuple[int, ...] = (0,)) -> Run:
    return min((run(*command, statuses=statuses) for _ in range(repeats)), key=lambda result: result.seconds)
