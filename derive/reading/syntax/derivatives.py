"""Derivatives as they are written: their order, their variables, and how far each reaches."""

import re
from collections.abc import Callable

from derive.reading.blocks import ReadError
from derive.reading.names import stem
from derive.reading.syntax.expressions import (
    PLUS_MINUS,
    TIMES,
    DerivativeParts,
    ExpressionParser,
)
from derive.reading.tree import Node
from derive.reading.usage import is_transpose_mark, key_of

NOTHING = Node("nothing")
_WHOLE_PRODUCT = "d/dx takes the whole product"
_DENSITIES = frozenset(("p", "P", "q", r"\pi"))


def _is_transposed(written: Node) -> bool:
    return written.op == "sup" and is_transpose_mark(written.args[1])


class DerivativeParser(ExpressionParser):
    """Reads a nabla or a d/dx from its sign on. Other operators take their limits and operand the same way."""

    def limits(self, lower: Callable[[], Node] | None = None) -> tuple[Node, Node]:
        found = {"_": NOTHING, "^": NOTHING}
        while (mark := self.peek()) in found and found[mark] is NOTHING:
            self.at += 1
            if self.texts[self.at : self.at + 2] == ["{", "}"]:
                self.at += 2
            else:
                found[mark] = lower() if lower and mark == "_" else self.script(mark)
        return found["_"], found["^"]

    def operand(self) -> Node:
        return self.signed() if self.peek() in PLUS_MINUS else self.term()

    def variable(self) -> Node:
        start = self.at
        return self.postfix(self.atom(), start, calls=False)

    def nabla(self) -> Node:
        start = self.at
        self.at += 1
        variable, order = self.limits()
        if variable.op == "mul" and order is NOTHING and self.texts[start] == r"\partial":
            return self.node("diff", start, self.differentiated(), *variable.args)
        if self.starts_name(self.at) and self.names_function(variable is NOTHING):
            at = self.at
            head = self.postfix(self.atom(), at, calls=False)
            if variable is NOTHING and _is_transposed(head) and self.peek() != "(":
                return head.with_args(self.node("grad", start, head.args[0], variable, order), head.args[1])
            body = self.node("apply", at, head, *self.bracketed(), name="(") if self.peek() == "(" else head
            return self.postfix(self.node("grad", start, body, variable, order), start)
        body = (self.score() or self.operand()) if variable is NOTHING else self.differentiated()
        return self.node("grad", start, body, variable, order)

    def score(self) -> Node | None:
        """Read the log p(x) of ∇ log p(x) f(x), where the factors after it only weight the derivative."""
        if self.peek() not in ("log", "ln") or not self.starts_name(self.at + 1):
            return None
        start, self.at = self.at, self.at + 1
        density = self.factor()
        end = self.at
        if density.op == "apply" and self.peek() and self.at_plain_factor():
            weight = self.factor()
            is_joint = weight.op == "apply" and weight != density and bool(weight.args[0].free & _DENSITIES)
            if not is_joint and self.choose(True, "", "the logarithm under the derivative takes the factors after it"):
                self.at = end
                return self.node("fn", start, NOTHING, density, name=self.texts[start])
        self.at = start
        return None

    def names_function(self, may_be_turned: bool) -> bool:
        """Whether a gradient's operand is a name such as f or f(x), and not the start of a product."""
        here = self.at
        head = self.postfix(self.atom(), here, calls=False)
        while head.op == "sub" or may_be_turned and _is_transposed(head) and self.peek() != "(":
            head = head.args[0]
        named = head.op == "sym" and (self.peek() == "(" or head.name in ("f", "g", "J", "L", r"\ell"))
        self.at = self.partner[self.at] + 1 if named and self.peek() == "(" else here
        is_product = self.at > here and self.starts_name(self.at) and self.choose(False, _WHOLE_PRODUCT)
        self.at = here
        return named and not is_product

    def derivative(self, quotient: DerivativeParts) -> Node:
        start = self.at
        top, top_end, bottom, end, after = quotient
        with self.within(top + 1, top_end, bottom):
            order = self.script("^") if self.take("^") else Node("num", name="1")
            body = self.expression() if self.peek() else None
        if order.op != "num" or order.name not in ("1", "2", "3", "4"):
            raise ReadError("a derivative of this order is not understood")
        if after is None:
            variables = self.differentials(int(order.name), fraction=False)
        else:
            with self.within(bottom, end, after):
                variables = self.differentials(int(order.name), fraction=True)
        if body is None:
            return self.node("diff", start, self.differentiated(), *variables)
        if body.op == "sym" and self.peek() == "(" and self.holds_point(variables[0]):  # df/dx(x)
            body = self.node("apply", start, body, *self.bracketed(), name="(")
        return self.postfix(self.node("diff", start, body, *variables), start)

    def holds_point(self, variable: Node) -> bool:
        """Whether the bracket after a derivative holds the point at which it is taken, and not a factor."""
        start = self.at
        items, self.at = self.bracketed(), start
        if items[1:] or items[0].op == "sym":
            return True
        is_named = key_of(items[0].args[0] if items[0].op == "sup" and items[0].args[1].op == "label" else items[0])
        is_usual = bool(is_named) and stem(is_named or "") in map(stem, variable.free) and variable.op == "sym"
        return self.choose(
            is_usual, "the bracket after a derivative holds its point", "the bracket after a derivative is a factor"
        )

    def differentials(self, order: int, fraction: bool) -> list[Node]:
        variables: list[Node] = []
        while len(variables) < order and (self.take("d", r"\partial") or fraction and not variables):
            if self.take("^") and self.script("^").name == str(order):  # the order on the sign, as it is above
                return [self.variable()] * order
            self.take("_")
            variable = self.run() if fraction and order == 1 else self.variable()
            power = variable.args[1].name if variable.op == "sup" and variable.args[1].op == "num" else ""
            more = self.peek() in ("d", r"\partial")
            repeated = re.fullmatch("[2-4]", power) and len(variables) + int(power) + more <= order
            variables += [variable.args[0]] * int(power) if repeated else [variable]
        if len(variables) == 1 and variables[0].op != "sup" and order == 2 and fraction:
            return variables * 2  # the square below was left off
        if len(variables) != order:
            raise ReadError("the orders above and below in this derivative differ")
        return variables

    def takes_later_terms(self) -> bool:
        """Whether a derivative with no bracket applies to all the terms after it. It does if a sum in it runs on."""
        level = list(self.level())
        signs = [at for at in level if at > self.at and self.texts[at] in PLUS_MINUS]
        is_enclosed = self.peek() in ("(", "[") and self.texts[self.partner[self.at] + 1 :][:1] != ["^"]
        if not signs or is_enclosed or {"d", r"\partial", r"\nabla"} & set(self.texts[signs[0] : self.end]):
            return False
        first = next((at for at in level if at < signs[0] and self.texts[at : at + 3] == [r"\sum", "_", "{"]), None)
        runs_on = (
            first is not None
            and self.texts[first + 3] in self.texts[signs[-1] : self.end]
            and r"\sum" not in self.texts[signs[0] : self.end]
        )
        return self.choose(runs_on, "d/dx takes every term after it", "d/dx takes only the next term")

    def differentiated(self) -> Node:
        self.take(r"\cdot")
        if self.takes_later_terms():
            return self.expression()
        if self.peek() in PLUS_MINUS:
            return self.signed()
        if score := self.score():
            return score
        start, factors = self.at, [self.factor()]
        closed = factors[0].op == "paren" and factors[0].name != "("
        if self.peek() in ("/", *TIMES) or self.at_factor():
            if self.derivative_ahead():
                return factors[0]
            may_end = factors[0].op in ("paren", "apply", "fn") or self.peek() in TIMES  # not in d/dx x e^x
            if may_end and not self.choose(not closed, _WHOLE_PRODUCT, "d/dx takes only the next factor"):
                return factors[0]
            while self.at_factor() and not self.derivative_ahead():
                factors.append(self.factor())
            if self.peek() in ("/", *TIMES):
                self.at = start
                return self.term()
        return self.product(start, factors, self.at)
