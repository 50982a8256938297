"""A step that writes a new name for a part of the line before, with no word of definition."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from derive.checking.roles.context import EQUALS, Link
from derive.checking.roles.costs import Costs
from derive.checking.roles.library import Rewriting
from derive.checking.roles.reading import Claim, Define, Reading
from derive.checking.trials.difference import difference
from derive.checking.trials.edits import quoted
from derive.checking.trials.questions import ask_relation
from derive.reading import tree
from derive.reading.blocks import Span
from derive.reading.definitions import DENSITY_LETTERS, Definition, is_name
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import bold_and_light, estimated, light, stem, under
from derive.reading.tree import MOMENTS, NAMED, Node
from derive.reading.usage import INDEX_LETTERS

MAX_SIZE = 150  # nodes in the part that changes
LONGEST_RUN = 6  # of the terms or factors that are taken together


def coined(link: Link, costs: Costs) -> Iterator[Reading]:
    """The step holds if its one new name stands for that part. It is confirmed only if the text says nothing else."""
    if link.sign not in EQUALS or is_name(link.right.tree) or link.first and is_name(link.left.tree):
        return
    before, after = difference(*link.sides)
    new = {node for node in after.walk() if node.op in NAMED and is_name(node) and _is_undefined(node, link)}
    if len(new) != 1 or before.size > MAX_SIZE:
        return
    (name,) = new
    bound = {variable.name for node in link.right.tree.walk() for variable in node.bound} - name.free
    parts = [part for part in dict.fromkeys(_parts(before)) if part.free and part.free.isdisjoint(bound) and part.span]
    gaps = {part: Rewriting.of(before, tree.replace(after, {name: part})).gap for part in parts}
    part = min(parts, key=gaps.__getitem__, default=None)
    if part is None or gaps[part][0] or not (part.span and name.span):
        return
    meaning, plain = Definition(name, part, part), ask_relation(link.left, link.sign, link.right)
    equation = f"{quoted(name.span)} = {quoted(part.span)}"
    yield Claim(
        costs.identity + 2,
        lambda flipped: replace(plain(flipped), later=(meaning,)),
        link.left.span,
        link.right.span,
        () if light(name.name) in link.context.met else (Define(name, part),),
        presumed=(equation,),
        unstated="" if _is_unexplained(name, link) and part.op not in ("call", *MOMENTS) else equation,
    )


def _is_undefined(name: Node, link: Link) -> bool:
    if name.name in INDEX_LETTERS - {"k", "t"} or name.name in link.scope.usage.counts:
        return False
    is_new = light(name.name) not in map(light, link.left.tree.free) and stem(name.name) not in DENSITY_LETTERS
    is_new &= not any(name.name in link.scope.about(other).names for other in link.left.tree.free)
    return is_new and not link.scope.definitions.find(name) and Unfolder.small(link.scope)(name) == name


def _is_unexplained(name: Node, link: Link) -> bool:
    """Whether it is new here, and neither the text nor custom gives it a meaning. One that repeats is put to a test."""
    scope, usage = link.scope, link.scope.usage
    is_marked = estimated(name.name) != name.name or under("bar", name.name) or name.name.startswith(r"\mathrm")
    is_raised = any(node.op == "pow" and node.args[0] == name for node in link.right.tree.walk())
    repeats = sum(node == name for node in link.right.tree.walk()) > 1
    is_described = not usage.introduced.isdisjoint(bold_and_light(name.name)) or name.name in scope.facts
    is_known = light(name.name) in link.context.met or not usage.heads.isdisjoint(bold_and_light(name.name))
    return not (is_marked or is_known or usage.foreign or (is_described or is_raised) and not repeats)


def _parts(node: Node) -> Iterator[Node]:
    """Each compound part, and each run of terms or factors."""
    for part in node.walk():
        if part.op not in ("sym", "member", "num", "neg", "given", "rel", "row"):
            yield part
        ends = range(len(part.args) + 1) if part.op in ("add", "mul") and len(part.args) <= LONGEST_RUN else ()
        for start, end in combinations(ends, 2):
            first, last = part.args[start].span, part.args[end - 1].span
            if 1 < end - start < len(part.args) and first and last and first.source is last.source:
                yield Node(part.op, part.args[start:end], span=Span(first.source, first.start, last.end))
