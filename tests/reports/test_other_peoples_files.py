"""A folder from strangers: nothing leaks, nobody changes another's verdicts, and what is not checked is named."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import derive
from derive.api import Options, check_all
from derive.cli import main
from derive.reading.documents.folders import entries

RIGHT = "\\[ (a+b)^2 = a^2 + 2ab + b^2 \\]\n"
WRONG = "\\[ (a+b)^2 = a^2 + b^2 \\]\n"
SECRET = "\\newcommand{\\key}{7319} Zanzibar \\[ 1 + 1 = 7319 \\]\n"
SQUARE = "Let $A \\in \\mathbb{R}^{n \\times n}$.\n\\[ A + A^T = 2A \\]\n"
SYMMETRIC = "Let $A$ be a symmetric matrix.\n"
TWICE, USES_TWICE = "\\newcommand{\\twice}[1]{2 #1}\n", "\\[ \\twice{x} = x + x \\]\n"
DERIVE = [sys.executable, "-m", "derive"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def check(capsys):
    def run(*arguments):
        status = main(["check", *arguments])
        return status, "".join(capsys.readouterr())

    return run


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).symlink_to(text) if isinstance(text, Path) else Path(name).write_text(text)


def whole(body):
    return f"\\documentclass{{article}}\n\\begin{{document}}\n{body}\\end{{document}}\n"


def verdicts(check, *arguments, of=""):
    files = json.loads(check("--format", "json", *arguments)[1])["files"]
    steps = [step for file in files if file["path"].endswith(of) for step in file["steps"]]
    return [step["verdict"] for step in steps if step["verdict"] != "given"]


@pytest.mark.parametrize("paths", [["all"], ["all/ann/hw.tex"], ["all/ann", "all/bob"]])
@pytest.mark.parametrize(
    "line",
    [
        r"\input{../../private/macros}",
        r"\input{../../solutions}",
        r"\input{../../common/solutions}",
        r"\input{HERE/private/macros}",
        r"\input{../bob/macros}",
        r"\input{link}",
        r"\input{linked/macros}",
        r"\import{../../private/}{macros}",
        r"\InputIfFileExists{../../private/macros}{}{}",
        r"\usepackage{../../private/macros}",
        "% !TEX root = ../../private/macros.tex",
        r"\documentclass[../../private/macros]{subfiles}",
    ],
)
def test_a_document_reads_nothing_from_outside_its_folder(check, line, paths):
    write(dict.fromkeys(["private/macros.tex", "private/macros.sty", "solutions.tex", "common/solutions.tex"], SECRET))
    write({"all/ann/link.tex": Path("../../solutions.tex"), "all/ann/linked": Path("../../private")})
    write({"all/ann/hw.tex": line.replace("HERE", os.getcwd()) + "\n\\[ 1 + 1 = \\key \\]\n"})
    write({"all/bob/macros.tex": "\\newcommand{\\key}{7319}"})
    shown = check(*paths, "--html", "report.html")[1] + Path("report.html").read_text(encoding="utf-8")
    assert "Zanzibar" not in shown and "7319" not in shown.replace(os.getcwd(), "")


def test_a_document_cannot_learn_whether_a_file_outside_exists(check):
    write({"ann/hw.tex": r"\input{../bob/hw} \IfFileExists{../bob/hw.tex}{$1 = 2$}{}"})
    before = check("ann/hw.tex")
    write({"bob/hw.tex": RIGHT})
    assert check("ann/hw.tex") == before and "--root" in before[1]


def test_a_link_is_followed_only_when_it_is_named_alone(check):
    write({"private.tex": SECRET, "all/ann.tex": Path("../private.tex"), "all/bob.tex": RIGHT})
    for paths in (["all"], ["all/ann.tex", "all/bob.tex"]):
        status, shown = check("--strict", *paths)
        assert status == 1 and "ann.tex: note: not read" in shown and "7319" not in shown
    assert "7319" in check("all/ann.tex")[1]


@pytest.mark.parametrize(
    "files",
    [
        {"all/dan/hw.tex": whole(SYMMETRIC + "\\input{../eve}\n"), "all/eve.tex": SQUARE},
        {"all/dan.tex": whole(SYMMETRIC + "\\input{eve}\n"), "all/eve.tex": whole(SQUARE)},
        {"all/dan.tex": SYMMETRIC + "\\input{eve}\n", "all/eve.tex": SQUARE},
        {"all/dan.tex": whole("% derive: skip\n\\input{eve}\n"), "all/eve.tex": SQUARE},
        {"all/dan.tex": Path("eve.tex"), "all/eve.tex": SQUARE},
        {
            "all/dan.tex": whole(SYMMETRIC + "\\input{by-eve}\n"),
            "all/hw.tex": whole("\\input{by-eve}\n"),
            "all/by-eve.tex": SQUARE,
        },
    ],
)
def test_one_submission_cannot_hide_the_slip_of_another(check, files):
    write(files)
    assert "wrong" in verdicts(check, "all", of="eve.tex")


def test_a_main_file_that_never_reaches_a_file_gives_it_nothing(check):
    write({"dan.tex": whole("% derive: assume A is symmetric\n\\iffalse\\input{eve}\\fi\n"), "eve.tex": SQUARE})
    assert verdicts(check, ".", of="eve.tex") == ["wrong"]


@pytest.mark.parametrize("name", ["macros", "preamble", "style/ml", "../latex-math/basic"])
def test_macros_are_shared_from_above(check, name):
    write({f"course/week/{name}.tex": TWICE + "Zanzibar", "course/week/1/hw.tex": f"\\input{{../{name}}}" + USES_TWICE})
    assert check("--strict", "course/week/1", "--html", "page.html")[0] == 0
    assert "Zanzibar" not in Path("page.html").read_text(encoding="utf-8")


def test_root_widens_the_project(check):
    write({"book/src/main.tex": TWICE + whole("\\input{../text/one}"), "book/text/one.tex": USES_TWICE})
    assert verdicts(check, "book/src/main.tex") == []
    assert verdicts(check, "book", "--root", "book") == ["tested"]
    assert derive.check(Path("book/src/main.tex"), root="book").counts == {"tested": 1}


def test_the_longest_file_starts_first_and_a_chapter_is_checked_once():
    write({"a.tex": RIGHT, "b.tex": RIGHT * 2, "main.tex": whole("\\input{one}"), "one.tex": RIGHT * 3})
    started = []
    check_all(entries([Path()]), Options(), lambda check, paths: [started.append(p.name) or check(p) for p in paths])
    assert started == ["main.tex", "b.tex", "a.tex"]


def test_files_in_other_formats_are_named_but_not_figures_or_what_was_built(check):
    write({"all/ann/hw.tex": RIGHT + "\\includegraphics{plot}", "all/bob/hw.md": "![](out/fit.png) $1 + 1 = 2$"})
    write(dict.fromkeys(["all/ann/hw.pdf", "all/ann/plot.pdf", "all/ann/figures/old.png", "all/bob/out/fit.png"], ""))
    write(dict.fromkeys(["all/ann/hw.synctex.gz", "all/ann/data.csv"], ""))
    for _ in range(2):
        assert check("--strict", "all", "--html", "all/report.html")[0] == 0
    others = ["all/cy.docx", "all/di/plot.jpg", "all/jo.pdf", "all/report.html"]
    write(dict.fromkeys(others, ""))
    status, shown = check("--strict", "all")
    assert status == 1 and "4 parts not read" in shown
    assert [line.partition(":")[0] for line in shown.split("\n") if "note" in line] == others
    assert check("all")[0] == 0


def test_a_folder_that_cannot_be_listed_is_an_error(check, monkeypatch):
    write({"all/ann.tex": RIGHT, "all/locked/hw.tex": WRONG})
    listed = Path.iterdir

    def iterdir(path):  # the tests may run as root, who can read everything
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return listed(path)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    status, shown = check("all")
    assert status == 2 and "all/locked: error" in shown and "1 tested" in shown


def test_the_page_replaces_no_other_file(check):
    write({"all/hw.tex": RIGHT, "mine.sty": "mine", "all/report.html": Path("../mine.sty")})
    assert [check("all", "--html", page)[0] for page in ("mine.sty", "all/report.html")] == [2, 2]
    assert Path("mine.sty").read_text() == "mine"


def test_a_closed_pipe_loses_no_file_and_no_status():
    write({"hw.tex": WRONG})
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*DERIVE, "check", "hw.tex", "--html", "page.html"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr, Path("page.html").exists()) == (1, b"", True)


def test_closed_streams(check, monkeypatch):
    write({"hw.tex": RIGHT})
    monkeypatch.setattr(sys, "stdin", None)
    assert "standard input is closed" in check("-")[1]
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["check", "hw.tex"]) == 0


def test_redirected_output_is_utf8():
    write({"hw.tex": WRONG.replace("a", "\\alpha ")})
    run = subprocess.run(
        [*DERIVE, "check", "hw.tex"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert "α = " in run.stdout.decode("utf-8")


def run_pytest(*arguments):
    return subprocess.run([sys.executable, "-m", "pytest", *arguments], capture_output=True, text=True)


def test_the_plugin_leaves_a_project_its_own_derive_module():
    write({"derive.py": "SLOPE = 2\n", "test_slope.py": "import derive\n\ndef test():\n    assert derive.SLOPE == 2\n"})
    assert run_pytest().returncode == 0
    assert "another module has its name" in run_pytest("--derive").stderr


def test_the_plugin_searches_a_folder_as_the_command_does():
    write({"notes/a.tex": RIGHT, "notes/._a.tex": WRONG, "key.tex": WRONG, "notes/b.tex": Path("../key.tex")})
    run = run_pytest("--derive", "notes")
    assert run.returncode == 0 and "1 passed" in run.stdout
