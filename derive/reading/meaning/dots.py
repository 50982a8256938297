"""Lists written with dots: x_1 + ... + x_n, (x_1, ..., x_n), and matrices."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, takewhile

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY
from derive.reading.meaning.patterns import endless_run, run_in_steps, run_up_to, skips_a_step
from derive.reading.names import is_bold, stem
from derive.reading.tree import (
    INFINITY,
    ONE,
    ZERO,
    Node,
    Op,
    fresh,
    function,
    literal,
    make,
    minus,
    num,
    relation,
    substitute,
    sym,
)

_UNCLEAR = "the pattern behind the dots is not clear"


def is_dots(node: Node) -> bool:
    return node.op == "dots" or (node.op in ("neg", "row") and all(map(is_dots, node.args)))


def collapse(items: Sequence[Node], op: Op) -> list[Node]:
    """The items, with each run round dots replaced by one `op` node over an index."""
    at = next((at for at, item in enumerate(items) if is_dots(item)), None)
    if at is None:
        return list(items)
    before, after = list(items[:at]), list(items[at + 1 :])
    if op == "stack" and before and after and len({*before, *after}) == 1:
        return [Node(op, (after[0], fresh("i", after[0].free), ONE, ANY), span=items[at].span)]
    if (
        items[at].op == "neg"
        and before
        and all(term.op != "neg" for term in before)
        and (before[1:] or after[-1:] and after[0].op != "neg")
    ):
        raise ReadError(_UNCLEAR)  # a minus sign that no term before it has
    try:
        is_endless = op == "sum" and len(after) == 2 and is_dots(after[1])  # with its general term before more dots
        return (_alike_in_value if is_endless else _alike_in_form)(before[:], items[at], after[:], op)
    except ReadError:
        if op != "stack" and after[2:] and is_dots(after[1]) and before:
            return _with_middle_term(before, items[at], after, op)
        return _alike_in_value(before, items[at], after, op)


def _with_middle_term(before: list[Node], dots: Node, after: list[Node], op: Op) -> list[Node]:
    """Collapse a_1 ... b_j ... a_n, in which the middle term takes the place of a_j."""
    middle, run = after[0], run_up_to(before, after[2])
    places = {arg for part in middle.walk() if part.op == "member" for arg in part.args if arg.op == "sym"}
    if run is None or len(places := places - {sym(name) for name in before[-1].free}) != 1:
        raise ReadError(_UNCLEAR)
    whole = Node(op, (run.body, run.index, run.low, run.high), span=dots.span)
    place = places.pop()
    if middle == substitute(run.body, {run.index: place}):
        return [*before[: -run.count], whole, *collapse(after[3:], op)]
    index = fresh(run.index.name, middle.free)
    others = whole.with_args(
        substitute(run.body, {run.index: index}), index, run.low, run.high, relation(index, "!=", place)
    )
    return [*before[: -run.count], others, middle, *collapse(after[3:], op)]


def _alike_in_value(before: list[Node], dots: Node, after: list[Node], op: Op) -> list[Node]:
    """Collapse a run whose terms fit one formula in value, though not in form. See `patterns`."""
    following = list(takewhile(lambda item: not is_dots(item), after))
    if op == "sum" and before and len(after) == 2 and is_dots(after[1]) and (run := run_up_to(before, after[0])):
        return [*before[: -run.count], Node(op, (run.body, run.index, run.low, INFINITY), span=dots.span)]
    if not before or after and not following:
        raise ReadError(_UNCLEAR)
    if not after:
        run, kept = endless_run(before) if op == "sum" and before[1:] else None, 0
    elif run := run_up_to(before, after[0]) or (run_in_steps(before, after[0]) if op == "sum" else None):
        kept = 1
    elif op == "sum" and after[0].op == "neg" and "neg" not in (term.op for term in before):
        run, kept = run_up_to(before, after[0].args[0]), 0  # only the last sign differs
        run = run and replace(run, high=minus(run.high, ONE))
    elif op != "stack" and not _has_arrays(before[-1]) and (run := run_up_to(following[::-1], before[-1])):
        run, kept = replace(run, count=1), run.count  # it counts down
        if before[1:] and skips_a_step(before[-2], run.body, run.index, run.high):
            raise ReadError(_UNCLEAR)
    elif op == "sum" and len(following) == len(after):
        return _alike_in_form(after[::-1], dots, before[::-1], op)
    if run is None or op == "prod" and any(_indexed_by(item, run.high) for item in after[kept:]):
        raise ReadError(_UNCLEAR)
    whole = Node(op, (run.body, run.index, run.low, run.high), span=dots.span)
    return [*before[: -run.count], whole, *collapse(after[kept:], op)]


def _has_arrays(factor: Node) -> bool:
    return any(is_bold(name) or stem(name)[:1].isupper() for name in factor.free if name not in ("N", "T"))


def _alike_in_form(before: list[Node], dots: Node, after: list[Node], op: Op) -> list[Node]:
    """Collapse a run whose terms on either side of the dots differ only in their numbers."""
    items = [*before, *after]
    if before and after and before[-1] == after[0] and op != "stack" and len(set(before)) == 1 and after[0].free:
        return [Node(op, (after[0], fresh("i", after[0].free), ONE, ANY), span=dots.span), *collapse(after[1:], op)]
    if before and (dots.op == "neg") != (before[-1].op == "neg"):
        raise ReadError(_UNCLEAR)
    endless = not after and len(before) > 1
    if not before or not (after or endless):
        raise ReadError(_UNCLEAR)
    index = fresh("i", {part.name for item in items for part in item.walk()})
    last = before.pop() if endless else after.pop(0)
    body, low, high = _pattern(before.pop(), last, index)
    if endless and literal(high) != low + 1:
        raise ReadError(_UNCLEAR)
    while before and before[-1] == substitute(body, {index: num(low - 1)}):
        low, before = low - 1, before[:-1]
    top = high.args[0] if high.args else high
    if after and high == minus(top, ONE) and after[0] == substitute(body, {index: top}):
        high, after = top, after[1:]  # ... + x_{n-1} + x_n
    if before and _follows_other_step(before[-1], body, index) or after and skips_a_step(after[0], body, index, high):
        raise ReadError(_UNCLEAR)
    if op == "prod" and any(_indexed_by(item, high) for item in after):
        raise ReadError(_UNCLEAR)
    run = Node(op, (body, index, num(low), INFINITY if endless else high), span=dots.span)
    return [*before, run, *collapse(after, op)]


def grouped(factors: list[Node]) -> list[Node]:
    """Group the factors of a x_1 a x_2 ... a x_n, in groups as long as what follows the dots."""
    at = next(at for at, factor in enumerate(factors) if is_dots(factor))
    size = len(factors) - at - 1
    if size < 2 or at < size:
        return factors
    groups = [make("mul", *factors[start : start + size]) for start in range(at % size, at, size)]
    last = make("mul", *factors[at + 1 :])
    try:
        _pattern(groups[-1], last, fresh("i", last.free))
    except ReadError:
        if len({factor.free for factor in last.args}) < size or not run_up_to(groups, last):
            return factors
    return [*factors[: at % size], *groups, factors[at], last]


def _pattern(first: Node, last: Node, index: Node) -> tuple[Node, int, Node]:
    """The general term that fits both `first` and `last`, and the value of its index at each."""
    ends: list[tuple[int, Node]] = []

    def general(a: Node, b: Node) -> Node:
        if a == b:
            return a
        if a.op == "num" and a.name.isdigit():
            ends.append((int(a.name), b))
            shift = ends[-1][0] - ends[0][0]
            if b != _shifted(ends[0][1], shift):
                raise ReadError(_UNCLEAR)
            return _shifted(index, shift)
        if b.op == "pow" and a == b.args[0]:
            a = make("pow", a, ONE)
        if (a.op, a.name, len(a.args)) != (b.op, b.name, len(b.args)) or not a.args:
            raise ReadError(_UNCLEAR)
        return a.with_args(*map(general, a.args, b.args))

    body = general(first, last)
    falls = bool(ends) and any(part.op == "neg" and part.free for part in ends[0][1].walk()) and ends[0][0] > 2
    if not ends or falls or ends[0][1].has("mul", "pow", "div") or (literal(ends[0][1]) or ends[0][0] + 1) < ends[0][0]:
        raise ReadError(_UNCLEAR)
    return body, *ends[0]


def _shifted(node: Node, shift: int) -> Node:
    if node.op == "num" and node.name.isdigit():
        return num(int(node.name) + shift)
    return make("add", node, num(shift)) if shift else node


def _follows_other_step(term: Node, body: Node, index: Node) -> bool:
    """Whether the term before a run has the same pattern, but is not exactly one step back."""
    return any(term == substitute(body, {index: num(k)}) for k in range(12)) and term != ONE


def _indexed_by(node: Node, index: Node) -> bool:
    return any(part.op == "member" and index in part.args for part in node.walk())


def side_by_side(items: Sequence[Node]) -> list[Node]:
    """The cells of a matrix row, with each run round dots as one wide block."""
    return [
        make("transpose", item.with_args(make("transpose", item.args[0]), *item.args[1:]))
        if item.op == "stack" and item not in items
        else item
        for item in collapse(items, "stack")
    ]


def _diagonal(rows: Sequence[Node]) -> list[Node]:
    """The diagonal of a matrix with dots, if all its other cells are zero; otherwise empty."""
    cells = [[cell for cell in row.args if cell != ZERO and not is_dots(cell)] for row in rows]
    if (
        len(rows) < 3
        or all(cells)
        or any(found[1:] for found in cells)
        or all(len(row.args) == 1 == len(found) or not found for row, found in zip(rows, cells, strict=True))
        and not _has_slanted_dots(rows)
    ):
        return []
    corners = rows[0].args[0], rows[-1].args[-1]
    if not cells[0] or not cells[-1] or corners != (cells[0][0], cells[-1][0]):
        return []
    items = [found[0] if found else make("dots") for found in cells]
    return collapse([item for item, _ in groupby(items)], "stack")


def _has_slanted_dots(rows: Sequence[Node]) -> bool:
    return any(cell.span and "ddots" in cell.span.text for row in rows for cell in row.args if is_dots(cell))


def matrix(rows: Sequence[Node]) -> list[Node]:
    """The rows of a matrix, with its dots replaced by blocks."""
    if diagonal := _diagonal(rows):
        return [make("row", function("diag", make("matrix", *(make("row", cell) for cell in diagonal))))]
    columns = [make("row", *cells) for cells in zip(*(row.args for row in rows), strict=False)]
    if (
        len(rows) > 1
        and not any(map(is_dots, rows))
        and any(map(is_dots, columns))
        and any(row.args[0] == row.args[-1] == ONE for row in rows)
    ):  # a design, turned
        return [make("row", make("transpose", make("matrix", *matrix(columns))))]
    filled = [row if is_dots(row) else row.with_args(*side_by_side(row.args)) for row in rows]
    if not any(map(is_dots, filled)):
        return filled
    blocks = collapse([row if is_dots(row) else make("matrix", row) for row in filled], "stack")
    return [make("row", block) for block in blocks]
