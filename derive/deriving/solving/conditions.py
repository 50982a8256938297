"""Side conditions on single symbols, which the solver may assume and the page then states."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import fresh_index
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.parts import letter_of
from derive.algebra.rules.signs import POSITIVE
from derive.deriving.solving.problem import ConditionKind, NeededCondition, Optimisation
from derive.deriving.variables import Domain, DomainBound
from derive.reading.facts import Trait

_MAX_ASSUMPTIONS = 3
_TRAITS: dict[ConditionKind, tuple[Trait, str]] = {
    "positive definite": ("definite", "is symmetric positive definite"),
    "of full column rank": ("full_rank", "has full column rank"),
    "of full row rank": ("full_row_rank", "has full row rank"),
}
_SIGNS: dict[ConditionKind, str] = {"positive": ">", "non-negative": ">="}


def is_assumable(problem: Optimisation, condition: NeededCondition) -> bool:
    """Whether the condition is on a single symbol that the problem lets the solver make assumptions about."""
    subject = condition.subject
    named = subject.is_symbol or isinstance(subject, nodes.Entry)
    return named and not condition.is_generic and letter_of(subject) in problem.assumable


def as_assumption(condition: NeededCondition) -> str:
    """An assumable condition, in the words that the reader understands."""
    subject, kind = condition
    return Domain.of((_SIGNS[kind], 0)).written(subject) if kind in _SIGNS else f"${latex(subject)}$ {_TRAITS[kind][1]}"


def granted(problem: Optimisation, conditions: Iterable[NeededCondition]) -> Optimisation:
    """The problem with the conditions added to its context."""
    context = replace(problem.context)
    for subject, kind in conditions:
        if isinstance(subject, sp.MatrixSymbol) and kind in _TRAITS:
            context.declare(subject, _TRAITS[kind][0])
        elif kind in _SIGNS:
            context = context.assuming(DomainBound(_SIGNS[kind], sp.S.Zero).on(subject))
    return replace(problem, context=context)


def simple_assumptions(
    problem: Optimisation, wanted: Sequence[sp.Expr], *, strict: bool
) -> tuple[NeededCondition, ...] | None:
    """The fewest assumable conditions under which all the wanted expressions are positive, or None."""
    candidates = _candidates(problem, sp.Tuple(*wanted))
    for count in range(_MAX_ASSUMPTIONS + 1):
        for chosen in combinations(candidates, count):
            assuming = granted(problem, chosen)
            if all(assuming.require(expr, strict=strict) == () for expr in wanted):
                return chosen
    return None


def _candidates(problem: Optimisation, whole: sp.Basic) -> list[NeededCondition]:
    parts = {part for part in whole.free_symbols if part.is_Symbol} | whole.atoms(sp.Indexed, nodes.Entry)
    parts |= {nodes.Entry(diag.body, fresh_index(whole)) for diag in whole.atoms(nodes.Diag) if diag.body.is_symbol}
    parts |= {matrix for matrix in whole.atoms(sp.MatrixSymbol) if matrix.shape[1] != 1}
    found = []
    for part in sorted((part for part in parts if letter_of(part) in problem.assumable), key=str):
        sign = problem.sign(part)
        if sign == POSITIVE or sign and sign.direction < 0:
            continue
        if not is_matrix(part):
            found.append(NeededCondition(part, "positive"))
        else:
            found += [NeededCondition(part, "positive definite")] * (part.shape[0] == part.shape[1])
            found += [NeededCondition(part, "of full column rank"), NeededCondition(part, "of full row rank")]
    return sorted(found, key=lambda condition: is_matrix(condition.subject))
