"""Try a question under each reading that the document leaves open. A step is wrong only if it fails under all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from derive.checking.relations import Problem
from derive.checking.sampling import has_domain
from derive.checking.search import Result, decide, satisfiable
from derive.checking.world import Budget
from derive.reading.blocks import ReadError
from derive.reading.definitions import Definition
from derive.reading.facts import SCALAR, Quantity
from derive.reading.meaning import PARTIAL_EXPECTATION
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import estimated, light, readable, stem
from derive.reading.scope import Scope
from derive.reading.shapes import infer
from derive.reading.shapes.arrays import BASE_2, BASE_10, ROW_DERIVATIVES, ROW_GRADIENTS, TURNED_MATRICES
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.tree import MOMENTS, ONE, ZERO, Node, make, sym
from derive.reading.tree import replace as replace_parts

POSITIVE = "symbols with no stated domain are positive"
FRACTIONS = "weights and probabilities lie between 0 and 1"
INDEPENDENT = "the random variables are independent"
ROUNDED = "decimals are rounded"
ROUNDED_BEFORE = "the decimals in the line before were rounded"
EVERY_INDEX = "the equation before holds for every index"
FORGOTTEN = "what was said of its symbols much earlier no longer holds"
ONE_WEIGHT = "a letter means the same in bold and in light type"
MAX_CONDITIONS = 6
FIRST_READING = 900_000  # the work for the usual reading of a step; all others share the step's budget
TYPING = 12  # the work of typing one node

_POSITIVE_LETTERS = frozenset("sigma tau lambda theta p q n N K eta epsilon alpha beta gamma s v r rho nu pi L".split())
_FRACTION_LETTERS = frozenset("p q theta alpha lambda gamma delta pi rho phi t epsilon".split())


@dataclass(frozen=True)
class Question:
    """What a step claims, in resolved trees."""

    conclusion: Node
    test: str = "holds"
    premises: tuple[Node, ...] = ()
    unknowns: tuple[str, ...] = ()
    open: frozenset[str] = frozenset()  # readings that the parser passed over
    nabla: bool = False


Ask = Callable[[frozenset[str]], Question]


@dataclass(eq=False)
class Attempt:
    question: Question
    depth: str
    flipped: frozenset[str]
    result: Result
    problem: Problem | None = None
    error: ReadError | None = None
    open: frozenset[str] = frozenset()
    guessed: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()  # conventions that were relied on
    unfolded: frozenset[str] = frozenset()  # the keys of the definitions that were used

    @property
    def fails(self) -> bool:
        return self.result.status == "fails" or isinstance(self.error, ShapeError)


@dataclass
class Finding:
    """`attempt` is the one that holds; or else the fullest one that fails; or else the first."""

    attempt: Attempt
    holds: bool = False
    assumes: tuple[str, ...] = ()
    rescue: str = ""  # a reading under which it holds, but which is too far-fetched to confirm it
    failing: list[Attempt] = field(default_factory=list)  # with every definition and assumption brought in
    others: list[Attempt] = field(default_factory=list)  # every other reading under which it fails
    unsettled: bool = False  # the assumptions could not be met


class Readings:
    def __init__(self, ask: Ask, scope: Scope, budget: Budget) -> None:
        self.ask, self.scope, self.budget = ask, scope, budget
        self._seen: dict[object, Result] = {}
        self._questions: dict[frozenset[str], Question] = {}

    def find(self) -> Finding:
        """Raises ReadError if the usual reading cannot be parsed."""
        first = self.attempt("all", False)
        if first.result.status == "holds":
            return self._held(first)
        attempts, start = [first], self.budget.left
        for depth, assumed in self._rungs(first):
            attempts.append(self.attempt(depth, assumed))
            if attempts[-1].result.status == "holds":
                return self._held(attempts[-1])
        full = {attempt.depth: attempt for attempt in attempts if attempt.depth in ("all", "latest")}
        failing = [full[depth] for depth in ("latest", "all") if depth in full and full[depth].fails]
        plain = [attempt for attempt in attempts if attempt.depth in ("all", "latest") and attempt.fails]
        finding = Finding(
            (failing or plain or [first])[0], failing=failing or plain, unsettled=not failing and bool(plain)
        )
        assumed = (
            not finding.unsettled
            and any(attempt.problem and attempt.problem.assumed for attempt in attempts)
            and start - self.budget.left < start / 4
        )
        depths = dict.fromkeys(attempt.depth for attempt in distinct(attempts) if attempt.depth != "functions")
        for flip in self._flips(attempts):
            for depth in list(depths)[: 1 if flip == FORGOTTEN else None]:
                other = self.attempt(depth, depth != "none" and assumed, frozenset({flip}))
                attempts += [other] * (flip not in (POSITIVE, FRACTIONS, INDEPENDENT, ROUNDED_BEFORE))
                if other.result.status == "holds":
                    if not self._is_far_fetched(flip, other):
                        return self._held(other)
                    finding.rescue = finding.rescue or flip
                    break
                if (
                    flip not in (POSITIVE, FRACTIONS, INDEPENDENT, ROUNDED, ROUNDED_BEFORE)
                    and other.result.status == "fails"
                    and finding.attempt.error
                    and not self._is_far_fetched(flip, other)
                    and depth != "none"
                ):
                    finding.attempt, finding.failing = other, [other]  # at least its shapes fit
                elif flip == FORGOTTEN and other.fails and depth != "none":
                    finding.failing.append(other)
        finding.others = [attempt for attempt in attempts if attempt.result.status == "fails"]
        finding.unsettled |= self.budget.left <= 0
        return finding

    def can_be_met(self) -> bool:
        """Whether some world meets the question's premises, for every value of their indices."""
        try:
            return satisfiable(
                self._typed(Attempt(self.ask(frozenset()), "all", frozenset({EVERY_INDEX}), Result("unknown")), False),
                self.budget,
            )
        except ReadError:
            return False

    def _held(self, attempt: Attempt) -> Finding:
        notes = (
            *attempt.notes,
            *sorted(attempt.flipped - {ROUNDED, EVERY_INDEX}),
            *([attempt.result.reason] if attempt.result.reason else []),
        )
        if POSITIVE in notes and attempt.problem:
            names = [
                readable(name)
                for name, quantity in attempt.problem.quantities.items()
                if quantity.facts.bounds
                and not has_domain(self.scope.about(name))
                and name in attempt.problem.conclusion.free
            ]
            notes = tuple(f"{', '.join(names)} > 0" if note == POSITIVE and names else note for note in notes)
        return Finding(attempt, True, notes)

    def _rungs(self, first: Attempt) -> Iterator[tuple[str, bool]]:
        """From the definitions as first given, to the results shown since, to the two sides alone."""
        definitions = self.scope.definitions
        deeper = any(definition.latest is not definition.body for definition in definitions) or any(
            entry.startswith("<") for entry in definitions.table
        )
        if deeper:
            yield "latest", False
        conditions = self._conditions(
            [first.problem.conclusion if first.problem else first.question.conclusion, *first.question.premises],
            Unfolder(self.scope),
        )
        if conditions:
            yield "all", True
            if deeper:
                yield "latest", True
        if first.unfolded or first.error:
            yield "functions", False
            yield "none", False
            if conditions:
                yield "none", True

    def _flips(self, attempts: Sequence[Attempt]) -> list[str]:
        talk, question = self.scope.usage.talk, attempts[0].question
        flips = set(question.open).union(*[attempt.open for attempt in attempts])
        flips |= (
            {FORGOTTEN}
            if self.scope.stale & {name for tree in (question.conclusion, *question.premises) for name in tree.free}
            else set()
        )
        flips |= {ONE_WEIGHT} if _in_both_weights(question) else set()
        closed = {BASE_2, BASE_10} if "natural logarithms" in talk else set()
        numeric = (
            any(node.op == "num" and "." in node.name for node in question.conclusion.walk())
            or not question.conclusion.free
        )
        closed |= set() if numeric else {BASE_10} if "bits" in talk else {BASE_2, BASE_10}
        closed |= {POSITIVE, FRACTIONS} if question.premises and "all roots" in talk else set()
        closed |= set() if question.nabla and "column gradients" not in talk else {ROW_DERIVATIVES}
        closed |= {ROW_GRADIENTS, TURNED_MATRICES} if "column gradients" in talk else set()
        return sorted(
            flips - closed - {PARTIAL_EXPECTATION}, key=lambda flip: (flip != ROUNDED, flip != POSITIVE, flip)
        )

    def _is_far_fetched(self, flip: str, attempt: Attempt) -> bool:
        talk, problem = self.scope.usage.talk, attempt.problem
        assert problem
        if flip in (ROW_GRADIENTS, TURNED_MATRICES) and "numerator layout" not in talk and self.scope.layout != "row":
            return flip == TURNED_MATRICES or attempt.question.nabla or self.scope.layout == "column"
        if flip == INDEPENDENT:
            random = [quantity.facts for quantity in problem.quantities.values() if "random" in quantity.facts.traits]
            return "independence" not in talk or not all(facts.law or facts.indices or facts.length for facts in random)
        if flip == POSITIVE:
            signed = {
                name
                for name in problem.conclusion.free
                if stem(name) not in _POSITIVE_LETTERS and not has_domain(self.scope.about(name))
            }
            barred = {name for node in problem.conclusion.walk() if node.name == "abs" for name in node.free}
            return bool(signed & (barred | set(problem.unknowns[:1] if problem.solved else ())))
        if flip == FORGOTTEN:  # scalars commute, so forgetting that a name is a matrix proves nothing
            return any(
                quantity.shape == SCALAR and (self.scope.about(name).shape or SCALAR) != SCALAR
                for name, quantity in problem.quantities.items()
            ) and not attempt.question.conclusion.has("diff")
        return flip == ROUNDED_BEFORE

    def attempt(
        self,
        depth: str,
        assumed: bool,
        flipped: frozenset[str] = frozenset(),
        edit: Callable[[Question], Question] | None = None,
    ) -> Attempt:
        if flipped not in self._questions:
            try:
                self._questions[flipped] = self.ask(flipped)
            except ReadError:
                if not flipped:
                    raise
                return Attempt(self._questions[frozenset()], depth, flipped, Result("unknown"))
        question = edit(self._questions[flipped]) if edit else self._questions[flipped]
        attempt = Attempt(question, depth, flipped, Result("unknown"))
        if self.budget.left <= 0 and self._seen:
            attempt.result = Result("unknown", reason="it takes too much work")
            return attempt
        try:
            attempt.problem = problem = self._typed(attempt, assumed)
        except ReadError as error:
            attempt.error, attempt.result = error, Result("unknown", reason=str(error))
            attempt.open = error.open if isinstance(error, ShapeError) else frozenset()
            if isinstance(error, ShapeError) and error.certain and question.conclusion.name == "!=":
                attempt.error, attempt.result = None, Result("holds")
            return attempt
        key = problem.conclusion, problem.solved, problem.assumed, flipped & {POSITIVE, FRACTIONS, INDEPENDENT}
        if key not in self._seen:
            self._seen[key] = decide(
                problem, Budget(FIRST_READING) if not self._seen and not problem.solved else self.budget
            )
        attempt.result = self._seen[key]
        return attempt

    def _typed(self, attempt: Attempt, assumed: bool) -> Problem:
        question, flipped = attempt.question, attempt.flipped
        scope = self.scope.without_stale() if FORGOTTEN in flipped else self.scope
        trees = [question.conclusion, *question.premises]
        if ONE_WEIGHT in flipped:
            trees = [
                replace_parts(tree, {sym(light(name)): sym(name) for name in _in_both_weights(question)})
                for tree in trees
            ]
        chance = question.test == "law" or any(tree.has(*MOMENTS) for tree in trees)
        frozen = (
            frozenset(name + suffix for name in question.unknowns for suffix in ("", "_"))
            if question.premises or question.test != "holds"
            else frozenset()
        )
        unfold = Unfolder(scope, attempt.depth, chance, frozen)
        written = [unfold(tree) for tree in trees]
        if not chance and any(tree.has(*MOMENTS) for tree in written):
            unfold = Unfolder(scope, attempt.depth, True, frozen)
            written = [unfold(tree) for tree in trees]
        if dependents := _dependents(written, scope):
            scope = scope.copy()
            for definition in dependents:
                scope.definitions.add(definition)
            written = [Unfolder(scope, "all", chance, frozen)(tree) for tree in written]
        attempt.unfolded, attempt.notes = (
            frozenset(unfold.used),
            tuple(filter(None, dict.fromkeys(unfold.used.values()))),
        )
        extra = [_with_orders(written[0], lambda small: small)] if question.test == "order" else []
        written[0] = _with_orders(written[0], lambda small: make("mul", ZERO, small)) if extra else written[0]
        conditions = (
            self._conditions(written, replace(unfold, depth="none" if attempt.depth == "none" else "all", used={}))
            if assumed
            else []
        )
        self.budget.left -= TYPING * sum(tree.size for tree in (*written, *conditions))
        typing = infer([*written, *extra, *conditions], scope, unfold, flipped)
        conclusion, *rest = typing.trees
        solved, extra, conditions = (
            rest[: len(trees) - 1],
            rest[len(trees) - 1 :][: len(extra)],
            rest[len(trees) - 1 + len(extra) :],
        )
        opened = set(typing.open) | _open_domains(conclusion, typing.quantities, bool(solved))
        if any(
            name in typing.quantities and typing.quantities[name].index_range
            for premise in solved
            for name in premise.free
        ):
            opened.add(EVERY_INDEX)
        attempt.open, attempt.guessed = frozenset(opened), typing.guessed
        if EVERY_INDEX in flipped:
            solved, conditions = [], [*solved, *conditions]
        quantities = {name: _under(flipped, name, quantity) for name, quantity in typing.quantities.items()}
        unknowns = tuple(
            name
            for name in question.unknowns
            if name in quantities and not quantities[name].is_size and not quantities[name].index_range
        )
        if question.test != "holds" and question.test != "law" and not unknowns:
            raise ReadError("it is not clear which variable varies here")
        return Problem(
            question.test,
            _with_rounding(conclusion, flipped),
            quantities,
            tuple(solved),
            tuple(conditions),
            unknowns,
            tuple(extra),
        )

    def _conditions(self, trees: Sequence[Node], unfold: Unfolder) -> list[Node]:
        """The assumptions that bear on the trees, the newest first."""
        names = frozenset[str]().union(*[tree.free for tree in trees])
        letters = {_letter(name) for name in names} - set("ijknN")
        found: list[Node] = []
        for condition in reversed(self.scope.definitions.conditions):
            try:
                written = unfold(condition)
                if written.free & self.scope.usage.variables and any(tree.has("diff") for tree in trees):
                    continue  # a derivative is taken off the constraint too
                own = {_letter(name) for name in written.free} - set("ijknN")
                if (
                    own & letters
                    and (len(own - letters) <= 1 or len(own & letters) > 2)
                    and len(found) < MAX_CONDITIONS
                    and written not in trees
                ):
                    found.append(written)
            except ReadError:
                continue
        return found


def distinct(attempts: Sequence[Attempt]) -> list[Attempt]:
    """One attempt for each different thing that was asked."""
    firsts: dict[Node | None, Attempt] = {}
    for attempt in attempts:
        firsts.setdefault(attempt.problem and attempt.problem.conclusion, attempt)
    return list(firsts.values())


def _in_both_weights(question: Question) -> list[str]:
    names = {node.name for node in question.conclusion.walk() if node.op == "sym"}
    return [name for name in names if light(name) != name and light(name) in names]


def _letter(name: str) -> str:
    return light(estimated(name))


def _dependents(trees: Sequence[Node], scope: Scope) -> list[Definition]:
    """A bare name that is differentiated, as in dy/dx, is an unknown function of its variables."""
    variables: dict[Node, dict[Node, None]] = {}
    for node in (node for tree in trees for node in tree.walk() if node.op == "diff"):
        body, variable = node.args
        if (
            body.op == "sym" == variable.op
            and body != variable
            and "#" not in variable.name
            and "constant" not in scope.about(body.name).traits
            and not scope.definitions.has_value(body.name)
        ):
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


def _open_domains(conclusion: Node, quantities: dict[str, Quantity], solving: bool) -> set[str]:
    opened = set()
    loose = [name for name, quantity in quantities.items() if _is_loose(quantity)]
    ordered = conclusion.name != "=" or any(
        node.name in ("abs", "max", "min", "sign") or node.op in ("argmax", "argmin", "max", "min")
        for node in conclusion.walk()
    )
    rooted = any(
        node.name in ("sqrt", "log", "norm")
        and node.op == "fn"
        or node.op == "pow"
        and node.args[1].op != "num"
        or node.op in ("integral", "limit", "cases", "indicator", "const")
        for node in conclusion.walk()
    )
    if loose and (ordered or rooted or solving):  # no sign makes an identity of two different polynomials
        opened |= {POSITIVE} | (
            {FRACTIONS} if ordered and any(stem(name) in _FRACTION_LETTERS for name in loose) else set()
        )
    if any("random" in quantity.facts.traits for quantity in quantities.values()) and conclusion.has(*MOMENTS, "law"):
        opened.add(INDEPENDENT)
    if any(node.op == "num" and "." in node.name or node.name in ("%", "≈") for node in conclusion.walk()):
        opened |= {ROUNDED, ROUNDED_BEFORE}
    return opened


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


def _with_rounding(conclusion: Node, flipped: frozenset[str]) -> Node:
    """Mark the decimals that may have been rounded: a whole side, or a long one that the other side lacks."""
    if not flipped & {ROUNDED, ROUNDED_BEFORE}:
        return conclusion
    if conclusion.op != "rel":
        return conclusion.map(lambda part: _with_rounding(part, flipped))

    def marked(side: Node, other: Node, least: int, alone: bool = True) -> Node:
        if side.op == "num":
            digits = len(side.name.partition("e")[0].replace(".", "").lstrip("0"))
            decimals = len(side.name.partition("e")[0].partition(".")[2])
            long = "." in side.name and (digits >= least or least == 2 and decimals >= 2) and side not in other.walk()
            return make("rounded", side) if long or alone and "." in side.name else side
        if side.op == "div" and side.name in ("%", "≈"):
            return (
                side.with_args(make("rounded", side.args[0]), side.args[1])
                if side.args[0].op == "num" and alone
                else side
            )
        carries = (
            side.op in ("neg", "matrix", "row", "transpose")
            or side.op == "mul"
            and not side.free
            and side.args[-1].op == "pow"
            and side.args[-1].args[0].name == "10"
        )
        return side.map(
            lambda part: (
                part if side.op == "pow" and part.name == "10" else marked(part, other, least, alone and carries)
            )
        )

    left, right = conclusion.args
    if ROUNDED_BEFORE in flipped:
        return conclusion.with_args(marked(left, right, 3, False), marked(right, left, 2))
    return conclusion.with_args(
        marked(left, right, 99) if left.op == "num" and right.op != "num" else left, marked(right, left, 2)
    )
