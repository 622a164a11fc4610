"""The narrowest pair of polynomials around f: two one-sided programs.

With K(x) = Σ p_k(x)² over μ's orthonormal polynomials up to half the degree, a polynomial q ≥ 0
has q ≤ K·E q. So constraints are weighted by 1/K, which brings the whole line, infinity included,
to one scale; and adding δ·K repairs a violation of δ everywhere, at the price δ·E K.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, log

import numpy as np
from scipy import linalg

from harness.approximation.estimates import ERROR_FLOOR
from harness.approximation.norms.extremal_laws import SandwichTable
from harness.approximation.norms.lagrange import Lagrange, leja_points
from harness.approximation.norms.one_sided import TARGET_GAP, OneSided, narrow
from harness.functions import Function
from harness.numerics.arrays import HUGE
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.numerics.search import HORIZON
from harness.parameters import Floats
from harness.polynomials import Polynomial
from harness.quadrature.chebyshev.rule import Points

_MANY_PROBES = 100
_LOG_DRIFT, _EARLY_LOG_DRIFT = 1e-3, 3
"""How far a bounded ratio may still rise: after many probes, and after few."""
_TO_HORIZON = 2.0**50
"""This far beyond the zeros of K, p/K has reached its limit to rounding."""
_SAME_RATIO = 1e-9


@dataclass(frozen=True)
class Side:
    """The best polynomial below f, or above it."""

    polynomial: Polynomial
    mean: float
    """Its own, rounded outwards."""
    dual: tuple[Floats, Floats]
    """As `OneSided` has it."""


@dataclass(frozen=True)
class Narrowest:
    least: float
    most: float
    """Bounds on the width, in the table's units."""
    sides: list[Side]
    """The lower and the upper one."""
    mean_error: float
    """Of the part that the two means share, which the width does not show."""


def narrowest(posed: SandwichTable) -> Narrowest:
    table, means = posed.table, posed.means
    programs = [OneSided(table, [sign], posed.reach, means) for sign in (-1, 1)]
    narrow(programs)
    price, width = float(means @ table.one), sum(each.best.upper for each in programs)
    taken_off = table.taken_off()
    shared = float(taken_off @ means)
    shared_error = (table.weight_error + ERROR_FLOOR) * float(np.abs(taken_off) @ np.abs(means))
    least, most, sides = 0.0, 0.0, []
    for program in programs:
        best, sign = program.best, program.signs[0]
        # The margin covers the table's error and the rounding of the stored coefficients.
        margin = float(table.errors(best.coefficients).max()) + TARGET_GAP * width / price
        error = price * margin + table.weight_error * (np.abs(best.coefficients) @ np.abs(means))
        least, most = least + best.lower - error, most + best.upper + error
        polynomial = table.polynomial(best.coefficients + sign * margin * table.one, margin / 16)
        beyond = float(np.ldexp(best.upper + error, np.int64(table.exponent))) + shared_error
        sides.append(Side(polynomial, shared + sign * beyond, program.dual))
    return Narrowest(least, most, sides, 2 * shared_error)


def christoffel_weight(
    rule: Points, degree: int, low: float, high: float, function: Function, asked: int
) -> tuple[Callable[[Points], Floats], tuple[float, float], float]:
    """log 1/K, the interval that holds the rule, and how far an unbounded support is followed.

    On a half-line an odd degree gives K a linear factor too, so that it grows as p can.
    """
    roots = rule._replace(log_weight=rule.log_weight / 2)
    chosen, log_products = leja_points(roots, degree // 2 + 1)
    basis = Lagrange(roots.take(chosen), log_products)
    whitening = linalg.inv(np.linalg.qr(basis(roots), mode="r"))
    end = (low if high == inf else high) if degree % 2 and high - low == inf else None

    def log_christoffel(points: Points) -> Floats:
        mantissas, exponents = basis.factors(points._replace(log_weight=np.zeros(points.size)))
        top = exponents.max(axis=1)
        squares = np.square(np.ldexp(mantissas, exponents - top[:, None]) @ whitening).sum(axis=1)
        return np.asarray(np.log(squares) + 2 * log(2) * top)

    shares = np.exp(rule.log_weight + log_christoffel(rule))
    mean = np.average(np.abs(rule.x - (end or 0.0)), weights=shares)

    def log_weight(points: Points) -> Floats:
        linear = 0 if end is None else np.log1p(np.abs(points.base - end + points.offset) / mean)
        return -log_christoffel(points) - linear

    nodes = rule.x[leja_points(rule, degree + 2)[0]]
    spread = float(np.ptp(nodes))
    for side in np.array([-1, 1])[np.isinf([low, high])]:
        _check_growth(function, log_weight, nodes[0], side * spread, asked, degree)
    window = nodes.min() - 4 * spread, nodes.max() + 4 * spread
    return log_weight, window, min(_TO_HORIZON * spread, HUGE)


def _check_growth(
    function: Function,
    log_weight: Callable[[Points], Floats],
    centre: float,
    step: float,
    asked: int,
    degree: int,
) -> None:
    """|f|/K must not grow toward infinity, as far as doubles can follow f."""
    offsets = step * np.exp2(np.arange(0, np.log2(HORIZON), 1 / 4))
    points = Points.at(centre, offsets[np.abs(offsets) < HUGE])
    logs = function.log_abs(points.x) + log_weight(points)
    logs = logs[: np.argmin(np.r_[logs < inf, False])]
    half = logs.size // 2
    # A ratio that converges has settled long before the second half, unless f overflows early.
    allowed = _LOG_DRIFT if half > _MANY_PROBES else _EARLY_LOG_DRIFT
    if half < 8 or not logs[-8:].max() > logs[: half + 8].max() + allowed:
        return
    if asked > degree:
        x = centre + np.array([-1, 1]) * abs(step) * 2.0 ** (500 // asked)
        ratios = (
            function.signs(x) * np.sign(x) * np.exp(function.log_abs(x) - asked * np.log(abs(x)))
        )
        if ratios[0] and np.isclose(ratios[0], ratios[1], rtol=_SAME_RATIO, atol=0):
            raise OutOfReachError(
                f"f grows like x^{asked}; subtract that term, or use an even degree"
            )
    raise UndefinedError(
        f"f grows too fast toward {'-' if step < 0 else ''}∞ to lie between two polynomials of "
        f"degree {asked}; raise the degree, or bound the support"
    )
