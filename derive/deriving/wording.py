"""Expressions in sentences: as LaTeX on a page, and as Unicode in a message."""

from collections.abc import Iterable, Sequence

import sympy as sp

from derive.algebra.printer import latex
from derive.output.writeups.text import formula


def listed(names: Sequence[str]) -> str:
    """Such as `a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def listed_maths(exprs: Iterable[sp.Basic]) -> str:
    """Such as `$a$, $b$ and $c$`."""
    return listed([f"${latex(each)}$" for each in exprs])


def assuming(facts: Sequence[sp.Basic]) -> str:
    """The sentence that assumes the facts, or nothing if there are none."""
    return f"Assume that {listed_maths(facts)}." if facts else ""


def paragraph(*sentences: str) -> str:
    """Join the sentences that are not empty."""
    return " ".join(filter(None, sentences))


def as_unicode(expr: sp.Basic) -> str:
    return formula(latex(expr))
