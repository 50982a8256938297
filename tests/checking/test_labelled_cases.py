"""A false pass or a false alarm fails its case. An undecided line counts only against the floors on the totals."""

from functools import cache

import pytest
from labelled import CASES, CONFIRMED, COURSE, by_line

BEYOND_THE_COURSE = ("reach", "reports")
HARD = (
    *BEYOND_THE_COURSE,
    "liberties",
    "prose",
    "vacuous",
    "loose",
    "unseen-marks",
    "special-values",
    "written-blind-12",
    "written-blind-13",
)  # written so that many slips cannot be shown


def lines_with(marks, *wanted):
    return {line for line, mark in marks.items() if mark in wanted}


@cache
def verdicts_on(name):
    return by_line(next(case for case in CASES if case.name == name).check())


def test_no_slip_passes_and_no_right_line_is_called_wrong():
    faults = []
    for case in CASES:
        verdicts, slips = verdicts_on(case.name), lines_with(case.labels, "wrong")
        faults += [f"false pass: {case}:{line}" for line in slips & lines_with(verdicts, *CONFIRMED)]
        faults += [f"false alarm: {case}:{line}" for line in lines_with(verdicts, "wrong") - slips]
        unseen = slips - lines_with(verdicts, "wrong", "undecided", *CONFIRMED)
        faults += [f"slip taken as given: {case}:{line}" for line in unseen if case.group not in BEYOND_THE_COURSE]
    assert faults == []


@pytest.mark.parametrize(("hard", "floor"), [(False, 0.95), (True, 0.5)])
def test_enough_of_the_labelled_lines_are_decided(hard, floor):
    cases = [case for case in CASES if (case.group in HARD) == hard]
    decided = sum(len(case.labels.keys() & lines_with(verdicts_on(case.name), "wrong", *CONFIRMED)) for case in cases)
    assert decided >= floor * sum(len(case.labels) for case in cases) > 0


def test_most_of_the_course_is_proved_and_no_slip_is():
    right = proved = 0
    for case in COURSE:
        verdicts = by_line(case.check(prove=True))
        assert lines_with(verdicts, "wrong") == lines_with(case.labels, "wrong"), case
        right += len(lines_with(case.labels, "ok"))
        proved += len(lines_with(case.labels, "ok") & lines_with(verdicts, "proved"))
    assert proved >= 0.6 * right > 0
