import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shown import formulas, maths

from derive.reading.blocks import ReadError
from derive.reading.documents import read_file, read_maths, read_prose, read_text

LAUGHS = "".join(rf"\def\m{a}{{" + rf"\m{b}" * 10 + "}" for a, b in zip("abcdefghi", "bcdefghij", strict=True))
FAULTS = {
    "self": (r"\def\a{\a} $\a = 1$", r"\a expands without end"),
    "growing": (r"\def\a#1{\a{#1#1}} $\a x = 1$", r"\a expands without end"),
    "tenfold": (LAUGHS + r"$\ma = 1$", r"\ma expands"),
    "nested macros": ("$" + r"\norm{" * 3000 + "}" * 3000 + " = 1$", "macros expand"),
    "braces": ("$" + "{" * 20_000 + "}" * 20_000 + " = 1$", "nested"),
    "arguments": ("$" + r"\hat" * 5000 + " x = 1$", "nested"),
    "fonts": ("$" + r"\bf" * 5000 + " x = 1$", "nested"),
    "brackets": ("$" + "(" * 50_000 + " = 1$", "longer"),
    "brace": (r"$\frac{1}{2 = 1$", "never closed"),
    "environment": (r"\begin{align} a &= 1", "never closed"),
    "inner environment": (r"$$\begin{matrix} a = 1$$", "never closed"),
    "display": ("$$ a = 1", "never closed"),
}
PIECES = (
    r"""
$ $$ \[ \] \( \) { } [ ] ( ) ^ _ & \\ % # #1 ## = < | || . , * ` ``` ::: > - 1 x ab in theta sum _hat ² ̂ θ ½ 𝐱 ′ ~ \
\frac \hat \left \right \left. \middle \big \text \textbf \mathrm \bf \over \overset \underset \underbrace \substack
\sqrt \label \tag \hspace \kern \color \boxed \eqref \begin \end \begin{align} \end{align} \begin{array} \end{array}
\begin{matrix} \end{matrix} \begin{document} \documentclass \intertext \item \section \ensuremath \def \a \let \norm \dv
\newcommand \newenvironment \NewDocumentCommand \DeclarePairedDelimiterX \ifx \else \fi \ifthenelse \verb \not \arg \max
<!-- --> {math} {%math%} %derive:assume %derive:skip (a) \xrightarrow \expandafter \csname \endcsname \T
""".split()
    + [" ", " ", "\n", "\n\n", "Problem 1", "\x1b", "\x0c"]
)


@pytest.mark.parametrize("format", ["tex", "md"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_only_its_formula(fault, format):
    source, problem = FAULTS[fault]
    if format == "md" and source.startswith(r"\def"):
        source = "$" + source.replace("$", "", 1)
    bad, good = formulas(read_text(source + "\n\nThen we have that $$\\norm{b} = 2$$", format))
    assert problem in bad.problem
    assert [token.text for token in bad.tokens] == ["="]
    assert not good.problem and len(good.tokens) == 5


def test_a_runaway_macro_in_prose_is_mentioned_once():
    document = read_text(r"\def\a{x\a\a}" + r"\a " * 500 + "$b$", "tex")
    assert maths(document) == ["b"]
    assert len(document.notes) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"), (b"%PDF-1.4\n", "not a text"), (b"x" * 4_000_001, "4 MB")],
    ids=["picture", "pdf", "large"],
)
def test_a_file_that_cannot_be_read(tmp_path, data, cause):
    (tmp_path / "hw.tex").write_bytes(data)
    with pytest.raises(ReadError, match=cause):
        read_file(tmp_path / "hw.tex")


def test_too_many_formulas(monkeypatch):
    monkeypatch.setattr("derive.reading.documents.limits.BLOCKS", 10)
    with pytest.raises(ReadError, match="more than 10 formulas"):
        read_text("x = 1\n" * 10, "txt")


def test_inputs_that_double_at_every_level_are_read_once(tmp_path):
    for level in range(40):
        (tmp_path / f"{level}.tex").write_text(rf"$x$ \input{{{level + 1}}} \input{{{level + 1}}}")
    document = read_file(tmp_path / "0.tex")
    assert len(maths(document)) == 21
    assert "too deeply nested" in document.notes[0].text


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_is_read_with_its_positions_in_range(text):
    for format in ("tex", "md", "txt"):
        for wrapped in (text, f"$${text}$$"):
            for formula in formulas(read_text(wrapped, format)):
                for token in formula.tokens:
                    assert token.text and 0 <= token.span.start <= token.span.end <= len(wrapped)
    read_prose(text)
    try:
        read_maths(text)
    except ReadError as error:
        assert str(error)
