"""`pytest --derive notes/` checks each document as a test. Without the option, nothing more is imported."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("derive").addoption
    add("--derive", action="store_true", help="check the mathematics in LaTeX, Markdown, notebooks and text files")
    add("--derive-strict", action="store_true", help="as --derive, and also fail on an undecided step")
    add("--derive-assume", default="", metavar="TEXT", help="declare symbols, as in 'sigma > 0, x in R^n'")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not (parent.config.getoption("derive") or parent.config.getoption("derive_strict")):
        return None
    from derive.reading.documents import SUFFIXES

    return Document.from_parent(parent, path=file_path) if file_path.suffix.lower() in SUFFIXES else None


class Document(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield Steps.from_parent(self, name="steps")


class Steps(pytest.Item):
    def runtest(self) -> None:
        from derive.testing import NothingChecked, assert_steps

        option = self.config.getoption
        try:
            assert_steps(self.path, assume=option("derive_assume"), strict=option("derive_strict"))
        except NothingChecked as reason:
            pytest.skip(str(reason))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, AssertionError | ValueError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"mathematics in {self.path.name}"
