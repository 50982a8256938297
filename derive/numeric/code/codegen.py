"""latexify-py's generator, extended with the notation of vectors, matrices and sums."""

import ast
import re
from collections.abc import Collection

from latexify.codegen import expression_rules
from latexify.codegen.expression_codegen import ExpressionCodegen

from derive.numeric.code.values import SQUARED, Index, Template
from derive.numeric.inputs import respelled
from derive.reading.names import ACCENTS

_PRODUCT = expression_rules.get_precedence(ast.BinOp(ast.Name("a"), ast.Mult(), ast.Name("b")))
_SHORT = {"lambda_": "lambda", "eps": "epsilon"}


def symbol(name: str) -> str:
    """LaTeX for a Python name: mu_hat, x0, lam, y_true."""
    if name in ("sigma2", "sigma_sq", "sigma_squared"):
        return r"\sigma" + SQUARED
    head, *marks = re.sub(r"(?<=[a-zA-Z])(?=\d+$)", "_", name.strip("_") or "x").split("_")
    head = _SHORT.get(respelled(head, ["lambda_"]), head)
    text = head if len(head) == 1 else rf"\{head}" if head in expression_rules.MATH_SYMBOLS else rf"\mathrm{{{head}}}"
    for accent in [mark for mark in marks if mark in ACCENTS]:
        text = rf"\{accent}{{{text}}}"
    label = "".join(mark for mark in marks if mark not in ACCENTS)
    return text + (f"_{{{label}}}" if label.isdigit() else rf"_{{\mathrm{{{label}}}}}" if label else "")


class Codegen(ExpressionCodegen):
    """Names are already LaTeX. `taken` are those that an index may not use."""

    def __init__(self, taken: Collection[str]) -> None:
        super().__init__()
        self._free = [letter for letter in "ijklmrstpq" if letter not in taken]
        self._letters: dict[Index, str] = {}

    def latex(self, node: ast.expr, indices: Collection[Index] = ()) -> str:
        self._letters = dict(zip(indices, self._free, strict=False))
        return re.sub(r"\\math(?:open|close)\{\}", "", self.visit(node))

    def visit_Name(self, node: ast.Name) -> str:
        return node.id

    def visit_Index(self, node: Index) -> str:
        return self._letters[node]

    def visit_Template(self, node: Template) -> str:
        outer = self._letters
        if node.binds is not None:
            self._letters = {**outer, node.binds: self._free[len(outer)]}
        fill = {"#": self.visit, "@": lambda operand: self._base(operand, node), "$": self._summand}
        operands = iter(node.operands)
        text = re.sub("[#@$]", lambda blank: fill[blank[0]](next(operands)), node.template)
        self._letters = outer
        return text

    def visit_Call(self, node: ast.Call) -> str:
        """Always with brackets, since what follows the argument could be read as part of it."""
        rule, operand = expression_rules.BUILTIN_FUNCS[ast.unparse(node.func)], self.visit(node.args[0])
        return f"{rule.left} {operand} {rule.right}" if rule.is_wrapped else rule.left + _bracketed(operand)

    def visit_BinOp(self, node: ast.BinOp) -> str:
        if isinstance(node.op, ast.Pow):
            return f"{self._base(node.left, node)}^{{{self.visit(node.right)}}}"
        if isinstance(node.op, ast.Mult | ast.Add | ast.Sub):
            left, right = node.left, node.right
            is_product = isinstance(node.op, ast.Mult)
            if is_product and (_runs_on(left) or _kind(left) == "loose"):
                left = Template(_bracketed("#"), left)
            if _is_negative(right) or (is_product and _kind(right) == "loose"):
                right = Template(_bracketed("#"), right)
            node = ast.BinOp(left, node.op, right)
        return str(super().visit_BinOp(node))

    def _should_remove_multiply_op(self, left: str, right: str, *nodes: ast.expr) -> bool:
        """A dot stands only where digits would run together or read as a mixed number."""
        return not (right[0] in "0123456789-" or (left[-1].isdigit() and right.startswith(r"\frac")))

    def _base(self, node: ast.expr, parent: ast.expr) -> str:
        """What carries a script, in brackets unless it is one piece with that place still free."""
        text, script = str(self.visit(node)), "_" if _kind(parent) == "subscripted" else "^"
        if isinstance(node, ast.Name | Index):
            return _bracketed(text) if script in text else text
        is_bars = isinstance(node, ast.Call) and ast.unparse(node.func) == "abs"
        is_whole = is_bars or _kind(node) in ("closed", "subscripted")
        return text if is_whole and not (script == "_" and "_" in text) else _bracketed(text)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> str:
        text = self._summand(node.operand)
        return f"-{_bracketed(text) if text.startswith('-') else text}"

    def _summand(self, node: ast.expr) -> str:
        text = str(self.visit(node))
        return (
            _bracketed(text)
            if expression_rules.get_precedence(node) < _PRODUCT or isinstance(node, ast.UnaryOp)
            else text
        )


def _bracketed(text: str) -> str:
    return rf"\left( {text} \right)"


def _kind(node: ast.expr) -> str:
    return node.kind if isinstance(node, Template) else ""


def _is_negative(node: ast.expr) -> bool:
    """Whether it starts with a minus sign."""
    match node:
        case ast.BinOp(first, ast.Mult(), _):
            return _is_negative(first)
    return isinstance(node, ast.UnaryOp)


def _runs_on(node: ast.expr) -> bool:
    """Whether it ends in a sum, which would take in the next factor."""
    match node:
        case ast.BinOp(_, ast.Mult(), last) | ast.UnaryOp(_, last):
            return _runs_on(last)
    return _kind(node) == "open"
