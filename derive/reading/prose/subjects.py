"""The names that a formula in the prose lists: `x`, `A, B`, `x_1, ..., x_n`."""

from typing import NamedTuple

from derive.reading.facts import Facts, Trait
from derive.reading.meaning import Resolver
from derive.reading.meaning.symbols import name_of
from derive.reading.scope import Scope
from derive.reading.tree import ONE, TWO, Node, sym
from derive.reading.usage import INDEX_LETTERS, bare, is_transpose_mark


class Subject(NamedTuple):
    """A name that a declaration is about."""

    name: str
    indices: tuple[Node, ...] = ()  # not empty for a family, x_i
    length: Node | None = None
    squared: bool = False


Declaration = tuple[Subject, Facts]


def traits(*names: Trait) -> Facts:
    return Facts(traits=frozenset(names))


def value_of(written: Node, scope: Scope) -> Node:
    """The meaning of a parsed tree under the usual reading."""
    return Resolver(scope, frozenset(), frozenset())(written)


def subjects(written: Node | None) -> list[Subject]:
    """The names that a formula lists; none if it is not a name or a list of names."""
    if written is None:
        return []
    written = bare(written)
    indexed = written.args[0] if written.op == "sup" else written
    if indexed.op == "sub" and indexed.args[0].op in ("paren", "tuple", "set"):  # (x_i)_{i=1}^n
        length = written.args[1] if written.op == "sup" else None
        return [found._replace(length=length) for found in subjects(indexed.args[0])]
    if written.op not in ("tuple", "set"):
        found = _subject(written)
        return [found] if found else []
    items, listed_subjects = list(written.args), []
    while items:
        run = next((at for at, item in enumerate(items[:4]) if item.op == "dots"), None)
        firsts = [_members(item) for item in items[:run]] if run else []
        names = {tuple(name for name, _ in found) for found in firsts}
        if run and firsts[0] and len(names) == 1:
            last = dict(_members(items[run + 1])) if run + 1 < len(items) else {}
            listed_subjects += [
                Subject(name, (sym("i"),), last.get(name) if start == ONE else None) for name, start in firsts[0]
            ]
            del items[: run + 2]
        elif found_here := subjects(items.pop(0)):
            listed_subjects += found_here
        else:
            return []
    return listed_subjects


def _members(written: Node) -> list[tuple[str, Node]]:
    """The name and index of x_1, or of each in (x_1, y_1)."""
    if written.op == "tuple":
        return [found for item in written.args for found in _members(item)]
    if written.op not in ("sub", "sup"):
        return []
    base, script = written.args
    if written.op == "sup" and script.op == "label" and base.op == "sub":
        return [(f"{name}^{{{script.name}}}", index) for name, index in _members(base)]
    return [(name, bare(script))] if (name := name_of(base)) and base.op != "sub" else []


def _subject(written: Node) -> Subject | None:
    if written.op == "sym":
        return Subject(written.name)
    if written.op not in ("sub", "sup", "prime") or not (inner := _subject(bare(written.args[0]))):
        return None
    if written.op == "prime":
        return inner._replace(name=inner.name + written.name)
    script = written.args[1]
    letters = bare(script).args if bare(script).op in ("mul", "tuple") else (bare(script),)
    are_indices = all(part.op == "sym" and part.name in INDEX_LETTERS for part in letters)
    if are_indices and (written.op == "sub" or script.op == "paren"):
        return inner._replace(indices=inner.indices + letters)
    if written.op == "sub":
        return inner._replace(name=f"{inner.name}_{{{written.name}}}") if not inner.indices else None
    if script.op == "label" and not is_transpose_mark(script):
        return inner._replace(name=f"{inner.name}^{{{script.name}}}")
    return inner._replace(squared=True) if script == TWO else None
