"""The small edits that undo a typical slip, one rule for each kind."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from fractions import Fraction
from itertools import combinations, islice

from derive.reading.blocks import Span
from derive.reading.names import stem
from derive.reading.tree import TWO, ZERO, Node, Op, function, literal, make, num

MAX_QUOTED = 70  # characters
_SIZES = re.compile(r"\\(?:left|right|[bB]igg?[lr]?|displaystyle|limits)(?![A-Za-z])")
_LAYOUT = re.compile(r"&|\\\\|\\nonumber")
ORDER = "the order of a product"
MAX_ORDERS = 20
_TRANSPOSABLE = ("sym", "member", "inverse", "matmul", "add", "mul", "entry")
_SWAPPED: dict[Op, Op] = {"argmax": "argmin", "argmin": "argmax", "max": "min", "min": "max"}


class Evidence(IntEnum):
    """How surely an edit that mends a step shows that there was a slip."""

    NONE = 0  # it only serves as a hint
    PLAUSIBLE = 1  # a property of the symbols could explain it, as symmetry does a missing transpose
    TYPICAL = 2  # a sign, a factor or a power, which nothing else explains
    OUT_OF_REACH = 3  # more than any edit shows


@dataclass(frozen=True)
class Mend:
    slip: str
    hint: str
    span: Span | None = None
    weight: Evidence = Evidence.NONE
    grows_with_size: bool = False  # typical in a long formula, though only plausible in a short one
    inserts: bool = False  # it adds something, as opposed to changing what is written
    change: tuple[Node, Node] | None = None  # the part that it edits, and what takes its place

    def at(self, tree: Node, path: "Path", new: Node) -> "Mend":
        return self.at(tree.args[path[0]], path[1:], new) if path else replace(self, change=(tree, new))


Path = tuple[int, ...]
Site = tuple[Path, Node, Node | None]  # a part of a tree, with the way to it and its parent
Edit = tuple[Path, Node, Mend]


def text_of(node: Node, otherwise: str = "this") -> str:
    """A part as it was written, if that is short."""
    text = " ".join(node.span.text.split()) if node.span else ""
    return text if 0 < len(text) <= 40 else otherwise


def quoted(span: Span, longest: int = MAX_QUOTED) -> str:
    """Some of the source on one line, cut short if it is long. The layout of a matrix is kept."""
    text = _SIZES.sub("", span.text)
    text += "}" * (text.count("{") - text.count("}"))  # a span may end inside a font or a brace
    return shortened(" ".join((text if r"\begin" in text else _LAYOUT.sub(" ", text)).split()), longest)


def shortened(text: str, longest: int = MAX_QUOTED) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def sites_in(node: Node, region: Span | None, path: Path = (), stop: tuple[str, ...] = ()) -> Iterator[Site]:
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
            part.op not in ("call", "pdf", "member", "indicator", "P", *stop) or part.op == "call" and part.size > 9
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


def negated_at(tree: Node, span: Span | None) -> Node:
    """The tree with the opposite sign for the part that is written at a place."""
    return make("neg", tree) if tree.span == span else tree.map(lambda arg: negated_at(arg, span))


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
        yield make("neg", part), Mend("a sign", "it holds with the opposite sign here", part.span, Evidence.TYPICAL)
    if part.op == "add" and len(part.args) > 2:
        for at in range(1, len(part.args) - 1):
            flipped = part.with_args(*part.args[: at + 1], *(make("neg", arg) for arg in part.args[at + 1 :]))
            yield (
                flipped,
                Mend(
                    "a sign",
                    "it holds if the minus sign reaches every term from here on",
                    part.args[at + 1].span,
                    Evidence.TYPICAL,
                ),
            )


def factor_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if is_term(part, parent) and part.op != "rel":
        inner = part.args[0] if part.op == "neg" else part
        first = inner.args[0] if inner.op in ("mul", "dot") else inner
        halves, doubles = first.op == "div" and TWO in first.args[1].walk(), TWO in (first, *first.args[:1])
        mend = Mend("a factor", "it holds with this doubled", part.span, Evidence.TYPICAL, inserts=not halves)
        yield make("mul", TWO, part), mend
        yield make("div", part, TWO), replace(mend, hint="it holds with this halved", inserts=not doubles)


def _plausible(slip: str, hint: str, part: Node) -> Mend:
    return Mend(slip, f"it holds {hint}", part.span, Evidence.PLAUSIBLE)


def transpose_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if part.op == "transpose":
        yield part.args[0], _plausible("a transpose", "without this transpose", part)
    elif part.op in _TRANSPOSABLE and not (parent and parent.op == "transpose"):
        yield make("transpose", part), _plausible("a transpose", f"with {text_of(part)} transposed", part)
    if part.op == "entry" and len(part.args) == 3:
        matrix, row, column = part.args
        yield part.with_args(matrix, column, row), _plausible("a transpose", "with these two indices swapped", part)


def product_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    """Factors in another order, or a transpose moved to another factor."""
    args = part.args
    if part.op != "matmul" and (part.op != "mul" or args[-1].op == "matmul"):
        return
    cuts = combinations(range(len(args) + 1), 3)
    orders = [(*args[:a], *args[b:c], *args[a:b], *args[c:]) for a, b, c in islice(cuts, MAX_ORDERS)]
    hint = f"with these factors in {'another' if args[2:] else 'the other'} order"
    for factors in dict.fromkeys([*orders, args[::-1]]):
        yield part.with_args(*factors), _plausible(ORDER, hint, part)
    for at in range(len(args) - 1) if sum(arg.op == "transpose" for arg in args) == 1 else ():
        pair = [arg.args[0] if arg.op == "transpose" else make("transpose", arg) for arg in args[at : at + 2]]
        hint = "with the transpose on the other factor"
        yield part.with_args(*args[:at], *pair, *args[at + 2 :]), _plausible("a transpose", hint, part)
    if args[2:] and (make("transpose", args[0]) == args[-1] or args[0] == make("transpose", args[-1])):
        hint = "with the transpose on the factor at the other end"
        yield part.with_args(args[-1], *args[1:-1], args[0]), _plausible("a transpose", hint, part)


def inverse_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if part.op == "inverse":
        yield part.args[0], _plausible("an inverse", "without this inverse", part)
    elif part.op in ("sym", "matmul", "transpose"):
        yield make("inverse", part), Mend("an inverse", f"it holds with {text_of(part)} inverted", part.span)


def array_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    """The edits of vectors and matrices. For a pair of factors the order is tried first."""
    is_pair = part.op == "matmul" and len(part.args) == 2
    for rule in (product_edits, transpose_edits) if is_pair else (transpose_edits, product_edits):
        yield from rule(part, parent)
    yield from inverse_edits(part, parent)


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
            near = abs(shift) == 1 and power != -shift
            weight = (
                Evidence.TYPICAL if near and power is not None and 1 not in (power, power + shift) else Evidence(near)
            )
            mend = Mend("an exponent", f"it holds with {now} here", part.span, weight, near)
            if power is not None or abs(shift) == 1:
                yield (
                    make("pow", base, make("add", exponent, num(shift)) if power is None else _number(power + shift)),
                    mend,
                )
    elif part.op in ("sym", "member", "add", "fn", "E", "entry") and not (parent and parent.op == "pow"):
        yield (
            make("pow", part, TWO),
            Mend(
                "a missing square",
                f"it holds with {text_of(part)} squared",
                part.span,
                Evidence.PLAUSIBLE,
                not _is_capital(part),
                True,
            ),
        )
    if part.op == "pow" and part.args[1] == TWO and part.args[0].op == "add" and len(part.args[0].args) == 2:
        first, last = part.args[0].args
        square = make("neg", make("pow", last.args[0], TWO)) if last.op == "neg" else make("pow", last, TWO)
        hint = "it holds with the square on the last term alone"
        yield make("add", first, square), Mend("a misplaced square", hint, part.span, Evidence.TYPICAL)
    if part.op == "div":
        yield (
            part.with_args(*part.args[::-1]),
            Mend("a fraction upside down", "it holds with this fraction inverted", part.span, Evidence.PLAUSIBLE, True),
        )
    if part.op == "sym" and parent and parent.op == "div":
        hint = f"with {text_of(part)} on the other side of the fraction"
        yield make("div", num(1), part), _plausible("a fraction upside down", hint, part)
    if part.op == "fn" and len(part.args) == 1 and part.name in ("log", "exp", "sqrt"):
        yield (
            part.args[0],
            Mend(f"a stray {part.name}", f"it holds without this {part.name}", part.span, Evidence.PLAUSIBLE, True),
        )


def _is_capital(part: Node) -> bool:
    """Whether it may be a matrix, which can be its own square."""
    if part.op == "add":
        return part.has("eye")
    return part.op != "E" and bool(part.name) and part.op != "fn" and (stem(part.name)[0].isupper() or "_" in part.name)


def log_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if part.op in ("sym", "member", "call", "pdf", "entry", "div") and parent and parent.op in ("add", "neg", "mul"):
        is_sure = part.op == "pdf" and parent.op != "mul"  # a density is never added to the logarithm of one
        hint, weight = f"it holds with the log of {text_of(part)}", Evidence.TYPICAL if is_sure else Evidence.PLAUSIBLE
        yield function("log", part), Mend("a missing log", hint, part.span, weight, True)


def density_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    """The slips of Bayes' rule and the chain rule."""
    if part.op != "pdf" or not part.span:
        return
    if parent and parent.op in ("mul", "div"):
        hint = f"it holds with {text_of(part)} on the other side of the fraction"
        yield make("div", num(1), part), Mend("a fraction upside down", hint, part.span, Evidence.TYPICAL)
    if len(part.args) == 2 and part.args[1].op == "given":
        of, given = part.args
        for at, other in enumerate(given.args):
            turned = part.with_args(other, put(given, (at,), of))
            hint = f"it holds with the condition in {text_of(part)} the other way round"
            yield turned, Mend("a condition reversed", hint, part.span, Evidence.TYPICAL)


def variable_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    """Another variable for a sum or integral whose body lacks its own."""
    if (
        part.op in ("sum", "prod", "over", "integral")
        and part.name != "count"
        and part.args[1].name not in part.args[0].free
    ):
        names = {node for node in part.args[0].walk() if node.op == "sym" and node.name in part.free}
        for name in sorted(names, key=repr)[:3]:
            hint = f"it holds if this runs over {text_of(name, name.name)}"
            yield put(part, (1,), name), Mend("the wrong variable", hint, part.span, Evidence.TYPICAL)


def repeated_term(side: Node) -> Mend | None:
    """A long term that is written twice over, as when it was copied and never changed."""
    for node in side.walk():
        terms = [term.args[0] if term.op == "neg" else term for term in node.args] if node.op == "add" else []
        if len(terms) == 2 and terms[0] == terms[1] and terms[0].size > 4 and terms[0].has("call", "P"):
            return Mend(
                "a repeated term", "this term is the same as the one before it", node.args[1].span, Evidence.TYPICAL
            )
    return None


def _number(value: Fraction) -> Node:
    return num(value.numerator) if value.denominator == 1 else make("div", num(value.numerator), num(value.denominator))


def other_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if part.op in ("sum", "prod"):
        for at, shift in ((2, 1), (2, -1), (3, 1), (3, -1)):
            end = f"{'lower' if at == 2 else 'upper'} limit one {'higher' if shift > 0 else 'lower'}"
            yield (
                put(part, (at,), make("add", part.args[at], num(shift))),
                Mend("an index range", f"it holds with the {end}", part.span),
            )
    if part.op in _SWAPPED:
        yield (
            Node(_SWAPPED[part.op], part.args),
            Mend("max for min", f"it holds with {_SWAPPED[part.op]} here", part.span, Evidence.TYPICAL),
        )
    if parent and parent.op == "add":
        yield make("mul", ZERO, part), Mend("an extra term", "it holds without this term", part.span)
    if part.op == "sym":
        yield (
            Node("fn", (part,), "abs"),
            Mend("a missing absolute value", f"it holds with |{text_of(part)}|", part.span),
        )
    if part.op == "matmul":
        for at, factor in enumerate(part.args):
            yield (
                part.with_args(*part.args[:at], *part.args[at + 1 :]),
                Mend("a stray factor", "it holds without this factor", factor.span),
            )


RULES = (sign_edits, factor_edits, power_edits, log_edits, density_edits, variable_edits, other_edits)
TYPICAL_RULES = RULES[:-1]
ARRAY_RULES = (array_edits,)
