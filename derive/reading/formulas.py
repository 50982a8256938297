"""Read one formula, with its declarations, as a typed tree."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from derive.reading import documents
from derive.reading.blocks import Maths, ReadError, Token
from derive.reading.clauses import SIGNS, Clause, blocks_of, read_clauses
from derive.reading.definitions import Definition, is_name
from derive.reading.facts import Facts, Formula
from derive.reading.meaning import resolve
from derive.reading.meaning.unfold import Unfolder
from derive.reading.prose.statements import Reader, Statement
from derive.reading.scope import Scope
from derive.reading.shapes import infer
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.syntax.layout import chains
from derive.reading.syntax.sentences import Side
from derive.reading.tree import MOMENTS, Node, relation, sym


@dataclass(frozen=True)
class SideCondition:
    """A relation that no `Facts` can hold, such as x + y = 1, ||w|| = 1 or n = 3."""

    tree: Node  # a `rel` node, typed together with the request's formula
    clause: Clause


@dataclass(frozen=True)
class Request:
    """A formula and all that was said about it. The caller honours each condition and fact, or refuses its clause."""

    formula: Formula  # its quantities include those of the conditions
    conditions: tuple[SideCondition, ...]
    clauses: tuple[Clause, ...]

    def unconditional(self) -> Formula:
        """The formula, for a caller that supports no side conditions. Raises `ReadError` if there is one."""
        for condition in self.conditions:
            is_range = not any(side.args for side in condition.tree.args)  # as k < n is
            if condition.clause.relations or not is_range:
                raise condition.clause.refused("only the shapes, ranges and properties of names are of use here")
        return self.formula


def read_request(text: str, assume: str = "") -> Request:
    """Read a formula in LaTeX or keyboard maths, under the declarations in `assume`.

    An equation gives a `rel` node of its first and last sides. A clause such as `h = W x` defines a name, which is
    written out; if the formula does not use that name, the clause becomes a side condition.
    """
    (sides, signs), clauses = chain_of(text), read_clauses(assume)
    return _request(sides, signs, scope_of(clauses, sides), clauses)


def chain_of(text: str) -> tuple[list[Side], list[Token]]:
    """The sides of one formula, and the signs between them."""
    tokens = documents.read_maths(text)
    found = chains(Maths(tokens, tokens[0].span, True)) if tokens else []
    if len(found) != 1:
        raise ReadError("the formula is empty" if not found else "expected one formula, and found words or several")
    return [Side(side) for side in found[0].sides], found[0].signs


def read_labelled_request(path: Path, label: str, assume: str = "") -> Request:
    """The equation with a `\\label`, under the declarations and definitions that come before it."""
    clauses = read_clauses(assume)
    reader = Reader(blocks_of(clauses))
    for event in reader.read(documents.read_file(path).blocks):
        if not isinstance(event, Statement) or not event.sides[-1].tokens:
            continue
        if (count := _labelled_sides(event, label)) is not None:
            sides = event.sides[:count] if event.sides[0].tokens else event.sides[1:count]
            return _request(sides, event.signs[: count - 1], reader.scope, clauses)
        if not event.declares and [sign.text for sign in event.signs[:1]] in (["="], [":="]):
            with suppress(ReadError):
                if definition := _definition(*[meaning(side, reader.scope) for side in event.sides[:2]]):
                    reader.scope.definitions.add(definition)
    raise ReadError(f"{path} has no equation labelled {label}")


def read_formula(text: str, assume: str = "") -> Formula:
    """Like `read_request`, but any side condition is an error."""
    return read_request(text, assume).unconditional()


def read_declarations(assume: str) -> dict[str, Facts]:
    """What a text such as `X in R^(n x d), 0 < p < 1` says about each name. Its relations are in `read_clauses`."""
    return scope_of(read_clauses(assume), ()).facts


def _labelled_sides(statement: Statement, label: str) -> int | None:
    """How many sides of a chain lie up to the row with the label, if the chain is on that row."""
    maths = statement.formula.maths
    at = dict(maths.labels).get(label)
    if at is None or statement.aside:
        return None
    ends = [n for n, token in enumerate(maths.tokens) if token.text == "\\\\"]
    if len(maths.labels) == 1 and (at == 0 or (len(statement.formula.lines) == 1 and at >= len(maths.tokens) - 1)):
        return len(statement.sides)
    row = maths.tokens[
        max([-1, *(n for n in ends if n < at)]) + 1 : min([len(maths.tokens), *(n for n in ends if n >= at)])
    ]
    spans = {token.span for token in row}
    return max(
        (n + 1 for n, side in enumerate(statement.sides) if any(token.span in spans for token in side.tokens)),
        default=None,
    )


def scope_of(clauses: Sequence[Clause], sides: Sequence[Side]) -> Scope:
    """What the clauses declare, for reading formulas with these sides."""
    reader = Reader(blocks_of(clauses))
    related = [side for clause in clauses for left, _, right in clause.relations for side in (left, right)]
    for side in (*sides, *related):
        if side.written:
            reader.scope.usage.scan_tree(side.written)
    reader.scope.usage.scan_prose(" ".join(clause.spelt for clause in clauses))
    if "transposes" not in reader.scope.usage.topics and _primes_transpose([*sides, *related]):
        reader.scope.usage.topics.add("primes")
    reader.scope.usage.topics.add("remainders")  # a formula to compute is no congruence
    list(reader.assumptions())
    facts = reader.scope.facts
    for name, own in (entry for clause in clauses for entry in clause.facts.items() if "one-hot" in entry[1].traits):
        facts[name] = replace(facts[name], traits=facts[name].traits | own.traits, choices=own.choices)
    return reader.scope


def _primes_transpose(sides: Sequence[Side]) -> bool:
    """Whether primes are transposes: some primed name precedes a factor, as in x' A x, and none is a whole term."""
    parts = [node for side in sides if side.written for node in side.written.walk()]
    factors = [arg for node in parts if node.op in ("mul", "dot") for arg in node.args[:-1]]
    terms = [arg for node in parts if node.op == "add" for arg in node.args]
    terms += [term.args[0] for term in terms if term.op == "neg"]
    return any(each.op == "prime" for each in factors) and not any(each.op == "prime" for each in terms)


def meaning(side: Side, scope: Scope) -> Node:
    return resolve(side.parsed()[0], scope)[0]


def _definition(name: Node, body: Node) -> Definition | None:
    data = body.op == "add" and "epsilon" in body.args[-1].name
    defines = is_name(name) and body.free and name.name not in body.free and not data
    return Definition(name, body, body) if defines else None


def _request(sides: Sequence[Side], signs: Sequence[Token], scope: Scope, clauses: Sequence[Clause]) -> Request:
    if unknown := [sign.text for sign in signs if sign.text not in SIGNS]:
        raise ReadError(f"{unknown[0]} is not understood in a formula")
    conditions = define([sides[0], sides[-1]], scope, clauses)
    trees = [meaning(side, scope) for side in (sides[0], sides[-1])]
    unfold = Unfolder(scope, chance=any(tree.has(*MOMENTS) for tree in trees))
    tree = unfold(trees[0])
    if len(sides) > 1:
        left = trees[0] if is_name(trees[0]) else tree
        tree = relation(left, SIGNS[signs[-1].text], unfold(trees[1]))
        if is_name(left) and not _can_be_typed([tree], scope, unfold):
            tree = tree.args[1]
    (formula,), typed = typed_together([tree], conditions, scope, clauses, unfold)
    return Request(formula, typed, tuple(clauses))


def typed_together(
    trees: Sequence[Node],
    conditions: Sequence[SideCondition],
    scope: Scope,
    clauses: Sequence[Clause],
    unfold: Unfolder,
) -> tuple[list[Formula], tuple[SideCondition, ...]]:
    """Type formulas and conditions at once, so that each name has the same shape in all of them."""
    conditions = [*conditions, *_bounds_elsewhere(Node("and", tuple(trees)), scope, clauses, unfold)]
    every = [*trees, *[unfold(condition.tree) for condition in conditions]]
    for count, condition in enumerate(conditions, len(trees) + 1):
        if not _can_be_typed(every[:count], scope, unfold) and _can_be_typed(list(trees), scope, unfold):
            raise condition.clause.refused("its shapes do not fit")
    typing = infer(every, scope, unfold)
    typed = [replace(each, tree=tree) for each, tree in zip(conditions, typing.trees[len(trees) :], strict=True)]
    return [Formula(tree, typing.quantities) for tree in typing.trees[: len(trees)]], tuple(typed)


def _can_be_typed(trees: list[Node], scope: Scope, unfold: Unfolder) -> bool:
    try:
        infer(trees, scope, unfold)
    except ShapeError:
        return False
    return True


def define(sides: Sequence[Side], scope: Scope, clauses: Sequence[Clause]) -> list[SideCondition]:
    """Add to the scope the definitions that the sides use, and return the clauses' other relations."""
    conditions = []
    for clause in clauses:
        try:
            conditions += [
                SideCondition(relation(meaning(left, scope), sign, meaning(right, scope)), clause)
                for left, sign, right in clause.relations
            ]
        except ReadError as error:
            raise clause.refused(str(error)) from None
    wanted = [name for side in sides for name in sorted(meaning(side, scope).free)]
    for name in wanted:  # it grows
        for condition in [each for each in conditions if each.tree.name == "=" and each.tree.args[0].name == name]:
            definition = _definition(*condition.tree.args)
            if definition and not scope.definitions.find(definition.name):
                scope.definitions.add(definition)
                conditions.remove(condition)
                wanted += sorted(definition.body.free - set(wanted))
    return conditions


def _bounds_elsewhere(tree: Node, scope: Scope, clauses: Sequence[Clause], unfold: Unfolder) -> Iterator[SideCondition]:
    """Bounds on other names that constrain the formula's: `x + y <= c` is stored as a bound on c."""
    for clause in clauses:
        for name, facts in clause.facts.items():
            defined = scope.definitions.find(sym(name))
            if defined and (facts.choices or facts.traits - {"real"}):
                raise clause.refused("say it of the names that this one is defined by")
            for sign, end in facts.bounds if name not in tree.free else ():
                if unfold(bound := relation(sym(name), sign, end)).free & tree.free:
                    yield SideCondition(bound, clause)
