"""Write a derivative on the page, naming the rules that it uses."""

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import fresh_index, plain
from derive.algebra.differentials import derivative
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.rules.parts import SUMS, varies_with, varying_terms
from derive.algebra.shorten import length
from derive.deriving.lines import DerivedLine
from derive.deriving.writer import PageWriter

_LONG = 45  # the length above which an unsimplified derivative is not shown
_WORTH_A_LINE = 3  # the least saving in length for which a simplification gets a row


def define_notation(page: PageWriter, value: sp.Expr) -> None:
    """Define each standard basis vector e_j in the value, unless the page already has."""
    for unit in sorted(value.atoms(nodes.Basis), key=str):
        size, place = unit.args
        if place.is_number:  # say it of a typical one
            unit = nodes.Basis(size, place := fresh_index(size, sp.Symbol("i")))
        if unit not in page.draft.introduced:
            row = fresh_index(value, place)
            page.say("Define")
            page.cite(
                unit, "=", nodes.Stack(nodes.Indicator(sp.Eq(place, row)), (row, 1, size)), "a standard basis vector"
            )
            page.draft.introduced.append(unit)


def write_derivative(function: DerivedLine, variable: sp.Expr, context: Context, simplified: sp.Expr) -> DerivedLine:
    """Write a chain from the derivative of a line's left side to `simplified`, leaving out steps that are too long."""
    value = plain(function.value)
    line = DerivedLine(function.draft, function.derivative(variable), nodes.Partial(value, variable))
    raw = derivative(value, variable, context.symmetric(value))
    several = is_matrix(variable) and len(varying_terms(value, variable)) > 1
    several |= any(varies_with(total, variable) for total in value.atoms(*SUMS)) and not variable.is_Pow
    is_typical = variable.has(sp.Indexed, nodes.Member)  # its index may be one that the sums bind
    if several and not is_matrix(value) and not is_typical:
        apart = rules.term_by_term(line.value, context)
        line = line.rewrite(apart, "term by term") if length(apart) <= _LONG and apart != line.value else line
    reason = reason_for(value, variable)
    if (
        length(raw) > _LONG
        or raw.has(nodes.UnitStep, sp.KroneckerDelta)
        or raw.has(nodes.Basis)
        and not simplified.has(nodes.Basis)
        or abs(length(raw) - length(simplified)) < _WORTH_A_LINE
        or latex(raw) == latex(simplified)
    ):
        return line.rewrite(simplified, reason)
    return line.rewrite(raw, reason).rewrite(simplified, "simplify")


def reason_for(expr: sp.Expr, variable: sp.Expr) -> str:
    """The names of the rules that the derivative of an expression uses, such as "chain rule"."""

    def moving(*kinds: type) -> list[sp.Expr]:
        return [part for part in expr.atoms(*kinds) if varies_with(part, variable)]

    def is_nested(part: sp.Expr) -> bool:
        inner = [arg for arg in part.args if varies_with(arg, variable)]
        return any(not (arg.is_symbol or isinstance(arg, nodes.Member | nodes.Norm)) for arg in inner)

    def is_product(part: sp.Expr) -> bool:
        return sum(varies_with(arg, variable) for arg in part.args) > 1

    forms = [form.args[0] for form in moving(nodes.Scalar, sp.Trace)]
    used = {
        "derivative of a determinant": moving(sp.Determinant),
        "derivative of an inverse": moving(sp.Inverse),
        "quadratic form": any(form.is_Mul and is_product(form) for form in forms),
        "product rule": moving(sp.MatPow) != moving(sp.Inverse)
        or any(is_product(part) for part in moving(sp.Mul, sp.HadamardProduct) if part not in forms),
        "chain rule": any(map(is_nested, moving(sp.Pow, sp.Function, nodes.Entrywise, nodes.Norm, nodes.Softmax))),
    }
    names = [name for name, applies in used.items() if applies][:2]
    return "product and chain rules" if names == ["product rule", "chain rule"] else ", ".join(names) or "differentiate"
