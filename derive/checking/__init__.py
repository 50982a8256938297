"""Statements to verdicts."""

from derive.checking.document import check_document

__all__ = ["check_document"]
