"""The master bounds on r_D, from an envelope E and the spectral weight W of f.

    B1:  ∫ E·W
    B2:  ∫ E·W up to Ω, plus √(πρ·∫ W² beyond Ω), if the density is at most ρ
    B0:  E(Ω)·∫ W up to Ω, plus ∫ W beyond Ω

B0 is the form of Theorems 4.5 and 4.7, and B1 is the same proof without the cut. B2 is not in the
paper: it treats the high frequencies by Plancherel's identity.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import inf, log, pi

import numpy as np

from harness.bounds.constants.laws import Constants
from harness.bounds.envelopes import Least
from harness.bounds.errors import HypothesisError
from harness.bounds.forms.integrals import UpperSum
from harness.functions.spectra import Band, Spectrum
from harness.numerics.arrays import HUGE
from harness.parameters import Floats

TOLERANCE = 0.01
"""The share by which an integral's upper sum may exceed its lower. Two thirds of it are excess."""

_ROUGH = 0.05
_PILOTS = 10
_PILOTED_NODES = 48
_FAR_LEFT = np.array([-24.0, -16, -8, -4, -2])
_AROUND_CUT = np.r_[_FAR_LEFT, -1, -0.7, np.linspace(-0.45, 0.45, 31)]
_BELOW_ROUNDING = 1e-13
"""Nodes are rounded to 12 decimals. This is less than that moves them, and the next is more."""
_ABOVE_ROUNDING = 1e-11


@dataclass(frozen=True)
class Bound:
    """For each N, a bound's logarithm, and the log ξ at which its envelope matters most."""

    logs: Floats
    where: Floats

    def __add__(self, other: "Bound") -> "Bound":
        where = np.where(self.logs >= other.logs, self.where, other.where)
        return Bound(np.logaddexp(self.logs, other.logs), where)

    @classmethod
    def least(cls, logs: Floats, where: Floats) -> "Bound":
        """In each row."""
        logs = np.where(np.isnan(logs), inf, logs).reshape(len(logs), -1)
        best = np.arange(len(logs)), logs.argmin(axis=1)
        return cls(logs[best], where.reshape(logs.shape)[best])


def turning_points(envelope: Least, law: Constants, n: Floats) -> Floats:
    """For each N, about the log ξ at which E reaches 1/2."""
    unit = -law.log_norms[min(law.order, 1)]
    centre = np.full(n.shape, unit + 8)
    for step in (8.0, 1.0, 1 / 8):
        grid = centre + step * np.arange(-4, 5)
        below = np.count_nonzero(envelope(n, grid) < -log(2), axis=1, keepdims=True)
        centre = grid[:, :1] + step * (np.clip(below, 1, 8) - 0.5)
    return centre


def first_nodes(band: Band, turns: Floats) -> Floats:
    """For each N, values of log ξ that span the scales of both E and W."""
    scale = log(band.rate) if band.limit < inf else -log(band.rate)
    of_band = turns if band.decay == "power" else np.full(turns.shape, scale)
    low, high = np.minimum(turns, of_band), np.maximum(turns, of_band)
    if band.limit < inf:
        return np.hstack([low + _FAR_LEFT, of_band + (low - 1 - of_band) * np.linspace(1, 0, 14)])
    inner = low - 1 + (high - low + 2) * np.linspace(0, 1, 11)
    return np.hstack([low + _FAR_LEFT, inner, high + np.array([2, 4, 8, 10])])


class BandIntegral:
    """∫ E^power·W for one band of the law's Z, by cells, for each N."""

    def __init__(
        self,
        band: Band,
        envelope: Least,
        n: Floats,
        nodes: Floats,
        cutoff: float | None = None,
        power: int = 1,
        tolerance: float = TOLERANCE,
    ) -> None:
        self.band, self.cutoff = band, cutoff
        if cutoff is not None and cutoff < band.limit:
            # A node of its own, in place of the nearest.
            nodes[np.arange(len(n)), np.abs(nodes - log(cutoff)).argmin(axis=1)] = log(cutoff)

        def integrand(n: Floats) -> Callable[[Floats], Floats]:
            return lambda u: power * envelope(n, u) + self._log_weight(u) + u

        if len(n) > 4 * _PILOTS and band.decay in ("gaussian", "exponential"):
            # The peak moves smoothly with N, so a few rows show where all want their nodes.
            pilots = np.unique(np.rint(len(n) ** np.linspace(0, 1, _PILOTS))).astype(int) - 1
            pilot = UpperSum.refined(integrand(n[pilots]), nodes[pilots], _ROUGH)
            # A ripple counts by its peak in each cell, so it needs narrower ones.
            count = _PILOTED_NODES * (2 if band.ripple else 1)
            best, log_n = pilot.best_nodes(nodes[pilots], count), np.log(n[:, 0])
            nodes = np.column_stack([np.interp(log_n, log_n[pilots], column) for column in best.T])
        elif band.ripple or cutoff is not None:
            tolerance /= 4 if cutoff is None else 32  # what lies below Ω may be a small share
        self.sum = UpperSum.refined(integrand(n), nodes, tolerance)
        self.cells = self._finished(self.sum)

    def _log_weight(self, u: Floats) -> Floats:
        return self.band.log_weight(np.exp(u))

    def _finished(self, total: UpperSum, power: int = 1) -> Floats:
        cells = total.cells()
        if self.band.limit < inf:
            cells[:, -1] = -inf
        if self.band.ripple:
            cells[:, 1:-1] += power * np.log(_ripple_peaks(self.band.ripple * np.exp(total.nodes)))
        return cells

    def _weight_cells(self, power: int) -> Floats:
        u = self.sum.nodes
        values = np.maximum(power * self._log_weight(u) + u, -HUGE)
        return self._finished(UpperSum(u, values), power)

    @cached_property
    def _peaks(self) -> Floats:
        """Where the integrand peaks below the envelope's cap at 1."""
        u, values = self.sum.nodes, self.sum.values
        uncapped = values < self._log_weight(u) + u - 0.01
        return u[np.arange(len(u)), np.where(uncapped, values, -inf).argmax(axis=1)]

    def b1(self) -> Bound:
        top = self.cells.max(axis=1)
        total = np.exp(np.maximum(self.cells - top[:, None], -60)).sum(axis=1)
        return Bound(np.where(np.isinf(top), top, top + np.log(total)), self._peaks)

    def b2(self, largest_density: float) -> Bound:
        high = (log(pi * largest_density) + _beyond(self._weight_cells(2))) / 2
        u, logs = self.sum.nodes, np.logaddexp(_up_to(self.cells)[:, :-1], high)
        if self.cutoff is not None:
            logs = np.where(u == log(min(self.cutoff, self.band.limit)), logs, inf)
        return Bound.least(logs, u)


def b1_over_ball(density: Band, envelope: Least, n: Floats, turns: Floats) -> Bound:
    """√∫ E²·S, which by Cauchy–Schwarz is the largest B1 of any W with ∫ W²/S ≤ 1."""
    square = BandIntegral(density, envelope, n, first_nodes(density, turns), power=2).b1()
    return Bound(square.logs / 2, square.where)


def b1_and_b2(
    spectrum: Spectrum,
    envelope: Least,
    n: Floats,
    turns: Floats,
    largest_density: float | None = None,
    cutoff: float | None = None,
) -> tuple[Bound, Bound]:
    """Each term of W is a function of its own, so B2 cuts each where it is best to.

    Without a largest density, the second is B1 again.
    """
    first = second = _lines(spectrum, envelope, n)
    for band in spectrum.bands:
        # For a jump B1 is infinite, and this integral serves only to find B2's Ω roughly.
        is_jump = band.decay == "power" and band.rate <= 1 and cutoff is None
        if is_jump and largest_density is None:
            return (Bound(np.full(len(n), inf), turns[:, 0]),) * 2
        tolerance = _ROUGH if is_jump else TOLERANCE
        integral = BandIntegral(band, envelope, n, first_nodes(band, turns), cutoff, 1, tolerance)
        whole = cut = integral.b1()
        if largest_density is not None:
            cut = integral.b2(largest_density)
            if band.decay == "power" and cutoff is None:
                # Here B2 is the bound that counts, so its Ω gets a closer look.
                nodes = cut.where[:, None] + _AROUND_CUT
                cut = BandIntegral(band, envelope, n, nodes).b2(largest_density)
            cut = Bound(cut.logs, np.minimum(cut.where, whole.where))
        if cutoff is None:
            cut = Bound.least(np.c_[whole.logs, cut.logs], np.c_[whole.where, cut.where])
        first, second = first + whole, second + cut
    return first, second


def b0(spectrum: Spectrum, envelope: Least, n: Floats, cutoff: float | None) -> Bound:
    """At the given Ω, or at the best of a grid."""
    edges = [*(line for line, _ in spectrum.lines), *(band.limit for band in spectrum.bands)]
    scales = [log(edge) for edge in edges if edge < inf]
    u = np.array([log(cutoff)] if cutoff else [*scales, *np.arange(-12, 24, 1 / 256)])
    below, above = np.full(u.size, -inf), np.full(u.size, -inf)
    for frequency, mass in spectrum.lines:
        below = np.logaddexp(below, np.where(log(frequency) <= u, log(mass), -inf))
        above = np.logaddexp(above, np.where(log(frequency) <= u, -inf, log(mass)))
    for band in spectrum.bands:
        clipped = np.minimum(u, log(band.limit))
        nodes = np.unique(np.r_[clipped, clipped.min() + np.arange(-24, 48, 1 / 256)].round(12))
        nodes = nodes[nodes <= round(log(band.limit), 12) + _BELOW_ROUNDING]
        values = np.maximum(band.log_weight(np.exp(nodes)) + nodes, -HUGE)
        cells = UpperSum(nodes[None], values[None]).cells()
        if band.limit < inf:
            cells[:, -1] = -inf
        if cells.max() == inf:
            raise HypothesisError("B0 needs an integrable spectral weight")
        index = np.searchsorted(nodes, clipped - _ABOVE_ROUNDING)
        below = np.logaddexp(below, _up_to(cells)[0, index])
        above = np.logaddexp(above, _beyond(cells)[0, index])
    u = np.broadcast_to(u, (len(n), u.size))
    return Bound.least(np.logaddexp(envelope(n, u) + below, above), u)


def _lines(spectrum: Spectrum, envelope: Least, n: Floats) -> Bound:
    total = Bound(np.full(len(n), -inf), np.zeros(len(n)))
    for frequency, mass in spectrum.lines:
        u = np.full(n.shape, log(frequency))
        total += Bound(log(mass) + envelope(n, u)[:, 0], u[:, 0])
    return total


def _up_to(cells: Floats) -> Floats:
    """The sums up to each node, and then the whole."""
    return np.logaddexp.accumulate(cells, axis=1)


def _beyond(cells: Floats) -> Floats:
    """The sums from each node on."""
    return _up_to(cells[:, :0:-1])[:, ::-1]


def _ripple_peaks(y: Floats) -> Floats:
    """The largest |sin y|/min(1, y) in each cell."""
    ends = np.abs(np.sin(y)) / np.minimum(1, y)
    has_crest = np.diff(np.floor(y / pi - 0.5)) > 0
    return np.where(has_crest, 1.0, np.maximum(ends[:, 1:], ends[:, :-1]))
