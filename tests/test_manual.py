"""The examples in the README and in docs/ are run, each page from top to bottom in a folder of its own.

| fenced block | what happens |
| --- | --- |
| any language, with `title="NAME"` | it is saved as that file |
| `python` | it is run, sharing its names with the page's other blocks |
| `sh` | each line must succeed |
| `console` | each `$ command` must print the lines under it, where `...` stands for any text |
| any other, such as `shell`, `py` or `text` | nothing |
"""

import doctest
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README, DOCS = ROOT / "README.md", sorted(ROOT.glob("docs/*.md"))
FENCE = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", [README, *DOCS], ids=lambda page: page.name)


def shell(command):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    settings = os.environ | {"PATH": path, "NO_COLOR": "1", "PYTHONUTF8": "1"}
    return subprocess.run(
        command, shell=True, env=settings, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for number, (language, title, text) in enumerate(FENCE.findall(page.read_text("utf-8"))):
        if title or language == "python":
            file = tmp_path / (title or f"example_{number}.py")  # code_to_latex reads a function's source
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "utf-8")
            if not title:
                exec(compile(text, file, "exec"), names)
        elif language == "sh":
            for run in map(shell, text.splitlines()):
                assert run.returncode == 0, f"{run.args}\n{run.stdout}"
        elif language == "console":
            for session in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, shown = session.partition("\n")
                printed = shell(command).stdout
                same = doctest.OutputChecker().check_output(shown.strip(), printed.strip(), doctest.ELLIPSIS)
                assert same, f"{command}\n{printed}"


@each_page
def test_the_links_lead_somewhere(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert set(DOCS) <= {ROOT / path for path, _ in links(README)}
