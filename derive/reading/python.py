"""Translate a formula typed as Python into keyboard maths. It is parsed, and never run."""

import ast
import re

from derive.reading.functions import function_named

_MODULES = re.compile(r"\b(?:np|numpy|math|sp|sympy|scipy|special|linalg|torch)\.(?=[a-z])")
_CALLS = {  # where Python's name or its usual meaning is not the reader's
    "gamma": "Gamma({})",
    "lgamma": "log(Gamma({}))",
    "gammaln": "log(Gamma({}))",
    "loggamma": "log(Gamma({}))",
    "beta": "B({})",
    "binomial": "binom({})",
    "log1p": "log(1 + {})",
    "maximum": "max({})",
    "minimum": "min({})",
    "Abs": "abs({})",
}
_SUM, _PRODUCT, _FACTOR, _ATOM = 1, 2, 3, 4  # precedences
# For each operator: its precedence, its form, and the precedence that each operand needs to go without brackets.
_OPERATIONS: dict[type, tuple[int, str, int, int]] = {
    ast.Add: (_SUM, "{} + {}", _SUM, _PRODUCT),
    ast.Sub: (_SUM, "{} - {}", _SUM, _PRODUCT),
    ast.Mult: (_PRODUCT, "{} * {}", _PRODUCT, _PRODUCT),
    ast.MatMult: (_PRODUCT, "{} * {}", _PRODUCT, _PRODUCT),
    ast.Div: (_FACTOR, r"\frac{{{}}}{{{}}}", 0, 0),
    ast.Pow: (_FACTOR, "{}^{{{}}}", _ATOM, 0),
}


class _NotPython(Exception):
    pass


def from_python(text: str, names: frozenset[str] = frozenset()) -> str:
    """The formula with Python's precedence made explicit. In any other text, only special functions are renamed.

    `names` are known to be symbols, so that `gamma(1 + x)` is a product where gamma is a parameter.
    """
    source = _MODULES.sub("", text)
    symbols = names | set(re.findall(r"\b(gamma|beta)\b(?!\()", source))
    try:
        if not re.search(r"\*|@", source) or "^" in source or len(source) > 2000:
            raise _NotPython
        return _written(ast.parse(re.sub(r"\blambda_?\b", "lam", source.strip()), mode="eval").body, symbols)[1]
    except (_NotPython, SyntaxError, ValueError, RecursionError, MemoryError):
        for name in {"gamma", "beta", "binomial"} - symbols:
            arguments = r"(?=\([^()]*,)" if name != "gamma" else r"(?=\()"
            source = re.sub(rf"(?<![\\\w{{]){name}{arguments}", _CALLS[name].partition("(")[0], source)
        return source


def _grouped(node: ast.expr, symbols: frozenset[str], level: int = 0) -> str:
    """The text of an expression, in brackets if its precedence is below `level`."""
    own, text = _written(node, symbols)
    return text if own >= level else f"({text})"


def _written(node: ast.expr, symbols: frozenset[str]) -> tuple[int, str]:
    """The precedence of an expression, and its text."""
    match node:
        case ast.Name(name) if not function_named(name):
            return _ATOM, name
        case ast.Constant(value) if type(value) in (int, float):
            return (_FACTOR if "e" in repr(value) else _ATOM), repr(value)
        case ast.UnaryOp(ast.USub(), operand):
            return _SUM, f"-{_grouped(operand, symbols, _PRODUCT)}"
        case ast.BinOp():
            return _operation(node, symbols)
        case ast.Attribute(value, "T"):
            return _FACTOR, f"{_grouped(value, symbols, _ATOM)}^T"
        case ast.Subscript(ast.Name(name), ast.Name(index) | ast.Constant(int(index))):
            return _ATOM, f"{name}_{{{index}}}"
        case ast.Call(ast.Name(name), args, []) if name not in symbols and (name in _CALLS or function_named(name)):
            listed = ", ".join(_grouped(argument, symbols) for argument in args)
            return _FACTOR, _CALLS.get(name, name + "({})").format(listed)
    raise _NotPython


def _operation(node: ast.BinOp, symbols: frozenset[str]) -> tuple[int, str]:
    if type(node.op) not in _OPERATIONS:
        raise _NotPython
    level, form, left, right = _OPERATIONS[type(node.op)]
    if level == _PRODUCT and isinstance(node.left, ast.UnaryOp):  # -a * b needs no bracket
        level, left = _SUM, 0
    return level, form.format(_grouped(node.left, symbols, left), _grouped(node.right, symbols, right))
