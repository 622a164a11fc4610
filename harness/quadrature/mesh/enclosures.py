"""Which panels may hide a feature between their nodes.

Two rules agree whenever both miss the same feature, so no comparison of rules can rule one out. A
bound can: if g is analytic on the box around a panel, with |g| ≤ M, its Chebyshev coefficients on
the panel are at most 2M·2^(-k). A narrower feature makes M infinite, or vast beside g's own size.

What they can miss:

- A feature shorter than any box: under 1e-12 of μ's width, or under about 1e-9 of its distance
  from 0. Beside a pole of the density the second figure is 2e-6.
- A feature where the mass is negligible. That is outside the window, where f²·μ is below e^-80 of
  its peak at every probe, if the feature is at no root or extremum of a part of the formula that
  has at most 16 of them. It is also on a panel that is proved to hold under e^-45 of ‖f‖².

A kink within 1e-15·|x| of an end of the support, or of a breakpoint of the density, is taken to
lie on it. So `sqrt(x - 0.4)` fits a uniform law of 0.7 ± 0.3, though in doubles 0.7 − 0.3 is
under 0.4.

Where ball arithmetic cannot isolate a formula's kinks, as for `floor(100*x)`, they are scanned
for at 40,001 uneven points and at every extremum between them, so that a pulse between two points
is found too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf, log
from typing import NamedTuple

import numpy as np
from flint import acb, arb

from harness.formulas.ranges import OutsideDomainError, value_range
from harness.functions import Function
from harness.measures.parts import DensityPart
from harness.numerics.balls import box_around, interval, working_precision
from harness.parameters import Floats, Mask
from harness.quadrature.mesh.panels import Panels

_LOG_GROWTH = 26 * log(2)
"""How far M may exceed g's size. Gauss's fine rule, exact to degree 95, then misses about
M²·2^(-96) of ∫g², which is 2^(-44) of it."""
_LOG_LEAST_WEIGHT = -40.0
"""A panel with little mass is allowed a larger M, by at most this. A bump that fits between two
nodes has M above e^200, so it is found at any depth of the tail."""
_LOG_GROWTH_PER_DEGREE = 2.0
"""Beside the bulk, an orthonormal polynomial grows by less than this at each degree: on [-1, 1],
log|x + √(x² - 1)| stays below it out to x = 3.7."""
_BITS = 128
_SHORTEST = 2.0**-40
"""In widths of μ. No box around a pole or a branch point is analytic, so splitting stops here."""
_MAX_SPLITS = 4096
"""About two seconds, and enough for a hundred narrow features."""
_WIDE_RHO = 16.0
_LOG_WIDE_ALLOWANCE = 48 * log(_WIDE_RHO / 2)
"""On the wider box the coefficients fall faster, so by degree 48 M may be this much larger."""


class _Stretch(NamedTuple):
    """origin + step·t, for t from near to far."""

    origin: arb
    step: float
    near: float
    far: float


@dataclass(frozen=True)
class Integrand:
    """The density as a function of z, in row 0 of the norms; or a function of x, in a later row."""

    row: int
    on_box: Callable[[acb], acb]
    on_interval: Callable[[arb], arb] | None
    mirror: float | None = None
    """It is taken at the panels' mirror images about this x."""

    def stretches(self, panels: Panels) -> list[_Stretch]:
        if self.row:
            columns = panels.base, panels.slip, panels.step, panels.near, panels.far
        else:
            columns = panels.z, np.zeros(panels.size), panels.side, panels.near, panels.far
        rows = zip(*(column.tolist() for column in columns), strict=True)
        found = [_Stretch(arb(a) + b, step, near, far) for a, b, step, near, far in rows]
        if self.mirror is None:
            return found
        return [_Stretch(2 * self.mirror - at, -step, near, far) for at, step, near, far in found]

    def is_tame(self, stretch: _Stretch, log_limit: float) -> bool:
        """Whether it is analytic, and not too large, on a box around a stretch.

        Where a formula cancels, as (x - sin x)/x³ does beside 0, its enclosure is finite but vast.
        A wider box may then prove what the narrow one cannot.
        """
        origin, step, near, far = stretch
        narrow = _log_bound(self.on_box(origin + step * box_around(near, far)))
        if not log_limit < narrow < log_limit + _LOG_WIDE_ALLOWANCE:
            return narrow <= log_limit
        wide = _log_bound(self.on_box(origin + step * box_around(near, far, _WIDE_RHO)))
        return wide <= log_limit + _LOG_WIDE_ALLOWANCE

    def log_range(self, stretch: _Stretch) -> float:
        """log max |g| on the stretch itself; NaN if nothing bounds it."""
        if self.on_interval is None:
            return np.nan
        origin, step, near, far = stretch
        return _log_bound(self.on_interval(origin + step * interval(near, far)))


def of_density(part: DensityPart) -> list[Integrand]:
    return [Integrand(0, part.enclosure, part.ball)] if part.enclosure else []


def of_functions(functions: Sequence[Function], mirror: float | None = None) -> list[Integrand]:
    """Those that could hide something. `mirror` is the x about which a mesh is folded."""
    integrands = []
    for row, function in enumerate(functions, start=1):
        # A wave or a piecewise polynomial is the same all across a panel.
        if not function.has_enclosure or function.frequency() or function.pieces():
            continue
        on_interval = partial(_real_enclosure, function) if function.has_balls else None
        integrands.append(Integrand(row, function.enclosure, on_interval))
        if mirror is not None and not (function.parity and mirror == 0):
            integrands.append(Integrand(row, function.enclosure, on_interval, mirror))
    return integrands


class Enclosures:
    """Judges panels, from the logs of norms in L^power on each: that of 1, and that of each f.

    `log_totals` has the largest of each row so far. A panel on which an integrand is bounded by
    e^-depth of that needs no box. Nor does one on which its samples lie `remote` further down:
    far out Arb often has no enclosure, and only a vast bump would count.
    """

    def __init__(
        self,
        integrands: Sequence[Integrand],
        power: int,
        degree: int,
        depth: float,
        remote: float = inf,
    ) -> None:
        self.integrands, self.power, self.degree = integrands, power, degree
        self.depth, self.remote = depth, remote
        self._splits = 0

    @property
    def is_spent(self) -> bool:
        return self._splits > _MAX_SPLITS

    def may_hide(self, panels: Panels, log_norms: Floats, log_totals: Floats) -> Mask:
        found = np.zeros(panels.size, bool)
        can_split = panels.length > _SHORTEST * np.maximum(panels.width, panels.far)
        with working_precision(_BITS):
            for integrand in self.integrands:
                usual, largest, least = self._limits(integrand.row, panels, log_norms, log_totals)
                is_remote = usual < least - self.remote
                stretches = integrand.stretches(panels)
                for index in np.flatnonzero(can_split & ~found & ~is_remote):
                    stretch = stretches[index]
                    if not integrand.is_tame(stretch, largest[index]):
                        found[index] = not integrand.log_range(stretch) <= least[index]
        self._splits += int(found.sum())
        return found

    def _limits(
        self, row: int, panels: Panels, log_norms: Floats, log_totals: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Logs of g's usual size, of the largest M to accept, and of the least g that counts."""
        norms, total = log_norms[row], log_totals[row]
        least = total - self.depth
        if row:
            weights = log_norms[0]
            sizes = norms - weights
            allowed = total - np.maximum(weights, log_totals[0] + _LOG_LEAST_WEIGHT)
            usual = np.fmax(sizes, total - log_totals[0])
            return usual, np.fmax(sizes, allowed) + _LOG_GROWTH, least - weights
        # Polynomials magnify what the density has in its tails.
        least -= _LOG_GROWTH_PER_DEGREE * self.degree
        log_lengths = np.log(panels.length)
        return (
            self.power * norms - log_lengths,
            self.power * np.fmax(norms + _LOG_GROWTH, least) - log_lengths,
            self.power * least - log_lengths,
        )

    def doubts(self, panels: Panels, log_norms: Floats, log_totals: Floats) -> Floats:
        """By row and panel, the log of the norm that may hide there.

        That is what remains once the proof is given up, and it rests on the range alone.
        """
        logs = np.full(log_norms.shape, -inf)
        with working_precision(_BITS):
            for integrand in self.integrands:
                row = integrand.row
                ranges = [integrand.log_range(each) for each in integrand.stretches(panels)]
                sizes = np.where(np.isnan(ranges), inf, ranges)
                if row:
                    # A polynomial that approximates f is of about f's usual size.
                    norms = np.logaddexp(sizes, log_totals[row] - log_totals[0]) + log_norms[0]
                else:
                    norms = (sizes + np.log(panels.length)) / self.power
                logs[row] = np.maximum(logs[row], norms)
        return logs


def _real_enclosure(function: Function, x: arb) -> arb:
    """f's values on an interval, even one that holds a branch point, or the 0 of sin(1/x)."""
    values = function.ball(x)
    if values.is_finite():
        return values
    tree = function.formula_tree()
    if tree is None:
        return values
    try:
        return interval(*value_range(tree, float(x.lower()), float(x.upper())))
    except OutsideDomainError:
        return values


def _log_bound(values: acb | arb) -> float:
    """log max |values|; NaN, which is below nothing, if they are not finite."""
    if not values.is_finite():
        return np.nan
    return -inf if values.is_zero() else float(values.abs_upper().log())
