"""A step whose shapes cannot be made to fit is tried with a number for each vector and matrix.

What fails for 1 x 1 matrices is no identity. What holds for them may still have lost a transpose.
"""

from derive.checking.trials.posing import Attempt
from derive.reading.blocks import ReadError
from derive.reading.facts import SCALAR
from derive.reading.meaning.symbols import is_array
from derive.reading.names import is_bold, stem
from derive.reading.scope import Scope
from derive.reading.shapes import infer
from derive.reading.shapes.customs import stale
from derive.reading.shapes.dimensions import ShapeError, TensorError
from derive.reading.tree import ONE, Node, relation, sym
from derive.reading.usage import INDEX_LETTERS

_OF_ARRAYS = frozenset("transpose eye ones inner hadamard kron entry norm tr det diag vec rank".split())


def is_worth_trying(misfit: Attempt, scope: Scope) -> bool:
    """Whether to try numbers. Not where declared shapes do not fit, which is a finding of its own."""
    error = misfit.error
    names = error.names - INDEX_LETTERS if isinstance(error, ShapeError) and error.certain else None
    is_plain = names is not None and not scope.is_unfollowed and all(map(scope.is_declared, names))
    return not is_plain and not misfit.written[0].has("matrix", "tuple")


def has_no_matrices(misfit: Attempt, scope: Scope) -> bool:
    """Whether the step as it is written has nothing in which a transpose could be lost, or an order be wrong."""
    question = misfit.question
    for node in (node for tree in (question.conclusion, *question.premises) for node in tree.walk()):
        if node.op in _OF_ARRAYS or node.op == "fn" and node.name in _OF_ARRAYS or is_bold(node.name):
            return False
        if (scope.about(node.name).shape or SCALAR) != SCALAR and not stale(frozenset({node.name}), scope):
            return False
        if node.op in ("mul", "dot") and any(_may_be_matrix(factor, scope) for factor in node.args):
            return False
    return True


def _may_be_matrix(factor: Node, scope: Scope) -> bool:
    if factor.op in ("add", "neg", "mul", "pow", "div", "sum", "E"):
        return any(_may_be_matrix(part, scope) for part in factor.args)
    return factor.op in ("sym", "member") and stem(factor.name)[0].isupper() and is_array(sym(factor.name), scope)


def is_formal(misfit: Attempt, scope: Scope) -> bool:
    """Whether the step is a chain rule through the derivative of a vector in a matrix, which is no matrix itself.

    Then the order of the factors means nothing, unless the step ends in a product of matrices. That must have the shape
    of the variable.
    """
    conclusion = misfit.written[0]
    if conclusion.op != "rel" or misfit.written[1:]:
        return False
    before, after = ([node for node in side.walk() if _is_tensor(node, scope)] for side in conclusion.args)
    if after or not before or not conclusion.args[1].has("mul", "dot"):
        return bool(before or after)
    return _has_shape_of_variable(conclusion.args[1], before[0], scope)


def _has_shape_of_variable(result: Node, derivative: Node, scope: Scope) -> bool:
    """Whether a product has its variable's shape with no matrix made square or a vector, as a wrong order needs."""
    body, variable = derivative.args
    try:
        quantities = infer([relation(variable, "=", result), body], scope).quantities
    except ReadError:
        return False
    shapes = {name: found.shape or found.member_shape or SCALAR for name, found in quantities.items()}
    is_squared = any(rows == columns != ONE for rows, columns in shapes.values())
    return not is_squared and ONE not in shapes.get(variable.name, SCALAR)


def _is_tensor(node: Node, scope: Scope) -> bool:
    try:
        if node.op == "diff":
            infer([node], scope)
    except ReadError as error:
        return isinstance(error, TensorError)
    return False
