"""The result of comparing a submission with the solutions: one answer for each problem or part."""

from dataclasses import dataclass, field
from typing import Literal

from derive.checking.verdicts import Counterexample, Step
from derive.reading.blocks import Span, Token

Verdict = Literal["matches", "differs", "missing", "undecided"]


@dataclass(frozen=True)
class Quote:
    """A formula as it was written."""

    span: Span
    tokens: tuple[Token, ...] = field(repr=False)

    @property
    def text(self) -> str:
        text = self.span.text
        return " ".join((text if r"\begin" in text else text.replace("&", " ").replace("\\\\", " ")).split())

    @property
    def row(self) -> list[Token]:
        """The tokens, without the breaks of a display that it runs over."""
        has_table = any(token.text.startswith(r"\begin") for token in self.tokens)
        return [token for token in self.tokens if has_table or token.text not in ("&", "\\\\")]

    @property
    def line(self) -> int:
        return self.span.source.position(self.span.start)[0]


@dataclass(frozen=True)
class Answer:
    problem: str  # such as "2b"
    verdict: Verdict
    message: str = ""
    given: Quote | None = None  # what was taken for the submission's answer
    expected: tuple[Quote, ...] = ()  # the answer of the solutions, which may have several parts
    counterexample: Counterexample | None = None  # `left` is the value in the solutions, and `right` the submission's
    mistake: str = ""  # the same for wrong answers to one problem that are equal to each other
    wrong_step: Step | None = None  # the first in the working

    @property
    def line(self) -> int | None:
        return self.given.line if self.given else None
