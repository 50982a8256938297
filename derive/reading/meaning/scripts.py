"""Subscripts, superscripts and primes: index or label, power or transpose."""

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY
from derive.reading.meaning.calculus import derivative_at, evaluated, likely_variable, slope
from derive.reading.meaning.context import Context
from derive.reading.meaning.probability import expectation
from derive.reading.meaning.symbols import CONDITIONS, IDENTITY, ONES, ZEROS, indices_in, is_array, name_of, symbol
from derive.reading.names import light, stem
from derive.reading.tree import ONE, TWO, ZERO, Node, function, make, num, sym
from derive.reading.usage import ALWAYS_INDICES, FROBENIUS, bare, is_transpose_mark, key_of

_EULER = Node("const", name="e")
_RATES = ("gamma", "p", "q", "lambda", "rho")  # letters that are raised to a number of steps T


def subscripted(context: Context, node: Node) -> Node:
    written, script = node.args
    if written.op == "call-fn" and written.name == "norm":
        order = [] if _names_the_space(script) else [context(script)]
        return function("norm", context(written.args[0]), *order)
    if written.op == "angle" and len(written.args) == 2 and _names_the_space(script):
        return context(written)
    is_pair = script.op in ("mul", "tuple") and len(script.args) == 2 and script.free <= ALWAYS_INDICES
    if written.name in IDENTITY and is_pair:
        return function("delta", *script.args)
    if written.op == "angle" and len(written.args) == 1:
        return expectation(context, script, [context(written.args[0])])
    if written.op == "bar" or (written.op == "paren" and script.op == "rel"):
        return evaluated(context, written.args[0], script, None)
    if bare(script).op in CONDITIONS and written.name in (*ONES, *IDENTITY, "1"):
        return make("indicator", context(bare(script)))
    if script.op == "label" and script.name == "+" and written.op == "paren":
        return function("max", context(written), ZERO)
    if _takes_size(context, written):
        return _sized(context, written, script)
    base = context.as_name(written)
    indices = indices_in(context, script, base.name)
    if base.op == "sym":
        labelled = f"{base.name}_{{{node.name}}}"
        if not indices or context.scope.definitions.function(labelled):
            return symbol(context, sym(labelled))
        if base.name == r"\delta" and len(indices) == 2:
            return function("delta", *indices)
        return Node("member", tuple(indices), base.name)
    if not indices:
        raise ReadError(f"the subscript {node.name} is not understood")
    return base.with_args(*base.args, *indices) if base.op == "member" else make("entry", base, *indices)


def _names_the_space(script: Node) -> bool:
    """Whether the subscript of a norm or inner product leaves it the usual one of some space."""
    name = (key_of(script) or script.name).rstrip("_")
    return light(name) in FROBENIUS or name.startswith(r"\mathcal")


def _takes_size(context: Context, written: Node) -> bool:
    """I_n, 1_n and 0_n."""
    if written.op == "num" or written.name in ONES:
        return True
    return written.name in (*IDENTITY, ZEROS) and context.is_free_name(written.name)


def _sized(context: Context, written: Node, script: Node) -> Node:
    sizes = [context(part) for part in (script.args if script.op in ("dot", "tuple", "mul") else (script,))]
    if written.name in IDENTITY:
        return make("eye", sizes[0], sizes[0])
    if "0" in written.name:
        return ZERO
    if "1" not in written.name or len(sizes) > 2:
        raise ReadError("a subscript on a number is not understood")
    return make("ones", sizes[0], sizes[1] if sizes[1:] else ONE)


def raised(context: Context, node: Node) -> Node:
    written, script = node.args
    if _is_evaluation(context, written, script):
        return evaluated(context, written.args[0].args[0], written.args[1], script)
    if _is_counter(context, written, script) and (indices := indices_in(context, script)):
        base = context.as_name(written)
        if base.op in ("sym", "member"):
            return Node("member", (*indices, *base.args), base.name)
    if written.op == "sub" and written.args[0].name == "C" and _is_binomial(context, written.args[1], script):
        top, bottom = context(written.args[1]), context(script)
        is_usual = context.choose(True, "C_n^k is n choose k", "C_k^n is n choose k")
        return function("binom", *((top, bottom) if is_usual else (bottom, top)))
    if script.op == "label" and script.name == "+" and written.op == "paren":
        return function("max", context(written), ZERO)
    if operand := _under_transpose(context, node):
        return make("transpose", operand)
    if script.op == "entrywise":
        return Node("pow", (context(written), context(script.args[0])), "entrywise")
    if script.op == "label":
        return _labelled(context, context.as_name(written), script.name)
    scope = context.scope
    # Where e is an error as well, e^x is still the exponential.
    is_error = scope.definitions.has_value("e") or "e" in scope.usage.equated or "e" in scope.usage.indexed
    euler = written.op == "sym" and written.name == "e" and script.free and is_error
    base = _EULER if euler else context(written)
    return function("exp", context(script)) if base == _EULER else make("pow", base, context(script))


def _is_binomial(context: Context, low: Node, high: Node) -> bool:
    scope = context.scope
    is_free = context.is_free_name("C") and not scope.definitions.table.get("C_") and "C" not in scope.usage.values
    is_count = high.op in ("sym", "add", "num") and not is_transpose_mark(high) and low.op in ("sym", "add", "num")
    return (
        is_free
        and is_count
        and context.choose(high != TWO or low.op == "num", "C_n^k is a binomial coefficient", "C_n^k is a power")
    )


def _is_evaluation(context: Context, written: Node, high: Node) -> bool:
    """F|_a^b and [F]_a^b, but not the square or transpose of an entry [v]_i."""
    if written.op != "sub":
        return False
    inner, low = written.args
    if inner.op != "paren" or inner.name != "[":
        return inner.op == "bar"
    return not (indices_in(context, low) and low.op != "num" and (high == TWO or is_transpose_mark(high)))


def _is_counter(context: Context, written: Node, script: Node) -> bool:
    """x^{(i)} is an index, but a keyboard's e^(t) or x^(n-1) is a power."""
    scope = context.scope
    if not key_of(written):
        return False
    if script.free and script.free <= scope.usage.rounds and not scope.definitions.function(written.name):
        return True
    if script.op != "paren" or script.name not in ("(", "[") or written.name == "e":
        return False
    typed = script.span is not None and script.span.source.text[script.span.start - 1 : script.span.start] == "^"
    return not typed or script.args[0].name in ("i", "j", "t", "l")


def _under_transpose(context: Context, node: Node) -> Node | None:
    """What a superscript transposes, if it does: x^T, x^{(i)T}, A^{-T}."""
    written, script = node.args
    scope = context.scope
    if script.op == "mul" and script.args[0].op == "paren" and is_transpose_mark(script.args[-1]):
        return context(node.with_args(written, script.args[0]))
    if script.op == "label" and script.name.startswith("(") and script.name.endswith(r")\top"):
        index = sym(script.name.removeprefix("(").removesuffix(r")\top"))
        return context(node.with_args(written, Node("paren", (index,), "(")))
    negated_mark = script.op == "neg" and is_transpose_mark(script.args[0])
    if script.name in (r"-\top", "-T") or (negated_mark and is_array(written, scope)):
        return make("pow", context(written), num(-1))
    if is_transpose_mark(script):
        if written == ONE and not scope.is_declared("T"):
            return make("ones", ANY, ONE)
        return None if _is_power_of_t(context, written, script) else context(written)
    if script.name == "t" and "t" not in scope.usage.counts and is_array(written, scope):
        transposes = context.choose("transposes" not in scope.usage.talk, "^t transposes", "^t is a power")
        return context(written) if transposes else None
    return None


def _is_power_of_t(context: Context, written: Node, script: Node) -> bool:
    scope = context.scope
    if script.op != "sym" or script.name != "T" or is_array(written, scope):
        return False
    if not ("T" in scope.usage.values or "T" in scope.usage.counts or scope.is_declared("T")):
        return False
    numbers = all(scope.is_declared(name) or stem(name) in _RATES for name in written.free)
    return context.choose(numbers or written.has("num"), "^T is a power", "^T transposes")


def _labelled(context: Context, base: Node, label: str) -> Node:
    if base.op not in ("sym", "member"):
        raise ReadError(f"the superscript {label} is not understood")
    labelled = Node(base.op, base.args, f"{base.name}^{{{label}}}")
    return symbol(context, labelled) if base.op == "sym" else labelled


def primed(context: Context, node: Node) -> Node:
    """A prime makes a new name, a transpose or a derivative."""
    written, primes, scope = node.args[0], node.name, context.scope
    name = name_of(written)
    if (name and scope.is_declared(name + primes)) or name + primes in context.bound:
        return sym(name + primes)
    if primes == "'" and (scope.usage.primes_transpose or (not name and is_array(written, scope))):
        return make("transpose", context(written))
    base = context(written)
    if base.op == "call":
        return slope(scope, base, len(primes))
    if base.op == "fn" and len(base.args) == 1:
        return derivative_at(scope, base.with_args(sym("#")), sym("#"), base.args[0], len(primes))
    definition = scope.definitions.find(base)
    if base.op in ("sym", "member") and not (definition and definition.body.free):
        return Node(base.op, base.args, base.name + primes)
    variable = likely_variable(scope, definition.body if definition else base)
    return derivative_at(scope, base, variable, variable, len(primes))
