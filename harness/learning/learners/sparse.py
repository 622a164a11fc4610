"""Sparse polynomial regression: a few terms of an orthonormal product basis."""

import warnings
from dataclasses import replace
from functools import lru_cache
from math import log, sqrt
from typing import Self

import numpy as np
from pydantic import PositiveInt
from scipy import linalg
from sklearn.linear_model import orthogonal_mp

from harness.learning.learners.polynomial import PolynomialFit, PolynomialLearner
from harness.measures import Measure
from harness.numerics.errors import OutOfReachError
from harness.parameters import Added, Floats, Integers
from harness.polynomials import LineBasis, Polynomial, ProductBasis
from harness.polynomials.basis import count_polynomials
from harness.quadrature.axis import product_basis

# Of F terms that explain nothing, the best lowers the squared error by about 2·log(F) times the
# noise's variance (Foster and George, 1994). A greedy search inflates that: 3 is by experiment.
_PRICE_OF_A_TERM = 3
_LEAST_PIVOT, _ROUNDING = 1e-7, 1e-14


class Sparse(PolynomialLearner):
    """Least squares on a few orthonormal polynomials: matching pursuit, and then pruning.

    The basis is that of `measure`, which a sweep supplies. Without one that has independent
    coordinates, it is Legendre's on the sample's range or Hermite's, whichever fits better.

    >>> x = np.random.default_rng(0).uniform(-1, 1, (60, 5))
    >>> fit = Sparse(degree=4).fit(x, 1 + x[:, 0] * x[:, 3])  # 126 features, from 60 points
    >>> fit.predict([[3, 0, 0, 2, 0]]).round(6)
    array([7.])
    """

    max_terms: PositiveInt = 200
    measure: Added[Measure | None] = None

    def adapted(self, has_classes: bool, measure: Measure | None = None) -> Self:
        return self.model_copy(update={"measure": self.measure or measure})

    def train(self, points: Floats, labels: Floats, rng: np.random.Generator) -> PolynomialFit:
        fits = [_fit(basis, points, labels, self.max_terms) for basis in self._bases(points)]
        return PolynomialFit(min(fits, key=lambda fit: fit[0])[1])

    def _bases(self, points: Floats) -> list[ProductBasis]:
        count, dimension = points.shape
        if marginals := self.measure and self.measure.marginals():
            if len(marginals) != dimension:
                raise ValueError(f"X has {dimension} columns, and the measure {len(marginals)}")
            try:
                cached = all(_is_hashable(law) for law in marginals.laws)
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


def _is_hashable(law: Measure) -> bool:
    try:
        hash(law)
    except TypeError:  # it holds an array
        return False
    return True


def _classical(shifts: Floats, units: Floats, betas: Floats) -> ProductBasis:
    """A constant column gets the degree 0 alone."""
    axes = [
        LineBasis(shift, unit or 1.0, 0 * betas, betas).truncated(betas.size if unit else 0)
        for shift, unit in zip(shifts.tolist(), units.tolist(), strict=True)
    ]
    return ProductBasis.of(range(len(axes)), axes, betas.size)


def _fit(basis: ProductBasis, points: Floats, y: Floats, most: int) -> tuple[float, Polynomial]:
    """The polynomial with the least log(squared error) + a price for each term, and that sum."""
    features, count = basis(points)[1:], len(points)
    means, centre = features.mean(axis=1), y.mean()
    features -= means[:, None]
    norms = np.maximum(np.linalg.norm(features, axis=1), _LEAST_PIVOT * sqrt(count))
    features /= norms[:, None]
    size = float(linalg.norm(y - centre)) or 1.0
    labels = (y - centre) / size

    order = _by_pruning(features, labels, _by_pursuit(features, labels, min(most, count // 2)))
    q, triangle = linalg.qr(features[order].T, mode="economic")
    along = labels @ q
    squares = np.sum((labels - q @ along) ** 2) + np.r_[np.cumsum(along[::-1] ** 2)[::-1], 0]
    prices = _PRICE_OF_A_TERM * log(len(features) + 1) / (count - 1 - np.arange(order.size))
    criteria = np.log(squares + _ROUNDING**2) + np.r_[0, np.cumsum(prices)]
    kept = order[: np.argmin(criteria)]
    weights = linalg.solve_triangular(triangle[: kept.size, : kept.size], along[: kept.size])
    weights *= size / norms[kept]
    coefficients = np.r_[centre - weights @ means[kept], weights[np.argsort(kept)]]
    sparse = replace(basis, exponents=basis.exponents[np.r_[0, 1 + np.sort(kept)]])
    return float(criteria.min()), Polynomial(sparse, coefficients)


def _by_pursuit(features: Floats, labels: Floats, most: int) -> Integers:
    if not (most := min(most, len(features))):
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
        dropped.append(j := left.pop(np.argmin(weights[left] ** 2 / inverse[left, left])))
        column = inverse[j] / inverse[j, j]
        weights, inverse = weights - weights[j] * column, inverse - np.outer(column, inverse[j])
    return chosen[pivots[dropped[::-1]]]
