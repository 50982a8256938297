"""Algebra on what is no number: sums and compositions of functions, and polynomials in the lag operator."""

from collections.abc import Sequence

from derive.reading.blocks import ReadError
from derive.reading.meaning.context import MeaningContext
from derive.reading.tree import ONE, Node, Op, literal, make, minus, product, substitute, sym
from derive.reading.usage import bare

_POINTWISE: tuple[Op, ...] = ("add", "neg", "mul", "dot", "div", "paren")
_MOST_LAGS = 4


def pointwise(context: MeaningContext, written: Node, point: Node) -> Node | None:
    """Write (f + g)(x), (f ∘ g)(x) or (fg)'(x) out as calls; None unless the bracket holds functions."""
    primes, whole = (written.name, written.args[0]) if written.op == "prime" else ("", written)
    usage = context.scope.usage
    functions = {name for name in whole.free - point.free if name in usage.called or name in ("f", "g")}
    if whole.op != "paren" or point.op != "sym" or not functions or whole.ops - {*_POINTWISE, "hadamard", "sym", "num"}:
        return None

    def applied(part: Node, argument: Node) -> Node:
        if part.op == "hadamard":
            for function in reversed(part.args):
                argument = applied(function, argument)
            return argument
        if part.op == "sym" and part.name in functions:
            return Node("apply", (part, argument), "(", part.span)
        return part.map(lambda arg: applied(arg, argument))

    is_all_functions = functions == whole.free and len(functions) > 1
    if not context.choose(is_all_functions, "the bracket is a function", "the bracket is a factor"):
        return None
    result = applied(whole, point)
    for _ in primes:
        result = Node("diff", (result, point), span=written.span)
    return result


def lagged(context: MeaningContext, factors: Sequence[Node]) -> Node | None:
    """Apply the resolved factors before a series such as y_t to it, where some of them have the lag operator."""
    *operators, series = factors
    if "lag operator" not in context.scope.usage.topics or "t" not in series.free or not series.has("member"):
        return None
    lag = next((sym(name) for name in "LB" if any(name in each.free for each in operators)), None)
    if lag is None or context.scope.definitions.has_value(lag.name) or any(each.has("call") for each in operators):
        return None
    return _acting(product(operators), lag, series)


def _acting(operator: Node, lag: Node, series: Node) -> Node:
    if lag.name not in operator.free:
        return series if operator == ONE else make("mul", operator, series)
    base, power = operator.args if operator.op == "pow" else (operator, ONE)
    if bare(base) == lag:
        return substitute(series, {sym("t"): minus(sym("t"), power)})
    if operator.op in ("add", "neg"):
        return operator.map(lambda term: _acting(term, lag, series))
    if operator.op == "sum":
        return operator.with_args(_acting(operator.args[0], lag, series), *operator.args[1:])
    count = literal(power) if operator.op == "pow" else None
    if operator.op not in ("mul", "dot") and count not in range(1, _MOST_LAGS + 1):
        raise ReadError("this function of the lag operator is not understood")
    for factor in reversed([base] * int(count) if count else operator.args):
        series = _acting(factor, lag, series)
        if series.size > 2000:
            raise ReadError("this polynomial in the lag operator is too large")
    return series
