"""Statements to verdicts."""

from derive.checking.argument.follow import check_document

__all__ = ["check_document"]
