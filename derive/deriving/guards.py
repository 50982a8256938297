"""What a generated function tests of its arguments, so that it gives no result that the page does not support."""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import plain, plus, times
from derive.algebra.printer import latex
from derive.algebra.shorten import length
from derive.deriving.solving.problem import SideCondition
from derive.deriving.variables import Variable
from derive.numeric.inputs import python_name
from derive.numeric.requirements import RELATIONS, Requirement, names_in
from derive.numeric.runtime import domains
from derive.output.writeups.text import formula, prose

_LONG = 25  # symbols, of an expression that a message may quote
CONDITION_TESTS: dict[str, tuple[Any, ...]] = {
    "positive": (domains.is_above, sp.S.Zero),
    "non-negative": (domains.is_at_least, sp.S.Zero),
    "nonzero": (domains.is_unequal, sp.S.Zero),
    "positive definite": (domains.is_definite,),
    "invertible": (domains.has_independent_columns,),
    "of full column rank": (domains.has_independent_columns,),
    "of full row rank": (domains.has_independent_rows,),
}
# A want of rank is left to the linear solver, which finds it at no cost.
_TRAITS = {
    "definite": (domains.is_definite, "be symmetric and positive definite"),
    "semidefinite": (domains.is_semidefinite, "be symmetric and positive semidefinite"),
    "symmetric": (domains.is_symmetric, "be symmetric"),
    "diagonal": (domains.is_diagonal, "be diagonal"),
    "orthonormal": (domains.is_orthonormal, "have orthonormal columns"),
    "unit": (domains.is_unit, "be a unit vector"),
    "simplex": (domains.is_simplex, "be probabilities that add up to one"),
}


def of_variable(variable: Variable) -> Iterator[Requirement]:
    """Its range, with the ends, at which a formula has its limiting value; and its properties."""
    name, domain = variable.letter.name, variable.domain
    message = f"{python_name(name)} does not meet {prose(domain.written(variable.entry))}"
    for sign, end in domain.bounds:
        bound = sp.sqrt(end) if variable.expr.is_Pow else end
        yield Requirement(RELATIONS[sign[0] + "="], name, (bound,), message, _about(end) | {name})
    if domain.integer:
        yield Requirement(domains.is_whole, name, (), message, frozenset({name}))
    for trait, (test, words) in _TRAITS.items():
        if trait in variable.traits:
            yield Requirement(test, name, (), f"{python_name(name)} must {words}", frozenset({name}))


def of_fact(fact: sp.Rel) -> Requirement:
    left, right = map(plain, fact.args)
    if _about(left) and _about(right):  # a shared index must be one axis
        left, right = plus(left, times(-1, right)), sp.S.Zero
    test = RELATIONS["=" if fact.rel_op == "==" else fact.rel_op]
    return Requirement(
        test, "", (left, right), f"the arguments do not meet {formula(latex(fact))}", _about(left, right)
    )


def of_condition(condition: SideCondition) -> Requirement:
    test, *bound = CONDITION_TESTS[condition.kind]
    said = (
        prose(condition.words) if length(condition.subject) < _LONG else f"what the page says must be {condition.kind}"
    )
    message = f"for these values the formula does not hold: it needs {said}"
    return Requirement(test, "", (condition.subject, *bound), message, _about(condition.subject))


def guards(
    variables: Sequence[Variable], facts: Sequence[sp.Basic], conditions: Sequence[SideCondition]
) -> list[Requirement]:
    own = [requirement for variable in variables for requirement in of_variable(variable)]
    return [*own, *map(of_fact, facts), *map(of_condition, conditions)]


def _about(*exprs: sp.Expr) -> frozenset[str]:
    """The names of values, as opposed to the indices and sizes of arrays."""
    whole = sp.Tuple(*exprs)
    members = whole.atoms(sp.Indexed, nodes.Entry, nodes.Member)
    idle = {place.name for each in members for place in each.args[1:] if place.is_Symbol}
    idle |= {size.name for size in whole.free_symbols if members and size.is_Symbol and size.is_integer}
    return frozenset(names_in(exprs) - idle)
