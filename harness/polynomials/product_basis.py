"""Products of one polynomial for each coordinate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from harness.parameters import Floats, Integers
from harness.polynomials.basis import Basis, graded_exponents
from harness.polynomials.line_basis import LineBasis

_SMALL_TABLE = 2**17
"""Up to this many entries, one pass over all of them is faster than a loop over the rows."""


@dataclass(frozen=True, eq=False)
class ProductBasis(Basis):
    """Polynomial i is Π_j axes[j]_k(x[variables[j]]), with k = exponents[i, j]."""

    variables: Sequence[int]
    axes: Sequence[LineBasis]
    exponents: Integers

    @classmethod
    def of(cls, variables: Sequence[int], axes: Sequence[LineBasis], degree: int) -> Self:
        """Every product of the axes' polynomials, up to a total degree."""
        highest = np.array([len(axis.betas) for axis in axes])
        return cls(variables, axes, graded_exponents(len(axes), degree, highest))

    @property
    def degrees(self) -> Integers:
        return self.exponents.sum(axis=1)

    @property
    def is_orthonormal(self) -> bool:
        return all(axis.is_orthonormal for axis in self.axes)

    def __call__(self, points: Floats) -> Floats:
        values = np.ones((len(self.exponents), len(points)))
        for variable, axis, powers in zip(self.variables, self.axes, self.exponents.T, strict=True):
            factors = axis(points[:, variable])
            if values.size <= _SMALL_TABLE:
                values *= factors[powers]
                continue
            for row in np.flatnonzero(powers):
                values[row] *= factors[powers[row]]
        return values

    def truncated(self, degree: int) -> Self:
        return replace(self, exponents=self.exponents[self.degrees <= degree])

    def spread(self) -> tuple[Floats, Floats]:
        both = np.zeros((2, max(self.variables) + 1))
        both[:, self.variables] = np.hstack([axis.spread() for axis in self.axes])
        return both[0], both[1]
