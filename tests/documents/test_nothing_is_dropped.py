"""Each formula is read, or the document says which was not."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shown import formulas, maths, outline, signs

import derive
from derive.reading.blocks import Break, ReadError
from derive.reading.documents import read_maths, read_text

# Markdown round one formula, in which `@` stands for `a = b`.
AROUND = [
    "It costs $5. Then $@$.",
    "It costs $5, $@$ and $6.",
    "From $5-$10 or ($7) we get $@$",
    "It costs $5 and **$@$**",
    "It costs $5 when n = 2. Then $ @ $ holds.",
    "It is 5$ or 10$. Then $@$.",
    "It is US$ 5, so $@$.",
    "$5 + $10 = $15, and $@$",
    "Prices are in $ and $@$.",
    "花费$5，那么$@$。",
    "In R, df$x + df$y gives $@$.",
    "Set $MY_HOME and ${PATH} so that $@$.",
    "| $5 | $@$ |\n|--|--|\n| $6 | 7 |",
    "- $5\n- $@$",
    "---\n### Problem 1\n\n$$@$$\n\n---",
    "---\nProblem: show that\n\n$$@$$\n\n---",
    "---\n$@$\n---",
    "\n---\ntitle: $1=2$\nauthor:\n  - me\n---\n$@$",
    "A <code-block>x</code-block>, a <pre-activation> and a lone <code> or <pre>.\n\n$$@$$",
    "An arrow <!-- that is never closed\n\n$$@$$",
    "<!-- $1=2$\n\n```\n-->\n$@$",
    "<div>\n$$@$$\n</div>",
    "1. ```math\n   @\n   ```",
    "1. ```python\n   x = '$1=2$'\n   ```\n\n$$@$$",
    "- a\n  - b\n    ~~~\n    $1=2$\n    ~~~\n    $@$",
    "> ```python\n> x = 1\n\n$$@$$",
    "> > $$\n> > @\n> > $$",
    "> ```math\n> @\n> ```",
    "````\n```\n$1=2$\n````\n$@$",
    "``a ` $1=2$`` $@$",
    "$$\na\n=\nb\n$$",
    "1. so\n$$\na\n\n= b\n$$\n2. done",
    "text\n\n    indented, with $@$",
    "text[^1]\n\n[^1]: $@$",
    '!!! note "Title"\n\n    $$\n    @\n    $$',
    '=== "Tab"\n\n    $@$',
    ":::{math}\n@\n:::",
    "::: a\n::: b\n:::\n:::{code-cell}\n$1=2$\n:::\n$@$\n:::",
    "```{note} So $@$\n```",
    "```{theorem, name='x'}\n$@$\n```",
    "```{=latex}\n\\newcommand{\\x}{b}\n\\[ a = \\x \\]\n```",
    "\\newcommand{\\x}{\n  b\n}\n\n$a = \\x$",
    "\\begin{equation\\*}\n@\n\\end{equation\\*}",
    "## Why $@$",
    ">" * 200 + " $@$",
]
NOT_READ = [
    ("md", "text\n\n```python\nx = 1\n\n$$a = b$$", "never closed", 3),
    ("md", "```python\nx = 1\n\n$$a = b$$\n\n```python\ny = 2\n```", "never closed", 1),
    ("md", "```{mine}\n$$a = b$$\n```", "{mine}", 1),
    ("md", "text\n{{< include part.qmd >}}", "part.qmd", 2),
    ("md", "```{include} part.md\n```", "part.md", 1),
    ("md", "So\n(a+b)^2 = a^2 + b^2", "looks like mathematics", 2),
    ("tex", "\\be\n(a+b)^2 = a^2 + b^2\n\\ee", "looks like mathematics", 2),
    ("tex", "\\begin{eqs}\na &= b\n\\end{eqs}", "looks like mathematics", 2),
    ("tex", "\n\\begin{verbatim}\n$a = b$", "never closed", 2),
    ("tex", "\n\\iffalse $a = b$", "conditional", 2),
    ("tex", "\\ifshort $a = b$\n\\else $a = c$ \\fi", "conditional", 2),
    ("tex", "\\begin{algorithm}\n\\begin{align} a &= b \\end{align}\\end{algorithm}", "algorithm", 1),
    ("tex", "See \\includepdf[pages=-]{scan.pdf}", "scan.pdf", 1),
]
CONDITIONALS = [
    (r"\newif\ifa \ifa \def\x{1} \else \def\x{2} \fi $\x$", ["2"]),
    (r"\newif\ifa \atrue $\ifa 1 \else 2 \fi$ \afalse $\ifa 1 \else 2 \fi$", ["1", "2"]),
    (r"\newif\ifsolutions \ifsolutions $a = b$ \else $c$ \fi", ["a = b"]),
    (r"\ifdefined\solutions $a = b$ \fi", ["a = b"]),
    (r"\iffalse \newif\ifa $a = b$ \fi $c$", ["c"]),
]
PHYSICS = [
    (r"\mqty(a & (b) \\ c & d)", r"\begin{matrix} a & ( b ) \\ c & d \end{matrix}"),
    (r"\mqty|a| \mdet{b}", r"\lvert \begin{matrix} a \end{matrix} \rvert \lvert \begin{matrix} b \end{matrix} \rvert"),
    (r"\eval[f(x)|_0", r"{ f ( x ) } | _ 0"),
    (r"\dd{x} \dd[2]{y} \dd z", "<d> x <d> ^ { 2 } y <d> z"),
    (r"\ip{u} \inner{u, v} \ip{u}{v}", r"\langle u , u \rangle \langle u , v \rangle \langle u , v \rangle"),
    (r"\sin[2](x) \log[2]", "<sin> ^ { 2 } ( x ) <log> [ 2 ]"),
    (r"\ev[X] \norm[\big]{x}", r"\mathbb { E } [ X ] \lVert x \rVert"),
    (r"a \displaybreak[0] \\ b", r"a \\ b"),
]
SPELLINGS = [
    (r"\phi", r"\varphi"),
    (r"\epsilon", r"\varepsilon"),
    (r"\rho", r"\varrho"),
    (r"\sigma", r"\varsigma"),
    (r"\kappa", r"\varkappa"),
    ("θ", "ϑ"),
    ("ϕ", "φ"),
    ("x", r"\underline{x}"),
    (r"\mathcal{L}", r"\mathscr{L}"),
    (r"\mathscr{L}", r"\mathfrak{L}"),
]


def verdicts(text, **options):
    return [step.verdict for step in derive.check(text, format="tex", **options).steps if step.verdict != "given"]


@pytest.mark.parametrize("around", AROUND)
def test_markdown_loses_no_formula_and_no_position(around):
    text = around.replace("@", "a = b")
    document = read_text(text, "md")
    assert (maths(document), document.notes) == (["a = b"], ())
    ((_, line, column),) = signs(document)
    assert text.split("\n")[line - 1][column - 1] == "="


@pytest.mark.parametrize("text", ["$5$ and $6$", "$ x $ and $ y $", "$2 x $, or $3$", "$a$$b$", "the$x$axis, $n$th"])
def test_short_formulas_are_no_prices(text):
    assert len(formulas(read_text(text, "md"))) == 2


def test_entities_in_a_formula():
    assert maths(read_text("$a &lt; b$", "md")) == ["a < b"]


@pytest.mark.parametrize(("format", "text", "cause", "line"), NOT_READ)
def test_what_is_not_read_is_named(format, text, cause, line):
    (note,) = read_text(text, format).notes
    assert cause in note.text and note.span.source.position(note.span.start)[0] == line
    assert derive.check("$1 + 1 = 2$\n\n" + text, format=format).status(strict=True) == 1


@pytest.mark.parametrize(("text", "expected"), CONDITIONALS)
def test_conditionals(text, expected):
    document = read_text(text, "tex")
    assert (maths(document), document.notes) == (expected, ())


@pytest.mark.parametrize(("text", "expected"), PHYSICS)
def test_the_physics_package(text, expected):
    assert maths(read_text(rf"\usepackage{{physics}} ${text}$", "tex")) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        r"$\mat[a & b] a = a a$",
        r"\NewDocumentCommand\f{r()}{#1} $\f(x) = x$",
        r"Let $x$ be real. \[ x + x = \overset{\circ}{x} + x \]",
    ],
)
def test_notation_that_is_not_understood_is_undecided(text):
    assert verdicts(text) == ["undecided"]


def test_other_cells_that_hold_text():
    cells = [("code", "%%latex\n$$a = b$$"), ("raw", "\\[ c = d \\]"), ("code", "'$$1 = 2$$'")]
    notebook = json.dumps({"cells": [{"cell_type": kind, "source": source} for kind, source in cells]})
    assert maths(read_text(notebook, "ipynb")) == ["a = b", "c = d"]


@pytest.mark.parametrize(("one", "other"), SPELLINGS)
def test_two_spellings_are_two_symbols(one, other):
    text = rf"Let ${one}$ and ${other}$ be real numbers. \[ ({one} - {other})^2 = {one}^2 - 2 {one} {other} + @^2 \]"
    assert verdicts(text.replace("@", other)) == ["tested"]
    assert verdicts(text.replace("@", one)) == ["wrong"]


def test_one_spelling_is_the_letter_itself():
    assert verdicts(r"\[ |\varphi| + 1 = 1 + \varphi \]", assume="phi > 0") == ["tested"]
    assert maths(read_text(r"$\phi φ$ $\varepsilon ε$", "tex")) == [r"\phi \phi", r"\epsilon \epsilon"]
    assert maths(read_text(r"$\underline{x}$ $x_i$ $n = \underline{n}$", "tex")) == ["x", "x _ i", "n = n"]


def test_an_arrow_is_bold_type_unless_one_formula_has_both():
    assert maths(read_text(r"$\vec x$ $\bm x$", "tex")) == [r"\mathbf x"] * 2
    assert maths(read_text(r"$\vec x + \bm x$", "tex")) == [r"\vec x + \mathbf x"]


def test_an_assumption_is_about_the_spelling_that_it_uses():
    text = r"Let $\phi$ and $\varphi$ be real. \[ |\varphi| + \phi = \phi + \varphi \]"
    assert verdicts(text, assume=r"\varphi > 0") == ["tested"]
    assert verdicts(text, assume=r"\phi > 0") == ["wrong"]


def test_a_counterexample_tells_the_spellings_apart():
    report = derive.check(r"Let $\phi, \varphi$ be real. \[ (\phi + \varphi)^2 = \phi^2 + \varphi^2 \]")
    assert "φ = " in str(report) and "varphi = " in str(report)


def test_a_lone_formula_with_two_spellings_is_refused():
    with pytest.raises(ReadError, match="varphi"):
        read_maths(r"\phi + \varphi")


MARKS = (
    r"""
- 1. (a) (b) (i) > ::: :::proof ```{prf:lemma} ``` ~~~ !!! --- === | |-|-| # Proof. Lemma. <div> </div> <!-- -->
$ $$ x=y
\begin{proof} \end{proof} \begin{itemize} \end{itemize} \item \section{A} \begin{tabular} \\ \documentclass{a}
\begin{document} \ifx \else \fi \underline \varphi \phi \vec \mqty \eval ( [ { } \dd \ip
""".split()
    + ["\n", "\n\n", " ", "    "] * 6
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(MARKS), max_size=30).map("".join), st.sampled_from(["tex", "md", "txt"]))
def test_blocks_and_lists_nest_in_any_text(text, format):
    blocks, opened = read_text(text, format).blocks, []
    for block in (block for block in blocks if isinstance(block, Break)):
        if block.kind == "open":
            opened.append(block.title)
        elif block.kind == "item":
            opened += ["list"] * (block.level - opened.count("list"))
            assert opened[-1] == "list" and opened.count("list") == block.level, outline(blocks)
        elif block.kind == "close":
            assert opened.pop() == block.title, outline(blocks)
    assert opened == []
