"""The general term of a list with dots, where the written terms are alike in value but not in form.

A guess is made from the last term, and kept only if it gives the terms before the dots at a sample point.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from zlib import crc32

from derive.reading.tree import INFINITY, ONE, Node, free_in, fresh, literal, make, num, substitute, sym

_LABELLED = re.compile(r"(.+)_\{(\d|[A-Za-z])\}")
_ENDS = frozenset("nNTL")  # a list that starts at one of these runs down
_STARTS = range(12)


@dataclass(frozen=True)
class Run:
    """A general term and its range. It replaces the dots, the `count` terms before them, and any one term after."""

    body: Node
    index: Node
    low: Node
    high: Node
    count: int


def run_up_to(before: Sequence[Node], last: Node) -> Run | None:
    """Find the run that ends in `last`, as in n (n - 1) ... (n - k + 1), by trying each of its letters as the index."""
    terms, last = [_indexed(term) for term in before], _indexed(last)
    index = fresh("i", {part.name for tree in (*terms, last) for part in tree.walk()})
    places = [arg for part in terms[-1].walk() if part.op in ("member", "given") for arg in part.args if arg.free]
    starts = [*map(num, _STARTS), *(_shifted(place, by) for place in places for by in (0, 1, -1))]
    for letter in sorted(last.free, key=lambda name: (name in terms[-1].free, name)):
        body = substitute(last, {sym(letter): index})
        fitting = [start for start in starts if _is_term(terms[-1], body, index, start)] if body != last else []
        if not fitting or fitting[0].free & {letter, *_ENDS} or len(fitting) > 3:
            continue
        low, count = fitting[0], 1
        while count < len(terms) and _is_term(terms[-1 - count], body, index, _shifted(low, -1)):
            low, count = _shifted(low, -1), count + 1
        if count == 1 and terms[1:] and any(_is_term(terms[-2], body, index, start) for start in starts):
            return None  # 1 + 3 + ... + n takes longer steps
        return Run(body, index, low, sym(letter), count)
    return None


def endless_run(before: Sequence[Node]) -> Run | None:
    """Find an infinite series, in which each number that differs between the last two terms goes on in equal steps."""
    index = fresh("i", free_in(before) | {part.name for tree in before for part in tree.walk()})
    (first, was_negative), (second, is_negative) = (_unsigned(_indexed(term)) for term in before[-2:])
    if (body := _stepped(first, second, index)) is None or index.name not in body.free:
        return None
    if was_negative != is_negative:
        body = make("mul", make("pow", num(-1), index), body)
    body = make("neg", body) if was_negative else body
    count = 0
    while count < len(before) and _is_term(_indexed(before[-1 - count]), body, index, num(1 - count)):
        count += 1
    if count < (2 if body.has("member") and body.has("pow") else 3):  # 1 + 1/2 + ... may go on in two ways
        return None
    return Run(substitute(body, {index: _shifted(index, 2 - count)}), index, num(0), INFINITY, count)


def run_in_steps(before: Sequence[Node], last: Node) -> Run | None:
    """Find the run that goes on as an endless one would, and stops at `last`: a_t + b a_{t-1} + ... + b^{t-1} a_1."""
    run, last = endless_run(before) if before[1:] else None, _indexed(last)
    exponents = (part.args[1] for part in last.walk() if part.op == "pow")
    for high in (_shifted(exponent, by) for exponent in exponents for by in (0, 1, -1)) if run else ():
        if run and _is_term(last, run.body, run.index, high):
            return replace(run, high=high)
    return None


def skips_a_step(term: Node, body: Node, index: Node, high: Node) -> bool:
    """Whether the term next to the end of a run is two steps from it, as the n of n (n - 2) ... 1 is."""
    return _is_term(_indexed(term), body, index, _shifted(high, 2))


def _unsigned(term: Node) -> tuple[Node, bool]:
    return (term.args[0], True) if term.op == "neg" else (term, False)


def _stepped(first: Node, second: Node, index: Node) -> Node | None:
    """A term that equals `first` at index 0 and `second` at index 1; None if none is found."""
    if first == second:
        return first
    if first.op == second.op == "num" and (first.name + second.name).isdigit():
        step = int(second.name) - int(first.name)
        return make("add", index if step == 1 else make("mul", num(step), index), first)
    for plain in _padded(first, second):
        if (plain.op, plain.name, len(plain.args)) == (second.op, second.name, len(second.args)) and plain.args:
            parts = [_stepped(a, b, index) for a, b in zip(plain.args, second.args, strict=True)]
            if None not in parts:
                return plain.with_args(*filter(None, parts))
    return make("pow", second, index) if first == ONE and second.free else None


def _padded(term: Node, like: Node) -> Iterator[Node]:
    """The term, and its form with the implicit power, divisor, factor or offset that `like` writes out."""
    yield term
    if like.op in ("pow", "div"):
        yield make(like.op, term, ONE)
    elif like.op == "add":
        yield make("add", term, num(0))
    elif like.op in ("mul", "dot"):
        yield make(like.op, ONE, *(term.args if term.op == like.op else (term,)))


def _indexed(node: Node) -> Node:
    """Turn labels into indices, such as the d of x_d and the 1 of f_1(x), as they must be within a list."""
    node = node.map(_indexed)
    if node.op not in ("sym", "call") or not (found := _LABELLED.fullmatch(node.name)):
        return node
    place = num(int(found[2])) if found[2].isdigit() else sym(found[2])
    if node.op == "sym":
        return Node("member", (place,), found[1], node.span)
    *front, last = node.args
    given = [*front, last.with_args(*last.args, place)] if last.op == "given" else [*node.args, make("given", place)]
    return Node("call", tuple(given), found[1] + r"_{\cdot}", node.span)


def _shifted(node: Node, by: int) -> Node:
    if (value := literal(node)) is not None and value.denominator == 1:
        return num(int(value) + by)
    if node.op == "add" and (offset := literal(node.args[-1])) is not None and offset.denominator == 1:
        rest = node.args[:-1]
        return _shifted(rest[0] if len(rest) == 1 else node.with_args(*rest), int(offset) + by)
    return make("add", node, num(by)) if by else node


def _is_term(term: Node, body: Node, index: Node, at: Node) -> bool:
    try:
        return math.isclose(_sample(term), _sample(substitute(body, {index: at})), rel_tol=1e-9, abs_tol=1e-12)
    except (ArithmeticError, ValueError):
        return False


def _sample(node: Node) -> float:
    """The value of a tree at one fixed point. Anything but arithmetic gets a pseudo-random value."""
    values = [_sample(arg) for arg in node.args]
    match node.op, values:
        case "num", _:
            return float(node.name)
        case "add", _:
            return sum(values)
        case "mul" | "dot", _:
            return math.prod(values)
        case "neg", [value]:
            return -value
        case "div", [top, bottom]:
            return top / bottom
        case "pow", [base, power]:
            return math.pow(base, power)
        case "fn", [value] if node.name == "factorial":
            return math.gamma(value + 1)
    return 1 + crc32(repr((node.op, node.name, [round(value, 6) + 0.0 for value in values])).encode()) / 2**32
