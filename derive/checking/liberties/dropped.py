"""A constant term or factor is dropped, on the way to a best value or a distribution."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from derive.checking.doubts.case import Doubt
from derive.checking.liberties.testing import holds, loosely
from derive.checking.roles.constants import is_in_every_part, varying
from derive.checking.roles.context import Link
from derive.checking.searching.relations import Test
from derive.checking.trials.densities import is_density
from derive.checking.trials.edits import text_of
from derive.checking.trials.joint.notation import givens
from derive.checking.trials.posing import Attempt
from derive.checking.trials.questions import ask_relation
from derive.reading.names import readable, stem
from derive.reading.tree import ONE, ZERO, Node, make, sym


def same_best_point(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """max is written for arg max, where it is a fit that is sought."""
    is_fitted = link.left.tree.has("sum", "prod", "call", "fn") or link.right.tree.has("fn")
    if link.sign == "=" and is_fitted and all(side.op in ("max", "min") for side in link.sides):
        best = [
            term.changed(lambda tree: Node("argmax" if tree.op == "max" else "argmin", tree.args, tree.name))
            for term in (link.left, link.right)
        ]
        if holds(link, ask_relation(best[0], "=", best[1])):
            yield loosely("the two have the same best point, but not the same value", "write arg max or arg min")


def flat_prior(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """A density with no condition is dropped, in a text that speaks of a uniform prior."""
    (left, right), question = link.sides, failure.question
    priors = [node for node in left.walk() if is_density(node) and not givens(node) and node not in right.walk()]
    if priors and "flat prior" in link.scope.usage.topics:
        flat = replace(question, conclusion=question.conclusion.map(partial(_without, priors)))
        if holds(link, lambda flipped: flat):
            yield loosely(f"this holds if {text_of(priors[0])} is constant", "write it as a constant first")


def _without(factors: list[Node], tree: Node) -> Node:
    return ONE if tree in factors else tree.map(partial(_without, factors))


def constant_dropped(link: Link, failure: Attempt) -> Iterator[Doubt]:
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
        if holds(link, exact if link.sign == "=" else ask_relation(best[0], "=", best[1])):
            yield loosely(f"this holds up to terms without {readable(names[0])}", "write + const")
            return


def _may_be_an_objective(head: Node) -> bool:
    named = head.args[0] if head.op == "neg" else head
    return (
        named.name in ("log", "ln") or named.op in ("sym", "call") and stem(named.name) in ("ell", "l", "L", "J", "Q")
    )


def factor_dropped(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """On the way to "= 0", or after ∝."""
    ends_in_zero = (
        link.terms[-1].readable == ZERO and link.right is not link.terms[-1] and link.statement.signs[-1].text == "="
    )
    head, (left, right) = link.chain.head.readable, link.sides
    if link.sign != "=" or link.first or not (ends_in_zero or link.chain.is_proportional):
        return
    for names in [tuple(sorted(right.free))] if ends_in_zero else varying(head, link.sides, link.scope)[:1]:
        if right.size < left.size and holds(link, ask_relation(link.left, "=", link.right, "proportional", names)):
            yield loosely("this holds up to a constant factor", "write ∝, or keep the factor")


def absorbed(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """A C or Z that both sides have may change from one to the other."""
    ends = [[_last_term(side) for side in link.sides], [_divisor(side) for side in link.sides]]
    tests: tuple[Test, Test] = "constant", "proportional"
    for (old, new), test in zip(ends, tests, strict=True):
        if (
            old == new
            and old.op == "sym"
            and stem(old.name) in ("C", "Z")
            and not link.scope.definitions.has_value(old.name)
        ):
            groups = varying(link.chain.head.readable, link.sides, link.scope)
            asks = (ask_relation(link.left, "=", link.right, test, names) for names in groups if old.name not in names)
            if any(holds(link, ask) for ask in asks):
                yield loosely(
                    f"this holds if {readable(old.name)} absorbs a constant", "give the new constant another name"
                )


def _last_term(side: Node) -> Node:
    return side.args[-1] if side.op == "add" else ZERO


def _divisor(side: Node) -> Node:
    first = side.args[0] if side.op == "mul" else side
    return first.args[1] if first.op == "div" else ONE


def kernel_only(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """A posterior or a likelihood loses whole factors that are free of its variable."""
    head, (left, right) = link.chain.head.readable, link.sides
    if link.sign != "=" or link.first or head is None or head.op != "call" or not left.ops - right.ops:
        return
    for names in varying(head, link.sides, link.scope)[:1] if givens(head) or stem(head.name) == "L" else ():
        in_own, in_all = (
            ask_relation(link.left, "=", link.right, "proportional", group)
            for group in (names, tuple(sorted(left.free)))
        )
        if holds(link, in_own) and not holds(link, in_all):  # a plain number is more likely a slip
            yield loosely("this holds up to a constant factor", "write ∝, or keep the factor")
