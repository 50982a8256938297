"""Data files to arrays. Every cell that is used is a number or an error that names its row and column."""

from derive.numeric.data.tables import Sample, Table, read_table, sample_in

__all__ = ["Sample", "Table", "read_table", "sample_in"]
