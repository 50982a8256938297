"""The outcome of checking: files, each with its steps and with what was left unchecked."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from derive.answers.verdicts import Answer
from derive.checking.verdicts import Step
from derive.reading.blocks import Block, Document, Maths, Note, Span
from derive.reading.documents.spellings import RELATIONS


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
    answers: tuple[
        Answer, ...
    ] = ()  # to each problem of the solutions, where those were given and this is a submission

    @property
    def presumed(self) -> dict[str, list[Step]]:
        """Each presumption, and the steps that use it."""
        found = defaultdict(list)
        for step in self.steps:
            for presumption in dict.fromkeys(step.assumes):
                found[presumption].append(step)
        return found


@dataclass(frozen=True, repr=False)
class Findings:
    files: tuple[FileReport, ...]

    @classmethod
    def of(
        cls, document: Document, steps: Iterable[Step], typeset: bool = True, answers: tuple[Answer, ...] = ()
    ) -> Self:
        """Each step goes to the file that holds its sign. `typeset` keeps the text, which only a page needs."""
        found: dict[str, list[Step]] = {source.path: [] for source in document.sources}
        skipped: dict[str, list[Span]] = defaultdict(list)
        for step in sorted(steps, key=lambda step: (step.sign.source.cell or 0, step.sign.start)):
            found.setdefault(step.sign.source.path, []).append(step)
        for span in document.skipped:
            found.setdefault(span.source.path, [])
            skipped[span.source.path].append(span)
        main, *inputs = (FileReport(path, tuple(own), skipped=tuple(skipped[path])) for path, own in found.items())
        empty = all(step.verdict == "given" for own in found.values() for step in own)
        main = replace(
            main,
            notes=document.notes,
            blocks=document.blocks if typeset else (),
            answers=answers,
            empty=empty and not answers,
            words_only=empty and _is_words_only(document),
        )
        return cls((main, *(replace(file, input_by=main.path) for file in inputs)))

    @property
    def documents(self) -> list["Findings"]:
        """Each file that was checked in its own right, with those that it inputs."""
        groups: dict[str, list[FileReport]] = defaultdict(list)
        for file in self.files:
            groups[file.input_by or file.path].append(file)
        return [Findings(tuple(group)) for group in groups.values()]

    @property
    def steps(self) -> list[Step]:
        return [step for file in self.files for step in file.steps]

    @property
    def answers(self) -> list[Answer]:
        return [answer for file in self.files for answer in file.answers]

    @property
    def counts(self) -> Counter[str]:
        """How many steps have each verdict."""
        return Counter(step.verdict for step in self.steps)

    @property
    def ok(self) -> bool:
        """No file is in error, no step is wrong, and no answer differs."""
        return self.status() == 0

    def status(self, strict: bool = False) -> int:
        """The exit status. `strict` also fails what is undecided, missing or not read, and formulas with no step."""
        if any(file.error for file in self.files):
            return 2
        counts = self.counts
        unsure = counts["undecided"] or any(file.notes or (file.empty and not file.words_only) for file in self.files)
        verdicts = {answer.verdict for answer in self.answers} - {"matches"}
        return 1 if counts["wrong"] or "differs" in verdicts or (strict and (unsure or verdicts)) else 0

    def hints_only(self) -> Self:
        """The report for graded work: the place and kind of each slip, and nothing that gives the answer away."""
        steps = {id(step): _hinted(step) for step in self.steps}

        def hinted(step: Step) -> Step:
            return steps[id(step)]

        def bare(answer: Answer) -> Answer:
            step = answer.wrong_step and hinted(answer.wrong_step)
            return Answer(answer.problem, answer.verdict, given=answer.given, mistake=answer.mistake, wrong_step=step)

        return replace(
            self,
            files=tuple(
                replace(file, steps=tuple(map(hinted, file.steps)), answers=tuple(map(bare, file.answers)))
                for file in self.files
            ),
        )


def _is_words_only(document: Document) -> bool:
    formulas = (block for block in document.blocks if isinstance(block, Maths))
    states = any(maths.display or any(token.text in RELATIONS for token in maths.tokens) for maths in formulas)
    return not states and (len(document.sources) > 1 or any(source.text.strip() for source in document.sources))


def _hinted(step: Step) -> Step:
    if step.verdict != "wrong":
        return replace(step, hint="", counterexample=None)
    hint = step.slip and f"kind of slip: {step.slip}"
    return replace(step, message="this step does not hold", hint=hint, counterexample=None)
