"""Making and taking apart expressions, whether they are scalars or matrices."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from itertools import chain, count
from typing import Any, TypeVar

import sympy as sp

from derive.algebra import nodes
from derive.algebra.nodes import ENTRY, SCALAR, Shape, is_matrix, shape_of

Limits = tuple[sp.Symbol, sp.Expr | int, sp.Expr | int]
BINDERS = (sp.Sum, sp.Product, nodes.Binder)
_THIRD_FACTOR = sp.Dummy()
_Rule = TypeVar("_Rule")


def vector(name: str, length: sp.Expr | int) -> sp.MatrixSymbol:
    return sp.MatrixSymbol(name, length, 1)


def index(name: str) -> sp.Symbol:
    """A size or an index."""
    return sp.Symbol(name, integer=True, positive=True)


def fresh_index(*exprs: sp.Basic) -> sp.Symbol:
    """An index whose name occurs in none of the expressions."""
    taken = {symbol.name for expr in exprs for symbol in expr.atoms(sp.Symbol, sp.MatrixSymbol)}
    names = chain("ijklmrst", (f"i_{{{number}}}" for number in count(1)))
    return index(next(name for name in names if name not in taken))


def zero(shape: Shape) -> sp.Expr:
    return sp.S.Zero if shape == SCALAR else sp.ZeroMatrix(*shape)


def is_zero(expr: sp.Expr) -> bool:
    return expr is sp.S.Zero or isinstance(expr, sp.ZeroMatrix)


def ones(shape: Shape) -> sp.Expr:
    return times(nodes.Ones(shape[0]) if shape[0] != 1 else 1, transpose(nodes.Ones(shape[1])) if shape[1] != 1 else 1)


def terms_of(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    return tuple(expr.args) if isinstance(expr, sp.Add | nodes.Terms) else (expr,)


def factors_of(expr: sp.Expr) -> tuple[sp.Expr, list[sp.Expr]]:
    """The scalar coefficient of a product, and its matrices in order."""
    if not isinstance(expr, sp.MatMul):
        return (sp.S.One, [expr]) if is_matrix(expr) else (expr, [])
    parts = [factors_of(arg) for arg in expr.args]
    scalars = [scalar for scalar, _ in parts if scalar != 1]
    coefficient = _undistributed(scalars) if len(scalars) > 1 else sp.Mul(*scalars)
    return coefficient, [matrix for _, matrices in parts for matrix in matrices]


def plus(*terms: sp.Expr) -> sp.Expr:
    """The sum of scalars or matrices, with like terms collected."""
    if not any(map(is_matrix, terms)):
        return sp.Add(*terms)
    collected: dict[tuple[sp.Expr, ...], sp.Expr] = {}
    for term in chain.from_iterable(term.args if isinstance(term, sp.MatAdd) else [term] for term in terms):
        if not is_zero(term):
            scalar, matrices = factors_of(term)
            collected[tuple(matrices)] = collected.get(tuple(matrices), 0) + scalar
    kept = [times(scalar, *matrices) for matrices, scalar in collected.items() if scalar != 0]
    if len(kept) > 1:
        return sp.MatAdd(*sorted(kept, key=sp.default_sort_key))
    return kept[0] if kept else zero(shape_of(next(filter(is_matrix, terms))))


def times(*factors: sp.Expr | int) -> sp.Expr:
    """The product of scalars and matrices.

    Unlike `*`, it distributes nothing and cancels no inverse, and any run of factors that is 1 x 1 becomes a `Scalar`.
    """
    scalars: list[sp.Expr] = []
    run: list[sp.Expr] = []
    for factor in factors:
        scalar, matrices = factors_of(sp.sympify(factor, strict=True))
        scalars.append(scalar)
        for matrix in matrices:
            if run and run[-1].shape[1] != matrix.shape[0] and 1 in (run[-1].shape[1], matrix.shape[0]):
                raise ValueError(f"cannot multiply shapes {run[-1].shape} and {matrix.shape}")
            run.append(matrix)
            rows = [place for place, part in enumerate(run) if part.shape[0] == 1]
            if matrix.shape[1] == 1 and rows:
                scalars.append(_inner(run[rows[-1] :]))
                del run[rows[-1] :]
    coefficient = _undistributed(scalars)
    return _matrix_product(coefficient, run) if run else coefficient


def separate(term: sp.Expr, varies: Callable[[sp.Expr], bool]) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """Split a product into its fixed factors on the left, those that vary, and its fixed matrices on the right."""
    coefficient, matrices = factors_of(term)
    scalars = sp.Mul.make_args(coefficient)
    moving = [place for place, matrix in enumerate(matrices) if varies(matrix)]
    start, stop = (moving[0], moving[-1] + 1) if moving else (len(matrices), len(matrices))
    return (
        times(*[scalar for scalar in scalars if not varies(scalar)], *matrices[:start]),
        times(*filter(varies, scalars), *matrices[start:stop]),
        times(*matrices[stop:]),
    )


def _undistributed(scalars: list[sp.Expr]) -> sp.Expr:
    """The product, kept factored. SymPy would turn 2 (x + y) into 2x + 2y, but not beside a third factor."""
    product = sp.Mul(*scalars, _THIRD_FACTOR)
    return sp.Mul(*[factor for factor in sp.Mul.make_args(product) if factor != _THIRD_FACTOR], evaluate=False)


def _inner(run: list[sp.Expr]) -> sp.Expr:
    if any(map(is_zero, run)):
        return sp.S.Zero
    return nodes.Scalar(_matrix_product(sp.S.One, run))


def _matrix_product(coefficient: sp.Expr, run: list[sp.Expr]) -> sp.Expr:
    if coefficient == 0 or any(map(is_zero, run)):
        return sp.ZeroMatrix(run[0].shape[0], run[-1].shape[1])
    run = [matrix for matrix in run if not isinstance(matrix, sp.Identity)] or run[:1]
    parts = run if coefficient == 1 else [coefficient, *run]
    return sp.MatMul(*parts) if len(parts) > 1 else parts[0]


def transpose(expr: sp.Expr) -> sp.Expr:
    """The transpose: a product is reversed, but a sum stays whole."""
    if not is_matrix(expr) or isinstance(expr, sp.Identity) or isinstance(expr, nodes.Diag) and expr.shape[1] != 1:
        return expr
    if isinstance(expr, sp.Transpose | sp.ZeroMatrix):
        return expr.arg if isinstance(expr, sp.Transpose) else expr.T
    if isinstance(expr, sp.MatMul):
        scalar, matrices = factors_of(expr)
        return times(scalar, *map(transpose, reversed(matrices)))
    return sp.Transpose(expr)


def push_transpose(matrix: sp.Expr, symmetric: Collection[sp.Expr]) -> sp.Expr:
    """The transpose, moved down to the symbols and dropped from those that are `symmetric`."""
    push = partial(push_transpose, symmetric=symmetric)
    if (matrix.body if isinstance(matrix, nodes.Member) else matrix) in symmetric:
        return matrix
    match matrix:
        case sp.MatAdd():
            return plus(*map(push, matrix.args))
        case sp.MatMul():
            return times(*map(push, reversed(matrix.args)))
        case sp.Inverse():
            return sp.Inverse(push(matrix.arg))
        case sp.BlockMatrix():
            return sp.BlockMatrix([list(map(push, row)) for row in matrix.blocks.T.tolist()])
        case sp.MatPow() | nodes.MatrixSum() if is_symmetric(matrix.args[0], symmetric):
            return matrix
    return transpose(matrix)


def is_symmetric(matrix: sp.Expr, symmetric: Collection[sp.Expr]) -> bool:
    """Whether the form of the matrix shows it to be symmetric, given those that are declared so."""
    once = push_transpose(matrix, symmetric)
    return bool(once == push_transpose(once, symmetric))


def power_as_product(power: sp.MatPow) -> sp.Expr:
    """A whole power of a matrix as a product of copies of the matrix, or of its inverse."""
    factor = power.base if power.exp > 0 else sp.Inverse(power.base)
    return times(sp.Identity(power.shape[0]), *[factor] * abs(power.exp))


def dot(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    return times(transpose(left), right)


def hadamard(*factors: sp.Expr) -> sp.Expr:
    """The product entry by entry."""
    scalars: list[sp.Expr] = []
    kept: list[sp.Expr] = []
    for factor in factors:
        scalar, matrices = factors_of(factor)
        scalars.append(scalar)
        if matrices:
            matrix = times(*matrices)
            kept += matrix.args if isinstance(matrix, sp.HadamardProduct) else [matrix]
    if any(map(is_zero, kept)):
        return zero(shape_of(kept[0]))
    kept = [matrix for matrix in kept if matrix != ones(shape_of(matrix))] or kept[:1]
    return times(*scalars, *([sp.HadamardProduct(*kept)] if len(kept) > 1 else kept))


def entrywise(function: Callable[[sp.Expr], sp.Expr], matrix: sp.Expr) -> sp.Expr:
    """A scalar function of each entry."""
    return lift(function(ENTRY), {ENTRY: matrix}) if is_matrix(matrix) else function(matrix)


def lift(expr: sp.Expr, matrices: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """Turn a scalar formula in entries into one in their matrices, applied entry by entry.

    `matrices` maps each entry to its matrix. Raises `ValueError` if a function has two arguments that vary.
    """
    if expr in matrices:
        return matrices[expr]
    varying = [arg for arg in expr.args if arg.has(*matrices)]
    if not varying:
        return times(expr, ones(shape_of(next(iter(matrices.values())))))
    if isinstance(expr, sp.Add):
        return plus(*[lift(arg, matrices) for arg in expr.args])
    if isinstance(expr, sp.Mul):
        return hadamard(*[lift(arg, matrices) if arg in varying else arg for arg in expr.args])
    if len(varying) > 1 or not isinstance(expr, sp.Pow | sp.Function | sp.Max | sp.Min):
        raise ValueError(f"{type(expr).__name__} cannot be taken entry by entry here")
    outer = expr.func(*[ENTRY if arg in varying else arg for arg in expr.args])
    return nodes.Entrywise(lift(varying[0], matrices), sp.Lambda(ENTRY, outer))


def summation(body: sp.Expr, limits: Limits) -> sp.Expr:
    """The sum of scalars, vectors or matrices."""
    if is_zero(body):
        return body
    return nodes.MatrixSum(body, tuple(limits)) if is_matrix(body) else sp.Sum(body, tuple(limits))


def unbind(expr: sp.Expr) -> tuple[sp.Expr, sp.Tuple]:
    """The body and the limits of the outermost sum or product, which SymPy merges with those inside it."""
    *inner, outer = expr.limits
    return (expr.func(expr.function, *inner) if inner else expr.function), outer


def unbind_avoiding(expr: sp.Expr, *others: sp.Expr) -> tuple[sp.Expr, sp.Tuple]:
    """`unbind`, with the index renamed if it occurs in `others`, which can then move inside without capture."""
    body, (bound, low, high) = unbind(expr)
    if any(other.has(bound) for other in others):
        renamed = fresh_index(expr, *others)
        body, bound = substitute(body, {bound: renamed}), renamed
    return body, sp.Tuple(bound, low, high)


def rebuild(expr: sp.Basic, args: Iterable[sp.Basic]) -> sp.Basic:
    """A node of the same kind with other arguments. Matrix sums and products go through `plus` and `times`."""
    parts = tuple(args)
    if isinstance(expr, sp.core.relational.Relational):
        return expr.func(*parts, evaluate=False)
    if isinstance(expr, sp.MatAdd):
        return plus(*parts)
    if isinstance(expr, sp.MatMul | nodes.Scalar):
        return times(*parts)
    if isinstance(expr, sp.MatPow) and not is_matrix(parts[0]):  # a 1 x 1 product has become a scalar
        return sp.Pow(parts[0], expr.exp if isinstance(expr, sp.Inverse) else parts[1])
    return expr if parts == expr.args else expr.func(*parts)


def children(expr: sp.Basic) -> tuple[sp.Basic, ...]:
    """The subexpressions. The name and the sizes inside a symbol do not count."""
    return () if isinstance(expr, sp.MatrixSymbol | sp.IndexedBase) else tuple(expr.args)


def rule_for(expr: sp.Basic, rules: Mapping[type, _Rule]) -> _Rule | None:
    """The table's entry for the nearest class of the expression, in method resolution order."""
    return next((rules[kind] for kind in type(expr).__mro__ if kind in rules), None)


def bottom_up(expr: sp.Basic, change: Callable[[sp.Basic], sp.Basic]) -> sp.Basic:
    """Apply `change` to every node, innermost first."""
    parts = [bottom_up(arg, change) for arg in children(expr)]
    return change(rebuild(expr, parts) if parts else expr)


_UNWRITTEN: dict[type, Any] = {
    nodes.Group: lambda body: body,
    nodes.Terms: plus,
    nodes.Factors: times,
    nodes.Quotient: lambda top, bottom: times(1 / bottom, top),
}


def plain(expr: sp.Basic) -> sp.Basic:
    """The same value without its `Written` nodes, evaluated as SymPy would."""

    def unwrite(node: sp.Basic) -> sp.Basic:
        if isinstance(node, nodes.Written):
            node = next(make for kind, make in _UNWRITTEN.items() if isinstance(node, kind))(*node.args)
        if isinstance(node, sp.Add | sp.Mul | sp.Pow | sp.Function) and not is_matrix(node):
            return node.func(*node.args)
        return node

    return bottom_up(expr, unwrite)


def substitute(expr: sp.Basic, values: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """Replace subexpressions, all at once. Unlike `subs`, it never captures an index or replaces a bound one."""
    if expr in values:
        return sp.sympify(values[expr], strict=True)
    if isinstance(expr, BINDERS):
        body, (bound, low, high) = unbind(expr)
        inner = {old: sp.sympify(new, strict=True) for old, new in values.items() if bound not in old.free_symbols}
        if any(bound in new.free_symbols and body.has(old) for old, new in inner.items()):
            renamed = fresh_index(expr, *inner.values())
            body, bound = substitute(body, {bound: renamed}), renamed
        return expr.func(substitute(body, inner), (bound, substitute(low, values), substitute(high, values)))
    parts = tuple(substitute(arg, values) for arg in children(expr))
    return expr if parts == children(expr) else rebuild(expr, parts)
