"""Test points that reach the tails, where a fitted polynomial makes most of its squared loss.

Half of them come from μ, and half from K·μ, where K is the mean of p_α² over an orthonormal basis
(Cohen and Migliorati, 2017). With the weights 2/(1 + K) the mean loss is unbiased, and the weighted
square of any polynomial is bounded.
"""

from dataclasses import dataclass

import numpy as np

from harness.measures import Measure
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats
from harness.polynomials.bases import count_polynomials
from harness.quadrature.axis import Axis

_MAX_DEGREE = 64


@dataclass(frozen=True)
class Tilt:
    axis: Axis

    @classmethod
    def of(cls, measure: Measure, degree: int) -> "Tilt | None":
        """None unless μ is a product whose orthonormal polynomials can be evaluated stably."""
        if not (measure.is_product and 0 < degree <= _MAX_DEGREE):
            return None
        try:
            with np.errstate(all="ignore"):
                axis = Axis(measure.coordinate(), degree, splits=5)
        except OutOfReachError:
            return None
        return cls(axis) if axis.is_stable and axis.degree == degree else None

    def moved(self, points: Floats, rng: np.random.Generator) -> Floats:
        """From points of μ to points of K·μ: pick α, and redraw the coordinates that p_α has."""
        count, dimension = points.shape
        # A multinomial with flat Dirichlet chances is uniform on the α with |α| ≤ degree.
        chances = rng.dirichlet(np.ones(dimension + 1), count)
        degrees, moved = rng.multinomial(self.axis.degree, chances)[:, 1:], points.copy()
        for k, cumulative in enumerate(np.cumsum(self.axis.vectors[1:] ** 2, axis=1), 1):
            levels = cumulative[-1] * rng.random(np.count_nonzero(degrees == k))
            moved[degrees == k] = self.axis.x[np.searchsorted(cumulative, levels, side="right")]
        return moved

    def weights(self, points: Floats) -> Floats:
        degree, ones = self.axis.degree, np.ones(len(points))
        # Row k is the sum of p_α² over |α| = k, in the coordinates so far.
        sums = np.zeros((degree + 1, len(points)))
        sums[0] = 1
        for coordinate in points.T:
            squares = self.axis.basis(coordinate, ones) ** 2
            for k in range(degree, 0, -1):
                sums[k] += np.einsum("jn,jn->n", sums[k - 1 :: -1], squares[1 : k + 1])
        return 2 / (1 + sums.sum(axis=0) / count_polynomials(points.shape[1], degree))
