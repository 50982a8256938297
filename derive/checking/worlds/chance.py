"""Expectations, variances and probabilities, as weighted sums over outcomes."""

from collections.abc import Callable, Sequence
from functools import partial

from flint import arb

from derive.checking.worlds.averaging import NO_PROBABILITY, Averaging
from derive.checking.worlds.conditions import CONDITIONS, key_of
from derive.checking.worlds.dependence import independent
from derive.checking.worlds.orders import degree, is_unbounded
from derive.checking.worlds.rules import OUT_OF_RANGE
from derive.checking.worlds.values import (
    OutOfDomain,
    Undecidable,
    Undefined,
    Value,
    equal,
    times,
    transposed,
)
from derive.checking.worlds.variables import indices_bound, support
from derive.checking.worlds.world import Key, Setting, World
from derive.reading.families import FAMILIES
from derive.reading.functions import FUNCTIONS
from derive.reading.names import stem
from derive.reading.tree import INFINITY, NAMED, ONE, ZERO, Node, free_in, make, minus

_CERTAIN = 28  # standard deviations: the tail beyond is below the precision of the arithmetic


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
    observed = free_in(part for part in given if part.op not in CONDITIONS)
    names = (node.free | setting.law_names) - set(setting.random) | observed
    value: Value = world.remembered(node, names, _moment, node, given, world)
    return value


def _moment(node: Node, given: Sequence[Node], world: World) -> Value:
    if node.has("call") and any(part.op == "call" and _is_frozen(part, world.setting) for part in node.walk()):
        raise Undecidable("a random function is not understood")
    if node.name and (reason := world.setting.once("measures", lambda: _why_measures_matter(world.setting))):
        raise Undecidable(reason)
    if node.op == "P":
        _require_a_possible_value(node.args[0], world)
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


def _require_a_possible_value(event: Node, world: World) -> None:
    """Refuse X = x where no X of that law is ever x, since any step would then hold as 0 = 0."""
    random = world.setting.random
    for test in event.args if event.op == "and" else (event,):
        if test.op != "rel" or test.name != "=" or not test.args[1].free or not test.args[1].free.isdisjoint(random):
            continue
        terms = test.args[0].args if test.args[0].op == "add" else test.args[:1]
        laws = [world.quantities[term.name].facts.law if term.name in random else None for term in terms]
        rows = [FAMILIES[law.name] for law in laws if law and FAMILIES[law.name].formula]
        if len(rows) < len(terms):
            continue
        if not all(row.discrete for row in rows):
            if ZERO not in world.setting.trees[0].args:
                raise Undecidable("one value of a continuous variable has no probability", "write a density for it")
        elif not world.number(test.args[1]).contains_integer():
            raise Undefined("a count is set to a number that is not whole", "say which symbols are whole numbers")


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
    score = score if event.name[0] == ">" else -score
    if score > _CERTAIN:
        raise Undefined("this probability is too near 1 to be told from it", "work with the opposite event")
    return FUNCTIONS["Phi"].ball(score)


def _expect(body: Node, given: Sequence[Node], world: World) -> Value:
    setting = world.setting
    fixed: dict[Key, Value] = {}
    tests: list[Callable[[], bool]] = []
    events: list[Node] = []
    likelihoods: list[Node] = []  # of the observed variables whose parameters are continuous and random
    for part in given:
        subject, value = part.args if part.op == "rel" and part.name == "=" else (part, part)
        random = [name for name in subject.free if name in setting.random]
        law = setting.quantities[subject.name].facts.law if subject.op in ("sym", "member") and random else None
        if law and is_unbounded(subject.name, setting) and not law.free & set(setting.random):
            fixed[key_of(subject, world)] = world(value)
        elif part.op in CONDITIONS or random and "event" in setting.quantities[random[0]].facts.traits:
            events.append(part)
        elif law and subject.op == "sym" and _has_unbounded_parent(subject.name, setting):
            fixed[key_of(subject, world)] = world(value)
            likelihoods.append(make("density", subject, *law.args, name=law.name))
        elif any(is_unbounded(name, setting) or _has_unbounded_parent(name, setting) for name in random):
            raise Undecidable("conditioning on this variable is not understood")
        elif random:
            tests.append(partial(lambda part, seen: equal(world(part), seen), part, world(part)))
    inside = make("mul", *likelihoods, *[make("indicator", event) for event in events])
    body = make("mul", *likelihoods, body) if likelihoods else body
    weighted = (
        make("cases", body, make("and", *events), make("mul", make("num", name="0"), body), make("true"))
        if events
        else body
    )
    average = Averaging(world, tests, fixed)
    total = average(weighted)
    if not (inside.args or tests):
        return total
    mass = average(inside if inside.args else ONE)
    if not isinstance(mass, arb) or mass.contains(0):
        raise Undefined(*NO_PROBABILITY)
    return total / mass


def _has_unbounded_parent(name: str, setting: Setting) -> bool:
    law = setting.quantities[name].facts.law
    return law is not None and any(parent in setting.random and is_unbounded(parent, setting) for parent in law.free)


def density(node: Node, world: World) -> Value:
    point, *parameters = map(world, node.args)
    family = FAMILIES[node.name]
    if isinstance(point, arb):
        low, high = family.support(*parameters)
        if point < low or point > high:
            raise Undefined("a density is taken outside its support")
    if not (height := family.density(point, *parameters)).is_finite():
        raise OutOfDomain(OUT_OF_RANGE)
    return height
