"""From what was read of a request to SymPy: its letters, their sizes and their ranges."""

import re
from collections.abc import Iterable, Mapping, Sequence

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import BINDERS, bottom_up, fresh_index, index, plain, substitute, unbind
from derive.algebra.spelling import spell
from derive.deriving.variables import Domain
from derive.reading.facts import Facts

_LETTERS = (sp.Symbol, sp.MatrixSymbol, sp.IndexedBase)


def letters_by_name(expr: sp.Basic) -> dict[str, sp.Expr]:
    """A family hides the symbol that SymPy keeps as its label."""
    found = [letter for kind in _LETTERS for letter in sorted(expr.atoms(kind) - {nodes.ENTRY}, key=str)]
    return {spell(letter.name): letter for letter in found}


def domain_of(facts: Facts, bridge: Bridge) -> Domain:
    choices = tuple(sorted(map(bridge.convert, facts.choices), key=sp.default_sort_key))
    bounds = [(sign, bridge.convert(end)) for sign, end in facts.bounds]
    if choices and all(choice.is_number for choice in choices):
        choices, bounds = tuple(sorted(choices)), [(">=", min(choices)), ("<=", max(choices))]
    finite = tuple((sign, end) for sign, end in bounds if not end.is_infinite)
    integer = "integer" in facts.traits or bool(choices) and all(choice.is_Integer for choice in choices)
    return Domain().within(
        Domain(finite, integer, choices, signed=not finite and bool(facts.traits & {"real", "nonzero"}))
    )


def is_unnamed(size: sp.Basic) -> bool:
    return bool(size.is_Symbol and re.fullmatch(r"n_\{\d+\}", size.name))


def usual_sizes(whole: sp.Basic, typed: str, letters: Iterable[str] = "ndmpqr") -> dict[sp.Basic, sp.Basic]:
    """A letter for each size that the text leaves unnamed."""
    matrices = sorted(whole.atoms(sp.MatrixSymbol), key=lambda matrix: (matrix.shape[1] == 1, matrix.name))
    sizes = [total.limits[-1][2] for total in sorted(whole.atoms(*BINDERS), key=str)]
    sizes += [size for matrix in matrices for size in matrix.shape]
    unnamed = [
        size
        for size in dict.fromkeys(sizes)
        if is_unnamed(size) and size.name.translate({123: "", 125: ""}) not in re.sub("[{}]", "", typed)
    ]
    free = [index(name) for name in letters if name not in letters_by_name(whole)]
    return dict(zip(unnamed, free, strict=False))


def with_own_indices(expr: sp.Expr, variables: Sequence[sp.Expr] = ()) -> sp.Expr:
    """A new letter for each bound index that a variable uses too, or that the reader marked with a prime."""
    used = [expr, *variables]

    def rename(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, BINDERS):
            return node
        body, (bound, low, high) = unbind(node)
        if "'" not in bound.name and not any(variable.has(bound) for variable in variables):
            return node
        used.append(place := fresh_index(*used))
        return node.func(substitute(body, {bound: place}), (place, low, high))

    return bottom_up(expr, rename)


def with_sigmoids(expr: sp.Basic) -> sp.Basic:
    """With 1/(1 + exp(-t)) and exp(t)/(1 + exp(t)) as the sigmoid of t, which has short derivatives."""

    def change(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, nodes.Quotient | sp.Pow | sp.Mul | nodes.Factors) or not node.has(sp.exp):
            return node
        top, bottom = plain(node).as_numer_denom()
        powers = [each for each in sp.Add.make_args(bottom) if isinstance(each, sp.exp)]
        if len(sp.Add.make_args(bottom)) != 2 or top not in sp.Add.make_args(bottom) or not powers:
            return node
        logs = [each.exp if each in powers else sp.log(each) for each in (top, bottom - top)]
        return node if any(isinstance(each, sp.log) for each in logs) else nodes.Sigmoid(logs[0] - logs[1])

    return bottom_up(expr, change)


def spelt_apart(expr: sp.Basic, letters: Mapping[str, sp.Expr]) -> sp.Basic:
    """With the sigmoid as a word, on a page where the letter sigma means something else."""
    return expr.replace(nodes.Sigmoid, nodes.SpeltSigmoid) if r"\sigma" in letters else expr


def exactly(expr: sp.Expr) -> sp.Expr:
    """SymPy's 1 x 1 matrices and entries, which count from 0, as our own nodes; and its floats as fractions."""

    def change(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.matrices.expressions.matexpr.MatrixElement):
            places = [node.i + 1, node.j + 1][: 1 + (node.parent.shape[1] != 1)]
            return nodes.Entry(node.parent, *places) if nodes.is_matrix(node.parent) else node.parent
        if isinstance(node, sp.Sum) and node.has(nodes.Entry) and node.limits[-1][1] == 0:
            body, (bound, _, last) = unbind(node)
            place = fresh_index(expr, node)
            return sp.Sum(substitute(body, {bound: place - 1}), (place, 1, last + 1))
        return sp.Rational(str(node)) if node.is_Float else node

    return bottom_up(expr, change)
