"""The check of a spectral proof: that one matrix has no eigenvalue above a level λ.

Let m = 2k. Take a symmetric S with ‖S‖ ≤ 1, a number ρ > 0, and a number t ≥ 0 for each point y.
Let H_l(y) be the Hermite tensor of order l for the covariance t·S, so that H_2(y) = yy' - t·S. Then

    ⟨u,y⟩^k = Σ_j C(k,2j)·(2j-1)!!·(t·u'Su)^j·⟨H_l(y), u^⊗l⟩,    with l = k - 2j.

That is ⟨Φ(y), Ψ(u)⟩, where Φ(y) has the parts √(k!/l!)·(t/√ρ)^j·H_l(y). Since ‖u‖⁴ - (u'Su)² is a
sum of squares, so is C·‖u‖^m - ‖Ψ(u)‖², with C = Σ_j C(k,2j)·C(2j,j)·(ρ/4)^j. So if E Φ(Y)Φ(Y)' has
no eigenvalue above λ, then λ·C is a bound with a Sum-of-Squares proof. Without S, Φ(y) is y^⊗k and
C is 1.

That matrix has the same top eigenvalue as that of the ⟨Φ(y), Φ(y')⟩/n. The smaller one is formed.
The points at hand are within some e of the true ones, which adds e to the bound's m-th root.

Before Cholesky's method, the check subtracts the most that rounding could have done, in centring,
whitening, lifting, forming and factoring. Those bounds hold for IEEE doubles in any order of
summation. They assume that BLAS multiplies matrices in the usual way, and not by Strassen's
method.
"""

from typing import Any

import numpy as np
from flint import fmpq

from .archive import MAX_COLUMNS, Archive, exact, require, whiteness
from .features import LARGEST, SHIFTS, UNDERFLOW, Features
from .rounding import Balls, growth, is_below, lengths

MAX_SIDE = 20_480
MAX_CORRECTED_DEGREE = 16
MAX_WHITENING_ERROR = 1e-2

_MAX_EXPONENT = 1100
_ROOT_ROUNDINGS = 1000
"""The room in a guess at an m-th root, which is then checked exactly."""


@np.errstate(all="ignore")  # whatever overflows fails a comparison
def check(archive: Archive) -> str:
    require("X" in archive, "a spectral proof needs points")
    degree, half = archive.degree, archive.degree // 2
    rows, law = archive.points(Balls)
    require(np.isfinite(rows.values).all() and np.isfinite(rows.radii).all(), "its points overflow")
    distortion = fmpq(0)
    if "W" in archive:
        error = rows.distortion()
        require(error < 1, "its W does not whiten its points")
        if archive.lift:
            distortion = exact(error)
        else:
            law += whiteness(exact(error), MAX_WHITENING_ERROR)

    exponent = int(archive.array("exponent", "i"))
    require(abs(exponent) <= _MAX_EXPONENT, "exponent is out of range")
    rows, unit = rows.scaled(-exponent), fmpq(2) ** (exponent * degree)
    radius = lengths(rows.radii).max()
    require(max(radius, lengths(rows.values).max()) <= LARGEST, "its scaled points are too long")

    attained = _attained(rows, archive.witness, degree) * unit
    is_reached = archive.lower <= 0 or attained >= exact(archive.lower) * (1 + distortion) ** half
    require(is_reached, f"its witness does not reach {archive.lower!r}")

    features, count = _features(archive, rows.values), len(rows.values)
    require(min(count, features.size) <= MAX_SIDE, f"its matrix has over {MAX_SIDE:,} rows")
    level = float(archive.array("level", "f"))
    require(UNDERFLOW < level < 1 / UNDERFLOW, "level is out of range")
    proved = exact(level) * features.constant()
    root = exact(float(proved) ** (1 / degree) * (1 + growth(_ROOT_ROUNDINGS)))
    claimed = exact(archive.bound) * (1 - distortion) ** half
    failure = f"its eigenvalue does not prove the bound {archive.bound!r}"
    require(root**degree >= proved and claimed >= (root + exact(radius)) ** degree * unit, failure)
    matrix = features.kernel() if count <= features.size else features.second_moments()
    require(is_below(matrix, level, features.rounding()), failure)
    return archive.statement(law, "floating point, with a rigorous bound on its rounding")


def _features(archive: Archive, points: Any) -> Features:
    count, dimension = points.shape
    if "S" not in archive:
        return Features(points, archive.degree // 2)
    require(archive.degree <= MAX_CORRECTED_DEGREE, "S is not taken at this degree")
    require(dimension <= MAX_COLUMNS, "S has too many rows")
    shape = archive.array("S", "f", dimension, dimension)
    require((shape == shape.T).all(), "S is not symmetric")
    require(is_below(shape.copy(), 1.0) and is_below(-shape, 1.0), "S has a norm above 1")
    scales, shift = archive.array("t", "f", count), float(archive.array("rho", "f"))
    require(scales.min() >= 0 and scales.max() <= LARGEST, "t is out of range")
    require(SHIFTS[0] <= shift <= SHIFTS[1], "rho is out of range")
    return Features(points, archive.degree // 2, shape, scales, shift)


def _attained(rows: Balls, witness: Any, degree: int) -> fmpq:
    """No more than the true rows' moment along the witness."""
    witness = np.ldexp(witness, -np.frexp(np.abs(witness).max())[1])
    along = rows.times(witness[None] / lengths(witness) * (1 - growth(4)))  # no longer than 1
    least = np.maximum(np.abs(along.values) - along.radii, 0)
    powers = np.ones_like(least)
    for _ in range(degree):
        powers *= least
    return exact(powers.mean()) * (1 - exact(growth(2 * degree + len(least)))) - exact(UNDERFLOW)
