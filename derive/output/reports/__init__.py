"""Reports of checked documents: for the terminal, for programs, and as a page."""

from derive.output.reports.report import FileReport, Report

__all__ = ["FileReport", "Report"]
