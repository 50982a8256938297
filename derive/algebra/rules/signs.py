"""The sign of an expression, from its form and the assumptions."""

from itertools import combinations
from typing import NamedTuple

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import BINDERS, factors_of, plain, substitute, times, unbind
from derive.algebra.definite import Definiteness
from derive.algebra.nodes import is_matrix
from derive.algebra.normal import ring
from derive.algebra.rules.rule import Context


class Sign(NamedTuple):
    direction: int  # 1 or -1
    strict: bool

    @property
    def latex(self) -> str:
        """The relation to zero."""
        return {(1, True): ">", (1, False): r"\ge", (-1, True): "<", (-1, False): r"\le"}[self]


POSITIVE, NONNEGATIVE, NEGATIVE = Sign(1, True), Sign(1, False), Sign(-1, True)


def sign_of(expr: sp.Expr, context: Context) -> Sign | None:
    """None where it cannot be told. A matrix has the sign of its quadratic form, and must be symmetric to have one."""
    return _sign(plain(expr), context)


def _sign(expr: sp.Expr, context: Context) -> Sign | None:
    if is_matrix(expr):
        return _of_matrix(expr, context)
    weak = None
    for method in (_declared, _assumed, _by_form, _by_terms):
        found = method(expr, context)
        if found and found.strict:
            return found
        weak = weak or found
    return weak


def _declared(expr: sp.Expr, context: Context) -> Sign | None:
    if expr.is_nonnegative:
        return Sign(1, bool(expr.is_positive))
    return Sign(-1, bool(expr.is_negative)) if expr.is_nonpositive else None


def _of_matrix(matrix: sp.Expr, context: Context) -> Sign | None:
    def above_zero(scalar: sp.Expr) -> ring.Sign:
        sign = _sign(scalar, context)
        return ring.Sign(1 + sign.strict if sign and sign.direction == 1 else 0)

    definite = {each.name: frozenset({"definite"}) for each in context.definite if isinstance(each, sp.MatrixSymbol)}
    definiteness = Definiteness(context.traits | definite, above_zero)
    if found := definiteness.sign(matrix):
        return Sign(1, found == ring.Sign.POSITIVE)
    if matrix.shape == (1, 1):
        return None
    terms = [times(-1, term) for term in (matrix.args if matrix.is_Add else [matrix])]
    found = definiteness.sign(sp.MatAdd(*terms) if terms[1:] else terms[0])
    return Sign(-1, found == ring.Sign.POSITIVE) if found else None


def _gaps(expr: sp.Expr, context: Context) -> list[tuple[sp.Expr, bool]]:
    """What is assumed not to be negative, and whether it is positive. A fact about x_i holds of every member."""
    members = expr.atoms(sp.Indexed, nodes.Entry)
    gaps = [(1 - value, True) for value in expr.atoms(nodes.Sigmoid, nodes.NormalCdf)]
    gaps += [(1 - value, False) for value in expr.atoms(nodes.Indicator)]
    powers = [(power, _declared(power.exp, context)) for power in expr.atoms(sp.exp)]
    gaps += [(sign.direction * (power - 1), sign.strict) for power, sign in powers if sign]
    for fact in context.assumptions:
        if not hasattr(fact, "gts") or is_matrix(fact.gts):
            continue
        gap = _primitive(plain(fact.gts - fact.lts))
        typical = [each for each in gap.atoms(sp.Indexed, nodes.Entry) if set(each.args[1:]) <= gap.free_symbols]
        renamings = [
            dict(zip(old.args[1:], new.args[1:], strict=False))
            for old in typical
            for new in members
            if old.args[0] == new.args[0]
        ]
        gaps += [(substitute(gap, names), fact.rel_op in "<>") for names in renamings or [{}]]
    return [(gap, strict) for gap, strict in dict.fromkeys(gaps) if gap.free_symbols & expr.free_symbols]


def _primitive(expr: sp.Expr) -> sp.Expr:
    """Without a positive number that all its terms share."""
    return expr.primitive()[1] if expr.is_Add else expr


def _assumed(expr: sp.Expr, context: Context) -> Sign | None:
    """An expression that is at least as large as one, two or three quantities that are assumed positive."""
    gaps, expr = _gaps(expr, context), _primitive(expr)
    counts = range(1, 1 + min(3, len(expr.args)) if expr.is_Add else 2)
    choices = [chosen for count in counts for chosen in combinations(gaps, count)]
    for chosen in sorted(choices, key=lambda pairs: not any(strict for _, strict in pairs)):
        for direction in (1, -1):
            excess = direction * expr - sum(gap for gap, _ in chosen)
            terms = sp.Add.make_args(excess)  # SymPy is slow to give up on a long sum
            if (
                all(term.is_nonnegative for term in terms)
                or excess.as_coeff_Add()[1].is_Symbol
                and excess.is_nonnegative
            ):
                return Sign(direction, any(strict for _, strict in chosen) or bool(excess.is_positive))
    return None


def _by_form(expr: sp.Expr, context: Context) -> Sign | None:
    if isinstance(expr, sp.Add | sp.Mul):
        signs = [sign for arg in expr.args if (sign := _sign(arg, context))]
        directions = [sign.direction for sign in signs]
        if len(signs) < len(expr.args):
            return None
        if expr.is_Mul:
            return Sign((-1) ** directions.count(-1), all(sign.strict for sign in signs))
        return Sign(directions[0], any(sign.strict for sign in signs)) if len(set(directions)) == 1 else None
    if isinstance(expr, sp.Pow):
        base = _sign(expr.base, context)
        if expr.exp.is_even:
            return Sign(1, bool(base and base.strict or expr.exp.is_negative))
        if base and (base.direction == 1 or expr.exp.is_odd):
            return base._replace(strict=base.strict or bool(expr.exp.is_negative))  # a divisor is not zero
        return None
    if isinstance(expr, sp.Sum | nodes.Largest | nodes.Smallest | nodes.Expectation | nodes.Median):
        return _sign(expr.args[0].body if isinstance(expr.args[0], nodes.Stack) else expr.args[0], context)
    if isinstance(expr, sp.Product | sp.factorial | sp.gamma | sp.beta):
        inner = _sign(expr.args[0], context)
        return inner if inner and inner.direction == 1 else None
    if isinstance(expr, sp.Max):
        return max((sign for arg in expr.args if (sign := _sign(arg, context)) and sign.direction == 1), default=None)
    if isinstance(expr, sp.log):
        return _sign(expr.args[0] - 1, context)
    if isinstance(expr, sp.Determinant):
        return POSITIVE if _of_matrix(expr.arg, context) == POSITIVE else None
    if isinstance(expr, nodes.Scalar | sp.Trace):
        return _of_matrix(expr.args[0], context) or _of_products(expr.args[0], context)
    if expr in context.definitions and not context.definitions[expr].has(expr):
        return _sign(plain(context.definitions[expr]), context)
    return None


def _of_products(matrix: sp.Expr, context: Context) -> Sign | None:
    """Of the trace of A B, where both are positive semidefinite."""
    signs = [_of_matrix(factor, context) for factor in factors_of(matrix)[1]]
    return NONNEGATIVE if len(signs) == 2 and all(sign and sign.direction == 1 for sign in signs) else None


def _by_terms(expr: sp.Expr, context: Context) -> Sign | None:
    """Sums over the same range, term by term, with any constant shared out among their terms."""
    totals = [factor for term in sp.Add.make_args(expr) for factor in sp.Mul.make_args(term) if type(factor) is sp.Sum]
    if not totals or not expr.is_Add:
        return None
    index, low, high = unbind(totals[0])[1]
    if index in expr.free_symbols:
        return None
    typical, constant = sp.S.Zero, sp.S.Zero
    for term in expr.args:
        total = next((factor for factor in sp.Mul.make_args(term) if factor in totals), None)
        if total is not None and unbind(total)[1][1:] == (low, high) and not (term / total).has(*BINDERS):
            body, limits = unbind(total)
            typical += term / total * substitute(body, {limits[0]: index})
        else:
            constant += term
    if typical == 0 or constant.has(sp.Sum):
        return None
    count = high - low + 1
    counted = [term for term in sp.Add.make_args(constant) if count.is_Symbol and term.has(count)]
    for shared in (constant, sp.Add(*counted), sp.S.Zero):
        each, rest = typical + sp.Add(*[term / count for term in sp.Add.make_args(shared)]), constant - shared
        signs = [
            _sign(each, context) or _by_form(sp.factor_terms(each), context),
            *[_sign(rest, context)] * (rest != 0),
        ]
        if signs[0] and signs[-1] and signs[0].direction == signs[-1].direction:
            return max(signs[0], signs[-1])
    return None
