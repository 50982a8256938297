"""Verify a page by printing it as LaTeX, reading that back, and running the checker on it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from derive.output.writeups import tex, text
from derive.output.writeups.page import Display, DisplayRow, Page

if TYPE_CHECKING:  # the checker is loaded only to verify, which a fit to data does not do
    from derive.checking.verdicts import Step, Verdict

_WORST_FIRST: tuple[Verdict, ...] = ("wrong", "undecided", "given", "tested", "proved")


class Unverified(ValueError):
    """A line of a derivation did not pass its check."""


@dataclass(frozen=True)
class VerifiedStep:
    latex: str  # a whole relation: a row that continues a chain has the row before it on its left
    reason: str
    verdict: Verdict


def verify(page: Page) -> list[VerifiedStep]:
    """The verdict on each row. Raises `Unverified` if one is wrong or undecided, or was derived but read as given."""
    from derive.algebra.prover import prove
    from derive.checking import check_document
    from derive.reading.documents import read_text

    source, located = tex.located(page)
    verdicts: dict[DisplayRow, list[Verdict]] = defaultdict(list)
    for step in check_document(read_text(source, "tex"), prover=prove):
        row = located.get(step.line)
        if step.verdict in ("wrong", "undecided"):
            raise Unverified(_failure_message(step, row))
        if row:
            verdicts[row].append(step.verdict)
    steps = []
    for display in (block for block in page.blocks if isinstance(block, Display)):
        for before, row in zip((None, *display.rows), display.rows, strict=False):
            found = [verdict for verdict in verdicts[row] if verdict != "given"]
            if not found and not row.given:
                raise Unverified(f"the line `{text.formula(row.latex)}` was not checked: it reads as an assumption")
            relation = f"{before.right} {row.latex}" if before and not row.left else row.latex
            steps.append(VerifiedStep(relation, row.reason, min(found, key=_WORST_FIRST.index, default="given")))
    return steps


def _failure_message(step: Step, row: DisplayRow | None) -> str:
    written = row.latex if row else step.sign.source.line(step.line).replace("$", "")
    reason = f" ({text.prose(row.reason)})" if row and row.reason else ""
    details = "; ".join(filter(None, [step.message, step.hint]))
    return f"the line `{text.formula(written)}`{reason} is {step.verdict}: {details}"
