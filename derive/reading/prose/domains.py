"""What belonging to a set says of a name: `R^{n x d}`, `(0, 1)`, `{1, ..., K}`."""

from dataclasses import replace

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY, SCALAR, Facts, Shape, Trait, merged
from derive.reading.names import stem
from derive.reading.prose.subjects import traits, value_of
from derive.reading.scope import Scope
from derive.reading.tree import INFINITY, ONE, ZERO, Node, literal, make
from derive.reading.usage import bare

POSITIVE = Facts(bounds=((">", ZERO),))
PROBABILITY = Facts(bounds=((">", ZERO), ("<", ONE)))
COUNT = Facts(traits=frozenset({"integer"}), bounds=((">=", ONE),))
_SETS = {
    "R": Facts(SCALAR, traits=frozenset({"real"})),
    "Z": Facts(traits=frozenset({"integer"})),
    "N": COUNT,
    "Delta": Facts(traits=frozenset({"simplex"})),
}


def shape_in(written: Node, scope: Scope) -> Shape:
    """The shape that `n`, `n x d` or `1 x d` stands for."""
    written = bare(written)
    sizes = [
        value_of(size, scope) if size.op != "sym" else size
        for size in (written.args if written.op in ("dot", "tuple") else (written,))
    ]
    if len(sizes) > 2:
        raise ReadError("an array of more than two dimensions is not understood")
    return sizes[0], sizes[1] if sizes[1:] else ONE


def domain(written: Node, scope: Scope) -> Facts | None:
    """The facts that membership of a set implies; None for a set that is not understood."""
    if written.op == "sym":
        letter = stem(written.name) if not written.name.startswith(r"\mathcal") else ""
        return _SETS.get(letter)
    if written.op in ("sub", "sup") and stem(_base_name(written)) == "S":
        return _symmetric_matrices(written)
    if written.op in ("sub", "sup") and (inner := domain(written.args[0], scope)):
        script = written.args[1]
        if "sym" in written.name.lower():
            return merged(inner, traits("symmetric"))
        if script.op == "label" or script == ZERO:
            closed = "ge" in script.name or script == ZERO
            return replace(inner, bounds=((">=" if closed else ">", ZERO),)) if "-" not in script.name else None
        return replace(inner, shape=shape_in(script, scope)) if written.op == "sup" else inner
    if written.op == "tuple" and len(written.args) == 2 and written.name:
        return _interval(written, scope)
    if written.op == "set" and written.has("dots"):
        return _integers(written, scope)
    if written.op == "set" and not written.has("given"):
        return Facts(choices=tuple(value_of(choice, scope) for choice in written.args))
    if written.op == "paren" and written.args[0].op == "pm":
        value = value_of(written.args[0].args[0], scope)
        return Facts(choices=(make("neg", value), value))
    return None


def _base_name(scripted: Node) -> str:
    base = scripted.args[0]
    return base.args[0].name if base.args and not base.name else base.name


def _symmetric_matrices(written: Node) -> Facts:
    """The facts for a member of S^n, S^n_+ or S^n_{++}."""
    marks = "".join(part.name for part in written.walk() if part.op == "label")
    size = next((part.args[1] for part in written.walk() if part.op == "sup" and part.args[1].op == "sym"), ANY)
    trait: Trait = "definite" if marks == "++" else "semidefinite" if marks == "+" else "square"
    return Facts((size, size), traits=frozenset({"symmetric", trait}))


def _interval(written: Node, scope: Scope) -> Facts:
    low, high = (value_of(end, scope) for end in written.args)
    bounds = [(">=" if written.name[0] == "[" else ">", low), ("<=" if written.name[1] == "]" else "<", high)]
    return replace(traits("real"), bounds=tuple((sign, end) for sign, end in bounds if INFINITY not in end.walk()))


def _integers(written: Node, scope: Scope) -> Facts | None:
    """The facts for a member of {1, 2, ..., K}; None if the steps are not 1, as in {2, 4, ...}."""
    first, second = (literal(value) for value in (*written.args, ZERO)[:2])
    if first is not None and second is not None and second != first + 1:
        return None
    ends = [(">=", written.args[0]), ("<=", written.args[-1])]
    bounds = tuple((sign, value_of(end, scope)) for sign, end in ends if end.op != "dots")
    return replace(traits("integer"), bounds=bounds)
