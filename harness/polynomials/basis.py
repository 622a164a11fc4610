"""What every basis provides, and the size of the polynomials of a total degree."""

from itertools import combinations_with_replacement
from math import comb
from typing import Self

import numpy as np

from harness.parameters import Floats, Integers


class Basis:
    """Polynomials in order of total degree, the first of which is 1."""

    @property
    def degrees(self) -> Integers:
        """Each polynomial's total degree."""
        raise NotImplementedError

    @property
    def is_orthonormal(self) -> bool:
        """Whether it is orthonormal under the measure that it was built for."""
        return True

    def __call__(self, points: Floats) -> Floats:
        """A row for each polynomial, and a column for each point."""
        raise NotImplementedError

    def combination(self, coefficients: Floats, points: Floats) -> Floats:
        """Σ coefficients[k]·basis_k at each point."""
        chunks = np.array_split(points, 1 + len(points) * coefficients.size // 2**24)
        return np.concatenate([coefficients @ self(chunk) for chunk in chunks])

    def truncated(self, degree: int) -> Self:
        raise NotImplementedError

    def spread(self) -> tuple[Floats, Floats]:
        """Each coordinate's mean and deviation. The deviation is 0 if the basis ignores it."""
        raise NotImplementedError


def count_polynomials(dimension: int, degree: int) -> int:
    return comb(dimension + degree, degree)


def describe_basis(dimension: int, degree: int) -> str:
    count = count_polynomials(dimension, degree)
    size = f"{count:,}" if count < 10**30 else f"about 1e{int(count.bit_length() * 0.30103)}"
    return f"degree {degree} in {dimension} dimensions has a basis of {size} polynomials"


def graded_exponents(dimension: int, degree: int, highest: int | Integers) -> Integers:
    """Every multi-index up to a total degree, with no entry above (its own) `highest`."""
    limits = np.broadcast_to(highest, dimension)
    rows = [
        np.bincount(np.array(chosen, dtype=int), minlength=dimension)
        for total in range(min(degree, int(limits.sum())) + 1)
        for chosen in combinations_with_replacement(range(dimension), total)
    ]
    exponents = np.array(rows)
    return exponents[np.all(exponents <= limits, axis=1)]
