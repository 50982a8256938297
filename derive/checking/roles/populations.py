"""A variable that the text treats as one with its sample, or with the density that a step sums against."""

from collections.abc import Iterator
from dataclasses import replace

from derive.checking.doubts.case import Doubt
from derive.checking.roles.citing import ask_citing
from derive.checking.roles.context import EQUALS, Link
from derive.checking.roles.costs import Costs
from derive.checking.roles.reading import Claim, Reading
from derive.checking.trials.difference import difference
from derive.checking.trials.edits import Evidence
from derive.checking.trials.questions import ask_relation, with_facts
from derive.reading.definitions import Definition, Reliability
from derive.reading.facts import Facts, merged
from derive.reading.families import FAMILIES
from derive.reading.names import readable
from derive.reading.prose.laws import law_facts
from derive.reading.tree import MOMENTS, Node, free_in, fresh, substitute, sym
from derive.reading.usage import INDEX_LETTERS

_RANDOM = Facts(traits=frozenset({"random"}))


def under_its_density(link: Link, costs: Costs) -> Iterator[Reading]:
    """The moments of x are those of the law that the step sums or integrates x against, if the text gives x none."""
    if link.sign not in EQUALS or not any(side.has("density") for side in link.sides):
        return
    densities = {found for side in link.sides for found in _summed_densities(side)}
    if len(densities) != 1:
        return
    (density,) = densities
    variable, *parameters = density.args
    moments = [node for side in link.sides for node in side.walk() if node.op in MOMENTS and variable.name in node.free]
    known, law = link.scope.about(variable.name), law_facts(density.name, parameters)
    if not moments or not law or known.law and not link.scope.is_distant(variable.name):
        return
    drawn = fresh(variable.name, free_in(link.sides) | {variable.name})
    facts = merged(law, replace(_RANDOM, shape=known.shape))

    def renamed(node: Node) -> Node:
        return substitute(node, {variable: drawn}) if node.op in MOMENTS else node.map(renamed)

    ask = with_facts(
        ask_relation(link.left.changed(renamed), link.sign, link.right.changed(renamed)), {drawn.name: facts}
    )
    said = f"{readable(variable.name)} has the {FAMILIES[density.name].title} law that is written out"
    doubt = Doubt("unknown-law", f"this fails even if {said}", f"state the law of {readable(variable.name)}")
    yield Claim(costs.identity, ask, link.left.span, link.right.span, doubts=(doubt,), presumed=(said,))


def _summed_densities(side: Node) -> Iterator[Node]:
    for total in (node for node in side.walk() if node.op in ("sum", "integral", "over") and node.has("density")):
        body, variable = total.args[:2]
        for node in body.args if body.op in ("mul", "dot") else ():
            if node.op == "density" and node.args[0] == variable and variable.name not in free_in(node.args[1:]):
                yield node


def by_the_other_form(link: Link, costs: Costs) -> Iterator[Reading]:
    """A model that was stated for the members of a sample is used for the variable, or the other way round."""
    if link.sign not in EQUALS or link.first and not link.statement.display:
        return
    sides = difference(*link.sides)
    written = {node for side in sides for node in side.walk() if node.op in ("sym", "member")}
    lone = (node for node in written if not all(node.name in side.free for side in sides))
    open_ = sorted((node for node in lone if not link.scope.definitions.find(node)), key=repr)
    for rule in filter(None, (_restated(node, written, link) for node in open_)):
        said = f"the earlier equation for {readable(rule.name.name)} holds with and without the index"
        doubt = Doubt("distant-fact", f"this fails even if {said}", "", Evidence.OUT_OF_REACH, rule.source)
        varying = sorted(rule.body.free & link.scope.usage.indexed) if rule.name.op == "sym" else []
        bare = (name for name in varying if sym(name) in rule.body.walk())
        ask = with_facts(ask_citing(link, [rule]), {name: merged(link.scope.about(name), _RANDOM) for name in bare})
        yield Claim(costs.identity + 1, ask, link.left.span, link.right.span, doubts=(doubt,), presumed=(said,))
        return


def _restated(name: Node, written: set[Node], link: Link) -> Definition | None:
    """The definition of X_i for a bare X or that of X for X_i, if the step has all its names in that other form."""
    index = name.args[0] if name.op == "member" else sym("i")
    other = sym(name.name) if name.op == "member" else Node("member", (index,), name.name)
    found = link.scope.definitions.find(other) if index.name in INDEX_LETTERS and not name.args[1:] else None
    body = found.apply(other) if found and found.reliability is Reliability.STATED else None
    if not found or not body or body.bound or link.scope.is_distant(name.name):
        return None

    def changed(node: Node) -> Node:
        if node.op == "member":
            return sym(node.name) if node.args == (index,) and name.op == "sym" else node
        indexed = Node("member", (index,), node.name)
        return indexed if node.op == "sym" and name.op == "member" and indexed in written else node.map(changed)

    body = changed(body)
    has_names = all(node in written for node in body.walk() if node.op in ("sym", "member") and node != index)
    return Definition(name, body, body, source=found.source) if has_names and body.free else None
