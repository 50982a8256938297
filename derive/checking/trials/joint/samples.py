"""The density of a whole sample, as the product of those of its members."""

from collections.abc import Sequence

from derive.checking.trials.joint.factors import Independence
from derive.checking.trials.joint.notation import Notation, densities, givens, heads, is_parameter, letter_of, pdf
from derive.checking.trials.joint.variables import run_of
from derive.reading.names import light
from derive.reading.tree import ONE, Node, arguments, free_in, make

_DATA = ("d", "data", "s")  # names for all the observations


def as_products(trees: Sequence[Node], notation: Notation) -> tuple[list[Node], Independence] | None:
    """The trees with p(x | t) as the product of the step's p(x_i | t), and p(t | x) by Bayes' rule; else None."""
    subject = notation.subject
    runs = (node for tree in trees for node in tree.walk() if node.op == "prod" or _is_sum_of_logs(node))
    run = next((node for node in runs if not node.args[4:] and _members(node, notation)), None)
    if run is None:
        return None
    members, factors = _members(run, notation), [each for each in densities([run]) if run.args[1].name in each.free]
    if len({value.name for each in factors for value in arguments(each) if run.args[1].name in value.free}) > len(
        members
    ):
        return None  # x_t beside x_{t-1}
    bound = {variable for tree in trees for node in tree.walk() if node.op == "over" for variable in node.bound}
    summed = free_in(node.args[1] for node in run.args[0].walk() if node.bound)
    observed = [value for value in members.values() if not (value.free | value.args[0].free) & summed]
    shared = {letter_of(subject(value)) for each in factors for value in givens(each)} - members.keys()
    outputs = {letter_of(subject(value)) for each in factors for value in heads(each)}

    def is_whole(value: Node) -> bool:
        variable = subject(value)
        return variable.op != "member" and variable not in bound and letter_of(variable) in (*members, *_DATA)

    def each_of(values: Sequence[Node]) -> list[Node]:
        letters = [letter_of(subject(value)) for value in values]
        return [members[letter] for letter in letters] if set(letters) <= members.keys() else observed

    def likelihood(table: str, of: Sequence[Node], inputs: Sequence[Node], parameters: Sequence[Node]) -> Node:
        own = [*each_of(of), *(each_of(inputs) if inputs else ())]
        is_output = [value in each_of(of) and letter_of(subject(value)) in outputs for value in own]
        first, rest = ([v for v, flag in zip(own, is_output, strict=True) if flag == side] for side in (True, False))
        return make("prod", pdf(table, first, [*dict.fromkeys(rest), *parameters]), *run.args[1:4])

    changes: dict[Node, Node] = {}
    for each in densities(trees):
        data = [value for value in givens(each) if is_whole(value)]
        rest = [value for value in givens(each) if not is_whole(value)]
        latent = {letter_of(subject(value)) for other in densities(trees) for value in heads(other)} & shared
        if all(map(is_whole, heads(each))) and latent <= {letter_of(subject(value)) for value in rest}:
            changes[each] = likelihood(each.name, heads(each), data, rest)
        elif data and {letter_of(subject(value)) for value in heads(each)} <= shared:
            of = [value for value in data if letter_of(subject(value)) in (*outputs, *_DATA)]
            inputs = [value for value in data if value not in of]
            joint = make(
                "mul", likelihood(each.name, of, inputs, [*heads(each), *rest]), pdf(each.name, heads(each), rest)
            )
            changes |= {each: make("div", joint, pdf(each.name, of, [*inputs, *rest]))} if of else {}
    if not changes or any(not heads(each) for each in densities(list(changes.values()))):
        return None
    scope, topics = notation.scope, notation.scope.usage.topics
    names = {spelling for value in observed for name in subject(value).free for spelling in (name, light(name).upper())}
    is_denied = any(
        "independent" in scope.about(name).denied or scope.about(name).traits & {"uncorrelated", "pairwise"}
        for name in names
    )
    has_parameter = any(
        is_parameter(subject(v)) or v.name in notation.parameters for each in factors for v in givens(each)
    )
    is_declared = (
        any("independent" in scope.about(name).traits for name in names) and "conditional independence" not in topics
    )
    is_stated = (
        is_declared or bool(shared) and not topics.isdisjoint({"conditional independence", "independent sample"})
    )
    is_firm = not is_denied and (is_stated or has_parameter and "Markov" not in topics)
    words = "the observations are independent" + " given what they are conditioned on" * bool(shared)
    return [_placed(tree, changes) for tree in trees], Independence(words, is_firm)


def by_the_chain_rule(node: Node, notation: Notation) -> Node:
    """The product of each p(x_i | x_1, ..., x_{i-1}) is the density of them all."""
    if not node.has("sum", "prod"):
        return node
    node = node.map(lambda arg: by_the_chain_rule(arg, notation))
    if node.op not in ("sum", "prod") or node.args[2] != ONE or node.args[4:]:
        return node
    body, index, _, high = node.args
    factor = body.args[0] if node.op == "sum" and body.name in ("log", "ln") else body
    if factor.op != "pdf" or (factor is body) != (node.op == "prod") or len(heads(factor)) != 1:
        return node
    member = heads(factor)[0].args[0]
    before = [value for value in givens(factor) if letter_of(notation.subject(value)) == letter_of(member)]
    rest = [value for value in givens(factor) if value not in before]
    runs = [run_of(notation.subject(value)) for value in before]
    if member.args != (index,) or runs != [(("", 1), (index.name, 0))] or any(index.name in v.free for v in rest):
        return node
    whole = pdf(factor.name, [notation.value(make("stack", member, index, ONE, high))], rest)
    return (whole if factor is body else make("fn", whole, name=body.name)).placed(node.span)


def _placed(node: Node, changes: dict[Node, Node]) -> Node:
    return changes[node].placed(node.span) if node in changes else node.map(lambda arg: _placed(arg, changes))


def _is_sum_of_logs(node: Node) -> bool:
    return node.op == "sum" and any(part.name in ("log", "ln") and part.has("pdf") for part in node.args[0].walk())


def _members(run: Node, notation: Notation) -> dict[str, Node]:
    """By its letter, each variable of a density that the index of a product picks."""
    values = (value for each in densities([run]) for value in arguments(each))
    return {
        letter_of(subject): notation.value(subject) if value.args[0].op != "member" else value
        for value in values
        if (subject := notation.subject(value)).op == "member" and subject.args == run.args[1:2]
    }
