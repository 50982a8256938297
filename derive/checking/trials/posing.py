"""Turn a question into a typed problem, under one view of it."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from derive.checking.searching.relations import Problem
from derive.checking.searching.search import Result
from derive.checking.trials.atoms import COSTLY, Atoms, costly_parts
from derive.checking.trials.bearing import bearing_on
from derive.checking.trials.chains import ONLY_THROUGH, as_plain_chain, dependents, facts_about, leaves_out_paths
from derive.checking.trials.dependence import tied_to_its_variable, unmoved, with_hidden_dependence
from derive.checking.trials.difference import difference, is_faithful, without_shared_terms
from derive.checking.trials.differentials import without_differentials
from derive.checking.trials.lawless import observed_data
from derive.checking.trials.presumptions import listed
from derive.checking.trials.questions import Question
from derive.checking.trials.strays import strays
from derive.checking.trials.unsaid import matrix_as_number, multiplied_capitals, newly_inverted, only_values
from derive.reading.blocks import ReadError, Span
from derive.reading.definitions import Condition, Definition, key
from derive.reading.factors import factors_in, other_factors, with_factors
from derive.reading.facts import SCALAR, Facts
from derive.reading.meaning.subscripts import ONE_WEIGHT
from derive.reading.meaning.symbols import is_array
from derive.reading.meaning.unfold import Depth, Unfolder
from derive.reading.names import bold_and_light, estimated, light, readable, stem, under
from derive.reading.scope import Scope
from derive.reading.shapes import infer
from derive.reading.shapes.binders import GUESSED_LIMITS
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.syntax.parser import STRAY_BRACKET
from derive.reading.tree import (
    INEQUALITIES,
    INFINITY,
    MOMENTS,
    ONE,
    ZERO,
    Node,
    Op,
    free_in,
    make,
    minus,
    num,
    substitute,
    sym,
)

# Readings that lie beyond the notation, each in the words that a report uses for it.
EVERY_INDEX = "the equation before holds for every index"
FORGOTTEN = "what was said of its symbols much earlier no longer holds"
UNMOVED = "the names under the derivative do not depend on its variable"
BARE = "nothing that was said of its symbols is used"
NUMBERS = "its symbols still have the values that were given earlier"

MAX_NODES = 700  # written out; a larger problem costs more than it is likely to settle
_SOME_MASS = make("div", num(17), num(7))
_PROCESSES = frozenset("BMNSUVWXYZ")
_OPERATORS: set[Op] = {*COSTLY - {"opaque", "call"}, "differential"}


@dataclass(frozen=True)
class View:
    """How much of a question is looked at.

    `part`: the `narrowest` pair whose equality is enough; the `faithful` pair, in which a slip is a slip of the whole;
    or the `whole`. `depth`: which definitions are written out, where `differing` leaves the shared names alone.
    """

    part: Literal["narrowest", "faithful", "whole"] = "whole"
    depth: Depth | Literal["differing"] = "all"
    atoms: Literal["unreadable", "shared", "costly"] = "unreadable"  # the parts that symbols stand in for
    sketch: bool = False  # with integrals and series as short random sums, where both sides have them
    assumed: bool = False  # with the conditions that the text states
    flipped: frozenset[str] = frozenset()


@dataclass(eq=False)
class Attempt:
    """A question under one view: what went into posing it, and how it came out."""

    question: Question
    view: View
    written: list[Node] = field(default_factory=list)  # the conclusion and the premises, written out
    problem: Problem | None = None
    result: Result = Result("unknown")
    error: ReadError | None = None
    open: frozenset[str] = frozenset()  # readings that could be flipped
    presumed: tuple[str, ...] = ()  # conventions that were relied on
    liberties: tuple[str, ...] = ()  # what was taken for granted about the shapes
    definitions: Sequence[Definition] = ()
    conditions: Sequence[Condition] = ()
    atoms: dict[str, Span | None] = field(default_factory=dict)
    strays: Sequence[str] = ()  # with one of these it fails, and is not evaluated

    @property
    def relied_on(self) -> tuple[Definition | Condition, ...]:
        return (*self.definitions, *self.conditions)

    @property
    def holds(self) -> bool:
        return self.result.status == "holds"

    @property
    def fails(self) -> bool:
        return self.result.status == "fails"

    @property
    def misfits(self) -> bool:
        return isinstance(self.error, ShapeError)


class Posing:
    """Writes a question out on construction, and types it on demand. Either may raise `ReadError`."""

    def __init__(self, attempt: Attempt, scope: Scope) -> None:
        self.attempt, question, view = attempt, attempt.question, attempt.view
        self.whole, scope = _as_flipped(question, view), _scope_for(question, view, scope)
        self.scope, self.assumed = scope, list[Node]()
        self._atom_names: dict[Node, str] = {}
        trees = self._with_atoms([_part(self.whole[0], question, view, scope), *self.whole[1:]])
        self.unfold = self._unfolder(trees)
        attempt.written = self._written_out(trees)
        self._refuse_hidden_indices()
        self._make_evaluable()
        if view.assumed:
            self._add_conditions()
        attempt.definitions = [*question.cited, *self.unfold.applied]
        attempt.presumed = (*filter(None, dict.fromkeys(self.unfold.used.values())), *question.open & {STRAY_BRACKET})
        attempt.presumed += (ONLY_THROUGH,) * leaves_out_paths(self.whole[0], attempt.written[0])
        if sum(tree.size for tree in attempt.written) > MAX_NODES:
            raise ReadError("with its definitions written out, this is too large to check")

    def _refuse_hidden_indices(self) -> None:
        """A name that is not written out would be taken for a constant, in a sum whose index its definition has."""
        if self.attempt.view.depth not in ("none", "functions"):
            return
        for run in (node for node in self.attempt.written[0].walk() if node.op in ("sum", "prod")):
            if tied := [name for name in tied_to_its_variable(run, self.scope) if name.op == "sym"]:
                raise ReadError(f"{readable(tied[0].name)} changes from term to term, by its definition")

    def _make_evaluable(self) -> None:
        """Replace what no world has a value for: unreadable parts, random functions, differentials."""
        attempt = self.attempt
        if any(tree.has("opaque") for tree in attempt.written):
            attempt.written = self._with_atoms(attempt.written)
        if attempt.written[0].has(*MOMENTS):
            calls = (node for node in attempt.written[0].walk() if node.op == "call" and self._is_random_function(node))
            attempt.written = self._replaced(attempt.written, set(calls))
        if any(tree.has("differential") for tree in attempt.written):
            attempt.written, directions = without_differentials(attempt.written, self.scope)
            self.scope = self.scope.including(directions)
        if attempt.written[0].has("diff") and not attempt.question.premises and UNMOVED not in attempt.view.flipped:
            unchanged = attempt.written[0]
            attempt.written[0] = with_hidden_dependence(unchanged, self.scope)
            attempt.open = frozenset({UNMOVED} if attempt.written[0] is not unchanged else ())

    def find_strays(self) -> Sequence[str]:
        attempt, question = self.attempt, self.attempt.question
        conclusion, *premises = attempt.written
        if question.test == "holds" and conclusion.op == "rel" and conclusion.name == "=":
            before, after = (premises, conclusion) if premises else (conclusion.args[:1], conclusion.args[1])
            attempt.strays = strays(before, after, self.assumed, self.scope)
        return attempt.strays

    def _with_atoms(self, trees: list[Node]) -> list[Node]:
        chosen = set[Node]()
        if self.attempt.view.atoms != "unreadable" and trees[0].op == "rel":
            left, right = (trees[0].args[:1], trees[0].args[1:]) if not trees[1:] else (trees[1:], trees[:1])
            before, after = (set[Node]().union(*map(costly_parts, side)) for side in (left, right))
            chosen = before & after
            if self.attempt.view.atoms == "costly":
                chosen |= {part for part in before ^ after if part.op == "call" or not self._can_be_typed(part)}
            elif not all(any(part in whole.walk() for whole in chosen) for part in before ^ after):
                chosen = set()  # the others are evaluated anyway, and may be related to these
        return self._replaced(trees, chosen)

    def _replaced(self, trees: list[Node], chosen: set[Node]) -> list[Node]:
        question = self.attempt.question
        if not chosen and not any(tree.has("opaque") for tree in trees):
            return trees
        atoms = Atoms(self.scope, chosen.__contains__, frozenset(question.unknowns), _names=self._atom_names)
        trees = [atoms(tree) for tree in trees]
        self.scope = self.scope.including(atoms.facts)
        self.attempt.atoms |= atoms.places
        return trees

    def _is_random_function(self, call: Node) -> bool:
        """Whether it is a fitted function, or a process such as N(t)."""
        is_process = stem(call.name) in _PROCESSES and all(arg.name in ("s", "t", "0", "1") for arg in call.args)
        is_fitted = call.name.partition("_")[2] in ("{D}", "{S}", r"{\mathcal{D}}", r"{\mathcal{S}}")
        return (
            is_process
            or is_fitted
            or estimated(call.name) != call.name
            or "random" in self.scope.about(call.name).traits
        )

    def _can_be_typed(self, part: Node) -> bool:
        try:
            infer([part], self.scope)
        except ReadError:
            return part.has("opaque")
        return True

    def _unfolder(self, trees: Sequence[Node]) -> Unfolder:
        question, depth = self.attempt.question, self.attempt.view.depth
        varied = question.unknowns if question.premises or question.test != "holds" else ()
        frozen = {name + suffix for name in varied for suffix in ("", "_")}
        has_operator = any(tree.has(*_OPERATORS) for tree in trees)
        if depth == "differing" and not has_operator and question.test == "holds" and trees[0].op == "rel":
            left, right = (trees[0].args[:1], trees[0].args[1:]) if not trees[1:] else (trees[1:], trees[:1])
            before, after = _names_in(left), _names_in(right)
            frozen |= {key(node) for node in before & after} - {key(node) for node in before ^ after}
        elif depth == "differing" and self.attempt.view.part == "faithful" and trees[0].ops & _OPERATORS == {"diff"}:
            frozen |= unmoved(trees[0], self.scope)
        runs = (node for tree in trees if frozen and tree.has("sum", "prod") for node in tree.walk() if node.bound)
        tied = (name for run in runs for name in tied_to_its_variable(run, self.scope))
        frozen -= {key(name) for name in tied if name.op == "sym"} - set(varied)
        frozen |= self._numbers()
        chance = question.test == "law" or any(tree.has(*MOMENTS) for tree in trees)
        depth = "latest" if depth == "differing" else depth
        return Unfolder.small(
            self.scope, "all" if depth == "latest" and question.is_repeated else depth, chance, frozenset(frozen)
        )

    def _written_out(self, trees: Sequence[Node]) -> list[Node]:
        try:
            written = [self.unfold(tree) for tree in trees]
        except ReadError:
            if not (functions := dependents(trees, self.scope)):
                raise
            return self._with_functions(trees, functions)
        if not self.unfold.chance and any(tree.has(*MOMENTS) for tree in written):
            self.unfold = Unfolder.small(self.scope, self.unfold.depth, True, self._varied() | self._numbers())
            written = [self.unfold(tree) for tree in trees]
        functions = dependents(written, self.scope)
        return self._with_functions(written, functions) if functions else written

    def _with_functions(self, trees: Sequence[Node], functions: Sequence[Definition]) -> list[Node]:
        self.scope = self.scope.including(facts_about(functions, self.scope)).copy()
        for definition in functions:
            self.scope.definitions.add(definition)
        unfold = Unfolder.small(self.scope, "all", self.unfold.chance, self.unfold.frozen)
        written = [unfold(tree) for tree in trees]
        self.unfold.applied |= {found: None for found in unfold.applied if found not in functions}
        return written

    def _numbers(self) -> frozenset[str]:
        if NUMBERS in self.attempt.view.flipped:
            return frozenset()
        return frozenset(key(found.name) for found in numbers_on_both_sides(self.attempt.question, self.scope))

    def _varied(self) -> frozenset[str]:
        return frozenset(name + suffix for name in self.attempt.question.unknowns for suffix in ("", "_"))

    def _add_conditions(self) -> None:
        attempt = self.attempt
        unfold = Unfolder.small(self.scope, self.unfold.depth, self.unfold.chance, self.unfold.frozen)
        found = bearing_on([*attempt.written, *self.whole], unfold, attempt.question.set_aside)
        attempt.conditions, self.assumed = list(found), list(found.values())

    @property
    def identity(self) -> object:
        """A key that two posings share only if they give the same problem."""
        view = self.attempt.view
        return tuple(self.attempt.written), tuple(self.assumed), view.flipped, self.is_sketch

    @property
    def is_sketch(self) -> bool:
        conclusion = self.attempt.written[0]
        is_equation = conclusion.name == "=" and not self.attempt.question.premises
        return self.attempt.view.sketch and is_equation and all(map(_is_infinite_sum, conclusion.args))

    def problem(self) -> Problem:
        attempt, question = self.attempt, self.attempt.question
        written, extra = list(attempt.written), []
        if question.test == "order":
            extra = [_with_orders(written[0], lambda small: small)]
            written[0] = _with_orders(written[0], lambda small: make("mul", ZERO, small))
        shapes = shapes_of_defined(written, self.scope)
        scope = self.scope.including(shapes) if shapes else self.scope
        context = [tree for tree in self.whole if tree not in written]
        expand = Unfolder(scope, self.unfold.depth, self.unfold.chance, self.unfold.frozen)
        is_usual = not (
            attempt.view.flipped & question.open or question.cited
        )  # one unusual reading may not lean on another
        before = written[1:] or written[0].args[:1] if is_usual else ()
        typing = infer([*written, *extra, *self.assumed], scope, expand, attempt.view.flipped, context, before)
        attempt.definitions = list(dict.fromkeys([*attempt.definitions, *expand.applied]))  # those in laws and sizes
        attempt.open |= typing.open | other_factors(written, self.scope)
        attempt.liberties = (*typing.liberties, *factors_in(written, self.scope))
        attempt.presumed += attempt.liberties
        typed = iter(typing.trees)
        (conclusion, *solved), extra, assumed = ([next(typed) for _ in part] for part in (written, extra, self.assumed))
        conclusion = _without_normalising(conclusion, self.scope) if conclusion.has("pdf") else conclusion
        kind = min((node.name for node in attempt.written[0].walk() if node.op == "order"), default="") if extra else ""
        extra = [make("rel", *map(minus, tree.args, conclusion.args), name=kind) for tree in extra]
        if EVERY_INDEX in attempt.view.flipped:
            solved, assumed = [], [*solved, *assumed]
        quantities = typing.quantities
        numbers = [name for name in question.unknowns if name in quantities]
        unknowns = tuple(name for name in numbers if not (quantities[name].is_size or quantities[name].index_range))
        if question.test in ("proportional", "constant", "order") and not unknowns:
            raise ReadError("it is not clear which variable varies here").remedied_by(
                'name the variable, as in "as a function of θ"'
            )
        attempt.presumed += tuple(
            f"{readable(name)} is square and invertible" for name in newly_inverted(conclusion, scope)
        )
        if name := matrix_as_number(conclusion, quantities, scope):
            raise ShapeError(f"{readable(name)} looks like a matrix, and cannot be one here", certain=False)
        if capitals := multiplied_capitals(conclusion, quantities, scope):
            attempt.presumed += (f"{listed(capitals)} are numbers, not matrices",)
        if (
            conclusion.has("integral")
            and not self.is_sketch
            and any(n.name == GUESSED_LIMITS for n in conclusion.walk())
        ):
            attempt.presumed += ("an integral with no limits is over the usual domain of its integrand",)
        attempt.presumed += tuple(only_values(conclusion, quantities))
        premises = tuple(solved), tuple(assumed)
        return Problem(question.test, conclusion, quantities, *premises, unknowns, tuple(extra), self.is_sketch)


def _as_flipped(question: Question, view: View) -> list[Node]:
    """The conclusion and the premises, under those flips that rewrite them."""
    trees = [question.conclusion, *question.premises]
    if ONE_WEIGHT in view.flipped:
        bold = {sym(light(name)): sym(name) for name in in_both_weights(question)}
        trees = [substitute(tree, bold) for tree in trees]
    if ONLY_THROUGH in view.flipped:
        trees[0] = as_plain_chain(trees[0]) or trees[0]
    return trees


def _scope_for(question: Question, view: View, scope: Scope) -> Scope:
    """The scope without what the view forgets, and with what the question brings."""
    trees, scope = [question.conclusion, *question.premises], with_factors(scope, view.flipped)
    if FORGOTTEN in view.flipped:
        scope = scope.without(doubtful_names(trees, scope))
    if BARE in view.flipped:
        scope = scope.without(free_in(trees))
    scope = scope.including(dict(question.facts)) if question.facts else scope
    if question.conclusion.has(*MOMENTS) and (observed := observed_data(question.conclusion, scope)):
        scope = scope.including(observed)
    if question.later:
        scope = scope.copy()
        for definition in question.later:
            scope.definitions.add(definition)
    return scope


def _without_normalising(node: Node, scope: Scope) -> Node:
    """The tree with each density that the text calls unnormalised scaled to some other mass."""
    if node.op != "pdf":
        return node.map(lambda arg: _without_normalising(arg, scope))
    is_marked = under("tilde", node.name) or node.name.endswith("^{*}")
    is_loose = "unnormalised" in scope.about(node.name).traits or is_marked and "unnormalised" in scope.usage.topics
    return make("mul", _SOME_MASS, node) if is_loose else node


def _is_infinite_sum(side: Node) -> bool:
    series = side.has("const") and any(node.op == "sum" and node.args[3] == INFINITY for node in side.walk())
    return series or side.has("integral", "over")


def _part(conclusion: Node, question: Question, view: View, scope: Scope) -> Node:
    if view.part == "whole" or question.premises or conclusion.op != "rel":
        return conclusion
    if question.test == "constant" or question.test == "holds" and conclusion.name in INEQUALITIES:
        return conclusion.with_args(*without_shared_terms(*conclusion.args))
    if question.test != "holds" or conclusion.name != "=":
        return conclusion

    def may_enter(node: Node) -> bool:
        variables = node.args[1:] if node.op == "diff" else node.bound
        if any(scope.definitions.find(variable) for variable in variables):
            return False
        if node.op in ("sum", "prod", "integral", "limit", "at") and _is_restricted(scope.about(variables[0].name)):
            return False
        return view.part == "narrowest" or is_faithful(node)

    return conclusion.with_args(*difference(conclusion.args[0], conclusion.args[1], may_enter))


def _is_restricted(facts: Facts) -> bool:
    return bool(facts.bounds or facts.choices or "integer" in facts.traits)


def _names_in(trees: Sequence[Node]) -> set[Node]:
    return {node for tree in trees for node in tree.walk() if node.op in ("sym", "member", "call")}


def shapes_of_defined(trees: Sequence[Node], scope: Scope) -> dict[str, Facts]:
    """The shape of each defined name that is not written out, so that matrices do not commute as numbers do."""
    shapes = {}
    for node in _names_in(trees):
        if key(node) not in scope.definitions.table:
            continue
        facts = scope.about(node.name)
        if (facts.member_shape if node.op == "member" else facts.shape) or not scope.definitions.find(node):
            continue
        try:
            written = Unfolder.small(scope)(node)
            looks_plain = not (is_array(written, scope) or written.has("transpose", "diff"))
            shape = SCALAR if looks_plain else infer([written], scope).shapes[0]
        except ReadError:
            continue
        looks_like_a_count = shape == SCALAR and node.op == "sym" and stem(node.name) in ("n", "N")
        if looks_like_a_count and not scope.is_declared(node.name) and written.has("fn", "neg"):
            shapes[node.name] = dataclasses.replace(facts, traits=facts.traits | {"real"})  # and no count
        elif shape != SCALAR:
            shapes[node.name] = (
                dataclasses.replace(facts, member_shape=shape)
                if node.op == "member"
                else dataclasses.replace(facts, shape=shape)
            )
    return shapes


def numbers_on_both_sides(question: Question, scope: Scope) -> list[Definition]:
    """The values that were given to names which the step carries along. It works with the names, not the values.

    A name is also carried from the law that has it. For a function's own variable, any value is only one point.
    """
    conclusion, table = question.conclusion, scope.definitions.table
    before = free_in(question.premises or conclusion.args[:1])
    before |= {name for own in before for name in scope.about(own).names} if conclusion.has(*MOMENTS) else set()
    variables = {node.args[1].name for node in conclusion.walk() if node.op == "diff" and node.args[0].op == "call"}
    shared = before & free_in([conclusion] if question.premises else conclusion.args[1:])
    found = (definition for name in sorted(shared) for definition in table.get(name, ())[:1])
    return [
        definition
        for definition in found
        if definition.name.op == "sym"
        and (not definition.body.free or definition.name.name in variables)
        and not definition.body.has("matrix", "tuple", "eye", "ones")
    ]


def distant_names(trees: Sequence[Node], scope: Scope) -> frozenset[str]:
    return frozenset(name for tree in trees for name in tree.free if scope.is_distant(name))


def doubtful_names(trees: Sequence[Node], scope: Scope) -> frozenset[str]:
    """Those whose declarations may not be meant here: the distant ones, or all if the text is not being followed."""
    names = frozenset(twin for tree in trees for name in tree.free for twin in bold_and_light(name))
    return names if scope.is_unfollowed else frozenset(filter(scope.is_distant, names))


def in_both_weights(question: Question) -> list[str]:
    names = question.conclusion.free
    return [name for name in sorted(names) if light(name) != name and sym(light(name)) in question.conclusion.walk()]


def _with_orders(node: Node, reading: Callable[[Node], Node]) -> Node:
    """The tree with each O(h) read as a plain term, which fits any shape if it is zero."""
    if node.op == "add" and any(arg.op == "order" for arg in node.args):
        others = [_with_orders(arg, reading) for arg in node.args if arg.op != "order"]
        scale = others[0] if others and others[0].has("matrix", "transpose", "eye") else ONE
        orders = [make("mul", reading(arg.args[0]), scale) for arg in node.args if arg.op == "order"]
        return make("add", *others, *orders)
    return reading(node.args[0]) if node.op == "order" else node.map(lambda arg: _with_orders(arg, reading))
