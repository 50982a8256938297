"""Membership of a set, as a condition."""

from collections.abc import Callable, Sequence

from derive.reading.blocks import ReadError
from derive.reading.names import stem
from derive.reading.tree import ZERO, Node, Op, make, relation, replace, sym

_COMPLEMENTS = ("c", "C", "complement", "-")
_JOINS: dict[Op, Op] = {"union": "or", "intersection": "and"}


def is_complement(written: Node) -> bool:
    """Whether a set or an event has the superscript of a complement."""
    return written.op == "sup" and stem(written.args[1].name) in _COMPLEMENTS


def membership(element: Node, members: Node, resolver: Callable[[Node], Node]) -> Node:
    """`element in members` as a condition, for a listed set or an interval."""
    singleton = members.op == "paren" and members.name == r"\{"
    if singleton or (members.op == "set" and not members.has("dots", "given")):
        return make("or", *(relation(element, "=", resolver(value)) for value in members.args))
    if members.op == "tuple" and len(members.args) == 2 and members.name:
        low, high = map(resolver, members.args)
        opening, closing = ("<=" if end in ("[", "]") else "<" for end in members.name)
        return make("and", relation(low, opening, element), relation(element, closing, high))
    raise ReadError("this set is not understood")


def in_any_set(elements: Sequence[Node], members: Node, resolver: Callable[[Node], Node]) -> Node:
    """Like `membership`, for any set. An unlisted set is modelled as where an unknown function is positive."""
    if is_complement(members):
        return make("not", in_any_set(elements, members.args[0], resolver))
    if members.op == "paren" and members.name in ("(", "{"):
        return in_any_set(elements, members.args[0], resolver)
    if members.op in _JOINS:
        return make(_JOINS[members.op], *(in_any_set(elements, part, resolver) for part in members.args))
    if members.op == "without":
        whole, part = members.args
        is_element = part.op == "sym" and part.name.islower() and len(elements) == 1
        lacking = relation(elements[0], "=", part) if is_element else in_any_set(elements, part, resolver)
        return make("and", in_any_set(elements, whole, resolver), make("not", lacking))
    if len(elements) == 1 and members.op in ("paren", "set", "tuple") and not members.has("dots", "given", "rel"):
        return membership(elements[0], members, resolver)
    letters = [part for part in members.walk() if part.op == "sym" and part is not members and _is_small(part.name)]
    general = _unlabelled(replace(members, dict.fromkeys(letters, sym("."))))
    name = general.args[0].name if general.op == "sub" and general.args[1].name == "." else ""
    return relation(Node("call", (*elements, *letters), rf"\mathrm{{in {name or repr(general)}}}"), ">", ZERO)


def _is_small(name: str) -> bool:
    return len(name) == 1 and name.islower()


def _unlabelled(written: Node) -> Node:
    """The tree without the spelling that each subscript carries, so that C_j and C_k are one family of sets."""
    return Node(written.op, tuple(map(_unlabelled, written.args)), "" if written.op == "sub" else written.name)
