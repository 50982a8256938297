"""A relation that is no identity and follows from nothing: is it a condition, or a slip?"""

from derive.checking.argument import defining, solving
from derive.checking.argument.context import ARROWS, INEQUALITIES, Link
from derive.checking.argument.forms import OPERATORS, derivative_order, is_atom, is_computed
from derive.checking.argument.working import Equation, Working
from derive.checking.judging.judgement import NO_IDENTITY, Judgement
from derive.checking.judging.questions import SIGNS
from derive.checking.verdicts import Step
from derive.reading.tree import MOMENTS, ZERO, Node, literal, relation
from derive.reading.usage import ALWAYS_INDICES

MAX_ADOPTED = 12  # nodes: a short equation that stands undecided, such as A v = λ v, holds from then on


def _is_numeric(found: Judgement) -> bool:
    problem = found.attempt.problem
    return problem is not None and not problem.conclusion.free


def _as_written(link: Link) -> Node:
    return relation(link.left.tree, SIGNS[link.sign], link.right.tree)


# A later link of a chain is a claim, with few exceptions.


def within_chain(link: Link, found: Judgement) -> Step:
    statement, chain, left = link.statement, link.chain, link.left.tree
    if _ends_in_a_condition(link, found):
        return solving.impose(link)
    if step := solving.at_a_solution(link):
        return step
    if chain.broken and found.attempt.error:
        return link.undecided("the shapes in the line before do not fit")
    if _compares_names(link, found):
        return link.undecided(NO_IDENTITY)
    if statement.cue.cited and not found.is_wrong(2):
        return link.given("a cited theorem")
    supposed = link.role in ("assume", "reason") or chain.conditional
    if supposed and left.free and not (statement.continues or statement.display) and not found.is_wrong(2):
        return defining.assume(link, _as_written(link))
    return found.step()


def _ends_in_a_condition(link: Link, found: Judgement) -> bool:
    """f'(x) = 2x - 6 = 0"""
    (left, right), context, head = link.sides, link.context, link.chain.head.readable
    is_number = literal(right) is not None or right.op == "matrix" and not right.free
    if link.sign != "=" or not is_number or head is None or not left.free:
        return False
    working = context.working
    if link.chain.in_working and link.at == 1 and working.last in working.imposed:
        return True
    announced = context.zero_pending or link.role in ("solve", "assume") or solving.leads_to_a_solution(link)
    if derivative_order(head) == 1 and right == ZERO:
        return announced or not found.is_wrong(2)
    return announced and not link.statement.continues and not found.is_wrong(2)


def _compares_names(link: Link, found: Judgement) -> bool:
    """`= 2 = sigma` and `x = 0 = 1` have no algebra in them: the link was probably cut from a list."""
    left, right = link.sides
    if not (is_atom(left) and is_atom(right)):
        return False
    if link.statement.continues:
        return bool(left.free or right.free) and not (_is_numeric(found) and found.is_wrong())
    return bool(left.free or right.free) or "." not in left.name + right.name


# A relation that stands first is often a condition, so more must speak against it.


def standing(link: Link, found: Judgement) -> Step:
    context, statement, (left, right) = link.context, link.statement, link.sides
    in_list, context.in_list = context.in_list, False
    condition = solving.condition_of(link)[0].tree if link.first else _as_written(link)
    numeric = _is_numeric(found)
    if statement.cue.cited and not numeric:
        return link.given("a cited theorem")
    if step := _stipulated(link, found, condition):
        return step
    if found.attempt.error and statement.display and found.is_wrong():
        context.in_list = True
        return found.step()
    explicit = left.op == "diff" and left.args[0].op not in ("call", "sym") and not link.scope.definitions.find(left)
    another_rule = in_list and statement.adjacent and explicit  # in a table of derivatives, one may be 0
    computes = numeric or another_rule or is_computed(left) and (right != ZERO or not derivative_order(left))
    if not numeric and _opens_solving(link, found, computes):
        solving.begin(link, condition)
        return defining.assume(link, condition) if left.op in MOMENTS else link.given(solving.IMPOSED)
    step = found.step(_evidence_needed(link, found, computes, in_list))
    if step.verdict == "wrong":
        context.in_list = True
        if statement.following and statement.following[0].chain.link in ARROWS:
            context.working = Working([Equation(condition, link.span)])
        context.working.fresh = False
    elif link.first and not numeric:
        return _adopted(link, found, condition, computes) or step
    return step


def _stipulated(link: Link, found: Judgement, condition: Node) -> Step | None:
    """After "if" or "assume" a relation is given, unless it plainly works something out and gets it wrong."""
    statement, (left, right), numeric = link.statement, link.sides, _is_numeric(found)
    if not (link.role == "assume" or statement.aside or link.role == "reason" and not statement.display):
        return None
    worked_out = left.op in ("limit", "integral") or left.op == "diff" and right != ZERO
    slipped = statement.display and found.is_wrong(0 if numeric else 2) or worked_out and found.is_wrong()
    if slipped and not statement.aside:
        return found.step()
    if numeric and found.fails:
        return None
    working = link.context.working
    if link.first and not statement.aside and not (working.fresh and working.derived):
        solving.begin(link, condition)
    link.chain.in_working = False
    return defining.assume(link, condition)


def _opens_solving(link: Link, found: Judgement, computes: bool) -> bool:
    context, statement, (left, right) = link.context, link.statement, link.sides
    has_zero = ZERO in link.sides
    if link.arrow or len(statement.signs) > 1 and not has_zero and statement.signs[0].text == "=":
        return False
    stationary = derivative_order(left) == 1 and right == ZERO and not computes
    if context.zero_pending and link.sign == "=" or stationary or solving.leads_to_a_solution(link):
        return not (computes and found.is_wrong(0 if context.zero_pending and not has_zero else 2))
    working = context.working
    beside = context.opened is context.before and working.is_unworked and working.fresh
    in_system = beside and (statement.adjacent or statement.link == "comma")
    return (link.role == "solve" or in_system) and not computes and not found.is_wrong(2)


def _evidence_needed(link: Link, found: Judgement, computes: bool, in_list: bool) -> int:
    """The weight of mend without which it is not called wrong: none where it has the look of an identity."""
    statement, scope, problem = link.statement, link.scope, found.attempt.problem
    sides = problem.conclusion.args if problem and problem.conclusion.op == "rel" else link.sides
    left, right = (side.free - ALWAYS_INDICES for side in sides)
    if in_list and all(scope.is_declared(name) or name in scope.usage.counts for name in left | right):
        return 0
    numeric, sizes = _is_numeric(found), [side.size for side in link.sides]
    if not statement.display and sum(sizes) < 7 and not numeric:
        return 2  # "so A^2 = A" states a property
    linear = len(left) == 1 and not any(side.has("pow", "fn", "div", "sum", "prod") for side in link.sides)
    balanced = left == right and not linear or (left < right or right < left) and statement.display and min(sizes) > 6
    evaluates = computes and (numeric or link.sign not in INEQUALITIES)
    return 0 if balanced or evaluates or found.attempt.error or link.arrow else 1


def _adopted(link: Link, found: Judgement, condition: Node, computes: bool) -> Step | None:
    """Later lines may rest on an undecided one. A moment that nothing determines is simply given."""
    left, right = link.sides
    if computes:
        states_a_moment = (
            left.op in MOMENTS and found.fails and not right.has(*OPERATORS) and not right.free & left.free
        )
        return defining.assume(link, condition) if states_a_moment else None
    solving.begin(link, condition)
    link.chain.in_working = False
    if found.fails and not found.attempt.error and link.sign == "=" and condition.size <= MAX_ADOPTED:
        defining.assume(link, condition)
    return None
