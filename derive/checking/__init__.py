"""Statements to verdicts."""

from derive.checking.discourse import check_document

__all__ = ["check_document"]
