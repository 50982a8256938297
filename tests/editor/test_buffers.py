"""Checking one version of a text after another, and the fixes."""

import random
from itertools import takewhile
from operator import not_

import pytest

from derive.editor.buffers import Buffer, Settings
from derive.editor.messages import EditorView
from derive.reading.blocks import Maths
from derive.reading.documents import Memory, read_text

SECTIONS = [
    r"Let $A \in \mathbb{R}^{n \times n}$ be symmetric and $w \in \mathbb{R}^n$. \[ \nabla_w w^T A w = 2 A w \]",
    r"Let $s = a + b$. \begin{align} s^2 &= a^2 + 2ab + b^2 \\ &= a(a + 2b) + b^2 \end{align}",
    r"As before, \[ A^T w = A w \] and \[ 2 s = 2a + 2b. \]",
    r"Let $x$ be real. We solve $3x - 6 = 0$, so $x = 2$. Also $\twice{x} = x + x$.",
]


def document(heading, copies=1):
    return "\\def\\twice#1{2#1}\n" + "".join(f"\\section{{{heading}}}\n{text}\n" for text in SECTIONS * copies)


def checked(text, buffer=None):
    """The buffer, all that an editor could show of it, and how many stages the check took."""
    buffer = buffer or Buffer(None, "tex", Settings())
    stages, page = list(buffer.check(text)), EditorView("untitled:1", text, buffer, len)
    hovers = [page.hover(page.range(finding.step.sign).start) for finding in buffer.findings]
    return buffer, (page.diagnostics(), hovers), stages


@pytest.mark.parametrize("heading", ["Problem", "Notes"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("symmetric", "any matrix"),
        ("a + b$", "a - b$"),
        ("{2#1}", "{3#1}"),
        ("Let $A", "\n\nLet  $A"),
        ("+ 2ab", "- 2ab"),
    ],
)
def test_an_edit_reaches_whatever_rests_on_it(heading, old, new):
    text = document(heading)
    buffer, before, _ = checked(text)
    edited = text.replace(old, new, 1)
    assert before != checked(edited, buffer)[1] == checked(edited)[1]


@pytest.mark.parametrize("text", [document("Notes") + document("Problem"), "\n\n".join(SECTIONS * 2)], ids=len)
def test_any_edits_give_what_a_fresh_check_gives_even_if_some_checks_are_given_up(text):
    chance = random.Random(0)
    buffer = checked(text)[0]
    for count in range(18):
        at = chance.randrange(len(text))
        text = (
            text[:at] + chance.choice(["", "-", "2", "\n", "$", r"\section{Q}"]) + text[at + chance.choice([0, 1, 9]) :]
        )
        if count % 3:
            list(zip(range(count % 4), buffer.check(text), strict=False))
        else:
            assert checked(text, buffer)[1] == checked(text)[1]


def test_an_edit_in_one_problem_redoes_that_problem_alone():
    text = document("Problem", 3)
    buffer = checked(text)[0]
    kept = [finding.sides[0] for finding in buffer.findings]
    checked(text.replace("+ 2ab", "- 2ab", 1), buffer)
    redone = [each.step.line for each, side in zip(buffer.findings, kept, strict=True) if each.sides[0] is not side]
    assert set(redone) == {5}


def test_a_long_check_shows_the_edited_step_before_it_ends():
    text = document("Notes", 4)
    buffer, edited = checked(text)[0], text.replace("= 2 A w", "= A w", 1)
    count = len(buffer.findings)
    stages = buffer.check(edited.replace("symmetric", "symmetric, say,", 1))
    assert next(filter(None, stages)) and len(buffer.findings) == count
    assert [each.step.line for each in buffer.findings if each.step.verdict == "wrong"] == [3]
    assert any(stages)


UNBROKEN = "\\def\\twice#1{2#1}\n" + "\n\n".join(SECTIONS * 4)


@pytest.mark.parametrize("heading", ["", "\\section{Notes}\n"])
@pytest.mark.parametrize(
    ("old", "new"),
    [("+ 2ab", "- 2ab"), ("+ 2b. \\]", "+ 2b. \\] Let $v$ be a vector. So $(v^T v)^2 = v^T v$."), ("2a +", "2c +")],
)
def test_an_edit_late_in_a_long_section_is_shown_before_what_precedes_it_is_checked_again(heading, old, new):
    text = heading + UNBROKEN
    buffer, edited = checked(text)[0], new.join(text.rsplit(old, 1))
    page, stages = EditorView("untitled:1", edited, buffer, len), buffer.check(edited)
    assert sum(1 for _ in takewhile(not_, stages)) < len(checked(edited)[2]) / 4
    early = page.diagnostics()
    assert any(stages)
    assert sorted(early, key=str) == sorted(page.diagnostics(), key=str) != sorted(checked(text)[1][0], key=str)


def test_what_a_step_rests_on_is_shown_where_it_now_stands():
    text = document("Notes")
    buffer, moved = checked(text)[0], "\n\n" + text
    checked(moved, buffer)
    edited = moved.replace("2a + 2b", "2a - 2b")
    assert checked(edited, buffer)[1] == checked(edited)[1]


def test_a_memory_of_other_versions_does_not_change_how_a_text_is_read():
    def read(text, memory=None):
        formulas = (each for each in read_text(text, "tex", memory=memory).blocks if isinstance(each, Maths))
        return [
            (each.labels, [(*token[:1], *token.span[1:], *token[2:]) for token in each.tokens]) for each in formulas
        ]

    memory, text = Memory(), UNBROKEN + r"\[ \left| \varphi \right| <= \text{Var}(xy) \label{a} \]"
    for version in (text, "So. " + text, text.replace("{2#1}", "{#1#1}"), text.replace(" + ", "+ ")):
        assert read(version, memory) == read(version)


@pytest.mark.parametrize(
    ("formula", "slip", "mended"),
    [
        ("(a+b)^2 = a^2 @ + b^2", "- 2ab", "+ 2ab"),
        ("(a+b)^2 = a^2 + @ + b^2", "ab", "2 ab"),
        ("(a+b)^2 = a^2 + @ + b^2", "4ab", "2ab"),
        (r"\frac{d}{da} \frac{1}{a} = @", r"\frac{1}{a^2}", r"-\frac{1}{a^2}"),
        (r"\frac{d}{da} \sqrt{a} = @", r"\frac{1}{\sqrt{a}}", r"\frac{1}{2 \sqrt{a}}"),
        (r"\frac{d}{da} a^5 = 5 @", "a^3", "a^4"),
        (r"\sum_{i=1}^n (x_i - a) = \sum_{i=1}^n x_i - @", "a", "n a"),
        ("(A B)^T = @", "A^T B^T", "B^T A^T"),
        ("a^2 + b^2 @ 2ab", r"\leq", r"\geq"),
    ],
)
def test_a_fix_keeps_the_rest_as_it_was_written(formula, slip, mended):
    text = r"Let $a, b > 0$, $x_1, \dots, x_n \in \mathbb{R}$, $A, B \in \mathbb{R}^{n \times n}$. " + f"$${formula}$$"
    buffer = checked(text.replace("@", slip))[0]
    (source, start, end), new = buffer.fix(buffer.findings[-1])
    assert source.text[:start] + new + source.text[end:] == text.replace("@", mended)


def test_no_fix_is_offered_inside_a_macro_that_it_would_break():
    buffer = checked(r"\def\bad{a^2 - 2ab} Let $a, b$ be real. \[ (a+b)^2 = \bad + b^2 \]")[0]
    assert buffer.findings[-1].step.verdict == "wrong" and buffer.fix(buffer.findings[-1]) is None
