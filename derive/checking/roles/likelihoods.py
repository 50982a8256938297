"""A formula that the prose calls the likelihood, as that of the sample whose law the text has stated."""

from collections.abc import Iterator

from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import Link
from derive.checking.roles.costs import Costs
from derive.checking.roles.naming import NEW_NAME
from derive.checking.roles.reading import Claim, Define, Reading
from derive.checking.searching.relations import Test
from derive.checking.trials.edits import Evidence
from derive.checking.trials.questions import Term, ask_relation, with_facts
from derive.reading.definitions import is_name
from derive.reading.facts import ANY, Facts
from derive.reading.families import FAMILIES
from derive.reading.names import readable, stem
from derive.reading.scope import Scope
from derive.reading.tree import ONE, Node, function, make, substitute, sym

_INDEX = sym("i'")


def of_the_model(link: Link, costs: Costs) -> Iterator[Reading]:
    """It holds exactly, or but for the terms without a parameter. Failing that, it is most likely a definition."""
    task, (left, right) = link.statement.task, link.sides
    if not (task and task.of_a_sample and task.operation in ("likelihood", "log") and link.first and link.sign == "="):
        return
    if not is_name(left) or link.known or right.has("call", "P", "opaque") or not (found := _sample(right, link.scope)):
        return
    data, facts = found
    assert facts.law
    law = substitute(facts.law, dict.fromkeys(facts.indices[:1], _INDEX))
    density = Node("density", (Node("member", (_INDEX,), data), *law.args), law.name)
    is_log = task.operation == "log"
    ends = (node.args[3] for node in right.walk() if node.op in ("sum", "prod") and node.args[2:3] == (ONE,))
    count = facts.length or next(ends, ANY)
    tree = make("sum" if is_log else "prod", function("log", density) if is_log else density, _INDEX, ONE, count)
    tree = make("neg", tree) if task.negated else tree
    subject = f"the {'log-' * is_log}likelihood of the {FAMILIES[law.name].title} sample {readable(data)}"
    has_other_data = any(node.op == "member" and node.name not in (data, *law.free) for node in right.walk())
    weight = Evidence.OUT_OF_REACH if FAMILIES[law.name].has_variants or has_other_data else Evidence.TYPICAL
    doubts = (Doubt("unclear-role", f"this is not {subject}", "state the model that is meant", weight),)
    parameters = tuple(sorted(law.free & right.free & (left.free if left.args else law.free)))
    for model, test, note in _versions(tree, is_log, count):
        if parameters or test == "holds":
            ask = ask_relation(Term.known(model, None), "=", link.right, test, parameters * (test != "holds"))
            presumed, lessons = ("the observations are independent", note), (Define(left, right),)
            yield Claim(
                NEW_NAME + 1,
                with_facts(ask, {data: _observed(facts)}),
                None,
                link.right.span,
                lessons,
                doubts,
                None,
                subject,
                presumed,
            )


def _versions(exact: Node, is_log: bool, count: Node) -> Iterator[tuple[Node, Test, str]]:
    """What may go by the name: a tree, the kind of test, and what that presumes."""
    yield exact, "holds", ""
    yield exact, "constant" if is_log else "proportional", "what is constant was left out"
    if is_log and count != ANY:
        yield make("div", exact, count), "constant", "it is averaged over the sample"


def _sample(formula: Node, scope: Scope) -> tuple[str, Facts] | None:
    """The one family with a law that a formula is about: the name of its values there, and its facts."""
    letters = {stem(name): name for name in formula.free if name == stem(name) or name.startswith(r"\bar")}
    found = [
        (letter, facts)
        for name, facts in scope.facts.items()
        if facts.law and len(facts.indices) == 1 and not scope.is_distant(name) and facts.law.free & formula.free
        for letter in {name, name.lower()} & letters.keys()
    ]
    return found[0] if len(found) == 1 else None


def _observed(facts: Facts) -> Facts:
    """The values of a sample lie in the support of its law, and are not random."""
    return Facts(length=facts.length, traits=facts.traits & {"integer"}, bounds=facts.bounds, choices=facts.choices)
