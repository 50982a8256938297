"""A syntax tree as LaTeX. latexify-py's generator prints Python's operators and functions; `algebra.tex` the rest."""

import ast
import re
from collections.abc import Collection, Iterator

from latexify.codegen import expression_rules
from latexify.codegen.expression_codegen import ExpressionCodegen

from derive.algebra import tex
from derive.algebra.tex import Level, Tex
from derive.numeric.code.notation import Index, LaidOut


class Codegen(ExpressionCodegen):
    """Each `ast.Name` already holds LaTeX. `taken` are the letters that an index may not use."""

    def __init__(self, taken: Collection[str]) -> None:
        super().__init__()
        self._free = [letter for letter in "ijklmrstpq" if letter not in taken]
        self._letters: dict[Index, str] = {}

    def latex(self, node: ast.expr, indices: Collection[Index] = ()) -> str:
        """`indices` are those that are free in the node."""
        self._letters = dict(zip(indices, self._free, strict=False))
        return self._piece(node).text

    def visit_Name(self, node: ast.Name) -> str:
        return node.id

    def _piece(self, node: ast.expr) -> Tex:
        match node:
            case LaidOut():
                return self._notation(node)
            case Index():
                return Tex(self._letters[node])
            case ast.Name(text):
                return tex.symbol(text)
            case ast.Constant(int() | float() as value):
                return tex.number(value)
            case ast.UnaryOp(ast.USub(), operand):
                return tex.negative(self._piece(operand))
            case ast.BinOp(op=ast.Mult()):
                return self._product(node)
            case ast.BinOp(base, ast.Pow(), exponent):
                return tex.power(self._piece(base), tex.script(self._piece(exponent).text))
        return self._by_latexify(node)

    def _by_latexify(self, node: ast.expr) -> Tex:
        """The operands go in as finished text, since latexify does not know which of our notations need brackets."""
        match node:
            case ast.BinOp(left, op, right):
                level, needed = (Level.FRACTION, Level.SUM) if isinstance(op, ast.Div) else (Level.SUM, Level.HADAMARD)
                return Tex(self.visit(ast.BinOp(self._finished(left), op, self._finished(right, needed))), level)
            case ast.Compare(left, ops, [right]):
                return Tex(self.visit(ast.Compare(self._finished(left), ops, [self._finished(right)])), Level.SUM)
            case ast.Call(ast.Name(name), [operand]):
                rule, text = expression_rules.BUILTIN_FUNCS[name], self._piece(operand).text
                if not rule.is_wrapped:  # always in brackets, since what follows could be read as part of the argument
                    return tex.apply(rule.left, text)
                start, end = (re.sub(r"\\math(?:open|close)\{\}", "", side) for side in (rule.left, rule.right))
                return Tex(f"{start}{text}{end}" if end == "}" else f"{start} {text} {end}", Level.SCRIPTED)
        raise TypeError(f"no rule prints {type(node).__name__}")

    def _finished(self, node: ast.expr, level: Level = Level.SUM) -> ast.Name:
        return ast.Name(self._piece(node).at(level))

    def _notation(self, node: LaidOut) -> Tex:
        outer = self._letters
        if node.binds is not None:
            self._letters = {**outer, node.binds: self._free[len(outer)]}
        piece = node.layout(*map(self._piece, node.operands))
        self._letters = outer
        return piece

    def _product(self, node: ast.expr) -> Tex:
        first, *others = map(self._piece, _factors(node))
        product = tex.juxtapose([first.negates or first, *others])
        return tex.negative(product) if first.negates else product


def _factors(node: ast.expr) -> Iterator[ast.expr]:
    match node:
        case ast.BinOp(left, ast.Mult(), right):
            yield from _factors(left)
            yield from _factors(right)
        case _:
            yield node
