"""Doubts about what came before the step: statements that were not read, or that lie far back."""

from collections.abc import Iterator

from derive.checking.doubts.case import FRESH, Case, Doubt
from derive.checking.trials.atoms import is_atom
from derive.checking.trials.edits import Evidence, text_of
from derive.checking.trials.posing import FORGOTTEN
from derive.checking.trials.presumptions import listed
from derive.reading.definitions import Reliability
from derive.reading.names import readable
from derive.reading.tree import sym


def unread(case: Case) -> Iterator[Doubt]:
    scope = case.scope
    for name in (name for name in case.involved if not is_atom(name)):
        shown = readable(name)
        special = [fact.span for fact in scope.record.get(name, ()) if fact.what.traits & {"special", "unknown law"}]
        if name in scope.unread or special:
            message = f"this may rest on something said of {shown} that could not be used"
            source = scope.unread.get(name) or special[-1]
            yield Doubt("unread-statement", message, f"state it as an equation in {shown}", source=source)
        recurs = bool(scope.definitions.recurrences(name + "_"))
        is_unrolled = any(found.recurs for found in case.attempt.definitions)
        if recurs and (is_unrolled or sum(node.name == name for node in set.union(*case.nodes("member"))) > 1):
            yield Doubt(
                "too-costly", f"this needs more than one step of the recurrence for {shown}", "take one at a time"
            )
    if scope.usage.foreign and case.involved:
        names = listed([readable(name) for name in case.involved if not is_atom(name)][:3] or ["its symbols"])
        message = f"this may rest on what the prose, which is not English, says of {names}"
        yield Doubt("unread-statement", message, f"state the value or the definition of {names} as an equation")
    elif scope.is_unfollowed and case.involved:
        yield Doubt("unread-statement", "this may rest on the earlier steps that are undecided", "settle those first")


def reworded(case: Case) -> Iterator[Doubt]:
    """A name has just been given another meaning in words, and the step rests on what was said of the old one."""
    scope, attempt = case.scope, case.attempt
    is_older = any(scope.stated.get(each.name.name, -1) < scope.clock - 1 for each in attempt.definitions)
    for name in case.involved if is_older else ():
        said = scope.descriptions.get(name)
        if said and said.is_reworded and scope.clock - said.clock < FRESH:
            message = f"{readable(name)} has been given another meaning in words, and this fails with the old one"
            remedy = f"write the formulas that have {readable(name)} again, for its new meaning"
            yield Doubt("distant-fact", message, remedy, Evidence.OUT_OF_REACH, is_plain=True)


def other_algebra(case: Case) -> Iterator[Doubt]:
    """The text uses a convention under which the signs mean something else."""
    scope = case.scope
    if "modular" in scope.usage.topics:
        yield Doubt("not-checked", "modular arithmetic is not understood", "", Evidence.OUT_OF_REACH)
    indexed = any(case.quantities[name].index_range for name in case.involved if name in case.quantities)
    if indexed and "summation convention" in scope.usage.topics:
        message = "the summation convention is not understood"
        yield Doubt("unknown-range", message, "write out the sums", Evidence.OUT_OF_REACH)


def incomplete(case: Case) -> Iterator[Doubt]:
    if case.trial.is_incomplete:
        message = "this may rest on an assumption for which no values were found"
        yield Doubt("unread-statement", message, "state the assumption as a property, such as symmetric")


def distant(case: Case) -> Iterator[Doubt]:
    scope = case.scope
    for definition in case.attempt.definitions:
        name = definition.name
        shown = text_of(name, readable(name.name) or "a part of it")
        if definition.reliability is Reliability.UNCHECKED and case.attempt.view.depth != "all":
            message = f"this does not agree with an earlier value of {shown}, which is itself undecided"
            yield Doubt(
                "distant-fact",
                message,
                'if that step is a definition or a known result, put "define" or "assume" before it',
                source=definition.source,
            )
        elif not definition.body.free and name.op == "sym" and _keeps_letters(case):
            message = f"this does not hold with the number that was given for {shown}"
            yield Doubt("distant-fact", message, f"say what {shown} stands for here", source=definition.source)
        elif any(map(scope.is_distant, name.free if name.op not in ("sym", "member", "call") else [name.name])):
            message = f"this is not what the earlier definition of {shown} gives"
            yield Doubt("distant-fact", message, "define it again if it has changed", source=definition.source)


def _keeps_letters(case: Case) -> bool:
    """Whether the step swaps one letter for another, and so is general, whatever numbers an example gave."""
    left, right = case.written_parts[0].free, case.written_parts[-1].free
    return bool(left - right and right - left and case.names(case.left))


def distant_declaration(case: Case) -> Iterator[Doubt]:
    scope = case.scope
    if any(FORGOTTEN in attempt.view.flipped and attempt.fails for attempt in case.trial.attempts):
        return  # it fails without the declaration too
    for name in case.involved:
        if scope.is_distant(name) and (record := scope.record.get(name)) and not scope.definitions.find(sym(name)):
            message = f"this does not hold with {readable(name)} as it was declared earlier"
            yield Doubt("distant-fact", message, "declare it again", Evidence.PLAUSIBLE, record[-1].span)
