"""Proofs for all sizes and values, through the normal form. Failing to find one says nothing about the claim."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import times
from derive.algebra.nodes import is_matrix, shape_of
from derive.algebra.normal import powers
from derive.algebra.normal.convert import Converter, evaluated_at
from derive.algebra.normal.ideal import vanishes
from derive.algebra.normal.ring import UNKNOWN_DEPENDENCE, Poly, Positivity, Ring, Stuck
from derive.algebra.rules.matrices import multiply_blocks
from derive.algebra.rules.signs import Sign, SignOracle
from derive.reading.facts import SCALAR, ProofGoal, Quantity
from derive.reading.tree import Node

BUDGET = 60_000  # in atoms handled, so that a verdict is the same on every machine
_MAX_NODES = 2_000
_GIVES_UP = (Stuck, ValueError, RecursionError)
_ELEMENTARY = frozenset({"num", "const", "sym", "add", "neg", "mul", "div", "pow", "fn"})


def prove(claim: ProofGoal) -> bool:
    """Whether the conclusion is shown to hold wherever the premises do and the conclusion is defined."""
    conclusion = _without_constant_terms(claim.conclusion, claim.quantities)
    if conclusion.size + sum(premise.size for premise in claim.premises) > _MAX_NODES:
        return False
    try:
        converter = Converter(Ring(BUDGET), claim.quantities)
        bridge, premises = converter.symbols.bridge, []
        for premise in claim.premises:
            with suppress(ValueError):
                premises.append(bridge.convert(premise))
        return _follows(converter, bridge.convert(conclusion), premises)
    except _GIVES_UP:
        return False


def _without_constant_terms(node: Node, quantities: Mapping[str, Quantity]) -> Node:
    """Drop the constant terms of each differentiated sum, so that a partial derivative costs only its own terms."""
    if not node.has("diff"):
        return node
    node = node.map(lambda arg: _without_constant_terms(arg, quantities))
    if node.op != "diff" or node.args[0].op != "add" or node.args[1].op != "sym":
        return node
    total, variable = node.args
    numbers = {
        name for name, each in quantities.items() if each.shape == SCALAR and "function" not in each.facts.traits
    }
    if not (total.ops <= _ELEMENTARY and total.free <= numbers):
        return node  # a term may depend on the variable without showing it, or give the sum its shape
    moving = [term for term in total.args if variable.name in term.free]
    return node.with_args(total.with_args(*moving), variable) if moving else node


def _follows(converter: Converter, conclusion: sp.Basic, premises: Sequence[sp.Basic]) -> bool:
    for premise in premises:
        with suppress(Stuck):  # leaving a premise out is sound
            _assume(converter, premise)
    return _holds(converter, conclusion) or any(_holds(converter, form) for form in _substituted(conclusion, premises))


def _assume(converter: Converter, premise: sp.Basic) -> None:
    """Record a premise in the ring: an equation as a relation, an inequality as a bound."""
    ring = converter.ring
    if isinstance(premise, sp.Eq):
        ring.relations += [left - right for left, right in _entries(converter, *premise.args)]
    elif isinstance(premise, sp.core.relational.Relational) and not any(map(is_matrix, premise.args)):
        gap = converter.entry(premise.lhs) - converter.entry(premise.rhs)
        if gap.indices:
            return  # the ring would apply the bound to every member, and it may hold for only one
        if premise.rel_op in ("!=", "<", ">"):
            ring.divisors.update(atom for atom, _ in powers.factorise(gap)[1])
        if premise.rel_op != "!=":
            ring.bounds.append((gap if premise.rel_op[0] == ">" else -gap, _strictness(premise)))


def _substituted(conclusion: sp.Basic, premises: Sequence[sp.Basic]) -> Iterator[sp.Basic]:
    """The conclusion with the values that premises give to symbols put in, if that changes it."""
    changed = conclusion
    for premise in reversed(premises):
        if isinstance(premise, sp.Eq) and changed.has(premise.lhs.as_base_exp()[0]):
            with suppress(Stuck):
                changed = evaluated_at(changed, *premise.args)
    if changed != conclusion:
        yield changed


def _strictness(relation: sp.Basic) -> Positivity:
    return Positivity.POSITIVE if relation.rel_op in ("<", ">") else Positivity.NONNEGATIVE


def _holds(converter: Converter, claim: sp.Basic) -> bool:
    if not isinstance(claim, sp.core.relational.Relational):
        return False
    if isinstance(claim, sp.Eq):
        if all(isinstance(side, nodes.Optimiser) for side in claim.args):
            return _same_optimisers(converter, *claim.args)
        return any(
            all(_equal(*pair) for pair in _entries(converter, *sides))
            for sides in _equivalent_equations(converter, *claim.args)
        )
    if any(map(is_matrix, claim.args)):
        return False
    if isinstance(claim, sp.Ne):
        gap = converter.entry(claim.lhs) - converter.entry(claim.rhs)
        return Positivity.POSITIVE in (powers.positivity(gap), powers.positivity(-gap))
    if Positivity.of(_NormalFormOracle(converter).sign(claim.gts - claim.lts)) >= _strictness(claim):
        return True
    high = converter.entry(claim.gts)
    return any(_sign_of_difference(high, low) >= _strictness(claim) for low in _upper_bounds(converter, claim.lts))


def _equivalent_equations(converter: Converter, left: sp.Expr, right: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """The two sides, then both times each matrix that they invert or that is declared invertible."""
    yield left, right
    if not (is_matrix(left) and is_matrix(right)):
        return
    symbols = converter.symbols
    declared = [name for name in symbols.quantities if symbols.facts(name).traits & {"definite", "invertible"}]
    inverted = [inverse.arg for inverse in sp.Tuple(left, right).atoms(sp.Inverse)]
    for matrix in sorted({*inverted, *map(symbols.bridge.symbol, declared)}, key=sp.default_sort_key):
        is_fixed = not matrix.has(nodes.Row, nodes.Member, nodes.Entry, sp.Indexed)
        if is_fixed and shape_of(matrix) == (left.shape[0], left.shape[0]):
            yield times(matrix, left), times(matrix, right)


class _NormalFormOracle(SignOracle):
    """Finds the sign of each factor or term by the normal form. Expanding the whole would hide those signs."""

    def __init__(self, converter: Converter) -> None:
        super().__init__(converter.symbols.traits)
        self._converter = converter

    def candidates(self, scalar: sp.Expr) -> Iterator[Sign | None]:
        yield self.by_structure(scalar)
        if not scalar.is_Mul:
            yield self._by_normal_form(scalar)

    def _by_normal_form(self, scalar: sp.Expr) -> Sign | None:
        with suppress(Stuck):
            value = self._converter.entry(scalar)
            for direction in (1, -1):
                if level := powers.positivity(value * direction):
                    return Sign(direction, level == Positivity.POSITIVE)
        return None

    def of_body(self, binder: sp.Expr) -> Sign | None:
        with suppress(Stuck), self._converter.inside(binder) as (body, _):
            return self.sign(body)
        return None


def _entries(converter: Converter, left: sp.Expr, right: sp.Expr) -> Iterator[tuple[Poly, Poly]]:
    """A typical entry of both sides, block by block."""
    if left.has(sp.BlockMatrix) or right.has(sp.BlockMatrix):
        left, right = multiply_blocks(left), multiply_blocks(right)
    if isinstance(left, sp.BlockMatrix) and isinstance(right, sp.BlockMatrix) and left.blockshape == right.blockshape:
        for pair in zip(left.blocks, right.blocks, strict=True):
            yield from _entries(converter, *pair)
        return
    if left == 0:
        left, right = right, left
    if right != 0 and shape_of(left) != shape_of(right):
        raise Stuck("the sides differ in shape")
    value, row, column = converter.typical(left)
    yield value, converter.entry(right, row, column)


def _equal(left: Poly, right: Poly) -> bool:
    """Whether the relations show two polynomials to be equal."""
    if vanishes(left - right):
        return True
    # A premise may be about squares, logarithms or exponentials of the sides.
    ring = left.ring
    if not ring.relations:
        return False
    kinds = {ring.head(atom).kind for poly in (left, right, *ring.relations) for atom in poly.atoms}
    signs = min(powers.positivity(left), powers.positivity(right))
    one_to_one: list[tuple[bool, Callable[[Poly], Poly]]] = [
        (signs >= Positivity.NONNEGATIVE, lambda side: side**2),
        (signs == Positivity.POSITIVE and "log" in kinds, powers.log),
        ("exp" in kinds and "log" in kinds, powers.exp),
    ]
    return any(vanishes(change(left) - change(right)) for applies, change in one_to_one if applies)


def _sign_of_difference(high: Poly, low: Poly) -> Positivity:
    """The sign of high - low, if need be by comparing their squares."""
    sign = powers.positivity(high - low)
    if not sign and powers.positivity(high):
        return powers.positivity(high**2 - low**2)
    return sign or Positivity(vanishes(high - low))


def _upper_bounds(converter: Converter, expr: sp.Expr) -> Iterator[Poly]:
    """The value itself, and for a tail probability the bounds of Markov's inequality of order 1 and 2."""
    yield converter.entry(expr)
    if isinstance(expr, nodes.Probability) and isinstance(expr.body, sp.Ge | sp.Gt | sp.Le | sp.Lt):
        size, level = converter.entry(expr.body.gts), converter.entry(expr.body.lts)
        if powers.positivity(level) == Positivity.POSITIVE and level.names.isdisjoint(converter.moments.random):
            for order in (1, 2) if powers.positivity(size) else (2,):
                yield converter.moments.expectation(size**order) * powers.power(level, -order)


def _same_optimisers(converter: Converter, left: nodes.Optimiser, right: nodes.Optimiser) -> bool:
    """Whether one objective is an increasing affine function of the other, or of its logarithm."""
    if left.variables != right.variables:
        return False
    ring = converter.ring
    names = {name for variable in left.variables for name in converter.typical(variable)[0].names}

    def moving(poly: Poly) -> Poly:
        return poly.map(lambda term: Poly(ring, {term: 1}) * int(_varies(Poly(ring, {term: 1}), names)))

    def forms(optimiser: nodes.Optimiser) -> Iterator[Poly]:
        value, direction = converter.entry(optimiser.body), 1 if isinstance(optimiser, nodes.ArgMax) else -1
        yield moving(value) * direction
        if powers.positivity(value) == Positivity.POSITIVE:
            yield moving(powers.log(value)) * direction

    return any(_is_positive_multiple(first, second, names) for first in forms(left) for second in forms(right))


def _varies(poly: Poly, names: set[str]) -> bool:
    return not poly.names.isdisjoint({*names, UNKNOWN_DEPENDENCE})


def _is_positive_multiple(left: Poly, right: Poly, names: set[str]) -> bool:
    ring = left.ring
    if not left or not right:
        return False
    lead, value = max(right.terms.items())
    for term, other in left.terms.items():
        ratio = ring.term([*term, *[(atom, -k) for atom, k in lead]], other * ring.raised(value, -1))
        if (
            not _varies(ratio, names)
            and powers.positivity(ratio) == Positivity.POSITIVE
            and vanishes(left - ratio * right)
        ):
            return True
    return False
