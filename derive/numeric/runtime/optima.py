"""Solutions of optimisation problems that are no arithmetic formula. Leading axes hold several problems."""

from typing import Any

import numpy as np

from derive.numeric.runtime.arrays import Array


def median(column: Array, weights: Array | None = None) -> Any:
    """The median, or weighted median. If a whole interval qualifies, its midpoint."""
    if weights is None:
        return np.median(column[..., 0], axis=-1)
    values, weights = np.broadcast_arrays(column[..., 0], weights[..., 0])
    order = np.argsort(values, axis=-1)
    values, below = np.take_along_axis(values, order, -1), np.cumsum(np.take_along_axis(weights, order, -1), axis=-1)
    half = below[..., -1:] / 2
    ends = np.stack([np.argmax(below >= half, axis=-1), np.argmax(below > half, axis=-1)], axis=-1)
    return np.mean(np.take_along_axis(values, ends, -1), axis=-1)


def eigenvector(form: Array, metric: Array, side: int) -> Array:
    """The column v with v' metric v = 1 that makes v' form v largest (side 1) or smallest (-1).

    Its sign is free, and is chosen to make its largest entry positive.
    """
    whitening = np.linalg.inv(np.linalg.cholesky(metric)).swapaxes(-1, -2)
    _, vectors = np.linalg.eigh(side * whitening.swapaxes(-1, -2) @ form @ whitening)
    column = whitening @ vectors[..., -1:]
    largest = np.take_along_axis(column, np.argmax(np.abs(column), axis=-2)[..., None], -2)
    return np.asarray(column * np.sign(largest))
