import pytest
from fuzzing import document

import derive


@pytest.mark.parametrize("start", range(0, 200, 50))
def test_random_documents_raise_no_error(start):
    verdicts = set()
    for seed in range(start, start + 50):
        text, format = document(seed)
        report = derive.check(text, format=format)
        assert str(report).replace("\n", "").isprintable(), seed
        verdicts |= report.counts.keys()
    assert verdicts >= {"tested", "wrong", "undecided"}  # the documents get as far as the evaluator
