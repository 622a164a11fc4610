"""What one method has found out about a curve, before statuses are decided."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from flint import arb
from numpy.typing import NDArray

from harness.numerics.arrays import TINY
from harness.numerics.errors import refute
from harness.parameters import Floats, Integers

TARGET_ERROR = 1e-10
"""With `precision=auto`, the relative error to which a residual of one variable is taken."""

ERROR_FLOOR = 1e-12
"""No smaller error is stated. It covers what no comparison sees: the rounding of parameters and
of data from decimal text, and of `log10_residual`."""

_BEYOND_FLOATS = 2000
"""An exponent of two that overflows, or underflows, any mantissa."""
_SURELY_POSITIVE = 1e-3
"""A value with so small a relative error is no rounding error around 0."""
_MOST_GROWTH = 1e100
_SAFETY = 10
"""An error is this many times the two rules' difference."""


@dataclass(frozen=True)
class Estimates:
    """By degree, the residual mantissa·2^exponent, which can lie far outside a float's range.

    An infinite error makes the value an upper estimate. A NaN mantissa says nothing at all.
    """

    mantissas: Floats
    exponents: Integers
    errors: Floats
    methods: NDArray[np.object_]

    @classmethod
    def of(cls, values: Floats, errors: Floats, method: str, exponent: Any = 0) -> Self:
        mantissas, exponents = np.frexp(values)
        errors = np.where(errors >= 0, errors, np.inf)
        return cls(
            mantissas, exponents + np.int64(exponent), errors, np.full(values.size, method, object)
        )

    @classmethod
    def of_absolute(cls, values: Floats, errors: Floats, method: str, exponent: int) -> Self:
        """From absolute errors. A value under its own error becomes an upper estimate."""
        lost = ~(errors <= values) | (values == 0)
        stated = np.where(lost, values + errors, values)
        stated[np.isinf(stated)] = np.nan
        return cls.of(stated, np.where(lost, np.inf, errors / values), method, exponent)

    @classmethod
    def unknown(cls, count: int) -> Self:
        return cls.of(np.full(count, np.nan), np.full(count, np.inf), "")

    @classmethod
    def of_squares(cls, squares: Sequence[arb], method: str) -> Self:
        """From enclosures of the squared residuals."""
        values, errors = np.full(len(squares), np.nan), np.full(len(squares), np.inf)
        exponents = np.zeros(len(squares), dtype=np.int64)
        for degree, square in enumerate(squares):
            if not square.is_finite() or square < 0:
                continue
            tight = square.is_zero() or square.rel_accuracy_bits() > 4
            root = (square.mid() if tight else square.upper()).sqrt().mid()
            digits, exponent = map(int, root.man_exp())
            if abs(exponent) < 2**60:
                length = digits.bit_length()
                values[degree], exponents[degree] = digits / (1 << length), exponent + length
                if tight:
                    errors[degree] = 0 if square.is_zero() else float(square.rad() / square.mid())
        return cls.of(values, errors, method, exponents)

    def __len__(self) -> int:
        return self.mantissas.size

    @property
    def floats(self) -> Floats:
        """They are 0 below 5e-324."""
        with np.errstate(all="ignore"):
            return np.ldexp(
                self.mantissas, np.clip(self.exponents, -_BEYOND_FLOATS, _BEYOND_FLOATS)
            )

    @property
    def log2(self) -> Floats:
        return np.log2(self.mantissas) + self.exponents

    @property
    def log2_upper(self) -> Floats:
        upper = self.log2 + np.log2(1 + np.where(np.isinf(self.errors), 0, self.errors))
        return np.where(np.isnan(upper), np.inf, upper)

    def ratio(self, other: "Estimates") -> Floats:
        shift = np.clip(self.exponents - other.exponents, -_BEYOND_FLOATS, _BEYOND_FLOATS)
        return np.ldexp(self.mantissas / other.mantissas, shift)

    def take(self, degrees: Any) -> "Estimates":
        return Estimates(*(column[degrees] for column in self._columns()))

    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.mantissas, self.exponents, self.errors, self.methods

    def with_errors(self, errors: Floats) -> "Estimates":
        """With these relative errors added. An upper estimate grows by them instead."""
        errors = np.where(errors >= 0, errors, np.inf)
        growth = np.where(np.isinf(self.errors) & (errors < _MOST_GROWTH), 1 + errors, 1)
        return Estimates(
            self.mantissas * growth, self.exponents, self.errors + errors, self.methods
        )

    def with_noise(self, noise: float) -> "Estimates":
        """With an absolute error added, to all but the exact zeros."""
        if not noise:
            return self
        values, is_zero = self.floats, self.mantissas == 0
        is_lost = ~is_zero & (np.isinf(self.errors) | (values < noise))
        upper = values * (1 + np.where(np.isinf(self.errors), 0, self.errors)) + noise
        errors = np.where(is_lost, np.inf, self.errors + np.where(is_zero, 0, noise / values))
        return replace(
            Estimates.of(np.where(is_lost, upper, values), errors, ""), methods=self.methods
        )

    def padded(self, count: int) -> "Estimates":
        if count <= len(self):
            return self
        rest = Estimates.unknown(count - len(self))._columns()
        return Estimates(*map(np.concatenate, zip(self._columns(), rest, strict=True)))

    def improved_by(self, other: "Estimates") -> "Estimates":
        """At each degree, the smaller error; between two upper estimates, the lower."""
        other = other.padded(len(self))
        both_loose = (self.errors > 0.5) & (other.errors > 0.5)
        better = np.where(
            both_loose, other.log2_upper < self.log2_upper, other.errors <= self.errors
        )
        pairs = zip(other._columns(), self._columns(), strict=True)
        return Estimates(*(np.where(better, new, old) for new, old in pairs))

    def in_quadrature_with(self, constant: float) -> "Estimates":
        """√(residual² + constant²)."""
        if not constant:
            return self
        values = self.floats
        totals = np.hypot(values, constant)
        errors = np.minimum(self.errors, 1) * (values / totals) ** 2
        errors = np.where(np.isinf(self.errors) & ~(errors < 0.1), np.inf, errors)
        methods = np.where(self.mantissas == 0, "double precision", self.methods)
        return replace(Estimates.of(totals, errors, ""), methods=methods)

    def zero_from(self, degree: int | None) -> "Estimates":
        """With exact zeros from a degree on, unless the numbers themselves say otherwise."""
        if degree is None or degree >= len(self):
            return self
        if self.mantissas[degree] > 0 and self.errors[degree] < _SURELY_POSITIVE:
            refute(f"f was taken for a polynomial of degree {degree}, but its residual is not 0")
        zeros = np.where(np.arange(len(self)) >= degree, 0.0, np.nan)
        return self.improved_by(Estimates.of(zeros, zeros, "exact zero"))


def disagreement(differences: Floats) -> Floats:
    """An error from the differences between two rules, which may converge slowly. By degree."""
    return _SAFETY * with_neighbours(np.where(differences >= 0, differences, np.inf))


def absolute_disagreement(values: Floats, others: Floats, floor: Floats | float) -> Floats:
    """The same for two rules' residuals, in their units. `floor` is what rounding leaves."""
    sizes = values + floor
    return disagreement(np.abs(values - others) / sizes) * sizes


def through_root(error_of_square: Floats | float, values: Floats) -> Floats:
    """What an error of r² does to r, even where r is no larger."""
    return error_of_square / (values + np.sqrt(error_of_square) + TINY)


def with_neighbours(differences: Floats) -> Floats:
    """The largest of each and the two before it, since at one degree chance may hide an error."""
    worst = differences.copy()
    for gap in (1, 2):
        np.maximum(worst[gap:], differences[:-gap], out=worst[gap:])
    return worst
