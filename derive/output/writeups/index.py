"""A table of contents for a folder of write-ups."""

import re
from html import escape
from pathlib import Path
from urllib.parse import quote

_KINDS = {".pdf": "PDF", ".md": "Markdown", ".tex": "LaTeX", ".py": "NumPy"}
_START = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Derivations</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
td { padding: 0.2rem 1rem 0.2rem 0; }
</style>
<h1>Derivations</h1>
<table>
"""


def page(folder: Path, order: list[str]) -> str:
    """Links to every write-up in the folder: those in `order` first."""
    found = sorted(file.stem for file in folder.glob("*.md") if file.with_suffix(".tex").is_file())
    rows = []
    for name in dict.fromkeys([*[name for name in order if name in found], *found]):
        heading = (folder / f"{name}.md").read_text(encoding="utf-8", errors="replace").partition("\n")[0]
        title = re.sub(r"^# |\\(?=\W|_)", "", heading)
        links = [
            f'<a href="{quote(name + suffix)}">{kind}</a>' if (folder / (name + suffix)).is_file() else ""
            for suffix, kind in _KINDS.items()
        ]
        rows.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in [escape(name), escape(title), *links]) + "</tr>\n")
    return _START + "".join(rows) + "</table>\n</html>\n"
