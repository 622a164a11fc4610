"""Residual curves on finitely many weighted points in R^d: least squares in an Arnoldi basis."""

from dataclasses import dataclass, replace

import numpy as np

from harness.approximation.estimates import Estimates, absolute_disagreement
from harness.approximation.labels import Groups
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.numerics.arrays import EPSILON, TINY, binary_exponent
from harness.parameters import Floats
from harness.polynomials import ArnoldiBasis, Polynomial
from harness.polynomials.arnoldi_basis import DEPENDENT
from harness.polynomials.basis import count_polynomials, describe_basis
from harness.polynomials.recurrence import MAX_BASIS_ENTRIES

NEARLY_DEPENDENT = 1e-8
"""A second fit leaves out products with less than this that is new, so that a doubtful rank
shows."""
_REPLAY_ERROR = 1e-6
"""How far a stored polynomial's error may exceed the fit's: as a share of that, and next of f."""
_REPLAY_FLOOR = 1e-10


def check_rows(count: int, dimension: int, degree: int) -> None:
    entries = 3 * count * min(count_polynomials(dimension, degree), count)
    if entries > MAX_BASIS_ENTRIES:
        raise ValueError(
            f"{describe_basis(dimension, degree)}, which on {count:,} points needs "
            f"{entries / 2**27:,.1f} GiB; the limit is {MAX_BASIS_ENTRIES >> 27} GiB, "
            "so lower the degree"
        )


@dataclass(frozen=True)
class RowFit:
    polynomial: Polynomial
    residuals: Floats
    """For degrees 0..D."""
    is_complete: bool
    """Whether the basis spans every function on the points."""
    vectors: Floats
    """The basis at the points, times the roots of their weights."""

    @classmethod
    def of(
        cls,
        points: Floats,
        roots: Floats,
        values: Floats,
        degree: int,
        threshold: float = DEPENDENT,
    ) -> "RowFit":
        """`values` holds roots·f."""
        basis, vectors = ArnoldiBasis.fit(points, roots, degree, threshold)
        coefficients = vectors @ values
        remainder = values - coefficients @ vectors
        correction = vectors @ remainder
        remainder -= correction @ vectors
        coefficients += correction
        energies = np.bincount(basis.degrees, coefficients**2, minlength=degree + 1)
        squares = np.cumsum(np.r_[remainder @ remainder, energies[:0:-1]])[::-1]
        polynomial = Polynomial(basis, coefficients)
        return cls(polynomial, np.sqrt(squares), len(vectors) == len(points), vectors)

    def replayable(self, points: Floats, roots: Floats, values: Floats) -> Polynomial:
        """The polynomial up to the degree at which its stored recurrence still gives the fit."""
        basis, coefficients = self.polynomial.basis, self.polynomial.coefficients
        terms, remainder = basis(points) * roots * coefficients[:, None], values
        for degree in range(self.polynomial.degree + 1):
            remainder = remainder - terms[basis.degrees == degree].sum(axis=0)
            allowed = self.residuals[degree] * (1 + _REPLAY_ERROR) + _REPLAY_FLOOR * np.linalg.norm(
                values
            )
            if not np.linalg.norm(remainder) <= allowed:
                return self.polynomial.truncated(max(degree - 1, 0))
        return self.polynomial


def solve_on_rows(groups: Groups, degree: int) -> Outcome:
    """A second fit takes the columns in reverse, and a stricter test of
    dependence, so that both rounding and a doubtful rank show in the error."""
    points, weights, labels = groups.points, groups.counts, groups.firsts + groups.excesses
    check_rows(len(points), points.shape[1], degree)
    roots = np.sqrt(weights / weights.sum())
    exponent = binary_exponent(labels)
    values = roots * np.ldexp(labels, -exponent)
    fit = RowFit.of(points, roots, values, degree)
    ends = np.cumsum(np.bincount(fit.polynomial.basis.degrees))[:-1]
    holdout = groups.holdout(np.split(fit.vectors, ends), degree)
    fit = replace(fit, vectors=np.empty(0))
    other = RowFit.of(
        points[::-1, ::-1], roots[::-1], values[::-1], degree, threshold=NEARLY_DEPENDENT
    )
    floor = EPSILON * np.linalg.norm(values) * (3 + np.sqrt(fit.polynomial.coefficients.size))
    errors = absolute_disagreement(fit.residuals, other.residuals, floor + TINY) + floor
    estimates = Estimates.of_absolute(fit.residuals, errors, "least squares", exponent)
    top = max(fit.polynomial.degree, other.polynomial.degree)
    constant = 0 if np.ptp(labels) == 0 else None
    estimates = estimates.zero_from(top if fit.is_complete and other.is_complete else None)

    def polynomial() -> Polynomial:
        found = fit.replayable(points, roots, values)
        return Polynomial(found.basis, np.ldexp(found.coefficients, exponent))

    return Outcome(
        estimates.zero_from(constant).in_quadrature_with(groups.spread),
        LOOSE_TOLERANCE,
        "it is under the rounding floor, or the columns are too close to dependent",
        polynomial,
        complete_at=fit.polynomial.degree,
        holdout=holdout,
        note=groups.note,
    )
