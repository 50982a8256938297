"""The traits that the factors of an SVD, eigendecomposition or QR decomposition have without being declared."""

from collections.abc import Iterator, Sequence

from derive.reading.facts import Facts, Trait, merged
from derive.reading.names import bold_and_light, readable, stem
from derive.reading.scope import Scope
from derive.reading.tree import Node, free_in
from derive.reading.usage import Topic

FULL_SVD = "the singular value decomposition is the full one"

_WORDING: tuple[tuple[Trait, str], ...] = (
    ("orthonormal", "has orthonormal columns"),
    ("diagonal", "is diagonal"),
    ("upper", "is upper triangular"),
)
_BY_LETTER: tuple[tuple[Topic, str, tuple[Trait, ...]], ...] = (
    ("qr", "Q", ("orthonormal",)),
    ("qr", "R", ("upper", "square")),
)


def with_factors(scope: Scope, flipped: frozenset[str]) -> Scope:
    """A copy of the scope in which each such factor has its traits."""
    traits = dict(_factors(scope, FULL_SVD in flipped))
    facts = {name: merged(scope.about(name), Facts(traits=frozenset({*own, "factor"}))) for name, own in traits.items()}
    return scope.including(facts) if facts else scope


def factors_in(trees: Sequence[Node], scope: Scope) -> list[str]:
    """Describe the traits that `with_factors` gave to the names in these trees."""
    factors = {name: traits for name in sorted(free_in(trees)) if "factor" in (traits := scope.about(name).traits)}
    return [f"{readable(name)} {said}" for name, own in factors.items() for trait, said in _WORDING if trait in own]


def other_factors(trees: Sequence[Node], scope: Scope) -> frozenset[str]:
    """The alternative reading, `FULL_SVD`, if the trees use the U of an SVD that is not said to be thin."""
    lefts = {left for left, _, right in scope.usage.triples if right not in (left, "")}
    is_open = "svd" in scope.usage.topics and "thin" not in scope.usage.topics and lefts & free_in(trees)
    return frozenset({FULL_SVD} if is_open else ())


def _factors(scope: Scope, is_full: bool = False) -> Iterator[tuple[str, tuple[Trait, ...]]]:
    topics = scope.usage.topics
    found = [
        (name, traits) for topic, letter, traits in _BY_LETTER if topic in topics for name in bold_and_light(letter)
    ]
    for triple in scope.usage.triples:
        found += zip(triple, _structure(triple, topics, is_full), strict=False)
    for name, traits in found:
        facts = scope.about(name)
        if traits and traits[0] not in facts.traits and not (facts.denied or scope.definitions.has_value(name)):
            yield name, traits[:1] if facts.shape else traits


def _structure(triple: tuple[str, str, str], topics: set[Topic], is_full: bool) -> tuple[tuple[Trait, ...], ...]:
    left, middle, right = map(stem, triple)
    square: tuple[Trait, ...] = ("orthonormal", "square")
    if "svd" in topics and left == "U" and right == "V" and middle in ("Sigma", "D", "S", "Lambda"):
        first: tuple[Trait, ...] = square if is_full else ("orthonormal", "oblong") if "thin" in topics else square[:1]
        return first, ("diagonal",), square[: 1 + ("truncated" not in topics)]
    if "spectral" not in topics or middle not in ("Lambda", "D") or left not in ("Q", "U", "V", "P", "Gamma", "S", "O"):
        return ()
    if not triple[2]:
        return (), ("diagonal",)
    return (square[: 1 + ("truncated" not in topics)], ("diagonal",)) if left == right else ()
