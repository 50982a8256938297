"""The name of a function, and the indices and parameters that its scripts hold."""

import re

from derive.reading.blocks import ReadError
from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.symbols import USUAL_INDICES, indices_in, name_of
from derive.reading.names import GREEK, stem
from derive.reading.tree import Node, sym
from derive.reading.usage import bare, key_of

_PARAMETERS = frozenset({*GREEK, "w"})


def function_name(context: MeaningContext, head: Node) -> tuple[str, list[Node]]:
    """A function's name, and what else it depends on: the i of f_i, or the θ of h_θ and of Q^{π_θ}."""
    if head.op == "sym":
        return head.name, []
    if head.op not in ("sub", "sup"):
        raise ReadError("this function's name is not understood")
    (name, held), script = function_name(context, head.args[0]), head.args[1]
    if more := _held_in(context, head):
        return name + r"_{\cdot}", [*held, *more]
    if script.op == "label":
        held += held_in_label(context, script.name)
    elif head.op == "sup" or all(stem(each).islower() for each in script.free) and stem(name) not in DENSITY_LETTERS:
        held += map(sym, sorted(script.free & context.bound))
    if head.op == "sub":
        return f"{name}_{{{head.name}}}", held
    return f"{name}^{{{_spelled(script)}}}", held


def held_in_label(context: MeaningContext, label: str) -> list[Node]:
    """What a label such as π_θ or π_t moves with: a parameter, or the index of a sum round it."""
    letters = re.findall(r"_(\\[a-z]+|[a-z](?![a-z]))", label)
    return [sym(letter) for letter in letters if letter in context.bound or letter in (r"\theta", r"\phi")]


def _spelled(script: Node) -> str:
    parts = [_spelled(arg) for arg in script.args]
    forms = {"paren": "({})", "neg": "-{}", "add": "{}+{}", "sub": "{}_{{{}}}", "mul": "{}{}"}
    form = forms.get(script.op, "")
    return (
        form.format(*parts).replace("+-", "-")
        if parts and form.count("{}") == len(parts)
        else repr(script)
        if parts
        else script.name
    )


def _held_in(context: MeaningContext, head: Node) -> list[Node]:
    """The indices or the parameter in a script; empty where it is part of the name."""
    script, letter = bare(head.args[1]), (key_of(head.args[0]) or "").rstrip("_")
    indices = USUAL_INDICES | context.bound
    if script.op == "sym" and (stem(script.name) in _PARAMETERS or script.name in indices):
        return [script]
    if script.op in ("mul", "tuple"):
        return list(script.args) if all(part.name in indices for part in script.args) else []
    if stem(letter) in DENSITY_LETTERS and not script.free & context.bound:
        return []
    is_moving = script.op == "add" and not script.free.isdisjoint(indices)
    is_listed = head.op == "sub" and letter in context.scope.usage.summed
    if is_moving or is_listed and not context.scope.definitions.function(name_of(head)):
        return indices_in(context, script, letter) or []
    return []
