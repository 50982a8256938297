"""A name before a bracket: a call, or a product."""

from collections.abc import Callable, Sequence

from derive.reading.blocks import ReadError
from derive.reading.definitions import is_square
from derive.reading.facts import SCALAR, Facts, Trait
from derive.reading.functions import FUNCTIONS, INVERSES
from derive.reading.meaning.brackets import listing
from derive.reading.meaning.calculus import slope
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.conventions import correlation, deviation
from derive.reading.meaning.probability import JOINT, expectation, is_probability, law, probability
from derive.reading.meaning.scripts import are_indices, sliced
from derive.reading.meaning.sums import overline
from derive.reading.meaning.symbols import CONDITIONS, IDENTITY, ONES, function_name, indices_in, is_array, name_of
from derive.reading.names import estimated, is_bold, readable, stem
from derive.reading.scope import Scope
from derive.reading.tree import ONE, TWO, Node, Op, arguments, conjunction, function, make, minus, num, relation, sym
from derive.reading.usage import DIFFERENTIALS, key_of

POSTFIX_OPS: tuple[Op, ...] = ("sup", "sub", "prime", "bar", "percent")  # in a(b+c)^2 they belong to the bracket

_FUNCTION_LETTERS = frozenset("f g h p q F G H J L P Q R ell phi psi sigma Phi Gamma".split())
_VALUE_TRAITS: frozenset[Trait] = frozenset({"real", "constant", "integer", "random"})
_ANY_ARITY = ("max", "min", "diag", "norm")


def split_product(context: MeaningContext, node: Node) -> tuple[Node, Node] | None:
    """The two factors of a(b+c)^2 if a is no function; None if the node is no such product."""
    if node.op == "apply":
        head, *items = node.args
        if _is_call(context, head, items, node.name):
            return None
        span = node.span._replace(start=min(head.span.end, node.span.end)) if head.span and node.span else node.span
        if len(items) == 1:
            return head, Node("paren", tuple(items), node.name, span)
        return head, Node("tuple", tuple(items), "()", span)
    is_postfix = node.op in POSTFIX_OPS or (node.op == "call-fn" and node.name.startswith("factorial"))
    factors = split_product(context, node.args[0]) if is_postfix else None
    if not factors:
        return None
    head, base = factors
    span = node.span._replace(start=base.span.start) if base.span and node.span else node.span
    return head, Node(node.op, (base, *node.args[1:]), node.name, span)


def _letter(head: Node) -> str:
    return head.name if head.op == "sym" else _letter(head.args[0])


def _is_power(head: Node) -> bool:
    """Whether a head has a power, as in f^2(x) or f^{-1}(x)."""
    return head.op == "sup" and head.args[1].op != "paren" and not name_of(head)


def _has_term(written: Node, term: Node) -> bool:
    return term in written.args or make("neg", term) in written.args


def _has_identity(written: Node) -> bool:
    """Whether a bracket has the form I - KH, which makes the capital before it a matrix."""
    return written.op == "add" and any(term.name in IDENTITY for term in written.args)


def _is_call(context: MeaningContext, head: Node, items: Sequence[Node], bracket: str) -> bool:
    """Whether `head` is applied to the items in the bracket after it, as opposed to multiplying them."""
    scope, letter = context.scope, _letter(head)
    name, usage = name_of(head) or letter, scope.usage
    if items[0].op in CONDITIONS or items[-1].op == "given":
        return True
    if letter in IDENTITY and head.op == "sub" and head.args[1].name in (*usage.counts, *"nNdp"):
        return False
    if len(items) == 1 and items[0].op == "mul" and name in items[0].free and usage.is_transposed(name):
        return False  # X(X'X)^{-1}
    if _is_power(head):
        return _is_variance(context, head, items, bracket) or _is_power_of_function(scope, head, items)
    if head.op == "prime" and usage.primes_transpose and not scope.definitions.function(letter):
        return False
    if head.op == "sub" and len(items) == 1 and items[0].op == "add" and _has_term(items[0], head):
        return context.choose(False, f"{readable(name)} is called")  # s_j (1 - s_j), with the arguments left off
    if _is_known_function(scope, name, letter):
        may_be_value = name in usage.values and items[0].op == "add" and len(items) == 1
        return not may_be_value or context.choose(
            name not in items[0].free, f"{readable(name)} is called", f"{readable(name)}(...) is a product"
        )
    if len(items) == 1:
        return _takes_one_argument(context, head, items[0], bracket)
    is_entry = are_indices(items) or len(items) == 2 and any(item.name == ":" for item in items)
    return is_entry or not (is_array(head, scope) and scope.is_declared(name))


def _is_variance(context: MeaningContext, head: Node, items: Sequence[Node], bracket: str) -> bool:
    """Whether σ²{Y} is a variance, as regression textbooks write it."""
    if bracket != r"\{" or head != make("sup", sym(r"\sigma"), TWO) or len(items) > 1:
        return False
    return context.choose(key_of(items[0]) is not None, "σ²{Y} is the variance of Y", "σ²{...} is a product")


def _is_power_of_function(scope: Scope, head: Node, items: Sequence[Node]) -> bool:
    letter, usage = _letter(head), scope.usage
    if letter == r"\Phi" and head.args[1] == num(-1) and not scope.definitions.has_value(letter):
        return not (scope.about(letter).shape or usage.is_transposed(letter))  # the quantile function
    is_defined = scope.definitions.function(letter) is not None and letter not in usage.values
    is_defined |= "function" in scope.about(letter).traits
    is_lone = len(items) == 1 and items[0].op == "sym"
    is_usual = letter in usage.called or head.args[1].op == "num" and letter not in usage.values
    return is_defined or is_lone and is_usual or letter.startswith(r"\mathrm")


def _takes_one_argument(context: MeaningContext, head: Node, item: Node, bracket: str) -> bool:
    """Whether a name that is not known to be a function is applied to the one item after it."""
    scope, letter = context.scope, _letter(head)
    name, usage = name_of(head) or letter, scope.usage
    is_word = letter.startswith((r"\mathrm", r"\mathcal", r"\Gamma")) and not scope.definitions.has_value(name)
    if head.op == "prime" or is_word or (name in usage.called and name not in usage.values):
        return True
    if letter == "Y" and item in (num(0), num(1)):
        return True  # a potential outcome
    facts = scope.about(name if scope.is_declared(name) else letter)
    if _is_value(facts) or bracket != "(" or name in context.bound or letter in ONES:
        return False
    return _looks_like_call(context, head, item)


def _is_known_function(scope: Scope, name: str, letter: str) -> bool:
    defined = any(scope.definitions.table.get(known + "()") for known in (name, letter, letter + r"_{\cdot}"))
    return defined or "function" in scope.about(name).traits


def _is_value(facts: Facts) -> bool:
    return bool(facts.shape or facts.member_shape or facts.bounds or facts.choices or facts.traits & _VALUE_TRAITS)


def _looks_like_call(context: MeaningContext, head: Node, item: Node) -> bool:
    """Guess for an undeclared name: it is called if the bracket holds a lone name, or its letter is usual for that."""
    scope, letter = context.scope, _letter(head)
    name = name_of(head) or letter
    lone = (key_of(item) is not None and item.op != "paren") or is_square(item) or bool(name_of(item))
    lone |= item.op == "prime" and item.args[0].op == "sym" and not scope.usage.primes_transpose
    if definition := scope.definitions.find(sym(name)):
        return lone and estimated(name_of(item)) in definition.body.free
    if lone and key_of(head) in scope.usage.functions:
        return True
    if head.op != "sym" and indices_in(context, head.args[1]):
        if scope.definitions.table.get(letter + "_") or key_of(head) in scope.usage.values:
            return False
        if not lone and stem(name) not in ("f", "g", "h"):
            return False
    if lone and name in scope.usage.counts & scope.usage.values and name in ("n", "N"):
        return context.choose(
            item.op == "sym" and len(item.name) == 1, f"{name} is a function", f"{name}(...) is a product"
        )
    if lone:
        return True
    usual = stem(name) in _FUNCTION_LETTERS or name in ("O", "o")
    valued = letter in scope.usage.values or (item.op == "add" and name in item.free)  # as in p(1 - p)
    valued |= stem(name)[0].isupper() and (is_bold(name) or _has_identity(item))
    shown = readable(name)
    return context.choose(usual and not valued, f"{shown} is a function", f"{shown}(...) is a product")


def applied(context: MeaningContext, node: Node) -> Node:
    if node.args[0].name in DIFFERENTIALS and len(node.args) == 2 and "d after a matrix" in context.scope.usage.topics:
        return make("differential", context(node.args[1]))
    if factors := split_product(context, node):
        return make("mul", *map(context, factors))
    head, *items = node.args
    if _is_variance(context, head, items, node.name):
        return make("Var", context(items[0]))
    if head.op == "prime":
        return slope(context.scope, _called(context, head.args[0], items), len(head.name))
    order = head.args[1].args[0].name if head.op == "sup" and head.args[1].op == "paren" else ""
    if order in ("1", "2", "3", "4") and context.scope.definitions.function(name_of(head.args[0])):
        return slope(context.scope, _called(context, head.args[0], items), int(order))
    if not _is_power(head):
        return _called(context, head, items)
    base, power = head.args
    if power.op == "neg":
        return Node("call", tuple(listing(context, items)), name_of(base) + "^{-1}")
    return make("pow", _called(context, base, items), context(power))


def _called(context: MeaningContext, head: Node, items: Sequence[Node]) -> Node:
    scope = context.scope
    if part := len(items) == 2 and sliced(context, head, ",".join(item.name for item in items)):
        return part
    name, extra = function_name(context, head)
    items = _unpacked(scope, name, items)
    known = bool(scope.definitions.table.get(name + "()"))
    if items[0].op in CONDITIONS and (name in (*ONES, *IDENTITY) or stem(name) in ("delta", "Ind")):
        return make("indicator", conjunction([context(item) for item in items]))
    if name in ("p", "q") and len(items) == 1 and _names_a_point(scope, items[0]) and not context.choose(False, JOINT):
        return Node("call", (context(items[0].args[1]),), name)
    if name in ("P", "p", "Q") and is_probability(scope, items, needs_relation=known or name != "P"):
        return probability(context, items)
    if name in ("O", "o", r"\mathcal{O}") and not known:
        return make("order", context(items[0]), name="o" if name == "o" else "O")
    if not known and (
        name == "V" and _takes_a_variable(context, items) or name == "D" and _is_dispersion(scope, items)
    ):
        return make("Var", *listing(context, items))
    args = listing(context, items)
    if not known and (found := law(name, args)):
        is_function = found.op == "law" and found.name == "beta" and context.choose(False, "Beta is the beta function")
        return function("beta", *found.args) if is_function else found
    if extra and args[-1].op == "given":
        args[-1] = args[-1].with_args(*args[-1].args, *extra)
    elif extra:
        args.append(make("given", *extra))
    return Node("call", tuple(args), name)


def _takes_a_variable(context: MeaningContext, items: Sequence[Node]) -> bool:
    """Whether a V is a variance, and not the value V(s) of a state or the variance function V(μ) of a model."""
    scope, first = context.scope, items[0]
    if "probability" not in scope.usage.topics or any(item.op != "given" for item in items[1:]):
        return False
    name = (key_of(first.args[0] if first.op == "prime" else first) or "").rstrip("_")
    is_function = stem(name) in ("s", "S", "mu") and "random" not in scope.about(name).traits and "bar" not in name
    return not is_function or context.choose(False, "V is a variance")


def _is_dispersion(scope: Scope, items: Sequence[Node]) -> bool:
    """Whether D(X) is a variance, as it is in Chinese and Russian texts that also take expectations."""
    variables = items[0].free & {"X", "Y", "Z", r"\xi"}
    return (
        scope.usage.foreign and len(items) == 1 and bool(variables & scope.usage.averaged) and not items[0].has("apply")
    )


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
    if name in ("max", "min") and (index := _left_off_index(context, items)):
        return context(make("max" if name == "max" else "min", items[0], index))
    return _of_its_arguments(context, node)


def _of_its_arguments(context: MeaningContext, node: Node) -> Node:
    name, (subscript, *items) = node.name, node.args
    args = listing(context, items)
    values = [arg for arg in args if arg.op != "given"]
    if name == "P" or (name == "E" and "E is a function" in context.scope.usage.topics):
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
