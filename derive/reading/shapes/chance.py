"""The shape rules of probabilities, moments and laws."""

from functools import partial
from math import inf

from derive.reading.degrees import degree_in
from derive.reading.facts import ANY, Trait
from derive.reading.families import FAMILIES
from derive.reading.names import stem
from derive.reading.shapes.arrays import Typed
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dims, ShapeError, is_column
from derive.reading.shapes.inference import Inference
from derive.reading.tree import INEQUALITIES, ONE, ZERO, Node, make, minus, relation

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def moment(inference: Inference, node: Node) -> Typed:
    count = 2 if node.op == "Cov" else 1
    _limit_independence(inference, node)
    given = [part.map(partial(_given, inference, node.op == "P")) for part in node.args[count:]]
    if node.op == "P" and (each := _indicator_of_all(node.args[0])):
        return inference(Node("E", (each, *node.args[1:]), span=node.span))
    if node.op == "P":
        return node.with_args(inference.condition(node.args[0]), *given), NUMBER
    values, shapes = zip(*map(inference, node.args[:count]), strict=True)
    if node.op == "E":
        return node.with_args(*values, *given), shapes[0]
    if any(columns is not UNIT for _, columns in shapes):
        raise ShapeError("a variance needs a scalar or a column vector", certain=False)
    return node.with_args(*values, *given), (shapes[0][0], shapes[-1][0])


def _limit_independence(inference: Inference, moment: Node) -> None:
    """Let an error depend on the inputs in this step, if a moment asks more of it than its conditional moments give."""
    facts = {name: inference.scope.about(name) for name in moment.free}
    errors = frozenset(name for name in facts if "mean independent" in facts[name].traits)
    if not errors:
        return
    is_second_stated = len(errors) == 1 and all("homoscedastic" in facts[name].traits for name in errors)
    degrees = [degree_in(arg, errors) for arg in moment.args]
    needed = {"E": degrees[0], "Var": 2 * degrees[0], "Cov": sum(degrees[:2])}.get(moment.op, inf)
    is_beyond = needed > 1 + is_second_stated or moment.args[-1].op == "given" and degrees[-1]
    for name in errors:
        related = facts[name].independent_of | {name}
        places = {part.args for part in moment.walk() if part.op == "member" and part.name in related}
        if is_beyond or "contemporaneous" in facts[name].traits and len(places) > 1:
            # Worlds drop an independence that has either trait. They keep a zero covariance, but not for a family.
            weaker: Trait = "conditionally independent" if facts[name].indices else "uncorrelated"
            inference.structure[name] = inference.structure.get(name, frozenset()) | {weaker}


def _indicator_of_all(event: Node) -> Node | None:
    """The indicator of an event about all members, such as a list or a bound on their maximum; None for any other."""
    if event.op == "stack":
        return make("prod", make("indicator", event.args[0]), *event.args[1:])
    extreme = event.args[0] if event.op == "rel" and event.name in INEQUALITIES else event
    kind = extreme.name if extreme.op == "fn" else extreme.op
    if extreme is event or kind not in ("max", "min"):
        return None
    listed = extreme.args[0] if extreme.op == "fn" else make("stack", *extreme.args, ONE, ANY)
    if (
        listed.op != "stack"
        or len(listed.args) != 4
        or extreme.op == "fn"
        and extreme.args[1:]
        or not listed.has("member")
    ):
        return None
    if (kind == "max") == (event.name[0] == "<"):
        return _indicator_of_all(listed.with_args(event.with_args(listed.args[0], event.args[1]), *listed.args[1:]))
    every = _indicator_of_all(relation(extreme, _OPPOSITES[event.name], event.args[1]))
    return every and minus(ONE, every)


def _given(inference: Inference, among_events: bool, part: Node) -> Node:
    """Type what stands after a conditioning bar: an event, or a random variable."""
    if part.op == "pow" and part.args[0].op == "sym" and part.args[1].name == "c":
        return inference.condition(make("not", part.args[0]))
    traits = inference.scope.about(part.name).traits
    among_events = among_events or part.name in ("A", "B") and not inference.scope.is_declared(part.name)
    letter = stem(part.name) if part.op == "sym" else ""
    looks_like_event = letter[:1].isupper() and letter not in ("X", "Y", "Z") and "random" not in traits
    if part.op in ("rel", "and", "or", "not") or "event" in traits or (among_events and looks_like_event):
        return inference.condition(part)
    return inference(part)[0]


def law(inference: Inference, node: Node, shape: Dims | None = None) -> Typed:
    """Type a law or a density. `shape` is that of the variable that has the law, if it is known."""
    parts = inference.alike(node.args[:-1]) if node.name == "normal" else list(map(inference, node.args[:-1]))
    if node.name == "normal":
        height = (shape or parts[0][1])[0]
        inference.expect(node.args[-1], (height, height))
    parts.append(inference(node.args[-1]))
    if FAMILIES[node.name].is_by_class:
        return _by_class(inference, node, parts, shape)
    if node.name != "normal":
        return node.with_args(*map(inference.scalar, parts)), NUMBER
    *points, spread = parts
    shape = shape or next((own for point, own in points if point != ZERO), (spread[1][0], UNIT))
    fitted = [inference.fit(point, shape, "a mean")[0] for point in points]
    covariance, _ = inference.fit(spread, (shape[0], shape[0]), "a covariance")
    if shape != NUMBER:
        inference.presume_definite(covariance, is_covariance=True)
    return node.with_args(*fitted, covariance), NUMBER if node.op == "density" else shape


def _by_class(inference: Inference, node: Node, parts: list[Typed], shape: Dims | None) -> Typed:
    """Type a law whose last argument, like its values, has an entry for each class."""
    (vector, classes), points = parts[-1], parts[: node.op == "density"]
    numbers = parts[len(points) : -1]
    fits = all(own[1] is UNIT and own[0].join(classes[0]) for own in (*(own for _, own in points), shape or classes))
    if not (is_column(classes) and fits and all(own == NUMBER for _, own in numbers)):
        raise ShapeError(f"the arguments of this {FAMILIES[node.name].title} law are not understood", certain=False)
    if FAMILIES[node.name].domains[-1] == "probability" and vector.op == "sym":
        inference.structure[vector.name] = frozenset({"simplex"})
    return node.with_args(*(typed for typed, _ in parts)), NUMBER if points else classes


def density(inference: Inference, node: Node) -> Typed:
    """Type a `pdf` whose variables have been named already."""

    def typed(part: Node) -> Node:
        if part.op in ("given", "value", "states"):
            return part.map(typed)
        return part if part.op == "parents" else inference(part)[0]

    inference.shapes[node.name + "()"] = NUMBER
    return node.map(typed), NUMBER


def total(inference: Inference, node: Node) -> Typed:
    """Type a sum over all the values of the variable that the node's last argument names."""
    (body, shape), (variable, _) = inference(node.args[0]), inference(node.args[1])
    return Node("over", (body, variable), node.args[2].name), shape
