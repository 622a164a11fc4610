"""From a measure's moments up to the degree m·lift to those of its whitened monomials."""

from typing import Any

import numpy as np
from flint import arb

from harness.measures import joint
from harness.numerics.arrays import EPSILON
from harness.parameters import Floats, Integers
from harness.sos.basis import monomials
from harness.sos.lifting import Lifting, feature_rows, too_dependent
from harness.sos.sample import MAX_DISTORTION
from harness.sos.subject import Subject

_TERMS = 3
"""The doubles that add up to one stored moment. Whitening the monomials cancels many digits."""
_FLAT = 2.0**-120
"""A variance that may be 0 is taken for 0 if it is surely below this share of a mean square."""


def rounded_up(ball: arb) -> float:
    """A float that is no less than the absolute value of anything in the ball."""
    return 0.0 if ball.is_zero() else float(np.nextafter(float(ball.abs_upper()), np.inf))


class LiftedTable:
    """It takes the mean of each monomial of degree m·lift in (1, X), and keeps them as stored."""

    def __init__(self, balls: Any, dimension: int, degree: int, lift: int) -> None:
        self._dimension, self._degree, self._lift = dimension, degree, lift
        self._terms, self._radii = _stored([arb(1), *balls[1:]])
        stored = joint.as_balls(self._terms).sum(axis=0) + [arb(0, r) for r in self._radii]
        rows = monomials(dimension + 1, degree * lift).tolist()
        self._table = dict(zip(map(tuple, rows), stored, strict=True))
        self._features = feature_rows(dimension, lift)

        size = len(self._features)
        self._means = self._of_features(monomials(size, 1))
        pairs = np.indices((size, size)).reshape(2, -1).T
        squares = self._of_features(pairs).reshape(size, size)
        self._covariance = squares - np.outer(self._means, self._means)
        self._matrix = _gram_schmidt(self._covariance, squares.diagonal(), lift)
        self.rank = len(self._matrix)

    def moments(self) -> Any:
        """Of each monomial of degree m in Y."""
        forms = joint.as_balls(self._matrix)
        rows = monomials(self.rank, self._degree)
        return joint.of_image(self._of_features, forms, -forms @ self._means, rows)

    def subject(self, mean: Floats, whitening: Floats) -> Subject:
        forms = joint.as_balls(self._matrix)
        departure = forms @ self._covariance @ forms.T - np.eye(self.rank, dtype=object)
        distortion = 2 * np.vectorize(rounded_up)(departure).sum(axis=1).max() + 4 * EPSILON
        if not distortion <= MAX_DISTORTION:
            raise too_dependent(self._lift)
        arrays = {"table": self._terms, "radii": self._radii, "dimension": self._dimension}
        arrays |= {"lift": self._lift, "V": whitening, "W": self._matrix}
        lifting = Lifting(self._lift, mean, whitening, self._means.astype(float), self._matrix)
        return Subject(arrays=arrays, lifting=lifting, distortion=float(distortion))

    def _of_features(self, rows: Integers) -> Any:
        """The mean of each row's product of monomials."""
        variables = np.sort(self._features[rows].reshape(len(rows), -1))
        ones = (0,) * ((self._degree - rows.shape[1]) * self._lift)
        return np.array([self._table[ones + tuple(row)] for row in variables.tolist()])


def _stored(balls: list[arb]) -> tuple[Floats, Floats]:
    rest, terms = np.array(balls), np.empty((_TERMS, len(balls)))
    for term in terms:
        term[:] = rest.astype(float)
        rest = rest - joint.as_balls(term)
    if not np.isfinite(terms).all():
        raise OverflowError("the moments that this lift needs are above 1e308; lower the lift")
    return terms, np.array([rounded_up(ball) for ball in rest])


def _gram_schmidt(covariance: Any, mean_squares: Any, lift: int) -> Floats:
    """The coefficients of orthonormal polynomials, without those that are constant on the law."""
    # Each row of `rest` is a monomial less its projections so far, and `left` their covariance.
    rest, left, rows = joint.as_balls(np.eye(len(covariance))), covariance.copy(), []
    for i, mean_square in enumerate(mean_squares):
        variance = left[i, i]
        if not variance > 0:
            if not variance.abs_upper() <= _FLAT * mean_square.abs_upper().max(1):
                raise too_dependent(lift)
            continue
        rows.append([0.0 if c.contains(0) else float(c / variance.sqrt()) for c in rest[i]])
        shares = left[i + 1 :, i] / variance
        rest[i + 1 :] -= np.outer(shares, rest[i])
        left[i + 1 :] -= np.outer(shares, left[i])
    return np.array(rows)
