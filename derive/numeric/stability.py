"""Rewrites that keep a formula's value and avoid overflow, underflow and cancellation in floating point."""

from collections.abc import Iterable

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from derive.algebra.nodes import Indicator, NormalCdf, Sigmoid, Softplus
from derive.numeric.densities import OnSupport
from derive.numeric.indexing import DETERMINANT, Apply, Item, Reduce

Scaled = tuple[sp.Expr, sp.Expr]  # (m, r) stands for exp(m) r, where r is of moderate size
ZERO, ONE = sp.S.Zero, sp.S.One
_FACTORIALS = (sp.gamma, sp.factorial, sp.binomial, sp.beta)


def stabilise(expr: sp.Expr) -> sp.Expr:
    expr = expr.replace(lambda part: part.is_Add or part.is_Mul or part.is_Pow, _with_sigmoids)
    expr = expr.replace(_is_log_likelihood, _with_support_outside)
    expr = expr.replace(lambda part: part.is_Mul, _masked).replace(_has_fixed_logarithm, _with_logarithms_outside)
    return _stable(expr)


def _is_log_likelihood(expr: sp.Expr) -> bool:
    return isinstance(expr, Reduce) and expr.kind == "sum" and isinstance(expr.args[1], OnSupport)


def _with_support_outside(total: Reduce) -> sp.Expr:
    """One point off the support decides the sum, so the terms need no mask."""
    (logarithm, inside), limits = total.args[1].args, total.args[2:]
    return OnSupport(Reduce("sum", logarithm, *limits), Indicator(Reduce("all", inside.body, *limits)))


def _has_fixed_logarithm(expr: sp.Expr) -> bool:
    if not (isinstance(expr, Reduce) and expr.kind == "sum"):
        return False
    terms = [term.as_independent(expr.args[2], as_Add=False) for term in sp.Add.make_args(expr.args[1])]
    return any(fixed.has(sp.log) and moving != 1 for fixed, moving in terms)


def _with_logarithms_outside(total: Reduce) -> sp.Expr:
    """The sum of x_i log p as log p times that of x_i, so that the whole weight of the logarithm stands beside it."""
    terms = [term.as_independent(total.args[2], as_Add=False) for term in sp.Add.make_args(total.args[1])]
    return sp.Add(*[fixed * Reduce("sum", moving, *total.args[2:]) for fixed, moving in terms])


def _masked(product: sp.Mul) -> sp.Expr:
    """A term that a condition leaves out may be undefined, so it is not multiplied by 0, unless it is a polynomial."""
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
    if isinstance(expr, sp.log):
        scale, rest = _scaled(expr.args[0])
        constant, small = rest.as_coeff_Add()
        return scale + (log1p(small) if constant == 1 and small != 0 else sp.log(rest))
    if expr.is_Mul and _is_huge_over_huge(expr.args):
        return _by_logarithms(expr)
    if (difference := _exp_less_one(expr)) is not None:
        return difference
    parts = tuple(map(_stable, expr.args))
    if not expr.is_Mul:
        return expr if parts == expr.args else expr.func(*parts)
    parts = tuple(_beside(parts, part) for part in parts)
    directly = expr if parts == expr.args else sp.Mul(*parts)
    has_factorial = any(_is_factorial(factor.as_base_exp()[0]) for factor in expr.args)
    if has_factorial and sum(_scaled(factor)[0] != 0 for factor in expr.args) > 1:
        return WithinRange(directly, _by_logarithms(expr))
    return directly


def _by_logarithms(product: sp.Expr) -> sp.Expr:
    scale, rest = _scaled(product)
    return sp.exp(_unless_weightless(scale, sp.numer(rest) if not rest.has(sp.sign, GammaSign) else ONE)) * rest


def _is_factorial(expr: sp.Expr) -> bool:
    return (
        isinstance(expr, _FACTORIALS) or _is_out_of_range(expr) or (isinstance(expr, Reduce) and expr.has(*_FACTORIALS))
    )


def _is_out_of_range(expr: sp.Expr) -> bool:
    return bool(expr.is_Rational and expr and abs(abs(expr.p).bit_length() - expr.q.bit_length()) > 900)


def _weight(factors: Iterable[sp.Expr]) -> sp.Expr:
    """The product of the factors that are data, or sums of data, and so may be exactly 0."""
    plain = (factor for factor in factors if is_polynomial(factor) and not factor.is_number)
    return sp.Mul(*[factor for factor in plain if not factor.is_positive and not factor.is_negative])


def _beside(factors: tuple[sp.Expr, ...], factor: sp.Expr) -> sp.Expr:
    """A factor of a product. If it is a logarithm, 0 log 0 is to be 0."""
    if not isinstance(factor, sp.log | log1p) or factor.is_number or (weight := _weight(factors)) == 1:
        return factor
    return (LogBeside if isinstance(factor, sp.log) else Log1pBeside)(weight, factor.args[0])


def _times_log(weight: sp.Expr, value: sp.Expr) -> sp.Expr:
    return weight * (sp.log(value) if value.is_number else LogBeside(weight, value))


def _unless_weightless(scale: sp.Expr, rest: sp.Expr) -> sp.Expr:
    weight = _weight(sp.Mul.make_args(rest))
    return scale if weight == 1 else ExponentBeside(weight, scale)


def _is_huge_over_huge(factors: tuple[sp.Expr, ...]) -> bool:
    """Whether the product may be of moderate size although its factors are not."""
    powers = [(factor.base, factor.exp) if factor.is_Pow else (factor, ONE) for factor in factors]
    if any(isinstance(base, Sigmoid) for base, _ in powers) and any(isinstance(base, sp.exp) for base, _ in powers):
        return True
    divides = any(exponent.is_negative and base.has(sp.exp) for base, exponent in powers)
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
    if _is_out_of_range(expr):
        return Constant(sp.log(abs(expr)).evalf(20)), sp.sign(expr)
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
        if exponent.is_number and abs(exponent) < 100:
            return exponent * scale, rest**exponent
        if rest.is_positive:
            return exponent * scale + _times_log(exponent, rest), ONE
        return exponent * scale + _times_log(exponent, _size(rest)), sp.sign(rest, evaluate=False) ** exponent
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
    terms = [(_unless_weightless(scale, rest) if scale else scale, rest) for scale, rest in map(_scaled, total.args)]
    scales = list(dict.fromkeys(scale for scale, _ in terms))
    largest = FiniteOrZero(Greatest(*scales)) if len(scales) > 1 else scales[0]
    return largest, sp.Add(*[sp.exp(scale - largest) * rest for scale, rest in terms])


def _scaled_reduction(kind: str, body: sp.Expr, *limits: sp.Expr) -> Scaled:
    if kind == "sum" and not body.has(sp.exp, *_FACTORIALS):
        return ZERO, Reduce(kind, _stable(body), *limits)
    scale, rest = _scaled(body)
    if kind == "prod":
        signs = ONE if rest.is_positive else Reduce("prod", sp.sign(rest, evaluate=False), *limits)
        return Reduce("sum", scale + sp.log(_size(rest)), *limits), signs
    # The largest term binds an index of its own, since it stands inside the sum as well.
    other = sp.Symbol(f"{limits[0].name}'", integer=True)
    largest = scale
    if scale.has(limits[0]):
        scale = _unless_weightless(scale, rest.as_independent(limits[0], as_Add=False)[1])
        largest = FiniteOrZero(Reduce("max", scale.xreplace({limits[0]: other}), other, *limits[1:]))
    return largest, Reduce("sum", sp.exp(scale - largest) * rest, *limits)


def _size(expr: sp.Expr) -> sp.Expr:
    return expr if expr.is_nonnegative else sp.Abs(expr, evaluate=False)


class Greatest(sp.Function):
    """`Max`, without SymPy's slow attempts to order the arguments."""


class LogBeside(sp.Function):
    """`LogBeside(weight, x)`: log x, as a factor beside the weight. This and the next four are in `runtime.arrays`."""


class Log1pBeside(sp.Function):
    pass


class ExponentBeside(sp.Function):
    pass


class FiniteOrZero(sp.Function):
    pass


class WithinRange(sp.Function):
    pass


class Constant(sp.Function):
    """A number that SymPy must not take out of an exponent."""

    is_number = False


class LogSizeOf(sp.Function):
    """One half of what `slogdet` returns."""


class SignOf(sp.Function):
    """The other half."""


class GammaSign(sp.Function):
    pass


class LogNormalCdf(sp.Function):
    pass
