"""Worlds have variables that are independent or not. The weaker notions are turned into one of those."""

from dataclasses import replace

from derive.checking.searching.relations import Problem
from derive.checking.worlds.values import Undecidable
from derive.reading.degrees import degree_in
from derive.reading.facts import Facts, Quantity
from derive.reading.tree import MOMENTS, ZERO, Node, make, relation, sym

_WEAKER = frozenset({"uncorrelated", "pairwise", "conditionally independent"})


def weakened(problem: Problem) -> Problem:
    """The problem without each independence that the text does not state, wherever the step could tell."""
    quantities = problem.quantities
    weak = [name for name, quantity in quantities.items() if quantity.facts.traits & _WEAKER]
    if not weak:
        return problem
    random = frozenset(name for name, quantity in quantities.items() if "random" in quantity.facts.traits)
    moments = [node for tree in (problem.conclusion, *problem.solved) for node in tree.walk() if node.op in MOMENTS]
    second_order = problem.test != "law" and all(_order(moment, random) <= 2 for moment in moments)
    loose = [name for name in weak if not _stands_in(quantities[name], problem, second_order, len(random))]
    covariances = []
    for name in (name for name in loose if "conditionally independent" not in quantities[name].facts.traits):
        if quantities[name].member_shape:
            raise Undecidable("this needs more than the second moments of variables that are only uncorrelated")
        others = sorted(other for other in quantities[name].facts.independent_of & random if other > name)
        covariances += [relation(make("Cov", sym(name), sym(other)), "=", ZERO) for other in others]
    changed = {name: replace(quantities[name], facts=_dependent(quantities[name].facts)) for name in loose}
    return replace(problem, quantities=quantities | changed, assumed=(*problem.assumed, *covariances))


def _stands_in(quantity: Quantity, problem: Problem, second_order: bool, count: int) -> bool:
    facts = quantity.facts
    if "*" in facts.independent_of:
        return True
    if "conditionally independent" in facts.traits:
        return bool(facts.given) and facts.given <= problem.quantities.keys()
    return second_order or "pairwise" in facts.traits and count <= 2 and not quantity.member_shape


def _dependent(facts: Facts) -> Facts:
    return replace(facts, traits=facts.traits - _WEAKER - {"independent"}, independent_of=frozenset())


def _order(moment: Node, random: frozenset[str]) -> float:
    if moment.op == "P" or moment.args[-1].op == "given":
        return float("inf")
    return max(degree_in(arg, random) for arg in moment.args) * (1 if moment.op == "E" else 2)
