"""Turn a question into a typed problem under one reading."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from derive.checking.judging.questions import Question
from derive.checking.judging.rounding import has_decimals, with_rounding
from derive.checking.searching.relations import Problem
from derive.checking.searching.search import Result, satisfiable
from derive.checking.worlds.world import Budget
from derive.reading.blocks import ReadError
from derive.reading.definitions import Definition
from derive.reading.facts import SCALAR, Quantity
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import estimated, light, stem
from derive.reading.scope import Scope
from derive.reading.shapes import infer
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.tree import MOMENTS, ONE, OPTIMA, ZERO, Node, make, minus, relation, substitute, sym
from derive.reading.usage import COUNTERS

# Readings that lie beyond the notation, each in the words that a report uses for it.
POSITIVE = "symbols with no stated domain are positive"
FRACTIONS = "weights and probabilities lie between 0 and 1"
INDEPENDENT = "the random variables are independent"
ROUNDED = "decimals are rounded"
ROUNDED_BEFORE = "the decimals in the line before were rounded"
EVERY_INDEX = "the equation before holds for every index"
FORGOTTEN = "what was said of its symbols much earlier no longer holds"
ONE_WEIGHT = "a letter means the same in bold and in light type"

MAX_CONDITIONS = 6
TYPING = 12  # the work of typing one node
_FRACTION_LETTERS = frozenset("p q theta alpha lambda gamma delta pi rho phi t epsilon".split())


@dataclass(eq=False)
class Attempt:
    """A question under one reading. `depth` is how far definitions are written out: see `Unfolder`."""

    question: Question
    depth: str
    flipped: frozenset[str]
    result: Result
    problem: Problem | None = None
    error: ReadError | None = None
    open: frozenset[str] = frozenset()  # readings that could be flipped
    notes: tuple[str, ...] = ()  # conventions that were relied on
    unfolded: frozenset[str] = frozenset()  # the keys of the definitions that were used

    @property
    def fails(self) -> bool:
        return self.result.status == "fails" or isinstance(self.error, ShapeError)


def pose(attempt: Attempt, scope: Scope, assumed: bool, budget: Budget) -> Problem:
    """The attempt's problem, with the text's assumptions if `assumed`. Notes on the attempt what it used."""
    question, flipped = attempt.question, attempt.flipped
    written, unfold = _written_out(attempt, scope.without_stale() if FORGOTTEN in flipped else scope)
    extra = [_with_orders(written[0], lambda small: small)] if question.test == "order" else []
    written[0] = _with_orders(written[0], lambda small: make("mul", ZERO, small)) if extra else written[0]
    plain = replace(unfold, scope=scope, depth="none" if attempt.depth == "none" else "all", used={})
    conditions = bearing_on(written, plain) if assumed else []
    budget.left -= TYPING * sum(tree.size for tree in (*written, *conditions))
    typing = infer([*written, *extra, *conditions], unfold.scope, unfold, flipped)
    typed = iter(typing.trees)
    (conclusion, *solved), extra, conditions = ([next(typed) for _ in group] for group in (written, extra, conditions))
    attempt.open = typing.open | _open_readings(conclusion, solved, typing.quantities)
    extra = [make("rel", *map(minus, tree.args, conclusion.args)) for tree in extra]
    if EVERY_INDEX in flipped:
        solved, conditions = [], [*solved, *conditions]
    if flipped & {ROUNDED, ROUNDED_BEFORE}:
        conclusion = with_rounding(conclusion, ROUNDED_BEFORE in flipped)
    quantities = {name: _under(flipped, name, quantity) for name, quantity in typing.quantities.items()}
    unknowns = tuple(
        name
        for name in question.unknowns
        if name in quantities and not (quantities[name].is_size or quantities[name].index_range)
    )
    if question.test not in ("holds", "law") and not unknowns:
        raise ReadError("it is not clear which variable varies here")
    return Problem(question.test, conclusion, quantities, tuple(solved), tuple(conditions), unknowns, tuple(extra))


def _written_out(attempt: Attempt, scope: Scope) -> tuple[list[Node], Unfolder]:
    question = attempt.question
    trees = [question.conclusion, *question.premises]
    if ONE_WEIGHT in attempt.flipped:
        trees = [
            substitute(tree, {sym(light(name)): sym(name) for name in in_both_weights(question)}) for tree in trees
        ]
    varied = question.unknowns if question.premises or question.test != "holds" else ()
    frozen = frozenset(name + suffix for name in varied for suffix in ("", "_"))
    unfold = Unfolder(scope, attempt.depth, question.test == "law" or any(tree.has(*MOMENTS) for tree in trees), frozen)
    written = [unfold(tree) for tree in trees]
    if not unfold.chance and any(tree.has(*MOMENTS) for tree in written):
        unfold = replace(unfold, chance=True, used={})
        written = [unfold(tree) for tree in trees]
    attempt.unfolded, attempt.notes = frozenset(unfold.used), tuple(filter(None, dict.fromkeys(unfold.used.values())))
    if dependents := _dependents(written, scope):
        unfold = replace(unfold, scope=scope.copy())
        for definition in dependents:
            unfold.scope.definitions.add(definition)
        written = [replace(unfold, depth="all", used={})(tree) for tree in written]
    return written, unfold


def bearing_on(trees: Sequence[Node], unfold: Unfolder) -> list[Node]:
    """The assumptions that bear on the trees, the newest first."""
    letters, scope = _letters(trees), unfold.scope
    differentiates = any(tree.has("diff") for tree in trees)
    found: list[Node] = []
    for condition in scope.definitions.conditions[::-1][: 4 * MAX_CONDITIONS]:
        try:
            written = unfold(condition)
        except ReadError:
            continue
        own = _letters([written])
        constrains_a_variable = differentiates and written.free & scope.usage.variables  # a derivative leaves it
        if (
            own & letters
            and (len(own - letters) <= 1 or len(own & letters) > 2)
            and not constrains_a_variable
            and written not in trees
        ):
            found.append(written)
    return found[:MAX_CONDITIONS]


def _letters(trees: Sequence[Node]) -> set[str]:
    return {light(estimated(name)) for tree in trees for name in tree.free} - COUNTERS


def can_be_met(condition: Node, scope: Scope, budget: Budget) -> bool:
    """Whether some world meets a condition, for every value of its indices."""
    attempt = Attempt(
        Question(relation(ZERO, "=", ZERO), premises=(condition,)), "all", frozenset({EVERY_INDEX}), Result("unknown")
    )
    try:
        return satisfiable(pose(attempt, scope, False, budget), budget)
    except ReadError:
        return False


def in_both_weights(question: Question) -> list[str]:
    names = {node.name for node in question.conclusion.walk() if node.op == "sym"}
    return [name for name in sorted(names) if light(name) != name and light(name) in names]


def _dependents(trees: Sequence[Node], scope: Scope) -> list[Definition]:
    """A bare name that is differentiated, as in dy/dx, is an unknown function of its variables."""
    variables: dict[Node, dict[Node, None]] = {}
    for node in (node for tree in trees if tree.has("diff") for node in tree.walk() if node.op == "diff"):
        body, variable = node.args
        known = "constant" in scope.about(body.name).traits or scope.definitions.has_value(body.name)
        if body.op == "sym" == variable.op and body != variable and "#" not in variable.name and not known:
            variables.setdefault(body, {})[variable] = None

    def reached(name: Node, seen: frozenset[Node]) -> set[Node]:
        if name in seen:
            raise ReadError("it is not clear what depends on what")
        return {
            found for variable in variables.get(name, ()) for found in (variable, *reached(variable, seen | {name}))
        }

    found = []
    for name, direct in variables.items():
        indirect = {other for variable in direct for other in reached(variable, frozenset({name}))}
        call = Node("call", tuple(variable for variable in direct if variable not in indirect), name.name + "_{fn}")
        found.append(Definition(name, call, call))
    return found


def _with_orders(node: Node, reading: Callable[[Node], Node]) -> Node:
    """The tree with each O(h) read as a plain term, which fits any shape if it is zero."""
    if node.op == "add" and any(arg.op == "order" for arg in node.args):
        others = [_with_orders(arg, reading) for arg in node.args if arg.op != "order"]
        return make(
            "add",
            *others,
            *(
                make("mul", reading(arg.args[0]), others[0] if others else ONE)
                for arg in node.args
                if arg.op == "order"
            ),
        )
    return reading(node.args[0]) if node.op == "order" else node.map(lambda arg: _with_orders(arg, reading))


def _open_readings(conclusion: Node, solved: Sequence[Node], quantities: dict[str, Quantity]) -> set[str]:
    loose = [name for name, quantity in quantities.items() if _is_loose(quantity)]
    functions = {node.name for node in conclusion.walk() if node.op == "fn"}
    ordered = conclusion.name != "=" or conclusion.has(*OPTIMA) or functions & {"abs", "max", "min", "sign"}
    polynomial = not (
        functions & {"sqrt", "log", "norm"}
        or conclusion.has("integral", "limit", "cases", "indicator", "const")
        or any(node.op == "pow" and node.args[1].op != "num" for node in conclusion.walk())
    )
    applies = {
        POSITIVE: loose and (ordered or solved or not polynomial),  # no sign makes two different polynomials equal
        FRACTIONS: ordered and any(stem(name) in _FRACTION_LETTERS for name in loose),
        INDEPENDENT: conclusion.has(*MOMENTS, "law")
        and any("random" in found.facts.traits for found in quantities.values()),
        ROUNDED: has_decimals(conclusion),
        ROUNDED_BEFORE: has_decimals(conclusion),
        EVERY_INDEX: any(
            name in quantities and quantities[name].index_range for premise in solved for name in premise.free
        ),
    }
    return {reading for reading, holds in applies.items() if holds}


def _is_loose(quantity: Quantity) -> bool:
    scalar = (quantity.shape or SCALAR) == SCALAR == (quantity.member_shape or SCALAR)
    facts = quantity.facts
    return scalar and not (
        quantity.is_size or quantity.index_range or facts.bounds or facts.choices or facts.traits & {"real", "random"}
    )


def _under(flipped: frozenset[str], name: str, quantity: Quantity) -> Quantity:
    facts = quantity.facts
    if flipped & {POSITIVE, FRACTIONS} and _is_loose(quantity):
        below = (("<", ONE),) if FRACTIONS in flipped and stem(name) in _FRACTION_LETTERS else ()
        facts = replace(facts, bounds=((">", ZERO), *below))
    if INDEPENDENT in flipped and "random" in facts.traits:
        facts = replace(facts, traits=facts.traits | {"independent"}, independent_of=frozenset("*"))
    return replace(quantity, facts=facts)
