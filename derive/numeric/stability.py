"""Rewrites that keep a formula's value and avoid overflow, underflow and cancellation in floating point."""

from collections.abc import Callable, Iterable
from typing import Any

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from derive.algebra.build import rule_for
from derive.algebra.nodes import Indicator, NormalCdf, Sigmoid, Softplus
from derive.numeric.densities import OnSupport
from derive.numeric.indexing import DETERMINANT, Apply, Item, Reduce

Scaled = tuple[sp.Expr, sp.Expr]  # (m, r) stands for exp(m) r, where r is of moderate size
ZERO, ONE = sp.S.Zero, sp.S.One
_FACTORIALS = (sp.gamma, sp.factorial, sp.binomial, sp.beta)


def stabilise(expr: sp.Expr) -> sp.Expr:
    """The index form with all of the rewrites applied."""
    expr = expr.replace(lambda part: part.is_Add or part.is_Mul or part.is_Pow, _with_sigmoids)
    expr = expr.replace(_is_log_likelihood, _with_support_outside)
    expr = expr.replace(lambda part: part.is_Mul, _indicator_as_cases).replace(
        _has_fixed_logarithm, _with_logarithms_outside
    )
    return _stable(expr)


def _is_log_likelihood(expr: sp.Expr) -> bool:
    return isinstance(expr, Reduce) and expr.kind == "sum" and isinstance(expr.args[1], OnSupport)


def _with_support_outside(total: Reduce) -> sp.Expr:
    """Test the support once for a whole log-likelihood, since one point off it makes the sum minus infinity."""
    (logarithm, inside), limits = total.args[1].args, total.args[2:]
    result = Reduce("sum", logarithm, *limits)
    for condition in sp.And.make_args(inside.body):
        result = OnSupport(result, Indicator(_for_all(condition, *limits)))
    return result


def _for_all(condition: sp.Basic, index: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Basic:
    """That a condition holds for each index. A fixed bound is compared with the extreme, which needs no new array."""
    if isinstance(condition, sp.Ge | sp.Le) and not condition.rhs.has(index) and (high - low).is_nonnegative:
        extreme = Reduce("min" if isinstance(condition, sp.Ge) else "max", condition.lhs, index, low, high)
        return condition.func(extreme, condition.rhs, evaluate=False)
    return Reduce("all", condition, index, low, high)


def _has_fixed_logarithm(expr: sp.Expr) -> bool:
    if not (isinstance(expr, Reduce) and expr.kind == "sum"):
        return False
    terms = [term.as_independent(expr.args[2], as_Add=False) for term in sp.Add.make_args(expr.args[1])]
    return any(fixed.has(sp.log) and moving != 1 for fixed, moving in terms)


def _with_logarithms_outside(total: Reduce) -> sp.Expr:
    """The sum of x_i log p as log p times that of x_i, so that the rule 0 log 0 = 0 sees the whole weight."""
    terms = [term.as_independent(total.args[2], as_Add=False) for term in sp.Add.make_args(total.args[1])]
    return sp.Add(*[fixed * Reduce("sum", moving, *total.args[2:]) for fixed, moving in terms])


def _indicator_as_cases(product: sp.Mul) -> sp.Expr:
    """Select a term where an indicator would multiply it by 0, since it may be undefined there. Polynomials stay."""
    for factor in product.args:
        if isinstance(factor, Indicator) and not (factor.has(Item) and is_polynomial(product / factor)):
            return sp.Piecewise((product / factor, factor.body), (0, True))
    return product


def is_polynomial(expr: sp.Expr) -> bool:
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
    """Compute logarithms, and products of very large and very small factors, on a logarithmic scale."""
    if isinstance(expr, sp.log):
        scale, rest = _scaled(expr.args[0])
        constant, small = rest.as_coeff_Add()
        return scale + (log1p(small) if constant == 1 and small != 0 else sp.log(rest))
    if expr.is_Mul and _has_cancelling_scales(expr.args):
        return _by_logarithms(expr)
    if (difference := _as_expm1(expr)) is not None:
        return difference
    parts = tuple(map(_stable, expr.args))
    if expr.is_Mul:
        parts = tuple(_weighted_log(parts, part) for part in parts)
    directly = expr if parts == expr.args else expr.func(*parts)
    return WithinRange(directly, _by_logarithms(expr)) if _may_return_to_range(expr) else directly


def _may_return_to_range(expr: sp.Expr) -> bool:
    """Whether a part that easily leaves the range of floats is brought back by a root, or by another factor."""
    if expr.is_Pow:
        return not expr.exp.is_integer and _is_long_product(expr.base)
    if not (expr.is_Mul and any(_is_long_product(factor.as_base_exp()[0]) for factor in expr.args)):
        return False
    return sum(_scaled(factor)[0] != 0 for factor in expr.args) > 1


def _by_logarithms(product: sp.Expr) -> sp.Expr:
    scale, rest = _scaled(product)
    return sp.exp(_weighted_exponent(scale, sp.numer(rest) if not rest.has(sp.sign, GammaSign) else ONE)) * rest


def _is_long_product(expr: sp.Expr) -> bool:
    """Whether it multiplies many numbers, as a product over the data, a determinant or a factorial does."""
    if isinstance(expr, Reduce):
        return expr.kind == "prod" or bool(expr.has(*_FACTORIALS))
    if isinstance(expr, Apply):
        return expr.template == DETERMINANT
    if expr.is_Mul:
        return any(_is_long_product(factor.as_base_exp()[0]) for factor in expr.args)
    return isinstance(expr, _FACTORIALS) or _is_out_of_range(expr)


def _is_out_of_range(expr: sp.Expr) -> bool:
    return bool(expr.is_Rational and expr and abs(abs(expr.p).bit_length() - expr.q.bit_length()) > 900)


def _weight(factors: Iterable[sp.Expr]) -> sp.Expr:
    """The product of the factors that are data, or sums of data, and so may be exactly 0."""
    plain = (factor for factor in factors if is_polynomial(factor) and not factor.is_number)
    return sp.Mul(*[factor for factor in plain if not factor.is_positive and not factor.is_negative])


def _weighted_log(factors: tuple[sp.Expr, ...], factor: sp.Expr) -> sp.Expr:
    """One of the factors, changed if it is a logarithm so that 0 log 0 gives 0."""
    if not isinstance(factor, sp.log | log1p) or factor.is_number or (weight := _weight(factors)) == 1:
        return factor
    return (WeightedLog if isinstance(factor, sp.log) else WeightedLog1p)(weight, factor.args[0])


def _times_log(weight: sp.Expr, value: sp.Expr) -> sp.Expr:
    return weight * (sp.log(value) if value.is_number else WeightedLog(weight, value))


def _weighted_exponent(scale: sp.Expr, rest: sp.Expr) -> sp.Expr:
    """The scale of exp(scale) * rest, made minus infinity wherever the data in `rest` are 0."""
    weight = _weight(sp.Mul.make_args(rest))
    return scale if weight == 1 else WeightedExponent(weight, scale)


def _has_cancelling_scales(factors: tuple[sp.Expr, ...]) -> bool:
    """Whether the product may be of moderate size although its factors are not."""
    powers = [(factor.base, factor.exp) if factor.is_Pow else (factor, ONE) for factor in factors]
    if any(isinstance(base, Sigmoid) for base, _ in powers) and any(isinstance(base, sp.exp) for base, _ in powers):
        return True
    divides = any(exponent.is_negative and base.has(sp.exp) for base, exponent in powers)
    return divides and sum(_scaled(factor)[0] != 0 for factor in factors) > 1


def _as_expm1(expr: sp.Expr) -> sp.Expr | None:
    constant, rest = expr.as_coeff_Add() if expr.is_Add else (ZERO, expr)
    if constant != 0 and isinstance(power := rest / -constant, sp.exp):
        return -constant * expm1(_stable(power.exp))
    return None


def _scaled(expr: sp.Expr) -> Scaled:
    """Take out, as a logarithm, whatever may be too large or too small for a float."""
    rule = rule_for(expr, _SCALINGS)
    return rule(expr) if rule else _unscaled(expr)


def _unscaled(expr: sp.Expr) -> Scaled:
    return ZERO, _stable(expr)


def _scaled_number(number: sp.Rational) -> Scaled:
    return (Constant(sp.log(abs(number)).evalf(20)), sp.sign(number)) if _is_out_of_range(number) else (ZERO, number)


def _scaled_gamma(argument: sp.Expr) -> Scaled:
    point = _stable(argument)
    return sp.loggamma(point, evaluate=False), ONE if point.is_positive else GammaSign(point)


def _scaled_as_gammas(expr: sp.binomial | sp.beta) -> Scaled:
    if expr.is_number:
        return _unscaled(expr)
    a, b = expr.args  # `rewrite` would work out the factorial of a whole number, however large
    powers = [(a, 1), (b, 1), (a + b, -1)] if isinstance(expr, sp.beta) else [(a + 1, 1), (b + 1, -1), (a - b + 1, -1)]
    parts = [(_scaled_gamma(argument), power) for argument, power in powers]
    return sp.Add(*[power * scale for (scale, _), power in parts]), sp.Mul(*[sign for (_, sign), _ in parts])


def _scaled_determinant(call: Apply) -> Scaled:
    if call.template != DETERMINANT:
        return _unscaled(call)
    both = Apply("np.linalg.slogdet({})", *_stable(call).args[1:])
    return LogAbsDet(both), DetSign(both)


def _scaled_product(product: sp.Mul) -> Scaled:
    scales, rests = zip(*map(_scaled, product.args), strict=True)
    return sp.Add(*scales), sp.Mul(*rests)


def _scaled_power(power: sp.Pow) -> Scaled:
    (scale, rest), exponent = _scaled(power.base), _stable(power.exp)
    if exponent.is_number and abs(exponent) < 100:
        return exponent * scale, rest**exponent
    if rest.is_positive:
        return exponent * scale + _times_log(exponent, rest), ONE
    return exponent * scale + _times_log(exponent, _magnitude(rest)), sp.sign(rest, evaluate=False) ** exponent


def _scaled_terms(total: sp.Add) -> Scaled:
    if isinstance(total - 1, sp.exp):
        return Softplus(_stable((total - 1).exp)), ONE
    if not total.has(sp.exp) or _as_expm1(total) is not None:
        return ZERO, _stable(total)
    terms = [(_weighted_exponent(scale, rest) if scale else scale, rest) for scale, rest in map(_scaled, total.args)]
    scales = list(dict.fromkeys(scale for scale, _ in terms))
    largest = FiniteOrZero(Greatest(*scales)) if len(scales) > 1 else scales[0]
    return largest, sp.Add(*[sp.exp(scale - largest) * rest for scale, rest in terms])


def _scaled_reduction(reduction: Reduce) -> Scaled:
    kind, (body, *limits) = reduction.kind, reduction.args[1:]
    if kind != "prod" and not (kind == "sum" and body.has(sp.exp, *_FACTORIALS)):
        return _unscaled(reduction)
    scale, rest = _scaled(body)
    if kind == "prod":
        signs = ONE if rest.is_positive else Reduce("prod", sp.sign(rest, evaluate=False), *limits)
        return Reduce("sum", scale + sp.log(_magnitude(rest)), *limits), signs
    # The largest term binds an index of its own, since it stands inside the sum as well.
    other = sp.Symbol(f"{limits[0].name}'", integer=True)
    largest = scale
    if scale.has(limits[0]):
        scale = _weighted_exponent(scale, rest.as_independent(limits[0], as_Add=False)[1])
        largest = FiniteOrZero(Reduce("max", scale.xreplace({limits[0]: other}), other, *limits[1:]))
    return largest, Reduce("sum", sp.exp(scale - largest) * rest, *limits)


_SCALINGS: dict[type, Callable[[Any], Scaled]] = {
    sp.exp: lambda e: (_stable(e.exp), ONE),
    sp.Rational: _scaled_number,
    sp.gamma: lambda e: _scaled_gamma(e.args[0]),
    sp.factorial: lambda e: _scaled_gamma(e.args[0] + 1),
    sp.binomial: _scaled_as_gammas,
    sp.beta: _scaled_as_gammas,
    sp.Add: _scaled_terms,
    sp.Mul: _scaled_product,
    sp.Pow: _scaled_power,
    Sigmoid: lambda e: (-Softplus(-_stable(e.args[0])), ONE),
    NormalCdf: lambda e: (LogNormalCdf(_stable(e.args[0])), ONE),
    Apply: _scaled_determinant,
    Reduce: _scaled_reduction,
}


def _magnitude(expr: sp.Expr) -> sp.Expr:
    return expr if expr.is_nonnegative else sp.Abs(expr, evaluate=False)


class Greatest(sp.Function):
    """`Max`, without SymPy's slow attempts to order the arguments."""


class WeightedLog(sp.Function):
    """`WeightedLog(weight, x)`: log x, but finite where the weight is 0."""


class WeightedLog1p(sp.Function):
    """The same for log(1 + x)."""


class WeightedExponent(sp.Function):
    """`WeightedExponent(weight, x)`: x, but minus infinity where the weight is 0."""


class FiniteOrZero(sp.Function):
    """Its argument, or 0 where that is not finite."""


class WithinRange(sp.Function):
    """`WithinRange(directly, by_logarithms)`: the first value, unless computing it overflows or underflows."""


class Constant(sp.Function):
    """A number that SymPy must not take out of an exponent."""

    is_number = False


class LogAbsDet(sp.Function):
    """The logarithm in what `slogdet` returns."""


class DetSign(sp.Function):
    """The sign in what `slogdet` returns."""


class GammaSign(sp.Function):
    """The sign of the gamma function."""


class LogNormalCdf(sp.Function):
    """log Phi(x)."""
