"""Rewrites that keep a formula's value and avoid overflow, underflow and cancellation in floating point."""

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from derive.algebra.nodes import Indicator, NormalCdf, Sigmoid, Softplus
from derive.numeric.indexing import DETERMINANT, Apply, Item, Reduce

Scaled = tuple[sp.Expr, sp.Expr]  # (m, r) stands for exp(m) r, where r is of moderate size
ZERO, ONE = sp.S.Zero, sp.S.One


def stabilise(expr: sp.Expr) -> sp.Expr:
    expr = expr.replace(lambda part: part.is_Add or part.is_Mul or part.is_Pow, _with_sigmoids)
    return _stable(expr.replace(lambda part: part.is_Mul, _masked))


def _masked(product: sp.Mul) -> sp.Expr:
    """A term that a condition leaves out may be undefined, so it is not multiplied by 0, unless it is a polynomial."""
    for factor in product.args:
        if isinstance(factor, Indicator) and not (factor.has(Item) and _is_polynomial(product / factor)):
            return sp.Piecewise((product / factor, factor.body), (0, True))
    return product


def _is_polynomial(expr: sp.Expr) -> bool:
    powers = (power.exp.is_Integer and power.exp > 0 for power in expr.atoms(sp.Pow))
    return all(powers) and not expr.atoms(sp.Function, Apply)


def _with_sigmoids(expr: sp.Expr) -> sp.Expr:
    """Recognise 1 / (1 + e^-z), e^z / (1 + e^z) and 1 - sigmoid(z)."""
    if expr.is_Add:
        rest = 1 - expr
        return Sigmoid(-rest.args[0]) if isinstance(rest, Sigmoid) else expr
    if expr.is_Pow:
        rest = expr.base - 1
        return Sigmoid(-rest.exp) ** -expr.exp if isinstance(rest, sp.exp) and expr.exp.is_negative else expr
    for base, _ in map(sp.Expr.as_base_exp, expr.args):
        if isinstance(base, Sigmoid) and base**-1 not in expr.args and sp.exp(-base.args[0]) in expr.args:
            return expr / base / sp.exp(-base.args[0]) * Sigmoid(-base.args[0])
    return expr


def _stable(expr: sp.Expr) -> sp.Expr:
    if isinstance(expr, sp.log):
        scale, rest = _scaled(expr.args[0])
        constant, small = rest.as_coeff_Add()
        return scale + (log1p(small) if constant == 1 and small != 0 else sp.log(rest))
    if expr.is_Mul and _is_huge_over_huge(expr.args):
        scale, rest = _scaled(expr)
        return sp.exp(scale) * rest
    if (difference := _exp_less_one(expr)) is not None:
        return difference
    parts = tuple(map(_stable, expr.args))
    return expr if parts == expr.args else expr.func(*parts)


def _is_huge_over_huge(factors: tuple[sp.Expr, ...]) -> bool:
    """Whether the product may be of moderate size although its factors are not."""
    powers = [(factor.base, factor.exp) if factor.is_Pow else (factor, ONE) for factor in factors]
    if any(isinstance(base, Sigmoid) for base, _ in powers) and any(isinstance(base, sp.exp) for base, _ in powers):
        return True
    divides = any(exponent.is_negative and base.has(sp.exp, sp.gamma, sp.factorial) for base, exponent in powers)
    return divides and sum(_scaled(factor)[0] != 0 for factor in factors) > 1


def _exp_less_one(expr: sp.Expr) -> sp.Expr | None:
    constant, rest = expr.as_coeff_Add() if expr.is_Add else (ZERO, expr)
    if constant != 0 and isinstance(power := rest / -constant, sp.exp):
        return -constant * expm1(_stable(power.exp))
    return None


def _scaled(expr: sp.Expr) -> Scaled:
    """Take out, as a logarithm, whatever may be too large or too small for a float."""
    if isinstance(expr, sp.exp):
        return _stable(expr.exp), ONE
    if isinstance(expr, Sigmoid):
        return -Softplus(-_stable(expr.args[0])), ONE
    if isinstance(expr, NormalCdf):
        return LogNormalCdf(_stable(expr.args[0])), ONE
    if isinstance(expr, sp.gamma | sp.factorial):
        point = _stable(expr.args[0]) + int(isinstance(expr, sp.factorial))
        return sp.loggamma(point, evaluate=False), ONE if point.is_positive else GammaSign(point)
    if isinstance(expr, sp.binomial | sp.beta) and not expr.is_number:
        return _scaled(expr.rewrite(sp.gamma)) if expr.rewrite(sp.gamma) != expr else (ZERO, expr)
    if isinstance(expr, Apply) and expr.template == DETERMINANT:
        both = Apply("np.linalg.slogdet({})", *_stable(expr).args[1:])
        return LogSizeOf(both), SignOf(both)
    if expr.is_Mul:
        scales, rests = zip(*map(_scaled, expr.args), strict=True)
        return sp.Add(*scales), sp.Mul(*rests)
    if expr.is_Pow:
        (scale, rest), exponent = _scaled(expr.base), _stable(expr.exp)
        if exponent.is_number:
            return exponent * scale, rest**exponent
        if rest.is_positive:
            return exponent * scale + TimesLog(exponent, rest), ONE
        return exponent * scale + TimesLog(exponent, _size(rest)), sp.sign(rest, evaluate=False) ** exponent
    if expr.is_Add:
        return _scaled_terms(expr)
    if isinstance(expr, Reduce) and expr.kind in ("sum", "prod"):
        return _scaled_reduction(expr.kind, *expr.args[1:])
    return ZERO, _stable(expr)


def _scaled_terms(total: sp.Add) -> Scaled:
    if isinstance(total - 1, sp.exp):
        return Softplus(_stable((total - 1).exp)), ONE
    if not total.has(sp.exp) or _exp_less_one(total) is not None:
        return ZERO, _stable(total)
    terms = [_scaled(term) for term in total.args]
    scales = list(dict.fromkeys(scale for scale, _ in terms))
    largest = Greatest(*scales) if len(scales) > 1 else scales[0]
    return largest, sp.Add(*[sp.exp(scale - largest) * rest for scale, rest in terms])


def _scaled_reduction(kind: str, body: sp.Expr, *limits: sp.Expr) -> Scaled:
    if kind == "sum" and not body.has(sp.exp):
        return ZERO, Reduce(kind, _stable(body), *limits)
    scale, rest = _scaled(body)
    if kind == "prod":
        signs = ONE if rest.is_positive else Reduce("prod", sp.sign(rest, evaluate=False), *limits)
        return Reduce("sum", scale + sp.log(_size(rest)), *limits), signs
    # The largest term binds an index of its own, since it stands inside the sum as well.
    other = sp.Symbol(f"{limits[0].name}'", integer=True)
    largest = Reduce("max", scale.xreplace({limits[0]: other}), other, *limits[1:]) if scale.has(limits[0]) else scale
    return largest, Reduce("sum", sp.exp(scale - largest) * rest, *limits)


def _size(expr: sp.Expr) -> sp.Expr:
    return expr if expr.is_nonnegative else sp.Abs(expr, evaluate=False)


class Greatest(sp.Function):
    """`Max`, without SymPy's slow attempts to order the arguments."""


class TimesLog(sp.Function):
    """k log x, which is 0 where k is, as the logarithm of 0^0 must be."""


class LogSizeOf(sp.Function):
    """One half of what `slogdet` returns."""


class SignOf(sp.Function):
    """The other half."""


class GammaSign(sp.Function):
    pass


class LogNormalCdf(sp.Function):
    pass
