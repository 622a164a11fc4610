"""f's remainder and a basis as Chebyshev series on panels, and as values at atoms.

A place is 2·i + v: the share v of the way through panel i, or an atom, numbered after the panels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from harness.parameters import Floats, Integers
from harness.polynomials import Polynomial
from harness.quadrature.chebyshev.rule import ORDER, TAIL, TO_INTEGRAL, distances
from harness.quadrature.mesh.panels import Panels

_TO_SLOPE = np.r_[chebyshev.chebder(np.eye(ORDER), scl=2), np.zeros((1, ORDER))]
_SAMPLES = (1 - np.cos(np.linspace(0, np.pi, 2 * ORDER - 1))) / 2
_AT_SAMPLES = chebyshev.chebvander(2 * _SAMPLES - 1, ORDER - 1)
_TAIL_TO_ERROR = 32.0
"""Coefficients that fall as slowly as a kink's, like 1/k², add up to about this many last ones."""
_ROUNDING = 2e-15
"""Of a series, over the size of its terms."""
_BRACKET_SLACK = 1e-11


@dataclass(frozen=True)
class FitBracket:
    """The optimum lies between two bounds, and the coefficients attain the upper one."""

    lower: float
    upper: float
    coefficients: Floats


@dataclass(frozen=True)
class ErrorTable:
    """The last axis has the remainder g, and then the basis φ. The error is e = g - φ·c."""

    series: Floats
    """By panel, coefficient and column."""
    atoms: Floats
    polynomial: Callable[[Floats, float], Polynomial]
    """From c and a tolerance, the polynomial whose weighted error is e."""
    noise: Floats
    """The error of g, for each panel and then each atom."""
    beyond: Floats
    """For each panel and atom, a multiple of e's size there that may be missing."""
    ranks: Floats
    """For each panel and atom: its place in the order of x, and the sign of dx/dv."""
    one: Floats
    """The c with φ·c = 1, if the weight is the inverse of a polynomial."""
    panels: Panels
    atom_points: Floats
    """Where the atoms lie: n by d."""
    taken_off: Callable[[], Floats]
    """Gives the c with φ·c = f - g, in units of 1. Only a sandwich needs it."""
    exponent: int = 0
    """Values are in units of 2^exponent."""
    weight_error: float = 0.0

    @property
    def size(self) -> int:
        """The number of polynomials in the basis."""
        return self.atoms.shape[1] - 1

    def grid(self, shares: Floats) -> Floats:
        """The places at these shares of every panel."""
        return (2.0 * np.arange(len(self.series))[:, None] + shares).ravel()

    @property
    def end_places(self) -> Floats:
        return self.grid(np.array([0.0, 1.0]))

    @property
    def atom_places(self) -> Floats:
        return 2.0 * (len(self.series) + np.arange(len(self.atoms), dtype=np.float64))

    def x(self, places: Floats, is_inset: bool = False) -> Floats:
        """Of places in the panels. An inset one stays on its side of a jump when it is rounded."""
        panels, shares = self.panels.take(_items(places)), (places % 2)[:, None]
        t, _ = distances(panels, False, shares) if is_inset else panels.distances(shares)
        return panels.x(t)[:, 0]

    @cached_property
    def ends(self) -> Floats:
        """The least and the largest x of each panel."""
        return np.sort(self.x(self.end_places).reshape(-1, 2))

    def places(self, panels: Integers, x: Floats) -> Floats:
        """Of points, each in a given panel."""
        return 2.0 * panels + self.panels.take(panels).shares(x[:, None])[:, 0]

    def rows(self, places: Floats) -> Floats:
        """[g, φ] at some places."""
        rows, in_panel = np.empty((places.size, self.size + 1)), places < 2 * len(self.series)
        rows[in_panel] = _rows(self.series, places[in_panel])
        rows[~in_panel] = self.atoms[_items(places[~in_panel]) - len(self.series)]
        return rows

    @cached_property
    def _integrals(self) -> Floats:
        return TO_INTEGRAL @ self.series

    def integrals(self, places: Floats, coefficients: Floats | None = None) -> Floats:
        """[g, φ], or else e, integrated from the start of each place's panel."""
        if coefficients is None:
            return _rows(self._integrals, places)
        return _values(self._integrals @ np.r_[1, -coefficients], places)

    def slopes(self, places: Floats, coefficients: Floats) -> Floats:
        """de/dv, at places in the panels."""
        return _values(self.series @ np.r_[1, -coefficients] @ _TO_SLOPE.T, places)

    def extrema(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """In the order of x, every place at which e can have an extremum, and e there."""
        combination = np.r_[1, -coefficients]
        series = self.series @ combination
        inside = np.r_[self.end_places, self._turns(series)]
        places = np.r_[inside, self.atom_places]
        values = np.r_[_values(series, inside), self.atoms @ combination]
        rank, direction = self.ranks[_items(places)].T
        order = np.argsort(rank + direction * (places % 2) / 4, kind="stable")
        return places[order], values[order]

    def zeros(self, coefficients: Floats) -> Floats:
        """Where e changes sign within the panels. Its turns part two zeros that lie close."""
        series = self.series @ np.r_[1, -coefficients]
        turns = self._turns(series)
        places = np.r_[self.grid(_SAMPLES), turns]
        values = np.r_[(series @ _AT_SAMPLES.T).ravel(), _values(series, turns)]
        order = np.argsort(places)
        return _zeros(series, places[order], values[order])

    def _turns(self, series: Floats) -> Floats:
        slopes = series @ _TO_SLOPE.T
        return _zeros(slopes, self.grid(_SAMPLES), (slopes @ _AT_SAMPLES.T).ravel())

    def errors(self, coefficients: Floats) -> Floats:
        """For each panel and atom, how far the table's e may be from the true one."""
        combination = np.r_[1, -coefficients]
        series = np.abs(self.series @ combination)
        sizes = np.r_[series.sum(axis=1), np.abs(self.atoms @ combination)]
        terms = np.r_[
            self._magnitudes @ np.abs(combination), np.abs(self.atoms) @ np.abs(combination)
        ]
        tails = np.r_[series[:, -TAIL:].max(axis=1), np.zeros(len(self.atoms))]
        return self.noise + self.beyond * sizes + _TAIL_TO_ERROR * tails + _ROUNDING * terms

    @cached_property
    def _magnitudes(self) -> Floats:
        return np.abs(self.series).max(axis=1)


def _items(places: Floats) -> Integers:
    return (places // 2).astype(np.int64)


def _chebyshev(places: Floats, count: int) -> Floats:
    return np.cos(np.arccos(2 * (places % 2) - 1)[:, None] * np.arange(count))


def _values(series: Floats, places: Floats) -> Floats:
    return np.asarray(np.vecdot(series[_items(places)], _chebyshev(places, series.shape[1])))


def _rows(series: Floats, places: Floats) -> Floats:
    rows, items = np.empty((places.size, series.shape[2])), _items(places)
    order, basis = np.argsort(items, kind="stable"), _chebyshev(places, series.shape[1])
    for in_panel in (
        np.split(order, np.flatnonzero(np.diff(items[order])) + 1) if order.size else ()
    ):
        rows[in_panel] = basis[in_panel] @ series[items[in_panel[0]]]
    return rows


def _zeros(series: Floats, places: Floats, values: Floats) -> Floats:
    """Newton's method between neighbouring places at which the sign changes."""
    at = np.flatnonzero(((values[1:] > 0) != (values[:-1] > 0)) & (np.diff(places) < 0.5))
    low, high = places[at], places[at + 1]
    zeros = np.minimum(low + (high - low) * (values[at] / (values[at] - values[at + 1])), high)
    at_zeros = series[_items(low)]
    slopes = at_zeros @ _TO_SLOPE.T
    for _ in range(4):
        basis = _chebyshev(zeros, ORDER)
        value = np.vecdot(at_zeros, basis)
        is_before = (value > 0) == (values[at] > 0)
        low, high = np.where(is_before, zeros, low), np.where(is_before, high, zeros)
        better = zeros - value / np.vecdot(slopes, basis)
        is_inside = np.abs(better - np.clip(better, low, high)) < _BRACKET_SLACK
        zeros = np.where(is_inside, np.clip(better, low, high), (low + high) / 2)
    return zeros
