"""The root of a function of one number, when its form shows that it changes sign only once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import sympy as sp

from derive.algebra import rules
from derive.algebra.build import plain, substitute
from derive.algebra.dependence import is_summed_over
from derive.algebra.differentials import derivative
from derive.algebra.nodes import Sigmoid, Terms
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.rules.parts import depends, masked, product
from derive.algebra.rules.polynomials import factors
from derive.algebra.rules.signs import POSITIVE, sign_of
from derive.algebra.rules.solving import Move
from derive.algebra.shorten import MAX_DEGREE, degree, length, shorten
from derive.deriving.solving.forms import coefficients, signed

_SHORT = 9  # the greatest length of a factor that a row's reason names


@dataclass(frozen=True)
class Crossing:
    """A function factored as `scale` times `core`. The scale has one sign, and the core has at most one root."""

    scale: sp.Expr
    core: sp.Expr
    root: sp.Expr
    slopes: tuple[sp.Expr, ...]  # constants, each with the sign that the function has above the root
    moves: tuple[Move, ...]  # the equations from `function = 0` to `variable = root`
    other_root: sp.Expr | None = None  # the negative root of a quadratic


def crossing(expr: sp.Expr, variable: sp.Expr, context: Context) -> Crossing | None:
    """Find the only sign change in a number, a family's member or the square of one. None if a sum holds it."""
    base, exponent = variable.as_base_exp()
    is_positive = exponent != 1 or sign_of(base, context) == POSITIVE
    number = sp.Symbol("the unknown", **({"positive": True} if is_positive else {"real": True}))
    forward = {base: number ** (1 / exponent)}
    expr = substitute(plain(expr), forward).replace(lambda node: isinstance(node, Sigmoid), Sigmoid.definition)
    if is_summed_over(expr, number) or degree(expr) > MAX_DEGREE:
        return None
    context = replace(context, assumptions=[substitute(fact, forward) for fact in context.assumptions])
    if not (found := _crossing(expr, number, context)):
        return None

    def back(part: sp.Expr) -> sp.Expr:
        return part.xreplace({number: variable})

    scale = back(found.scale)
    moves = [Move(back(left), back(right), reason or clearing(1 / scale)) for left, right, reason in found.moves]
    return replace(found, scale=scale, core=back(found.core), moves=tuple(moves))


def clearing(multiplier: sp.Expr) -> str:
    """The reason for a row that multiplies an equation by `multiplier` and gathers the unknown on the left."""
    size = -multiplier if multiplier.could_extract_minus_sign() else multiplier
    if size == 1 or length(size) > _SHORT:
        return "rearrange" if size == 1 else "clear the common factor"
    return f"multiply by ${latex(size)}$" if sp.denom(size) == 1 else f"divide by ${latex(1 / size)}$"


def _crossing(expr: sp.Expr, number: sp.Symbol, context: Context) -> Crossing | None:
    parts = _factors(expr, number, context)
    signs = {part: sign_of(part, context) for part in parts if depends(part, number)}
    unsigned = [part for part, sign in signs.items() if sign is None]
    if len(unsigned) != 1 or unsigned[0].is_Pow and unsigned[0].exp.is_negative:
        return None
    scale = sp.Mul(*[part for part in parts if part not in unsigned])
    direction = sp.Mul(
        *[part if part not in signs else sign.direction for part in parts if (sign := signs.get(part, POSITIVE))]
    )
    (core,), masks = masked(unsigned[0])
    terms = dict(coefficients(sp.expand(core).xreplace(masks), number))
    if len(terms) == 2 and 1 not in terms:  # as in a e^u - b e^(-u)
        unit = min(terms, key=sp.default_sort_key)
        if sign_of(unit, context) != POSITIVE:
            return None
        scale, terms = scale * unit, {sp.powsimp(term / unit): value for term, value in terms.items()}
    constant = terms.pop(sp.S.One, sp.S.Zero)
    found = _monotone(terms, constant, number, context) or _quadratic(terms, constant, number, context)
    return found and replace(found, scale=scale, slopes=tuple(direction * slope for slope in found.slopes))


def _factors(expr: sp.Expr, number: sp.Symbol, context: Context) -> list[sp.Expr]:
    """The factors of an expression, recognising e^(2u) as the square of e^u, and u^(a + 1) as u times u^a."""
    units: dict[sp.Expr, sp.Symbol] = {}

    def hidden(node: sp.Expr) -> sp.Expr:
        base, exponent = node.as_base_exp()
        whole, rest = exponent.as_coeff_Add()
        if base == sp.E or not depends(base, number):
            fixed, moving = exponent.as_independent(number, as_Add=True)
            multiple, rest = moving.as_coeff_Mul(rational=True)
            power, unit, outside = multiple.p, base ** (rest / multiple.q), base**fixed
        else:
            power = -1 if rest.could_extract_minus_sign() else 1
            unit, outside = base ** (power * (rest + whole % 1)), base ** sp.floor(whole)
        return outside * units.setdefault(unit, sp.Symbol(f"unit {len(units)}", positive=True)) ** power

    def is_hidden(node: sp.Basic) -> bool:
        return (isinstance(node, sp.exp) or node.is_Pow and not node.exp.is_Integer) and depends(node, number)

    parts = factors(expr.xreplace({node: hidden(node) for node in sp.ordered(expr.find(is_hidden))}), context)
    return [part.xreplace({symbol: unit for unit, symbol in units.items()}) for part in parts]


def _monotone(terms: dict[sp.Expr, sp.Expr], constant: sp.Expr, number: sp.Symbol, context: Context) -> Crossing | None:
    """The root of a constant plus a multiple of a monotone function."""
    if len(terms) != 1:
        return None
    ((function, weight),) = terms.items()
    trend = sign_of(derivative(function, number), context)
    sign, size = signed(weight)
    value = _shortest(product(1 / size, -sign * constant), context)
    inverses = list(_inverted(function, value, number, context))
    if not trend or function != number and (not inverses or inverses[-1].left != number):
        return None
    moves = [Move(product(size, function), -sign * constant, ""), Move(function, value, "divide"), *inverses]
    slopes = [weight * trend.direction] + [-constant * trend.direction] * (sign_of(function, context) == POSITIVE)
    core = _written(constant, sign, product(size, function))
    return Crossing(sp.S.One, core, moves[-1].right, tuple(slopes), tuple(moves))


def _written(constant: sp.Expr, sign: int, term: sp.Expr) -> sp.Expr:
    if constant == 0:
        return sign * term
    return Terms(*sp.Add.make_args(constant), -term) if sign < 0 and not constant.is_Add else constant + sign * term


def _inverted(function: sp.Expr, value: sp.Expr, number: sp.Symbol, context: Context) -> Iterator[Move]:
    """The equations that invert `function = value` from the outside in, for as long as each step is one to one."""
    while function != number:
        base, exponent = function.as_base_exp()
        if isinstance(function, sp.log):
            function, value, reason = function.args[0], sp.exp(value), "exponentiate"
        elif not depends(base, number):
            function, value, reason = exponent, sp.log(value) / sp.log(base), "take logarithms"
        elif exponent != 1 and not depends(exponent, number) and sign_of(base, context) == POSITIVE:
            function, value, reason = base, value ** (1 / exponent), "take the positive root"
        elif (function.is_Add or function.is_Mul) and (parts := function.as_independent(number))[1] != function:
            function, value, reason = parts[1], value - parts[0] if function.is_Add else value / parts[0], "rearrange"
        else:
            return
        yield Move(function, value, reason)


def _quadratic(terms: dict[sp.Expr, sp.Expr], c: sp.Expr, number: sp.Symbol, context: Context) -> Crossing | None:
    """The root of a quadratic in a positive quantity, if its two roots have opposite signs."""
    unit = next((term for term in terms if set(terms) == {term, term**2}), None)
    if unit is None or sign_of(unit, context) != POSITIVE or not (trend := sign_of(derivative(unit, number), context)):
        return None
    a, b = terms[unit**2], terms[unit]
    leading, last = sign_of(a, context), sign_of(c, context)
    if not leading or not last or leading.direction == last.direction:
        return None
    core = a * unit**2 + b * unit + c
    a, b, c = (leading.direction * part for part in (a, b, c))
    spread = sp.sqrt(b**2 - 4 * a * c)
    value, other = (product(1 / (2 * a), side * spread - b) for side in (1, -1))
    moves = [Move(a * unit**2 + b * unit, -c, ""), Move(unit, value, "the positive root of the quadratic")]
    moves += _inverted(unit, value, number, context)
    if moves[-1].left != number:
        return None
    slope = sp.Integer(leading.direction * trend.direction)
    return Crossing(sp.S.One, core, moves[-1].right, (slope,), tuple(moves), other)


def _shortest(value: sp.Expr, context: Context) -> sp.Expr:
    top, bottom = sp.fraction(value)
    joined = [product(top, 1 / shorten(bottom, context))] if bottom.is_Add and bottom.has(sp.Sum) else []
    return min([value, rules.factor(value, context), *joined], key=length)
