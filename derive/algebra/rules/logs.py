"""Logarithms."""

import sympy as sp

from derive.algebra.build import unbind
from derive.algebra.rules.parts import everywhere
from derive.algebra.rules.rule import Context, rule
from derive.algebra.rules.signs import sign_of


@rule("the log of a product is a sum", written=True)
def log_of_product(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(log: sp.log) -> sp.Expr:
        if not isinstance(log.args[0], sp.Product):
            return log
        body, limits = unbind(log.args[0])
        return sp.Sum(sp.log(body, evaluate=False), limits)

    return everywhere(expr, sp.log, change)


@rule("laws of logarithms")
def split_log(expr: sp.Expr, context: Context) -> sp.Expr:
    return everywhere(expr, sp.log, lambda log: _log(log.args[0], context))


def _log(expr: sp.Expr, context: Context) -> sp.Expr:
    """The log of a positive expression, split wherever the parts are positive too."""

    def positive(part: sp.Expr) -> bool:
        sign = sign_of(part, context)
        return sign is not None and sign.direction == 1

    if expr.is_number:
        return _log_of_number(expr)
    if isinstance(expr, sp.exp):
        return expr.exp
    if isinstance(expr, sp.Product):
        body, limits = unbind(expr)
        return sp.Sum(_log(body, context), limits)
    if isinstance(expr, sp.Pow) and (positive(expr.base) or not expr.exp.is_even):
        return expr.exp * _log(expr.base, context)
    if isinstance(expr, sp.Mul):
        number = sp.Mul(*[factor for factor in expr.args if factor.is_number and factor.is_positive])
        known = [factor for factor in expr.args if not factor.is_number and positive(factor)]
        rest = sp.Mul(*[f for f in expr.args if f not in known and not (f.is_number and f.is_positive)])
        if rest != expr:
            return sp.Add(*[_log(factor, context) for factor in (number, *known, rest)])
    return sp.log(expr)


def _log_of_number(number: sp.Expr) -> sp.Expr:
    """SymPy holds 1/sqrt(2 pi) as sqrt(2)/(2 sqrt(pi)); its log is written -log(2 pi)/2."""
    if any(not power.exp.is_Integer and (2 * power.exp).is_Integer for power in number.atoms(sp.Pow)):
        return _log_of_number(number**2) / 2 if not number.is_Add else sp.log(number)
    return -sp.log(1 / number) if number.is_positive and number < 1 and not number.is_Add else sp.log(number)
