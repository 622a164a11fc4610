"""Linear forms of points, with ties at a kink decided and not left to rounding."""

from collections.abc import Sequence

import numpy as np

from harness.formulas.ties import as_decimal
from harness.numerics.arrays import EPSILON
from harness.parameters import Floats


def inner_products(points: Floats, forms: Floats, kinks: Sequence[float] = (0.0,)) -> Floats:
    """points·formsᵀ, with a kink's own value wherever only rounding is between them.

    The forms are themselves rounded, as 1/√d is, so nothing finer can be told from them.
    """
    values = points @ forms.T
    terms = np.count_nonzero(forms, axis=1).max(initial=0)
    if terms < 2 or not values.size:
        return values
    share, sizes = (terms + 2) * EPSILON, np.abs(forms.T)
    largest = share * max(points.max(), -points.min()) * sizes.sum(axis=0)
    for kink in kinks:
        rows = np.flatnonzero((np.abs(values - kink) <= largest).any(axis=1))
        is_tie = np.abs(values[rows] - kink) <= share * (np.abs(points[rows]) @ sizes)
        values[rows] = np.where(is_tie, kink, values[rows])
    return values


def ridge_values(
    points: Floats, u: Floats, kinks: Sequence[float], stated: Floats | None
) -> Floats:
    """⟨u,x⟩. If u is a multiple of the `stated` numbers, they decide exactly where it is 0."""
    values = inner_products(points, u[None], kinks)[:, 0]
    rows = np.flatnonzero(values == 0)
    if stated is None or stated.size != u.size or not rows.size:
        return values
    ties, factor = points[rows], u[np.argmax(np.abs(u))] / stated[np.argmax(np.abs(u))]
    if not np.allclose(factor * stated, u, rtol=8 * EPSILON, atol=0):
        return values
    are_integers = np.all(ties == np.rint(ties)) and np.all(stated == np.rint(stated))
    if not (are_integers and (np.abs(ties) @ np.abs(stated)).max() < 2**53):
        distinct, index = np.unique(ties, return_inverse=True)
        exact = np.frompyfunc(as_decimal, 1, 1)
        ties, stated = exact(distinct)[index.reshape(ties.shape)], exact(stated)
    values[rows] = factor * np.array(ties @ stated, dtype=float)
    return values
