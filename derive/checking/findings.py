"""Put a verdict into words: the message, the term at fault, what would settle it, and what it rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.checking.advice import OpenStep, advised
from derive.checking.doubts import notation
from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import Link
from derive.checking.roles.reading import Claim
from derive.checking.searching.counterexamples import counterexample
from derive.checking.trials.difference import difference, is_faithful
from derive.checking.trials.edits import ORDER, Evidence, Mend, quoted
from derive.checking.trials.posing import Attempt
from derive.checking.trials.trial import Trial
from derive.checking.verdicts import Code, Counterexample, Step, Use
from derive.reading.blocks import Span
from derive.reading.describing import described
from derive.reading.scope import Scope
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.tree import INEQUALITIES, free_in
from derive.reading.usage import INDEX_LETTERS

MAX_USES = 3  # shown for an undecided step: the latest
_FAILED: dict[str, tuple[Code, str]] = {
    "=": ("not-equal", "this does not equal {}"),
    "!=": ("not-equal", "the two sides are always equal"),
    "proportional": ("not-proportional", "this is not proportional to {}"),
    "constant": ("not-equal", "this differs from {} by more than a constant"),
    "order": ("not-equal", "this differs from {} by more than the O term"),
    "row equivalent": ("not-equal", "no row operations lead from {} to this"),
    "law": ("wrong-law", "this is not the law of the left side"),
}


def confirmed(step: Step, claim: Claim, attempt: Attempt, scope: Scope) -> Step:
    assumes = tuple(filter(None, dict.fromkeys([*claim.presumed, *attempt.presumed, attempt.result.reason])))
    return replace(step, assumes=assumes, uses=_uses(step, attempt, scope))


def refuted(step: Step, claim: Claim, trial: Trial, mend: Mend | None, scope: Scope) -> Step:
    attempt = trial.failure
    assert attempt
    if attempt.strays:  # it was not evaluated, so the mend was found in another view
        attempt = next((other for other in reversed(trial.attempts) if other.fails and other.problem), attempt)
    step = _with_hint(replace(step, assumes=attempt.presumed, uses=_uses(step, attempt, scope)), trial, mend)
    problem, error = attempt.problem, attempt.error
    if problem is None:
        fault = step.fault or _within(step, error.span if isinstance(error, ShapeError) else None)
        return replace(step, code="shape-mismatch", message=str(error), slip=step.slip or "shapes", fault=fault)
    step = replace(step, counterexample=_example(attempt), fault=step.fault or _new_term(step, attempt))
    if problem.solved:
        step = replace(
            step, code="does-not-follow", message=f"this does not follow from {claim.subject or 'the equation before'}"
        )
        if attempt.result.partly and problem.conclusion.name not in INEQUALITIES:
            hint = "the equation before has a solution that this leaves out"
            return replace(step, code="lost-solution", slip="a lost solution", hint=hint, fault=None)
        return step
    kind = problem.conclusion.name if problem.test == "holds" else problem.test
    code, message = _FAILED.get(kind, ("inequality-fails", "this inequality does not always hold"))
    earlier = claim.subject or ("the left side" if _is_on_one_line(step) else "the line before")
    return replace(step, code=code, message=message.format(earlier))


def _with_hint(step: Step, trial: Trial, mend: Mend | None) -> Step:
    proviso = trial.proviso
    is_telling = mend is not None and (mend.weight == Evidence.TYPICAL or mend.slip == ORDER)
    if proviso and proviso.presumption and not is_telling:
        hint = f"it holds only if {proviso.text}, which the text does not say"
        return replace(step, slip=proviso.presumption.slip, hint=hint, fault=_within(step, mend.span if mend else None))
    if mend is None:
        return step
    if mend.span and not _within(step, mend.span) and not _is_on_one_line(step):
        # The line before may well be right, so it is not marked.
        hint = f"the two lines agree if the one before is changed at {quoted(mend.span)}: {mend.hint}"
        return replace(step, slip=mend.slip, hint=hint)
    return replace(step, slip=mend.slip, hint=mend.hint, fault=mend.span)


def one_direction(step: Step, back: Trial) -> Step:
    if step.verdict != "wrong":
        return replace(step, code="not-checked", message="this follows from the line before, but the converse is open")
    assert back.failure
    message = "this follows from the line before, but is not equivalent to it"
    step = replace(step, code="one-direction", message=message, slip="one direction only", hint="it holds with ⇒")
    return replace(step, counterexample=_example(back.failure))


def unstated(step: Step, claim: Claim) -> Step:
    hint = "if that is what the name means, write it as an equation before this step"
    return replace(step, code="needs-definition", message=f"this holds if {claim.unstated}", hint=hint)


def either_way(step: Step, attempt: Attempt, mend: Mend) -> Step:
    place = f" at {quoted(mend.span)}" if mend.span else ""
    means = f"if {min(attempt.view.flipped)}" if attempt.view.flipped else "by an earlier equation"
    message = f"this holds only {means}, and otherwise has a slip{place}: {mend.slip}"
    hint = "check that part; if it is right, give the step that it takes a line of its own"
    uses = tuple(Use(each.source, quoted(each.source)) for each in attempt.relied_on if each.source)
    return replace(step, code="ambiguous", message=message, hint=hint, uses=uses[:MAX_USES])


def lapsed(step: Step, equation: Span) -> Step:
    shown = quoted(equation)
    message = f"this holds only with {shown}, which the text says of one case"
    hint = f'if that is meant here, write "with {shown}" before this step; if not, a symbol is missing'
    return replace(step, code="distant-fact", message=message, hint=hint, uses=(Use(equation, shown),))


def after_slip(step: Step, link: Link) -> Step:
    earlier = link.chain.before_last
    uses = (Use(earlier.span, quoted(earlier.span)),) if earlier and earlier.span else ()
    message = "this does not equal the line before, which has a slip, but it agrees with the one before that"
    return replace(step, code="after-slip", message=message, hint="mend the line before", uses=uses)


def doubted(step: Step, trial: Trial, doubts: Sequence[Doubt], link: Link) -> Step:
    attempt, scope = trial.failure, link.scope
    assert attempt
    if not doubts:
        uses = _uses(step, attempt, scope)
        hint = "if it is an assumption or an equation to solve, say so before it"
        message = "this is no identity, and nothing before it implies it"
        return replace(step, code="unclear-role", message=message, hint=hint, uses=uses)
    doubt = min(doubts, key=_vagueness)
    is_partial = attempt.view.part != "whole" and not any(
        each.fails for each in trial.attempts if each.view.part == "whole"
    )
    if is_partial and doubt.code == "needs-definition" and _leaves_definitions(attempt, scope):
        doubt = notation.unevaluated(trial)  # the names have their definitions, with which it could not be tested
    return _with_doubt(step, OpenStep(doubt, trial.question, attempt, link))


def _vagueness(doubt: Doubt) -> int:
    """A sort key: an unread part comes first, as it causes the other doubts, and one with no source comes last."""
    if doubt.code == "unreadable" and doubt.is_placed:
        return 0
    return 2 if doubt.code == "unread-statement" and not doubt.source else 1


def unevaluated(step: Step, trial: Trial | None, reason: str, link: Link) -> Step:
    if trial is None:
        return replace(step, code="unreadable", message=f"not understood: {reason}")
    fullest = max(trial.attempts, key=lambda attempt: (attempt.misfits, len(attempt.definitions)), default=None)
    return _with_doubt(step, OpenStep(notation.unevaluated(trial), trial.question, fullest, link))


def _with_doubt(step: Step, open_step: OpenStep) -> Step:
    """The step with its finding, and with the earlier statements about the names that the finding has."""
    doubt, attempt, scope = advised(open_step), open_step.attempt, open_step.scope
    uses = [Use(doubt.source, quoted(doubt.source))] if doubt.source else []
    if attempt and not doubt.source:
        is_about_kinds = doubt.code in ("unknown-shape", "no-value", "unread-statement", "needs-assumption")
        changed = free_in(open_step.changed)
        names = changed - INDEX_LETTERS if is_about_kinds else frozenset()
        aside = {each.source for each in attempt.definitions if changed.isdisjoint(each.name.free - INDEX_LETTERS)}
        uses = [use for use in _uses(step, attempt, scope, names) if use.span not in aside][-MAX_USES:]
    return replace(step, code=doubt.code, message=doubt.message, hint=doubt.remedy, uses=tuple(uses))


def _leaves_definitions(attempt: Attempt, scope: Scope) -> bool:
    names = attempt.strays[:1] or attempt.written[0].free
    return any(scope.definitions.has_value(name) or scope.definitions.function(name) for name in names)


def _example(attempt: Attempt) -> Counterexample | None:
    if not attempt.problem or not attempt.result.world:
        return None
    found = counterexample(attempt.problem, attempt.result.world)
    shown = {name: quoted(span) for name, span in attempt.atoms.items() if span}
    return replace(found, values={shown.get(name, name): value for name, value in found.values.items()})


def _uses(step: Step, attempt: Attempt, scope: Scope, names: frozenset[str] | None = None) -> tuple[Use, ...]:
    """The equations that an attempt relied on, and the declarations of its names, or of just these `names`."""

    def found() -> Iterator[Use]:
        quantities = attempt.problem.quantities if attempt.problem else {}
        sizes = {name for name, quantity in quantities.items() if quantity.is_size}
        for name in sorted({*(quantities or attempt.question.conclusion.free if names is None else names)} - sizes):
            for fact in scope.record.get(name, ()):
                if fact.span and (text := described(name, fact.what)):
                    yield Use(fact.span, text)
        sources = [each.source for each in attempt.relied_on]
        for span in (*sources, step.before if attempt.question.premises else None):
            if span and not _within(step, span):
                yield Use(span, quoted(span))

    return tuple(sorted(dict.fromkeys(found()), key=lambda use: use.span.start))


def _is_on_one_line(step: Step) -> bool:
    before, sign = step.before, step.sign
    if before is None:
        return True
    return (
        before.source is sign.source
        and before.end <= sign.start
        and "\n" not in sign.source.text[before.end : sign.start]
    )


def _within(step: Step, span: Span | None) -> Span | None:
    after = step.after
    is_inside = span and after and span.source is after.source and after.start <= span.start and span.end <= after.end
    return span if is_inside else None


def _new_term(step: Step, attempt: Attempt) -> Span | None:
    """The part of the newer line that the older lacks, where that is less than all of it."""
    conclusion = attempt.question.conclusion
    if conclusion.op != "rel" or attempt.question.premises:
        return None
    new = difference(conclusion.args[0], conclusion.args[1], is_faithful)[1]
    return _within(step, new.span) if new is not conclusion.args[1] else None
