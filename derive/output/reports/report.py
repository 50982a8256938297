"""The outcome of checking: files, each with its steps."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from derive.checking.verdicts import Step
from derive.reading.blocks import Block, Document


@dataclass(frozen=True)
class FileReport:
    path: str
    steps: tuple[Step, ...] = ()
    error: str | None = None  # why the file could not be read
    notes: tuple[str, ...] = ()
    blocks: tuple[Block, ...] = field(default=(), repr=False)  # the text to typeset, with that of the files it inputs
    input_by: str | None = None  # the file through which this one was reached
    empty: bool = False  # nothing to check, here or in any file that this one inputs


@dataclass(frozen=True, repr=False)
class Report:
    """`str(report)` is the terminal report, and a notebook shows it typeset."""

    files: tuple[FileReport, ...]

    @classmethod
    def of(cls, document: Document, steps: Iterable[Step]) -> "Report":
        """Each step goes to the file that holds its sign."""
        by_path: dict[str, list[Step]] = {source.path: [] for source in document.sources}
        for step in sorted(steps, key=lambda step: (step.sign.source.cell or 0, step.sign.start)):
            by_path.setdefault(step.sign.source.path, []).append(step)
        (main, own), *inputs = by_path.items()
        empty = all(step.verdict == "given" for found in by_path.values() for step in found)
        first = FileReport(main, tuple(own), notes=document.notes, blocks=document.blocks, empty=empty)
        return cls((first, *(FileReport(path, tuple(found), input_by=main) for path, found in inputs)))

    @property
    def steps(self) -> list[Step]:
        return [step for file in self.files for step in file.steps]

    @property
    def counts(self) -> Counter[str]:
        """How many steps have each verdict."""
        return Counter(step.verdict for step in self.steps)

    @property
    def ok(self) -> bool:
        """Every file was read, and no step is wrong."""
        return self.status() == 0

    def status(self, strict: bool = False) -> int:
        """The exit status. `strict` also fails an undecided step, and a file with nothing to check."""
        if any(file.error for file in self.files):
            return 2
        unsure = self.counts["undecided"] or any(file.empty for file in self.files)
        return 1 if self.counts["wrong"] or (strict and unsure) else 0

    def hints_only(self) -> "Report":
        """The report for graded work: the place and kind of each slip, and nothing that gives the answer away."""
        return Report(tuple(replace(file, steps=tuple(map(_hinted, file.steps))) for file in self.files))

    def __str__(self) -> str:
        from derive.output.reports.text import as_text

        return as_text(self)

    def __repr__(self) -> str:
        from derive.output.reports.wording import totals

        return f"<Report: {totals(self.counts)}>"

    def _repr_html_(self) -> str:
        from derive.output.reports.page import as_fragment

        return as_fragment(self)


def _hinted(step: Step) -> Step:
    if step.verdict != "wrong":
        return replace(step, hint="", counterexample=None)
    hint = step.slip and f"kind of slip: {step.slip}"
    return replace(step, message="this step does not hold", hint=hint, counterexample=None)
