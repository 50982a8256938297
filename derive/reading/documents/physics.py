"""Commands of the physics package and of many preambles, whose arguments are counted by their braces or brackets.

Each takes its arguments from the stream, and returns LaTeX for what they mean with `#1`, `#2` and `#3` in it.
"""

import re
from collections.abc import Callable

from derive.reading.blocks import Token
from derive.reading.documents.lexer import Stream, spelling
from derive.reading.documents.spellings import FONT_SWITCHES

Rewrite = tuple[str, list[list[Token]]]
_PARTNERS = {"(": ")", "[": "]", "|": "|"}
_PARTIALS = (r"\fracpartial", r"\diffp", r"\dpd")
_MATRIX = r"\begin{{{0}matrix}} #1 \end{{{0}matrix}}"


def _groups(stream: Stream, most: int) -> list[list[Token]]:
    groups = [stream.argument()]
    while stream.peek() == "{" and len(groups) < most and (group := stream.argument()):
        groups.append(group)
    return groups


def _derivative(stream: Stream, name: str) -> Rewrite:
    order = stream.optional()
    return _quotient(name, _groups(stream, 3), order)


def _quotient(name: str, groups: list[list[Token]], order: list[Token] | None) -> Rewrite:
    top, first, *second = groups if len(groups) > 1 else [[], *groups]
    d = r"\partial " if name.startswith(r"\p") or name in _PARTIALS else r"\mathrm{d}"
    if second:
        return rf"\frac{{{d}^2#1}}{{{d}#2{d}#3}}", [top, first, *second]
    power = "^{#3}" if order else ""
    return rf"\frac{{{d}{power}#1}}{{{d}#2{power}}}", [top, first, order or []]


def _homemade_derivative(stream: Stream, name: str) -> Rewrite:
    """A derivative whose top may stand in square brackets. Alone, `\\pd` is the sign and any other is a name."""
    if stream.peek() not in ("{", "["):
        return r"\partial " if name == r"\pd" else rf"\operatorname{{{name[1:]}}}", []
    option, groups = stream.optional(), _groups(stream, 3)
    if option and len(groups) == 1 and not re.fullmatch(r"\d", spelling(option)):
        return _quotient(name, [option, *groups], None)
    return _quotient(name, groups, option)


def _differential(stream: Stream, name: str) -> Rewrite:
    if (order := stream.optional()) and not re.fullmatch(r"\w", spelling(order)):
        return r"\mathrm{d}[#1]", [order]
    power = "^{#1}" if order else ""
    if stream.peek() != "{":
        return rf"\mathrm{{d}}{power}", [order or []]
    variable, *below = _groups(stream, 2)
    if below:
        return _quotient(name, [variable, *below], order)
    is_sum = any(token.text in ("+", "-") for token in variable)
    return rf"\mathrm{{d}}{power}{'(#2)' if is_sum else '#2'}", [order or [], variable]


def _matrix(stream: Stream, name: str) -> Rewrite:
    opener = stream.peek()
    kind = "v" if opener == "|" or name.endswith(("vmqty", "mdet")) else ""
    content = stream.bracketed(_PARTNERS[opener]) if opener in _PARTNERS else None
    return _MATRIX.format(kind), [stream.argument() if content is None else content]


def _evaluated(stream: Stream, _: str) -> Rewrite:
    content = stream.bracketed("|") if stream.peek() in ("(", "[") else None
    return r"\left. #1 \right|", [stream.argument() if content is None else content]


def _inner_product(stream: Stream, _: str) -> Rewrite:
    groups = _groups(stream, 2)
    if len(groups) == 1 and len(groups[0]) == 1 and stream.last is groups[0][0]:  # `\inner x y`
        groups.append(stream.argument())
    is_pair = len(groups) == 1 and any(token.text == "," for token in groups[0])
    return r"\langle #1 \rangle" if is_pair else r"\langle #1, #2 \rangle", [groups[0], groups[-1]]


def _expectation(stream: Stream, _: str) -> Rewrite:
    if stream.peek() in ("[", "(", "_"):
        return r"\mathbb{E}", []
    groups = _groups(stream, 2)
    return r"\langle #2 | #1 | #2 \rangle" if len(groups) == 2 else r"\langle #1 \rangle", groups


def _transpose(stream: Stream, _: str) -> Rewrite:
    """The transpose of an argument in braces. With none, after a `^` or before `{\\bf A}`, it is only the mark."""
    span = stream.last.span if stream.last else None
    is_raised = span is not None and span.source.text[span.start - 1 : span.start] == "^"
    argument = stream.argument() if stream.peek() == "{" and not is_raised else []
    if not argument:
        return r"\top ", []
    return r"\top {#1}" if argument[0].text in FONT_SWITCHES else r"{#1}^\top ", [argument]


def _divergence(stream: Stream, _: str) -> Rewrite:
    groups = _groups(stream, 2) if stream.peek() == "{" else []
    return r"\operatorname{KL}" + ("", "(#1)", r"(#1 \| #2)")[len(groups)], groups


COMMANDS: dict[str, Callable[[Stream, str], Rewrite]] = {
    "\\" + name: rule
    for names, rule in (
        ("dv odv pdv der deriv derivative partialderivative", _derivative),
        ("pd pder pderiv pdiff pfrac pp partiald partialderiv partialfrac fracpartial diffp dpd", _homemade_derivative),
        ("dd diff differential", _differential),
        ("trans transp transpose", _transpose),
        ("KL kl KLD kld DKL Dkl", _divergence),
        ("mqty pmqty bmqty Pmqty vmqty smqty spmqty sbmqty svmqty mdet matrixquantity", _matrix),
        ("eval evaluated", _evaluated),
        ("inner ip innerproduct", _inner_product),
        ("expval ev", _expectation),
    )
    for name in names.split()
}
# With the package loaded, `\sin[2](x)` is a square.
POWERS = frozenset("\\" + name for name in "sin cos tan cot sec csc sinh cosh tanh coth log ln".split())
