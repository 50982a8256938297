"""Reports of checked documents: for the terminal, for programs, and as a page."""

from derive.output.reports.findings import FileReport
from derive.output.reports.report import Report

__all__ = ["FileReport", "Report"]
