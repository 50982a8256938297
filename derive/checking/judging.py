"""Turn what the readings found into a verdict: when a failing step may be called wrong, and what to say."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from derive.checking.counterexamples import counterexample
from derive.checking.diagnosis import Diagnosis, Mend
from derive.checking.readings import FORGOTTEN, INDEPENDENT, Ask, Attempt, Readings, distinct
from derive.checking.search import is_determined
from derive.checking.verdicts import Prover, Step
from derive.checking.world import Budget
from derive.reading.blocks import Span
from derive.reading.facts import Claim
from derive.reading.meaning import PARTIAL_EXPECTATION
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import estimated, readable, stem, under
from derive.reading.scope import Scope
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.shapes.kinds import key
from derive.reading.tree import MOMENTS, Node, literal

MAX_DIAGNOSES = 3  # readings in which a mend is looked for
_FAILED = {
    "proportional": "this is not proportional to {before}",
    "constant": "this differs from {before} by more than a constant",
    "order": "this differs from {before} by more than the O term",
    "law": "this is not the law of the left side",
}


@dataclass(frozen=True)
class Place:
    sign: Span
    before: Span | None
    after: Span | None


@dataclass(frozen=True)
class Excuse:
    """Something outside the two lines that could explain their difference. `needs` is the weight of mend that outweighs it."""

    reason: str
    remedy: str
    needs: int = 1


class Judgement:
    def __init__(self, ask: Ask, scope: Scope, place: Place, budget: Budget, doubted: Collection[str]) -> None:
        self.scope, self.place, self.doubted = scope, place, doubted
        self.readings = Readings(ask, scope, budget)
        self.finding = self.readings.find()
        self.holds = self.finding.holds
        self.fails = not self.holds and bool(self.finding.failing)
        self._mended: Attempt | None = None  # the reading in which a mend was last found
        self._mends: dict[int, Mend | None] = {}

    @cached_property
    def _case(self) -> tuple[Attempt, Excuse | None]:
        """The failing attempt with the least to excuse it."""
        cases = [(attempt, self._excuse(attempt)) for attempt in self.finding.failing]
        return min(cases, key=lambda case: case[1].needs if case[1] else 0) if cases else (self.finding.attempt, None)

    @property
    def attempt(self) -> Attempt:
        return self.finding.attempt if self.holds else self._case[0]

    def mend(self, least: int) -> Mend | None:
        if least not in self._mends:
            candidates = [
                self.attempt,
                *self.finding.failing,
                *(sorted(self.finding.others, key=lambda other: other.depth != "none") if least else ()),
            ]
            attempts = distinct(candidates)[:MAX_DIAGNOSES]
            self._mends[least] = None
            for attempt in attempts if self.fails and least <= 2 else ():
                if mend := Diagnosis(self.readings, attempt, [self.place.after, self.place.before]).mend(
                    least if attempt in self.finding.failing else 2
                ):
                    self._mends[least], self._mended = mend, attempt
                    break
        return self._mends[least]

    def is_wrong(self, needs: int = 0) -> bool:
        """Whether the failure stands. `needs` asks for a mend of that weight even where nothing excuses it."""
        if (
            not self.fails
            or self.finding.rescue
            and not (self.finding.rescue == INDEPENDENT and "independence" not in self.scope.usage.talk)
        ):
            return False
        needs = max(needs, excuse.needs if (excuse := self._case[1]) else 0)
        return not needs or self.mend(needs) is not None

    def step(self, needs: int = 0, prover: Prover | None = None) -> Step:
        place = self.place
        base = Step(place.sign, "undecided", before=place.before, after=place.after)
        if self.holds:
            problem = self.attempt.problem
            provable = (
                prover
                and problem
                and problem.test == "holds"
                and problem.conclusion.op == "rel"
                and not problem.conclusion.has("rounded")
            )
            proved = (
                provable
                and prover
                and problem
                and prover(Claim(problem.conclusion, (*problem.solved, *problem.assumed), problem.quantities))
            )
            return replace(base, verdict="proved" if proved else "tested", assumes=self.finding.assumes)
        return self._wrong(base) if self.is_wrong(needs) else self._undecided(base)

    def _undecided(self, base: Step) -> Step:
        if self.finding.rescue:
            return replace(
                base,
                message=f"this holds only if {self.finding.rescue}",
                hint="say so in the text, if that is what is meant",
            )
        if not self.fails:
            return replace(base, message=self.finding.attempt.result.reason or "this could not be evaluated")
        if excuse := self._case[1]:
            return replace(base, message=excuse.reason, hint=excuse.remedy)
        return replace(
            base,
            message="this is no identity, and nothing before it implies it",
            hint="if it is an assumption or an equation to solve, say so before it",
        )

    def _wrong(self, base: Step) -> Step:
        mend = self._mends.get(2) or self._mends.get(1) if self._mended not in (None, self.attempt) else self.mend(0)
        attempt = self._mended or self.attempt
        step = replace(base, verdict="wrong", assumes=attempt.notes, fault=mend and mend.span or self._new_term())
        step = replace(step, slip=mend.slip, hint=mend.hint) if mend else step
        problem, world = attempt.problem, attempt.result.world
        if problem is None:
            error = attempt.error
            return replace(
                step,
                message=str(error),
                slip=step.slip or "shapes",
                fault=mend and mend.span or self._within(error.span if isinstance(error, ShapeError) else None),
            )
        if attempt.result.partly and problem.solved and problem.conclusion.name not in ("<", "<=", ">", ">="):
            step = replace(
                step, slip="a lost solution", hint="the equation before has a solution that this leaves out", fault=None
            )
        return replace(step, message=self._message(attempt), counterexample=world and counterexample(problem, world))

    def _message(self, attempt: Attempt) -> str:
        problem, (sign, before, _) = attempt.problem, (self.place.sign, self.place.before, self.place.after)
        assert problem
        same_line = (
            before is None
            or before.source is sign.source
            and "\n" not in sign.source.text[before.end : sign.start]
            and before.end <= sign.start
        )
        earlier = "the left side" if same_line else "the line before"
        if problem.solved:
            return "this does not follow from the equation before"
        if problem.test in _FAILED:
            return _FAILED[problem.test].format(before=earlier)
        return {"=": f"this does not equal {earlier}", "!=": "the two sides are always equal"}.get(
            problem.conclusion.name, "this inequality does not always hold"
        )

    def _within(self, span: Span | None) -> Span | None:
        after = self.place.after
        return (
            span
            if span and after and span.source is after.source and after.start <= span.start and span.end <= after.end
            else None
        )

    def _new_term(self) -> Span | None:
        """The one term of the newer line that the older lacks, where there is just one."""
        conclusion = self.attempt.question.conclusion
        if conclusion.op != "rel" or conclusion.args[1].op != "add":
            return None
        old = set(conclusion.args[0].walk())
        new = [
            term
            for term in conclusion.args[1].args
            if term not in old and not (term.op == "neg" and term.args[0] in old)
        ]
        return self._within(new[0].span) if len(new) == 1 else None

    # What could explain a difference

    def _excuse(self, attempt: Attempt) -> Excuse | None:
        found = [
            excuse
            for rule in (self._shapes, self._unknown_functions, self._one_sided, self._unread, self._guesses)
            if (excuse := rule(attempt))
        ]
        return max(found, key=lambda excuse: excuse.needs, default=None)

    def _shapes(self, attempt: Attempt) -> Excuse | None:
        error, scope = attempt.error, self.scope
        if not isinstance(error, ShapeError):
            return None
        names = attempt.question.conclusion.free | Unfolder(scope)(attempt.question.conclusion).free
        unsure = [
            name
            for name in sorted(names)
            if name in scope.stale
            or not (
                scope.is_declared(name)
                or scope.definitions.find(Node("sym", name=name))
                or name in scope.usage.counts | set("ijk")
            )
        ]
        if not error.certain or unsure or attempt.depth == "latest":
            return Excuse(
                f"the shapes may not fit: {error}",
                "declare the shapes, as in X in R^(n x d)",
                1 if error.certain else 3,
            )
        return None

    def _unknown_functions(self, attempt: Attempt) -> Excuse | None:
        if not attempt.problem:
            return None
        sides = _sides(attempt)
        calls = [{node for tree in side for node in tree.walk() if node.op in ("call", "pdf")} for side in sides]
        calculus = any(
            tree.has("diff", "integral", "over", "limit", "argmax", "argmin", *MOMENTS)
            for side in sides
            for tree in side
        )
        unknown = sorted(
            node.name
            for node in (calls[0] | calls[1] if calculus else calls[0] ^ calls[1])
            if not self._is_arbitrary(node)
        )
        if not unknown and not any(calls) and any(tree.has("over") for side in sides for tree in side):
            return Excuse("this depends on the range of a sum or integral", "give it its limits")
        if attempt.result.reason:
            return Excuse(attempt.result.reason, "state the domains", 2)
        name = readable(unknown[0].removesuffix("_{fn}").removesuffix(r"_{\cdot}")) if unknown else ""
        return Excuse(f"this depends on what {name} is", f"define {name} before this step") if unknown else None

    def _is_arbitrary(self, call: Node) -> bool:
        """Whether the text means a claim to hold for every function, or every joint distribution."""
        scope = self.scope
        if call.op == "pdf":
            modelled = "independence" not in scope.usage.talk or any(
                "conditionally independent" in facts.traits for facts in scope.facts.values()
            )
            return (
                "joint" in scope.usage.talk
                and "models" not in scope.usage.talk
                and modelled
                and all(definition.name.name != call.name for definition in scope.definitions)
            )
        return bool(scope.about(call.name).traits & {"convex", "concave", "arbitrary"}) and call.name not in scope.stale

    def _one_sided(self, attempt: Attempt) -> Excuse | None:
        problem, scope = attempt.problem, self.scope
        if not problem:
            return None
        left, right = (
            frozenset[str]().union(*[tree.free for tree in side]) & set(problem.quantities) for side in _sides(attempt)
        )
        left |= {name for other in left for part in _law_parts(attempt, other) for name in part.free} & set(
            problem.quantities
        )
        left |= {
            name
            for other in right
            for _, bound in problem.quantities[other].facts.bounds
            for name in (other, *bound.free)
            if bound.free & left
        } & set(problem.quantities)
        left |= {name for other in left for size in problem.quantities[other].shape or () for name in size.free} & set(
            problem.quantities
        )
        if FORGOTTEN in attempt.flipped:
            return Excuse("this may rest on what was said much earlier", "say it again here")
        tied = frozenset[str]().union(*[condition.free for condition in problem.assumed]) & set(problem.quantities)
        left, right = left | tied, right | tied
        vanishing = (
            any(tree.has("diff", "argmax", "argmin", "limit") for tree in _sides(attempt)[0])
            or problem.test != "holds"
            or bool(problem.solved)
        )
        lone = sorted(right - left) + sorted(left - right if not vanishing else ())
        values = [
            name
            for name in lone
            if not (
                problem.quantities[name].is_size and (name in right or right) or problem.quantities[name].index_range
            )
        ]
        for name in values:
            facts, random = scope.about(name), "random" in problem.quantities[name].facts.traits
            derived = estimated(name) != name or under("bar", name) or under("tilde", name)
            open_ended = "described" in facts.traits and not facts.traits & {"parameter"} and name in right
            if (
                not (
                    scope.is_declared(name)
                    or scope.is_declared(name.partition("_{")[0])
                    or name in left
                    and name in scope.usage.introduced
                    and "described" not in facts.traits
                )
                or derived
                and not random
                or open_ended
            ):
                return Excuse(
                    f"{readable(name)} stands on one side only, and is not defined",
                    f"define {readable(name)} before this step",
                )
            if (
                random
                and not (facts.law or facts.mean or facts.variance)
                and not any(problem.quantities[other].facts.traits & {"random"} for other in right if name in left)
            ):
                return Excuse(
                    f"this depends on the distribution of {readable(name)}",
                    f"state the law or the moments of {readable(name)}",
                    2,
                )
        written = [
            {
                key(node)
                for tree in side
                for node in tree.walk()
                if node.op in ("sym", "member") and node.name in tree.free
            }
            for side in _sides(attempt)
        ]
        generic = [name for name in values if name in left and any(other.startswith(name + "_{") for other in right)]
        generic += [
            name
            for name in left & right
            if not problem.solved
            and {name, name + "_"} & written[0]
            and {name, name + "_"} & written[1]
            and not {name, name + "_"} & written[0] & written[1]
        ]
        if generic:
            return Excuse(
                f"{readable(generic[0])} stands with a subscript on one side, and without on the other",
                "use one name on both sides",
            )
        if summed := [
            name for name in sorted(left - right) if problem.quantities[name].index_range and not problem.solved
        ]:
            return Excuse(f"the index {summed[0]} is free on one side only", "write out the sum over it")
        gained, lost = (
            [
                name
                for name in sorted(side - other)
                if not problem.quantities[name].index_range
                and not name.startswith("n_{")
                and any({name, name + "_"} & keys for keys in written)
            ]
            for side, other in ((right, left), (left, right))
        )
        if gained and lost and not vanishing:
            return Excuse(
                f"{readable(gained[0])} takes the place of {readable(lost[0])}, and the text does not relate them",
                "state how they are related",
            )
        sizes = [
            [name for name in sorted(side - other) if problem.quantities[name].is_size]
            for side, other in ((right, left), (left, right))
        ]
        if all(sizes):
            return Excuse(
                f"it is not clear whether {readable(sizes[0][0])} is the size that the line before uses",
                "declare the sizes",
            )
        abstract = [
            name
            for name in left
            if "random" in problem.quantities[name].facts.traits and not problem.quantities[name].facts.law
        ]
        if (
            abstract
            and problem.assumed
            and problem.conclusion.name == "="
            and not problem.conclusion.args[1].free
            and not is_determined(problem)
        ):
            return Excuse(
                f"this depends on the distribution of {readable(abstract[0])}",
                "state the probabilities that it uses",
                2,
            )
        numbers = [
            node
            for node in problem.conclusion.args[1:]
            if not node.free and literal(node) not in (0, 1) and node.op != "zeros"
        ]
        values = [name for name in values if "random" not in problem.quantities[name].facts.traits]
        if (
            values
            and numbers
            and not problem.solved
            and not right
            and problem.conclusion.name == "="
            and "numbers" in scope.usage.talk
        ):
            return Excuse(
                f"this puts in a value for {readable(values[0])} that the text does not give",
                f"state it, as in {readable(values[0])} = ...",
                2,
            )
        return None

    def _unread(self, attempt: Attempt) -> Excuse | None:
        problem = attempt.problem
        names = sorted(attempt.question.conclusion.free | (problem.conclusion.free if problem else frozenset()))
        if self.finding.unsettled:
            return Excuse(
                "this may rest on an assumption for which no values were found",
                "state the assumption as a property, such as symmetric",
                2,
            )
        for definition in self.scope.definitions:
            if (
                definition.recurs
                and problem
                and len(
                    {
                        node
                        for node in problem.conclusion.walk()
                        if node.op == "member" and node.name == definition.name.name
                    }
                )
                > 1
            ):
                return Excuse(
                    f"this needs more than one step of the recurrence for {readable(definition.name.name)}",
                    "take one step at a time",
                    2,
                )
        if stale := FORGOTTEN not in attempt.flipped and sorted(
            attempt.unfolded & {name + suffix for name in self.scope.stale for suffix in ("", "_", "()")}
        ):
            return Excuse(
                f"this is not what the earlier definition of {readable(stale[0].rstrip('_()'))} gives",
                "define it again if it has changed",
                2,
            )
        for name in names:
            if name in self.doubted or "special" in self.scope.about(name).traits and estimated(name) == name:
                return Excuse(
                    f"this may rest on something said of {readable(name)} that was not understood",
                    f"state it as an equation in {readable(name)}",
                    2,
                )
        return None

    def _guesses(self, attempt: Attempt) -> Excuse | None:
        problem = attempt.problem
        if not problem:
            return None
        if (
            PARTIAL_EXPECTATION in attempt.question.open
            and sum("random" in quantity.facts.traits for quantity in problem.quantities.values()) > 1
        ):
            return Excuse("it is not clear what each expectation is over", "say which symbols are random", 2)
        for name, quantity in problem.quantities.items():
            declared = any(self.scope.about(twin).traits & {"random", "event"} for twin in self.scope.twins(name))
            if "random" in quantity.facts.traits and not declared and stem(name) not in "XYZAB":
                return Excuse(
                    f"it is not clear whether {readable(name)} is random",
                    f"say that {readable(name)} is a random variable, or a constant",
                )
            if (
                quantity.is_size
                and name.startswith("n_{")
                and name in problem.conclusion.free
                and any(
                    other.is_size or stem(letter) in "nNmK"
                    for letter, other in problem.quantities.items()
                    if letter != name and letter in problem.conclusion.free
                )
            ):
                return Excuse("it is not clear how many terms a sum has", "give the sum its limits")
        return None


def _sides(attempt: Attempt) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    problem = attempt.problem
    assert problem
    if problem.solved or problem.conclusion.op != "rel":
        return problem.solved or (problem.conclusion,), (problem.conclusion,)
    return problem.conclusion.args[:1], problem.conclusion.args[1:]


def _law_parts(attempt: Attempt, name: str) -> list[Node]:
    assert attempt.problem
    facts = attempt.problem.quantities[name].facts
    return [part for part in (facts.law, facts.mean, facts.variance, facts.covariance) if part]
