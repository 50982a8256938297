"""Fitting displays between the margins without running TeX. Widths are estimates, in ems, that err on the wide side."""

from derive.output.writeups.atoms import ACCENTS, FONTS, FRACTIONS, WORDS, Atom, Atoms, parse, terms
from derive.output.writeups.page import DisplayRow, convert

LINE = 42.5  # 6.5 inches of 11-point type
NARROW = 32.5  # the line of a default article, at any of its three sizes of type
_SCRIPT = 0.75
_BRACKETED = 3.0  # the room for a bracket, and a sum sign before it
_NEXT_LINE = " \\\\\n  &\\qquad "
_BIG = frozenset({r"\sum", r"\prod", r"\int", r"\max", r"\min", r"\lim"})
_FACTORS = frozenset({r"\left", r"\frac", r"\prod", r"\cdot"})  # after a bracket, each starts a new factor
_TIMES = r"\cdot "
_WIDTHS = {
    **dict.fromkeys("+-", 1.25),
    **dict.fromkeys(["=", "<", ">", r"\le", r"\ge", r"\leq", r"\geq", r"\ne", r"\sim", r"\approx", r"\in"], 1.35),
    **dict.fromkeys(["(", ")", "[", "]", "|", ",", ".", "i", "j", "l", "t", r"\ell", "'"], 0.42),
    **dict.fromkeys([r"\,", r"\;", r"\ ", r"\!", r"\displaystyle"], 0.2),
    **dict.fromkeys([r"\log", r"\exp", r"\det", r"\arg", r"\sum", r"\prod", r"\max", r"\min", r"\lim"], 1.75),
    r"\quad": 1.0,
    r"\qquad": 2.0,
    r"\top": 0.8,
    r"\nabla": 0.85,
    "m": 0.9,
    "w": 0.75,
    "&": 1.0,
}


def width(latex: str) -> float:
    return _measure(parse(latex))


def prose_width(prose: str) -> float:
    return len(convert(prose, str, lambda maths: "x" * round(width(maths) / 0.47))) * 0.47


def _measure(atoms: Atoms) -> float:
    total = 0.0
    base, scripts = "", 0.0  # a subscript and a superscript share their room, and limits share the operator's
    for atom in atoms:
        if atom.head in ("^", "_"):
            script = _SCRIPT * _measure(atom.parts[0]) - (_WIDTHS.get(base, 0) if base in _BIG else 0)
            total += max(0.0, script - scripts)
            scripts = max(scripts, script)
        else:
            total += _measure_atom(atom)
            base, scripts = atom.head, 0.0
    return total


def _measure_atom(atom: Atom) -> float:
    head, widths = atom.head, [_measure(part) for part in atom.parts]
    if head in FRACTIONS or head in (r"\overset", r"\underset"):
        return max(widths) + 0.3
    if head in WORDS:
        return 0.55 * len(atom.parts[0]) + 0.2
    if head.startswith(r"\begin"):
        return 1.5 + max(width(row) for row in "".join(part.source for part in atom.parts[0]).split(r"\\"))
    if atom.parts:
        padding = 0.0 if head in FONTS or head in ACCENTS or head == "{" else 0.8
        return sum(widths) + padding + (head == r"\boxed")
    return _WIDTHS.get(head, 0.85 if head.lstrip("\\")[:1].isupper() else 0.57)


def break_lines(latex: str, room: float) -> list[str]:
    """A formula as lines that fit the room, broken between terms or factors, inside brackets if it must be."""
    lines = [""]
    for piece in _pieces(parse(latex), room):
        if lines[-1] and width(lines[-1] + piece) > room:
            lines.append("")
        lines[-1] += piece.removeprefix(_TIMES) if lines[-1] else piece
    return [line.strip() for line in lines]


def _pieces(atoms: Atoms, room: float) -> list[str]:
    """The parts between which a line may break: terms, then the factors of a wide term, then the terms of a wide
    factor.
    """
    pieces: list[str] = []
    for term in terms(atoms):
        for place, factor in enumerate(_factors(term) if _measure(term) > room else [term]):
            first, *rest = _split_inside_brackets(factor, room) if _measure(factor) > room else [_source(factor)]
            pieces += [_TIMES * bool(place and factor[0].head != r"\cdot") + first, *rest]
    return pieces


def _source(atoms: Atoms) -> str:
    return "".join(atom.source for atom in atoms)


def _factors(term: Atoms) -> list[Atoms]:
    found: list[list[Atom]] = [[]]
    before = ""
    for atom in term:
        if before == r"\left" and atom.head in _FACTORS or (before, atom.head) == (r"\frac", r"\exp"):
            found.append([])
        before = before if atom.head in ("^", "_") else atom.head
        found[-1].append(atom)
    return [tuple(factor) for factor in found]


def _split_inside_brackets(factor: Atoms, room: float) -> list[str]:
    """A factor's pieces, split between the terms inside its outermost brackets."""
    pieces = [""]
    for place, part in enumerate(terms(factor, depth=1)):
        pieces += [""] * bool(place)
        for atom in part:
            inner = _pieces(atom.parts[1], room - _BRACKETED) if atom.head == r"\left" else []
            if inner[1:]:  # \left and \right must share a line
                opener, _, closer = atom.parts
                pieces[-1] += rf"\biggl{opener[0].head} {inner[0]}"
                pieces += inner[1:]
                pieces[-1] += rf"\biggr{closer[0].head} "
            else:
                pieces[-1] += atom.source
    return pieces


def align(rows: tuple[DisplayRow, ...], reasons: list[str], line: float = LINE) -> list[str]:
    """The LaTeX for each row of an `align*`, without its line end. `reasons` are the rows' own, escaped."""
    left = max(width(row.left) for row in rows)
    right = max(width(row.sign + " " + row.shown) for row in rows)
    notes = 2 + max(prose_width(row.reason) for row in rows)
    one_chain = not any(row.left for row in rows[1:])
    # Long left sides start at the margin, not against the signs.
    flush = left > line / 5 and left + right + notes * one_chain > line
    in_column = (max(left, right + 1) if flush and one_chain else left + right) + notes <= line
    written = []
    for row, reason in zip(rows, reasons, strict=True):
        text = (
            _flush_left(row, one_chain, line) if flush else f"{row.left or ' '} &{row.sign} {_right(row, line - left)}"
        )
        if reason:  # amsmath moves a tag down when the row leaves it no room
            text += rf" && \text{{{reason}}}" if in_column else rf" \tag*{{{reason}}}"
        written.append(text)
    return written


def _right(row: DisplayRow, room: float) -> str:
    if width(row.shown) + 1.4 <= room:
        return row.shown
    lines = _NEXT_LINE.join(break_lines(row.right, room - 4 - row.boxed))
    return rf"\boxed{{\begin{{aligned}}[t] & {lines} \end{{aligned}}}}" if row.boxed else lines


def _flush_left(row: DisplayRow, below: bool, line: float) -> str:
    """A row that starts at the margin. With `below`, or if it is too wide, its right side goes on the next line."""
    if row.left and not below and width(f"{row.left} {row.sign} {row.shown}") <= line:
        return f"  & {row.left} {row.sign} {row.shown}"
    if row.left and not below and width(row.left) <= line / 5:
        return f"  & {row.left} {row.sign} {_right(row, line - width(row.left))}"
    above = f"  & {_NEXT_LINE.join(break_lines(row.left, line - 3))} \\\\\n" if row.left else ""
    return rf"{above}  &\quad {row.sign} {_right(row, line - 1)}"
