"""Random variables as small finite distributions.

One with a named law takes the nodes of a Gauss rule, which has the law's moments up to the degree that the step needs.
An abstract one takes a few random values, with probabilities that depend on every earlier variable unless the text
makes the two independent.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

from flint import arb, arb_mat

from derive.checking.worlds.dependence import coupled, parent_keys
from derive.checking.worlds.rules import OUT_OF_RANGE, Rule, rule_for, standard_normal, standard_normals
from derive.checking.worlds.sampling import admits
from derive.checking.worlds.values import (
    Undecidable,
    Undefined,
    Unfit,
    Unmet,
    Value,
    as_matrix,
    cholesky,
    collapsed,
    column,
    dimensions,
    entries,
    exactly,
    identity,
    plus,
    precision,
    whole,
)
from derive.checking.worlds.world import Key, World, stream_of
from derive.reading.facts import Facts
from derive.reading.tree import free_in, literal

_UNIT_INTERVAL = arb(0), arb(1)


class _Progress(NamedTuple):
    """How far a path had come, before it drew some variable."""

    position: int
    drawn: int
    states: int
    weight: arb
    shared: tuple[arb, arb]
    resting: int


class Sparse(NamedTuple):
    """Variables that are independent given the others, and in which a body has a degree of at most three.

    No term of it then has two of them squared, so only one at a time need leave its mean, and none if it `is_linear`.
    """

    names: frozenset[str] = frozenset()
    is_linear: bool = False


_NONE = Sparse()


class Realisation:
    """One path through the choices of the random variables that an expression asks for."""

    def __init__(self, world: World, order: int, needed: int, fixed: dict[Key, Value], sparse: Sparse) -> None:
        self.world, self.order, self.needed, self.sparse = world, order, needed, sparse
        self.names = world.setting.random
        self.trail: list[list[int]] = []  # for each choice, the option that is taken and how many there are
        self.drawn = dict(fixed)
        self.drawing: list[Key] = []
        self.states: dict[Key, int] = {}
        self._weight, self.position = arb(1), 0
        self._resting = -1 if sparse.is_linear else 0  # how many sparse ones are at their means; -1 once none may leave
        self.shared = _UNIT_INTERVAL  # what is known of the one uniform variable behind all coupled choices
        self._stops = [self._progress()]

    def _progress(self) -> _Progress:
        return _Progress(self.position, len(self.drawn), len(self.states), self._weight, self.shared, self._resting)

    @property
    def weight(self) -> arb:
        return self._weight * (1 - self._resting) if self._resting > 0 else self._weight

    def advance(self) -> bool:
        """Become the next path, if there is one. What was drawn before the choice that changes is kept."""
        trail, stops = self.trail, self._stops
        while trail and trail[-1][0] + 1 == trail[-1][1]:
            trail.pop()
        if not trail:
            return False
        trail[-1][0] += 1
        while stops[-1].position >= len(trail):
            stops.pop()
        self.position, drawn, states, self._weight, self.shared, self._resting = stops[-1]
        while len(self.drawn) > drawn:
            self.world.touch(self.drawn.popitem()[0][0])
        while len(self.states) > states:
            self.states.popitem()
        self.drawing.clear()
        return True

    def remaining(self) -> int:
        """How many paths follow this one, if all make the same choices; 0 where they do not."""
        count = 0
        for taken, options in self.trail if self.shared is _UNIT_INTERVAL and not self.sparse.names else ():
            count = count * options + options - 1 - taken
        return count

    def value(self, key: Key) -> Value:
        if key not in self.drawn:
            if not self.drawing and self.position > self._stops[-1].position:
                self._stops.append(self._progress())
            facts = self.world.quantities[key[0]].facts
            is_circular = len(key) == 1 and key[0] in free_in(filter(None, (facts.law, facts.mean, facts.variance)))
            if is_circular or len(self.drawing) > 8:
                raise Undecidable(
                    "the law of a variable depends on the variable itself",
                    "give the variable and the parameter of its law different names",
                )
            self.drawing.append(key)
            if key[0] in self.sparse.names:
                self.drawn[key] = self._near_the_mean(*self._rule(key, facts))
            else:
                self.drawn[key] = self._named(key, facts) if facts.law else support(self.world, key)[self.state(key)]
            self.drawing.pop()
        return self.drawn[key]

    def pick(self, weights: Sequence[arb], coupled: bool = False) -> int:
        """Make the next choice on this path."""
        if not coupled:
            choice = self._next_among(len(weights))
            self._weight *= weights[choice]
            return choice
        low, high = self.shared
        edges = list(accumulate(weights, initial=arb(0)))
        spans = [(a.max(low), b.min(high)) for a, b in pairwise(edges)]
        options = [k for k, (a, b) in enumerate(spans) if b > a]
        choice = options[self._next_among(len(options))]
        start, end = self.shared = spans[choice]
        self._weight *= (end - start) / (high - low)
        return choice

    def _next_among(self, count: int) -> int:
        if count and self.position == len(self.trail):
            self.trail.append([0, count])
        if not count or self.trail[self.position][1] != count:
            raise Undefined(OUT_OF_RANGE)
        self.position += 1
        return self.trail[self.position - 1][0]

    def _is_coupled(self, name: str) -> bool:
        """Whether a variable moves with others here. In every other world, those not called independent do."""
        return self.world.seed % 2 == 1 and name in coupled(self.world.setting)

    def _near_the_mean(self, values: Sequence[Value], weights: Sequence[arb]) -> Value:
        choice = self._next_among(1 + len(values)) if self._resting >= 0 else 0
        if not choice:
            self._resting += self._resting >= 0
            return _average(values, weights)
        self._weight, self._resting = self._weight * weights[choice - 1], -1
        return values[choice - 1]

    def _rule(self, key: Key, facts: Facts) -> Rule:
        """The values of a sparse variable and their weights, given the variables before it."""
        if not facts.law:
            return support(self.world, key), self._chances(key)[1]
        parameters = self._parameters(key, facts)
        if facts.law.name != "normal":
            return self._of_law(facts.law.name, parameters)
        columns, weights = standard_normals(dimensions(parameters[0])[0], 1 if self.sparse.is_linear else 3)
        root = self.world.remembered(("root", key), facts.law.free, cholesky, parameters[1])
        return [plus(parameters[0], collapsed(root * noise)) for noise in columns], weights

    def _parameters(self, key: Key, facts: Facts) -> list[Value]:
        assert facts.law
        with indices_bound(self.world, key, facts):
            return [self.world(arg) for arg in facts.law.args]

    def _of_law(self, family: str, parameters: Sequence[Value]) -> Rule:
        entry = family, self.order, self.needed, *map(exactly, parameters)
        return self.world.kept(entry, lambda: rule_for(self.world, family, parameters, self.order, self.needed))

    def _named(self, key: Key, facts: Facts) -> Value:
        assert facts.law
        parameters, coupled = self._parameters(key, facts), self._is_coupled(key[0])
        if facts.law.name != "normal":
            values, chances = self._of_law(facts.law.name, parameters)
            return values[self.pick(chances, coupled)]
        size = dimensions(parameters[0])[0]
        if size > 2 and 0 < self.needed <= self.order <= 5 and not coupled:
            columns, weights = standard_normals(size, self.order)
            noise = columns[self.pick(weights)]
        else:
            points, weights = standard_normal(self.order)
            noise = arb_mat(size, 1, [points[self.pick(weights, coupled and not at)] for at in range(size)])
        root = self.world.remembered(("root", key), facts.law.free, cholesky, parameters[1])
        return plus(parameters[0], collapsed(root * noise))

    def state(self, key: Key) -> int:
        """Which of its values an abstract variable takes. The members of a dependent family share one state."""
        own = _state_key(self.world, key)
        if own not in self.states:
            parents, weights = self._chances(key)
            self.states[own] = self.pick(weights, not parents and self._is_coupled(key[0]))
        return self.states[own]

    def _chances(self, key: Key) -> tuple[tuple[int, ...], list[arb]]:
        """The states of an abstract variable's parents, and the probabilities of its own."""
        world, own = self.world, _state_key(self.world, key)
        earlier = world.setting.once(("parents", own), lambda: parent_keys(own, world.setting))
        parents = tuple([self.states[other] if other in self.states else self.state(other) for other in earlier])
        world.spend(1)
        return parents, world.kept(("chances", key, parents), lambda: _chances(world, key, own, parents))


def _state_key(world: World, key: Key) -> Key:
    return key if "independent" in world.quantities[key[0]].facts.traits else key[:1]


def _chances(world: World, key: Key, own: Key, parents: tuple[int, ...]) -> list[arb]:
    """The probabilities of a variable's states, given those of its parents. `own` is the key of its state."""
    is_identical, count = "identical" in world.quantities[key[0]].facts.traits, _state_count(world, key)
    if is_identical and own != key:
        return [arb(1) / count] * count
    table = key[:1] if is_identical else own
    weights = world.kept(("weights", table, parents), lambda: _weights(world, table, parents, count))
    if len(weights) != count:
        raise Unfit("the number of dependent terms has changed")
    return weights


@lru_cache(4096)
def _logits(seed: int, spread: str, key: Key, count: int) -> Value:
    stream = stream_of(seed, ("#", *key))
    if spread == "small":
        with precision():
            return column([arb(stream.choice((1, 1, 3) if count == 2 else (1,))).log() for _ in range(count)])
    return column([arb(stream.uniform(-1, 1) * (3 if spread == "edges" else 1)) for _ in range(count)])


def _weights(world: World, table: Key, parents: tuple[int, ...], count: int) -> list[arb]:
    key = "odds", table, parents
    logits = world.hidden(key, lambda: _logits(world.seed, world.style.spread, key, count))
    weights = [logit.exp() for logit in entries(logits)]
    total = sum(weights, arb(0))
    return [weight / total for weight in weights]


def _listed(world: World, name: str) -> list[Value]:
    """The values that a variable is declared to take, or that the step compares it with."""
    facts = world.quantities[name].facts
    if "event" in facts.traits:
        return [arb(0), arb(1)]
    compared = {
        node.args[1]
        for tree in world.setting.trees
        for node in tree.walk()
        if node.op == "rel"
        and node.name == "="
        and node.args[0].name == name
        and literal(node.args[1]) is not None
        and node is not tree
    }
    return [world(choice) for choice in facts.choices or sorted(compared, key=repr)]


def _state_count(world: World, key: Key) -> int:
    def count() -> int:
        quantity, listed = world.quantities[key[0]], _listed(world, key[0])
        shape = quantity.member_shape if len(key) > 1 else quantity.shape
        if len(listed) > 1:
            return len(listed) ** (2 if len(key) > 1 and "independent" not in quantity.facts.traits else 1)
        if len(key) > 1 and "independent" not in quantity.facts.traits:
            return whole(world(quantity.lengths[0])) + 2
        size = whole(world(shape[0])) if shape else 1
        return size + (1 if world.style.spread == "small" else 2)

    return world.kept(("states", key[0]), count)


def support(world: World, key: Key) -> list[Value]:
    """The value of an abstract variable in each state, with the mean and variance that are declared."""
    facts, names = world.quantities[key[0]].facts, world.setting.law_names
    if names and facts.indices:
        names -= {index.name for index in facts.indices}
    result: list[Value] = world.remembered(("support", key), names, _support, world, key, facts)
    return result


def _raw_support(world: World, key: Key, facts: Facts) -> list[Value]:
    count, listed = _state_count(world, key), _listed(world, key[0])
    shift = key[1] if len(key) > 1 and "independent" not in facts.traits else 0
    if len(listed) > 1:
        return [listed[(state // len(listed) * shift + state) % len(listed)] for state in range(count)]
    table = (key[0], *[1] * len(key[1:])) if "identical" in facts.traits else key

    def drawn(state: int) -> Value:
        return world.hidden(("value", table, state), lambda: world.sample(table, state))

    values = [*listed, *map(drawn, range(len(listed), count))]
    return values[shift % count :] + values[: shift % count] if "identical" in facts.traits else values


def _support(world: World, key: Key, facts: Facts) -> list[Value]:
    if any(not part.free.isdisjoint(world.setting.random) for part in (facts.mean, facts.variance) if part):
        raise Undecidable("a mean or variance that is itself random is not understood")
    values = _raw_support(world, key, facts)
    if not (facts.mean or facts.variance):
        return values
    if len(_listed(world, key[0])) > 1:
        raise Undecidable("the moments of a variable with listed values are not understood")
    weights = [arb(0)] * len(values)
    for outcome in outcomes(world, 1):
        state = outcome.state(key)
        weights[state] += outcome.weight
    with indices_bound(world, key, facts):
        mean, variance = (world(part) if part else None for part in (facts.mean, facts.variance))
    if facts.covariance and len(key) == 2 and isinstance(variance, arb):
        size, between = whole(world(world.quantities[key[0]].lengths[0])), world.number(facts.covariance)
        if not 1 <= key[1] <= size:
            raise Unfit("an index is out of range")
        members = [_raw_support(world, (key[0], at), facts) for at in range(1, size + 1)]
        target = identity(size) * (variance - between) + arb_mat(size, size, [between] * size**2)
        joint = _standardised(
            [column([entries(v)[0] for v in state]) for state in zip(*members, strict=True)], weights, None, target
        )
        values, variance = [entries(state)[key[1] - 1] for state in joint], None
    if facts.bounds and variance is None and isinstance(mean, arb):
        scale = mean / entries(_average(values, weights))[0]
        values = [value * scale for value in values]
    else:
        values = _standardised(values, weights, mean, variance)
    if not all(admits(world, facts, value) for value in values):
        raise Unmet
    return values


def _average(values: Sequence[Value], weights: Sequence[arb]) -> Value:
    return reduce(plus, [value * weight for value, weight in zip(values, weights, strict=True)])


def _standardised(
    values: Sequence[Value], weights: Sequence[arb], mean: Value | None, variance: Value | None
) -> list[Value]:
    centre = _average(values, weights)
    deviations = [as_matrix(value - centre) for value in values]
    if variance is not None:
        spread = _average([deviation * deviation.transpose() for deviation in deviations], weights)
        stretch = cholesky(variance) * cholesky(spread).inv()
        deviations = [stretch * deviation for deviation in deviations]
    return [plus(centre if mean is None else mean, collapsed(deviation)) for deviation in deviations]


@contextmanager
def indices_bound(world: World, key: Key, facts: Facts) -> Iterator[None]:
    """In a law stated for x_i, let i be this member's index."""
    if not facts.indices or len(key) < 2:
        yield
        return
    with world.binding((facts.indices[0].name,)) as assign:
        assign(arb(key[1]))
        yield


def outcomes(
    world: World, order: int, fixed: dict[Key, Value] | None = None, needed: int = 0, sparse: Sparse = _NONE
) -> Generator[Realisation, None, None]:
    """Every path in turn. Its weight is complete once the caller has evaluated what it needs.

    The rules are exact up to the `order`, as far as the laws have moments. Those up to `needed` must exist.
    """
    outer = world.outcome, world.pinned, {name: world.stamps[name] for name in world.setting.random}
    world.pinned = frozenset(key for key in world.pinned if key[0] not in world.setting.random)
    world.outcome = outcome = Realisation(world, order, needed, fixed or {}, sparse)
    for name in world.setting.random:
        world.touch(name)
    try:
        while True:
            world.spend(4)
            yield outcome
            if not outcome.advance():
                return
    finally:
        world.outcome, world.pinned = outer[:2]
        world.stamps.update(outer[2])
