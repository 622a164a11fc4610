"""Linear forms at points that lie exactly on a jump, where rounding would choose the side."""

from collections.abc import Sequence

import numpy as np

from harness.numerics.arrays import EPSILON
from harness.parameters import Floats


def inner_products(points: Floats, forms: Floats, kinks: Sequence[float] = (0.0,)) -> Floats:
    """points·formsᵀ, with a kink's own value wherever only rounding is between them."""
    values = points @ forms.T
    if (terms := np.count_nonzero(forms, axis=1).max(initial=0)) < 2:
        return values
    rounding = (terms + 2) * EPSILON * (np.abs(points) @ np.abs(forms.T))
    for kink in kinks:
        values[np.abs(values - kink) <= rounding] = kink
    return values
