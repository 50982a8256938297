"""Any formula as a scalar in indices: a matrix by its typical entry, and a matrix product as a sum.

The later passes then need no rule for matrices, and a formula costs the same however it was written.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.algebra import build, nodes
from derive.algebra.nodes import is_matrix, shape_of
from derive.numeric.inputs import ArgumentTable, python_name

ONE = sp.S.One
INVERSE, DETERMINANT = "np.linalg.inv({})", "np.linalg.det({})"
Scope = Mapping[sp.Basic, sp.Expr]  # what each bound symbol stands for


class _Node(nodes.Operator):
    is_real = True


class Item(_Node):
    """`Item(array, *indices)`: an entry of an argument."""


class Reduce(_Node):
    """`Reduce("sum", body, index, low, high)`; also "prod", "max", "min" and "all"."""

    @property
    def kind(self) -> str:
        return str(self.args[0].name)


class WholeMatrix(_Node):
    """`WholeMatrix(entry, row, rows, column, columns)`: a whole matrix, as an operand of `Apply`."""


class Apply(_Node):
    """`Apply(template, operands, sizes, indices)`: an entry of what NumPy computes from whole matrices."""

    @property
    def template(self) -> str:
        return str(self.args[0].name)


def cannot_compute(what: str) -> ValueError:
    return ValueError(f"cannot turn {what} into NumPy code")


class Indexer:
    """Rewrites formulas over one set of `ArgumentTable`. `lengths` says how far the indices of some families run."""

    def __init__(self, inputs: ArgumentTable, lengths: Mapping[str, Sequence[sp.Expr]]) -> None:
        self.inputs, self.lengths = inputs, lengths
        self.ranges: dict[sp.Symbol, tuple[sp.Expr, sp.Expr]] = {}
        self.known: dict[tuple[Any, ...], sp.Expr] = {}

    def index(self, low: sp.Expr, high: sp.Expr) -> sp.Symbol:
        """A new index. Its name is no identifier, so it meets none of the user's."""
        if any(end.is_infinite for end in (low, high)):
            raise cannot_compute("an infinite sum or product")
        self.inputs.counts |= (low.free_symbols | high.free_symbols) - set(self.ranges)
        index = sp.Symbol(f"#{len(self.ranges):04}", integer=True)
        self.ranges[index] = extreme(low, self.ranges, 0), extreme(high, self.ranges, 1)
        return index

    def over(self, size: sp.Expr) -> sp.Expr:
        """An index over the rows or columns of a matrix."""
        return ONE if size == 1 else self.index(ONE, self.entry(size, {}))

    def entry(self, expr: sp.Basic, scope: Scope, row: sp.Expr = ONE, column: sp.Expr = ONE) -> sp.Expr:
        expr = sp.S(expr) if isinstance(expr, int) else expr  # the shape of a written-out matrix
        if expr in scope:
            return scope[expr]
        key = (expr, *scope.items(), row, column)
        if key not in self.known:  # a part that occurs twice gets the same indices, and so is seen to be the same
            rule = next(filter(None, (getattr(self, f"_{kind.__name__}", None) for kind in type(expr).__mro__)), None)
            if rule is None:
                raise cannot_compute(_DESCRIPTIONS.get(type(expr).__name__, type(expr).__name__))
            self.known[key] = rule(expr, scope, row, column)
        return self.known[key]

    def reduce(self, kind: str, body: Callable[..., sp.Expr], *sizes: sp.Expr) -> sp.Expr:
        indices = [self.over(size) for size in sizes]
        value = body(*indices)
        for index in indices:
            value = value if index == 1 else Reduce(kind, value, index, *self.ranges[index])
        return value

    def table(self, matrix: sp.Expr, scope: Scope) -> sp.Expr:
        rows, columns = [self.entry(size, {}) for size in shape_of(matrix)]
        row, column = self.index(ONE, rows), self.index(ONE, columns)
        entry = self.entry(matrix, scope, ONE if rows == 1 else row, ONE if columns == 1 else column)
        return WholeMatrix(entry, row, rows, column, columns)

    def apply(self, template: str, operands: Sequence[sp.Expr], like: sp.Expr, *indices: sp.Expr) -> sp.Expr:
        sizes = [self.entry(size, {}) for size in shape_of(like)[: len(indices)]]
        return Apply(template, sp.Tuple(*operands), sp.Tuple(*sizes), sp.Tuple(*indices))

    def item(self, name: str, members: Sequence[sp.Expr], like: sp.Expr, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        """An entry of an argument, whose axes are those of its family and then those of its shape."""
        within = [(index, size) for index, size in zip((row, column), shape_of(like), strict=True) if size != 1]
        lengths = list(self.lengths.get(name, ()))[: len(members)] or [None] * len(members)
        shape = [*lengths, *[size for _, size in within]]
        indices = [*members, *[index for index, _ in within]]
        if not indices:
            return self.inputs.scalar(sp.Symbol(name))
        array = self.inputs.array(name, [None if size is None else self.entry(size, {}) for size in shape])
        for dimension, index in zip(self.inputs.arrays[array], indices, strict=True):
            if index == 0:
                dimension.reached.append((index, sp.nan))
            elif index.free_symbols & set(self.ranges) and not index.has(Item):
                dimension.reached.append((extreme(index, self.ranges, 0), extreme(index, self.ranges, 1)))
            elif (free := index.as_coeff_Add()[1]).is_Symbol:
                dimension.subscripts.append(free)
        return Item(array, *indices)

    # Scalars

    def _Symbol(self, symbol: sp.Symbol, *_: Any) -> sp.Expr:
        return self.inputs.scalar(symbol)

    def _Idx(self, index: sp.Idx, scope: Scope, *_: Any) -> sp.Expr:
        return self.entry(index.label, scope)

    def _Number(self, number: sp.Expr, *_: Any) -> sp.Expr:
        return number

    _NumberSymbol = _BooleanAtom = _Number

    def _Add(self, expr: sp.Basic, scope: Scope, *place: sp.Expr) -> sp.Expr:
        return sp.Add(*[self.entry(term, scope, *place) for term in expr.args])

    def _Mul(self, expr: sp.Basic, scope: Scope, *place: sp.Expr) -> sp.Expr:
        return sp.Mul(*[self.entry(factor, scope, *place) for factor in expr.args])

    def _Function(self, expr: sp.Basic, scope: Scope, *place: sp.Expr) -> sp.Expr:
        if isinstance(expr, sp.core.function.AppliedUndef):
            raise cannot_compute(f"the undefined function {python_name(expr.name)}")
        if any(shape_of(arg) != nodes.SCALAR for arg in expr.args) and not isinstance(expr, _MAY_HOLD_MATRICES):
            raise cannot_compute(f"{type(expr).__name__} of a matrix")
        return expr.func(*[self.entry(arg, scope, *place) for arg in expr.args])

    _Pow = _Application = _ExprCondPair = _Indicator = _Function

    def _SpeltSigmoid(self, sigmoid: sp.Expr, scope: Scope, *place: sp.Expr) -> sp.Expr:
        return self.entry(nodes.Sigmoid(*sigmoid.args), scope, *place)

    def _UnitStep(self, step: sp.Expr, scope: Scope, *place: sp.Expr) -> sp.Expr:
        return sp.Heaviside(self.entry(step.args[0], scope, *place), 0, evaluate=False)

    def _Median(self, median: nodes.Median, scope: Scope, *_: Any) -> sp.Expr:
        columns = [self.table(column, scope) for column in median.args]
        return self.apply(f"median({', '.join(['{}'] * len(columns))})", columns, ONE)

    def _Relational(self, relation: sp.Rel, scope: Scope, *_: Any) -> sp.Expr:
        if any(map(is_matrix, relation.args)):
            raise cannot_compute("a comparison of matrices")
        return relation.func(*[self.entry(side, scope) for side in relation.args], evaluate=False)

    def _Call(self, call: nodes.Call, *_: Any) -> sp.Expr:
        raise cannot_compute(f"the undefined function {python_name(call.body.name)}")

    def _At(self, at: nodes.At, scope: Scope, *place: sp.Expr) -> sp.Expr:
        return self.entry(build.substitute(at.body, {at.args[1]: at.args[2]}), scope, *place)

    def _bind(self, expr: sp.Expr, scope: Scope, *place: sp.Expr) -> sp.Expr:
        body, (bound, *ends) = build.unbind(expr)
        low, high = [self.entry(end, scope) for end in ends]
        index = self.index(low, high)
        kind = next(word for binder, word in _REDUCTIONS.items() if isinstance(expr, binder))
        if kind == "prod" and is_matrix(body):
            raise cannot_compute("a product of any number of matrices")
        return Reduce(kind, self.entry(body, {**scope, bound: index}, *place), index, low, high)

    _Sum = _Product = _MatrixSum = _Largest = _Smallest = _bind

    # Entries of arguments and of expressions

    def _MatrixSymbol(self, matrix: sp.MatrixSymbol, scope: Scope, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        return self.item(matrix.name, [], matrix, row, column)

    def _Indexed(self, member: sp.Indexed, scope: Scope, *_: Any) -> sp.Expr:
        return self.item(member.base.name, [self.entry(index, scope) for index in member.indices], ONE, ONE, ONE)

    def _Member(self, member: nodes.Member, scope: Scope, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        indices = [self.entry(index, scope) for index in member.indices]
        return self.item(member.body.name, indices, member.body, row, column)

    def _Entry(self, entry: nodes.Entry, scope: Scope, *_: Any) -> sp.Expr:
        indices = [self.entry(index, scope) for index in entry.indices]
        in_a_row = len(indices) == 1 and shape_of(entry.body)[0] == 1
        return self.entry(entry.body, scope, *[ONE] * in_a_row, *indices)

    def _MatrixElement(self, entry: MatrixElement, scope: Scope, *_: Any) -> sp.Expr:
        return self.entry(entry.parent, scope, self.entry(entry.i, scope) + 1, self.entry(entry.j, scope) + 1)

    def _Row(self, taken: nodes.Row, scope: Scope, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        return self.entry(taken.body, scope, self.entry(taken.args[1], scope), row)

    def _Scalar(self, scalar: nodes.Scalar, scope: Scope, *_: Any) -> sp.Expr:
        return self.entry(scalar.body, scope)

    def _Stack(self, stack: nodes.Stack, scope: Scope, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        index, low, _ = stack.limits[0]
        if shape_of(stack.body)[0] != 1:
            raise cannot_compute("a stack of any number of matrices")
        return self.entry(stack.body, {**scope, index: row + self.entry(low, scope) - 1}, ONE, column)

    # Matrices

    def _Ones(self, *_: Any) -> sp.Expr:
        return ONE

    _OneMatrix = _Ones
    _MatAdd, _HadamardProduct = _Add, _Mul

    def _ZeroMatrix(self, *_: Any) -> sp.Expr:
        return sp.S.Zero

    def _Identity(self, matrix: sp.Expr, scope: Scope, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        return sp.KroneckerDelta(row, column)

    def _Basis(self, basis: nodes.Basis, scope: Scope, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        return sp.KroneckerDelta(row, self.entry(basis.args[1], scope))

    def _Transpose(self, matrix: sp.Expr, scope: Scope, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        return self.entry(matrix.args[0], scope, column, row)

    def _Diag(self, diag: sp.Expr, scope: Scope, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        if shape_of(diag.args[0])[1] == 1:
            return self.entry(diag.args[0], scope, row) * sp.KroneckerDelta(row, column)
        return self.entry(diag.args[0], scope, row, row)

    _DiagMatrix = _Diag

    def _MatMul(self, product: sp.MatMul, scope: Scope, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        scalar, matrices = build.factors_of(product)
        for left, right in zip(matrices, matrices[1:], strict=False):
            if left.shape[1] != right.shape[0]:
                raise ValueError(f"cannot multiply matrices of shapes {left.shape} and {right.shape}")

        def term(*inner: sp.Expr) -> sp.Expr:
            places = zip(matrices, (row, *inner), (*inner, column), strict=True)
            return sp.Mul(*[self.entry(matrix, scope, *place) for matrix, *place in places])

        return self.entry(scalar, scope) * self.reduce("sum", term, *[matrix.shape[1] for matrix in matrices[:-1]])

    def _Inverse(self, inverse: sp.Inverse, scope: Scope, *place: sp.Expr) -> sp.Expr:
        if inverse.shape == nodes.SCALAR:
            return 1 / self.entry(inverse.args[0], scope)
        scalar, matrices = build.factors_of(inverse.args[0])
        table = self.table(build.times(*matrices), scope)
        return self.apply(INVERSE, [table], inverse, *place) / self.entry(scalar, scope)

    def _MatPow(self, power: sp.MatPow, scope: Scope, *place: sp.Expr) -> sp.Expr:
        base, exponent = power.args
        if power.shape == nodes.SCALAR:
            return self.entry(base, scope) ** self.entry(exponent, scope)
        if exponent.is_Integer and 0 < abs(exponent) <= 3:
            factors = [base if exponent > 0 else sp.Inverse(base)] * abs(exponent)
            return self.entry(build.times(*factors), scope, *place)
        if exponent.is_number and not exponent.is_Integer:
            raise cannot_compute("a fractional power of a matrix")
        times = self.entry(exponent, scope)
        self.inputs.counts |= times.free_symbols
        return self.apply("np.linalg.matrix_power({}, {})", [self.table(base, scope), times], power, *place)

    def _Trace(self, trace: sp.Trace, scope: Scope, *_: Any) -> sp.Expr:
        return self.reduce("sum", lambda k: self.entry(trace.arg, scope, k, k), trace.arg.shape[0])

    def _Determinant(self, determinant: sp.Determinant, scope: Scope, *_: Any) -> sp.Expr:
        return self.apply(DETERMINANT, [self.table(determinant.arg, scope)], ONE)

    def _Eigenvector(self, vector: nodes.Eigenvector, scope: Scope, *place: sp.Expr) -> sp.Expr:
        matrices = [self.table(matrix, scope) for matrix in vector.args[:2]]
        return self.apply(f"eigenvector({{}}, {{}}, {vector.args[2]})", matrices, vector, *place)

    def _KroneckerProduct(self, product: sp.Expr, scope: Scope, *place: sp.Expr) -> sp.Expr:
        template = "np.kron(" * (len(product.args) - 1) + "{}" + ", {})" * (len(product.args) - 1)
        return self.apply(template, [self.table(factor, scope) for factor in product.args], product, *place)

    def _BlockMatrix(self, matrix: sp.Expr, scope: Scope, *place: sp.Expr) -> sp.Expr:
        blocks = getattr(matrix, "blocks", matrix)
        template = "np.block([" + f"[{'{}, ' * blocks.cols}], " * blocks.rows + "])"
        return self.apply(template, [self.table(block, scope) for block in blocks], matrix, *place)

    _MatrixBase = _BlockMatrix

    def _Entrywise(self, matrix: nodes.Entrywise, scope: Scope, *place: sp.Expr) -> sp.Expr:
        inner = matrix.expr if isinstance(matrix, ElementwiseApplyFunction) else matrix.body
        variable, body = matrix.function.variables[0], matrix.function.expr
        return self.entry(body, {**scope, variable: self.entry(inner, scope, *place)})

    _ElementwiseApplyFunction = _Entrywise

    def _HadamardPower(self, power: sp.HadamardPower, scope: Scope, *place: sp.Expr) -> sp.Expr:
        return self.entry(power.base, scope, *place) ** self.entry(power.exp, scope, *place)

    def _Softmax(self, softmax: nodes.Softmax, scope: Scope, *place: sp.Expr) -> sp.Expr:
        if 1 not in shape_of(softmax):
            raise cannot_compute("the softmax of a matrix")

        def weight(*at: sp.Expr) -> sp.Expr:
            return sp.exp(self.entry(softmax.body, scope, *at))

        return weight(*place) / self.reduce("sum", weight, *shape_of(softmax))

    def _Norm(self, norm: nodes.Norm, scope: Scope, *_: Any) -> sp.Expr:
        shape, order = shape_of(norm.body), self.entry(norm.order, scope)
        if 1 not in shape and len(norm.args) > 1:
            return self.apply("np.linalg.norm({}, {}, (-2, -1))", [self.table(norm.body, scope), order], ONE)

        def size(*at: sp.Expr) -> sp.Expr:
            return sp.Abs(self.entry(norm.body, scope, *at), evaluate=False)

        if order == sp.oo:
            return self.reduce("max", size, *shape)
        if order == 0:
            return self.reduce("sum", lambda *at: sp.sign(size(*at)), *shape)
        if order == 2:
            return sp.sqrt(self.reduce("sum", lambda *at: self.entry(norm.body, scope, *at) ** 2, *shape))
        return self.reduce("sum", lambda *at: size(*at) ** order, *shape) ** (1 / order)


def extreme(expr: sp.Expr, ranges: Mapping[sp.Symbol, tuple[sp.Expr, sp.Expr]], highest: int) -> sp.Expr:
    """The lowest (0) or highest (1) value of an expression that rises or falls with each index."""
    ends = {
        index: ranges[index][highest ^ (expr.coeff(index).is_negative or 0)]
        for index in expr.free_symbols & set(ranges)
    }
    return expr.xreplace(ends)


_MAY_HOLD_MATRICES = (sp.Piecewise, sp.functions.elementary.piecewise.ExprCondPair)
_REDUCTIONS = {sp.Sum: "sum", nodes.MatrixSum: "sum", sp.Product: "prod", nodes.Largest: "max", nodes.Smallest: "min"}
_DESCRIPTIONS = {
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
