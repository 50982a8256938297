"""Sums and products: what they run over, and how far they reach."""

import itertools
from collections.abc import Sequence

from derive.reading.blocks import ReadError
from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.facts import ANY, SCALAR
from derive.reading.meaning import dots
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.conventions import mean_of
from derive.reading.meaning.operators import lagged
from derive.reading.meaning.ranges import Range, read_range
from derive.reading.meaning.symbols import CONDITIONS, USUAL_INDICES, as_written_in, is_array, name_of
from derive.reading.names import is_bold, light, readable, stem
from derive.reading.scope import Scope
from derive.reading.tree import (
    INFINITY,
    ONE,
    OPTIMA,
    TWO,
    Node,
    Op,
    arguments,
    conjunction,
    free_in,
    make,
    product,
    replace,
    substitute,
    sym,
)
from derive.reading.usage import INDEX_LETTERS

_DATA_LETTERS = frozenset("xyXY")
_BIG_LETTERS: dict[str, Op] = {r"\Sigma": "sum", r"\Pi": "prod"}
_UNWRITTEN = sym("i'")  # the index of a sum that names none


def overline(context: MeaningContext, node: Node) -> Node:
    return mean_of(_with_index(context, node.args[0]), _UNWRITTEN)


def _with_index(context: MeaningContext, written: Node) -> Node:
    """Resolve the body of a sum that names no index, as in the sum of xy, and give each data name one."""
    body = context(written)
    if body.has("member"):
        letters = body.free & INDEX_LETTERS
        letters = (letters - {"n", "m"} - context.bound) or letters
        return substitute(body, {sym(min(letters)): _UNWRITTEN}) if letters else body
    if _has_whole_arrays(body, context.scope):
        raise ReadError("write out the index of this sum or mean")
    data = [name for name in body.free if _is_data(name, context.scope)]
    return substitute(body, {sym(name): Node("member", (_UNWRITTEN,), light(name)) for name in data})


def _has_whole_arrays(body: Node, scope: Scope) -> bool:
    """Whether the body has a matrix product or an entrywise operation, so that its letters cannot be indexed."""
    factors = (arg for node in body.walk() if node.op == "mul" for arg in node.args[:-1] if arg.op == "sym")
    has_matrix = any(ONE not in (scope.about(factor.name).shape or SCALAR) for factor in factors)
    return has_matrix or any(node.op == "hadamard" or node.name == "entrywise" for node in body.walk())


def _is_data(name: str, scope: Scope) -> bool:
    return name in _DATA_LETTERS or name in scope.usage.indexed or scope.about(name).shape not in (None, SCALAR)


def ranged(context: MeaningContext, node: Node) -> Node:
    """Resolve a sum or product sign."""
    written, low, high = node.args
    found = read_range(low, high)
    for name in [name for name in found.ends if name.op in ("sub", "sup") and found.ends[name][1] is not ANY]:
        if not _is_under_a_density(name, written):
            return ranged(context, replace(node, {name: own_variable(name)}))
        found.ends[name] = [ONE, ANY]  # the limits only count its values
    _add_implied_indices(context, found, node)
    is_doubled = low.op == high.op == "nothing" and written.op == node.op
    if is_doubled and len(written.args[1].free & USUAL_INDICES - context.bound) > 1:
        return context(written)  # two signs over one pair of indices
    if ANY in found.ends:
        return _without_index(context, node, found.ends[ANY])
    indices = [_index(context, index) for index in found.ends]
    body = context.binding(indices, written)
    indices = [as_written_in(body, index) for index in indices]
    if found.values:
        return make("add" if node.op == "sum" else "mul", *_at_each_value(context, found, indices, body))
    conditions = [context.binding(indices, condition) for condition in found.conditions]
    body, outside = _split_factors(context, body, indices) if node.op == "prod" else (body, ())
    for index, ends in reversed(list(zip(indices, found.ends.values(), strict=True))):
        if node.op == "sum" and ends[1] is ANY and _runs_over_values(index, body):
            indicators = [make("indicator", condition) for condition in conditions]
            body = make("over", product([*indicators, body]), index, name="sum")
        else:
            limits = [context.binding(indices, end) for end in ends]
            body = make(node.op, body, index, *limits, *([conjunction(conditions)] if conditions else []))
        conditions = []  # they belong to the innermost sum
    return product([body, *outside])


def _add_implied_indices(context: MeaningContext, found: Range, node: Node) -> None:
    """Add to a range the indices that only its conditions name."""
    written, low, high = node.args
    if high.op == "nothing" and (counted := _counted_by_condition(context, found)):
        found.conditions, found.ends = [low], {counted: [ONE, ANY]}
    if found.second and _runs_over_both(context, found.second.name, written):
        found.ends[found.second] = list(next(iter(found.ends.values())))
    if ANY in found.ends and found.conditions:
        letters = free_in(found.conditions) & USUAL_INDICES - context.bound
        if not letters:
            raise ReadError("the range of this sum is not understood")
        found.ends = {sym(min(letters)): found.ends[ANY]}


def _at_each_value(context: MeaningContext, found: Range, indices: Sequence[Node], body: Node) -> list[Node]:
    """The terms, where the indices run over listed values."""
    if found.conditions or any(ends != [ONE, ANY] for ends in found.ends.values()):
        raise ReadError("the range of this sum is not understood")
    points = itertools.product(map(context, found.values), repeat=len(indices))
    return [substitute(body, dict(zip(indices, point, strict=True))) for point in points]


def _split_factors(context: MeaningContext, body: Node, indices: Sequence[Node]) -> tuple[Node, Sequence[Node]]:
    """What a product sign covers, and the factors after it that it does not."""
    if body.op == "dot" and not is_array(body, context.scope):
        apart = _unindexed(body.args, indices)
        is_open = 0 < apart < len(body.args) and _unindexed(_flat_factors(body.with_args(*body.args[:-apart])), indices)
        if is_open and not context.choose(True, "", "the product sign ends at the times sign"):
            return product(body.args[:-apart]), body.args[-apart:]
        body = body.with_args(*_flat_factors(body))
    count = _outer_factors(context, body, indices)
    return (product(body.args[:-count]), body.args[-count:]) if count else (body, ())


def _unindexed(factors: Sequence[Node], indices: Sequence[Node]) -> int:
    """How many of the last factors mention no index."""
    return len(list(itertools.takewhile(lambda factor: factor.free.isdisjoint(free_in(indices)), factors[::-1])))


def _flat_factors(node: Node) -> list[Node]:
    return [part for factor in node.args for part in (factor.args if factor.op == "mul" else (factor,))]


def own_variable(written: Node) -> Node:
    """A plain name for an x_1 or z^{(i)} that a sum, integral or limit binds."""
    return sym(name_of(written) or f"{min(written.args[0].free, default='')}^{{{written.args[-1]!r}}}")


def _is_under_a_density(name: Node, written: Node) -> bool:
    calls = (part for part in written.walk() if part.op in ("apply", "fn") and name in part.walk())
    return any(call.name == "P" or call.op == "apply" and call.args[0].free & DENSITY_LETTERS for call in calls)


def _counted_by_condition(context: MeaningContext, found: Range) -> Node | None:
    """The index i of a sum whose lower limit is a condition such as y_i = 1."""
    if len(found.ends) != 1 or found.conditions:
        return None
    ((name, (first, last)),) = found.ends.items()
    letters = name.args[1].free - context.bound if name.op in ("sub", "sup") else frozenset()
    return sym(min(letters)) if letters and first is not ONE and last is ANY else None


def _scripts(written: Node) -> list[Node]:
    return [part.args[1] for part in written.walk() if part.op in ("sub", "sup")]


def _runs_over_both(context: MeaningContext, second: str, written: Node) -> bool:
    """Whether a sum over i < j runs over j as well."""
    if second in context.bound or second in ("n", "N") or all(second not in s.free for s in _scripts(written)):
        return False
    usual = second not in context.outer
    return context.choose(usual, "the sum is over both indices", "the sum is over its first index only")


def _without_index(context: MeaningContext, node: Node, ends: Sequence[Node]) -> Node:
    written, _, high = node.args
    letters = ({part.name for script in _scripts(written) for part in script.walk()} & USUAL_INDICES) - context.bound
    if high == INFINITY and len(written.free - context.bound) == 1 and not written.has("sub"):
        letters = letters or set(written.free - context.bound)  # a series has to run over its one letter
    if letters:
        index = sym(min(letters))
        return make(node.op, context.binding([index], written), index, *map(context, ends))
    if high.op == "nothing" and is_array(written, context.scope):
        return make(node.op, make("entry", context(written), _UNWRITTEN), _UNWRITTEN, ONE, ANY)
    return make(node.op, _with_index(context, written), _UNWRITTEN, *map(context, ends))


def _index(context: MeaningContext, written: Node) -> Node:
    return sym(written.args[0].name + written.name) if written.op == "prime" else context.as_name(written)


def _outer_factors(context: MeaningContext, body: Node, indices: Sequence[Node]) -> int:
    """How many of the last factors lie outside a product sign, as p(w) does after the product of p(x_i | w)."""
    factors = body.args if body.op in ("mul", "dot") else ()
    if again := [at for at, factor in enumerate(factors) if at and factor.op == "prod" and factor.args[1] in indices]:
        return len(factors) - again[0]  # a second product over the same index starts afresh
    count = _unindexed(factors, indices)
    if not 0 < count < len(factors):
        return 0
    usual = factors[-1].op in ("call", "prod") or body.op == "dot"
    outside = context.choose(
        usual, "the product sign ends at its last indexed factor", "the product sign takes every factor after it"
    )
    return count if outside else 0


def _runs_over_values(index: Node, body: Node) -> bool:
    """Whether a sum with no limits is over the values of a variable, and not over positions."""
    if index.op != "sym":
        return True
    if any(index.name in position.free for part in body.walk() for position in _positions(part)):
        return False
    if index.name not in INDEX_LETTERS or body.has("P"):
        return True
    densities = (part for part in body.walk() if part.op == "call" and stem(part.name) in DENSITY_LETTERS)
    return any(index in arguments(density) for density in densities)


def _positions(node: Node) -> Sequence[Node]:
    if node.op == "entry":
        return node.args[1:]
    return node.args if node.op == "member" else ()


def added(context: MeaningContext, node: Node) -> Node:
    """Resolve a sum of terms. A sum sign in one of them extends over the later terms that use its index."""
    signed = [with_big_letter(context, term) or term for term in node.args]
    node = node.with_args(*_under_a_bar(context, [part for term in signed for part in _apart_from_dots(term)]))
    terms: list[Node] = []
    start = 0
    while start < len(node.args):
        term, end = node.args[start], start + 1
        if indices := _open_indices(term) - context.bound - context.outer:
            users = (at for at in range(end, len(node.args)) if _unbound_letters(node.args[at]) & indices)
            end = max(users, default=start) + 1
            is_bare = start + 1 < end < len(node.args) and not any(part.has("sum") for part in node.args[end:])
            if is_bare and context.choose(False, "a sum without brackets takes every term after it"):
                end = len(node.args)
        terms.append(context(_extend(term, node.args[start + 1 : end]) if end > start + 1 else term))
        start = end
    terms = dots.collapse(terms, "sum")
    return terms[0] if len(terms) == 1 else make("add", *terms)


def _apart_from_dots(term: Node) -> Sequence[Node]:
    """Split a term such as the `... x_n` of x_1 + ... x_n, where a plus sign beside the dots is left out."""
    if term.op != "mul" or [factor.op for factor in term.args].count("dots") != 1:
        return (term,)
    if term.args[0].op == "dots":
        return term.args[0], product(term.args[1:])
    return (product(term.args[:-1]), term.args[-1]) if term.args[-1].op == "dots" else (term,)


def _under_a_bar(context: MeaningContext, terms: list[Node]) -> list[Node]:
    """Extend an evaluation bar over the terms before it in which its variable would otherwise be free."""
    for at, term in enumerate(terms):
        whole = term.args[0] if term.op == "neg" else term
        if not at or whole.op != "sup" or whole.args[0].op != "sub" or (bar := whole.args[0].args[0]).op != "bar":
            continue
        lost = context(bar.args[0]).free - context(whole).free
        count = next((n for n, each in enumerate(terms[at - 1 :: -1]) if lost.isdisjoint(context(each).free)), at)
        if count and context.choose(True, "", "the bar takes only the term before it"):
            last = term.with_args(bar.args[0]) if term.op == "neg" else bar.args[0]
            inner = bar.with_args(make("add", *terms[at - count : at], last))
            return [*terms[: at - count], replace(whole, {bar: inner}), *terms[at + 1 :]]
    return terms


def with_big_letter(context: MeaningContext, node: Node) -> Node | None:
    """Read a capital sigma or pi as a sum or product sign, as in Σ x_i; None in a text about matrices."""
    letters = node.free & _BIG_LETTERS.keys()
    if not letters or context.scope.usage.topics & {"matrices", "transposes"}:
        return None
    factors = [part for factor in (node.args if node.op == "mul" else (node,)) for part in _unapplied(factor)]
    for at, factor in enumerate(factors[:-1]):
        sign, low = factor.args if factor.op == "sub" else (factor, make("nothing"))
        if sign.name not in letters or not context.is_free_name(sign.name):
            continue
        body = product(factors[at + 1 :])
        indices = free_in(_scripts(body)) & USUAL_INDICES - context.bound - context.outer
        is_plain = indices and low.free <= indices and not any(map(is_bold, body.free))
        if is_plain and context.choose(True, "", f"{readable(sign.name)} is a factor"):
            return product([*factors[:at], Node(_BIG_LETTERS[sign.name], (body, low, make("nothing")), span=node.span)])
    return None


def _unapplied(written: Node) -> Sequence[Node]:
    """Split Σ(x - y)^2, which parses as a call, into two factors."""
    if written.op == "apply" and len(written.args) == 2 and written.args[0].free & _BIG_LETTERS.keys():
        return written.args[0], Node("paren", written.args[1:], written.name)
    *front, last = _unapplied(written.args[0]) if written.op == "sup" else (written,)
    return (*front, written.with_args(last, written.args[1])) if front else (written,)


def multiplied(context: MeaningContext, node: Node) -> Node:
    flat = _flat_factors(node)
    if any(part.op == "dots" for part in flat):
        return product(dots.collapse(dots.grouped([context(factor) for factor in flat]), "prod"))
    factors, scope = [context(factor) for factor in node.args], context.scope
    factors = [make("indicator", factor) if factor.op in CONDITIONS else factor for factor in factors]  # 1(x > 0)
    factors = [
        each
        for each, after in zip(factors, [*factors[1:], ONE], strict=True)
        if each.op != "ones" or after.op != "indicator"
    ]
    if shifted := lagged(context, factors):
        return shifted
    if factors[:2] == [TWO, sym(r"\pi")] and (r"\pi" in scope.usage.indexed or scope.is_distant(r"\pi")):
        factors[1] = Node("const", name="pi")  # 2 pi, among mixing weights pi_k
    return factors[0] if len(factors) == 1 else make(node.op, *factors)


def _open_indices(term: Node) -> set[str]:
    """The indices of the sum signs whose bodies reach to the end of a term."""
    if term.op in ("neg", "mul", "dot"):
        return _open_indices(term.args[-1])
    return _indices_of(term) | _open_indices(term.args[0]) if term.op == "sum" else set()


def _indices_of(written: Node) -> set[str]:
    return {index.name for index in read_range(*written.args[1:]).ends if index.op == "sym"}


def _unbound_letters(node: Node) -> set[str]:
    """The letters in a written term that no sum in it binds."""
    if node.op == "sym":
        return {node.name}
    names = {name for arg in node.args for name in _unbound_letters(arg)}
    if node.op in ("sum", "prod"):
        return names - (_indices_of(node) or USUAL_INDICES)
    return names - _unbound_letters(node.args[1]) if node.op in (*OPTIMA, "integral") else names


def _extend(term: Node, later: Sequence[Node]) -> Node:
    if term.op != "sum":
        return term.with_args(*term.args[:-1], _extend(term.args[-1], later))
    body = term.args[0]
    return term.with_args(Node("add", (body, *later), span=body.span), *term.args[1:])
