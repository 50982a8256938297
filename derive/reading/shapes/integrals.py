"""The shape rules of integrals and limits, and the range of an integral or sum that is written with none."""

from derive.reading.blocks import ReadError
from derive.reading.definitions import is_square
from derive.reading.facts import ANY, SCALAR
from derive.reading.names import readable, stem
from derive.reading.scope import Scope
from derive.reading.shapes.arrays import (
    Typed,
)
from derive.reading.shapes.dimensions import NUMBER, is_column
from derive.reading.shapes.inference import Inference
from derive.reading.shapes.kinds import key
from derive.reading.shapes.symbols import as_variable
from derive.reading.tree import INFINITY, ONE, ZERO, Node, free_in, fresh, function, make, minus, replace, substitute

GUESSED_LIMITS = "guessed limits"  # the name of an integral that was written without any
# The names of integrals over all columns of a size, and over those whose entries are shares of one.
OVER_ARRAYS = SPACE, SIMPLEX = "over space", "over the simplex"
_REGIONS = {SPACE: "over all vectors", SIMPLEX: "over the simplex"}
_WHOLE_LINE = [make("neg", INFINITY), INFINITY]


def integral(inference: Inference, node: Node) -> Typed:
    """Type an integral between limits, or a limit."""
    body, variable, *ends = node.args
    is_array = is_declared_array(variable.name, inference.scope) and not inference.scope.is_distant(variable.name)
    if node.op == "integral" and ends == _WHOLE_LINE and (is_array or _is_a_point_in_space(inference, body, variable)):
        return inference(make("over", body, variable, name="integral"))
    if variable.op != "sym" or (node.op == "integral" and is_array and body.has("transpose")):
        raise ReadError("an integral or limit in this variable is not understood")
    limits = [inference.number(end) for end in ends]
    if node.op == "limit" and counts_terms(variable, body) and (ends != [INFINITY] or body.has("member", "call")):
        raise ReadError("a limit in the number of terms is understood only for terms with a formula")
    with inference.binding(variable):
        typed, shape = inference(body)
    return node.with_args(typed, variable, *limits), shape


def counts_terms(variable: Node, body: Node) -> bool:
    """Whether a variable is in the upper limit of a sum or product."""
    return any(part.op in ("sum", "prod") and variable.name in part.args[3].free for part in body.walk())


def _is_a_point_in_space(inference: Inference, body: Node, variable: Node) -> bool:
    """Whether a variable is the point of a normal density whose mean is a column. If so it gets that shape."""
    for part in body.walk() if body.has("density") and variable.name not in inference.bound else ():
        if part.op == "density" and part.args[0] == variable and part.args[1].free <= inference.unbound(body):
            shape = inference(part.args[1])[1] if variable.name not in part.args[1].free else NUMBER
            return is_column(shape) and is_column(inference.shapes.setdefault(variable.name, shape))
    return False


def is_declared_array(name: str, scope: Scope) -> bool:
    return scope.about(name).shape not in (None, SCALAR)


def over(inference: Inference, node: Node) -> Typed:
    """Type a sum or integral with no limits: over the values of a density's variable, or over the variable's domain."""
    body, variable = node.args
    if limits := inference.evidence.ranges.get(variable):  # elsewhere in the step a sum says what its values are
        return inference(make("sum", body, variable, *limits))
    (typed, shape), (target, own) = inference(body), inference(variable)
    facts = inference.scope.about(variable.name)
    if typed.has("pdf", "P"):
        return make("over", typed, target, name=as_variable(inference, variable).name), shape
    letter, _, ends_of_run = variable.name.partition("_")
    members = [part for part in body.walk() if part.op == "member" and part.name == letter]
    if ":" in ends_of_run and members:  # each x_i moves with x_{1:n}
        moved = {part: Node("call", (variable, *part.args), letter + "_{fn}") for part in members}
        return inference(node.with_args(replace(body, moved), variable))
    if facts.choices:
        return inference(make("add", *(substitute(body, {variable: choice}) for choice in facts.choices)))
    if node.name == "sum" and variable.op == "sym" and typed.has("member", "entry"):
        return inference(make("sum", body, variable, ONE, ANY))
    if node.name != "sum" and (found := _in_no_plain_number(inference, node, (typed, shape), (target, own))):
        return found
    is_abstract = typed.has("call") or variable.name in inference.evidence.swapped
    if node.name == "sum" or is_abstract or own != NUMBER or variable.op != "sym":
        return make("over", typed, target, name=key(variable)), shape
    usual = _natural_ends(body, variable) | {sign[0]: bound for sign, bound in facts.bounds}
    is_guess = node.name == "antiderivative" and not facts.bounds
    return inference(make("integral", body, variable, usual[">"], usual["<"], name=GUESSED_LIMITS * is_guess))


def _in_no_plain_number(inference: Inference, node: Node, integrand: Typed, measure: Typed) -> Typed | None:
    """Type an integral with no limits of a formula in a column, a square such as σ², or an x_1; None for any other."""
    (body, variable), (typed, shape), (target, own) = node.args, integrand, measure
    if any(part.op == "call" and part.free & target.free for part in typed.walk()):
        return None
    if is_square(variable):
        square = fresh("v", body.free.union(inference.bound))
        changed = substitute(replace(body, {variable: square}), {variable.args[0]: function("sqrt", square)})
        return inference(make("integral", changed, square, ZERO, INFINITY, name=GUESSED_LIMITS))
    runs = free_in(part for part in body.walk() if part.op in ("sum", "prod", "stack"))
    if target.op == "member" and is_column(own) and target.name not in runs and typed.has("density"):
        point = fresh(variable.name + "'", body.free)  # the x_{t-1} of a filter moves, and x_t stays
        inference.shapes[point.name] = own
        return inference(node.with_args(replace(body, {variable: point}), point))
    if target.op != "sym":
        return None
    if is_column(own) and target.name not in inference.bound and (region := _region(inference, typed, target)):
        inference.size(own[0])  # so that the d of a factor (2 pi)^{d/2} is taken for it
        ends = _WHOLE_LINE if region == SPACE else [ZERO, INFINITY]
        return make("integral", typed, target, *ends, name=region), shape
    is_labelled = own == NUMBER and target != variable
    return inference(node.with_args(replace(body, {variable: target}), target)) if is_labelled else None


def _region(inference: Inference, body: Node, variable: Node) -> str:
    """Where a column ranges: all space for a normal kernel, and the simplex for powers of its entries. Else empty."""
    parts, facts = [part for part in body.walk() if variable.name in part.free], inference.scope.about(variable.name)
    if any(part.name in ("exp", "normal") for part in parts):
        region = "" if facts.bounds or facts.traits & {"simplex", "unit"} else SPACE
    else:
        has_powers = any(part.op == "prod" and part.has("pow") or part.name == "dirichlet" for part in parts)
        region = SIMPLEX * has_powers
    forms = (part.args[1] for part in parts if part.op == "matmul" and len(part.args) == 3 and region == SPACE)
    for matrix in (form.args[0] if form.op == "inverse" else form for form in forms):
        if inference.presume_definite(matrix, is_covariance=stem(matrix.name) == "Sigma"):
            inference.taken[f"{readable(matrix.name)} is symmetric positive definite"] = None
    if region:
        inference.taken[f"the integral in {readable(variable.name)} is {_REGIONS[region]}"] = None
    return region


def _natural_ends(body: Node, variable: Node) -> dict[str, Node]:
    """Guess an integral's limits: the region where its powers and logarithms are defined, and e^{-x} decays."""
    powers = [part for part in body.walk() if part.op == "pow" and not part.args[1].name.isdigit()]
    roots = [part for part in body.walk() if part.op == "fn" and part.name in ("log", "ln", "sqrt")]
    positive = {part.args[0] for part in (*powers, *roots)}
    if minus(ONE, variable) in positive:
        return {">": ZERO, "<": ONE}
    exponents = [part for part in body.walk() if part.name == "exp" and variable.name in part.free]
    bends = (part for exponent in exponents for part in exponent.walk() if part.op == "pow" or part.name == "abs")
    is_one_sided = exponents and not any(variable.name in part.free for part in bends)
    return {">": ZERO if variable in positive or is_one_sided else make("neg", INFINITY), "<": INFINITY}
