import json
from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parents[2] / "docs" / "example.ipynb"


def test_the_example_notebook_runs(monkeypatch):
    monkeypatch.chdir(NOTEBOOK.parent)
    names = {}
    for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert [step.verdict for step in names["report"].steps if step.line > 3] == ["tested", "wrong"]
    assert '<mo class="wrong"' in names["report"]._repr_html_()
    assert names["own"].ok and names["own"].counts["tested"] == 2
    assert names["estimate"].sigma2 == pytest.approx(names["data"].var())
