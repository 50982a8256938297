"""What a call means: an unknown function, a named one, a law, a moment or a derivative."""

import re
from collections.abc import Callable, Sequence

from derive.reading.blocks import ReadError
from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.facts import SCALAR
from derive.reading.functions import FUNCTIONS, INVERSES
from derive.reading.meaning.brackets import listing
from derive.reading.meaning.calculus import slope
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.conventions import correlation, deviation
from derive.reading.meaning.heads import function_name
from derive.reading.meaning.probability import JOINT, expectation, is_probability, law, probability
from derive.reading.meaning.products import has_a_letter_above, is_power, is_variance, split_product
from derive.reading.meaning.subscripts import sliced
from derive.reading.meaning.sums import overline
from derive.reading.meaning.symbols import CONDITIONS, IDENTITY, ONES, name_of
from derive.reading.names import is_bold, stem, under
from derive.reading.scope import Scope
from derive.reading.tree import (
    ONE,
    Node,
    arguments,
    conjunction,
    function,
    make,
    minus,
    num,
    relation,
    substitute,
    sym,
)
from derive.reading.usage import DIFFERENTIALS, key_of

_ANY_ARITY = ("max", "min", "diag", "norm")


def applied(context: MeaningContext, node: Node) -> Node:
    if node.args[0].name in DIFFERENTIALS and len(node.args) == 2 and "d after a matrix" in context.scope.usage.topics:
        return make("differential", context(node.args[1]))
    if factors := split_product(context, node):
        return make("mul", *map(context, factors))
    head, *items = node.args
    if is_variance(context, head, items, node.name):
        return make("Var", context(items[0]))
    if partial := _marked_derivative(context, head, items):
        return partial
    if head.op == "prime":
        call = _called(context, head.args[0], items)
        is_last = len(arguments(call)) == 2 and context.choose(False, "a prime differentiates in the second argument")
        return slope(context.scope, call, len(head.name), is_last)
    order = head.args[1].args[0].name if head.op == "sup" and head.args[1].op == "paren" else ""
    if order in ("1", "2", "3", "4") and context.scope.definitions.function(name_of(head.args[0])):
        return slope(context.scope, _called(context, head.args[0], items), int(order))
    is_raised = has_a_letter_above(head) and len(items) == 1 and key_of(head.args[0]) in context.scope.usage.called
    if not (is_power(head) or is_raised and context.choose(True, "", "a superscript on a function is an index")):
        return _called(context, head, items)
    base, power = head.args
    if power == num(-1):
        return Node("call", tuple(listing(context, items)), name_of(base) + "^{-1}")
    return make("pow", _called(context, base, items), context(power))


def _marked_derivative(context: MeaningContext, head: Node, items: Sequence[Node]) -> Node | None:
    """The derivative of a defined function that a dot over it, or its parameters as a subscript, may stand for."""
    definitions = context.scope.definitions
    marked = head.args[0] if head.op == "prime" and head.args[0].op == "sub" else head
    if marked.op not in ("sym", "sub") or definitions.function(name_of(marked)):
        return None
    for order, accent in enumerate(("dot", "ddot"), 1):
        if (name := under(accent, marked.name)) and definitions.function(name):
            return slope(context.scope, _called(context, sym(name), items), order)
    definition = definitions.function(name_of(marked.args[0])) if marked.op == "sub" else None
    if not definition or len(items) != len(definition.name.args) or len(items) == 1 and marked is head:
        return None
    script = marked.args[1]
    variables = script.args if script.op == "mul" else (script,)
    if any(each.op != "sym" or each not in definition.name.args for each in variables):
        return None
    is_usual = not (stem(definition.name.name) in DENSITY_LETTERS or definition.body.has("diff", "matrix", "tuple"))
    if not context.choose(is_usual, "a subscript marks a derivative", "a subscript is part of a function's name"):
        return None
    body = make("call", *definition.name.args, name=definition.name.name)
    for variable in variables:
        body = make("diff", body, variable)
    return substitute(body, dict(zip(definition.name.args, listing(context, items), strict=True)))


def _called(context: MeaningContext, head: Node, items: Sequence[Node]) -> Node:
    scope = context.scope
    if part := len(items) == 2 and sliced(context, head, ",".join(item.name for item in items)):
        return part
    name, extra = function_name(context, head)
    items = _unpacked(scope, name, _as_a_transition(items))
    known = bool(scope.definitions.table.get(name + "()"))
    if found := _of_events(context, name, items, extra) or (None if known else _by_custom(context, name, items)):
        return found
    args = listing(context, items)
    if not known and (found := law(name, args)):
        is_function = found.op == "law" and found.name == "beta" and context.choose(False, "Beta is the beta function")
        return function("beta", *found.args) if is_function else found
    if extra and args[-1].op == "given":
        args[-1] = args[-1].with_args(*args[-1].args, *extra)
    elif extra:
        args.append(make("given", *extra))
    return Node("call", tuple(args), name)


def _of_events(context: MeaningContext, name: str, items: Sequence[Node], held: Sequence[Node]) -> Node | None:
    """An indicator or a probability, if the name and its arguments make one. `held` is what its scripts hold."""
    scope, is_event = context.scope, items[0].op in CONDITIONS
    if is_event and (name in (*ONES, *IDENTITY, r"\mathcal{I}") or stem(name) in ("delta", "chi", "Ind")):
        return make("indicator", conjunction([context(item) for item in items]))
    if name in ("p", "q") and len(items) == 1 and _names_a_point(scope, items[0]) and not context.choose(False, JOINT):
        return Node("call", (context(items[0].args[1]),), name)
    is_under_a_parameter = is_event and name == r"P_{\cdot}" and scope.usage.measures == {held[0].name}
    is_under_a_parameter = is_under_a_parameter and scope.usage.measures.isdisjoint(scope.usage.variables)
    needs_relation = name != "P" or bool(scope.definitions.table.get("P()"))
    if (name in ("P", "p", "Q") or is_under_a_parameter) and is_probability(scope, items, needs_relation):
        return probability(context, items)
    return None


def _by_custom(context: MeaningContext, name: str, items: Sequence[Node]) -> Node | None:
    """What an O, a V or a D that the text does not define usually means."""
    if name in ("O", "o", r"\mathcal{O}"):
        return make("order", context(items[0]), name="o" if name == "o" else "O")
    is_dispersion = name in ("D", r"\mathbb{D}") and _is_dispersion(context, name, items)
    return (
        make("Var", *listing(context, items))
        if is_dispersion or name == "V" and _takes_a_variable(context, items)
        else None
    )


def _takes_a_variable(context: MeaningContext, items: Sequence[Node]) -> bool:
    """Whether a V is a variance, and not the value V(s) of a state or the variance function V(μ) of a model."""
    scope, first = context.scope, items[0]
    is_about_chance = "probability" in scope.usage.topics or not first.free.isdisjoint(scope.usage.averaged)
    if not is_about_chance or any(item.op != "given" for item in items[1:]):
        return False
    name = (key_of(first.args[0] if first.op == "prime" else first) or "").rstrip("_")
    is_function = stem(name) in ("s", "S", "mu") and "random" not in scope.about(name).traits and "bar" not in name
    is_function |= "values of states" in scope.usage.topics or first.op == "num" or name in scope.usage.variables
    return context.choose(not is_function, "V is a variance", "V is a function")


def _is_dispersion(context: MeaningContext, name: str, items: Sequence[Node]) -> bool:
    """Whether D(X) is a variance, as it is in Chinese and Russian texts that also take expectations."""
    usage = context.scope.usage
    variables = {each for each in items[0].free & usage.averaged if stem(each).isupper() or stem(each) in ("xi", "eta")}
    if len(items) > 1 or not variables or items[0].has("apply"):
        return False
    is_applied = name in usage.averaged  # as a discriminator is, in E[log D(X)]
    return context.choose((usage.foreign or name != "D") and not is_applied, "D is a variance", "D is a function")


def _as_a_transition(items: Sequence[Node]) -> Sequence[Node]:
    """The arguments of ρ(s → s', k) as those of ρ(s' | s, k). Any others stay as they are."""
    if items[0].op != "rel" or items[0].name != "to" or items[-1].op == "given" or items[0].has("const"):
        return items
    start, end = items[0].args
    return [end, make("given", start, *items[1:])]


def _unpacked(scope: Scope, name: str, items: Sequence[Node]) -> Sequence[Node]:
    """The entries of a column argument, if the function is defined on those; otherwise the items as they are."""
    if len(items) != 1 or items[0].op != "matrix" or any(len(row.args) != 1 for row in items[0].args):
        return items
    cells = [row.args[0] for row in items[0].args]
    definition = scope.definitions.function(name)
    return cells if (len(definition.name.args) == len(cells) if definition else all(map(key_of, cells))) else items


def _names_a_point(scope: Scope, item: Node) -> bool:
    """Whether p(X = 0) means the value p(0), as it does unless X has a declared law and p is the only density."""
    if item.name != "=" or item.args[0].name not in ("X", "Y", "Z"):
        return False
    return "q" in scope.usage.called or not scope.about(item.args[0].name).law


def named(context: MeaningContext, node: Node) -> Node:
    """Resolve a function or operator that is written as a word, such as log, tr or Var."""
    name, items = node.name, node.args[1:]
    if name == "P" and is_probability(context.scope, items, needs_relation=False):
        return probability(context, items)
    if name == "E" and _is_energy(context, node):
        script = node.args[0]
        head = sym("E") if script.op == "nothing" else Node("sub", (sym("E"), script), script.name or repr(script))
        return _called(context, head, items)
    if (
        name == "Cov"
        and items[-1].name == ";"
        and len(arguments(node)) == 3
        and stem(items[-1].args[0].name) != "theta"
    ):
        node = node.with_args(*arguments(node))
    if name in ("max", "min") and (index := _left_off_index(context, items)):
        return context(make("max" if name == "max" else "min", items[0], index))
    return _of_its_arguments(context, node)


def _is_energy(context: MeaningContext, node: Node) -> bool:
    """Whether a plain E before a round bracket is an error or an energy, and no expectation."""
    topics, typed = context.scope.usage.topics, node.span.text if node.span else "E("
    if not re.match(r"E[^\[]*\(", typed) or topics.isdisjoint(("E is a function", "energies")):
        return False
    are_names = all(key_of(part) and stem(key_of(part) or "").islower() for part in arguments(node)[1:])
    return "E is a function" in topics or are_names and context.choose(True, "", "E is an expectation")


def _of_its_arguments(context: MeaningContext, node: Node) -> Node:
    name, (subscript, *items) = node.name, node.args
    args = listing(context, items)
    values = [arg for arg in args if arg.op != "given"]
    if name == "P":
        return Node("call", tuple(args), name)
    if name == "E" and len(values) == 1:
        return expectation(context, subscript, args)
    if name in ("Var", "Cov") and len(values) <= 2:
        return expectation(context, subscript, args, "Var" if len(values) == 1 else "Cov")
    if name == "log" and subscript.op != "nothing" and len(values) == len(args) == 1:
        return make("div", function("ln", *args), function("ln", context(subscript)))
    if name == "mean" and len(args) == 1:
        return overline(context, make("overline", items[0]))
    if name == "softmax" and subscript.op != "nothing":
        return make("entry", function(name, *args), context(subscript))
    if (name == "binom" and len(args) == 3) or (name == "exp" and len(arguments(make("call", *args))) == 2):
        return law(rf"\mathrm{{{name}}}", args) or node  # the density that shares the function's name
    arity = _arity(name, len(args))
    if len(values) != arity or len(args) != arity:
        raise ReadError(f"{name} takes {arity} {'arguments' if arity > 1 else 'argument'}")
    return _DERIVED[name](*args) if name in _DERIVED else function(name, *args)


def _left_off_index(context: MeaningContext, items: Sequence[Node]) -> Node | None:
    """The i of max x_i or max |x_i|, if nothing binds it and x_i is a number."""
    member = items[0].args[0] if items[0].name == "abs" else items[0]
    if len(items) != 1 or member.op != "sub" or member.args[0].op != "sym" or is_bold(member.args[0].name):
        return None
    family, index = member.args
    is_free = index.op == "sym" and index.name in ("i", "j") and index.name not in context.bound
    is_number = context.scope.about(family.name).member_shape in (None, SCALAR)
    return index if is_free and is_number else None


def _arity(name: str, written: int) -> int:
    if name in FUNCTIONS:
        return FUNCTIONS[name].arity
    if name in _ANY_ARITY:
        return written
    return 2 if name == "Corr" else 1


def marked(context: MeaningContext, node: Node) -> Node:
    """Resolve a function that is written as a mark: |x|, n!, a mod b."""
    if node.name == "mod" and "remainders" not in context.scope.usage.topics:
        raise ReadError("mod may take a remainder or mark a congruence")
    if factors := split_product(context, node):
        return make("mul", *map(context, factors))
    usage, members = context.scope.usage, key_of(node.args[0]) or ""
    if (
        node.name == "abs"
        and node.args[0].op == "set"
        and node.args[0].args[0].op == "sym"
        and node.args[0].args[-1].op == "given"
    ):
        index, *conditions = arguments(node.args[0])  # the size of {i : y_i = 1}
        return context(make("sum", ONE, make("tuple", index, make("given", *conditions)), make("nothing")))
    if node.name == "abs" and members in usage.sets and members not in usage.sized:
        return context(make("sum", ONE, relation(usage.sets[members], "in", node.args[0]), make("nothing")))
    return function(node.name, *map(context, node.args))


def function_power(context: MeaningContext, node: Node) -> Node:
    call, power = map(context, node.args)
    if power == num(-1) and call.op == "fn" and call.name in INVERSES:
        return function(INVERSES[call.name], *call.args)
    return make("pow", call, power)


_DERIVED: dict[str, Callable[..., Node]] = {
    "inverse": lambda x: make("pow", x, num(-1)),
    "transpose": lambda x: make("transpose", x),
    "logdet": lambda x: function("log", function("det", x)),
    "coth": lambda x: make("div", ONE, function("tanh", x)),
    "erfc": lambda x: minus(ONE, function("erf", x)),
    "SD": deviation,
    "Corr": correlation,
}
