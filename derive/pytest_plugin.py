"""What `pytest --derive` collects: one test for each document."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import pytest

from derive.reading.documents import SUFFIXES
from derive.reading.documents.folders import is_tooling, leads_out


class Documents:
    """The plug-in, which collects each file that `derive check` can read."""

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        """Like `derive check`, it skips hidden files and follows no link out of a folder."""
        if file_path.suffix.lower() not in SUFFIXES:
            return None
        found = takewhile(lambda path: not parent.session.isinitpath(path), (file_path, *file_path.parents))
        if any(is_tooling(path) or leads_out(path) for path in found):
            return None
        return DocumentFile.from_parent(parent, path=file_path)


class DocumentFile(pytest.File):
    """A document, which holds one test."""

    def collect(self) -> Iterator[pytest.Item]:
        yield Steps.from_parent(self, name="steps")


class Steps(pytest.Item):
    """The test that no step of a document is wrong."""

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
