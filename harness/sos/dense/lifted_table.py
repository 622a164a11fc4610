"""From a measure's moments up to the degree m·lift to those of its whitened monomials."""

from functools import partial
from typing import Any

import numpy as np
from flint import arb

from harness.measures import joint
from harness.numerics.balls import working_precision
from harness.parameters import Floats, Integers
from harness.sos.basis import monomials
from harness.sos.lifting import Lifting, feature_rows, too_dependent
from harness.sos.sample import MAX_DISTORTION
from harness.sos.subject import Subject
from harness.sos.whitening import distortion_of, gram_schmidt

_TERMS = 3
"""The doubles that add up to one stored moment. Whitening the monomials cancels many digits."""
_BITS = 192
"""More than those hold, and fewer than the checker has, so that our radii cover its rounding."""

Table = dict[tuple[int, ...], arb]


def rounded_up(ball: arb) -> float:
    """A float that is no less than the absolute value of anything in the ball."""
    return 0.0 if ball.is_zero() else float(np.nextafter(float(ball.abs_upper()), np.inf))


class LiftedTable:
    """It takes the mean of each monomial of degree m·lift in (1, X)."""

    def __init__(self, balls: Any, dimension: int, degree: int, lift: int) -> None:
        self._dimension, self._degree, self._lift = dimension, degree, lift
        self._features = feature_rows(dimension, lift)
        rows = list(map(tuple, monomials(dimension + 1, degree * lift).tolist()))
        balls = np.array([arb(1), *balls[1:]])
        self._terms, self._radii = as_doubles(balls, _TERMS)
        stored = joint.as_balls(self._terms).sum(axis=0) + [arb(0, r) for r in self._radii]
        self._stored = dict(zip(rows, stored, strict=True))

        # What is constant is decided with all the digits, and not only with the stored ones.
        means, covariance = self._first_two(dict(zip(rows, balls, strict=True)))
        self._matrix = gram_schmidt(covariance, 1 + covariance.diagonal() + means * means)
        self.rank = len(self._matrix)
        with working_precision(_BITS):
            self._means, covariance = self._first_two(self._stored)
            self._distortion = 2 * distortion_of(self._matrix, covariance)
        if not self._distortion <= MAX_DISTORTION:
            raise too_dependent(lift)

    def moments(self) -> Any:
        """Of each monomial of degree m in Y, from the moments as they are stored."""
        forms, rows = joint.as_balls(self._matrix), monomials(self.rank, self._degree)
        with working_precision(_BITS):
            of_features = partial(self._of_features, self._stored)
            return joint.of_image(of_features, forms, -forms @ self._means, rows)

    def subject(self, mean: Any, whitening: Floats) -> Subject:
        """Given X's mean as balls, and the matrix that whitened it."""
        arrays = {"table": self._terms, "radii": self._radii, "dimension": self._dimension}
        arrays |= {"lift": self._lift, "V": whitening, "W": self._matrix}
        rows, _ = as_doubles(mean, 2)
        lifting = Lifting(self._lift, rows, whitening, self._means.astype(float), self._matrix)
        return Subject(arrays=arrays, lifting=lifting, distortion=self._distortion)

    def _first_two(self, table: Table) -> tuple[Any, Any]:
        """The monomials' means and covariance."""
        size = len(self._features)
        means = self._of_features(table, monomials(size, 1))
        squares = self._of_features(table, np.indices((size, size)).reshape(2, -1).T)
        return means, squares.reshape(size, size) - np.outer(means, means)

    def _of_features(self, table: Table, rows: Integers) -> Any:
        """The mean of each row's product of monomials."""
        variables = np.sort(self._features[rows].reshape(len(rows), -1))
        ones = (0,) * ((self._degree - rows.shape[1]) * self._lift)
        return np.array([table[ones + tuple(row)] for row in variables.tolist()])


def as_doubles(balls: Any, count: int) -> tuple[Floats, Floats]:
    """That many rows which add up to the balls, and the radii that are left."""
    rest, terms = balls, np.empty((count, len(balls)))
    for term in terms:
        term[:] = rest.astype(float)
        rest = rest - joint.as_balls(term)
    if not np.isfinite(terms).all():
        raise OverflowError("the moments that this lift needs are above 1e308; lower the lift")
    return terms, np.array([rounded_up(ball) for ball in rest])
