"""Exact sums over points, found modulo primes and joined by the Chinese remainder theorem.

A residue is a float, at most about p/2 in size. A sum of `_TERMS` products of two residues is then
an integer below 2^53, so a matrix product rounds nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from . import monomials
from .archive import exact

_PRIMES_BELOW = 2**23
_TERMS = 500
_BANDS = 8


@dataclass(frozen=True)
class Rationals:
    """A matrix of integers times `unit`, with one row for each point."""

    residues: Callable[[int], Any]
    """The integers modulo a prime."""
    shape: tuple[int, int]
    largest: int
    """No integer is larger in size."""
    unit: fmpq

    @classmethod
    def of_floats(cls, array: Any) -> "Rationals":
        mantissas, shifts, exponent = _split(array)
        largest = int(exact(np.abs(array).max()) / fmpq(2) ** exponent)

        def residues(prime: int) -> Any:
            twos = np.array([pow(2, shift, prime) for shift in range(shifts.max() + 1)], float)
            remainders = mantissas - mantissas // prime * prime  # numpy's % is slower
            return _reduced(remainders * twos[shifts], prime)

        return cls(residues, array.shape, largest, fmpq(2) ** exponent)

    def centered(self) -> "Rationals":
        count = self.shape[0]

        def residues(prime: int) -> Any:
            rows = self.residues(prime)
            return _reduced(count * rows - rows.sum(axis=0), prime)  # count·(x - mean) is whole

        return Rationals(residues, self.shape, 2 * count * self.largest, self.unit / count)

    def times(self, matrix: Any) -> "Rationals":
        """Each row x becomes matrix·x."""
        other = Rationals.of_floats(matrix.T)
        return Rationals(
            lambda prime: _product(self.residues(prime), other.residues(prime), prime),
            (self.shape[0], len(matrix)),
            self.shape[1] * self.largest * other.largest,
            self.unit * other.unit,
        )

    def lifted(self, degree: int) -> "Rationals":
        """Each row becomes its monomials of degree 1 to `degree`."""
        rows = monomials.listed(self.shape[1] + 1, degree)[1:]
        above, below = int(self.unit.p), int(self.unit.q)

        def residues(prime: int) -> Any:
            ones = np.full(self.shape[0], below % prime)  # in the unit 1/below
            variables = np.vstack([ones, self.residues(prime).T * (above % prime)])
            return _monomials_at(_reduced(variables, prime), rows, prime).T

        largest = max(above * self.largest, below) ** degree
        return Rationals(residues, (self.shape[0], len(rows)), largest, fmpq(1, below) ** degree)

    def moments(self, degree: int) -> tuple[Any, fmpq]:
        """The mean of each monomial of an even degree, as integers and their unit.

        A monomial is the product of its halves, of which the first ends no later than the second
        starts. So only a staircase of the matrix of all products is needed, and bands cover it.
        """
        count, dimension = self.shape
        halves = monomials.listed(dimension, degree // 2)
        starts, ends = halves[:, 0], halves[:, -1]
        bands, places = [], []
        for variables in np.array_split(np.arange(dimension), min(dimension, _BANDS)):
            left = np.flatnonzero(np.isin(ends, variables))
            right = np.searchsorted(starts, variables[0])
            i, j = np.nonzero(ends[left, None] <= starts[right:])
            bands.append((left, right, i * (len(halves) - right) + j))
            places.append(left[i] * len(halves) + right + j)
        order = np.argsort(np.concatenate(places))

        def sums(prime: int) -> Any:
            points, total = self.residues(prime), np.zeros(len(order))
            for start in range(0, count, _TERMS):
                values = _monomials_at(points[start : start + _TERMS].T.copy(), halves, prime)
                parts = [(values[i] @ values[j:].T).take(wanted) for i, j, wanted in bands]
                total = _reduced(total + np.concatenate(parts), prime)
            return total[order]

        return _joined(sums, count * self.largest**degree), self.unit**degree / count

    def squares(self, owners: Any) -> tuple[Any, fmpq]:
        """The entries of A·A', added up by their owners, as integers and their unit."""

        def sums(prime: int) -> Any:
            factor = self.residues(prime)
            entries = _product(factor, factor.T, prime)
            return _reduced(np.bincount(owners.ravel(), entries.ravel()), prime)

        return _joined(sums, prod(self.shape) * self.largest**2), self.unit**2


def integers(array: Any) -> tuple[Any, fmpq]:
    """Floats as Python's integers, and their unit."""
    mantissas, shifts, exponent = _split(array)
    return mantissas.astype(object) << shifts.astype(object), fmpq(2) ** exponent


def _split(array: Any) -> tuple[Any, Any, int]:
    """Each float as mantissa·2^shift units, and the exponent of the largest unit that will do."""
    fractions, exponents = np.frexp(array)
    mantissas = np.ldexp(fractions, 53).astype(np.int64)
    zeros = np.maximum(np.frexp(mantissas & -mantissas)[1] - 1, 0)  # at the mantissa's end
    exponents = exponents - 53 + zeros
    least = int(exponents[mantissas != 0].min()) if mantissas.any() else 0
    return mantissas >> zeros, np.where(mantissas, exponents - least, 0), least


def _reduced(values: Any, prime: int) -> Any:
    """In place. However the quotient is rounded, a whole multiple of the prime is taken away."""
    multiples = values * (1 / prime)
    np.rint(multiples, out=multiples)
    multiples *= prime
    values -= multiples
    return values


def _product(left: Any, right: Any, prime: int) -> Any:
    total = np.zeros((len(left), right.shape[1]))
    for start in range(0, len(right), _TERMS):
        total += left[:, start : start + _TERMS] @ right[start : start + _TERMS]
        _reduced(total, prime)
    return total


def _monomials_at(variables: Any, rows: Any, prime: int) -> Any:
    values = variables[rows[:, 0]]
    for column in rows.T[1:]:
        values *= variables[column]
        _reduced(values, prime)
    return values


def _joined(residues: Callable[[int], Any], largest: int) -> Any:
    """The integers with those residues, given that none is larger in size than `largest`.

    Each is a sum of its residues times long integers. Those are cut into digits of 16 bits, so that
    a matrix product does the multiplications.
    """
    primes, modulus = [], 1
    for prime in (p for p in range(_PRIMES_BELOW, 1, -1) if fmpz(p).is_prime()):
        primes.append(prime)
        modulus *= prime
        if modulus > 2 * largest:
            break
    size = 2 * (modulus.bit_length() // 16 + 4)  # in bytes, with room for the carries

    def digits(number: int) -> Any:
        return np.frombuffer(number.to_bytes(size, "little"), "<u2").astype(float)

    sums = digits(largest).astype(np.int64)[:, None]
    for start in range(0, len(primes), _TERMS):
        some = primes[start : start + _TERMS]
        units = np.array([digits(modulus // p * pow(modulus // p, -1, p)) for p in some])
        sums = sums + (units.T @ np.array([residues(p) for p in some])).astype(np.int64)
    for place in range(len(sums) - 1):
        sums[place + 1] += sums[place] >> 16
    texts = np.ascontiguousarray(sums.T, "<u2").view(f"V{size}").ravel().tolist()
    wholes = [int.from_bytes(text, "little", signed=True) % modulus - largest for text in texts]
    return np.array(wholes, dtype=object)
