"""The compiler's first pass: a formula as a scalar in indices, by the rules of `algebra.indexform`.

The later passes then need no rule for matrices, and a formula costs the same however it was written.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import sympy as sp
from sympy.core.function import Application, AppliedUndef
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import BooleanAtom
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.algebra import build, nodes
from derive.algebra.build import rule_for
from derive.algebra.indexform import INDEX_RULES, IndexForm
from derive.algebra.nodes import is_matrix, shape_of
from derive.numeric.inputs import ArgumentTable, python_name

ONE = sp.S.One
INVERSE, DETERMINANT = "np.linalg.inv({})", "np.linalg.det({})"
Reduction = Literal["sum", "prod", "max", "min", "all"]


class _Node(nodes.Operator):
    is_real = True


class Item(_Node):
    """`Item(array, *indices)`: an entry of an argument."""


class Reduce(_Node):
    """`Reduce(kind, body, index, low, high)`: the sum, product or the like over one index."""

    @property
    def kind(self) -> Reduction:
        kind: Reduction = self.args[0].name
        return kind


class WholeMatrix(_Node):
    """`WholeMatrix(entry, row, rows, column, columns)`: a whole matrix, as an operand of `Apply`."""


class Apply(_Node):
    """`Apply(template, operands, sizes, indices)`: an entry of what NumPy computes from whole matrices."""

    @property
    def template(self) -> str:
        return str(self.args[0].name)


def cannot_compute(what: str) -> ValueError:
    return ValueError(f"cannot turn {what} into NumPy code")


class Indexer(IndexForm[sp.Expr, sp.Expr]):
    """Rewrites the formulas of one function, and notes in `inputs` how they use each argument.

    `lengths` says how far the indices of some families run.
    """

    first = ONE

    def __init__(self, inputs: ArgumentTable, lengths: Mapping[str, Sequence[sp.Expr]]) -> None:
        self.inputs, self.lengths = inputs, lengths
        self.ranges: dict[sp.Symbol, tuple[sp.Expr, sp.Expr]] = {}  # the least and greatest value of each index
        self._scope: Mapping[sp.Basic, sp.Expr] = {}  # what each bound symbol stands for
        self._cache: dict[tuple[Any, ...], sp.Expr] = {}

    def entry(self, expr: sp.Basic, row: sp.Expr = ONE, column: sp.Expr = ONE) -> sp.Expr:
        if expr in self._scope:
            return self._scope[expr]
        key = (expr, *self._scope.items(), row, column)
        if key not in self._cache:  # a part that occurs twice gets the same indices, and so is computed once
            if (rule := rule_for(expr, _RULES)) is None:
                raise cannot_compute(_DESCRIPTIONS.get(type(expr).__name__, type(expr).__name__))
            self._cache[key] = rule(self, expr, row, column)
        return self._cache[key]

    def index(self, subscript: sp.Expr) -> sp.Expr:
        return self.entry(subscript)

    def number(self, value: int) -> sp.Expr:
        return sp.Integer(value)

    def add(self, terms: Iterable[sp.Expr]) -> sp.Expr:
        return sp.Add(*terms)

    def multiply(self, factors: Iterable[sp.Expr]) -> sp.Expr:
        return sp.Mul(*factors)

    def delta(self, left: sp.Expr, right: sp.Expr) -> sp.Expr:
        return sp.KroneckerDelta(left, right)

    def apply(self, function: sp.Lambda, argument: sp.Expr) -> sp.Expr:
        return self.entry_where({function.variables[0]: argument}, function.expr)

    def sum_over(self, size: sp.Expr, term: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        return self.reduce("sum", size, term)

    def exp(self, value: sp.Expr) -> sp.Expr:
        return sp.exp(value)

    def reciprocal(self, value: sp.Expr) -> sp.Expr:
        return 1 / value

    def unsupported(self, what: str) -> Exception:
        return cannot_compute(what)

    def entry_where(self, bound: Mapping[sp.Basic, sp.Expr], expr: sp.Expr, *place: sp.Expr) -> sp.Expr:
        """`entry`, with these further symbols bound."""
        return self._entry_in({**self._scope, **bound}, expr, *place)

    def size(self, size: sp.Expr | int) -> sp.Expr:
        """A number of rows, columns or members. No sum binds the symbols in it."""
        return self._entry_in({}, sp.S(size))

    def _entry_in(self, scope: Mapping[sp.Basic, sp.Expr], expr: sp.Expr, *place: sp.Expr) -> sp.Expr:
        outer, self._scope = self._scope, scope
        try:
            return self.entry(expr, *place)
        finally:
            self._scope = outer

    def new_index(self, low: sp.Expr, high: sp.Expr) -> sp.Symbol:
        """An index over this range. Its name is no identifier, so it differs from all of the user's."""
        if any(end.is_infinite for end in (low, high)):
            raise cannot_compute("an infinite sum or product")
        self.inputs.counts |= (low.free_symbols | high.free_symbols) - set(self.ranges)
        index = sp.Symbol(f"#{len(self.ranges):04}", integer=True)
        self.ranges[index] = extreme(low, self.ranges, 0), extreme(high, self.ranges, 1)
        return index

    def axis_index(self, size: sp.Expr) -> sp.Expr:
        """An index over the rows or columns of a matrix: 1 if there is only one."""
        return ONE if size == 1 else self.new_index(ONE, self.size(size))

    def reduce(self, kind: Reduction, size: sp.Expr, term: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        index = self.axis_index(size)
        return term(index) if index == 1 else Reduce(kind, term(index), index, *self.ranges[index])

    def whole(self, matrix: sp.Expr) -> sp.Expr:
        rows, columns = map(self.size, shape_of(matrix))
        row, column = self.new_index(ONE, rows), self.new_index(ONE, columns)
        entry = self.entry(matrix, ONE if rows == 1 else row, ONE if columns == 1 else column)
        return WholeMatrix(entry, row, rows, column, columns)

    def call(self, template: str, operands: Iterable[sp.Expr], like: sp.Expr = ONE, *place: sp.Expr) -> sp.Expr:
        """An entry of what a NumPy function returns, which has the shape of `like`."""
        sizes = map(self.size, shape_of(like)[: len(place)])
        return Apply(template, sp.Tuple(*operands), sp.Tuple(*sizes), sp.Tuple(*place))


def _argument(x: Indexer, expr: sp.Expr, row: sp.Expr, column: sp.Expr) -> sp.Expr:
    """An entry of an array argument, whose axes are those of its family and then those of its shape."""
    in_family = isinstance(expr, sp.Indexed | nodes.Member)
    name, members = (expr.args[0].name, [*map(x.index, expr.indices)]) if in_family else (expr.name, [])
    within = [(index, size) for index, size in zip((row, column), shape_of(expr), strict=True) if size != 1]
    lengths = list(x.lengths.get(name, ()))[: len(members)] or [None] * len(members)
    shape = [*lengths, *[size for _, size in within]]
    indices = [*members, *[index for index, _ in within]]
    if not indices:
        return x.inputs.scalar(sp.Symbol(name))
    array = x.inputs.array(name, [None if size is None else x.size(size) for size in shape])
    for dimension, index in zip(x.inputs.arrays[array], indices, strict=True):
        if index == 0:
            dimension.reached.append((index, sp.nan))
        elif index.free_symbols & set(x.ranges) and not index.has(Item):
            dimension.reached.append((extreme(index, x.ranges, 0), extreme(index, x.ranges, 1)))
        elif (free := index.as_coeff_Add()[1]).is_Symbol:
            dimension.subscripts.append(free)
    return Item(array, *indices)


def _function(x: Indexer, expr: sp.Basic, *_: sp.Expr) -> sp.Expr:
    if any(shape_of(arg) != nodes.SCALAR for arg in expr.args):
        raise cannot_compute(f"{_DESCRIPTIONS.get(type(expr).__name__, type(expr).__name__)} of matrices")
    return expr.func(*map(x.entry, expr.args))


def _undefined_function(x: Indexer, call: sp.Expr, *_: sp.Expr) -> sp.Expr:
    head = call.body if isinstance(call, nodes.Call) else call
    raise cannot_compute(f"the undefined function {python_name(head.name)}")


def _comparison(x: Indexer, relation: sp.Rel, *_: sp.Expr) -> sp.Expr:
    if any(map(is_matrix, relation.args)):
        raise cannot_compute("a comparison of matrices")
    return relation.func(*map(x.entry, relation.args), evaluate=False)


def _reduction(kind: Reduction, x: Indexer, expr: sp.Expr, *place: sp.Expr) -> sp.Expr:
    body, (bound, *ends) = build.unbind(expr)
    low, high = map(x.entry, ends)
    index = x.new_index(low, high)
    if kind == "prod" and is_matrix(body):
        raise cannot_compute("a product of any number of matrices")
    return Reduce(kind, x.entry_where({bound: index}, body, *place), index, low, high)


def _stack(x: Indexer, stack: nodes.Stack, row: sp.Expr, column: sp.Expr) -> sp.Expr:
    index, low, _ = stack.limits[0]
    if shape_of(stack.body)[0] != 1:
        raise cannot_compute("a stack of any number of matrices")
    return x.entry_where({index: row + x.entry(low) - 1}, stack.body, ONE, column)


def _inverse(x: Indexer, inverse: sp.Inverse, *place: sp.Expr) -> sp.Expr:
    if inverse.shape == nodes.SCALAR:
        return 1 / x.entry(inverse.arg)
    scalar, matrices = build.factors_of(inverse.arg)
    return x.call(INVERSE, [x.whole(build.times(*matrices))], inverse, *place) / x.entry(scalar)


def _matrix_power(x: Indexer, power: sp.MatPow, *place: sp.Expr) -> sp.Expr:
    base, exponent = power.args
    if power.shape == nodes.SCALAR:
        return x.entry(base) ** x.entry(exponent)
    if exponent.is_Integer and 0 < abs(exponent) <= 3:
        return x.entry(build.power_as_product(power), *place)
    if exponent.is_number and not exponent.is_Integer:
        raise cannot_compute("a fractional power of a matrix")
    times = x.entry(exponent)
    x.inputs.counts |= times.free_symbols
    return x.call("np.linalg.matrix_power({}, {})", [x.whole(base), times], power, *place)


def _kronecker_product(x: Indexer, product: sp.KroneckerProduct, *place: sp.Expr) -> sp.Expr:
    template = "np.kron(" * (len(product.args) - 1) + "{}" + ", {})" * (len(product.args) - 1)
    return x.call(template, map(x.whole, product.args), product, *place)


def _blocks(x: Indexer, matrix: sp.Expr, *place: sp.Expr) -> sp.Expr:
    blocks = matrix.blocks if isinstance(matrix, sp.BlockMatrix) else matrix
    template = "np.block([" + f"[{'{}, ' * blocks.cols}], " * blocks.rows + "])"
    return x.call(template, map(x.whole, blocks), matrix, *place)


def _eigenvector(x: Indexer, vector: nodes.Eigenvector, *place: sp.Expr) -> sp.Expr:
    return x.call(f"eigenvector({{}}, {{}}, {vector.args[2]})", map(x.whole, vector.args[:2]), vector, *place)


def _norm(x: Indexer, norm: nodes.Norm, *_: sp.Expr) -> sp.Expr:
    body, order = norm.body, x.entry(norm.order)
    if 1 not in shape_of(body) and len(norm.args) > 1:
        return x.call("np.linalg.norm({}, {}, (-2, -1))", [x.whole(body), order])
    magnitude = partial(sp.Abs, evaluate=False)
    if order == sp.oo:
        return x.reduce("max", sp.Mul(*shape_of(body)), lambda k: magnitude(x.subscripted(body, [k])))
    if order == 0:
        return x.sum_of_entries(body, lambda z: sp.sign(magnitude(z)))
    return x.sum_of_entries(body, lambda z: z**2 if order == 2 else magnitude(z) ** order) ** (1 / order)


def extreme(expr: sp.Expr, ranges: Mapping[sp.Symbol, tuple[sp.Expr, sp.Expr]], highest: int) -> sp.Expr:
    """The least (`highest` = 0) or greatest (1) value of an expression that is monotone in each index."""
    ends = {
        index: ranges[index][highest ^ (expr.coeff(index).is_negative or 0)]
        for index in expr.free_symbols & set(ranges)
    }
    return expr.xreplace(ends)


_RULES: dict[type, Callable[[Indexer, Any, sp.Expr, sp.Expr], sp.Expr]] = {
    **INDEX_RULES,
    **dict.fromkeys((sp.Number, sp.NumberSymbol, BooleanAtom), lambda x, e, i, j: e),
    **dict.fromkeys((sp.MatrixSymbol, sp.Indexed, nodes.Member), _argument),
    **dict.fromkeys((Application, sp.Pow, ExprCondPair, nodes.Indicator), _function),
    **dict.fromkeys((AppliedUndef, nodes.Call), _undefined_function),
    **dict.fromkeys((sp.Sum, nodes.MatrixSum), partial(_reduction, "sum")),
    **dict.fromkeys((sp.BlockMatrix, sp.MatrixBase), _blocks),
    sp.Symbol: lambda x, e, i, j: x.inputs.scalar(e),
    sp.Idx: lambda x, e, i, j: x.entry(e.label),
    sp.Rel: _comparison,
    sp.Product: partial(_reduction, "prod"),
    sp.Inverse: _inverse,
    sp.MatPow: _matrix_power,
    sp.Determinant: lambda x, e, i, j: x.call(DETERMINANT, [x.whole(e.arg)]),
    sp.KroneckerProduct: _kronecker_product,
    sp.HadamardPower: lambda x, e, i, j: x.entry(e.base, i, j) ** x.entry(e.exp, i, j),
    MatrixElement: lambda x, e, i, j: x.entry(e.parent, x.entry(e.i) + 1, x.entry(e.j) + 1),
    ElementwiseApplyFunction: lambda x, e, i, j: x.apply(e.function, x.entry(e.expr, i, j)),
    nodes.Largest: partial(_reduction, "max"),
    nodes.Smallest: partial(_reduction, "min"),
    nodes.SpeltSigmoid: lambda x, e, i, j: x.entry(nodes.Sigmoid(*e.args)),
    nodes.UnitStep: lambda x, e, i, j: sp.Heaviside(x.entry(e.args[0]), 0, evaluate=False),
    nodes.Median: lambda x, e, i, j: x.call(f"median({', '.join(['{}'] * len(e.args))})", map(x.whole, e.args)),
    nodes.At: lambda x, e, i, j: x.entry(build.substitute(e.body, {e.args[1]: e.args[2]}), i, j),
    nodes.Stack: _stack,
    nodes.Eigenvector: _eigenvector,
    nodes.Norm: _norm,
}
_DESCRIPTIONS = {
    "ExprCondPair": "cases",
    "Integral": "an integral",
    "Limit": "a limit",
    "ImaginaryUnit": "a complex number",
    "ComplexInfinity": "a division by zero",
    "Expectation": "an expectation",
    "Variance": "the variance of a random variable",
    "Covariance": "the covariance of random variables",
    "Probability": "a probability",
    "Law": "a law",
    "ArgMax": "an arg max",
    "ArgMin": "an arg min",
    "Maximum": "a maximum over a variable",
    "Minimum": "a minimum over a variable",
}
