"""What a step changes, quoted from its source: the equations that it needs, and no more."""

from collections.abc import Iterator

from derive.checking.trials.difference import Pair, difference
from derive.checking.trials.edits import MAX_QUOTED, quoted, shortened
from derive.reading.blocks import Span
from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.names import light, stem
from derive.reading.tree import OPTIMA, ZERO, Node

MAX_EQUATIONS = 2
LONGEST = 120  # characters, in one side of an equation


def changed_parts(left: Node, right: Node) -> Pair:
    """The smallest parts that differ, short of those that no one would equate: a value with its own mean, say."""
    narrowest = difference(left, right, _is_one_to_one)
    if not _is_lopsided(*narrowest):
        return narrowest
    return difference(left, right, lambda node: node.op == "add")


def _is_one_to_one(node: Node) -> bool:
    """Whether a step inside it most likely equates the parts. Objectives and events need not be equal."""
    return node.op not in OPTIMA and not (node.op == "call" and stem(node.name) in DENSITY_LETTERS)


def _is_lopsided(left: Node, right: Node) -> bool:
    """Whether they are two numbers, one is the mean of the other, or one is what is left of a matrix product."""
    if left.op == right.op == "num":
        return True
    if any(a.op == "E" and a.args[0] == b for a, b in ((left, right), (right, left))):
        return True
    return any(a.op == "mul" and a.has("eye") and b.size <= 3 for a, b in ((left, right), (right, left)))


def needed_equations(left: Node, right: Node) -> str:
    """The equations between the parts that change; empty unless they can be quoted whole."""
    pairs = list(_changes(left, right))
    pairs = pairs if len(pairs) <= MAX_EQUATIONS else [changed_parts(left, right)]
    equations = [[source_of(part, LONGEST) for part in (pair[::-1] if pair[0] == ZERO else pair)] for pair in pairs]
    is_whole = all(_is_whole(text) for equation in equations for text in equation)
    return " and ".join(map(" = ".join, equations)) if is_whole else ""


def turning(name: str, left: Node, right: Node, sides: Pair) -> tuple[str, str] | None:
    """The smallest parts, in the same place on each side, of which one has the name; None if they are the `sides`."""
    left, right = changed_parts(left, right)
    pairs = [(a, b) for a, b in _aligned(left, right) if name in map(light, a.free ^ b.free)]
    if pairs and (found := turning(name, *pairs[0], sides)):
        return found
    texts = source_of(left), source_of(right)
    return texts if (left, right) != sides and all(map(_is_whole, texts)) else None


def _is_whole(text: str) -> bool:
    """Whether a quotation can stand in an equation: it was not cut short, nor taken from inside a macro's argument."""
    return bool(text) and not text.endswith("…") and text.count("{") == text.count("}")


def _changes(left: Node, right: Node) -> Iterator[Pair]:
    """Each part that a step replaces, with what replaces it."""
    left, right = changed_parts(left, right)
    pairs = _aligned(left, right)
    is_aligned = any(a == b for a, b in pairs) or all(changed_parts(*pair) != pair for pair in pairs)
    if pairs and is_aligned and not any(_is_lopsided(*pair) for pair in pairs):
        yield from dict.fromkeys(change for a, b in pairs if a != b for change in _changes(a, b))
    else:
        yield left, right


def _aligned(left: Node, right: Node) -> list[Pair]:
    is_alike = left.op == right.op in ("add", "mul", "div") and len(left.args) == len(right.args)
    return list(zip(left.args, right.args, strict=True)) if is_alike else []


def source_of(node: Node, longest: int = MAX_QUOTED) -> str:
    """As it was written; a sum or product that has lost some of its parts is put together from the rest."""
    if span := node.span or (_across(node) if node.op in ("mul", "dot") else None):
        return quoted(span, longest)
    if node.op == "neg":
        return (text := source_of(node.args[0], longest)) and f"- {text}"
    if node.op != "add":
        return "0" * (node == ZERO)
    parts = [source_of(arg, longest) for arg in node.args]
    return shortened(" + ".join(parts).replace("+ -", "-").replace("+ +", "+"), longest) if all(parts) else ""


def _across(product: Node) -> Span | None:
    """The source of a run of factors."""
    spans = [arg.span for arg in product.args if arg.span]
    if len(spans) < len(product.args) or any(span.source is not spans[0].source for span in spans):
        return None
    return Span(spans[0].source, min(span.start for span in spans), max(span.end for span in spans))
