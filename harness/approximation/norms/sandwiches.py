"""The narrowest pair of polynomials around f: two one-sided programs.

With K(x) = Σ p_k(x)² over μ's orthonormal polynomials up to half the degree, a polynomial q ≥ 0
has q ≤ K·E q. So constraints are weighted by 1/K, which brings the whole line, infinity included,
to one scale; and adding δ·K repairs a violation of δ everywhere, at the price δ·E K.
"""

from collections.abc import Callable
from math import inf, log

import numpy as np
from scipy import linalg

from harness.approximation.norms.lagrange import Lagrange, leja_points
from harness.approximation.norms.one_sided import TARGET_GAP, OneSided, narrow
from harness.approximation.norms.table import ErrorTable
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


def narrowest(
    table: ErrorTable, means: Floats, reach: float
) -> tuple[float, float, list[Polynomial]]:
    """Two bounds on the width, and the lower and the upper polynomial."""
    programs = [OneSided(table, [sign], reach, means) for sign in (-1, 1)]
    narrow(programs)
    price, width = float(means @ table.one), sum(each.best.upper for each in programs)
    least, most, sides = 0.0, 0.0, []
    for program in programs:
        best = program.best
        # The margin covers the table's error and the rounding of the stored coefficients.
        margin = float(table.errors(best.coefficients).max()) + TARGET_GAP * width / price
        error = price * margin + table.weight_error * (np.abs(best.coefficients) @ np.abs(means))
        least, most = least + best.lower - error, most + best.upper + error
        moved = best.coefficients + program.signs[0] * margin * table.one
        sides.append(table.polynomial(moved, margin / 16))
    return least, most, sides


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
