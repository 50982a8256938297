"""SymPy to LaTeX, in the order and form that a person writes, with brackets wherever a reader could be in doubt.

It needs amsmath and amssymb, and avoids what GitHub will not render, such as \\operatorname.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import sympy as sp

from derive.algebra import nodes, tex
from derive.algebra.build import rule_for, unbind
from derive.algebra.nodes import is_matrix
from derive.algebra.order import flat_factors, is_negative, ordered_factors, ordered_terms, with_leading_plus
from derive.algebra.spelling import spell
from derive.algebra.tex import Level, Tex, apply, fence, fraction, is_tall, juxtapose, negative, power, script
from derive.reading.families import symbol_for


def latex(expr: sp.Basic | int) -> str:
    """Raises `ValueError` for a node that has no notation."""
    return _print(sp.sympify(expr, strict=True)).text


def _print(expr: sp.Basic) -> Tex:
    if (printer := rule_for(expr, _PRINTERS)) is None:
        raise ValueError(f"cannot typeset {type(expr).__name__}")
    return printer(expr)


# Atoms


def _symbol(expr: Any) -> Tex:
    return tex.symbol(spell(expr.name))


def _number(expr: sp.Number) -> Tex:
    if expr.is_extended_negative:
        return negative(_number(-expr))
    if expr is sp.nan:
        raise ValueError("the expression is undefined")
    if expr.is_Rational and expr.q != 1:
        return fraction(Tex(str(expr.p)), Tex(str(expr.q)))
    if expr.is_Float:
        return tex.number(float(expr))
    return Tex(r"\infty" if expr is sp.oo else str(expr))


def _subscripted(base: Tex, indices: Sequence[sp.Expr]) -> Tex:
    return tex.subscripted(base, *map(_print, indices))


def _row(expr: nodes.Row) -> Tex:
    return _subscripted(_symbol(expr.args[2]) if len(expr.args) > 2 else _print(expr.body), expr.args[1:2])


# Sums and products


def _terms(terms: Sequence[sp.Expr]) -> Tex:
    if len(terms) == 1:
        return _print(terms[0])
    text = ""
    for place, term in enumerate(terms):
        piece, minus = _unsigned(term), is_negative(term)
        body = piece.at(Level.HADAMARD)
        if piece.level == Level.OPEN:
            # A sum sign reaches over any later term that uses its index, and may seem to reach over a plain one.
            bound = {limits[0] for inner in term.atoms(sp.Sum, sp.Product, nodes.Binder) for limits in inner.limits}
            unclear = bound and not all(map(_has_own_sum, terms[place + 1 : place + 2]))
            if unclear or any(bound & later.free_symbols for later in terms[place + 1 :]):
                body = fence(body)
        text += ((" - " if minus else " + ") if place else "-" * minus) + body
    return Tex(text, Level.SUM)


def _has_own_sum(term: sp.Expr) -> bool:
    return bool(term.has(sp.Sum, sp.Product, nodes.Binder))


def _juxtaposed(factors: Sequence[sp.Expr], front: Tex | None = None) -> Tex:
    """The factors in the given order. An inner product is bracketed where it could run into other vectors."""
    crowded = sum(is_matrix(factor) or isinstance(factor, nodes.Scalar) for factor in factors) > 1
    pieces = [front] if front else []
    for place, factor in enumerate(factors, 1):
        piece = _print(factor)
        if isinstance(factor, nodes.Scalar) and (crowded or place < len(factors)):
            piece = Tex(piece.at(Level.ATOM))
        pieces.append(piece)
    return juxtapose(pieces)


def _product(expr: sp.Expr) -> Tex:
    factors = flat_factors(expr)
    matrices = [factor for factor in factors if is_matrix(factor)]
    top, bottom = _numerator_and_denominator([factor for factor in factors if not is_matrix(factor)])
    if len(top) == len(bottom) == 1 and _is_root(top[0]) and _is_root(bottom[0]) and bottom[0].base.is_positive:
        piece = _juxtaposed([sp.sqrt(nodes.Quotient(top[0].base, bottom[0].base), evaluate=False), *matrices])
    elif bottom:
        one_bar = any(_is_wide(factor) or factor.is_Add for factor in bottom)
        after = [factor for factor in top if not one_bar and _follows_fraction(factor, bottom)]
        front = fraction(_juxtaposed([factor for factor in top if factor not in after]), _juxtaposed(bottom))
        piece = _juxtaposed(after + matrices, front)
    else:
        piece = _juxtaposed(top + matrices)
    return negative(piece) if is_negative(expr) else piece


def _numerator_and_denominator(factors: list[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The factors above and below the bar, without their sign."""
    top, bottom = [], []
    for factor in factors:
        if factor.is_Rational:
            top.append(sp.Integer(abs(factor.p)))
            bottom.append(sp.Integer(factor.q))
        elif isinstance(factor, sp.Pow) and factor.exp.is_Rational and factor.exp < 0:
            bottom.append(factor.base if factor.exp == -1 else sp.Pow(factor.base, -factor.exp, evaluate=False))
        else:
            top.append(abs(factor) if factor.is_Number else factor)
    for root in [factor for factor in top if _is_root(factor) and factor.base.is_Integer]:
        # SymPy holds 1/sqrt(2) as sqrt(2)/2.
        if bottom and bottom[0].is_Integer and bottom[0] % root.base == 0:
            top.remove(root)
            bottom = [bottom[0] / root.base, *bottom[1:], root]
    return _with_roots_merged(top), _with_roots_merged(bottom)


def _is_root(expr: sp.Expr) -> bool:
    return isinstance(expr, sp.Pow) and expr.exp == sp.S.Half


def _with_roots_merged(factors: list[sp.Expr]) -> list[sp.Expr]:
    roots = [factor for factor in factors if _is_root(factor)]
    if len(roots) > 1 and sum(not root.base.is_nonnegative for root in roots) < 2:
        inside = nodes.Factors(*ordered_factors(root.base for root in roots))
        factors = [*(factor for factor in factors if factor not in roots), sp.Pow(inside, sp.S.Half, evaluate=False)]
    return ordered_factors(factor for factor in factors if factor != 1)


def _is_wide(expr: sp.Expr) -> bool:
    return bool(expr.has(sp.Sum, sp.Product, sp.Integral, nodes.Partial, nodes.Scalar, nodes.Norm, sp.Trace))


def _follows_fraction(factor: sp.Expr, bottom: list[sp.Expr]) -> bool:
    """Whether the factor stands after the fraction, as a sum does after 1/n."""
    if isinstance(factor, sp.log):
        return all(part.is_Number for part in bottom)
    return _is_wide(factor) or isinstance(factor, nodes.Group) or is_tall(latex(factor))


def _written_product(expr: nodes.Factors) -> Tex:
    first, *others = expr.args
    if not is_negative(first):
        return _juxtaposed(expr.args)
    return negative(_juxtaposed(others, None if first == -1 else _unsigned(first)))


def _unsigned(expr: sp.Expr) -> Tex:
    piece = _print(expr)
    return piece.negates if piece.negates and is_negative(expr) else piece


def _power(expr: sp.Pow) -> Tex:
    if expr.exp.is_Rational and expr.exp < 0:
        return _product(expr)
    if _is_root(expr):
        return Tex(rf"\sqrt{{{latex(expr.base)}}}", Level.SCRIPTED)
    return _raised(expr)


def _raised(expr: sp.Expr) -> Tex:
    return power(_print(expr.args[0]), _exponent(expr.args[1] if len(expr.args) > 1 else sp.S.NegativeOne))


def _exponent(expr: sp.Expr) -> str:
    return script(re.sub(r"^(-?)\\frac\{(\w+)\}\{(\w+)\}$", r"\1\2/\3", latex(expr)))


# Functions and operators


def _exp(expr: sp.exp) -> Tex:
    text = latex(expr.args[0])
    if is_tall(text) or len(text) > 30 or is_matrix(expr.args[0]):
        return apply(r"\exp", text)
    return power(Tex("e"), script(text))


def _log(expr: sp.log) -> Tex:
    (argument,) = expr.args
    closed = apply(r"\log", latex(argument))
    bare = sp.Symbol | sp.Integer | sp.NumberSymbol | sp.Determinant | sp.Product | sp.gamma
    is_entry = isinstance(argument, sp.Indexed | nodes.Entry)
    if "(" not in latex(argument) if is_entry else isinstance(argument, bare | nodes.Call | nodes.Sigmoid):
        return Tex(rf"\log {latex(argument)}", Level.OPEN, closed.text)
    return closed


def _named(name: str, left: str = "(", right: str = ")") -> Callable[[Any], Tex]:
    return lambda expr: apply(name, *map(latex, expr.args), left=left, right=right)


def _entrywise(expr: nodes.Entrywise) -> Tex:
    function = expr.function.expr
    if isinstance(function, sp.exp):
        return apply(r"\exp", latex(expr.body))
    if isinstance(function, sp.Pow) and function.base == nodes.ENTRY and not _is_root(function):
        # A plain power of a vector is undefined, and of a matrix it is another thing.
        if function.exp.is_Integer and abs(function.exp) <= 4:
            product = _print(sp.HadamardProduct(*[expr.body] * abs(function.exp)) if function.exp != -1 else expr.body)
            return product if function.exp > 0 else fraction(Tex("1"), product)
        return power(_print(expr.body), rf"{{\odot {_exponent(function.exp)}}}")
    with sp.evaluate(False):
        return _print(function.xreplace({nodes.ENTRY: _AsScalar(expr.body)}))


class _AsScalar(nodes.Operator):
    """Wraps a matrix so that a scalar function of it can be built and printed."""


def _norm(expr: nodes.Norm) -> Tex:
    if expr.order != 2:
        return tex.norm(_print(expr.body), _print(expr.order))
    return tex.norm(_print(expr.body), Tex("F") if nodes.shape_of(expr.body)[1] != 1 else None)


def _operand(expr: sp.Expr, level: Level) -> str:
    """What follows an operator that reaches to the right. A sum, product or logarithm needs no brackets there."""
    is_bare = isinstance(expr, sp.Sum | sp.Product | sp.log | nodes.MatrixSum)
    return latex(expr) if is_bare else tex.operand(_print(expr), level)


def _repeated(sign: str, expr: sp.Expr) -> Tex:
    body, limits = unbind(expr)
    return tex.repeated(sign, *map(_print, (*limits, body)))


def _extreme(sign: str, expr: nodes.Binder) -> Tex:
    return tex.extreme(sign, _print(expr.limits[0][0]), Tex(_operand(expr.body, Level.FRACTION)))


def _optimum(sign: str, expr: nodes.Optimum) -> Tex:
    return tex.extreme(sign, Tex(", ".join(map(latex, expr.variables))), _print(expr.body))


def _integral(expr: sp.Integral) -> Tex:
    body, (variable, *ends) = unbind(expr)
    limits = f"_{script(latex(ends[0]))}^{script(latex(ends[1]))}" if ends else ""
    return Tex(rf"\int{limits} {_operand(body, Level.PRODUCT)} \, d{latex(variable)}", Level.OPEN)


def _partial(expr: nodes.Partial) -> Tex:
    runs = [(variable, len(list(run))) for variable, run in groupby(reversed(expr.variables))]
    operand = _operand(expr.body, Level.FRACTION)
    if len(runs) == 1 and is_matrix(runs[0][0]) and not is_matrix(expr.body):
        return Tex(rf"\nabla_{script(latex(runs[0][0]))}{_derivative_order(runs[0][1])} {operand}", Level.OPEN)
    below = " ".join(
        rf"\partial {_print(variable).at(Level.ATOM) + _derivative_order(times) if times > 1 else latex(variable)}"
        for variable, times in runs
    )
    above = rf"\partial{_derivative_order(len(expr.variables))}"
    if isinstance(expr.body, sp.Symbol | sp.MatrixSymbol | nodes.Call):
        return fraction(Tex(f"{above} {operand}"), Tex(below))
    return Tex(rf"\frac{{{above}}}{{{below}}} {operand}", Level.OPEN)


def _derivative_order(times: int) -> str:
    return f"^{times}" if times > 1 else ""


def _at(expr: nodes.At) -> Tex:
    body, variable, value = expr.args
    return Tex(rf"\left. {_operand(body, Level.OPEN)} \right|_{{{latex(variable)} = {latex(value)}}}", Level.PRODUCT)


def _grid(cells: sp.MatrixBase) -> Tex:
    def cell(part: sp.Expr) -> Tex:
        return _print(part[0, 0] if isinstance(part, sp.MatrixBase) and part.shape == (1, 1) else part)

    return tex.matrix(map(cell, row) for row in cells.tolist())


def _stack(expr: nodes.Stack) -> Tex:
    index, low, high = expr.limits[0]
    first, last = (_print(expr.body.xreplace({index: end})) for end in (low, high))
    return tex.matrix([[first], [Tex(r"\vdots")], [last]])


def _median(expr: nodes.Median) -> Tex:
    def column(values: sp.Expr) -> str:
        if not isinstance(values, nodes.Stack):
            return latex(values)
        index, *ends = values.limits[0]
        return r", \dots, ".join(latex(values.body.xreplace({index: end})) for end in ends)

    return apply(r"\mathrm{median}", "; ".join(map(column, expr.args)))


def _eigenvector(expr: nodes.Eigenvector) -> Tex:
    matrices = [latex(matrix) for matrix in expr.args[:2] if not isinstance(matrix, sp.Identity)]
    return apply(r"\mathrm{eig}_{\mathrm{" + ("max" if expr.args[2] > 0 else "min") + "}}", *matrices)


def _cases(expr: sp.Piecewise) -> Tex:
    return tex.cases((_print(value), None if test is sp.true else _print(test)) for value, test in expr.args)


def _density(expr: nodes.Density) -> Tex:
    point, *parameters = map(latex, expr.args[1:])
    return apply(symbol_for(expr.name), f"{point}; {', '.join(parameters)}")


def _joined(sign: str) -> Callable[[Any], Tex]:
    return lambda expr: Tex(f" {sign} ".join(map(latex, expr.args)), Level.SUM)


_RELATIONS = {sp.Eq: "=", sp.Ne: r"\neq", sp.Lt: "<", sp.Le: r"\le", sp.Gt: ">", sp.Ge: r"\ge"}
_CONNECTIVES = {sp.And: r"\text{ and }", sp.Or: r"\text{ or }"}
FUNCTION_NAMES = {
    **{getattr(sp, name): "\\" + name for name in ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh")},
    **{getattr(sp, "a" + name): r"\arc" + name for name in ("sin", "cos", "tan")},
    sp.sech: r"\mathrm{sech}",
    sp.atanh: r"\mathrm{artanh}",
    sp.Max: r"\max",
    sp.Min: r"\min",
    sp.sign: r"\mathrm{sign}",
    sp.erf: r"\mathrm{erf}",
    sp.gamma: r"\Gamma",
    sp.loggamma: r"\log \Gamma",
    sp.beta: r"\mathrm{B}",
    sp.Trace: r"\mathrm{tr}",
    sp.Determinant: r"\det",
    nodes.Sigmoid: r"\sigma",
    nodes.SpeltSigmoid: r"\mathrm{sigmoid}",
    nodes.Softplus: r"\mathrm{softplus}",
    nodes.Relu: r"\mathrm{ReLU}",
    nodes.NormalCdf: r"\Phi",
    nodes.Softmax: r"\mathrm{softmax}",
    nodes.Diag: r"\mathrm{diag}",
    nodes.Variance: r"\mathrm{Var}",
    nodes.Covariance: r"\mathrm{Cov}",
    nodes.Probability: r"\mathbb{P}",
}

_PRINTERS: dict[type, Callable[[Any], Tex]] = {
    **{kind: _joined(sign) for kind, sign in (_RELATIONS | _CONNECTIVES).items()},
    **{kind: _named(name) for kind, name in FUNCTION_NAMES.items()},
    **dict.fromkeys((sp.Symbol, sp.MatrixSymbol, sp.IndexedBase), _symbol),
    **dict.fromkeys((sp.Indexed, nodes.Entry, nodes.Member), lambda e: _subscripted(_print(e.args[0]), e.args[1:])),
    **dict.fromkeys((nodes.Scalar, nodes.Group, _AsScalar), lambda e: _print(e.body)),
    **dict.fromkeys((sp.Sum, nodes.MatrixSum), partial(_repeated, r"\sum")),
    sp.Number: _number,
    type(sp.pi): lambda e: Tex(r"\pi"),
    type(sp.E): lambda e: Tex("e"),
    sp.Add: lambda e: _terms(ordered_terms(e.args)),
    sp.Mul: _product,
    sp.Pow: _power,
    sp.exp: _exp,
    sp.log: _log,
    sp.Abs: lambda e: tex.absolute(_print(with_leading_plus(e.args[0]))),
    sp.floor: lambda e: Tex(fence(latex(e.args[0]), r"\lfloor", r"\rfloor")),
    sp.ceiling: lambda e: Tex(fence(latex(e.args[0]), r"\lceil", r"\rceil")),
    sp.factorial: lambda e: tex.factorial(_print(e.args[0])),
    sp.binomial: lambda e: tex.binomial(*map(_print, e.args)),
    sp.polygamma: lambda e: apply(r"\psi" + "'" * int(e.args[0]), latex(e.args[1])),
    sp.KroneckerDelta: lambda e: _subscripted(Tex(r"\delta"), e.args[:2]),
    sp.core.function.AppliedUndef: lambda e: apply(spell(e.name), *map(latex, e.args)),
    sp.Product: partial(_repeated, r"\prod"),
    sp.Integral: _integral,
    sp.Derivative: lambda e: _partial(nodes.Partial(e.expr, *e.variables)),
    sp.Piecewise: _cases,
    sp.Tuple: _named(""),
    sp.Transpose: lambda e: tex.transposed(_print(e.arg)),
    sp.MatPow: _raised,
    sp.HadamardProduct: lambda e: tex.hadamard(*map(_print, e.args)),
    sp.KroneckerProduct: lambda e: Tex(r" \otimes ".join(_print(a).at(Level.FRACTION) for a in e.args), Level.SUM),
    sp.Identity: lambda e: Tex("I"),
    sp.ZeroMatrix: lambda e: Tex("0"),
    sp.MatrixBase: _grid,
    sp.BlockMatrix: lambda e: _grid(e.blocks),
    nodes.Ones: lambda e: Tex(r"\mathbf{1}"),
    nodes.Basis: lambda e: _subscripted(Tex("e"), e.args[1:]),
    nodes.Row: _row,
    nodes.Norm: _norm,
    nodes.Entrywise: _entrywise,
    nodes.Stack: _stack,
    nodes.Largest: partial(_extreme, r"\max"),
    nodes.Smallest: partial(_extreme, r"\min"),
    nodes.Expectation: _named(r"\mathbb{E}", "[", "]"),
    nodes.Indicator: lambda e: tex.indicator(_print(e.body)),
    nodes.UnitStep: lambda e: apply(r"\mathbf{1}", f"{latex(e.args[0])} > 0", left="[", right="]"),
    nodes.Median: _median,
    nodes.Eigenvector: _eigenvector,
    nodes.Law: lambda e: apply(symbol_for(e.name), *map(latex, e.args[1:])),
    nodes.Density: _density,
    nodes.Partial: _partial,
    nodes.At: _at,
    nodes.Maximum: partial(_optimum, r"\max"),
    nodes.Minimum: partial(_optimum, r"\min"),
    nodes.ArgMax: partial(_optimum, r"\arg\max"),
    nodes.ArgMin: partial(_optimum, r"\arg\min"),
    nodes.Call: lambda e: apply(latex(e.body), *map(latex, e.arguments)),
    nodes.Terms: lambda e: _terms(e.args),
    nodes.Factors: _written_product,
    nodes.Quotient: lambda e: fraction(*map(_print, e.args)),
}
