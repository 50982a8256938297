"""Signs whose role is plain from the sign itself, or from a mark on it."""

from collections.abc import Iterator
from dataclasses import replace

from derive.checking.doubts.case import Doubt
from derive.checking.roles import solving
from derive.checking.roles.context import EQUALS, INEQUALITIES, Link
from derive.checking.roles.costs import BASE
from derive.checking.roles.forms import is_number
from derive.checking.roles.reading import (
    Claim,
    Define,
    Impose,
    Lesson,
    Reading,
    Stipulation,
    Suppose,
    Unchecked,
    Unread,
)
from derive.checking.trials.edits import Evidence
from derive.checking.trials.questions import SIGNS, Ask, Question, ask_law, ask_relation, both_signs
from derive.reading.definitions import is_name
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import stem, under
from derive.reading.tree import ZERO, function, make, relation
from derive.reading.usage import ALWAYS_INDICES, COUNTERS

_NOT_CHECKED = (r"\to", r"\gets", r"\perp", r"\ll", r"\gg", r"\succ", r"\succeq", r"\prec", r"\preceq", r"\in")
_BY_HAND = 'check it by hand; if it is assumed or quoted, put "assume" before it'
_REMEDIES = {r"\to": "a limit of plain numbers is checked if its sentence says, as in n → ∞, what tends to what"}
_AS_EQUATION = (
    'write it with = and an O(…) term, or give each name a number; if it is taken as it stands, put "assume" before it'
)


def _claim(link: Link, cost: int, ask: Ask) -> Claim:
    return Claim(cost, ask, link.left.span, link.right.span)


def _unread(link: Link) -> Unread:
    sides = link.statement.sides[link.at : link.at + 2]
    written = [side.written.free if side.written else {token.text for token in side.tokens} for side in sides]
    return Unread(frozenset(written[0] or written[1]) - COUNTERS)


def denied(link: Link) -> Iterator[Reading]:
    if link.cue.denied and (link.first or not link.statement.continues):
        yield Stipulation(0, "the text does not assert this")
        if link.sign in SIGNS and link.left.readable and link.right.readable:
            yield _claim(link, 3, ask_relation(link.left, link.sign, link.right))


def declaration(link: Link) -> Iterator[Reading]:
    is_last = link.at == len(link.statement.signs) - 1
    if link.statement.declares and (is_last or link.sign != "="):
        yield Stipulation(0, "a declaration")


def conditional_law(link: Link) -> Iterator[Reading]:
    """In θ | k = 4 ~ Beta(5, 12) the equals sign belongs to the condition."""
    signs, first = [sign.text for sign in link.statement.signs], link.statement.sides[0].written
    if signs[-1] != r"\sim" or first is None or first.op != "tuple" or first.args[-1].op != "given":
        return
    if link.sign != r"\sim":
        yield Stipulation(0, "a condition")
    elif link.cue.stipulates or not link.statement.display:
        yield Stipulation(0, "a declaration", (Unread(first.args[0].free - COUNTERS),))
    else:
        yield Unchecked(
            0,
            "not-checked",
            "a conditional law is not checked",
            (Unread(first.args[0].free - COUNTERS),),
            f"work out its density in a chain of ∝, or {_BY_HAND}",
        )


def headless(link: Link) -> Iterator[Reading]:
    if link.statement.continues and not link.at and not link.left.span:
        message = "nothing comes before this sign"
        is_prose = link.sign in (r"\in", r"\sim", r"\to") or not link.statement.display
        yield Stipulation(0, message) if is_prose else Unchecked(0, "unreadable", message)


def row_operations(link: Link) -> Iterator[Reading]:
    """Two matrices of numbers are row equivalent if stacking them adds no rank to either."""
    if link.sign not in ("=", r"\equiv", r"\sim", r"\to") or "row operations" not in link.scope.usage.topics:
        return
    left, right = link.sides
    if left.op == right.op == "matrix" and not left.free | right.free:
        ranks = [
            function("rank", part) for part in (left, right, make("matrix", make("row", left), make("row", right)))
        ]
        question = Question(make("and", *(relation(rank, "=", ranks[2]) for rank in ranks[:2])), "row equivalent")
        yield _claim(link, 0, lambda flipped: question)


def unchecked_relation(link: Link) -> Iterator[Reading]:
    if link.sign not in _NOT_CHECKED:
        return
    if link.sign == r"\in" and link.first and link.working and (link.arrow or link.working.fresh):
        yield from solving.follows(link, BASE._replace(follows=2 if link.arrow else 5))
    lessons: tuple[Lesson, ...] = () if link.sign in (r"\to", r"\gets") else (_unread(link),)
    if link.sign == r"\perp" and all(side.op == "sym" and link.scope.about(side.name).shape for side in link.sides):
        lessons = (Suppose(relation(make("inner", *link.sides), "=", ZERO)),)
    if link.cue.stipulates or link.sign in (r"\gets", r"\in") or link.cue.cited or not link.statement.display:
        yield Stipulation(4, "a statement that is taken as it stands", lessons)
    else:
        yield Unchecked(
            0, "not-checked", f"the relation {link.sign} is not checked", lessons, _REMEDIES.get(link.sign, _BY_HAND)
        )


def law(link: Link) -> Iterator[Reading]:
    if link.sign != r"\sim":
        return
    if link.cue.cited or link.token.note.lower().startswith(("a", ".", r"\cdot")):
        yield Stipulation(0, "a limit theorem")
        return
    subject, definitions = link.chain.head if link.chain.exact else link.left, link.scope.definitions
    tree = subject.tree
    is_defined = definitions.find(tree) or definitions.has_value(tree.name) or under("bar", tree.name)
    if tree.op in ("sym", "member") and not is_defined:
        yield Stipulation(0, "a declaration")
        return
    yield _claim(link, 2, ask_law(subject, link.statement.sides[link.at + 1], link.scope))
    yield Stipulation(0 if link.cue.stipulates else 4, "an assumption", (Unread(tree.free - COUNTERS),))


def density_of_a_combination(link: Link) -> Iterator[Reading]:
    """p(a X + b Y) = N(m, v) gives the law of what stands in the brackets."""
    left, right = link.sides
    is_density = left.op == "call" and stem(left.name) in ("p", "P") and len(left.args) == 1
    if link.sign == "=" and is_density and right.op == "law" and left.args[0].op in ("add", "mul"):
        subject = link.left.changed(lambda call: call.args[-1])
        yield _claim(link, 2, ask_law(subject, link.statement.sides[link.at + 1], link.scope))
        yield Stipulation(0 if link.cue.stipulates else 4, "an assumption", (Unread(left.args[0].free - COUNTERS),))


def marked(link: Link) -> Iterator[Reading]:
    """The signs that say that they define, or impose."""
    note, (left, right) = link.token.note.lower().strip(". "), link.sides
    names_anew = link.sign == r"\equiv" and (is_name(left) and not link.known or link.first and left.op == "density")
    if link.sign in (":=", "=:") or note.startswith("def") or names_anew:
        backwards = is_name(right) and (link.sign == "=:" or not is_name(left) or not link.first)
        yield Stipulation(0, "a definition", (Define(right, left) if backwards else Define(left, right),))
    elif link.sign == "=" and note in ("!", "set", r"\mathrm{set}"):
        yield Stipulation(0, solving.IMPOSED, (Impose(both_signs(relation(left, "=", right)), True),))


def expansion(link: Link) -> Iterator[Reading]:
    """An equation up to an O term."""
    terms = [node for side in link.sides if side.has("order") for node in side.walk() if node.op == "order"]
    if terms:
        small = tuple(name for term in terms for name in sorted(term.free))
        claim = _claim(link, 2, ask_relation(link.left, "=", link.right, "order", small))
        doubt = Doubt("not-checked", "a bound with an O term is not checked", _BY_HAND, Evidence.OUT_OF_REACH)
        yield claim if link.sign not in INEQUALITIES else replace(claim, doubts=(doubt,))
        yield Stipulation(0 if link.cue.stipulates else 3 if link.first else 4, "an expansion")


def _are_both_numbers(link: Link) -> bool:
    """Whether two plain numbers are compared in running text, where they are most likely part of a sentence."""
    return link.first and not link.statement.display and all(map(is_number, link.sides))


def approximation(link: Link) -> Iterator[Reading]:
    """Only the rounding of a number is checked."""
    if link.sign != r"\approx":
        return
    left, right = link.sides
    if link.first and is_name(left) and not link.known:
        yield Stipulation(0, "an approximation", () if right.free else (Define(left, right),))
        return
    rounds = not right.free and right.size <= 6
    is_remark = link.first and not link.statement.display and (is_name(left) or _are_both_numbers(link))
    is_sum = (
        rounds
        and not is_remark
        and (link.known or not left.free or Unfolder.small(link.scope)(left).free <= ALWAYS_INDICES)
    )
    yield _claim(link, 0 if is_sum else 5, ask_relation(link.left, link.sign, link.right))
    message = "an approximation is not checked"
    yield (
        Stipulation(2, "an approximation")
        if link.cue.cited or link.cue.stipulates
        else Unchecked(2, "not-checked", message, (), _AS_EQUATION)
    )


def unreadable(link: Link, reason: str) -> Iterator[Reading]:
    """What cannot be read may still define or assume something."""
    left, lessons = link.left.readable, (_unread(link),)
    if link.first and left and is_name(left) and link.sign in EQUALS and (not link.known or link.cue.stipulates):
        yield Stipulation(0, "a definition", lessons)
    elif link.first and link.cue.stipulates or link.statement.aside or link.sign not in SIGNS and link.first:
        yield Stipulation(0, "an assumption", lessons)
    else:
        yield Unchecked(
            0,
            "unreadable",
            f"not understood: {reason}",
            lessons if link.first else (),
            "write that part in plainer notation",
        )
