"""Group a model's statements into laws, each with its arguments for every value of the class that selects them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from derive.deriving.models.families import in_order, listed_categorical, no_such_family
from derive.reading.families import Family, rows_named
from derive.reading.formulas import read_formula
from derive.reading.models import ModelStatement
from derive.reading.names import is_bold, light
from derive.reading.tree import Node, sym

_SELECTED = re.compile(
    r"_\s*(?:\{\s*(\w)_\{?([ij])\}?\s*\}|\((\w)_([ij])\)|([a-z])_([ij])\b)|\[(\w)(?:_([ij])|\[([ij])\])\]"
)


class LawText(NamedTuple):
    statement: ModelStatement
    family: Family | None
    arguments: Mapping[str, Sequence[str]]  # by the selector's value: "", a number, or the index of a class
    selector: str


def texts_by_case(statements: Sequence[ModelStatement], classes: str) -> list[LawText]:
    """One `LawText` for each law, merging statements that give its cases. `classes` is the index of a typical class."""
    statements = [_entry_by_entry(each) for each in statements]
    families = {name_of(each.left): _family(each) for each in statements}
    texts: list[LawText] = []
    for text in (_with_selector(each, families, classes) for each in statements):
        own = (text.statement.left, text.selector)
        same = next((each for each in texts if text.selector and (each.statement.left, each.selector) == own), None)
        if same is None or same.arguments.keys() & text.arguments.keys():
            texts.append(text)
        elif same.family != text.family:
            raise text.statement.refused("each case must have a law of the same family")
        else:
            texts[texts.index(same)] = same._replace(arguments={**same.arguments, **text.arguments})
    return [_with_every_case(text, families.get(text.selector), classes) for text in texts]


def tree_of(text: str) -> Node:
    tree = read_formula(text).tree
    return sym(r"\pi") if tree.name == "pi" else sym("e") if tree.name == "e" else tree


def name_of(text: str) -> str:
    tree = tree_of(text)
    tree = tree.args[0] if tree.op == "pow" else tree
    return tree.name if tree.op in ("sym", "member") else ""


def index_of(text: str) -> str:
    found = [node.args[0].name for node in tree_of(text).walk() if node.op == "member"]
    return found[0] if found else ""


def _family(statement: ModelStatement) -> Family | None:
    if not name_of(statement.left):
        raise statement.refused("its left side must be one name, such as y_i")
    if statement.family and not rows_named(statement.family):
        raise no_such_family(statement.family)
    family = rows_named(statement.family)[0] if statement.family else None
    if family and family.name == "categorical" and statement.arguments[1:]:
        return listed_categorical(len(statement.arguments))
    return family


def _entry_by_entry(statement: ModelStatement) -> ModelStatement:
    """For a law over classes, spell out a list of arguments, or take the bold type off a vector's name."""
    family = _family(statement)
    if not family or not family.is_by_class:
        return statement
    if statement.listed:
        return replace(statement, arguments=(*statement.arguments[:-1], *statement.listed))
    if family.is_listed(statement.arguments):
        return statement

    def unbolded(text: str) -> str:
        tree = tree_of(text)
        return light(tree.name) if tree.op == "sym" and is_bold(tree.name) else text

    arguments = tuple(map(unbolded, in_order(family, statement.arguments)))
    return replace(statement, left=unbolded(statement.left), arguments=arguments)


def _condition(statement: ModelStatement) -> tuple[str, str]:
    """The name and value in `x_i | z_i = 1`, or two empty strings. Bare names after the bar are ignored."""
    stated = [each for each in statement.given if re.search(r"[=<>≤≥≠∈]|\\(?:[lgn]eq?|in)\b|\bin\b", each)]
    found = [re.fullmatch(r"(\w_\{?[ij]\}?) *= *(\d+|[a-z])", each) for each in stated]
    if not stated and all(map(name_of, statement.given)):
        return "", ""
    if len(found) != 1 or not found[0] or index_of(found[0][1]) != index_of(statement.left):
        raise statement.refused("after a bar there may be names, and one class, as in 'x_i | z_i = 1'")
    return name_of(found[0][1]), found[0][2]


def _selector_values(chooser: Family | None, classes: str) -> list[str]:
    """The values that a selector with this law takes. One with no law is a known class."""
    if chooser and chooser.name == "bernoulli":
        return ["1", "0"]
    return [classes] if not chooser or chooser.is_by_class else [str(n + 1) for n in range(len(chooser.parameters))]


def _with_selector(statement: ModelStatement, families: Mapping[str, Family | None], classes: str) -> LawText:
    """Find an index such as the z_i of mu_{z_i}, and write the arguments with k, or each number, in its place."""
    family, (given, value) = _family(statement), _condition(statement)
    arguments = list(statement.arguments)
    arguments = in_order(family, arguments) if family and not family.is_listed(arguments) else arguments
    if value.isalpha():
        picked = f"_{{{given}_{index_of(statement.left)}}}"
        arguments = [re.sub(rf"_(?:{value}(?![A-Za-z])|\{{{value}\}})|\[{value}\]", picked, each) for each in arguments]
        if any(value in tree_of(each).free for each in arguments):
            raise statement.refused(f"{value} may serve only as a subscript, as in 'mu_{value}'")
    selectors = {next(filter(None, found.groups())) for argument in arguments for found in _SELECTED.finditer(argument)}
    if not (selectors := selectors | {given} - {""}):
        return LawText(statement, family, {"": arguments}, "")
    chooser = families.get(selector := selectors.pop())
    if selectors or chooser and chooser.name not in ("categorical", "bernoulli") or family and family.is_by_class:
        raise statement.refused(
            "only one categorical or Bernoulli quantity may serve as an index, and in a law of numbers or a normal law"
        )
    values = [value] if value.isdigit() else _selector_values(chooser, classes)
    return LawText(
        statement, family, {v: [_SELECTED.sub(f"_{v}", each) for each in arguments] for v in values}, selector
    )


def _with_every_case(text: LawText, chooser: Family | None, classes: str) -> LawText:
    """The law with its cases in the usual order. Raises if a value of the selector has none."""
    if not text.selector or list(text.arguments) == [classes]:
        return text
    if chooser and chooser.is_by_class:
        raise text.statement.refused("to number the cases, list their probabilities, as in 'Categorical(p, 1 - p)'")
    numbered = ["1", "0"] if "0" in text.arguments else [str(n + 1) for n in range(max(2, len(text.arguments)))]
    values = _selector_values(chooser, classes) if chooser else numbered
    if set(values) != set(text.arguments):
        raise text.statement.refused(f"state one law for each value of {text.selector}: {', '.join(sorted(values))}")
    return text._replace(arguments={value: text.arguments[value] for value in values})
