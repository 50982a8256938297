"""The expression nodes that SymPy lacks, or evaluates too eagerly. They hold their arguments and compute nothing.

A symbol's name is its canonical LaTeX, a family of numbers is an `IndexedBase`, a vector is an n x 1 `MatrixSymbol`,
and every index counts from 1.
"""

from typing import Any, ClassVar

import sympy as sp
from sympy.core.symbol import Str

Shape = tuple[sp.Expr, sp.Expr]
SCALAR: Shape = (sp.S.One, sp.S.One)


def is_matrix(expr: sp.Basic) -> bool:
    return isinstance(expr, sp.MatrixExpr)


def shape_of(expr: sp.Basic) -> Shape:
    rows, columns = expr.shape if is_matrix(expr) else SCALAR  # read once: it recurses, so twice is exponential
    return sp.S(rows), sp.S(columns)


class Operator(sp.Expr):
    """A node that is a commuting scalar or a `MatrixExpr`, as the shape of its value demands.

    SymPy tells the two apart by class, so each subclass has a hidden twin of the same name that is also a matrix.
    """

    is_commutative = True
    is_number = False
    _twins: ClassVar[tuple[type, type]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.shape_from is Operator.shape_from:
            cls._twins = (cls, cls)
        elif not issubclass(cls, sp.MatrixExpr):
            cls._twins = (cls, type(cls.__name__, (_MatrixOperator, cls), {"__module__": cls.__module__}))

    def __new__(cls, *args: Any) -> Any:
        parts = [Str(arg) if isinstance(arg, str) else sp.sympify(arg, strict=True) for arg in args]
        return sp.Basic.__new__(cls._twins[cls.shape_from(*parts) != SCALAR], *parts)

    def __reduce_ex__(self, protocol: Any) -> tuple[type, Any]:
        return self._twins[0], self.args

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        return SCALAR

    @property
    def body(self) -> sp.Expr:
        return self.args[0]


class _MatrixOperator(sp.MatrixExpr):
    def __new__(cls, *args: Any) -> Any:
        return cls._twins[0](*args)

    @property
    def shape(self) -> Shape:
        shape: Shape = self.shape_from(*self.args)
        return shape


class _LikeBody(Operator):
    """A node with the shape of its first argument."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        return shape_of(args[0])


class _Real(Operator):
    """A node that is real wherever it is a scalar."""

    def _eval_is_real(self) -> bool | None:
        return None if is_matrix(self) else True


class Binder(Operator):
    """`Binder(body, (index, low, high))`, laid out as SymPy's `Sum` is."""

    @property
    def function(self) -> sp.Expr:
        return self.args[0]

    @property
    def limits(self) -> tuple[sp.Tuple, ...]:
        return tuple(self.args[1:])

    @property
    def bound_symbols(self) -> list[sp.Symbol]:
        return [self.args[1][0]]

    @property
    def free_symbols(self) -> set[sp.Basic]:
        index, low, high = self.args[1]
        outside = {symbol for symbol in self.body.free_symbols if index not in symbol.free_symbols}
        return outside | set(low.free_symbols | high.free_symbols)


# Vectors and matrices


class Scalar(_Real):
    """`Scalar(u.T * v)`: a 1 x 1 matrix product, as a scalar."""


class Norm(_Real):
    """`Norm(v)` or `Norm(v, p)`; Frobenius for a matrix."""

    is_nonnegative = True

    @property
    def order(self) -> sp.Expr:
        return self.args[1] if len(self.args) > 1 else sp.Integer(2)


class Ones(Operator):
    """`Ones(n)`: the column of n ones."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        return args[0], sp.S.One


class Entry(_Real):
    """`Entry(v, i)` or `Entry(A, i, j)`."""

    @property
    def indices(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[1:])


class Row(Operator):
    """`Row(X, i)`: row i, as a column. `Row(X, i, "x")` is the same, written x_i."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        return args[0].shape[1], sp.S.One


class Member(_LikeBody):
    """`Member(x, i)`: one of a family of vectors or matrices. The `MatrixSymbol` x has the shape of one member."""

    @property
    def indices(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[1:])


class Basis(Operator):
    """`Basis(n, i)`: the column of length n with a one in place i."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        return args[0], sp.S.One


ENTRY = sp.Symbol(r"\square", real=True)


class Entrywise(_LikeBody):
    """`Entrywise(M, Lambda(ENTRY, f(ENTRY)))`: one function or power of each entry. `build.entrywise` makes these."""

    @property
    def function(self) -> sp.Lambda:
        return self.args[1]


class Softmax(_LikeBody):
    """`Softmax(v)`."""


class Diag(Operator):
    """`Diag(v)` is the matrix with v on its diagonal; `Diag(A)` is the diagonal of A, as a column."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        rows, columns = shape_of(args[0])
        return rows, rows if columns == 1 else sp.S.One


class MatrixSum(Binder, _LikeBody):
    """A sum of vectors or matrices, which SymPy's `Sum` would take for a scalar."""


class Stack(Binder):
    """The column of scalar bodies, or the matrix whose rows are the bodies (each 1 x d)."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        _, low, high = args[1]
        rows, columns = shape_of(args[0])
        return (high - low + 1) * rows, columns


class Largest(Binder, _Real):
    """`Largest(x[i], (i, 1, n))`."""


class Smallest(Binder, _Real):
    """`Smallest(x[i], (i, 1, n))`."""


class Median(_Real):
    """`Median(values)` or `Median(values, weights)`, of columns."""


class Eigenvector(Operator):
    """`Eigenvector(A, B, side)`: the v with v^T B v = 1 that makes v^T A v largest (side 1) or smallest (-1)."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        return shape_of(args[0])[0], sp.S.One


# Probability. A symbol does not say whether it is random: the context does.


class Expectation(_LikeBody, _Real):
    """`Expectation(body)`."""


class Variance(_Real):
    """`Variance(body)`; of a vector, its covariance matrix."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        return shape_of(args[0])[0], shape_of(args[0])[0]


class Covariance(_Real):
    """`Covariance(left, right)`."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        return shape_of(args[0])[0], shape_of(args[1])[0]


class Probability(_Real):
    """`Probability(condition)`."""

    is_nonnegative = True


class Indicator(_Real):
    """`Indicator(condition)`."""

    is_nonnegative = True


class _HasName(Operator):
    @property
    def name(self) -> str:
        return str(self.args[0].name)


class Law(_HasName):
    """`Law("normal", mean, variance)`."""


class Density(_HasName, _Real):
    """`Density("normal", point, mean, variance)`."""


# Calculus


class _OverVariables(Operator):
    @property
    def variables(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[1:])


class Partial(_OverVariables):
    """`Partial(body, *variables)`: a derivative not yet taken, in each variable in turn, such as w or sigma**2.

    A gradient is a column, a Jacobian has a row for each output, and a derivative in a matrix has its shape.
    """

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        shape = shape_of(args[0])
        for variable in filter(is_matrix, args[1:]):
            shape = shape_of(variable) if shape == SCALAR else (shape[0], variable.shape[0])
        return shape


class At(_LikeBody):
    """`At(body, variable, value)`: the body with the variable set to the value."""


class Optimum(_OverVariables):
    """`Optimum(body, *variables)`, which binds the variables."""

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return set(self.body.free_symbols).difference(*[variable.free_symbols for variable in self.variables])


class Maximum(Optimum):
    """`Maximum(body, *variables)`: the largest value."""


class Minimum(Optimum):
    """`Minimum(body, *variables)`: the smallest value."""


class Optimiser(Optimum):
    """The place of an optimum. With one variable it has that variable's shape."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        return shape_of(args[1]) if len(args) == 2 else SCALAR


class ArgMax(Optimiser):
    """`ArgMax(body, *variables)`."""


class ArgMin(Optimiser):
    """`ArgMin(body, *variables)`."""


class Call(_LikeBody):
    """`Call(head, *arguments)`: a named function's value. The head is a symbol with the value's shape and signs."""

    @property
    def arguments(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[1:])

    def _eval_is_positive(self) -> bool | None:
        return self.body.is_positive or None

    def _eval_is_real(self) -> bool | None:
        return self.body.is_real or None


class Sigmoid(sp.Function):
    is_positive = True

    def definition(self) -> sp.Expr:
        return 1 / (1 + sp.exp(-self.args[0]))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * (1 - self)


class SpeltSigmoid(Sigmoid):
    """Printed as a word, for a page on which the letter sigma means something else."""


class Softplus(sp.Function):
    is_positive = True

    def definition(self) -> sp.Expr:
        return sp.log(1 + sp.exp(self.args[0]))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Sigmoid(self.args[0])


class Relu(sp.Function):
    is_nonnegative = True

    def definition(self) -> sp.Expr:
        return (self.args[0] + sp.Abs(self.args[0])) / 2

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return UnitStep(self.args[0])


class UnitStep(sp.Function):
    """The indicator that its argument is positive, as a function, so that it can be taken entry by entry."""

    is_nonnegative = True

    def definition(self) -> sp.Expr:
        return (sp.sign(self.args[0]) + sp.sign(self.args[0]) ** 2) / 2


class NormalCdf(sp.Function):
    is_positive = True

    def definition(self) -> sp.Expr:
        return (1 + sp.erf(self.args[0] / sp.sqrt(2))) / 2

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)


# Written forms, which SymPy would reorder or evaluate. `build.plain` removes them.


class Written(Operator):
    """A node that only fixes how an expression is printed."""


class Group(Written, _LikeBody):
    """`Group(body)`: kept whole, in brackets wherever it needs them."""


class Terms(Written, _LikeBody):
    """`Terms(a, -b, c)`: a sum in this order, with nothing collected."""


class Factors(Written):
    """`Factors(1 / n, total)`: a product in this order, with nothing cancelled."""

    @staticmethod
    def shape_from(*args: Any) -> Shape:
        matrices = [arg for arg in args if is_matrix(arg)]
        return (matrices[0].shape[0], matrices[-1].shape[1]) if matrices else SCALAR


class Quotient(Written, _LikeBody):
    """`Quotient(top, bottom)`: a fraction, with nothing cancelled."""
