"""Formulas as people write them, as NumPy functions."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import sympy as sp

from derive.algebra.bridge import Bridge
from derive.algebra.differentials import take_derivatives
from derive.numeric import densities
from derive.numeric.functions import CompiledFormula, vectorise
from derive.numeric.inputs import python_name
from derive.numeric.requirements import Requirement, labels, requirements
from derive.numeric.sizes import without_guessed_sizes
from derive.reading.facts import SCALAR, Formula
from derive.reading.formulas import Request, read_labelled_request, read_request
from derive.reading.names import GREEK_VARIANTS
from derive.reading.tree import literal

Written: TypeAlias = str | os.PathLike[str] | sp.Basic | sp.MatrixBase


def lambdify(
    formula: Written | Mapping[str, sp.Basic],
    assume: str = "",
    *,
    label: str | None = None,
    arguments: Sequence[str] | None = None,
) -> CompiledFormula:
    """A vectorised NumPy function for a formula in LaTeX, keyboard maths or SymPy.

    With `label`, the formula is the equation with that `\\label` in the document at this path. An equation gives its
    right side. `assume` declares shapes and domains, as in "X in R^(n x d), 0 < p < 1", which each call checks. The
    arguments are the formula's symbols: those of a left side such as f(x, y) first, then alphabetically, unless
    `arguments` orders them.
    """
    if isinstance(formula, str | os.PathLike):
        request = read(formula, assume, label)
        return compiled(request.formula, arguments, requirements(request))
    if assume or label:
        raise ValueError("a SymPy expression carries its own shapes, so it takes neither assume nor label")
    try:
        return vectorise(formula.rhs if isinstance(formula, sp.Eq) else formula, arguments=arguments, requires=())
    except sp.SympifyError:
        raise ValueError(f"expected a formula as text or in SymPy, not a {type(formula).__name__}") from None


def read(formula: str | os.PathLike[str], assume: str, label: str | None) -> Request:
    """Read a formula and its declarations. Raises `ValueError` where a guess could change the result."""
    if label is None and not isinstance(formula, str):
        raise ValueError(f"say which equation of {formula} is meant, with label=")
    if label is None:
        formula, assume = _with_distinct_variants(str(formula), assume)
    request = (
        read_request(str(formula), assume) if label is None else read_labelled_request(Path(formula), label, assume)
    )
    if (letter := _misread_label(request)) and not assume.endswith(declared := f"{letter} integer"):
        return read(formula, f"{assume}; {declared}".lstrip("; "), label)
    _refuse_misreadings(request)
    return without_guessed_sizes(request)


def _with_distinct_variants(formula: str, assume: str) -> tuple[str, str]:
    """Where a formula has both \\phi and \\varphi, the second becomes a name of its own, in the declarations too."""
    for variant in GREEK_VARIANTS:
        if all(re.search(rf"\\{name}(?![a-zA-Z])", formula) for name in (variant, variant.removeprefix("var"))):
            spelt = re.compile(rf"(?<![a-zA-Z{{])\\?{variant}(?![a-zA-Z])|\\{variant}(?![a-zA-Z])")
            formula, assume = (spelt.sub(rf"\\mathrm{{{variant}}}", text) for text in (formula, assume))
    return formula, assume


def _misread_label(request: Request) -> str:
    """The y of z_y, if z is an array and z_y was read as a separate name. Otherwise empty."""
    quantities = request.formula.quantities
    arrays = {name for name, quantity in quantities.items() if quantity.lengths or quantity.shape != SCALAR}
    arrays |= {
        name for clause in request.clauses for name, said in clause.facts.items() if said.shape not in (None, SCALAR)
    }
    found = (re.fullmatch(r"(.+)_\{([yc])\}", name) for name in quantities)
    return next((match[2] for match in found if match and match[1] in arrays and match[2] not in quantities), "")


def _refuse_misreadings(request: Request) -> None:
    tree, quantities = request.formula.tree, request.formula.quantities
    for node in tree.walk():
        if (node.op, node.name) == ("div", "%") and node.args[0].free:
            raise ValueError("% is read as per cent: write a remainder as 'a mod b'")
        is_extreme = node.op == "fn" and node.name in ("max", "min") and len(node.args) == 1
        if is_extreme and node.args[0].op == "sym" and quantities[node.args[0].name].shape == SCALAR:
            raise ValueError(f"{node.name} of one argument needs a vector: declare its shape with assume=")
    for clause in request.clauses:
        for name, facts in clause.facts.items():
            lowest = [*facts.choices, *[end for sign, end in facts.bounds if sign == ">="]]
            is_index = name in labels(tree) or (name in quantities and quantities[name].index_range is not None)
            if is_index and any(literal(value) is not None and (literal(value) or 0) < 1 for value in lowest):
                raise clause.refused("it is an index, and those count from 1: add 1 to it in the formula")


def sides(formula: Formula) -> tuple[Formula | None, Formula]:
    """The side that an equation defines (None if the formula is no equation), and the side with the value."""
    if (formula.tree.op, formula.tree.name) != ("rel", "="):
        return None, formula
    name, value = formula.tree.args[0], formula.tree.args[-1]
    if value.op == "sym" and name.op not in ("sym", "call", "member"):
        name, value = value, name
    return Formula(name, formula.quantities), Formula(value, formula.quantities)


def valued(request: Request) -> Request:
    """The request with an equation replaced by the side that has its value."""
    return replace(request, formula=sides(request.formula)[1])


def compiled(
    formula: Formula,
    arguments: Sequence[str] | None = None,
    requires: Sequence[Requirement] | None = None,
    indices: Collection[str] = (),
) -> CompiledFormula:
    """The function for a typed formula. The options are those of `vectorise`."""
    defined, value = sides(formula)
    head = defined.tree if defined is not None and defined.tree.op in ("sym", "call", "member") else None
    leading = [python_name(part.name) for part in head.args if part.op == "sym"] if head else []
    classes = [name for name, quantity in formula.quantities.items() if quantity.index_range and name in ("y", "c")]
    return vectorise(
        symbolic(value),
        name=head.name if head else "formula",
        arguments=arguments,
        leading=leading,
        lengths=lengths_of(formula),
        requires=requires,
        indices=[*indices, *classes],
    )


def symbolic(formula: Formula) -> sp.Expr:
    """The formula in SymPy, with its densities written out and its derivatives taken."""
    bridge = Bridge(formula.quantities)
    symmetric = [bridge.symbol(name) for name, found in formula.quantities.items() if "symmetric" in found.facts.traits]
    return take_derivatives(densities.written_out(bridge.convert(formula.tree)), symmetric)


def lengths_of(formula: Formula) -> dict[str, list[sp.Expr]]:
    """How far each family is declared to run."""
    facts = {name: quantity.facts for name, quantity in formula.quantities.items()}
    return {name: [Bridge(formula.quantities).convert(fact.length)] for name, fact in facts.items() if fact.length}
