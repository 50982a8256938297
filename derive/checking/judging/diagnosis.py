"""Find the one small edit that makes a failing step hold. It names the slip, and is evidence that there is one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from flint import arb

from derive.checking.judging.edits import (
    Edit,
    Mend,
    Path,
    Site,
    array_edits,
    factor_edits,
    is_term,
    other_edits,
    power_edits,
    put,
    sign_edits,
    sites_in,
    text_of,
)
from derive.checking.judging.problems import INDEPENDENT, Attempt
from derive.checking.judging.readings import Readings
from derive.checking.searching.relations import TESTS
from derive.checking.searching.search import FAILURES, decide
from derive.checking.worlds.values import Undecidable, entries
from derive.checking.worlds.world import Budget, World
from derive.reading.blocks import Span
from derive.reading.facts import SCALAR
from derive.reading.names import estimated, readable
from derive.reading.tree import ONE, REVERSED, ZERO, Node, literal, make, minus, num, sym

MAX_EDITS = 400
MAX_WORK = 30_000
_TELLING = (
    "a missing square",
    "a missing log",
    "a stray log",
)  # in a short statement these may be a property, as in P^2 = P


class Diagnosis:
    def __init__(self, readings: Readings, attempt: Attempt, regions: list[Span | None]) -> None:
        self.readings, self.attempt, self.regions = readings, attempt, [region for region in regions if region]
        self.problem, self.witness = attempt.problem, attempt.result.world
        self.budget = Budget(MAX_WORK)

    def mend(self, least: int = 0) -> Mend | None:
        """The likeliest edit of at least this weight; the newer line is searched first."""
        if self.problem is None:
            return self._mend_shapes()
        if least and not self.witness:
            return None
        if least == 0 and (property_ := self._missing_property()):
            return property_
        conclusion = self.problem.conclusion
        if conclusion.name in REVERSED and self._holds(Node("rel", conclusion.args, REVERSED[conclusion.name])):
            return Mend(
                "the direction of an inequality", "it holds the other way round", None, 1 + bool(self.problem.solved)
            )
        if least and conclusion.name in REVERSED:
            return None  # almost any inequality holds after some edit
        for region in self.regions:
            for count, (path, new, mend) in enumerate(self._edits(conclusion, region, least)):
                if count > MAX_EDITS or self.budget.left <= 0:
                    break
                mend = replace(mend, weight=2) if mend.slip in _TELLING and conclusion.size > 9 else mend
                if mend.weight >= least and self._holds(put(conclusion, path, new)):
                    return mend
        return self._repeated_term(conclusion)

    def _repeated_term(self, conclusion: Node) -> Mend | None:
        """A long term written twice over, as when it was copied and never changed."""
        for _, part, _ in sites_in(conclusion.args[-1], self.regions[0]) if self.regions else ():
            terms = [term.args[0] if term.op == "neg" else term for term in part.args] if part.op == "add" else []
            if len(terms) == 2 and terms[0] == terms[1] and terms[0].size > 5 and terms[0].has("call", "pdf"):
                return Mend("a repeated term", "this term is the same as the one before it", part.args[1].span, 2)
        return None

    def _edits(self, conclusion: Node, region: Span, least: int) -> Iterator[Edit]:
        assert self.problem
        sites = [site for site in sites_in(conclusion, region) if site[1].op != "rel"]
        sites.sort(key=lambda site: site[0][:1] != (1,))  # the right side first
        arrays = any(
            (quantity.shape or SCALAR) != SCALAR or (quantity.member_shape or SCALAR) != SCALAR
            for quantity in self.problem.quantities.values()
        ) or conclusion.has("matrix")
        rules = [sign_edits, factor_edits, *([array_edits] if arrays and least < 2 else []), power_edits, other_edits]
        if conclusion.name in REVERSED and not self.problem.solved:
            rules.sort(key=lambda rule: rule is sign_edits)  # a change of sign mends most inequalities by accident
        for rule in rules:
            if rule is factor_edits:
                yield from self._solved_factors(conclusion, sites, sizes_only=True)
            for path, part, parent in sites:
                for new, mend in rule(part, parent):
                    yield path, new, mend
            if rule is power_edits and least < 2:
                yield from self._solved_factors(conclusion, sites, sizes_only=False)
        yield from self._swaps(sites)

    def _solved_factors(self, conclusion: Node, sites: list[Site], sizes_only: bool) -> Iterator[Edit]:
        """For each term, the factor that closes the gap in the witness, where it is a simple one."""
        assert self.problem
        if conclusion.op != "rel" or not self.witness or self.problem.test != "holds":
            return
        names = [
            name
            for name, quantity in self.problem.quantities.items()
            if quantity.shape == SCALAR
            and quantity.is_size == sizes_only
            and not quantity.index_range
            and "{" not in name[1:3]
            and (name,) in self.witness.values
        ]
        members = (
            []
            if sizes_only
            else list(dict.fromkeys(part for part in conclusion.walk() if part.op in ("member", "entry")))[:4]
        )
        for path, part, parent in sites:
            if not is_term(part, parent):
                continue
            for name in names:
                letter, slip = readable(name), f"a missing {readable(name)}" if sizes_only else "a factor"
                weight = 2 if sizes_only else int(all(name in side.free for side in conclusion.args))
                yield (
                    path,
                    make("mul", sym(name), part),
                    Mend(slip, f"it holds with {letter} times this", part.span, weight),
                )
                yield (
                    path,
                    make("div", part, sym(name)),
                    Mend(
                        slip if sizes_only else "a factor", f"it holds with this divided by {letter}", part.span, weight
                    ),
                )
            for member in members:
                yield (
                    path,
                    make("mul", member, part),
                    Mend("a factor", f"it holds with {text_of(member)} times this", part.span, 0),
                )
            if not sizes_only and (factor := self._factor(conclusion, path, part)):
                ratio = make("div", num(factor.numerator), num(factor.denominator))
                wording = f"{literal(part) * factor} here" if literal(part) is not None else f"{factor} times this"  # type: ignore[operator]
                yield (
                    path,
                    make("mul", ratio, part),
                    Mend(
                        "a factor" if part.free else "arithmetic",
                        f"it holds with {wording}",
                        part.span,
                        int(bool(part.free)),
                    ),
                )

    def _factor(self, conclusion: Node, path: Path, part: Node) -> Fraction | None:
        with suppress(*FAILURES, Undecidable):
            world = self._world(conclusion)
            without, whole = (
                entries(world(minus(*tree.args)))[0]
                for tree in (put(conclusion, path, make("mul", ZERO, part)), conclusion)
            )
            factor = without / (without - whole)
            guess = Fraction(float(factor)).limit_denominator(12 if part.free else 1000)
            if guess and abs(guess) < 1000 and (factor - arb(guess.numerator) / guess.denominator).contains(0):
                return guess
        return None

    def _swaps(self, sites: list[Site]) -> Iterator[Edit]:
        assert self.problem
        atoms = list(
            dict.fromkeys(
                part for part in self.problem.conclusion.walk() if part.op in ("sym", "member", "entry") and part.span
            )
        )[:10]
        for path, part, _ in sites:
            for other in atoms if part.op in ("sym", "member", "entry") else ():
                if other != part:
                    telling = self._is_stray(part) and not self._may_be_another_name(part, other)
                    hint = f"it holds with {text_of(other)} here"
                    yield path, other, Mend("the wrong symbol", hint, part.span, 2 * telling)

    def _may_be_another_name(self, part: Node, other: Node) -> bool:
        """A new letter may name a size that the step does not write out, or be said to equal another letter."""
        assert self.problem
        written, quantity = self.attempt.question.conclusion, self.problem.quantities.get(other.name)
        is_unwritten_size = quantity is not None and quantity.is_size and other.name not in written.free
        return is_unwritten_size or set(self.problem.conclusion.args) == {part, other}

    def _is_stray(self, part: Node) -> bool:
        """Whether a symbol appears nowhere else in its section, as a mistyped one would."""
        scope = self.readings.scope
        key = re.sub(r"_\{(.*)\}$", r"_\1", part.name)
        return (
            part.op == "sym"
            and scope.usage.mentions[key] == 1
            and not scope.is_declared(part.name)
            and estimated(part.name) == part.name
            and len(scope.usage.mentions) > 8
        )

    def _world(self, conclusion: Node) -> World:
        assert self.witness and self.problem
        self.witness.work, self.witness.most_work = 0, self.budget.left
        return self.witness

    def _holds(self, conclusion: Node) -> bool:
        assert self.problem
        problem = replace(self.problem, conclusion=conclusion)
        try:
            if self.witness:
                world = (
                    self._world(conclusion)
                    if problem.test in ("holds", "law")
                    else self.witness.twin(self.witness.setting)
                )
                try:
                    if not TESTS[problem.test](problem, world):
                        return False
                finally:
                    self.budget.left -= world.work + 20
            self.budget.left -= MAX_WORK // 6
            return decide(problem, Budget(10 * MAX_WORK)).status == "holds"
        except (*FAILURES, Undecidable, TypeError, AttributeError, AssertionError, IndexError):
            return False  # the edit broke the shapes

    def _missing_property(self) -> Mend | None:
        problem = self.problem
        assert problem
        if (
            INDEPENDENT in self.attempt.open
            and self.readings.attempt(self.attempt.depth, True, frozenset({INDEPENDENT})).result.status == "holds"
        ):
            return Mend(
                "needs independence", "it holds only if the variables are independent, which the text does not say"
            )
        square = [
            name
            for name, quantity in problem.quantities.items()
            if quantity.shape
            and quantity.shape[0] == quantity.shape[1] != ONE
            and "symmetric" not in quantity.facts.traits
        ]
        for names, trait, slip, hint in (
            *(
                (
                    [name],
                    "symmetric",
                    "needs symmetry",
                    f"it holds only if {readable(name)} is symmetric, which the text does not say",
                )
                for name in square
            ),
            (
                square * (len(square) > 1),
                "diagonal",
                "the order of a product",
                f"it holds only if {' and '.join(map(readable, square))} commute",
            ),
        ):
            changed = {
                name: replace(
                    problem.quantities[name],
                    facts=replace(
                        problem.quantities[name].facts, traits=problem.quantities[name].facts.traits | {trait}
                    ),
                )
                for name in names
            }
            if (
                changed
                and decide(replace(problem, quantities=problem.quantities | changed), self.budget).status == "holds"
            ):
                edit = self.mend(1)
                return (
                    edit
                    if edit and edit.slip != "a transpose" or edit and trait == "diagonal"
                    else Mend(slip, hint, edit.span if edit else None)
                )
        return None

    def _mend_shapes(self) -> Mend | None:
        conclusion = self.attempt.question.conclusion
        for region in self.regions[:1]:
            edits = [
                (path, new, mend)
                for path, part, parent in sites_in(conclusion, region)
                for new, mend in array_edits(part, parent)
                if new.op != "inverse"
            ]
            missing = (
                [
                    node
                    for node in dict.fromkeys(conclusion.args[0].walk())
                    if node.op == "sym" and node.name not in conclusion.args[1].free
                ]
                if conclusion.op == "rel"
                else []
            )
            edits += [
                (
                    path,
                    part.with_args(*part.args, factor),
                    Mend("a missing factor", f"it holds with {text_of(factor)} after this", part.span, 2),
                )
                for path, part, _ in sites_in(conclusion, region)
                if part.op == "mul"
                for factor in missing[:2]
            ]
            for path, new, mend in edits[:60]:
                edited = put(conclusion, path, new)
                found = self.readings.attempt(self.attempt.depth, False, self.attempt.flipped, edited)
                if found.result.status == "holds":
                    return mend
        return None
