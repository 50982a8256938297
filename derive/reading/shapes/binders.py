"""The shape rules of what binds a variable: sums, derivatives and optima."""

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY, SCALAR, Facts
from derive.reading.names import is_bold, readable, stem
from derive.reading.scope import Scope
from derive.reading.shapes import customs
from derive.reading.shapes.arrays import (
    ROW_DERIVATIVES,
    ROW_GRADIENTS,
    TURNED_JACOBIANS,
    TURNED_MATRICES,
    Typed,
    transposed,
)
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dim, Dims, TensorError, is_column
from derive.reading.shapes.inference import Inference
from derive.reading.shapes.integrals import GUESSED_LIMITS as GUESSED_LIMITS
from derive.reading.shapes.integrals import is_declared_array
from derive.reading.tree import INFINITY, ONE, ZERO, Node, fresh, make, substitute

_INDICES_IN_LIMITS = frozenset("ijl")  # any other letter in an upper limit is a size


def ranged(inference: Inference, node: Node) -> Typed:
    """Type a sum, product or stack."""
    body, index, low, high, *conditions = node.args
    top, dim = _unlimited(inference, index.name, body) if high.op == "any" else _limited(inference, low, high)
    bottom = inference.number(low)
    if top == INFINITY and low.op in ("sym", "add"):
        inference.sizes |= inference.unbound(bottom)
    elif top.op == "sym" and top.name in inference.sizes:  # a sum from t to T has t among 1, ..., T
        for name in inference.unbound(bottom) & {*_INDICES_IN_LIMITS, "k", "t"} - inference.sizes:
            inference.ranges.setdefault(name, Dim()).join(Dim(top))
        if top.name in bottom.free:  # the last K of N
            inference.sizes |= inference.unbound(bottom) - inference.ranges.keys()
    with inference.binding(index, dim):
        inference.counting += 1
        typed, shape = inference(body)
        inference.counting -= 1
        tests = [inference.condition(condition) for condition in conditions]
    if node.name == "count":
        return top, NUMBER
    if node.op == "prod" and is_column(shape) and inference.allows(customs.ENTRYWISE):
        place = fresh("i'", node.free.union(inference.bound))
        return inference(make("stack", node.with_args(make("entry", body, place), *node.args[1:]), place, ONE, ANY))
    if node.op == "prod":
        inference.square(shape, "a product of matrices")
    elif node.op == "stack" and shape[0] is UNIT and low == ONE:
        shape = dim if high.op == "any" else Dim(top), shape[1]
    elif node.op == "stack":
        shape = Dim(make("mul", inference.size(shape[0]), make("add", top, ONE, make("neg", bottom)))), shape[1]
    return node.with_args(typed, index, bottom, top, *tests), shape


def _unlimited(inference: Inference, index: str, body: Node) -> tuple[Node, Dim]:
    """The end and the range of a sum that has no upper limit."""
    own_mean = index.endswith("'") and index in body.free  # a mean that `mean_of` wrote has a count of its own
    if own_mean or index in inference.bound or index not in inference.unlimited:
        inference.unlimited[index] = Dim()
    dim = inference.unlimited[index]
    dim.counted_by = index
    return inference.size(dim), dim


def _limited(inference: Inference, low: Node, high: Node) -> tuple[Node, Dim]:
    top = inference.number(high)
    letters = inference.unbound(top)
    if top.op == "member":
        inference.counts.add(top.name)  # group sizes n_i
        return top, Dim()
    inference.sizes |= letters - _INDICES_IN_LIMITS
    for name in letters & _INDICES_IN_LIMITS:
        inference.ranges.setdefault(name, Dim())
    runs_over_all = low == ONE and top != INFINITY and letters == top.free and top.op != "add"
    return top, Dim(top if runs_over_all else None)


def at(inference: Inference, node: Node) -> Typed:
    body, variable, value = node.args
    point, shape = inference(value)
    if variable.op == "pow" and variable.args[0].op == "sym":
        base, power = variable.args
        return inference(make("at", body, base, make("pow", value, make("div", ONE, power))))
    if variable.op != "sym":
        return inference(substitute(body, {variable: value}))
    declared = inference.scope.about(variable.name).shape
    if value == ZERO and declared and declared != SCALAR:
        point, shape = inference.fit((point, shape), inference.declared(declared, Facts()), "")
    if is_column(shape) and _is_function_of_number(body, variable.name, inference.scope):
        index = fresh("i'", value.free.union(inference.bound))  # it acts entry by entry
        return inference(make("stack", node.with_args(body, variable, make("entry", value, index)), index, ONE, ANY))
    if node.name == "call" and value != ZERO:
        return inference(substitute(body, {variable: value}))
    with inference.binding(variable, shape=shape):
        typed, result = inference(body)
    return node.with_args(typed, variable, point), result


def _is_function_of_number(body: Node, variable: str, scope: Scope) -> bool:
    others = body.free - {variable}
    if any(is_declared_array(name, scope) or stem(name)[0].isupper() or is_bold(name) for name in others):
        return False
    if declared := scope.about(variable).shape:
        return declared == SCALAR
    return not body.has("transpose", "inner", "member", "entry") and all(
        p.name not in ("norm", "softmax") for p in body.walk()
    )


def derivative(inference: Inference, node: Node) -> Typed:
    (body, shape), (variable, across) = map(inference, node.args)
    base = variable.args[0] if variable.op == "entry" else variable
    if variable.op == "stack" or (variable.op == "entry" and base.op not in ("sym", "member", "entry")):
        raise ReadError("a derivative in this variable is not understood")
    has_parts = any(name.startswith(base.name + "_{") for name in body.free)
    if base.op != "pow" and base.name not in body.free and (has_parts or _may_hide_variable(inference, body)):
        raise ReadError(f"how this depends on {readable(base.name)} is not defined")
    return _laid_out(inference, make("diff", body, variable), shape, across, node.name)


def _may_hide_variable(inference: Inference, body: Node) -> bool:
    """Whether a body may depend on a variable that it does not show, as the L of dL/dw does."""
    if all(_is_constant(inference, name) for name in body.free):
        return False
    if body.op == "fn" and body.args[0].op in ("sym", "call"):
        return True
    return body.op in ("sym", "member", "call", "entry") or body.has("pdf")


def _is_constant(inference: Inference, name: str) -> bool:
    scope = inference.scope
    return scope.is_declared(name) and not scope.definitions.has_value(name) and name + "()" not in inference.shapes


def _laid_out(inference: Inference, node: Node, shape: Dims, across: Dims, style: str) -> Typed:
    """Give a derivative its shape, from the `shape` of its body and the shape `across` of its variable."""
    if across == NUMBER:
        return node, shape
    if shape == NUMBER:
        return transposed((node, across)) if _is_transposed(inference, node, UNIT in across, style) else (node, across)
    if UNIT not in shape or UNIT not in across:
        raise TensorError
    inputs = across[0] if across[1] is UNIT else across[1]
    if shape[0] is UNIT:
        return transposed((node.with_args(make("transpose", node.args[0]), node.args[1]), (shape[1], inputs)))
    jacobian = node, (shape[0], inputs)
    return transposed(jacobian) if style != "row" and inference.choose(False, TURNED_JACOBIANS) else jacobian


def _is_transposed(inference: Inference, node: Node, in_vector: bool, style: str) -> bool:
    """Whether the derivative of a scalar is the transpose of its variable's shape."""
    numerator_layout = inference.choose(False, ROW_GRADIENTS if in_vector else TURNED_MATRICES)
    if style == "row" or (numerator_layout and not node.args[0].has("diff")):
        return True
    return style != "nabla" and in_vector and inference.choose(False, ROW_DERIVATIVES)


def optimum(inference: Inference, node: Node) -> Typed:
    body = inference.number(node.args[0])
    variables, shapes = zip(*map(inference, node.args[1:]), strict=True)
    if any(variable.op not in ("sym", "pow") for variable in variables):
        raise ReadError("an optimum over this variable is not understood")
    typed = node.with_args(body, *variables)
    if node.op in ("max", "min"):
        return typed, NUMBER
    if len(shapes) == 1:
        return typed, shapes[0]
    return typed, (Dim(parts=tuple(rows for rows, _ in shapes)), UNIT)
