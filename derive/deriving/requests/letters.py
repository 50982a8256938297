"""From the reader's names and facts to SymPy symbols and `Variable` records."""

import re
from collections.abc import Iterable, Mapping, Sequence

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import BINDERS, bottom_up, fresh_index, index, plain, substitute, unbind
from derive.algebra.rules.parts import letter_of
from derive.algebra.spelling import spell
from derive.deriving.declarations import letters_in
from derive.deriving.variables import Domain, DomainBound, Variable
from derive.reading.facts import Facts, Quantity

_LETTERS = (sp.Symbol, sp.MatrixSymbol, sp.IndexedBase)


def letters_by_name(expr: sp.Basic) -> dict[str, sp.Expr]:
    """The symbols of an expression by name. An `IndexedBase` takes the place of the `Symbol` that labels it."""
    found = [letter for kind in _LETTERS for letter in sorted(expr.atoms(kind) - {nodes.ENTRY}, key=str)]
    return {spell(letter.name): letter for letter in found}


def domain_of(facts: Facts, bridge: Bridge) -> Domain:
    choices = tuple(sorted(map(bridge.convert, facts.choices), key=sp.default_sort_key))
    is_integer = "integer" in facts.traits
    if choices and all(choice.is_number for choice in choices):
        return Domain.among(choices).within(Domain(integer=is_integer))
    bounds = [DomainBound(sign, bridge.convert(end)) for sign, end in facts.bounds]
    finite = tuple(bound for bound in bounds if not bound.end.is_infinite)
    is_signed = not finite and bool(facts.traits & {"real", "nonzero"})
    return Domain().within(Domain(finite, is_integer, choices, is_signed))


def declared_variables(
    whole: sp.Basic, quantities: Mapping[str, Quantity], bridge: Bridge, values: Mapping[sp.Basic, sp.Basic]
) -> list[Variable]:
    """An unnamed record for each symbol in `whole`, and then for each number that occurs only in their bounds.

    `values` are substituted in the bounds.
    """
    letters = letters_by_name(whole)
    names = {letter: name for name, letter in letters.items()}
    variables, pending = [], letters_in(whole)
    for expr in pending:
        letter = letter_of(expr)
        facts = quantities.get(names.get(letter, letter.name), Quantity(Facts())).facts
        domain = domain_of(facts, bridge).replaced(values)
        symbols = sorted((symbol for symbol in domain.symbols if symbol.is_Symbol), key=str)
        domain = domain.replaced({symbol: letters.get(symbol.name, symbol) for symbol in symbols})
        pending += [symbol for symbol in symbols if symbol not in pending and symbol.name not in letters]
        variables.append(Variable("", expr, domain, traits=facts.traits))
    return variables


def is_unnamed(size: sp.Basic) -> bool:
    """Whether a size is one of the n_1, n_2, ... that the reader makes up."""
    return bool(size.is_Symbol and re.fullmatch(r"n_\{\d+\}", size.name))


def usual_sizes(whole: sp.Basic, typed: str, letters: Iterable[str] = "ndmpqr") -> dict[sp.Basic, sp.Basic]:
    """A customary letter for each size that the `typed` text leaves unnamed."""
    matrices = sorted(whole.atoms(sp.MatrixSymbol), key=lambda matrix: (matrix.shape[1] == 1, matrix.name))
    sizes = [total.limits[-1][2] for total in sorted(whole.atoms(*BINDERS), key=str)]
    sizes += [size for matrix in matrices for size in matrix.shape]
    unnamed = [
        size
        for size in dict.fromkeys(sizes)
        if is_unnamed(size) and re.sub("[{}]", "", size.name) not in re.sub("[{}]", "", typed)
    ]
    free = [index(name) for name in letters if name not in letters_by_name(whole)]
    return dict(zip(unnamed, free, strict=False))


def with_own_indices(expr: sp.Expr, variables: Sequence[sp.Expr] = ()) -> sp.Expr:
    """Rename each bound index that one of the variables uses too, or that the reader marked with a prime."""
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
    """Rewrite 1/(1 + exp(-t)) and exp(t)/(1 + exp(t)) as the sigmoid of t, which has shorter derivatives."""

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


def with_sigmoid_spelt(expr: sp.Basic, letters: Mapping[str, sp.Expr]) -> sp.Basic:
    """Print the sigmoid as a word, if sigma is one of the letters."""
    return expr.replace(nodes.Sigmoid, nodes.SpeltSigmoid) if r"\sigma" in letters else expr


def from_sympy(expr: sp.Expr) -> sp.Expr:
    """Convert a user's SymPy expression: entries count from 1 and not 0, and floats become fractions."""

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
