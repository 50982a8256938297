"""Whole classes, and the reports on them. The classes' verdicts are model-labelled."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

import derive
from derive.cli import main

CLASSES = Path(__file__).parent / "classes"
SOLUTIONS = r"""\section*{Problem 1} Let $a, b$ be real. Expand it. \[ \boxed{a^2 + 2ab + b^2} \]
\section*{Problem 2} What is the chance? \[ \boxed{0.4172} \]"""


@pytest.mark.parametrize(
    ("name", "most_undecided"), [("first", 0.05), ("second", 0.1), ("third", 0.05), ("hard", 0.35)]
)
def test_a_class_is_mostly_decided_and_never_misjudged(name, most_undecided):
    report = derive.check(CLASSES / name / "submissions", answers=CLASSES / name / "solutions.tex")
    found = {(Path(file.path).name, each.problem): each.verdict for file in report.files for each in file.answers}
    rows = csv.DictReader((CLASSES / name / "expected.tsv").read_text("utf-8").splitlines(), delimiter="\t")
    expected = {(row["file"], row["problem"]): row["verdict"] for row in rows}
    short = {at: found[at] for at, verdict in expected.items() if found[at] != verdict}
    assert set(short.values()) <= {"undecided"} and len(short) <= most_undecided * len(expected), short


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Runs the command on a small class, in which two students make one mistake in two forms."""
    monkeypatch.chdir(tmp_path)
    files = {
        "solutions.tex": SOLUTIONS,
        "ann.md": "# Problem 1\n$$(a+b)^2$$\n# Problem 2\n\nIt is about 42%.",
        "bob.md": "# Problem 1\n$$(a+b)^2 = a^2 + b^2$$\n# Problem 2\n\nThe chance is 0.9.",
        "cem.md": "# Problem 1\n$$(a-b)^2 + 2ab$$",
        "=2+2;@x <i>.md": "# Problem 1\n$$a^2 - b^2$$\n# Problem 2\n\n$q/3$",
    }
    for name, text in files.items():
        Path(name).write_text(text)

    def run(*arguments, paths=(".",)):
        status = main(["check", *paths, "--answers", "solutions.tex", *arguments])
        return status, "".join(capsys.readouterr())

    return run


def test_json_leads_to_the_answer_its_counterexample_and_the_first_wrong_step(check):
    status, out = check("--format", "json")
    files = {file["path"]: file["answers"] for file in json.loads(out)["files"]}
    assert status == 1 and "solutions.tex" not in files
    first, second = files["bob.md"]
    a, b = (first["counterexample"]["values"][name] for name in "ab")
    assert (first["counterexample"]["left"], first["counterexample"]["right"]) == ((a + b) ** 2, a**2 + b**2)
    assert (first["line"], first["given"], first["wrong_step"]["line"], second["line"]) == (2, "a^2 + b^2", 2, 5)
    assert [answers[0]["mistake"] for answers in files.values()] == ["B", None, "A", "A"]


def test_the_terminal_shows_a_table_and_each_mistake_once(check):
    out = check()[1]
    assert re.search(r"^bob\.md +✗A +✗A\ncem\.md +✗A +–$", out, re.MULTILINE)
    assert out.count("✗A a^2 + b^2") == 1 and "bob.md:2:13 (first wrong step on line 2)\n      cem.md:2:3" in out
    assert out.endswith("8 answers: 2 match, 4 differ, 1 missing, 1 undecided\n")


def test_every_link_of_the_page_leads_somewhere_and_names_stay_text(check):
    check("--html", "class.html")
    page = Path("class.html").read_text("utf-8")
    links, anchors = set(re.findall(r'href="#([^"]+)"', page)), re.findall(r' id="([^"]+)"', page)
    assert len(links) > 12 and links <= set(anchors) and len(anchors) == len(set(anchors))
    assert "<i>" not in page and "&lt;i&gt;" in page


def test_csv_keeps_a_row_for_a_file_that_is_not_read_and_its_names_are_no_formulas(check):
    Path("dee.pdf").write_text("%PDF-")
    out = check("--format", "csv")[1]
    table, _, cause = out.partition("derive: ")
    header, odd, *rows = csv.reader(io.StringIO(table.removeprefix("\ufeff")))
    assert header == ["file", "1", "2"] and odd[0].startswith("./=") and ";" not in odd[0]
    assert rows[0] == ["ann.md", "matches", "matches"] and rows[-1] == ["dee.pdf", "undecided", "undecided"]
    assert cause.startswith("dee.pdf: not read")


@pytest.mark.parametrize("form", ["text", "json", "csv", "github"])
def test_with_hints_nothing_of_the_solutions_is_reported(check, form):
    """Other solutions that give the same verdicts give the very same reports."""
    reports = []
    for text in (SOLUTIONS, SOLUTIONS.replace("a^2 + 2ab + b^2", "(b+a)(a+b)").replace("4172", "4235")):
        Path("solutions.tex").write_text(text)
        reports.append((check("--hints", "--format", form, "--html", "a.html"), Path("a.html").read_text("utf-8")))
    assert reports[0] == reports[1] and "differ" in reports[0][0][1]


def test_a_submission_may_not_input_the_solutions(check):
    Path("eve.tex").write_text(r"\documentclass{article}\begin{document}\input{solutions}\end{document}")
    status, out = check("--hints", "--html", "a.html")
    assert status == 2 and "it inputs the solutions" in out and "4172" not in out + Path("a.html").read_text("utf-8")


def test_only_a_difference_fails_unless_strict(check):
    Path("fay.md").write_text("# Problem 1\n$(a+b)^2$")
    assert [check(*more, paths=["fay.md"])[0] for more in ([], ["--strict"])] == [0, 1]
    assert [check("--strict", paths=[name])[0] for name in ("ann.md", "solutions.tex")] == [0, 0]


@pytest.mark.parametrize(
    ("text", "cause"), [("Only words.", "no answer to compare with"), (SOLUTIONS + r"\input{more}", "not read whole")]
)
def test_solutions_that_cannot_be_used_are_refused(check, text, cause):
    Path("solutions.tex").write_text(text)
    status, out = check()
    assert status == 2 and cause in out


def test_csv_needs_solutions(capsys):
    assert main(["check", "-", "--format", "csv"]) == 2 and "--answers" in capsys.readouterr().err
