"""The notation leaves something to the reader: the reach of a sum, a range, a norm, a rough figure."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from derive.checking.doubts.case import Doubt
from derive.checking.liberties.testing import WORK, holds, loosely
from derive.checking.roles.context import Link
from derive.checking.roles.posteriors import OTHER_PARAMETERS
from derive.checking.searching.search import decide
from derive.checking.trials.difference import difference
from derive.checking.trials.edits import Evidence, text_of
from derive.checking.trials.posing import Attempt
from derive.checking.trials.questions import Term, ask_relation
from derive.checking.worlds.values import FAILURES
from derive.checking.worlds.world import Budget
from derive.reading.facts import ANY
from derive.reading.names import readable, stem
from derive.reading.tree import ZERO, Node, make
from derive.reading.usage import INDEX_LETTERS

# Letters that books use for a scale, where we take a variance or a rate.
_OTHER_LETTERS = {"normal": ("sigma",), "exponential": ("theta", "beta", "mu"), "gamma": ("theta",)}


ROUGHLY = 0.1  # the relative gap that a rough figure may have
_SUM_REACHES = loosely("this holds if the sum before it takes every term after it", "put its terms in brackets")
# What follows a side in the source, and belongs to it.
_GOES_ON = re.compile(
    r"\s*(?:\$|\\\))\s*(?:\+|(?:\\?%|per ?cent|thousand|[mb]illion|degrees|remainder))"
    r"|\s*(?:\$\$\s*\$\$|\\\]\s*\\\[)\s*[-+]"
)
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
_NUMBERED = re.compile(r"(?:--+|\.\.\.+| )\s*\(\d+\)$")


def cut_short(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """The side goes on with a decimal comma, a unit in words, or more terms outside its formula."""
    span = link.right.span
    if span and (_GOES_ON.match(span.source.text, span.end) or _DECIMAL_COMMA.fullmatch(span.text)):
        yield loosely(
            "this side seems to have a decimal comma, or to go on outside its formula",
            "write it whole, with a decimal point",
        )
    if span and link.right.tree.free and _NUMBERED.search(span.text):
        yield loosely("the last bracket may be the equation's number", r"number it with \tag")


def other_parameters(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """N(m, σ) or N(170, 10) may give a standard deviation, and Exp(θ) a mean."""
    problem = failure.problem
    for name, quantity in problem.quantities.items() if problem else ():
        law = quantity.facts.law
        if (
            not law
            or not problem
            or stem(law.args[-1].name or "?") not in _OTHER_LETTERS.get(law.name, ())
            and (law.name != "normal" or law.args[-1].op != "num")
        ):
            continue
        for meaning, restated in OTHER_PARAMETERS[law.name]:
            other = replace(quantity.facts, law=law.with_args(*law.args[:-1], restated(law.args[-1])))
            changed = replace(problem, quantities=problem.quantities | {name: replace(quantity, facts=other)})
            if decide(changed, Budget(WORK)).status == "holds":
                yield loosely(
                    f"this holds if the last parameter of {readable(name)}'s law is the {meaning}", "say so in the text"
                )


def sum_without_brackets(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """The line before may have meant its sum to take the terms after it."""
    left = link.left.tree
    is_open = link.sign == "=" and _reaching(left) != left
    if is_open and holds(link, ask_relation(link.left.changed(_reaching), "=", link.right)):
        yield _SUM_REACHES


def sign_of_the_first_term(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """In -Σ a_i - b_i the first minus may belong to a_i alone."""
    sides = [term.changed(_signed_inside) for term in (link.left, link.right)]
    is_open = link.sign == "=" and (sides[0].tree, sides[1].tree) != link.sides
    if is_open and holds(link, ask_relation(sides[0], "=", sides[1])):
        yield loosely("this holds if the minus before the sum is of its first term only", "put its terms in brackets")


def _signed_inside(tree: Node) -> Node:
    total = tree.args[0] if tree.op == "neg" else tree
    terms = total.args[0] if tree.op == "neg" and total.op == "sum" else ZERO
    if terms.op != "add" or not _is_bare(terms):
        return tree
    return total.with_args(make("add", make("neg", terms.args[0]), *terms.args[1:]), *total.args[1:])


def _is_bare(terms: Node) -> bool:
    """Whether no bracket opens before the first of some terms."""
    span = terms.args[0].span
    before = span.source.text[max(0, span.start - 40) : span.start] if span else "("
    return not before.rstrip().endswith(("(", "[", r"\{"))


def running_total(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """In 2 + 3 = 5 × 2 = 10 the first sign gives only the number that follows it."""
    first = link.right.tree
    while first.op in ("add", "mul", "dot", "div"):
        first = first.args[0]
    goes_on = link.at + 1 < len(link.statement.signs) and first is not link.right.tree and not link.right.tree.free
    if goes_on and link.sign == "=" and holds(link, ask_relation(link.left, "=", Term.known(first, first.span))):
        yield loosely(
            f"this gives {text_of(first)}, and then goes on with it as a calculator would",
            "start a new equation for the next operation",
        )


def sum_without_brackets_before(link: Link, failure: Attempt) -> Iterator[Doubt]:
    question = failure.question
    premises = tuple(premise.map(_reaching) for premise in question.premises)
    if premises != question.premises and holds(link, lambda flipped: replace(question, premises=premises)):
        yield _SUM_REACHES


def _reaching(tree: Node) -> Node:
    total, later = tree.args[0] if tree.op == "add" else tree, tree.args[1:]
    if tree.op != "add" or total.op != "sum" or any(term.has("sum") for term in later):
        return tree
    return total.with_args(make("add", total.args[0], *later), *total.args[1:])


def unstated_dependence(link: Link, failure: Attempt) -> Iterator[Doubt]:
    slope = failure.problem.conclusion.args[0] if failure.problem else ZERO
    name = next(node.name for node in slope.args[1].walk() if node.name) if slope.op == "diff" else ""
    if name and slope.args[0].has("member") and name not in slope.args[0].free:
        shown = readable(name)
        if not any(map(link.scope.is_settled, slope.args[0].free - INDEX_LETTERS)):
            yield loosely(f"it is not said how this depends on {shown}", f"define its symbols in terms of {shown}")


def series(link: Link, failure: Attempt) -> Iterator[Doubt]:
    left, right = ([node for node in side.walk() if _is_open_series(node)] for side in link.sides)
    if bool(left) != bool(right):
        yield Doubt("unknown-range", "this sum may run to infinity", "give it its limits", Evidence.OUT_OF_REACH)


def _is_open_series(node: Node) -> bool:
    if node.op != "sum" or node.args[3] != ANY:
        return False
    exponents = (part.args[1] for part in node.args[0].walk() if part.op == "pow")
    return any(node.args[1] in exponent.walk() and not exponent.has("member") for exponent in exponents)


def unstated_norm(link: Link, failure: Attempt) -> Iterator[Doubt]:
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


def rough_figure(link: Link, failure: Attempt) -> Iterator[Doubt]:
    world, right = failure.result.world, link.right.tree
    is_round = not any(node.op == "num" and "." in node.name for node in right.walk())
    if link.sign == r"\approx" and is_round and world and failure.problem and failure.view.part == "whole":
        with suppress(*FAILURES):
            exact, rough = (float(world.number(side)) for side in failure.problem.conclusion.args)
            if abs(exact - rough) <= ROUGHLY * abs(exact) and (right.has("pow") or abs(exact - rough) < 1):
                yield loosely("this is close, though it is not the nearest figure", "give more digits")


def other_form(link: Link, failure: Attempt) -> Iterator[Doubt]:
    left, right = link.sides
    if failure.misfits and left.has("pm") != right.has("pm"):
        yield loosely("an interval is not compared with a ± form", "write out both ends")
    if any(node.name == "%" for node in right.walk()) and left.op in ("mul", "dot") and left.args[-1].name == "100":
        yield loosely("it is not clear whether the 100 is what makes this a percentage", "leave it out")
