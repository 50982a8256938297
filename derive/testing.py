"""Assertions that hold code to a formula, and a document to its own mathematics.

Each raises `AssertionError` on a mismatch, and `ValueError` where it cannot make the check.
"""

import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any

__all__ = ["NothingChecked", "UndecidedSteps", "assert_gradient", "assert_matches", "assert_steps"]
__tracebackhide__ = True  # pytest then points at the caller's line

Text = str | os.PathLike[str]


class NothingChecked(ValueError):
    """No step could be confirmed or refuted, so passing would mean nothing."""


class UndecidedSteps(UserWarning):
    """Some steps were confirmed and none was wrong, but others could not be judged."""


def assert_matches(
    function: Callable[..., Any],
    formula: Text,
    assume: str = "",
    *,
    label: str | None = None,
    rtol: float | None = None,
    seed: int = 0,
) -> None:
    """The function computes the formula, on seeded inputs that meet `assume` and reach the formula's thresholds.

    Parameters get their values by name, and vectors are 1-D arrays. With `label`, the formula is that equation of the
    document at this path. `rtol` is 1e-7, or 1e-4 for a result in single precision.
    """
    from derive.numeric.spot import SpotCheck

    if report := SpotCheck(function, formula, assume, label).failure(rtol, seed):
        raise AssertionError(report)


def assert_gradient(
    function: Callable[..., Any],
    of: Text,
    wrt: str | Sequence[str],
    assume: str = "",
    *,
    label: str | None = None,
    rtol: float | None = None,
    seed: int = 0,
) -> None:
    """As `assert_matches`, for the derivative of a formula. That of a scalar has the shape of the variable.

    For several variables, as in `wrt="w, b"`, the function returns the gradients in that order, or in a dict. It may
    return the formula's value before them, which is then checked too.
    """
    from derive.numeric.spot import SpotCheck

    if report := SpotCheck(function, of, assume, label, wrt).failure(rtol, seed):
        raise AssertionError(report)


def assert_steps(source: Text, assume: str = "", *, strict: bool = False) -> None:
    """No step is wrong in a text (a `str`), or a file or folder (a `Path`).

    An undecided step, or a part that was not read, gives a warning, or with `strict` a failure.
    """
    from derive.api import check

    report = check(source, assume=assume)
    counts, unread = report.counts, any(file.notes for file in report.files)
    if counts["wrong"] or (strict and (counts["undecided"] or unread)):
        raise AssertionError(f"\n{report}")
    if not report.ok:
        raise ValueError(f"\n{report}")
    if not counts["tested"] + counts["proved"]:
        is_file_name = isinstance(source, str) and os.path.isfile(source)
        raise NothingChecked(f"no step was checked{' (to check a file, pass a Path)' * is_file_name}:\n{report}")
    if counts["undecided"] or unread:
        warnings.warn(f"\n{report}", UndecidedSteps, stacklevel=2)
