"""Derivatives, integrals, limits and optima: in which variable, and at which point."""

from collections.abc import Sequence

from derive.reading.blocks import ReadError
from derive.reading.definitions import DENSITY_LETTERS, is_square
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.probability import JOINT
from derive.reading.meaning.ranges import listed_in
from derive.reading.meaning.sums import own_variable, ranged
from derive.reading.meaning.symbols import name_of
from derive.reading.names import estimated, light, stem
from derive.reading.scope import Scope
from derive.reading.tree import (
    INFINITY,
    ONE,
    REVERSED,
    TWO,
    ZERO,
    Node,
    arguments,
    conjunction,
    free_in,
    function,
    literal,
    make,
    minus,
    relation,
    replace,
    substitute,
    sym,
)
from derive.reading.usage import INDEX_LETTERS, RAISED_MEASURE, bare, is_transpose_mark

_USUAL_VARIABLES = ("w", "theta", "beta", "x", "mu", "z", "u", "v", "W", "t")  # the likeliest first
_INTEGRATED = frozenset("rstuvxyz")
_SIDES = {"to": "", "down to": "+", "up to": "-"}
_CLASS_LETTERS = frozenset("ijkclmny")


def likely_variable(scope: Scope, body: Node, of_a_bar: bool = False) -> Node:
    """The variable of an operator that names none: the last one used, or else the most usual letter.

    One that was integrated over is meant only by an evaluation bar.
    """
    if scope.active and scope.active.free <= body.free and (of_a_bar or scope.active is not scope.integrated):
        return scope.active
    for letter in _USUAL_VARIABLES:
        for name in sorted(body.free):
            if stem(name) == letter and sym(name) in body.walk():
                return sym(name)
    if not body.free and scope.active:
        return scope.active
    if len(body.free) == 1:
        return sym(min(body.free))
    raise ReadError("it is not clear which variable is meant")


def _parameters(scope: Scope, call: Node) -> Sequence[Node]:
    definition = scope.definitions.find(call)
    if definition and len(definition.name.args) == len(call.args):
        return definition.name.args
    return [arg if arg.op in ("sym", "given") else sym(f"#{at}") for at, arg in enumerate(call.args)]


def derivative_at(scope: Scope, body: Node, variable: Node, point: Node, order: int) -> Node:
    if "#" not in variable.name:
        scope.active = variable
    for _ in range(order):
        body = make("diff", body, variable)
    return body if point == variable else make("at", body, variable, point)


def slope(scope: Scope, call: Node, order: int, is_last: bool = False) -> Node:
    """The derivative of a call in its first argument, as in f'(a) or the gradient of f at a, or else in its last."""
    if call.op != "call":
        raise ReadError("this prime is not understood")
    if is_last:
        point = arguments(call)[-1]
        return derivative_at(scope, replace(call, {point: sym("#")}), sym("#"), point, order)
    variable = _parameters(scope, call)[0]
    if variable.op != "sym" and variable != call.args[0]:
        variable = sym("#")
    return derivative_at(scope, call.with_args(variable, *call.args[1:]), variable, call.args[0], order)


def _refuse_moving_measure(scope: Scope, written: Node) -> None:
    """Refuse a derivative in θ of a P_θ or an E^θ, unless a law says how its variables depend on θ."""
    body, letters = written.args[0], free_in(written.args[1:])
    for part in body.walk() if body.has("fn") else ():
        script = part.args[0] if part.op == "fn" and (part.name == "P" or part.args[0].name == RAISED_MEASURE) else ONE
        is_moving = any(letter in repr(script) for letter in letters) and script.op not in ("num", "nothing")
        if is_moving and not any(scope.about(name).law for name in free_in(part.args[1:])):
            raise ReadError("it is not clear how this law depends on the variable of the derivative")


def derivative(context: MeaningContext, node: Node) -> Node:
    _refuse_moving_measure(context.scope, node)
    body = context(node.args[0])
    variables = [sym(written.name) if written.op == "sym" else context(written) for written in node.args[1:]]
    return _differentiate(context.scope, body, variables)


def _differentiate(scope: Scope, body: Node, variables: Sequence[Node]) -> Node:
    variables = [_in_the_weight_of(body, variable) for variable in variables]
    points = _points(scope, body, variables)
    if body.op == "call":
        body = body.map(lambda arg: next((v for v, point in points.items() if point == arg), arg))
    body = replace(
        body,
        {point: variable for variable, point in points.items() if point.op == "sym" or point.name == variable.name},
    )
    for variable in reversed(variables):
        if variable.op == "transpose":
            body = make("diff", body, variable.args[0], name="row")
        else:
            body = make("diff", body, variable)
        scope.active = variable
    for variable, point in points.items():
        body = make("at", body, variable, point)
    return body


def _points(scope: Scope, body: Node, variables: Sequence[Node]) -> dict[Node, Node]:
    """The point at which each variable is evaluated, as w_0 is for w in dJ(w_0)/dw."""
    points: dict[Node, Node] = {}
    for variable in (v.args[0] if v.op == "transpose" or is_square(v) else v for v in variables):
        if variable.op != "sym":
            continue
        if variable.name in body.free:
            if point := _iterate(body, variable):
                points[variable] = point
        elif body.op == "call" and variable in (parameters := _parameters(scope, body)):
            points[variable] = body.args[parameters.index(variable)]
        elif hats := [name for name in body.free if estimated(name) == variable.name]:
            points[variable] = sym(min(hats))
    return points


def _iterate(body: Node, variable: Node) -> Node | None:
    """The θ_t of a derivative of L(θ_t) in θ, if the body has θ only so and only as an argument."""
    uses = [part for part in body.walk() if part.name == variable.name]
    held = [arg for part in body.walk() if part.op == "call" for arg in arguments(part) if arg.name == variable.name]
    if len(set(uses)) != 1 or len(held) != len(uses) or uses[0].op != "member" or len(uses[0].args) != 1:
        return None
    step = uses[0].args[0]
    return uses[0] if (step == ZERO or step.free in ({"t"}, {"k"})) and step.free <= body.free else None


def _in_the_weight_of(body: Node, variable: Node) -> Node:
    """The variable in the weight, bold or light, in which the body has it."""
    if variable.name in body.free:
        return variable
    for name in sorted(body.free):
        if light(name) == light(variable.name) and any(n.name == name and n.op == variable.op for n in body.walk()):
            return Node(variable.op, variable.args, name, variable.span)
    return variable


def gradient(context: MeaningContext, node: Node) -> Node:
    _refuse_moving_measure(context.scope, node)
    written, subscript, power = node.args
    scope, body = context.scope, context(written)
    order = 2 if power == TWO else 1
    if subscript.op == "mul" and len(set(subscript.args)) == 1:
        subscript, order = subscript.args[0], len(subscript.args)
    if subscript.op != "nothing":
        variables = [context(part) for part in listed_in(subscript)]
    elif body.op == "call" and not _is_in_its_parameter(context, body):
        return _gradient_of_call(scope, body, order, power)
    else:
        definition = scope.definitions.find(body) if body.op != "call" else None
        if body.op == "member" and not definition and power != TWO:  # ∇f_k, the gradient at the k-th iterate
            return _as_gradient(Node("member", body.args, rf"\nabla {body.name}"), power)
        variables = [likely_variable(scope, definition.body if definition else body)]
    if len(variables) > 1:
        return _partials(scope, body, variables, order)
    return _as_gradient(_differentiate(scope, body, variables * order), power)


def _is_in_its_parameter(context: MeaningContext, call: Node) -> bool:
    """Whether the gradient of a p_θ(x) or p(x | θ) is taken in θ, as that of its logarithm would be."""
    given = call.args[-1].args if call.args[-1].op == "given" else ()
    may_be = (
        bool(given)
        and stem(call.name) in (*DENSITY_LETTERS, "pi")
        and any(stem(name) in _USUAL_VARIABLES[:3] for name in free_in(given))
    )
    return (
        may_be
        and likely_variable(context.scope, call) in given
        and context.choose(True, "", "∇ is in the first argument")
    )


def _gradient_of_call(scope: Scope, call: Node, order: int, power: Node) -> Node:
    """The gradient or Hessian of a call in all its arguments before any bar or semicolon."""
    pairs = [(p, arg) for p, arg in zip(_parameters(scope, call), call.args, strict=True) if arg.op != "given"]
    if len(pairs) == 1:
        return _as_gradient(slope(scope, call, order), power)
    variables = [parameter for parameter, _ in pairs]
    general = call.with_args(*variables, *call.args[len(pairs) :])
    return substitute(_partials(scope, general, variables, order), dict(pairs))


def _partials(scope: Scope, body: Node, variables: Sequence[Node], order: int) -> Node:
    columns = [[v] for v in variables] if order == 2 else [[]]
    return make("matrix", *(make("row", *(_differentiate(scope, body, [*v, u]) for v in columns)) for u in variables))


def _as_gradient(node: Node, power: Node) -> Node:
    """Mark a derivative as written with a nabla, which allows it fewer layouts, and apply any transpose."""
    if node.op == "at":
        node = node.with_args(_as_gradient(node.args[0], make("nothing")), *node.args[1:])
    elif node.op == "diff" and not node.name:
        node = Node("diff", node.args, "nabla", node.span)
    return make("transpose", node) if is_transpose_mark(power) else node


def integral(context: MeaningContext, node: Node) -> Node:
    written, measure, low, high = node.args
    has_limits = high.op != "nothing"
    if measure.op == "sup" and measure.args[1] == TWO and has_limits:
        return _in_a_square(context, node)
    if measure.op == "sup" and measure.args[1].op not in ("paren", "label") and measure.args[1] != TWO:
        measure = Node("paren", (measure,), "(")  # d e^t
    if measure.op in ("sub", "sup", "prime") and (has_limits or measure.op == "prime"):
        own = sym(name_of(measure.args[0]) + measure.name) if measure.op == "prime" else own_variable(measure)
        written, measure = replace(written, {measure: own}), own
    variable, density = _measure(context, measure)
    outer = context.integrated
    context.integrated = outer | {variable.name}
    try:
        body = context.binding([variable], written) if variable.name in ("e", r"\pi") else context(written)
    finally:
        context.integrated = outer
    body = make("mul", body, density) if density else body
    if context.scope.active != variable:  # else the text has named it, and that stands
        context.scope.active = context.scope.integrated = variable
    if has_limits:
        return make("integral", body, variable, context(_end(low)), context(_end(high)))
    if interval := _interval(low, variable):
        return make("integral", body, variable, *map(context, interval))
    if weight := _weight(context, low, variable):
        body = make("mul", weight, body)
    definite = low.op != "nothing" or body.has("call", "density")
    return make("over", body, variable, name="integral" if definite else "antiderivative")


def _interval(region: Node, variable: Node) -> Sequence[Node]:
    """The ends of a region [a, b], a < x < b, x > a or R_+; empty for any other region."""
    if region.op == "rel" and region.name == "in" and region.args[0] == variable:
        region = region.args[1]
    if region.op == "tuple" and region.name and len(region.args) == 2:
        return region.args
    if region.op in ("sup", "sub") and region.args[0].name == r"\mathbb{R}" and region.args[1].name == "+":
        return ZERO, INFINITY
    ends = {">": make("neg", INFINITY), "<": INFINITY}
    for link in region.args if region.op == "and" else (region,):
        if (
            link.name not in REVERSED
            or variable not in link.args
            or variable.name in link.args[0].free & link.args[1].free
        ):
            return ()
        is_first = link.args[0] == variable
        ends[(link.name if is_first else REVERSED[link.name])[0]] = link.args[is_first]
    return ends[">"], ends["<"]


def _in_a_square(context: MeaningContext, node: Node) -> Node:
    """Rewrite an integral over σ² as one over σ."""
    written, measure, *limits = node.args
    variable = context.as_name(measure.args[0])
    ends = [context(_end(limit)) for limit in limits]
    if written.has("apply") and context.choose(False, JOINT):  # it is a variable of a density
        return make("integral", context(written), context(measure), *ends)
    roots = [end if end in (ZERO, INFINITY) else function("sqrt", end) for end in ends]
    return make("integral", make("mul", TWO, variable, context(written)), variable, *roots)


def _measure(context: MeaningContext, written: Node) -> tuple[Node, Node | None]:
    """The variable of integration, and the density that dF(x) or d(c x) has in it."""
    if written.op not in ("apply", "paren"):
        return context.as_name(written), None
    whole = context(written)
    names = [part for part in whole.walk() if part.op == "sym" and context.is_free_name(part.name)]
    variable = whole.args[0] if whole.op == "call" else names[-1] if names else None
    if variable is None or variable.op != "sym":
        raise ReadError("it is not clear which variable this integral is in")
    return variable, make("diff", whole, variable)


def _weight(context: MeaningContext, region: Node, variable: Node) -> Node | None:
    """The factor that restricts an integrand to its region; None for the whole space."""
    conditions = listed_in(region)
    if conditions and all(part.op == "and" or part.name in REVERSED for part in conditions):
        return make("indicator", conjunction([context(part) for part in conditions]))
    if region.op == "sup" and region.args[1].name == "c" and (inside := _weight(context, region.args[0], variable)):
        return minus(ONE, inside)
    return Node("call", (variable,), name) if (name := _region(region)) else None


def _region(low: Node) -> str:
    """The name of the unknown weight function for a set; empty for the whole space."""
    region = low.args[1] if low.op == "rel" and low.name == "in" else low
    name = (region.args[0] if region.op == "sup" else region).name
    is_whole = region.op == "nothing" or name.startswith((r"\mathbb", r"\mathcal", r"\Omega", r"\Theta")) or name == "R"
    return "" if is_whole or region.op == "sym" and name.islower() else rf"\mathrm{{in {region!r}}}"


def _end(written: Node) -> Node:
    """The a of a limit that is written `a` or `x = a`."""
    return written.args[1] if written.op == "rel" else written


def evaluated(context: MeaningContext, written: Node, low: Node, high: Node | None) -> Node:
    """The meaning of an evaluation bar: F(x) at one point, or its difference between two limits."""
    body = context(written)

    def variable_in(end: Node) -> Node:
        return end.args[0] if end.op == "rel" else _bar_variable(context, body, [low, high or low])

    if high is None:
        for part in listed_in(low):
            body = make("at", body, context.as_name(variable_in(part)), context(_end(part)))
        return body
    top, bottom, variable = context(_end(high)), context(_end(low)), variable_in(high if high.op == "rel" else low)
    if variable.op in ("sub", "sup"):
        own = own_variable(variable)
        body, variable = context(replace(written, {variable: own})), own
    return minus(make("limit", body, variable, top, name="-"), make("limit", body, variable, bottom, name="+"))


def _bar_variable(context: MeaningContext, body: Node, ends: Sequence[Node]) -> Node:
    """The variable of an evaluation bar that names none, avoiding those of the enclosing integrals."""
    if context.integrated and (others := body.free - context.integrated):
        names = sorted(others - free_in(ends) or others, key=lambda name: (name not in _INTEGRATED, name))
        if not (context.integrated <= body.free and names[0] not in _INTEGRATED):
            return sym(names[0])
    return likely_variable(context.scope, body, of_a_bar=True)


def limit(context: MeaningContext, node: Node) -> Node:
    body, where = node.args
    if where.op == "sym" and where.name in ("n", "N", "k", "m"):
        where = relation(where, "to", INFINITY)
    if where.op != "rel" or where.name not in _SIDES or where.args[0].op not in ("sym", "sub"):
        raise ReadError("this limit does not say what tends to what")
    (variable, point), side = where.args, _SIDES[where.name]
    if variable.op == "sub":
        own = own_variable(variable)
        body, variable = replace(body, {variable: own}), own
    if point.op in ("sup", "sub") and point.args[1].name in ("+", "-"):
        point, side = point.args[0], point.args[1].name
    inner = context(body)
    is_improper = (
        inner.op in ("integral", "sum")
        and inner.args[3:] == (variable,)
        and variable.name not in free_in(inner.args[:3])
    )
    if is_improper and point == INFINITY:
        return inner.with_args(*inner.args[:3], point)
    return make("limit", inner, variable, context(point), name=side)


def optimum(context: MeaningContext, node: Node) -> Node:
    written, subscript = node.args
    variables = [_variable_in(part) for part in listed_in(subscript)]
    if any(map(_is_finite_range, listed_in(subscript))) or (variables and _is_index(variables[0], written)):
        terms = ranged(context, make("prod", written, subscript, make("nothing")))
        return function(node.op, *(terms.args if terms.op == "mul" else [make("stack", *terms.args[:4])]))
    body = context(written)
    constraint = repr(subscript) if any(map(_is_constraint, listed_in(subscript))) else ""
    variables = [context.as_name(v) for v in variables if v.op != "nothing"] or [likely_variable(context.scope, body)]
    if node.op in ("max", "min"):
        variables = [v.args[0] if is_square(v) else v for v in variables]
    context.scope.active = variables[0]
    return make(node.op, body, *variables, name=constraint)


def _is_finite_range(part: Node) -> bool:
    """Whether the subscript of a max or min is a finite range, such as k in {1, 2} or 1 <= i <= n."""
    if part.op == "and":
        return part.args[0].args[1].name in INDEX_LETTERS - {"t"}
    return part.op == "rel" and part.name == "in" and part.args[1].op == "set"


def _is_index(variable: Node, body: Node) -> bool:
    scripted = (part for part in body.walk() if part.op == "sub" or (part.op == "sup" and part.args[1].op == "paren"))
    return variable.name in _CLASS_LETTERS and any(bare(part.args[1]) == variable for part in scripted)


def _variable_in(part: Node) -> Node:
    """The variable in `w`, `w in R^d` or `0 < p < 1` below a max or min."""
    if part.op == "and" and len(part.args) == 2:
        part = part.args[1]
    if part.op == "rel":
        left, right = part.args
        if part.name == "in" or literal(right) is not None or left.name in INDEX_LETTERS:
            part = left
    if part.op in ("sym", "sub", "sup", "prime"):
        return part
    return (
        next((name for name in part.walk() if name.op == "sym"), make("nothing"))
        if part.op == "rel"
        else make("nothing")
    )


def _is_constraint(part: Node) -> bool:
    """Whether what stands below a max or min says more than a name and its domain."""
    if part.op == "rel":
        is_set = (
            part.name == "in"
            and part.args[1].op in ("sym", "sub")
            and not part.args[1].name.startswith((r"\mathbb", r"\Theta"))
        )
        return is_set or _variable_in(part) != part.args[0] or part.name != "in" and literal(part.args[1]) is None
    return part.op not in ("sym", "sub", "sup", "prime", "and")
