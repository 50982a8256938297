"""From the statements of a model to SymPy expressions whose shapes agree."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import index, is_zero, plain, times
from derive.algebra.nodes import is_matrix
from derive.deriving.models.declared import Named
from derive.deriving.models.families import Family, in_order, listed_categorical, no_such_family, rows_named
from derive.deriving.recipes.letters import (
    is_unnamed,
    letters_by_name,
    spelt_apart,
    usual_sizes,
    with_own_indices,
    with_sigmoids,
)
from derive.reading.clauses import Clause
from derive.reading.facts import ANY, SCALAR, Facts, Quantity, Shape
from derive.reading.formulas import read_declarations, read_formula
from derive.reading.models import Statement
from derive.reading.names import is_bold, light, stem
from derive.reading.systems import System, in_the_weight_of, read_system
from derive.reading.tree import ONE, Node, sym

_SELECTED = re.compile(
    r"_\s*(?:\{\s*(\w)_\{?([ij])\}?\s*\}|\((\w)_([ij])\)|([a-z])_([ij])\b)|\[(\w)(?:_([ij])|\[([ij])\])\]"
)
T = TypeVar("T")
_MAX_PASSES = 4


class Law(NamedTuple):
    """A statement in SymPy. Where an index such as z_i picks its arguments, it has a set of them for each value."""

    statement: Statement
    family: Family | None
    point: sp.Expr
    arguments: Mapping[sp.Expr | None, tuple[sp.Expr, ...]]
    selector: str = ""  # the letter of that index


@dataclass(frozen=True)
class Typed:
    laws: tuple[Law, ...]
    extras: tuple[sp.Expr, ...]
    conditions: tuple[tuple[sp.Basic, Clause], ...]
    quantities: Mapping[str, Quantity]
    counts: Mapping[str, sp.Expr]  # how far each index runs, by its letter
    classes: sp.Symbol  # the index of a component or class
    bridge: Bridge


class _Text(NamedTuple):
    statement: Statement
    family: Family | None
    arguments: Mapping[str, Sequence[str]]  # by the selector's value: "", "0", "1" or the index of a class
    selector: str


def typed_statements(
    statements: Sequence[Statement], parameters: Sequence[Named], clauses: Sequence[Clause], extras: Sequence[str] = ()
) -> Typed:
    """`extras` are other formulas in the same letters."""
    written = " ".join([*[each.text for each in statements], *extras])
    statements = [_entry_by_entry(each) for each in statements]
    families = {_name(each.left): _family(each) for each in statements}
    classes = next(
        letter
        for letter in "kcl"
        if not re.search(rf"(?<![A-Za-z_\\{{]){letter}(?![A-Za-z_])", written + " " + " ".join(c.text for c in clauses))
    )
    texts = [_selected(each, families, classes) for each in statements]
    counts = _counts(statements, clauses)
    facts = read_declarations("; ".join(clause.text for clause in clauses if clause.facts))
    flat = [
        text
        for each in texts
        for text in (each.statement.left, *[a for group in each.arguments.values() for a in group])
    ]
    used = {name for text in flat for name in _tree(text).free}
    facts = {in_the_weight_of(name, used): said for name, said in facts.items()}
    sought = [in_the_weight_of(each.letter, used) for each in parameters]
    declared = {name: facts.get(name, Facts(traits=frozenset({"real"}))) for name in sought}
    declared |= {"e": facts.get("e", Facts(traits=frozenset({"real"})))} if "e" in families else {}  # not the number
    indexed = {in_the_weight_of(each.name, used) for clause in clauses for each in clause.names if each.indices}
    declared |= _by_component(texts, {**facts, **declared}, classes, indexed)
    plates = {_name(each.left): counts[place] for each in statements if (place := _index_of(each.left)) in counts}
    for _ in range(_MAX_PASSES):  # each may show the shape of a point or of an argument
        system = read_system(
            [*flat, *extras],
            [clause for clause in clauses if clause.spelt],
            declared,
            {"i": counts.get("i", "n"), **counts, **plates},
        )
        if not (more := dict(_implied_shapes(texts, system, {**facts, **declared}))):
            break
        declared |= more
    return _in_sympy(texts, system, counts, classes, written + "".join(clause.text for clause in clauses))


def _tree(text: str) -> Node:
    tree = read_formula(text).tree
    return sym(r"\pi") if tree.name == "pi" else sym("e") if tree.name == "e" else tree


def _name(text: str) -> str:
    tree = _tree(text)
    tree = tree.args[0] if tree.op == "pow" else tree
    return tree.name if tree.op in ("sym", "member") else ""


def _index_of(text: str) -> str:
    found = [node.args[0].name for node in _tree(text).walk() if node.op == "member"]
    return found[0] if found else ""


def _family(statement: Statement) -> Family | None:
    if not _name(statement.left):
        raise statement.refused("its left side must be one name, such as y_i")
    if statement.family and not rows_named(statement.family):
        raise no_such_family(statement.family)
    family = rows_named(statement.family)[0] if statement.family else None
    if family and family.title == "categorical" and statement.arguments[1:]:
        return listed_categorical(len(statement.arguments))
    return family


def _entry_by_entry(statement: Statement) -> Statement:
    """A vector with an entry for each class is used by its entries, which are in light type."""
    family = _family(statement)
    if not family or not family.is_by_class:
        return statement
    if statement.listed and family.title != "categorical":
        raise statement.refused("give its vector a name; only 'Categorical(p, 1 - p)' takes a list")
    if statement.listed:
        return replace(statement, arguments=statement.listed)

    def unbolded(text: str) -> str:
        tree = _tree(text)
        return light(tree.name) if tree.op == "sym" and is_bold(tree.name) else text

    arguments = tuple(map(unbolded, in_order(family, statement.arguments)))
    return replace(statement, left=unbolded(statement.left), arguments=arguments)


def _selected(statement: Statement, families: Mapping[str, Family | None], classes: str) -> _Text:
    """With k, or 0 and 1, in place of an index such as the z_i of mu_{z_i}."""
    family = families[_name(statement.left)]
    arguments = in_order(family, statement.arguments) if family else list(statement.arguments)
    selectors = {next(filter(None, found.groups())) for argument in arguments for found in _SELECTED.finditer(argument)}
    if not selectors:
        return _Text(statement, family, {"": arguments}, "")
    chooser = families.get(selector := selectors.pop())
    if chooser and chooser.title == "categorical" and not chooser.is_by_class:
        raise statement.refused("an index needs a named vector of probabilities, as in 'z_i ~ Categorical(pi)'")
    if selectors or chooser and chooser.title not in ("categorical", "Bernoulli") or family and family.is_by_class:
        raise statement.refused(
            "only one categorical or Bernoulli quantity may serve as an index, and in a law of numbers or a normal law"
        )
    values = ("1", "0") if chooser and chooser.title == "Bernoulli" else (classes,)
    return _Text(
        statement,
        family,
        {value: [_SELECTED.sub(f"_{value}", each) for each in arguments] for value in values},
        selector,
    )


def _counts(statements: Sequence[Statement], clauses: Sequence[Clause]) -> dict[str, str]:
    """A letter for the number of observations under each index: one that is no argument of a law, nor a dimension."""
    counts = dict(each.count for each in statements if each.count)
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
        for node in _tree(text.rpartition("=")[2]).walk()
        if node.op == "sym"
    }
    for place in sorted({_index_of(each.left) for each in statements} - {"", "k", *counts}):
        counts[place] = next(
            letter for letter in ("nNMLR" if place == "i" else "mMLRS") if letter not in {*taken, *counts.values()}
        )
    return counts


def _by_component(
    texts: Sequence[_Text], facts: Mapping[str, Facts], classes: str, indexed: Container[str]
) -> dict[str, Facts]:
    """Each name that has a member for each class, as a family: `mu in R^K` as mu_1, ..., mu_K.

    A Dirichlet's concentration is one number for all classes only if it is declared so, with no index.
    """
    names = [
        node.name
        for each in texts
        for argument in each.arguments.get(classes, ())
        for node in _tree(argument).walk()
        if node.op == "member" and node.args == (sym(classes),)
    ]
    for each in (each for each in texts if each.family and each.family.is_by_class):
        assert each.family
        listed = [each.arguments[""][-1], *[each.statement.left] * (each.family.title == "Dirichlet")]
        vectors = [tree.name for text in listed if (tree := _tree(text)).op == "sym"]
        names += [
            name
            for name in vectors
            if each.family.title != "Dirichlet"
            or name == _name(each.statement.left)
            or name in indexed
            or facts.get(name, Facts()).shape != SCALAR
            and (facts.get(name, Facts()).shape or not facts.get(name, Facts()).bounds)
        ]
    names += [_name(each.statement.left) for each in texts if _index_of(each.statement.left) == classes]
    found = {}
    sizes = [known.shape[0] if known.shape else known.length for name in names if (known := facts.get(name, Facts()))]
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


def _grouped(texts: Sequence[_Text], items: Sequence[T]) -> Iterator[tuple[_Text, T, dict[str, list[T]]]]:
    stream = iter(items)
    for each in texts:
        yield each, next(stream), {value: [next(stream) for _ in group] for value, group in each.arguments.items()}


def _implied_shapes(texts: Sequence[_Text], system: System, facts: Mapping[str, Facts]) -> Iterator[tuple[str, Facts]]:
    """A normal point is as long as its mean, and as its covariance is wide. So are the two sides of an equation."""

    def given(tree: Node, shape: Shape) -> Iterator[tuple[str, Facts]]:
        known = facts.get(tree.name, Facts())
        if tree.op == "sym" and tree.name != "I" and known.shape is None:
            yield tree.name, replace(known, shape=shape)
        if tree.op == "member" and known.member_shape is None:
            yield tree.name, replace(known, member_shape=shape)

    for each, point, groups in _grouped(texts, system.trees):
        for arguments in groups.values() if not each.family or each.family.title == "normal" else ():
            parts = [point, *arguments]
            if not each.family:  # the noise has the shape of the whole
                parts += [term for term in arguments[0].args if arguments[0].op == "add"]
            sizes = [size for part in parts if (size := _shape(part, system)[0]) != 1]
            named = [size for size in sizes if not is_unnamed(size)]
            spread = arguments[-1]
            is_covariance = stem(spread.name) == "Sigma" and spread.op in ("sym", "member") or "I" in spread.free
            if not sizes and not (each.family and is_covariance):
                continue
            free = [name for name in "dpq" if name not in system.quantities or system.quantities[name].is_size]
            size = read_formula(str(named[0])).tree if named else sym(free[0])
            for part in parts[:2] if each.family else (point, *parts[2:]):
                yield from given(part, (size, ONE))
            for matrix in (
                [node for node in spread.walk() if node.op in ("sym", "member") and stem(node.name)[0].isupper()]
                if each.family
                else ()
            ):
                if not (matrix.name in system.quantities and system.quantities[matrix.name].is_size):
                    yield from given(matrix, (size, size))


def _in_sympy(texts: Sequence[_Text], system: System, counts: Mapping[str, str], classes: str, typed: str) -> Typed:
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
    whole = spelt_apart(with_sigmoids(whole), letters_by_name(whole))
    laws = []
    for each, point, groups in _grouped(texts, whole):
        fitted = {_value(value): _fitted(each, point, arguments) for value, arguments in groups.items()}
        laws.append(Law(each.statement, each.family, point, fitted, each.selector))
    used = sum(1 + sum(map(len, each.arguments.values())) for each in texts)
    conditions = tuple(zip(whole[len(system.trees) :], [each.clause for each in system.conditions], strict=True))
    sizes = {place: sp.Integer(count) if count.isdigit() else index(count) for place, count in counts.items()}
    return Typed(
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


def _fitted(text: _Text, point: sp.Expr, arguments: Sequence[sp.Expr]) -> tuple[sp.Expr, ...]:
    """With 0 and I sized to fit a normal vector."""
    if not text.family or text.family.title != "normal" or not is_matrix(point):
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
