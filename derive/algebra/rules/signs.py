"""The sign oracle: the sign of a scalar, or the definiteness of a matrix, wherever it is defined.

`SignOracle` holds the structural rules. Its subclasses add facts: here a derivation's assumptions, and in `prover` what
the normal form shows.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import BINDERS, factors_of, index, plain, rule_for, substitute, transpose, unbind
from derive.algebra.entries import entry_of
from derive.algebra.nodes import is_matrix
from derive.algebra.rules.rule import Context
from derive.reading.facts import Trait

_FULL_RANK: set[Trait] = {"full_rank", "invertible", "definite", "orthonormal"}
_ANY_PLACE = index("any place")  # no identifier, so it captures no index of the user's


class Sign(NamedTuple):
    direction: int  # 1 or -1
    strict: bool

    @property
    def latex(self) -> str:
        """The relation to zero."""
        return {(1, True): ">", (1, False): r"\ge", (-1, True): "<", (-1, False): r"\le"}[self]


POSITIVE, NONNEGATIVE, NEGATIVE = Sign(1, True), Sign(1, False), Sign(-1, True)


def sign_of(expr: sp.Expr, context: Context) -> Sign | None:
    """The sign under the context's assumptions, or None if unknown. Sums are taken to have at least one term."""
    return _ContextOracle(context).sign(plain(expr))


def declared_sign(scalar: sp.Expr) -> Sign | None:
    """The sign that SymPy's own assumptions give."""
    if scalar.is_nonnegative:
        return Sign(1, bool(scalar.is_positive))
    return Sign(-1, bool(scalar.is_negative)) if scalar.is_nonpositive else None


class SignOracle:
    """Signs from the structure of an expression, given the traits of its matrices by name."""

    def __init__(self, traits: Mapping[str, frozenset[str]]) -> None:
        self._traits = traits

    def sign(self, expr: sp.Expr) -> Sign | None:
        """None if unknown. A matrix has a sign only if it is symmetric, and then that of its quadratic form."""
        weak = None
        for found in [self.by_structure(expr)] if is_matrix(expr) else self.candidates(expr):
            if found and found.strict:
                return found
            weak = weak or found
        return weak

    def candidates(self, scalar: sp.Expr) -> Iterator[Sign | None]:
        """The answer of each method in turn, cheapest first."""
        yield declared_sign(scalar)
        yield self.by_structure(scalar)

    def by_structure(self, expr: sp.Expr) -> Sign | None:
        rule = rule_for(expr, _MATRIX_RULES if is_matrix(expr) else _SCALAR_RULES)
        return rule(self, expr) if rule else None

    def of_body(self, binder: sp.Expr) -> Sign | None:
        """The sign of every term of a sum, product or the like."""
        return self.sign(binder.args[0])

    def traits(self, matrix: sp.Expr) -> frozenset[str]:
        symbol = matrix.body if isinstance(matrix, nodes.Member) else matrix
        return self._traits.get(symbol.name, frozenset()) if isinstance(symbol, sp.MatrixSymbol) else frozenset()


def _added(signs: Iterable[Sign | None]) -> Sign | None:
    known = _all_known(signs)
    return max(known) if len({sign.direction for sign in known}) == 1 else None


def _multiplied(signs: Iterable[Sign | None]) -> Sign | None:
    known = _all_known(signs)
    return Sign(prod(sign.direction for sign in known), all(sign.strict for sign in known)) if known else None


def _all_known(signs: Iterable[Sign | None]) -> list[Sign]:
    """The signs as a list, or an empty one as soon as any is unknown."""
    known = []
    for sign in signs:
        if sign is None:
            return []
        known.append(sign)
    return known


def _unless_negative(sign: Sign | None) -> Sign | None:
    return sign if sign and sign.direction == 1 else None


def _power(oracle: SignOracle, power: sp.Pow) -> Sign | None:
    base, divides = oracle.sign(power.base), bool(power.exp.is_negative)  # a divisor is not zero
    if power.exp.is_even:
        return Sign(1, bool(base and base.strict) or divides)
    if base and (base.direction == 1 or power.exp.is_odd):
        return Sign(base.direction, base.strict or divides)
    return None


def _of_positive_arguments(oracle: SignOracle, function: sp.Expr) -> Sign | None:
    return _multiplied(_unless_negative(oracle.sign(argument)) for argument in function.args)


def _trace(oracle: SignOracle, trace: sp.Trace) -> Sign | None:
    """The sign of the matrix; also tr(A B) >= 0 for positive semidefinite A and B."""
    scalar, factors = factors_of(trace.arg)
    if (sign := oracle.sign(trace.arg)) or len(factors) != 2:
        return sign
    return _multiplied([NONNEGATIVE, *map(oracle.sign, [scalar, *factors])])


def _matrix_product(oracle: SignOracle, product: sp.MatMul) -> Sign | None:
    scalar, factors = factors_of(product)
    sign = _congruence(oracle, factors)
    return _multiplied([sign, oracle.sign(scalar)]) if sign and scalar != 1 else sign


def _congruence(oracle: SignOracle, factors: Sequence[sp.Expr]) -> Sign | None:
    """B^T A B has the sign of A, and strictly so if B has independent columns."""
    if len(factors) < 2:
        return oracle.sign(factors[0]) if factors else POSITIVE
    first, *middle, last = factors
    if first not in (transpose(last), sp.Transpose(last)) and not (first == last and oracle.sign(first)):
        return None
    return _multiplied([_congruence(oracle, middle), Sign(1, _has_independent_columns(oracle, last))])


def _has_independent_columns(oracle: SignOracle, matrix: sp.Expr) -> bool:
    if isinstance(matrix, sp.Transpose) and oracle.traits(matrix.arg) & {"full_row_rank", "invertible"}:
        return True
    traits, (rows, columns) = oracle.traits(matrix), nodes.shape_of(matrix)
    if isinstance(matrix, nodes.Ones) or "nonzero" in traits and columns == 1:
        return True
    if "full_rank" in traits and (columns - rows).is_positive:
        return False
    return not _FULL_RANK.isdisjoint(traits) or oracle.sign(matrix) == POSITIVE


def _declared_matrix(oracle: SignOracle, matrix: sp.Expr) -> Sign | None:
    traits = oracle.traits(matrix)
    return POSITIVE if "definite" in traits else NONNEGATIVE if "semidefinite" in traits else None


_Rules = dict[type, Callable[[SignOracle, Any], Sign | None]]
_SCALAR_RULES: _Rules = {
    sp.Add: lambda o, e: _added(map(o.sign, e.args)),
    sp.Mul: lambda o, e: _multiplied(map(o.sign, e.args)),
    sp.Pow: _power,
    sp.Product: lambda o, e: _unless_negative(o.of_body(e)),
    sp.Max: lambda o, e: max(filter(None, [_unless_negative(o.sign(arg)) for arg in e.args]), default=None),
    sp.log: lambda o, e: o.sign(e.args[0] - 1),
    sp.Determinant: lambda o, e: POSITIVE if o.sign(e.arg) == POSITIVE else None,
    sp.Trace: _trace,
    nodes.Median: lambda o, e: o.of_body(e.body) if isinstance(e.body, nodes.Stack) else None,
    **dict.fromkeys((nodes.Scalar, nodes.Expectation), lambda o, e: o.sign(e.body)),
    **dict.fromkeys((sp.Sum, nodes.Largest, nodes.Smallest), lambda o, e: o.of_body(e)),
    **dict.fromkeys((sp.factorial, sp.gamma, sp.beta), _of_positive_arguments),
}
_MATRIX_RULES: _Rules = {
    sp.MatAdd: _SCALAR_RULES[sp.Add],
    sp.MatMul: _matrix_product,
    sp.Identity: lambda o, e: POSITIVE,
    sp.ZeroMatrix: lambda o, e: NONNEGATIVE,
    sp.Inverse: lambda o, e: (sign := o.sign(e.arg)) and Sign(sign.direction, True),
    nodes.MatrixSum: lambda o, e: o.of_body(e),
    nodes.Diag: lambda o, e: o.sign(entry_of(e.body, _ANY_PLACE)) if e.shape[1] != 1 else None,
    **dict.fromkeys((sp.Transpose, nodes.Expectation), lambda o, e: o.sign(e.args[0])),
    **dict.fromkeys((sp.MatrixSymbol, nodes.Member), _declared_matrix),
}


class _ContextOracle(SignOracle):
    """Also uses the inequalities and definitions of a derivation."""

    def __init__(self, context: Context) -> None:
        super().__init__(context.traits)
        self._context = context

    def candidates(self, scalar: sp.Expr) -> Iterator[Sign | None]:
        yield declared_sign(scalar)
        yield _by_assumptions(scalar, self._context)
        yield self.by_structure(scalar)
        if (value := self._context.definitions.get(scalar)) is not None and not value.has(scalar):
            yield self.sign(plain(value))
        yield _by_merging_sums(self, scalar)


def _gaps(expr: sp.Expr, context: Context) -> list[tuple[sp.Expr, bool]]:
    """Pairs (g, strict) for the facts g >= 0 or g > 0 that bear on `expr`. One about x_i holds for every index."""
    members = expr.atoms(sp.Indexed, nodes.Entry)
    gaps = [(1 - value, True) for value in expr.atoms(nodes.Sigmoid, nodes.NormalCdf)]
    gaps += [(1 - value, False) for value in expr.atoms(nodes.Indicator)]
    powers = [(power, declared_sign(power.exp)) for power in expr.atoms(sp.exp)]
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
    """A sum divided by its positive rational content: 2 x + 4 gives x + 2."""
    return expr.primitive()[1] if expr.is_Add else expr


def _by_assumptions(expr: sp.Expr, context: Context) -> Sign | None:
    """The sign, if the expression or its negative is at least a sum of up to three assumed gaps."""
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


def _by_merging_sums(oracle: SignOracle, expr: sp.Expr) -> Sign | None:
    """Merge sums over one range, sharing any constant among the terms: sum(c_i + 1) - n has the sign of c_i."""
    totals = [factor for term in sp.Add.make_args(expr) for factor in sp.Mul.make_args(term) if type(factor) is sp.Sum]
    if not totals or not expr.is_Add:
        return None
    bound, low, high = unbind(totals[0])[1]
    if bound in expr.free_symbols:
        return None
    typical, constant = sp.S.Zero, sp.S.Zero
    for term in expr.args:
        total = next((factor for factor in sp.Mul.make_args(term) if factor in totals), None)
        if total is not None and unbind(total)[1][1:] == (low, high) and not (term / total).has(*BINDERS):
            body, limits = unbind(total)
            typical += term / total * substitute(body, {limits[0]: bound})
        else:
            constant += term
    if typical == 0 or constant.has(sp.Sum):
        return None
    count = high - low + 1
    counted = [term for term in sp.Add.make_args(constant) if count.is_Symbol and term.has(count)]
    for shared in (constant, sp.Add(*counted), sp.S.Zero):
        each, rest = typical + sp.Add(*[term / count for term in sp.Add.make_args(shared)]), constant - shared
        of_terms = oracle.sign(each) or oracle.by_structure(sp.factor_terms(each))
        if sign := of_terms if rest == 0 else _added([of_terms, oracle.sign(rest)]):
            return sign
    return None
