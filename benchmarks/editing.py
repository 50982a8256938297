"""`derive lsp`: the diagnostics after an edit, beside those of the same text checked afresh."""

import gc
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import homework
from benchmarks.measure import Row, against
from derive.checking.document import check_document
from derive.editor.buffers import Buffer, Settings
from derive.editor.messages import EditorView
from derive.editor.server import OBJECTS_PER_COLLECTION
from derive.reading.documents import read_file

EDITS = 20
LAYOUTS = {"in problems": r"\section{Problem}", "in sections of notes": r"\section{Notes}", "with no heading": ""}


def _times(buffer: Buffer, text: str) -> list[float]:
    """The CPU time from the new text to each set of diagnostics."""
    gc.collect()  # as the server does when the typing pauses
    start, times = time.process_time(), []
    page = EditorView("file:///homework.tex", text, buffer, len)
    for has_news in buffer.check(text):
        if has_news:
            page.diagnostics()
            times.append(time.process_time() - start)
    return times


def _afresh(path: Path, text: str) -> float:
    """As `derive check` does it, which keeps nothing for a later edit."""
    gc.collect()
    start = time.process_time()
    check_document(read_file(path, unsaved=text))
    return time.process_time() - start


def editor(scratch: Path) -> Iterator[Row]:
    """Each edit turns one plus or minus sign, and is undone before the next. They are spread evenly over the text."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    path = scratch / "homework.tex"
    for layout, heading in LAYOUTS.items():
        text = homework.document(5, first=1).replace(r"\section{Problem}", heading)
        afresh = min(_afresh(path, text) for _ in range(3))
        _times(buffer := Buffer(path, "tex", Settings()), text)
        signs, runs = [found.start() for found in re.finditer(r"(?<= )[-+](?= )", text)], []
        for at in signs[len(signs) // (2 * EDITS) :: len(signs) // EDITS][:EDITS]:
            runs.append(_times(buffer, text[:at] + "+-"[text[at] == "+"] + text[at + 1 :]))
            _times(buffer, text)
        first, last = ([run[at] for run in runs] for at in (0, -1))
        yield against(f"200 steps {layout}, the median edit", statistics.median(first), afresh, "afresh", 0.1)
        yield against("  the slowest edit", max(first), afresh, "afresh")
        yield against("  until all later steps are settled, median", statistics.median(last), afresh, "afresh")
