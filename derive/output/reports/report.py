"""`Report`: the result of `derive.check`."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from derive.answers.verdicts import Answer
from derive.checking.verdicts import Step
from derive.output.reports.files import FileReport, answers_of, exit_status, steps_of, verdict_counts
from derive.output.reports.text import as_text
from derive.output.reports.wording import summary
from derive.reading.blocks import Document, Maths, Span
from derive.reading.documents.spellings import RELATIONS


@dataclass(frozen=True, repr=False)
class Report:
    """The files that were checked. `str(report)` is the terminal report, and a notebook shows it typeset."""

    files: tuple[FileReport, ...]

    @classmethod
    def of(
        cls, document: Document, steps: Iterable[Step], typeset: bool = True, answers: tuple[Answer, ...] = ()
    ) -> Self:
        """The report of one document. Each step goes to the file that holds its sign.

        `typeset` keeps the document's text, which only the HTML page needs.
        """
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
    def steps(self) -> list[Step]:
        return steps_of(self.files)

    @property
    def answers(self) -> list[Answer]:
        return answers_of(self.files)

    @property
    def counts(self) -> Counter[str]:
        """How many steps have each verdict."""
        return verdict_counts(self.files)

    @property
    def ok(self) -> bool:
        """Whether every file was read, no step is wrong, and no answer differs."""
        return self.status() == 0

    def status(self, strict: bool = False) -> int:
        """The exit status of `derive check`."""
        return exit_status(self.files, strict)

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

    def __str__(self) -> str:
        return as_text(self.files)

    def __repr__(self) -> str:
        return f"<Report: {summary(self.files)}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """For IPython in a terminal."""
        printer.text(str(self))

    def _repr_html_(self) -> str:
        from derive.output.reports.page import as_fragment  # the converter to MathML is slow to load

        return as_fragment(self.files, f"report-{id(self):x}")


def _is_words_only(document: Document) -> bool:
    formulas = (block for block in document.blocks if isinstance(block, Maths))
    states = any(maths.display or any(token.text in RELATIONS for token in maths.tokens) for maths in formulas)
    return not states and (len(document.sources) > 1 or any(source.text.strip() for source in document.sources))


def _hinted(step: Step) -> Step:
    if step.verdict != "wrong":
        return replace(step, hint="", counterexample=None)
    hint = step.slip and f"kind of slip: {step.slip}"
    return replace(step, message="this step does not hold", hint=hint, counterexample=None)
