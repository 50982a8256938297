import shutil

import pytest

from derive.output.writeups import markdown, pdf, tex, text
from derive.output.writeups.page import Display, DisplayRow, Listing, Page, Paragraph, TableBlock

needs_tex = pytest.mark.skipif(not shutil.which("latexmk"), reason="needs latexmk")
AWKWARD = r"50% of #1 & a_b <script> \input{secret} {x} ~ ^ | θ"


@pytest.mark.parametrize(
    ("latex", "shown"),
    [
        (r"\frac{a + b}{2 c}", "(a + b)/(2c)"),
        (r"\frac{1}{n} \sum_{i=1}^n x_i", "(1/n) Σᵢ₌₁ⁿ xᵢ"),
        (r"a - \frac{b - c}{(1 - \theta)^2}", "a - (b - c)/(1 - θ)²"),
        (r"\frac{\frac{a}{b}}{c}", "(a/b)/c"),
        (r"\frac{1}{(a + b) (c + d)}", "1/((a + b)(c + d))"),
        (r"(X^\top X)^{-1} X^\top y", "(XᵀX)⁻¹Xᵀy"),
        (r"(-\log 2 - \frac{\lvert x - \mu \rvert}{b})", "(-log 2 - |x - μ|/b)"),
        (r"e^{-\lambda t}", "e^(-λt)"),
        (r"\sqrt{a + b} \le \lVert z \rVert^2", "√(a + b) ≤ ‖z‖²"),
        (r"\begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}", "[1, 2; 3, 4]"),
    ],
)
def test_text_keeps_the_meaning_of_a_formula(latex, shown):
    assert text.formula(latex) == shown


def test_prose_stays_text_in_every_format():
    page = Page("T", (Paragraph(AWKWARD + "\x1b[2J"),))
    assert r"\input" not in tex.fragment(page) and r"50\% of \#1 \& a\_b" in tex.fragment(page)
    assert r"\<script\>" in markdown.document(page)
    assert "\x1b" not in text.document(page)


def test_markdown_protects_what_github_would_mangle():
    page = Page("T", (Paragraph(r"Both $x_i$ and $y \in \{0, 1\}$."), Display((DisplayRow("a", "=", "b"),))))
    assert r"Both $x_i$ and $`y \in \{0, 1\}`$." in markdown.document(page)
    assert "```math" in markdown.document(page)
    assert "`" not in markdown.document(page, jupyter=True)


def test_each_row_is_located_on_its_own_line():
    rows = (DisplayRow("a", "=", "b + 1"), DisplayRow("", "=", "1 + b", "commute"))
    source, located = tex.located(Page("T", (Paragraph("word " * 60), Display(rows))))
    assert {row.right in source.splitlines()[line - 1] for line, row in located.items()} == {True}
    assert list(located.values()) == list(rows)


@needs_tex
def test_long_lines_and_awkward_prose_compile_within_the_margins(tmp_path):
    long = " + ".join(rf"\frac{{a_{k} x^{k}}}{{\sigma^2}} \log(1 - \theta)" for k in range(9))
    reason = "a reason that is far too long to stand in a column beside it"
    blocks = (
        Paragraph(AWKWARD),
        Display(
            (
                DisplayRow("f(x)", "=", long, reason),
                DisplayRow("", "=", rf"\frac{{1}}{{n}} \left( {long} \right)", reason, True),
            )
        ),
        Display((DisplayRow(long, "=", "0"), DisplayRow("x", "=", long, reason))),
        Display((DisplayRow(long, "=", long, reason), DisplayRow("", r"\le", "1"))),
        Display(
            (
                DisplayRow("g", "=", rf"\sum_i [{long}]"),
                DisplayRow("", "=", rf"\left( \sum_i \left[ {long} \right] \right)" * 2),
            )
        ),
        TableBlock(("a", "b"), (("[1]", AWKWARD[:12]),)),
        Listing("x = " + "value + " * 40 + "1\n# \\end{verbatim}"),
    )
    (tmp_path / "page.tex").write_text(tex.document(Page(AWKWARD, blocks)), encoding="utf-8")
    assert pdf.compile_pdf(tmp_path / "page.tex").stat().st_size > 0
    assert "Overfull" not in (tmp_path / "page.log").read_text(errors="replace")


@needs_tex
def test_a_tex_error_is_one_message(tmp_path):
    (tmp_path / "page.tex").write_text(tex.document(Page("T", (Paragraph(r"$\nosuchcommand$"),))), encoding="utf-8")
    with pytest.raises(ValueError, match="page.tex did not compile.*Undefined control sequence"):
        pdf.compile_pdf(tmp_path / "page.tex")
