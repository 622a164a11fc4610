"""The exact check of a proof with explicit squares.

With v(u) the monomials of degree k = m/2, let r_g be the coefficients of

    B·‖u‖^m - E⟨u,Y⟩^m - ‖L'v(u)‖²,    and    ε² = Σ r_g² / (m!/g!).

In the basis √(k!/a!)·u^a, whose squares add up to ‖u‖^m, that remainder has a Gram matrix of
Frobenius norm ε. So adding ε·‖u‖^m makes it a sum of squares, and any bound ≥ B + ε is proved.

With a lift, let Y's covariance be within δ of the identity in norm. Then E⟨u,Y⟩² - (1 - δ)·‖u‖² is
a sum of squares too, and any bound ≥ (B + ε)/(1 - δ)^k is proved.
"""

from math import factorial, lcm
from typing import Any

import numpy as np
from flint import fmpq

from . import modular, monomials, stated
from .archive import Archive, exact, require, whiteness
from .modular import Rationals
from .stated import Moments, Precision

MAX_MONOMIALS = 4096
MAX_WHITENING_ERROR = 1e-4


def check(archive: Archive, precision: Precision) -> str:
    half = archive.degree // 2
    factor = _factor(archive)
    moments, covariances, law = _law(archive, precision)
    distortion = fmpq(0)
    if covariances is not None:
        errors, unit = _from_identity(covariances, archive.dimension)
        if archive.lift:
            distortion = errors.sum(axis=1).max() * unit
            require(distortion < 1, "its W does not whiten the monomials")
        else:
            law += whiteness(errors.max() * unit, MAX_WHITENING_ERROR)

    halves = monomials.listed(archive.dimension, half)
    left, right = monomials.halves_of_each(halves)
    repeats = monomials.factorials(np.hstack([halves[left], halves[right]]))
    counts = factorial(archive.degree) // repeats

    level = exact(archive.array("B", "f"))
    owners = monomials.product_numbers(halves, archive.dimension)
    squares, square_unit = Rationals.of_floats(factor).squares(owners)
    denominator = lcm(int(level.q), int(square_unit.q), int(moments.unit.q))
    weights = counts * int(moments.unit * denominator)
    remainder = weights * moments.values + squares * int(square_unit * denominator)
    sphere = factorial(half) // monomials.factorials(halves)
    remainder[owners.diagonal()] -= sphere * int(level * denominator)
    if moments.radii is not None:
        remainder = abs(remainder) + weights * moments.radii
    epsilon_squared = fmpq((remainder * remainder) @ repeats, factorial(archive.degree))
    room = (exact(archive.bound) * (1 - distortion) ** half - level) * denominator
    is_proved = archive.bound >= 0 and room >= 0 and room**2 >= epsilon_squared
    require(is_proved, f"its squares do not prove the bound {archive.bound!r}")

    witness, _ = modular.integers(archive.witness)
    values = witness[halves].prod(axis=1)
    terms = counts * values[left] * values[right]
    doubt = 0 if moments.radii is None else abs(terms) @ moments.radii
    attained = (terms @ moments.values - doubt) * moments.unit
    length = ((witness @ witness) * (1 + distortion)) ** half
    is_reached = archive.lower <= 0 or attained >= exact(archive.lower) * length
    require(is_reached, f"its witness does not reach {archive.lower!r}")
    in_balls = archive.lift and "X" not in archive
    arithmetic = "exact arithmetic" + (", after lifting in ball arithmetic" if in_balls else "")
    return archive.statement(law, arithmetic)


def _factor(archive: Archive) -> Any:
    """L, with its rows in the order of the monomials."""
    dimension, half = archive.dimension, archive.degree // 2
    exponents = archive.array("exponents", "i", None, dimension)
    require(max(exponents.shape) <= MAX_MONOMIALS, f"it has over {MAX_MONOMIALS} monomials")
    failure = f"exponents must list each monomial of degree {half} once"
    require(len(exponents) == monomials.count(dimension, half), failure)
    require(exponents.min() >= 0 and exponents.max() <= half, failure)
    require((exponents.sum(axis=1) == half).all(), failure)
    rows = np.array([np.repeat(np.arange(dimension), row) for row in exponents])
    places = monomials.numbers(rows, dimension)
    require(len(set(places)) == len(places), failure)
    return archive.array("L", "f", len(rows), None)[np.argsort(places)]


def _law(archive: Archive, precision: Precision) -> tuple[Moments, Moments | None, str]:
    """Y's moments, its covariances if the file whitens it, and X's law in words."""
    if "X" in archive:
        rows, law = archive.points(Rationals)
        covariances = Moments(*rows.moments(2)) if "W" in archive else None
        return Moments(*rows.moments(archive.degree)), covariances, law
    if archive.lift:
        return stated.of_lifted_table(archive, precision)
    moments, law = stated.of_table(archive) if "table" in archive else stated.of_product(archive)
    return moments, None, law


def _from_identity(covariances: Moments, dimension: int) -> tuple[Any, fmpq]:
    """How far each covariance may be from the identity's, as integers and their unit."""
    i, j = np.triu_indices(dimension)
    above, below = int(covariances.unit.p), int(covariances.unit.q)
    identity = (i == j).astype(object) * below
    errors = np.empty((dimension, dimension), dtype=object)
    errors[i, j] = abs(covariances.values * above - identity)
    if covariances.radii is not None:
        errors[i, j] += covariances.radii * above
    errors[j, i] = errors[i, j]
    return errors, fmpq(1, below)
