"""Theorem-like blocks and lists, however they are marked."""

import pytest
from shown import outline

from derive.reading.documents import read_text

LATEX = [
    (
        r"\begin{thm}[Name] a \end{thm} \begin{proof} b \end{proof} c",
        "/open:theorem/ a /close:theorem/ /open:proof/ b /close:proof/ c",
    ),
    (r"\newtheorem{bsp}[thm]{Beispiel}\begin{bsp} a \end{bsp}", "/open:example/ a /close:example/"),
    (r"\declaretheorem[name=Lemma]{small}\begin{small} a \end{small}", "/open:lemma/ a /close:lemma/"),
    (
        r"\newenvironment{sol}{\begin{proof}[Solution]}{\end{proof}}\begin{sol} a \end{sol} b",
        "/open:solution/ a /close:solution/ b",
    ),
    (
        r"\newenvironment{mine}{\begin{trivlist}\item\textbf{Example.}}{\end{trivlist}}\begin{mine} a \end{mine}",
        "/open:example/ Example. a /close:example/",
    ),
    (
        r"\begin{enumerate}\item a \begin{enumerate}\item b \item[(z)] c \end{enumerate}\item d \end{enumerate}",
        "/item1:1/ a /item2:a/ b /item2:z/ c /close:list/ /item1:2/ d /close:list/",
    ),
    (r"\begin{enumerate}[label=(\roman*), start=3]\item a \end{enumerate}", "/item1:iii/ a /close:list/"),
    (r"\begin{enumerate}[(a)]\setcounter{enumi}{1}\item a \end{enumerate}", "/item1:b/ a /close:list/"),
    (r"\begin{itemize}\item a \end{itemize} b", "/item1/ a /close:list/ b"),
    (
        r"\begin{questions}\question a \begin{parts}\part[5] b \part c \end{parts}\end{questions}",
        "/section2:Question/ a /item1:a/ b /item1:b/ c /close:list/",
    ),
    (r"\begin{lemma} \begin{itemize} \item a \end{lemma} b", "/open:lemma/ /item1/ a /close:list/ /close:lemma/ b"),
]
MARKDOWN = [
    ("::: {#thm-one}\na\n:::\n\nb", "/open:theorem/ a /close:theorem/ b"),
    ("::: proof\na\n:::", "/open:proof/ a /close:proof/"),
    ("```{prf:example} Name\n:label: one\na\n```", "/open:example/ a /close:example/"),
    ("1. a\n   - b\n2. c\n\nd", "/item1:1/ a /item2/ b /close:list/ /item1:2/ c /close:list/ d"),
    (
        "**Lemma 2.** a\n\n*Proof.* b\n\n# Next",
        "/open:lemma/ Lemma 2. a /close:lemma/ /open:proof/ Proof. b /close:proof/ /section1:Next/",
    ),
    (
        "(a) one\n\n(i) two\n\n(ii) three\n\n(b) four",
        "/item1:a/ one /item2:i/ two /item2:ii/ three /close:list/ /item1:b/ four /close:list/",
    ),
]


@pytest.mark.parametrize(("source", "expected"), LATEX)
def test_latex(source, expected):
    assert outline(read_text(source, "tex").blocks) == expected


@pytest.mark.parametrize(("source", "expected"), MARKDOWN)
def test_markdown(source, expected):
    assert outline(read_text(source, "md").blocks).removesuffix(" /paragraph/") == expected


@pytest.mark.parametrize(
    ("source", "form", "expected"),
    [
        ("Ridge\na. $x$\nb. $y$", "md", "Ridge /item1:a/ $x$ /item1:b/ $y$ /close:list/"),
        ("**Part A.** one\n\n**Part B**\n\ntwo", "md", "/item1:a/ one /item1:b/ two /close:list/"),
        ("Q1(a)\none\n\nQ2\ntwo", "txt", "/section2:Q1/ /item1:a/ one /close:list/ /section2:Q2/ two /line/"),
        ("2(b) one", "tex", "/item1:2b/ one /close:list/"),
        ("By part\n(a) we have one", "tex", "By part (a) we have one"),
    ],
)
def test_labels_in_running_text(source, form, expected):
    assert outline(read_text(source, form).blocks) == expected


def test_the_numbers_that_latex_prints_are_known():
    source = r"\section*{A}\section{B}\setcounter{section}{4}\section{C}\subsection{D}\begin{problem}{7}\end{problem}"
    numbers = [block.number for block in read_text(source, "tex").blocks if getattr(block, "kind", "") == "section"]
    assert numbers == ["", "1", "5", "1", "7"]


@pytest.mark.parametrize(
    ("source", "inside"),
    [
        (r"$a = \boxed{2b}$", "2b"),
        (r"So \boxed{a^2}.", "a^2"),
        (r"\fcolorbox{red}{white}{$a = 1$}", "$a = 1$"),
        (r"\newcommand{\ans}[1]{\fbox{$#1$}} so \ans{a}", r"\ans{a}"),
        (r"\begin{framed} $a$ \end{framed}", r"\begin{framed} $a$ \end{framed}"),
    ],
)
def test_a_box_is_noted(source, inside):
    assert [box.text for box in read_text(source, "tex").boxes] == [inside]
