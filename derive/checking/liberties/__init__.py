"""Liberties that authors take and readers forgive. A step that one of them explains is undecided, and not wrong."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from derive.checking.doubts.case import Doubt
from derive.checking.liberties import dropped, noise, notation, words
from derive.checking.roles.context import Link
from derive.checking.trials.posing import Attempt
from derive.reading.blocks import ReadError

_RULES: tuple[Callable[[Link, Attempt], Iterator[Doubt]], ...] = (
    notation.cut_short,
    words.announced,
    words.annotated,
    words.held_fixed,
    words.in_one_case,
    words.variant,
    words.stands_alone,
    dropped.same_best_point,
    dropped.flat_prior,
    words.next_equation,
    words.in_other_parameters,
    notation.series,
    notation.other_form,
    notation.rough_figure,
    notation.unstated_norm,
    notation.unstated_dependence,
    notation.sum_without_brackets,
    notation.sign_of_the_first_term,
    notation.running_total,
    notation.other_parameters,
    noise.merged,
    dropped.constant_dropped,
    dropped.factor_dropped,
    dropped.absorbed,
    dropped.kernel_only,
)
_IN_SOLVING = (notation.cut_short, words.announced, words.one_root, notation.sum_without_brackets_before)


def liberties(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """Those that may explain a failure, the cheapest to find first."""
    for rule in _RULES if not failure.question.premises else _IN_SOLVING:
        with suppress(ReadError):
            yield from rule(link, failure)
