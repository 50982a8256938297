"""The syntax trees that `codegen` prints: Python's own, with two more nodes for the notation that Python lacks."""

import ast
from collections.abc import Callable
from functools import partial

from derive.algebra import tex
from derive.algebra.printer import FUNCTION_NAMES
from derive.algebra.spelling import spell
from derive.algebra.tex import Tex
from derive.numeric.inputs import python_name, respelled

SQUARED = "^2"  # ends the symbol of an argument such as sigma2
ONE = ast.Constant(1)
ZEROS, ONES = ast.Name(r"\mathbf{0}"), ast.Name(r"\mathbf{1}")


class Index(ast.expr):
    """An index, which gets its letter when it is printed."""

    _fields = ()


class LaidOut(ast.expr):
    """A layout from `algebra.tex`, applied to operands. `binds` is the index that it introduces, as a sum does."""

    _fields = ()

    def __init__(self, layout: Callable[..., Tex], *operands: ast.expr, binds: Index | None = None) -> None:
        super().__init__()
        self.layout, self.operands, self.binds = layout, operands, binds


def symbol(name: str) -> str:
    """LaTeX for a Python name: mu_hat, x0, lam, y_true."""
    if name in ("sigma2", "sigma_sq", "sigma_squared"):
        return r"\sigma" + SQUARED
    head, bar, marks = python_name(name).strip("_").partition("_")
    head = {"lambda_": "lambda", "eps": "epsilon"}.get(respelled(head, ["lambda_"]), head)
    return spell(head + bar + marks, upright_label=True)


def number(value: float) -> ast.expr:
    return minus(ast.Constant(-value)) if value < 0 else ast.Constant(value)


def minus(node: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.USub(), node)


def plus(left: ast.expr, right: ast.expr) -> ast.expr:
    return ast.BinOp(left, ast.Add(), right)


def times(left: ast.expr, right: ast.expr) -> ast.expr:
    return ast.BinOp(left, ast.Mult(), right)


def shifted(node: ast.expr, by: int) -> ast.expr:
    """An index plus a number, with the numbers added up."""
    match node:
        case ast.Constant(int() as value):
            return number(value + by)
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, ast.Constant(int() as value)):
            return shifted(left, by + (value if isinstance(op, ast.Add) else -value))
    return ast.BinOp(node, ast.Add() if by > 0 else ast.Sub(), ast.Constant(abs(by))) if by else node


def transposed(node: ast.expr) -> ast.expr:
    if isinstance(node, LaidOut) and node.layout is tex.transposed:
        return node.operands[0]
    return LaidOut(tex.transposed, node)


def inverse(matrix: ast.expr) -> ast.expr:
    return ast.BinOp(matrix, ast.Pow(), number(-1))


def builtin(name: str, operand: ast.expr) -> ast.expr:
    """A call of a function in latexify-py's table, by its Python name."""
    return ast.Call(ast.Name(name), [operand], [])


def function(kind: type, *operands: ast.expr) -> ast.expr:
    """A call of a function in the printer's table, by its SymPy class."""
    return LaidOut(lambda *pieces: tex.apply(FUNCTION_NAMES[kind], *[piece.text for piece in pieces]), *operands)


def repeated(sign: str, index: Index, low: ast.expr, high: ast.expr, body: ast.expr) -> ast.expr:
    """A sum or a product, as `sign` says."""
    return LaidOut(partial(tex.repeated, sign), index, low, high, body, binds=index)
