"""The moments that a file states in place of points, each with a radius."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from itertools import product
from math import inf, lcm, nextafter, prod
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq

from . import modular, monomials
from .archive import Archive, exact, require

MAX_LIFTED_COLUMNS = 65
MAX_LIFTED_MONOMIALS = 2200

_FRACTION = re.compile(r"-?[0-9]{1,2000}(/[1-9][0-9]{0,2000})?")
_LONGEST_SHOWN = 20
_BITS = 256

Precision = Callable[[int], AbstractContextManager[object]]
Polynomial = dict[tuple[int, ...], arb]


@dataclass(frozen=True)
class Moments:
    """For each monomial of one degree, in order: its mean and that mean's radius, in one unit."""

    values: Any
    unit: fmpq
    radii: Any = None

    @classmethod
    def of_floats(cls, values: Any, radii: Any) -> "Moments":
        (values, radii), unit = modular.integers(np.array([values, radii]))
        return cls(values, unit, radii)


def of_table(archive: Archive) -> tuple[Moments, str]:
    count = monomials.count(archive.dimension, archive.degree)
    radii, within = _radii(archive, count)
    law = f"have the file's {count} moments of degree {archive.degree}{within}"
    moments = Moments.of_floats(archive.array("table", "f", count), radii)
    return moments, f"X in R^{archive.dimension} {law}"


def of_product(archive: Archive) -> tuple[Moments, str]:
    radii, within = _radii(archive, archive.degree + 1)
    texts = archive.array("moments", "U", archive.degree + 1).tolist()
    require(all(map(_FRACTION.fullmatch, texts)), "moments must be fractions, p/q")
    single = [fmpq(*map(int, text.split("/"))) for text in texts]
    require(single[0] == 1, "the moment of order 0 must be 1")
    furthest = [abs(value) + exact(radius) for value, radius in zip(single, radii, strict=True)]

    patterns, which = monomials.patterns(monomials.listed(archive.dimension, archive.degree))
    values = [fmpq(prod(single[k] for k in powers)) for powers in patterns]
    ends = [fmpq(prod(furthest[k] for k in powers)) for powers in patterns]
    denominator = lcm(*(int(value.q) for value in values + ends))
    middles, widest = (
        np.array([int(value * denominator) for value in each], dtype=object)[which]
        for each in (values, ends)
    )
    shown = ", ".join(map(_shown, single[1:]))
    law = f"have independent coordinates with the moments {shown}{within}"
    moments = Moments(middles, fmpq(1, denominator), widest - abs(middles))
    return moments, f"X in R^{archive.dimension} {law}"


def of_lifted_table(archive: Archive, precision: Precision) -> tuple[Moments, Moments, str]:
    """The moments of Y of the file's degree and of degree 2, from X's, in ball arithmetic."""
    dimension, top = int(archive.array("dimension", "i")), archive.degree * archive.lift
    matrix = archive.lifted_map(dimension)
    is_small = matrix.shape[1] <= MAX_LIFTED_COLUMNS
    is_small &= monomials.count(matrix.shape[1], archive.degree // 2) <= MAX_LIFTED_MONOMIALS
    require(is_small, "it lifts a measure to too many monomials")
    count = monomials.count(dimension + 1, top)
    radii, within = _radii(archive, count)
    terms = archive.array("table", "f", None, count)
    require(terms[0, 0] == 1 and not terms[1:, 0].any(), "the moment of order 0 must be 1")

    with precision(_BITS):
        balls = [sum(map(arb, t), arb(0, r)) for t, r in zip(terms.T.tolist(), radii, strict=True)]
        table = dict(zip(_up_to(dimension, top), balls, strict=True))
        features = _up_to(dimension, archive.lift)[1:]
        coordinates = []
        for row in matrix.tolist():
            polynomial = {a: arb(c) for a, c in zip(features, row, strict=True) if c}
            mean = sum((c * table[a] for a, c in polynomial.items()), arb(0))
            coordinates.append(polynomial | {(): -mean})
        highest, second = (
            _image(coordinates, table, _up_to(dimension, half * archive.lift), half)
            for half in (archive.degree // 2, 1)
        )
    law = f"X in R^{dimension} have the file's {count} moments up to degree {top}{within}"
    return highest, second, law


def _image(
    coordinates: list[Polynomial], table: Polynomial, basis: list[tuple[int, ...]], half: int
) -> Moments:
    """The means of the monomials of degree 2·half in some polynomials: the entries of P·H·P'.

    P has the coefficients of the monomials of degree `half`, and H the means of the basis's pairs.
    """
    rows = monomials.listed(len(coordinates), half)
    powers: dict[tuple[int, ...], Polynomial] = {(): {(): arb(1)}}
    for degree in range(1, half + 1):
        lists = map(tuple, monomials.listed(len(coordinates), degree).tolist())
        powers = {a: _multiplied(powers[a[1:]], coordinates[a[0]]) for a in lists}
    coefficients = arb_mat([[power.get(b, 0) for b in basis] for power in powers.values()])
    pairs = arb_mat([[table[tuple(sorted(a + b))] for b in basis] for a in basis])
    means = coefficients * pairs * coefficients.transpose()

    left, right = monomials.halves_of_each(rows)
    balls = [means[i, j] for i, j in zip(left.tolist(), right.tolist(), strict=True)]
    values = [float(ball) for ball in balls]
    errors = [(ball - value).abs_upper() for ball, value in zip(balls, values, strict=True)]
    radii = [0.0 if error.is_zero() else nextafter(float(error), inf) for error in errors]
    require(np.isfinite([values, radii]).all(), "its lifted moments are not finite")
    return Moments.of_floats(values, radii)


def _multiplied(p: Polynomial, q: Polynomial) -> Polynomial:
    result: Polynomial = defaultdict(arb)
    for (a, x), (b, y) in product(p.items(), q.items()):
        result[tuple(sorted(a + b))] += x * y
    return result


def _up_to(dimension: int, degree: int) -> list[tuple[int, ...]]:
    rows = monomials.listed(dimension + 1, degree).tolist()
    return [tuple(filter(None, row)) for row in rows]


def _radii(archive: Archive, count: int) -> tuple[Any, str]:
    radii = archive.array("radii", "f", count)
    require(radii.min() >= 0, "a radius is negative")
    within = f", each to within its radius (at most {radii.max():.1e})" if radii.any() else ""
    return radii, within


def _shown(value: fmpq) -> str:
    if len(str(value)) < _LONGEST_SHOWN:
        return str(value)
    return f"{Decimal(int(value.p)) / int(value.q):.15g}..."
