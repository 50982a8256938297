"""Translate a submission's answer into the letters of the solutions, and find letters whose meaning may differ."""

from functools import cache

from derive.answers.solutions import ExpectedAnswer
from derive.answers.values import numbered
from derive.answers.verdicts import Quote
from derive.checking.trials.questions import Term
from derive.reading.definitions import Definition, key
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import bold_and_light, estimated, light, readable
from derive.reading.scope import Scope
from derive.reading.tree import NAMED, ZERO, Node, literal


class Translation:
    """`given` is the submission's term, in the scope `own`, and `wanted` is that of the solutions.

    `answer` and `key` are the two in the same letters, with definitions substituted.
    """

    def __init__(self, given: Term, own: Scope, wanted: Term, expected: ExpectedAnswer) -> None:
        self.given, self.own, self.wanted, self.expected = given, own, wanted, expected
        # A term applies its changes each time that it is read, so they are cached.
        self.key = wanted.changed(cache(Unfolder(expected.scope)))
        self._abbreviations: dict[Definition, None] = {}
        written_out = given.changed(cache(self._written_out))
        self._renaming = self._other_spellings(written_out.tree)
        self.answer = written_out.changed(self._renamed)

    @property
    def abbreviations(self) -> str:
        """The text of the submission's own definitions that were substituted."""
        return " and ".join(Quote(each.source, ()).text for each in self._abbreviations if each.source)

    def doubt(self, theirs: Node, own: Node) -> str:
        """Why the two may differ only through a relation between names that was not read; or ""."""
        for old, new in self._renaming.items():
            if light(old) != light(new):
                return f"it is not clear whether {readable(old)} is the {readable(new)} of the solutions"
        gained, lost = (sorted(a.free - b.free) for a, b in ((own, theirs), (theirs, own)))
        strange = sorted(numbered(own) - numbered(theirs) - self.expected.names)
        borrowed = sorted(self.given.tree.free - self.wanted.tree.free - theirs.free - own.free)
        for name in (*filter(self._is_unknown, gained), *strange, *filter(self._is_introduced_again, borrowed)):
            return f"it is not clear what {readable(name)} stands for"
        for name in sorted(self.given.tree.free & (self.wanted.tree.free | theirs.free)):
            if (estimated(name) != name or name in theirs.free) and self._has_own_value(name):
                return f"this rests on the submission's own value of {readable(name)}"
        if _counts_from_zero(own) != _counts_from_zero(theirs):
            return "one answer counts its terms from 0, and the other may count the same ones from 1"
        if gained and lost:
            return f"it is not clear how {readable(gained[0])} is related to {readable(lost[0])}"
        has_data_put_in = lost and not own.free and literal(own) not in (0, 1)
        if has_data_put_in or not theirs.free and not all(map(self.expected.scope.is_settled, gained)):
            return "one answer is a number, and the other a formula"
        return ""

    def _written_out(self, tree: Node) -> Node:
        """Substitute the submission's definitions, except for names that the expected answer uses."""
        free = self.key.tree.free
        needed = {key(node) for node in self.key.tree.walk() if node.op in ("sym", "member") and node.name in free}
        frozen = frozenset(twin for entry in needed for twin in bold_and_light(entry))
        return Unfolder(self.own, frozen=frozen, applied=self._abbreviations)(tree)

    def _other_spellings(self, answer: Node) -> dict[str, str]:
        """Map each letter that differs from one of the solutions only in bold type or case to that letter."""
        needed, found = sorted(self.key.tree.free), {}
        for name in sorted(answer.free - self.expected.names - self.key.tree.free):
            same = [other for other in (*needed, *sorted(self.expected.names)) if light(other) == light(name)]
            cased = [other for other in needed if other not in answer.free and light(other).swapcase() == light(name)]
            if same or len(cased) == 1:
                found[name] = (same or cased)[0]
        return found

    def _renamed(self, tree: Node) -> Node:
        if tree.free.isdisjoint(self._renaming):
            return tree
        name = self._renaming.get(tree.name, tree.name) if tree.op in NAMED else tree.name
        return Node(tree.op, tuple(map(self._renamed, tree.args)), name, tree.span)

    def _is_unknown(self, name: str) -> bool:
        return name not in self.expected.names or name in self.own.unread or "described" in self.own.about(name).traits

    def _is_introduced_again(self, name: str) -> bool:
        """Whether the submission introduces in words alone a name that the solutions define by a formula."""
        is_theirs = self.expected.scope.definitions.has_value(name) and not self.own.definitions.has_value(name)
        return is_theirs and name in self.own.usage.introduced

    def _has_own_value(self, name: str) -> bool:
        found = self.own.definitions.table.get(name)
        return name not in self.own.usage.variables and bool(found and found[0].body.free)


def _counts_from_zero(tree: Node) -> bool:
    return any(node.op in ("sum", "prod") and node.args[2:3] == (ZERO,) and node.has("member") for node in tree.walk())
