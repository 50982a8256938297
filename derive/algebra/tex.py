"""The layout of each notation in LaTeX, for both `printer` (SymPy) and `numeric.code` (Python source).

Each piece of text carries its precedence, which decides where it needs brackets.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto


class Level(IntEnum):
    """Precedence, lowest first."""

    SUM = auto()  # a + b, -a
    HADAMARD = auto()
    OPEN = auto()  # reaches to the right: a sum sign, a derivative, a logarithm without brackets
    PRODUCT = auto()
    FRACTION = auto()
    SCRIPTED = auto()  # takes no further superscript
    ATOM = auto()


@dataclass(frozen=True)
class Tex:
    """A piece of LaTeX and its precedence."""

    text: str
    level: Level = Level.ATOM
    closed: str = ""  # for an open piece, a neater way to end it than brackets around the whole
    negates: "Tex | None" = None  # the piece after a leading minus sign

    def at(self, level: Level) -> str:
        """The text, in brackets if its precedence is below the level."""
        if self.level >= level:
            return self.text
        return self.closed if self.closed and level <= Level.PRODUCT else fence(self.text)


def is_tall(text: str) -> bool:
    """Whether brackets around it need \\left and \\right."""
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


def symbol(text: str) -> Tex:
    return Tex(text, Level.SCRIPTED if re.search(r"\^|'$", text) else Level.ATOM)


def number(value: float) -> Tex:
    """A number that is not negative, to 15 digits."""
    digits, _, exponent = f"{value:.15g}".partition("e")
    if not exponent:
        return Tex(digits)
    scale = f"10^{{{int(exponent)}}}"
    return Tex(scale, Level.SCRIPTED) if digits == "1" else Tex(rf"{digits} \times {scale}", Level.PRODUCT)


def subscripted(base: Tex, *indices: Tex) -> Tex:
    if labelled := re.fullmatch(r"([^_]+)(\^\{\\mathrm\{\w+\}\})", base.text):  # a label stays above the index
        return Tex(subscripted(Tex(labelled[1]), *indices).text + labelled[2], Level.SCRIPTED)
    texts = [index.text for index in indices]
    below = ("" if all(len(text) == 1 and text.isalpha() for text in texts) else ",").join(texts)
    has_subscript = base.text[-1] != ")" and "_" in base.text
    return Tex(f"{fence(base.text) if has_subscript else base.at(Level.ATOM)}_{script(below)}")


def transposed(matrix: Tex) -> Tex:
    return power(matrix, r"\top")


def hadamard(*factors: Tex) -> Tex:
    return Tex(r" \odot ".join(factor.at(Level.FRACTION) for factor in factors), Level.HADAMARD)


def absolute(body: Tex) -> Tex:
    return Tex(fence(body.text, r"\lvert", r"\rvert"))


def norm(body: Tex, order: Tex | None = None) -> Tex:
    return Tex(fence(body.text, r"\lVert", r"\rVert") + (f"_{script(order.text)}" if order else ""))


def factorial(body: Tex) -> Tex:
    return Tex(body.at(Level.ATOM) + "!", Level.SCRIPTED)


def binomial(top: Tex, bottom: Tex) -> Tex:
    return Tex(rf"\binom{{{top.text}}}{{{bottom.text}}}")


def indicator(condition: Tex) -> Tex:
    return apply(r"\mathbb{I}", condition.text, left="[", right="]")


def operand(body: Tex, level: Level) -> str:
    """What follows a sum sign or a derivative. Any brackets that it needs are square if it holds round ones."""
    return body.text if body.level >= level else fence(body.text, *("[]" if "(" in body.text else "()"))


def repeated(sign: str, index: Tex, low: Tex, high: Tex, body: Tex) -> Tex:
    """A sum or product, with its limits."""
    return Tex(f"{sign}_{{{index.text}={low.text}}}^{script(high.text)} {operand(body, Level.OPEN)}", Level.OPEN)


def extreme(sign: str, variables: Tex, body: Tex) -> Tex:
    """A maximum, an arg min or the like."""
    return Tex(f"{sign}_{script(variables.text)} {operand(body, Level.OPEN)}", Level.OPEN)


def matrix(rows: Iterable[Iterable[Tex]]) -> Tex:
    return Tex(_table("bmatrix", [[cell.text for cell in row] for row in rows]))


def cases(branches: Iterable[tuple[Tex, Tex | None]]) -> Tex:
    """Each value with its condition, which is None for "otherwise"."""
    rows = [[value.text, rf"\text{{if }} {test.text}" if test else r"\text{otherwise}"] for value, test in branches]
    return Tex(_table("cases", rows), Level.OPEN)


def _table(environment: str, rows: list[list[str]]) -> str:
    body = r" \\ ".join(" & ".join(row) for row in rows)
    return rf"\begin{{{environment}}} {body} \end{{{environment}}}"
