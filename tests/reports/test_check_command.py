import io
import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import derive
from derive.cli import COMMANDS, main

RIGHT = "For all real $a$ and $b$,\n\\begin{align}\n(a+b)^2 &= (a+b)(a+b) \\\\\n&= a^2 + 2ab + b^2\n\\end{align}\n"
WRONG = RIGHT.replace("+ 2ab", "- 2ab")
DERIVE = [sys.executable, "-m", "derive"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    Path("right.tex").write_text(RIGHT)
    Path("wrong.tex").write_text(WRONG)


@pytest.fixture
def check(capsys):
    def run(*arguments):
        status = main(["check", *arguments])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run


def files(check, *arguments):
    return json.loads(check("--format", "json", *arguments)[1])["files"]


def verdicts(file):
    return [step["verdict"] for step in file["steps"]]


def test_a_formula_in_place_of_a_file(check):
    status, printed = check("(a + b)^2 = a^2 + b^2")
    assert status == 2 and "| derive check -" in printed


def test_right_and_wrong(check):
    assert check("--strict", "right.tex") == (0, "2 steps: 2 tested, 0 wrong, 0 undecided\n")
    status, out = check("wrong.tex")
    assert status == 1 and out.startswith("wrong.tex:4:2: wrong: ") and "\x1b" not in out
    assert check("--format", "github", "wrong.tex")[1].startswith("::error file=wrong.tex,line=4,col=2,")


def test_an_equation_is_refuted_by_its_own_sides():
    report = derive.check("Solve for y.\n2y + 4 = 10\ny = 7")
    assert "with y = 3: the left side is 3, the right side is 7" in str(report)


def test_colour(check, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[1;31mwrong:" in check("wrong.tex")[1]
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in check("wrong.tex")[1]


def test_unreadable_files_do_not_stop_the_others(check):
    Path("picture.tex").write_bytes(b"\x89PNG\0\0\0")
    Path("empty").mkdir()
    status, out = check("gone.tex", "picture.tex", "empty", "wrong.tex")
    assert status == 2
    assert all(text in out for text in ("no such file", "not a text file", "no file to check", "wrong.tex:4:2"))


def test_nothing_to_check(check):
    Path("words.md").write_text("Only words.")
    assert check("words.md")[0] == 0
    status, out = check("--strict", "words.md", "right.tex")
    assert status == 0 and "words.md: note: nothing to check" in out


@pytest.mark.parametrize("text", ["", "Let $x = 1$."])
def test_strict_fails_on_a_blank_file_and_on_formulas_with_no_step(check, text):
    Path("hw.md").write_text(text)
    assert (check("hw.md")[0], check("--strict", "hw.md")[0]) == (0, 1)


def test_standard_input(check, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("2/3 ≈ 0.67".encode("utf-16"))))
    (file,) = files(check, "-")
    assert (file["path"], verdicts(file)) == ("<stdin>", ["tested"])


def test_assume_preamble_prove_and_hints(check):
    Path("macros.tex").write_text(r"\newcommand{\tp}{^\top}")
    Path("a.md").write_text(r"$$(AB)\tp = BA$$")
    options = "a.md", "--preamble", "macros.tex", "--assume", "A, B in R^(n x n)"
    assert verdicts(files(check, *options, "--assume", "A is symmetric, B is symmetric")[0]) == ["tested"]
    assert verdicts(files(check, *options)[0]) == ["wrong"]
    assert verdicts(files(check, "right.tex", "--prove")[0]) == ["proved", "proved"]
    assert files(check, "wrong.tex")[0]["steps"][1]["counterexample"]
    assert not files(check, "wrong.tex", "--hints")[0]["steps"][1]["counterexample"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--preamble", "gone.tex"], "gone.tex"),
        (["--html", "wrong.tex"], "report.html"),
        (["--html", "right.tex/page.html"], "right.tex"),
        (["-", "--watch"], "standard input"),
    ],
)
def test_a_bad_call(check, arguments, cause):
    status, out = check("right.tex", *arguments)
    assert status == 2 and out.count("derive: error:") == 1 and cause in out
    assert Path("wrong.tex").read_text() == WRONG


def test_a_project_is_reported_once(check):
    Path("book").mkdir()
    Path("book/main.tex").write_text(r"\documentclass{book}\input{macros}\begin{document}\input{chapter}\end{document}")
    Path("book/macros.tex").write_text(r"\def\two{2}")
    Path("book/chapter.tex").write_text(RIGHT.replace("2ab", r"\two ab"))
    found = {Path(file["path"]).name: verdicts(file) for file in files(check, "book", "./book/chapter.tex")}
    assert found == {"macros.tex": [], "main.tex": [], "chapter.tex": ["tested", "tested"]}
    assert check("--strict", "book") == (0, "3 files, 2 steps: 2 tested, 0 wrong, 0 undecided\n")


def test_a_folder_of_submissions_keeps_its_order():
    names = [f"all/{number:02}.tex" for number in range(12)]
    Path("all/.hidden").mkdir(parents=True)
    for number, name in enumerate([*names, "all/.hidden/copy.tex"]):
        Path(name).write_text(WRONG if number == 7 else RIGHT)
    run = subprocess.run([*DERIVE, "check", "all", "--format", "json", "--html", "out/all.html"], capture_output=True)
    found = json.loads(run.stdout)["files"]
    assert [file["path"] for file in found] == names
    assert [file["path"] for file in found if "wrong" in verdicts(file)] == ["all/07.tex"]
    assert Path("out/all.html").read_text(encoding="utf-8").count('<mo class="tested"') == 23
    assert (run.returncode, run.stderr) == (1, b"")


def test_an_internal_error_costs_one_file(check, monkeypatch):
    monkeypatch.setattr("derive.checking.check_document", lambda *_, **__: 1 / 0)
    status, out = check("right.tex")
    assert status == 2 and "bug in derive" in out


def test_watch_follows_the_macros_too():
    Path("macros.tex").write_text(r"\def\two{2}")
    Path("hw.tex").write_text(r"\input{macros}" + RIGHT.replace("2ab", r"\two ab"))
    command = [*DERIVE, "check", "hw.tex", "--watch", "--format", "json"]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, preexec_fn=restore, **pipes) as process:
        watchdog = threading.Timer(60, process.kill)  # a failure must not hang the suite
        watchdog.start()
        try:
            assert '"tested"' in process.stdout.readline()
            assert "watching" in process.stderr.readline()
            Path("macros.tex").write_text(r"\def\two{3}")
            assert '"wrong"' in process.stdout.readline()
            process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read()) == (1, "")
        finally:
            watchdog.cancel()
            process.kill()


def test_a_closed_pipe_is_quiet():
    with subprocess.Popen([*DERIVE, "check", "wrong.tex"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([*command.split(), "--help"])
    assert stop.value.code == 0
    assert f"derive {command}" in capsys.readouterr().out.lower().partition("example")[2]


def test_python_interface():
    assert derive.check(RIGHT).ok and not derive.check(Path("wrong.tex")).ok
    assert [file.path for file in derive.check(Path(".")).files] == ["right.tex", "wrong.tex"]
    with pytest.raises(ValueError, match="no such file"):
        derive.check(Path("gone.tex"))
    with pytest.raises(ValueError, match="pass Path"):
        derive.check("wrong.tex")
