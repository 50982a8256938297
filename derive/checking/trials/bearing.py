"""Which of the conditions that the text states bear on a step."""

from collections.abc import Sequence

from derive.reading.blocks import ReadError
from derive.reading.definitions import Condition, Reliability
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import estimated, light
from derive.reading.scope import Scope
from derive.reading.tree import (
    Node,
    free_in,
)
from derive.reading.usage import COUNTERS

MAX_CONDITIONS = 5


def may_bear_on(trees: Sequence[Node], scope: Scope) -> bool:
    letters = _letters(trees)
    return any(_is_about(_letters([condition.tree]), letters) for condition in scope.definitions.conditions)


def _is_about(own: set[str], letters: set[str]) -> bool:
    return bool(own & letters) and (len(own - letters) <= 1 or len(own & letters) > 2)


def bearing_on(trees: Sequence[Node], unfold: Unfolder, set_aside: Sequence[Node] = ()) -> dict[Condition, Node]:
    """The assumptions that bear on the trees, the newest first, each written out."""
    letters, scope = _letters(trees), unfold.scope
    differentiates = any(tree.has("diff") for tree in trees)
    found: dict[Condition, Node] = {}
    for condition in reversed(scope.definitions.conditions):
        if (
            condition.tree in set_aside
            or condition.tree in trees
            and condition.reliability is Reliability.UNCHECKED
            or letters.isdisjoint(_letters([condition.tree]))
        ):
            continue
        try:
            written = unfold(condition.tree)
        except ReadError:
            continue
        constrains_a_variable = differentiates and written.free & scope.usage.variables  # a derivative leaves it
        is_about_these = _is_about(_letters([written]), letters)
        if is_about_these and not constrains_a_variable and not written.has("opaque", "call") and written not in trees:
            found[condition] = written
            if len(found) == MAX_CONDITIONS:
                break
    return found


def _letters(trees: Sequence[Node]) -> set[str]:
    return {light(estimated(name)) for name in free_in(trees)} - COUNTERS
