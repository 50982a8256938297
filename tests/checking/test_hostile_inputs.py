"""Each input is checked in a process with caps on memory and processor time, far above what it should need."""

import multiprocessing
import os

import pytest
from hostile import CROWDED, HOSTILE

import derive

resource = pytest.importorskip("resource")

MEMORY_BYTES = 2**31
RUNAWAY_SECONDS = 10
BEFORE = r"\[ (s + t)^2 = s^2 + 2st + t^2 \]"
AFTER = r"\section{Next} \[ (s + t)^2 = s^2 + t^2 \]"


def answer(text, pipe):
    os.environ["DERIVE_RAISE"] = "1"
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (RUNAWAY_SECONDS, RUNAWAY_SECONDS))
    report = derive.check(text, format="tex")
    pipe.send(([(step.line, step.verdict) for step in report.steps], str(report)))


def capped(text):
    """The line and verdict of each step, and the printed report."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "derive.api", "derive.checking"])
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=answer, args=(text, sender))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        pytest.fail(f"no answer: exit status {child.exitcode}", pytrace=False)
    finally:
        child.join()


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_formula_costs_only_itself(name):
    (first, *_, last), printed = capped(f"{BEFORE}\n\n{HOSTILE[name]}\n\n{AFTER}\n")
    assert (first, last) == ((1, "tested"), (5, "wrong"))
    assert len(printed) < 5000


@pytest.mark.parametrize("name", CROWDED)
def test_every_step_of_a_crowded_document_is_checked(name):
    verdicts = [verdict for _, verdict in capped(CROWDED[name](200))[0]]
    assert verdicts.count("tested") == 200
    assert "wrong" not in verdicts
