"""Independence in a joint table, as the parents of each variable: what the text states, and what a step presumes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from derive.checking.trials.joint.notation import MAIN, Notation, densities, givens, heads, is_parameter, letter_of
from derive.checking.trials.joint.variables import rank, run_of
from derive.checking.trials.presumptions import listed
from derive.reading.facts import Facts
from derive.reading.names import light, readable
from derive.reading.tree import Node, arguments, make

Parents = dict[str, tuple[str, ...]]  # of each variable, in an order in which they come first

_HIDDEN_FIRST = "z h s q x".split()  # of two sequences, the one whose letter comes first here is the state


@dataclass(frozen=True)
class Independence:
    words: str
    is_firm: bool  # any reader would supply it


def with_factors(trees: Sequence[Node], factors: dict[str, Parents]) -> list[Node]:
    def marked(node: Node, parents: Parents) -> Node:
        if node.op == "value" and node.name in parents:
            names = (Node("variable", name=name) for name in parents[node.name])
            return node.with_args(*node.args, make("parents", *names))
        return node.map(lambda arg: marked(arg, factors.get(node.name, {}) if node.op == "pdf" else parents))

    return [marked(tree, {}) for tree in trees] if factors else list(trees)


def _variables(trees: Sequence[Node], table: str) -> list[str]:
    return list(dict.fromkeys(v.name for each in densities(trees) if each.name == table for v in arguments(each)))


def _facts(name: str, notation: Notation) -> tuple[str, Facts]:
    """The spelling under which the text speaks of a variable, and what it says."""
    subject = notation.written[name]
    written = subject.args[0].name if subject.op == "stack" else subject.name
    spellings = [written, light(written), light(written).upper(), light(written).lower()]
    if subject.op == "member" and subject.free == {written}:
        spellings = [f"{each}_{{{subject.args[0]!r}}}" for each in spellings] + spellings
    found = ((spelling, notation.scope.about(spelling)) for spelling in spellings)
    return next((pair for pair in found if _speaks_of_independence(pair[1])), (written, Facts()))


def _speaks_of_independence(facts: Facts) -> bool:
    said = facts.traits & {"independent", "conditionally independent"} or "independent" in facts.denied
    return bool(said or facts.independent_of)


def stated_factors(trees: Sequence[Node], notation: Notation) -> dict[str, Parents]:
    facts = {name: _facts(name, notation) for name in _variables(trees, MAIN)}

    def are_apart(a: str, b: str) -> bool:
        (first, own), (second, other) = facts[a], facts[b]
        if (own.traits | other.traits) & {"uncorrelated", "pairwise"}:
            return False
        if "conditionally independent" in own.traits:
            present = {light(spelling).lower() for spelling in (*facts, *(each[0] for each in facts.values()))}
            is_given = bool(own.given) and {light(name).lower() for name in own.given} <= present
            return is_given and own.given == other.given
        if first == second:
            return "independent" in own.traits and "member" == notation.written[a].op == notation.written[b].op
        return second in own.independent_of or first in other.independent_of

    conditions = {light(name).lower() for _, own in facts.values() for name in own.given}

    def place(name: str) -> tuple[bool, bool]:
        """What is given comes first, and last what may depend on both of two independent variables."""
        return light(facts[name][0]).lower() not in conditions, not any(are_apart(name, b) for b in facts if b != name)

    order = sorted(facts, key=place)
    parents = {
        name: tuple(other for other in order[:at] if not are_apart(name, other)) for at, name in enumerate(order)
    }
    return {MAIN: parents} if any(len(parents[name]) < at for at, name in enumerate(order)) else {}


def presumed_factors(trees: Sequence[Node], notation: Notation) -> tuple[dict[str, Parents], Independence] | None:
    """The independence under which the densities on one side of a step are the factors of the joint one."""
    if trees[1:] or trees[0].op != "rel":
        return None
    for side in reversed(trees[0].args):
        factors, statements = {}, list[Independence]()
        for table in dict.fromkeys(each.name for each in densities([side])):
            variables = _variables(trees, table)
            chosen = _factors([each for each in _numerators_first(side) if each.name == table])
            order = [name for name in variables if not any(name in of for of, _ in chosen)]
            parents = {name: tuple(order[:at]) for at, name in enumerate(order)}
            count = len(statements)
            for of, given in chosen:
                if dropped := [name for name in parents if name not in given]:
                    statements.append(_statement(of, dropped, given, trees, notation))
                parents |= {name: (*given, *of[:at]) for at, name in enumerate(of)}
            if len(statements) > count:
                factors[table] = parents
        if statements:
            is_firm = all(each.is_firm for each in statements)
            names = [name for table in factors for name in factors[table]]
            if not is_firm and all(_is_settled(name, notation) for name in names):
                return None
            return factors, Independence(", and ".join(each.words for each in statements), is_firm)
    return None


def _is_settled(name: str, notation: Notation) -> bool:
    written = notation.written[name].name
    return notation.scope.is_settled(written) or notation.scope.is_settled(written.upper())


def _numerators_first(side: Node) -> list[Node]:
    def walk(node: Node, is_below: bool) -> Iterator[tuple[bool, Node]]:
        if node.op == "pdf":
            yield is_below, node
        for at, arg in enumerate(node.args):
            yield from walk(arg, is_below != (node.op == "neg" or node.op == "div" and at == 1))

    return [node for _, node in sorted(walk(side, False), key=lambda pair: (pair[0], -len(arguments(pair[1]))))]


def _factors(found: Sequence[Node]) -> list[tuple[list[str], list[str]]]:
    """Densities of different variables that form no cycle, each after those that it is given."""
    chosen: list[tuple[list[str], list[str]]] = []
    for each in found:
        of, given = ([value.name for value in side] for side in (heads(each), givens(each)))
        if any(set(of) & set(other) for other, _ in chosen):
            continue
        pending, ordered = [*chosen, (of, given)], []
        while ready := [pair for pair in pending if not any(set(pair[1]) & set(other) for other, _ in pending)]:
            ordered.append(ready[0])
            pending.remove(ready[0])
        chosen = chosen if pending else ordered
    return chosen


def _statement(
    of: list[str], dropped: list[str], given: list[str], trees: Sequence[Node], notation: Notation
) -> Independence:
    shown = [
        listed([readable(name).removesuffix("_") for name in part]) if part else "" for part in (of, dropped, given)
    ]
    words = f"{shown[0]} {'are' if of[1:] else 'is'} independent of {shown[1]}" + f" given {shown[2]}" * bool(given)
    facts = [_facts(name, notation)[1] for name in of + dropped]
    if any("independent" in each.denied or each.given or each.traits & {"uncorrelated", "pairwise"} for each in facts):
        return Independence(words, False)
    first, second, known = ([notation.written[name] for name in part] for part in (of, dropped, given))
    topics = notation.scope.usage.topics
    is_firm = (
        all(
            _is_prior(first, other, trees, notation) or _is_other_data(first, other, known, notation)
            for other in second
        )
        or "Markov" in topics
        and all(_is_screened_off(first, other, known, notation) for other in second)
        or "conditional independence" in topics
        and bool(known)
        and len({letter_of(each) for each in first + second}) == 1
        and letter_of(first[0]) not in map(letter_of, known)
    )
    return Independence(words, is_firm)


def _is_prior(of: list[Node], other: Node, trees: Sequence[Node], notation: Notation) -> bool:
    """Whether this is a prior that leaves out a regression's inputs, or another density's parameter."""
    written = notation.written
    is_modelled = any(written[value.name] == other for each in densities(trees) for value in heads(each))
    has_outputs = any(
        letter_of(written[value.name]) != "x"
        for each in densities(trees)
        for value in heads(each)
        if written[value.name] not in of
    )
    is_input = letter_of(other) == "x" and has_outputs and all(map(is_parameter, of))
    return not is_modelled and (is_input or is_parameter(other) and len(densities(trees)) > 2)


def _is_other_data(of: list[Node], other: Node, given: list[Node], notation: Notation) -> bool:
    """Whether this is a new observation that, given the parameters, leaves out the old ones."""
    if not any(map(is_parameter, given)) or any(map(is_parameter, of)) or "Markov" in notation.scope.usage.topics:
        return False
    is_sequence = any(run_of(each) and each.has("add") for each in (*of, other, *given))
    return not is_sequence and letter_of(other) in {"d", "data", *map(letter_of, of + given)}


def _is_screened_off(of: list[Node], other: Node, given: list[Node], notation: Notation) -> bool:
    """Whether a state that is given lies between the variables, as in a hidden Markov model."""
    letters = {letter_of(each) for each in (*of, other, *given)}
    usage = notation.scope.usage
    letters |= usage.indexed if "hidden states" in usage.topics else set()  # the step may have the observations alone
    hidden = next((letter for letter in _HIDDEN_FIRST if letter in letters), letter_of(of[0]))
    runs = [run_of(each) for each in (*of, other)]
    for state in (run for each in given if letter_of(each) == hidden and (run := run_of(each))):
        sides = [
            {"before"} if rank(run[0]) < rank(state[0]) else {"after"} if rank(run[1]) > rank(state[1]) else set()
            for run in runs
            if run
        ]
        straddles = any(run and rank(run[0]) < rank(state[0]) and rank(run[1]) > rank(state[1]) for run in runs)
        if all(runs) and not straddles and not sides[-1] & set().union(*sides[:-1]):
            return True
    return False
