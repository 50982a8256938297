"""The result of checking one file, and totals over several."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from derive.answers.verdicts import Answer
from derive.checking.verdicts import Step
from derive.reading.blocks import Block, Note, Span


@dataclass(frozen=True)
class FileReport:
    path: str
    steps: tuple[Step, ...] = ()
    error: str | None = None  # why the file could not be read
    notes: tuple[Note, ...] = ()  # what was not read: a part of the file, or all of one in another format
    skipped: tuple[Span, ...] = ()  # the displays that `derive: skip` left out
    blocks: tuple[Block, ...] = field(default=(), repr=False)  # the text to typeset, with that of the files it inputs
    input_by: str | None = None  # the file through which this one was reached
    empty: bool = False  # nothing to check, here or in any file that this one inputs
    words_only: bool = False  # it has text, and no formula in it states anything
    answers: tuple[Answer, ...] = ()  # for a submission: one for each problem of the solutions

    @property
    def presumed(self) -> dict[str, list[Step]]:
        """Each presumption, and the steps that use it."""
        found = defaultdict(list)
        for step in self.steps:
            for presumption in dict.fromkeys(step.assumes):
                found[presumption].append(step)
        return found


Files = Sequence[FileReport]


def steps_of(files: Files) -> list[Step]:
    return [step for file in files for step in file.steps]


def answers_of(files: Files) -> list[Answer]:
    return [answer for file in files for answer in file.answers]


def verdict_counts(files: Files) -> Counter[str]:
    return Counter(step.verdict for step in steps_of(files))


def by_document(files: Files) -> list[Files]:
    """Each file that was checked in its own right, followed by those that it inputs."""
    groups: dict[str, list[FileReport]] = defaultdict(list)
    for file in files:
        groups[file.input_by or file.path].append(file)
    return list(groups.values())


def exit_status(files: Files, strict: bool = False) -> int:
    """2 if a file could not be read, 1 if a step is wrong or an answer differs, and otherwise 0.

    `strict` also gives 1 for what is undecided, missing or not read, and for formulas with no step.
    """
    if any(file.error for file in files):
        return 2
    counts = verdict_counts(files)
    unsure = counts["undecided"] or any(file.notes or (file.empty and not file.words_only) for file in files)
    verdicts = {answer.verdict for answer in answers_of(files)} - {"matches"}
    return 1 if counts["wrong"] or "differs" in verdicts or (strict and (unsure or verdicts)) else 0
