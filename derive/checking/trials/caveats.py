"""Why an attempt that holds may not confirm its step: it holds only by a guess, or could not have failed."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple, Protocol

from derive.checking.searching.relations import Problem
from derive.checking.searching.search import Result
from derive.checking.trials.densities import is_density
from derive.checking.trials.difference import difference
from derive.checking.trials.edits import negated_at, text_of
from derive.checking.trials.joint import JOINT
from derive.checking.trials.posing import BARE, FORGOTTEN, Attempt, View, distant_names
from derive.checking.trials.presumptions import listed
from derive.checking.trials.questions import Question
from derive.checking.trials.sensitivity import idle_term, is_flat, negligible_term
from derive.checking.trials.units import in_other_units, weighs_a_point
from derive.checking.trials.unsaid import multiplied_capitals
from derive.checking.verdicts import Code
from derive.reading.definitions import Reliability
from derive.reading.facts import ANY, SCALAR, Facts
from derive.reading.meaning.conventions import usual_meaning
from derive.reading.names import readable
from derive.reading.scope import Scope
from derive.reading.shapes.symbols import IDLE_PARAMETERS
from derive.reading.tree import MOMENTS, ONE, Node, arguments

_AS_MATRICES = "its capitals are matrices"
_ANY_VALUE = "its letters may take any value"
_SQUARE = Facts((ANY, ANY), traits=frozenset({"square"}))


class Caveat(NamedTuple):
    """The finding on such a step. `idle` is a term of it that is zero in every world."""

    code: Code
    message: str
    remedy: str
    idle: Node | None = None


class Retrying(Protocol):
    """What the rules need of the trial that made the attempt."""

    question: Question
    scope: Scope
    habits: frozenset[str]

    def attempt(self, view: View, question: Question | None = None) -> Attempt: ...

    def decide(self, problem: Problem) -> Result: ...

    def for_any_law(self) -> Attempt | None: ...


def caveat_of(attempt: Attempt, trial: Retrying) -> Caveat | None:
    return next((found for rule in _RULES if (found := rule(attempt, trial))), None)


def _ignored_script(attempt: Attempt, trial: Retrying) -> Caveat | None:
    """Two scripts differ, and the problem has neither. A table keeps measures, and only a flip drops parameters."""
    question, flipped = trial.question, attempt.view.flipped
    if not question.twins:
        return None
    parameters = {node.args[-1].span for node in question.conclusion.walk() if node.op == "given" and node.name}
    if IDLE_PARAMETERS not in flipped if question.twins[0].span in parameters else JOINT in flipped:
        return None
    first, second = (text_of(script, "one script") for script in question.twins)
    remedy = "use the same one on both sides, or write out what they stand for"
    return Caveat("ambiguous", f"this holds if {first} and {second} make no difference", remedy)


def _discrete_only(attempt: Attempt, trial: Retrying) -> Caveat | None:
    at_a_point = JOINT in attempt.view.flipped and weighs_a_point(trial.question.conclusion, trial.scope)
    if at_a_point or any(trial.decide(other).status == "fails" for other in in_other_units(attempt, trial.scope)):
        remedy = "for densities, check it by hand: they may exceed 1, and a single point has no probability"
        return Caveat("ambiguous", "this holds if its variables are discrete", remedy)
    return None


def _commuting_capitals(attempt: Attempt, trial: Retrying) -> Caveat | None:
    """Undeclared capitals were taken for numbers, and the step fails for matrices."""
    problem = attempt.problem
    names = multiplied_capitals(problem.conclusion, problem.quantities, trial.scope) if problem else ()
    if not names or "probability" in trial.scope.usage.topics:
        return None
    question = replace(attempt.question, facts=(*attempt.question.facts, *((name, _SQUARE) for name in names)))
    as_matrices = trial.attempt(replace(attempt.view, flipped=attempt.view.flipped | {_AS_MATRICES}), question)
    if not as_matrices.fails or as_matrices.liberties:
        return None
    shown = listed([readable(name) for name in names])
    message = f"this holds if {shown} are numbers, and fails if they are matrices"
    return Caveat("needs-assumption", message, f"say that {shown} are numbers, or that they commute")


def _defined_long_ago(attempt: Attempt, trial: Retrying) -> Caveat | None:
    """A function that another part of the text defines was given the customary meaning of its letter instead."""
    if FORGOTTEN not in attempt.view.flipped:
        return None
    for call in (node for node in attempt.question.conclusion.walk() if node.op == "call"):
        own, usual = trial.scope.definitions.find(call), usual_meaning(call, trial.scope)
        if own and usual and usual[1] and usual[1] in attempt.presumed and not own.body.has("integral", "opaque"):
            message = f"this holds if {usual[1]}, but an earlier part of the text defines {readable(call.name)}"
            return Caveat("distant-fact", message, f"define {readable(call.name)} again here, if it has changed")
    return None


def _listed_long_ago(attempt: Attempt, trial: Retrying) -> Caveat | None:
    """Plain algebra holds only at the few values that another part of the text gave a letter: x³ is x² at 0 and 1."""
    problem, written = attempt.problem, attempt.question.conclusion
    if not problem or FORGOTTEN in attempt.view.flipped or written.op != "rel" or attempt.question.premises:
        return None
    before, after = difference(written.args[0], written.args[1])
    stale = sorted(name for name in distant_names([after], trial.scope) if trial.scope.about(name).choices)
    if not stale or before.free != after.free or not _has_a_power_of(stale, before, after):
        return None
    free = tuple((name, replace(trial.scope.about(name), choices=())) for name in stale)
    if not trial.attempt(
        replace(attempt.view, flipped=frozenset({_ANY_VALUE})), replace(attempt.question, facts=free)
    ).fails:
        return None
    shown = listed([readable(name) for name in stale])
    message = f"this holds only for the values that an earlier part of the text lists for {shown}"
    return Caveat("distant-fact", message, f"if {shown} still takes only those, say so here; if not, check its powers")


def _has_a_power_of(names: Collection[str], *trees: Node) -> bool:
    return any(node.op == "pow" and not node.args[0].free.isdisjoint(names) for tree in trees for node in tree.walk())


def _unseen_term(attempt: Attempt, trial: Retrying) -> Caveat | None:
    if term := negligible_term(attempt):
        message = f"{text_of(term, 'one term')} is too small to be told from zero"
        return Caveat("no-value", message, "check that term by hand", term)
    return None


def _emptied(attempt: Attempt, trial: Retrying) -> Caveat | None:
    if (term := _vanishing_term(attempt, trial)) and not _holds_for_any_weight(attempt, trial):
        message = f"this holds as it was read, but only because {text_of(term, 'one term')} is then zero"
        return Caveat("no-value", message, "if it is not zero here, declare its symbols again before this step", term)
    return None


_RULES: tuple[Callable[[Attempt, Retrying], Caveat | None], ...] = (
    _ignored_script,
    _discrete_only,
    _commuting_capitals,
    _defined_long_ago,
    _listed_long_ago,
    _unseen_term,
    _emptied,
)


def _vanishing_term(attempt: Attempt, trial: Retrying) -> Node | None:
    """A term that is zero only through something that may have been misread."""
    if is_flat(attempt):
        return attempt.question.conclusion.args[1]
    if attempt.view.flipped - {FORGOTTEN, *trial.habits}:  # an unusual reading must not hold by emptying the step
        return idle_term(attempt)
    if term := _hidden_slip(attempt, trial):
        return term
    if not _is_shaky(attempt, trial) or (term := idle_term(attempt)) is None:
        return None
    plain = trial.attempt(View("narrowest", "none", "costly"))
    is_plain = plain is not attempt and plain.holds and idle_term(plain) is None
    return None if is_plain or _is_plain_algebra(trial) or trial.for_any_law() else term


def _holds_for_any_weight(attempt: Attempt, trial: Retrying) -> bool:
    """Whether it holds with any function for each density, so that no term vanishes as ∫ ∂p does."""
    question = trial.question
    if attempt.view.flipped - trial.habits or question.cited or not question.conclusion.has("over", "integral"):
        return False
    if (conclusion := _without_densities(question.conclusion)) == question.conclusion:
        return False
    view = View("faithful", "none", sketch=True, flipped=frozenset({BARE}))
    general = trial.attempt(view, replace(question, conclusion=conclusion))
    return general.holds and idle_term(general) is None


def _without_densities(node: Node) -> Node:
    node = node.map(_without_densities)
    is_one = node.op == "call" and is_density(node)
    return Node("call", arguments(node), rf"\mathrm{{any {node.name}}}", node.span) if is_one else node


def _is_shaky(attempt: Attempt, trial: Retrying) -> bool:
    """Whether it rests on definitions or laws that may have been misread, or may no longer hold."""
    problem, question, scope = attempt.problem, trial.question, trial.scope
    if not problem or not (attempt.relied_on or problem.conclusion.has(*MOMENTS, "pdf", "indicator")):
        return False
    return bool(
        scope.is_unfollowed
        or any(each.reliability is Reliability.UNCHECKED for each in attempt.relied_on)
        or _has_constant_moment(problem)
        or question.cited
        or distant_names([question.conclusion], scope)
    )


def _hidden_slip(attempt: Attempt, trial: Retrying) -> Node | None:
    """A term that is zero, in a step that only rearranges its names and is not right whatever they stand for.

    After "the model is y = Xw" every multiple of ‖y - Xw‖² is zero, but the step is meant for any w.
    """
    problem, sides = attempt.problem, attempt.question.conclusion.args
    if not problem or len(sides) != 2 or not (sides[0].free == sides[1].free or sides[1].has("diff", *MOMENTS)):
        return None
    if (term := idle_term(attempt, only_outer=True)) is None or term.has("limit") and not attempt.relied_on:
        return None  # a boundary term is written out to show that it vanishes
    view = View("faithful", "none", "shared", sketch=True, flipped=frozenset({BARE}))
    if problem.conclusion.has("E", "Var", "Cov"):  # facts rearrange these too, so only a lost sign shows a slip
        question = replace(attempt.question, conclusion=negated_at(attempt.question.conclusion, term.span))
        return term if not trial.attempt(view).holds and trial.attempt(view, question).holds else None
    bare = trial.attempt(view)
    is_zero_by_default = bare.holds and term.has("diff", "P") and idle_term(bare, only_outer=True)
    return term if bare.fails or is_zero_by_default else None


def _is_plain_algebra(trial: Retrying) -> bool:
    """Whether it holds with no fact at all, though a term may vanish."""
    bare = trial.attempt(View("faithful", "none", sketch=True, flipped=frozenset({BARE})))
    if not bare.holds or not bare.problem or trial.question.cited:
        return False
    if any(ONE not in (trial.scope.about(name).shape or SCALAR) for name in bare.problem.quantities):
        return False  # a matrix may have been taken for a number
    return not _has_constant_moment(bare.problem) or idle_term(bare) is None


def _has_constant_moment(problem: Problem) -> bool:
    random = {name for name, found in problem.quantities.items() if "random" in found.facts.traits}
    return any(random.isdisjoint(node.free) for node in problem.conclusion.walk() if node.op in MOMENTS)
