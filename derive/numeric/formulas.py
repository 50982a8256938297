"""Formulas as people write them, as NumPy functions."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import sympy as sp

from derive.algebra.bridge import Bridge
from derive.algebra.differentials import take_derivatives
from derive.numeric.functions import Function, vectorise
from derive.numeric.inputs import python_name
from derive.reading.facts import Formula
from derive.reading.formulas import read_formula, read_labelled

Written: TypeAlias = str | os.PathLike[str] | sp.Basic | sp.MatrixBase


def lambdify(
    formula: Written | Mapping[str, sp.Basic],
    assume: str = "",
    *,
    label: str | None = None,
    arguments: Sequence[str] | None = None,
) -> Function:
    """A vectorised NumPy function for a formula in LaTeX, keyboard maths or SymPy.

    With `label`, the formula is the equation with that `\\label` in the document at this path. An equation gives its
    right side. `assume` declares shapes, as in "X in R^(n x d), y in R^n". The arguments are the formula's symbols:
    those of a left side such as f(x, y) first, then alphabetically, unless `arguments` orders them.
    """
    if isinstance(formula, str | os.PathLike):
        return compiled(read(formula, assume, label), arguments)
    if assume or label:
        raise ValueError("a SymPy expression carries its own shapes, so it takes neither assume nor label")
    try:
        return vectorise(formula.rhs if isinstance(formula, sp.Eq) else formula, arguments=arguments)
    except sp.SympifyError:
        raise ValueError(f"expected a formula as text or in SymPy, not a {type(formula).__name__}") from None


def read(formula: str | os.PathLike[str], assume: str, label: str | None) -> Formula:
    if label is not None:
        return read_labelled(Path(formula), label, assume)
    if not isinstance(formula, str):
        raise ValueError(f"say which equation of {formula} is meant, with label=")
    return read_formula(formula, assume)


def sides(formula: Formula) -> tuple[Formula | None, Formula]:
    """What an equation defines, if it is one, and the value."""
    if (formula.tree.op, formula.tree.name) != ("rel", "="):
        return None, formula
    name, value = formula.tree.args[0], formula.tree.args[-1]
    if value.op == "sym" and name.op not in ("sym", "call", "member"):
        name, value = value, name
    return Formula(name, formula.quantities), Formula(value, formula.quantities)


def compiled(formula: Formula, arguments: Sequence[str] | None = None) -> Function:
    defined, value = sides(formula)
    bridge = Bridge(formula.quantities)
    facts = {name: quantity.facts for name, quantity in formula.quantities.items()}
    symmetric = [bridge.symbol(name) for name, fact in facts.items() if "symmetric" in fact.traits]
    lengths = {name: [bridge.convert(fact.length)] for name, fact in facts.items() if fact.length is not None}
    head = defined.tree if defined is not None and defined.tree.op in ("sym", "call", "member") else None
    return vectorise(
        take_derivatives(bridge.convert(value.tree), symmetric),
        name=head.name if head else "formula",
        arguments=arguments,
        leading=[python_name(part.name) for part in head.args if part.op == "sym"] if head else (),
        lengths=lengths,
    )
