"""What a text says about its symbols."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from derive.reading.blocks import Span
from derive.reading.tree import ONE, Node, free_in

Shape = tuple[Node, Node]  # rows and columns, as expressions in the sizes
SCALAR: Shape = (ONE, ONE)
ANY = Node("any")  # a size that the text leaves open

MatrixTrait = Literal[
    Literal["square", "symmetric", "definite", "semidefinite", "diagonal", "lower", "upper", "idempotent"],
    Literal["invertible", "singular", "full_rank", "full_row_rank"],
    Literal["orthonormal"],  # its columns are
]
VectorTrait = Literal[
    Literal["ones", "one-hot", "orthonormal members"],
    Literal["simplex"],  # positive entries that sum to 1
    Literal["unit"],  # of norm 1
    Literal["centred"],  # its members sum to 0
    Literal["any array"],  # a vector or matrix of unknown shape
]
RandomTrait = Literal[
    Literal["random", "constant", "event", "discrete", "continuous", "normal", "unknown law"],
    Literal["independent", "identical"],  # the members of a family: of each other, and in law
    Literal["uncorrelated", "pairwise", "conditionally independent"],  # these weaken "independent"
    Literal["mean independent", "homoscedastic"],  # only its mean, or its variance too, is free of `independent_of`
    Literal["contemporaneous"],  # and that only of their members with its own index
    Literal["parameter"],  # of a law
    Literal["scale", "precision", "failures"],  # how a law is parametrised
    Literal["sample"],  # a sample variance or correlation
]
FunctionTrait = Literal[
    Literal["function", "convex", "concave", "activation", "density", "unnormalised"],
    Literal["sigmoid", "softmax", "relu", "tanh", "Phi", "phi"],  # words say which one it is
]
Trait = Literal[
    MatrixTrait,
    VectorTrait,
    RandomTrait,
    FunctionTrait,
    Literal["real", "integer", "nonzero", "index", "arbitrary"],
    Literal["oblong"],  # a data matrix, which need not be square
    Literal["orthogonal"],  # the word itself, whose meaning depends on the shape
    Literal["factor"],  # a factor of an SVD, eigendecomposition or QR decomposition
    Literal["signed"],  # only in `denied`: the text declines to assume a sign
    Literal["given"],  # the caller has accounted for it, so the checker need not doubt it
    Literal["dependent"],  # the text says that it depends on some variable
    Literal["absorbs"],  # a constant that absorbs others
    Literal["described"],  # the text says in words what it is
    Literal["special"],  # it has a property that is not modelled, such as being an eigenvector
]


@dataclass(frozen=True)
class Facts:
    """What is declared about one name. Domains and laws apply to each entry or member alike."""

    shape: Shape | None = None  # of the bare symbol
    member_shape: Shape | None = None  # of x_i
    length: Node | None = None  # the n of x_1, ..., x_n
    traits: frozenset[Trait] = frozenset()
    bounds: tuple[tuple[str, Node], ...] = ()  # such as (">", 0) and ("<=", n)
    choices: tuple[Node, ...] = ()  # a finite set of values
    law: Node | None = None
    density: Node | None = None  # the call f(u), where the text gives a density of its own
    mean: Node | None = None
    variance: Node | None = None  # of a vector: its covariance matrix
    covariance: Node | None = None  # between two different members
    indices: tuple[Node, ...] = ()  # the i, where law and moments were stated for x_i
    independent_of: frozenset[str] = frozenset()
    given: frozenset[str] = frozenset()  # the variables given which it is independent
    denied: frozenset[Trait] = frozenset()  # traits that the text says it lacks, or declines to assume

    @property
    def names(self) -> frozenset[str]:
        """The other names that these facts speak of."""
        parts = (self.law, self.mean, self.variance, self.covariance, self.length, *(self.shape or ()))
        return free_in(part for part in (*parts, *(bound for _, bound in self.bounds)) if part)


@dataclass(frozen=True)
class Fact:
    """One statement about a name, and where the text made it."""

    about: str
    what: Facts
    span: Span | None = None


def merged(old: Facts, new: Facts) -> Facts:
    """Combine two sets of facts. Where both set a field, the new value wins, but an open size keeps the old one."""
    return Facts(
        _merged_shape(old.shape, new.shape),
        _merged_shape(old.member_shape, new.member_shape),
        new.length or old.length,
        (old.traits - (_WEAKER if _is_iid(new) else set()) | new.traits) - new.denied,
        tuple(dict.fromkeys(old.bounds + new.bounds)),
        new.choices or old.choices,
        new.law or old.law,
        new.density or old.density,
        new.mean or old.mean,
        new.variance or old.variance,
        new.covariance or old.covariance,
        new.indices or old.indices,
        frozenset() if "independent" in new.denied else old.independent_of | new.independent_of,
        new.given or old.given,
        (old.denied - new.traits) | new.denied,
    )


_WEAKER: frozenset[Trait] = frozenset({"uncorrelated", "pairwise"})


def _is_iid(facts: Facts) -> bool:
    return "independent" in facts.traits and not facts.traits & _WEAKER and "identical" in facts.traits


def _merged_shape(old: Shape | None, new: Shape | None) -> Shape | None:
    if old and new and (ONE in old) == (ONE in new) and old != SCALAR:
        return old[0] if new[0] is ANY else new[0], old[1] if new[1] is ANY else new[1]
    return new or old


@dataclass(frozen=True)
class Quantity:
    """A name in a typed tree, with its shape settled. Sizes that the text never names are `n_{1}`, `n_{2}`..."""

    facts: Facts
    shape: Shape | None = None  # None unless it occurs as `sym` or `call`
    member_shape: Shape | None = None  # None unless it occurs as `member`
    lengths: tuple[Node, ...] = ()  # how far each index of a `member` runs
    is_size: bool = False  # a positive integer that counts terms, rows or columns
    index_range: Node | None = None  # for a free index: it lies between 1 and this


@dataclass(frozen=True)
class Formula:
    """A typed tree, with a quantity for each name in it and in the shapes, bounds and laws of those names."""

    tree: Node
    quantities: Mapping[str, Quantity]


@dataclass(frozen=True)
class ProofGoal:
    """The input to a prover: show that `conclusion`, a `rel` node, follows from the `premises`. Trees are typed."""

    conclusion: Node
    premises: tuple[Node, ...]
    quantities: Mapping[str, Quantity]
