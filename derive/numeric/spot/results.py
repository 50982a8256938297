"""What a function returned, as one array for each thing that it should compute."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from derive.numeric.inputs import respelled

VALUE = ""  # the key of the formula itself; that of a derivative is its variable

_VALUE_NAMES = ("loss", "value", "cost", "objective", "f", "J", "L")


class UnclearKeys(ValueError):
    """A dict of results that cannot be matched with the variables."""


def split(result: Any, expected: Mapping[str, Any]) -> dict[str, Any]:
    """Match the returned value and gradients with the keys of `expected`. Raises `TypeError` if they do not fit."""
    variables = [key for key in expected if key != VALUE]
    if len(getattr(result, "_fields", ())) == 1:  # a derivation's result
        (result,) = result
    if not variables:
        has_more = isinstance(result, tuple) and len(result) > 1 and not np.ndim(expected[VALUE])
        parts = {VALUE: result[0] if has_more else result}
    else:
        parts = _gradients(result, variables, [np.ndim(expected[variable]) for variable in variables])
    return {key: _real(part) for key, part in parts.items()}


def _gradients(result: Any, variables: Sequence[str], ranks: Sequence[int]) -> dict[str, Any]:
    if isinstance(result, Mapping):
        return _by_name(result, variables)
    is_pair = isinstance(result, tuple | list) and len(result) == 2
    if len(variables) == 1:
        if is_pair and (isinstance(result[1], Mapping) or np.ndim(result[1]) == ranks[0]):
            return {VALUE: result[0], **_gradients(result[1], variables, ranks)}
        if is_pair and np.ndim(result[0]) != np.ndim(result[1]):
            return {VALUE: min(result, key=np.ndim), variables[0]: max(result, key=np.ndim)}
        return {variables[0]: result}
    if is_pair and _holds_gradients(result[1], ranks):
        return {VALUE: result[0], **_gradients(result[1], variables, ranks)}
    count = len(result) if isinstance(result, tuple | list) or np.ndim(result) else 1
    if count - len(variables) not in (0, 1):
        raise TypeError(f"the result has {count} parts, where a gradient is needed for each of {', '.join(variables)}")
    return dict(zip([VALUE] * (count > len(variables)) + list(variables), result, strict=True))


def _holds_gradients(part: Any, ranks: Sequence[int]) -> bool:
    """Whether the second of two results is all the gradients, and not just the last."""
    if isinstance(part, np.ndarray):
        return not any(ranks) and part.shape == (len(ranks),)
    return isinstance(part, Mapping | tuple | list) and len(part) >= len(ranks)


def _by_name(result: Mapping[Any, Any], variables: Sequence[str]) -> dict[str, Any]:
    """The gradients under keys such as w, dw, grad_w or w_grad, and the value if present. Other keys are ignored."""
    values = [result[key] for key in _VALUE_NAMES if key in result and key not in variables]
    parts = {VALUE: values[0]} if values else {}
    for variable in variables:
        plain = variable.replace("_", "")
        pattern = re.compile(rf"(?:d|grad|gradient|dLd|dJd)?{re.escape(plain)}(?:grad|gradient)?")
        keys = [key for key in result if pattern.fullmatch(respelled(str(key), variables).replace("_", ""))]
        keys = keys or [key for key in ("grad", "gradient") if key in result and len(variables) == 1]
        if len(keys) != 1:
            raise UnclearKeys(f"the keys {', '.join(map(repr, result))} do not name one gradient for {variable}")
        parts[variable] = result[keys[0]]
    return parts


def _real(result: Any) -> Any:
    found = np.asarray(result)
    if found.dtype.kind not in "biuf":
        raise TypeError(f"the result is {result!r}, where real numbers are needed")
    return (found if found.dtype.kind == "f" else found.astype(float))[()]
