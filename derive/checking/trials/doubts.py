"""The guesses that a failure rests on. Each says how much evidence of a slip it takes to outweigh it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

from derive.checking.searching.search import still_holds
from derive.checking.trials.atoms import is_atom
from derive.checking.trials.difference import difference, is_faithful
from derive.checking.trials.edits import Evidence, text_of
from derive.checking.trials.posing import Attempt
from derive.checking.trials.presumptions import POSITIVE, SYMMETRIC
from derive.checking.trials.trial import Trial
from derive.checking.verdicts import Code
from derive.checking.worlds.world import Budget
from derive.reading.blocks import ReadError, Span
from derive.reading.definitions import Standing
from derive.reading.facts import SCALAR
from derive.reading.meaning import PARTIAL_EXPECTATION
from derive.reading.names import readable, stem
from derive.reading.shapes import infer
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.shapes.kinds import key
from derive.reading.syntax.parser import STRAY_BRACKET
from derive.reading.tree import MOMENTS, ONE, OPTIMA, TWO, ZERO, Node, free_in, literal, minus, replace, sym
from derive.reading.usage import ALWAYS_INDICES, INDEX_LETTERS

FRESH = 6  # sentences
_UNNAMED_SIZE = "n_{"
_MAY_VANISH = ("sum", "matmul", "inner", "transpose", "call", "member", "entry", "integral", "over", *MOMENTS)
_CALCULUS = ("diff", "integral", "over", "limit", *OPTIMA, *MOMENTS)


@dataclass(frozen=True)
class Doubt:
    code: Code
    message: str
    remedy: str
    needs: Evidence = Evidence.TYPICAL
    source: Span | None = None  # the earlier statement that it is about


def doubts_about(trial: Trial, failure: Attempt, in_chain: bool = False) -> list[Doubt]:
    """The weightiest first; among equals, the one that says most."""
    case = Case(trial, failure)
    rules = _RULES if failure.problem else (_strays if failure.strays else _shapes, *_UNTYPED_RULES)
    if in_chain and failure.problem and case.is_algebra:
        rules = tuple(rule for rule in rules if rule is not _unread)
    doubts = sorted((doubt for rule in rules for doubt in rule(case)), key=lambda doubt: -doubt.needs)
    is_open = failure.problem and not (doubts and doubts[0].needs >= Evidence.TYPICAL)
    return [*_complements(case), *doubts] if is_open else doubts


@dataclass
class Case:
    """A failing problem, as the parts of what came before (`left`) and what is claimed (`right`) that differ."""

    trial: Trial
    attempt: Attempt

    def __post_init__(self) -> None:
        problem, self.scope = self.attempt.problem, self.trial.scope
        conclusion = problem.conclusion if problem else (self.attempt.written or [self.attempt.question.conclusion])[0]
        self.quantities = problem.quantities if problem else {}
        self.solved = problem.solved if problem else ()
        self.left: tuple[Node, ...] = self.solved
        self.right: tuple[Node, ...] = (conclusion,)
        if not self.solved and conclusion.op == "rel":
            left, right = difference(conclusion.args[0], conclusion.args[1], is_faithful)
            self.left, self.right = (left,), (right,)
        # A derivative, an optimum or a rearrangement drops symbols as a matter of course.
        self.drops = bool(self.solved) or self.attempt.question.test != "holds"
        self.drops |= conclusion.op == "rel" and conclusion.args[0].has("diff", "argmax", "argmin", "limit")

    def names(self, trees: Iterable[Node | None]) -> frozenset[str]:
        names = free_in(tree for tree in trees if tree)
        return names & self.quantities.keys() if self.attempt.problem else names

    def nodes(self, *ops: str) -> tuple[set[Node], set[Node]]:
        """The nodes of some kinds on each side."""
        found = [{node for tree in side for node in tree.walk() if node.op in ops} for side in (self.left, self.right)]
        return found[0], found[1]

    def is_counter(self, name: str) -> bool:
        quantity = self.quantities[name]
        return bool(quantity.is_size or quantity.index_range) and not quantity.member_shape

    def is_random(self, name: str) -> bool:
        return "random" in self.quantities[name].facts.traits

    @property
    def is_algebra(self) -> bool:
        """Two long expressions in the same names. A fact that the text states would replace or drop one."""
        if not self.left:
            return False
        left, right = self.left[0], self.right[0]
        is_plain = not self.solved and not (left.has(*MOMENTS, "pdf") or right.has(*MOMENTS, "pdf"))
        written = [part.free - INDEX_LETTERS for part in self.written_parts]
        is_long = min(part.size for part in (left, right, *self.written_parts)) > 5
        return (
            is_plain and is_long and self.gained_and_lost == ([], []) and (written[0] == written[-1] or self.is_fresh)
        )

    @property
    def is_fresh(self) -> bool:
        """Whether each definition that was written out was made a few sentences ago, and stands."""
        scope, used = self.scope, self.attempt.definitions
        ages = (scope.clock - scope.stated.get(each.name.name, -FRESH) for each in used)
        return all(each.standing is Standing.STATED for each in used) and all(age < FRESH for age in ages)

    @cached_property
    def written_parts(self) -> tuple[Node, ...]:
        written = self.attempt.question.conclusion
        return difference(written.args[0], written.args[1], is_faithful) if written.op == "rel" else (written,)

    @cached_property
    def involved(self) -> list[str]:
        """The names in the parts that differ, as written and as written out."""
        return sorted(self.names([*self.left, *self.right]).union(*[part.free for part in self.written_parts]))

    @cached_property
    def gained_and_lost(self) -> tuple[list[str], list[str]]:
        """The names on one side only, apart from those that laws, bounds and conditions tie to the other."""
        assert self.attempt.problem
        tied, right = self.names(self.attempt.problem.assumed), self.names(self.right)
        left = self.names(self.left)
        facts = [self.quantities[name].facts for name in left]
        reached = self.names(part for fact in facts for part in (fact.law, fact.mean, fact.variance, fact.covariance))
        reached |= self.names(size for name in left for size in self.quantities[name].shape or ())
        for name in right:
            reached |= {name for _, bound in self.quantities[name].facts.bounds if bound.free & left}
        put_in = {name for node in self.written_parts[0].walk() if node.op == "call" for name in node.args[0].free}
        if not self.solved:
            shared = self.names(self.attempt.problem.conclusion.args[:1]) & free_in(
                self.attempt.problem.conclusion.args[1:]
            )
            may_vanish = any(tree.has(*_MAY_VANISH) for tree in (*self.left, *self.right))
            tied |= {name for name in shared if not may_vanish or self.is_counter(name)}
        lost = {name for name in left - right - tied if not (self.is_random(name) and self.quantities[name].facts.law)}
        return sorted(right - left - reached - tied), sorted(
            lost if not self.drops else lost & put_in if self.attempt.question.test != "holds" else ()
        )


def _strays(case: Case) -> Iterator[Doubt]:
    name = case.attempt.strays[0]
    if is_atom(name):
        yield from _unreadable(case)
    else:
        shown = readable(name)
        yield Doubt("needs-definition", f"{shown} stands on one side only", f"say what {shown} equals")


def _shapes(case: Case) -> Iterator[Doubt]:
    error, scope, attempt = case.attempt.error, case.scope, case.attempt
    assert isinstance(error, ShapeError)
    if rows := sorted(name for name in case.names(attempt.written) if scope.usage.leading[name] > 2):
        shown = readable(rows[0])
        yield Doubt(
            "unknown-shape", f"{shown} seems to be a row", f"say that {shown} is a row vector", Evidence.OUT_OF_REACH
        )

    def is_sure(name: str) -> bool:
        has_shape = name in defined or scope.is_settled(name) or scope.is_declared(name) and not scope.is_distant(name)
        return has_shape or name in {*scope.usage.counts, *"ijk"}

    defined = {found.name.name for found in attempt.definitions}
    names = attempt.question.conclusion.free | case.names(attempt.written)
    at_fault = (
        node for tree in attempt.written for node in tree.walk() if node.span == error.span and node.op == "pow"
    )
    names = next((node.free for node in at_fault), names)
    is_starred = (
        error.span is not None and "*" in error.span.text and "\\" in error.span.text
    )  # it may be a convolution
    if (
        not error.certain
        or is_starred
        or scope.is_unfollowed
        and names
        or attempt.question.test == "law"
        or not all(map(is_sure, names))
    ):
        is_near = error.certain and not (is_starred or scope.is_unfollowed)
        needs = Evidence.PLAUSIBLE if is_near else Evidence.OUT_OF_REACH
        yield Doubt(
            "unknown-shape", f"the shapes may not fit: {error}", "declare the shapes, as in X in R^(n x d)", needs
        )


def _proviso(case: Case) -> Iterator[Doubt]:
    proviso = case.trial.proviso
    if proviso is None:
        return
    if proviso.presumption is None:
        remedy = "say so in the text, if that is what is meant"
        yield Doubt("ambiguous", f"this holds if {proviso.text}", remedy, Evidence.OUT_OF_REACH)
        return
    denied = any(case.scope.about(name).denied for name in proviso.names)
    bends = any(
        node.name in ("max", "min", "relu", "abs") for node in case.attempt.written[0].walk() if node.op == "fn"
    )
    is_left_open = all(case.scope.is_settled(name) for name in proviso.names)
    is_sign = proviso.presumption is POSITIVE
    is_left_open |= proviso.presumption is SYMMETRIC and _may_be_oblong(case, proviso.names)
    if not (denied or is_left_open or is_sign and (bends or "all roots" in case.scope.usage.talk)):
        remedy, needs = (
            "say so in the text, if that is what is meant",
            Evidence.OUT_OF_REACH if is_sign else Evidence.TYPICAL,
        )
        yield Doubt("needs-assumption", f"this holds if {proviso.text}", remedy, needs)


def _may_be_oblong(case: Case, names: Iterable[str]) -> bool:
    """Whether it is only the claim that makes these matrices square. Nobody means those to be symmetric."""
    before = case.attempt.written[1:] or case.attempt.written[0].args[:1]
    try:
        quantities = infer(before, case.scope, context=case.attempt.written).quantities
    except ReadError:
        return False
    shapes = [quantities[name].shape for name in names if name in quantities]
    return bool(shapes) and all(shape and shape[0] != shape[1] for shape in shapes)


def _complements(case: Case) -> Iterator[Doubt]:
    """Two letters may stand for a probability and its complement, or a letter with and without its subscript."""
    problem, world = case.attempt.problem, case.attempt.result.world
    numbers = {
        node
        for side in case.nodes("sym", "member")
        for node in side
        if not case.scope.is_settled(node.name) and node.name not in INDEX_LETTERS
    }
    numbers = {node for node in numbers if node.name in case.quantities and not case.quantities[node.name].is_size}
    if not problem or not world or problem.test != "holds" or problem.solved or len(numbers) > 6:
        return
    for a, b in permutations(sorted(numbers, key=repr), 2):
        value, words = (
            (b, readable(b.name)) if stem(a.name) == stem(b.name) else (minus(ONE, b), f"1 - {readable(b.name)}")
        )
        if b.op == "sym" and still_holds(replace(problem.conclusion, {a: value}), world, Budget(5000)):
            yield Doubt(
                "needs-assumption", f"this holds if {text_of(a, readable(a.name))} = {words}", "say so in the text"
            )
            return


def _chosen_root(case: Case) -> Iterator[Doubt]:
    powers = (node for tree in case.solved for node in tree.walk() if node.op == "pow")
    may_not_vanish = any(power.args[1].free for power in powers)  # a factor x^(a - 1) is cancelled as positive
    if case.attempt.result.partly and (may_not_vanish or "one root" in case.scope.usage.talk):
        remedy = "say which values the unknown may take"
        yield Doubt("needs-assumption", "this keeps only some of the solutions", remedy, Evidence.OUT_OF_REACH)


def _data_put_in(case: Case) -> Iterator[Doubt]:
    """A formula in the data is given a value, which must come from a table or the prose."""
    conclusion, lost = case.attempt.written[0], case.gained_and_lost[1]
    if conclusion.name != "=" or conclusion.args[1].free or case.solved:
        return
    names = [name for name in lost if case.quantities[name].member_shape and not case.is_random(name)]
    if names and literal(conclusion.args[1]) not in (0, 1):
        shown = readable(names[0])
        yield Doubt("needs-definition", f"this puts in values for {shown}", f"state the values of {shown}")


def _hidden_dependence(case: Case) -> Iterator[Doubt]:
    """Under a limit in n, or a derivative in something that is not in sight, any name may be moving."""
    for limit in (node for node in case.attempt.written[0].walk() if node.op == "limit"):
        body, variable = limit.args[:2]
        others = [name for name in sorted(body.free - variable.free) if not case.scope.is_settled(name)]
        if others and (
            variable.name not in body.free or variable.name in ("n", "N") and body.has("member", "transpose")
        ):
            message = f"it is not clear how {readable(others[0])} depends on {readable(variable.name)}"
            yield Doubt("needs-definition", message, f"define {readable(others[0])}", Evidence.OUT_OF_REACH)


def _repaired(case: Case) -> Iterator[Doubt]:
    if STRAY_BRACKET in case.attempt.question.open:
        yield Doubt("unreadable", "a bracket has no partner", "pair the brackets")
    if (
        any(tree.has("differential") for tree in (case.attempt.question.conclusion,))
        or "d is a differential" in case.attempt.question.open
    ):
        is_sure = "differentials" in case.scope.usage.talk
        yield Doubt(
            "ambiguous",
            "it is not clear what varies under d",
            "say what is constant",
            Evidence.TYPICAL if is_sure else Evidence.OUT_OF_REACH,
        )


def _unreadable(case: Case) -> Iterator[Doubt]:
    for name in case.involved:
        if is_atom(name):
            place = case.attempt.atoms.get(name)
            shown = text_of(Node("opaque", span=place))
            yield Doubt("unreadable", f"{shown} is not understood", "write it in plainer notation")
            return
    if (
        case.attempt.view.part != "whole"
        or case.attempt.view.flipped
        or case.attempt.problem
        and case.attempt.problem.is_sketch
        or case.attempt.view.depth not in ("all", "latest")
    ):
        yield Doubt("too-costly", case.trial.reason, "split the step into smaller ones")


def _unknown_function(case: Case) -> Iterator[Doubt]:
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
        yield Doubt("needs-definition", f"this depends on what {name} is", f"define {name} before this step")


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


def _lone_names(case: Case) -> Iterator[Doubt]:
    gained, lost = case.gained_and_lost
    quantities, scope = case.quantities, case.scope
    for name in (name for name in (*gained, *lost) if not is_atom(name)):
        shown, quantity = readable(name), quantities[name]
        if quantity.index_range and name in lost:
            yield Doubt("unknown-range", f"the index {name} is free on one side only", "write out the sum over it")
        elif quantity.index_range or case.is_counter(name) and case.names(case.right):
            continue
        elif not case.scope.is_settled(name) and (case.drops or name in gained or name not in scope.usage.introduced):
            yield Doubt("needs-definition", f"{shown} stands on one side only", f"say what {shown} equals")
    for of_sizes in (False, True):
        new, old = (
            [name for name in names if quantities[name].is_size == of_sizes and not quantities[name].index_range]
            for names in (gained, lost)
        )
        if new and old:
            message = f"{readable(new[0])} takes the place of {readable(old[0])}"
            yield Doubt("needs-definition", message, "state how they are related", Evidence.PLAUSIBLE)


def _subscripts(case: Case) -> Iterator[Doubt]:
    """x on one side and x_i on the other may be one thing."""
    before, after = ({key(node) for node in side} for side in case.nodes("sym", "member"))
    for name in () if case.solved else sorted(case.names(case.left) & case.names(case.right)):
        forms = {name, name + "_"}
        if forms & before and forms & after and not forms & before & after:
            message = f"{readable(name)} has a subscript on one side, and none on the other"
            yield Doubt("ambiguous", message, "use one name on both sides")
    for name in sorted(entry[:-1] for entry in (after - before if case.drops else after ^ before) if entry.endswith("_")):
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
            yield Doubt("needs-definition", f"{shown} stands on one side only", f"say what {shown} equals")


def _is_settled_member(member: Node, case: Case) -> bool:
    """μ_n is another name than μ, unless μ has entries."""
    facts = [case.scope.about(twin) for twin in case.scope.twins(member.name)]
    has_members = any(each.length or each.member_shape or each.shape not in (None, SCALAR) for each in facts)
    return has_members and case.scope.is_settled(member.name)


def _value_put_in(case: Case) -> Iterator[Doubt]:
    """An equation loses a name and gains a number, which the prose may have given."""
    before, after = case.nodes("num")
    lost = sorted(name for name in case.names(case.left) - case.names(case.right) if not case.is_counter(name))
    if case.solved and lost and after - before - {ZERO, ONE, TWO}:
        shown = readable(lost[0])
        yield Doubt("needs-definition", f"this puts in a value for {shown}", f"state the value of {shown}")


def _unknown_law(case: Case) -> Iterator[Doubt]:
    """A moment of a variable with no law is given a value."""
    before, after = case.nodes(*MOMENTS)
    for name in sorted(case.names(before | after)):
        facts = case.quantities[name].facts
        if not case.is_random(name) or facts.law or is_atom(name):
            continue
        one_sided = (name in case.names(before)) != (name in case.names(after))
        if one_sided and not (facts.mean or facts.variance) and not (before and after and case.scope.is_settled(name)):
            shown = readable(name)
            yield Doubt(
                "unknown-law", f"this depends on the law of {shown}", f"state the law or the moments of {shown}"
            )


def _guesses(case: Case) -> Iterator[Doubt]:
    """Something that the text leaves unsaid was filled in from the letters."""
    quantities, scope = case.quantities, case.scope
    random = [name for name in case.involved if name in quantities and case.is_random(name) and not is_atom(name)]
    if PARTIAL_EXPECTATION in case.attempt.question.open and len(random) > 1:
        yield Doubt("ambiguous", "it is not clear what each expectation is over", "say which symbols are random")
    for name in random:
        declared = any(scope.about(twin).traits & {"random", "event"} for twin in scope.twins(name))
        if not declared and stem(name) not in tuple("XYZAB"):
            shown = readable(name)
            remedy = f"say that {shown} is a random variable, or a constant"
            yield Doubt("ambiguous", f"it is not clear whether {shown} is random", remedy, Evidence.PLAUSIBLE)
    counts = [
        name for name in case.names([*case.left, *case.right]) if quantities[name].is_size or name in tuple("nNmK")
    ]
    if len(counts) > 1 and any(name.startswith(_UNNAMED_SIZE) for name in counts):
        yield Doubt("unknown-range", "it is not clear how many terms a sum has", "give the sum its limits")
    if case.attempt.result.reason:
        needs = Evidence.TYPICAL if case.attempt.view.part == "whole" else Evidence.OUT_OF_REACH
        yield Doubt("no-value", case.attempt.result.reason, "state the domains", needs)


def _unread(case: Case) -> Iterator[Doubt]:
    scope = case.scope
    for name in (name for name in case.involved if not is_atom(name)):
        shown = readable(name)
        special = [fact.span for fact in scope.record.get(name, ()) if fact.what.traits & {"special", "unknown law"}]
        if name in scope.unread or special:
            message = f"this may rest on something said of {shown} that could not be used"
            source = scope.unread.get(name) or special[-1]
            yield Doubt("unread-statement", message, f"state it as an equation in {shown}", source=source)
        recurs = any(found.recurs for found in scope.definitions.table.get(name + "_", ()))
        is_unrolled = any(found.recurs for found in case.attempt.definitions)
        if recurs and (is_unrolled or sum(node.name == name for node in set.union(*case.nodes("member"))) > 1):
            yield Doubt(
                "too-costly", f"this needs more than one step of the recurrence for {shown}", "take one at a time"
            )
    if scope.usage.foreign and case.involved:
        yield Doubt("unread-statement", "this may rest on the prose, which is not English", "state it as an equation")
    elif scope.is_unfollowed and case.involved:
        yield Doubt("unread-statement", "this may rest on the earlier steps that are undecided", "settle those first")
    if "modular" in scope.usage.talk:
        yield Doubt("not-checked", "modular arithmetic is not understood", "", Evidence.OUT_OF_REACH)
    indexed = any(case.quantities[name].index_range for name in case.involved if name in case.quantities)
    if indexed and "summation convention" in scope.usage.talk:
        message = "the summation convention is not understood"
        yield Doubt("unknown-range", message, "write out the sums", Evidence.OUT_OF_REACH)


def _incomplete(case: Case) -> Iterator[Doubt]:
    if case.trial.is_incomplete:
        message = "this may rest on an assumption for which no values were found"
        yield Doubt("unread-statement", message, "state the assumption as a property, such as symmetric")


def _distant(case: Case) -> Iterator[Doubt]:
    scope = case.scope
    for definition in case.attempt.definitions:
        name = definition.name
        shown = text_of(name) if name.span else readable(name.name)
        if definition.standing is Standing.UNCHECKED and case.attempt.view.depth != "all":
            message = f"this does not agree with an earlier value of {shown}, which is itself undecided"
            yield Doubt("distant-fact", message, "settle that step first", source=definition.source)
        elif any(map(scope.is_distant, name.free if name.op not in ("sym", "member", "call") else [name.name])):
            message = f"this is not what the earlier definition of {shown} gives"
            yield Doubt("distant-fact", message, "define it again if it has changed", source=definition.source)


def _distant_declaration(case: Case) -> Iterator[Doubt]:
    scope = case.scope
    for name in case.involved:
        if scope.is_distant(name) and (record := scope.record.get(name)) and not scope.definitions.find(sym(name)):
            message = f"this does not hold with {readable(name)} as it was declared earlier"
            yield Doubt("distant-fact", message, "declare it again", Evidence.PLAUSIBLE, record[-1].span)


_RULES: tuple[Callable[[Case], Iterator[Doubt]], ...] = (
    _proviso,
    _chosen_root,
    _hidden_dependence,
    _repaired,
    _unreadable,
    _unknown_function,
    _lone_names,
    _data_put_in,
    _value_put_in,
    _unknown_law,
    _subscripts,
    _distant,
    _distant_declaration,
    _unread,
    _incomplete,
    _guesses,
)
_UNTYPED_RULES = (_repaired, _unread, _distant, _distant_declaration)  # these need no problem
