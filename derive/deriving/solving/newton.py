"""Newton's method for a maximum."""

from collections.abc import Callable
from typing import Any

import numpy as np

_STEPS = 200
_HALVINGS = 70


def ascend(height: Callable[[Any], float], derivatives: Callable[[Any], tuple[Any, Any]], point: Any) -> Any:
    """Climb from a point until a step gains nothing. The caller must check that the end is a maximum.

    `derivatives` gives the gradient and minus the Hessian. Curvatures are taken in absolute value, so that each step
    goes uphill, and a step is halved until it gains.
    """
    level = height(point)
    for _ in range(_STEPS):
        slope, information = derivatives(point)
        if not (np.isfinite(information).all() and np.isfinite(slope).all()):
            break
        scale = np.sqrt(np.abs(np.diag(information)))
        scale[scale == 0] = 1
        curvatures, directions = np.linalg.eigh(information / np.outer(scale, scale))
        step = directions @ (directions.T @ (slope / scale) / np.maximum(np.abs(curvatures), 1e-14)) / scale
        gain, rounding = slope @ step, 1e-13 * (1 + abs(level))
        least = level - rounding * (gain < 100 * rounding)  # near the top, the gain is lost in rounding
        trials = (point + step / 2**halvings for halvings in range(_HALVINGS))
        ahead, level = next(((each, at) for each in trials if (at := height(each)) >= least), (point, level))
        if gain < rounding or (ahead == point).all():
            return ahead
        point = ahead
    return point
