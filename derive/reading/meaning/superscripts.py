"""What a superscript or a prime means: a power, a transpose, an index, a label or a derivative."""

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY
from derive.reading.meaning.calculus import derivative_at, evaluated, likely_variable, slope
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.heads import held_in_label
from derive.reading.meaning.subscripts import positive_part
from derive.reading.meaning.symbols import indices_in, is_array, name_of, symbol
from derive.reading.names import stem
from derive.reading.tree import ONE, TWO, ZERO, Node, free_in, function, make, num, sym
from derive.reading.usage import ALWAYS_INDICES, INDEX_LETTERS, bare, counter_in, is_transpose_mark, key_of

_BRACKETED_POWER = "a bracketed superscript is a power"
_EULER = Node("const", name="e")
_DATA_LETTERS = frozenset("a b d g h r s t u v w x y z W theta delta mu".split())
_ENTRIES = frozenset("ijklmn")
_LABEL_LETTERS = frozenset("ABCEFGIOPQRSUVW")
_RATES = ("gamma", "p", "q", "lambda", "rho")  # letters that are raised to a number of steps T


def raised(context: MeaningContext, node: Node) -> Node:
    """The first reading of a superscript that applies. A power is the last."""
    written, script = node.args
    for rule in (_upper_limit, _entry_of_raised, _kronecker, _transition, _upper_index, _binomial, positive_part):
        if found := rule(context, written, script):
            return found
    if operand := _under_transpose(context, node):
        return make("transpose", operand)
    if script.op == "entrywise":
        return Node("pow", (context(written), context(script.args[0])), "entrywise")
    if script.name in ("+", r"\dagger") and _is_pseudo_inverse(context, node):
        return _pseudo_inverse(context, context(written))
    if _is_treatment(context, written, script):
        return _labelled(context, context.as_name(written), script.args[1].name if script.args else script.name)
    if _is_bracketed_label(context, written, script):
        return _labelled(context, context.as_name(written), script.args[0].name)
    if script.op == "label" or _is_label(context, written, script):
        return _labelled(context, context.as_name(written), script.name)
    return _power(context, written, script)


def _upper_limit(context: MeaningContext, written: Node, script: Node) -> Node | None:
    """The list (x_i)_{i=1}^n, or the evaluation [F]_a^b."""
    if index := _listed_over(written):
        entries = context.binding([index], written.args[0].args[0])
        return make("tuple", make("stack", entries, index, ONE, context(script)))
    if _is_evaluation(context, written, script):
        return evaluated(context, written.args[0].args[0], written.args[1], script)
    return None


def _upper_index(context: MeaningContext, written: Node, script: Node) -> Node | None:
    """The member x^{(i)} or x^k of a family."""
    if _is_bare_index(context, written, script):
        indices: list[Node] | None = [context.as_name(script)]
    else:
        is_bracketed = _is_bracketed_index(context, written, script)
        indices = (indices_in(context, script) or _other_counter(context, script)) if is_bracketed else None
    if not indices or (base := context.as_name(written)).op not in ("sym", "member"):
        return None
    is_entry = base.op == "member" and base.name in context.scope.usage.lower  # x_i^{(j)}, beside a vector x_i
    is_entry = is_entry and context.choose(True, "", "the lower index picks the entry")
    return Node("member", (*base.args, *indices) if is_entry else (*indices, *base.args), base.name)


def _other_counter(context: MeaningContext, script: Node) -> list[Node] | None:
    """The τ of w^{(τ)} or w^{(τ+1)}, which counts steps though it is no usual index."""
    step = bare(script)
    letter = step.args[0] if step.op == "add" and not free_in(step.args[1:]) else step
    is_counter = (
        letter.op == "sym"
        and letter.name in (r"\tau", r"\ell", "r", "s")
        and not context.scope.about(letter.name).bounds
    )
    return [context.as_name(step)] if is_counter and context.choose(True, "", _BRACKETED_POWER) else None


def _kronecker(context: MeaningContext, written: Node, script: Node) -> Node | None:
    """The δ^i_j whose two scripts are indices. In backpropagation δ^l_j is the error in layer l."""
    if written.op != "sub" or written.args[0].name != r"\delta" or not {written.args[1].name, script.name} <= {*"ijk"}:
        return None
    is_free = not context.scope.definitions.table.get(r"\delta_") and r"\delta" not in context.scope.usage.heads
    return function("delta", script, written.args[1]) if is_free and context.choose(True, "", "δ is a name") else None


def _transition(context: MeaningContext, written: Node, script: Node) -> Node | None:
    """A name such as P_{ss'}^a, whose superscript is an action and no power, as a function of its three letters."""
    if written.op != "sub" or script.op != "sym" or not script.name.islower() or written.args[0].op != "sym":
        return None
    name, low = written.args[0].name, written.args[1]
    states = low.args if low.op in ("mul", "tuple") else (low,)
    has_next = len(states) == 2 and states[1] == make("prime", states[0], name="'")
    is_set_apart = name.startswith(r"\mathcal") and all(state.op == "sym" for state in states)
    if script.name in INDEX_LETTERS or not (has_next and stem(name).isupper() or is_set_apart):
        return None
    letters = [sym(each.args[0].name + "'") if each.op == "prime" else each for each in (*states, script)]
    return Node("call", tuple(letters), rf"{name}_{{\cdot}}^{{\cdot}}")


def _binomial(context: MeaningContext, written: Node, script: Node) -> Node | None:
    if (
        written.op != "sub"
        or written.args[0].name not in ("C", r"\mathrm{C}")
        or not _is_binomial(context, written.args[1], script)
    ):
        return None
    top, bottom = context(written.args[1]), context(script)
    is_usual = context.choose(True, "C_n^k is n choose k", "C_k^n is n choose k")
    return function("binom", *((top, bottom) if is_usual else (bottom, top)))


def _power(context: MeaningContext, written: Node, script: Node) -> Node:
    """A power, or the exponential. e^x is that even in a text where e also names an error."""
    scope = context.scope
    names_error = scope.definitions.has_value("e") or "e" in scope.usage.equated or "e" in scope.usage.indexed
    is_euler = written.op == "sym" and written.name == "e" and script.free and names_error
    base = _EULER if is_euler else context(written)
    return function("exp", context(script)) if base == _EULER else make("pow", base, context(script))


def _listed_over(written: Node) -> Node | None:
    """The index i of (x_i)_{i=1}, if the node has that form."""
    if written.op != "sub" or written.args[0].op != "paren" or written.args[1].op != "rel":
        return None
    body, (index, start) = written.args[0], written.args[1].args
    is_index = any(node.op in ("sub", "sup") and bare(node.args[1]) == index for node in body.walk())
    return index if is_index and start == ONE and index.name in INDEX_LETTERS else None


def _entry_of_raised(context: MeaningContext, written: Node, script: Node) -> Node | None:
    """Read A^T_{ij} and A^{-1}_{ij} as entries of the transpose and of the inverse."""
    is_inverse = script == num(-1)
    if written.op != "sub" or not (is_inverse or is_transpose_mark(script)):
        return None
    base, low = written.args
    if low.op not in ("mul", "tuple") or len(low.args) != 2 or any(part.name not in _ENTRIES for part in low.args):
        return None
    if base.op != "paren" and not (base.op == "sym" and stem(base.name)[0].isupper()):
        return None
    is_first = bool(script.span and low.span and script.span.start < low.span.start)
    is_usual = is_first or not is_inverse and not low.free.isdisjoint(context.bound)
    is_sure = is_first and not is_inverse
    if not (
        is_sure or context.choose(is_usual, "the subscript picks an entry of the result", "the subscript comes first")
    ):
        return None
    if not is_inverse and base.op == "sym":
        return Node("member", low.args[::-1], base.name)
    return make(
        "entry", make("pow", context(base), script) if is_inverse else make("transpose", context(base)), *low.args
    )


def _is_label(context: MeaningContext, written: Node, script: Node) -> bool:
    """Whether a capital superscript is part of the name: the S of w^S if S occurs nowhere else, or the Q of W^Q."""
    if script.op != "sym" or script.name not in _LABEL_LETTERS or not key_of(written) or written.op == "paren":
        return False
    scope, letter = context.scope, script.name
    if written.name == "e" or letter in scope.usage.counts:
        return False
    return (_is_only_raised(context, letter) or stem(written.name) == "W") and context.choose(
        True, "", "a capital as a superscript is a power"
    )


def _is_bracketed_label(context: MeaningContext, written: Node, script: Node) -> bool:
    """Whether a superscript is the (old) of w^{(old)}, or a lone letter such as (a) that has no value."""
    if script.op != "paren" or not key_of(written) or written.name == "e":
        return False
    inner = script.args[0]
    is_letter = script.name == "(" and inner.op == "sym" and len(inner.name) == 1
    return inner.name.startswith(r"\mathrm") or is_letter and not _is_typed(script) and context.is_free_name(inner.name)


def _is_typed(script: Node) -> bool:
    """Whether a bracket follows the caret at once, as a keyboard's x^(a) does."""
    return script.span is not None and script.span.source.text[script.span.start - 1 : script.span.start] == "^"


def _is_treatment(context: MeaningContext, written: Node, script: Node) -> bool:
    """Whether a superscript says which potential outcome is meant, as in Y^1 and Y^{a=0}."""
    if script.op == "rel" and script.name == "=":
        return bool(key_of(written)) and script.args[1].op in ("num", "sym")
    is_outcome = stem(key_of(written) or "a").isupper() and "treatments" in context.scope.usage.topics
    return is_outcome and script in (ZERO, ONE)


def _is_pseudo_inverse(context: MeaningContext, node: Node) -> bool:
    is_defined = context.scope.definitions.has_value(name_of(node))
    return "pseudo-inverse" in context.scope.usage.topics and not is_defined and is_array(node.args[0], context.scope)


def _pseudo_inverse(context: MeaningContext, matrix: Node) -> Node:
    """The formula for the pseudo-inverse of a matrix of full rank."""
    turned = make("transpose", matrix)
    if context.choose(False, "the pseudo-inverse is that of a wide matrix"):
        return make("mul", turned, make("pow", make("mul", matrix, turned), num(-1)))
    return make("mul", make("pow", make("mul", turned, matrix), num(-1)), turned)


def _is_bare_index(context: MeaningContext, written: Node, script: Node) -> bool:
    """Whether the k of x^k is an index. It is if the section uses x^k, or another name with ^k, as a vector."""
    usage, name = context.scope.usage, (key_of(written) or "").rstrip("_")
    if not name:
        return False
    if name in usage.counted:
        is_index = bool(counter_in(script)) or script in (ZERO, ONE)
    else:
        counters = usage.counters | ({"i", "j"} if usage.counters & {"i", "j"} else set())
        is_index = counter_in(script) in counters and stem(name) in _DATA_LETTERS
    is_index |= written.op == "sub" and name in usage.lower and script.name in ALWAYS_INDICES
    return is_index and context.choose(True, "", "a letter as a superscript is no index")


def _is_binomial(context: MeaningContext, low: Node, high: Node) -> bool:
    scope = context.scope
    is_free = context.is_free_name("C") and not scope.definitions.table.get("C_") and "C" not in scope.usage.values
    is_count = high.op in ("sym", "add", "num") and not is_transpose_mark(high) and low.op in ("sym", "add", "num")
    return (
        is_free
        and is_count
        and context.choose(high != TWO or low.op == "num", "C_n^k is a binomial coefficient", "C_n^k is a power")
    )


def _is_evaluation(context: MeaningContext, written: Node, high: Node) -> bool:
    """Whether the scripts are the limits of F|_a^b or [F]_a^b, and not the square or transpose of an entry [v]_i."""
    if written.op != "sub":
        return False
    inner, low = written.args
    if inner.op != "paren" or inner.name != "[":
        return inner.op == "bar" or inner.op == "paren" and low == ZERO
    return not (indices_in(context, low) and low.op != "num" and (high == TWO or is_transpose_mark(high)))


def _is_bracketed_index(context: MeaningContext, written: Node, script: Node) -> bool:
    """Whether a superscript is an index as in x^{(i)}, and not a keyboard's power as in e^(t) or x^(n-1)."""
    scope = context.scope
    if not key_of(written):
        return False
    if script.free and script.free <= scope.usage.iteration_letters and not scope.definitions.function(written.name):
        return True
    if script.op != "paren" or script.name not in ("(", "[") or written.name == "e":
        return False
    if _is_typed(script):
        return script.args[0].name in ("i", "j", "t", "l")
    may_be_power = (
        bool(script.free) and script.free <= {*"nkm"} and not is_array(written, scope) and written.op == "sym"
    )
    return not may_be_power or context.choose(
        len(script.free) == 1, "a bracketed superscript is an index", _BRACKETED_POWER
    )


def _under_transpose(context: MeaningContext, node: Node) -> Node | None:
    """The operand of the transpose in x^T or A^{-T}; None if the superscript is no transpose."""
    written, script = node.args
    scope = context.scope
    negated_mark = script.op == "neg" and is_transpose_mark(script.args[0])
    if script.name in (r"-\top", "-T") or negated_mark and (is_array(written, scope) or _is_capital(written)):
        return make("pow", context(written), num(-1))
    if is_transpose_mark(script):
        if written == ONE and not scope.is_declared("T"):
            return make("ones", ANY, ONE)
        return None if _is_power_of_t(context, written, script) else context(written)
    may_be_vector = "t before a vector" in scope.usage.topics and _is_only_raised(context, "t") and written.name != "e"
    if script.name == "t" and "t" not in scope.usage.counts and (may_be_vector or is_array(written, scope)):
        is_usual = "transposes" not in scope.usage.topics and not all(map(scope.is_distant, written.free))
        is_usual = is_usual and is_array(written, scope)
        transposes = context.choose(is_usual, "^t transposes", "^t is a power")
        return context(written) if transposes else None
    if script.name == r"\tau" and _is_only_raised(context, script.name) and is_array(written, scope):
        return (
            context(written)
            if context.choose("transposes" not in scope.usage.topics, "^τ transposes", "^τ is a power")
            else None
        )
    if (
        script.name == "H"
        and _is_only_raised(context, script.name)
        and bare(written) is not written
        and is_array(written, scope)
    ):
        raise ReadError("a conjugate transpose is not understood")
    return None


def _is_only_raised(context: MeaningContext, letter: str) -> bool:
    """Whether the section has a letter nowhere but in superscripts."""
    usage = context.scope.usage
    return usage.mentions[letter] == usage.raised[letter] and context.is_free_name(letter)


def _is_capital(written: Node) -> bool:
    return stem(key_of(written) or "a")[0].isupper()


def _is_power_of_t(context: MeaningContext, written: Node, script: Node) -> bool:
    scope = context.scope
    if script.op != "sym" or script.name != "T" or is_array(written, scope):
        return False
    if not ("T" in scope.usage.values or "T" in scope.usage.counts or scope.is_declared("T")):
        return False
    numbers = all(scope.is_declared(name) or stem(name) in _RATES for name in written.free)
    return context.choose(numbers or written.has("num"), "^T is a power", "^T transposes")


def _labelled(context: MeaningContext, base: Node, label: str) -> Node:
    if base.op not in ("sym", "member"):
        raise ReadError(f"the superscript {label} is not understood")
    labelled = Node(base.op, base.args, f"{base.name}^{{{label}}}")
    if held := held_in_label(context, label):
        return Node("call", (*base.args, *held), labelled.name)
    return symbol(context, labelled) if base.op == "sym" else labelled


def primed(context: MeaningContext, node: Node) -> Node:
    """Resolve a prime as part of a name, a transpose or a derivative."""
    written, primes, scope = node.args[0], node.name, context.scope
    name = name_of(written)
    if (name and scope.is_declared(name + primes)) or name + primes in context.bound:
        return sym(name + primes)
    if primes == "'" and (scope.usage.primes_transpose or (not name and is_array(written, scope))):
        return make("transpose", context(written))
    base = context(written)
    is_compound = base.op in ("call", "fn") and base.args[0].op not in ("sym", "member") and bool(base.args[0].free)
    if is_compound and (written.op == "paren" or context.choose(False, "the prime takes the whole expression")):
        variable = likely_variable(scope, base.args[0])
        return derivative_at(scope, base, variable, variable, len(primes))
    if base.op == "call":
        return slope(scope, base, len(primes))
    if base.op == "fn" and len(base.args) == 1:
        return derivative_at(scope, base.with_args(sym("#")), sym("#"), base.args[0], len(primes))
    definition = scope.definitions.find(base)
    if base.op == "num":
        return ZERO
    has_variable = definition and (
        len(definition.body.free) == 1 or not definition.body.has("member", "stack", "opaque")
    )
    if base.op in ("sym", "member") and not (definition and definition.body.free and has_variable):
        return Node(base.op, base.args, base.name + primes)
    variable = likely_variable(scope, definition.body if definition else base)
    return derivative_at(scope, base, variable, variable, len(primes))
