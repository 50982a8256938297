"""How unlikely each role of a relation is, from its form, its place and the words before it.

Cue words and the look of a formula count here and nowhere else. The verdict depends on the gap between two costs: see
`judging`.
"""

from collections.abc import Callable
from typing import NamedTuple

from derive.checking.roles.context import ARROWS, INEQUALITIES, Link
from derive.checking.roles.forms import derivative_order, is_computed, is_name_or_number, is_number, unknowns_in
from derive.checking.trials.equations import isolated
from derive.checking.trials.questions import Term
from derive.reading.definitions import Reliability, is_name, is_square
from derive.reading.meaning.conventions import usual_meaning
from derive.reading.names import estimated, light
from derive.reading.syntax.sentences import UNWRITTEN
from derive.reading.tree import MOMENTS, ZERO, Node, Op, free_in, literal, relation, sym
from derive.reading.usage import ALWAYS_INDICES


class Costs(NamedTuple):
    identity: int  # it holds for all values, given the definitions
    stipulation: int  # it defines, assumes or imposes
    follows: int  # it follows from the equations being solved


BASE = Costs(4, 5, 6)
FAR_DEARER = 3  # a claim that costs this much more than a stipulation is never called wrong
_ENDS = (r"\|", r"\rangle")
_NOT_LINEAR: tuple[Op, ...] = ("pow", "fn", "div", "sum", "prod", "transpose", "inverse")


def costs_of(link: Link) -> Costs:
    changes = [change for applies, change in _EVIDENCE if applies(link)]
    return Costs(*map(sum, zip(BASE, *changes, strict=True)))


def _names(node: Node) -> frozenset[str]:
    functions = {part.name for part in node.walk() if part.op == "call"} if node.has("call") else ()
    return node.free.difference(ALWAYS_INDICES, functions)


def _is_numeric(link: Link) -> bool:
    is_list = all(side.op == "tuple" or is_number(side) for side in link.sides)
    is_list &= not link.statement.display or link.sides[0].op != link.sides[1].op and link.sign == r"\equiv"
    return not any(side.free or side.has("opaque") for side in link.sides) and not is_list


def _is_stationary(link: Link) -> bool:
    """Whether the link is f'(x) = 0, or the end of f'(x) = 2x - 6 = 0."""
    head, (left, right) = link.chain.head.readable, link.sides
    is_zero = right == ZERO or right.op == "matrix" and all(cell == ZERO for row in right.args for cell in row.args)
    return link.sign == "=" and bool(left.free) and derivative_order(head) == 1 and is_zero


def _is_worked_out(link: Link) -> bool:
    """Whether the left side asks for a calculation: a derivative, an integral, a moment, or a function's value."""
    left = link.left.tree
    if link.sign in INEQUALITIES or _is_stationary(link) and not _has_written_body(left):
        return False
    known = link.known
    return is_computed(left) or left.op == "call" and known is not None and not _has_parameters(left)


def _has_written_body(derivative: Node) -> bool:
    return derivative.op == "diff" and derivative.args[0].op not in ("call", "sym")


def _has_parameters(call: Node) -> bool:
    return all(arg.op in ("sym", "given", "member") for arg in call.args)


def _is_balanced(link: Link) -> bool:
    """Whether both sides have the same names, as in an identity. A linear 2x + 1 = x + 5 does not count."""
    left, right = map(_names, link.sides)
    is_linear = len(left) == 1 and not any(side.has(*_NOT_LINEAR) for side in link.sides)
    if is_name(link.left.tree) and not (left == right and is_square(link.left.tree)):
        return False
    if left == right:
        return bool(left) and not is_linear
    return (left < right or right < left) and link.statement.display and min(side.size for side in link.sides) > 6


def _is_all_declared(link: Link) -> bool:
    """Whether every name is declared or defined, so that the relation has nothing to determine."""
    scope, names = link.scope, _names(link.left.tree) | _names(link.right.tree)
    return all(
        scope.is_declared(name) or scope.definitions.has_value(name) or name in scope.usage.counts for name in names
    )


def _is_a_plain_conclusion(link: Link) -> bool:
    """Whether "then" opens a display whose names are all settled, with no solving under way."""
    names = _names(link.left.tree) | _names(link.right.tree)
    is_concluded = link.first and link.statement.display and link.cue.role == "conclude" and not link.working
    is_settled = bool(names) and all(map(link.scope.is_settled, names))
    return is_concluded and is_settled and not (link.cue.cited or is_name(link.left.tree) or is_solved_later(link))


def _is_for_all(link: Link) -> bool:
    names = _names(link.left.tree) | _names(link.right.tree)
    return any("arbitrary" in link.scope.about(name).traits for name in names)


def _works_out_a_name(link: Link) -> bool:
    """Whether a display concludes a value for a name that stands for a moment."""
    known = link.known if _is_restated(link) else None
    return known is not None and known.latest.op in MOMENTS and link.cue.role == "conclude" and link.statement.display


def _is_short_and_inline(link: Link) -> bool:
    is_short = sum(side.size for side in link.sides) < 7 and not _is_numeric(link)
    return is_short and (not link.statement.display or link.cue.goal)


def is_solved_later(link: Link) -> bool:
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


def _is_last(link: Link) -> bool:
    return link.at == len(link.statement.signs) - 1


def _is_under_a_brace(link: Link) -> bool:
    """Whether the sign is written in the label of a brace, as in `= 0`."""
    return (
        any(said and said[0].span == link.token.span for _, said in link.statement.formula.maths.remarks)
        and link.token.note != UNWRITTEN
    )


def _opens_solving(link: Link) -> bool:
    """Whether later lines solve this link. In a = b = c, only a link with a zero or a last number can be."""
    may_be = link.first and _is_last(link) or ZERO in link.sides or _is_last(link) and not link.right.tree.free
    return (
        may_be and not link.arrow and not link.statement.continues and not _is_numeric(link) and is_solved_later(link)
    )


def _is_next_row(link: Link) -> bool:
    return link.first and bool(link.working) and link.working.fresh and link.statement.adjacent


def _goes_on(link: Link) -> bool:
    """Whether "therefore" leads from the equation just before to another in the same names."""
    working = link.working
    is_next = link.first and link.cue.role == "conclude" and bool(working) and working.fresh and link.statement.display
    return is_next and not is_name(link.left.tree) and unknowns_in(*link.sides) <= unknowns_in(working.last.condition)


def _reworks(link: Link) -> bool:
    """Whether this row reworks the one above, so that the words before the display are not about it."""
    if link.statement.link == "comma" or not link.first or not link.statement.adjacent:
        return False
    if link.context.after_identity or _rearranges_a_formula(link):
        return True
    return _is_next_row(link) and unknowns_in(*link.sides) <= link.working.names


def _rearranges_a_formula(link: Link) -> bool:
    """Whether the row before defined a name, and this one has just that name and those of its formula."""
    scope, names = link.scope, _names(link.left.tree) | _names(link.right.tree)
    found = (scope.definitions.find(sym(name)) for name in names if scope.stated.get(name) == scope.clock)
    return any(each and each.latest.size > 6 and _names(each.latest) | each.name.free == names for each in found)


def _has_known_values(link: Link) -> bool:
    """Whether each name was given a number in this passage."""
    context, names = link.context, _names(link.left.tree) | _names(link.right.tree)
    found = [link.scope.definitions.find(sym(name)) for name in names]
    return (
        link.first
        and not is_name(link.left.tree)
        and bool(names)
        and all(each and not each.body.free and context.passages.get(each.name) == context.passage for each in found)
    )


def _isolates_an_unknown(link: Link) -> bool:
    names = isolated(relation(link.left.tree, "=", link.right.tree))[:1]
    return link.first and link.working.fresh and any(light(estimated(name)) in link.working.names for name in names)


def _joins_a_system(link: Link) -> bool:
    """Whether this equation stands by an unsolved one that cannot fix the unknowns alone."""
    working, statement, scope = link.working, link.statement, link.scope
    if not (link.first and working.is_unworked and working.fresh and (statement.adjacent or statement.link == "comma")):
        return False
    names = unknowns_in(*link.sides) - ALWAYS_INDICES
    if link.arrow or any(map(scope.definitions.has_value, names | working.names)):
        return False
    ends = ([line.sides[0].written, line.sides[-1].written] for line in statement.following[:4])
    finds_a_number = any(a and b and a.op == "sym" and a.name in names and not b.free for a, b in ends)
    estimates = {name for side in link.sides for name in side.free if estimated(name) != name}
    too_few = finds_a_number and len(names | working.names) > len(working.imposed)
    return (
        bool(names - working.names) or too_few or len(estimates) > len(working.imposed) and not is_name(link.left.tree)
    )


def _is_restated(link: Link) -> bool:
    return link.first and link.known is not None and is_name(link.left.tree)


def _is_restated_nearby(link: Link) -> bool:
    known = link.known
    if not _is_restated(link) or not known or known.reliability is Reliability.UNCHECKED:
        return False
    return link.context.passages.get(known.name) == link.context.passage and not link.scope.is_distant(known.name.name)


def _takes_another_number(link: Link) -> bool:
    """Whether a name that had a number gets another, as in p = 0.3 and later p = 0.5."""
    known, right = link.known, link.right.tree
    if not _is_restated(link) or not known or not _has_parameters(link.left.tree) and link.left.tree.op == "call":
        return False
    in_list = literal(right) is not None and link.statement.link == "comma"
    is_elsewhere = link.context.passages.get(known.name) != link.context.passage and not known.latest.free
    return in_list or is_elsewhere and not right.free or not known.body.free and not right.free and known.body.size <= 3


def _is_one_of_several(link: Link) -> bool:
    """Whether this row is labelled or qualified as another case or model than the row before."""
    statement = link.statement
    if not link.first or link.arrow or link.cue.role == "conclude" and link.sign == "=" or not statement.adjacent:
        return False
    is_qualified = statement.aside or statement.link == "comma" or bool(statement.remarks) and link.scope.is_unfollowed
    return statement.labelled and (_is_restated(link) or link.sign != "=") or link.sign in INEQUALITIES and is_qualified


def _lists_another_value(link: Link) -> bool:
    """Whether the row above has the same left side, with another plain number or the opposite inequality."""
    if not (link.first and link.statement.adjacent) or link.arrow or link.statement.signs[1:]:
        return False
    known = link.known
    if known and not is_computed(known.name) and not is_name(known.name) and is_number(known.latest):
        return is_number(link.right.tree)
    if not _is_next_row(link):
        return False
    last, (left, right) = link.working.last.condition, link.sides
    if last.op != "rel" or last.args[0] != left:
        return False
    return is_number(right) and is_number(last.args[1]) and (right != last.args[1] or last.name != "=")


def _is_given_anew(link: Link) -> bool:
    """Whether a name gets a new value where recent steps are undecided, and so may be another quantity."""
    if not _is_restated(link) or not link.scope.is_unfollowed or link.cue.role == "conclude" or link.arrow:
        return False
    return not (link.statement.adjacent and link.statement.link != "comma" and _is_restated_nearby(link))


def _shares_a_value(link: Link) -> bool:
    """Whether the chain says the same of two unrelated things, as in P'P = Q'Q = I."""
    earlier, chain = link.chain.before_last, link.chain
    if link.first or link.statement.continues or not chain.is_condition or not earlier or not earlier.readable:
        return False
    before, left = _names(earlier.tree), _names(link.left.tree)
    return bool(before and left) and left.isdisjoint(before) and earlier.tree.ops == link.left.tree.ops != {"sym"}


def _is_row_of_a_table(link: Link) -> bool:
    """Whether the line is f(x) = ... => f'(x) = ..., which brings in a new f."""
    statement = link.statement
    then = [
        line for line in statement.following[:1] if line.chain.link == "implies" and line in statement.formula.lines
    ]
    return _is_restated(link) and (link.left.tree.op == "call" and bool(then) or statement.signs[-1].text == r"\to")


def _states_a_probability(link: Link) -> bool:
    """Whether the prose gives a probability a number that no stated law could give, as in P(A | B) = 0.6."""
    left, right = link.sides
    has_law = any(link.scope.about(name).law for name in left.free)
    return (
        link.first
        and _is_last(link)
        and left.op == "P"
        and is_number(right)
        and not has_law
        and not link.statement.display
        and link.cue.role != "conclude"
    )


def _is_about_unknown_values(link: Link) -> bool:
    """Whether it has only values at numbers of functions with no formula, as g(0) = g(0)² has. That is no identity."""
    calls = {node for side in link.sides for node in side.walk() if node.op == "call"}
    known = filter(None, map(link.scope.definitions.find, calls))
    is_open = all(each.body.has(*MOMENTS) for each in known) and not any(usual_meaning(c, link.scope) for c in calls)
    is_at_numbers = not any(free_in(call.args) for call in calls) and not any(map(_names, link.sides))
    return link.first and bool(calls) and is_at_numbers and is_open


def _is_standard_function(side: Node) -> bool:
    return side.op in ("fn", "density") and all(arg.op == "sym" for arg in side.args)


def _is_weighted_notation(link: Link) -> bool:
    """Whether the left side is a norm or inner product with a subscript that the right side explains."""
    tokens = [token.text for token in link.statement.sides[0].tokens]
    marks = [
        mark for end, bar, mark in zip(tokens, tokens[1:], tokens[2:], strict=False) if bar == "_" and end in _ENDS
    ]
    return link.first and link.sign == "=" and len(tokens) < 10 and not link.right.tree.free.isdisjoint(marks)


def _is_inner_link(link: Link) -> bool:
    return not link.first


def _compares_names(link: Link) -> bool:
    """Whether the link has no algebra in it, as in x = y = 0 or 0 < a < b."""
    is_row = link.statement.continues or _is_numeric(link) and link.statement.display
    return all(is_name_or_number(side) or side.op == "tuple" and not side.free for side in link.sides) and not is_row


_EVIDENCE: tuple[tuple[Callable[[Link], bool], Costs], ...] = (
    # Its place.
    (_is_inner_link, Costs(0, 2, 4)),
    (lambda link: not link.first and (link.statement.continues or link.statement.display), Costs(0, 2, 0)),
    (lambda link: not link.first and link.chain.is_condition and not link.statement.display, Costs(0, -2, 0)),
    (lambda link: link.arrow, Costs(1, 3, -3)),
    (lambda link: link.first and link.working.fresh, Costs(0, 0, -1)),
    (_is_next_row, Costs(0, 1, -2)),
    (_isolates_an_unknown, Costs(0, 0, -2)),
    (_joins_a_system, Costs(0, -3, 3)),
    (
        lambda link: not (_is_next_row(link) or _reworks(link) or _goes_on(link)) and _opens_solving(link),
        Costs(0, -2, 0),
    ),
    (_goes_on, Costs(0, 1, -1)),
    (lambda link: link.first and link.context.zero_pending and link.sign == "=", Costs(1, 0, -2)),
    (
        lambda link: link.first and link.context.zero_pending and link.cue.constrains and link.sign == "=",
        Costs(0, 3, -2),
    ),
    (lambda link: link.first and link.context.after_identity and _is_all_declared(link), Costs(-1, 0, 0)),
    (lambda link: link.statement.aside, Costs(0, -2, 4)),
    (
        lambda link: (
            _is_under_a_brace(link) and (_is_balanced(link) or _is_worked_out(link) and _is_all_declared(link))
        ),
        Costs(0, 5, 0),
    ),
    # The words before it.
    (lambda link: link.cue.stipulates and not link.statement.continues and not _reworks(link), Costs(0, -3, 2)),
    (lambda link: link.cue.role == "solve" and not link.statement.continues and not _reworks(link), Costs(0, -2, 0)),
    (
        lambda link: (
            link.cue.role == "solve" and not link.first and _is_last(link) and is_name_or_number(link.right.tree)
        ),
        Costs(0, -3, 0),
    ),
    (lambda link: link.cue.constrains and link.first and not link.statement.display, Costs(0, -2, 0)),
    (lambda link: link.cue.role == "conclude", Costs(0, 0, -1)),
    (lambda link: link.cue.cited and not _is_numeric(link), Costs(0, -4, 0)),
    (lambda link: link.first and link.scope.is_unfollowed and not link.statement.display, Costs(0, -2, 0)),
    (_is_for_all, Costs(-2, 0, 0)),
    (
        lambda link: link.cue.role == "reason" and link.first and _is_all_declared(link) and _is_balanced(link),
        Costs(-1, 0, 0),
    ),
    # Its form.
    (_is_numeric, Costs(-3, 0, 0)),
    (_has_known_values, Costs(-2, 0, 0)),
    (lambda link: link.first and _is_worked_out(link), Costs(-2, 0, 1)),
    (_is_balanced, Costs(-1, 0, 0)),
    (_is_a_plain_conclusion, Costs(-1, 0, 0)),
    (_is_stationary, Costs(0, -2, 0)),
    (lambda link: _is_stationary(link) and not link.first, Costs(0, -4, 0)),
    (lambda link: link.first and _is_short_and_inline(link), Costs(0, -1, 0)),
    (lambda link: link.first and _is_short_and_inline(link) and is_square(link.left.tree), Costs(0, -2, 0)),
    (_states_a_probability, Costs(0, -4, 0)),
    (_is_about_unknown_values, Costs(0, -5, 0)),
    (
        lambda link: link.sign != "=" and not (link.arrow or link.statement.display or link.cue.role == "conclude"),
        Costs(0, 0, 6),
    ),
    (_compares_names, Costs(0, -2, 0)),
    (lambda link: link.cue.stipulates and _compares_names(link), Costs(0, -4, 0)),
    # A name that has a value already.
    (_is_restated, Costs(0, -2, 0)),
    (lambda link: _is_restated(link) and not link.statement.display and not link.statement.adjacent, Costs(0, -2, 0)),
    (_is_restated_nearby, Costs(0, 3, 0)),
    (lambda link: _works_out_a_name(link) and not _is_restated_nearby(link), Costs(0, 2, 0)),
    (_takes_another_number, Costs(0, -5, 0)),
    (lambda link: _is_restated(link) and link.right.tree.op == "cases", Costs(0, -5, 0)),
    (
        lambda link: (
            link.first
            and _is_standard_function(link.left.tree)
            and link.statement.display
            and link.cue.role != "conclude"
            and link.right.tree.has("integral")
        ),
        Costs(0, -5, 0),
    ),
    (_is_weighted_notation, Costs(0, -6, 0)),
    (lambda link: _is_restated(link) and link.left.tree in link.right.tree.walk(), Costs(0, -5, 0)),
    (_is_row_of_a_table, Costs(0, -5, 0)),
    (_is_given_anew, Costs(0, -5, 0)),
    (_is_one_of_several, Costs(0, -7, 4)),
    (_lists_another_value, Costs(0, -7, 6)),
    (_shares_a_value, Costs(0, -8, 0)),
)
