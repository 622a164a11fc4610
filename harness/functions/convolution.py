"""A bounded function of one variable, convolved with a Gaussian by quadrature.

The line is cut into cells of width σ. On one cell the Gaussian is a polynomial of degree 15 to
rounding, so the base enters through 16 weights, which adaptive quadrature finds.
"""

from functools import cached_property
from itertools import pairwise
from math import inf, pi, sqrt

import numpy as np
from numpy.polynomial import chebyshev, legendre

from harness.formulas.ranges import OutsideDomainError, value_range
from harness.functions.base import Function
from harness.numerics.arrays import EPSILON
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Integers

_SAMPLES = 1e-3 * np.sinh(np.linspace(-35, 35, 7001))
_PROVED_PIECES = np.r_[-inf, _SAMPLES[::20], inf]
_FAR, _NEAR = 1e8, 1e-9
_GROWTH = 1.1
"""An unbounded function has grown by this much beyond `_FAR`, or within `_NEAR` of a pole."""

_REACH = 9
"""In cells: the Gaussian's mass beyond is 1e-19."""
_ORDER = 16
_GAUSS_NODES, _GAUSS_WEIGHTS = legendre.leggauss(_ORDER)
_TO_WEIGHTS = (
    legendre.legvander(_GAUSS_NODES, _ORDER - 1).T
    * (np.arange(_ORDER) + 0.5)[:, None]
    * _GAUSS_WEIGHTS
)
"""From a cell's integrals of Legendre's polynomials to the weights at its Gauss nodes."""

# Chebyshev points reach a panel's ends, so that no jump or peak can hide outside them.
_POINTS = 40
_LOBATTO = chebyshev.chebpts2(_POINTS)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_LOBATTO, _POINTS - 1))
_CLENSHAW_CURTIS = chebyshev.chebval(1, chebyshev.chebint(_TO_COEFFICIENTS, lbnd=-1)) / 2
_TAIL = _TO_COEFFICIENTS[_POINTS - _ORDER :].T
_PANEL_ERROR = 2e-15
_NOISE = 1e-14
"""What all panels leave of a value. Both are shares of the base's size."""
_CELLS_AT_ONCE = 2048
_MAX_PANELS = 2**17
_GUIDED_SCAN, _FINEST_SCAN = 8, 4096
"""Points in each cell."""
_SCAN = 2**21
"""Points in all of the cells that are done at once."""


class Convolved(Function):
    """E base(x + sigma·Z) for a standard normal Z."""

    base: Function
    sigma: float

    @property
    def knows_breakpoints(self) -> bool:  # type: ignore[override]
        return self.base.knows_breakpoints

    @cached_property
    def _size(self) -> float:
        return largest_value(self.base)

    @cached_property
    def _half_range(self) -> float:
        return _proved_half_range(self.base)

    def noise(self) -> float:
        return _NOISE * self._size

    def breakpoints(self, grid: Floats) -> Floats:
        """One for each cell in which the base has any."""
        found = np.asarray(self.base.breakpoints(grid), dtype=float)
        return found[np.unique(np.floor(found / self.sigma), return_index=True)[1]]

    def smoothing(self) -> float | None:
        return self.sigma if self._half_range < inf else None

    def smoothed_height(self) -> float:
        return self._half_range

    def derivative_bound(self) -> tuple[int, float] | None:
        slope = self._half_range * sqrt(2 / pi) / self.sigma
        return (1, slope) if slope < inf else None

    def __call__(self, x: Floats) -> Floats:
        y = np.ravel(x) / self.sigma
        # Further out, doubles lie more than a cell apart.
        is_near, values = np.abs(y) < 1 / (4 * EPSILON), np.empty(y.size)
        values[~is_near] = self.base(np.ravel(x)[~is_near])
        values[is_near] = self._in_cells(y[is_near])
        return values.reshape(np.shape(x))

    def _in_cells(self, y: Floats) -> Floats:
        own, offsets = np.floor(y), np.arange(-_REACH, _REACH + 1)
        cells = np.unique(np.add.outer(np.unique(own), offsets))
        blocks = np.array_split(cells, 1 + cells.size // _CELLS_AT_ONCE) if y.size else ()
        weights = np.vstack([np.empty((0, _ORDER)), *map(self._weights, blocks)])
        index, total = np.searchsorted(cells, own), np.zeros(y.size)
        for offset in offsets:
            z = (y - own)[:, None] - (offset + (1 + _GAUSS_NODES) / 2)
            total += np.einsum("ij,ij->i", np.exp(-z * z / 2), weights[index + offset])
        return total / sqrt(2 * pi)

    def _weights(self, cells: Floats) -> Floats:
        """By cell and Gauss node. A panel is its cell's index, and its ends as shares of it."""
        index, low, high = self._first_panels(cells)
        integrals = np.zeros((cells.size, _ORDER))
        while index.size:
            if index.size > _MAX_PANELS:
                raise OutOfReachError("the base varies too fast to be smoothed")
            lengths, grain = high - low, 4 * EPSILON * (np.abs(cells[index]) + 1)
            shares = low[:, None] + lengths[:, None] * (1 + _LOBATTO) / 2
            inset = np.minimum(grain, lengths / 4)
            inside = np.clip(shares, (low + inset)[:, None], (high - inset)[:, None])
            values = self.base(self.sigma * (cells[index, None] + inside))
            errors = np.abs(values @ _TAIL).max(axis=1) * lengths
            rough = errors > _PANEL_ERROR * self._size + grain * np.ptp(values, axis=1)
            weighted = (values * _CLENSHAW_CURTIS * lengths[:, None])[~rough]
            polynomials = legendre.legvander(2 * shares[~rough] - 1, _ORDER - 1)
            np.add.at(integrals, index[~rough], np.einsum("ij,ijk->ik", weighted, polynomials))
            middle = (low + high)[rough] / 2
            index = np.tile(index[rough], 2)
            low, high = np.r_[low[rough], middle], np.r_[middle, high[rough]]
        return integrals @ _TO_WEIGHTS

    def _first_panels(self, cells: Floats) -> tuple[Integers, Floats, Floats]:
        # A formula leads to its own narrow features. Any other base has to be scanned for them.
        count = _GUIDED_SCAN if self.base.has_enclosure else min(_SCAN // cells.size, _FINEST_SCAN)
        grid = np.unique(np.add.outer(cells, np.arange(count + 1) / count))
        kinks = np.asarray(self.base.breakpoints(self.sigma * grid), dtype=float) / self.sigma
        kinks = kinks[np.isin(np.floor(kinks), cells)]
        starts = np.union1d(cells, kinks)
        index = np.searchsorted(cells, starts, "right") - 1
        return index, starts - cells[index], np.minimum(np.r_[starts[1:], inf] - cells[index], 1)


def largest_value(base: Function) -> float:
    """The largest |base| that a search finds. One that it shows to be unbounded is refused."""
    with np.errstate(all="ignore"):
        kinks = np.asarray(base.breakpoints(_SAMPLES[np.abs(_SAMPLES) < 1e4]), dtype=float)

        def beside(distance: float) -> Floats:
            return np.add.outer(kinks, [-distance, distance]).ravel()

        usual = np.r_[
            _SAMPLES[(np.abs(_SAMPLES) < _FAR) & (np.abs(_SAMPLES) > _NEAR)], beside(_NEAR)
        ]
        points = np.r_[usual, _SAMPLES[np.abs(_SAMPLES) >= _FAR], beside(_NEAR / 1000)]
        sizes = np.abs(base(points))
    worst = int(np.argmax(np.where(np.isnan(sizes), inf, sizes)))
    is_level = sizes[worst] <= _GROWTH * sizes[: usual.size].max() < inf
    if not (is_level or (np.isfinite(sizes).all() and _proved_half_range(base) < inf)):
        raise ValueError(
            f"the base must be bounded on the whole line, but at x = {points[worst]:.3g} its size "
            f"is {sizes[worst]:.3g}"
        )
    return float(sizes[worst])


def _proved_half_range(base: Function) -> float:
    tree = base.formula_tree()
    if tree is None:
        return inf
    try:
        with np.errstate(all="ignore"):
            ends = np.array([value_range(tree, *piece) for piece in pairwise(_PROVED_PIECES)])
    except OutsideDomainError:
        return inf
    return float(np.ptp(ends)) / 2 if np.isfinite(ends).all() else inf
