"""Algorithm 1, and the learners that the paper builds on it."""

from dataclasses import replace
from math import e, inf, log, prod, sqrt
from typing import Annotated

import numpy as np
import pydantic
from pydantic import PositiveFloat, PositiveInt

from harness import sos
from harness.learning.arrays import check_entries
from harness.learning.base import Rejected
from harness.learning.l1 import l1_regression
from harness.learning.learners import ridge
from harness.learning.learners.polynomial import PolynomialFit, Regression, Runs, Share, splits
from harness.numerics.copies import Copies
from harness.numerics.errors import OutOfReachError
from harness.parameters import Added, Floats
from harness.polynomials import Polynomial
from harness.polynomials.basis import count_polynomials

# Values closer than this differ by the solver's tolerance alone, so no threshold may part them.
_LEAST_GAP = 1e-6


def best_threshold(values: Floats, labels: Floats) -> float:
    """The t in [-1, 1] at which sign(values - t) errs least; of several, the nearest to 0."""
    order = np.argsort(values)
    edges = np.r_[-1, np.clip(values[order], -1, 1), 1]
    errors = np.r_[0, np.cumsum(labels[order])]  # up to a constant, with t past each edge
    usable = np.diff(edges) > min(_LEAST_GAP, 1 / edges.size)
    middles = ((edges[:-1] + edges[1:]) / 2)[usable & (errors == errors[usable].min())]
    return float(middles[np.argmin(np.abs(middles))])


def _misclassified(fitted: Floats, labels: Floats, values: Floats, held: Floats) -> float:
    """The errors on held-out labels. Their L1 loss, at most 1/2 in all, breaks ties."""
    errors = np.sum((values > best_threshold(fitted, labels)) != (held > 0))
    return float(errors + np.minimum(np.abs(values - held), 2).mean() / (4 * ridge.FOLDS))


class L1(Regression):
    """Algorithm 1: L1 polynomial regression, and then the best threshold.

    >>> X = np.random.default_rng(0).standard_normal((2000, 3))
    >>> y = np.sign(X[:, 0] * X[:, 1])
    >>> L1(degree=2).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.9
    True
    """

    is_classifier = True

    @property
    def is_plain_l1(self) -> bool:  # type: ignore[override]
        return not self.penalty

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> PolynomialFit:
        found = self._orthonormal(points)
        if found is None:
            copies = self._copies_in(points, labels)
            fit = ridge.fit(points, labels, copies, self.degree, self.penalty, rng, _misclassified)
            return PolynomialFit(fit.polynomial, best_threshold(fit.values, labels), fit)
        basis, features = found
        exact = l1_regression(features, labels)
        threshold = best_threshold(features @ exact.coefficients, labels)
        return PolynomialFit(Polynomial(basis, exact.coefficients), threshold, exact)

    def guarantee(
        self, samples: int, dimension: int, opt: float, residual: float, l1_error: float = inf
    ) -> float | None:
        """opt + r₁/2 + (1 + r/2)·√(8/n) + √(2F·log(en/F)/n) + √(log(8)/2n), for n ≥ F features.

        r and r₁ ≤ r are the L² and L1 errors of any one polynomial: r₁ bounds its mean loss, and r
        the variance. It holds with probability 3/4. This is Lemma 7.5, with our own constants.
        """
        features = count_polynomials(dimension, self.degree)
        if samples < features or self.penalty:
            return None
        uniform = sqrt(2 * features * log(e * samples / features)) + sqrt(log(8) / 2)
        deviation = ((1 + residual / 2) * sqrt(8) + uniform) / sqrt(samples)
        return opt + min(l1_error, residual) / 2 + deviation

    @property
    def gap_(self) -> float:
        """The duality gap of the L1 regression behind the predictor."""
        return self.predictor_.regression.gap


class Boosted(L1):
    """The best of several runs of Algorithm 1, chosen on fresh validation data (appendix B.2).

    `validation` is its share of the sample; the runs share the rest equally.
    """

    runs: Runs = 3
    validation: Share = 0.25

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> PolynomialFit:
        copies = self._copies_in(points, labels)
        parts, held = splits(copies, self.runs, self.validation, rng)
        runs = [
            L1.train(self.knowing(copies[part]), points[part], labels[part], rng) for part in parts
        ]
        if len(runs) == 1:
            return runs[0]
        return min(runs, key=lambda run: np.sum((run(points[held]) > 0) != (labels[held] > 0)))

    def guarantee(
        self, samples: int, dimension: int, opt: float, residual: float, l1_error: float = inf
    ) -> float | None:
        """Algorithm 1's bound for one run, plus √(2·log(4u/δ)/m) for u runs and m held-out points.

        It holds with probability 1 - δ, where δ = 2/4^u.
        """
        rng = np.random.default_rng(0)
        parts, held = splits(Copies.none(samples), self.runs, self.validation, rng)
        bound = super().guarantee(len(parts[-1]), dimension, opt, residual, l1_error)
        runs = len(parts)
        if bound is None or runs == 1:
            return bound
        return bound + sqrt(2 * (log(2 * runs) + runs * log(4)) / len(held))


class Projected(L1):
    """A random projection to dim dimensions and a norm filter, then Algorithm 1 (section 8).

    Q has entries ±1/√dim. Training points with |Qx| over twice the largest |x| are dropped: this
    is the paper's |Qx| > 2, with the sample scaled into the unit ball.
    """

    dim: PositiveInt = 10

    is_plain_l1 = False

    def check(self, samples: int, dimension: int) -> None:
        check_entries(self.dim, dimension, "the projection")
        check_entries(samples, dimension, "the sample")
        super().check(samples, self.dim)

    def seconds(self, samples: int, dimension: int, test_samples: int) -> float:
        return super().seconds(samples, self.dim, test_samples)

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> PolynomialFit:
        projection = rng.choice([-1.0, 1.0], (self.dim, points.shape[1])) / sqrt(self.dim)
        images = points @ projection.T
        norms = np.linalg.norm(images, axis=1)
        kept = norms <= max(2 * np.linalg.norm(points, axis=1).max(), norms.min())
        learner = self.knowing(self._copies_in(points, labels)[kept])
        return replace(L1.train(learner, images[kept], labels[kept], rng), projection=projection)

    def guarantee(
        self, samples: int, dimension: int, opt: float, residual: float, l1_error: float = inf
    ) -> None:
        """The concept and its residual are not those that the learner sees after the projection."""


class Testable(L1):
    """A Sum-of-Squares certificate of the moments first; then Algorithm 1, or reject (appendix E).

    It accepts if the centred sample's moment of even order m = `order` is proved to be at most
    slack·(m - 1)!!·scale^m in every direction: `slack` times a Gaussian's of deviation `scale`.
    With `whiten`, the sample's own covariance takes the place of scale², so only its shape counts.
    """

    __test__ = False  # pytest collects classes by this name's prefix

    order: Annotated[int, pydantic.Field(ge=2, multiple_of=2)] = 4
    scale: Annotated[float, pydantic.Field(gt=0, le=1e30)] = 1.0
    slack: PositiveFloat = 2.0
    whiten: Added[bool] = False

    may_reject = True

    def check(self, samples: int, dimension: int) -> None:
        sos.check_size(dimension, self.order, points=samples, whiten=self.whiten)
        super().check(samples, dimension)

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> PolynomialFit:
        allowed = self.slack * prod(range(1, self.order, 2))
        whiten = self.whiten and bool(np.ptp(points, axis=0).any())  # one point has no covariance
        try:
            certificate = sos.certify(
                points / self.scale,
                self.order,
                threshold=allowed,
                centered=True,
                verify=False,
                whiten=whiten,
            )
        except OutOfReachError as error:
            raise Rejected(f"the sample was rejected: {error}") from error
        if certificate.upper > allowed:
            unit, keys = (
                ("deviation", "slack") if whiten else ("scale", "scale or slack, set whiten")
            )
            raise Rejected(
                f"the sample was rejected: its moment of order {self.order} has no certificate "
                f"within {allowed:g}·{unit}^{self.order}, and reaches {certificate.lower:.3g} such "
                f"units in one direction; raise {keys}, or remove the outliers"
            )
        return super().train(points, labels, rng)
