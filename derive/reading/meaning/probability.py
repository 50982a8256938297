"""Events, expectations and named laws."""

from collections.abc import Sequence

from derive.reading.blocks import ReadError
from derive.reading.families import FAMILIES, family_named
from derive.reading.meaning import dots
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.conventions import expected_under
from derive.reading.meaning.heads import function_name
from derive.reading.meaning.sets import is_complement
from derive.reading.meaning.symbols import CONDITIONS, name_of
from derive.reading.names import readable, stem, under
from derive.reading.scope import Scope
from derive.reading.tree import TRUE, Node, Op, arguments, conjunction, make, substitute, sym
from derive.reading.usage import INDEX_LETTERS, RAISED_MEASURE, bare, key_of

PARTIAL_EXPECTATION = "the expectation is over only some of the variables"
JOINT = "the densities and expectations are those of one joint distribution"
ANY_VALUE = sym(r"\cdot")  # in q(. | x)

_MEASURE_LETTERS = ("p", "P", "q", "Q", "pi")
_SCRIPT_LETTERS = INDEX_LETTERS | {"c", r"\emptyset"}  # of A_i and A^c


def law(name: str, args: Sequence[Node]) -> Node | None:
    """N(m, v) as a law, or N(x; m, v) as its density. A plain letter other than N names no family."""
    word = stem(name) if name.startswith(r"\math") or name == "N" else ""
    family = family_named(word) if len(word) > 1 or word in ("N", "U") else None
    if family is None:
        return None
    flat = arguments(make("call", *args))
    points = len(flat) - len(FAMILIES[family].domains)
    return Node("density" if points else "law", flat, family) if points in (0, 1) else None


def is_probability(scope: Scope, items: Sequence[Node], needs_relation: bool) -> bool:
    """Whether the arguments are events, as in P(X > a) and P(A | B), and not those of a density P(x | theta)."""
    if any(item.op == "dots" for item in items) and items[0].op == "rel" and items[0].name != "=":
        return True
    if [item.name for item in items] in ([r"\emptyset"], [r"\varnothing"]):
        return True
    if _is_density(scope, [bare(part) for part in arguments(make("call", *items))]):
        return False
    if all(bare(item).op in CONDITIONS for item in items if item.op != "given"):
        return True
    names = {part.name for item in items for part in item.walk() if part.op == "sym"} - _SCRIPT_LETTERS
    traits = {trait for name in names for trait in scope.about(name).traits}
    if "event" in traits:
        return True
    return not needs_relation and bool(names) and all(map(_looks_like_event, names)) and "random" not in traits


def _is_density(scope: Scope, parts: Sequence[Node]) -> bool:
    """Whether the arguments only give values to variables, as in P(y = k | x) and P(X_1, ..., X_t, Z = j)."""
    events = [part for part in parts if part.op in CONDITIONS]
    if not events or any(event.name != "=" or not key_of(event.args[0]) for event in events):
        return False
    names = [(key_of(event.args[0]) or "").rstrip("_") for event in events]
    if any(scope.about(name).law or scope.definitions.has_value(name) for name in names):
        return False
    is_mixed = any(part.op == "dots" or (key := key_of(part)) and not _looks_like_event(key) for part in parts)
    return is_mixed or all(stem(name).islower() and "random" not in scope.about(name).traits for name in names)


def _looks_like_event(name: str) -> bool:
    """Whether a name is a word, or a capital that is neither a usual random variable nor a data set."""
    return "mathrm" in name or (stem(name)[0].isupper() and stem(name) not in ("X", "Y", "Z") and "cal" not in name)


def probability(context: MeaningContext, items: Sequence[Node]) -> Node:
    if items[-1].name == ";" and all(map(_is_about_data, items[-1].args)):  # P(X > a; Y > b)
        items = arguments(make("call", *items))
    given = [make("given", *(_event(context, arg) for arg in item.args)) for item in items if item.op == "given"]
    events = dots.collapse([_event(context, item) for item in items if item.op != "given"], "stack")
    return make("P", conjunction(events), *given)


def _is_about_data(written: Node) -> bool:
    """Whether what follows a semicolon is one more event, and no parameter with its value."""
    return written.op == "rel" and stem(key_of(written.args[0]) or "a") in tuple("XYZSTNUVW")


def indicator(context: MeaningContext, node: Node) -> Node:
    return make("indicator", _event(context, node.args[0]))


def _event(context: MeaningContext, node: Node) -> Node:
    node = bare(node)
    if node.op in ("and", "or", "not", "mul"):
        return make("and" if node.op == "mul" else node.op, *(_event(context, arg) for arg in node.args))
    if node.op == "add" and len(node.args) == 2 and node.args[1].op == "neg":
        return make("and", _event(context, node.args[0]), make("not", _event(context, node.args[1].args[0])))
    if node.op in ("prime", "overline") or is_complement(node):
        return make("not", _event(context, node.args[0]))
    if node.name in (r"\emptyset", r"\varnothing"):
        return make("not", TRUE)
    if node.op == "sym" and (inner := under("bar", node.name)):
        return make("not", sym(inner))
    return context.as_name(node)


def expectation(context: MeaningContext, subscript: Node, args: list[Node], op: Op = "E") -> Node:
    """Resolve a moment with its subscript. Under the reading `JOINT`, the subscript is kept in `under` nodes."""
    scope = context.scope
    if subscript.name == RAISED_MEASURE:
        return make(op, *args, name=repr(subscript))
    if subscript.op != "nothing" and context.choose(False, JOINT):
        return _under(context, subscript, make(op, *args))
    if op != "E":
        return make(op, *args)
    density = _density_in(context, subscript, args[0])
    if density and not scope.about(density.args[0].name).law and len(args) == 1:
        return expected_under(density, args[0])
    if len(args) == 1 and (integral := _against_named_density(context, subscript, args[0])):
        return integral
    if subscript.op != "nothing" and not scope.about(name_of(subscript)).bounds:
        context.open.add(PARTIAL_EXPECTATION)
    return make(
        "E", *args, name=_measure_name(subscript) or ("plain" if "several measures" in scope.usage.topics else "")
    )


def _measure_name(subscript: Node) -> str:
    """The q of E_q or the D of E_{x ~ D}. It keeps two expectations apart when neither law is known."""
    is_drawn = subscript.op == "rel" and subscript.name == "~"
    name = name_of(subscript.args[1] if is_drawn else subscript)
    return name if is_drawn or stem(name) in _MEASURE_LETTERS else ""


def _under(context: MeaningContext, subscript: Node, moment: Node) -> Node:
    """Wrap a moment as under(moment, measure, variables..., given), for each measure in `x ~ p, z ~ q(z | x)`."""
    is_list = subscript.op == "tuple" or subscript.op == "mul" and subscript.has("apply")
    groups: list[list[Node]] = []
    listed: list[Node] = []
    for item in subscript.args if is_list else (subscript,):
        last = item.args[-1] if item.op == "given" else item
        measure = last.args[1] if last.op == "rel" and last.name == "~" else None
        if item.op == "given":
            listed.append(make("given", *map(context, (*item.args[:-1], last.args[0] if measure else last))))
        elif measure:
            listed += map(context.as_name, item.args[0].args if item.args[0].op == "tuple" else item.args[:1])
        elif item.op == "apply" or stem(name_of(item)) in _MEASURE_LETTERS:
            measure = item
        else:
            listed.append(context.as_name(item))
        if measure:
            groups.append([context.as_name(measure), *listed])
            listed = []
    groups += [[make("nothing"), *listed]] if listed else []
    if groups[1:] and moment.op != "E":
        raise ReadError("a variance under several measures is not understood")
    for group in groups[:0:-1]:
        moment = make("E", make("under", moment, *group))
    return make("under", moment, *groups[0])


def _against_named_density(context: MeaningContext, subscript: Node, body: Node) -> Node | None:
    """Read E_q[g(X)] as the integral of g(x) q(x), if that reading is chosen."""
    point = context.scope.usage.arguments.get(subscript.name) if subscript.op == "sym" else None
    if point is None or not context.choose(False, f"E_{readable(subscript.name)} integrates against that density"):
        return None
    return expected_under(Node("call", (point,), subscript.name), substitute(body, {sym(point.name.upper()): point}))


def _density_in(context: MeaningContext, subscript: Node, body: Node) -> Node | None:
    """The density that the subscript of an expectation names: q(z), z ~ q, or a q that the body calls."""
    measure = subscript.args[1] if subscript.op == "rel" else subscript
    if measure.op == "apply":
        density = context(measure)
        return density if density.op == "call" else None
    if measure.op not in ("sym", "sub") or stem(name_of(measure)) not in ("p", "q"):
        return None
    name, parameters = function_name(context, measure)
    calls = [part for part in body.walk() if part.op == "call" and part.name == name]
    if calls and calls[0].args[0].free <= body.free:  # else it is of one step in a sum, and q is the law of them all
        return calls[0]
    if subscript.op != "rel":
        return None
    return make("call", context(subscript.args[0]), *([make("given", *parameters)] if parameters else []), name=name)


def angle(context: MeaningContext, node: Node) -> Node:
    """Resolve angle brackets: an expectation with one item, and an inner product with two."""
    items = arguments(node)
    if len(items) > 2 or node.args[-1].op == "given" and node.args[-1].name:
        raise ReadError("these angle brackets are not understood")
    return make("E" if len(items) == 1 else "inner", *map(context, items))
