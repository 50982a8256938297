"""What, outside two lines, could explain their difference. With an excuse, a step is wrong only if an edit mends it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from derive.checking.judging.problems import FORGOTTEN, Attempt
from derive.checking.searching.relations import Problem
from derive.checking.searching.search import is_determined
from derive.reading.meaning import PARTIAL_EXPECTATION
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import estimated, readable, stem, under
from derive.reading.scope import Scope
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.shapes.kinds import key
from derive.reading.tree import MOMENTS, Node, literal, sym

_UNNAMED_SIZE = "n_{"


@dataclass(frozen=True)
class Excuse:
    reason: str
    remedy: str
    needs: int = 1  # the weight of mend that outweighs it


def excuse_for(attempt: Attempt, scope: Scope, doubted: Collection[str], unsettled: bool) -> Excuse | None:
    """The strongest excuse for a failing attempt."""
    found = [_shapes(attempt, scope)]
    if attempt.problem:
        case = Case(attempt, attempt.problem, scope)
        found += [
            _unknown_function(case),
            next(filter(None, (rule(case) for rule in _ONE_SIDED)), None),
            _recurrence(case),
            _summation_convention(case),
        ]
    found += [_not_understood(attempt, scope, doubted, unsettled), _guess(case) if attempt.problem else None]
    return max(filter(None, found), key=lambda excuse: excuse.needs, default=None)


@dataclass
class Case:
    """A failing problem, seen as what came before (left) and what is claimed (right)."""

    attempt: Attempt
    problem: Problem
    scope: Scope

    def __post_init__(self) -> None:
        conclusion, solved = self.problem.conclusion, self.problem.solved
        whole = solved or conclusion.op != "rel"
        self.sides = (solved or (conclusion,), (conclusion,)) if whole else (conclusion.args[:1], conclusion.args[1:])
        # A derivative, an optimum or a rearrangement drops symbols as a matter of course.
        self.drops = bool(solved) or self.problem.test != "holds" or self.has(0, "diff", "argmax", "argmin", "limit")
        tied = self.names(self.problem.assumed)
        self.left, self.right = self._reach(*map(self.names, self.sides)) | tied, self.names(self.sides[1]) | tied

    def names(self, trees: Iterable[Node | None]) -> frozenset[str]:
        return frozenset(name for tree in trees if tree for name in tree.free if name in self.problem.quantities)

    def _reach(self, left: frozenset[str], right: frozenset[str]) -> frozenset[str]:
        """The names on the left, and those that their laws, bounds and shapes bring with them."""
        quantities = self.problem.quantities
        facts = [quantities[name].facts for name in left]
        left |= self.names(part for fact in facts for part in (fact.law, fact.mean, fact.variance, fact.covariance))
        bounded = [(name, bound) for name in right for _, bound in quantities[name].facts.bounds if bound.free & left]
        left |= self.names(tree for name, bound in bounded for tree in (sym(name), bound))
        return left | self.names(size for name in left for size in quantities[name].shape or ())

    def has(self, side: int, *ops: str) -> bool:
        return any(tree.has(*ops) for tree in self.sides[side])

    def is_random(self, name: str) -> bool:
        return "random" in self.problem.quantities[name].facts.traits

    @cached_property
    def lone(self) -> list[str]:
        """The values that stand on one side only; counts and indices aside."""
        names = sorted(self.right - self.left) + sorted(() if self.drops else self.left - self.right)
        quantities = self.problem.quantities
        return [name for name in names if not (quantities[name].is_size and self.right or quantities[name].index_range)]

    @cached_property
    def written(self) -> list[set[str]]:
        """The keys on each side: `x` and `x_` apart."""
        return [
            {
                key(node)
                for tree in side
                for node in tree.walk()
                if node.op in ("sym", "member") and node.name in tree.free
            }
            for side in self.sides
        ]


def _shapes(attempt: Attempt, scope: Scope) -> Excuse | None:
    error, conclusion = attempt.error, attempt.question.conclusion
    if not isinstance(error, ShapeError):
        return None

    def is_sure(name: str) -> bool:
        known = scope.is_declared(name) or scope.definitions.find(sym(name)) or name in {*scope.usage.counts, *"ijk"}
        return bool(known) and name not in scope.stale

    if (
        error.certain
        and attempt.depth != "latest"
        and all(map(is_sure, conclusion.free | Unfolder(scope)(conclusion).free))
    ):
        return None
    return Excuse(
        f"the shapes may not fit: {error}", "declare the shapes, as in X in R^(n x d)", 1 if error.certain else 3
    )


def _unknown_function(case: Case) -> Excuse | None:
    calls = [{node for tree in side for node in tree.walk() if node.op in ("call", "pdf")} for side in case.sides]
    if not any(calls) and (case.has(0, "over") or case.has(1, "over")):
        return Excuse("this depends on the range of a sum or integral", "give it its limits")
    if case.attempt.result.reason:
        return Excuse(case.attempt.result.reason, "state the domains", 2)
    # The same calls on both sides act as plain symbols, unless calculus looks inside them.
    calculus = any(case.has(side, "diff", "integral", "over", "limit", "argmax", "argmin", *MOMENTS) for side in (0, 1))
    unknown = [
        call.name
        for call in (calls[0] | calls[1] if calculus else calls[0] ^ calls[1])
        if not _is_arbitrary(call, case.scope)
    ]
    if not unknown:
        return None
    name = readable(min(unknown).removesuffix("_{fn}").removesuffix(r"_{\cdot}"))
    return Excuse(f"this depends on what {name} is", f"define {name} before this step")


def _is_arbitrary(call: Node, scope: Scope) -> bool:
    """Whether the text means a claim to hold for every function, or every joint distribution."""
    talk = scope.usage.talk
    if call.op == "call":
        return bool(scope.about(call.name).traits & {"convex", "concave", "arbitrary"}) and call.name not in scope.stale
    modelled = "independence" not in talk or any(
        "conditionally independent" in facts.traits for facts in scope.facts.values()
    )
    return (
        "joint" in talk
        and "models" not in talk
        and modelled
        and all(found.name.name != call.name for found in scope.definitions)
    )


def _forgotten(case: Case) -> Excuse | None:
    return (
        Excuse("this may rest on what was said much earlier", "say it again here")
        if FORGOTTEN in case.attempt.flipped
        else None
    )


def _undefined_symbol(case: Case) -> Excuse | None:
    scope = case.scope
    for name in case.lone:
        traits, shown = scope.about(name).traits, readable(name)
        introduced = name in case.left and name in scope.usage.introduced and "described" not in traits
        known = scope.is_declared(name) or scope.is_declared(name.partition("_{")[0]) or introduced
        derived = (estimated(name) != name or under("bar", name) or under("tilde", name)) and not case.is_random(name)
        if not known or derived or "described" in traits and "parameter" not in traits and name in case.right:
            return Excuse(f"{shown} stands on one side only, and is not defined", f"define {shown} before this step")
        facts = case.problem.quantities[name].facts
        averaged_away = name not in case.left or not any(map(case.is_random, case.right))
        if case.is_random(name) and averaged_away and not (facts.law or facts.mean or facts.variance):
            return Excuse(f"this depends on the distribution of {shown}", f"state the law or the moments of {shown}", 2)
    return None


def _subscript_on_one_side(case: Case) -> Excuse | None:
    names = [
        name for name in case.lone if name in case.left and any(other.startswith(name + "_{") for other in case.right)
    ]
    for name in () if case.problem.solved else sorted(case.left & case.right):
        before, after = ({name, name + "_"} & keys for keys in case.written)
        names += [name] if before and after and not before & after else []
    # Where x_i is a row of X, it stands in the tree as X.
    capitals = {stem(name) for name in case.right - case.left}
    names += [
        name for name in sorted(case.left - case.right) if stem(name).islower() and stem(name).upper() in capitals
    ]
    return (
        Excuse(
            f"{readable(names[0])} stands with a subscript on one side, and without on the other",
            "use one name on both sides",
        )
        if names
        else None
    )


def _implied_sum(case: Case) -> Excuse | None:
    indices = [name for name in sorted(case.left - case.right) if case.problem.quantities[name].index_range]
    return (
        Excuse(f"the index {indices[0]} is free on one side only", "write out the sum over it")
        if indices and not case.problem.solved
        else None
    )


def _substitution(case: Case) -> Excuse | None:
    quantities = case.problem.quantities
    changed = sorted(case.right - case.left), sorted(case.left - case.right)
    named = {entry.rstrip("_") for keys in case.written for entry in keys if not entry.startswith(_UNNAMED_SIZE)}
    gained, lost = ([name for name in names if name in named and not quantities[name].index_range] for names in changed)
    if gained and lost and not case.drops:
        return Excuse(
            f"{readable(gained[0])} takes the place of {readable(lost[0])}, and the text does not relate them",
            "state how they are related",
        )
    gained, lost = ([name for name in names if quantities[name].is_size] for names in changed)
    return (
        Excuse(
            f"it is not clear whether {readable(gained[0])} is the size that the line before uses", "declare the sizes"
        )
        if gained and lost
        else None
    )


def _numbers_put_in(case: Case) -> Excuse | None:
    problem = case.problem
    if problem.conclusion.name != "=" or (value := problem.conclusion.args[1]).free:
        return None
    abstract = [name for name in sorted(case.left) if case.is_random(name) and not problem.quantities[name].facts.law]
    if abstract and problem.assumed and not is_determined(problem):
        return Excuse(
            f"this depends on the distribution of {readable(abstract[0])}", "state the probabilities that it uses", 2
        )
    names = [readable(name) for name in case.lone if not case.is_random(name)]
    particular = literal(value) not in (0, 1) and value.op != "zeros" and "numbers" in case.scope.usage.talk
    if names and particular and not problem.solved and not case.right:
        return Excuse(
            f"this puts in a value for {names[0]} that the text does not give", f"state it, as in {names[0]} = ...", 2
        )
    return None


_ONE_SIDED: tuple[Callable[[Case], Excuse | None], ...] = (
    _forgotten,
    _undefined_symbol,
    _subscript_on_one_side,
    _implied_sum,
    _substitution,
    _numbers_put_in,
)


def _recurrence(case: Case) -> Excuse | None:
    members = {node for node in case.problem.conclusion.walk() if node.op == "member"}
    for name in sorted({node.name for node in members}):
        recurs = any(found.recurs for found in case.scope.definitions.table.get(name + "_", ()))
        if recurs and sum(node.name == name for node in members) > 1:
            return Excuse(
                f"this needs more than one step of the recurrence for {readable(name)}", "take one step at a time", 2
            )
    return None


def _summation_convention(case: Case) -> Excuse | None:
    indexed = any(case.problem.quantities[name].index_range for name in case.left | case.right)
    if indexed and "summation convention" in case.scope.usage.talk:
        return Excuse("the summation convention is not understood", "write out the sums", 3)
    return None


def _not_understood(attempt: Attempt, scope: Scope, doubted: Collection[str], unsettled: bool) -> Excuse | None:
    if unsettled:
        return Excuse(
            "this may rest on an assumption for which no values were found",
            "state the assumption as a property, such as symmetric",
            2,
        )
    stale = sorted(name for entry in attempt.unfolded if (name := entry.rstrip("_()")) in scope.stale)
    if stale and FORGOTTEN not in attempt.flipped:
        return Excuse(
            f"this is not what the earlier definition of {readable(stale[0])} gives",
            "define it again if it has changed",
            2,
        )
    for name in sorted(attempt.question.conclusion.free | (attempt.problem or attempt.question).conclusion.free):
        if name in doubted or "special" in scope.about(name).traits and estimated(name) == name:
            return Excuse(
                f"this may rest on something said of {readable(name)} that was not understood",
                f"state it as an equation in {readable(name)}",
                2,
            )
    return None


def _guess(case: Case) -> Excuse | None:
    """Something that the text leaves unsaid was filled in by convention."""
    quantities, scope, free = case.problem.quantities, case.scope, case.problem.conclusion.free
    random = [name for name in quantities if case.is_random(name)]
    if PARTIAL_EXPECTATION in case.attempt.question.open and len(random) > 1:
        return Excuse("it is not clear what each expectation is over", "say which symbols are random", 2)
    for name in random:
        declared = any(scope.about(twin).traits & {"random", "event"} for twin in scope.twins(name))
        if not declared and stem(name) not in tuple("XYZAB"):
            return Excuse(
                f"it is not clear whether {readable(name)} is random",
                f"say that {readable(name)} is a random variable, or a constant",
            )
    counts = [name for name in free if name in quantities and (quantities[name].is_size or stem(name) in tuple("nNmK"))]
    if len(counts) > 1 and any(name.startswith(_UNNAMED_SIZE) for name in counts):
        return Excuse("it is not clear how many terms a sum has", "give the sum its limits")
    return None
