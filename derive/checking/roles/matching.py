"""Match the left side of an equation against a part of a step, and spell its right side as the step would."""

from collections.abc import Iterator, Set

from derive.reading.definitions import DENSITY_LETTERS, Definition, is_name
from derive.reading.names import light, stem
from derive.reading.tree import NAMED, ZERO, Node, literal, make, num, product, substitute
from derive.reading.usage import INDEX_LETTERS


def instance(rule: Definition, part: Node, beside: Set[Node]) -> Node | None:
    """What a rule makes of a part, spelt as on the other side of the step, whose parts are `beside`."""
    pattern, value = rule.name, rule.body
    if pattern == part:
        return value
    indices: dict[Node, Node] = {}
    if _matches(pattern, part, indices, rule.general):
        return _folded(_respelt(substitute(value, indices), beside))
    if pattern.op == part.op == "call":
        is_general = is_name(pattern) and stem(value.name) not in DENSITY_LETTERS  # each p is about its own variable
        return rule.apply(part) if is_general and rule.matches(part) else None
    if part.op == "member" and pattern.op in ("sym", "member"):
        return _lifted(rule, part, beside)
    is_short = {pattern.op, part.op} == {"sym", "call"} and pattern.name == part.name  # arguments are left off
    return value if is_short and part.free - {part.name} <= value.free else None


def within(rule: Definition, part: Node, beside: Set[Node]) -> Iterator[Node]:
    """What a rule about a product or a sum makes of a longer one that has those factors in a row, or those terms."""
    pattern, args = flat(rule.name), flat(part).args
    count = len(pattern.args)
    if pattern.op == "add" and count < len(args) and set(pattern.args) <= set(args):
        rest = list(args)
        for term in pattern.args:
            if term not in rest:
                return
            rest.remove(term)
        yield make("add", rule.body, *rest)
    for at in range(len(args) - count + 1) if pattern.op == "mul" and count < len(args) else ():
        indices: dict[Node, Node] = {}
        if _matches(pattern, make("mul", *args[at : at + count]), indices, rule.general):
            value = _folded(_respelt(substitute(rule.body, indices), beside))
            yield product([*args[:at], value, *args[at + count :]])


def flat(node: Node) -> Node:
    """The tree without the brackets round a product in a product, or a sum in a sum."""
    if not node.has("mul", "add"):
        return node
    node = node.map(flat)
    if node.op not in ("mul", "add") or all(arg.op != node.op for arg in node.args):
        return node
    return node.with_args(*(part for arg in node.args for part in (arg.args if arg.op == node.op else (arg,))))


def _lifted(rule: Definition, part: Node, beside: Set[Node]) -> Node | None:
    """The value of y_n, where y = f(x) was said and the step has x_n."""
    if rule.name.op != "sym" or part.name in rule.body.free:
        return None
    members = {name: Node("member", part.args, name.name) for name in rule.body.walk() if name.op == "sym"}
    members = {name: member for name, member in members.items() if member in beside and name not in beside}
    return substitute(rule.body, members) if members else None


def _matches(pattern: Node, node: Node, indices: dict[Node, Node], letters: frozenset[Node]) -> bool:
    """Whether a node is the pattern, but for bold type and for its indices and `letters`. Fills in `indices`."""
    letter, shift = _offset(pattern)
    if letter in letters and (not shift or letter.name in INDEX_LETTERS):
        value = _shifted(node, -shift)
        return indices.setdefault(letter, value) == value
    if (pattern.op, light(pattern.name), len(pattern.args)) != (node.op, light(node.name), len(node.args)):
        return False
    scripts = (_offset(arg)[0] for arg in pattern.args if pattern.op == "member")
    letters = letters.union(pattern.bound, (arg for arg in scripts if arg.op == "sym" and arg.name in INDEX_LETTERS))
    return all(_matches(a, b, indices, letters) for a, b in zip(pattern.args, node.args, strict=True))


def _offset(index: Node) -> tuple[Node, int]:
    """An index as a start and a shift: t and -1, for t - 1."""
    last = literal(index.args[-1]) if index.op == "add" else literal(index)
    if last is None or last.denominator != 1 or index.op == "add" and len(index.args) != 2:
        return index, 0
    start, shift = _offset(index.args[0]) if index.op == "add" else (ZERO, 0)
    return start, shift + int(last)


def _shifted(index: Node, by: int) -> Node:
    start, shift = _offset(index)
    return num(shift + by) if start == ZERO else make("add", start, num(shift + by)) if shift + by else start


def _folded(node: Node) -> Node:
    """With t for t + 1 - 1 in each index."""
    return node.map(lambda index: _shifted(index, 0)) if node.op == "member" else node.map(_folded)


def _respelt(node: Node, beside: Set[Node]) -> Node:
    """With each name in the weight that the step gives it."""
    spellings = {(part.op, light(part.name)): part.name for part in beside if part.op in NAMED}
    written = {part.name for part in beside}

    def respelt(part: Node) -> Node:
        part = part.map(respelt)
        name = part.name if part.name in written else spellings.get((part.op, light(part.name)), part.name)
        return part if name == part.name else Node(part.op, part.args, name, part.span)

    return respelt(node)
