"""The tokens that give a row its structure: relation signs, operators and what only fills space."""

from collections.abc import Sequence

from derive.reading.blocks import Token
from derive.reading.syntax.cursor import depths

SIGNS = frozenset(
    r"= < > \le \ge \ne \approx \equiv := =: \propto \sim \in \to \gets "
    r"\succ \succeq \prec \preceq \perp \ll \gg".split()
)
OPERATORS = frozenset(r"+ - \pm \mp \cdot \times * / \odot".split())
PUNCTUATION = (",", ".", ";", ":", r"\quad", "&")
FILLER = (r"\quad", "&")


def has_sign(piece: Sequence[Token]) -> bool:
    """Whether a relation sign stands outside all brackets."""
    return any(token.text in SIGNS and not depth for token, depth in zip(piece, depths(piece), strict=True))
