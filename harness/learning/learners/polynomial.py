"""What the learners that fit a polynomial share."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic
from pydantic import PrivateAttr

from harness.learning.arrays import MAX_ENTRIES, check_entries
from harness.learning.base import Learner
from harness.learning.learners import ridge
from harness.learning.learners.features import check_design, orthonormal_features
from harness.numerics.copies import Copies
from harness.numerics.l1 import L1Fit
from harness.parameters import Added, Floats
from harness.polynomials import ArnoldiBasis, Polynomial
from harness.polynomials.basis import count_polynomials

Runs = Annotated[int, pydantic.Field(ge=1, le=1000)]
Share = Annotated[float, pydantic.Field(gt=0, lt=1)]


@dataclass(frozen=True)
class PolynomialFit:
    """x ↦ P(x) - t, or P(Qx) - t with a projection Q."""

    polynomial: Polynomial | ridge.KernelSum = field(repr=False)
    threshold: float = 0.0
    regression: L1Fit | ridge.RidgeFit | None = None
    projection: Floats | None = field(default=None, repr=False)

    def __call__(self, points: Floats) -> Floats:
        seen = points if self.projection is None else points @ self.projection.T
        return self.polynomial(seen) - self.threshold

    @property
    def terms(self) -> int:
        fitted = self.polynomial
        return len(fitted.coefficients) if isinstance(fitted, Polynomial) else fitted.kernel.size

    def as_polynomial(self) -> Polynomial:
        """With the threshold and the projection in it."""
        fitted = self.polynomial
        whole = fitted if isinstance(fitted, Polynomial) else fitted.expanded()
        coefficients = np.r_[whole.coefficients[0] - self.threshold, whole.coefficients[1:]]
        direction = None if self.projection is None else self.projection.T
        return replace(whole, coefficients=coefficients, direction=direction, is_nested=False)


class PolynomialLearner(Learner):
    """A learner whose predictor is a polynomial of its degree, or the sign of one."""

    _copies: Copies | None = PrivateAttr(None)

    def knowing(self, copies: Copies) -> Self:
        told = self.model_copy()
        told._copies = copies
        return told

    def _copies_in(self, points: Floats, labels: Floats) -> Copies:
        """Those that it was told of. No part of a sample without copies has any."""
        known = self._copies
        if known is not None and len(known) == len(points):
            return known
        if known is not None and not known.count:
            return Copies.none(len(points))
        return Copies.of(points, labels)

    def check(self, samples: int, dimension: int) -> None:
        check_design(samples, dimension, self.degree)

    @property
    def growth(self) -> int:
        return 0 if self.is_bounded else self.degree

    def seconds(self, samples: int, dimension: int, test_samples: int) -> float:
        features = min(count_polynomials(dimension, self.degree), samples)
        passes = 10 if self.is_classifier else 1
        fit = passes * (3e-4 + samples * features * (3e-9 + 3e-11 * features))
        return fit + 3e-9 * test_samples * features

    @property
    def polynomial_(self) -> Polynomial:
        """The fit, which `save_polynomial` stores. A classifier answers with its sign."""
        fit = self.predictor_
        if not isinstance(fit, PolynomialFit):
            raise AttributeError(f"the predictor of {type(self).__name__} is no polynomial")
        names = vars(self).get("feature_names_in_")
        return replace(fit.as_polynomial(), names=None if names is None else tuple(names))


class Regression(PolynomialLearner):
    """The least mean loss over all polynomials, plus `penalty` times a squared norm (see `ridge`).

    With no penalty and too many features for memory, it is the interpolant of least norm.
    """

    penalty: Added[Annotated[float, pydantic.Field(ge=0, le=1e100)] | Literal["auto"]] = 0.0

    def check(self, samples: int, dimension: int) -> None:
        if samples < count_polynomials(dimension, self.degree):
            check_entries(samples, max(samples, dimension), "the kernel matrix")
        else:
            super().check(samples, dimension)

    def seconds(self, samples: int, dimension: int, test_samples: int) -> float:
        plain = super().seconds(samples, dimension, test_samples)
        if self.penalty != "auto":
            return plain
        return plain + 20 * super().seconds(min(samples, ridge.MOST_FOLDED_ROWS), dimension, 0)

    def _orthonormal(self, points: Floats) -> tuple[ArnoldiBasis, Floats] | None:
        """The features of the plain fit; None where the fit is `ridge`'s."""
        count, features = len(points), count_polynomials(points.shape[1], self.degree)
        if self.penalty or (count < features and count * features > MAX_ENTRIES):
            return None
        try:
            return orthonormal_features(points, self.degree)
        except ValueError:  # the products from which the basis is chosen do not fit in memory
            if count >= features:
                raise
            return None

    @property
    def penalty_(self) -> float:
        """The penalty of the fit, which `auto` chose."""
        return getattr(getattr(self.predictor_, "regression", None), "penalty", 0.0)


def splits(
    copies: Copies, runs: int, validation: float, rng: np.random.Generator
) -> tuple[list[Any], Any]:
    """Disjoint rows for each run, and the rest for validation. A tiny sample gets fewer runs.

    It shares out the observations, each with all its copies.
    """
    count, order = copies.observations, copies.shuffled(rng)
    held = min(max(round(validation * count), 1), count - 1) if runs > 1 else 0
    places = copies[order].origins
    shares = np.array_split(np.arange(held, count), min(runs, count - held))
    validating, *parts = np.split(order, np.searchsorted(places, [each[0] for each in shares]))
    return parts, validating
