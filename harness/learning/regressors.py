"""Polynomial regression under the squared loss (section 10)."""

from dataclasses import dataclass
from math import sqrt
from typing import Annotated

import numpy as np
import pydantic
from pydantic import PositiveFloat

from harness.learning.base import Learner, Predictor, splits
from harness.learning.features import FittedPolynomial, orthonormal_features
from harness.parameters import Floats


class LeastSquares(Learner):
    """The polynomial with the least squared error on the sample."""

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> Predictor:
        basis, features = orthonormal_features(points, self.degree)
        coefficients = labels @ features / len(labels)
        # The features are orthonormal to 1e-8 at worst, so one correction reaches rounding.
        coefficients += (labels - features @ coefficients) @ features / len(labels)
        return FittedPolynomial.of(basis, coefficients)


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
    runs: Annotated[int, pydantic.Field(ge=1, le=1000)] = 3
    validation: Annotated[float, pydantic.Field(gt=0, lt=1)] = 0.25

    is_bounded = True

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> Predictor:
        parts, held = splits(len(points), self.runs, self.validation, rng)
        level = self.clip or float(np.abs(labels).max())
        runs = [
            Clipped(LeastSquares.train(self, points[part], labels[part], rng), level)
            for part in parts
        ]
        if len(runs) == 1:
            return runs[0]
        cut = sqrt(len(held)) * np.mean(labels**2)
        return min(
            runs, key=lambda run: np.minimum((run(points[held]) - labels[held]) ** 2, cut).sum()
        )
