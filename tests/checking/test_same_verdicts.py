"""A verdict depends on the mathematics alone: not on the run, the neighbours, or how the file was saved."""

import json
import os
import subprocess
import sys

import pytest
from labelled import CASES, COURSE

import derive

SAMPLE = CASES[::12]
SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "non-breaking spaces": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    "Unicode minus": lambda text: text.replace(" - ", " \N{MINUS SIGN} ").replace("{-", "{\N{MINUS SIGN}").encode(),
    "Windows-1252 spaces": lambda text: text.replace(" = ", "\N{NO-BREAK SPACE}= ").encode("cp1252"),
}


def test_the_report_is_the_same_under_any_hash_seed_and_order_of_files(tmp_path):
    for case in SAMPLE:
        (tmp_path / f"{case.name}.{case.format}").write_text(case.text, encoding="utf-8")
    paths = sorted(tmp_path.iterdir())

    def reports(seed, files):
        command = [sys.executable, "-m", "derive", "check", "--format", "json", *files]
        run = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONHASHSEED": seed})
        return {file["path"]: file for file in json.loads(run.stdout)["files"]}

    first = reports("1", paths)
    assert len(first) == len(SAMPLE)
    assert reports("2", paths[::-1]) == first


@pytest.mark.parametrize("case", COURSE[1::8], ids=str)
def test_a_second_run_gives_the_same_report(case):
    assert str(case.check()) == str(case.check())


@pytest.mark.parametrize("case", [case for case in COURSE if case.text.isascii()][1::5], ids=str)
def test_the_way_a_file_is_saved_changes_no_verdict(case, tmp_path):
    path = tmp_path / f"saved.{case.format}"
    text = f"Zoë’s résumé.\n\n{case.text}"

    def verdicts(content):
        path.write_bytes(content)
        return [(step.line, step.column, step.verdict) for step in derive.check(path).steps]

    clean = verdicts(text.encode())
    assert clean
    assert {way: verdicts(save(text)) for way, save in SAVED.items()} == dict.fromkeys(SAVED, clean)
