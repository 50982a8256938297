"""Equations that hold in one case only, and how they lapse when the text turns to another."""

from dataclasses import replace

from derive.checking.roles.context import DocumentState, Link, Supposition
from derive.reading.definitions import is_name
from derive.reading.prose.cues import Turn
from derive.reading.tree import ONE, ZERO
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
    link.context.suppositions = (*kept, Supposition(link.span, names, ended_by, link.scope.clock))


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
    spans, scope, library = {each.span for each in ended}, context.scope, context.library
    context.suppositions = tuple(each for each in context.suppositions if each not in ended)
    scope.definitions.withdraw(spans)
    library.rules = {key: [rule for rule in rules if rule.source not in spans] for key, rules in library.rules.items()}
    scope.unread |= {name: each.span for each in ended for name in each.names}
    context.working = replace(context.working.then([]), earlier=[])
