"""`derive build -o` replaces only what it wrote."""

import pytest

from derive.cli import main


def build(folder, *names):
    return main(["build", *(names or ["slope"]), "-o", str(folder)])


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.parametrize("name", ["index.html", "slope.tex", "slope.md", "slope.py"])
def test_a_file_of_the_users_stops_the_build(tmp_path, capsys, name):
    (tmp_path / name).write_text("my own work\n")
    assert build(tmp_path) == 2
    assert name in capsys.readouterr().err
    assert contents(tmp_path) == {name: b"my own work\n"}


def test_a_write_up_that_was_edited_is_the_users(tmp_path):
    assert build(tmp_path) == build(tmp_path, "slope", "bernoulli") == 0
    with (tmp_path / "slope.tex").open("a") as file:
        file.write("% my remark\n")
    before = contents(tmp_path)
    assert build(tmp_path) == 2
    assert contents(tmp_path) == before


def test_a_folder_with_no_record_is_rebuilt_and_nothing_in_it_is_lost(tmp_path):
    build(tmp_path)
    fresh = contents(tmp_path)
    (tmp_path / ".derive-build").unlink()
    for name in ("slope.tex", "slope.md", "slope.py", "index.html"):
        (tmp_path / name).write_bytes(fresh[name] + b"\n")
    assert build(tmp_path) == 0
    assert contents(tmp_path) == fresh
    assert (tmp_path / "before-rebuild" / "slope.md").read_bytes() == fresh["slope.md"] + b"\n"
