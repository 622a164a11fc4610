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

from harness.formulas.ranges import OutsideDomainError, value_range
from harness.functions import Function
from harness.numerics.balls import box_around, interval, working_precision
from harness.parameters import Floats, Mask
from harness.quadrature.layout import Panels
from harness.quadrature.window import DOUBLE_DEPTH, Survey

LOG_GROWTH = 26 * log(2)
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
MAX_SPLITS = 4096
"""About two seconds, and enough for a hundred narrow features."""
_WIDE_RHO = 16.0
_LOG_WIDE_ALLOWANCE = 48 * log(_WIDE_RHO / 2)
"""On the wider box the coefficients fall faster, so by degree 48 M may be this much larger."""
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
        self._splits = 0
        self.integrands = [_Integrand(0, part.enclosure, part.ball)] if part.enclosure else []
        for row, function in enumerate(functions, start=1):
            # A wave or a piecewise polynomial is the same all across a panel.
            if not function.has_enclosure or function.frequency() or function.pieces():
                continue

            def on_box(z: acb, f: Function = function) -> acb:
                return f.enclosure(part.loc + part.scale * z)

            def on_interval(z: arb, f: Function = function) -> arb:
                return real_enclosure(f, part.loc + part.scale * z)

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
                line = origin + interval(*ends[index])
                found[index] = not all(
                    is_tame(
                        each.on_box,
                        side * origin,
                        sorted(side * t for t in ends[index]),
                        largest[index],
                    )
                    or (
                        each.on_interval
                        and _log_bound(each.on_interval(side * line)) <= least[index]
                    )
                    for each, (largest, least) in zip(self.integrands, limits, strict=True)
                    for side in each.sides
                )
        self._splits += int(found.sum())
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
            return np.fmax(own - weights, overall) + LOG_GROWTH, least - weights
        # Here g is √w, against length, and polynomials magnify what it has in the tails.
        weights, least = np.log(lengths) / 2, least - _LOG_GROWTH_PER_DEGREE * self.degree
        return 2 * (np.fmax(own + LOG_GROWTH, least) - weights), 2 * (least - weights)

    @property
    def is_spent(self) -> bool:
        return self._splits > MAX_SPLITS

    def doubts(self, panels: Panels, log_norms: Floats, log_totals: Floats) -> Floats:
        """For μ and each f, the log of the share of its energy that these panels could change.

        That is what remains once the proof is given up, and it rests on the range alone.
        """
        lengths = (panels.far - panels.near)[:, 0]
        ends = np.sort(np.hstack([panels.near, panels.far]) * panels.side).tolist()
        log_shares = np.full(len(log_norms), -inf)
        with working_precision(_BITS):
            lines = [
                at + interval(*each)
                for at, each in zip(panels.origin[:, 0].tolist(), ends, strict=True)
            ]
            for each in self.integrands:
                ball = each.on_interval or (lambda _: arb.nan())
                bounds = [[_log_bound(ball(side * line)) for line in lines] for side in each.sides]
                log_sizes = np.nan_to_num(np.max(bounds, axis=0), nan=inf, posinf=inf, neginf=-inf)
                if each.row:
                    # A polynomial that approximates f is of about f's usual size.
                    usual = log_totals[each.row, 0] - log_totals[0, 0]
                    logs = 2 * (np.logaddexp(log_sizes, usual) + log_norms[0])
                else:
                    logs = log_sizes + np.log(lengths)
                total = np.logaddexp.reduce(logs, initial=-inf)
                log_shares[each.row] = total - 2 * log_totals[each.row, 0]
        return log_shares


def real_enclosure(function: Function, x: arb) -> arb:
    """f's values on an interval, even one that holds a branch point, or the 0 of sin(1/x)."""
    values = function.ball(x)
    if values.is_finite() or (tree := function.formula_tree()) is None:
        return values
    try:
        return interval(*value_range(tree, float(x.lower()), float(x.upper())))
    except OutsideDomainError:
        return values


def is_tame(
    on_box: Callable[[acb], acb], origin: arb | float, ends: Sequence[float], log_limit: float
) -> bool:
    """Whether a function is analytic, and not too large, on a box around origin + `ends`.

    Where a formula cancels, as (x - sin x)/x³ does beside 0, its enclosure is finite but vast. A
    wider box may then prove what the narrow one cannot.
    """
    narrow = _log_bound(on_box(origin + box_around(ends[0], ends[1])))
    if not log_limit < narrow < log_limit + _LOG_WIDE_ALLOWANCE:
        return narrow <= log_limit
    wide = _log_bound(on_box(origin + box_around(ends[0], ends[1], _WIDE_RHO)))
    return wide <= log_limit + _LOG_WIDE_ALLOWANCE


def _log_bound(values: acb | arb) -> float:
    """log max |values|; NaN, which is below nothing, if they are not finite."""
    if not values.is_finite():
        return np.nan
    return -inf if values.is_zero() else float(values.abs_upper().log())
