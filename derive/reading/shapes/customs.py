"""Customs: common abuses of the shape rules. They are tried only on a step whose shapes do not fit without them."""

from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Literal

from derive.reading.facts import SCALAR
from derive.reading.names import estimated, is_bold
from derive.reading.scope import Scope
from derive.reading.shapes.kinds import MATRIX_TRAITS

Style = Literal["rows", "inner", "entrywise"]
MAX_ALONE = 3


@dataclass(frozen=True)
class Custom:
    """One abuse of notation. If it `may_be_slip`, it is allowed only where the line before does not fit either."""

    reading: str
    style: Style | None = None  # None if it goes with any
    may_be_slip: bool = False


ROWS = Custom("some vectors are rows", "rows", may_be_slip=True)
ALL_ROWS = Custom("vectors are rows", "rows", may_be_slip=True)
INNER = Custom("two vectors side by side are their inner product", "inner", may_be_slip=True)
SQUARED_LENGTH = Custom("the square of a vector is its squared length", "inner")
ENTRYWISE = Custom("vectors are multiplied entry by entry", "entrywise")
ENTRYWISE_POWER = Custom("a power or quotient of vectors is taken entry by entry", "entrywise")
DIAGONAL = Custom("a diagonal Jacobian is written as a vector", "entrywise")
EACH_ENTRY = Custom("a scalar added to a vector is added to each entry", may_be_slip=True)
IDENTITY = Custom("a scalar added to a matrix is a multiple of the identity", may_be_slip=True)
AS_MATRIX = Custom("a scalar in the place of a matrix is a multiple of the identity", may_be_slip=True)
QUOTIENT = Custom("to divide by a matrix is to multiply by its inverse", may_be_slip=True)
EACH_ROW = Custom("a vector added to a matrix is added to each row or column")
MATRIX_ROOT = Custom("the root of a matrix is its positive definite root")
UNUSED_FACTS = Custom("a statement whose shapes do not fit this step was meant of another")
CUSTOMS = (  # in the order in which they are tried
    *(SQUARED_LENGTH, ROWS, INNER, ALL_ROWS, ENTRYWISE, ENTRYWISE_POWER, DIAGONAL),
    *(IDENTITY, AS_MATRIX, QUOTIENT, EACH_ENTRY, EACH_ROW, MATRIX_ROOT, UNUSED_FACTS),
)


def worth_trying(missed: Set[Custom], granted: Set[Custom]) -> list[frozenset[Custom]]:
    """The sets of customs that may make a step fit: each that was `missed` alone, then with all of its style.

    One that may be a slip must be `granted`.
    """
    allowed = [custom for custom in CUSTOMS if custom in granted or not custom.may_be_slip]
    wanted = [custom for custom in allowed if custom in missed]
    styles = dict.fromkeys(custom.style or "inner" for custom in wanted if custom.style != "rows")
    together = [{EACH_ENTRY, *(custom for custom in allowed if custom.style in (None, style))} for style in styles]
    return [*(frozenset({custom}) for custom in wanted[:MAX_ALONE]), *map(frozenset, together)]


def stale(names: frozenset[str], scope: Scope) -> frozenset[str]:
    """The names whose array shape may no longer apply: it is distant, or the text is not being followed."""
    found = (twin for name in names if not is_bold(name) for twin in (name, estimated(name)))
    return frozenset(
        name
        for name in found
        if _was_array(name, scope) and (scope.is_unfollowed or scope.is_distant(name) or name not in scope.facts)
    )


def _was_array(name: str, scope: Scope) -> bool:
    facts = scope.about(name)
    shapes = {facts.shape, facts.member_shape} - {None, SCALAR}
    return bool(shapes or facts.traits & MATRIX_TRAITS)


def without_shapes(scope: Scope, names: frozenset[str]) -> Scope:
    """A copy of the scope in which these names have lost their shapes and matrix traits."""
    known = {name: scope.about(name) for name in names}
    return scope.including(
        {
            name: replace(facts, shape=None, member_shape=None, traits=facts.traits - MATRIX_TRAITS)
            for name, facts in known.items()
        }
    )
