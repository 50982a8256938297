"""The parser's levels of precedence, from lists down to factors side by side."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from derive.reading.blocks import ReadError, Token
from derive.reading.choices import Choices
from derive.reading.functions import function_named
from derive.reading.syntax.atoms import AtomParser
from derive.reading.syntax.cursor import Cursor
from derive.reading.syntax.words import is_prose
from derive.reading.tree import ONE, ZERO, Node, Op

RELATIONS = {
    "=": "=",
    "<": "<",
    ">": ">",
    r"\le": "<=",
    r"\ge": ">=",
    r"\ne": "!=",
    r"\in": "in",
    r"\notin": "not in",
    r"\downarrow": "down to",
    r"\uparrow": "up to",
    r"\to": "to",
    r"\sim": "~",
}
PLUS_MINUS: dict[str, Op | None] = {"+": None, "-": "neg", r"\pm": "pm", r"\mp": "mp"}
TIMES = (r"\cdot", r"\times", "*")
_ENTRYWISE: dict[str, Op] = {r"\odot": "hadamard", r"\circ": "hadamard", r"\otimes": "kron"}
_LOGIC: tuple[tuple[Op, tuple[str, ...]], ...] = (
    ("or", (r"\cup", r"\lor", "or")),
    ("and", (r"\cap", r"\land", r"\&", "and")),
)
_SET_OPERATIONS: dict[str, Op] = {r"\cup": "union", r"\cap": "intersection", r"\setminus": "without"}
BIG_JOINS: dict[str, Op] = {r"\bigcup": "sum", r"\bigcap": "prod"}
BIG_OPERATORS: dict[str, Op] = {r"\sum": "sum", r"\prod": "prod"}
_QUANTIFIERS: dict[str, Op] = {
    **dict.fromkeys((r"\forall", "for all", "for every", "for each"), "prod"),
    **dict.fromkeys((r"\exists", "for some"), "sum"),
}
_NOT_FACTORS = frozenset(
    [*RELATIONS, *_QUANTIFIERS, *PLUS_MINUS, *TIMES, *_ENTRYWISE, *_LOGIC[0][1], *_LOGIC[1][1]]
    + ["", ",", ";", ":", "/", ".", "&", "\\\\", r"\mid", r"\setminus", r"\perp", "mod"]
)


class DerivativeParts(NamedTuple):
    """The token positions of the two halves of df/dx. With a slash, `after` is None and the variables end it."""

    top: int
    top_end: int
    bottom: int
    bottom_end: int
    after: int | None


def _braced_terms(node: Node) -> tuple[Node, ...]:
    inner = node.args[0] if node.op == "paren" and node.name == "{" else node
    return inner.args if inner.op == "add" else ()


class ExpressionParser(AtomParser):
    """Adds one method for each level of precedence."""

    def __init__(self, tokens: Sequence[Token], flipped: frozenset[str]) -> None:
        Cursor.__init__(self, tokens)
        Choices.__init__(self, flipped)
        self.integrals = 0

    def listing(self) -> list[Node]:
        """Read items between commas. Whatever follows a bar, semicolon or colon is one last `given` item."""
        items = [self.quantified()]
        while self.take(","):
            items.append(self.quantified())
        start, separator = self.at, self.peek()
        if self.take("|", r"\mid", ";", ":", r"\|"):
            self.take(",")  # a stacked condition may break just after its colon
            later = self.listing()
            rest = [part for item in later for part in (item.args if item.op == "given" else (item,))]
            # The name says how many items stand before a semicolon, or before a bar that follows one.
            mark = ";" if separator == ";" else f";{len(later) - 1}" if later[-1].name == ";" else ""
            mark = f"|{len(later) - 1}" if separator == ";" and later[-1].op == "given" and not later[-1].name else mark
            items.append(self.node("given", start, *rest, name=mark))
        return items

    def quantified(self) -> Node:
        """A condition may have "for all j" or "for some j" before or after it. It then counts the j that meet it."""
        start = self.at
        if op := self.quantifier():
            indices = self.logic() if {",", ":"} & {self.texts[at] for at in self.level()} else self.atom()
            self.take(",", ":")
            body = self.quantified()
        else:
            body, after = self.logic(), self.at
            self.take(",")
            if body.op != "rel" or not (op := self.quantifier()):
                self.at = after
                return body
            indices = self.logic()
        if not body.has("rel"):
            raise ReadError("this quantifier is not understood")
        count = self.node(op, start, self.node("paren", start, body, name="["), indices, Node("nothing"))
        return self.node("rel", start, count, ZERO, name=">")

    def quantifier(self) -> Op | None:
        for count in (1, 2):
            if op := _QUANTIFIERS.get(" ".join(self.texts[self.at : min(self.at + count, self.end)])):
                self.at += count
                return op
        return None

    def logic(self, level: int = 0) -> Node:
        if level == len(_LOGIC):
            start, event = self.at, self.relation()
            is_less = self.take(r"\setminus")
            return self.node("and", start, event, self.node("not", start, self.relation())) if is_less else event
        start, (op, signs) = self.at, _LOGIC[level]
        parts = [self.logic(level + 1)]
        while self.take(*signs):
            parts.append(self.logic(level + 1))
        return self.combined(op, start, parts)

    def relation(self) -> Node:
        start, left, links = self.at, self.expression(), []
        while (sign := RELATIONS.get(self.peek())) and self.take(self.peek()):
            right = self.members() if sign in ("in", "not in") else self.expression()
            links.append(self.node("rel", start, left, right, name=sign))
            left = right
        return self.combined("and", start, links) if links else left

    def members(self) -> Node:
        """Read the set after `\\in`. In `x \\in A \\cap y \\in B`, the cap joins two conditions and is left unread."""
        start, found = self.at, self.expression()
        while op := _SET_OPERATIONS.get(self.peek()):
            later = (self.texts[at] for at in self.level())
            if not RELATIONS.keys().isdisjoint(takewhile(lambda text: text not in (",", "|", r"\mid", ":"), later)):
                break
            self.at += 1
            found = self.node(op, start, found, self.expression())
        return found

    def expression(self, until: frozenset[str] = frozenset()) -> Node:
        start, terms = self.at, [self.signed()]
        if terms[0].op != "neg" and self.take("mod"):
            terms = [self.node("call-fn", start, terms[0], self.term(), name="mod")]
        while self.peek() in PLUS_MINUS and self.peek(1) not in until or self.at_braced_terms():
            terms += [self.signed()] if self.peek() != "{" else self.braced_terms()
        if self.peek() == "mod":
            raise ReadError("how far back 'mod' reaches is not understood: use brackets")
        return self.combined("add", start, terms)

    def braced_terms(self) -> list[Node]:
        """Read the terms in braces that open with a sign. Any factors after the braces belong to the last term."""
        start, inner = self.at, self.group()
        *terms, last = inner.args if inner.op == "add" else (inner,)
        if not (self.at_factor() or self.take(*TIMES)):
            return [*terms, last]
        product = self.node("mul", start, last.args[0] if last.op == "neg" else last, self.term())
        return [*terms, last.with_args(product) if last.op == "neg" else product]

    def signed(self) -> Node:
        if self.peek() not in PLUS_MINUS:
            return self.term()
        start, sign = self.at, PLUS_MINUS[self.peek()]
        self.at += 1
        is_alone = self.peek() in ("", r"\mid") or self.peek() == "|" and not self.bars and not self.opens_bars("|")
        if is_alone and sign in (None, "neg") and start and self.texts[start - 1] in ("(", "|", r"\mid"):
            positive = self.node("sym", start, name=r"\mathrm{positive}")  # the result of a test, as in P(+ | D)
            return self.node("not", start, positive) if sign else positive
        is_braced = self.peek() == "{"
        operand = self.signed()
        if is_braced and sign == "neg" and (terms := _braced_terms(operand)) and self.choose(True, "", "braces group"):
            return self.node("add", start, self.node("neg", start, terms[0]), *terms[1:])  # TeX prints no bracket
        return self.node(sign, start, operand) if sign else operand

    def term(self) -> Node:
        start, left = self.at, self.run()
        while self.peek() in TIMES or self.peek() in _ENTRYWISE:
            op = _ENTRYWISE.get(self.peek(), "dot")
            while self.take(*TIMES, *_ENTRYWISE):  # a sign may be repeated after a line break
                pass
            at, negative = self.at, self.take("-")
            right = self.run()
            right = self.node("neg", at, right) if negative else right
            left = self.node(op, start, *(left.args if left.op == op else (left,)), right)
        return left

    def run(self) -> Node:
        """Read juxtaposed factors, with any slashes between them."""
        start, factors = self.at, [self.factor()]
        while True:
            if self.take("/"):
                top = self.product(start, factors, self.at - 1)
                factors = [self.node("div", start, top, self.denominator(top))]
            elif self.at_factor():
                is_listed = (
                    self.peek()[:1].isdigit() and factors[-1].op == "num" and self.texts[self.at - 1][-1].isdigit()
                )
                factors.append(self.factor())
                if is_listed and factors[-1].op == "num":
                    raise ReadError("two numbers stand side by side")
            else:
                return self.product(start, factors, self.at)

    def product(self, start: int, factors: list[Node], end: int) -> Node:
        here, self.at = self.at, end
        product = self.evaluated(start, factors) or self.combined("mul", start, factors)
        self.at = here
        return product

    def evaluated(self, start: int, factors: list[Node]) -> Node | None:
        """If the last factor has an evaluation bar, the product of all the factors under that bar."""
        scripts, last = list[Node](), factors[-1]
        while last.op in ("sub", "sup"):
            scripts, last = [last, *scripts], last.args[0]
        if last.op != "bar" or len(factors) == 1:
            return None
        result = self.node("bar", start, self.node("mul", start, *factors[:-1], last.args[0]))
        for script in scripts:
            result = self.node(script.op, start, result, script.args[1], name=script.name)
        return result

    def denominator(self, top: Node) -> Node:
        start = self.at
        if self.take("-"):
            return self.node("neg", start, self.denominator(top))
        factors = [self.factor()]
        if factors == [ONE] and self.peek() in PLUS_MINUS and self.choose(False, "a/1 + b is a/(1 + b)"):
            return self.node("add", start, ONE, self.signed())
        if self.at_plain_factor():
            fraction = top.op == "num" and factors[0].op == "num"
            if self.choose(not self.tokens[self.at].spaced and not fraction, "a/bc is a/(bc)", "a/bc is (a/b)c"):
                while self.at_plain_factor():
                    factors.append(self.factor())
        return self.product(start, factors, self.at)

    def at_factor(self) -> bool:
        text = self.peek()
        if text in ("|", r"\|"):
            return self.opens_bars(text)
        if text == "{":
            return not self.at_braced_terms()
        return text not in _NOT_FACTORS and not is_prose(self.tokens[self.at]) and not self.at_differential()

    def at_braced_terms(self) -> bool:
        """Whether braces open here with a sign, as in `a {- b}`. TeX prints no bracket, so they hold more terms."""
        is_signed = self.peek() == "{" and self.peek(1) in PLUS_MINUS and self.peek(2) != "}"
        return is_signed and self.peek(self.partner[self.at] + 1 - self.at) not in ("^", "_", "'")

    def at_plain_factor(self) -> bool:
        return self.at_factor() and not self.at_operator()

    def at_operator(self) -> bool:
        text = self.peek()
        if text in BIG_OPERATORS or text in (r"\int", r"\nabla", r"\mathbb") or self.derivative_ahead():
            return True
        return self.tokens[self.at].word and (bool(function_named(text)) or text == "E")

    def at_differential(self) -> bool:
        if not self.integrals or self.peek() != "d":
            return False
        if not self.starts_name(self.at + 1):  # d(c x) ends the integrand only if no plain dx does
            return (
                self.peek(1) in ("(", "[", "ln", "log", "exp", "sin", "cos")
                and [self.texts[at] for at in self.level()].count("d") == 1
            )
        later = [at for at in self.level() if self.texts[at] == "d" and self.starts_name(at + 1)]
        return len(later) <= self.integrals or r"\int" in map(self.texts.__getitem__, self.level()) or self.at_run()

    def at_run(self) -> bool:
        """Whether only differentials stand between here and the end of the term, as in `dx dy`."""
        here = self.at
        while self.peek() == "d" and self.starts_name(self.at + 1):
            self.at += 1
            self.postfix(self.atom(), self.at, calls=False)
        is_end, self.at = self.peek() in ("", *PLUS_MINUS), here
        return is_end

    def derivative_ahead(self) -> DerivativeParts | None:
        """The two halves of a derivative, if one starts here."""
        here = self.at
        if (
            self.peek() == r"\frac"
            and self.peek(2 if self.peek(1) == "{" else 1) in ("d", r"\partial")
            and self.peek(2)
        ):
            self.at += 1
            top, top_end, self.at = self.argument()
            bottom, end, after = self.argument()
            self.at = here
            is_partial = self.texts[top] == r"\partial" and self.texts[top + 1] != "_"  # whatever stands below
            with self.within(bottom, end, here):
                has_terms = any(self.texts[at] in PLUS_MINUS for at in self.level())  # so d is a number
                self.at = end
            is_marked = is_partial or self.starts_differential(bottom, end) and not has_terms
            return DerivativeParts(top, top_end, bottom, end, after) if is_marked else None
        if self.peek() not in ("d", r"\partial"):
            return None
        for at in self.level():
            if self.texts[at] == "/" and self.starts_differential(at + 1, self.end):
                return DerivativeParts(here, at, at + 1, self.end, None)
            if self.texts[at] in _NOT_FACTORS:
                break
        return None

    def starts_differential(self, at: int, end: int) -> bool:
        named = at + 1 < end and (self.starts_name(at + 1) or self.texts[at + 1] in ("(", "{"))
        return named and self.texts[at] in ("d", r"\partial")
