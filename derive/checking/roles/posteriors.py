"""A named law as the end of a Bayesian calculation: `∝ Gamma(a, b)`, or `θ | y ~ Beta(a, b)`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import Link
from derive.checking.roles.reading import Claim, Declare, Reading, Stipulation, Unchecked
from derive.checking.trials.edits import Evidence
from derive.checking.trials.questions import Term, ask_relation, names_of
from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.facts import ANY, Facts, merged
from derive.reading.names import readable, stem
from derive.reading.prose.laws import law_in
from derive.reading.prose.subjects import traits, value_of
from derive.reading.scope import Scope
from derive.reading.tree import ONE, TWO, Node, make, product, substitute, sym

# The last parameter as other books mean it, and how to get ours from that.
OTHER_PARAMETERS: dict[str, list[tuple[str, Callable[[Node], Node]]]] = {
    "gamma": [("scale", lambda value: make("div", ONE, value))],
    "exponential": [("mean", lambda value: make("div", ONE, value))],
    "normal": [
        ("standard deviation", lambda value: make("pow", value, TWO)),
        ("precision", lambda value: make("div", ONE, value)),
    ],
}


def kernel_of_a_law(link: Link) -> Iterator[Reading]:
    """A chain of densities ends in a law, which stands for its density."""
    head = link.chain.head.readable
    is_scaled = link.sign == r"\propto" or link.sign in ("=", r"\sim") and link.chain.is_proportional
    if link.first or not is_scaled or not head or head.op != "call" or head.args[0].op not in ("sym", "pow"):
        return
    if (facts := _law_after(link)) and head.args[0].free <= link.left.tree.free:
        yield from _claims(link, link.left, head.args[0], facts)


def conditional_law(link: Link) -> Iterator[Reading]:
    """The law of a parameter given the data is its kernel, or else its prior times the likelihood."""
    sides, scope = link.statement.sides, link.scope
    first = sides[0].written
    if link.sign != r"\sim" or not first or first.op != "tuple" or len(first.args) != 2 or link.cue.stipulates:
        return
    variable, given = (value_of(part, scope) for part in (first.args[0], first.args[1].args[0]))
    value = value_of(sides[1].written, scope) if link.at == 1 and sides[1].written else None
    kernel = _stated_kernel(variable, given, scope) or _prior_times_likelihood(variable, given, scope)
    if variable.op != "sym" or link.statement.declares or not (facts := _law_after(link)):
        return
    lessons = (Declare(variable.name, merged(facts, traits("random"))),)
    if kernel:
        before = Term.known(substitute(kernel, {given: value}) if value else kernel, sides[0].span)
        for claim in _claims(link, before, variable, facts):
            yield replace(claim, lessons=lessons, subject="the posterior that the text implies")
        yield Stipulation(4, "a declaration", lessons)
    elif link.statement.display:
        remedy = f"give the density of {readable(variable.name)} first, up to a constant"
        yield Unchecked(0, "not-checked", "nothing that was read gives this conditional law", lessons, remedy)


def _law_after(link: Link) -> Facts | None:
    written = link.statement.sides[link.at + 1].written
    is_named = link.sign == r"\sim" or link.right.tree.op in ("law", "call")  # exp(x) is no exponential law
    facts = law_in(written, link.scope) if written and is_named else None
    return facts if facts and facts.law else None


def _claims(link: Link, kernel: Term, variable: Node, facts: Facts) -> Iterator[Claim]:
    """The claims that a kernel is that of a law: in our parameters, and as guesses in those of other books."""
    assert facts.law
    law, span = facts.law, link.right.span
    data = sorted(kernel.tree.free - law.free - variable.free)
    message = f"the law leaves out {readable(data[0])}, whose value may be put in" if data and not law.free else ""
    doubts = (Doubt("needs-definition", message, "state its value", Evidence.OUT_OF_REACH),) if message else ()

    def claim(last: Node) -> Claim:
        density = Term.known(Node("density", (variable, *law.args[:-1], last), law.name, span), span)
        ask = ask_relation(kernel, "=", density, "proportional", names_of(variable))
        return Claim(2, ask, kernel.span, span, doubts=doubts)

    yield claim(law.args[-1])
    for meaning, restated in OTHER_PARAMETERS.get(law.name, ()):
        yield replace(claim(restated(law.args[-1])), cost=3, unstated=f"the last parameter is the {meaning}")


def _stated_kernel(variable: Node, given: Node, scope: Scope) -> Node | None:
    """The newest formula for the density of the variable given these data."""
    for definition in scope.definitions:
        name = definition.name
        is_density = name.op == "call" and stem(name.name) in (*DENSITY_LETTERS, "pi", "f")
        if is_density and name.args == (variable, make("given", given, name=name.args[-1].name)):
            return None if scope.is_distant(name.name) else definition.latest
    return None


def _prior_times_likelihood(variable: Node, given: Node, scope: Scope) -> Node | None:
    prior, data = scope.about(variable.name).law, scope.about(given.name)
    if not prior or not data.law or variable.name not in data.law.free or given.op != "sym":
        return None
    laws = [fact.what.law for fact in scope.record.get(variable.name, ()) if fact.what.law]
    if len(set(laws)) > 1 or scope.is_distant(variable.name) or scope.is_distant(given.name):
        return None  # the prior may have been updated already
    index = data.indices[0] if data.indices else sym("i")
    point = Node("member", (index,), given.name) if data.indices or data.length else given
    likelihood = Node("density", (point, *data.law.args), data.law.name)
    likelihood = make("prod", likelihood, index, ONE, data.length or ANY) if point is not given else likelihood
    return product([Node("density", (variable, *prior.args), prior.name), likelihood])
