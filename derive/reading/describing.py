"""Facts about a name, in words for a report."""

from derive.reading.facts import ANY, SCALAR, Facts, Shape, Trait
from derive.reading.names import readable
from derive.reading.tree import ONE, Node

_TRAITS: dict[Trait, str] = {
    "integer": "a whole number",
    "nonzero": "not zero",
    "definite": "positive definite",
    "semidefinite": "positive semidefinite",
    "symmetric": "symmetric",
    "diagonal": "diagonal",
    "orthonormal": "orthonormal",
    "orthonormal members": "orthonormal",
    "invertible": "invertible",
    "idempotent": "idempotent",
    "lower": "lower triangular",
    "upper": "upper triangular",
    "one-hot": "one-hot",
    "singular": "singular",
    "full_rank": "of full rank",
    "simplex": "a probability vector",
    "unit": "of unit length",
    "ones": "all ones",
    "constant": "constant",
    "event": "an event",
    "uncorrelated": "uncorrelated",
    "pairwise": "pairwise independent",
    "conditionally independent": "conditionally independent",
    "independent": "independent",
    "identical": "identically distributed",
    "convex": "convex",
    "concave": "concave",
    "arbitrary": "arbitrary",
}
_IMPLIED: dict[Trait, Trait] = {
    "definite": "symmetric",
    "semidefinite": "symmetric",
    "uncorrelated": "independent",
    "pairwise": "independent",
}
_SIGNS = {">=": "≥", "<=": "≤"}


def described(name: str, facts: Facts) -> str:
    """A sentence such as "A is n × n and symmetric"; empty if the facts say nothing that a verdict could rest on."""
    shape = facts.shape or facts.member_shape
    traits = facts.traits - {_IMPLIED[trait] for trait in facts.traits if trait in _IMPLIED}
    parts = [_shape(shape)] if shape and shape != SCALAR else []
    parts += [f"{_SIGNS.get(sign, sign)} {_text(bound)}" for sign, bound in facts.bounds if not facts.law]
    parts += [f"one of {', '.join(map(_text, facts.choices))}"] if facts.choices and not facts.law else []
    parts += [f"{facts.law.name}({', '.join(map(_text, facts.law.args))})"] if facts.law else []
    parts += [
        f"of {kind} {_text(value)}" for kind, value in (("mean", facts.mean), ("variance", facts.variance)) if value
    ]
    parts += [words for trait, words in _TRAITS.items() if trait in traits]
    parts += [f"not assumed {_TRAITS[trait]}" for trait in sorted(facts.denied) if trait in _TRAITS]
    if others := sorted(map(readable, facts.independent_of - {name, "*"})):
        parts = [f"{part} of {', '.join(others)}" if part == "independent" else part for part in parts]
        parts += [f"independent of {', '.join(others)}"] * ("independent" not in facts.traits)
    return f"{readable(name)} is {' and '.join(parts)}" if parts else ""


def _shape(shape: Shape) -> str:
    if ANY in shape:
        return "a vector" if ONE in shape else "a matrix"
    return " × ".join(map(_text, shape))


def _text(node: Node) -> str:
    if not node.args:
        return readable(node.name)
    if node.span:
        return " ".join(node.span.text.split())
    return "-" + _text(node.args[0]) if node.op == "neg" else "…"
