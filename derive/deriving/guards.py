"""The checks that a generated function makes of its arguments: that they meet the page's assumptions."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import plain, plus, times
from derive.algebra.shorten import length
from derive.deriving.solving.problem import NeededCondition
from derive.deriving.variables import Variable
from derive.deriving.wording import as_unicode
from derive.numeric.inputs import python_name
from derive.numeric.requirements import RELATIONS, Requirement, implied_order, names_in
from derive.numeric.runtime import domains
from derive.output.writeups.text import prose
from derive.reading.facts import Trait

_LONG = 25  # the length from which an expression is not quoted in a message
CONDITION_TESTS: dict[str, tuple[Any, ...]] = {
    "positive": (domains.is_above, sp.S.Zero),
    "non-negative": (domains.is_at_least, sp.S.Zero),
    "nonzero": (domains.is_unequal, sp.S.Zero),
    "positive definite": (domains.is_definite,),
    "invertible": (domains.has_independent_columns,),
    "of full column rank": (domains.has_independent_columns,),
    "of full row rank": (domains.has_independent_rows,),
}
# Rank is not tested here, because the linear solver detects its lack at no extra cost.
_TRAITS: dict[Trait, tuple[Callable[..., bool], str]] = {
    "definite": (domains.is_definite, "be symmetric and positive definite"),
    "semidefinite": (domains.is_semidefinite, "be symmetric and positive semidefinite"),
    "symmetric": (domains.is_symmetric, "be symmetric"),
    "diagonal": (domains.is_diagonal, "be diagonal"),
    "orthonormal": (domains.is_orthonormal, "have orthonormal columns"),
    "unit": (domains.is_unit, "be a unit vector"),
    "simplex": (domains.is_simplex, "be probabilities that add up to one"),
}


def _of_variable(variable: Variable) -> Iterator[Requirement]:
    """Checks of its range and traits. The ends of the range are allowed, since formulas have limits there."""
    name, domain = variable.letter.name, variable.domain
    message = f"{python_name(name)} does not meet {prose(domain.written(variable.entry))}"
    for sign, end in (bound.with_closure(True) for bound in domain.bounds):
        limit = sp.sqrt(end) if variable.expr.is_Pow else end
        yield Requirement(RELATIONS[sign], name, (limit,), message, _value_names(end) | {name})
    if domain.integer:
        yield Requirement(domains.is_whole, name, (), message, frozenset({name}))
    for trait, (test, words) in _TRAITS.items():
        if trait in variable.traits:
            yield Requirement(test, name, (), f"{python_name(name)} must {words}", frozenset({name}))


def _of_fact(fact: sp.Rel) -> Requirement:
    left, right = map(plain, fact.args)
    if _value_names(left) and _value_names(right):  # a shared index must be one axis
        left, right = plus(left, times(-1, right)), sp.S.Zero
    test = RELATIONS[fact.rel_op]
    return Requirement(
        test, "", (left, right), f"the arguments do not meet {as_unicode(fact)}", _value_names(left, right)
    )


def _of_condition(condition: NeededCondition) -> Requirement:
    test, *bound = CONDITION_TESTS[condition.kind]
    said = (
        prose(condition.words) if length(condition.subject) < _LONG else f"what the page says must be {condition.kind}"
    )
    message = f"for these values the formula does not hold: it needs {said}"
    return Requirement(test, "", (condition.subject, *bound), message, _value_names(condition.subject))


def guards(
    givens: Sequence[Variable],
    facts: Sequence[sp.Basic],
    conditions: Sequence[NeededCondition],
    unknowns: Sequence[Variable] = (),
) -> list[Requirement]:
    """The checks of the given values and stated facts, of the page's conditions, and that no range is empty."""
    own = [requirement for variable in givens for requirement in _of_variable(variable)]
    for each in (*givens, *unknowns):
        closed = [bound.with_closure(True).on(each.entry) for bound in each.domain.bounds]
        facts = [*facts, *implied_order(closed, each.entry)]
    return [*own, *map(_of_fact, facts), *map(_of_condition, conditions)]


def _value_names(*exprs: sp.Expr) -> frozenset[str]:
    """The names in the expressions, without the indices and sizes of arrays."""
    whole = sp.Tuple(*exprs)
    members = whole.atoms(sp.Indexed, nodes.Entry, nodes.Member)
    counters = {place.name for each in members for place in each.args[1:] if place.is_Symbol}
    counters |= {size.name for size in whole.free_symbols if members and size.is_Symbol and size.is_integer}
    return frozenset(names_in(exprs) - counters)
