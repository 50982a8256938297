"""The scopes that a document's own structure makes: problems, sections, theorems and items."""

from dataclasses import dataclass, replace
from enum import IntEnum

from derive.reading.blocks import Break
from derive.reading.patterns import Lazy
from derive.reading.scope import Scope

_PROBLEM = Lazy(r"(?i)\W*((problem|exercise|question|task|example|aufgabe|q|ex)\b|[A-Z]?\.?\d+\W*$|$)")
_STEP = 1  # sentences: a numbered item no longer than this is one step of an argument, and no scope
_CLAIMS = frozenset({"theorem", "lemma", "proposition", "corollary"})
_EXERCISES = frozenset({"exercise", "problem", "question"})
_ANSWERS = frozenset({"proof", "solution"})  # these go on in the scope of the block before


class Boundary(IntEnum):
    """The kind of break between two sentences. A larger one implies all the smaller ones."""

    NONE = 0
    PARAGRAPH = 1
    ITEM = 2
    SECTION = 3
    PROBLEM = 4


@dataclass(frozen=True)
class _Section:
    level: int
    start: int  # on the scope's clock
    outside: Scope | None  # for a problem: the scope to go back to


class Outline:
    """Follows the breaks of a document. Facts end with their problem; after any other part they become distant."""

    def __init__(self) -> None:
        self.scope = Scope()
        self.states_goals = False  # inside a theorem or an exercise, before its proof
        self._sections: list[_Section] = []
        self._block: int | None = None  # when the theorem, example or exercise began
        self._item: int | None = None  # when the numbered item of an outermost list began

    def enter_section(self, heading: Break | None) -> Boundary:
        if heading is None:
            return Boundary.SECTION
        self._leave_block()
        while self._sections and self._sections[-1].level >= heading.level:
            section = self._sections.pop()
            if section.outside:
                section.outside.usage, self.scope = self.scope.usage, section.outside
            else:
                self.scope.close(section.start)
        is_problem = _PROBLEM.match(heading.title) is not None
        if is_problem:
            self.scope.close(self._sections[-1].start if self._sections else self.scope.clock)
        outside = replace(self.scope.copy(), equations=self.scope.equations.copy()) if is_problem else None
        self._sections.append(_Section(heading.level, self.scope.clock, outside))
        return Boundary.PROBLEM if is_problem else Boundary.SECTION

    def cross(self, mark: Break) -> Boundary:
        """Update the scope for a break inside a section, and return the kind of boundary that it is."""
        if mark.kind == "item":
            if mark.level <= 1 and mark.title[-1:].isdigit():
                if self._item is not None and self.scope.clock - self._item > _STEP:
                    self.scope.close(self._item)
                self._item = self.scope.clock
            return Boundary.ITEM
        if mark.kind == "open" and mark.title not in _ANSWERS:
            self._leave_block()
            self._block = None if mark.title in ("definition", "remark") else self.scope.clock
            self.states_goals = mark.title in _CLAIMS
            return Boundary.ITEM
        if mark.kind == "close" and mark.title in (*_ANSWERS, "example") and not mark.run_in:
            self._leave_block()
            return Boundary.ITEM
        if mark.kind == "close" and mark.title == "list":
            self._item = None
        elif mark.kind in ("open", "close"):
            self.states_goals = False
            return Boundary.ITEM if mark.title in (*_ANSWERS, *_CLAIMS, *_EXERCISES) else Boundary.PARAGRAPH
        return Boundary.NONE if mark.kind == "line" else Boundary.PARAGRAPH

    def _leave_block(self) -> None:
        if self._block is not None:
            self.scope.close(self._block)
        self.scope.definitions.establish_goals()
        self._block, self.states_goals = None, False
