"""Index notation: the entry of a matrix expression in terms of the entries of its parts.

The rules, such as (A B)_ij = sum_k A_ik B_kj, stand here once. They are written against a few abstract operations, so
each user gets its own kind of value: `entries` a SymPy expression for the page, `normal.convert` a polynomial for the
prover, and `numeric.indexing` the compiler's intermediate form. Indices count from 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, Generic, TypeVar

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import factors_of
from derive.algebra.nodes import SCALAR, shape_of

V = TypeVar("V")  # the value of an entry
Ix = TypeVar("Ix")  # an index


class EntryForm(ABC, Generic[V, Ix]):
    """The operations that `ENTRY_RULES` need. None of those rules brings in a sum."""

    first: Ix  # the index 1

    @abstractmethod
    def entry(self, expr: sp.Expr, row: Ix, column: Ix) -> V:
        """The value of one entry. A scalar ignores the indices."""

    @abstractmethod
    def index(self, subscript: sp.Expr) -> Ix:
        """The index for a subscript that the expression writes."""

    @abstractmethod
    def number(self, value: int) -> V: ...

    @abstractmethod
    def add(self, terms: Iterable[V]) -> V: ...

    @abstractmethod
    def multiply(self, factors: Iterable[V]) -> V: ...

    @abstractmethod
    def delta(self, left: Ix, right: Ix) -> V:
        """Kronecker's delta."""

    @abstractmethod
    def apply(self, function: sp.Lambda, argument: V) -> V: ...

    def scalar(self, expr: sp.Expr) -> V:
        return self.entry(expr, self.first, self.first)

    def subscripted(self, matrix: sp.Expr, indices: Iterable[Ix]) -> V:
        """The entry at two indices, or at one along a column or a row."""
        row, *others = indices
        if others:
            return self.entry(matrix, row, *others)
        return self.entry(matrix, self.first, row) if shape_of(matrix)[0] == 1 else self.entry(matrix, row, self.first)


class IndexForm(EntryForm[V, Ix]):
    """The further operations that `INDEX_RULES` need."""

    @abstractmethod
    def sum_over(self, size: sp.Expr, term: Callable[[Ix], V]) -> V:
        """The sum over a new index from 1 to `size`."""

    @abstractmethod
    def exp(self, value: V) -> V: ...

    @abstractmethod
    def reciprocal(self, value: V) -> V: ...

    @abstractmethod
    def unsupported(self, what: str) -> Exception:
        """The error to raise for an expression that has no index form."""

    def sum_of_entries(self, matrix: sp.Expr, term: Callable[[V], V]) -> V:
        """The sum of a function of each entry."""
        rows, columns = shape_of(matrix)
        return self.sum_over(columns, lambda j: self.sum_over(rows, lambda i: term(self.entry(matrix, i, j))))


def _diag(form: EntryForm[V, Ix], diag: sp.Expr, row: Ix, column: Ix) -> V:
    (body,) = diag.args
    if shape_of(body)[1] == 1:
        return form.multiply([form.delta(row, column), form.entry(body, row, form.first)])
    return form.entry(body, row, row)


def _product(form: IndexForm[V, Ix], product: sp.MatMul, row: Ix, column: Ix) -> V:
    scalar, matrices = factors_of(product)
    for left, right in pairwise(matrices):
        if left.shape[1] != right.shape[0]:
            raise form.unsupported(f"a product of matrices of shapes {left.shape} and {right.shape}")

    def chain(start: Ix, head: sp.Expr, *rest: sp.Expr) -> V:
        if not rest:
            return form.entry(head, start, column)
        return form.sum_over(head.shape[1], lambda k: form.multiply([form.entry(head, start, k), chain(k, *rest)]))

    return form.multiply([form.scalar(scalar), chain(row, *matrices)])


def _softmax(form: IndexForm[V, Ix], softmax: nodes.Softmax, row: Ix, column: Ix) -> V:
    if shape_of(softmax) == SCALAR or 1 not in shape_of(softmax):
        raise form.unsupported("the softmax of a number or a matrix")
    total = form.sum_of_entries(softmax.body, form.exp)
    return form.multiply([form.exp(form.entry(softmax.body, row, column)), form.reciprocal(total)])


# A rule takes the form, the expression, the row and the column.
EntryRule = Callable[[Any, Any, Any, Any], Any]

ENTRY_RULES: dict[type, EntryRule] = {
    sp.Add: lambda f, e, i, j: f.add(f.entry(term, i, j) for term in e.args),
    **dict.fromkeys((sp.Mul, sp.HadamardProduct), lambda f, e, i, j: f.multiply(f.entry(a, i, j) for a in e.args)),
    **dict.fromkeys((nodes.Ones, sp.OneMatrix), lambda f, e, i, j: f.number(1)),
    **dict.fromkeys((nodes.Diag, sp.DiagMatrix), _diag),
    sp.ZeroMatrix: lambda f, e, i, j: f.number(0),
    sp.Identity: lambda f, e, i, j: f.delta(i, j),
    sp.Transpose: lambda f, e, i, j: f.entry(e.arg, j, i),
    nodes.Basis: lambda f, e, i, j: f.delta(i, f.index(e.args[1])),
    nodes.Row: lambda f, e, i, j: f.entry(e.body, f.index(e.args[1]), i),
    nodes.Entrywise: lambda f, e, i, j: f.apply(e.function, f.entry(e.body, i, j)),
}
INDEX_RULES: dict[type, EntryRule] = {
    **ENTRY_RULES,
    sp.MatMul: _product,
    sp.Trace: lambda f, e, i, j: f.sum_over(e.arg.shape[0], lambda k: f.entry(e.arg, k, k)),
    nodes.Scalar: lambda f, e, i, j: f.scalar(e.body),
    nodes.Entry: lambda f, e, i, j: f.subscripted(e.body, map(f.index, e.indices)),
    nodes.Softmax: _softmax,
}
