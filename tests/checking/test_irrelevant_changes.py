"""Other letters, a neutral sentence or an unrelated problem before a text change no verdict on its labelled lines."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st
from labelled import CASES, by_line

import derive

quick = settings(max_examples=80, derandomize=True, deadline=None)

SUBJECTS = ("course", "algebra", "calculus", "matrices", "probability", "traps", "soundness")
TEXTS = [case for case in CASES if case.group in SUBJECTS and r"\begin{document}" not in case.text]
NEUTRAL = (
    "This took me a while.",
    "The test loss is reported elsewhere.",
    "We know that the reader is patient.",
    "The lecture notes use the same notation.",
    "I worked on this part alone, since nobody else was free.",
    "Here is the computation in full.",
)
HEADINGS = {"tex": r"\section*{{Problem {}}}", "md": "## Problem {}", "txt": "Problem {}."}
# Letters with no meaning by convention. Others have one that a reader relies on, such as e, the index i or a scale σ.
PLAIN_LETTERS = ("ab", "uv", "ABCM")
MATHS = re.compile(
    r"\$\$.*?\$\$|\$.*?\$|\\\[.*?\\\]|\\begin\{((?:align|eq|gather|multline)\w*\*?)\}.*?\\end\{\1\}", re.DOTALL
)
WORD_OR_LETTER = re.compile(r"\\(?:begin|end|text\w*|mathrm|operatorname|label|eqref|tag)\*?\{[^}]*\}|\\[A-Za-z]+|.")


def verdicts(case, text, lines_added=0):
    found = by_line(derive.check(text, format=case.format))
    return [found.get(line + lines_added) for line in case.labels]


@quick
@given(st.sampled_from(TEXTS), st.sampled_from(NEUTRAL))
def test_a_neutral_sentence(case, sentence):
    assert verdicts(case, f"{sentence}\n\n{case.text}", 2) == verdicts(case, case.text)


@quick
@given(st.sampled_from(TEXTS), st.data())
def test_an_unrelated_problem_before(case, data):
    other = data.draw(st.sampled_from([each for each in TEXTS if each.format == case.format]))
    heading = HEADINGS[case.format]
    before = f"{heading.format(11)}\n\n{other.text}\n{heading.format(12)}\n\n"
    assert verdicts(case, before + case.text, before.count("\n")) == verdicts(case, case.text)


@quick
@given(st.sampled_from([case for case in TEXTS if case.format != "txt"]), st.data())
def test_other_letters(case, data):
    shuffled = ["".join(data.draw(st.permutations(letters))) for letters in PLAIN_LETTERS]
    new = dict(zip("".join(PLAIN_LETTERS), "".join(shuffled), strict=True))

    def renamed(formula):
        return WORD_OR_LETTER.sub(lambda found: new.get(found[0], found[0]), formula[0])

    pairs = zip(verdicts(case, MATHS.sub(renamed, case.text)), verdicts(case, case.text), strict=True)
    # Values are seeded by name, so a rare counterexample may be found under one name only.
    assert all(after == before or {after, before} == {"wrong", "undecided"} for after, before in pairs)
