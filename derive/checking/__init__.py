"""Statements to verdicts."""
