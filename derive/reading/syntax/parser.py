"""Tokens to a tree of what was written.

Juxtaposition, scripts and brackets are recorded as they stand (`mul`, `apply`, `sub`, `sup`, `paren`); `meaning`
decides what they mean. Where the reach of a slash, logarithm or operator is open, the parser takes the usual reading
unless that choice is in `flipped`, and lists it in `open`.
"""

from collections.abc import Sequence
from itertools import takewhile

from derive.reading.blocks import ReadError, Token
from derive.reading.functions import function_named
from derive.reading.syntax.atoms import LEAVES
from derive.reading.syntax.cursor import Cursor, UnpairedBracket, balanced
from derive.reading.syntax.derivatives import NOTHING
from derive.reading.syntax.expressions import (
    BIG_JOINS,
    BIG_OPERATORS,
    PLUS_MINUS,
    RELATIONS,
    TIMES,
)
from derive.reading.syntax.integrals import IntegralParser, with_differentials_last
from derive.reading.syntax.words import covering
from derive.reading.tree import MOMENTS, ONE, OPTIMA, ZERO, Node, Op, literal, opaque
from derive.reading.usage import RAISED_MEASURE, is_transpose_mark

MAX_HEIGHT = 160  # of a tree; the passes after this one recurse through it

_MOMENTS = {  # letters that are one only before a bracket
    **dict.fromkeys(("E", r"\mathbf{E}", r"\mathcal{E}"), "E"),
    **dict.fromkeys((r"\mathbb{P}", r"\mathrm{P}", r"\mathbf{P}"), "P"),
    **dict.fromkeys((r"\mathbb{V}", r"\mathrm{V}"), "Var"),
    r"\mathbb{C}": "Cov",
}
_ALWAYS_MOMENTS = {r"\mathbb{E}": "E", r"\mathrm{E}": "E", r"\mathbb{V}": "Var"}  # also before any other factor
_BINDERS: dict[str, Op] = {"lim": "lim", **{op: op for op in OPTIMA}}
STRAY_BRACKET = "a bracket that has no partner is a slip of the pen"
DROPPED_OPENER = "the bracket that is never closed is the stray one"
BRACES_UNSEEN = "the braces after a sum sign do not group"
LOG_OF_ALL = "a logarithm takes all the factors after it"
NEXT_FACTOR = "a function without brackets takes only the next factor"
SQUARE_INSIDE = "E[Y]^2 is E[Y^2]"
_NO_CHOICES: frozenset[str] = frozenset()


def parse(
    tokens: Sequence[Token], flipped: frozenset[str] = frozenset(), recover: bool = False
) -> tuple[Node, frozenset[str]]:
    """The tree, and the choices that it left open. A list with commas is a `tuple`.

    With `recover`, a term or bracket that cannot be parsed becomes an `opaque` node.
    """
    if len(tokens) == 1 and not tokens[0].word and (op := LEAVES.get(tokens[0].text)):
        return Node(op, (), tokens[0].text, tokens[0].span), _NO_CHOICES
    tokens = with_differentials_last([token for token in tokens if token.text != r"\quad"])
    if BRACES_UNSEEN in flipped:
        tokens = _without_braces_round_terms(tokens)
    try:
        parser = (RecoveringParser if recover else Parser)(tokens, flipped)
    except UnpairedBracket:
        if not recover:
            raise
        parser = RecoveringParser(balanced(tokens, DROPPED_OPENER in flipped), flipped)
        parser.open |= {STRAY_BRACKET, DROPPED_OPENER}
    try:
        items = parser.listing()
    except RecursionError:
        raise ReadError("the formula nests too deeply") from None
    if parser.peek():
        raise parser.fail()
    tree = parser.combined("tuple", 0, items)
    if tree.size + len(tokens) > MAX_HEIGHT and _height(tree) > MAX_HEIGHT:
        raise ReadError("the formula nests too deeply")
    return tree, frozenset(parser.open) if parser.open else _NO_CHOICES


def _without_braces_round_terms(tokens: list[Token]) -> list[Token]:
    """The tokens without the braces round the body of each sum sign, which TeX does not print."""
    cursor, dropped = Cursor(tokens), set[int]()
    for at in (at for at, text in enumerate(cursor.texts) if text == r"\sum"):
        cursor.at = at + 1
        while cursor.take("_", "^"):
            cursor.at = cursor.argument()[2]
        dropped |= {cursor.at, cursor.partner[cursor.at]} if cursor.peek() == "{" else set()
    return [token for at, token in enumerate(tokens) if at not in dropped]


def _may_be_two_factors(written: Node) -> bool:
    """Whether a logarithm may end before the bracket in x (1 + y). It does not in p (1 - p)."""
    if written.op != "apply" or written.args[1].op != "add":
        return False
    head, terms = written.args[0], written.args[1].args
    return all(head not in (term, *term.args[: term.op == "neg"]) for term in terms)


def _height(tree: Node) -> int:
    """The depth of a tree. Scripts, slashes and primes can nest deeply without any bracket."""
    tallest, pending = 0, [(tree, 1)]
    while pending:
        node, height = pending.pop()
        tallest = max(tallest, height)
        below = height + (len(node.name) if node.op == "prime" else 1)
        pending += [(arg, below) for arg in node.args]
    return tallest


class Parser(IntegralParser):
    """Adds the factors that start with an operator: sums, integrals, derivatives and functions."""

    def factor(self) -> Node:
        start, text = self.at, self.peek()
        if text in BIG_OPERATORS or text in BIG_JOINS:
            return self.big_operator() if text in BIG_OPERATORS else self.big_join()
        if text == r"\int":
            return self.integral()
        if text == r"\nabla" or (text == r"\partial" and self.peek(1) in ("_", "^") and not self.derivative_ahead()):
            return self.nabla()
        is_tilde = text == r"\sim" and self.texts[start - 1] in ("(", ",", "|", r"\mid", r"\cap", r"\&", r"\land")
        if (text in (r"\neg", "not") or is_tilde) and self.take(text):
            return self.node("not", start, self.factor())
        if quotient := self.derivative_ahead():
            return self.derivative(quotient)
        if text and self.tokens[start].word and (name := function_named(text)):
            self.at += 1
            return self.function("E" if self.is_expectation_macro(start) else name, start)
        if text in ("_", "^", "{") and (binomial := self.prescript()):
            return binomial
        return self.moment(self.atom(), start)

    def moment(self, head: Node, start: int) -> Node:
        """Read on from a name, which may be the letter of an expectation, a variance or a probability."""
        if head.name in _ALWAYS_MOMENTS and self.peek():
            return self.function(_ALWAYS_MOMENTS[head.name], start)
        if head.name in _MOMENTS and self.takes_bracket(head.name):
            return self.function(_MOMENTS[head.name], start)
        if head.name.endswith(r"{\mathbb{E}}") and self.peek():  # an accent names another measure
            return self.function("E", start, Node("label", name=head.name))
        return self.postfix(head, start)

    def is_expectation_macro(self, at: int) -> bool:
        """Whether an `\\Exp` is an expectation. Before a round bracket it is the exponential function or law."""
        is_macro = self.texts[at] == "Exp" and self.tokens[at].span.text == r"\Exp"
        return is_macro and self.peek() in ("[", "{", "_") and self.choose(True, "", "Exp is the exponential")

    def prescript(self) -> Node | None:
        """Read a binomial coefficient written with its n before the C, if one starts here."""
        start = self.at
        self.at += 2 * (self.texts[start : start + 2] == ["{", "}"])
        if self.take("_", "^"):
            top = self.group()
            if self.take("C") and self.take("_"):
                return self.node("call-fn", start, top, self.group(), name="binom")
        self.at = start
        return None

    def takes_bracket(self, letter: str) -> bool:
        """Whether a bracket follows any scripts. A bold P is a matrix if the bracket holds a sum of bold terms."""
        here = self.at
        while self.take("_") or _MOMENTS[letter] == "E" and self.take("^"):
            is_raised, (first, _, self.at) = self.texts[self.at - 1] == "^", self.argument()
            if is_raised and (
                self.texts[first] in ("T", r"\top", "-", "(") or self.peek() == "(" and self.texts[first] not in "2*"
            ):
                self.at = here
                return False
        found = self.peek() in ("(", "[", r"\{") or self.peek() == "{" and letter.startswith(r"\mathbb")
        found = found or letter == "E" and self.is_under_a_law(self.texts[here : self.at])
        if found and letter == r"\mathbf{P}":
            inside = set(self.texts[self.at : self.partner[self.at]])
            found = r"\mathbf" not in inside or inside.isdisjoint("+-") or not inside.isdisjoint((*RELATIONS, "|"))
        self.at = here
        return found

    def is_under_a_law(self, script: Sequence[str]) -> bool:
        """Whether the subscript of an E names a law for the factor here, as in E_{z ~ q} f(z) and E_q log p."""
        is_density = script[2:3] in (["p"], ["q"]) and ("(" in script or self.peek() in ("log", "ln"))
        return (is_density or r"\sim" in script) and self.at_factor()

    def big_operator(self) -> Node:
        start, op = self.at, BIG_OPERATORS[self.peek()]
        self.at += 1
        low, high = self.limits(self.range)
        if low is NOTHING and (typed := self.typed_range()):
            body, low, high = typed
            if body is not NOTHING:
                return self.postfix(self.node("paren", start, self.node(op, start, body, low, high), name="("), start)
        body = self.operand()
        if op == "sum" and body.name == "{" and body.args[0].op == "add":
            self.open.add(BRACES_UNSEEN)
        return self.node(op, start, body, low, high)

    def big_join(self) -> Node:
        """A union or intersection of events, as a condition on the number of them that happen."""
        start, op = self.at, BIG_JOINS[self.peek()]
        self.at += 1
        low, high = self.limits(self.range)
        count = self.node(op, start, self.node("indicator", self.at, self.factor()), low, high)
        return self.node("rel", start, count, ZERO, name=">")

    def range(self) -> Node:
        """Read the lower limit of a sum. If it is no formula, its first letter runs over a set that the rest names."""
        start, end, after = self.argument()
        written = self.script("_")
        letters = [at for at in range(start, end) if self.starts_name(at) and not self.tokens[at].word]
        if written.op != "label" and not written.has("opaque") and self.texts[start] != "all" or not letters:
            return written
        self.at = letters[0]
        index, rest = self.variable(), self.texts[self.at : end]
        others = [Node("sym", name=self.texts[at]) for at in letters if at >= self.at]
        self.at = after
        named = Node("set", (Node("given", tuple(others), " ".join(rest)),))
        return self.node("rel", start, index, named, name="in") if rest else index

    def typed_range(self) -> tuple[Node, Node, Node] | None:
        """Read a keyboard sum's body and limits: sum(body, i=1..n), sum(body, i, 1, n), sum(body) or sum(i=1..n)."""
        if self.peek() != "(" or self.tokens[self.at - 1].span.text.startswith("\\"):
            return None
        start, close = self.at, self.partner[self.at]
        through = [
            at
            for at in range(start, close)
            if self.texts[at] in (r"\dots", "to") or self.texts[at : at + 2] == [".", "."]
        ]
        if through and self.is_directly_inside(start, through[-1]):
            at = through[-1]
            with self.within(at + 1 + (self.texts[at] == "."), close, start):
                self.take(",")
                high = self.expression()
            with self.within(start + 1, at - (self.texts[at - 1] == ","), close + 1):
                *body, low = self.listing()
            return (body[0] if body else NOTHING), low, high
        items = self.bracketed()
        if len(items) == 2 and items[1].op == "tuple":
            items = [items[0], *items[1].args]
        if len(items) == 4:
            return items[0], Node("rel", (items[1], items[2]), "="), items[3]
        if len(items) == 2 or (len(items) == 1 and self.peek() not in ("^", "(")):
            return items[0], (items[1] if items[1:] else NOTHING), NOTHING
        self.at = start
        return None

    def is_directly_inside(self, opener: int, at: int) -> bool:
        """Whether a position lies in a bracket, and in no deeper one."""
        return not any(opener < start < at < end for start, end in self.partner.items())

    def scripts_of(self, name: str, measure: Node | None) -> tuple[Node, Node]:
        """Read the subscript and the power of a function. On an E, a superscript that is no number names a measure."""
        low, power = self.limits()
        if name in MOMENTS and power is not NOTHING and literal(power) is None and not is_transpose_mark(power):
            measure, power = power, NOTHING
        if measure and name != "E":
            raise ReadError("a superscript on this operator is not understood")
        low = Node("sup", (low, measure), RAISED_MEASURE) if measure else low
        base = next((base for base in ("2", "10") if self.texts[self.at :][: len(base) + 1] == [*base, "("]), "")
        if (
            name == "log"
            and low is NOTHING
            and base
            and self.choose(not self.tokens[self.at].spaced, "log2 has base 2", "log2 is log 2")
        ):
            low = self.number()
        return low, power

    def function(self, name: str, start: int, measure: Node | None = None) -> Node:
        low, power = self.scripts_of(name, measure)
        if name == "exp" and power is not NOTHING and (power.free or not self.at_factor()):
            return self.node("fn", start, low, power, name=name)
        if (op := _BINDERS.get(name)) and (op not in ("max", "min") or low is not NOTHING):
            others = frozenset({"max", "min", "lim"})
            body = (
                self.expression(others)
                if name.startswith("arg") or self.takes_all_terms(start, low)
                else self.operand()
            )
            return self.node(op, start, body, low)
        primes = 0
        while self.take("'"):
            primes += 1
        bracket = self.peek()
        if bracket in ("(", "[", r"\{") and not self.takes_next_bracket(name) and not self.raises_argument(name):
            call = self.node("fn", start, low, *self.bracketed(), name=name)
        elif bracket == "{" and self.texts[self.partner[self.at] + 1 :][:1] not in (["^"], ["_"]):
            call = self.node("fn", start, low, self.atom(), name=name)
        elif name == "E" and low is not NOTHING and self.averages_all_terms():
            call = self.node("fn", start, low, self.expression(), name=name)
        else:
            argument = self.averaged() if name == "E" else self.bare_argument(name in ("log", "ln"))
            is_square = name == "E" and argument.op == "sup" and argument.args[1].name == "2"
            if is_square and power is NOTHING and self.choose(False, "E X^2 is the square of E X"):
                argument, power = argument.args
            call = self.node("fn", start, low, argument, name=name)
        call = self.node("prime", start, call, name="'" * primes) if primes else call
        return self.postfix(call if power is NOTHING else self.node("fn-power", start, call, power), start, calls=False)

    def averages_all_terms(self) -> bool:
        """Whether E_q log p - log q, with no bracket and no second E, is the expectation of every term."""
        rest = [self.texts[at] for at in self.level()]
        is_open = self.peek() in ("log", "ln") and not PLUS_MINUS.keys().isdisjoint(rest)
        return (
            is_open and "E" not in self.texts[self.at : self.end] and self.choose(False, "E takes every term after it")
        )

    def takes_all_terms(self, start: int, low: Node) -> bool:
        """Whether a max, min or limit applies to all the terms after it. In γ max_a Q(a) - b, it does not."""
        signs = [at for at in self.level() if self.texts[at] in PLUS_MINUS]
        if not signs:
            return True
        variable = [low.args[0].name, low.name] if low.op == "prime" else [low.name] if low.op == "sym" else []
        is_used = any(self.texts[at : at + len(variable)] == variable for at in range(signs[0], self.end))
        is_scaled = start > 0 and self.texts[start - 1] not in ("+", "(", "[", "{", r"\{", ",")
        return self.choose(
            is_used or not is_scaled,
            "max, min and lim take every term after them",
            "max, min and lim take only the next term",
        )

    def raises_argument(self, name: str) -> bool:
        """Whether the power in log(1-p)^k or E(X-m)^2, or the mark in log(n-1)!, belongs to the argument."""
        close = self.partner[self.at]
        if name in ("log", "ln") and self.texts[close + 1 : close + 2] == ["!"]:
            return True
        if name not in ("log", "ln", "E") or close + 2 >= self.end or self.texts[close + 1] != "^":
            return False
        power = self.texts[close + 3 if self.texts[close + 2] == "{" else close + 2]
        if name == "E":
            if not (self.holds_terms(self.at) and power.isdigit()):
                return False
            return self.choose(self.peek() == "(", SQUARE_INSIDE, "E(Y)^2 is the square of E(Y)")
        return self.choose(power != "2", "log(x)^k is the log of x^k", "log(x)^k is a power of the log")

    def takes_next_bracket(self, name: str) -> bool:
        """Whether log(a)(b) is the logarithm of the product, and E(X - a)(Y - b) its expectation."""
        after = self.partner[self.at] + 1
        if name in ("log", "ln"):
            return after < self.end and self.texts[after] == "(" and self.choose(False, LOG_OF_ALL)
        if name != "E" or self.peek() != "(" or not self.holds_terms(self.at):
            return False
        ahead = takewhile(lambda at: self.texts[at] not in (*PLUS_MINUS, *TIMES, *RELATIONS, "/", ","), self.level())
        later = [at for at in ahead if at >= after and self.texts[at] == "("]
        is_last = bool(later) and (later[0] == after or self.texts[after] in ("^", "'")) and self.holds_terms(later[0])
        return is_last and self.choose(True, "", "E takes only the first bracket")

    def holds_terms(self, opener: int) -> bool:
        """Whether a bracket holds several terms, and no list or condition."""
        with self.within(opener + 1, self.partner[opener], self.at):
            inside = {self.texts[at] for at in self.level()}
            self.at = self.end
        return not inside.isdisjoint(PLUS_MINUS) and inside.isdisjoint((",", "|", r"\mid"))

    def averaged(self) -> Node:
        """Read what an E with no bracket takes: the factors after it, up to the next moment."""
        start, factors = self.at, [self.bare_argument()]
        while self.peek() and self.at_factor() and not self.at_moment() and self.choose(True, "", NEXT_FACTOR):
            factors.append(self.factor())
        if self.peek() in TIMES and self.choose(False, "E takes the whole product"):
            self.at = start
            return self.term()
        return self.product(start, factors, self.at)

    def at_moment(self) -> bool:
        text = self.peek()
        return (
            text in ("E", r"\mathbb") or self.tokens[self.at].word and function_named(text) in (*MOMENTS, "Corr", "SD")
        )

    def bare_argument(self, is_log: bool = False) -> Node:
        start = self.at
        if self.take("-"):
            return self.node("neg", start, self.bare_argument())
        factors = [self.factor()]
        if _may_be_two_factors(factors[0]) and self.choose(False, NEXT_FACTOR):
            self.at = start  # log x (1 + y)
            return self.postfix(self.atom(), start, calls=False)
        if is_log and factors == [ONE] and self.peek() in PLUS_MINUS and self.choose(False, "log 1 - p is log(1 - p)"):
            return self.node("add", start, ONE, self.signed())
        if self.at_plain_factor() and self.choose(True, "", NEXT_FACTOR):
            while self.at_plain_factor():
                factors.append(self.factor())
        is_mean = (
            self.peek() == r"\sum" and factors[0].op == "div" and factors[0].args[0] == ONE and bool(factors[0].free)
        )
        is_density = self.peek() == "exp" and factors[-1].op == "div"
        if self.peek() in (r"\prod", "exp", r"\sum", r"\int") and self.choose(
            is_log and (is_mean or is_density), LOG_OF_ALL, NEXT_FACTOR
        ):
            factors.append(self.factor())
        if is_log and self.peek() in TIMES and self.choose(False, LOG_OF_ALL):
            self.at = start
            return self.term()
        if self.peek() == "/" and self.choose(
            is_log and self.is_ratio_of_likes(factors), "log a/b is the log of a/b", "log a/b is (log a)/b"
        ):
            top = self.product(start, factors, self.at)
            self.take("/")
            return self.node("div", start, top, self.denominator(top))
        return self.product(start, factors, self.at)

    def is_ratio_of_likes(self, top: list[Node]) -> bool:
        """Whether the slash here parts two members of a family or two calls, as in π_1/π_0 and p(x)/q(x)."""
        if len(top) != 1 or top[0].op not in ("sub", "apply") or not self.starts_name(self.at + 1):
            return False
        here, self.at = self.at, self.at + 1
        bottom, self.at = self.factor(), here
        return (
            bottom.op == top[0].op and bottom != top[0] and (bottom.op == "apply" or bottom.args[0] == top[0].args[0])
        )


class RecoveringParser(Parser):
    """A parser that replaces a factor, term or bracket that it cannot read by an `opaque` node, and goes on."""

    in_script = False

    def bracketed(self) -> list[Node]:
        start, close = self.at, self.partner[self.at]
        try:
            return super().bracketed()
        except ReadError as error:
            if self.in_script:
                raise
            return [self.opaque(start + 1, close, error, then=close + 1)]

    def script(self, mark: str) -> Node:
        """Read a script with recovery off, so that one that cannot be parsed becomes a label."""
        outer, self.in_script = self.in_script, True
        try:
            return super().script(mark)
        finally:
            self.in_script = outer

    def term(self) -> Node:
        start, state = self.at, (self.integrals, list(self.bars))
        try:
            return super().term()
        except ReadError as error:
            self.at, (self.integrals, self.bars) = start, state
            end = self.end_of_term()
            if end == start or self.bars or self.in_script:
                raise
            return self.opaque(start, end, error, then=end)

    def factor(self) -> Node:
        """If an operator cannot be read, the rest of its term becomes opaque, and the factors before it are kept."""
        start, state, is_operator = self.at, (self.integrals, list(self.bars)), self.peek() and self.at_operator()
        try:
            return super().factor()
        except ReadError as error:
            self.at, (self.integrals, self.bars) = start, state
            if not is_operator or self.bars or self.in_script:
                raise
            end = self.end_of_term()
            return self.opaque(start, end, error, then=end)

    def end_of_term(self) -> int:
        start = self.at
        for position in list(self.level())[1:]:
            self.at = position
            after_script = self.texts[self.at - 1] in ("_", "^")
            if not after_script and (self.peek() in (*PLUS_MINUS, *RELATIONS, ",") or self.at_differential()):
                break
        else:
            self.at = self.end
        end, self.at = self.at, start
        return end

    def opaque(self, start: int, end: int, error: ReadError, then: int) -> Node:
        if end <= start:
            raise error
        letters = [self.texts[at] for at in range(start, end) if self.starts_name(at) and not self.tokens[at].word]
        self.at = end
        node = opaque(" ".join(self.texts[start:end]), letters, str(error)).placed(covering(self.tokens[start:end]))
        self.at = then
        return node
