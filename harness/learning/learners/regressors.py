"""Polynomial regression under the squared loss (section 10)."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from pydantic import PositiveFloat

from harness.learning.base import Predictor
from harness.learning.learners import ridge
from harness.learning.learners.polynomial import PolynomialFit, Regression, Runs, Share, splits
from harness.parameters import Floats
from harness.polynomials import Polynomial
from harness.polynomials.basis import count_polynomials


class LeastSquares(Regression):
    """The polynomial with the least squared error on the sample.

    >>> fit = LeastSquares(degree=2).fit([0, 1, 2, 3], [0, 1, 4, 9])
    >>> fit.polynomial_([[10]]).round(9)
    array([100.])
    """

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> Predictor:
        found = self._orthonormal(points)
        if found is None:
            copies = self._copies_in(points, labels)
            fit = ridge.fit(points, labels, copies, self.degree, self.penalty, rng)
            return PolynomialFit(fit.polynomial, regression=fit)
        basis, features = found
        coefficients = labels @ features / len(labels)
        # The features are orthonormal to 1e-8 at worst, so one correction reaches rounding.
        coefficients += (labels - features @ coefficients) @ features / len(labels)
        return PolynomialFit(Polynomial(basis, coefficients))

    def fitted_features(self, dimension: int) -> int | None:
        is_plain = not (self.penalty or self.is_bounded)
        return count_polynomials(dimension, self.degree) if is_plain else None


@dataclass(frozen=True)
class Clipped:
    polynomial: Predictor
    level: float

    def __call__(self, points: Floats) -> Floats:
        return np.clip(self.polynomial(points), -self.level, self.level)


class Truncated(LeastSquares):
    """Several least-squares fits clipped to ±clip, the best by a truncated loss (section 10).

    `clip` is by default the largest |y|. On the m validation points each loss is cut at
    √m·mean(y²): the paper gives only the order of this level, and the constant is ours.
    """

    clip: PositiveFloat | None = None
    runs: Runs = 3
    validation: Share = 0.25

    is_bounded = True

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> Predictor:
        copies = self._copies_in(points, labels)
        parts, held = splits(copies, self.runs, self.validation, rng)
        level = self.clip or float(np.abs(labels).max())
        fits = [
            LeastSquares.train(self.knowing(copies[part]), points[part], labels[part], rng)
            for part in parts
        ]
        runs = [Clipped(fit, level) for fit in fits]
        if len(runs) == 1:
            return runs[0]
        cut = sqrt(copies[held].observations) * np.mean(labels**2)
        return min(
            runs, key=lambda run: np.minimum((run(points[held]) - labels[held]) ** 2, cut).sum()
        )
