"""What a formula's arguments must meet: declared facts, stated relations, and the ranges of densities."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import sympy as sp

from derive.algebra import build, nodes
from derive.algebra.bridge import Bridge
from derive.numeric.densities import AllowedRange, parameter_ranges
from derive.numeric.inputs import python_name
from derive.numeric.runtime import domains
from derive.reading.clauses import Clause
from derive.reading.facts import SCALAR, Facts, Quantity
from derive.reading.formulas import Request
from derive.reading.names import stem
from derive.reading.tree import INEQUALITIES, ONE, Node

Test = Callable[..., bool]

RELATIONS: dict[str, Test] = {
    ">": domains.is_above,
    "<": domains.is_below,
    ">=": domains.is_at_least,
    "<=": domains.is_at_most,
    "=": domains.is_equal,
    "==": domains.is_equal,  # as SymPy spells it
    "!=": domains.is_unequal,
}
# The test of each trait, by the number of axes of one value: a number, a vector, a matrix.
_TRAITS: dict[str, dict[int, Test]] = {
    "integer": dict.fromkeys((0, 1, 2), domains.is_whole),
    "nonzero": {0: domains.is_nonzero, 1: domains.is_nonzero},
    "simplex": dict.fromkeys((0, 1), domains.is_simplex),
    "one-hot": dict.fromkeys((0, 1), domains.is_one_hot),
    "unit": {1: domains.is_unit},
    "symmetric": {2: domains.is_symmetric},
    "diagonal": {2: domains.is_diagonal},
    "definite": {2: domains.is_definite},
    "semidefinite": {2: domains.is_semidefinite},
    "orthonormal": {2: domains.is_orthonormal},
    "invertible": {2: domains.has_independent_columns},
    "full_rank": {2: domains.has_independent_columns},
    "full_row_rank": {2: domains.has_independent_rows},
}
# Traits that a shape or another trait already tests, or that rule out no value.
_UNTESTED = frozenset(
    "real square ones orthogonal random normal constant parameter independent identical uncorrelated sample described "
    "arbitrary function activation".split()
) | {"conditionally independent"}


@dataclass(frozen=True)
class Requirement:
    """`test(*operands)` must hold. If there is a `name`, that whole argument is passed before the operands."""

    test: Test
    name: str
    operands: tuple[sp.Expr, ...]
    message: str
    about: frozenset[str]  # the names without which it cannot be tested


def requirements(request: Request) -> list[Requirement]:
    """All the requirements of a request. Raises a `ValueError` that quotes any clause that cannot be tested."""
    formula = request.formula
    bridge = Bridge(formula.quantities)
    found: list[Requirement] = []
    for name, quantity in formula.quantities.items():
        found += _of_name(name, quantity, request.clauses, bridge, name in labels(formula.tree))
    for condition in request.conditions:
        message = f"the arguments do not meet '{condition.clause.text}'"
        try:
            found.append(_of_relation(condition.tree, bridge, message))
        except ValueError as error:
            raise condition.clause.refused(str(error)) from None
    for node in formula.tree.walk():
        if node.op == "density":
            found += [each for allowed in parameter_ranges(node) for each in of_range(allowed, bridge, node.name)]
        elif node.op == "mul" and node.span and r"\cdot" in node.span.text:
            found += _of_dot(node, bridge)
    return [*found, *_of_absent_names(request, bridge)]


def _of_absent_names(request: Request, bridge: Bridge) -> Iterator[Requirement]:
    """What the bounds on a name that is no argument imply for the others."""
    tree, quantities = request.formula.tree, request.formula.quantities
    bounds = [
        sp.Rel(bridge.symbol(name), build.plain(bridge.convert(end)), sign, evaluate=False)
        for name, quantity in quantities.items()
        for sign, end in quantity.facts.bounds
        if sign in INEQUALITIES and not nodes.is_matrix(bridge.symbol(name)) and not end.has("member", "entry")
    ]
    for name in sorted(quantities.keys() - tree.free):
        quoted = ", ".join(clause.text for clause in request.clauses if name in _names_bounded_in(clause))
        for fact in implied_order(bounds, bridge.symbol(name)):
            bounds.append(fact)
            message = f"no value of {python_name(name)} meets '{quoted}' with these arguments"
            yield Requirement(RELATIONS[fact.rel_op], "", fact.args, message, frozenset(names_in([fact])))


def _names_bounded_in(clause: Clause) -> set[str]:
    return {each for name, said in clause.facts.items() for _, end in said.bounds for each in (name, *end.free)}


def implied_order(inequalities: Sequence[sp.Rel], middle: sp.Expr) -> list[sp.Rel]:
    """That each lower bound on `middle` lies below each upper one, unless both are numbers."""
    pairs = product([f for f in inequalities if f.gts == middle], [f for f in inequalities if f.lts == middle])
    return [
        sp.Rel(low.lts, high.gts, "<=" if "=" in low.rel_op and "=" in high.rel_op else "<", evaluate=False)
        for low, high in pairs
        if (high.gts - low.lts).free_symbols
    ]


def labels(tree: Node) -> set[str]:
    """The arrays whose entries serve as indices, as y does in Z_{i,y_i}."""
    picking = (index for node in tree.walk() for index in _indices(node) if index.op in ("member", "entry"))
    return {index.name or index.args[0].name for index in picking}


def _indices(node: Node) -> Sequence[Node]:
    return node.args if node.op == "member" else node.args[1:] if node.op == "entry" else ()


def _about(*parts: Node) -> frozenset[str]:
    """The free names that stand for values, leaving out indices and the limits of sums."""
    inner = [node for part in parts for node in part.walk()]
    idle = {index.name for node in inner for index in _indices(node) if index.op == "sym"}
    idle |= {name for node in inner if node.op in ("sum", "prod", "eye", "ones") for name in node.args[-1].free}
    names = frozenset[str]().union(*[part.free for part in parts])
    return names - idle or names


def _of_name(
    name: str, quantity: Quantity, clauses: Sequence[Clause], bridge: Bridge, is_label: bool
) -> Iterator[Requirement]:
    facts, shown = quantity.facts, python_name(name)
    own = [(clause, clause.facts[name]) for clause in clauses if name in clause.facts]
    akin = own or [(c, said) for c in clauses for other, said in c.facts.items() if stem(other) == stem(name)]

    def require(test: Test, says: Callable[[Facts], object], *operands: Node) -> Iterator[Requirement]:
        quoted = ", ".join(clause.text for clause, said in akin if says(said))
        if quoted or not is_label:  # a label's range is checked where it is used
            source = f"'{quoted}'" if quoted else "what the document says of it"
            values = tuple(build.plain(bridge.convert(operand)) for operand in operands)
            yield Requirement(test, name, values, f"{shown} does not meet {source}", _about(*operands) | {name})

    if len({bound for _, said in own for bound in said.bounds}) > len(facts.bounds):
        raise next(clause for clause, said in own if said.bounds).refused("a bound must be a number, in other names")
    for sign, bound in facts.bounds:
        yield from require(RELATIONS[sign], lambda said: said.bounds, bound)
    if facts.choices:
        yield from require(domains.is_among, lambda said: said.choices, *facts.choices)
    axes = sum(size != ONE for size in quantity.member_shape or quantity.shape or SCALAR)
    axes = 1 if axes == 2 and quantity.shape and facts.member_shape else axes  # said of each row
    for trait in sorted(facts.traits - _UNTESTED):
        saying = [clause for clause, said in own if trait in said.traits]
        if trait == "nonzero" and not axes:
            yield from require(domains.is_unequal, lambda said: "nonzero" in said.traits, Node("num", name="0"))
        elif test := _TRAITS.get(trait, {}).get(axes):
            yield from require(test, lambda said, trait=trait: trait in said.traits)  # type: ignore[misc]
        elif saying:
            raise saying[0].refused(f"it cannot be tested on the values of {shown}")


def _of_relation(relation: Node, bridge: Bridge, message: str) -> Requirement:
    left, right = (build.plain(bridge.convert(side)) for side in relation.args)
    if right.free_symbols & left.free_symbols - set(nodes.shape_of(left)):  # a shared index must be one axis
        left, right = build.plus(left, build.times(-1, right)), sp.S.Zero
    return Requirement(RELATIONS[relation.name], "", (left, right), message, _about(relation))


def of_range(allowed: AllowedRange, bridge: Bridge, law: str) -> Iterator[Requirement]:
    """The requirements that a density's parameter or point lies in its range."""
    written = allowed.node.span.text if allowed.node.span else "a parameter"
    message = f"in the {law} density, {written} must be {allowed.words}"
    value, about = build.plain(bridge.convert(allowed.node)), _about(allowed.node)
    if nodes.is_matrix(value) and allowed.relations:
        yield Requirement(domains.is_definite, "", (value,), f"{message} definite", about)
        return
    for relation in allowed.relations:
        yield _of_relation(relation, bridge, message)
    if allowed.is_whole:
        yield Requirement(domains.is_whole, "", (value,), message, about)


def _of_dot(product: Node, bridge: Bridge) -> Iterator[Requirement]:
    """That a dot between undeclared names has a number on one side. Between vectors it would mean an inner product."""
    names = [part.name for part in product.args if bridge.quantities.get(part.name) == Quantity(Facts(), SCALAR)]
    for one, other in combinations(names, 2):
        message = f"{product.span and product.span.text} may be an inner product: declare the shapes with assume="
        operand = (bridge.symbol(other),)
        yield Requirement(domains.either_is_a_number, one, operand, message, frozenset({one, other}))


def implicit(exprs: Iterable[sp.Basic], stated: Sequence[Requirement] = ()) -> list[Requirement]:
    """The requirements that nobody states: the signs that SymPy has assumed, and no NaN in a comparison."""
    exprs, found = list(exprs), []
    bounded = {each.name for each in stated if each.test is domains.is_among or each.operands == (0,)}
    for symbol in sp.ordered({symbol for expr in exprs for symbol in expr.atoms(sp.Symbol, sp.IndexedBase)}):
        for test, holds, words in (
            (domains.has_no_negative, symbol.is_nonnegative, "negative"),
            (domains.has_no_positive, symbol.is_nonpositive, "positive"),
        ):
            if holds and symbol.name not in bounded:
                message = f"{python_name(symbol.name)} must not be {words}"
                found.append(Requirement(test, symbol.name, (), message, frozenset({symbol.name})))
    comparisons = {part for expr in exprs for part in expr.atoms(sp.Rel, sp.KroneckerDelta)}
    for name in sorted(names_in(comparisons) - bounded):
        found.append(Requirement(domains.has_no_nan, name, (), f"{python_name(name)} holds a NaN", frozenset({name})))
    return list(dict.fromkeys(found))


def names_in(exprs: Iterable[sp.Basic]) -> set[str]:
    """The free names, with those of the sizes."""
    symbols = {symbol for expr in exprs for symbol in expr.free_symbols}
    symbols |= {size for symbol in symbols for part in nodes.shape_of(symbol) for size in part.free_symbols}
    return {symbol.name for symbol in symbols if not isinstance(symbol, sp.Indexed)}
