"""Equations that hold in one case only, and how they lapse when the text turns to another."""

from dataclasses import replace

from derive.checking.roles.context import DocumentState, Link, Supposition
from derive.checking.trials.posing import Attempt
from derive.reading.blocks import Span
from derive.reading.definitions import is_name, key
from derive.reading.prose.cues import Turn
from derive.reading.tree import ONE, ZERO, Node
from derive.reading.usage import COUNTERS

SHORT = 14  # nodes: a longer equation is most likely a definition, which the next case may still use
MAX_KEPT = 24


def note(link: Link, is_confirmed: bool) -> None:
    """Remember an equation that may hold in one case only, with the least turn in the text that ends it."""
    left, right = link.left.readable, link.right.readable
    if not (link.sign == "=" and left and right) or link.statement.aside:
        return
    is_stated = link.first and not is_confirmed
    is_short = is_stated and left.size + right.size <= SHORT
    is_passing = link.cue.circumstantial or link.cue.role == "case"
    is_passing |= is_stated and left.op == "sym" and right in (ZERO, ONE)
    if is_passing or link.chain.is_solving or is_stated and link.context.zero_pending:
        ended_by = Turn.ANOTHER_CASE if is_short and is_passing else Turn.CONTRAST
    elif is_short and (link.cue.stipulates or not link.statement.display):
        ended_by = Turn.WITHDRAWAL
    else:
        return
    names = frozenset({left.name}) if is_name(left) and left.name else left.free - COUNTERS
    names = names if is_stated else frozenset()
    kept = link.context.suppositions[1 - MAX_KEPT :]
    is_setting = is_stated and _is_setting(link, left, right)
    is_restriction = is_short and link.cue.supposes and all(map(link.scope.is_declared, left.free | right.free))
    supposition = Supposition(link.span, names, ended_by, link.scope.clock, is_setting, is_restriction)
    link.context.suppositions = (*kept, supposition)


def _is_setting(link: Link, left: Node, right: Node) -> bool:
    """Whether the prose gives a name a value that leaves no trace in a formula, without supposing it."""
    is_traceless = left.op in ("sym", "member") and right in (ZERO, ONE) and left.free == {left.name}
    is_traceless &= not link.scope.definitions.recurrences(key(left))  # its start
    is_supposed = link.statement.display or link.statement.aside or link.cue.role and not link.cue.illustrates
    return is_traceless and not is_supposed


def lapsed(link: Link, attempt: Attempt) -> list[Span]:
    """The equations that a step relies on, though each was meant of an earlier sentence or a part that has ended.

    A step that ends in a number, or that uses other numbers too, is plainly part of the example.
    """
    sources = {each.source for each in attempt.relied_on}
    values = {each.body for each in attempt.definitions if not each.body.free}
    is_example = not attempt.question.conclusion.args[-1].free or bool(values - {ZERO, ONE})
    used = (each for each in link.context.suppositions if each.span in sources and each.names)
    return [] if is_example else [each.span for each in used if _has_lapsed(each, link)]


def _has_lapsed(supposition: Supposition, link: Link) -> bool:
    scope = link.scope
    age = scope.clock - max(scope.stated.get(name, supposition.clock) for name in supposition.names)
    is_followed_up = age == 0 or age == 1 and link.cue.role == "conclude"
    if supposition.is_setting:
        return not is_followed_up
    return supposition.is_restriction and supposition.names <= scope.closed


def turn(context: DocumentState, kind: Turn) -> None:
    """Forget what the turn ends. A later step may still mean it, so its names are in doubt."""
    latest = max((each.clock for each in context.suppositions), default=0)
    ended = [
        each
        for each in context.suppositions
        if each.ended_by <= kind and (each.ended_by < Turn.WITHDRAWAL or each.clock == latest)
    ]
    if not ended:
        return
    spans, scope = {each.span for each in ended}, context.scope
    context.suppositions = tuple(each for each in context.suppositions if each not in ended)
    scope.definitions.withdraw(spans)
    scope.equations.withdraw(spans)
    scope.unread |= {name: each.span for each in ended for name in each.names}
    context.working = replace(context.working.then([]), earlier=[])
