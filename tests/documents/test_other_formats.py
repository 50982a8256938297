import json

import pytest
from shown import formulas, maths, outline, signs

from derive.reading.blocks import ReadError
from derive.reading.documents import read_file, read_text

MARKDOWN = [
    ("---\ntitle: $1=2$\n---\n## Sums\nA *big* [link $x$](a_b.html)", "/section2:Sums/ A big link $x$"),
    ("It costs $5 and then $10, or \\$3, for $x_1 * y_1$", "It costs $5 and then $10, or $3, for $x _ 1 * y _ 1$"),
    ("Let $$x$$ be\n$$a = b$$", "Let $x$ be $$a = b$$"),
    ("\\(u\\) \\[ a = b \\] see \\[1\\]", "$u$ $$a = b$$see 1"),
    ("```math\na = b\n```\n$`x_i`$", "$$a = b$$$x _ i$"),
    ("{% math %}\na = b\n{% endmath %}", "$$a = b$$"),
    ("\\begin{align}\na &= b\n\\end{align}", "$$a & = b$$"),
    ("`$1=2$` <!-- $1=2$ -->\n```{r}\n$1=2$\n```\n\n    echo $a=$b\n\nend", "end"),
    ("````{note}\n:class: tip\n$a$\n```{code-cell}\n$1=2$\n```\n````\n$b$", "$a$ /paragraph/ $b$"),
    ("$x\\_i^\\*$", "$x _ i ^ *$"),
    ("::: {.callout-note}\n$a$\n:::", "$a$"),
    ("> $$\n> a > b\n> $$", "$$a > b$$"),
    ("1. one\n\n    $$\n    a\n\n    - b\n    $$", "/item1:1/ one /paragraph/ $$a - b$$ /close:list/"),
    ("| a | b |\n|---|---|\n| $|x|$ | c |", "/item1/ a b /item1/ $| x |$ c /close:list/"),
    ("$$\\newcommand{\\w}{\\omega}$$\n\n$\\w$", r"$\omega$"),
    ("<!-- derive: assume A is symmetric -->\n<!-- derive: skip -->\n$$1=2$$", "Assume $A$ is symmetric."),
    ("**Exercise 3.1** Show it.", "/section2:Exercise 3.1/ Show it."),
]
PLAIN = [
    ("x and y are vectors in R^n, w is a number.", "$x$ and $y$ are vectors in $R ^ n$, $w$ is a number."),
    ("A coin lands, and I let a > 0.", "A coin lands, and I let $a > 0$."),
    ("Let A be an n-by-n matrix.", r"Let $A$ be an $n \times n$ matrix."),
    ("2) ax + by = 1\n= 2   (3)", "/item1:2/ $$a x + b y = 1$$ /line/ $$= 2$$ /close:list/"),
    ("log L(p) = k log p", "$$<log> L ( p ) = k <log> p$$"),
    ("the log likelihood has mean mu", r"the log likelihood has mean $\mu$"),
    ("bias = E[X] - 1", "$$<bias> = E [ X ] - 1$$"),
    ("P(two heads) = p^2 (by independence)", "$P ( <two> <heads> ) = p ^ 2$ (by independence)"),
    ("So x = 3. Then y = 4 (as x > 0).", "So $x = 3$. Then $y = 4$ (as $x > 0$)."),
    ("30% of 50 = 15", r"$$3 0 \% \cdot 5 0 = 1 5$$"),
    ("d/dpi log(pi) = 1/pi", r"$$d / d \pi <log> ( \pi ) = 1 / \pi$$"),
]
HOMEWORK = "Für x – “naïve”:\n\\begin{align}\na - b &= c \\\\\n  &= d\n\\end{align}\n"


def body(text, format):
    return outline(read_text(text, format).blocks).removesuffix(" /paragraph/").removesuffix(" /line/")


@pytest.mark.parametrize(("source", "expected"), MARKDOWN)
def test_markdown(source, expected):
    assert body(source, "md") == expected


@pytest.mark.parametrize(("source", "expected"), PLAIN)
def test_plain_text(source, expected):
    assert body(source, "txt") == expected


@pytest.mark.parametrize(
    "source",
    ["```{math}\n:label: one\na = b\n```", "$$a = b$$ {#eq-one}", "$$a = b$$\n:eqlabel:`one`", "$$a = b$$ (one)"],
)
def test_labels_of_markdown_dialects(source):
    (formula,) = formulas(read_text(source, "md"))
    assert [name.removeprefix("eq-") for name, _ in formula.labels] == ["one"]


@pytest.mark.parametrize("text", ["x^2 = 1", "So $x^2 = 1$.", "# T\n$$x^2 = 1$$", r"\[ x^2 = 1 \]", "% $y$\n$x^2 = 1$"])
def test_the_format_is_guessed(text):
    assert maths(read_text(text)) == ["x ^ 2 = 1"]


def test_bare_latex_is_mathematics():
    assert maths(read_text(r"\frac{a}{b} = \alpha")) == [r"\frac { a } { b } = \alpha"]


def test_a_notebook_is_read_by_cell(tmp_path):
    cells = [("markdown", [r"$\def\a{x}$"]), ("code", "$1=2$"), ("markdown", ["text\n", r"$\a = 1$"])]
    path = tmp_path / "notes.ipynb"
    path.write_text(json.dumps({"cells": [{"cell_type": kind, "source": source} for kind, source in cells]}))
    document = read_file(path)
    assert maths(document) == ["x = 1"]
    assert (formulas(document)[0].span.source.cell, signs(document)) == (3, [(str(path), 2, 5)])


@pytest.mark.parametrize("text", ["{", "[]", '{"cells": [1]}', '{"cells": [{"cell_type": "markdown", "source": 1}]}'])
def test_a_broken_notebook(text):
    with pytest.raises(ReadError, match="not a Jupyter notebook"):
        read_text(text, "ipynb")


@pytest.mark.parametrize(
    "data",
    [
        *(HOMEWORK.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        b"\xfe\xff" + HOMEWORK.encode("utf-16-be"),
        HOMEWORK.replace("\n", "\r\n").encode(),
        HOMEWORK.replace("\n", "\r").encode(),
        HOMEWORK.replace(" ", "\u00a0").replace("-", "\u2212").encode(),
    ],
    ids=["utf-8", "bom", "utf-16", "cp1252", "utf-16-be", "crlf", "cr", "nbsp-and-minus"],
)
def test_however_it_was_saved(tmp_path, data):
    path = tmp_path / "hw.tex"
    path.write_bytes(data)
    document = read_file(path)
    assert outline(document.blocks) == r"Für x – “naïve”: $$a - b & = c \\ & = d$$"
    assert signs(document) == [(str(path), 3, 8), (str(path), 4, 4)]


def test_utf8_with_a_single_symbol_is_not_taken_for_windows_text(tmp_path):
    (tmp_path / "a.txt").write_bytes("x = ∇y\n".encode())
    assert maths(read_file(tmp_path / "a.txt")) == [r"x = \nabla y"]
