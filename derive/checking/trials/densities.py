"""A density that is written p(...), as that of the law which the text gives its variable."""

from collections.abc import Sequence

from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.facts import ANY, Facts
from derive.reading.names import light, stem
from derive.reading.scope import Scope
from derive.reading.tree import ONE, Node, free_in, fresh, make, substitute

_LETTERS = DENSITY_LETTERS - {"q"} | {"f", "pi"}


def model_densities(trees: Sequence[Node], scope: Scope) -> dict[Node, Node]:
    """For each such call that stands on one side of a step only, the density of the stated law."""
    sides = [*trees[0].args, *trees[1:]]
    calls = [dict.fromkeys(node for node in side.walk() if node.op == "call") for side in sides if side.has("call")]
    lone = (call for found in calls for call in found if sum(call in other for other in calls) == 1)
    return {call: density for call in lone if (density := _density(call, scope))}


def _density(call: Node, scope: Scope) -> Node | None:
    point, *rest = call.args
    if stem(call.name) not in _LETTERS or rest and rest[0].op != "given":
        return None
    variable, value = point.args if point.op == "rel" and point.name == "=" else (point, point)
    if variable.op not in ("sym", "member"):
        return None
    names = (variable.name, light(variable.name), light(variable.name).upper())
    facts = next((facts for facts in map(scope.about, names) if facts.law), None)
    if not facts or not facts.law or not _is_conditioned_rightly(facts, free_in(rest), variable.name, scope):
        return None
    if variable.op == "member" or not facts.indices:
        law = substitute(facts.law, dict(zip(facts.indices, variable.args, strict=False)))
        return Node("density", (value, *law.args), law.name, call.span)
    index = fresh("i", free_in([call]))  # the whole sample
    law = substitute(facts.law, {facts.indices[0]: index})
    each = Node("density", (Node("member", (index,), light(variable.name)), *law.args), law.name)
    return make("prod", each, index, ONE, facts.length or ANY).placed(call.span)


def _is_conditioned_rightly(facts: Facts, given: frozenset[str], name: str, scope: Scope) -> bool:
    """It must be given the random parameters of its law, and nothing whose own law depends on it."""
    assert facts.law
    parents = {parent for parent in facts.law.free if scope.about(parent).law}
    laws = [law for other in given if (law := scope.about(other).law)]
    return parents <= given and name not in free_in(laws)
