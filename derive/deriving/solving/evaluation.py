"""Expressions, ranges and conditions evaluated on numbers, which are held by their Python names."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import plain
from derive.algebra.rules.parts import letter_of
from derive.deriving.draft import Draft
from derive.deriving.guards import CONDITION_TESTS
from derive.deriving.solving.numerical import Values
from derive.deriving.solving.problem import NeededCondition
from derive.deriving.variables import Domain, Variable
from derive.deriving.wording import as_unicode
from derive.numeric.inputs import python_name

_COMPARE = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def key_of(expr: sp.Expr) -> str:
    """A variable's key among values by Python name. For sigma^2 the key and the value are those of sigma."""
    return python_name(letter_of(expr).name)


class Evaluator:
    """Evaluates expressions with NumPy, under a page's definitions. An undefined value is NaN."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.compiled = cache(self._compiled)

    def __call__(self, expr: sp.Expr, values: Values) -> Any:
        with np.errstate(all="ignore"):
            return self.compiled(expr)(values)

    def arguments(self, expr: sp.Expr) -> tuple[str, ...]:
        return tuple(getattr(self.compiled(expr), "arguments", ()))

    def _compiled(self, expr: sp.Expr) -> Callable[[Values], Any]:
        if expr.is_number:
            number = float(expr) if expr.is_extended_real else np.nan
            return lambda values: number
        return _ByName(self._draft.vectorise({"value": (plain(expr), {})}))

    def admits(self, domain: Domain, value: Any, values: Values) -> Any:
        """Whether each entry of the value is in the domain. A bound whose symbols have no value yet is ignored."""
        inside = np.isfinite(value) & (np.floor(value) == value if domain.integer else True)
        if domain.choices and all(choice.is_number for choice in domain.choices):
            inside &= np.isclose(np.subtract.outer(value, [float(each) for each in domain.choices]), 0).any(axis=-1)
        for sign, end in domain.bounds:
            if set(self.arguments(end)) <= values.keys():
                inside = inside & _COMPARE[sign](value, self(end, values))
        return inside

    def holds(self, condition: NeededCondition, values: Values) -> bool:
        value = self(condition.subject, values)
        test, *bound = CONDITION_TESTS[condition.kind]
        return bool(np.isfinite(value).all() and test(value, *map(float, bound)))


class _ByName:
    """A compiled function that takes its arguments from a mapping, and does not check them."""

    def __init__(self, function: Any) -> None:
        self._function, self.arguments = function.__wrapped__, function.arguments

    def __call__(self, values: Values) -> Any:
        return self._function(*[values[name] for name in self.arguments]).value


def sizes_in(variables: Sequence[Variable], values: Values) -> dict[str, int]:
    """The sizes that the arrays' shapes imply. Raises `ValueError` if an array has the wrong shape."""
    sizes: dict[str, tuple[int, str]] = {}
    for each in (each for each in variables if key_of(each.expr) in values):
        name, shape = key_of(each.expr), np.shape(values[key_of(each.expr)])
        axes = [*[sp.S(count) for _, _, count in each.over], *[size for size in nodes.shape_of(each.expr) if size != 1]]
        wanted = f"an array of shape ({', '.join(as_unicode(axis) for axis in axes)})" if axes else "one number"
        if len(shape) != len(axes) or any(
            axis.is_number and axis != size for axis, size in zip(axes, shape, strict=True)
        ):
            raise ValueError(f"{name} must be {wanted}, but has the shape {shape}")
        for axis, size in zip(axes, shape, strict=True):
            if axis.is_Symbol:
                first, source = sizes.setdefault(
                    key_of(axis), (int(values.get(key_of(axis), size)), "the data" if key_of(axis) in values else name)
                )
                if first != size:
                    raise ValueError(
                        f"{name} must be {wanted}, but has the shape {shape}, and {key_of(axis)} is {first} in {source}"
                    )
    return {name: size for name, (size, _) in sizes.items()}
