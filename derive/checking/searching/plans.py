"""Which worlds a problem is tried in."""

from dataclasses import replace

from derive.checking.searching.relations import Problem
from derive.checking.worlds.sampling import USUAL, Style
from derive.reading.tree import INEQUALITIES, MOMENTS, Node, literal

WORLDS = 6  # for a smooth equation

_JUMPY = frozenset({"abs", "sign", "floor", "ceil", "relu", "max", "min", "argmax", "argmin", "rank"})


def _bends(node: Node) -> bool:
    return node.op in ("cases", "indicator") or node.op == "fn" and node.name in _JUMPY


def plan(problem: Problem) -> tuple[int, int, Style]:
    """How many usual worlds a problem needs, and how many more of which other style."""
    if not problem.quantities:
        return 1, 0, USUAL
    if problem.conclusion.name in INEQUALITIES or problem.conclusion.op == "and" and not problem.solved:
        return WORLDS, 10 if problem.solved else 70, Style("edges")
    nodes = list(problem.conclusion.walk())
    if problem.test == "holds" and any(node.op == "P" or _bends(node) for node in nodes):
        return 12, 12, Style("wide")
    discrete = any(quantity.facts.choices for quantity in problem.quantities.values())
    roots = (
        problem.test == "holds"
        and not problem.solved
        and any(node.name == "sqrt" and node.args[0].has("add") for node in nodes)
    )
    return 12 if discrete else WORLDS, 4 * roots, Style("wide")


def special_styles(problem: Problem) -> list[Style]:
    """Worlds that chance does not reach: past every number written in the step, all alike, or with a zero."""
    if problem.test != "holds" or problem.solved or not problem.quantities:
        return []
    conclusion = problem.conclusion
    nodes, compares = list(conclusion.walk()), conclusion.name in INEQUALITIES
    has_event = any(node.op in ("P", "indicator") and node.has("rel") for node in nodes)
    ties = [Style("small")] * 6 * has_event  # a variable may sit exactly on a threshold
    if not compares and not any(map(_bends, nodes)):
        return ties
    beyond = 1 + min(10**12, max(abs(int(literal(node) or 0)) for node in nodes))
    styles = [Style(beyond=beyond)] * 4 if beyond > 3 and not conclusion.has(*MOMENTS) else []
    has_rank = any(node.name == "rank" for node in nodes)
    if compares or has_rank:
        styles += [Style("alike"), *(replace(style, spread="alike") for style in styles[:1])]
    if conclusion.name in ("<", ">") and conclusion.has("matmul"):
        styles += [Style("sparse")] * 8
    if conclusion.name in ("<", ">") or has_rank:
        styles += [Style("alike", zero=name) for name in sorted(conclusion.free)[:4]]
    if any(node.op == "fn" and node.name in ("floor", "ceil") for node in nodes):
        styles += [Style("small")] * 2  # whole numbers
    return styles + ties
