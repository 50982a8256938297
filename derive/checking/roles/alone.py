"""A step as plain algebra: with the kind of each name, and no formula, law or condition for any.

What holds for all values of a kind holds for the values that the text gives.
"""

from collections.abc import Iterator
from functools import partial

from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import Link
from derive.checking.roles.costs import Costs
from derive.checking.roles.reading import Claim, Reading, Search
from derive.checking.trials.dependence import names_behind, tied_to_its_variable
from derive.checking.trials.lawless import lawless
from derive.checking.trials.posing import FORGOTTEN, shapes_of_defined
from derive.checking.trials.questions import SIGNS, ask_relation
from derive.reading.meaning.conventions import usual_meaning
from derive.reading.names import bold_and_light, estimated
from derive.reading.scope import NO_FACTS, Scope
from derive.reading.tree import MOMENTS, NAMED, Node, free_in, free_outside, relation
from derive.reading.usage import INDEX_LETTERS


def as_plain_algebra(link: Link, costs: Costs) -> Iterator[Reading]:
    """The step holds by itself. In a long text, what was said earlier may be stale, misread or too dear to use."""
    if link.sign in SIGNS and link.sign != r"\ne" and not link.first:
        yield Search(costs.identity, partial(_claims, link, costs.identity))


def _claims(link: Link, cost: int) -> Iterator[Claim]:
    (left, right), scope = link.sides, link.scope
    known = {*left.free, *INDEX_LETTERS, *scope.usage.counts}
    gained = (node for node in right.walk() if node.op in NAMED and node.name in right.free - known)
    if not all(usual_meaning(node, scope) for node in gained):
        return
    if plain := _kinds_only(relation(left, "=", right), scope):
        ask = ask_relation(link.left, link.sign, link.right)
        doubt = Doubt("needs-definition", "this fails as plain algebra", "state the fact that it uses")
        is_stale = any(scope.is_distant(name) and scope.is_declared(name) for name in left.free | right.free)
        yield Claim(
            cost, ask, link.left.span, link.right.span, (), (doubt,), presumed=(FORGOTTEN,) * is_stale, scope=plain
        )


def _kinds_only(conclusion: Node, scope: Scope) -> Scope | None:
    """A scope with just the kinds of the step's names; None if a definition ties one to a variable of the step."""
    names = {twin for name in conclusion.free for twin in (*bold_and_light(name), estimated(name))}
    names |= {size for name in names for size in scope.about(name).names}
    near = {name for name in names if not scope.is_distant(name)}
    defined = [node for node in dict.fromkeys(conclusion.walk()) if node.op in NAMED and scope.definitions.find(node)]
    if any(tied_to_its_variable(node, scope) for node in conclusion.walk() if node.op == "diff" or node.bound):
        return None
    if any(usual_meaning(node, Scope(usage=scope.usage)) for node in defined):
        return None  # without its definition, a bar or a σ would get its customary meaning
    stated = {name: found for name in sorted(near) if (found := scope.about(name)) is not NO_FACTS}
    stated |= shapes_of_defined([node for node in defined if node.name in near], scope)
    facts = {name: lawless(found) if "random" in found.traits else found for name, found in stated.items()}
    averaged = free_in(node for node in conclusion.walk() if node.op in MOMENTS)
    outside = free_outside(conclusion, *MOMENTS)
    behind = {node.name: names_behind(node, scope) for node in defined if node.name in averaged}
    for name in sorted(behind):  # a formula may make it random
        if name not in outside or any("random" in scope.about(other).traits for other in behind[name]):
            facts[name] = lawless(facts.get(name, NO_FACTS))
    return Scope(facts, usage=scope.usage, active=scope.active)
