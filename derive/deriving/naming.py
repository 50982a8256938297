"""Names for defined quantities and for estimates."""

import re
from collections.abc import Iterable
from itertools import chain, count

import sympy as sp

from derive.algebra.build import substitute
from derive.algebra.nodes import Call, Member, Partial, Row, is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.parts import everywhere, letter_of
from derive.algebra.spelling import spell
from derive.reading.names import identifier, stem, under


def named(name: str, value: sp.Expr) -> sp.Expr:
    """The left side of a definition: a symbol of the value's shape, or a function such as `\\ell(\\mu, \\sigma^2)`."""
    call = re.fullmatch(r"([^()]+)\((.+)\)", name.strip())
    letter = call[1] if call else name
    if is_matrix(value):
        head = sp.MatrixSymbol(letter, *value.shape)
    else:
        head = sp.Symbol(letter, **{"positive" if value.is_positive else "real": True})
    if not call:
        return head
    symbols = [*value.atoms(sp.Symbol), *value.atoms(sp.MatrixSymbol, sp.IndexedBase)]  # a family hides its label
    candidates = {_bare(latex(form)): form for s in symbols for form in ([s, s**2] if s.is_Symbol else [s])}
    arguments = []
    for argument in call[2].split(","):
        if _bare(argument) not in candidates:
            raise ValueError(f"{name} is defined by a formula that does not hold {argument.strip()}")
        arguments.append(candidates[_bare(argument)])
    return Call(head, *arguments)


def _bare(text: str) -> str:
    return re.sub(r"[\s{}\\]", "", text)


def shown(expr: sp.Expr) -> str:
    """The LaTeX of an expression, with a function's arguments left out inside a partial derivative."""

    def brief(node: Partial) -> sp.Expr:
        bare = isinstance(node.body, Call) and not is_matrix(node)
        bare = bare and all(letter_of(argument).is_symbol for argument in node.body.arguments)
        return Partial(node.body.body, *node.variables) if bare else node

    return latex(everywhere(expr, Partial, brief))


def hat(variable: sp.Expr, accent: str = "hat") -> sp.Expr:
    """The variable with a hat, or another accent. Its shape and assumptions are kept."""
    letter = letter_of(variable)
    if under(accent, letter.name):
        return variable
    return renamed(variable, re.sub(r"^[^_^]+", lambda found: rf"\{accent}{{{found[0]}}}", latex(letter)))


def has_estimate(expr: sp.Basic) -> bool:
    """Whether any symbol in it has a hat."""
    return r"\hat" in latex(expr)


def renamed(variable: sp.Expr, name: str) -> sp.Expr:
    """The variable with another name for its symbol."""
    letter = letter_of(variable)
    if isinstance(letter, sp.MatrixSymbol):
        return substitute(variable, {letter: sp.MatrixSymbol(name, *letter.shape)})
    return substitute(variable, {letter: type(letter)(name, **letter.assumptions0)})


def unused(candidates: Iterable[str], *exprs: sp.Basic) -> str:
    """The first candidate that the expressions do not use, with or without accents or scripts. Else c_1, c_2, ..."""
    whole = sp.Tuple(*exprs)
    names = {spell(each.name) for each in whole.atoms(sp.Symbol, sp.MatrixSymbol)}
    names |= {row.args[2].name for row in whole.atoms(Row) if len(row.args) > 2}
    taken = names | {stem(name) for name in names}
    spare = (f"c_{{{number}}}" for number in count(1))
    return next(name for name in chain(candidates, spare) if name not in taken and name.lstrip("\\") not in taken)


def symbol_for_value(name: str, value: sp.Expr, **assumptions: bool) -> sp.Expr:
    """A new symbol of the value's shape, indexed by the value's free indices."""
    members = value.atoms(sp.Indexed, Member)
    indices = sorted(
        {place for each in members for place in each.args[1:] if place.is_Symbol} & value.free_symbols, key=str
    )
    assumptions = assumptions or {"real": True}
    if is_matrix(value):
        head = sp.MatrixSymbol(name, *value.shape)
        return Member(head, *indices) if indices else head
    return sp.IndexedBase(name, **assumptions)[tuple(indices)] if indices else sp.Symbol(name, **assumptions)


def field_name(variable: sp.Expr) -> str:
    """The name of a result in Python: `theta`, `sigma2`."""
    name = latex(letter_of(variable))
    return identifier(under("hat", name) or name) + (str(variable.exp) if isinstance(variable, sp.Pow) else "")
