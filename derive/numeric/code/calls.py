"""The functions of NumPy, SciPy and `math` that have a notation: one rule each, under the function's name."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from derive.numeric.code import values
from derive.numeric.code.values import (
    ONES,
    CannotShow,
    Misfit,
    Sizes,
    Template,
    Value,
    arithmetic,
    constant,
    entrywise,
    from_entries,
    from_whole,
    plain,
    times,
    transposed,
    whole_of,
)

# A rule gets the sizes, what the call returned, and the call's own arguments.
Rule = Callable[..., Any]


def _apply(name: str, operand: ast.expr) -> ast.expr:
    """A call that latexify spells."""
    return ast.Call(ast.Name(name), [operand], [])


def _add(left: ast.expr, right: ast.expr, op: ast.operator | None = None) -> ast.expr:
    return ast.BinOp(left, op or ast.Add(), right)


def _each(make: Callable[..., ast.expr]) -> Rule:
    return lambda sizes, data, *operands: entrywise(data, make, *map(constant, operands))


def _operator(op: ast.operator, *fixed: int) -> Rule:
    return lambda sizes, data, *operands: arithmetic(op, *map(constant, (*operands, *fixed)))


def _reduction(command: str) -> Rule:
    def rule(sizes: Sizes, data: Any, value: Value, axis: Any = None, *, keepdims: bool = False) -> Value:
        if not value.ndim:
            raise Misfit("a number has nothing to sum over")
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


def _total(sizes: Sizes, value: Value, axis: Any, keepdims: bool) -> Value:
    data = np.sum(value.data, axis=plain(axis), keepdims=keepdims)
    total: Value = _reduction("sum")(sizes, data, value, axis, keepdims=keepdims)
    return total


def _count(sizes: Sizes, value: Value, axis: Any = None) -> Value:
    lengths = value.shape if axis is None else [value.shape[place] for place in np.atleast_1d(plain(axis))]
    count, *others = [sizes.of(length) for length in lengths if length != 1] or [constant(1)]
    for other in others:
        count = arithmetic(ast.Mult(), count, other)
    return count


def _mean(sizes: Sizes, data: Any, value: Value, axis: Any = None, *, keepdims: bool = False, ddof: Any = 0) -> Value:
    count = _count(sizes, value, axis)
    count = arithmetic(ast.Sub(), count, constant(ddof)) if plain(ddof) else count
    return arithmetic(ast.Mult(), arithmetic(ast.Div(), constant(1), count), _total(sizes, value, axis, keepdims))


def _var(sizes: Sizes, data: Any, value: Value, axis: Any = None, *, keepdims: bool = False, ddof: Any = 0) -> Value:
    deviations = arithmetic(ast.Sub(), value, _mean(sizes, None, value, axis, keepdims=value.ndim > 1))
    return _mean(sizes, None, arithmetic(ast.Pow(), deviations, constant(2)), axis, keepdims=keepdims, ddof=ddof)


def _std(sizes: Sizes, data: Any, *arguments: Any, **options: Any) -> Value:
    return entrywise(data, partial(_apply, "sqrt"), _var(sizes, None, *arguments, **options))


def _cov(sizes: Sizes, data: Any, value: Value, *, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Value:
    rows = values.transpose(value) if rowvar else value
    centred = arithmetic(ast.Sub(), rows, _mean(sizes, None, rows, 0))
    count = sizes.of(rows.shape[0] - (int(not bias) if ddof is None else plain(ddof)))
    return arithmetic(ast.Div(), values.product(sizes, values.transpose(centred), centred), count)


def _average(sizes: Sizes, data: Any, value: Value, axis: Any = None, weights: Value | None = None) -> Value:
    if weights is None:
        return _mean(sizes, data, value, axis)
    weighted = _total(sizes, arithmetic(ast.Mult(), weights, value), axis, False)
    return arithmetic(ast.Div(), weighted, _total(sizes, weights, None, False))


def _norm(sizes: Sizes, data: Any, value: Value, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Value:
    order = plain(ord)
    if not value.ndim:
        raise Misfit("a number has no norm")
    if value.whole is not None and not np.ndim(data) and (value.ndim == 1 or order in (None, "fro")):
        mark = (
            "_F"
            if value.ndim == 2
            else ""
            if order in (None, 2)
            else r"_\infty"
            if order == np.inf
            else f"_{{{order}}}"
        )
        return from_whole(data, Template(rf"\left\| # \right\|{mark}", value.whole))
    if order not in (None, 2, "fro"):
        raise CannotShow("it takes a norm that has no notation here")
    squares = _total(sizes, arithmetic(ast.Pow(), value, constant(2)), axis, keepdims)
    return entrywise(data, partial(_apply, "sqrt"), squares)


def _inverse(matrix: ast.expr) -> ast.expr:
    return Template("@^{-1}", matrix, kind="scripted")


def _pseudo_inverse(design: Value) -> ast.expr:
    X = whole_of(design)
    return times(_inverse(times(transposed(X), X)), transposed(X))


def _matrix(make: Callable[..., ast.expr]) -> Rule:
    return lambda sizes, data, *operands: from_whole(data, make(*map(whole_of, operands)))


def _slogdet(sizes: Sizes, data: Any, matrix: Value) -> tuple[Value, Value]:
    determinant = Template(r"\det(#)", whole_of(matrix))
    return from_whole(data[0], Template(r"\operatorname{sign}(#)", determinant)), from_whole(
        data[1], _apply("log", _apply("abs", determinant))
    )


def _filled(number: int) -> Rule:
    def rule(sizes: Sizes, data: Any, shape: Any, dtype: Any = None) -> Value:
        whole = {0: Template(r"\mathbf{0}"), 1: ONES if np.ndim(data) == 1 else None}[number]
        return from_entries(data, lambda *indices: Template(str(number)), whole)

    return rule


def _dot(sizes: Sizes, data: Any, left: Value, right: Value) -> Value:
    return values.product(sizes, left, right)


def _outer(sizes: Sizes, data: Any, left: Value, right: Value) -> Value:
    column, row = values.reshaped(left, left.data[:, None]), values.reshaped(right, right.data[None, :])
    return values.product(sizes, column, row)


def _columns(sizes: Sizes, data: Any, parts: Any) -> Value:
    row = " & ".join("#" * len(parts))
    return from_whole(data, Template(rf"\begin{{bmatrix}} {row} \end{{bmatrix}}", *map(whole_of, parts)))


def _extreme(name: str) -> Rule:
    """Python's own max and min, which take several numbers or one array; NumPy's take an axis."""
    pair = _each(lambda *operands: Template(rf"\{name}\left( {', '.join('#' * len(operands))} \right)", *operands))

    def rule(sizes: Sizes, data: Any, first: Value, *others: Any, **options: Any) -> Any:
        return (pair if others and not first.ndim else _reduction(name))(sizes, data, first, *others, **options)

    return rule


def _log_sum_exp(sizes: Sizes, data: Any, value: Value, axis: Any = None, *, keepdims: bool = False) -> Value:
    powers = entrywise(np.exp(value.data), partial(_apply, "exp"), value)
    return entrywise(data, partial(_apply, "log"), _total(sizes, powers, axis, keepdims))


def _softmax(sizes: Sizes, data: Any, value: Value, axis: Any = None) -> Value:
    powers = entrywise(np.exp(value.data), partial(_apply, "exp"), value)
    return arithmetic(ast.Div(), powers, _total(sizes, powers, axis, value.ndim > 1))


def _same(sizes: Sizes, data: Any, value: Any, *options: Any, **named: Any) -> Value:
    if not isinstance(value, Value) or not np.array_equal(np.ravel(data), np.ravel(value.data), equal_nan=True):
        raise CannotShow("it builds an array by hand, or rounds one")
    return values.reshaped(value, data)


_SPELLED = (
    "exp log log2 log10 sqrt abs fabs sin cos tan sinh cosh tanh arcsin arccos arctan asin acos atan floor ceil gamma"
)
_UNCHANGED = "asarray array asanyarray astype copy float ravel flatten squeeze reshape item atleast_1d expand_dims"
_ONE = Template("1")

RULES: dict[str, Rule] = {
    **{name: _each(partial(_apply, name)) for name in _SPELLED.split()},
    **dict.fromkeys(_UNCHANGED.split(), _same),
    "absolute": _each(partial(_apply, "abs")),
    "sign": _each(partial(Template, r"\operatorname{sign}(#)")),
    "erf": _each(partial(Template, r"\operatorname{erf}(#)")),
    "factorial": _each(partial(Template, "@!", kind="scripted")),
    "comb": _each(partial(Template, r"\binom{#}{#}")),
    "log1p": _each(lambda x: _apply("log", _add(_ONE, x))),
    "expm1": _each(lambda x: _add(_apply("exp", x), _ONE, ast.Sub())),
    "expit": _each(lambda x: ast.BinOp(_ONE, ast.Div(), _add(_ONE, _apply("exp", ast.UnaryOp(ast.USub(), x))))),
    "logaddexp": _each(lambda a, b: _apply("log", _add(_apply("exp", a), _apply("exp", b)))),
    **dict.fromkeys(("gammaln", "lgamma"), _each(lambda x: _apply("log", _apply("gamma", x)))),
    "maximum": _each(partial(Template, r"\max\left( #, # \right)")),
    "minimum": _each(partial(Template, r"\min\left( #, # \right)")),
    "where": _each(lambda test, yes, no: cases(test, yes, no)),
    "add": _operator(ast.Add()),
    "subtract": _operator(ast.Sub()),
    "multiply": _operator(ast.Mult()),
    "divide": _operator(ast.Div()),
    **dict.fromkeys(("power", "pow"), _operator(ast.Pow())),
    "square": _operator(ast.Pow(), 2),
    **dict.fromkeys(("sum", "fsum"), _reduction("sum")),
    "prod": _reduction("prod"),
    **dict.fromkeys(("max", "amax"), _extreme("max")),
    **dict.fromkeys(("min", "amin"), _extreme("min")),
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
    "inv": _matrix(_inverse),
    "solve": lambda sizes, data, matrix, right, **hints: values.product(
        sizes, from_whole(np.linalg.inv(matrix.data), _inverse(whole_of(matrix))), right
    ),
    "pinv": lambda sizes, data, design: from_whole(data, _pseudo_inverse(design)),
    "lstsq": lambda sizes, data, design, target, **hints: (
        values.product(sizes, from_whole(np.linalg.pinv(design.data), _pseudo_inverse(design)), target),
        *data[1:],
    ),
    "det": _matrix(partial(Template, r"\det(#)")),
    "slogdet": _slogdet,
    "trace": _matrix(partial(Template, r"\operatorname{tr}(#)")),
    **dict.fromkeys(("diag", "diagonal"), _matrix(partial(Template, r"\operatorname{diag}(#)"))),
    "matrix_power": _matrix(partial(Template, "@^{#}", kind="scripted")),
    **dict.fromkeys(("eye", "identity"), lambda sizes, data, size: from_whole(data, Template("I"))),
    **dict.fromkeys(("ones", "ones_like"), _filled(1)),
    **dict.fromkeys(("zeros", "zeros_like"), _filled(0)),
    "column_stack": _columns,
}


def cases(test: ast.expr, yes: ast.expr, no: ast.expr) -> ast.expr:
    if not (isinstance(test, Template) and test.template == INDICATOR):
        raise CannotShow("it branches on something other than a comparison")
    return Template(r"\begin{cases} # & \text{if } # \\ # & \text{otherwise} \end{cases}", yes, test.operands[0], no)


INDICATOR = r"\mathbf{1}\left[ # \right]"
