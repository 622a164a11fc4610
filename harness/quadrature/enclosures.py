"""Which panels may hide a feature between their nodes.

Two rules agree whenever both miss the same feature, so no comparison of rules can rule one out. A
bound can: if g is analytic on the box around a panel, with |g| ≤ M, its Chebyshev coefficients on
the panel are at most 2M·2^(-k). A narrower feature makes M infinite, or vast beside g's own size.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, log

import numpy as np
from flint import acb, arb

from harness.functions import Function
from harness.numerics.balls import box_around, interval, working_precision
from harness.parameters import Floats, Mask
from harness.quadrature.layout import Panels, join
from harness.quadrature.window import DOUBLE_DEPTH, Survey

_LOG_GROWTH = 26 * log(2)
"""How far M may exceed g's size. The fine rule, exact to degree 95, then misses about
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
_MAX_SPLITS = 768
"""About 0.3 s. A formula needs more only where its enclosure is far wider than its values."""
_NEGLIGIBLE_DEPTH = 45.0
"""In doubles, a panel under e^-45 of the energy needs no box: that is 1e-10 of the norm."""


@dataclass(frozen=True)
class _Integrand:
    """The density, or a function, in the variable z."""

    row: int
    on_box: Callable[[acb], acb]
    on_interval: Callable[[arb], arb] | None
    sides: Sequence[int] = (1,)


class Enclosures:
    """Judges panels for the density and for each function that has an enclosure."""

    def __init__(
        self, survey: Survey, functions: Sequence[Function], degree: int, depth: float
    ) -> None:
        part, self.degree = survey.part, degree
        self.shortest = _SHORTEST * part.width
        self.negligible = _NEGLIGIBLE_DEPTH if depth <= DOUBLE_DEPTH else depth
        self._suspects: list[Panels] = []
        self._unresolved: list[Panels] = []
        self.integrands = [_Integrand(0, part.enclosure, part.ball)] if part.enclosure else []
        for row, function in enumerate(functions, start=1):
            # A wave or a piecewise polynomial is the same all across a panel.
            if not function.has_enclosure or function.frequency() or function.pieces():
                continue

            def on_box(z: acb, f: Function = function) -> acb:
                return f.enclosure(part.loc + part.scale * z)

            def on_interval(z: arb, f: Function = function) -> arb:
                return f.ball(part.loc + part.scale * z)

            is_mirrored = survey.folded and not (function.parity and part.loc == 0)
            self.integrands.append(
                _Integrand(
                    row,
                    on_box,
                    on_interval if function.has_balls else None,
                    (1, -1) if is_mirrored else (1,),
                )
            )

    def may_hide(self, panels: Panels, log_norms: Floats, log_totals: Floats) -> Mask:
        """`log_norms` has a row for √w and one for each f·√w, and `log_totals` their largest."""
        lengths = (panels.far - panels.near)[:, 0]
        limits = [self._limits(each, lengths, log_norms, log_totals) for each in self.integrands]
        ends = np.sort(np.hstack([panels.near, panels.far]) * panels.side).tolist()
        found = np.zeros(panels.size, bool)
        with working_precision(_BITS):
            for index in np.flatnonzero(lengths > self.shortest):
                origin = float(panels.origin[index, 0])
                box, line = origin + box_around(*ends[index]), origin + interval(*ends[index])
                found[index] = not all(
                    _log_bound(each.on_box(side * box)) <= largest[index]
                    or (
                        each.on_interval
                        and _log_bound(each.on_interval(side * line)) <= least[index]
                    )
                    for each, (largest, least) in zip(self.integrands, limits, strict=True)
                    for side in each.sides
                )
        self._suspects.append(panels.take(found))
        return found

    def _limits(
        self, integrand: _Integrand, lengths: Floats, log_norms: Floats, log_totals: Floats
    ) -> tuple[Floats, Floats]:
        """The largest log M that is accepted; and the log|g| below which a panel does not count."""
        own, total = log_norms[integrand.row], log_totals[integrand.row, 0]
        least = total - self.negligible / 2
        if integrand.row:
            weights = log_norms[0]
            overall = total - np.maximum(weights, log_totals[0] + _LOG_LEAST_WEIGHT)
            return np.fmax(own - weights, overall) + _LOG_GROWTH, least - weights
        # Here g is √w, against length, and polynomials magnify what it has in the tails.
        weights, least = np.log(lengths) / 2, least - _LOG_GROWTH_PER_DEGREE * self.degree
        return 2 * (np.fmax(own + _LOG_GROWTH, least) - weights), 2 * (least - weights)

    @property
    def is_spent(self) -> bool:
        return sum(each.size for each in self._suspects) > _MAX_SPLITS

    def note_unresolved(self, panels: Panels) -> None:
        """These panels' own nodes show a feature."""
        self._unresolved.append(panels)

    def without_idle_splits(self, panels: Panels) -> tuple[Panels, bool]:
        """Once the proof is given up, a split in whose parts no node saw a feature is undone.

        The flag tells whether any split was kept.
        """
        has_found = False
        for suspects in self._suspects:
            seen = suspects.holds(join(self._unresolved)).any(axis=1)
            idle = suspects.take(~seen & suspects.holds(panels).any(axis=1))
            panels = join([panels.take(~idle.holds(panels).any(axis=0)), idle])
            has_found |= bool(seen.any())
        return panels, has_found


def _log_bound(values: acb | arb) -> float:
    """log max |values|; NaN, which is below nothing, if they are not finite."""
    if not values.is_finite():
        return np.nan
    return -inf if values.is_zero() else float(values.abs_upper().log())
