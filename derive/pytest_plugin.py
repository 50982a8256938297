"""What `pytest --derive` collects: one test for each document."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import pytest

from derive.reading.documents import SUFFIXES
from derive.reading.documents.folders import is_tooling, leads_out


class Documents:
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        """As `derive check` searches a folder, it passes over what is hidden and follows no link out of a folder."""
        if file_path.suffix.lower() not in SUFFIXES:
            return None
        found = takewhile(lambda path: not parent.session.isinitpath(path), (file_path, *file_path.parents))
        if any(is_tooling(path) or leads_out(path) for path in found):
            return None
        return Document.from_parent(parent, path=file_path)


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
