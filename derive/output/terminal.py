"""Safe output to a terminal or a pipe."""

import io
import os
import re
from collections.abc import Callable
from typing import Any, TextIO

# Control characters, the marks that reorder or break a line, and halves of characters.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text on one line, with each control character replaced. Its length stays the same."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0] in "\t\n" else "\ufffd", text)


class Outlet:
    """An output stream that survives a closed pipe, as with `| head`, so that the command still writes its files.

    Redirected output is UTF-8. A terminal keeps its own encoding, and gets an escape for a character that it lacks.
    """

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()
        self.closed = False
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")

    def write(self, text: str) -> int:
        self._send(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._send(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _send(self, action: Callable[[], object]) -> None:
        try:
            action()
        except BrokenPipeError:
            self.closed = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())  # or Python complains again on leaving


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")
