"""Multiplying out and factoring."""

import itertools
from collections import Counter
from functools import reduce

import flint
import sympy as sp

from derive.algebra.build import factors_of, plain, plus, summation, terms_of, times, unbind
from derive.algebra.nodes import Factors, Group, Scalar, Terms, is_matrix
from derive.algebra.order import is_negative
from derive.algebra.rules.parts import SUMS, everywhere, masked, product
from derive.algebra.rules.rule import Context, Rule, rule
from derive.algebra.rules.signs import sign_of


@rule("collect terms")
def collect(expr: sp.Expr, context: Context) -> sp.Expr:
    """Nothing to do here: `rule` has already removed the `Written` nodes, which collects like terms."""
    return expr


@rule("distribute")
def distribute(expr: sp.Expr, context: Context) -> sp.Expr:
    """Multiply out products and whole powers of sums, of scalars and matrices alike."""
    return _multiplied_out(expr, (sp.Mul, sp.Pow, Scalar))


@rule("distribute")
def distribute_products(expr: sp.Expr, context: Context) -> sp.Expr:
    """Multiply out matrix products only, leaving scalar factors such as 1/n in front."""
    return _multiplied_out(expr, (sp.MatMul, Scalar))


def _multiplied_out(expr: sp.Expr, kinds: tuple[type, ...]) -> sp.Expr:
    scalars_too = sp.Mul in kinds

    def terms(factor: sp.Expr) -> tuple[sp.Expr, ...]:
        return terms_of(factor) if scalars_too or is_matrix(factor) else (factor,)

    def change(node: sp.Expr) -> sp.Expr:
        if isinstance(node, Scalar):
            return plus(*map(times, terms_of(node.body))) if node.body.is_Add else multiply(*node.body.args)
        if isinstance(node, sp.Pow):
            whole = node.base.is_Add and node.exp.is_Integer and node.exp > 1
            return multiply(*[node.base] * int(node.exp)) if whole else node
        return multiply(*node.args)

    def multiply(*factors: sp.Expr) -> sp.Expr:
        return plus(*[times(*choice) for choice in itertools.product(*map(terms, factors))])

    return everywhere(expr, kinds, change)


@rule("add the exponents", written=True)
def add_exponents(expr: sp.Expr, context: Context) -> sp.Expr:
    return sp.powsimp(plain(expr), combine="exp")


def factors(expr: sp.Expr, context: Context) -> list[sp.Expr]:
    """The irreducible factors of a scalar, its number first. Each sum is made positive if its sign is known."""
    (rational,), masks = masked(expr)
    number, exponents = _factorisation(rational)
    powers = [part.as_base_exp() for part in sp.Mul.make_args(sp.Mul(*map(sp.Pow, exponents, exponents.values())))]
    found = []
    for base, exponent in powers:
        base = base.xreplace(masks)
        sign = sign_of(base, context)
        mostly_negative = sum(map(is_negative, terms_of(base))) * 2 - len(terms_of(base))
        unwanted = sign.direction < 0 if sign else mostly_negative + bool(number < 0 and exponent.is_odd) > 0
        if base.is_Add and unwanted:
            base, number = -base, number * (-1) ** exponent
        found.append(base**exponent)
    return [number, *found]


def _factorisation(rational: sp.Expr) -> tuple[sp.Expr, Counter[sp.Expr]]:
    """The number in front of a rational function, and the exponent of each irreducible factor."""
    number, exponents = sp.S.One, Counter[sp.Expr]()
    for part in sp.Mul.make_args(sp.together(rational)):
        base, exponent = part.as_base_exp()
        content, irreducible = (base, []) if base.is_Number else _factor_list(base)
        number *= content**exponent
        for each, multiplicity in irreducible:
            exponents[each] += multiplicity * exponent
    return number, exponents


def _factor_list(polynomial: sp.Expr) -> tuple[sp.Expr, list[tuple[sp.Expr, int]]]:
    """As `sympy.factor_list`, but by FLINT, since SymPy takes seconds on even a linear form in 30 symbols."""
    if polynomial.is_Atom:
        return sp.S.One, [(polynomial, 1)]
    ring, terms = sp.sring(polynomial)
    if not (ring.domain.is_ZZ and ring.ngens):
        content, rest = sp.factor(polynomial).as_coeff_Mul()
        return content, [part.as_base_exp() for part in sp.Mul.make_args(rest) if part != 1]
    whole = flint.fmpz_mpoly_ctx.get(("x", ring.ngens), "lex").from_dict(dict(terms))
    content, irreducible = whole.factor()
    return sp.Integer(int(content)), [
        (ring({tuple(map(int, powers)): int(value) for powers, value in each.terms()}).as_expr(), int(multiplicity))
        for each, multiplicity in irreducible
    ]


@rule("factor")
def factor(expr: sp.Expr, context: Context) -> sp.Expr:
    if not is_matrix(expr):
        return product(*factors(expr, context))
    scalar, matrices = factors_of(_common_matrices(expr))
    return times(*factors(scalar, context), *matrices)


@rule("simplify each term")
def factor_terms(expr: sp.Expr, context: Context) -> sp.Expr:
    """Factor the body of each sum. A minus sign before the sum moves inside it."""
    scalar, matrices = factors_of(expr)
    total = matrices[0] if len(matrices) == 1 else -expr
    if isinstance(total, SUMS) and (not matrices or scalar == -1):
        expr = summation(times(-1, unbind(total)[0]), unbind(total)[1])
    return everywhere(expr, SUMS, lambda total: summation(factor(unbind(total)[0], context), unbind(total)[1]))


@rule("common denominator")
def common_denominator(expr: sp.Expr, context: Context) -> sp.Expr:
    parts = factors(expr, context)
    number, below = parts[0], [part for part in parts[1:] if part.as_base_exp()[1].is_negative]
    (above,), masks = masked(sp.Mul(number.p, *[part for part in parts[1:] if part not in below]))
    return product(sp.Mul(sp.Rational(1, number.q), *below), sp.expand(above).xreplace(masks))


def common_scalar(terms: list[sp.Expr]) -> sp.Expr:
    """The greatest common factor of the terms' coefficients."""
    coefficients, masks = masked(*[factors_of(term)[0] for term in terms])
    numbers, exponents = zip(
        *map(_factorisation, [each for each in coefficients if each != 0] or [sp.S.Zero]), strict=True
    )
    number, shared = (
        reduce(sp.gcd, numbers),
        [base ** min(each[base] for each in exponents) for base in set().union(*exponents)],
    )
    return sp.factor_terms(sp.Mul(number, *shared), clear=True).xreplace(masks)


def _common_matrices(expr: sp.Expr) -> sp.Expr:
    """A sum of matrices with the scalars and the outer matrices that all its terms share taken out."""
    terms = list(terms_of(expr))
    if len(terms) == 1:
        return expr
    scalar = common_scalar(terms)
    runs = [factors_of(term)[1] for term in terms]
    left: list[sp.Expr] = []
    right: list[sp.Expr] = []
    while all(len(run) > 1 and run[0] == runs[0][0] for run in runs):
        left.append([run.pop(0) for run in runs][0])
    while all(run and run[-1] == runs[0][-1] for run in runs) and not any(map(len, left)):
        right.insert(0, [run.pop() for run in runs][0])
    filler = [sp.Identity(right[0].shape[0])] if right and any(runs) else []
    inner = [times(factors_of(term)[0] / scalar, *(run or filler)) for term, run in zip(terms, runs, strict=True)]
    return times(scalar, *left, plus(*inner), *right)


def complete_square(variable: sp.Symbol) -> Rule:
    def change(expr: sp.Expr, context: Context) -> sp.Expr:
        outside, quadratic = plain(expr).as_independent(variable, as_Add=False)
        if not quadratic.is_polynomial(variable) or sp.degree(quadratic, variable) != 2:
            return expr
        a, b, c = sp.Poly(quadratic, variable).all_coeffs()
        completed = Terms(c - b**2 / (4 * a), a * Group(variable + b / (2 * a)) ** 2)
        return completed if outside == 1 else Factors(outside, completed)

    return Rule(change, "complete the square")


@rule("drop a term that is never positive", sign=r"\le")
def drop_negative_terms(expr: sp.Expr, context: Context) -> sp.Expr:
    """An upper bound on a sum, or on a positive multiple of one."""

    def negative(part: sp.Expr) -> bool:
        sign = sign_of(part, context)
        return sign is not None and sign.direction < 0

    sums = [part for part in sp.Mul.make_args(expr) if part.is_Add]
    outside = sign_of(expr / sums[0], context) if len(sums) == 1 else None
    if outside is None or outside.direction < 0:
        return expr
    return expr / sums[0] * sp.Add(*[term for term in sums[0].args if not negative(term)])
