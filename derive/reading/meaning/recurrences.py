"""How far a recurrence is written out: down to the same step, whichever of its members a relation names."""

from collections.abc import Set
from dataclasses import dataclass, field

from derive.reading.definitions import Definition
from derive.reading.tree import Node, literal, make, minus, num

Step = tuple[str, int]  # a family, and what is added to its indices


@dataclass
class Steps:
    """The members that one relation names or opens, and those at which a definition met itself and stopped."""

    named: frozenset[Step] = frozenset()  # here a family is named with each letter that counts it
    opened: set[Step] = field(default_factory=set)
    stopped: set[Step] = field(default_factory=set)
    due: frozenset[Step] = frozenset()  # those to write out even within their own definition

    @classmethod
    def of(cls, relation: Node) -> "Steps":
        """The record to start from. It names none beside a derivative in a parameter, which may be of one step only."""
        is_local = any(node.op == "diff" and node.args[1].op == "sym" for node in relation.walk())
        return cls() if is_local else cls(_steps_in(relation))

    def evened(self) -> "Steps | None":
        """The record for another pass, if writing out stopped at or between members that were themselves opened."""
        due = frozenset(step for step in self.stopped if _lies_among(step, self.opened))
        return Steps(self.named, due=self.due | due) if due - self.due else None

    def shifted(self, recurrence: Definition, member: Node) -> Node | None:
        """A recurrence's body at another step than its own, if that goes no further than the members named."""
        name = recurrence.name
        if name.op != "member" or len(name.args) != len(member.args):
            return None
        for own, index in zip(name.args, member.args, strict=True):
            (counter, start), (other, end) = _split(own), _split(index)
            if counter and counter == other and _moved(name, counter, end - start) == _moved(member, counter, 0):
                body = _moved(recurrence.body, counter, end - start)
                if self._leads_on((_counted(member, counter), end), body):
                    return body
        return None

    def _leads_on(self, here: Step, body: Node) -> bool:
        """Whether the family's members in the body all lie to one side, so that writing out ends, and within reach."""
        reached = {step for step in _steps_in(body) if step[0] == here[0]}
        is_onward = all(step < here for step in reached) or all(step > here for step in reached)
        return bool(reached) and is_onward and all(_lies_among(step, self.named) for step in reached)


def step_of(member: Node) -> Step:
    return member.name, sum(_split(index)[1] for index in member.args)


def _steps_in(tree: Node) -> frozenset[Step]:
    indices = ((node, _split(index)) for node in tree.walk() if node.op == "member" for index in node.args)
    return frozenset((_counted(member, counter), offset) for member, (counter, offset) in indices if counter)


def _counted(member: Node, counter: Node) -> str:
    return f"{member.name} {counter.name}"


def _lies_among(step: Step, steps: Set[Step]) -> bool:
    offsets = [offset for family, offset in steps if family == step[0]]
    return bool(offsets) and min(offsets) <= step[1] <= max(offsets)


def _split(index: Node) -> tuple[Node | None, int]:
    """The letter and the whole number of an index such as t - 1; no letter for an index of any other form."""
    if index.op == "sym":
        return index, 0
    if index.op == "add":
        counter, offset = _split(index.args[0])
        added = [value for term in index.args[1:] if (value := literal(term)) is not None and value.denominator == 1]
        if counter and len(added) == len(index.args) - 1:
            return counter, offset + int(sum(added))
    return None, 0


def _moved(node: Node, counter: Node, by: int) -> Node:
    """A tree with a number added to the counter, and each t - 1 - 1 written as t - 2."""
    if counter.name not in node.free:
        return node
    letter, offset = _split(node)
    if letter != counter:
        return node.map(lambda arg: _moved(arg, counter, by))
    total = offset + by
    return make("add", counter, num(total)) if total > 0 else minus(counter, num(-total)) if total else counter
