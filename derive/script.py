"""Everything that a derivation script imports from this package. See "Writing a script" in docs/deriving.md."""

from derive.algebra import laws, rules
from derive.algebra.build import dot, index, times, vector
from derive.algebra.nodes import (
    ArgMax,
    Call,
    Diag,
    Entry,
    Expectation,
    Factors,
    Group,
    Law,
    Member,
    Norm,
    Ones,
    Partial,
    Probability,
    Row,
    Sigmoid,
    Variance,
)
from derive.deriving.derivation import Derivation

__all__ = [
    "ArgMax",
    "Call",
    "Derivation",
    "Diag",
    "Entry",
    "Expectation",
    "Factors",
    "Group",
    "Law",
    "Member",
    "Norm",
    "Ones",
    "Partial",
    "Probability",
    "Row",
    "Sigmoid",
    "Variance",
    "dot",
    "index",
    "laws",
    "rules",
    "times",
    "vector",
]
