"""The lines of a failed spot check that show the numbers and the code."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from derive.numeric.code import CannotShow, show
from derive.numeric.code.interpreter import is_library
from derive.numeric.code.shapes import Shape
from derive.numeric.spot.causes import SpotTrial


def values(trial: SpotTrial, names: Iterable[str]) -> list[str]:
    rows = [(f"{name} =", trial.inputs[name]) for name in names]
    rows += [("formula:", trial.expected), ("code:", trial.found)]
    return [f"  {label} {_shown(value, len(label) + 3)}" for label, value in rows]


def _shown(value: Any, indent: int) -> str:
    if isinstance(value, Exception):
        return f"raised {type(value).__name__}: {value}"
    return np.array2string(
        np.asarray(value), separator=", ", prefix=" " * indent, formatter={"float_kind": "{:.9g}".format}
    )


def code(function: Callable[..., Any], name: str, shapes: Mapping[str, Shape]) -> str:
    """What the code computes, as mathematics where that can be shown."""
    try:
        return f"  the code computes {show(function, shapes)}"
    except CannotShow:
        pass
    if is_library(function):
        return f"  the code is {name}, from a library"
    try:
        return "  the code:\n" + textwrap.indent(textwrap.dedent(inspect.getsource(function)).rstrip(), "    ")
    except (OSError, TypeError):
        return "  (the code has no source to show)"
