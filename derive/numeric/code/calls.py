"""The functions of NumPy, SciPy and `math` that have a notation: one rule each, under the function's name."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import nodes, tex
from derive.algebra.tex import Tex
from derive.numeric.code import values
from derive.numeric.code.notation import (
    ONE,
    ONES,
    ZEROS,
    LaidOut,
    builtin,
    function,
    inverse,
    minus,
    plus,
    times,
    transposed,
)
from derive.numeric.code.values import (
    CannotShow,
    ShapeMismatch,
    Sizes,
    Traced,
    arithmetic,
    constant,
    entrywise,
    from_entries,
    from_whole,
    plain,
    whole_of,
)

# A rule gets the sizes, what the call returned, and the call's own arguments.
Rule = Callable[..., Any]
_sqrt, _exp, _log = (partial(builtin, name) for name in ("sqrt", "exp", "log"))


def _each(make: Callable[..., ast.expr]) -> Rule:
    return lambda sizes, data, *operands: entrywise(data, make, *map(constant, operands))


def _operator(op: ast.operator, *fixed: int) -> Rule:
    return lambda sizes, data, *operands: arithmetic(op, *map(constant, (*operands, *fixed)))


def _reduction(command: str) -> Rule:
    def rule(sizes: Sizes, data: Any, value: Traced, axis: Any = None, *, keepdims: bool = False) -> Traced:
        if not value.ndim:
            raise ShapeMismatch("a number has nothing to sum over")
        axes = range(value.ndim) if axis is None else sorted(np.atleast_1d(plain(axis)) % value.ndim)

        def entry(*kept: ast.expr) -> ast.expr:
            def nest(indices: tuple[ast.expr, ...], rest: tuple[ast.expr, ...]) -> ast.expr:
                if len(indices) == value.ndim:
                    return value.entry(*indices)
                if len(indices) not in axes:
                    return nest((*indices, rest[0]), rest[1:])
                return sizes.over(command, value.shape[len(indices)], lambda i: nest((*indices, i), rest[keepdims:]))

            return nest((), kept)

        whole = None
        if command == "sum" and value.ndim == 2 and len(axes) == 1 and value.whole is not None and np.size(data) > 1:
            whole = times(value.whole if axes[0] else transposed(value.whole), ONES)
            whole = times(transposed(ONES), value.whole) if keepdims and not axes[0] else whole
        return from_entries(data, entry, whole)

    return rule


def _total(sizes: Sizes, value: Traced, axis: Any, keepdims: bool) -> Traced:
    data = np.sum(value.data, axis=plain(axis), keepdims=keepdims)
    total: Traced = _reduction("sum")(sizes, data, value, axis, keepdims=keepdims)
    return total


def _count(sizes: Sizes, value: Traced, axis: Any = None) -> Traced:
    lengths = value.shape if axis is None else [value.shape[place] for place in np.atleast_1d(plain(axis))]
    count, *others = [sizes.of(length) for length in lengths if length != 1] or [constant(1)]
    for other in others:
        count = arithmetic(ast.Mult(), count, other)
    return count


def _mean(sizes: Sizes, data: Any, value: Traced, axis: Any = None, *, keepdims: bool = False, ddof: Any = 0) -> Traced:
    count = _count(sizes, value, axis)
    count = arithmetic(ast.Sub(), count, constant(ddof)) if plain(ddof) else count
    return arithmetic(ast.Mult(), arithmetic(ast.Div(), constant(1), count), _total(sizes, value, axis, keepdims))


def _var(sizes: Sizes, data: Any, value: Traced, axis: Any = None, *, keepdims: bool = False, ddof: Any = 0) -> Traced:
    deviations = arithmetic(ast.Sub(), value, _mean(sizes, None, value, axis, keepdims=value.ndim > 1))
    return _mean(sizes, None, arithmetic(ast.Pow(), deviations, constant(2)), axis, keepdims=keepdims, ddof=ddof)


def _std(sizes: Sizes, data: Any, *arguments: Any, **options: Any) -> Traced:
    return entrywise(data, _sqrt, _var(sizes, None, *arguments, **options))


def _cov(
    sizes: Sizes, data: Any, value: Traced, *, rowvar: bool = True, bias: bool = False, ddof: Any = None
) -> Traced:
    rows = values.transpose(value) if rowvar else value
    centred = arithmetic(ast.Sub(), rows, _mean(sizes, None, rows, 0))
    count = sizes.of(rows.shape[0] - (int(not bias) if ddof is None else plain(ddof)))
    return arithmetic(ast.Div(), values.product(sizes, values.transpose(centred), centred), count)


def _average(sizes: Sizes, data: Any, value: Traced, axis: Any = None, weights: Traced | None = None) -> Traced:
    if weights is None:
        return _mean(sizes, data, value, axis)
    weighted = _total(sizes, arithmetic(ast.Mult(), weights, value), axis, False)
    return arithmetic(ast.Div(), weighted, _total(sizes, weights, None, False))


def _norm(sizes: Sizes, data: Any, value: Traced, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Traced:
    order = plain(ord)
    if not value.ndim:
        raise ShapeMismatch("a number has no norm")
    if value.whole is not None and not np.ndim(data) and (value.ndim == 1 or order in (None, "fro")):
        mark = "F" if value.ndim == 2 else {None: "", 2: "", np.inf: r"\infty"}.get(order, str(order))
        return from_whole(data, LaidOut(partial(tex.norm, order=Tex(mark) if mark else None), value.whole))
    if order not in (None, 2, "fro"):
        raise CannotShow("it takes a norm that has no notation here")
    squares = _total(sizes, arithmetic(ast.Pow(), value, constant(2)), axis, keepdims)
    return entrywise(data, _sqrt, squares)


def _pseudo_inverse(design: Traced) -> ast.expr:
    X = whole_of(design)
    return times(inverse(times(transposed(X), X)), transposed(X))


def _matrix(make: Callable[..., ast.expr]) -> Rule:
    return lambda sizes, data, *operands: from_whole(data, make(*map(whole_of, operands)))


def _slogdet(sizes: Sizes, data: Any, matrix: Traced) -> tuple[Traced, Traced]:
    determinant = function(sp.Determinant, whole_of(matrix))
    sign, size = function(sp.sign, determinant), _log(LaidOut(tex.absolute, determinant))
    return from_whole(data[0], sign), from_whole(data[1], size)


def _filled(number: int) -> Rule:
    def rule(sizes: Sizes, data: Any, shape: Any, dtype: Any = None) -> Traced:
        whole = {0: ZEROS, 1: ONES if np.ndim(data) == 1 else None}[number]
        return from_entries(data, lambda *indices: ast.Constant(number), whole)

    return rule


def _dot(sizes: Sizes, data: Any, left: Traced, right: Traced) -> Traced:
    return values.product(sizes, left, right)


def _outer(sizes: Sizes, data: Any, left: Traced, right: Traced) -> Traced:
    column, row = values.reshaped(left, left.data[:, None]), values.reshaped(right, right.data[None, :])
    return values.product(sizes, column, row)


def _columns(sizes: Sizes, data: Any, parts: Any) -> Traced:
    return from_whole(data, LaidOut(lambda *cells: tex.matrix([cells]), *map(whole_of, parts)))


def _extreme(name: str, kind: type) -> Rule:
    """Python's own max and min, which take several numbers or one array; NumPy's take an axis."""
    pair = _each(partial(function, kind))

    def rule(sizes: Sizes, data: Any, first: Traced, *others: Any, **options: Any) -> Any:
        return (pair if others and not first.ndim else _reduction(name))(sizes, data, first, *others, **options)

    return rule


def _log_sum_exp(sizes: Sizes, data: Any, value: Traced, axis: Any = None, *, keepdims: bool = False) -> Traced:
    powers = entrywise(np.exp(value.data), _exp, value)
    return entrywise(data, _log, _total(sizes, powers, axis, keepdims))


def _softmax(sizes: Sizes, data: Any, value: Traced, axis: Any = None) -> Traced:
    powers = entrywise(np.exp(value.data), _exp, value)
    return arithmetic(ast.Div(), powers, _total(sizes, powers, axis, value.ndim > 1))


def _same(sizes: Sizes, data: Any, value: Any, *options: Any, **named: Any) -> Traced:
    """For a conversion or reshaping that keeps the entries as they are."""
    if not isinstance(value, Traced) or not np.array_equal(np.ravel(data), np.ravel(value.data), equal_nan=True):
        raise CannotShow("it builds an array by hand, or rounds one")
    return values.reshaped(value, data)


def cases(test: ast.expr, yes: ast.expr, no: ast.expr) -> ast.expr:
    if not (isinstance(test, LaidOut) and test.layout is tex.indicator):
        raise CannotShow("it branches on something other than a comparison")
    return LaidOut(lambda a, when, b: tex.cases([(a, when), (b, None)]), yes, test.operands[0], no)


_BUILTINS = "exp log log2 log10 sqrt sin cos tan sinh cosh tanh arcsin arccos arctan asin acos atan floor ceil gamma"
_UNCHANGED = "asarray array asanyarray astype copy float ravel flatten squeeze reshape item atleast_1d expand_dims"

RULES: dict[str, Rule] = {
    **{name: _each(partial(builtin, name)) for name in _BUILTINS.split()},
    **dict.fromkeys(_UNCHANGED.split(), _same),
    **dict.fromkeys(("abs", "fabs", "absolute"), _each(partial(LaidOut, tex.absolute))),
    "sign": _each(partial(function, sp.sign)),
    "erf": _each(partial(function, sp.erf)),
    "factorial": _each(partial(LaidOut, tex.factorial)),
    "comb": _each(partial(LaidOut, tex.binomial)),
    "log1p": _each(lambda x: _log(plus(ONE, x))),
    "expm1": _each(lambda x: ast.BinOp(_exp(x), ast.Sub(), ONE)),
    "expit": _each(lambda x: ast.BinOp(ONE, ast.Div(), plus(ONE, _exp(minus(x))))),
    "logaddexp": _each(lambda a, b: _log(plus(_exp(a), _exp(b)))),
    **dict.fromkeys(("gammaln", "lgamma"), _each(partial(function, sp.loggamma))),
    "maximum": _each(partial(function, sp.Max)),
    "minimum": _each(partial(function, sp.Min)),
    "where": _each(cases),
    "add": _operator(ast.Add()),
    "subtract": _operator(ast.Sub()),
    "multiply": _operator(ast.Mult()),
    "divide": _operator(ast.Div()),
    **dict.fromkeys(("power", "pow"), _operator(ast.Pow())),
    "square": _operator(ast.Pow(), 2),
    **dict.fromkeys(("sum", "fsum"), _reduction("sum")),
    "prod": _reduction("prod"),
    **dict.fromkeys(("max", "amax"), _extreme("max", sp.Max)),
    **dict.fromkeys(("min", "amin"), _extreme("min", sp.Min)),
    "mean": _mean,
    "average": _average,
    "var": _var,
    "std": _std,
    "cov": _cov,
    "norm": _norm,
    "softmax": _softmax,
    "logsumexp": _log_sum_exp,
    "len": lambda sizes, data, value: sizes.of(data),
    "size": lambda sizes, data, value: _count(sizes, value),
    "shape": lambda sizes, data, value: tuple(map(sizes.of, data)),
    **dict.fromkeys(("dot", "matmul", "inner", "vdot"), _dot),
    "outer": _outer,
    **dict.fromkeys(("transpose", "T"), lambda sizes, data, value: values.transpose(value)),
    "inv": _matrix(inverse),
    "solve": lambda sizes, data, matrix, right, **hints: values.product(
        sizes, from_whole(np.linalg.inv(matrix.data), inverse(whole_of(matrix))), right
    ),
    "pinv": lambda sizes, data, design: from_whole(data, _pseudo_inverse(design)),
    "lstsq": lambda sizes, data, design, target, **hints: (
        values.product(sizes, from_whole(np.linalg.pinv(design.data), _pseudo_inverse(design)), target),
        *data[1:],
    ),
    "det": _matrix(partial(function, sp.Determinant)),
    "slogdet": _slogdet,
    "trace": _matrix(partial(function, sp.Trace)),
    **dict.fromkeys(("diag", "diagonal"), _matrix(partial(function, nodes.Diag))),
    "matrix_power": _matrix(lambda base, k: ast.BinOp(base, ast.Pow(), k)),
    **dict.fromkeys(("eye", "identity"), lambda sizes, data, size: from_whole(data, ast.Name("I"))),
    **dict.fromkeys(("ones", "ones_like"), _filled(1)),
    **dict.fromkeys(("zeros", "zeros_like"), _filled(0)),
    "column_stack": _columns,
}
