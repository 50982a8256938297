"""What a letter stands for, and whether its subscript is an index or part of its name."""

from collections.abc import Sequence

from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.facts import ANY, SCALAR
from derive.reading.meaning.context import MeaningContext
from derive.reading.names import bold_and_light, is_bold, readable, stem
from derive.reading.scope import Scope
from derive.reading.tree import ONE, ZERO, Node, Op, make, num, sym
from derive.reading.usage import INDEX_LETTERS, bare

USUAL_INDICES = frozenset("ijk")
IDENTITY = frozenset({"I", r"\mathbf{I}", r"\mathrm{I}", r"\mathbb{I}", r"\mathrm{Id}"})
ONES = frozenset({r"\mathbf{1}", r"\mathbb{1}"})
ZEROS = r"\mathbf{0}"
CONDITIONS: tuple[Op, ...] = ("rel", "and", "or", "not")

_MATRIX_LETTERS = frozenset("ABCHMPQSUVWX")
_ENTRY_LETTERS = INDEX_LETTERS | frozenset("abcpqrs")
_MAX_INDICES = 3


def symbol(context: MeaningContext, node: Node) -> Node:
    name, scope = node.name, context.scope
    facts = scope.about(name)
    size = facts.shape[0] if facts.shape else ANY
    if name in ONES or "ones" in facts.traits:
        return make("ones", context(size), context(facts.shape[1]) if facts.shape else ONE)
    if name == ZEROS:
        return ZERO
    if _is_identity(context, name):
        return make("eye", context(size), context(size))
    if _is_constant(context, name):
        return Node("const", name=stem(name))
    definition = scope.definitions.function(name)
    return definition.name if definition and _stands_for_its_call(context, name) else node


def _is_identity(context: MeaningContext, name: str) -> bool:
    scope = context.scope
    if name not in IDENTITY or scope.definitions.has_value(name):
        return False
    if scope.is_declared(name):
        return scope.about(name).shape not in (None, SCALAR)
    is_named = (
        name in scope.usage.equated and "matrices" not in scope.usage.topics and "transposes" not in scope.usage.topics
    )
    is_named |= name in scope.usage.counts
    return name != "I" or context.choose(not is_named, "I is the identity", "I is a number")


def _is_constant(context: MeaningContext, name: str) -> bool:
    if name not in (r"\pi", "e", r"\mathrm{e}") or not context.is_free_name(name):
        return False
    if name == r"\mathrm{e}":
        return True
    usage = context.scope.usage
    mixing_weights = name == r"\pi" and name in usage.indexed
    varies = name in usage.variables or name in usage.equated or mixing_weights or usage.is_transposed(name)
    return context.choose(not varies, f"{readable(name)} is the constant", f"{readable(name)} is a variable")


def _stands_for_its_call(context: MeaningContext, name: str) -> bool:
    """Whether a bare J is short for the J(w) that was defined."""
    usage = context.scope.usage
    if name in usage.counts or name in usage.variables or stem(name) in DENSITY_LETTERS:
        return False
    if stem(name) == "sigma" and name in usage.values:
        return False  # a standard deviation, beside the sigmoid
    return context.is_free_name(name) or "function" in context.scope.about(name).traits


def indices_in(context: MeaningContext, script: Node, base: str = "") -> list[Node] | None:
    """The indices in a subscript, or None where it is a label."""
    script = bare(script)
    parts = script.args if script.op in ("tuple", "mul") and not _is_one_index(context, script) else (script,)
    if script.has("label", "given", "rel", "dots", "apply") or len(parts) > _MAX_INDICES:
        return None
    usage = context.scope.usage
    letters = {part.name for part in script.walk() if part.op == "sym"} - _labels(context, script)
    if any(context.scope.about(name).shape not in (None, SCALAR) for name in letters - context.bound - usage.indices):
        return None  # the k of d_k, beside a vector k
    known = (INDEX_LETTERS, context.bound, context.outer, usage.counts, usage.indices, _sizes(context.scope, base))
    if (
        letters.difference(*known)
        and not _picks_a_member(context.scope, base, script)
        and not _picks_an_entry(context.scope, base, parts)
        and not (script.op == "tuple" and _lists_indices(context, letters))
    ):
        return None
    if script.op == "num" and len(script.name) == 2 and script.name.isdigit() and script.name[1] != "0":
        return [num(int(digit)) for digit in script.name]
    return [context.as_name(part) for part in parts]


def _lists_indices(context: MeaningContext, letters: set[str]) -> bool:
    """Whether a list has a usual index, and beside it only small letters that have no other use, as in a_{k,r}."""
    others = letters - INDEX_LETTERS - context.bound
    return others != letters and others <= _ENTRY_LETTERS and others.isdisjoint(context.scope.usage.values)


def _picks_an_entry(scope: Scope, base: str, parts: Sequence[Node]) -> bool:
    """Whether the parts are small letters, one for each dimension of a declared vector or matrix."""
    shape = (
        next((shape for twin in bold_and_light(base) if (shape := scope.about(twin).shape)), SCALAR) if base else SCALAR
    )
    are_letters = all(part.op == "sym" and part.name in _ENTRY_LETTERS for part in parts)
    return are_letters and len(parts) == 2 - shape.count(ONE) and not scope.is_declared(f"{base}_{{{parts[0].name}}}")


def _picks_a_member(scope: Scope, base: str, script: Node) -> bool:
    """Whether a small letter stands on a family that is defined for every index, as the o of y_o after y_w = ..."""
    if script.op != "sym" or not (len(script.name) == 1 and script.name.islower()):
        return False
    if base not in scope.usage.indexed and not scope.definitions.table.get(base + "_"):
        return False
    families = (key[:-1] for key in scope.definitions.table if key.endswith("_"))
    labels = (f"{name}_{{{script.name}}}" for name in families if f"{name}_{script.name}" in scope.usage.mentions)
    return any(not (scope.is_declared(label) or scope.definitions.has_value(label)) for label in labels)


def _labels(context: MeaningContext, script: Node) -> set[str]:
    """The names in a subscript whose values are indices: the y of Z_{i,y_i} in a sum, or a declared class label."""
    scripted = (part.args for part in script.walk() if part.op in ("sub", "sup") and part.args[0].op == "sym")
    varying = {base.name for base, own in scripted if own.free & context.bound and stem(base.name).islower()}
    return varying | {name for name in script.free & {"y", "c"} if "integer" in context.scope.about(name).traits}


def _is_one_index(context: MeaningContext, script: Node) -> bool:
    """Whether a product in a subscript is one index, as in x_{2n}, and not two, as in a regressor's x_{2i}."""
    first, letter = script.args[0], script.args[-1].name
    if script.op != "mul" or len(script.args) > _MAX_INDICES:
        return script.op == "mul"
    if first.op != "num" or first.name in ("0", "1"):
        return False
    others = {mention.partition("_")[2] for mention in context.scope.usage.mentions}
    has_odd = not others.isdisjoint((f"2{letter}+1", f"2{letter}-1"))
    is_pair = not others.isdisjoint((f"1{letter}", f"0{letter}")) or letter in ("i", "j", "t")
    return context.choose(
        has_odd or not is_pair, "a number before an index multiplies it", "a number before an index is another index"
    )


def _sizes(scope: Scope, base: str) -> frozenset[str]:
    """The size letters that can index this name, as d can after x_1, ..., x_d."""
    if length := scope.about(base).length:
        return length.free
    return frozenset("dpKND" if base in scope.usage.indexed else "")


def name_of(written: Node) -> str:
    """The name of a letter with any labels, such as `w_{old}`; empty if the tree is anything else."""
    if written.op == "sym":
        return written.name
    base = name_of(written.args[0]) if written.op in ("sub", "sup") else ""
    if not base:
        return ""
    if written.op == "sub":
        return f"{base}_{{{written.name}}}"
    return f"{base}^{{{written.args[1].name}}}" if written.args[1].op == "label" else ""


def is_array(written: Node, scope: Scope) -> bool:
    """Whether something in a formula is declared, or looks, like a vector or a matrix."""
    return any(
        part.op in ("matrix", "tuple") or (part.op == "sym" and _names_array(part.name, scope))
        for part in written.walk()
    )


def _names_array(name: str, scope: Scope) -> bool:
    facts = scope.about(name)
    if shape := facts.shape or facts.member_shape:
        return shape != SCALAR
    if is_bold(name):
        return True
    return stem(name) in _MATRIX_LETTERS and not scope.is_declared(name) and "probability" not in scope.usage.topics


def as_written_in(body: Node, variable: Node) -> Node:
    """A parameter or a summed variable, bold or light as its formula has it."""
    twins = bold_and_light(variable.name) if variable.op == "sym" and variable.name not in body.free else ()
    return next((sym(twin) for twin in twins if twin in body.free and sym(twin) in body.walk()), variable)
