"""Read one formula, with its declarations, as a typed tree."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from derive.reading import documents
from derive.reading.blocks import Maths, ReadError, Token
from derive.reading.definitions import Definition, is_name
from derive.reading.facts import Facts, Formula
from derive.reading.meaning import resolve
from derive.reading.meaning.unfold import Unfolder
from derive.reading.prose.forms import BOUND_SIGNS
from derive.reading.prose.statements import Reader, Statement
from derive.reading.scope import Scope
from derive.reading.shapes import infer
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.syntax.layout import chains
from derive.reading.syntax.sentences import Side
from derive.reading.tree import MOMENTS, Node, relation

_SIGNS = {"=": "=", ":=": "=", r"\equiv": "=", r"\ne": "!=", **BOUND_SIGNS}


def read_declarations(assume: str) -> dict[str, Facts]:
    """What a text such as `X in R^(n x d), 0 < p < 1` says about each name."""
    return _scope(assume, ()).facts


def read_formula(text: str, assume: str = "") -> Formula:
    """LaTeX or keyboard maths as a typed tree. An equation gives a `rel` node of its first and last sides."""
    tokens = documents.read_maths(text)
    found = chains(Maths(tokens, tokens[0].span, True)) if tokens else []
    if len(found) != 1:
        raise ReadError("the formula is empty" if not found else "expected one formula, and found words or several")
    sides = [Side(side) for side in found[0].sides]
    return _typed(sides, found[0].signs, _scope(assume, sides))


def read_labelled(path: Path, label: str, assume: str = "") -> Formula:
    """The equation with a `\\label`, under the declarations and definitions that come before it."""
    reader = Reader(documents.read_prose(assume))
    for event in reader.read(documents.read_file(path).blocks):
        if not isinstance(event, Statement) or not event.sides[-1].tokens:
            continue
        if (count := _labelled_sides(event, label)) is not None:
            return _typed(
                event.sides[:count] if event.sides[0].tokens else event.sides[1:count],
                event.signs[: count - 1],
                reader.scope,
            )
        _note_definition(event, reader.scope)
    raise ReadError(f"{path} has no equation labelled {label}")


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


def _note_definition(statement: Statement, scope: Scope) -> None:
    if statement.declares or [sign.text for sign in statement.signs[:1]] not in (["="], [":="]):
        return
    with suppress(ReadError):
        name, body = (resolve(side.parsed()[0], scope)[0] for side in statement.sides[:2])
        data = body.op == "add" and "epsilon" in body.args[-1].name
        if is_name(name) and name.name not in body.free and body.free and not data:
            scope.definitions.add(Definition(name, body, body))


def _scope(assume: str, sides: Sequence[Side]) -> Scope:
    reader = Reader(documents.read_prose(assume))
    for side in sides:
        if side.written:
            reader.scope.usage.see(side.written)
    reader.scope.usage.hear(assume)
    for statement in reader.assumptions():
        if statement.signs and not statement.declares:
            _note_definition(statement, reader.scope)
    if assume.strip() and not reader.scope.facts and not reader.scope.definitions.table:
        raise ReadError(f"no declaration was understood in '{assume}': write them as in 'X in R^(n x d), sigma > 0'")
    return reader.scope


def _typed(sides: Sequence[Side], signs: Sequence[Token], scope: Scope) -> Formula:
    if unknown := [sign.text for sign in signs if sign.text not in _SIGNS]:
        raise ReadError(f"{unknown[0]} is not understood in a formula")
    trees = [resolve(side.parsed()[0], scope)[0] for side in (sides[0], sides[-1])]
    unfold = Unfolder(scope, chance=any(tree.has(*MOMENTS) for tree in trees))
    if len(sides) == 1:
        return _formula(unfold(trees[0]), scope, unfold)
    left = trees[0] if is_name(trees[0]) else unfold(trees[0])
    try:
        return _formula(relation(left, _SIGNS[signs[-1].text], unfold(trees[1])), scope, unfold)
    except ShapeError:
        if not is_name(left):
            raise
        return _formula(unfold(trees[1]), scope, unfold)


def _formula(tree: Node, scope: Scope, unfold: Unfolder) -> Formula:
    typing = infer([tree], scope, unfold)
    return Formula(typing.trees[0], typing.quantities)
