"""Expectations, variances and probabilities, as weighted sums over outcomes."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from math import inf

from flint import arb

from derive.checking.worlds import calculus, quadrature
from derive.checking.worlds.conditions import holds, key_of, kinks
from derive.checking.worlds.values import (
    Undecidable,
    Undefined,
    Value,
    as_matrix,
    dimensions,
    equal,
    magnitude,
    plus,
    times,
    transposed,
    whole,
)
from derive.checking.worlds.variables import (
    MAX_DEGREE,
    degree,
    independent,
    indices_bound,
    is_unbounded,
    outcomes,
    support,
)
from derive.checking.worlds.world import Key, Setting, World
from derive.reading.families import FAMILIES
from derive.reading.functions import FUNCTIONS
from derive.reading.names import stem
from derive.reading.tree import INFINITY, MOMENTS, NAMED, Node, free_in, make, minus

_ROUGH = 2.0**-40
_CONDITIONS = ("rel", "and", "or", "not")


def prepare(setting: Setting) -> None:
    """Have each variable with no law, and the x of X = x, take a value of positive probability outside a moment."""
    if not setting.random:
        return
    abstract = [name for name in setting.random if not setting.quantities[name].facts.law]
    for name in abstract:
        setting.drawers[name] = lambda world, key: _a_value(world, key, 0)
    for node in (node for tree in setting.trees for part in tree.args for node in part.walk()):
        variable, value = node.args if node.op == "rel" and node.name == "=" else (node, node)
        if variable is not value and variable.name in setting.random and value.op in ("sym", "member"):
            if variable.op == "sym" == value.op:
                setting.values_of[value.name] = variable.name
            elif (
                variable.name in abstract
                and value.name not in setting.random
                and value.name in setting.quantities
                and not setting.quantities[value.name].index_range
            ):
                setting.drawers[value.name] = partial(_a_value_of, variable)
        if node.op == "value" and (found := [name for name in (node.name, node.name.upper()) if name in abstract]):
            setting.values_of[node.name] = found[0]
    for name, of in setting.values_of.items():
        if of in abstract and name not in setting.random:
            setting.drawers[name] = partial(_some_value, of)


def _a_value(world: World, key: Key, state: int) -> Value:
    world._drawing.discard(key)
    values = support(world, key)
    return values[(state + world.seed) % len(values)]


def _some_value(variable: str, world: World, key: Key) -> Value:
    return _a_value(world, (variable,), world.seed)


def _a_value_of(variable: Node, world: World, key: Key) -> Value:
    own = (variable.name, *key[1:]) if len(key) == 1 + len(variable.args) else key_of(variable, world)
    return _a_value(world, own, world.seed)


def moment(node: Node, world: World) -> Value:
    setting = world.setting
    given = node.args[-1].args if node.args[-1].op == "given" else ()
    observed = free_in(part for part in given if part.op not in _CONDITIONS)
    names = (node.free | setting.law_names) - set(setting.random) | observed
    value: Value = world.remembered(node, names, _moment, node, given, world)
    return value


def _moment(node: Node, given: Sequence[Node], world: World) -> Value:
    if node.has("call") and any(part.op == "call" and _is_frozen(part, world.setting) for part in node.walk()):
        raise Undecidable("a random function is not understood")
    if node.name and (reason := world.setting.once("measures", lambda: _why_measures_matter(world.setting))):
        raise Undecidable(reason)
    if node.op == "P":
        if (mass := _point_mass(node, world)) is not None:
            return mass
        _require_an_interval(node.args[0], world)
        if (gaussian := _gaussian_tail(node, world)) is not None:
            return gaussian
        chance = _expect(make("indicator", node.args[0]), given, world)
        named = any(world.quantities[name].facts.law for name in node.args[0].free if name in world.setting.random)
        if node.args[0].has(*NAMED, "rel") and node.args[0].free.isdisjoint(world.setting.random):
            raise Undecidable(
                "nothing in this probability is known to be random", "say which symbols are random variables"
            )
        if node.args[0].name == "=" and isinstance(chance, arb) and chance.is_zero() and not named:
            raise Undefined(
                "the event has no probability", "state the law of the variable, or the values that it takes"
            )
        return chance
    if node.op == "E":
        split = (
            node if given else world.setting.once(("by terms", node), lambda: _by_terms(node.args[0], world.setting))
        )
        return _expect(node.args[0], given, world) if split.op == "E" and split.args == node.args else world(split)
    is_constant = any("constant" in world.quantities[name].facts.traits for name in node.free & world.quantities.keys())
    if node.free and not world.setting.random and not is_constant:
        raise Undecidable("nothing in this variance is known to be random", "say which symbols are random variables")
    left, right = node.args[0], node.args[node.op == "Cov"]
    means = [_expect(part, given, world) for part in dict.fromkeys((left, right))]
    return _expect(make("matmul", left, make("transpose", right)), given, world) - times(
        means[0], transposed(means[-1])
    )


def _why_measures_matter(setting: Setting) -> str:
    """Why one fixed law will not do, as for E_q beside E_p or a derivative of E_q; empty if it will."""
    nodes = [node for tree in setting.trees for node in tree.walk()]
    if len({node.name.lower() for node in nodes if node.op in ("E", "pdf") and node.name}) > 1:
        return "the expectations are under different laws"
    slopes = (part for node in nodes if node.op == "diff" for part in node.walk())
    may_move = any(part.op == "E" and stem(part.name) in ("p", "q", "pi") for part in slopes)
    return "the law may depend on the variable of the derivative" if may_move else ""


def _point_mass(node: Node, world: World) -> Value | None:
    """P(X = k), for a discrete law with fixed parameters."""
    event, random = node.args[0], world.setting.random
    if event.op == "and" and len(event.args) == 2 and not node.args[1:]:
        masses = [_point_mass(node.with_args(part), world) for part in event.args]
        if masses[0] is None or masses[1] is None:
            return None
        first, second = (part.args[0].name for part in event.args)
        return masses[0] * masses[1] if first != second and independent(first, second, world.setting) else None
    if node.args[1:] or event.op != "rel" or event.name != "=" or event.args[0].name not in random:
        return None
    facts = world.quantities[event.args[0].name].facts
    if (
        not facts.law
        or not FAMILIES[facts.law.name].discrete
        or not (facts.law.free | event.args[1].free).isdisjoint(random)
    ):
        return None
    with indices_bound(world, key_of(event.args[0], world), facts):
        parameters = [world(arg) for arg in facts.law.args]
    family, point = FAMILIES[facts.law.name], world.number(event.args[1])
    low, high = family.support(*parameters)
    is_inside = point.contains_integer() and not (point < low or point > high)
    return family.density(point, *parameters) if is_inside else arb(0)


def _require_an_interval(event: Node, world: World) -> None:
    """Raise `Undefined` for a < X < b in a world where a is above b."""
    if (
        event.op == "and"
        and len(event.args) == 2
        and all(part.op == "rel" and part.name[0] == "<" for part in event.args)
    ):
        (low, middle), (same, high) = (part.args for part in event.args)
        if (
            middle == same
            and (low.free | high.free).isdisjoint(world.setting.random)
            and world.number(low) > world.number(high)
        ):
            raise Undefined("the interval is empty")


def _is_frozen(call: Node, setting: Setting) -> bool:
    """Whether a function is taken to be random, though nothing in it would vary from one outcome to the next."""
    return call.name in setting.random and free_in(call.args).isdisjoint(setting.random)


def _by_terms(body: Node, setting: Setting) -> Node:
    """The expectation of a sum as a sum of expectations, since joint outcomes multiply with each term."""
    random = [at for at, arg in enumerate(body.args) if not arg.free.isdisjoint(setting.random)]
    is_finite_sum = body.op == "sum" and len(body.args) == 4 and body.args[3] != INFINITY
    is_linear = (
        body.op in ("add", "neg")
        or body.op in ("mul", "matmul")
        and len(random) == 1
        or (body.op == "div" or is_finite_sum)
        and random == [0]
    )
    if body.op == "prod" and len(body.args) == 4 and random == [0] and _picks_independent_members(body, setting):
        event = body.args[0]
        return body.with_args(make("P", *event.args) if event.op == "indicator" else make("E", event), *body.args[1:])
    if not is_linear or not body.has("sum", "prod"):
        return make("E", body)
    return body.with_args(*(_by_terms(arg, setting) if at in random else arg for at, arg in enumerate(body.args)))


def _picks_independent_members(product: Node, setting: Setting) -> bool:
    """Whether each factor is a function of its own member of one independent family."""
    random = {node for node in product.args[0].walk() if node.op in NAMED and node.name in setting.random}
    if len(random) != 1 or (member := random.pop()).op != "member" or member.args != product.args[1:2]:
        return False
    facts = setting.quantities[member.name].facts
    return "independent" in facts.traits and (not facts.law or facts.law.free.isdisjoint(setting.random))


def _gaussian_tail(node: Node, world: World) -> Value | None:
    """P(a < b) where a - b is an affine function of normal variables."""
    event, setting = node.args[0], world.setting
    laws = [setting.quantities[name].facts.law for name in event.free if name in setting.random]
    if (
        len(node.args) > 1
        or event.op != "rel"
        or event.name in ("=", "!=")
        or not all(law and law.name == "normal" for law in laws)
    ):
        return None
    if degree(gap := minus(*event.args), setting) != 1:
        return None
    score = world.number(make("E", gap)) / world.number(make("Var", gap)).sqrt()
    return FUNCTIONS["Phi"].ball(score if event.name[0] == ">" else -score)


def _step_order(setting: Setting) -> int:
    """One degree for the whole step, so that all its expectations are over the same distribution."""
    needed = [
        (1 if node.op == "E" else 2) * max(degree(arg, setting) for arg in node.args)
        for tree in setting.trees
        for node in tree.walk()
        if node.op in MOMENTS
    ]
    return int(max([2, *(found for found in needed if found <= MAX_DEGREE)]))


def _expect(body: Node, given: Sequence[Node], world: World) -> Value:
    setting = world.setting
    fixed: dict[Key, Value] = {}
    tests: list[Callable[[], bool]] = []
    events: list[Node] = []
    for part in given:
        subject, value = part.args if part.op == "rel" and part.name == "=" else (part, part)
        random = [name for name in subject.free if name in setting.random]
        law = setting.quantities[subject.name].facts.law if subject.op in ("sym", "member") and random else None
        if law and is_unbounded(subject.name, setting) and not law.free & set(setting.random):
            fixed[key_of(subject, world)] = world(value)
        elif part.op in _CONDITIONS or random and "event" in setting.quantities[random[0]].facts.traits:
            events.append(part)
        elif any(is_unbounded(name, setting) for name in random):
            raise Undecidable("conditioning on this variable is not understood")
        elif random:
            tests.append(partial(lambda part, seen: equal(world(part), seen), part, world(part)))
    inside = make("mul", *[make("indicator", event) for event in events])
    weighted = (
        make("cases", body, make("and", *events), make("mul", make("num", name="0"), body), make("true"))
        if events
        else body
    )
    total = _weighted(weighted, tests, fixed, world)
    if not events and not tests:
        return total
    mass = _weighted(inside if events else make("num", name="1"), tests, fixed, world)
    if not isinstance(mass, arb) or mass.contains(0):
        raise Undefined("the condition has no probability", "state the law of the variable in the condition")
    return total / mass


def _weighted(body: Node, tests: Sequence[Callable[[], bool]], fixed: dict[Key, Value], world: World) -> Value:
    """The sum over outcomes of the body, where the tests pass."""
    setting = world.setting
    needed = setting.once(("degree", body), lambda: degree(body, setting))
    if needed > MAX_DEGREE and (loose := _unbounded_keys(body, fixed, world)):
        if not any(kinks(body)):  # the log of a density is often a polynomial, though its form does not show it
            coarse = _by_rule(body, tests, fixed, world, 3)
            for order in (5, 7)[: 1 + (len(loose) < 4)]:
                fine = _by_rule(body, tests, fixed, world, order)
                if magnitude(fine - coarse) <= (magnitude(fine) + 2.0**-40) * 2.0**-120:
                    return fine
                coarse = fine
        if len(loose) > 1:
            raise Undecidable("an expectation of this form in several variables is not computed")
        return _over_one_law(loose[0], body, tests, fixed, world)
    shared = setting.once("order", lambda: _step_order(setting))
    return _by_rule(body, tests, fixed, world, max(shared, int(min(needed, MAX_DEGREE))))


def _by_rule(
    body: Node, tests: Sequence[Callable[[], bool]], fixed: dict[Key, Value], world: World, order: int
) -> Value:
    """The weighted sum with rules that are exact up to a degree."""
    total: Value | None = None
    with closing(outcomes(world, order, fixed)) as paths:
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
        raise Undefined("the condition has no probability", "state the law of the variable in the condition")
    return total


def _unbounded_keys(body: Node, fixed: dict[Key, Value], world: World) -> list[Key]:
    with closing(outcomes(world, 1, fixed)) as paths:
        outcome = next(paths)
        for part in [body, *(arg for node in body.walk() if node.op in ("and", "or", "cases") for arg in node.args)]:
            try:
                holds(part, world) if part.op in (*_CONDITIONS, "true") else world(part)
            except Undefined:
                continue
        return [key for key in outcome.drawn if key not in fixed and is_unbounded(key[0], world.setting)]


def _over_one_law(
    key: Key, body: Node, tests: Sequence[Callable[[], bool]], fixed: dict[Key, Value], world: World
) -> Value:
    """Integrate or sum against the density of the one variable in which the body is no polynomial."""
    facts = world.quantities[key[0]].facts
    assert facts.law
    with indices_bound(world, key, facts):
        parameters = [world(arg) for arg in facts.law.args]
    if facts.law.free & set(world.setting.random) or dimensions(parameters[0]) != (1, 1):
        raise Undecidable("an expectation of this form in several variables is not computed")
    family = FAMILIES[facts.law.name]
    low, high = (arb(end) for end in family.support(*parameters))

    def at(point: arb, part: Node | None = None) -> Value:
        if part is None:
            return _weighted_at(body, tests, {**fixed, key: point}, world) * family.density(point, *parameters)
        return _weighted_at(part, (), {**fixed, key: point}, world)

    if family.discrete:
        return calculus.sum_to_infinity(world, lambda k: at(arb(k)), whole(low))
    centre = (as_matrix(parameters[0])[0, 0],) if low == -inf else ()
    total = quadrature.integrate(world, at, body, low, high, key, centre)
    is_rough = any(kink.has("fn") for kink in kinks(body))  # the end of such an event is only found by a search
    return world.approximate(total, magnitude(total) * _ROUGH, magnitude(total)) if is_rough else total


def _weighted_at(body: Node, tests: Sequence[Callable[[], bool]], fixed: dict[Key, Value], world: World) -> Value:
    total: Value | None = None
    with closing(outcomes(world, 1, fixed)) as paths:
        for outcome in paths:
            term = world(body) * int(all(test() for test in tests))
            term = term * outcome.weight
            total = term if total is None else plus(total, term)
    assert total is not None
    return total


def density(node: Node, world: World) -> Value:
    point, *parameters = map(world, node.args)
    if isinstance(point, arb):
        family = FAMILIES[node.name]
        low, high = family.support(*parameters)
        if point < low or point > high:
            raise Undefined("a density is taken outside its support")
        return family.density(point, *parameters)
    gap, covariance = as_matrix(point - parameters[0]), as_matrix(parameters[1])
    distance = (gap.transpose() * covariance.solve(gap))[0, 0]
    return (-distance / 2).exp() / (covariance * (2 * arb.pi())).det().sqrt()
