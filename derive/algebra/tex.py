"""Pieces of LaTeX that know how tightly they hold together, and so when they need brackets."""

import re
from dataclasses import dataclass
from enum import IntEnum, auto


class Level(IntEnum):
    SUM = auto()  # a + b, -a
    HADAMARD = auto()
    OPEN = auto()  # reaches to the right: a sum sign, a derivative, a logarithm without brackets
    PRODUCT = auto()
    FRACTION = auto()
    SCRIPTED = auto()  # takes no further superscript
    ATOM = auto()


@dataclass(frozen=True)
class Tex:
    text: str
    level: Level = Level.ATOM
    closed: str = ""  # for an open piece, a neater way to end it than brackets around the whole
    negates: "Tex | None" = None  # the piece after a leading minus sign

    def at(self, level: Level) -> str:
        """The text, in brackets if it holds less tightly than the level."""
        if self.level >= level:
            return self.text
        return self.closed if self.closed and level <= Level.PRODUCT else fence(self.text)


def is_tall(text: str) -> bool:
    return re.search(r"\\(?:frac|sum|prod|int|binom|begin|left)(?![a-z])", text) is not None


def fence(text: str, left: str = "(", right: str = ")") -> str:
    if is_tall(text):
        return rf"\left{left} {text} \right{right}"
    return f"{left} {text} {right}" if left.startswith("\\") else f"{left}{text}{right}"


def script(text: str) -> str:
    """What follows ^ or _."""
    return text if len(text) == 1 else f"{{{text}}}"


def juxtapose(pieces: list[Tex]) -> Tex:
    """A product. Only its last factor may reach to the right, and a number that follows anything takes a dot."""
    if len(pieces) < 2:
        return pieces[0] if pieces else Tex("1")
    texts = [piece.at(Level.PRODUCT) for piece in pieces[:-1]] + [pieces[-1].at(Level.OPEN)]
    joined = texts[0]
    for before, text in zip(texts, texts[1:], strict=False):
        numeric = text[0].isdigit() or text.startswith(r"\frac") and (before[0].isdigit() or before[:5] == r"\frac")
        joined += (r" \cdot " if numeric else " ") + text
    return Tex(joined, Level.OPEN if pieces[-1].level == Level.OPEN else Level.PRODUCT)


def fraction(top: Tex, bottom: Tex) -> Tex:
    return Tex(rf"\frac{{{top.text}}}{{{bottom.text}}}", Level.FRACTION)


def negative(piece: Tex) -> Tex:
    return Tex("-" + piece.at(Level.HADAMARD), Level.SUM, negates=piece)


def power(base: Tex, exponent: str) -> Tex:
    return Tex(f"{base.at(Level.ATOM)}^{exponent}", Level.SCRIPTED)


def apply(name: str, *arguments: str, left: str = "(", right: str = ")") -> Tex:
    return Tex(name + fence(", ".join(arguments), left, right), Level.SCRIPTED)
