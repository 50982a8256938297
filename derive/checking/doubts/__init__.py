"""The guesses that a failure rests on. Each says how much evidence of a slip it takes to outweigh it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from derive.checking.doubts import context, names, notation
from derive.checking.doubts.case import Case, Doubt
from derive.checking.trials.edits import Evidence
from derive.checking.trials.posing import Attempt
from derive.checking.trials.trial import Trial

_RULES: tuple[Callable[[Case], Iterator[Doubt]], ...] = (
    notation.proviso,
    notation.chosen_root,
    names.hidden_dependence,
    notation.repaired,
    notation.other_meaning,
    notation.unreadable,
    names.unknown_function,
    names.lone_names,
    names.data_put_in,
    names.parameters_put_in,
    names.value_put_in,
    names.unknown_law,
    names.subscripts,
    names.other_index,
    names.captured_index,
    names.shares,
    names.labelled_member,
    names.mean_of_some,
    names.estimates,
    context.reworded,
    context.distant,
    context.distant_declaration,
    context.unread,
    context.other_algebra,
    context.incomplete,
    notation.guesses,
)
# These matter less in a step that only rearranges its names.
_ABOUT_MEANINGS = (notation.unreadable, names.unknown_function, names.lone_names, context.distant, context.unread)
# These need no typed problem.
_UNTYPED_RULES = (
    notation.repaired,
    names.labelled_member,
    context.unread,
    context.other_algebra,
    notation.other_meaning,
    context.distant,
    context.distant_declaration,
)


def doubts_about(trial: Trial, failure: Attempt, in_chain: bool = False) -> list[Doubt]:
    """The weightiest first; among equals, the one that says most."""
    case = Case(trial, failure)
    rules = _RULES if failure.problem else (names.strays if failure.strays else notation.shapes, *_UNTYPED_RULES)
    if in_chain and failure.problem and case.is_algebra or case.is_self_contained:
        rules = tuple(rule for rule in rules if rule is not context.unread)
    found = [(rule, doubt) for rule in rules for doubt in rule(case)]
    if in_chain and failure.problem and case.carries_definitions:
        written = failure.question.conclusion.free
        found = [(rule, doubt) for rule, doubt in found if not doubt.name or doubt.name in written]
    if in_chain and failure.problem and case.is_balanced:
        found = [(rule, _lighter(doubt) if rule in _ABOUT_MEANINGS else doubt) for rule, doubt in found]
    doubts = sorted((doubt for _, doubt in found), key=lambda doubt: -doubt.weight)
    is_open = failure.problem and not (doubts and doubts[0].weight >= Evidence.TYPICAL)
    return [*names.complements(case), *doubts] if is_open else doubts


def _lighter(doubt: Doubt) -> Doubt:
    return (
        replace(doubt, weight=Evidence.PLAUSIBLE)
        if doubt.weight == Evidence.TYPICAL and doubt.code != "too-costly"
        else doubt
    )
