"""Liberties that authors take and readers forgive. A step that one of them explains is undecided, and not wrong."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

from derive.checking.doubts.case import Doubt
from derive.checking.roles.constants import is_in_every_part, varying
from derive.checking.roles.context import Link
from derive.checking.roles.forms import is_computed
from derive.checking.trials.densities import is_density
from derive.checking.trials.difference import difference
from derive.checking.trials.edits import Evidence, text_of
from derive.checking.trials.joint.notation import givens
from derive.checking.trials.posing import Attempt
from derive.checking.trials.questions import Ask, ask_relation
from derive.checking.trials.trial import Effort, Trial
from derive.checking.worlds.values import FAILURES
from derive.checking.worlds.world import Budget
from derive.reading.blocks import ReadError
from derive.reading.definitions import is_name
from derive.reading.facts import ANY
from derive.reading.names import readable, stem
from derive.reading.prose.cues import is_inexact
from derive.reading.tree import MOMENTS, ONE, ZERO, Node, arguments, function, make, sym
from derive.reading.usage import INDEX_LETTERS

WORK = 20_000
ROUGHLY = 0.1  # the relative gap that a rough figure may have


def liberties(link: Link, failure: Attempt) -> Iterator[Doubt]:
    for rule in _RULES if not failure.question.premises else _IN_SOLVING:
        with suppress(ReadError):
            yield from rule(link, failure)


def _holds(link: Link, ask: Ask) -> bool:
    return Trial(ask, link.scope, Budget(WORK), effort=Effort.GLANCE).confirmation is not None


def _loosely(message: str, remedy: str) -> Doubt:
    return Doubt("ambiguous", message, remedy, Evidence.OUT_OF_REACH)


_SUM_REACHES = _loosely("this holds if the sum before it takes every term after it", "put its terms in brackets")


def _announced(link: Link, failure: Attempt) -> Iterator[Doubt]:
    remark = " ".join(link.statement.remarks.get(at, "") for at in (link.at, link.at + 1)).lower()
    if "log" in remark and _holds(link, ask_relation(link.left.changed(partial(function, "log")), "=", link.right)):
        yield _loosely("this is the logarithm of the line before", "start a new chain for the logarithm")
    if link.cue.inexact or is_inexact(remark):
        scaled = ask_relation(link.left, "=", link.right, "proportional", tuple(sorted(link.right.tree.free)))
        weight = Evidence.OUT_OF_REACH if link.sign == "=" and _holds(link, scaled) else Evidence.TYPICAL
        yield Doubt("ambiguous", "the words before say that this is not exact", "write + const, ∝ or ≈", weight)
    if link.cue.cites_property:
        yield Doubt("unread-statement", "this may rest on a property named before it", "say which symbol has it")


def _stands_alone(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """An equation that opens a display may be another model, case or condition. Only a near miss shows it is not."""
    left, statement = link.left.tree, link.statement
    if not link.first or link.arrow or is_computed(left) or statement.task or not (left.free and failure.problem):
        return
    is_open = link.cue.qualified and not all(map(link.scope.is_settled, left.free | link.right.tree.free))
    if not statement.adjacent and (is_open or link.cue.described and is_name(left) and link.right.tree.free):
        message = "this is no identity, but the words before may make it a definition, a condition or a special case"
        yield Doubt("unclear-role", message, 'if they do, put "define" or "assume" before it', Evidence.PLAUSIBLE)
    elif (
        link.known
        and is_name(left)
        and not _is_alike(link.known.latest, link.right.tree)
        and link.cue.role != "conclude"
    ):
        message = f"this is another formula for {text_of(left)} than the one before"
        remedy = "if that is meant, give it another name or write :="
        yield Doubt("unclear-role", message, remedy, Evidence.PLAUSIBLE, link.known.source)


def _is_alike(old: Node, new: Node) -> bool:
    """Whether a formula may have been worked out from another: it has no new kind of function or power."""
    kinds = [{node.name or node.op for node in tree.walk() if node.op in ("fn", "pow")} for tree in (old, new)]
    return kinds[1] <= kinds[0] or old.has("diff", "call", *MOMENTS)


def _same_best_point(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """max is written for arg max, where it is a fit that is sought."""
    is_fitted = link.left.tree.has("sum", "prod", "call", "fn") or link.right.tree.has("fn")
    if link.sign == "=" and is_fitted and all(side.op in ("max", "min") for side in link.sides):
        best = [
            term.changed(lambda tree: Node("argmax" if tree.op == "max" else "argmin", tree.args, tree.name))
            for term in (link.left, link.right)
        ]
        if _holds(link, ask_relation(best[0], "=", best[1])):
            yield _loosely("the two have the same best point, but not the same value", "write arg max or arg min")


def _flat_prior(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """A density with no condition is dropped, in a text that speaks of a uniform prior."""
    (left, right), question = link.sides, failure.question
    priors = [node for node in left.walk() if is_density(node) and not givens(node) and node not in right.walk()]
    if priors and "flat prior" in link.scope.usage.topics:
        flat = replace(question, conclusion=question.conclusion.map(partial(_without, priors)))
        if _holds(link, lambda flipped: flat):
            yield _loosely(f"this holds if {text_of(priors[0])} is constant", "write it as a constant first")


def _without(factors: list[Node], tree: Node) -> Node:
    return ONE if tree in factors else tree.map(partial(_without, factors))


def _next_equation(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """After "0 =", a row may be the next equation, with a factor cancelled."""
    if not link.first and link.sign == "=" and link.chain.head.readable == ZERO and link.right.tree.free:
        message = "this does not equal the line before, though both may be zero together"
        yield Doubt("ambiguous", message, "write ⇒ 0 = before it", Evidence.TYPICAL)


def _variant(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """An earlier formula is copied with nothing changed but a sign or a factor. A derivation would have done more."""
    known = link.known
    if (
        not (link.first and link.sign == "=" and known and known.name == link.left.tree and known.body.free)
        or link.arrow
    ):
        return
    if any(_is_scaled_copy(*difference(old, link.right.tree)) for old in (known.body, known.latest)):
        message = f"this is the earlier formula for {text_of(known.name)} with another sign or number"
        remedy = "if that is meant, give it another name or write :="
        yield Doubt("ambiguous", message, remedy, Evidence.OUT_OF_REACH, known.source)


def _is_scaled_copy(old: Node, new: Node) -> bool:
    def factors(node: Node) -> list[Node]:
        if node.op in ("neg", "mul", "dot") or node.op == "div" and _is_plain_factor(node.args[1]):
            return [factor for arg in node.args for factor in factors(arg)]
        return [] if _is_plain_factor(node) else [node]

    return old != new and factors(old) == factors(new)


def _is_plain_factor(node: Node) -> bool:
    """A number, or a count such as n - 1."""
    return node.free <= {"n", "N", "m", "M"} and not node.has("pow", "fn", "call", "member")


def _in_other_parameters(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """f(τ) after f(σ), where τ is defined by σ, is the same function in other terms."""
    known, left, definitions = link.known, link.left.tree, link.scope.definitions
    if link.first and known and left.op == "call":
        for new in (arg for arg in arguments(left) if arg not in arguments(known.name)):
            if (found := definitions.find(new)) and found.body.free & known.name.free:
                yield _loosely(f"this may give {readable(left.name)} anew, in terms of {text_of(new)}", "write :=")


def _constant_dropped(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """In a log-likelihood, once every term that is left involves the parameter."""
    (left, right), head = link.sides, link.chain.head.readable
    is_logarithm = any(node.name in ("log", "ln") for node in left.walk()) and left.has("add")
    if link.sign not in ("=", r"\propto") or not is_logarithm or link.first and left.op != "add":
        return
    if head is None or head.has("diff") or not _may_be_an_objective(head):
        return
    for names in (names for names in varying(head, link.sides, link.scope) if is_in_every_part(names, right, False)):
        best = [term.changed(lambda tree: make("argmax", tree, sym(names[0]))) for term in (link.left, link.right)]  # noqa: B023
        exact = ask_relation(link.left, "=", link.right, "constant", names)
        if _holds(link, exact if link.sign == "=" else ask_relation(best[0], "=", best[1])):
            yield _loosely(f"this holds up to terms without {readable(names[0])}", "write + const")
            return


def _may_be_an_objective(head: Node) -> bool:
    named = head.args[0] if head.op == "neg" else head
    return (
        named.name in ("log", "ln") or named.op in ("sym", "call") and stem(named.name) in ("ell", "l", "L", "J", "Q")
    )


def _factor_dropped(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """On the way to "= 0", or after ∝."""
    ends_in_zero = (
        link.terms[-1].readable == ZERO and link.right is not link.terms[-1] and link.statement.signs[-1].text == "="
    )
    head, (left, right) = link.chain.head.readable, link.sides
    if link.sign != "=" or link.first or not (ends_in_zero or link.chain.is_proportional):
        return
    for names in [tuple(sorted(right.free))] if ends_in_zero else varying(head, link.sides, link.scope)[:1]:
        if right.size < left.size and _holds(link, ask_relation(link.left, "=", link.right, "proportional", names)):
            yield _loosely("this holds up to a constant factor", "write ∝, or keep the factor")


def _sum_without_brackets(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """The line before may have meant its sum to take the terms after it."""
    left = link.left.tree
    is_open = link.sign == "=" and _reaching(left) != left
    if is_open and _holds(link, ask_relation(link.left.changed(_reaching), "=", link.right)):
        yield _SUM_REACHES


def _sum_without_brackets_before(link: Link, failure: Attempt) -> Iterator[Doubt]:
    question = failure.question
    premises = tuple(premise.map(_reaching) for premise in question.premises)
    if premises != question.premises and _holds(link, lambda flipped: replace(question, premises=premises)):
        yield _SUM_REACHES


def _reaching(tree: Node) -> Node:
    total, later = tree.args[0] if tree.op == "add" else tree, tree.args[1:]
    if tree.op != "add" or total.op != "sum" or any(term.has("sum") for term in later):
        return tree
    return total.with_args(make("add", total.args[0], *later), *total.args[1:])


def _unstated_dependence(link: Link, failure: Attempt) -> Iterator[Doubt]:
    slope = failure.problem.conclusion.args[0] if failure.problem else ZERO
    name = next(node.name for node in slope.args[1].walk() if node.name) if slope.op == "diff" else ""
    if name and slope.args[0].has("member") and name not in slope.args[0].free:
        shown = readable(name)
        if not any(map(link.scope.is_settled, slope.args[0].free - INDEX_LETTERS)):
            yield _loosely(f"it is not said how this depends on {shown}", f"define its symbols in terms of {shown}")


def _series(link: Link, failure: Attempt) -> Iterator[Doubt]:
    left, right = ([node for node in side.walk() if _is_open_series(node)] for side in link.sides)
    if bool(left) != bool(right):
        yield Doubt("unknown-range", "this sum may run to infinity", "give it its limits", Evidence.OUT_OF_REACH)


def _is_open_series(node: Node) -> bool:
    if node.op != "sum" or node.args[3] != ANY:
        return False
    exponents = (part.args[1] for part in node.args[0].walk() if part.op == "pow")
    return any(node.args[1] in exponent.walk() and not exponent.has("member") for exponent in exponents)


def _unstated_norm(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """Q'Q or a squared length is gone, which no slip of the pen brings about."""
    before, after = difference(*link.sides)
    for factor in sorted(_squared(before) - _squared(link.right.tree), key=repr):
        is_shorter = after.size < before.size and factor.op in ("sym", "member")
        if (
            is_shorter
            and failure.problem
            and not before.has("inverse")
            and not link.scope.is_settled(factor.name)
            and not link.scope.definitions.find(factor)
        ):
            shown = text_of(factor, readable(factor.name))
            message = f"this may rest on {shown} being orthonormal or of unit length, or on an equation in it"
            yield Doubt("needs-assumption", message, "state that before this step")


def _squared(tree: Node) -> set[Node]:
    """Each M that stands as M'M, or under a norm."""
    pairs = (pair for node in tree.walk() if node.op == "mul" for pair in pairwise(node.args))
    grams = {right for left, right in pairs if left == make("transpose", right)}
    return grams | {node.args[0] for node in tree.walk() if node.op == "fn" and node.name == "norm"}


def _rough_figure(link: Link, failure: Attempt) -> Iterator[Doubt]:
    world, right = failure.result.world, link.right.tree
    is_round = not any(node.op == "num" and "." in node.name for node in right.walk())
    if link.sign == r"\approx" and is_round and world and failure.problem and failure.view.part == "whole":
        with suppress(*FAILURES):
            exact, rough = (float(world.number(side)) for side in failure.problem.conclusion.args)
            if abs(exact - rough) <= ROUGHLY * abs(exact) and (right.has("pow") or abs(exact - rough) < 1):
                yield _loosely("this is close, though it is not the nearest figure", "give more digits")


def _other_form(link: Link, failure: Attempt) -> Iterator[Doubt]:
    left, right = link.sides
    if failure.misfits and left.has("pm") != right.has("pm"):
        yield _loosely("an interval is not compared with a ± form", "write out both ends")
    if any(node.name == "%" for node in right.walk()) and left.op in ("mul", "dot") and left.args[-1].name == "100":
        yield _loosely("it is not clear whether the 100 is what makes this a percentage", "leave it out")


_RULES: tuple[Callable[[Link, Attempt], Iterator[Doubt]], ...] = (
    _announced,
    _variant,
    _stands_alone,
    _same_best_point,
    _flat_prior,
    _next_equation,
    _in_other_parameters,
    _series,
    _other_form,
    _rough_figure,
    _unstated_norm,
    _unstated_dependence,
    _sum_without_brackets,
    _constant_dropped,
    _factor_dropped,
)
_IN_SOLVING = (_announced, _sum_without_brackets_before)
