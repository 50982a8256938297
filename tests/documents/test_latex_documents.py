import pytest
from shown import maths, outline, signs

from derive.reading.documents import read_file, read_text

MACROS = [
    (r"\newcommand\p[2][2]{#2^{#1}}", r"\p{x} \p[3] y", "x ^ { 2 } y ^ { 3 }"),
    (r"\renewcommand{\xi}{x_i}", r"\xi", "x _ i"),
    (r"\def\pair(#1,#2){#2 #1}", r"\pair(a,b)", "b a"),
    (r"\let\old\sum \renewcommand{\sum}{\old\limits_i}", r"\sum", r"\sum _ i"),
    (r"\DeclareMathOperator*{\argmax}{arg\,max}", r"\argmax_x", "<argmax> _ x"),
    (r"\newcommand{\argmin}{\mathop{\mathrm{arg\,min}}}", r"\argmin", "<argmin>"),
    (
        r"\DeclarePairedDelimiter{\size}{\lvert}{\rvert}",
        r"\size*{x} \size[\big]{y}",
        r"\lvert x \rvert \lvert y \rvert",
    ),
    (r"\DeclarePairedDelimiterX\dot[2]{\langle}{\rangle}{#1,#2}", r"\dot{a}{b}", r"\langle a , b \rangle"),
    (r"\NewDocumentCommand\e{o m}{E\IfNoValueTF{#1}{}{_#1}[#2]}", r"\e{X} \e[p]{Y}", "E [ X ] E _ p [ Y ]"),
    (r"\newcommand{\s}{a+b}", r"\frac\s2 \hat\s", r"\frac { a + b } 2 \hat { a + b }"),
    (r"\providecommand{\R}{S} \providecommand{\R}{T}", r"\R", "S"),
    (r"\ifdefined\N \def\N{a} \else \def\N{b} \fi", r"\N", "b"),
    (r"\def\indep{\mathpalette\drawn\perp}", r"X \indep Y", r"X \perp Y"),
    (r"\renewcommand{\(}{\left(} \renewcommand{\)}{\right)}", r"\(a\) b", "( a ) b"),
    (r"\def\widebar#1{\@drawn{#1}}", r"\widebar x X\T Y^\T", r"\bar x X ^ \top Y ^ \top"),
    (
        r"\def\each#1{\ifx\each#1\else\one{#1}\expandafter\each\fi}"
        r"\def\one#1{\expandafter\def\csname b#1\endcsname{\mathbf #1}} \each AB\each",
        r"\bA \bB",
        r"\mathbf A \mathbf B",
    ),
    (r"\def\v{\ifmmode x\else $x$\fi}", r"\v", "x"),
]


def read(text):
    return outline(read_text(text, "tex").blocks)


def write(folder, **files):
    for name, text in files.items():
        path = folder / name.replace("__", "/").replace("_", ".")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.mark.parametrize(("definitions", "use", "expected"), MACROS)
def test_macros(definitions, use, expected):
    assert maths(read_text(f"{definitions} ${use}$", "tex")) == [expected]


def test_macros_open_displays_and_stand_in_prose():
    text = r"""\def\be{\begin{equation}}\def\ee{\end{equation}}\newenvironment{eqs}{\begin{align}}{\end{align}}
    \newcommand{\w}{\ensuremath{w_0}\xspace}\newcommand{\pd}{positive definite}
    \w{} is \emph{\pd} \be a = b \ee by \eqref{one} \begin{eqs} c &= d \end{eqs}"""
    assert read(text) == "$w _ 0$ is positive definite $$a = b$$by (one) $$c & = d$$"


def test_only_the_body_is_read():
    text = r"""\documentclass{beamer}\title{$1=2$} junk \begin{document}\begin{frame}{Title} $a$ % $1=2$
    \verb|$1=2$| \begin{verbatim} $1=2$ \end{verbatim} \iffalse $1=2$ \fi 5\%
<<chunk>>=
x$a = y$b
@
    \end{frame}\end{document} $1=2$"""
    assert read(text) == "$a$ 5% /paragraph/"


def test_structure():
    text = r"""\section{Sums} x \begin{problem} y \begin{enumerate}\item z \end{enumerate}\end{problem}
    \subsection*{Solution} s

    \textbf{Problem 2.} (a) t as in
    Problem 1, again."""
    assert read(text) == (
        "/section2:Sums/ x /section3:Problem/ /open:problem/ y /item1:1/ z /close:list/ /close:problem/ "
        "/open:solution/ s /close:solution/ /section3:Problem 2/ /item1:a/ t as in Problem 1, again. /close:list/"
    )


def test_intertext_splits_a_display():
    assert read(r"\begin{align} a &= b \intertext{so $z$ gives} &= c \end{align}") == "$$a & = b$$so $z$ gives$$& = c$$"


def test_a_blank_line_in_a_display_is_survived():
    assert read("\\begin{align} a &= b \\\\\n\n&= c \\end{align}") == r"$$a & = b \\ & = c$$"


def test_directives():
    text = "% derive: assume x > 0\n% derive: skip\n$a$ \\[1=2\\] \\[1=3 % derive: skip\n\\] \\[b=c\\]"
    assert read(text) == "Assume $x > 0$. /line/ $a$ /paragraph/ $$b = c$$"
    assert "must say" in read_text("% derive: asume x > 0", "tex").notes[0].text


def test_inputs_and_packages(tmp_path):
    write(
        tmp_path,
        main_tex="\\documentclass{book}\\usepackage{amsmath,mine}\\begin{document}\n\\include{parts/one} $\\a=1$"
        "\\input{gone}\\input{gone}\\end{document}",
        mine_sty=r"\newcommand{\a}{\alpha} $0=1$",
        parts__one_tex="\n\n $\\a = 2$",
    )
    document = read_file(tmp_path / "main.tex")
    main, one = str(tmp_path / "main.tex"), str(tmp_path / "parts/one.tex")
    assert maths(document) == [r"\alpha = 2", r"\alpha = 1"]
    assert signs(document) == [(one, 3, 6), (main, 2, 24)]
    assert [source.path for source in document.sources] == [main, one]
    assert len(document.notes) == 1 and "gone" in document.notes[0].text


def test_a_chapter_takes_the_macros_in_force_where_it_is_included(tmp_path):
    write(
        tmp_path,
        main_tex=r"\documentclass{book}\def\a{x}\begin{document}$1=1$\input{gone}\input{a/part}\def\a{y}\end{document}",
        a__part_tex=r"\input{a/b/chapter}",
        a__b__chapter_tex=r"$\a$",
        a__named_tex="% !TEX root = ../main.tex\n$\\a$",
        a__stray_tex=r"$\a$",
    )
    chapter = read_file(tmp_path / "a/b/chapter.tex")
    assert (maths(chapter), chapter.notes) == (["x"], ())
    assert maths(read_file(tmp_path / "a/named.tex")) == ["y"]
    assert maths(read_file(tmp_path / "a/stray.tex")) == [r"\a"]


def test_a_preamble_serves_any_format(tmp_path):
    write(tmp_path, macros_tex="\\def\\a{x} $1=2$\n% derive: assume x > 0")
    assert maths(read_text(r"$\a$", "md", preamble=tmp_path / "macros.tex")) == ["x > 0", "x"]


def test_only_latex_files_are_input(tmp_path):
    write(tmp_path, main_tex=r"\input{private.txt} \input{link} \input{main} $a$", private_txt="$secret$")
    (tmp_path / "link.tex").symlink_to(tmp_path / "private.txt")
    document = read_file(tmp_path / "main.tex")
    assert maths(document) == ["a"]
    assert len(document.notes) == 3 and "inputs itself" in document.notes[2].text
