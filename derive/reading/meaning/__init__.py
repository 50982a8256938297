"""Decide what written notation means, from what is declared: call or product, power or transpose, index or label."""

from collections.abc import Callable

from derive.reading.blocks import ReadError
from derive.reading.meaning import (
    brackets,
    calculus,
    calls,
    probability,
    products,
    subscripts,
    sums,
    superscripts,
    symbols,
)
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.probability import PARTIAL_EXPECTATION
from derive.reading.meaning.sets import membership
from derive.reading.meaning.symbols import is_array
from derive.reading.names import stem
from derive.reading.scope import Scope
from derive.reading.tree import ONE, OPTIMA, Node, Op, function, literal, make, num, opaque
from derive.reading.usage import DIFFERENTIALS

DIFFERENTIAL = "d is a differential"
MIXED_NUMBER = "a whole number before a fraction is added to it"
PERCENT_AS_UNIT = "the % sign only names the unit"

__all__ = ["DIFFERENTIAL", "PARTIAL_EXPECTATION", "PERCENT_AS_UNIT", "Resolver", "membership", "resolve"]


def resolve(
    tree: Node,
    scope: Scope,
    flipped: frozenset[str] = frozenset(),
    outer: frozenset[str] = frozenset(),
    recover: bool = False,
) -> tuple[Node, frozenset[str]]:
    """The meaning of a parsed tree, and the choices left open. `outer` are the free indices of the statement.

    With `recover`, a part that has no known meaning becomes an `opaque` node.
    """
    resolver = (_RecoveringResolver if recover else Resolver)(scope, flipped, outer)
    if recover and tree.op == "dots":
        return opaque("dots", (), "this row only has dots").placed(tree.span), frozenset()
    try:
        return resolver(tree), frozenset(resolver.open)
    except RecursionError:
        raise ReadError("the formula nests too deeply") from None


class Resolver(MeaningContext):
    """Resolves a parsed tree by the rule for its operation in `_RULES`."""

    def __call__(self, node: Node) -> Node:
        if node.op in ("mul", "apply", "sup") and (summed := sums.with_big_letter(self, node)):
            return self(summed).placed(node.span)
        if node.op in products.POSTFIX_OPS and (factors := products.split_product(self, node)):
            return Node("mul", tuple(map(self, factors)), span=node.span)
        rule = _RULES.get(node.op)
        return (rule(self, node) if rule else node.map(self)).placed(node.span)


class _RecoveringResolver(Resolver):
    """A resolver that replaces a part that has no known meaning by an `opaque` node."""

    def __call__(self, node: Node) -> Node:
        if node.op == "opaque":
            return node
        try:
            return super().__call__(node)
        except ReadError as error:
            if node.op in _NO_VALUES:
                raise
            return opaque(repr(node), node.free, str(error)).placed(node.span)


_NO_VALUES: frozenset[Op] = frozenset(
    {"rel", "and", "or", "not", "given", "label", "row", "nothing", "set", "bar", "dots"}
)


def _juxtaposed(context: MeaningContext, node: Node) -> Node:
    """The meaning of juxtaposed factors. In u^T v(a + b), where v is no function, v and the bracket are two factors."""
    factors = [part for factor in node.args for part in products.split_product(context, factor) or (factor,)]
    if node.has("dots"):
        return sums.multiplied(context, node.with_args(*factors))
    factors = subscripts.with_scripted_brackets(context, factors)
    for at in reversed(range(1, len(factors))):
        pair = factors[at].args if factors[at].op == "tuple" else ()
        if subscripts.are_indices(pair):  # A(i, j)
            factors[at - 1 : at + 1] = [Node("entry", (factors[at - 1], *pair), span=factors[at - 1].span)]
    if (place := _expectation_in(context, factors)) is not None:
        body = make("E", context(factors[-1] if len(factors) == place + 2 else node.with_args(*factors[place + 1 :])))
        return make("mul", *map(context, factors[:place]), body) if place else body
    if (
        len(factors) == 2
        and _is_proper_fraction(factors[1])
        and factors[0].name.isdigit()
        and context.choose(False, MIXED_NUMBER)
    ):
        return make("add", *map(context, factors))
    return sums.multiplied(context, node.with_args(*_with_differentials(context, factors)))


def _expectation_in(context: MeaningContext, factors: list[Node]) -> int | None:
    """The place of an E that takes the factors after it with no bracket, as in n EX."""
    letters = [each.args[0] if _is_under_a_parameter(each) else each for each in factors[:-1]]
    at = next((at for at, each in enumerate(letters) if each.op == "sym" and each.name in ("E", r"\mathbf{E}")), None)
    if at is None or not context.is_free_name(name := letters[at].name):
        return None
    usage = context.scope.usage
    is_value = name in usage.equated or name in usage.introduced or usage.is_transposed(name)
    is_averaged = any(letter.isupper() for letter in factors[at + 1].free & usage.averaged)
    is_usual = ("probability" in usage.topics or is_averaged) and not is_value
    return at if context.choose(is_usual, "E is an expectation", "E is a factor") else None


def _meet(context: MeaningContext, node: Node) -> Node:
    """A wedge between times or numbers is their minimum. Between conditions or events it joins them."""
    are_numbers = all(stem(name).islower() for name in node.free) and not node.has("rel", "not", "apply", "fn")
    if not (are_numbers and node.span and r"\wedge" in node.span.text):
        return node.map(context)
    is_usual = node.free <= {*"nstu"} | context.scope.usage.counts or any(map(literal, node.args))
    has_maxima = r"\vee" in node.span.source.text
    if not (is_usual or has_maxima) or any(part.op == "add" or is_array(part, context.scope) for part in node.args):
        raise ReadError("what this wedge joins is not clear: write min(s, t) for a minimum")
    return function("min", *map(context, node.args))


def _is_under_a_parameter(written: Node) -> bool:
    """Whether a name has a subscript as the E of E_θ X does."""
    return written.op == "sub" and written.args[1].name == r"\theta"


def _is_proper_fraction(written: Node) -> bool:
    top, bottom = (arg.name for arg in written.args) if written.op == "div" else ("", "")
    return top.isdigit() and bottom.isdigit() and int(top) < int(bottom)


def _with_differentials(context: MeaningContext, factors: list[Node]) -> list[Node]:
    """Join each d to the factor after it, if d is a differential here and not a number."""
    scope = context.scope
    d = next((factor for factor in factors[:-1] if factor.op == "sym" and factor.name in DIFFERENTIALS), None)
    if d is None or not context.is_free_name(d.name) or d.name in scope.usage.counts:
        return factors
    is_sure = "d after a matrix" in scope.usage.topics
    if not (is_sure or context.choose("differentials" in scope.usage.topics, DIFFERENTIAL, "d is a number")):
        return factors
    joined: list[Node] = []
    for factor in reversed(factors):
        is_taken = factor == d and bool(joined)
        joined.append(Node("differential", (joined.pop(),), span=factor.span) if is_taken else factor)
    return joined[::-1]


def _percent(context: MeaningContext, node: Node) -> Node:
    if context.choose(False, PERCENT_AS_UNIT):
        return context(node.args[0])
    return make("div", context(node.args[0]), num(100), name="%")


def _root(context: MeaningContext, node: Node) -> Node:
    radicand, *degree = map(context, node.args)
    return make("pow", radicand, make("div", ONE, *degree)) if degree else function("sqrt", radicand)


def _unclear(context: MeaningContext, node: Node) -> Node:
    raise ReadError(f"{node.span.text if node.span else node.name} is not understood here")


_RULES: dict[Op, Callable[[MeaningContext, Node], Node]] = {
    "sym": symbols.symbol,
    "sub": subscripts.subscripted,
    "sup": superscripts.raised,
    "prime": superscripts.primed,
    "apply": calls.applied,
    "fn": calls.named,
    "call-fn": calls.marked,
    "fn-power": calls.function_power,
    "angle": probability.angle,
    "indicator": probability.indicator,
    "overline": sums.overline,
    "add": sums.added,
    **dict.fromkeys(("sum", "prod"), sums.ranged),
    "mul": _juxtaposed,
    "dot": sums.multiplied,
    "diff": calculus.derivative,
    "grad": calculus.gradient,
    "integral": calculus.integral,
    "lim": calculus.limit,
    **dict.fromkeys(OPTIMA, calculus.optimum),
    "paren": brackets.bracket,
    "tuple": brackets.listed,
    "matrix": brackets.matrix,
    "rel": brackets.related,
    "and": _meet,
    "percent": _percent,
    "root": _root,
    **dict.fromkeys(("label", "bar", "set", "union", "intersection", "without"), _unclear),
}
