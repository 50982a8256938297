"""Which branch of a conditional is read."""

from collections.abc import Sequence

from derive.reading.blocks import Token
from derive.reading.patterns import Lazy

_CONDITIONAL = Lazy(r"\\if(?!f$|thenelse|(?:def|undef|toggle|bool|strempty|blank|strequal)$)[A-Za-z@]*$")
_OPENERS = frozenset(("$", r"\[", r"\(", "&"))
_DEFINERS = frozenset((r"\def", r"\let", r"\newcommand", r"\renewcommand", r"\providecommand", r"\documentclass"))


def is_conditional(name: str) -> bool:
    """Whether a command starts a conditional that `\\fi` ends."""
    return name.startswith(r"\if") and _CONDITIONAL.match(name) is not None


def branch_end(stack: Sequence[Token], start: int) -> int:
    """Where the `\\else` or `\\fi` stands that ends the branch below `start` on a stack; -1 if there is none."""
    depth = 0
    for at in range(start - 1, -1, -1):
        text = stack[at].text
        if depth == 0 and text in (r"\else", r"\fi"):
            return at
        depth += (is_conditional(text) and stack[min(at + 1, start - 1)].text != r"\newif") - (text == r"\fi")
    return -1


def holds_a_step(branch: Sequence[Token]) -> bool:
    """Whether running text has a formula with a relation, and no definition."""
    texts = {token.text for token in branch}
    in_formula = not texts.isdisjoint(_OPENERS) or r"\begin" in texts
    return in_formula and not texts.isdisjoint(("=", r"\le", r"\leq", r"\ge", r"\geq")) and texts.isdisjoint(_DEFINERS)
