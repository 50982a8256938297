"""Steps that hold up to a constant: proportionality, `+ const`, and antiderivatives."""

from collections.abc import Iterator, Sequence

from derive.checking.roles.context import Link
from derive.checking.roles.reading import Claim, Declare, Define, Reading, Stipulation, Vary
from derive.checking.trials.questions import Ask, ask_relation, names_of
from derive.reading.blocks import ReadError
from derive.reading.definitions import is_name
from derive.reading.facts import Facts
from derive.reading.names import GREEK, light, readable, stem
from derive.reading.scope import Scope
from derive.reading.tree import ONE, ZERO, Node, arguments, function, make, sym
from derive.reading.usage import INDEX_LETTERS

MAX_CANDIDATES = 4


def up_to_a_constant(link: Link) -> Iterator[Reading]:
    (left, right), scope = link.sides, link.scope
    letters = _constant_letters(left, right, scope)
    defines = link.first and is_name(left) and not link.known
    if not (link.sign == r"\propto" or left.has("constant") or right.has("constant") or letters and not defines):
        return
    firsts = [side.args[0] for side in link.sides if side.op == "mul"]
    scaled = link.sign == r"\propto" or any(_is_constant(first, letters) for first in firsts)
    name = left.args[0] if left.op == "fn" and left.name in ("log", "ln") else left
    sides = [term.changed(lambda tree: _without(tree, letters)) for term in (link.left, link.right)]
    if _is_indefinite(left, right):
        yield Claim(2, _slopes(link, letters), link.left.span, link.right.span)
        yield Stipulation(3, "an antiderivative")
        return
    is_new = link.first and (is_name(name) or name.op == "P") and not scope.definitions.find(name)
    is_bayes = is_new and name.op == "call" and name.name in right.free and stem(name.name) in ("p", "P", "pi")
    lessons = _definition(link, name, sides[1].tree, scaled) if is_new and is_name(name) else ()
    if is_new:
        yield Stipulation(1 + is_bayes, "a definition, up to a constant", lessons)
    elif link.first:
        yield Stipulation(
            0 if link.cue.stipulates else 3 + (link.known is None and sides[0].tree.free == sides[1].tree.free),
            "an assumption",
        )
    for count, names in enumerate(_candidates(link) * (is_bayes or not is_new)):
        names = names if count or scaled else _with_kept(names, link.chain.head.readable, sides[1].tree, sides[0].tree)
        names = (*names, *sorted(scope.optimised.intersection(left.free).difference(names)))
        ask = ask_relation(sides[0], "=", sides[1], "proportional" if scaled else "constant", names)
        presumed = (f"{', '.join(map(readable, names))} is what varies",) if count else ()
        is_settled = set(scope.active.free if scope.active else ()) & link.context.varied
        if not count or not is_settled and is_in_every_part(names, sides[1].tree, scaled):
            yield Claim(
                2 + bool(count), ask, link.left.span, link.right.span, (Vary(names), *lessons), presumed=presumed
            )


def _candidates(link: Link) -> list[tuple[str, ...]]:
    """What may be meant to vary. Where the sentence says so, nothing else is tried."""
    active = link.scope.active
    if link.cue.names_variable and active and active.free <= link.left.tree.free:
        return [names_of(active)]
    return varying(link.chain.head.readable, link.sides, link.scope) or [()]


def _is_indefinite(left: Node, right: Node) -> bool:
    """Whether an integral with no limits is a function of its variable."""
    integrals = (node for side in (left, right) for node in side.walk() if node.name == "antiderivative")
    return any(node in (left, right) or node.args[1].name in left.free & right.free for node in integrals)


def _with_kept(names: tuple[str, ...], head: Node | None, side: Node, before: Node) -> tuple[str, ...]:
    """The names that vary, and each parameter whose own term is rewritten beside "+ const"."""
    if head is None or head.has("call", "density") or side.op != "add":
        return names
    own = (term for term in side.args if term.free.isdisjoint(names) and term not in before.walk())
    return (*names, *sorted({name for term in own for name in term.free if stem(name) in GREEK}))


def is_in_every_part(names: Sequence[str], side: Node, scaled: bool) -> bool:
    """Whether each term, or each factor if `scaled`, has one of the names. Any other would have been dropped."""
    parts = side.args if side.op in (("mul", "dot") if scaled else ("add",)) else (side,)
    return all(not part.free.isdisjoint(names) for part in parts if part.free)


def _definition(link: Link, name: Node, body: Node, scaled: bool) -> tuple[Declare | Define, ...]:
    """The unknown factor becomes a function of everything but the variable."""
    if not scaled:
        return (Define(name, body if name is link.left.tree else function("exp", body)),)
    normaliser = f"Z_{{{stem(name.name)}}}"
    body = make("mul", sym(normaliser), body)
    positive = Declare(normaliser, Facts(bounds=((">", ZERO),), traits=frozenset({"special"})))
    return positive, Define(name, body if name is link.left.tree else function("exp", body))


def varying(head: Node | None, sides: Sequence[Node], scope: Scope) -> list[tuple[str, ...]]:
    """What may be meant to vary, the likeliest first."""
    names = sides[0].free | sides[1].free
    while head and head.op in ("fn", "neg"):
        head = head.args[0]
    if head and head.op == "density":
        return [names_of(head.args[0])]
    if head and head.op == "call":
        groups = _arguments_that_vary(head, names)  # the entries of a bold argument are written light
        return [
            tuple(name if name in names or light(name) not in names else light(name) for name in group)
            for group in groups
        ]
    active = [names_of(scope.active)] if scope.active and scope.active.free <= names else []
    shared = sorted(sides[0].free & sides[1].free - INDEX_LETTERS - scope.usage.counts)
    free = [name for name in shared if "constant" not in scope.about(name).traits]
    parameters = [name for name in free if stem(name) in GREEK or stem(name) in ("w", "p")]
    return list(dict.fromkeys([*active, *((name,) for name in (*parameters, *free))]))[:MAX_CANDIDATES]


def _arguments_that_vary(call: Node, names: frozenset[str]) -> list[tuple[str, ...]]:
    """The groups of arguments that may vary: those before the bar, and in a likelihood those after it."""
    front = [name for arg in call.args if arg.op != "given" for name in names_of(arg)]
    behind = [name for arg in arguments(call) for name in sorted(arg.free) if name not in front]
    latent = call.args[-1].op == "given" and any(stem(name) in ("w", "z") for name in front)
    if stem(call.name) not in ("p", "P", "f") or latent or any(stem(name) in GREEK for name in front):
        return [tuple(front)] if front else []
    behind = behind or [name for name in sorted(names) if stem(name) in GREEK]
    groups = (tuple(group) for group in (front, behind, *([name] for name in behind)) if group)
    return list(dict.fromkeys(groups))[:MAX_CANDIDATES]


def _constant_letters(left: Node, right: Node, scope: Scope) -> frozenset[Node]:
    """A C, or a c that is called constant, that is a term or factor of one side, and that the text leaves open."""
    terms = [term for side in (left, right) if side.op == "add" for term in (side.args[0], side.args[-1])]
    atoms = [term.args[0] if term.op == "neg" else term for term in terms]
    added = {*atoms[1::2], *(atom for atom in atoms if atom.op == "member")}
    added |= {right.args[0]} if left.op == right.op == "add" and right.args[0].name == "C" else set()
    factors = [side.args[0] for side in (left, right) if side.op == "mul"]
    if len(factors) == 2 and len({_letter(factor) for factor in factors}) == 1:  # C exp(...) = C' exp(...)
        added.update(factors)

    def is_open(name: str) -> bool:
        facts = scope.about(name)
        valued = scope.definitions.has_value(name) or facts.shape or "real" in facts.traits
        return not valued and (stem(name) == "C" or stem(name) == "c" and "constant" in facts.traits)

    def is_constant(node: Node) -> bool:
        names = names_of(node) if node.op != "transpose" else names_of(node.args[0])
        absorbs = any("absorbs" in scope.about(name).traits for name in names)
        return absorbs or node in added and any(map(is_open, names)) and not scope.definitions.find(node)

    lone = set(left.walk()) ^ set(right.walk()) | {
        factor for factor in factors if factor in added and len(set(factors)) > 1
    }
    return frozenset(node for node in lone if _letter(node) and is_constant(node))


def _letter(node: Node) -> str:
    """The letter of a name such as C, C_2 or C'; empty for anything else."""
    is_primed = node.op == "transpose" and node.span is not None and node.span.text.endswith("'")
    name = node.args[0] if is_primed else node
    return stem(name.name) if name.op in ("sym", "member") and len(name.free) == 1 else ""


def _is_constant(node: Node, letters: frozenset[Node]) -> bool:
    return node.op == "constant" or node in letters


def _without(node: Node, letters: frozenset[Node]) -> Node:
    """A side with each constant term, or factor, dropped."""
    if _is_constant(node, letters):
        return ZERO
    if node.op == "mul" and any(_is_constant(arg, letters) for arg in node.args):
        return node.with_args(*(ONE if _is_constant(arg, letters) else arg for arg in node.args))
    return node.map(lambda arg: _without(arg, letters))


def of_antiderivatives(link: Link) -> Ask | None:
    """The question for an integral with no limits that is worked out, though no constant is added."""
    left, right = link.sides
    integrals = _outer_integrals(left)
    variables = {node.args[1].name for node in integrals if node.name == "antiderivative"}
    return _slopes(link, frozenset()) if variables & right.free else None


def _outer_integrals(node: Node) -> list[Node]:
    """One in a denominator or an exponent is a normalising constant, and no antiderivative."""
    parts = node.args if node.op in ("add", "neg", "mul", "dot") and node.has("over") else ()
    return [node] if node.op == "over" else [found for part in parts for found in _outer_integrals(part)]


def _slopes(link: Link, letters: frozenset[Node]) -> Ask:
    """The question whether two antiderivatives have the same derivative."""
    variable = next(node.args[1] for side in link.sides for node in side.walk() if node.op == "over")

    def slope(node: Node) -> Node:
        if node.op == "over" and node.name == "antiderivative":
            return node.args[0]
        if not node.has("over"):
            return make("diff", make("add", node, make("mul", ZERO, variable)), variable)
        if node.op in ("add", "neg"):
            return node.map(slope)
        if node.op in ("mul", "dot") and not any(variable.name in arg.free for arg in node.args[:-1]):
            return node.with_args(*node.args[:-1], slope(node.args[-1]))
        raise ReadError("the integral has no limits")

    left, right = (term.changed(lambda tree: slope(_without(tree, letters))) for term in (link.left, link.right))
    return ask_relation(left, "=", right)
