"""A pass must have been able to fail: a term that is zero in every world could have any sign or factor."""

from itertools import islice

from derive.checking.searching.search import some_worlds, still_holds
from derive.checking.trials.dependence import is_hollow
from derive.checking.trials.difference import signed_terms
from derive.checking.trials.edits import is_term, put, sites_in
from derive.checking.trials.posing import Attempt
from derive.checking.worlds.world import Budget
from derive.reading.tree import OPTIMA, TWO, ZERO, Node, literal, make

MAX_SITES = 10
HIGH_POWER = 100
MAX_WORK = 12_000
MAX_SOLVING = 60_000  # where a world must first be found that meets some conditions
_FORGIVING = ("diff", "limit", "at", "Var", "Cov", *OPTIMA)  # a constant under one of these may well change nothing


def is_flat(attempt: Attempt) -> bool:
    """Whether both sides are zero only because nothing under their derivatives was seen to move."""
    problem = attempt.problem
    if not problem or problem.conclusion.name != "=" or not problem.conclusion.args[1].has("diff"):
        return False
    slopes = [node for node in problem.conclusion.walk() if node.op == "diff" and node.args[0].op != "diff"]
    if not all(map(is_hollow, slopes)):
        return False
    doubled, budget = put(problem.conclusion, (1,), make("mul", TWO, problem.conclusion.args[1])), Budget(MAX_WORK)
    return any(still_holds(doubled, world, budget) for world in islice(some_worlds(problem, budget), 1))


def negligible_term(attempt: Attempt) -> Node | None:
    """A term such as 2^-1000 that is too small for the arithmetic to see beside the others."""
    problem = attempt.problem
    if not problem or problem.conclusion.name != "=" or problem.test != "holds" or not problem.conclusion.has("pow"):
        return None
    terms = [site[:2] for site in sites_in(problem.conclusion, None) if site[2] and site[2].op == "add"]
    terms = [(path, term) for path, term in terms if not term.free and any(map(_is_high_power, term.walk()))]
    budget = Budget(MAX_WORK)
    for world in islice(some_worlds(problem, budget), 1) if terms else ():
        doubled = ((term, put(problem.conclusion, path, make("mul", TWO, term))) for path, term in terms)
        return next((term for term, tree in doubled if still_holds(tree, world, budget)), None)
    return None


def _is_high_power(node: Node) -> bool:
    power = literal(node.args[1]) if node.op == "pow" else None
    return power is not None and abs(power) >= HIGH_POWER


def _is_termwise(before: Node, part: Node, line: Node) -> bool:
    """Whether a part is a sum of the line's own terms, and some are new. They may cancel, and each still counts."""
    old, new, written = ([term for _, term in signed_terms(tree)] for tree in (before, part, line))
    return part.op == "add" and set(old) != set(new) and {term.span for term in new} <= {term.span for term in written}


def _is_plainly_zero(term: Node) -> bool:
    """Whether it is written with a factor 0, or as the derivative of a number."""
    if term.op in ("neg", "sum", "diff"):
        return term.args[0].op == "num" if term.op == "diff" else _is_plainly_zero(term.args[0])
    return term.op == "mul" and any(factor.span and factor.span.text == "0" for factor in term.args)


def idle_term(attempt: Attempt, only_outer: bool = False) -> Node | None:
    """A written term of the right side that can be doubled with no effect.

    An outer term is the side itself or a term of it. One further in may cancel by the algebra alone.
    """
    problem, claimed = attempt.problem, attempt.question.conclusion.args[-1]
    if not problem or problem.test != "holds" or problem.solved or problem.conclusion.name != "=" or not claimed.free:
        return None
    zeros = [each for each in attempt.definitions if ZERO in (each.body, each.latest)]
    if vanished := next((node for node in claimed.walk() if any(each.matches(node) for each in zeros)), None):
        return vanished
    right = problem.conclusion.args[1]
    slopes = [node for node in right.walk() if node.op == "diff" and node.args[0].op != "diff"]
    if slopes and all(is_hollow(node) and node.args[0].free for node in slopes):
        return claimed
    extremes = (node for node in claimed.walk() if node.op == "fn" and node.name in ("max", "min", "relu"))
    rivals = {part.span for node in extremes for arg in node.args for part in arg.walk()}  # only one of them counts
    spans = {node.span for node in claimed.walk() if node.span and node.free} - rivals
    may_be_idle = right.op != "zeros" and not _is_termwise(problem.conclusion.args[0], right, claimed)
    sites = [
        (path, part)
        for path, part, parent in sites_in(right, None, (1,), stop=_FORGIVING)
        if is_term(part, parent) and (part.span in spans if parent else may_be_idle) and part.free
    ]
    outer = {right, *(right.args if right.op == "add" else ())}
    sites = [site for site in sites if site[1] in outer and site[1].free or not only_outer]
    budget, idle = Budget(MAX_SOLVING if problem.assumed else MAX_WORK), None
    sites = [site for site in sites if not _is_plainly_zero(site[1])][:MAX_SITES]
    for world in some_worlds(problem, budget) if sites else ():
        doubled = (put(problem.conclusion, path, make("mul", TWO, part)) for path, part in sites)
        sites = [site for site, tree in zip(sites, doubled, strict=True) if still_holds(tree, world, budget)]
        idle = sites[0][1] if sites else idle if budget.left <= 0 else None
        if not sites:
            break
    return idle
