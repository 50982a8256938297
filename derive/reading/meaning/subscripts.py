"""What a subscript means: an index, a label, a slice or a size."""

import re
from collections.abc import Sequence

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY
from derive.reading.meaning.calculus import evaluated
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.operators import pointwise
from derive.reading.meaning.probability import expectation
from derive.reading.meaning.symbols import CONDITIONS, IDENTITY, ONES, ZEROS, indices_in, is_array, name_of, symbol
from derive.reading.names import bold, is_bold, light, stem, under
from derive.reading.tree import ONE, ZERO, Node, function, make, num, sym
from derive.reading.usage import ALWAYS_INDICES, FROBENIUS, INDEX_LETTERS, bare, is_transpose_mark, key_of

ONE_WEIGHT = "a letter means the same in bold and in light type"

_INDICATORS = ONES | IDENTITY | {"1"}
_SIZE_LETTERS = frozenset("dhklmnpqrstvDGHJKLMNPQRTV")
_FEATURE_LETTERS = ("phi", "psi", "Phi", "f", "g", "h")
_ALL = r"(?::|\\cdot|\\bullet|\*|\.)"
_SLICE = re.compile(rf"(?P<row>[a-z1-9]),?{_ALL}|{_ALL},?(?P<column>[a-z1-9])")
_LEBESGUE = ("L", "l", r"\ell")  # a space whose own script is the order of its norm
_EVENT_LETTERS = frozenset("ABCEF")


def subscripted(context: MeaningContext, node: Node) -> Node:
    written, script = node.args
    return (
        _subscript_on_brackets(context, written, script)
        or _subscript_on_constant(context, written, script)
        or _index_or_label(context, node)
    )


def _subscript_on_brackets(context: MeaningContext, written: Node, script: Node) -> Node | None:
    """A norm's order, an inner product's space, an expectation's measure, a point of evaluation or a positive part."""
    is_order = script.name in ("1", "2", "p", "inf", *FROBENIUS)
    if written.op == "call-fn" and (written.name == "norm" or written.name == "abs" and is_order):
        is_lebesgue = script.op in ("sub", "sup") and script.args[0].name in _LEBESGUE
        order = [context(script.args[1])] if is_lebesgue else [] if _names_the_space(script) else [context(script)]
        return function("norm", context(written.args[0]), *order)
    if written.op == "angle" and len(written.args) == 2 and _names_the_space(script):
        return context(written)
    if written.op == "angle" and len(written.args) == 1:
        return expectation(context, script, [context(written.args[0])])
    if written.op == "bar" or (written.op == "paren" and script.op == "rel"):
        return evaluated(context, written.args[0], script, None)
    return positive_part(context, written, script)


def positive_part(context: MeaningContext, written: Node, script: Node) -> Node | None:
    is_marked = script.op == "label" and script.name == "+" and written.op == "paren"
    return function("max", context(written), ZERO) if is_marked else None


def _subscript_on_constant(context: MeaningContext, written: Node, script: Node) -> Node | None:
    """An entry of the identity, an indicator, or the size of I, 1 or 0."""
    is_pair = script.op in ("mul", "tuple") and len(script.args) == 2 and script.free <= ALWAYS_INDICES
    if written.name in IDENTITY and is_pair:
        return function("delta", *script.args)
    if written.name in (*_INDICATORS, r"\chi", r"\delta", r"\mathcal{I}") and bare(script).op in CONDITIONS:
        return make("indicator", context(bare(script)))
    if written.name in _INDICATORS and script.op == "sym" and script.name in _EVENT_LETTERS:
        return make("indicator", script)
    return _sized(context, written, script) if _takes_size(context, written, script) else None


def _index_or_label(context: MeaningContext, node: Node) -> Node:
    base, script = context.as_name(node.args[0]), node.args[1]
    if script.op == "dot" and node.name.count(r"\times") == 1 and _may_be_size(context, script) and base.name != "J":
        return base  # its shape is noted under it
    if script.op in ("label", "dots") and (part := sliced(context, base, node.name) or _dotted(base, node.name)):
        return part
    if ranked := _order_statistic(context, base, script):
        return ranked
    indices = indices_in(context, script, base.name)
    if base.op == "sym":
        labelled = f"{base.name}_{{{node.name}}}"
        if not indices and _picks_from_family(context, base.name, script, labelled):
            indices = [context.as_name(script)]
        if not indices or context.scope.definitions.function(labelled):
            return _moving_label(context, labelled, script) or symbol(context, sym(labelled))
        if base.name == r"\delta" and len(indices) == 2:
            return function("delta", *indices)
        return Node("member", tuple(indices), _in_one_weight(context, base.name))
    if not indices:
        raise ReadError(f"the subscript {node.name} is not understood")
    return base.with_args(*base.args, *indices) if base.op == "member" else make("entry", base, *indices)


def _picks_from_family(context: MeaningContext, family: str, script: Node, labelled: str) -> bool:
    """Whether the s_{y_i} or u_o of a softmax is one of the members that the text also indexes."""
    scope = context.scope
    if script.op == "sup" and script.args[1].name == "*":  # the true class y^*, or the best k^*
        may_pick = script.args[0].name in (*INDEX_LETTERS, "c", "y")
    elif script.op in ("sub", "sup"):
        may_pick = script.args[0].name == "y" and bare(script.args[1]).name in ALWAYS_INDICES
        may_pick &= not scope.is_declared("y") or "integer" in scope.about("y").traits
    else:  # as an index it would be a whole number, so it must have no other use
        may_pick = script.op == "sym" and len(script.name) == 1 and script.name.islower()
        may_pick &= script.name not in scope.usage.values and not scope.is_declared(script.name)
    is_open = may_pick and not scope.definitions.has_value(labelled) and _is_indexed(context, family)
    return is_open and context.choose(False, "a class as a subscript is an index")


def _is_indexed(context: MeaningContext, family: str) -> bool:
    """Whether a name has an index letter, or the index of some sum, anywhere in the section."""
    usage = context.scope.usage
    return family in usage.indexed or any(f"{family}_{index}" in usage.mentions for index in usage.indices)


def _in_one_weight(context: MeaningContext, family: str) -> str:
    """The name of a family, which may be short for the bold one that the text also indexes."""
    is_twin = not is_bold(family) and _is_indexed(context, bold(family))
    return bold(family) if is_twin and context.choose(False, ONE_WEIGHT) else family


def _names_the_space(script: Node) -> bool:
    """Whether the subscript of a norm or inner product only names a space, and so can be ignored."""
    name = (key_of(script) or script.name).rstrip("_")
    is_real = script.op == "sup" and script.args[0].name == r"\mathbb{R}"
    return (
        is_real or light(name) in FROBENIUS or name.startswith(r"\mathcal") or name in _LEBESGUE and bool(script.args)
    )


def sliced(context: MeaningContext, base: Node, label: str) -> Node | None:
    """Resolve a row A_{i,:} or a column A_{:,j}; None if the label is none, or its dot marks a sum as in ANOVA."""
    found, scope = _SLICE.fullmatch(label), context.scope
    if not found or base.op != "sym" or scope.definitions.has_value(f"{base.name}_{{{label}}}"):
        return None
    if ":" not in label and (under("bar", base.name) or not is_array(base, scope)):
        return None
    fixed, running = found["row"] or found["column"], sym("j'")
    index = num(int(fixed)) if fixed.isdigit() else sym(fixed)
    entry = Node("member", (index, running) if found["row"] else (running, index), base.name)
    column = make("stack", entry, running, ONE, ANY)
    is_row = found["row"] and context.choose(True, "", "a row of a matrix is written as a column")
    return make("transpose", column) if is_row else column


def _moving_label(context: MeaningContext, name: str, script: Node) -> Node | None:
    """A name such as x_{t|t-1} or P_{ss'} within a sum over t or s', as some function of that index."""
    letters = {part.args[0].name + part.name if part.op == "prime" else part.name for part in script.walk()}
    moving = sorted(letters & context.bound - {""})
    is_run = ":" in name  # x_{1:t} is a variable of a density
    if not moving or is_run or context.scope.definitions.has_value(name) or context.scope.definitions.function(name):
        return None
    return Node("call", tuple(map(sym, moving)), name)


def _order_statistic(context: MeaningContext, base: Node, script: Node) -> Node | None:
    """Resolve X_(1) and X_(n) as the least and greatest of a random sample."""
    facts = context.scope.about(base.name)
    if (script.op, script.name) != ("paren", "(") or base.op != "sym":
        return None
    rank, index = context.as_name(script.args[0]), sym("i'")
    length = facts.length or context.scope.usage.lengths.get(base.name)
    is_sample = facts.length and "random" in facts.traits
    if not length or not (
        is_sample or rank in (ONE, length) and context.choose(False, "x_(1) is the least of the x_i")
    ):
        return None
    if rank not in (ONE, length):
        raise ReadError("an order statistic between the least and the greatest is not understood")
    sample = make("stack", Node("member", (index,), base.name), index, ONE, length)
    return function("min" if rank == ONE else "max", sample)


def _dotted(base: Node, label: str) -> Node | None:
    """Resolve a total or mean in which a dot stands for an index, as y_{i.} does. It is a family of its own."""
    places = re.sub(r"\\cdot|\\dots|\+", lambda dot: ".." if "dots" in dot[0] else ".", label).replace(",", "")
    if base.op != "sym" or "." not in places or not re.fullmatch(r"[.ijkt]{2,3}", places):
        return None
    name = f"{base.name}^{{{re.sub('[a-z]', '*', places)}}}"
    indices = tuple(sym(letter) for letter in places if letter != ".")
    return Node("member", indices, name) if indices else sym(f"{base.name}_{{{places}}}")


def are_indices(items: Sequence[Node]) -> bool:
    """Whether the items are two index letters, as in A(i, j) or A(k, r)."""
    are_letters = all(item.op == "sym" and len(item.name) == 1 and item.name.islower() for item in items)
    return len(items) == 2 and are_letters and any(item.name in ALWAYS_INDICES for item in items)


def with_scripted_brackets(context: MeaningContext, factors: list[Node]) -> list[Node]:
    """Join a bracket to the factor before it, where it is the argument in f^T(x), or the index in (Ax)[i]."""
    joined = factors[:1]
    for factor in factors[1:]:
        last, inner = joined[-1], factor.args[0] if factor.op == "paren" else ZERO
        if factor.name == "[" and inner.op == "sym" and inner.name in ALWAYS_INDICES and last.op in ("sym", "paren"):
            joined[-1] = Node("sub", (last, inner), inner.name, last.span)
        elif factor.name == "(" and (call := pointwise(context, last, inner)):
            joined[-1] = call
        elif factor.name == "(" and _is_transposed_call(context, last, inner):
            call = Node("call", (inner,), last.args[0].name, last.span)
            joined[-1] = last.with_args(call, last.args[1])
        else:
            joined.append(factor)
    return joined


def _is_transposed_call(context: MeaningContext, head: Node, item: Node) -> bool:
    is_lone = key_of(item.args[0] if item.op == "prime" else item) or name_of(item)
    if head.op != "sup" or not is_transpose_mark(head.args[1]) or not is_lone or head.args[0].op != "sym":
        return False
    name = head.args[0].name
    return name in context.scope.usage.called or stem(name) in _FEATURE_LETTERS


def _takes_size(context: MeaningContext, written: Node, script: Node) -> bool:
    """Whether a subscript is a size, as in I_n, 1_n and 0_n, and not part of a name, as in I_j and I_A."""
    if written.op == "num" or written.name in ONES:
        return True
    if written.name not in (*IDENTITY, ZEROS) or not context.is_free_name(written.name):
        return False
    if written.name == ZEROS:
        return True
    if not _may_be_size(context, script):
        return False
    is_listed = any(f"{written.name}_{index}" in context.scope.usage.mentions for index in "1ij")
    is_listed |= f"{written.name}_" in context.scope.usage.equated
    is_usual = not is_listed or is_bold(written.name) or "transposes" in context.scope.usage.topics
    return context.choose(is_usual, "I with a subscript is an identity matrix", "I with a subscript is a name")


def _may_be_size(context: MeaningContext, script: Node) -> bool:
    if script.op == "sym":
        is_count = script.name in _SIZE_LETTERS or script.name in context.scope.usage.counts
        return is_count and script.name not in ("i", "j", *context.bound)
    if script.op == "sub":
        return script.args[0].name in _SIZE_LETTERS
    if script.op in ("add", "neg", "dot", "mul", "paren") or script.op == "tuple" and not script.name:
        return all(_may_be_size(context, part) for part in script.args)
    return script.op == "num" and script != ZERO or script.op == "call-fn" and script.name == "abs"


def _sized(context: MeaningContext, written: Node, script: Node) -> Node:
    if "1" in written.name and not _may_be_size(context, script):
        raise ReadError("a subscript on a number is not understood")
    sizes = [context(part) for part in (script.args if script.op in ("dot", "tuple", "mul") else (script,))]
    if written.name in IDENTITY:
        return make("eye", sizes[0], sizes[0])
    if "0" in written.name:
        return ZERO
    if "1" not in written.name or len(sizes) > 2:
        raise ReadError("a subscript on a number is not understood")
    return make("ones", sizes[0], sizes[1] if sizes[1:] else ONE)
