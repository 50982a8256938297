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
