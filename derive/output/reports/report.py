"""Findings that show themselves."""

from typing import Any

from derive.output.reports.findings import Findings
from derive.output.reports.text import as_text
from derive.output.reports.wording import summary


class Report(Findings):
    """`str(report)` is the terminal report, and a notebook shows it typeset."""

    def __str__(self) -> str:
        return as_text(self)

    def __repr__(self) -> str:
        return f"<Report: {summary(self)}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython in a terminal."""
        printer.text(str(self))

    def _repr_html_(self) -> str:
        from derive.output.reports.page import as_fragment  # the converter to MathML is slow to load

        return as_fragment(self, f"report-{id(self):x}")
