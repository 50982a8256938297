"""A table of contents for a folder of write-ups."""

import re
from collections.abc import Iterable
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


def page(paths: Iterable[Path], order: list[str]) -> str:
    """An HTML page of links to the write-ups among the files, those in `order` first. A later path of the same name
    wins.
    """
    files = {path.name: path for path in paths if path.is_file()}
    found = sorted(file.stem for file in files.values() if file.suffix == ".md" and f"{file.stem}.tex" in files)
    rows = []
    for name in dict.fromkeys([*[name for name in order if name in found], *found]):
        heading = files[f"{name}.md"].read_text(encoding="utf-8", errors="replace").partition("\n")[0]
        title = re.sub(r"^# |\\(?=\W|_)", "", heading)
        links = [
            f'<a href="{quote(name + suffix)}">{kind}</a>' if name + suffix in files else ""
            for suffix, kind in _KINDS.items()
        ]
        rows.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in [escape(name), escape(title), *links]) + "</tr>\n")
    return _START + "".join(rows) + "</table>\n</html>\n"
