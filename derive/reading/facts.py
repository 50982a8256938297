"""What a text says about its symbols."""

from collections.abc import Mapping
from dataclasses import dataclass

from derive.reading.tree import ONE, Node

Shape = tuple[Node, Node]  # rows and columns, as expressions in the sizes
SCALAR: Shape = (ONE, ONE)
ANY = Node("any")  # a size that the text leaves open


@dataclass(frozen=True)
class Facts:
    """What is declared about one name. Domains and laws apply to each entry or member alike.

    Traits: real, integer, nonzero; symmetric, definite, semidefinite, diagonal, orthonormal (columns), invertible,
    full_rank, square, triangular; simplex (positive, sums to 1), unit (norm 1), ones; random, constant, event,
    independent (the members, of each other), identical (in law); function, convex, concave.
    """

    shape: Shape | None = None  # of the bare symbol
    member_shape: Shape | None = None  # of x_i
    length: Node | None = None  # the n of x_1, ..., x_n
    traits: frozenset[str] = frozenset()
    bounds: tuple[tuple[str, Node], ...] = ()  # such as (">", 0) and ("<=", n)
    choices: tuple[Node, ...] = ()  # a finite set of values
    law: Node | None = None
    density: Node | None = None  # the call f(u), where the text gives a density of its own
    mean: Node | None = None
    variance: Node | None = None  # of a vector: its covariance matrix
    covariance: Node | None = None  # between two different members
    indices: tuple[Node, ...] = ()  # the i, where law and moments were stated for x_i
    independent_of: frozenset[str] = frozenset()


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
    """A typed tree and the names in it, those in shapes, bounds and laws included."""

    tree: Node
    quantities: Mapping[str, Quantity]


@dataclass(frozen=True)
class Claim:
    """What a prover is asked: that `conclusion`, a `rel` node, holds wherever the `premises` do. Trees are typed."""

    conclusion: Node
    premises: tuple[Node, ...]
    quantities: Mapping[str, Quantity]
