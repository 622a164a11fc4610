"""Whether a stored polynomial moved, whatever its basis, and without its measure.

A residual does not see f's sign or an added constant, so the stored polynomials are compared too.
Their difference at 64 points in the measure's bulk, over the length of the basis there, is a
lower bound on their distance. Each may be r·√(2ε + ε²) from the best one, for a residual r with
the relative error ε, plus 1e-10 of its own length. A sandwich's polynomials need not be unique,
so a move by less than its width counts as not compared.
"""

import math
from pathlib import Path

import numpy as np

from harness.parameters import Floats
from harness.polynomials.polynomial import Polynomial
from harness.polynomials.storage import load_polynomial
from harness.regression.sides import Side
from harness.regression.values import Change
from harness.sweep.columns import File, Real

_ROUNDING = 1e-10
"""Of a polynomial's length. Its coefficients are sums of many terms, and so are its values."""
_POINTS = 64


def of_polynomial(
    column: File, distance: Real | None, files: tuple[Path, Path], sides: tuple[Side, Side]
) -> Change | None:
    name = column.name
    try:
        p, q = map(load_polynomial, files)
    except ValueError as error:
        return Change("worse", "polynomial", name, str(error))
    if p.is_nested and q.is_nested and not (p.is_complete or q.is_complete):
        degree = min(p.degree, q.degree)  # of the rows that both curves have
        p, q = p.truncated(degree), q.truncated(degree)
    length = math.hypot(*map(float, p.coefficients))
    allowed = _ROUNDING * length
    for polynomial, side in zip((p, q), sides, strict=True):
        unit = length if polynomial.is_relative else 1.0
        allowed += unit * _uncertainty(distance, side, polynomial.residual)
    moved = max(least_distance(p, q), least_distance(q, p))
    if moved <= allowed:
        return None
    if distance and not column.is_unique and moved <= sum(side.size(distance) for side in sides):
        return Change("uncompared", "polynomial", name, "Polynomials of which several are best")
    detail = f"{name} moved by at least {moved:.2g}; the errors allow {allowed:.2g}"
    return Change("worse", "polynomial", name, detail)


def _uncertainty(distance: Real | None, side: Side, residual: float | None) -> float:
    """How far from the best polynomial one may be whose distance r from f has the error e.

    By Pythagoras, that is √((r + e)² - r²) in L². Other norms get the same room. A distance
    that is only an estimate may be all error.
    """
    size = float(side.size(distance)) if distance else 0.0
    if distance is None or not size:
        return 0.0
    error = side.stated_error(distance)
    share = 1.0 if error is None else float(error) / size
    return (size if residual is None else residual) * math.sqrt(share * (2 + share))


def least_distance(p: Polynomial, q: Polynomial) -> float:
    """A lower bound on the length of p - q in p's basis: on ‖p - q‖ in L², if that is orthonormal.

    By Cauchy and Schwarz, |p(x) - q(x)| is at most that length times the length of the basis's
    values at x. So no point can overstate it, not even one where the measure has no mass. The
    points are spread over the measure's bulk. It is infinite if q takes other variables.

    >>> from harness.polynomials.line_basis import LineBasis
    >>> constant = LineBasis.monomial(0)
    >>> least_distance(Polynomial(constant, [1.0]), Polynomial(constant, [3.0]))
    2.0
    """
    points = _in_bulk(p)
    forms = points if p.direction is None else points @ np.asarray(p.direction)
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(p.basis(forms), axis=0)
        ours = p(points)
        try:
            theirs = q(points)
        except (ValueError, IndexError):
            return np.inf
        if np.shape(theirs) != np.shape(ours):
            return np.inf
        is_usable = np.isfinite(lengths) & np.isfinite(ours)
        shares = np.abs(ours - theirs)[is_usable] / lengths[is_usable]
    return float(np.nan_to_num(shares, nan=np.inf, posinf=np.inf).max(initial=0))


def _in_bulk(p: Polynomial) -> Floats:
    rng = np.random.default_rng(0)
    if not p.is_on_line:
        low, high = p.box()[0].T
        return rng.uniform(low, high, (_POINTS, low.size))
    (mean,), (deviation,) = p.basis.spread()
    along = mean + 2 * deviation * rng.uniform(-1, 1, _POINTS)
    if p.direction is None:
        return along
    u = np.asarray(p.direction)
    points = deviation * rng.uniform(-1, 1, (_POINTS, u.size))
    return points + np.outer(along - points @ u, u / (u @ u))
