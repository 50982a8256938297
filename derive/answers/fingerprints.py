"""Numerical fingerprints, which shortlist the solutions that an answer may match without a trial of each.

A formula is evaluated at one fixed point, with every array taken as a number and all members of a family equal.
Equal formulas nearly always agree there. They may not if only a declared fact, or an operation with no rule here,
makes them equal. So a fingerprint only selects pairs for a trial, and is no evidence in itself.
"""

from collections.abc import Callable
from contextlib import suppress
from math import prod
from zlib import crc32

from flint import arb

from derive.answers.values import AnswerValue, last_place
from derive.reading.blocks import ReadError
from derive.reading.functions import FUNCTIONS
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import stem
from derive.reading.scope import Scope
from derive.reading.tree import Node, Op, substitute

Fingerprint = list[arb]  # the ball of an undefined value overlaps every other

_RULES: dict[Op, Callable[..., arb]] = {
    "add": lambda *terms: sum(terms, arb(0)),
    "mul": lambda *factors: prod(factors, start=arb(1)),
    "dot": lambda left, right: left * right,
    "div": lambda top, bottom: top / bottom,
    "pow": pow,
    "neg": lambda operand: -operand,
    "transpose": lambda operand: operand,
    "inverse": lambda operand: 1 / operand,
    "eye": lambda *sizes: arb(1),
    "any": lambda: _number_for("n"),
    "sum": lambda body, index, low, high, *condition: body * (high - low + 1),
    "prod": lambda body, index, low, high, *condition: body ** (high - low + 1),
}


def fingerprint(value: AnswerValue, scope: Scope) -> Fingerprint:
    """The values of an answer's readable terms, both as written and with the scope's definitions substituted."""
    found: Fingerprint = []
    for term in value.terms.values():
        with suppress(ReadError, RecursionError):
            rounding = arb(0, last_place(term.tree) or 0)
            found += (_at_the_point(tree) + rounding for tree in {term.tree, Unfolder(scope)(term.tree)})
    return found


def agree(first: Fingerprint, second: Fingerprint) -> bool:
    return any(one.overlaps(other) for one in first for other in second)


def _at_the_point(tree: Node) -> arb:
    if tree.op == "num":
        return arb(tree.name)
    if tree.op in ("sym", "member"):
        letter = stem(tree.name).lower()
        return _number_for("n" if letter == "m" else letter)  # either may count the terms of a sum with open limits
    if tree.op == "at":
        return _at_the_point(substitute(tree.args[0], {tree.args[1]: tree.args[2]}))
    args = [_at_the_point(arg) for arg in tree.args]
    if (tree.op, tree.name) == ("sum", "count"):
        return _RULES["sum"](arb(1), *args[1:])
    if tree.op == "fn" and tree.name in FUNCTIONS and FUNCTIONS[tree.name].arity == len(args):
        return FUNCTIONS[tree.name].ball(*args)
    if tree.op in _RULES:
        return _RULES[tree.op](*args)
    return sum((arg * _number_for(f"{tree.op} {at}") for at, arg in enumerate(args)), _number_for(tree.op))


def _number_for(name: str) -> arb:
    """An arbitrary number between 0 and 1, where most formulas in probabilities and scales are defined."""
    return arb(crc32(name.encode())) / 2**32
