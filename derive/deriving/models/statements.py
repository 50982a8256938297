"""Convert a model's statements to SymPy, inferring the shapes that they leave open."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import index, is_zero, plain, times
from derive.algebra.nodes import is_matrix
from derive.deriving.models.cases import LawText, index_of, name_of, texts_by_case, tree_of
from derive.deriving.requests.letters import (
    is_unnamed,
    letters_by_name,
    usual_sizes,
    with_own_indices,
    with_sigmoid_spelt,
    with_sigmoids,
)
from derive.deriving.requests.options import DeclaredName
from derive.reading.clauses import Clause
from derive.reading.facts import ANY, SCALAR, Facts, Quantity, Shape
from derive.reading.families import Family
from derive.reading.formulas import read_declarations, read_formula
from derive.reading.models import ModelStatement
from derive.reading.names import stem
from derive.reading.systems import System, in_the_weight_of, read_system
from derive.reading.tree import ONE, Node, num, sym

T = TypeVar("T")
_MAX_PASSES = 5


class StatedLaw(NamedTuple):
    """A statement in SymPy. If an index such as z_i selects its arguments, it has a tuple of them for each value."""

    statement: ModelStatement
    family: Family | None
    point: sp.Expr
    arguments: Mapping[sp.Expr | None, tuple[sp.Expr, ...]]
    selector: str = ""  # the letter of that index


@dataclass(frozen=True)
class TypedModel:
    """The statements, further formulas and conditions in SymPy, with what the reader knows of their names."""

    laws: tuple[StatedLaw, ...]
    extras: tuple[sp.Expr, ...]
    conditions: tuple[tuple[sp.Basic, Clause], ...]
    quantities: Mapping[str, Quantity]
    counts: Mapping[str, sp.Expr]  # how far each index runs, by its letter
    classes: sp.Symbol  # the index of a component or class
    bridge: Bridge


def typed_statements(
    statements: Sequence[ModelStatement],
    parameters: Sequence[DeclaredName],
    clauses: Sequence[Clause],
    extras: Sequence[str] = (),
) -> TypedModel:
    """Convert the statements, and the further formulas `extras`, which share their symbols."""
    written = " ".join([*[each.text for each in statements], *extras])
    classes = _class_letter(statements, [*extras, *[clause.text for clause in clauses]])
    texts = texts_by_case(statements, classes)
    counts = _counts(statements, clauses)
    statements = [each.statement for each in texts]
    facts = read_declarations("; ".join(clause.text for clause in clauses if clause.facts))
    flat = [
        text
        for each in texts
        for text in (each.statement.left, *[a for group in each.arguments.values() for a in group])
    ]
    used = {name for text in flat for name in tree_of(text).free}
    facts = {in_the_weight_of(name, used): said for name, said in facts.items()}
    sought = [in_the_weight_of(each.letter, used) for each in parameters]
    declared = {name: facts.get(name, Facts(traits=frozenset({"real"}))) for name in sought}
    if any(name_of(each.left) == "e" for each in statements):  # not the number
        declared["e"] = facts.get("e", Facts(traits=frozenset({"real"})))
    indexed = {in_the_weight_of(each.name, used) for clause in clauses for each in clause.names if each.indices}
    declared |= _by_component(texts, {**facts, **declared}, classes, indexed)
    members = (node for text in flat for node in tree_of(text).walk() if node.op == "member" and not node.args[1:])
    plates = {each.name: counts[place] for each in members if (place := each.args[0].name) in counts}
    plates |= {name_of(each.left): counts[place] for each in statements if (place := index_of(each.left)) in counts}
    for _ in range(_MAX_PASSES):  # each may show the shape of a point or of an argument
        system = read_system(
            [*flat, *extras],
            [clause for clause in clauses if clause.spelt],
            declared,
            {"i": counts.get("i", "n"), **counts, **plates},
        )
        known = {**facts, **declared}
        if not (more := dict(_designs(texts, system, known)) or dict(_implied_shapes(texts, system, known))):
            break
        declared |= more
    return _in_sympy(texts, system, counts, classes, written + "".join(clause.text for clause in clauses))


def _class_letter(statements: Sequence[ModelStatement], others: Sequence[str]) -> str:
    """A letter for the class index, which the texts do not use other than as a subscript."""
    text = " ".join([*[part for each in statements for part in (each.left, *each.arguments)], *others])
    return next((each for each in "kl" if not re.search(rf"(?<![A-Za-z_\\{{\[]){each}(?![A-Za-z_])", text)), "t")


def _counts(statements: Sequence[ModelStatement], clauses: Sequence[Clause]) -> dict[str, str]:
    """For each index, a letter for its number of observations that is neither an argument of a law nor a dimension."""
    counts = dict(each.count for each in statements if each.count)
    if clash := [each for each in statements if each.count and counts[each.count[0]] != each.count[1]]:
        raise clash[0].refused("its index has another range too; give each sample its own, as in 'x_i' and 'y_j'")
    shapes = [
        facts.member_shape or facts.shape or ()
        for clause in clauses
        for facts in clause.facts.values()
        if facts.member_shape or facts.shape and facts.shape[1] == ONE
    ]
    taken = {name for shape in shapes for size in shape for name in size.free}
    taken |= {
        node.name
        for each in statements
        for text in each.arguments
        for node in tree_of(text.rpartition("=")[2]).walk()
        if node.op == "sym"
    }
    for place in sorted({index_of(each.left) for each in statements} - {"", "k", *counts}):
        counts[place] = next(
            letter for letter in ("nNMLR" if place == "i" else "mMLRS") if letter not in {*taken, *counts.values()}
        )
    return counts


def _by_component(
    texts: Sequence[LawText], facts: Mapping[str, Facts], classes: str, indexed: Container[str]
) -> dict[str, Facts]:
    """Declare each name that has a member for each class as a family, so that `mu in R^K` is mu_1, ..., mu_K.

    A Dirichlet's concentration is one number for all classes only if it is declared so, with no index.
    """
    names = [
        node.name
        for each in texts
        for argument in each.arguments.get(classes, ())
        for node in tree_of(argument).walk()
        if node.op == "member" and node.args == (sym(classes),)
    ]
    sizes: list[Node | None] = []
    for each in (each for each in texts if each.family and each.family.is_by_class):
        assert each.family
        if each.family.is_listed(each.arguments[""]):
            sizes.append(num(len(each.arguments[""]) - len(each.family.parameters) + 1))
            names.append(name_of(each.statement.left))
            continue
        listed = [each.arguments[""][-1], *[each.statement.left] * (each.family.name == "dirichlet")]
        vectors = [tree.name for text in listed if (tree := tree_of(text)).op == "sym"]
        names += [
            name
            for name in vectors
            if each.family.name != "dirichlet"
            or name == name_of(each.statement.left)
            or name in indexed
            or facts.get(name, Facts()).shape != SCALAR
            and (facts.get(name, Facts()).shape or not facts.get(name, Facts()).bounds)
        ]
    names += [name_of(each.statement.left) for each in texts if index_of(each.statement.left) == classes]
    found = {}
    sizes += [known.shape[0] if known.shape else known.length for name in names if (known := facts.get(name, Facts()))]
    size = next((each for each in sizes if each is not None and each != ANY), sym("K"))
    for name in names:
        known = facts.get(name, Facts())
        member = known.member_shape or (
            (known.shape[1], ONE)
            if known.shape and known.shape[1] != ONE and known.shape[0] != known.shape[1]
            else None
        )
        if known.shape and known.shape[0] not in (size, ANY) and not member:
            raise ValueError(f"{stem(name)} must have an entry or a row for each of the {size!r} classes")
        found[name] = replace(
            known,
            shape=None,
            member_shape=member or (SCALAR if known.shape else None),
            length=size,
            traits=known.traits - {"simplex"},
        )
    return found


def _shape(tree: Node, system: System) -> tuple[sp.Expr, sp.Expr]:
    return nodes.shape_of(plain(Bridge(system.quantities).convert(tree)))


def _grouped(texts: Sequence[LawText], items: Sequence[T]) -> Iterator[tuple[LawText, T, dict[str, list[T]]]]:
    """Split a flat list of each law's point and arguments by law, and the arguments by case."""
    stream = iter(items)
    for each in texts:
        yield each, next(stream), {value: [next(stream) for _ in group] for value, group in each.arguments.items()}


def _designs(texts: Sequence[LawText], system: System, facts: Mapping[str, Facts]) -> Iterator[tuple[str, Facts]]:
    """Shapes for an undeclared mean X w: X has a row for each entry of the point, and w is a vector."""
    for _, point, groups in _grouped(texts, system.trees):
        for mean, *others in groups.values():
            for term in mean.args if mean.op == "add" else [mean]:
                if term.op not in ("mul", "matmul") or len(term.args) != 2:
                    continue
                vector, matrix = sorted(term.args, key=lambda each: stem(each.name)[:1].isupper())
                own, of_point, of_vector = (facts.get(each.name, Facts()) for each in (matrix, point, vector))
                is_wide = _shape(matrix, system)[1] != 1 or any(each.has("eye") for each in others)
                is_open = matrix.op == "sym" and stem(matrix.name)[0].isupper() and (own.shape or (ANY,))[0] == ANY
                if not (is_wide and is_open and vector.op in ("sym", "member")):
                    continue
                free = [sym(name) for name in "nmrs"[point.op == "member" :] if name not in system.quantities]
                sizes = [*(of_point.member_shape or of_point.shape or ())[:1], *free]
                if rows := next((size for size in sizes if size != ANY), None):
                    yield matrix.name, replace(own, shape=(rows, ANY))
                    if vector.op == "sym":
                        yield vector.name, replace(of_vector, shape=of_vector.shape or (ANY, ONE))
                    else:
                        yield vector.name, replace(of_vector, member_shape=of_vector.member_shape or (ANY, ONE))


def _implied_shapes(
    texts: Sequence[LawText], system: System, facts: Mapping[str, Facts]
) -> Iterator[tuple[str, Facts]]:
    """Shapes for undeclared names, from a normal law's point, mean and covariance, or the terms of an equation."""
    for text, point, groups in _grouped(texts, system.trees):
        for arguments in groups.values() if not text.family or text.family.name == "normal" else ():
            for tree, shape in _fitting_shapes(point, arguments, system, is_law=bool(text.family)):
                known = facts.get(tree.name, Facts())
                if tree.op == "sym" and tree.name != "I" and known.shape is None:
                    yield tree.name, replace(known, shape=shape)
                if tree.op == "member" and known.member_shape is None:
                    yield tree.name, replace(known, member_shape=shape)


def _fitting_shapes(
    point: Node, arguments: Sequence[Node], system: System, *, is_law: bool
) -> Iterator[tuple[Node, Shape]]:
    """The shape that each part of a normal law or an equation must have, if anything shows the point to be a vector."""
    mean, spread = arguments[0], arguments[-1]
    terms = mean.args if mean.op == "add" and not is_law else ()
    sizes = [size for part in (point, *arguments, *terms) if (size := _shape(part, system)[0]) != 1]
    is_covariance = stem(spread.name) == "Sigma" and spread.op in ("sym", "member") or "I" in spread.free
    if not sizes and not (is_law and is_covariance):
        return
    taken = {name for name, quantity in system.quantities.items() if not quantity.is_size}
    named = [size for size in sizes if not is_unnamed(size)]
    size = read_formula(str(named[0])).tree if named else sym(next(name for name in "dpq" if name not in taken))
    yield from ((part, (size, ONE)) for part in ((point, mean) if is_law else (point, *terms)))
    for node in spread.walk() if is_law else ():
        is_size = node.name in system.quantities and node.name not in taken
        if node.op in ("sym", "member") and stem(node.name)[0].isupper() and not is_size:
            yield node, (size, size)


def _in_sympy(
    texts: Sequence[LawText], system: System, counts: Mapping[str, str], classes: str, typed: str
) -> TypedModel:
    quantities = {
        name: replace(each, facts=Facts(traits=each.facts.traits & {"ones"}))
        for name, each in system.quantities.items()
    }
    bridge = Bridge(quantities, written=True)
    whole = sp.Tuple(
        *[
            with_own_indices(bridge.convert(tree))
            for tree in (*system.trees, *[each.tree for each in system.conditions])
        ]
    )
    loose = {
        size
        for eye in whole.atoms(sp.Identity)
        for size in eye.shape
        if not any(m.has(size) for m in whole.atoms(sp.MatrixSymbol))
    }
    whole = whole.xreplace({old: new for old, new in usual_sizes(whole, typed, "dpqrs").items() if old not in loose})
    whole = with_sigmoid_spelt(with_sigmoids(whole), letters_by_name(whole))
    laws = []
    for each, point, groups in _grouped(texts, whole):
        fitted = {_value(value): _sized_arguments(each, point, arguments) for value, arguments in groups.items()}
        laws.append(StatedLaw(each.statement, each.family, point, fitted, each.selector))
    used = sum(1 + sum(map(len, each.arguments.values())) for each in texts)
    conditions = tuple(zip(whole[len(system.trees) :], [each.clause for each in system.conditions], strict=True))
    sizes = {place: sp.Integer(count) if count.isdigit() else index(count) for place, count in counts.items()}
    return TypedModel(
        tuple(laws),
        tuple(whole[used : len(system.trees)]),
        conditions,
        system.quantities,
        sizes,
        index(classes),
        Bridge(quantities),
    )


def _value(text: str) -> sp.Expr | None:
    return None if not text else sp.Integer(text) if text.isdigit() else index(text)


def _sized_arguments(text: LawText, point: sp.Expr, arguments: Sequence[sp.Expr]) -> tuple[sp.Expr, ...]:
    """The arguments of a law. For a normal vector, 0, a number and I are given the vector's size."""
    if not text.family or text.family.name != "normal" or not is_matrix(point):
        return tuple(arguments)
    size, (mean, spread) = point.shape[0], arguments
    eyes = [part for part in spread.atoms(sp.Identity, sp.Symbol) if isinstance(part, sp.Identity) or part.name == "I"]
    spread = (
        plain(spread).xreplace({part: 1 for part in eyes if part.is_Symbol})
        if any(part.is_Symbol for part in eyes)
        else spread
    )
    spread = spread.xreplace({part: sp.Identity(size) for part in eyes if not part.is_Symbol})
    spread = spread if is_matrix(spread) else times(plain(spread), sp.Identity(size))
    mean = (
        sp.ZeroMatrix(size, 1)
        if is_zero(plain(mean))
        else mean
        if is_matrix(mean)
        else times(plain(mean), nodes.Ones(size))
    )
    if point.shape[1] != 1 or mean.shape != point.shape or spread.shape != (size, size):
        raise text.statement.refused(
            "its point, mean and covariance do not have shapes that fit: declare them, as in 'x_i in R^d'"
        )
    return mean, spread
