import pytest
from labelled import CASES, CONFIRMED, COURSE, by_line

# Labelled lines that the checker cannot yet decide. Even these must never get the opposite verdict.
UNDECIDED = {
    "r1-polar-jacobian": {3},
    "r2-counting-operations": {8},
    "r2-random-rate": {19},
    "r2-three-class-lagrange": {9, 10},
    "r5-die-lagrange": {13},
    "r5-naive-bayes": {5},
    "r6-mutual-information": {7},
    "r7-cross-entropy-logits": {3},
    "r7-fair-die": {4, 5, 6, 7},
    "r7-memoryless": {3, 6},
    "r7-predictive": {11},
    "r7-residual-unit": {5},
    "r7-weighted-mean": {9},
}


def lines_with(marks, *wanted):
    return {line for line, mark in marks.items() if mark in wanted}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_verdicts_agree_with_the_labels(case):
    report = case.check()
    verdicts = by_line(report)
    slips = lines_with(case.labels, "wrong")
    assert not slips & lines_with(verdicts, *CONFIRMED), f"a false pass\n{case.text}"
    assert not lines_with(verdicts, "wrong") - slips, f"a false alarm\n{report}"
    undecided = case.labels.keys() - lines_with(verdicts, "wrong", *CONFIRMED)
    assert undecided <= UNDECIDED.get(case.name, set()), f"not decided\n{report}"


def test_most_of_the_course_is_proved_and_no_slip_is():
    right = proved = 0
    for case in COURSE:
        verdicts = by_line(case.check(prove=True))
        assert lines_with(verdicts, "wrong") == lines_with(case.labels, "wrong"), case
        right += len(lines_with(case.labels, "ok"))
        proved += len(lines_with(case.labels, "ok") & lines_with(verdicts, "proved"))
    assert proved >= 0.6 * right > 0
