"""Read a result as a value, one or two bounds, or a law."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from derive.answers.results import Candidate
from derive.checking.roles.forms import OPERATORS, derivative_order, is_number
from derive.checking.trials.questions import Term
from derive.reading.blocks import ReadError
from derive.reading.definitions import is_name, is_square
from derive.reading.names import estimated, light
from derive.reading.prose.forms import BOUND_SIGNS
from derive.reading.prose.laws import law_in
from derive.reading.scope import Scope
from derive.reading.shapes import label_of
from derive.reading.syntax.sentences import Side
from derive.reading.tree import ONE, ZERO, Node, literal, make

EQUALS = frozenset({"=", ":=", r"\equiv", r"\approx", r"\gets", r"\to", r"\propto"})
_OPPOSITE = {"<": ">", ">": "<"}
_BOUNDS_IN_WORDS = {">": r"\b(?:at least|more than|exceeds?)\W*$", "<": r"\b(?:at most|less than|below)\W*$"}
_DECIMAL_COMMA = re.compile(r"(-?)(?:(0)(?:\{,\}|,(?=\d\d))|(\d+)\{,\}(?!\d{3}$))(\d+)")
_ROUGHLY = re.compile(r"(?i)(?:\b(?:about|around|roughly|approx\w*\.?)|[≈~])\s*$")
_HEDGES = re.compile(
    r"(?i)\b(?:rough(?:ly)?|approx\w*|nearly|almost|circa|ballpark|or so|more or less|give or take|order of)\b"
    r"|\b(?:about|around|close to|(?:just|a bit|slightly) \w+)\W*$"
)


@dataclass(frozen=True)
class AnswerValue:
    # Under "=" the value, under "<" and ">" the bounds, and under such keys as "beta 1" the parameters of a law.
    terms: dict[str, Term] = field(default_factory=dict)
    head: Node | None = None  # the left side
    before: Term | None = None  # the side before the last
    proportional: bool = False
    is_limit: bool = False
    is_equation: bool = False  # the left side is a formula, so the two may be an equation that is yet to be solved
    is_approximate: bool = False  # a sign or a word says so

    @property
    def subject(self) -> str:
        return subject_of(self.head)


def subject_of(head: Node | None) -> str:
    """A key for what a left side is about. It is the same for θ, its estimate and its bold form.

    All first derivatives have the key "'", and second derivatives "''".
    """
    if head is None or not head.free:
        return ""
    if order := derivative_order(head):
        return "'" * order
    if is_square(head):
        return subject_of(head.args[0]) + "^2"
    if head.op not in ("sym", "member", "call") or head.op == "call" and not is_name(head):
        return light(repr(head))
    numbers = [arg.name for arg in head.args if head.op == "member" and arg.op == "num"]
    name = light(estimated(head.name))
    return "_".join([name.lower() if name.startswith(r"\mathrm") else name, *numbers])


def numbered(tree: Node) -> frozenset[str]:
    """The names with a subscript that no sum binds, such as x_1 and τ_n."""
    bound = {variable.name for node in tree.walk() for variable in node.bound}
    members = (node for node in tree.walk() if node.op == "member")
    return frozenset(light(label_of(node)) for node in members if any(arg.free.isdisjoint(bound) for arg in node.args))


def value_of(result: Candidate, scope: Scope, wanted: AnswerValue | None = None) -> AnswerValue:
    """What a result states. It has no terms if it is no value, bound or law.

    `wanted` is the expected answer, which settles what a chain with several kinds of sign is about.
    """
    is_hedged = any(_HEDGES.search(words) for words in (result.words, f"{result.rest} §"))
    is_approximate = is_hedged or bool(_ROUGHLY.search(result.words)) or r"\approx" in (s.text for s in result.signs)
    return replace(_stated(result, scope, wanted), is_approximate=is_approximate)


def _stated(result: Candidate, scope: Scope, wanted: AnswerValue | None) -> AnswerValue:
    sides, signs = list(result.sides), [sign.text for sign in result.signs]
    terms = [_with_decimal_comma(side) or Term.of(side, scope) for side in sides]
    trees = [term.readable for term in terms]
    head = trees[0] if signs else None
    if law := _law(sides[-1], scope) if not signs or signs[-1] in (r"\sim", "=") else None:
        parameters = {f"{law.name} {at}": Term.known(arg, sides[-1].span) for at, arg in enumerate(law.args, 1)}
        return AnswerValue(parameters, head)
    if signs[-1:] == [r"\in"] and (ends := sides[-1].written) and ends.op == "tuple" and len(ends.args) == 2:
        low, high = (terms[-1].changed(lambda tree, at=at: tree.args[at]) for at in (0, 1))  # type: ignore[misc]
        return AnswerValue({">": low, "<": high}, head)
    count = _answer_length(signs, trees, wanted)
    terms, trees, signs = terms[:count], trees[:count], signs[: count - 1]
    if not EQUALS.issuperset(signs):
        return _bounds(terms, trees, signs, wanted)
    is_rough = signs[-1:] == [r"\approx"] or not signs and _ROUGHLY.search(result.words) is not None
    kind = next((kind for kind, words in _BOUNDS_IN_WORDS.items() if not signs and re.search(words, result.words)), "=")
    is_formula = head is not None and bool(head.free) and not (is_name(head) or _is_asked_for(head))
    return AnswerValue(
        {kind: terms[-1].changed(_rough) if is_rough else terms[-1]},
        head,
        terms[-2] if signs else None,
        r"\propto" in signs,
        r"\to" in signs,
        is_formula and len(signs) == 1,
    )


def _with_decimal_comma(side: Side) -> Term | None:
    """The number that a side such as 0,27 or 1{,}5 writes, where the comma can only be a decimal one."""
    found = _DECIMAL_COMMA.fullmatch(side.span.text) if side.span else None
    if found is None:
        return None
    number = Node("num", name=f"{found[2] or found[3]}.{found[4]}")
    return Term.known(make("neg", number) if found[1] else number, side.span)


def _law(side: Side, scope: Scope) -> Node | None:
    with suppress(ReadError, KeyError, StopIteration):
        if side.written and side.written.op in ("apply", "mul") and side.tokens[0].text not in ("B", r"\Gamma", "U"):
            facts = law_in(side.written, scope)
            return facts.law if facts else None
    return None


def _answer_length(signs: Sequence[str], trees: Sequence[Node | None], wanted: AnswerValue | None) -> int:
    """How many sides make the answer, leaving out a "> 0" or "→ 0" after a value, or "= 0" after a derivative."""
    if wanted and not wanted.is_limit and r"\to" in signs[1:]:
        return signs.index(r"\to", 1) + 1
    equal = next((at for at, sign in enumerate(signs) if sign not in EQUALS), len(signs))
    if 0 < equal < len(signs) and ("=" in wanted.terms if wanted else trees[-1] in (ZERO, ONE)):
        return equal + 1
    is_derivative = derivative_order(trees[0]) or wanted and derivative_order(wanted.head)
    is_zero = wanted is not None and "=" in wanted.terms and wanted.terms["="].readable == ZERO
    is_imposed = signs[-1:] == ["="] and trees[-1] == ZERO and not derivative_order(trees[-2]) and not is_zero
    return len(trees) - bool(is_derivative and is_imposed and trees[-2] and trees[-2].free)


def _bounds(
    terms: Sequence[Term], trees: Sequence[Node | None], signs: Sequence[str], wanted: AnswerValue | None
) -> AnswerValue:
    directions = {BOUND_SIGNS.get(sign, "?")[0] for sign in signs if sign not in EQUALS}
    if len(directions) > 1 or "?" in directions:
        return AnswerValue(head=trees[0])
    (direction,) = directions
    about = [at for at, tree in enumerate(trees) if wanted and wanted.subject and subject_of(tree) == wanted.subject]
    names = [at for at, tree in enumerate(trees) if tree and tree.free and (is_name(tree) or tree.op in OPERATORS)]
    at = (about or names or [0])[0]
    found = {}
    if not EQUALS.issuperset(signs[at:]):
        found[direction] = terms[-1]
    if not EQUALS.issuperset(signs[:at]):
        found[_OPPOSITE[direction]] = terms[0]
    return replace(
        AnswerValue(found, trees[at]), is_equation=at not in (*about, *names) and not _is_asked_for(trees[at])
    )


def _is_asked_for(head: Node | None) -> bool:
    """Whether a left side is something to work out, such as E[T] - μ or log L."""
    return head is None or head.has(*OPERATORS, "call", "opaque") or head.op == "fn" and is_name(head.args[0])


def _rough(tree: Node) -> Node:
    """Mark a whole number after "about" as standing for any number that rounds to it."""
    return Node("div", (tree, ONE), "≈", tree.span) if tree.op == "num" and "." not in tree.name else tree


def exactly(tree: Node) -> Node:
    """The tree with each decimal as the fraction that it writes."""
    if tree.op == "num" and (value := literal(tree)) is not None and not tree.name.isdigit():
        return Node("div", (Node("num", name=str(value.numerator)), Node("num", name=str(value.denominator))))
    inner = tree.map(exactly)
    return make("div", *inner.args) if tree.op == "div" and tree.name else inner


def last_place(tree: Node) -> float | None:
    """One unit in the last digit of a lone decimal."""
    if not (is_number(tree) or tree.name == "≈"):
        return None
    if tree.op != "num":
        inner = tree.args[0]
        unit = last_place(inner) or (1.0 if tree.op == "div" else None)
        return unit and unit / (100 if tree.name == "%" else 1)
    digits, _, exponent = tree.name.partition("e")
    return 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2])) if "." in digits else None
