"""The result of checking: one step for each relation sign."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from derive.reading.blocks import Span
from derive.reading.facts import ProofGoal

Verdict = Literal["proved", "tested", "wrong", "undecided", "given"]
Code = Literal[
    "",
    # wrong
    "not-equal",
    "not-proportional",
    "inequality-fails",
    "does-not-follow",
    "lost-solution",
    "one-direction",
    "shape-mismatch",
    "wrong-law",
    # undecided
    "after-slip",
    "ambiguous",
    "distant-fact",
    "internal-error",
    "needs-assumption",
    "needs-definition",
    "no-value",
    "not-checked",
    "too-costly",
    "unclear-role",
    "unknown-law",
    "unknown-range",
    "unknown-shape",
    "unread-statement",
    "unreadable",
]
Prover = Callable[[ProofGoal], bool]

# A number, a vector or matrix as nested lists, or words such as "true" or "a 3 x 2 matrix".
Plain = int | float | str | list["Plain"]


@dataclass(frozen=True)
class Counterexample:
    values: Mapping[str, Plain]  # keyed by each symbol's LaTeX; `reading.names` has plainer spellings
    left: Plain
    right: Plain


class Use(NamedTuple):
    """A statement elsewhere in the document that a verdict rests on."""

    span: Span
    text: str  # such as "A is symmetric"


@dataclass(frozen=True)
class Step:
    sign: Span
    verdict: Verdict
    message: str = ""
    before: Span | None = None  # the side, or earlier equation, that it was judged against
    after: Span | None = None  # the side, or equation, that was judged
    fault: Span | None = None  # the term at fault
    slip: str = ""  # the kind of slip, which does not give the correction away: "a sign", "needs independence"
    hint: str = ""  # the correction, or what would settle an undecided step
    assumes: tuple[str, ...] = ()  # what was presumed, though the text does not say it
    counterexample: Counterexample | None = None
    bug: bool = False  # undecided because of an error of ours
    code: Code = ""  # a short, stable name for the kind of finding: "not-equal", "needs-assumption"
    uses: tuple[Use, ...] = ()

    @property
    def line(self) -> int:
        return self.sign.source.position(self.sign.start)[0]

    @property
    def column(self) -> int:
        return self.sign.source.position(self.sign.start)[1]
