"""A step as the use of an equation from anywhere earlier in the text, in either direction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as changed
from functools import partial
from math import inf

from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import EQUALS, INEQUALITIES, Link
from derive.checking.roles.costs import FAR_DEARER, Costs
from derive.checking.roles.forms import OPERATORS
from derive.checking.roles.library import Library, bounded
from derive.checking.roles.matching import flat
from derive.checking.roles.naming import is_unrolled
from derive.checking.roles.reading import Claim, Reading, Search
from derive.checking.trials.edits import Evidence
from derive.checking.trials.questions import Ask, Question, Term, ask_relation
from derive.reading.definitions import Definition, Reliability, is_name
from derive.reading.tree import NAMED, ONE, ZERO, Node, free_in, replace, sym

_UNEVALUATED = ("unreadable", "unknown-shape", "too-costly", "no-value")
MAX_TRIED = 2
MAX_GAP = 1  # names on one side only; with more, the step seldom holds


def cited(link: Link, costs: Costs) -> Iterator[Reading]:
    """The step holds once a part that only one side has is replaced by what the text has equated it to."""
    is_new = link.known is None and is_name(link.left.tree) and not is_unrolled(link.left.tree, link.scope)
    if link.first and (is_new or not link.statement.display):
        return
    if link.scope.is_unfollowed and costs.identity - costs.stipulation >= FAR_DEARER:
        return  # so unlikely a claim is tried in its plainest reading alone
    yield Search(costs.identity, partial(_by_the_library, link, costs.identity))


def _by_the_library(link: Link, cost: int) -> Iterator[Claim]:
    found = Library(link.scope.equations, partial(_is_usable, link)).explaining(*link.sides)
    if link.sign not in EQUALS:
        found = [each for each in found if len(each.used) == 1 and each.left != each.right]
    found = [each for each in found if each.gap[0] <= MAX_GAP or not link.scope.is_unfollowed]
    found = [each for each in found if not each.gap[0] or not all(_is_written_out(rule, link) for rule in each.used)]
    nearest = sorted(found, key=lambda each: each.gap[1])[:1]
    for each in dict.fromkeys([*found[:1], *nearest, *found[1:MAX_TRIED]]):
        weight = Evidence.OUT_OF_REACH if link.first and link.scope.is_unfollowed else Evidence.TYPICAL
        doubt = Doubt("distant-fact", "this is not what an earlier equation gives", "", weight, each.used[0].source)
        is_unsure = any(rule.reliability is Reliability.UNCHECKED for rule in each.used)
        presumed = ("the earlier equation that this uses, which is undecided, is right",) * is_unsure
        ask = ask_citing(link, each.used)
        yield Claim(cost, ask, link.left.span, link.right.span, doubts=(doubt,), presumed=presumed)


def with_solved_values(link: Link, costs: Costs) -> Iterator[Reading]:
    """The step holds with the number that was found for a constant in one of its definitions."""
    if link.sign in EQUALS and not link.first:
        yield Search(costs.identity, partial(_with_solved_values, link, costs.identity))


def _with_solved_values(link: Link, cost: int) -> Iterator[Claim]:
    scope, (left, right) = link.scope, link.sides
    used = filter(None, (scope.definitions.find(node) for node in left.walk() if node.op in NAMED))
    hidden = sorted(free_in(each.body for each in used) - left.free - right.free)
    found = (rule for name in hidden for rule in scope.equations.about(sym(name))[:1] if rule.name == sym(name))
    values = tuple(rule for rule in found if not rule.body.free and not scope.definitions.find(rule.name))
    if values:
        plain = ask_relation(link.left, link.sign, link.right)
        yield Claim(cost, lambda flipped: changed(plain(flipped), later=values), link.left.span, link.right.span)


def by_its_remark(link: Link, costs: Costs) -> Iterator[Reading]:
    """The step holds with the definition that stands beside its row, whatever the name meant before."""
    if link.sign not in EQUALS or link.statement.aside:
        return
    parts = dict.fromkeys(node for side in link.sides for node in side.walk() if node.op in NAMED)
    rules = [
        changed(rule, name=part, body=value)
        for rule in _beside(link)
        for part in parts
        if rule.matches(part) and (value := rule.apply(part))
    ]
    if rules:
        doubt = Doubt("distant-fact", "this is not what the equation beside it gives", "", source=rules[0].source)
        yield Claim(costs.identity, ask_citing(link, rules), link.left.span, link.right.span, doubts=(doubt,))


def _beside(link: Link) -> Iterator[Definition]:
    """The definitions in the remarks that stand between a step's sign and the next."""
    start, lines = link.token.span.start, link.statement.formula.lines
    signs = (sign.span.start for line in lines if not line.chain.aside for sign in line.chain.signs)
    end = min((at for at in signs if at > start), default=inf)
    for line in lines:
        if line.chain.aside and line.signs == ["="] and start < line.chain.signs[0].span.start < end:
            name, body = (Term.of(side, link.scope).readable for side in line.sides)
            if name and body and is_name(name) and name.name not in body.free and not body.has("opaque"):
                yield Definition(name, body, body, source=line.sides[0].span)


def by_a_bound(link: Link, costs: Costs) -> Iterator[Reading]:
    """An inequality holds once the left side obeys the inequalities that the text has stated."""
    if link.sign not in INEQUALITIES or not link.statement.display:
        return
    left, right = link.sides
    usable = [each for each in link.scope.equations.bounds if (each.rule.name, each.rule.body) != link.sides]
    tree, used = bounded(left, usable, right)
    if used:
        plain = ask_relation(Term.known(tree, link.left.span), link.sign, link.right)
        doubt = Doubt(
            "distant-fact", "this does not follow from the earlier bound", "", Evidence.OUT_OF_REACH, used[0].source
        )
        yield Claim(
            costs.identity + 1,
            lambda flipped: changed(plain(flipped), cited=tuple(used)),
            link.left.span,
            link.right.span,
            doubts=(doubt,),
        )


def past_an_unread_row(link: Link, costs: Costs) -> Iterator[Reading]:
    """A row that could not be evaluated is passed over, and the chain goes on from the one before it."""
    previous, earlier = link.chain.previous, link.chain.before_last
    if previous and earlier and previous.code in _UNEVALUATED and link.sign in EQUALS and earlier.readable:
        doubt = Doubt("unreadable", "the line before could not be checked", "settle that first")
        ask, presumed = ask_relation(earlier, "=", link.right), ("the line before, which was not checked, is right",)
        yield Claim(costs.identity + 1, ask, earlier.span, link.right.span, doubts=(doubt,), presumed=presumed)


def ask_citing(link: Link, rules: Sequence[Definition]) -> Ask:
    """The step's question, with each rule put in, in turn."""
    plain = ask_relation(link.left, link.sign, link.right)

    def ask(flipped: frozenset[str]) -> Question:
        question = plain(flipped)
        conclusion = question.conclusion
        for rule in rules:
            conclusion = conclusion.with_args(*(replace(side, {rule.name: rule.body}) for side in conclusion.args))
        if conclusion.op == "rel" and flat(conclusion.args[0]) == flat(conclusion.args[1]):
            conclusion = conclusion.with_args(ONE, ONE)  # there is nothing left to evaluate
        return changed(question, conclusion=conclusion, cited=tuple(rules))

    return ask


def _is_usable(link: Link, rule: Definition, part: Node) -> bool:
    is_instance = rule.recurs and rule.reliability is Reliability.STATED and part != rule.name
    if rule in link.chain.equations and not is_instance or any(link.scope.about(name).denied for name in part.free):
        return False  # what it rested on may have been withdrawn
    if rule.reliability is Reliability.UNCHECKED and _is_a_copy(link, rule):
        return False
    is_said_again = part in link.sides and not (is_instance or _is_worked_on(link, rule))
    if link.first and (rule.reliability is Reliability.SOLVED or is_said_again):
        return False  # saying it again does not make it so
    return bool(rule.body.free) or not is_name(part) or part.op == "call" and rule.body not in (ZERO, ONE)


def _is_a_copy(link: Link, rule: Definition) -> bool:
    """Whether the step only says an equation again, perhaps rearranged. An undecided one does not confirm its copy."""
    is_rearranged = link.first and _makings((rule.name, rule.body)) == _makings(link.sides)
    return is_rearranged or set(link.sides) <= rule.sides


def _makings(sides: Sequence[Node]) -> tuple[frozenset[str], set[str]]:
    """The names and the operators that no rearranging changes."""
    return free_in(sides), {op for op in OPERATORS if any(side.has(op) for side in sides)}


def _is_worked_on(link: Link, rule: Definition) -> bool:
    """Whether the text takes up an expression that it gave a value, and now gives it another."""
    return rule.name == link.left.tree and rule.reliability is Reliability.STATED and rule.body != link.right.tree


def _is_written_out(rule: Definition, link: Link) -> bool:
    """Whether the plain reading of the step does as much."""
    known = link.scope.definitions.find(rule.name)
    if known is None or not is_name(rule.name) or known.only or known.recurs:
        return False
    return rule.body in (known.apply(rule.name), known.apply(rule.name, latest=True))
