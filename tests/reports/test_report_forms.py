"""Each form of report, from steps made by hand."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from derive.checking.verdicts import Counterexample, Step, Use
from derive.output.reports.files import FileReport
from derive.output.reports.machine import as_github, as_json
from derive.output.reports.page import as_page
from derive.output.reports.report import Report
from derive.output.reports.text import as_text
from derive.reading.blocks import Span
from derive.reading.documents import read_text

HOMEWORK = r"""Let $\mu > 0$ and \textbf{$x_i$} be real.
\begin{align*}
S &= \sum_{i=1}^n (x_i - \mu) \\
  &= \sum_{i=1}^n x_i - \mu \\
  &= \frac{n \bar x}{1} - \mu \\
  &= g(x)
\end{align*}"""


def at(source, text, offset=0, length=None):
    start = source.text.index(text) + offset
    return Span(source, start, start + (length or len(text) - offset))


def homework(text=HOMEWORK, path="hw1.tex", **changes):
    document = read_text(text, "tex", path=path)
    source = document.sources[0]
    wrong = Step(
        at(source, r"= \sum_{i=1}^n x", length=1),
        "wrong",
        "this does not equal the line before",
        before=at(source, r"\sum_{i=1}^n (x_i - \mu)"),
        after=at(source, r"\sum_{i=1}^n x_i - \mu"),
        fault=at(source, r"n x_i - \mu", 8),
        slip="a missing n",
        hint=r"it holds with n\mu here",
        counterexample=Counterexample({"n": 2, "x": [1, 3], r"\mu": 1}, 2, 3),
    )
    steps = [
        Step(at(source, "= g", length=1), "undecided", "g is not defined", hint="define g"),
        Step(at(source, "S &=", 3), "given"),
        replace(wrong, **changes),
        Step(at(source, r"= \frac", length=1), "tested", assumes=("x̄ is the mean",)),
    ]
    return Report.of(document, steps)


def test_text():
    assert str(homework()).split("\n") == [
        "hw1.tex:4:4: wrong: this does not equal the line before",
        r"   3 | S &= \sum_{i=1}^n (x_i - \mu) \\",
        r"   4 |   &= \sum_{i=1}^n x_i - \mu \\",
        r"     |                         ^^^ it holds with n\mu here",
        "   with n = 2, x = (1, 3), μ = 1: line 3 is 2, line 4 is 3",
        "",
        "hw1.tex:6:4: undecided: g is not defined",
        "   define g",
        "hw1.tex:5:4: note: assumes x̄ is the mean (line 5)",
        "",
        "3 steps: 1 tested, 1 wrong, 1 undecided (and 1 given)",
    ]


def test_a_long_line_is_cut_round_the_fault():
    lines = str(homework(HOMEWORK.replace("  &= \\sum", "\t" + "{}" * 500 + "&= \\sum"))).split("\n")
    assert len(lines[2]) < 130
    assert lines[2][lines[3].index("^") :].startswith(r"\mu")


def test_close_values_get_the_digits_that_tell_them_apart():
    report = homework(counterexample=Counterexample({"A": [[1, 0.5], [2, 3]]}, 1.00000001, 1.0))
    assert "with A = [[1, 0.5], [2, 3]]: line 3 is 1.00000001, line 4 is 1\n" in str(report)


def test_json():
    (file,) = json.loads(as_json(homework().files))["files"]
    assert (file["path"], file["error"]) == ("hw1.tex", None)
    assert [(step["line"], step["column"]) for step in file["steps"]] == [(3, 4), (4, 4), (5, 4), (6, 4)]
    assert file["steps"][1]["counterexample"] == {"values": {"n": 2, "x": [1, 3], "mu": 1}, "left": 2, "right": 3}


def test_json_keeps_every_value_and_stays_valid():
    report = homework(counterexample=Counterexample({"x": 1, r"\mathbf{x}": [2]}, float("inf"), 0))
    found = json.loads(as_json(report.files))["files"][0]["steps"][1]["counterexample"]
    assert found == {"values": {"x": 1, "x_": [2]}, "left": "inf", "right": 0}


def test_github():
    first, second, *_ = as_github(homework(path="a,b.tex", message="100%\n::error::").files).split("\n")
    assert first.startswith("::error file=a%2Cb.tex,line=4,col=4,title=derive%3A wrong::100%25 ::error::%0Ait holds")
    assert second.startswith("::notice file=a%2Cb.tex,line=6")


@pytest.mark.parametrize("form", [as_text, as_json, as_github, as_page])
def test_hints_give_nothing_away(form):
    shown = form(homework(message="off by 17").hints_only().files)
    assert "a missing n" in shown
    assert not re.search(r"it holds|off by|\(1, 3\)|\[1, 3\]", shown)


@pytest.mark.parametrize("form", [as_text, as_json, as_github, as_page])
def test_control_characters_never_pass(form):
    nasty = "\x1b[2J\x07\x9b\u202e\udcff"
    report = homework(HOMEWORK.replace(r"\\", r"\\ %" + nasty), nasty, message=nasty, hint=nasty)
    assert not set(form(report.files)) & set(nasty.replace("[2J", ""))


FORMS = [as_text, as_json, as_github, as_page, lambda files: Report(files)._repr_html_()]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_shows_what_a_step_rests_on_and_says_a_presumption_once(form):
    source = homework().steps[0].sign.source
    shown = form(homework(uses=(Use(at(source, r"\mu > 0"), "μ is positive"),), assumes=("x̄ is the mean",)).files)
    if form is as_json:
        steps = json.loads(shown)["files"][0]["steps"]
        assert [step["assumes"] for step in steps] == [[], ["x̄ is the mean"], ["x̄ is the mean"], []]
        assert steps[1]["uses"] == [{"line": 1, "text": "μ is positive"}]
    else:
        visible = re.sub("<[^>]*>", "", shown)
        assert "rests on line 1: μ is positive" in visible
        assert visible.count("is the mean") == visible.count("assumes x̄ is the mean (lines 4, 5)") == 1


def test_json_gives_the_code_and_the_range_of_the_fault_or_else_of_the_sign():
    _, wrong, tested, _ = json.loads(as_json(homework(code="not-equal").files))["files"][0]["steps"]
    assert wrong["code"] == "not-equal" and "code" not in tested
    assert wrong["range"] == {"line": 4, "column": 25, "end_line": 4, "end_column": 28}
    assert tested["range"] == {"line": 5, "column": 4, "end_line": 5, "end_column": 5}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_names_what_was_not_checked(form):
    shown = form(homework(HOMEWORK + "\n% derive: skip\n\\[ 1 = 2 \\] \\input{gone}").files)
    assert "gone" in shown
    if form is as_json:
        assert json.loads(shown)["files"][0]["skipped"] == [9]
    else:
        assert "`derive: skip` (line 9)" in shown and "1 display skipped; 1 part not read" in shown


def long_document():
    document = read_text("$x = y$\n" * 30, "tex", path="long.tex")
    signs = [Span(document.sources[0], 8 * row + 3, 8 * row + 4) for row in range(30)]
    codes = ["unread"] * 4 + ["needs-assumption"] * 25
    steps = [Step(sign, "undecided", f"why {sign.start}", code=code) for sign, code in zip(signs, codes, strict=False)]
    return Report.of(document, [*steps, Step(signs[-1], "wrong", "no")])


def test_a_long_document_leads_with_its_wrong_steps_and_groups_the_undecided():
    report = long_document()
    entries = [line for line in str(report).split("\n") if line.startswith(("long.tex:", "   and"))]
    assert entries[:5] == [
        "long.tex:30:4: wrong: no",
        "long.tex:5:4: undecided: why 35",
        "   and 24 more (needs-assumption): lines 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17 and 12 more",
        "long.tex:1:4: undecided: why 3",
        "   and 3 more (unread): lines 2, 3, 4",
    ]
    assert as_text(report.files, every=True).count("undecided: why") == 29


def test_github_puts_the_wrong_steps_of_all_files_first():
    annotations = as_github((*long_document().files, *homework().files), strict=True).split("\n")
    assert ["derive%3A wrong" in line for line in annotations[:3]] == [True, True, False]


def test_status():
    fine, unsure = homework(verdict="tested").files[0], homework(verdict="undecided")
    fine = Report((replace(fine, steps=fine.steps[:3]),))
    empty = Report.of(read_text("Let $x = 1$."), [])
    unread = Report((*homework().files, FileReport("b.tex", error="gone")))
    reports = [fine, unsure, empty, homework(), unread]
    assert [(report.status(), report.status(strict=True)) for report in reports] == [
        (0, 0),
        (0, 1),
        (0, 1),
        (1, 1),
        (2, 2),
    ]
    assert [report.ok for report in reports] == [True, True, True, False, False]
    assert "nothing to check" in str(empty)


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_a_document_cannot_put_markup_in_the_page():
    extra = r""" <img src=x> $\text{<script>x</script>} \href {//a}{b}"""
    extra += r"""\style{color:red}{c} \unicode{x3c}img \text{&lt;b}$"""
    tags = Tags(as_page(homework(HOMEWORK + extra, "<img>.tex", message="<script>").files)).found
    assert not {tag for tag, _ in tags} & {"script", "img", "link"}
    assert not [a for _, a in tags if "src" in a or "style" in a or not a.get("href", "#").startswith("#")]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_in_a_browser(tmp_path):
    probe = """<script>
    const box = query => document.querySelector(query).getBoundingClientRect();
    const colour = query => getComputedStyle(document.querySelector(query)).color;
    document.title = JSON.stringify({
        stacked: box("mfrac > :first-child").bottom <= box("mfrac > :last-child").top,
        aligned: Math.abs(box("mo.wrong").left - box("mo.tested").left) < 1,
        in_place: box("mo.wrong").top < box(".card.wrong").top && box(".card.wrong").top < box("mo.tested").top,
        coloured: colour("mo.wrong") != colour("mo.tested"),
        fault: document.querySelector(".fault").textContent,
        rows: document.querySelectorAll(".files tr").length,
    })</script>"""
    page = as_page((*homework().files, FileReport("b.tex", error="gone")))
    (tmp_path / "page.html").write_text(page.replace("default-src", "img-src") + probe, encoding="utf-8")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/profile", *offline, "--dump-dom"]
    run = subprocess.run(
        [*browser, (tmp_path / "page.html").as_uri()], capture_output=True, encoding="utf-8", timeout=120
    )
    seen = json.loads(re.search("<title>(.*)</title>", run.stdout)[1])
    assert seen == {"stacked": True, "aligned": True, "in_place": True, "coloured": True, "fault": "μ", "rows": 3}
