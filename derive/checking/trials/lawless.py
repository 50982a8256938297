"""Ask about moments without some laws that the text has stated. What holds for any law holds for those."""

from dataclasses import replace

from derive.checking.trials.questions import Question
from derive.reading.facts import Facts, Trait
from derive.reading.scope import Scope
from derive.reading.tree import MOMENTS, NAMED, Node, free_outside

LAWLESS = "its random variables may have any law"
_OF_A_LAW: frozenset[Trait] = frozenset({"normal", "continuous", "unknown law", "special"})


def without_laws(question: Question, scope: Scope) -> Question | None:
    """The question with each variable's kind and domain alone; None if it has no moment, or nothing to leave out.

    A defined name that stands only under moments is taken for random, since it is not written out.
    """
    conclusion = question.conclusion
    if question.premises or not conclusion.has(*MOMENTS) or conclusion.has("diff", "integral", "limit"):
        return None
    averaged = conclusion.free - free_outside(conclusion, *MOMENTS)
    defined = {node.name for node in conclusion.walk() if node.op in NAMED and scope.definitions.find(node)}
    facts = {
        name: lawless(scope.about(name))
        for name in sorted(conclusion.free)
        if _has_law(scope.about(name)) or name in defined & averaged
    }
    return replace(question, facts=(*question.facts, *facts.items())) if facts or defined else None


def observed_data(tree: Node, scope: Scope) -> dict[str, Facts]:
    """The data of each posterior whose moment is asked for, as numbers. Their own law is in terms of the parameter."""
    moments = (node for node in tree.walk() if node.op in MOMENTS and node.args[-1].op == "given")
    return {
        name: replace(lawless(facts), traits=facts.traits - {"random"} | {"constant"})
        for node in moments
        for parameter in node.args[0].free
        if (posterior := scope.about(parameter).law)
        for name in node.args[-1].free & posterior.free
        if (law := (facts := scope.about(name)).law) and parameter in law.free
    }


def _has_law(facts: Facts) -> bool:
    return bool(facts.law or facts.density or facts.mean or facts.variance or facts.covariance)


def lawless(facts: Facts) -> Facts:
    traits: frozenset[Trait] = facts.traits - _OF_A_LAW | {"random"}
    return replace(facts, traits=traits, law=None, density=None, mean=None, variance=None, covariance=None, indices=())
