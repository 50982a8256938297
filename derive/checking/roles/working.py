"""Equations that are being solved: which earlier ones a new equation may follow from."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from derive.checking.doubts.case import Doubt
from derive.checking.trials.equations import isolated
from derive.reading.blocks import Span
from derive.reading.names import estimated, light
from derive.reading.tree import Node

MAX_EARLIER = 4


@dataclass(frozen=True)
class Equation:
    condition: Node
    span: Span | None
    subject: str = ""  # words for one that the text does not write out
    doubts: tuple[Doubt, ...] = ()  # that it is the one meant


def _names(equation: Equation) -> set[str]:
    return {light(estimated(name)) for name in equation.condition.free}


@dataclass
class Working:
    """`imposed` were given, or come from "set this to zero"; `derived` follow from them, the newest last."""

    imposed: list[Equation] = field(default_factory=list)
    derived: list[Equation] = field(default_factory=list)
    earlier: list[Equation] = field(default_factory=list)  # results of the work before this, the newest first
    implicit: bool = False  # the imposed equations were not written out
    fresh: bool = True  # nothing else has been stated since the last equation

    def __bool__(self) -> bool:
        return bool(self.imposed or self.derived)

    @property
    def is_unworked(self) -> bool:
        """Whether equations have been written down, and nothing has been derived from them yet."""
        return bool(self.imposed) and not self.derived and not self.implicit

    @property
    def last(self) -> Equation:
        return (self.derived or self.imposed)[-1]

    @property
    def names(self) -> set[str]:
        return {
            name
            for equation in (*self.imposed, *self.derived, *self.earlier[:1] * bool(self))
            for name in _names(equation)
        }

    def premises(self, names: set[str]) -> Iterator[tuple[Equation, ...]]:
        """The line before alone, then each earlier line, then the whole system.

        Of a large system, only the equations that are most like a conclusion with these `names` come alone.
        """
        imposed = self.imposed[::-1]
        nearest = sorted(imposed, key=lambda equation: len(_names(equation) ^ names))[:MAX_EARLIER]
        earlier = [*self.derived[::-1][:MAX_EARLIER], *(equation for equation in imposed if equation in nearest)]
        yield from ((equation,) for equation in earlier)
        if len(self.imposed) > 1:
            yield tuple(imposed)
            yield from ((self.last, other) for other in earlier[1:] if self.derived)
        yield from ((self.last, other) for other in self.earlier[:MAX_EARLIER] if _names(other) & _names(self.last))

    def giving(self, kept: set[str]) -> Equation | None:
        """An equation that isolates a name which the line before has, and that is not among those `kept`."""
        gone = _names(self.last) - kept
        others = (other for other in (*self.derived[::-1], *self.imposed, *self.earlier) if other is not self.last)
        return next(
            (other for other in others if gone & {light(estimated(n)) for n in isolated(other.condition)}), None
        )

    def then(self, imposed: list[Equation], implicit: bool = False) -> "Working":
        """New work, which may call on the results of this."""
        results = [equation for equation in self.derived[-1:] if len(equation.condition.free) > 1]
        return Working(
            imposed,
            [],
            [*results, *(other for other in self.earlier if other not in results)][: 2 * MAX_EARLIER],
            implicit,
        )

    def add(self, equation: Equation, follows: bool, source: tuple[Equation, ...] = ()) -> None:
        """Record a derived equation. If it does not follow, the work goes on from it, and its `source` is dropped."""
        if not follows:
            others = [other for other in self.imposed if other not in source] if len(self.imposed) > 1 else []
            self.derived = [other for other in self.derived if other not in source and others]
            self.imposed = [*others, equation] if others else []
        self.derived.append(equation)
        self.implicit, self.fresh = False, True
