"""What a polynomial in one variable approximates, as a function of that variable."""

from typing import Any

import numpy as np

from harness.functions import Function

_PARALLEL = 1e-12


def profile_along(function: Function, direction: Any, seed: int = 0) -> Function:
    """g with f(x) = g(x·direction). Without a direction, x is a number.

    >>> from harness.functions import Expression
    >>> float(profile_along(Expression("x1 + x2"), [0.5, 0.5])(np.float64(3)).round(9))
    6.0
    """
    direction = np.ones(1) if direction is None else np.ravel(direction)
    field = function.field(direction.size, seed)
    if field.ridge is not None:
        profile, u = field.ridge
        factor = float(u @ direction / (direction @ direction))
        if np.linalg.norm(u - factor * direction) < _PARALLEL:
            return profile.stretched(factor)
    raise ValueError("f is not stated as a function of the polynomial's one variable")
