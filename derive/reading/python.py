"""A formula typed as Python, in keyboard maths that means what it means there. It is parsed, and never run."""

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
_LEVELS: dict[type, tuple[int, str]] = {
    ast.Add: (1, "{} + {}"),
    ast.Sub: (1, "{} - {}"),
    ast.Mult: (2, "{} * {}"),
    ast.MatMult: (2, "{} * {}"),
}
_SIGNED, _ATOM = 1, 4


class _NotPython(Exception):
    pass


def from_python(text: str, names: frozenset[str] = frozenset()) -> str:
    """The same formula with its grouping made plain. Any other text comes back as it is, but for its special functions.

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


def _written(node: ast.expr, symbols: frozenset[str]) -> tuple[int, str]:
    """How tightly the text holds together, and the text."""

    def at(part: ast.expr, level: int = 0) -> str:
        own, text = _written(part, symbols)
        return text if own >= level else f"({text})"

    match node:
        case ast.Name(name) if not function_named(name):
            return _ATOM, name
        case ast.Constant(value) if type(value) in (int, float):
            return (3 if "e" in repr(value) else _ATOM), repr(value)
        case ast.UnaryOp(ast.USub(), operand):
            return _SIGNED, f"-{at(operand, 2)}"
        case ast.BinOp(left, ast.Div(), right):
            return 3, rf"\frac{{{at(left)}}}{{{at(right)}}}"
        case ast.BinOp(left, ast.Pow(), right):
            return 3, f"{at(left, _ATOM)}^{{{at(right)}}}"
        case ast.BinOp(left, operator, right) if type(operator) in _LEVELS:
            level, form = _LEVELS[type(operator)]
            leading = isinstance(left, ast.UnaryOp) and level == 2
            return _SIGNED if leading else level, form.format(at(left, 0 if leading else level), at(right, 2))
        case ast.Attribute(value, "T"):
            return 3, f"{at(value, _ATOM)}^T"
        case ast.Subscript(ast.Name(name), ast.Name(index) | ast.Constant(int(index))):
            return _ATOM, f"{name}_{{{index}}}"
        case ast.Call(ast.Name(name), arguments, []) if name not in symbols and (
            name in _CALLS or function_named(name)
        ):
            return 3, _CALLS.get(name, name + "({})").format(", ".join(map(at, arguments)))
    raise _NotPython
