"""How an expression depends on its variables, as far as its form shows: affinely, with corners, or with poles."""

from collections.abc import Sequence

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import fresh_index
from derive.algebra.entries import entry_of
from derive.algebra.rules import Context
from derive.algebra.rules.parts import SUMS, depends, letter_of, varies_with
from derive.algebra.rules.signs import sign_of

_CORNERS = (sp.Abs, sp.sign, sp.Max, sp.Min, sp.floor, sp.ceiling, sp.Piecewise, nodes.Relu, nodes.Indicator)


def has_corners(expr: sp.Expr, *variables: sp.Expr) -> bool:
    """Whether the expression has corners or jumps as a function of the variables."""
    parts = [*expr.atoms(*_CORNERS), *norms_with_corners(expr)]
    parts += [each for each in expr.atoms(nodes.Entrywise) if each.function.has(*_CORNERS)]
    return any(varies_with(part, *variables) for part in parts)


def norms_with_corners(expr: sp.Expr) -> set[nodes.Norm]:
    """The norms in an expression, other than Euclidean ones that occur only to even powers."""
    squares = [p for p in expr.atoms(sp.Pow) if p.exp.is_even and isinstance(p.base, nodes.Norm) and p.base.order == 2]
    return set(expr.xreplace({square: sp.Dummy() for square in squares}).atoms(nodes.Norm))


def is_affine(expr: sp.Expr, *variables: sp.Expr) -> bool:
    """Whether the expression is, by its form, a constant plus a linear function of the variables together."""
    if not varies_with(expr, *variables) or expr in variables:
        return True
    if isinstance(expr, sp.Mul | sp.HadamardProduct):
        moving = [arg for arg in expr.args if varies_with(arg, *variables)]
        return len(moving) == 1 and is_affine(moving[0], *variables)
    if isinstance(expr, sp.Indexed | nodes.Member):
        return any(not variable.is_Pow and letter_of(variable) == letter_of(expr) for variable in variables)
    if isinstance(expr, sp.Add):
        return all(is_affine(arg, *variables) for arg in expr.args)
    linear = (*SUMS, nodes.Scalar, nodes.Entry, nodes.Row, nodes.Diag, nodes.Expectation, sp.Transpose, sp.Trace)
    return isinstance(expr, linear) and is_affine(expr.args[0], *variables)


def is_unbroken(expr: sp.Expr, variables: Sequence[sp.Expr], context: Context) -> bool:
    """Whether no pole or gap splits the domain. If one does, a positive second derivative does not show convexity."""
    entries = [each.function(nodes.Entry(each.body, fresh_index(expr))) for each in expr.atoms(nodes.Entrywise)]
    for part in sp.Tuple(expr, *entries).atoms(sp.Pow, sp.log, sp.tan, sp.gamma, sp.Inverse, sp.Determinant):
        inside = part.args[0]
        if not varies_with(inside, *variables) or part.is_Pow and part.exp.is_Integer and part.exp > 0:
            continue
        one_sided = isinstance(part, sp.log) or part.is_Pow and not part.exp.is_Integer
        sign = sign_of(inside, context)
        if isinstance(part, sp.tan) or not (sign and sign.strict or one_sided and is_affine(inside, *variables)):
            return False
    return True


def must_be_positive(expr: sp.Expr) -> list[sp.Expr]:
    """The arguments of the expression's logarithms and roots."""
    columns = [each for each in expr.atoms(nodes.Entrywise) if each.shape[1] == 1]
    whole = sp.Tuple(expr, *[entry_of(each, fresh_index(expr)) for each in columns])
    parts = [part for part in whole.atoms(sp.log, sp.Pow) if not (part.is_Pow and part.exp.is_integer)]
    return sorted({part.args[0] for part in parts if not part.args[0].has(nodes.ENTRY)}, key=sp.default_sort_key)


def is_summed_over(expr: sp.Expr, letter: sp.Expr) -> bool:
    return any(depends(total, letter) for total in expr.atoms(*SUMS))
