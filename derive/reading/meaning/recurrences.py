"""How far a recurrence is written out: down to the same step, whichever member of it a relation names."""

from dataclasses import dataclass, field
from fractions import Fraction

from derive.reading.tree import Node, literal

Step = tuple[str, Fraction]  # a family, and what is added to its indices


@dataclass
class Steps:
    """The members that were written out, and those at which a definition met itself and stopped."""

    opened: set[Step] = field(default_factory=set)
    stopped: set[Step] = field(default_factory=set)
    due: frozenset[Step] = frozenset()  # those to write out even within their own definition

    def evened(self) -> "Steps | None":
        """The record for another pass, if writing out stopped at or between members that were themselves opened."""
        due = frozenset(step for step in self.stopped if self._lies_within(step))
        return Steps(due=self.due | due) if due - self.due else None

    def _lies_within(self, step: Step) -> bool:
        offsets = [offset for family, offset in self.opened if family == step[0]]
        return bool(offsets) and min(offsets) <= step[1] <= max(offsets)


def step_of(member: Node) -> Step:
    return member.name, sum(map(_offset, member.args), Fraction())


def _offset(index: Node) -> Fraction:
    return sum(map(_offset, index.args), Fraction()) if index.op == "add" else literal(index) or Fraction()
