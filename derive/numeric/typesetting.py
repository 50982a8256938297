"""Formulas that a notebook shows typeset."""

from collections.abc import Mapping, Sequence

import sympy as sp

from derive.algebra.printer import latex


class Latex(str):
    """LaTeX without delimiters."""

    __slots__ = ()

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self}$"


def definition_of(
    name: str, results: Mapping[str, sp.Basic], where: Mapping[sp.Basic, sp.Basic], arguments: Sequence[str]
) -> Latex:
    """A function as Python calls it, with what it returns. A lone result has the empty name.

    Raises `ValueError` if a part has no notation.
    """
    call = _code(f"{name}({', '.join(arguments)})")
    rows = [f"{_code('{.}' + field) if field else call} &= {latex(value)}" for field, value in results.items()]
    rows += [rf"\text{{where }} {latex(symbol)} &= {latex(value)}" for symbol, value in where.items()]
    return Latex(r"\begin{aligned} " + r" \\ ".join([f"{call} &"] * ("" not in results) + rows) + r" \end{aligned}")


def _code(text: str) -> str:
    """A Python identifier or call in typewriter type. Only its underscores need escaping."""
    return rf"\mathtt{{{text.replace('_', chr(92) + '_')}}}"
