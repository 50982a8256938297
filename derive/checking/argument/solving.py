"""Equations that are being solved: how one is imposed, and whether the next follows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from derive.checking.argument import defining
from derive.checking.argument.context import ARROWS, INEQUALITIES, Context, Link
from derive.checking.argument.forms import base_of, core, derivative_order, has_estimate, is_computed, unknowns_in
from derive.checking.argument.working import Equation
from derive.checking.judging.equations import ask_follows, condition_term, isolated
from derive.checking.judging.judgement import Judgement, Place
from derive.checking.judging.questions import SIGNS, Term, both_signs
from derive.checking.verdicts import Step
from derive.reading.blocks import Token
from derive.reading.definitions import is_name
from derive.reading.names import estimated, light, stem
from derive.reading.prose.statements import SetToZero, Statement
from derive.reading.syntax.sentences import Line
from derive.reading.tree import ZERO, Node, make, relation

IMPOSED = "a condition that is imposed"
Tried = tuple[tuple[Equation, ...], Judgement]


# Imposing


def set_to_zero(context: Context, phrase: SetToZero) -> None:
    """The prose imposes that a derivative is zero, without writing the equation."""
    under_way = context.working and context.working.fresh and context.chain and context.chain.in_working
    if not under_way:
        imposed = [Equation(relation(term.tree, "=", ZERO), term.span) for term in _meant(context, phrase)]
        context.working = context.working.then(imposed, implicit=True)
    context.zero_pending = True


def _meant(context: Context, phrase: SetToZero) -> list[Term]:
    """The derivative that the phrase names; or the newest in each variable; or the last expression."""
    named = Term.of(phrase.named, context.scope) if phrase.named else None
    if named and named.readable and named.tree.has("diff"):
        return [named]
    slopes = [found for found in context.derivatives if derivative_order(found.name) == 1] or context.derivatives[-1:]
    if slopes:
        objective = _differentiated(slopes[-1].name)
        newest = {core(found.name).args[-1]: found for found in slopes if _differentiated(found.name) == objective}
        return [Term.known(found.latest, found.span) for found in newest.values()]
    chain = context.chain
    points_back = re.search(r"(?i)\b(this|it|that|expression|which)\b", phrase.words)
    if chain and points_back and not chain.in_working and chain.last.readable and chain.last.tree.free:
        return [chain.last]
    return []


def _differentiated(derivative: Node) -> Node | str:
    body = core(derivative).args[0]
    return body.name if body.op == "call" else body


def restates_zero(link: Link) -> bool:
    sides = link.left.tree, link.right.readable
    is_stationary = any(derivative_order(slope) == 1 and other == ZERO for slope, other in (sides, sides[::-1]))
    return is_stationary and (link.context.zero_pending or link.role in ("assume", "solve"))


def impose(link: Link) -> Step:
    """The two sides are made equal, as the start of some solving."""
    left, right = link.sides
    begin(link, both_signs(relation(left, SIGNS.get(link.sign, "="), right)))
    return link.given(IMPOSED)


def begin(link: Link, condition: Node) -> None:
    """Start on an equation; one that comes straight after another joins it in a system."""
    context, statement = link.context, link.statement
    working = context.working
    next_in_line = statement.adjacent and (working.fresh or derivative_order(link.chain.head.readable) == 1)
    joins = working.is_unworked and (
        next_in_line or statement.link == "comma" or context.zero_pending and working.fresh
    )
    context.working = working.then([*(working.imposed if joins else ()), Equation(condition, link.span)])
    context.zero_pending, context.in_list, context.opened = False, False, statement
    link.chain.in_working = True


def leads_to_a_solution(link: Link) -> bool:
    """Whether the lines that follow work this one down to `x = ...`."""
    following, names = link.statement.following, unknowns_in(*link.sides)
    if following and following[0].chain.link in ARROWS and following[0].sides[0].tokens:
        return True
    for line in (line for line in following if line.sides[0].tokens):
        left, right = (Term.of(side, link.scope).readable for side in line.sides[:2])
        if left is None or right is None or not unknowns_in(left, right) & names:
            return False
        for name in isolated(relation(left, "=", right))[:1]:
            if is_name(left) and light(estimated(name)) in names and not link.scope.definitions.has_value(name):
                return True
    return False


# Following


def is_under_way(link: Link) -> bool:
    working = link.context.working
    return bool(working) and link.first and (link.arrow or working.fresh and link.role != "assume")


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


def _is_alternative(statement: Statement, line: Line) -> bool:
    """x = 1 or x = 2; also with a comma, or with the "or" in the prose."""
    if line.chain.link == "or":
        return True
    same_left = [token.text for token in line.sides[0].tokens] == [token.text for token in statement.sides[0].tokens]
    a, b = statement.sides[-1].span, line.sides[0].span
    between = a.source.text[a.end : b.start] if a and b and a.source is b.source and not statement.display else ""
    joined = line.chain.link == "comma" or re.fullmatch(r"[\s$,\\()]*(or|and)[\s$\\()]*", between[:40]) is not None
    return same_left and len(line.signs) == 1 and joined


def follows(link: Link, may_be_identity: bool = False) -> Step | None:
    """The verdict on an equation as a consequence of those being solved; None if it is not meant as one."""
    working = link.context.working
    if not working or not link.first or link.statement.aside or _is_worked_out_anywhere(link):
        return None
    conclusion, others = condition_of(link)
    tree = conclusion.tree
    defined = any(link.scope.definitions.find(node) for node in tree.walk() if node.op in ("sym", "call"))
    if not unknowns_in(tree) & working.names and not defined:
        return None
    if step := _restated_condition(link, Equation(tree, conclusion.span)):
        return step
    if not link.arrow and (
        working.last.condition.has("over", "argmax", "argmin", "P") or tree.has("over", "argmax", "argmin")
    ):
        return None
    tried: list[Tried] = []
    for premises in islice(working.premises(), None if working.fresh or link.arrow or isolated(tree) else 1):
        found = _from(link, premises, conclusion)
        if found.holds:
            step = _both_ways(link, conclusion, premises, found)
            return _keep(link, conclusion, others, step, premises)
        tried.append((premises, found))
    if (
        not _is_meant_as_a_step(link, tree, tried[0][1])
        or may_be_identity
        and link.sign in SIGNS
        and _holds_anyway(link)
    ):
        return None
    premises, step = _failure(link, tried)
    strays = not unknowns_in(tree) <= working.names or link.context.zero_pending and not isolated(tree)
    if step.verdict == "undecided" and strays and not (link.arrow or link.statement.adjacent):
        return None
    return _keep(link, conclusion, others, step, premises)


def _holds_anyway(link: Link) -> bool:
    """After an arrow, holding under an assumption is not enough: that may be the very equation being solved."""
    found = link.identity
    return found.holds and not (link.arrow and found.attempt.problem and found.attempt.problem.assumed)


def _from(link: Link, premises: Sequence[Equation], conclusion: Term, swap: bool = False) -> Judgement:
    ask = ask_follows([premise.condition for premise in premises], conclusion, link.scope, swap)
    return link.judge(ask, Place(link.token.span, premises[0].span, conclusion.span))


def _is_worked_out_anywhere(link: Link) -> bool:
    """A derivative or a function's value holds at any point, and must not be excused by holding at a solution."""
    left = link.left.tree
    at_a_solution = link.arrow or restates_zero(link) or has_estimate(left) or link.right.readable == ZERO
    return (is_computed(left) or left.op == "call") and not at_a_solution


def _restated_condition(link: Link, equation: Equation) -> Step | None:
    working, condition = link.context.working, equation.condition
    either_way = condition, condition.with_args(*condition.args[::-1])
    if not (
        working.implicit and any(known.condition in either_way for known in working.imposed) or restates_zero(link)
    ):
        return None
    in_system = len(working.imposed) > 1 or working.is_unworked
    others = [known for known in working.imposed if in_system and known.condition != condition]
    link.context.working, link.context.zero_pending = working.then([*others, equation]), False
    link.chain.in_working = True
    return link.given(IMPOSED)


def _is_meant_as_a_step(link: Link, tree: Node, first_try: Judgement) -> bool:
    """Whether an equation that does not follow was meant to."""
    if link.arrow:
        return True
    working, statement = link.context.working, link.statement
    last, next_row = working.last.condition, statement.adjacent and statement.display
    concludes = link.role in ("", "conclude") or link.role == "solve" and bool(isolated(tree))
    if not working.fresh or not (concludes or next_row or working.implicit):
        return False
    if last.args[0].op == "sym" and not last.args[-1].free and not next_row:
        return False  # the solving has ended in a number
    if link.sign != "=" and (last.name == "=" or not statement.display or not last.free <= tree.free):
        return False
    if not statement.adjacent:
        question = first_try.attempt.question
        return bool(set(question.unknowns) & question.conclusion.free)
    return not (working.is_unworked and _joins_a_system(link, unknowns_in(tree), first_try))


def _joins_a_system(link: Link, names: set[str], found: Judgement) -> bool:
    """Whether a second equation stands beside the first, as opposed to reworking it."""
    working, scope = link.context.working, link.scope
    if not any(map(scope.definitions.has_value, names | working.names)) and names - working.names:
        return True
    ends = ([line.sides[0].written, line.sides[-1].written] for line in link.statement.following[:4])
    finds_a_number = any(
        left and right and left.op == "sym" and left.name in names and not right.free for left, right in ends
    )
    if (
        finds_a_number
        and len(names | working.names) > len(working.imposed)
        and not any(map(scope.definitions.has_value, names))
    ):
        return True  # one equation cannot fix one of several unknowns
    question, shared = found.attempt.question, (working.names & names) - scope.usage.counts
    in_x_and_y = (
        len(shared) > 1 and question.conclusion.has("num") and all(stem(name) in tuple("xyzab") for name in shared)
    )
    return (len(question.unknowns) > 1 or in_x_and_y) and not isolated(question.conclusion) and found.mend(1) is None


def _failure(link: Link, tried: Sequence[Tried]) -> tuple[tuple[Equation, ...], Step]:
    """The verdict against the premise that it comes nearest to following from."""
    working = link.context.working
    likely = [*tried[: len(working.imposed) if working.implicit else 1], *(tried[-1:] if working.imposed[1:] else ())]
    premises, found = max(likely, key=lambda pair: pair[1].is_wrong() + (pair[1].mend(1) is not None))
    attempt = found.attempt
    if (
        attempt.result.partly
        and attempt.question.conclusion.name == "="
        and not (link.arrow or link.statement.adjacent)
    ):
        return premises, link.undecided(
            "this keeps only some of the solutions", "say which values the unknown may take"
        )
    untried = any(not other.fails or other.finding.unsettled for _, other in tried[1:])
    return premises, found.step(2 if untried else 0)


def _both_ways(link: Link, conclusion: Term, premises: Sequence[Equation], found: Judgement) -> Step:
    if link.statement.link != "iff" or list(premises) != [link.context.working.last]:
        return link.confirmed(found)
    back = _from(link, premises, conclusion, swap=True)
    if back.holds:
        return link.confirmed(found)
    step = back.step()
    message = "this follows from the line before, but is not equivalent to it"
    one_way = replace(step, message=message, slip="one direction only", hint="it holds with ⇒", fault=None)
    return one_way if step.verdict == "wrong" else step


def _keep(link: Link, conclusion: Term, others: Sequence[Token], step: Step, source: tuple[Equation, ...]) -> Step:
    """Go on from this equation, right or wrong. An estimate that it isolates is defined by it."""
    context, left = link.context, link.left.tree
    context.working.add(Equation(conclusion.tree, conclusion.span), step.verdict in ("tested", "proved"), source)
    context.shared |= {id(sign): step for sign in others}
    context.zero_pending = context.in_list = False
    link.chain.in_working = True
    base = base_of(left)
    if (
        base.op == "sym"
        and has_estimate(base)
        and conclusion.tree.name == "="
        and base.name not in link.right.tree.free
    ):
        known = link.scope.definitions.find(left)
        stands = known and step.verdict != "wrong" and not known.body.has("argmax", "argmin")
        link.chain.definition = known if stands else defining.record(link, left, link.right.tree, link.right.span)
    return step


def recalled(link: Link) -> Step | None:
    """An equation that restates a result of earlier work."""
    conclusion = condition_of(link)[0]
    for earlier in link.context.working.then([]).earlier:
        if earlier.condition.free == conclusion.tree.free:
            found = _from(link, [earlier], conclusion)
            if found.holds or found.is_wrong(2):
                begin(link, conclusion.tree)
                return link.confirmed(found) if found.holds else found.step(2)
    return None


def at_a_solution(link: Link) -> Step | None:
    """A later link of a chain may hold only where the equations being solved do."""
    working, chain = link.context.working, link.chain
    if not working or not (chain.in_working or has_estimate(*link.sides) and working.names & unknowns_in(*link.sides)):
        return None
    conclusion = condition_term([link.left, link.right], [link.sign], (), link.scope, link.right.span)
    for premises in working.premises():
        if (chain.in_working or premises[1:] or premises[0] is working.last) and (
            found := _from(link, premises, conclusion)
        ).holds:
            return link.confirmed(found)
    return None
