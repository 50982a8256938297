"""The mean of a body over the outcomes: by finite rules where it is a polynomial, and else against the densities."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from math import inf

from flint import arb

from derive.checking.worlds.conditions import CONDITIONS, holds, kinks
from derive.checking.worlds.dependence import childless, coupled
from derive.checking.worlds.integrands import Term, terms_of
from derive.checking.worlds.kernels import over_simplex, over_space
from derive.checking.worlds.limits import sum_to_infinity
from derive.checking.worlds.orders import MAX_DEGREE, degree, is_unbounded
from derive.checking.worlds.quadrature import Integrand, cuts_of, integrate
from derive.checking.worlds.roots import Curve
from derive.checking.worlds.values import (
    Undecidable,
    Undefined,
    Unfit,
    Value,
    dimensions,
    entries,
    magnitude,
    plus,
    whole,
)
from derive.checking.worlds.variables import Sparse, indices_bound, outcomes
from derive.checking.worlds.world import Key, Setting, World
from derive.reading.degrees import degree_in
from derive.reading.families import FAMILIES, Family
from derive.reading.tree import MOMENTS, Node, free_in, literal

NO_PROBABILITY = "the condition has no probability", "state the law of the variable in the condition"
MAX_NESTED = 5  # variables that are integrated one within another; two, if the body has kinks

_SEVERAL = "an expectation of this form in several variables is not computed"
_ROUGH = 2.0**-40


@dataclass(frozen=True)
class Averaging:
    """Calling it gives the weighted sum of a body over the outcomes that have the `fixed` values and pass the tests."""

    world: World
    tests: Sequence[Callable[[], bool]] = ()
    fixed: dict[Key, Value] = field(default_factory=dict)

    def __call__(self, body: Node) -> Value:
        setting, needed = self.world.setting, self._degree(body)
        if needed > MAX_DEGREE:
            drawn = self._drawn_by(body)
            if loose := [key for key in drawn if is_unbounded(key[0], setting)]:
                found = self._by_agreeing_rules(body, loose)
                return self._against_a_density(body, loose, drawn) if found is None else found
        shared = setting.once("order", lambda: _step_order(setting))
        return self._by_rule(body, max(shared, int(min(needed, MAX_DEGREE))), int(needed) if needed < inf else 0)

    def _degree(self, body: Node, *more: Key) -> float:
        """In the variables that are not fixed."""
        names, setting = frozenset(key[0] for key in (*self.fixed, *more) if len(key) == 1), self.world.setting
        return setting.once(("degree", body, names), lambda: degree(body, setting, names))

    def _given(self, key: Key, value: Value) -> "Averaging":
        return replace(self, fixed={**self.fixed, key: value})

    def _family(self, key: Key) -> Family:
        law = self.world.quantities[key[0]].facts.law
        assert law
        return FAMILIES[law.name]

    def _by_rule(self, body: Node, order: int, needed: int = 0) -> Value:
        """With rules that are exact up to a degree."""
        world, tests = self.world, self.tests
        total: Value | None = None
        is_coupled = world.seed % 2 == 1
        sparse = world.setting.once(("sparse", body, is_coupled), lambda: _sparse(body, world.setting, is_coupled))
        with closing(outcomes(world, order, self.fixed, needed, Sparse() if tests else sparse)) as paths:
            for count, outcome in enumerate(paths):
                before = world.work
                if not tests or all(test() for test in tests):
                    term = world(body) * outcome.weight
                    total = term if total is None else plus(total, term)
                # The first path also fills the caches, and one that stops at a condition is no guide to the others.
                is_typical = count == 1 and not tests and not body.has("cases", "and", "or")
                if is_typical and outcome.remaining() * (world.work - before) > 2 * (world.most_work - world.work):
                    world.give_up()
        if total is None:
            raise Undefined(*NO_PROBABILITY)
        return total

    def _by_agreeing_rules(self, body: Node, loose: Sequence[Key]) -> Value | None:
        """The log of a density is often a polynomial, though its form does not show it. Two rules then agree."""
        may_be_one = body.has("diff", "prod", "call", *MOMENTS) or any(node.name == "log" for node in body.walk())
        if not may_be_one or any(kinks(body)) or any(self._family(key).has_heavy_tails for key in loose):
            return None
        with suppress(Unfit):  # the points of a rule for a count are not whole
            coarse = self._by_rule(body, 3)
            for order in (5, 7)[: 1 + (len(loose) < 4)]:
                fine = self._by_rule(body, order)
                if magnitude(fine - coarse) <= (magnitude(fine) + 2.0**-40) * 2.0**-120:
                    return fine
                coarse = fine
        return None

    def _drawn_by(self, body: Node) -> list[Key]:
        """The random variables that a body needs and that are not fixed, each after those in its law."""
        world = self.world
        with closing(outcomes(world, 1, self.fixed)) as paths:
            outcome = next(paths)
            branches = (arg for node in body.walk() if node.op in ("and", "or", "cases") for arg in node.args)
            names = (node for node in body.walk() if node.op == "sym" and node.name in world.setting.random)
            for part in [body, *branches, *names]:
                with suppress(Undefined):
                    holds(part, world) if part.op in (*CONDITIONS, "true") else world(part)
            for test in self.tests:
                test()
            return [key for key in outcome.drawn if key not in self.fixed]

    def _parameters(self, key: Key) -> list[Value]:
        facts = self.world.quantities[key[0]].facts
        assert facts.law
        with closing(outcomes(self.world, 1, self.fixed)) as paths, indices_bound(self.world, key, facts):
            next(paths)
            return [self.world(arg) for arg in facts.law.args]

    def _first(self, body: Node, loose: Sequence[Key], drawn: Sequence[Key]) -> Key:
        """The variable to integrate over: its law is settled, and it leaves the lowest degree in the others."""
        world, names = self.world, {key[0] for key in drawn}
        settled = [key for key in loose if world.quantities[key[0]].facts.names.isdisjoint(names)]
        if not settled or len(loose) > (1 if self.tests else 2 if any(kinks(body)) else MAX_NESTED):
            raise Undecidable(_SEVERAL)
        first = min(settled, key=partial(self._degree, body))
        together = [key for key in drawn if key[0] in coupled(world.setting)]
        if first in together and together[1:]:
            raise Undecidable("this depends on the joint law of its variables", "say whether they are independent")
        return first

    def _against_a_density(self, body: Node, loose: Sequence[Key], drawn: Sequence[Key]) -> Value:
        world, key = self.world, self._first(body, loose, drawn)
        family, parameters = self._family(key), self._parameters(key)
        others = body.free.intersection(world.setting.random) - {each[0] for each in (key, *self.fixed)}
        is_alone = not (drawn[1:] or others or self.tests)
        terms = world.setting.once(("terms", body, key[0]), lambda: terms_of(body, key[0]))
        if not terms and loose[1:]:
            raise Undecidable(_SEVERAL)
        terms = terms if is_alone or not terms else [Term(body)]  # a mean of a product is no product of means

        def at(point: Value, part: Node) -> Value:
            given = self._given(key, point)
            return given(body) if loose[1:] and part is body else given._where_tests_pass(part)

        def density(point: Value) -> arb:
            return family.density(point, *parameters)

        if any(not isinstance(parameter, arb) for parameter in parameters):
            size, terms = dimensions(parameters[-1])[0], [] if any(kinks(body)) else terms
            over = over_space if family.name == "normal" else partial(over_simplex, world)
            if family.name not in ("normal", "dirichlet") or (exact := over(at, terms, size, density)) is None:
                raise Undecidable(_SEVERAL)
            return exact
        curves, are_all = self._kinks(body, key, drawn)
        integrand = Integrand(at, body, terms if are_all else [], curves, density)
        low, high = map(arb, family.support(*parameters))
        if family.discrete:
            last = max(map(float, cuts_of(integrand, low - 1, high)), default=None)
            is_formula = bool(integrand.terms)
            return sum_to_infinity(world, lambda k: integrand.weighed(arb(k)), whole(low), last, is_formula)
        total = integrate(world, integrand, low, high, entries(parameters[0])[0] if low == -inf else None)
        is_rough = any(kink.has("fn") for kink in kinks(body))  # the end of such an event is only found by a search
        return world.approximate(total, magnitude(total) * _ROUGH, magnitude(total)) if is_rough else total

    def _kinks(self, body: Node, key: Key, drawn: Sequence[Key]) -> tuple[list[Curve], bool]:
        """The kinks of the body's mean as one variable moves, and whether those are all that it has.

        A kink in two variables is smoothed by the mean over the other, and remains where that one is at an end. If it
        is not straight, or meets another, it may remain elsewhere too.
        """
        world, curves = self.world, list[Curve]()
        has_children = any(key[0] in world.quantities[other[0]].facts.names for other in drawn)
        are_all = not (has_children and any(kinks(body)))
        for kink in dict.fromkeys(kinks(body)):
            if key[0] not in kink.free:
                continue
            if not kink.free <= body.free:  # it has the index of a sum
                are_all = False
                continue
            others = [other for other in replace(self, tests=())._drawn_by(kink) if other != key] if drawn[1:] else []
            are_all &= not others or self._is_smoothed(body, kink, others)
            curves += [partial(each._height, kink, key) for each in (self._at_ends(others[0]) if others else [self])]
        return curves, are_all

    def _is_smoothed(self, body: Node, kink: Node, others: Sequence[Key]) -> bool:
        law = self.world.quantities[others[0][0]].facts.law
        is_smooth = law is not None and not FAMILIES[law.name].discrete and law.name != "laplace" and not others[1:]
        return is_smooth and len(set(kinks(body))) == 1 and self._degree(kink) == 1

    def _at_ends(self, key: Key) -> Iterator["Averaging"]:
        if law := self.world.quantities[key[0]].facts.law:
            ends = map(arb, FAMILIES[law.name].support(*self._parameters(key)))
            yield from (self._given(key, end) for end in ends if end.is_finite())

    def _height(self, kink: Node, key: Key, point: arb) -> arb:
        return reduce(arb.__mul__, entries(replace(self, tests=())._given(key, point)._where_tests_pass(kink)))

    def _where_tests_pass(self, body: Node) -> Value:
        """For a body in variables with few values. It is zero if no outcome passes."""
        total: Value | None = None
        with closing(outcomes(self.world, 1, self.fixed)) as paths:
            for outcome in paths:
                term = self.world(body) * int(all(test() for test in self.tests)) * outcome.weight
                total = term if total is None else plus(total, term)
                if any(key not in self.fixed and is_unbounded(key[0], self.world.setting) for key in outcome.drawn):
                    raise Undecidable(_SEVERAL)
        assert total is not None
        return total


def _sparse(body: Node, setting: Setting, is_coupled: bool) -> Sparse:
    """The variables that may rest at their means in most outcomes."""
    free = setting.once(("childless", is_coupled), lambda: childless(setting, is_coupled)) & body.free
    free -= free_in(part for node in body.walk() for part in _uneven_parts(node)) if free else set()
    names = frozenset[str]()
    for name in sorted(free):
        names |= {name} if degree_in(body, names | {name}) <= 3 else set()
    is_linear = degree_in(body, names) <= 1
    is_worth_it = is_linear or len(names) > 1 or any(setting.quantities[name].member_shape for name in names)
    return Sparse(names, is_linear) if is_worth_it else Sparse()


def _uneven_parts(node: Node) -> Sequence[Node]:
    """The arguments in which a node is no polynomial, though `degree_in` gives it a degree."""
    if node.op in MOMENTS:
        return node.args if node.args[-1].op == "given" else ()
    if node.op == "pow":
        return (
            node.args if (literal(node.args[1]) or 0) % 1 or node.args[0].args[1:] and node.args[0].op == "fn" else ()
        )
    return node.args if node.op == "member" else node.args[1:] if node.op in ("entry", "sum", "stack") else ()


def _step_order(setting: Setting) -> int:
    """One degree for the whole step, so that all its expectations are over the same distribution."""
    needed = [
        (1 if node.op == "E" else 2) * max(degree(arg, setting) for arg in node.args)
        for tree in setting.trees
        for node in tree.walk()
        if node.op in MOMENTS
    ]
    return int(max([2, *(found for found in needed if found <= MAX_DEGREE)]))
