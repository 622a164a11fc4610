"""Sparse polynomial regression: a few terms of an orthonormal product basis.

The pursuit of `sparse` takes at most `max_terms` terms, and at most one for every two samples.
Where the sample determines all the terms, least squares on all of them is fitted too. If its
leave-one-out error is clearly smaller, it is taken whatever `max_terms` is, less any terms that
it does as well without. With exactly as many samples as terms there are no such errors, so the
choice rests on the fit's variance and can be wrong.
"""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from math import exp, isfinite, log, sqrt
from typing import Self

import numpy as np
from pydantic import PositiveInt
from scipy import linalg, special
from sklearn.linear_model import orthogonal_mp

from harness.learning.learners.polynomial import PolynomialFit, PolynomialLearner
from harness.measures import GivenMeasure, Measure
from harness.numerics.copies import Copies
from harness.numerics.errors import OutOfReachError
from harness.numerics.memo import has_hash
from harness.parameters import Added, Floats, Integers
from harness.polynomials import LineBasis, Polynomial, ProductBasis
from harness.polynomials.basis import count_polynomials
from harness.quadrature.axis import product_basis

# Of F terms that explain nothing, the best lowers the squared error by about 2·log(F) times the
# noise's variance (Foster and George, 1994). A greedy search inflates that: 3 is by experiment.
_PRICE_OF_A_TERM = 3
_LEAST_PIVOT, _ROUNDING = 1e-7, 1e-14
# Of a feature or of the labels, a remainder with less than this share of the norm is rounding.
_DEPENDENT, _EXACT = 1e-12, 1e-13
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class _FitUnderMeasure(PolynomialFit):
    """A fit to a sample of a known measure."""

    measure: Measure = field(kw_only=True)
    error_bound: float | None = field(kw_only=True)

    def as_polynomial(self) -> Polynomial:
        placed = super().as_polynomial().under(self.measure)
        return replace(placed, origin=replace(placed.origin, fit_error=self.error_bound))


class Sparse(PolynomialLearner):
    """Least squares on a few orthonormal polynomials: matching pursuit, and then pruning.

    The basis is that of `measure`, which a sweep supplies. Without one that has independent
    coordinates, it is Legendre's on the sample's range or Hermite's, whichever fits better.

    The pursuit takes at most `max_terms`. Where the sample determines all the terms, and their
    fit is clearly better by its leave-one-out error, it is taken instead, however many they are.

    >>> x = np.random.default_rng(0).uniform(-1, 1, (60, 5))
    >>> fit = Sparse(degree=4).fit(x, 1 + x[:, 0] * x[:, 3])  # 126 features, from 60 points
    >>> fit.predict([[3, 0, 0, 2, 0]]).round(6)
    array([7.])
    """

    max_terms: PositiveInt = 200
    measure: Added[GivenMeasure | None] = None

    def adapted(self, has_classes: bool, measure: Measure | None = None) -> Self:
        return self.model_copy(update={"measure": self.measure or measure})

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> PolynomialFit:
        copies = self._copies_in(points, labels)
        designs = (_Design.of(basis, points, labels, copies) for basis in self._bases(points))
        _, sparse = min((each.pursued(self.max_terms) for each in designs), key=lambda fit: fit[0])
        terms = _or_dense(sparse, points)
        if self.measure is None:
            return PolynomialFit(terms.polynomial())
        bound = terms.error_bound()
        return _FitUnderMeasure(terms.polynomial(), measure=self.measure, error_bound=bound)

    def _bases(self, points: Floats) -> list[ProductBasis]:
        count, dimension = points.shape
        marginals = self.measure and self.measure.marginals()
        if marginals:
            if len(marginals) != dimension:
                raise ValueError(f"X has {dimension} columns, and the measure {len(marginals)}")
            try:
                cached = all(has_hash(law) for law in marginals.laws)
                build = _product_basis if cached else product_basis
                return [build(tuple(marginals), self.degree)]
            except OutOfReachError:
                pass
        k, low, high = np.arange(1.0, self.degree + 1), points.min(axis=0), points.max(axis=0)
        # The range of n uniform points is (n - 1)/(n + 1) of the whole.
        half_widths = (high - low) / 2 * (count + 1) / max(count - 1, 1)
        families = (
            ((low + high) / 2, half_widths, k / np.sqrt(4 * k**2 - 1)),
            (points.mean(axis=0), np.where(high > low, points.std(axis=0), 0), np.sqrt(k)),
        )
        return [_classical(*family) for family in families]

    def seconds(self, samples: int, dimension: int, test_samples: int) -> float:
        terms = min(self.max_terms, samples // 2)
        return 5e-3 + 1e-9 * samples * count_polynomials(dimension, self.degree) * (10 + terms)


_product_basis = lru_cache(maxsize=2)(product_basis)


def _classical(shifts: Floats, units: Floats, betas: Floats) -> ProductBasis:
    """A constant column gets the degree 0 alone."""
    axes = [
        LineBasis(shift, unit or 1.0, 0 * betas, betas).truncated(betas.size if unit else 0)
        for shift, unit in zip(shifts.tolist(), units.tolist(), strict=True)
    ]
    return ProductBasis.of(range(len(axes)), axes, betas.size)


@dataclass(frozen=True)
class _Design:
    """A sample in a basis. The labels, and each feature but 1, are centred and have the norm 1."""

    basis: ProductBasis
    copies: Copies
    features: Floats
    labels: Floats
    means: Floats
    norms: Floats
    centre: float
    size: float

    @classmethod
    def of(cls, basis: ProductBasis, points: Floats, y: Floats, copies: Copies) -> Self:
        features = basis(points)[1:]
        means, centre = features.mean(axis=1), float(y.mean())
        features -= means[:, None]
        norms = np.maximum(np.linalg.norm(features, axis=1), _LEAST_PIVOT * sqrt(len(points)))
        features /= norms[:, None]
        size = float(linalg.norm(y - centre)) or 1.0
        return cls(basis, copies, features, (y - centre) / size, means, norms, centre, size)

    def pursued(self, most: int) -> tuple[float, "_ChosenTerms"]:
        """The terms with the least log(squared error) + a price for each, after that sum."""
        features, labels, count = self.features, self.labels, self.copies.observations
        order = _by_pruning(features, labels, _by_pursuit(features, labels, min(most, count // 2)))
        q, triangle = linalg.qr(features[order].T, mode="economic")
        along = labels @ q
        squares = np.sum((labels - q @ along) ** 2) + np.r_[np.cumsum(along[::-1] ** 2)[::-1], 0]
        prices = _PRICE_OF_A_TERM * log(len(features) + 1) / (count - 1 - np.arange(order.size))
        criteria = np.log(squares + _ROUNDING**2) + np.r_[0, np.cumsum(prices)]
        kept = int(np.argmin(criteria))
        terms = _ChosenTerms(self, order[:kept], q[:, :kept], triangle[:kept, :kept], along[:kept])
        return float(criteria.min()), terms

    def fitted(self, chosen: Integers) -> "_ChosenTerms":
        """Least squares on these terms, less any that depend on the others."""
        q, triangle, pivots = linalg.qr(self.features[chosen].T, mode="economic", pivoting=True)
        rank = int(np.sum(np.abs(np.diag(triangle)) > _DEPENDENT))
        q, triangle = q[:, :rank], triangle[:rank, :rank]
        return _ChosenTerms(self, chosen[pivots[:rank]], q, triangle, self.labels @ q)


@dataclass(frozen=True)
class _ChosenTerms:
    """Least squares on the chosen features of a design, which are q·triangle."""

    design: _Design
    chosen: Integers
    q: Floats
    triangle: Floats
    along: Floats
    """The labels' coordinates in q."""

    @cached_property
    def weights(self) -> Floats:
        return linalg.solve_triangular(self.triangle, self.along)

    @cached_property
    def errors(self) -> Floats:
        return self.design.labels - self.q @ self.along

    @cached_property
    def left_out(self) -> Floats:
        """The leave-one-out errors, with the choice of terms held fixed."""
        leverages = np.einsum("np,np->n", self.q, self.q) + 1 / len(self.q)
        return self.design.copies.left_out(self.errors, leverages)

    @property
    def spare(self) -> int:
        """The degrees of freedom that are left."""
        return self.design.copies.observations - 1 - self.chosen.size

    @cached_property
    def risk(self) -> float:
        """The squared error on new points, as a share of the labels' variance."""
        design, count = self.design, self.design.copies.observations
        if np.isfinite(self.left_out).all():
            return float(self.left_out @ self.left_out)
        if self.spare > 0:  # generalised cross-validation
            return float(self.errors @ self.errors) * (count / self.spare) ** 2
        # An interpolant's error shows only in its own variance, which should be the labels'.
        variance = len(design.labels) * np.sum((self.weights / design.norms[self.chosen]) ** 2)
        return float(abs(variance - 1)) + sqrt(2 / count)

    def significant(self) -> Integers:
        """The terms whose weights are larger than noise or rounding would make any."""
        inverse = linalg.solve_triangular(self.triangle, np.eye(self.chosen.size))
        noise = self.errors @ self.errors / max(self.spare, 1) + _ROUNDING**2
        threshold = 2 * log(self.chosen.size + 1) * noise
        return self.chosen[self.weights**2 > threshold * np.sum(inverse**2, axis=1)]

    def polynomial(self) -> Polynomial:
        design, order = self.design, np.argsort(self.chosen)
        weights = self.weights * (design.size / design.norms[self.chosen])
        coefficients = np.r_[design.centre - weights @ design.means[self.chosen], weights[order]]
        exponents = design.basis.exponents[np.r_[0, 1 + self.chosen[order]]]
        holdout = design.size * sqrt(np.mean(self.left_out**2))
        return Polynomial(
            replace(design.basis, exponents=exponents),
            coefficients,
            holdout_residual=holdout if isfinite(holdout) else None,
        )

    def error_bound(self) -> float | None:
        """On ‖f - p‖, from the leave-one-out errors.

        Their mean square is raised by its standard errors, and by what the choice of k terms
        among F can hide: the best of N fits to pure noise has about N^(-2/spare) of the error.
        """
        design, squares = self.design, self.left_out**2
        if not np.isfinite(squares).all():
            return None
        independent = squares.size / design.copies.redundancy
        highest = squares.mean() + _STANDARD_ERRORS * squares.std() / sqrt(independent)
        total, kept = len(design.features), self.chosen.size
        log_choices = -log(total + 1) - special.betaln(total - kept + 1, kept + 1)
        return design.size * sqrt(highest) * exp(log_choices / self.spare)


def _or_dense(sparse: _ChosenTerms, points: Floats) -> _ChosenTerms:
    """Where least squares on all terms is determined and clearly better: that, or it thinned."""
    design = sparse.design
    # On a column with k values, the degrees from k on add nothing.
    levels = [np.unique(column).size for column in points.T]
    distinct = np.flatnonzero(np.all(design.basis.exponents[1:] < levels, axis=1))
    if not 0 < distinct.size < len(points) or sparse.risk < _EXACT**2:
        return sparse
    dense = design.fitted(distinct)
    # About this share of the dense risk is the fit's own error, and the rest is noise. The sparse
    # fit may have as much again, but less near interpolation, where the pursuit flatters its risk.
    share = dense.chosen.size / design.copies.observations
    tolerated = dense.risk * (1 + share * (1 - share))
    if dense.chosen.size <= sparse.chosen.size or (dense.spare > 0 and sparse.risk <= tolerated):
        return sparse
    thinned = design.fitted(dense.significant())
    better = thinned if thinned.risk <= max(dense.risk, _EXACT**2) else dense
    return better if better.risk < sparse.risk else sparse


def _by_pursuit(features: Floats, labels: Floats, most: int) -> Integers:
    most = min(most, len(features))
    if not most:
        return np.zeros(0, dtype=np.int64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # it stops early at an exact fit
        weights = orthogonal_mp(features.T, labels, n_nonzero_coefs=most, precompute=False)
    return np.flatnonzero(weights)


def _by_pruning(features: Floats, labels: Floats, chosen: Integers) -> Integers:
    """The terms, last the one that is dropped first: each time, that whose loss costs least."""
    q, triangle, pivots = linalg.qr(features[chosen].T, mode="economic", pivoting=True)
    rank = int(np.sum(np.abs(np.diag(triangle)) > _LEAST_PIVOT))
    root = linalg.solve_triangular(triangle[:rank, :rank], np.eye(rank))
    inverse, weights = root @ root.T, root @ (labels @ q[:, :rank])
    left, dropped = list(range(rank)), []
    while left:
        j = left.pop(np.argmin(weights[left] ** 2 / inverse[left, left]))
        dropped.append(j)
        column = inverse[j] / inverse[j, j]
        weights, inverse = weights - weights[j] * column, inverse - np.outer(column, inverse[j])
    return chosen[pivots[dropped[::-1]]]
