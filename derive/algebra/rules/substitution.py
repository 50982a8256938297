"""Rules that use an earlier equation, by replacing one side with the other."""

from collections.abc import Callable

import sympy as sp

from derive.algebra.build import children, factors_of, plain, plus, rebuild, substitute, terms_of, times, unbind
from derive.algebra.nodes import Call, Entry, Member, Scalar, is_matrix
from derive.algebra.rules.matrices import transposed
from derive.algebra.rules.parts import everywhere
from derive.algebra.rules.rule import Context, Rule


def unfold(name: sp.Expr, value: sp.Expr, reason: str = "substitute") -> Rule:
    """Replace a name by its value. A function or a family is replaced at whatever arguments or indices it has."""

    def change(expr: sp.Expr, context: Context) -> sp.Expr:
        if not isinstance(name, Call | sp.Indexed | Entry | Member):
            return _replace(expr, name, value, context)

        def instance(node: sp.Expr) -> sp.Expr:
            if node.args[0] != name.args[0] or len(node.args) != len(name.args):
                return node
            return substitute(value, dict(zip(name.args[1:], node.args[1:], strict=True)))

        return everywhere(expr, (Call, sp.Indexed, Entry, Member), instance)

    return Rule(change, reason)


def fold(name: sp.Expr, value: sp.Expr, reason: str = "substitute") -> Rule:
    """Replace a value, or a multiple of it, by its name: with a mean m, the sum of the data becomes n m."""

    def change(expr: sp.Expr, context: Context) -> sp.Expr:
        scalar, matrices = factors_of(plain(value))
        if matrices:
            core = times(*matrices)
        else:
            core = max(sp.Mul.make_args(scalar), key=lambda part: len(list(sp.preorder_traversal(part))))
            scalar /= core
        return _replace(plain(expr), core, times(1 / scalar, name), context)

    return Rule(change, reason)


def _replace(expr: sp.Expr, old: sp.Expr, new: sp.Expr, context: Context) -> sp.Expr:
    """Replace a part, also where it stands transposed, inside a longer product, or among other terms."""
    forms = {old: new}
    if is_matrix(old) and not isinstance(old, sp.MatrixSymbol):
        forms.setdefault(transposed(old, context), transposed(new, context))

    def visit(node: sp.Expr) -> sp.Expr:
        if node in forms:
            return forms[node]
        for before, after in forms.items():
            if (changed := _replace_among_arguments(node, before, after, visit)) is not None:
                return changed
        if isinstance(node, Scalar) and isinstance(old, Scalar):
            return new if times(*[transposed(part, context) for part in node.body.args[::-1]]) == old else node
        if isinstance(node, sp.Sum) and isinstance(old, sp.Sum) and _renamed(node, old) == old:
            return new
        if isinstance(node, sp.Sum | sp.Product) and old.is_Symbol:
            return substitute(node, forms)
        parts = tuple(map(visit, children(node)))
        if isinstance(node, sp.Transpose) and isinstance(parts[0], sp.ZeroMatrix):
            return parts[0].T
        return node if parts == children(node) else rebuild(node, parts)

    return visit(expr)


def _replace_among_arguments(
    node: sp.Expr, old: sp.Expr, new: sp.Expr, visit: Callable[[sp.Expr], sp.Expr]
) -> sp.Expr | None:
    """Replace some of a product's factors, some of a sum's terms, or part of a power. `visit` treats the rest."""
    if isinstance(node, sp.MatMul) and isinstance(old, sp.MatMul):
        (scalar, run), (multiple, wanted) = factors_of(node), factors_of(old)
        for start in range(len(run)):
            if run[start : start + len(wanted)] == wanted:
                rest = [*map(visit, run[:start]), new, *map(visit, run[start + len(wanted) :])]
                return times(visit(scalar) / multiple, *rest)
    if node.is_Add and old.is_Add and set(old.args) < set(node.args):
        return plus(new, *[visit(term) for term in terms_of(node) if term not in old.args])
    if node.is_Pow and old.is_Pow and node.base == old.base and (node.exp / old.exp).is_Integer:
        return new ** (node.exp / old.exp)
    return None


def _renamed(total: sp.Sum, like: sp.Sum) -> sp.Expr:
    """The first sum with the index of the second, unless that would capture a free symbol."""
    body, (index, *ends) = unbind(total)
    other = unbind(like)[1][0]
    return total if other in total.free_symbols else sp.Sum(substitute(body, {index: other}), (other, *ends))
