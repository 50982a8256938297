"""Which random variables may depend on which, given what the text says of their independence."""

from derive.checking.worlds.world import Key, Setting
from derive.reading.tree import free_in


def independent(a: str, b: str, setting: Setting) -> bool:
    first, second = setting.quantities[a].facts, setting.quantities[b].facts
    return bool({b, "*"} & first.independent_of or {a, "*"} & second.independent_of)


def childless(setting: Setting, is_coupled: bool) -> frozenset[str]:
    """The random variables on which no other depends, and whose members do not depend on each other."""
    facts = {name: setting.quantities[name].facts for name in setting.random}
    bound = {*(coupled(setting) if is_coupled else ()), *(name for each in facts.values() for name in each.names)}
    for name in (name for name in facts if not facts[name].law):
        is_family = bool(setting.quantities[name].member_shape)
        bound.update(_parents(name, False, setting), _parents(name, is_family, setting))
        bound.update([name] * (is_family and "independent" not in facts[name].traits))
    return frozenset(facts.keys() - bound)


def coupled(setting: Setting) -> list[str]:
    return setting.once("coupled", lambda: _coupled(setting))


def _coupled(setting: Setting) -> list[str]:
    """Variables that may move together: none is a parameter of another's law, or declared independent of another."""
    laws = {name: setting.quantities[name].facts.law for name in setting.random}
    parameters = free_in(law for law in laws.values() if law)
    group: list[str] = []
    for name, law in laws.items():
        quantity = setting.quantities[name]
        is_sample = "independent" in quantity.facts.traits and quantity.member_shape
        is_hierarchical = name in parameters or law and not law.free.isdisjoint(laws)
        is_apart = any(independent(name, member, setting) for member in group)
        if not (is_sample or is_hierarchical or is_apart) and (law or all(laws[member] for member in group)):
            group.append(name)
    return group if any(laws[member] for member in group) else []


def parent_keys(key: Key, setting: Setting) -> list[Key]:
    names = setting.once(("parents", key[0], len(key) > 1), lambda: _parents(key[0], len(key) > 1, setting))
    return [(name, *key[1:]) if setting.quantities[name].member_shape else (name,) for name in names]


def _parents(name: str, member: bool, setting: Setting) -> list[str]:
    def lonely(other: str) -> bool:
        facts = setting.quantities[other].facts
        return bool(facts.independent_of or "independent" in facts.traits)

    def screened(other: str) -> bool:
        return "conditionally independent" in setting.quantities[other].facts.traits

    def own_states(other: str) -> bool:
        return bool(setting.quantities[other].member_shape) and "independent" in setting.quantities[other].facts.traits

    conditions = frozenset[str]().union(*[setting.quantities[other].facts.given for other in setting.random])
    abstract = sorted(
        (other for other in setting.random if not setting.quantities[other].facts.law),
        key=lambda other: (other not in conditions, not screened(other), not lonely(other), other),
    )
    earlier = abstract[: abstract.index(name)]
    if screened(name):
        earlier = [other for other in earlier if other in setting.quantities[name].facts.given]
    return [
        other
        for other in earlier
        if not independent(name, other, setting) and (own_states(other) == member or other in conditions)
    ]
