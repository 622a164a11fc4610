"""Polynomial regression with a ridge penalty, under the squared or the absolute loss.

It minimises (1/n)·Σ loss(y_i - ȳ - P(x_i)) + penalty·‖P‖², in the norm of the kernel

    k(x, x') = (1 + ⟨z, z'⟩/(d·D))^D,    where z is x with standardised columns.

That tends to exp(⟨z,z'⟩/d), so a higher degree D adds terms and barely changes the weights of the
others. With F features and n samples, the smaller of the F by F and n by n systems is solved. Both
give the same polynomial. scikit-learn's `KernelRidge` holds several copies of the n by n matrix,
and its `SVR` has no F by F form.

`auto` chooses among nine penalties by five-fold cross-validation on at most 2,000 of the training
rows, and holds n·penalty fixed for the rest. The L1 fit is by ADMM, to a duality gap of 1e-3 per
sample.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import sqrt
from typing import Literal, Self

import numpy as np
from scipy import linalg, special

from harness.numerics.copies import Copies
from harness.parameters import Floats
from harness.polynomials import LineBasis, Polynomial, ProductBasis
from harness.polynomials.basis import count_polynomials, describe_basis

FOLDS, MOST_FOLDED_ROWS = 5, 2000
# The values of n·penalty that `auto` tries. The best of them varies little with n.
_STRENGTHS = (1e3, 1e2, 10, 1, 0.1, 0.01, 1e-3, 1e-6, 1e-9)
# The share of itself by which a diagonal is raised, so that rounding leaves the matrix definite.
_JITTER = 1e-10
# Found by experiment on ±1 labels: ADMM's step and over-relaxation.
_RHO, _RELAXATION = 2.0, 1.7
_GAP_PER_SAMPLE, _MOST_STEPS, _STEPS_IN_A_FOLD = 1e-3, 1000, 40
_CHUNK_ENTRIES, _MOST_TERMS = 2**20, 10**6

Score = Callable[[Floats, Floats, Floats, Floats], float]
"""A fold's loss, from the fit's values and the labels on the training and on the held-out rows."""


@dataclass(frozen=True)
class PolynomialKernel:
    shift: Floats
    unit: Floats
    degree: int

    @classmethod
    def of(cls, points: Floats, degree: int) -> Self:
        ranges = np.ptp(points, axis=0)
        sizes, shift = np.where(ranges > 0, ranges, 1), points[0] + (points - points[0]).mean(0)
        deviations = sizes * np.where(ranges > 0, ((points - shift) / sizes).std(axis=0), 1)
        return cls(shift, deviations * sqrt(points.shape[1] * max(degree, 1)), degree)

    @property
    def size(self) -> int:
        return count_polynomials(self.shift.size, self.degree)

    def __call__(self, points: Floats, others: Floats) -> Floats:
        left, right = ((each - self.shift) / self.unit for each in (points, others))
        matrix = np.ones((len(left), len(right)))
        for rows in _chunks(*matrix.shape):
            base = left[rows] @ right.T + 1
            for _ in range(self.degree):  # several times faster than a power
                matrix[rows] *= base
        return matrix

    def monomials(self) -> tuple[ProductBasis, Floats]:
        """A basis b and weights w with k(x, x') = Σ w_j²·b_j(x)·b_j(x')."""
        scales = zip(self.shift.tolist(), self.unit.tolist(), strict=True)
        axes = [LineBasis.monomial(self.degree, *scale) for scale in scales]
        basis = ProductBasis.of(list(range(len(axes))), axes, self.degree)
        logs = special.gammaln(1 + np.arange(self.degree + 1))
        multinomials = logs[-1] - logs[basis.exponents].sum(1) - logs[self.degree - basis.degrees]
        return basis, np.exp(multinomials / 2)


@dataclass(frozen=True)
class KernelSum:
    """constant + Σ_i weights[i]·k(centres[i], x)."""

    kernel: PolynomialKernel
    centres: Floats
    weights: Floats
    constant: float

    def __call__(self, points: Floats) -> Floats:
        chunks = _chunks(len(points), len(self.centres) // 8)
        parts = [self.kernel(points[rows], self.centres) @ self.weights for rows in chunks]
        return self.constant + np.concatenate(parts)

    def expanded(self) -> Polynomial:
        if self.kernel.size > _MOST_TERMS:
            described = describe_basis(self.centres.shape[1], self.kernel.degree)
            raise ValueError(f"{described}; a fit is written out up to {_MOST_TERMS:,}")
        basis, scales = self.kernel.monomials()
        chunks = _chunks(len(self.centres), scales.size // 32)
        coefficients = scales**2 * sum(basis(self.centres[at]) @ self.weights[at] for at in chunks)
        coefficients[0] += self.constant
        return Polynomial(basis, coefficients)


def _chunks(count: int, width: int) -> list[slice]:
    size = max(_CHUNK_ENTRIES // max(width, 1), 1)
    return [slice(start, start + size) for start in range(0, count, size)]


@dataclass(frozen=True)
class RidgeFit:
    polynomial: Polynomial | KernelSum = field(repr=False)
    values: Floats = field(repr=False)
    """At the training points."""
    penalty: float
    gap: float | None
    """Under the absolute loss, by how much n times the objective may exceed its least value."""


class _RidgeSystem:
    """The least Σ(t_i - P(x_i))² + shift·‖P‖², for any targets t. It overwrites `gram`.

    `features` is F by n and `gram` its F by F product; without them, `gram` is the kernel matrix.
    """

    def __init__(self, gram: Floats, features: Floats | None, shift: float) -> None:
        if not np.isfinite(np.trace(gram)):
            raise ValueError("the kernel overflows at this degree; lower it")
        self.features, self.shifts = features, shift + _JITTER * np.diag(gram)
        gram[np.diag_indices_from(gram)] += self.shifts
        self.factor = linalg.cholesky(gram.T, overwrite_a=True, check_finite=False)

    def __call__(self, targets: Floats) -> tuple[Floats, Floats]:
        """The weights of the features, or of the points; and the values at the points."""
        right = targets if self.features is None else self.features @ targets
        weights = linalg.blas.dtrsv(self.factor, linalg.blas.dtrsv(self.factor, right, trans=1))
        if self.features is None:
            return weights, targets - self.shifts * weights
        return weights, weights @ self.features


def _least_absolute(
    ridge: _RidgeSystem, labels: Floats, state: Floats, most_steps: int
) -> tuple[Floats, Floats, float]:
    """The weights, values and duality gap for Σ|y - P| + (ρ·shift/2)·‖P‖², by ADMM.

    `state` is the residual plus the scaled multiplier. It is updated, and starts the next fit well.
    The multiplier a of each ridge step has ⟨a,P⟩ = ρ·shift·‖P‖², and θ·a is feasible for the dual
    once θ·|a| ≤ 1.
    """
    for _ in range(most_steps):
        multiplier = np.clip(state, -1 / _RHO, 1 / _RHO)
        residual = state - multiplier
        targets = labels - residual + multiplier
        weights, values = ridge(targets)
        dual = _RHO * (targets - values)
        theta, penalty = 1 / max(np.abs(dual).max(), 1), dual @ values / 2
        gap = np.abs(labels - values).sum() + (1 + theta**2) * penalty - theta * (labels @ dual)
        if gap <= _GAP_PER_SAMPLE * labels.size:
            break
        state += _RELAXATION * (labels - values - residual)
    return weights, values, max(float(gap), 0.0)


def _solve(
    gram: Floats,
    features: Floats | None,
    labels: Floats,
    strength: float,
    state: Floats | None,
    most_steps: int,
) -> tuple[Floats, Floats, float | None]:
    """For n·penalty = `strength`: under the absolute loss if there is a `state`."""
    if state is None:
        return *_RidgeSystem(gram, features, strength)(labels), None
    return _least_absolute(
        _RidgeSystem(gram, features, 2 * strength / _RHO), labels, state, most_steps
    )


def _features(kernel: PolynomialKernel, points: Floats) -> tuple[ProductBasis, Floats, Floats]:
    basis, scales = kernel.monomials()
    features = basis(points)
    features *= scales[:, None]
    return basis, scales, features


def _best_strength(
    kernel: PolynomialKernel,
    points: Floats,
    labels: Floats,
    copies: Copies,
    rng: np.random.Generator,
    score: Score | None,
) -> float:
    """By cross-validation, on at most `MOST_FOLDED_ROWS` of the rows. Copies share a fold."""
    rows = copies.shuffled(rng)[:MOST_FOLDED_ROWS]
    folded = copies[rows]
    points, labels, losses = points[rows], labels[rows], np.zeros(len(_STRENGTHS))
    is_primal = kernel.size < rows.size * (FOLDS - 1) / FOLDS
    matrix = _features(kernel, points)[2] if is_primal else kernel(points, points)
    for fold in range(min(FOLDS, folded.observations) if folded.observations > 1 else 0):
        held = folded.origins % FOLDS == fold
        source = matrix if is_primal else matrix[~held]
        seen, unseen = source[:, ~held], source[:, held]
        gram, features = (seen @ seen.T, seen) if is_primal else (seen, None)
        mean = labels[~held].mean()
        centred, state = labels[~held] - mean, None if score is None else np.zeros(seen.shape[1])
        for index, strength in enumerate(_STRENGTHS):
            fitted = _solve(gram.copy(), features, centred, strength, state, _STEPS_IN_A_FOLD)
            values = mean + fitted[0] @ unseen
            if score is None:
                losses[index] += np.sum((values - labels[held]) ** 2)
            else:
                losses[index] += score(mean + fitted[1], labels[~held], values, labels[held])
    return _STRENGTHS[np.argmin(losses)]


def fit(
    points: Floats,
    labels: Floats,
    copies: Copies,
    degree: int,
    penalty: float | Literal["auto"],
    rng: np.random.Generator,
    score: Score | None = None,
) -> RidgeFit:
    """Under the squared loss; or with a `score` for `auto`, under the absolute loss."""
    count, kernel, mean = len(points), PolynomialKernel.of(points, degree), float(labels.mean())
    if penalty == "auto":
        penalty = _best_strength(kernel, points, labels, copies, rng, score) / count
    rest = labels - mean, count * penalty, None if score is None else np.zeros(count), _MOST_STEPS
    if kernel.size > count:
        weights, values, gap = _solve(kernel(points, points), None, *rest)
        return RidgeFit(
            KernelSum(kernel, points.copy(), weights, mean), mean + values, penalty, gap
        )
    basis, scales, features = _features(kernel, points)
    weights, values, gap = _solve(features @ features.T, features, *rest)
    coefficients = scales * weights
    coefficients[0] += mean
    return RidgeFit(Polynomial(basis, coefficients), mean + values, penalty, gap)
