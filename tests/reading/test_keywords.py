"""Skipping a pattern by its keywords must give the same answer as searching with it."""

import re

import pytest

from derive.reading.keywords import PatternTable

PATTERNS = [
    r"non-?negative|positive[- ]semi-? ?definite|PSD",
    r"(?:min|max)imi[sz]ers?|\bbits?\b",
    r"(?:an? (?:big|small) )?matri(?:x|ces)(?! (?:norm|root))",
    r"colou*r{1,2}s.{0,3}[(|\]]x",
    r"(?:iid|random)",
]
TEXTS = [
    "nonnegative",
    "a non-negative psd matrix",
    "positive semi definite",
    "one bit",
    "the maximizer",
    "small matrices",
    "a matrix norm",
    "colors |x",
    "iid",
    "",
]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_it_agrees_with_a_plain_search(pattern: str) -> None:
    expected = [text for text in TEXTS if re.search(pattern, text, re.IGNORECASE)]
    assert expected
    table = PatternTable([pattern], flags=re.IGNORECASE)
    assert [text for text in TEXTS if any(found.search(text) for _, found in table.candidates(text))] == expected


def test_a_pattern_is_no_candidate_without_its_keywords() -> None:
    assert [row for row, _ in PatternTable(PATTERNS[:3]).candidates("The Minimizer")] == [1]
