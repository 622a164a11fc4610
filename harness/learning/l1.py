"""L1 regression on a user's arrays.

The solver is an interior-point method on the dual linear program (Frisch–Newton). On a tall matrix
it first makes a rough fit in single precision, sets aside the rows far from it, and checks at the
end that they stayed on their side (Portnoy and Koenker, 1997). It warns if the gap stays above 1e-6
of the objective, as it does for features that are nearly dependent.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from harness.learning.arrays import as_features, as_labels
from harness.numerics.l1 import L1Fit, solve_l1

__all__ = ["L1Fit", "l1_regression"]

_ACCEPTABLE_GAP = 1e-6
_ROUNDING = 1e-11


def l1_regression(features: ArrayLike, y: ArrayLike) -> L1Fit:
    """Minimise Σ|y - features·c|. No intercept is added: include a column of ones for one.

    Columns may be dependent, and may outnumber the rows. It warns if `gap` stays above 1e-6 of the
    objective, as it does when the columns are nearly, but not exactly, dependent.
    """
    matrix = as_features(features, "features")
    labels = as_labels(y, len(matrix))
    fit = solve_l1(matrix, labels)
    if fit.gap > _ACCEPTABLE_GAP * fit.objective + _ROUNDING * np.abs(labels).sum():
        warnings.warn(
            f"the L1 objective {fit.objective:.8g} may be too high by {fit.gap:.2g}: the features "
            "are too close to dependent; orthonormalise them on the sample, as the learners do",
            RuntimeWarning,
            stacklevel=2,
        )
    return fit
