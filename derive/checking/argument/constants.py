"""Steps that hold up to a constant: proportionality, `+ const`, and antiderivatives."""

from collections.abc import Sequence

from derive.checking.argument import defining
from derive.checking.argument.context import Link
from derive.checking.judging.judgement import Judgement
from derive.checking.judging.questions import Term, ask_relation, names_of
from derive.checking.verdicts import Step
from derive.reading.blocks import ReadError
from derive.reading.definitions import is_name
from derive.reading.facts import Facts
from derive.reading.names import GREEK, readable, stem
from derive.reading.scope import Scope
from derive.reading.tree import ONE, ZERO, Node, arguments, function, make, sym
from derive.reading.usage import INDEX_LETTERS

MAX_CANDIDATES = 5


def up_to_a_constant(link: Link) -> Step | None:
    (left, right), scope = link.sides, link.scope
    letters = _constant_letters(left, right, scope)
    defines = link.first and is_name(left) and not scope.definitions.find(left)
    if not (link.sign == r"\propto" or left.has("constant") or right.has("constant") or letters and not defines):
        return None
    scaled = link.sign == r"\propto" or any(side.op == "mul" and side.args[0].op == "constant" for side in link.sides)
    name = left.args[0] if left.op == "fn" and left.name in ("log", "ln") else left
    if link.first and (is_name(name) or name.op == "P") and not scope.definitions.find(name):
        if is_name(name):
            _define(link, name, _without(right, letters), scaled)
        return link.given("a definition, up to a constant")
    if any(side.op == "over" and side.name == "antiderivative" for side in link.sides):
        return antiderivative(link, letters)
    sides = [term.changed(lambda tree: _without(tree, letters)) for term in (link.left, link.right)]
    return _judge(link, sides, "proportional" if scaled else "constant")


def _define(link: Link, name: Node, body: Node, scaled: bool) -> None:
    if scaled:
        normaliser = f"Z_{{{stem(name.name)}}}"
        link.scope.facts[normaliser] = Facts(bounds=((">", ZERO),))
        body = make("mul", sym(normaliser), body)
    defining.record(link, name, body if name is link.left.tree else function("exp", body))


def _judge(link: Link, sides: Sequence[Term], test: str) -> Step:
    """Try each thing that may be meant to vary, the likeliest first."""
    scope, context = link.scope, link.context
    candidates = _varying(link.chain.head.readable, link.sides, scope) or [()]
    active = scope.active.name if scope.active and scope.active.name in candidates[0] else None
    tried: list[Judgement] = []
    for names in candidates:
        found = link.judge(ask_relation(sides[0], "=", sides[1], test, names))
        if found.holds and active is not None and tried:
            if active in context.varied or tried[0].is_wrong(1):
                break
            return link.undecided(f"this holds if {readable(names[0])} is what varies", "say what it is a function of")
        if found.holds:
            context.varied.update(names)
            scope.active = sym(names[0]) if len(names) == 1 else scope.active
            return link.confirmed(found)
        tried.append(found)
    return link.given("an assumption") if link.first and link.role == "assume" else tried[0].step()


def _varying(head: Node | None, sides: Sequence[Node], scope: Scope) -> list[tuple[str, ...]]:
    names = sides[0].free | sides[1].free
    while head and head.op in ("fn", "neg"):
        head = head.args[0]
    if head and head.op == "density":
        return [names_of(head.args[0])]
    if head and head.op == "call":
        return _arguments_that_vary(head, names)
    active = [names_of(scope.active)] if scope.active and scope.active.free <= names else []
    shared = sorted(sides[0].free & sides[1].free - INDEX_LETTERS - scope.usage.counts)
    free = [name for name in shared if "constant" not in scope.about(name).traits]
    parameters = [name for name in free if stem(name) in GREEK or stem(name) in ("w", "p")]
    return list(dict.fromkeys([*active, *((name,) for name in (*parameters, *free))]))[:MAX_CANDIDATES]


def _arguments_that_vary(call: Node, names: frozenset[str]) -> list[tuple[str, ...]]:
    """What stands before the bar; but a likelihood p(data | theta) varies in what stands behind it."""
    front = [name for arg in call.args if arg.op != "given" for name in names_of(arg)]
    behind = [name for arg in arguments(call) for name in sorted(arg.free) if name not in front]
    latent = call.args[-1].op == "given" and any(stem(name) in ("w", "z") for name in front)
    if stem(call.name) not in ("p", "P", "f") or latent or any(stem(name) in GREEK for name in front):
        return [tuple(front)] if front else []
    behind = behind or [name for name in sorted(names) if stem(name) in GREEK]
    return [tuple(group) for group in (front, behind, *([name] for name in behind)) if group]


def _constant_letters(left: Node, right: Node, scope: Scope) -> frozenset[str]:
    """A C, or a c that is called constant, that is added on one side only and that the text leaves open."""
    lasts = [side.args[-1] for side in (left, right) if side.op == "add"]
    added = {term.name for last in lasts if (term := last.args[0] if last.op == "neg" else last).op == "sym"}

    def is_open(name: str) -> bool:
        facts = scope.about(name)
        valued = scope.definitions.has_value(name) or facts.shape or "real" in facts.traits
        return not valued and (stem(name) == "C" or stem(name) == "c" and "constant" in facts.traits)

    return frozenset(filter(is_open, added - (left.free & right.free)))


def _without(node: Node, letters: frozenset[str]) -> Node:
    """A side with each constant term, or factor, dropped."""
    if node.op == "constant" or node.op == "sym" and node.name in letters:
        return ZERO
    if node.op == "mul" and any(arg.op == "constant" for arg in node.args):
        return node.with_args(*(ONE if arg.op == "constant" else arg for arg in node.args))
    return node.map(lambda arg: _without(arg, letters))


def antiderivative(link: Link, letters: frozenset[str] = frozenset()) -> Step:
    """Two antiderivatives are compared by their derivatives."""
    variable = next(node.args[1] for side in link.sides for node in side.walk() if node.op == "over")

    def slope(node: Node) -> Node:
        if node.op == "over" and node.name == "antiderivative":
            return node.args[0]
        if not node.has("over"):
            return make("diff", make("add", node, make("mul", ZERO, variable)), variable)
        if node.op in ("add", "neg"):
            return node.map(slope)
        if node.op == "mul" and not any(variable.name in arg.free for arg in node.args[:-1]):
            return node.with_args(*node.args[:-1], slope(node.args[-1]))
        raise ReadError("the integral has no limits")

    left, right = (term.changed(lambda tree: slope(_without(tree, letters))) for term in (link.left, link.right))
    found = link.judge(ask_relation(left, "=", right))
    return link.confirmed(found) if found.holds else found.step(1)
