"""Whether two numerical results are the same."""

from typing import Any

import numpy as np


def agree(found: Any, expected: Any, tolerance: float, noise: Any = 0.0) -> bool:
    """Each entry to a relative tolerance, plus any known rounding `noise`. NaN agrees with nothing; shapes must match.

    An entry that cancels to nearly 0 keeps the rounding error of its neighbours, so it is allowed that much.
    """
    found, expected = np.asarray(found, dtype=float), np.asarray(expected, dtype=float)
    if found.shape != expected.shape or not np.isfinite(expected).all():
        return False
    size = np.abs(expected)
    return bool(np.all(np.abs(found - expected) <= tolerance * np.maximum(size, 1e-4 * size.max(initial=0)) + noise))
