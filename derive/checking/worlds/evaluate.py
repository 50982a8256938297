"""The value of a typed tree in a world. Sums unroll, and nothing here knows a rewrite rule."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from flint import arb, arb_mat, fmpq

from derive.checking.worlds import calculus, chance, limits, linear, optima, tables, unknowns
from derive.checking.worlds.conditions import admits_term, key_of
from derive.checking.worlds.sampling import draw
from derive.checking.worlds.values import (
    OutOfDomain,
    Undecidable,
    Undefined,
    Unfit,
    Value,
    as_matrix,
    collapsed,
    column,
    dimensions,
    each,
    entries,
    from_entries,
    identity,
    is_finite,
    plus,
    times,
    transposed,
    whole,
)
from derive.checking.worlds.world import MAX_WORK, Setting, TooMuchWork, World
from derive.reading.facts import Quantity
from derive.reading.functions import FUNCTIONS
from derive.reading.tree import INFINITY, OPTIMA, Node, Op, literal

MAX_EXPONENT = arb(10**40)

_CONSTANTS = {"pi": arb.pi, "e": arb.const_e, "inf": arb.pos_inf}
_SMALL = {str(number): arb(number) for number in range(101)}

Rule = Callable[[Node, World], Value]


def setting_of(trees: Sequence[Node], quantities: Mapping[str, Quantity], is_sketch: bool = False) -> Setting:
    """What is needed to make worlds for some typed trees."""
    setting = Setting(trees, quantities, evaluate, draw, is_sketch)
    chance.prepare(setting)
    return setting


def evaluate(node: Node, world: World) -> Value:
    world.work += 1
    if node.op == "sym":
        value = None if world.outcome else world.values.get((node.name,))  # half of all nodes end here
        return world.get((node.name,)) if value is None else value
    return _RULES.get(node.op, _refuse)(node, world)


def _refuse(node: Node, world: World) -> Value:
    raise Undecidable(f"{node.span.text if node.span else node.op} has no value that can be computed")


def _remembering(rule: Rule) -> Rule:
    """A costly rule, made to run again only when a name in its node has changed."""

    def remembered(node: Node, world: World) -> Value:
        world.spend(1)
        names = node.free | world.setting.law_names if world.setting.law_names else node.free
        value: Value = world.remembered(node, names, rule, node, world)
        return value

    return remembered


def _number(node: Node, world: World) -> Value:
    if (small := _SMALL.get(node.name)) is not None:
        return small
    exact = literal(node)
    assert exact is not None
    return arb(fmpq(exact.numerator, exact.denominator))


def _rounded(node: Node, world: World) -> Value:
    """A decimal, as all the numbers that round to it."""
    digits, _, exponent = node.args[0].name.partition("e")
    half = arb(10) ** (int(exponent or 0) - len(digits.partition(".")[2])) / 2
    return world.number(node.args[0]) + arb(0, half.abs_upper())


def _add(node: Node, world: World) -> Value:
    total = evaluate(node.args[0], world)
    for arg in node.args[1:]:
        total = plus(total, evaluate(arg, world))
    return total


def _multiply(node: Node, world: World) -> Value:
    product = evaluate(node.args[0], world)
    for arg in node.args[1:]:
        factor = evaluate(arg, world)
        if isinstance(product, arb_mat):
            world.spend(product.nrows() * product.ncols() * dimensions(factor)[1] // 64)
            product = times(product, factor)
        else:
            product = product * factor
    return product


def _divide(node: Node, world: World) -> Value:
    top, bottom = evaluate(node.args[0], world), world.number(node.args[1])
    if bottom.contains(0):
        raise Undefined("it divides by zero")
    return top / bottom


def _power(node: Node, world: World) -> Value:
    base = evaluate(node.args[0], world)
    if node.args[1].name == "2" and isinstance(base, arb):  # most powers are
        world.work += 1
        return base * base
    exponent = world.number(node.args[1])
    if not abs(exponent) < MAX_EXPONENT:
        raise Undefined("a power is too large")
    if isinstance(base, arb):
        return _raised(base, exponent)
    return each(_raised, base, exponent) if node.name == "entrywise" else linear.power(base, exponent)


def _raised(base: arb, exponent: arb) -> arb:
    if base.contains(0) and exponent > 0:
        return arb(0, (base.abs_upper() ** exponent).abs_upper()) if not base.is_zero() else base
    result = base**exponent
    if not result.is_finite():
        raise OutOfDomain("it takes a root of a negative number") if base < 0 else Undefined("it divides by zero")
    return result


def _function(node: Node, world: World) -> Value:
    values = [evaluate(arg, world) for arg in node.args]
    if node.name in linear.FUNCTIONS:
        return linear.FUNCTIONS[node.name](*values)
    world.work += 2
    ball = FUNCTIONS[node.name].ball
    result = ball(values[0]) if len(values) == 1 and isinstance(values[0], arb) else each(ball, *values)
    if not is_finite(result):
        negative = node.name in ("log", "sqrt") and any(item < 0 for item in entries(values[0]))
        raise (OutOfDomain if negative else Undefined)(f"{node.name} is taken outside its domain")
    return result


def _entry(node: Node, world: World) -> Value:
    matrix = as_matrix(evaluate(node.args[0], world))
    row, *rest = (whole(evaluate(index, world)) - 1 for index in node.args[1:])
    if not 0 <= row < matrix.nrows() or rest and not 0 <= rest[0] < matrix.ncols():
        raise Unfit("an index is out of range")
    return matrix[row, rest[0]] if rest else column([matrix[row, col] for col in range(matrix.ncols())])


def _filled(item: int) -> Rule:
    def rule(node: Node, world: World) -> Value:
        rows, columns = (whole(evaluate(size, world)) for size in node.args)
        if min(rows, columns) < 1:
            raise Unfit("a matrix is empty")
        world.spend(rows * columns)
        return identity(rows) if node.op == "eye" else from_entries(rows, columns, [item] * (rows * columns))

    return rule


def _terms(node: Node, world: World) -> list[Value]:
    body, index, low, high, *conditions = node.args
    first, last = whole(evaluate(low, world)), whole(evaluate(high, world))
    if last - first > MAX_WORK:
        raise TooMuchWork
    if last < first - 1 and not (low.free | high.free) & {key[0] for key in world.pinned}:
        raise Undefined("a sum runs backwards")
    terms = []
    with world.binding((index.name,)) as assign:
        for value in range(first, last + 1):
            assign(arb(value))
            world.spend(1)
            if not conditions or admits_term(conditions[0], world):
                terms.append(evaluate(body, world))
        if not terms and node.op == "sum":
            assign(arb(max(1, last)))
            terms.append(_zero_like(body, world))
    return terms


def _zero_like(body: Node, world: World) -> Value:
    try:
        return from_entries(*(shape := dimensions(evaluate(body, world))), [0] * (shape[0] * shape[1]))
    except Undefined:
        return arb(0)


def _sum(node: Node, world: World) -> Value:
    return limits.series(node, world) if node.args[3] == INFINITY else reduce(plus, _terms(node, world))


def _stack(node: Node, world: World) -> Value:
    if not (terms := _terms(node, world)):
        raise Undefined("a list is empty")
    return linear.blocks([[term] for term in terms])


def _at(node: Node, world: World) -> Value:
    body, variable, point = node.args
    value = evaluate(point, world)
    with world.binding((variable.name,)) as assign:
        assign(value)
        return evaluate(body, world)


def _cases(node: Node, world: World) -> Value:
    for value, condition in zip(node.args[::2], node.args[1::2], strict=True):
        if admits_term(condition, world):
            return evaluate(value, world)
    raise Undefined("none of the cases applies")


def _inverse(node: Node, world: World) -> Value:
    matrix = as_matrix(evaluate(node.args[0], world))
    world.spend(matrix.nrows() ** 3 // 8)
    try:
        return collapsed(matrix.inv())
    except ZeroDivisionError:
        if len(world.setting.trees) == 1:  # conditions are costly to meet in larger worlds
            world.setting.was_singular = True
        raise


_RULES: dict[Op, Rule] = {
    "num": _number,
    "rounded": _rounded,
    "const": lambda node, world: _CONSTANTS[node.name](),
    "member": lambda node, world: world.get(key_of(node, world)),
    "entry": _entry,
    "add": _add,
    "neg": lambda node, world: -evaluate(node.args[0], world),
    "mul": _multiply,
    "matmul": _remembering(_multiply),
    "hadamard": lambda node, world: reduce(lambda a, b: each(arb.__mul__, a, b), map(world, node.args)),
    "kron": lambda node, world: reduce(linear.kronecker, map(world, node.args)),
    "div": _divide,
    "pow": _power,
    "transpose": lambda node, world: transposed(evaluate(node.args[0], world)),
    "inverse": _remembering(_inverse),
    "fn": _function,
    "eye": _filled(1),
    "ones": _filled(1),
    "zeros": _filled(0),
    "matrix": lambda node, world: linear.blocks([[evaluate(cell, world) for cell in row.args] for row in node.args]),
    "stack": _remembering(_stack),
    "sum": _remembering(_sum),
    "prod": _remembering(lambda node, world: reduce(times, [arb(1), *_terms(node, world)])),
    "at": _at,
    "cases": _cases,
    "indicator": lambda node, world: arb(int(admits_term(node.args[0], world, node.args[0].name == "!="))),
    "diff": _remembering(calculus.derivative),
    "integral": _remembering(calculus.integral),
    "limit": limits.limit,
    **dict.fromkeys(OPTIMA, _remembering(optima.optimum)),
    **dict.fromkeys(("E", "Var", "Cov", "P"), chance.moment),
    "density": chance.density,
    "call": unknowns.function,
    "pdf": tables.density,
    "over": _remembering(tables.over),
}
