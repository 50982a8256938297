"""A relation as a consequence of the equations that are being solved."""

import re
from collections.abc import Iterator
from itertools import islice

from derive.checking.roles.context import ARROWS, INEQUALITIES, Link
from derive.checking.roles.costs import Costs
from derive.checking.roles.forms import base_of, derivative_order, has_estimate, is_computed, is_number, unknowns_in
from derive.checking.roles.reading import Claim, Define, Derive, Lesson, Reading
from derive.checking.roles.working import Equation
from derive.checking.trials.equations import ask_follows, condition_term
from derive.checking.trials.questions import Term
from derive.reading.blocks import Token
from derive.reading.definitions import is_name, key
from derive.reading.names import estimated, light
from derive.reading.prose.statements import Statement
from derive.reading.syntax.sentences import WrittenLine
from derive.reading.tree import MOMENTS, ZERO, Node, make

IMPOSED = "a condition that is imposed"
MAX_PREMISES = 6
UNLIKELY = 8  # a dearer reading is not worth the search for solutions


def follows(link: Link, costs: Costs) -> Iterator[Reading]:
    if not link.first:
        yield from _at_a_solution(link, costs)
        return
    if link.statement.aside or _holds_anywhere(link) or not (link.working or link.working.earlier):
        return
    conclusion, signs = condition_of(link)
    tree, working = conclusion.tree, link.working
    if tree.has("opaque") or not link.arrow and tree.has("over", "argmax", "argmin"):
        return
    defined = any(link.scope.definitions.find(node) for node in tree.walk() if node.op in ("sym", "call"))
    candidates = list(_premises(link, tree, costs)) if unknowns_in(tree) & working.names or defined and working else []
    recalled = [earlier for earlier in working.then([]).earlier if earlier.condition.free == tree.free]
    recalled.sort(key=lambda earlier: earlier.condition != tree)
    for premises, cost in [*candidates, *(((earlier,), costs.follows + 1) for earlier in recalled[:1])]:
        before = premises[0].condition
        if before.args == tree.args and before.name != tree.name and not (link.arrow or link.statement.display):
            continue  # the prose goes through the cases: above zero, then below
        lessons = (Derive(Equation(tree, conclusion.span), premises, tuple(signs)), *_estimate(link, conclusion))
        conditions = [premise.condition for premise in premises]
        both_ways = link.statement.link == "iff" and bool(working) and list(premises) == [working.last]
        yield Claim(
            cost,
            ask_follows(conditions, conclusion, link.scope),
            premises[0].span,
            conclusion.span,
            lessons,
            tuple(doubt for premise in premises for doubt in premise.doubts),
            ask_follows(conditions, conclusion, link.scope, swap=True) if both_ways else None,
            premises[0].subject,
        )


def _premises(link: Link, conclusion: Node, costs: Costs) -> Iterator[tuple[tuple[Equation, ...], int]]:
    """The line before is the likeliest, or each of the equations that the prose has just imposed."""
    working, left = link.working, link.left.tree
    is_new_name = is_name(left) and not link.known and light(estimated(key(left).rstrip("_"))) not in working.names
    is_awkward = working.last.condition.has("over", "argmax", "argmin", "P", "opaque")
    if costs.follows >= UNLIKELY - 3 * link.scope.is_unfollowed or is_new_name or is_awkward and not link.arrow:
        return
    last = working.last.condition
    had_a_number = is_name(left) and last.name == "=" and last.args[0] == left and not last.args[1].free
    if had_a_number and last.args[1] != link.right.tree and not (link.arrow or link.statement.adjacent):
        return  # a name takes another value
    is_related = working.fresh or link.arrow or is_name(left)
    is_chosen = link.cue.stipulates and not (
        link.statement.adjacent and link.statement.display and link.statement.link != "comma"
    )
    gives_a_value = is_name(left) and not link.known and working.fresh and not is_chosen
    likeliest = len(working.imposed) if working.implicit else 1
    if is_related and (put_in := working.giving(unknowns_in(conclusion))):
        yield (working.last, put_in), costs.follows
    for count, premises in enumerate(
        islice(working.premises(unknowns_in(conclusion)), MAX_PREMISES if is_related else 1)
    ):
        is_system = len(working.imposed) > 1 and set(premises) == set(working.imposed)
        yield premises, costs.follows + (count >= likeliest and not is_system) - 3 * gives_a_value


def _estimate(link: Link, conclusion: Term) -> tuple[Lesson, ...]:
    """The definition of the estimate that an equation isolates, if it does."""
    left, right = link.left.tree, link.right.readable
    base = base_of(left)
    isolates = right and base.op == "sym" and conclusion.tree.name == "=" and base.name not in right.free
    return (Define(left, right),) if right and isolates and has_estimate(base) else ()


def _holds_anywhere(link: Link) -> bool:
    """Whether the left side is a derivative or a function's value, which must hold away from a solution too."""
    left = link.left.tree
    at_a_solution = has_estimate(left) or link.right.readable == ZERO or link.arrow and not derivative_order(left)
    return (is_computed(left) or left.op == "call") and not at_a_solution


def _at_a_solution(link: Link, costs: Costs) -> Iterator[Reading]:
    """A later link of a chain may hold only where the equations being solved do."""
    working, chain = link.working, link.chain
    if any(side.has(*MOMENTS) for side in link.sides):
        return  # an estimate that is averaged over is no unknown
    if not working or not (chain.is_solving or has_estimate(*link.sides) and working.names & unknowns_in(*link.sides)):
        return
    head = chain.head.readable
    if head and head.op == "call" and is_name(head) and link.right.tree.free and not has_estimate(*link.sides):
        return  # a function is being worked out, at any point
    if head == ZERO and all(side.free for side in link.sides) and not has_estimate(*link.sides):
        return  # after "0 =" both sides vanish at a solution, with any factor
    conclusion = condition_term([link.left, link.right], [link.sign], (), link.scope, link.right.span)
    for premises in islice(working.premises(unknowns_in(*link.sides)), MAX_PREMISES):
        if chain.is_solving or premises[1:] or premises[0] is working.last:
            ask = ask_follows([premise.condition for premise in premises], conclusion, link.scope)
            yield Claim(costs.identity + 2, ask, premises[0].span, conclusion.span)


def condition_of(link: Link) -> tuple[Term, list[Token]]:
    """The link as a condition, with the links and alternatives that belong to it, and their signs."""
    statement, scope, at = link.statement, link.scope, link.at
    signs = [sign.text for sign in statement.signs]
    count = len(signs) if at == 0 and all(sign in INEQUALITIES for sign in signs) else 1
    parts = [condition_term(link.terms[at:], signs[at : at + count], statement.sides[at:], scope, link.span)]
    others = statement.signs[at + 1 : at + count]
    for line in statement.following if len(signs) == 1 else ():
        if not _is_alternative(statement, line):
            break
        terms = [Term.of(side, scope) for side in line.sides]
        parts.append(condition_term(terms, line.signs[:1], line.sides, scope, link.span))
        others.append(line.chain.signs[0])
    either = Term(lambda flipped: (make("or", *(part.read(flipped)[0] for part in parts)), frozenset()), link.span)
    return either if parts[1:] else parts[0], others


def _is_alternative(statement: Statement, line: WrittenLine) -> bool:
    """Whether a line gives another value for the same left side, as in x = 1 or x = 2."""
    if line.chain.link == "or":
        return True
    same_left = [token.text for token in line.sides[0].tokens] == [token.text for token in statement.sides[0].tokens]
    a, b = statement.sides[-1].span, line.sides[0].span
    between = a.source.text[a.end : b.start] if a and b and a.source is b.source and not statement.display else ""
    joined = line.chain.link == "comma" or re.fullmatch(r"[\s$,\\()]*(or|and)[\s$\\()]*", between[:40]) is not None
    values = [statement.sides[-1].written, line.sides[-1].written]
    joined |= (
        statement.display
        and line.chain.link not in ARROWS
        and all(each and is_number(each) for each in values)
        and values[0] != values[1]
        and line in statement.formula.lines
    )
    return same_left and len(line.signs) == 1 and joined
