"""The labelled documents in cases/, whose README gives the format."""

import re
from dataclasses import dataclass
from pathlib import Path

import derive

HEADER = re.compile(r"^=== (\S+) (tex|md|txt)[ \t]*\n", re.MULTILINE)
LABEL = re.compile(r"\s+@(ok|wrong)\s*$")
CONFIRMED = ("tested", "proved")
MILDEST_FIRST = ("given", "proved", "tested", "undecided", "wrong")


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    format: str
    text: str
    labels: dict[int, str]

    def __str__(self):
        return f"{self.group}/{self.name}"

    def check(self, **options):
        return derive.check(self.text, format=self.format, **options)


def read_cases(path):
    _, *parts = HEADER.split(path.read_text(encoding="utf-8"))
    for name, format, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines = body.splitlines()
        labels = {number: found[1] for number, line in enumerate(lines, 1) if (found := LABEL.search(line))}
        yield Case(path.stem, name, format, "".join(LABEL.sub("", line) + "\n" for line in lines), labels)


def by_line(report):
    """The gravest verdict on each line."""
    return {step.line: step.verdict for step in sorted(report.steps, key=lambda s: MILDEST_FIRST.index(s.verdict))}


CASES = [case for path in sorted(Path(__file__).with_name("cases").glob("*.cases")) for case in read_cases(path)]
COURSE = [case for case in CASES if case.group == "course"]
