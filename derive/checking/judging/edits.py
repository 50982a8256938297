"""The small edits that undo a typical slip, one rule for each kind."""

from collections.abc import Iterator
from dataclasses import dataclass

from derive.reading.blocks import Span
from derive.reading.tree import TWO, ZERO, Node, literal, make, num

_SWAPPED = {"argmax": "argmin", "argmin": "argmax", "max": "min", "min": "max"}


@dataclass(frozen=True)
class Mend:
    """`weight` says how much it shows: 2 for a slip that nothing else explains, 1 for one that a property of the
    symbols could explain, 0 for an edit that only serves as a hint."""

    slip: str
    hint: str
    span: Span | None = None
    weight: int = 0


Path = tuple[int, ...]
Site = tuple[Path, Node, Node | None]  # a part of a tree, with the way to it and its parent
Edit = tuple[Path, Node, Mend]


def text_of(node: Node) -> str:
    text = " ".join(node.span.text.split()) if node.span else ""
    return text if 0 < len(text) <= 40 else "this"


def sites_in(node: Node, region: Span | None, path: Path = ()) -> Iterator[Site]:
    """The parts of a tree written inside a region, each with its parent; nothing inside an unknown function."""
    pending: list[Site] = [(path, node, None)]
    while pending:
        path, part, parent = pending.pop(0)
        span = part.span
        if (
            region is None
            or span
            and span.source is region.source
            and region.start <= span.start
            and span.end <= region.end
        ):
            yield path, part, parent
        if (
            part.op not in ("call", "pdf", "member") or part.op == "call" and part.size > 9
        ):  # f(-x) = f(x) may be a property
            count = (
                1
                if part.op in ("sum", "prod", "stack", "diff", "entry", "at", "over", "integral", *_SWAPPED)
                else len(part.args)
            )
            pending += [((*path, at), arg, part) for at, arg in enumerate(part.args[:count])]


def put(node: Node, path: Path, new: Node) -> Node:
    if not path:
        return new
    return node.with_args(*node.args[: path[0]], put(node.args[path[0]], path[1:], new), *node.args[path[0] + 1 :])


def is_term(part: Node, parent: Node | None) -> bool:
    return (
        parent is None
        or parent.op in ("add", "rel", "row", "sum")
        or parent.op == "fn"
        and parent.name != "norm"
        or parent.op == "pow"
        and part is parent.args[1]
        and part.op != "num"
    )


def sign_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if is_term(part, parent) or part.op == "neg":
        yield make("neg", part), Mend("a sign", "it holds with the opposite sign here", part.span, 2)
    if part.op == "add" and len(part.args) > 2:
        for at in range(1, len(part.args) - 1):
            flipped = part.with_args(*part.args[: at + 1], *(make("neg", arg) for arg in part.args[at + 1 :]))
            yield (
                flipped,
                Mend("a sign", "it holds if the minus sign reaches every term from here on", part.args[at + 1].span, 2),
            )


def factor_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if is_term(part, parent) and part.op != "rel":
        yield make("mul", TWO, part), Mend("a factor", "it holds with this doubled", part.span, 2)
        yield make("div", part, TWO), Mend("a factor", "it holds with this halved", part.span, 2)


def array_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if part.op == "transpose":
        yield part.args[0], Mend("a transpose", "it holds without this transpose", part.span, 1)
    elif part.op in ("sym", "member", "inverse", "matmul", "add", "mul", "entry") and not (
        parent and parent.op == "transpose"
    ):
        yield make("transpose", part), Mend("a transpose", f"it holds with {text_of(part)} transposed", part.span, 1)
    if part.op in ("matmul", "mul") and (part.op == "matmul" or part.args[-1].op != "matmul"):
        args = part.args
        orders = [
            (*args[:a], *args[b:c], *args[a:b], *args[c:])
            for a in range(len(args))
            for b in range(a + 1, len(args))
            for c in range(b + 1, len(args) + 1)
        ]
        for factors in dict.fromkeys([*orders[:20], args[::-1]]):
            yield (
                part.with_args(*factors),
                Mend("the order of a product", "it holds with these factors in another order", part.span, 1),
            )
        if sum(arg.op == "transpose" for arg in args) == 1:
            for at in range(len(args) - 1):
                pair = [arg.args[0] if arg.op == "transpose" else make("transpose", arg) for arg in args[at : at + 2]]
                yield (
                    part.with_args(*args[:at], *pair, *args[at + 2 :]),
                    Mend("a transpose", "it holds with the transpose on the other factor", part.span, 1),
                )
    if part.op == "entry" and len(part.args) == 3:
        yield (
            part.with_args(part.args[0], part.args[2], part.args[1]),
            Mend("a transpose", "it holds with these two indices swapped", part.span, 1),
        )
    if part.op == "inverse":
        yield part.args[0], Mend("an inverse", "it holds without this inverse", part.span, 1)
    elif part.op in ("sym", "matmul", "transpose"):
        yield make("inverse", part), Mend("an inverse", f"it holds with {text_of(part)} inverted", part.span, 0)


def power_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if part.op == "pow":
        base, exponent = part.args
        power = literal(exponent)
        for shift in (1, -1, 2, -2):
            now = (
                f"the exponent {power + shift}"
                if power is not None
                else f"{abs(shift)} {'more' if shift > 0 else 'less'} in the exponent"
            )
            if power is not None or abs(shift) == 1:
                yield (
                    make("pow", base, make("add", exponent, num(shift))),
                    Mend(
                        "an exponent", f"it holds with {now} here", part.span, int(abs(shift) == 1 and power != -shift)
                    ),
                )
    elif part.op in ("sym", "member", "add", "fn", "E", "entry") and not (parent and parent.op == "pow"):
        yield make("pow", part, TWO), Mend("a missing square", f"it holds with {text_of(part)} squared", part.span, 1)
    if part.op == "div":
        yield (
            part.with_args(*part.args[::-1]),
            Mend("a fraction upside down", "it holds with this fraction inverted", part.span, 1),
        )
    if part.op == "fn" and len(part.args) == 1 and part.name in ("log", "exp", "sqrt"):
        yield part.args[0], Mend(f"a stray {part.name}", f"it holds without this {part.name}", part.span, 1)


def other_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if part.op in ("sum", "prod"):
        for at, shift in ((2, 1), (2, -1), (3, 1), (3, -1)):
            end = f"{'lower' if at == 2 else 'upper'} limit one {'higher' if shift > 0 else 'lower'}"
            yield (
                put(part, (at,), make("add", part.args[at], num(shift))),
                Mend("an index range", f"it holds with the {end}", part.span, 0),
            )
    if part.op in _SWAPPED:
        yield (
            Node(_SWAPPED[part.op], part.args),
            Mend("max for min", f"it holds with {_SWAPPED[part.op]} here", part.span, 2),
        )
    if parent and parent.op == "add":
        yield make("mul", ZERO, part), Mend("an extra term", "it holds without this term", part.span, 0)
    if part.op in ("sym", "member", "call", "entry", "div") and parent and parent.op in ("add", "mul"):
        yield (
            Node("fn", (part,), "log"),
            Mend("a missing log", f"it holds with the log of {text_of(part)}", part.span, 1),
        )
    if part.op == "sym":
        yield (
            Node("fn", (part,), "abs"),
            Mend("a missing absolute value", f"it holds with |{text_of(part)}|", part.span, 0),
        )
    if part.op == "matmul":
        for at, factor in enumerate(part.args):
            yield (
                part.with_args(*part.args[:at], *part.args[at + 1 :]),
                Mend("a stray factor", "it holds without this factor", factor.span, 0),
            )
