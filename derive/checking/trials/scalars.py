"""A step whose shapes cannot be made to fit is tried with a number for each vector and matrix.

What fails for 1 x 1 matrices is no identity. What holds for them may still have lost a transpose.
"""

from derive.checking.trials.posing import Attempt
from derive.reading.blocks import ReadError
from derive.reading.scope import Scope
from derive.reading.shapes import infer
from derive.reading.shapes.arrays import TENSOR
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.tree import Node, relation
from derive.reading.usage import INDEX_LETTERS


def is_worth_trying(misfit: Attempt, scope: Scope) -> bool:
    """Shapes that were plainly declared, and do not fit, are a finding of their own."""
    error = misfit.error
    assert isinstance(error, ShapeError)
    names = error.names - INDEX_LETTERS
    is_plain = error.certain and not scope.is_unfollowed and all(map(scope.is_declared, names))
    return not is_plain and not misfit.written[0].has("matrix", "tuple")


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
    return not _error(relation(before[0].args[1], "=", conclusion.args[1]), scope)


def _is_tensor(node: Node, scope: Scope) -> bool:
    return node.op == "diff" and _error(node, scope) == TENSOR


def _error(tree: Node, scope: Scope) -> str:
    try:
        infer([tree], scope)
    except ReadError as error:
        return str(error)
    return ""
