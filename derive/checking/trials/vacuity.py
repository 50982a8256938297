"""Signs that an attempt holds only because a fact, or a misreading, emptied the step."""

from dataclasses import replace
from typing import Protocol

from derive.checking.searching.relations import Problem
from derive.checking.trials.edits import negated_at
from derive.checking.trials.joint import JOINT
from derive.checking.trials.posing import BARE, Attempt, View, distant_names
from derive.checking.trials.questions import Question
from derive.checking.trials.sensitivity import idle_term
from derive.reading.definitions import Reliability
from derive.reading.facts import SCALAR
from derive.reading.scope import Scope
from derive.reading.shapes.symbols import IDLE_PARAMETERS
from derive.reading.tree import MOMENTS, ONE, Node


class Decider(Protocol):
    """Decides the step's question, or an edited form of it, under one view."""

    def __call__(self, view: View, question: Question | None = None) -> Attempt: ...


def is_shaky(attempt: Attempt, problem: Problem, question: Question, scope: Scope) -> bool:
    """Whether it rests on definitions or laws that may have been misread, or may no longer hold."""
    return bool(attempt.relied_on or problem.conclusion.has(*MOMENTS, "pdf", "indicator")) and bool(
        scope.is_unfollowed
        or any(each.reliability is Reliability.UNCHECKED for each in attempt.relied_on)
        or _has_constant_moment(problem)
        or question.cited
        or distant_names([question.conclusion], scope)
    )


def hidden_slip(attempt: Attempt, decided: Decider) -> Node | None:
    """A term that is zero, in a step that only rearranges its names and is not right whatever they stand for.

    After "the model is y = Xw" every multiple of ‖y - Xw‖² is zero, but the step is meant for any w.
    """
    problem, sides = attempt.problem, attempt.question.conclusion.args
    if not problem or len(sides) != 2 or not (sides[0].free == sides[1].free or sides[1].has("diff", *MOMENTS)):
        return None
    if (term := idle_term(attempt, only_outer=True)) is None:
        return None
    view = View("faithful", "none", "shared", sketch=True, flipped=frozenset({BARE}))
    if problem.conclusion.has("E", "Var", "Cov"):  # facts rearrange these too, so only a lost sign shows a slip
        question = replace(attempt.question, conclusion=negated_at(attempt.question.conclusion, term.span))
        return term if not decided(view).holds and decided(view, question).holds else None
    bare = decided(view)
    is_zero_by_default = bare.holds and term.has("diff", "P") and idle_term(bare, only_outer=True)
    return term if bare.fails or is_zero_by_default else None


def ignores_a_script(attempt: Attempt, question: Question) -> bool:
    """Whether the twins were left out of the problem. Parameters are, only under a flip; a table keeps measures."""
    assert question.twins
    parameters = {node.args[-1].span for node in question.conclusion.walk() if node.op == "given" and node.name}
    if question.twins[0].span in parameters:
        return IDLE_PARAMETERS in attempt.view.flipped
    return JOINT not in attempt.view.flipped


def is_plain_algebra(question: Question, scope: Scope, decided: Decider) -> bool:
    """Whether it holds with no fact at all, though a term may vanish."""
    bare = decided(View("faithful", "none", sketch=True, flipped=frozenset({BARE})))
    if not bare.holds or not bare.problem or question.cited:
        return False
    if any(ONE not in (scope.about(name).shape or SCALAR) for name in bare.problem.quantities):
        return False  # a matrix may have been taken for a number
    return not _has_constant_moment(bare.problem) or idle_term(bare) is None


def _has_constant_moment(problem: Problem) -> bool:
    random = {name for name, found in problem.quantities.items() if "random" in found.facts.traits}
    return any(random.isdisjoint(node.free) for node in problem.conclusion.walk() if node.op in MOMENTS)
