"""Which worlds a problem is tried in."""

from derive.checking.searching.relations import Problem
from derive.checking.worlds.world import USUAL, Style
from derive.reading.functions import PIECEWISE
from derive.reading.tree import INEQUALITIES, MOMENTS, ZERO, Node, free_in, literal

WORLDS = 6  # for a smooth equation
LARGE_COUNT = 120

_ANALYTIC_OPS = frozenset("num const sym member add neg mul div matmul transpose inverse eye sum diff".split())
_ANALYTIC_FUNCTIONS = frozenset("exp sin cos tanh sigmoid softmax tr det diag".split())


def bends(node: Node) -> bool:
    return node.op in ("cases", "indicator") or node.op == "fn" and node.name in PIECEWISE or _counts_rank(node)


def _is_open_optimum(node: Node) -> bool:
    """Whether it is one that is taken over a few points, of which the best may agree by chance."""
    return node.op in ("max", "min") and bool(node.name or node.has("call", "pdf"))


def _counts_rank(node: Node) -> bool:
    """Whether it is a rank, or the number of entries that are not zero."""
    return node.name == "rank" or node.name == "norm" and node.args[1:] == (ZERO,)


def plan(problem: Problem) -> tuple[int, int, Style]:
    """How many usual worlds a problem needs, and how many more of which other style."""
    if not problem.quantities:
        return 1, 0, USUAL
    if problem.conclusion.name in INEQUALITIES or problem.conclusion.op == "and" and not problem.solved:
        return WORLDS, 10 if problem.solved else 70, Style("edges")
    nodes = list(problem.conclusion.walk())
    if problem.test == "holds" and any(node.op == "P" or bends(node) or _is_open_optimum(node) for node in nodes):
        return 12, 12, Style("wide")
    if problem.test == "holds" and not (problem.solved or problem.assumed) and _is_analytic(problem):
        return min(WORLDS, 3 + sum(quantity.is_size for quantity in problem.quantities.values())), 0, USUAL
    discrete = any(each.facts.choices or "one-hot" in each.facts.traits for each in problem.quantities.values())
    roots = (
        problem.test == "holds"
        and not problem.solved
        and any(node.name == "sqrt" and node.args[0].has("add") for node in nodes)
    )
    return 12 if discrete else WORLDS, 4 * roots, Style("wide")


def _is_analytic(problem: Problem) -> bool:
    """Whether it is an equation that, for each size, holds everywhere if it holds at one random point."""
    has_cases = any(
        each.index_range or each.facts.choices or each.facts.traits & {"integer", "idempotent", "one-hot", "singular"}
        for each in problem.quantities.values()
    )
    return problem.conclusion.name == "=" and not has_cases and all(map(_has_no_branches, problem.conclusion.args))


def _has_no_branches(node: Node) -> bool:
    if node.op == "pow":
        base, power = node.args[0], literal(node.args[1])
        base = base.args[0] if power == 2 and base.op == "fn" and base.name == "norm" and not base.args[1:] else base
        return power is not None and power.denominator == 1 and _has_no_branches(base)
    is_plain = node.name in _ANALYTIC_FUNCTIONS if node.op == "fn" else node.op in _ANALYTIC_OPS
    return is_plain and all(map(_has_no_branches, node.args))


def special_styles(problem: Problem) -> list[Style]:
    """The styles of world that random draws would not reach: ties, long sums and extreme values."""
    if problem.test != "holds" or problem.solved or not problem.quantities:
        return []
    nodes = list(problem.conclusion.walk())
    extremes = [*_extremes(problem.conclusion, nodes), *_with_large_counts(problem)]
    return [*_with_conditions_met(nodes), *_with_long_sums(nodes), *extremes]


def _with_large_counts(problem: Problem) -> list[Style]:
    """Styles for a bound in a count, which may hold for every small one: log n! ≤ 3n does up to 50."""
    conclusion, quantities = problem.conclusion, problem.quantities.values()
    has_count = any(quantity.is_size or "integer" in quantity.facts.traits for quantity in quantities)
    is_plain = conclusion.name in INEQUALITIES and not conclusion.has("matmul", "pdf", "density", *MOMENTS)
    return [Style(beyond=LARGE_COUNT), Style("alike", beyond=LARGE_COUNT)] * (has_count and is_plain)


def _with_conditions_met(nodes: list[Node]) -> list[Style]:
    """Styles in which compared names are equal, so that a term under y_i = k or a Kronecker delta counts."""
    conditions = (condition for node in nodes for condition in _conditions(node))
    tests = [part for condition in conditions for part in condition.walk() if part.op == "rel"]
    tests += [node for node in nodes if node.op == "fn" and node.name == "delta"]
    plain = [test for test in tests if test.name not in INEQUALITIES or all(side.size == 1 for side in test.args)]
    tied = free_in(plain)
    numbers = {int(number) for test in plain for side in test.args if (number := literal(side)) is not None} - {1}
    return [Style(tied=tied, tie=tie) for tie in (1, 1, 1, *sorted(numbers)[:3]) if tied]


def _conditions(node: Node) -> tuple[Node, ...]:
    places = {"indicator": slice(1), "cases": slice(1, None, 2), "sum": slice(4, None), "prod": slice(4, None)}
    return node.args[places[node.op]] if node.op in places else ()


def _with_long_sums(nodes: list[Node]) -> list[Style]:
    """A style with large sizes, if a sum such as one up to n - 5 has no terms at the usual ones."""
    limits = (limit for node in nodes if node.op in ("sum", "prod") for limit in node.args[2:4] if limit.free)
    offset = _largest([part for limit in limits for part in limit.walk()])
    return [Style(beyond=offset)] if offset > 2 else []


def _largest(nodes: list[Node]) -> int:
    return min(10**12, max((abs(int(literal(node) or 0)) for node in nodes), default=0))


def _extremes(conclusion: Node, nodes: list[Node]) -> list[Style]:
    """Styles with values past every number written in the step, all alike, or zero."""
    compares = conclusion.name in INEQUALITIES
    has_event = any(node.op in ("P", "indicator") and node.has("rel") for node in nodes)
    ties = [Style("small")] * 6 * has_event  # a variable may sit exactly on a threshold
    if not compares and not any(map(bends, nodes)):
        return ties
    beyond = 1 + _largest(nodes)
    styles = [Style(beyond=beyond)] * 4 if beyond > 3 and not conclusion.has(*MOMENTS) else []
    has_rank = any(map(_counts_rank, nodes))
    if compares or has_rank:
        styles += [Style("alike"), *(style._replace(spread="alike") for style in styles[:1])]
    if compares:  # sides of different degree cross when everything shrinks or grows
        styles += [Style(scale=scale) for scale in (1 / 8, 1 / 8, 1 / 64, 1 / 64, 16, 16)]
    if conclusion.name in ("<", ">") and conclusion.has("matmul"):
        styles += [Style("sparse")] * 8
    if conclusion.name in ("<", ">") or has_rank:
        styles += [Style("alike", zero=name) for name in sorted(conclusion.free)[:4]]
    if any(node.op == "fn" and node.name in ("floor", "ceil") for node in nodes):
        styles += [Style("small")] * 2  # whole numbers
    return styles + ties
