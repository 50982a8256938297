"""Declarations written as mathematics: `x in R^d`, `0 < p < 1`, `X ~ N(m, v)`, `A = A^T`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from derive.reading.blocks import ReadError
from derive.reading.facts import SCALAR, Facts, Trait, merged
from derive.reading.names import stem
from derive.reading.prose.domains import domain
from derive.reading.prose.laws import law_in
from derive.reading.prose.subjects import Declaration, Subject, subjects, traits, value_of
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import WrittenLine
from derive.reading.tree import INFINITY, ONE, REVERSED, ZERO, Node, literal, make
from derive.reading.usage import is_transpose_mark

BOUND_SIGNS = {"<": "<", ">": ">", r"\le": "<=", r"\ge": ">=", r"\gg": ">", r"\ll": "<"}


def declarations(line: WrittenLine, scope: Scope) -> list[Declaration]:
    """What a chain would declare if it were taken as given; nothing if it does not have the form of a declaration."""
    trees, signs = [side.written for side in line.sides], line.signs
    if not signs or None in trees:
        return []
    written = [tree for tree in trees if tree]
    with suppress(ReadError):
        if all(sign in BOUND_SIGNS for sign in signs):
            return _bounds(written, [BOUND_SIGNS[sign] for sign in signs], scope)
        if rule := _FORMS.get(signs[-1]):
            return rule(written[0], written[-1], line, scope)
    return []


def _bounds(sides: list[Node], signs: list[str], scope: Scope) -> list[Declaration]:
    named = [subjects(side) for side in sides]
    found: list[Declaration] = []
    for at, sign in enumerate(signs):
        on_left = bool(named[at]) and (not named[at + 1] or at > 0 or len(signs) == 1)
        if not (named[at] or named[at + 1]):
            return []
        who, other = (at, at + 1) if on_left else (at + 1, at)
        limit = value_of(sides[other], scope)
        bound = (
            Facts(bounds=((sign if on_left else REVERSED[sign], limit),))
            if INFINITY not in limit.walk()
            else traits("real")
        )
        if any(subject.name in limit.free or (subject.squared and limit != ZERO) for subject in named[who]):
            return []
        found += [(subject, bound) for subject in named[who]]
    # In 0 < a < b < 1 the ends hold for every name between them.
    for end, sign in ((0, REVERSED[signs[0]]), (-1, signs[-1])):
        if len(signs) > 1 and literal(limit := value_of(sides[end], scope)) is not None:
            found += [(subject, Facts(bounds=((sign, limit),))) for names in named for subject in names]
    return found


def _member_of(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
    named = subjects(left)
    items = left.args if left.op == "tuple" and not left.name else (left,)
    calls = [Subject(item.args[0].name) for item in items if item.op == "apply" and item.args[0].op == "sym"]
    if calls and (facts := domain(right, scope)) and facts.choices:
        values = [(subject, facts) for item in items for subject in subjects(item)]
        return [*values, *((call, replace(traits("function"), choices=facts.choices)) for call in calls)]
    if (
        left.op == "apply"
        and left.args[0].op == "sym"
        and (facts := domain(right, scope))
        and facts.shape not in (None, SCALAR)
    ):
        return [(Subject(left.args[0].name), Facts(facts.shape, traits=frozenset({"function"})))]
    if right.op == "dot" and len(right.args) == len(named):
        return [
            (subject, facts) for subject, part in zip(named, right.args, strict=True) if (facts := domain(part, scope))
        ]
    facts = domain(right, scope)
    if facts and left.op == "tuple" and left.name and facts.shape and literal(facts.shape[0]) == len(named):
        facts = replace(facts, shape=SCALAR)
    return [(subject, facts) for subject in named] if facts else []


def _distributed(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
    note = line.chain.signs[-1].note.lower().replace(".", "")
    named = subjects(make("tuple", *left.args[:-1]) if left.op == "tuple" and left.args[-1].op == "given" else left)
    facts = merged(law_in(right, scope) or traits("unknown law"), traits("random"))
    if "iid" in note or "ind" in note:
        names = frozenset(subject.name for subject in named)
        facts = merged(facts, replace(traits("independent", "identical"), independent_of=names))
    return [(subject, facts) for subject in named if not subject.squared]


def _equal(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
    if right.op == "tuple" and not right.name and right.has("dots") and right.args[0].op == "num":
        counted = domain(make("set", *right.args), scope) if right.args[-1].op == "dots" else None
        return [(subject, merged(traits("index"), counted or Facts())) for subject in subjects(left)]
    if right.op == "tuple" and not right.name and all(arg.op == "num" for arg in right.args) and line.chain.aside:
        return [(subject, traits("index")) for subject in subjects(left)]
    if right.op == "pm" and right.args[0] == ONE and (labels := [each for each in subjects(left) if each.indices]):
        return [(subject, Facts(choices=(make("neg", ONE), ONE))) for subject in labels]
    for a, b in ((left, right), (right, left)):
        if b.op == "sup" and is_transpose_mark(b.args[1]) and b.args[0] == a and a.op == "sym":
            return [(Subject(a.name), traits("symmetric"))]
    return _sums_to_one(left, scope) if left.op == "sum" and right == ONE else []


def _sums_to_one(total: Node, scope: Scope) -> list[Declaration]:
    named, top = subjects(total.args[0]), total.args[2]
    if not named or len(named[0].indices) != 1 or named[0].squared:
        return []
    positive = scope.about(named[0].name).bounds or stem(named[0].name) in ("p", "q", "pi", "theta", "phi")
    return [(named[0]._replace(length=top if top.op == "sym" else None), traits("simplex"))] if positive else []


def _with_trait(*names: Trait) -> Callable[[Node, Node, WrittenLine, Scope], list[Declaration]]:
    def rule(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
        zero = right == ZERO or right.name == r"\mathbf{0}"
        return [(subject, traits(*names)) for subject in subjects(left)] if zero else []

    return rule


def _independent(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
    others = frozenset(subject.name for subject in subjects(right))
    is_doubled = line.chain.signs[-1].span.text not in (
        r"\perp",
        r"\bot",
        "⊥",
        "⟂",
    )  # a single one may be orthogonality
    is_meant = others and (is_doubled or "probability" in scope.usage.topics)
    return [(subject, Facts(independent_of=others)) for subject in subjects(left) if is_meant]


def _mapping(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
    names = subjects(make("tuple", *left.args[:-1])) if left.op == "tuple" and left.args[-1].op == "given" else []
    values = domain(right, scope) if names and right.op == "set" else None
    return [(subject, replace(traits("function"), choices=values.choices if values else ())) for subject in names]


_FORMS: dict[str, Callable[[Node, Node, WrittenLine, Scope], list[Declaration]]] = {
    r"\in": _member_of,
    r"\sim": _distributed,
    "=": _equal,
    r"\ne": _with_trait("nonzero"),
    r"\succ": _with_trait("symmetric", "definite"),
    r"\succeq": _with_trait("symmetric", "semidefinite"),
    r"\perp": _independent,
    r"\to": _mapping,
}
