"""From SymPy to the normal form: the rules of `indexform`, and one for each further kind of node."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import sympy as sp

from derive.algebra import laws, nodes
from derive.algebra.build import factors_of, power_as_product, rule_for, substitute, times, transpose, unbind
from derive.algebra.differentials import take_derivatives
from derive.algebra.indexform import INDEX_RULES, IndexForm
from derive.algebra.nodes import is_matrix, shape_of
from derive.algebra.normal import matrices, powers
from derive.algebra.normal.derivatives import Differentiator
from derive.algebra.normal.moments import MomentRules
from derive.algebra.normal.ring import HIDDEN, Atom, Index, Poly, Positivity, Ring, Stuck
from derive.algebra.normal.signs import evident_sign
from derive.algebra.normal.sums import total
from derive.algebra.normal.symbols import FIRST, Symbols
from derive.reading.facts import Quantity

_MAX_POWER = 8


class Converter(IndexForm[Poly, Index]):
    """Turns the expressions of one claim into polynomials in one ring."""

    first = FIRST

    def __init__(self, ring: Ring, quantities: Mapping[str, Quantity]) -> None:
        self.ring = ring
        self.symbols = Symbols(ring, quantities, self.entry)
        self.moments = MomentRules(self.symbols)
        self._values: dict[sp.Expr, Poly] = {}
        self.symbols.declare()

    def entry(self, expr: sp.Expr, row: Index = FIRST, column: Index = FIRST) -> Poly:
        self.ring.spend()
        if expr in self._values:
            return self._values[expr]
        if (rule := rule_for(expr, _RULES)) is None:
            raise Stuck(type(expr).__name__)
        return rule(self, expr, row, column)

    def index(self, subscript: sp.Expr) -> Index:
        return self.symbols.index(subscript)

    def number(self, value: int) -> Poly:
        return self.ring.number(value)

    def add(self, terms: Iterable[Poly]) -> Poly:
        return self.ring.add(terms)

    def multiply(self, factors: Iterable[Poly]) -> Poly:
        return self.ring.multiply(factors)

    def delta(self, left: Index, right: Index) -> Poly:
        return self.ring.delta(left, right)

    def apply(self, function: sp.Lambda, argument: Poly) -> Poly:
        return self.at(function.expr, {function.variables[0]: argument})

    def sum_over(self, size: sp.Expr, term: Callable[[Index], Poly]) -> Poly:
        index = self.symbols.open(size)
        return term(index) if index == FIRST else total(term(index), index)

    def exp(self, value: Poly) -> Poly:
        return powers.exp(value)

    def reciprocal(self, value: Poly) -> Poly:
        return powers.power(value, -1)

    def unsupported(self, what: str) -> Exception:
        return Stuck(what)

    def typical(self, expr: sp.Expr) -> tuple[Poly, Index, Index]:
        """The entry at a new row and column index, and those indices."""
        row, column = map(self.symbols.open, shape_of(expr))
        return self.entry(expr, row, column), row, column

    def at(self, expr: sp.Expr, values: Mapping[sp.Expr, Poly]) -> Poly:
        """A scalar formula at these values of its placeholders."""
        outer, self._values = self._values, {**self._values, **values}
        try:
            return self.entry(expr)
        finally:
            self._values = outer

    @contextmanager
    def inside(self, expr: sp.Expr) -> Iterator[tuple[sp.Expr, Index]]:
        """Bind the index of a sum or the like while its body is converted. Yields the body and the index."""
        body, (bound, low, high) = unbind(expr)
        index = self.ring.open(self.symbols.range(low, high))
        with self.symbols.binding(bound, index):
            yield body, index

    def note_nonnegative(self, poly: Poly, sign: Positivity = Positivity.NONNEGATIVE) -> Poly:
        """Record a sign that the expression's structure shows and its expanded form does not."""
        if sign > evident_sign(poly, depth=0):
            divisors = {atom: -k for term in poly.terms for atom, k in term if k < 0 and self._is_positive(atom)}
            self.ring.bounds.append((poly, sign))
            self.ring.bounds += [(poly * self.ring.term(divisors.items()), sign)] if divisors else []
        return poly

    def _is_positive(self, atom: Atom) -> bool:
        return self.ring.head(atom).sign == Positivity.POSITIVE

    def indicator(self, condition: sp.Basic) -> Poly:
        ring = self.ring
        if isinstance(condition, sp.logic.boolalg.BooleanAtom):
            return ring.number(int(bool(condition)))
        if isinstance(condition, sp.Symbol):  # an event
            return ring.poly(ring.close("indicator", "event", [self.entry(condition)], Positivity.NONNEGATIVE))
        if isinstance(condition, sp.And):
            return ring.multiply(map(self.indicator, condition.args))
        if isinstance(condition, sp.Or | sp.Not):
            failing = ring.multiply(-self.indicator(part) + 1 for part in condition.args)
            return failing if isinstance(condition, sp.Not) else -failing + 1
        if isinstance(condition, sp.Ne | sp.Lt | sp.Gt):
            opposite = {sp.Ne: sp.Eq, sp.Lt: sp.Ge, sp.Gt: sp.Le}[type(condition)]
            return -self.indicator(opposite(*condition.args, evaluate=False)) + 1
        if not condition.is_Relational or any(map(is_matrix, condition.args)):
            raise Stuck("this condition")
        if isinstance(condition, sp.Eq):
            if all(map(self.symbols.is_index, condition.args)):
                return ring.delta(*map(self.symbols.index, condition.args))
            gap = self.entry(condition.lhs) - self.entry(condition.rhs)
            return ring.poly(ring.close("indicator", "=", [gap], Positivity.NONNEGATIVE))
        high, low = self.entry(condition.gts), self.entry(condition.lts)
        if condition.has(sp.Abs) and powers.positivity(high) and powers.positivity(low):
            high, low = high**2, low**2
        number, factors = powers.factorise(high - low)
        deciding = [factor for factor in factors if not self._is_positive(factor[0])]
        gap = ring.term(deciding, -1 if number < 0 else 1) if number else ring.number(0)
        return ring.poly(ring.close("indicator", ">=", [gap], Positivity.NONNEGATIVE))

    def function_slope(self, label: tuple[Any, ...], place: int, arguments: list[Poly]) -> Poly:
        """The derivative of a named function in one argument, at these arguments."""
        function, *orders = label
        if isinstance(function, str):  # a function that the text does not define
            orders[place] += 1
            return self.ring.poly(self.ring.close("function", (function, *orders), arguments))
        if function in (sp.floor, sp.ceiling, sp.Max, sp.Min):
            raise Stuck("the derivative of a function with a jump or a corner")
        holders = [sp.Dummy(real=True) if a.constant is None else sp.Rational(a.constant) for a in arguments]
        values = {holder: a for holder, a in zip(holders, arguments, strict=True) if a.constant is None}
        return self.at(function(*holders).fdiff(place + 1), values)


def _power(c: Converter, expr: sp.Pow, *_: Index) -> Poly:
    return powers.general_power(c.entry(expr.base), c.entry(expr.exp))


def _sum(c: Converter, expr: sp.Expr, row: Index, column: Index) -> Poly:
    with c.inside(expr) as (body, index):
        if _is_polynomial(body, expr.limits[-1][0]):
            return c.entry(expr.doit())
        result = total(c.entry(body, row, column), index)
    return c.note_nonnegative(result) if not is_matrix(body) and body.is_nonnegative else result


def _is_polynomial(body: sp.Expr, variable: sp.Symbol) -> bool:
    """Whether the body is a small polynomial in plain symbols, which SymPy sums or integrates reliably."""
    plain = all(
        isinstance(part, sp.Add | sp.Mul | sp.Pow | sp.Symbol | sp.Rational) for part in sp.preorder_traversal(body)
    )
    small = sum(abs(power.exp) if power.exp.is_Integer else _MAX_POWER for power in body.atoms(sp.Pow)) < _MAX_POWER
    return bool(plain and small and body.has(variable) and sp.count_ops(body) < 20 and body.is_polynomial(variable))


def _integral(c: Converter, expr: sp.Integral, *_: Index) -> Poly:
    body, (variable, *ends) = unbind(expr)
    if not ends or not _is_polynomial(body, variable) or expr.has(sp.oo, -sp.oo):
        raise Stuck("this integral")
    return c.entry(expr.doit())


def _repeated_product(c: Converter, expr: sp.Product, *_: Index) -> Poly:
    with c.inside(expr) as (body, index):
        factor = c.entry(body)
        if factor and powers.positivity(factor):
            return powers.exp(total(powers.log(factor), index))
    return _opaque_over(c, expr)


def _opaque_over(c: Converter, expr: sp.Expr, *_: Index) -> Poly:
    """An atom for a value that depends on a whole family, such as its largest member."""
    with c.inside(expr) as (body, index):
        members = c.entry(body)
        marker = c.ring.leaf("marker", c.ring.ranges[index], [index])
        atom = c.ring.close("opaque", type(expr).__name__, [members, marker], powers.positivity(members))
    return c.ring.poly(atom).rename({index: HIDDEN})


def _function(c: Converter, expr: sp.Function, *_: Index) -> Poly:
    if hasattr(expr, "definition"):
        return c.entry(expr.definition())
    arguments = [c.entry(arg) for arg in expr.args]
    if isinstance(expr, sp.Max | sp.Min):
        if len(arguments) == 2:
            gap = powers.absolute(arguments[0] - arguments[1]) * (1 if isinstance(expr, sp.Max) else -1)
            return (arguments[0] + arguments[1] + gap) * Fraction(1, 2)
        arguments.sort(key=lambda argument: argument.key)
    return c.ring.poly(c.ring.close("function", (expr.func,), arguments))


def _gamma(c: Converter, expr: sp.gamma | sp.factorial, *_: Index) -> Poly:
    """The gamma function, shifted by its recurrence until the argument's constant term lies in [1, 2)."""
    argument = c.entry(expr.args[0]) + int(isinstance(expr, sp.factorial))
    shift = argument.terms.get((), 0) // 1 - 1
    argument -= shift
    positive = powers.positivity(argument) == Positivity.POSITIVE
    atom = c.ring.close("function", (sp.gamma,), [argument], Positivity.POSITIVE if positive else Positivity.UNKNOWN)
    above = c.ring.multiply(argument + k for k in range(shift))
    return c.ring.poly(atom) * above * c.ring.multiply(powers.power(argument + k, -1) for k in range(shift, 0))


def _call(c: Converter, expr: nodes.Call, row: Index, column: Index) -> Poly:
    if is_matrix(expr):
        raise Stuck("an unknown function with a vector as its value")
    name = expr.body.name
    sign = Positivity.POSITIVE if expr.body.is_positive else Positivity.UNKNOWN
    if not any(map(is_matrix, expr.arguments)):
        label = (name, *[0] * len(expr.arguments))
        return c.ring.poly(c.ring.close("function", label, [c.entry(arg) for arg in expr.arguments], sign))
    arguments, hidden = [], dict[Index, Index]()
    for argument in expr.arguments:
        value, *indices = c.typical(argument)
        opened = [index for index in indices if index != FIRST]
        arguments += [value, c.ring.leaf("marker", shape_of(argument), opened)]
        hidden |= dict.fromkeys(opened, HIDDEN)
    return c.ring.poly(c.ring.close("opaque", name, arguments, sign)).rename(hidden)


def _norm(c: Converter, expr: nodes.Norm, *_: Index) -> Poly:
    if not (expr.order.is_Rational and expr.order > 0):
        raise Stuck("this norm")
    order = Fraction(expr.order.p, expr.order.q)
    whole = c.sum_of_entries(expr.body, lambda z: z**2 if order == 2 else powers.power(powers.absolute(z), order))
    is_column = shape_of(expr.body)[1] == 1
    sign = c.symbols.positivity(sp.MatMul(transpose(expr.body), expr.body)) if is_column else Positivity.UNKNOWN
    return powers.power(c.note_nonnegative(whole, max(sign, Positivity.NONNEGATIVE)), 1 / order)


def _square(c: Converter, matrix: sp.Expr) -> matrices.Square:
    return matrices.Square(*c.typical(matrix))


def _square_factors(matrix: sp.Expr) -> list[sp.Expr]:
    scalar, factors = factors_of(matrix)
    splits = len(factors) > 1 and all(factor.shape[0] == factor.shape[1] for factor in factors)
    return [times(scalar, factors[0]), *factors[1:]] if splits else []


def _inverse(c: Converter, expr: sp.Inverse, row: Index, column: Index) -> Poly:
    if isinstance(expr.arg, sp.Inverse):
        return c.entry(expr.arg.arg, row, column)
    if isinstance(expr.arg, sp.MatrixSymbol) and "orthonormal" in c.symbols.facts(expr.arg.name).traits:
        return c.entry(expr.arg, column, row)
    if factors := _square_factors(expr.arg):
        return c.entry(sp.MatMul(*map(sp.Inverse, reversed(factors))), row, column)
    return matrices.inverse(_square(c, expr.arg)).at(row, column)


def _determinant(c: Converter, expr: sp.Determinant, *_: Index) -> Poly:
    if isinstance(expr.arg, sp.Inverse):
        return powers.power(c.entry(sp.Determinant(expr.arg.arg)), -1)
    if factors := _square_factors(expr.arg):
        return c.ring.multiply(c.entry(sp.Determinant(factor)) for factor in factors)
    return matrices.determinant(_square(c, expr.arg), c.symbols.positivity(expr.arg))


def _matrix_power(c: Converter, expr: sp.MatPow, row: Index, column: Index) -> Poly:
    if not expr.exp.is_Integer or abs(expr.exp) > _MAX_POWER:
        raise Stuck("this power of a matrix")
    return c.entry(power_as_product(expr), row, column)


def _written_matrix(c: Converter, expr: sp.MatrixBase, row: Index, column: Index) -> Poly:
    def cell(i: int, j: int) -> Poly:
        place = c.ring.delta(row, str(i + 1)) * c.ring.delta(column, str(j + 1))
        return place and place * c.entry(expr[i, j])

    return c.ring.add(cell(i, j) for i in range(expr.rows) for j in range(expr.cols))


def _stack(c: Converter, expr: nodes.Stack, row: Index, column: Index) -> Poly:
    bound, low, _ = expr.limits[0]
    if low != 1 or shape_of(expr.body)[0] != 1:
        raise Stuck("this stack")
    with c.symbols.binding(bound, row):
        return c.entry(expr.body, FIRST, column)


def _cases(c: Converter, expr: sp.Piecewise, *_: Index) -> Poly:
    result, remaining = c.ring.number(0), c.ring.number(1)
    divisors = set(c.ring.divisors)
    for value, condition in expr.args:
        chosen = remaining * c.indicator(condition)
        result, remaining = result + chosen * c.entry(value), remaining - chosen
    if remaining or c.ring.divisors != divisors:
        raise Stuck("cases that are not defined everywhere")
    return result


def _covariance(c: Converter, expr: sp.Expr, row: Index, column: Index) -> Poly:
    if any(shape_of(part)[1] != 1 for part in expr.args):
        raise Stuck("the covariance of a matrix")
    left, right, expect = c.entry(expr.args[0], row), c.entry(expr.args[-1], column), c.moments.expectation
    result = expect(left * right) - expect(left) * expect(right)
    return c.note_nonnegative(result) if len(expr.args) == 1 and row == column else result


def _partial(c: Converter, expr: nodes.Partial, row: Index, column: Index) -> Poly:
    if isinstance(expr.body, sp.Symbol | sp.MatrixSymbol) and expr.body != expr.variables[0]:
        raise Stuck("the derivative of a bare name, which may stand for a function")
    *earlier, variable = expr.variables
    body = nodes.Partial(expr.body, *earlier) if earlier else expr.body
    if is_matrix(body) and is_matrix(variable):
        if body.shape[1] != 1 or variable.shape[1] != 1:
            raise Stuck("a derivative with more than two indices")
        value, moving = c.entry(body, row), c.entry(variable, column)
    else:
        value, moving = c.entry(body, row, column), c.entry(variable, row, column)
    if len(moving.atoms) != 1 or c.ring.head(atom := moving.atoms[0]).kind != "symbol":
        raise Stuck("a derivative in something that is no variable")
    d = Differentiator(c.ring, atom, c.function_slope)
    return d(value) * powers.power(d(moving), -1) if isinstance(variable, sp.Pow) else d(value)


def _at(c: Converter, expr: nodes.At, row: Index, column: Index) -> Poly:
    return c.entry(evaluated_at(expr.body, expr.args[1], expr.args[2]), row, column)


def evaluated_at(expr: sp.Expr, variable: sp.Expr, value: sp.Expr) -> sp.Expr:
    """The expression at a value of a symbol, or of its power. Derivatives are taken first."""
    if isinstance(variable, sp.Pow) and variable.base.is_nonnegative:
        variable, value = variable.base, value ** (1 / variable.exp)
    picks = any(v.has(sp.Indexed, nodes.Member) for partial in expr.atoms(nodes.Partial) for v in partial.variables)
    binds = expr.has(nodes.Expectation, nodes.Variance, nodes.Covariance, nodes.Probability, nodes.At, nodes.Optimum)
    if picks or binds or not isinstance(variable, sp.Symbol | sp.MatrixSymbol) or shape_of(variable) != shape_of(value):
        raise Stuck("this substitution")
    if (expr := take_derivatives(expr)).has(nodes.Partial):
        raise Stuck("the derivative of an unknown function at a point")
    return substitute(expr, {variable: value})


def _density(c: Converter, expr: nodes.Density, *_: Index) -> Poly:
    if expr.name not in ("normal", "laplace"):
        raise Stuck("a density that is zero on part of the line")
    return c.entry(laws.density(nodes.Law(expr.name, *expr.args[2:]), expr.args[1]))


def _symbol(c: Converter, expr: sp.Expr, row: Index, column: Index) -> Poly:
    return c.symbols.entry(expr, row, column)


_RULES: dict[type, Callable[[Converter, Any, Index, Index], Poly]] = {
    **INDEX_RULES,
    **dict.fromkeys((sp.Symbol, sp.MatrixSymbol, sp.Indexed, nodes.Member), _symbol),
    **dict.fromkeys((sp.Sum, nodes.MatrixSum), _sum),
    **dict.fromkeys((nodes.Largest, nodes.Smallest), _opaque_over),
    **dict.fromkeys((nodes.Variance, nodes.Covariance), _covariance),
    **dict.fromkeys((sp.Function, sp.Max, sp.Min), _function),
    **dict.fromkeys((sp.gamma, sp.factorial), _gamma),
    sp.Rational: lambda c, e, i, j: c.ring.number(e.p if e.q == 1 else Fraction(e.p, e.q)),
    type(sp.pi): lambda c, e, i, j: c.ring.leaf("pi", None, (), Positivity.POSITIVE),
    type(sp.E): lambda c, e, i, j: powers.exp(c.ring.number(1)),
    sp.Pow: _power,
    sp.exp: lambda c, e, i, j: powers.exp(c.entry(e.args[0])),
    sp.log: lambda c, e, i, j: powers.log(c.entry(e.args[0])),
    sp.Abs: lambda c, e, i, j: powers.absolute(c.entry(e.args[0])),
    sp.tanh: lambda c, e, i, j: c.entry(2 * nodes.Sigmoid(2 * e.args[0]) - 1),
    sp.beta: lambda c, e, i, j: c.entry(e.expand(func=True, deep=False)),
    sp.KroneckerDelta: lambda c, e, i, j: c.indicator(sp.Eq(*e.args[:2], evaluate=False)),
    sp.Piecewise: _cases,
    sp.Integral: _integral,
    sp.sign: lambda c, e, i, j: powers.signum(c.entry(e.args[0])),
    sp.Product: _repeated_product,
    sp.Inverse: _inverse,
    sp.MatPow: _matrix_power,
    sp.Determinant: _determinant,
    sp.MatrixBase: _written_matrix,
    nodes.Scalar: lambda c, e, i, j: c.note_nonnegative(c.entry(e.body), c.symbols.positivity(e.body)),
    nodes.Norm: _norm,
    nodes.Stack: _stack,
    nodes.Expectation: lambda c, e, i, j: c.moments.expectation(c.entry(e.body, i, j)),
    nodes.Probability: lambda c, e, i, j: c.moments.expectation(c.indicator(e.body)),
    nodes.Indicator: lambda c, e, i, j: c.indicator(e.body),
    nodes.Density: _density,
    nodes.Partial: _partial,
    nodes.At: _at,
    nodes.Call: _call,
}
