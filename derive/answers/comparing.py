"""Compare one result of a submission with one value of the solutions, as mathematics."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import isclose

from derive.answers.cases import agree_in_each_case
from derive.answers.letters import Translation
from derive.answers.scopes import by_definitions
from derive.answers.solutions import ExpectedAnswer
from derive.answers.values import AnswerValue, exactly, last_place
from derive.answers.verdicts import Verdict
from derive.checking.document import RAISE
from derive.checking.doubts import doubts_about
from derive.checking.judging import WORK
from derive.checking.roles.forms import OPERATORS, derivative_order, is_number, unknowns_in
from derive.checking.searching.counterexamples import counterexample, plain
from derive.checking.searching.search import setting_for
from derive.checking.trials.edits import Evidence
from derive.checking.trials.posing import Attempt
from derive.checking.trials.questions import Term, ask_relation
from derive.checking.trials.rounding import has_decimals
from derive.checking.trials.trial import Trial
from derive.checking.verdicts import Counterexample
from derive.checking.worlds.values import FAILURES, Undecidable
from derive.checking.worlds.world import Budget, Style, World
from derive.reading.blocks import ReadError
from derive.reading.definitions import is_name
from derive.reading.names import estimated, light, readable
from derive.reading.scope import Scope
from derive.reading.shapes import infer
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.tree import NAMED, ONE, ZERO, Node, function, make, num
from derive.reading.tree import replace as replace_subtrees
from derive.reading.usage import INDEX_LETTERS

_WORLDS = 4  # in which two wrong answers must agree to count as one mistake
_WHOLE = ("ceil", "floor")
_BY_RATE_OR_SCALE = ("gamma 2", "exponential 1", "laplace 2", "normal 2")
_OTHER_UNITS = (
    (function("ln", num(2)), "this agrees if one is in bits, and the other in nats"),
    (num(1000), "this agrees if the comma or point in the number is read the other way"),
)
_FAR = 2  # the factor by which an approximate number must be off to differ
_CLOSE = 0.002  # the relative error that rounding in the course of a calculation may leave

Change = Callable[[Node], Node]


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    message: str = ""
    counterexample: Counterexample | None = None
    mistake: str = ""


def undecided(message: str) -> Comparison:
    return Comparison("undecided", message)


def worst(found: Sequence[Comparison]) -> Comparison:
    return min(found, key=lambda each: ("differs", "undecided", "matches").index(each.verdict))


def compare(value: AnswerValue, scope: Scope, expected: ExpectedAnswer, *, explain: bool = True) -> Comparison:
    """Compare a submission's value with the expected one. `scope` is the submission's, with its abbreviations.

    Without `explain`, a failed trial is not looked into: the verdict tells only whether the two match.
    """
    try:
        return _Comparer(value, scope, expected, explain).compare()
    except ReadError as error:
        return undecided(f"not understood: {error}")
    except RecursionError:
        return undecided("the formula nests too deeply")
    except Exception as error:
        if os.environ.get(RAISE):
            raise
        return undecided(f"internal error, {type(error).__name__}: {error} (this is a bug in derive)")


class _Comparer:
    def __init__(self, value: AnswerValue, scope: Scope, expected: ExpectedAnswer, explain: bool) -> None:
        self.given, self.own, self.explain = value, scope, explain
        self.expected, self.wanted, self.scope = expected, expected.value, expected.scope

    def compare(self) -> Comparison:
        given, wanted = _without_zero(self.given, self.wanted), _without_zero(self.wanted, self.given)
        if not given or not wanted:
            return undecided(f"{'the solutions give' if given else 'this is'} no value, bound or law")
        if reason := self._other_quantity():
            return undecided(reason)
        head, right = self.wanted.head, wanted["="].tree if "=" in wanted else ZERO
        is_named = head is None or len(head.free) < 2 or not right.free and right != ZERO  # as A^{-1} is
        if not is_named and "=" in wanted and _is_equation(self.wanted, self.scope):
            return self._equations()
        is_lone = len(given) == len(wanted) == 1 and {*given, *wanted} <= {"=", "<", ">"}
        if is_lone and "=" in wanted and "=" not in given:
            return undecided("this is a bound, and the solutions give a value")
        if not is_lone and given.keys() != wanted.keys():
            return undecided("this is another kind of answer than that of the solutions")
        pairs = zip(sorted(given), sorted(wanted), strict=True)
        found = [self._terms(given[own], wanted[theirs], theirs) for own, theirs in pairs]
        whole = replace(worst(found), mistake=" ".join(each.mistake for each in found))
        if {*given, *wanted} == {"<", ">"} and is_lone and whole.verdict != "undecided":
            if self.given.subject != self.wanted.subject:
                return undecided("this bounds something else than the solutions do")
            return Comparison("differs", "the inequality points the other way", mistake=f"reversed {whole.mistake}")
        is_value = self._has_known_head() if whole.verdict == "matches" else self._starts_from_the_answer()
        if not is_value and _is_equation(self.given, self.own):
            return undecided("this is a relation that is yet to be solved")
        if whole.verdict == "differs" and (self.given.is_limit or self.wanted.is_limit and self.wanted.before):
            return undecided("it is not clear whether the answer is the limit, or what tends to it")
        return whole

    def _other_quantity(self) -> str:
        """A reason if the left side is a function of the expected one, such as σ² for σ or 2θ for θ; else ""."""
        own, theirs = self.given.head, self.wanted.head
        if own is None or theirs is None or self.given.subject == self.wanted.subject or own.has("call", *OPERATORS):
            return ""
        if is_name(theirs) and theirs.op != "call" and unknowns_in(theirs) - INDEX_LETTERS & unknowns_in(own):
            is_label = own.op in ("sym", "member") and theirs.op in ("sym", "member") and not own.args + theirs.args
            return "" if is_label else "the left side is not what the solutions give a value for"
        return ""

    def _has_known_head(self) -> bool:
        return self.given.head is None or unknowns_in(self.given.head) <= set(map(light, self.expected.names))

    def _starts_from_the_answer(self) -> bool:
        """Whether the left side is itself the expected answer, as in "(a + b)^2 = a^2 + b^2"."""
        before, right, wanted = self.given.before, self.given.terms.get("="), self.wanted.terms.get("=")
        if not (self.given.is_equation and before and right and wanted and right.tree.free):
            return False
        return self._terms(before, wanted, "=").verdict == "matches"

    def _equations(self) -> Comparison:
        """Compare with solutions that end in an equation: the two must agree once all terms are on one side."""
        given, wanted = self.given, self.wanted
        if given.before and wanted.before and "=" in given.terms:
            left, right = wanted.before.tree, wanted.terms["="].tree
            own = Term.known(make("add", given.before.tree, make("neg", given.terms["="].tree)), None)
            for first, second in ((left, right), (right, left)):
                found = self._terms(own, Term.known(make("add", first, make("neg", second)), None), "")
                if found.verdict == "matches":
                    return found
        return undecided("the solutions end in an equation, and this is not the same one rearranged")

    def _terms(self, given: Term, wanted: Term, kind: str) -> Comparison:
        """Compare two formulas. `kind` is their key in `AnswerValue.terms`."""
        letters = Translation(given, self.own, self._exact(wanted) if kind == "=" else wanted, self.expected)
        answer, key = letters.answer, letters.key
        if reason := self._incomparable(answer.tree, key.tree):
            return undecided(reason)
        if self.given.proportional or self.wanted.proportional or "constant" in key.tree.ops | answer.tree.ops:
            return self._up_to_a_constant(answer, key)
        trial = _trial(key.changed(exactly), answer, self.scope)
        if trial.confirmation:
            return self._confirmed(trial.confirmation, answer, key)
        if kind == ">" and self._agree(*(term.changed(_without_ceiling) for term in (key, answer))):
            return Comparison("matches", "as whole numbers")
        if has_decimals(key.tree) and self._agree(answer.changed(exactly), key):
            is_precise = last_place(key.tree) is None or len(_digits(key.tree)) > 1
            return Comparison("matches") if is_precise else undecided("the solutions give too few digits to tell")
        if trial.failure is None or not self.explain:
            return undecided(trial.reason)
        reason = letters.doubt(*_sides(trial.failure)) or self._by_convention(answer, key, kind)
        return undecided(reason) if reason else self._refuted(trial, letters)

    def _exact(self, wanted: Term) -> Term:
        """For solutions such as "18/67 ≈ 0.27", the exact value; otherwise the term itself."""
        before = _exact_before(self.wanted)
        return before if before and last_place(wanted.tree) and self._agree(before, wanted) else wanted

    def _agree(self, left: Term, right: Term) -> bool:
        return _trial(left, right, self.scope).confirmation is not None

    def _trees_agree(self, left: Node, right: Node) -> bool:
        return self._agree(Term.known(left, None), Term.known(right, None))

    def _incomparable(self, answer: Node, key: Node) -> str:
        """Why agreement of the two would prove nothing; or ""."""
        head = self.wanted.head
        if any(op in answer.ops - key.ops for op in OPERATORS):
            return "this is yet to be worked out"
        if answer.op == "tuple" and not (answer.free or key.free or key.has("tuple", "matrix")):
            return "this gives more values than the solutions do"
        if answer.has("pm", "mp") != key.has("pm", "mp"):
            return "only one of the two answers has a ± in it"
        while head is not None and (head.op in ("diff", "at", "fn") or head.op == "pow" and is_name(head)):
            head = head.args[0]
        unknown = light(estimated(head.name)) if head is not None and head.op in NAMED else None
        if unknown in unknowns_in(answer) - unknowns_in(key) and not derivative_order(self.wanted.head):
            return f"this still has {readable(unknown or '')} in it"
        return ""

    def _up_to_a_constant(self, answer: Term, key: Term) -> Comparison:
        heads = [head for head in (self.wanted.head, self.given.head) if head is not None]
        calls = [node for head in heads for node in head.walk() if node.op == "call"]
        unknowns = tuple(
            sorted({name for arg in calls[0].args if arg.op != "given" for name in arg.free} if calls else ())
        )
        is_scaled = self.given.proportional or self.wanted.proportional
        if unknowns and (self.wanted.proportional if is_scaled else key.tree.has("constant")):
            left, right = (term.changed(_without_constant) for term in (key, answer))
            ask = ask_relation(left, "=", right, "proportional" if is_scaled else "constant", unknowns)
            if Trial(ask, self.scope, Budget(WORK[Evidence.NONE])).confirmation:
                return Comparison("matches", "up to a constant")
        return undecided("one of the two answers is given only up to a constant")

    def _confirmed(self, attempt: Attempt, answer: Term, key: Term) -> Comparison:
        """`matches`, unless the agreement rests on a doubtful reading, on one branch, or on rounding."""
        own, theirs = (term.read(frozenset())[1] for term in (answer, key))
        for flip in sorted(attempt.view.flipped - (own - theirs)):
            return undecided(f"the two agree if {flip}")
        if not agree_in_each_case(answer.tree, key.tree, self._trees_agree):
            return undecided("one answer has a case that the other may not have")
        if attempt.problem and attempt.problem.conclusion.has("rounded") and last_place(answer.tree):
            before = _exact_before(self.given)
            if not _digits(answer.tree):
                return undecided("this has too few digits to tell")
            if before and self._agree(before, answer.changed(exactly)) and not self._agree(key, before):
                return undecided("the decimal agrees, but the exact value before it does not")
        elif attempt.problem and attempt.problem.conclusion.has("rounded") and self._is_far_as_written(answer, key):
            return undecided("this agrees only if its decimals are taken as rounded")
        return Comparison("matches", "; ".join(f"assumes {each}" for each in attempt.presumed))

    def _is_far_as_written(self, answer: Term, key: Term) -> bool:
        """Whether a sum or a quotient of decimals, taken as exact, is clearly off."""
        if answer.tree.free or answer.tree.op not in ("add", "div") or answer.tree.name:
            return False
        failure = _trial(key.changed(exactly), answer.changed(exactly), self.scope).failure
        if not (failure and failure.problem and failure.result.world):
            return False
        found = counterexample(failure.problem, failure.result.world)
        left, right = found.left, found.right
        return (
            isinstance(left, int | float)
            and isinstance(right, int | float)
            and not isclose(left, right, rel_tol=_CLOSE)
        )

    def _by_convention(self, answer: Term, key: Term, kind: str) -> str:
        """The reason, if the two agree under another convention; else ""."""
        for reason, changes in self._conventions(answer.tree, key.tree, kind):
            if self._agree(key.changed(changes[0]), answer.changed(changes[1])):
                return reason
        return ""

    def _conventions(self, answer: Node, key: Node, kind: str) -> Iterator[tuple[str, tuple[Change, Change]]]:
        """Each convention that may apply: its reason, and how it changes the expected answer and the submission's."""
        if derivative_order(self.wanted.head) or answer.has("matrix") and not answer.free:
            yield "this is the transpose, as in the other layout", (exactly, partial(make, "transpose"))
        if identities := {node: ONE for node in key.walk() if node.op == "eye"}:
            yield "this agrees but for an identity matrix", (partial(replace_subtrees, changes=identities), exactly)
        if not answer.free and last_place(answer):
            yield "this agrees if it is a percentage", (partial(make, "mul", num(100)), lambda tree: tree)
        if is_number(answer) and len(_digits(answer)) > 1:
            for (factor, reason), is_inverted in product(_OTHER_UNITS, (False, True)):
                scale = make("div", ONE, factor) if is_inverted else factor
                yield reason, (partial(make, "mul", scale), lambda tree: tree)
        if kind in _BY_RATE_OR_SCALE:
            for change in (partial(make, "div", ONE), lambda tree: make("mul", tree, tree)):
                yield "the law may be written with other parameters here", (exactly, change)
        if not {answer.name, key.name}.isdisjoint(_WHOLE) or kind in ("<", ">") and not answer.free:
            for name in _WHOLE:
                yield "the two agree as whole numbers", (partial(_whole, name), partial(_whole, name))

    def _refuted(self, trial: Trial, letters: Translation) -> Comparison:
        """`differs` for a trial that failed, unless a doubt about the reading or about rounding remains."""
        assert trial.failure
        answer, key = letters.answer, letters.key
        theirs, own = _sides(trial.failure)
        if lone := [name for name in theirs.free ^ own.free if not self.scope.is_settled(name)]:
            # The checker doubts a name on one side only. These have been accounted for.
            facts = {name: self.scope.about(name) for name in lone}
            known = {name: replace(f, traits=f.traits - {"described"} | {"given"}) for name, f in facts.items()}
            trial = _trial(key.changed(exactly), answer, self.scope.including(known))
        if (failure := trial.failure) is None or trial.confirmation:
            return undecided(trial.reason)
        for doubt in doubts_about(trial, failure):
            return undecided(doubt.message)
        if failure.problem is None or failure.result.world is None:
            infer([key.tree], self.scope)  # raises if it is the solutions whose shapes were misread
            if self._is_loosely_written(answer.tree, key.tree):
                return undecided(f"the notation is too loose to compare: {failure.error}")
            return Comparison("differs", f"the shapes do not fit: {failure.error}", mistake=repr(own))
        found = counterexample(failure.problem, failure.result.world)
        unit = max(last_place(answer.tree) or 0, last_place(key.tree) or 0)
        left, right = found.left, found.right
        if isinstance(left, int | float) and isinstance(right, int | float) and abs(left - right) < unit:
            return undecided("the last digit is off, as if it were cut and not rounded")
        if self._may_be_near_enough(answer.tree, key.tree, found):
            return undecided("one answer is marked as approximate, and may be near enough")
        used = letters.abbreviations
        return Comparison("differs", used and f"the submission has {used}", found, _mistake_key(failure) or repr(own))

    def _is_loosely_written(self, answer: Node, key: Node) -> bool:
        """Whether the answer's smallest shape error is not in a product, as in XᵀX + λ or a division by a matrix."""
        for part in sorted(answer.walk(), key=lambda node: node.size):
            try:
                infer([key, part], self.scope)
            except ShapeError:
                return part.op != "mul"
            except ReadError:
                continue  # it has no meaning by itself, as the limit of a sum may not
        return False

    def _may_be_near_enough(self, answer: Node, key: Node, found: Counterexample) -> bool:
        """Whether an answer marked as approximate is close enough that the teacher should decide."""
        exact, left, right = _exact_before(self.given), found.left, found.right
        rounds_a_wrong_value = exact and last_place(answer) and not self._trees_agree(exact.tree, key)
        is_rough = self.given.is_approximate and not (_is_precise(answer) or rounds_a_wrong_value)
        has_digits = any(has_decimals(term.tree) for term in self.wanted.terms.values())
        if not (is_rough or self.wanted.is_approximate and not has_digits):
            return False
        if answer.free or key.free or not (isinstance(left, int | float) and isinstance(right, int | float)):
            return True
        return not (left and right) or 1 / _FAR <= left / right <= _FAR


def _trial(left: Term, right: Term, scope: Scope) -> Trial:
    return Trial(ask_relation(left, "=", right), scope, Budget(WORK[Evidence.NONE]))


def _is_equation(value: AnswerValue, scope: Scope) -> bool:
    """Whether the value is an equation to solve, and not an identity that follows from the definitions."""
    if not value.is_equation or value.before is None:
        return value.is_equation
    return _trial(value.before, value.terms["="], by_definitions(scope)).confirmation is None


def _sides(attempt: Attempt) -> tuple[Node, Node]:
    """The expected answer and the submission's, with definitions substituted."""
    whole = attempt.written[0] if attempt.view.part == "whole" and attempt.written else attempt.question.conclusion
    if whole.op != "rel":
        raise ReadError("the two answers have several values each")
    return whole.args[0], whole.args[1]


def _exact_before(value: AnswerValue) -> Term | None:
    """The side before the last, if it is a number with no decimal in it."""
    tree = value.before.readable if value.before else None
    return value.before if tree and not tree.free and not has_decimals(tree) else None


def _is_precise(tree: Node) -> bool:
    """Whether it is a lone number with three significant digits or more."""
    return last_place(tree) is not None and len(_digits(tree).rstrip("0")) > 2


def _whole(name: str, tree: Node) -> Node:
    return function(name, tree.args[0] if tree.name in _WHOLE else tree)


def _without_ceiling(tree: Node) -> Node:
    return tree.args[0] if (tree.op, tree.name) == ("fn", "ceil") else tree


def _without_zero(value: AnswerValue, other: AnswerValue) -> dict[str, Term]:
    """The value's terms, without a lower bound of 0 if the other value has only one term."""
    is_plain = len(value.terms) == 2 and ">" in value.terms and len(other.terms) == 1
    return {"<": value.terms["<"]} if is_plain and value.terms[">"].readable == ZERO else value.terms


def _without_constant(tree: Node) -> Node:
    return ZERO if tree.op == "constant" else tree.map(_without_constant)


def _digits(decimal: Node) -> str:
    """The significant digits of a decimal."""
    written = next(node.name for node in decimal.walk() if node.op == "num")
    return written.partition("e")[0].replace(".", "").lstrip("0")


def _mistake_key(failure: Attempt) -> str:
    """The values of a submission's answer in a few fixed worlds, so that equal mistakes can be grouped; or ""."""
    problem, values = failure.problem, []
    if problem is None or failure.view.part != "whole":
        return ""
    setting = setting_for(problem)
    for seed in range(4 * _WORLDS):
        with suppress(*FAILURES, Undecidable):
            values.append((seed, plain(World(setting, seed, Style(undeclared="positive"))(problem.conclusion.args[1]))))
        if len(values) == _WORLDS:
            break
    return repr(values) if len(values) > 1 else ""
