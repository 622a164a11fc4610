"""A polynomial in the bases that other programs take, with its largest error on an interval."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from flint import arb, arb_poly, ctx
from numpy.polynomial import chebyshev, polynomial
from numpy.typing import ArrayLike
from scipy import fft

from harness.functions import Function
from harness.numerics.search import around
from harness.parameters import Floats

if TYPE_CHECKING:
    from harness.polynomials.core import Polynomial

EXPORT_FORMAT = "carleman-coefficients"
EXPORT_VERSION = 1
MAX_EXPORTED_DEGREE = 1024

Basis = Literal["chebyshev", "monomial"]


@dataclass(frozen=True)
class Exported:
    """Σ c_k·x^k, or Σ c_k·T_k(t) where t maps the interval onto [-1, 1]. Lowest degree first."""

    basis: Basis
    interval: tuple[float, float]
    coefficients: Floats
    max_error: float | None = None
    """The largest |f - p| found on the interval, with these coefficients in double precision.
    For labels it is over the rows in the interval. None if f is not at hand."""
    max_error_at: float | None = None
    conversion_error: float = 0.0
    """The largest difference from the stored polynomial: what this basis loses to rounding."""

    def __call__(self, x: ArrayLike) -> Floats:
        points, (low, high) = np.asarray(x, dtype=float), self.interval
        if self.basis == "monomial":
            return polynomial.polyval(points, self.coefficients)
        return chebyshev.chebval((2 * points - low - high) / (high - low), self.coefficients)


def export(source: "Polynomial", basis: Basis, interval: Any, target: Any) -> Exported:
    if basis not in ("chebyshev", "monomial"):
        raise ValueError(f"basis must be 'chebyshev' or 'monomial', not {basis!r}")
    if source.degree > MAX_EXPORTED_DEGREE:
        raise ValueError(
            f"degree {source.degree} is above {MAX_EXPORTED_DEGREE}, the limit to export"
        )
    low, high = map(float, interval)
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"the interval must be finite, with low < high, not [{low:g}, {high:g}]")
    coefficients = _monomials(source) if basis == "monomial" else _chebyshev(source, low, high)
    if not np.all(np.isfinite(coefficients)):
        raise ValueError(
            f"the {basis} coefficients overflow; try a lower degree or a narrower interval"
        )
    bare = Exported(basis, (low, high), coefficients)
    angles = np.linspace(np.pi, 0, 4001 + 16 * source.degree)
    grid = np.clip((low + high) / 2 + (high - low) / 2 * np.cos(angles), low, high)
    with np.errstate(all="ignore"):
        conversion_error = float(np.max(np.abs(bare(grid) - source.profile(grid))))
        error, where = _largest_error(bare, target, grid)
    return Exported(basis, (low, high), coefficients, error, where, conversion_error)


def _monomials(source: "Polynomial") -> Floats:
    """In balls, as the change of basis cancels about as many digits as the degree."""
    bits = source.bits + 128 + 8 * source.degree
    for _ in range(4):
        with ctx.workprec(bits):
            y = arb_poly([-arb(source.shift) / source.unit, 1 / arb(source.unit)])
            in_x = source.in_powers_of_y()(y)
            balls = [in_x[k] for k in range(source.degree + 1)]
        if all(ball.rel_accuracy_bits() > 60 or ball.rad() < 1e-320 for ball in balls):
            break
        bits *= 2
    return np.array(balls, dtype=float)


def _chebyshev(source: "Polynomial", low: float, high: float) -> Floats:
    count = source.degree + 1
    nodes = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(count) + 0.5) / count)
    coefficients = fft.dct(source.profile(nodes)) / count
    coefficients[0] /= 2
    return coefficients


def _largest_error(exported: Exported, target: Any, grid: Floats) -> tuple[Any, Any]:
    low, high = exported.interval
    if target is None:
        return None, None
    if callable(target):
        if isinstance(target, Function):
            kinks = np.asarray(target.breakpoints(grid), dtype=float)[:1000]
            grid = np.unique(np.clip(np.r_[grid, around(kinks)], low, high))
        x, errors = _zoom(lambda x: np.abs(target(x) - exported(x)), grid)
    else:
        x, labels = (each[(low <= target[0]) & (target[0] <= high)] for each in target)
        errors = np.abs(labels - exported(x))
    if np.all(np.isnan(errors)):
        return None, None
    return float(np.nanmax(errors)), float(x[np.nanargmax(errors)])


def _zoom(error: Callable[[Floats], Floats], grid: Floats) -> tuple[Floats, Floats]:
    """Points ever closer to the highest peaks on the grid, and the error there."""
    values = np.nan_to_num(error(grid), nan=-1, posinf=np.inf)
    padded = np.r_[-np.inf, values, -np.inf]
    peaks = np.flatnonzero((values >= padded[:-2]) & (values >= padded[2:]))
    peaks = peaks[np.argsort(-values[peaks])[:64]]
    best, rows = grid[peaks], np.arange(peaks.size)
    low, high = grid.take(peaks - 1, mode="clip"), grid.take(peaks + 1, mode="clip")
    for _ in range(8):
        points = np.column_stack([best, np.linspace(low, high, 17).T])
        heights = np.nan_to_num(error(points.ravel()), nan=-1).reshape(points.shape)
        best, step = points[rows, heights.argmax(axis=1)], (high - low) / 16
        low, high = np.maximum(best - step, low), np.minimum(best + step, high)
    return best, error(best)
