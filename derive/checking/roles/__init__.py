"""The ways to take a relation sign. Nothing here tests a claim, gives a verdict or changes the context."""

from collections.abc import Callable, Iterator

from derive.checking.roles import (
    alone,
    citing,
    coining,
    constants,
    laws,
    likelihoods,
    limits,
    naming,
    populations,
    posteriors,
    recognising,
    signs,
    solving,
    tasks,
    textbook,
)
from derive.checking.roles.context import Link
from derive.checking.roles.costs import costs_of
from derive.checking.roles.reading import Reading
from derive.reading.blocks import ReadError

# A sign that one of these takes has no other reading.
_BY_SIGN: tuple[Callable[[Link], Iterator[Reading]], ...] = (
    signs.denied,
    signs.declaration,
    posteriors.conditional_law,
    posteriors.kernel_of_a_law,
    signs.conditional_law,
    signs.headless,
    signs.row_operations,
    limits.tends_to,
    signs.unchecked_relation,
    signs.law,
    signs.marked,
    signs.density_of_a_combination,
    constants.up_to_a_constant,
    signs.expansion,
    signs.approximation,
)
# Every other relation has all the readings that these give.
_BY_ROLE = (
    naming.identity,
    citing.by_its_remark,
    citing.with_solved_values,
    citing.cited,
    textbook.by_the_textbook,
    recognising.by_a_known_density,
    populations.under_its_density,
    populations.by_the_other_form,
    alone.as_plain_algebra,
    citing.by_a_bound,
    citing.past_an_unread_row,
    coining.coined,
    tasks.announced,
    likelihoods.of_the_model,
    solving.follows,
    naming.stipulation,
    laws.of_probability,
)


def readings(link: Link) -> list[Reading]:
    """The cheapest first."""
    try:
        found = next((found for rule in _BY_SIGN if (found := list(rule(link)))), None)
        if found is None:
            costs = costs_of(link)
            found = [reading for rule in _BY_ROLE for reading in rule(link, costs)]
    except ReadError as error:
        found = list(signs.unreadable(link, str(error)))
    return sorted(found, key=lambda reading: reading.cost)
