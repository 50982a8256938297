"""What a solution needs beyond what the problem says, put as simply as it can be."""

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
from derive.deriving.solving.problem import Optimisation, SideCondition
from derive.reading.facts import Trait

_MAX_ASSUMPTIONS = 3
_TRAITS: dict[str, Trait] = {
    "positive definite": "definite",
    "of full column rank": "full_rank",
    "of full row rank": "full_row_rank",
}


def is_simple(problem: Optimisation, condition: SideCondition) -> bool:
    """Whether it is about one letter, of those that we may assume things of."""
    subject = condition.subject
    named = subject.is_symbol or isinstance(subject, nodes.Entry)
    return named and not condition.is_generic and letter_of(subject) in problem.assumable


def as_assumption(condition: SideCondition) -> str:
    subject = latex(condition.subject)
    signs = {"positive": ">", "non-negative": r"\ge"}
    if condition.kind in signs:
        return f"${subject} {signs[condition.kind]} 0$"
    return f"${subject}$ " + condition.kind.replace("of full", "has full").replace("positive", "is symmetric positive")


def granted(problem: Optimisation, conditions: Iterable[SideCondition]) -> Optimisation:
    """The problem with the conditions among its facts."""
    context = replace(problem.context)
    for subject, kind in conditions:
        if isinstance(subject, sp.MatrixSymbol) and kind in _TRAITS:
            context.declare(subject, _TRAITS[kind])
        elif kind in ("positive", "non-negative"):
            context = context.assuming((sp.Gt if kind == "positive" else sp.Ge)(subject, 0, evaluate=False))
    return replace(problem, context=context)


def simple_assumptions(
    problem: Optimisation, wanted: Sequence[sp.Expr], *, strict: bool
) -> tuple[SideCondition, ...] | None:
    """The fewest assumptions about single letters under which all the wanted expressions are positive."""
    candidates = _candidates(problem, sp.Tuple(*wanted))
    for count in range(_MAX_ASSUMPTIONS + 1):
        for chosen in combinations(candidates, count):
            assuming = granted(problem, chosen)
            if all(assuming.require(expr, strict=strict) == () for expr in wanted):
                return chosen
    return None


def _candidates(problem: Optimisation, whole: sp.Basic) -> list[SideCondition]:
    parts = {part for part in whole.free_symbols if part.is_Symbol} | whole.atoms(sp.Indexed, nodes.Entry)
    parts |= {nodes.Entry(diag.body, fresh_index(whole)) for diag in whole.atoms(nodes.Diag) if diag.body.is_symbol}
    parts |= {matrix for matrix in whole.atoms(sp.MatrixSymbol) if matrix.shape[1] != 1}
    found = []
    for part in sorted((part for part in parts if letter_of(part) in problem.assumable), key=str):
        sign = problem.sign(part)
        if sign == POSITIVE or sign and sign.direction < 0:
            continue
        if not is_matrix(part):
            found.append(SideCondition(part, "positive"))
        else:
            found += [SideCondition(part, "positive definite")] * (part.shape[0] == part.shape[1])
            found += [SideCondition(part, "of full column rank"), SideCondition(part, "of full row rank")]
    return sorted(found, key=lambda condition: is_matrix(condition.subject))
