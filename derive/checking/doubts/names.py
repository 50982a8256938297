"""Doubts about a name or a function whose value the text may give in a way that was not read."""

from collections.abc import Iterator
from itertools import permutations

from derive.checking.doubts.case import Case, Doubt
from derive.checking.doubts.notation import unreadable
from derive.checking.searching.search import still_holds
from derive.checking.trials.atoms import is_atom
from derive.checking.trials.dependence import tied_to_its_variable
from derive.checking.trials.edits import Evidence, text_of
from derive.checking.worlds.world import Budget
from derive.reading.degrees import degree_in
from derive.reading.facts import SCALAR
from derive.reading.names import bold_and_light, estimated, readable, stem, under
from derive.reading.scope import Scope
from derive.reading.shapes.kinds import key
from derive.reading.tree import MOMENTS, ONE, OPTIMA, TWO, ZERO, Node, free_in, literal, minus, replace
from derive.reading.usage import ALWAYS_INDICES, INDEX_LETTERS

_CALCULUS = ("diff", "integral", "over", "limit", *OPTIMA, *MOMENTS)


def strays(case: Case) -> Iterator[Doubt]:
    name = case.attempt.strays[0]
    yield from unreadable(case)
    if not is_atom(name):
        yield _lone(name, readable(name))


def _lone(name: str, shown: str) -> Doubt:
    if name.startswith(r"\mathrm{in "):
        return Doubt("unknown-range", "a set under a sum stands on one side only", "write the sum over an index")
    remedy = f"write the equation for {shown} that this step uses"
    return Doubt("needs-definition", f"{shown} stands on one side only", remedy, name=name)


def complements(case: Case) -> Iterator[Doubt]:
    """Two letters may stand for a probability and its complement, or a letter with and without its subscript."""
    problem, world = case.attempt.problem, case.attempt.result.world
    numbers = {
        node
        for side in case.nodes("sym", "member")
        for node in side
        if not case.scope.is_settled(node.name) and node.name not in INDEX_LETTERS
    }
    numbers = {node for node in numbers if node.name in case.quantities and not case.quantities[node.name].is_size}
    numbers = {node for node in numbers if not case.is_random(node.name)}
    if problem and problem.conclusion.has("indicator", "cases"):
        return  # one world says little about a function that jumps
    if not problem or not world or problem.test != "holds" or problem.solved or len(numbers) > 6:
        return
    kept = [{frozenset(node.args) for node in side} for side in case.nodes("add")]
    for a, b in permutations(sorted(numbers, key=repr), 2):
        if all({a, b} in sums for sums in kept):
            continue  # a sum that is known to be 1 would not be carried from line to line
        is_one_letter = stem(a.name) == stem(b.name) and not ("_" in b.name and (a.op == "member" or "_" in a.name))
        value, words = (b, readable(b.name)) if is_one_letter else (minus(ONE, b), f"1 - {readable(b.name)}")
        if b.op == "sym" and still_holds(replace(problem.conclusion, {a: value}), world, Budget(5000)):
            yield Doubt(
                "needs-assumption", f"this holds if {text_of(a, readable(a.name))} = {words}", "say so in the text"
            )
            return


def data_put_in(case: Case) -> Iterator[Doubt]:
    """A formula in the data is given a value, which must come from a table or the prose."""
    conclusion, lost = case.attempt.written[0], case.gained_and_lost[1]
    if conclusion.name != "=" or conclusion.args[1].free or case.solved:
        return
    names = [name for name in lost if case.quantities[name].member_shape and not case.is_random(name)]
    if names and literal(conclusion.args[1]) not in (0, 1):
        shown = readable(names[0])
        yield Doubt("needs-definition", f"this puts in values for {shown}", f"state the values of {shown}")


def parameters_put_in(case: Case) -> Iterator[Doubt]:
    """A moment, or a formula in a law's parameters, is given a number that must come from the prose."""
    conclusion = case.attempt.written[0]
    if conclusion.name != "=" or case.solved or conclusion.args[1].free or literal(conclusion.args[1]) in (0, 1):
        return
    laws = [facts.law for facts in case.scope.facts.values() if facts.law]
    names = sorted(
        name for name in case.quantities if any(name in law.free for law in laws) and not case.is_random(name)
    )
    if names:
        shown = readable(names[0])
        yield Doubt("needs-definition", f"this puts in a value for {shown}", f"state the value of {shown}")


def hidden_dependence(case: Case) -> Iterator[Doubt]:
    """Under a limit in n, or a derivative in something that is not in sight, any name may be moving."""
    for limit in (node for node in case.attempt.written[0].walk() if node.op == "limit"):
        body, variable = limit.args[:2]
        others = [name for name in sorted(body.free - variable.free) if not case.scope.is_settled(name)]
        if others and (
            variable.name not in body.free or variable.name in ("n", "N") and body.has("member", "transpose")
        ):
            message = f"it is not clear how {readable(others[0])} depends on {readable(variable.name)}"
            yield Doubt("needs-definition", message, f"define {readable(others[0])}", Evidence.OUT_OF_REACH)


def unknown_function(case: Case) -> Iterator[Doubt]:
    before, after = case.nodes("call", "pdf")
    if not before | after and any(tree.has("over") for tree in (*case.left, *case.right)):
        yield Doubt("unknown-range", "this depends on the range of a sum or integral", "give it its limits")
    # The same calls on both sides act as plain symbols, unless calculus looks inside them.
    looks_inside = any(tree.has(*_CALCULUS) for tree in (*case.left, *case.right))
    calls = before | after if looks_inside else before ^ after
    if names := sorted(
        call.name
        for call in calls
        if not is_atom(call.name) and not call.name.startswith(r"\mathrm{in ") and not _is_arbitrary(call, case)
    ):
        name = readable(names[0].removesuffix("_{fn}").removesuffix(r"_{\cdot}"))
        yield Doubt(
            "needs-definition", f"this depends on what {name} is", f"define {name} before this step", name=names[0]
        )


def _is_arbitrary(call: Node, case: Case) -> bool:
    """Whether the text means a claim to hold for every function, or for every joint law of its variables."""
    scope = case.scope
    if call.op == "call":
        traits = scope.about(call.name).traits
        return bool(traits & {"convex", "concave", "arbitrary"}) and case.scope.is_settled(call.name)
    variables = call.free - {call.name}
    is_modelled = any(found.name.name == call.name for found in scope.definitions)
    return not is_modelled and all(
        case.scope.is_settled(name) or case.scope.is_settled(name.upper()) for name in variables
    )


def lone_names(case: Case) -> Iterator[Doubt]:
    gained, lost = case.gained_and_lost
    quantities, scope = case.quantities, case.scope
    for name in (name for name in (*gained, *lost) if not is_atom(name)):
        shown, quantity = readable(name), quantities[name]
        if quantity.index_range and name in lost:
            yield Doubt("unknown-range", f"the index {name} is free on one side only", "write out the sum over it")
        elif quantity.index_range or case.is_counter(name) and case.names(case.right):
            continue
        elif not case.scope.is_settled(name) and (case.drops or name in gained or _may_stand_for_more(name, scope)):
            yield _lone(name, shown)
    for of_sizes in (False, True):
        new, old = (
            [name for name in names if quantities[name].is_size == of_sizes and not quantities[name].index_range]
            for names in (gained, lost)
        )
        if new and old:
            message = f"{readable(new[0])} takes the place of {readable(old[0])}"
            yield Doubt("needs-definition", message, "state how they are related", Evidence.PLAUSIBLE)


def subscripts(case: Case) -> Iterator[Doubt]:
    """x on one side and x_i on the other may be one thing."""
    before, after = ({key(node) for node in side} for side in case.nodes("sym", "member"))
    for name in () if case.solved else sorted(case.names(case.left) & case.names(case.right)):
        forms = {name, name + "_"}
        if forms & before and forms & after and not forms & before & after:
            message = f"{readable(name)} has a subscript on one side, and none on the other"
            yield Doubt("ambiguous", message, "use one name on both sides")
    for name in sorted(
        entry[:-1] for entry in (after - before if case.drops else after ^ before) if entry.endswith("_")
    ):
        if name in case.quantities and case.quantities[name].is_size:  # N_k, beside the count N
            yield Doubt("needs-definition", f"{readable(name)} with an index stands on one side only", "define it")
    members = case.nodes("member")
    for member in () if case.drops else sorted(members[0] ^ members[1], key=repr):
        is_label = all(
            not index.free or index.name in case.quantities and case.quantities[index.name].is_size
            for index in member.args
        )
        is_family = any(other.name == member.name and other.free & ALWAYS_INDICES for other in members[0] | members[1])
        if is_label and not is_family and not _is_settled_member(member, case):
            shown = text_of(member, readable(member.name))
            yield _lone(member.name, shown)


def _is_settled_member(member: Node, case: Case) -> bool:
    """Whether μ_n is an entry of a declared μ, and not a name of its own."""
    facts = [case.scope.about(twin) for twin in bold_and_light(member.name)]
    has_members = any(each.length or each.member_shape or each.shape not in (None, SCALAR) for each in facts)
    return has_members and case.scope.is_settled(member.name)


def value_put_in(case: Case) -> Iterator[Doubt]:
    """An equation loses a name and gains a number, which the prose may have given."""
    before, after = case.nodes("num")
    lost = sorted(name for name in case.names(case.left) - case.names(case.right) if not case.is_counter(name))
    if case.solved and lost and after - before - {ZERO, ONE, TWO}:
        shown = readable(lost[0])
        yield Doubt("needs-definition", f"this puts in a value for {shown}", f"state the value of {shown}")


def _may_stand_for_more(name: str, scope: Scope) -> bool:
    """Whether the prose never brought a name in, or its accent shows that it is made from another."""
    return name not in scope.usage.introduced or bool(under("bar", name) or under("tilde", name))


def unknown_law(case: Case) -> Iterator[Doubt]:
    """A moment of a variable with no law is given a value."""
    before, after = case.nodes(*MOMENTS)
    for name in sorted(case.names(before | after)):
        facts = case.quantities[name].facts
        if not case.is_random(name) or facts.law or is_atom(name):
            continue
        one_sided = (name in case.names(before)) != (name in case.names(after))
        is_stated = bool(facts.mean or facts.variance) and not _puts_in_a_higher_moment(case, name, before)
        if one_sided and not is_stated and not (before and after and case.scope.is_settled(name)):
            shown = readable(name)
            yield Doubt(
                "unknown-law",
                f"this depends on the law of {shown}",
                f"state the law or the moments of {shown}",
                name=name,
            )


def _puts_in_a_higher_moment(case: Case, name: str, moments: set[Node]) -> bool:
    """Whether a number is given for a moment that the stated mean and variance do not settle."""
    facts, own = case.quantities[name].facts, frozenset({name})
    orders = (degree_in(node.args[0], own) * (1 + (node.op != "E")) for node in moments)
    value = case.attempt.written[0].args[-1]
    return not value.free and value != ZERO and max(orders, default=0) > (2 if facts.variance else 1)


def other_index(case: Case) -> Iterator[Doubt]:
    """What was said of e_{k+1} may be meant for every k, and so for e_k."""
    before, after = case.nodes("member")
    said = {node.name for node in before if any(index.op == "add" for index in node.args)}
    for node in sorted(after - before, key=repr) if case.solved else ():
        if node.name in said:
            message = f"this puts {text_of(node, readable(node.name))} where the line before has another index"
            yield Doubt("ambiguous", message, "say for which indices that line holds", Evidence.OUT_OF_REACH)


def captured_index(case: Case) -> Iterator[Doubt]:
    """A name gets the index of a sum only by way of another definition, where that letter may mean something else."""
    for run in (node for node in case.attempt.question.conclusion.walk() if node.op in ("sum", "prod")):
        for name in tied_to_its_variable(run, case.scope):
            own = case.scope.definitions.find(name)
            if own and name.op == "sym" and own.body.free.isdisjoint(free_in(run.bound)):
                message = f"by the earlier definitions, {readable(name.name)} changes from term to term of this sum"
                yield Doubt("ambiguous", message, "check the indices in those definitions", Evidence.OUT_OF_REACH)
                return


def shares(case: Case) -> Iterator[Doubt]:
    """One less the sum of a family may stand for its last member, as it does for probabilities."""
    sums = (node for tree in case.right for node in tree.walk() if node.op == "add" and node.args[0] == ONE)
    rests = (node.args[1].args[0] for node in sums if node.args[1].op == "neg")
    for total in (rest for rest in rests if rest.op == "sum" and rest.args[0].op in ("member", "entry")):
        if all(total not in tree.walk() for tree in case.left):
            shown = text_of(total.args[0], "its members")
            yield Doubt("needs-assumption", f"this may rest on the {shown} summing to 1", "say so", is_plain=True)
            return


def labelled_member(case: Case) -> Iterator[Doubt]:
    """A derivative in w_{y*} was taken for one in a new name, and could not be tested as one in some w_k."""
    refuted = [each.question.conclusion for each in case.trial.attempts if each.fails]
    for slope in (node for node in case.attempt.question.conclusion.walk() if node.op == "diff"):
        body, (family, _, label) = slope.args[0], (name := slope.args[1].name).partition("_")
        is_indexed = any(node.op == "member" and node.name == family and node.args[0].free for node in body.walk())
        if label and is_indexed and all(name in tree.free for tree in refuted):
            message = f"it is not clear whether {readable(name)} is one of the indexed {readable(family)}"
            yield Doubt("ambiguous", message, "give it a plain letter as its index", Evidence.OUT_OF_REACH)
            return


def mean_of_some(case: Case) -> Iterator[Doubt]:
    """A bar is taken for the mean of all members, and the step may spell out that of only some."""
    parts = case.written_parts
    lone = (name for name in parts[0].free ^ parts[-1].free if not case.scope.definitions.has_value(name))
    has_mean = any(under("bar", name) for name in lone)
    ranges = (node.args[2:4] for part in parts for node in part.walk() if node.op == "sum" and has_mean)
    if any(low.free or len(high.free) > 1 for low, high in ranges):
        yield Doubt("needs-definition", "a mean may be over only some of the members", "define that mean")


def estimates(case: Case) -> Iterator[Doubt]:
    """An estimate is no free symbol: it solves some equation, by which a sum may vanish."""
    if not case.solved and any(tree.has("sum", "matmul", "inner") for tree in (*case.left, *case.right)):
        for name in sorted(case.names([*case.left, *case.right])):
            if estimated(name) != name and not case.scope.is_settled(name):
                shown = readable(name)
                yield Doubt(
                    "needs-definition", f"this may rest on what {shown} equals", f"define {shown}", Evidence.PLAUSIBLE
                )
