"""Integrals as they are written: their limits, how far the integrand reaches, and where the differential stands."""

from derive.reading.blocks import ReadError, Token
from derive.reading.names import stem
from derive.reading.syntax.cursor import depths
from derive.reading.syntax.derivatives import NOTHING, DerivativeParser
from derive.reading.syntax.expressions import PLUS_MINUS, RELATIONS
from derive.reading.tree import ONE, Node

_MEASURES = frozenset("F G H L P Q mu nu pi Pi Phi".split())  # the F of dF(x)


def with_differentials_last(tokens: list[Token]) -> list[Token]:
    """Under an integral sign, rewrite `\\frac{x dx}{y}` as `\\frac{x}{y} dx`."""
    texts = [token.text for token in tokens]
    for at in range(texts.index(r"\int"), len(texts) - 6) if r"\int" in texts else ():
        below = _after_group(tokens, at + 1) if texts[at : at + 2] == [r"\frac", "{"] else 0
        if not below or texts[below - 3] != "d" or texts[below : below + 1] != ["{"] or texts[below + 1] == "d":
            continue
        top, end = tokens[at + 2 : below - 3], _after_group(tokens, below)
        if not top or texts[below - 2].lstrip("\\").isalpha() and not {"+", "-"} & set(texts[at:below]):
            top, differential = top or [tokens[at + 2]._replace(text="1")], tokens[below - 3 : below - 1]
            if at + 5 == below or "d" not in texts[end:]:
                return with_differentials_last(
                    [*tokens[: at + 2], *top, *tokens[below - 1 : end], *differential, *tokens[end:]]
                )
    return tokens


def _after_group(tokens: list[Token], opener: int) -> int:
    levels = enumerate(depths(tokens[opener:]), opener)
    return next((at for at, depth in levels if depth == 1 and tokens[at].text == "}"), len(tokens)) + 1


def _only_argument(integrand: Node) -> Node:
    """The variable of an integral with no differential: the one first argument of its calls, or its one symbol."""
    firsts = {node.args[1] for node in integrand.walk() if node.op == "apply" and node.args[1].op != "add"}
    firsts = firsts or {node for node in integrand.walk() if node.op == "sym" and node.name != "e"}
    if len(firsts) != 1 or (variable := firsts.pop()).op != "sym" or integrand.op == "add" or "d" in integrand.free:
        raise ReadError("the integral does not say what it is taken over")
    return variable


class IntegralParser(DerivativeParser):
    """Reads an integral from its sign on."""

    def integral(self) -> Node:
        start = self.at
        self.at += 1
        low, high = self.limits()
        if self.peek() == "{" and "d" in self.texts[self.partner[self.at] - 3 : self.partner[self.at] - 1]:
            with self.within(self.at + 1, self.partner[self.at], self.partner[self.at] + 1):
                body, variable = self.integrand()
        elif low.op == "sym" and low.name.islower() and high is NOTHING and "d" not in self.texts[self.at : self.end]:
            body, variable, low = self.term(), low, NOTHING  # the variable stands below the sign, as it does on a sum
        else:
            body, variable = self.integrand()
        variables = list(variable.args if variable.op == "tuple" else (variable,))
        while not self.integrals and self.peek() == "d" and self.starts_name(self.at + 1):  # one sign for several
            self.at += 1
            variables.append(self.variable())
        if variables[1:] and high is not NOTHING and high.op != "const":
            raise ReadError("it is not clear which variable these limits belong to")
        for each in variables:
            body = self.node("integral", start, body, each, low, high)
        return body

    def integrand(self) -> tuple[Node, Node]:
        """Read an integrand and its variable. The differential may come first."""
        self.integrals += 1
        is_first = self.at_differential()
        if measured := self.against_measure():
            self.integrals -= 1
            return measured
        has_differential = "d" in self.texts[self.at : self.end]
        body = ONE if is_first else self.expression() if has_differential else self.term()
        closed = self.at_differential()
        self.integrals -= 1
        if not closed:
            return body, _only_argument(body)
        self.at += 1
        start = self.at
        measure = self.node("paren", start, self.factor(), name="(") if self.at_operator() else self.variable()
        if (
            measure.op == "sym"
            and stem(measure.name) in _MEASURES
            and self.peek() == "("
            and not (is_first and self.is_compound())
        ):
            measure = self.node("apply", start, measure, *self.bracketed(), name="(")
        return self.term() if is_first and self.at_factor() else body, measure

    def is_compound(self) -> bool:
        """Whether the bracket that opens here holds more than a letter."""
        return self.partner[self.at] > self.at + 2

    def against_measure(self) -> tuple[Node, Node] | None:
        """Read an integrand with a factor μ(dx), as a weight μ(x) and the variable x; None if it has none."""
        for at in self.level():
            if self.texts[at] in ("d", r"\int") and at > self.at or self.texts[at] in RELATIONS:
                return None
            if self.texts[at : at + 2] == ["(", "d"] and self.partner[at] == at + 3 and self.starts_name(at + 2):
                end = next((n for n in self.level() if n > at and self.texts[n] in (*PLUS_MINUS, ",")), self.end)
                inner = type(self)([*self.tokens[self.at : at + 1], *self.tokens[at + 2 : end]], self.flipped)
                body = inner.term()
                if inner.peek() or body.has("opaque"):
                    return None
                self.at, self.open = end, self.open | inner.open
                return body, Node("sym", name=self.texts[at + 2])
        return None
