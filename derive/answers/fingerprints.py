"""A quick test that two answers cannot match, for the search that holds each answer against every other problem.

Two rational functions that agree on an interval, or on all large integers, agree everywhere. So if they differ at one
point, no trial can confirm them, unless the solutions tie the values of their names in some other way.
"""

from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from flint import arb

from derive.answers.results import Candidate
from derive.answers.solutions import ExpectedAnswer
from derive.answers.values import AnswerValue, last_place, value_of
from derive.checking.trials.rounding import has_decimals
from derive.checking.worlds.evaluate import setting_of
from derive.checking.worlds.values import FAILURES
from derive.checking.worlds.world import World
from derive.reading.blocks import ReadError
from derive.reading.facts import Facts
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import stem
from derive.reading.scope import Scope
from derive.reading.tree import ZERO, Node, literal, make, num

_NAMES = ("sym", "member")
_RATIONAL = frozenset({*_NAMES, "num", "add", "neg", "mul", "div", "pow"})
_CONSTANTS = frozenset({"e", "pi", "I"})  # a variable in one document may be a constant in the other
_LOOSE_TRAITS = frozenset({"real", "integer", "nonzero", "arbitrary", "parameter", "constant", "described"})


class Fingerprint(NamedTuple):
    value: arb  # at a point where all the spellings, estimates and members of a letter are one number
    letters: frozenset[str]
    tied: frozenset[str] = frozenset()  # of an expected answer: the letters that its problem does not leave free

    def rules_out(self, given: "Fingerprint") -> bool:
        """Whether a submission's answer surely does not match this expected one."""
        return self.tied.isdisjoint(given.letters | self.letters) and not self.value.overlaps(given.value)


def of_result(result: Candidate, scope: Scope) -> Fingerprint | None:
    """None unless the result ends in a rational function, and that is its value whatever the problem asks."""
    value = value_of(result, scope)
    is_chain = all(sign.text in ("=", r"\approx") for sign in result.signs)
    return _of_value(value, scope) if is_chain and result.sides[-1].written != ZERO else None


def of_expected(expected: ExpectedAnswer) -> Fingerprint | None:
    """None unless the expected answer is a rational function."""
    scope, definitions = expected.scope, expected.scope.definitions
    tied = [name for name in (*scope.facts, *scope.later) if _ties_values(scope.about(name))]
    tied += (name for each in definitions for name in each.name.free)
    tied += (name for each in definitions.conditions for name in each.tree.free)
    found = None if expected.value.is_equation else _of_value(expected.value, scope)
    return found and found._replace(tied=frozenset(map(_letter, tied)))


def _ties_values(facts: Facts) -> bool:
    is_finite = facts.choices or "integer" in facts.traits and facts.bounds[1:]
    return bool(is_finite or facts.law or facts.length or facts.traits - _LOOSE_TRAITS)


def _of_value(value: AnswerValue, scope: Scope) -> Fingerprint | None:
    if value.terms.keys() != {"="} or value.proportional:
        return None
    with suppress(ReadError, RecursionError, *FAILURES):
        tree, other_readings = value.terms["="].read(frozenset())
        unit = last_place(tree) or 0  # a lone decimal stands for the numbers that round to it
        is_plain = not other_readings and _is_rational(tree) and (unit or not has_decimals(tree))
        if is_plain and Unfolder(scope)(tree) == tree:
            number = _at_the_point(tree)
            found = World(setting_of([number], {}), 0).number(number)
            return Fingerprint(found + arb(0, unit), frozenset(map(_letter, tree.free)))
    return None


def _is_rational(tree: Node) -> bool:
    exponents = (literal(node.args[1]) for node in tree.walk() if node.op == "pow")
    has_whole_powers = all(each is not None and each.denominator == 1 for each in exponents)
    return tree.ops <= _RATIONAL and has_whole_powers and _CONSTANTS.isdisjoint(map(stem, tree.free))


def _at_the_point(tree: Node) -> Node:
    if tree.op in _NAMES:
        return make("div", num(crc32(_letter(tree.name).encode())), num(2**32))
    return tree.map(_at_the_point)


def _letter(name: str) -> str:
    return stem(name).lower()
