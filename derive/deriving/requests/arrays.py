"""Translate formulas in NumPy's notation to LaTeX. They are parsed, never run.

In NumPy, `*` and `**` act entry by entry, and a number is broadcast over an array.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal, TypeAlias

from derive.reading.blocks import ReadError
from derive.reading.clauses import Clause, read_clauses
from derive.reading.facts import Facts
from derive.reading.formulas import read_declarations, read_formula
from derive.reading.functions import FUNCTIONS, function_named
from derive.reading.python import from_python
from derive.reading.tree import ONE

Kind: TypeAlias = Literal["number", "vector", "row", "matrix"]  # a row is a vector with .T, as in x @ x.T

_SIGNS_OF_NUMPY = re.compile(r"@|\b(?:np|numpy|torch)\.|\.dot\(")
_MODULES = re.compile(r"\b(?:np|numpy|math|scipy|special|linalg|torch)\.(?=[a-z])")
_DATA = frozenset("xyzt")
_NAMED = re.compile(r"([^=()]*=)?(.*)", re.DOTALL)
_ONES = {"vector": r"\mathbf{1}", "row": r"\mathbf{1}^T", "matrix": r"\mathbf{1} \mathbf{1}^T"}
_TRANSPOSED: dict[Kind, Kind] = {"vector": "row", "row": "vector", "matrix": "matrix"}
_PRODUCTS: dict[tuple[Kind, Kind], tuple[Kind, str]] = {
    ("vector", "vector"): ("number", "({0})^T ({1})"),
    ("vector", "matrix"): ("vector", "({1})^T ({0})"),
    ("vector", "row"): ("matrix", "({0}) ({1})"),
    ("row", "vector"): ("number", "({0}) ({1})"),
    ("row", "matrix"): ("row", "({0}) ({1})"),
    ("matrix", "vector"): ("vector", "({0}) ({1})"),
    ("matrix", "matrix"): ("matrix", "({0}) ({1})"),
}
_CALLS: dict[tuple[str, Kind], tuple[Kind, str]] = {
    ("sum", "vector"): ("number", r"\mathbf{{1}}^T ({0})"),
    ("sum", "matrix"): ("number", r"\mathbf{{1}}^T ({0}) \mathbf{{1}}"),
    ("norm", "vector"): ("number", r"\|{0}\|"),
    ("norm", "matrix"): ("number", r"\|{0}\|_F"),
    ("trace", "matrix"): ("number", "tr({0})"),
    ("det", "matrix"): ("number", "det({0})"),
    ("inv", "matrix"): ("matrix", "({0})^{{-1}}"),
    ("diag", "vector"): ("matrix", "diag({0})"),
    ("softmax", "vector"): ("vector", "softmax({0})"),
}
_SYNONYMS = {  # each function, in operators that the translator handles
    "dot": "({0}) @ ({1})",
    "matmul": "({0}) @ ({1})",
    "outer": "({0}) @ ({1}).T",
    "multiply": "({0}) * ({1})",
    "power": "({0}) ** ({1})",
    "square": "({0}) ** 2",
    "transpose": "({0}).T",
    "log1p": "log(1 + ({0}))",
}


def from_numpy(
    texts: Sequence[str], clauses: Sequence[Clause], sought: Iterable[str]
) -> tuple[list[str], list[Clause]]:
    """The formulas of one request in LaTeX, and clauses that declare the arrays inferred from them.

    A formula may start with `name =`. A request is NumPy only if it has `@`, `.dot` or a module such as `np.`; any
    other is returned as it is, and `A * x` in it is a matrix product.
    """
    if not any(map(_SIGNS_OF_NUMPY.search, texts)):
        return list(texts), []
    heads = [_NAMED.findall(text)[0] for text in texts]
    trees = [_parsed(body) for _, body in heads]
    translator = _NumpyTranslator(read_declarations("; ".join(clause.text for clause in clauses if clause.facts)))
    translator.infer([node for tree in trees if tree for node in ast.walk(tree)], [name.strip() for name in sought])
    written, inferred = [], dict(translator.kinds)
    for text, (head, _), tree in zip(texts, heads, trees, strict=True):
        kind, body = translator.write(tree) if tree and translator.has_arrays(tree) else ("number", "")
        if head and tree:
            translator.kinds[head.strip(" =")] = kind
        written.append(head + body if body else _MODULES.sub("", text))
    shown = [f"{name} is a {kind}" for name, kind in inferred.items() if translator.kinds[name] == kind]
    return written, read_clauses("; ".join(shown))


def _parsed(text: str) -> ast.expr | None:
    source = re.sub(r"\blambda_?\b", "lam", _MODULES.sub("", text)).strip()
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        if "^" not in source and len(source) <= 2000:
            return _Synonyms().visit(ast.parse(source, mode="eval").body)  # type: ignore[no-any-return]
    return None


class _Synonyms(ast.NodeTransformer):
    """Rewrites `a.dot(b)` as `a @ b`, `v.sum()` as `sum(v)`, and so on."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute):
            node = ast.Call(ast.Name(node.func.attr), [node.func.value, *node.args], node.keywords)
        form = _SYNONYMS.get(ast.unparse(node.func), "")
        if form and form.count("{") == len(node.args) and not node.keywords:
            return ast.parse(form.format(*map(ast.unparse, node.args)), mode="eval").body
        return node


def _same_shape_names(node: ast.expr) -> Iterator[str]:
    """The names that must have the expression's own shape, such as its terms. The factors of a product need not."""
    match node:
        case ast.Name(name):
            yield name
        case ast.Attribute(inner) | ast.UnaryOp(_, inner) | ast.BinOp(inner, ast.Pow()):
            yield from _same_shape_names(inner)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            yield from (*_same_shape_names(left), *_same_shape_names(right))
        case ast.Call(ast.Name(name), [inner]) if function_named(name) in FUNCTIONS:
            yield from _same_shape_names(inner)


def _usual_kind(name: str) -> Kind:
    return "matrix" if name[0].isupper() else "vector"


class _NumpyTranslator:
    """Infers which names are arrays, from the declared `facts` and from usage, and writes LaTeX."""

    def __init__(self, facts: Mapping[str, Facts]) -> None:
        self.facts = facts
        self.kinds: dict[str, Kind] = {}
        self._multiplied: set[str] = set()  # the w of each X @ w

    def infer(self, nodes: Sequence[ast.AST], sought: Sequence[str]) -> None:
        """Mark as arrays the names that stand beside `@`, in a norm or in a sum. `sought` are the variables."""
        totals: list[ast.expr] = []
        for node in nodes:
            match node:
                case ast.BinOp(left, ast.MatMult(), right):
                    self._mark_arrays([*_same_shape_names(left), *_same_shape_names(right)])
                    is_matrix = isinstance(left, ast.Name) and self._kind(left.id) == "matrix"
                    self._multiplied.update(_same_shape_names(right) if is_matrix else ())
                    for names in (list(_same_shape_names(side)) for side in (left, right) if not self.has_arrays(side)):
                        self.kinds |= {name: _usual_kind(name) for name in names[:1]}  # `x > 0` was about its entries
                case ast.Call(ast.Name("sum" | "mean"), [inner, *_]):
                    totals += [inner] * (not re.search(r"_[ijk]\b|\[", ast.unparse(inner)))
                case ast.Call(ast.Name(name), [inner, *_]) if any(name == each for each, _ in _CALLS):
                    self._mark_arrays(_same_shape_names(inner))
        for summed in totals:
            self._infer_summed(summed, sought)

    def _infer_summed(self, summed: ast.expr, sought: Sequence[str]) -> None:
        """Find the arrays in the argument of `sum` or `mean`. Raises where a variable could be a number too."""
        letters = {node.id for node in ast.walk(summed) if isinstance(node, ast.Name) and not function_named(node.id)}
        for name in _same_shape_names(summed):
            if name in sought and len(letters) > 1 and name not in self.kinds and not self._declared(name):
                raise _undeclared(name)
        self._mark_arrays([*_same_shape_names(summed), *sorted(letters & _DATA)])
        if not self.has_arrays(summed):
            self._mark_arrays(name for name in sorted(letters) if len(name) == 1 or name in sought)
        if not self.has_arrays(summed):
            raise _unreadable(summed)

    def _mark_arrays(self, arrays: Iterable[str]) -> None:
        for name in arrays:
            if not self._declared(name) and name not in self.kinds:
                self.kinds[name] = _usual_kind(name)

    def _declared(self, name: str) -> Kind | None:
        try:
            tree = read_formula(name).tree
        except ReadError:
            return None
        facts = self.facts.get(tree.name, Facts())
        shape = facts.member_shape if tree.op == "member" else facts.shape
        if tree.op == "member" and not shape and facts.shape:
            return "number" if facts.shape[1] == ONE or tree.args[1:] else "vector"
        if not shape:
            return "number" if facts.bounds or "real" in facts.traits else None
        return "matrix" if shape[1] != ONE else "vector" if shape[0] != ONE else "number"

    def _length(self, vector: ast.expr) -> str:
        """A vector's declared length. Failing that, a matrix is n x d, and the vector that it multiplies has d rows."""
        axes = list(self._axes(vector, 0))
        declared = (shape[axis] for name, axis in axes if (shape := self.facts.get(name, Facts()).shape))
        usual = "d" if any(axis == 1 or name in self._multiplied for name, axis in axes) else "n"
        return next((size.name for size in declared if size.op in ("sym", "num")), usual)

    def _axes(self, node: ast.expr, axis: int) -> Iterator[tuple[str, int]]:
        """The axes of named arrays that are as long as this axis of the expression."""
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr) and self.has_arrays(part)]
        match node:
            case ast.Name(name):
                yield name, axis
            case ast.Attribute(inner) if self.write(inner)[0] == "matrix":
                yield from self._axes(inner, 1 - axis)
            case ast.BinOp(left, ast.MatMult(), right):
                is_by_rows = axis == 0 and self.write(left)[0] == "matrix"
                yield from self._axes(left, 0) if is_by_rows else self._axes(right, 1)
            case _:
                yield from (
                    each for part in parts if self.write(part)[0] != "number" for each in self._axes(part, axis)
                )

    def _kind(self, name: str) -> Kind:
        return self.kinds.get(name) or self._declared(name) or ("matrix" if name == "I" else "number")

    def has_arrays(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(name):
                return self._kind(name) != "number"
            case ast.Subscript(ast.Name(name), ast.Name(place)):
                return self._kind(f"{name}_{place}") != "number"
            case ast.Call(ast.Name("eye" | "identity")):
                return True
            case ast.Call(_, arguments):
                return any(map(self.has_arrays, arguments))
        return any(map(self.has_arrays, ast.iter_child_nodes(node)))

    def write(self, node: ast.expr) -> tuple[Kind, str]:
        if not self.has_arrays(node):
            return "number", from_python(ast.unparse(node))
        match node:
            case ast.Name(name):
                return self._kind(name), name
            case ast.Subscript(ast.Name(name), ast.Name(place)):
                return self._kind(f"{name}_{place}"), f"{name}_{place}"
            case ast.Attribute(inner, "T"):
                kind, text = self.write(inner)
                return (_TRANSPOSED[kind], f"({text})^T") if kind != "number" else (kind, text)
            case ast.UnaryOp(ast.USub(), inner):
                kind, text = self.write(inner)
                return kind, f"-({text})"
            case ast.BinOp():
                return self._operation(node)
            case ast.Call(ast.Name(name), [first, *others], []):
                return self._call(node, name, first, others)
        raise _unreadable(node)

    def _operation(self, node: ast.BinOp) -> tuple[Kind, str]:
        (left, a), (right, b) = self.write(node.left), self.write(node.right)
        kind = right if left == "number" else left
        fits = left == right or "number" in (left, right)
        match node.op:
            case ast.MatMult() if (left, right) in _PRODUCTS:
                return _PRODUCTS[left, right][0], _PRODUCTS[left, right][1].format(a, b)
            case ast.Add() | ast.Sub() if fits:
                a, b = self._term(node.left, kind), self._term(node.right, kind)
                return kind, f"{a} + {b}" if isinstance(node.op, ast.Add) else f"{a} - ({b})"
            case ast.Mult() if fits:
                return kind, rf"({a}) \odot ({b})" if left == right != "number" else f"({a}) * ({b})"
            case ast.Div() if right == "number":
                return kind, rf"\frac{{{a}}}{{{b}}}"
            case ast.Div() if fits:
                times = "*" if left == "number" else r"\odot"
                return kind, rf"({a}) {times} ({b})^{{\odot (-1)}}"
            case ast.Pow() if right == "number":
                return kind, f"({a})^{{{b}}}" if kind == "number" else rf"({a})^{{\odot {b}}}"
        raise _unreadable(node)

    def _term(self, node: ast.expr, kind: Kind) -> str:
        """A term of a sum of the given kind. A number is broadcast, and an unknown name takes that kind."""
        own, text = self.write(node)
        names = [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]
        unknown = [name for name in names if name not in self.kinds and not self._declared(name)]
        if own == kind or unknown and isinstance(node, ast.Name):
            return text
        if letters := [name for name in unknown if len(name) == 1]:
            raise _undeclared(letters[0])
        return _ONES[kind] if text == "1" else f"({text}) {_ONES[kind]}"

    def _call(self, node: ast.expr, name: str, first: ast.expr, others: Sequence[ast.expr]) -> tuple[Kind, str]:
        if name in ("eye", "identity") and not others:
            return "matrix", f"I_{{{ast.unparse(first)}}}"
        match name, first:
            case "sum", ast.BinOp(inner, ast.Pow(), ast.Constant(2)) if not others:
                return "number", self._call(node, "norm", inner, [])[1] + "^2"
            case "sum", ast.Call(ast.Name("abs"), [inner], []) if not others and self.write(inner)[0] == "vector":
                return "number", rf"\|{self.write(inner)[1]}\|_1"
        kind, text = self.write(first)
        extra = [ast.unparse(each) for each in others]
        if name == "maximum" and len(others) == 1 and "0" in (text, *extra):
            kind, text = self.write(others[0] if text == "0" else first)
            return kind, f"relu({text})"
        if (name, kind) == ("norm", "vector") and extra in (["1"], ["2"]):
            return "number", rf"\|{text}\|_{extra[0]}"
        if others:
            raise _unreadable(node)
        if (name, kind) == ("mean", "vector"):
            count = self._length(first)
            return "number", rf"\frac{{1}}{{{count}}} \mathbf{{1}}_{{{count}}}^T ({text})"
        if (name, kind) in _CALLS:
            return _CALLS[name, kind][0], _CALLS[name, kind][1].format(text)
        if function_named(name) in FUNCTIONS and (name != "abs" or kind == "number"):  # bars on a vector are a norm
            return kind, f"{name}({text})"
        raise _unreadable(node)


def _undeclared(name: str) -> ReadError:
    return ReadError(f"say whether {name} is a number or an array, as in '{name} real' or '{name} in R^d'")


def _unreadable(node: ast.expr) -> ReadError:
    return ReadError(
        f"'{ast.unparse(node)}' was not understood as NumPy: declare the shapes, as in 'X in R^(n x d)', or write it "
        "in LaTeX"
    )
