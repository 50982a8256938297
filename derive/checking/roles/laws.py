"""A line that looks like the definition of a density or an entropy may be a law of probability, or the stated model."""

from collections.abc import Iterator

from derive.checking.roles.context import Link
from derive.checking.roles.costs import Costs
from derive.checking.roles.naming import NEW_NAME, new_definition
from derive.checking.roles.reading import Claim, Define, Reading, Stipulation
from derive.checking.trials.densities import is_density, with_models
from derive.checking.trials.joint.measures import is_information
from derive.checking.trials.questions import ask_relation
from derive.reading.scope import Scope
from derive.reading.tree import MOMENTS, Node


def of_probability(link: Link, costs: Costs) -> Iterator[Reading]:
    left, right = link.sides
    subject = left.args[0] if left.op == "fn" and left.name in ("log", "ln") else left
    if not link.first or link.sign != "=" or not _is_about_a_law(subject):
        return
    ask = ask_relation(link.left, link.sign, link.right)
    is_general = right.has(*MOMENTS) or any(map(_is_about_a_law, right.walk()))
    is_modelled = not is_general and with_models(ask(frozenset()), link.scope) is not None
    if (definition := new_definition(link)) and (is_general or is_modelled):
        # A text is free to define a density as it likes, but an entropy has one meaning.
        in_kind = (
            is_general and subject.op == "call" and is_information(subject) and "information" in link.scope.usage.topics
        )
        cost = NEW_NAME + (2 if (in_kind or _has_information(right)) and not link.cue.stipulates else 3)
        yield Claim(cost, ask, link.left.span, link.right.span, (definition,))
    elif not (is_general or is_modelled or link.known) and right.free and _is_open_mass(left, link.scope):
        yield Stipulation(NEW_NAME, "a definition", (Define(left, right),))


def _is_about_a_law(node: Node) -> bool:
    return is_density(node) or node.op == "call" and is_information(node)


def _has_information(side: Node) -> bool:
    return any(node.op == "call" and is_information(node) for node in side.walk())


def _is_open_mass(node: Node, scope: Scope) -> bool:
    """Whether it is P(X = k) for an X whose law has not been stated."""
    if node.op != "P" or node.args[0].name != "=" or node.args[0].args[0].op not in ("sym", "member"):
        return False
    return not any(scope.about(name).law or scope.definitions.has_value(name) for name in node.free)
