"""Leja's order of points, in which interpolation is stable on any set and for any weight."""

import numpy as np

from harness.parameters import Floats, Integers


def leja_order(
    base: Floats, offset: Floats, log_weights: Floats, count: int
) -> tuple[Integers, Floats]:
    """Each next point has the largest weight times product of distances to the earlier ones.

    A point is base + offset, a sum that is never rounded. Returns the points' indices, fewer than
    `count` if the distinct points run out, and the logs of those products.

    >>> x = np.array([0.0, 0.25, 1.0, 0.5])
    >>> x[leja_order(x, 0 * x, 0 * x, 3)[0]]
    array([0. , 1. , 0.5])
    """
    chosen: list[int] = []
    scores, log_products = log_weights.copy(), []
    while len(chosen) < count:
        best = int(scores.argmax())
        if not scores[best] > -np.inf:
            break
        chosen.append(best)
        log_products.append(scores[best])
        gaps = np.abs((base - base[best]) + (offset - offset[best]))
        with np.errstate(divide="ignore"):
            scores += np.log(gaps, out=gaps)
    return np.array(chosen), np.array(log_products)
