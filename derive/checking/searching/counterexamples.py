"""The smallest failing world that can be found, as numbers that a person can redo by hand."""

from contextlib import closing
from itertools import islice

from flint import arb

from derive.checking.searching.relations import Problem, law_moments, moved
from derive.checking.searching.search import small_worlds
from derive.checking.verdicts import Counterexample, Plain
from derive.checking.worlds.values import FAILURES, Undecidable, Value
from derive.checking.worlds.variables import outcomes
from derive.checking.worlds.world import MAX_WORK, Key, World
from derive.reading.names import readable
from derive.reading.tree import Node, free_in, minus

MAX_OUTCOMES = 9
MAX_LISTED = 12


def plain(value: Value) -> Plain:
    if isinstance(value, arb):
        if value.contains(0):
            return 0
        number = float(f"{float(value):.6g}")
        if number == 0 or abs(number) == float("inf"):
            return str(value.str(6, radius=False))
        return round(float(value)) if abs(number) < 1e15 and value.contains(round(float(value))) else number
    if max(value.nrows(), value.ncols()) > MAX_LISTED:
        return f"a {value.nrows()} × {value.ncols()} matrix that starts with {plain(value[0, 0])}"
    rows = [[plain(item) for item in row] for row in value.tolist()]
    return [row[0] for row in rows] if value.ncols() == 1 else list(rows)


def counterexample(problem: Problem, witness: World) -> Counterexample:
    candidates = [_described(problem, world) for world in islice(small_worlds(problem), 4)]
    legible = [found for found in candidates if found.left != found.right]
    return min(legible, key=lambda found: len(str(found))) if legible else _described(problem, witness)


def _described(problem: Problem, world: World) -> Counterexample:
    world.work, world.most_work = 0, MAX_WORK
    left, right = _sides(problem, world)
    names = free_in((problem.conclusion, *problem.solved)) | world.setting.law_names
    names &= frozenset(problem.quantities)
    averaged = [name for name in world.setting.random if name in names]
    values: dict[str, Plain] = {}
    for name in sorted(names - set(averaged), key=lambda name: (not problem.quantities[name].is_size, name)):
        keys = sorted(key for key in world.values if key[0] == name)
        members = [key for key in keys if len(key) > 1]
        if (name,) in keys and not name.startswith("n_{"):
            values[name] = plain(world.values[(name,)])
        if (
            members
            and [key[1:] for key in members] == [(k,) for k in range(1, len(members) + 1)]
            and name not in values
        ):
            values[name] = [plain(world.values[key]) for key in members[:MAX_LISTED]] + ["..."] * (
                len(members) > MAX_LISTED
            )
        else:
            values |= {_label(key): plain(world.values[key]) for key in members[:MAX_LISTED]}
        if not keys and any(node.op in ("call", "pdf") and node.name == name for node in problem.conclusion.walk()):
            values[name.removesuffix("_{fn}")] = "an arbitrary function"
    return Counterexample(values | _distribution(world, averaged), left, right)


def _label(key: Key) -> str:
    return str(key[0]) + (f"_{{{','.join(map(str, key[1:]))}}}" if key[1:] else "")


def _value(node: Node, world: World) -> Plain:
    try:
        return plain(world(node))
    except (*FAILURES, Undecidable):
        return "unbounded, or not unique" if node.op.startswith("arg") else "undefined"


def _sides(problem: Problem, world: World) -> tuple[Plain, Plain]:
    conclusion = problem.conclusion
    if problem.test == "law":
        mean, variance = (_value(moment, world) for moment in law_moments(conclusion)[:2])
        return (
            f"of mean {mean} and variance {variance}",
            f"{conclusion.args[1].name}({', '.join(str(_value(arg, world)) for arg in conclusion.args[1].args)})",
        )
    if conclusion.op != "rel":
        return "true", "false"
    if problem.test == "order":
        return _value(conclusion.args[0], world), f"off by {_value(minus(*conclusion.args[::-1]), world)}"
    if problem.test in ("proportional", "constant"):
        other = world.twin(world.setting)
        moved(other, problem.unknowns, 0)
        where = ", ".join(
            f"{readable(_label(key))} = {plain(value)}"
            for key, value in other.values.items()
            if key[0] in problem.unknowns
        )
        return tuple(f"{_value(side, world)} (but {_value(side, other)} at {where})" for side in conclusion.args)  # type: ignore[return-value]
    return _value(conclusion.args[0], world), _value(conclusion.args[1], world)


def _distribution(world: World, names: list[str]) -> dict[str, Plain]:
    """The joint distribution of the abstract variables, where it is short enough to list."""
    keys: list[Key] = []
    for name in names:
        quantity = world.quantities[name]
        if not quantity.facts.law:
            keys += (
                [(name, 1), (name, 2)][: 2 - ("independent" in quantity.facts.traits)]
                if quantity.member_shape
                else [(name,)]
            )
    rows: dict[str, float] = {}
    try:
        with closing(outcomes(world, 1)) as paths:
            for outcome in islice(paths, 60 if keys else 0):
                point = ", ".join(str(plain(outcome.value(key))) for key in keys)
                rows[point] = rows.get(point, 0) + float(outcome.weight)
    except (*FAILURES, Undecidable):
        return {}
    if not rows:
        return {}
    table = [f"{f'({point})' if keys[1:] else point} w.p. {weight:.4g}" for point, weight in rows.items()]
    return {
        ", ".join(map(_label, keys)): "; ".join(table)
        if len(rows) <= MAX_OUTCOMES
        else f"random, with {len(rows)} outcomes"
    }
