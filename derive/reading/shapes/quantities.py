"""What is known of each name in a typed step."""

from dataclasses import replace

from derive.reading.blocks import ReadError
from derive.reading.facts import SCALAR, Facts, Quantity, Shape
from derive.reading.names import bold_and_light, is_bold, readable, stem
from derive.reading.scope import NO_FACTS
from derive.reading.shapes import customs
from derive.reading.shapes.chance import law
from derive.reading.shapes.dimensions import NUMBER, Dims, ShapeError
from derive.reading.shapes.inference import Inference, name_in
from derive.reading.shapes.kinds import label_of
from derive.reading.shapes.sizes import settle_sizes, settled, with_sizes
from derive.reading.tree import ONE, ZERO, Node, num

_MOST_TERMS = num(4)


def quantities_in(inference: Inference) -> dict[str, Quantity]:
    """Type the facts of every name, which may bring in more names, and then settle the sizes."""
    facts: dict[str, Facts] = {}
    while pending := [name for name in map(name_in, inference.shapes) if name not in facts]:
        for name in dict.fromkeys(pending):
            facts[name] = _usable_facts(inference, name)
    settle_sizes(inference)
    for name in map(name_in, inference.shapes):
        facts.setdefault(name, NO_FACTS if inference.chance else inference.scope.about(name))
    return {name: _quantity(inference, name, facts[name]) for name in sorted(facts)}


def _usable_facts(inference: Inference, name: str) -> Facts:
    """A name's typed facts, or only its traits if the others cannot be typed or give it a law in terms of itself.

    What holds without them holds with them.
    """
    facts, outer = _inherited(inference, name), (inference.bound, inference.ranges)
    try:
        typed = _typed_facts(inference, name, facts)
        if typed.indices or not any(part and name in part.free for part in (typed.law, typed.mean, typed.variance)):
            return typed
    except ShapeError:
        if not inference.allows(customs.UNUSED_FACTS):
            raise
    except ReadError:
        pass
    inference.bound, inference.ranges = outer
    inference.taken[f"the law or range that was stated for {readable(name)} is not used"] = None
    return _typed_facts(inference, name, Facts(traits=facts.traits, independent_of=facts.independent_of))


def _typed_facts(inference: Inference, name: str, facts: Facts) -> Facts:
    """A name's facts, with their trees typed. Its law is kept only in a step that has a moment or a law."""
    traits = set(facts.traits | inference.structure.get(name, frozenset()))
    if name in inference.logged:
        traits.discard("real")  # R^n gives only its size
    if facts is NO_FACTS and inference.chance and _is_indicator(inference, name):
        facts = Facts(choices=(ZERO, ONE))
        traits.add("random")
        inference.taken[f"{readable(name)} is an indicator"] = None
    if name in inference.events and not facts.law:
        traits.add("event")
    if inference.chance and ("event" in traits or _is_random(inference, name)):
        traits.add("random")
    if not any((facts.bounds, facts.choices, facts.law, facts.mean, facts.variance, facts.covariance, facts.density)):
        return facts if traits == facts.traits else replace(facts, traits=frozenset(traits))
    bounds = ((sign, inference.expand(bound)) for sign, bound in facts.bounds)
    typed = replace(
        facts,
        traits=frozenset(traits),
        bounds=tuple((sign, inference.number(bound)) for sign, bound in bounds if _can_bound(inference, name, bound)),
        choices=tuple(map(inference.number, facts.choices)),
        law=None,
        mean=None,
        variance=None,
        covariance=None,
        density=None,
    )
    shapes = inference.shapes
    shape = shapes.get(name + "_" if facts.indices else name) or shapes.get(name + "_") or shapes.get(name)
    if inference.chance and "random" in traits and shape:
        return _with_law(inference, name, typed, facts, shape)
    return typed


def _is_indicator(inference: Inference, name: str) -> bool:
    """Whether a name is a scalar I_j under an expectation."""
    shape = inference.shapes.get(name if "_" in name else name + "_")
    return stem(name) == "I" and shape == NUMBER and name.partition("_")[0] in inference.evidence.inside


def _inherited(inference: Inference, name: str) -> Facts:
    """A name's facts with those that it inherits: a bold vector from its light entries, an undeclared x_1 from x."""
    scope = inference.scope
    facts = scope.about(name)
    if is_bold(name) and name in inference.shapes:
        for entries in (found for found in map(scope.about, bold_and_light(name)[1:]) if found is not NO_FACTS):
            facts = replace(
                facts,
                bounds=facts.bounds or entries.bounds,
                choices=facts.choices or entries.choices,
                traits=facts.traits | (entries.traits & {"simplex", "random"}),
            )
    if scope.is_declared(name):
        return facts
    shared = scope.about(name.partition("_{")[0])
    if shared is NO_FACTS:
        return facts
    return replace(facts, bounds=shared.bounds, traits=facts.traits | (shared.traits & {"real"}))


def _is_random(inference: Inference, name: str) -> bool:
    if inference.evidence.is_random(name):
        return True
    base = name.partition("_{")[0]
    law = inference.scope.about(base).law if base != name else None
    is_parameter = law is not None and any(part.op == "member" and label_of(part) == name for part in law.walk())
    return not (inference.scope.is_declared(name) or is_parameter) and inference.evidence.is_random(base)


def _can_bound(inference: Inference, name: str, bound: Node) -> bool:
    if name in bound.free:
        return False
    return bound.op == "fn" or all(inference.scope.about(other).shape in (None, SCALAR) for other in bound.free)


def _with_law(inference: Inference, name: str, typed: Facts, facts: Facts, shape: Dims) -> Facts:
    """`typed` with the law and moments of `facts`, in which the indices of a family are bound."""
    expand = inference.expand
    outer = inference.bound, inference.ranges
    inference.bound = {index.name: NUMBER for index in facts.indices}
    inference.ranges = inference.ranges | dict(zip(inference.bound, inference.lengths.get(name, []), strict=False))
    if parts := [part for part in (facts.law, facts.mean, facts.variance) if part]:
        inference.adds_evidence = True
        inference.evidence.gather(map(expand, parts))
    square = (shape[0], shape[0])
    typed = replace(
        typed,
        law=facts.law and law(inference, expand(facts.law), shape)[0],
        mean=facts.mean and inference.fit(inference(expand(facts.mean)), shape, "a mean")[0],
        variance=facts.variance and inference.fit(inference(expand(facts.variance)), square, "a covariance")[0],
        covariance=facts.covariance and inference.number(expand(facts.covariance)),
    )
    inference.bound, inference.ranges = outer
    return typed


def _quantity(inference: Inference, name: str, facts: Facts) -> Quantity:
    def shape_of(entry: str) -> Shape | None:
        dims = inference.shapes.get(entry)
        return dims and (settled(inference, dims[0]), settled(inference, dims[1]))

    def sized(part: Node | None) -> Node | None:
        return part and with_sizes(inference, part)

    is_size = name in inference.sizes
    if name in inference.counts:
        facts = replace(facts, traits=facts.traits | {"integer"}, bounds=((">=", ONE), ("<=", _MOST_TERMS)))
    if name in inference.labels:
        within = (">=", ONE), ("<=", settled(inference, inference.labels[name]))
        facts = replace(facts, traits=facts.traits | {"integer"}, bounds=facts.bounds + within)
    if facts.law or facts.mean or facts.variance:
        facts = replace(facts, law=sized(facts.law), mean=sized(facts.mean), variance=sized(facts.variance))
    return Quantity(
        facts,
        shape_of(name) or shape_of(name + "()"),
        shape_of(name + "_"),
        tuple(settled(inference, dim) for dim in inference.lengths.get(name, ())),
        is_size,
        settled(inference, inference.ranges[name]) if name in inference.ranges and not is_size else None,
    )
