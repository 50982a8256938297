"""A flip takes the other reading of some notation. Which flips are tried, and which may confirm a step."""

from derive.checking.trials.difference import difference
from derive.checking.trials.joint import JOINT
from derive.checking.trials.posing import (
    EVERY_INDEX,
    FORGOTTEN,
    NUMBERS,
    UNMOVED,
    Attempt,
    distant_names,
    doubtful_names,
    in_both_weights,
    numbers_on_both_sides,
)
from derive.checking.trials.questions import Question
from derive.checking.trials.rounding import has_decimals
from derive.reading.facts import SCALAR
from derive.reading.meaning import PARTIAL_EXPECTATION, PERCENT_AS_UNIT
from derive.reading.meaning.subscripts import ONE_WEIGHT
from derive.reading.scope import Scope
from derive.reading.shapes.arrays import BASE_2, BASE_10, ROW_DERIVATIVES, ROW_GRADIENTS, TURNED_MATRICES
from derive.reading.syntax.parser import SQUARE_INSIDE, STRAY_BRACKET
from derive.reading.tree import INEQUALITIES, MOMENTS, ONE, ZERO

COLUMN_GRADIENTS = "a gradient is a column"  # the usual reading, as a habit


def worth_trying(
    question: Question, failure: Attempt, passed_over: frozenset[str], scope: Scope, habits: frozenset[str]
) -> list[str]:
    """Of the readings that were passed over, those that the text leaves open, the likeliest first."""
    topics = scope.usage.topics
    trees = [question.conclusion, *question.premises]
    numeric = has_decimals(question.conclusion) or not question.conclusion.free
    natural, columns = "natural logarithms" in topics, "column gradients" in topics
    quantities = failure.problem.quantities if failure.problem else {}
    indices = [name for tree in question.premises for name in tree.free if name in quantities]
    is_strained = failure.misfits or failure.liberties
    closed = {
        BASE_2: natural or not numeric and "bits" not in topics,
        BASE_10: natural or not numeric,
        ROW_DERIVATIVES: columns or not question.nabla,
        ROW_GRADIENTS: columns,
        TURNED_MATRICES: columns,
        FORGOTTEN: not (distant_names(trees, scope) or is_strained and doubtful_names(trees, scope)),
        STRAY_BRACKET: True,
        NUMBERS: not numbers_on_both_sides(question, scope),
        ONE_WEIGHT: not in_both_weights(question),
        EVERY_INDEX: not any(quantities[name].index_range for name in indices),
        PARTIAL_EXPECTATION: True,
        JOINT: True,
        SQUARE_INSIDE: "squared means" in topics,
    }
    flips = {NUMBERS, FORGOTTEN, ONE_WEIGHT, EVERY_INDEX} | question.open | passed_over
    return sorted(
        (flip for flip in flips if not closed.get(flip)),
        key=lambda flip: (flip not in (*habits, NUMBERS, FORGOTTEN), flip),
    )


def is_far_fetched(
    flip: str, question: Question, attempt: Attempt, usual: Attempt, scope: Scope, habits: frozenset[str]
) -> bool:
    """Whether a reading is too convenient to confirm a step, though it keeps it from being called wrong."""
    if flip == ROW_GRADIENTS and COLUMN_GRADIENTS in habits:
        return True  # the same notation has just been confirmed in its usual meaning
    if flip in (PERCENT_AS_UNIT, UNMOVED):
        return True
    if question.conclusion.name in INEQUALITIES and attempt.problem and usual.problem:
        new = attempt.problem.conclusion.free - usual.problem.conclusion.free
        if not all(map(scope.is_declared, new)):
            return True  # an inequality may hold for a new variable only because of the values that it was given
    if flip == NUMBERS:
        given, changed = numbers_on_both_sides(question, scope), _names_that_stay(question)
        return any(
            scope.is_distant(each.name.name) or each.body in (ZERO, ONE) or each.name.name in changed for each in given
        )
    if flip in (ROW_GRADIENTS, TURNED_MATRICES):
        is_usual_here = "numerator layout" in scope.usage.topics or ROW_GRADIENTS in habits
        return not is_usual_here and (flip == TURNED_MATRICES or question.nabla)
    if flip == FORGOTTEN and usual.fails and attempt.problem:
        known = {name: scope.about(name).shape or SCALAR for name in attempt.problem.quantities}
        commutes = any(attempt.problem.quantities[name].shape == SCALAR != shape for name, shape in known.items())
        return commutes and not question.conclusion.has("diff")
    return False


def _names_that_stay(question: Question) -> frozenset[str]:
    """Those that are still letters after a step has changed the part that has them. It did not put in their values."""
    if question.premises or question.conclusion.op != "rel":
        return frozenset()
    before, after = difference(question.conclusion.args[0], question.conclusion.args[1])
    return after.free if before.has(*MOMENTS) else before.free & after.free
