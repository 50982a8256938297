"""The sentences that every form of report shares."""

from collections import Counter

from derive.checking.verdicts import Plain, Step
from derive.reading.blocks import Span
from derive.reading.names import readable

NOTHING = "nothing to check: no step follows from another here"


def place(step: Step) -> str:
    source = step.sign.source
    cell = f"cell {source.cell}:" if source.cell else ""
    return f"{source.path}:{cell}{step.line}:{step.column}"


def line_of(span: Span) -> int:
    return span.source.position(span.start)[0]


def message(step: Step) -> str:
    return f"{step.message} (this is a bug in derive)" if step.bug else step.message


def totals(counts: Counter[str]) -> str:
    checked = counts.total() - counts["given"]
    given = f" (and {counts['given']} given)" if counts["given"] else ""
    if not checked:
        return "nothing to check" + given.replace("and", "only")
    shown = ["proved"] * bool(counts["proved"]) + ["tested", "wrong", "undecided"]
    return f"{count(checked, 'step')}: " + ", ".join(f"{counts[verdict]} {verdict}" for verdict in shown) + given


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def counterexample(step: Step) -> str:
    """Such as `with n = 2, x = (1, 3): line 13 is 2, line 14 is 3`."""
    if (found := step.counterexample) is None:
        return ""
    sides = "the left side", "the right side"
    before, after = step.before, step.after
    # Where a whole equation was judged, the two values are those of its own sides.
    in_chain = after and after.source is step.sign.source and after.start > step.sign.start
    if in_chain and before and after and before.source is after.source and line_of(before) != line_of(after):
        sides = f"line {line_of(before)}", f"line {line_of(after)}"
    values = ", ".join(f"{readable(name)} = {value(plain)}" for name, plain in found.values.items())
    digits = next((n for n in range(6, 18) if value(found.left, n) != value(found.right, n)), 6)
    outcome = f"{sides[0]} is {value(found.left, digits)}, {sides[1]} is {value(found.right, digits)}"
    return f"with {values}: {outcome}" if values else outcome


def value(plain: Plain, digits: int = 6) -> str:
    """A vector is `(1, 3)`, and a matrix `[[1, 2], [3, 4]]`."""
    if not isinstance(plain, list):
        return f"{plain:.{digits}g}" if isinstance(plain, float) else str(plain)
    entries = [value(entry, digits) for entry in plain]
    if plain and isinstance(plain[0], list):
        return "[" + ", ".join(f"[{entry[1:-1]}]" for entry in entries) + "]"
    return "(" + ", ".join(entries) + ")"


def details(step: Step) -> list[str]:
    """What follows a step's message: the hint, the counterexample, and the readings that it rests on."""
    assumes = "assumes " + "; ".join(step.assumes) if step.assumes else ""
    return [text for text in (step.hint, counterexample(step), assumes) if text]
