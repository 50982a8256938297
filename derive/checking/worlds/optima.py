"""The global optimum of an objective: in one variable among all stationary points, in several from many starts."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from itertools import product
from math import inf

from flint import arb, arb_mat

from derive.checking.worlds import roots
from derive.checking.worlds.calculus import differencing
from derive.checking.worlds.conditions import key_of
from derive.checking.worlds.roots import STEP
from derive.checking.worlds.sampling import admits, has_domain, limits
from derive.checking.worlds.values import (
    Unbounded,
    Undecidable,
    Undefined,
    Value,
    cholesky,
    column,
    dimensions,
    entries,
    from_entries,
    magnitude,
)
from derive.checking.worlds.world import Setting, TooMuchWork, World
from derive.reading.degrees import degree_in
from derive.reading.facts import Trait
from derive.reading.functions import PIECEWISE
from derive.reading.names import GREEK, stem
from derive.reading.tree import OPTIMA, Node, Op, free_in, literal

_STRUCTURE = frozenset({"orthonormal", "symmetric", "diagonal", "integer"})
_NEED_A_POINT: tuple[Op, ...] = ("argmax", "argmin", "diff", "integral", "limit")


class NoOptimum(Undefined):
    def __init__(self) -> None:
        super().__init__("no single best point was found")


class Objective:
    """An optimum's body as a function of its variables' entries, with its sign set so that more is better."""

    def __init__(self, node: Node, world: World, stack: ExitStack) -> None:
        self.body, self.world, self.sign = node.args[0], world, 1 if node.op.endswith("max") else -1
        self.variables = node.args[1:]
        self.keys = [key_of(v.args[0] if v.op == "pow" else v, world) for v in self.variables]
        if any(key[0] not in world.quantities for key in self.keys):
            raise Undecidable("the best value of an index is not understood")
        self.facts = [world.quantities[key[0]].facts for key in self.keys]
        self.shapes = [dimensions(world.sample(key, "shape")) for key in self.keys]
        self.assigns = [stack.enter_context(world.binding(key)) for key in self.keys]

    def draw(self, salt: int) -> list[arb]:
        return [item for key in self.keys for item in entries(self.world.sample(key, salt))]

    def place(self, point: Sequence[arb]) -> list[Value]:
        values, rest = [], list(point)
        for assign, (rows, columns), facts in zip(self.assigns, self.shapes, self.facts, strict=True):
            values.append(from_entries(rows, columns, _constrained(rest[: rows * columns], facts.traits)[0]))
            assign(values[-1])
            del rest[: rows * columns]
        return values

    def __call__(self, point: Sequence[arb]) -> arb:
        self.place(point)
        return self.world.number(self.body) * self.sign - _constrained(point, self.facts[0].traits)[1]

    def at(self, values: Sequence[Value]) -> arb:
        for assign, value in zip(self.assigns, values, strict=True):
            assign(value)
        return self.world.number(self.body) * self.sign

    def gradient(self, point: Sequence[arb]) -> list[arb]:
        with differencing(self.world):
            return roots.gradient(self, point)


def _constrained(point: Sequence[arb], traits: frozenset[Trait]) -> tuple[Sequence[arb], arb]:
    """The point of the sphere or simplex that free numbers stand for, and a penalty that makes those numbers unique."""
    if "unit" in traits and point[1:]:
        square = sum((x * x for x in point), arb(0))
        return [x / square.sqrt() for x in point], (square - 1) ** 2
    if "simplex" in traits and point[1:]:
        total = sum((x.exp() for x in point), arb(0))
        return [x.exp() / total for x in point], sum(point, arb(0)) ** 2
    return point, arb(0)


@contextmanager
def objective(node: Node, world: World) -> Iterator[Objective]:
    with ExitStack() as stack:
        yield Objective(node, world, stack)


def is_sampled(setting: Setting) -> bool:
    """Whether the step's maxima and minima are taken over a few points, since one of them cannot be computed.

    What holds for every such set holds for the true ones, if both sides have them. A failure proves nothing.
    """

    def analyse() -> bool:
        sides = setting.trees[0].args
        is_plain = not setting.trees[1:] and not setting.trees[0].has(*_NEED_A_POINT)
        if not is_plain or not all(side.has("max", "min") for side in sides):
            return False
        optima = [node for node in setting.trees[0].walk() if node.op in OPTIMA]
        all_move = all(free_in(node.args[1:]) <= node.args[0].free for node in optima)
        return all_move and any(node.name or node.has("call", "pdf") for node in optima)

    return setting.trees[0].has("max", "min") and setting.once("sampled optima", analyse)


def _over_a_few_points(node: Node, world: World) -> arb:
    """Each constraint has its own points. Variables of which the same is known share theirs, as a and a' do."""
    quantities, count = world.quantities, 1 if world.seed % 8 == 7 else 2 + world.seed % 3
    optima = (part for part in world.setting.trees[0].walk() if part.op in OPTIMA)
    names = sorted({name for part in optima for variable in part.args[1:] for name in variable.free})
    with objective(node, world) as goal:
        keys = [(next(name for name in names if quantities.get(name) == quantities[key[0]]),) for key in goal.keys]
        grid = product(*([world.sample(key, (node.name, k)) for k in range(count)] for key in keys))
        values = [goal.at(point) for point in grid]
    return reduce(arb.max, values) * goal.sign


def optimum(node: Node, world: World) -> Value:
    if is_sampled(world.setting):
        return _over_a_few_points(node, world)
    if node.has("call", "pdf"):
        raise Undecidable(
            "an optimum of a function that is not defined is not computed", "define the function before this step"
        )
    with objective(node, world) as goal:
        is_drawn_within = any(facts.traits & {"unit", "simplex"} for facts in goal.facts) and len(goal.facts) == 1
        if node.name and not is_drawn_within or any(facts.traits & _STRUCTURE or facts.choices for facts in goal.facts):
            raise Undecidable("an optimum under a constraint is not computed")
        best = _on_a_line(goal) if goal.shapes == [(1, 1)] else _from_many_starts(goal)
        value = goal(best[0]) * goal.sign
        if not node.op.startswith("arg"):
            return value
        if len(best) > 1:
            raise NoOptimum
        found = [world(variable) for variable in goal.variables]
        return found[0] if len(found) == 1 else column([item for part in found for item in entries(part)])


def _on_a_line(goal: Objective) -> list[list[arb]]:
    low, high, excluded = limits(goal.world, goal.facts[0])
    is_narrowed = not has_domain(goal.facts[0]) and goal.world.style.undeclared != "real" and _may_have_a_range(goal)
    if is_narrowed or goal.variables[0].op == "pow":
        low, high, excluded = max(low, 0), 1 if goal.world.style.undeclared == "unit" else high, {*excluded, 0, 1}
    stationary = roots.zeros(lambda x: goal.gradient([x])[0], low, high, jumps=True) or []
    # A difference places a kink only to within its step.
    if any(part.name in PIECEWISE or part.name == "norm" for part in goal.body.walk()):
        stationary = [x + arb(0, 2 * STEP) for x in stationary]
    ends = [arb(end) for end in (low, high) if abs(end) < inf and end not in excluded]
    scored = [(value, x) for x in [*stationary, *ends] if (value := roots.tried(lambda x: goal([x]), x)) is not None]
    if not scored:
        raise NoOptimum
    top = max((value for value, _ in scored), key=lambda value: value.mid())

    def is_higher(x: arb) -> bool:
        return (value := roots.tried(lambda x: goal([x]), x)) is not None and value > top

    if any(map(is_higher, roots.grid(low, high)[::2])):
        raise Unbounded("no single best point was found")
    written = sorted({float(number) for part in goal.body.walk() if (number := literal(part))})
    if any(is_higher(arb(x)) for size in written for x in (size, -size) if low < x < high):
        raise Undecidable("the objective has a narrow peak that the search does not find")
    best = [x for value, x in scored if value.overlaps(top)]
    return [[x] for at, x in enumerate(best) if not any(x.overlaps(other) for other in best[:at])]


def _may_have_a_range(goal: Objective) -> bool:
    """Whether an undeclared variable may be meant as positive: a parameter may, and the x of a polynomial may not."""
    name = goal.keys[0][0]
    return stem(name) in (*GREEK, "p", "q") or degree_in(goal.body, frozenset({name})) == inf


def _from_many_starts(goal: Objective) -> list[list[arb]]:
    peaks: list[tuple[arb, list[arb]]] = []
    for salt in range(4):
        try:
            point, affine = roots.newton(goal.gradient, _climbed(goal, goal.draw(salt)))
            centre = [x.mid() for x in point]
            curvature = roots.jacobian(goal.gradient, centre, goal.gradient(centre))
            flat = arb_mat(len(point), len(point), [int(r == c) for r in range(len(point)) for c in range(len(point))])
            cholesky(-curvature - flat * (magnitude(curvature) * 2.0**-40))
        except TooMuchWork:
            raise
        except (Undefined, ZeroDivisionError):
            continue
        if all(admits(goal.world, facts, value) for facts, value in zip(goal.facts, goal.place(point), strict=True)):
            peaks.append((goal(point), point))
            if affine:  # a concave quadratic
                return [point]
    if len(peaks) < 2:
        raise NoOptimum
    top, point = max(peaks, key=lambda peak: peak[0].mid())
    trials = ([x * scale for x in goal.draw(salt)] for salt in range(4, 12) for scale in (arb(1), arb(30)))
    values = (roots.tried(partial(lambda trial, _: goal(trial), trial), top) for trial in trials)
    if any(value is not None and value > top for value in values):
        raise NoOptimum
    return [point] + [
        other for value, other in peaks if value.overlaps(top) and not all(map(arb.overlaps, other, point))
    ]


def _climbed(goal: Objective, point: list[arb]) -> list[arb]:
    """A few steps uphill, so that Newton's method starts near a peak."""
    value, length = goal(point), arb(0.5)
    for _ in range(6):
        slope = [item.mid() for item in goal.gradient(point)]
        steepest = max(map(abs, slope))
        for _ in range(6):
            trial = [(x + length * dx / steepest).mid() for x, dx in zip(point, slope, strict=True)]
            found = roots.tried(lambda _, trial=trial: goal(trial), value)  # type: ignore[misc]
            if (
                found is not None
                and found > value
                and all(admits(goal.world, *pair) for pair in zip(goal.facts, goal.place(trial), strict=True))
            ):
                point, value, length = trial, found, length * 2
                break
            length /= 3
    return point
