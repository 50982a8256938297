"""A page as text for a terminal."""

import re
import textwrap
import unicodedata
from collections.abc import Callable

from derive.output.writeups.atoms import ACCENTS, FONTS, FRACTIONS, WORDS, Atom, Atoms, parse, terms
from derive.output.writeups.page import Display, DisplayRow, Heading, Listing, Page, Paragraph, TableBlock, convert
from derive.reading import names

_COLUMNS = 100
_GLUE = "\u2060"
_SUPERSCRIPTS = dict(zip("0123456789+-=()ijkmndxyTᵀ*′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁱʲᵏᵐⁿᵈˣʸᵀᵀ*′", strict=True))
_SUBSCRIPTS = dict(zip("0123456789+-=ijkmn", "₀₁₂₃₄₅₆₇₈₉₊₋₌ᵢⱼₖₘₙ", strict=True))
_BLACKBOARD = {"R": "ℝ", "N": "ℕ", "Z": "ℤ"}
_SIGNS = "le:≤ leq:≤ ge:≥ geq:≥ ne:≠ neq:≠ approx:≈ sim:~ in:∈ to:→ propto:∝ times:× mid:| implies:⇒ odot:⊙ succ:≻ pm:±"
_MARKS = "sum:Σ prod:Π int:∫ partial:∂ nabla:∇ infty:∞ top:ᵀ cdot:· dots:… ldots:… cdots:… Vert:‖ lVert:‖ rVert:‖ |:‖"
_MARKS += (
    " vert:| lvert:| rvert:| varepsilon:ε varphi:φ prime:′ lfloor:⌊ rfloor:⌋ lceil:⌈ rceil:⌉ {:{ }:} !: %:% vdots:⋮"
)
_SYMBOLS = {
    **{rf"\{name}": letter for name, letter in names.GREEK.items()},
    **{rf"\{name}": f" {sign} " for name, sign in (pair.split(":") for pair in _SIGNS.split())},
    **{rf"\{name}": mark for name, mark in (pair.split(":") for pair in _MARKS.split())},
    **{sign: f" {sign} " for sign in "+-=<>"},
    **dict.fromkeys([r"\,", r"\;", r"\ ", r"\quad", r"\qquad", r"\displaystyle"], " "),
    ",": ", ",
    ";": "; ",
    "&": ", ",
    r"\\": "; ",
    "'": "′",
}
_OPERATORS = frozenset({r"\sum", r"\prod", r"\int", r"\nabla", r"\max", r"\min", r"\lim", r"\operatorname*"})


def formula(latex: str) -> str:
    """LaTeX as one line of Unicode."""
    return _show(parse(latex)).replace(": =", " :=").strip()


def prose(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "", convert(text, str, formula))


def document(page: Page) -> str:
    parts = [_underlined(page.title, "=")]
    for block in page.blocks:
        match block:
            case Heading(text):
                parts.append(_underlined(text, "-"))
            case Paragraph(text):
                parts.append(_filled(text))
            case Display(rows):
                parts.append(_display(rows))
            case TableBlock(header, cells):
                parts.append(_table([[prose(cell) for cell in row] for row in (header, *cells)]))
            case Listing(code):
                parts.append(textwrap.indent(code.rstrip(), "    "))
    return "\n\n".join(parts) + "\n"


def _filled(text: str) -> str:
    """A paragraph wrapped between its formulas."""
    glued = prose(convert(text, str, lambda maths: formula(maths).replace(" ", _GLUE)))
    return textwrap.fill(glued, _COLUMNS, break_on_hyphens=False, break_long_words=False).replace(_GLUE, " ")


def _underlined(text: str, rule: str) -> str:
    return f"{prose(text)}\n{rule * _length(prose(text))}"


def _length(text: str) -> int:
    return sum(not unicodedata.combining(character) for character in text)


def _pad(text: str, length: int) -> str:
    return text + " " * (length - _length(text))


def _table(rows: list[list[str]]) -> str:
    lengths = [max(map(_length, column)) for column in zip(*rows, strict=True)]
    return "\n".join("    " + "   ".join(map(_pad, row, lengths)).rstrip() for row in rows)


def _display(rows: tuple[DisplayRow, ...]) -> str:
    lefts = [formula(row.left) for row in rows]
    indent = max(map(_length, lefts))
    lines = [
        f"    {' ' * (indent - _length(left))}{left} {formula(row.sign)} {formula(row.right)}"
        for left, row in zip(lefts, rows, strict=True)
    ]
    notes = [f"[{prose(row.reason)}]" if row.reason else "" for row in rows]
    column = min(max(map(_length, lines)) + 3, _COLUMNS - max(map(_length, notes)))
    return "\n".join(
        (_pad(line, column) if _length(line) < column or not note else f"{line}\n{' ' * column}").rstrip(
            " " * (not note)
        )
        + note
        for line, note in zip(lines, notes, strict=True)
    )


def _show(atoms: Atoms) -> str:
    text, base = "", ""
    for position, atom in enumerate(atoms):
        following = atoms[position + 1].head if position + 1 < len(atoms) else ""
        piece = _atom(atom)
        if atom.head in FRACTIONS and following not in ("", ")", "]") and " " not in _SYMBOLS.get(following, ""):
            piece = f" ({piece}) " if text.strip("-") else f"({piece}) "
        elif atom.head in FRACTIONS and text[-1:].strip(" ([-"):
            piece = f" ({piece})"
        elif atom.head == "-" and (not text or text.rstrip()[-1:] in "([=,;<>≤≥"):
            piece = "-"
        elif atom.head in ("^", "_"):
            text = text.rstrip()
        if text.endswith("-"):  # a sign, since a difference ends in a space
            piece = piece.lstrip()
        base = base if atom.head in ("^", "_") else atom.head
        if atom.head in _OPERATORS and text[-1:].strip(" ([-"):
            piece = " " + piece
        text += piece + (" " if base in _OPERATORS and following not in ("^", "_") else "")
    return re.sub(r"(?<=[(\[]) | (?=[)\]])|(?<=[a-z]{2}) (?=[(\[])", "", " ".join(text.split()))


def _bracketed(atoms: Atoms, *, tight: bool) -> str:
    """An operand of a slash, in brackets if it has several terms, or with `tight` if it has several factors."""
    heads = "".join(atom.head if len(atom.head) == 1 else "x" for atom in atoms if atom.head != r"\partial")
    count = len(re.findall(r"\([^()]*\)|[\d.]+|[^_^!]", heads))
    loose = len(terms(atoms)) > 1 or any(atom.head in _OPERATORS or atom.head in FRACTIONS for atom in atoms)
    return f"({_show(atoms)})" if loose or (tight and count > 1) else _show(atoms)


def _script(mark: str, atoms: Atoms, small: dict[str, str]) -> str:
    text = _show(atoms)
    if all(character in small for character in text.replace(" ", "")):
        return "".join(small[character] for character in text.replace(" ", ""))
    return f"{mark}{text} " if _length(text) == 1 or text.isalpha() and mark == "_" else f"{mark}({text})"


def _atom(atom: Atom) -> str:
    head, parts = atom.head, atom.parts
    if head in ACCENTS:
        return _show(parts[0]) + names.ACCENTS[ACCENTS[head]]
    if head.startswith(r"\begin"):
        return f"[{_show(parts[0])}]"
    if head in _COMMANDS:
        return _COMMANDS[head](*parts)
    return _SYMBOLS.get(head, f" {head[1:]} " if head.startswith("\\") else head)


def _words(atoms: Atoms) -> str:
    words = "".join(" " if atom.head == r"\," else atom.source for atom in atoms)
    return f" {words} " if len(words) > 1 else words


def _root(body: Atoms, degree: Atoms = ()) -> str:
    return f"{_script('^', degree, _SUPERSCRIPTS)}√({_show(body)})"


# How to show each command, as a function of its arguments.
_COMMANDS: dict[str, Callable[..., str]] = {
    **dict.fromkeys([*FONTS, "{"], _show),
    **dict.fromkeys(WORDS, _words),
    **dict.fromkeys(FRACTIONS, lambda top, bottom: f"{_bracketed(top, tight=False)}/{_bracketed(bottom, tight=True)}"),
    **dict.fromkeys([r"\overset", r"\underset"], lambda note, body: f" {_show(body)} ({_show(note)}) "),
    "^": lambda script: _script("^", script, _SUPERSCRIPTS),
    "_": lambda script: _script("_", script, _SUBSCRIPTS),
    r"\mathbb": lambda letter: _BLACKBOARD.get(_show(letter), _show(letter)),
    r"\sqrt": _root,
    r"\binom": lambda total, chosen: f" C({_show(total)}, {_show(chosen)})",
    r"\left": lambda opener, body, closer: _show(opener).strip(".") + _show(body) + _show(closer).strip("."),
}
