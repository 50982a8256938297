"""The sentences that every form of report shares."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from derive.answers.verdicts import Answer
from derive.checking.verdicts import Counterexample, Plain, Step
from derive.output.reports.files import FileReport, Files, answers_of, verdict_counts
from derive.reading.blocks import Source, Span
from derive.reading.names import readable

_LISTED = 12  # lines named in one sentence


class Remark(NamedTuple):
    """What a report says about a file beside its steps."""

    text: str
    span: Span | None = None
    fails_strict: bool = False


def remarks(file: FileReport, every: bool = False) -> Iterator[Remark]:
    """What was left unchecked in a file, and then each presumption once. `every` lists all their lines."""
    places: dict[str, list[Span]] = {}
    for text, span, _ in file.notes:
        places.setdefault(text, []).extend(filter(None, [span]))
    for text, spans in places.items():
        where = f" ({lines(spans, spans[0].source, every)})" if len(spans) > 1 else ""
        yield Remark(text + where, spans[0] if spans else None, True)
    if file.skipped:
        what = f"{count(len(file.skipped), 'display')} left out by `derive: skip`"
        yield Remark(f"{what} ({lines(file.skipped, file.skipped[0].source, every)})", file.skipped[0])
    if file.empty:
        why = "it has no formula with a relation sign" if file.words_only else "no step follows from another here"
        yield Remark(f"nothing to check: {why}", None, not file.words_only)
    for presumption, steps in file.presumed.items():
        signs = [step.sign for step in steps]
        yield Remark(f"assumes {presumption} ({lines(signs, signs[0].source, every)})", signs[0])


def place(span: Span) -> str:
    """`file:line:column`, with the cell in a notebook."""
    line, column = span.source.position(span.start)
    cell = f"cell {span.source.cell}:" if span.source.cell else ""
    return f"{span.source.path}:{cell}{line}:{column}"


def line_of(span: Span) -> int:
    return span.source.position(span.start)[0]


def lines(spans: Iterable[Span], seen_from: Source, every: bool = True) -> str:
    """Such as `lines 4, 9; cell 3, line 2`. A file is named where it is not that of `seen_from`."""
    places = list(dict.fromkeys((span.source, line_of(span)) for span in spans))
    shown = places if every else places[:_LISTED]
    by_source: dict[Source, list[str]] = {}
    for source, line in shown:
        by_source.setdefault(source, []).append(str(line))
    parts = [
        f"{source.path}, " * (source.path != seen_from.path)
        + f"cell {source.cell}, " * bool(source.cell)
        + f"line{'s' * (len(numbers) > 1)} {', '.join(numbers)}"
        for source, numbers in by_source.items()
    ]
    return "; ".join(parts) + f" and {len(places) - len(shown)} more" * (len(places) > len(shown))


def message(step: Step) -> str:
    return f"{step.message} (this is a bug in derive)" if step.bug else step.message


def summary(files: Files) -> str:
    """The totals of the steps, and of all that was not checked."""
    unread = sum(bool(file.error) for file in files)
    failed = f"{count(unread, 'file')} could not be read"
    if files and unread == len(files):
        return failed
    skipped, notes = sum(len(file.skipped) for file in files), sum(len(file.notes) for file in files)
    answers = Counter(str(answer.verdict) for answer in answers_of(files))
    parts = [
        f"{count(len(files), 'file')}, " * (len(files) > 1) + _totals(verdict_counts(files)),
        f"{count(answers.total(), 'answer')}: {answer_totals(answers)}" * bool(answers),
        f"{count(skipped, 'display')} skipped" * bool(skipped),
        f"{count(notes, 'part')} not read" * bool(notes),
        failed * bool(unread),
    ]
    return "; ".join(filter(None, parts))


def _totals(counts: Counter[str]) -> str:
    checked = counts.total() - counts["given"]
    given = f" ({'and' if checked else 'only'} {counts['given']} given)" if counts["given"] else ""
    if not checked:
        return "nothing to check" + given
    shown = ["proved"] * bool(counts["proved"]) + ["tested", "wrong", "undecided"]
    return f"{count(checked, 'step')}: " + ", ".join(f"{counts[verdict]} {verdict}" for verdict in shown) + given


def answer_totals(counts: Counter[str]) -> str:
    verbs = {"matches": "match", "differs": "differ", "missing": "missing", "undecided": "undecided"}
    return ", ".join(f"{counts[one]} {one if counts[one] == 1 else many}" for one, many in verbs.items())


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
    return _with_values(found, sides)


def _with_values(found: Counterexample, sides: tuple[str, str]) -> str:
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
    """What follows a step's message: the hint, the counterexample, and the statements that it rests on."""
    by_line: dict[str, list[str]] = {}
    for use in step.uses:
        by_line.setdefault(lines([use.span], step.sign.source), []).append(use.text)
    uses = (f"rests on {line}: {'; '.join(texts)}" for line, texts in by_line.items())
    return [text for text in (step.hint, counterexample(step), *uses) if text]


def answer_details(answer: Answer) -> list[str]:
    found = answer.counterexample
    example = found and _with_values(found, ("the expected value", "this one"))
    return [text for text in (answer.message, example) if text]


def first_wrong(step: Step) -> str:
    return f"first wrong step on {lines([step.sign], step.sign.source)}"
