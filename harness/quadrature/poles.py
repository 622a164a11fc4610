"""A function's poles: whether they are in L²(μ), and nodes closer to them than doubles can lie.

Within 1e-16 of x = 1 lies 1e-8 of the energy of (1 - x)^(-1/4). No double can be a node there,
but a ball can: the pole's own position, plus an offset.
"""

from collections.abc import Sequence
from math import inf, log

import numpy as np
from flint import arb

from harness.functions import Function
from harness.measures.parts import DensityPart
from harness.numerics.balls import working_precision
from harness.parameters import Floats
from harness.quadrature.layout import Panels, join
from harness.quadrature.window import Survey, rounding_slack

PROBES = np.exp2([14, 19, 24])
"""The distances at which a pole is judged, in units of what rounding hides."""
DIVERGENT_POWER = 1.4e-4
"""Up to this `pole_powers`, a pole is outside L²(μ). The exact border, 0, would test rounding."""
WEAK_POWER = 0.09
"""From this `pole_powers` on, a panel's highest coefficients bound what its nodes miss."""

_STEP = 2.0**-32
"""What one panel spans. In log t, a power of t is an exponential, which a Gauss rule resolves."""
_MAX_STEPS = 28
_BITS = 1280
_LOG_FALL = log(1e-16)


def pole_powers(
    survey: Survey, functions: Sequence[Function], panels: Panels, resolution: Floats
) -> Floats:
    """For each panel, the γ for which f²·μ has mass t^γ within t of its origin.

    It is infinite where no f rises toward the origin, and otherwise the least of those that do.
    """
    t = resolution * PROBES
    z = panels.origin + panels.side * t
    log_mass = survey.part.log_density(z) + np.log(t)
    powers = np.full(panels.size, inf)
    for function in functions:
        log_size = function.log_abs(survey.x(z.ravel())).max(axis=0).reshape(z.shape)
        energy = 2 * log_size + log_mass
        # A pole rises evenly in log t, and a mere steep slope evenly in t.
        inner, outer = -np.diff(log_size).T
        rises = (log_size[:, 0] > log_size[:, 2] + 1e-3) & ~(inner < outer / 2)
        power = (energy[:, 2] - energy[:, 0]) / log(PROBES[2] / PROBES[0])
        powers = np.fmin(powers, np.where(rises, power, inf))
    return powers


def follow_poles(
    part: DensityPart, functions: Sequence[Function], panels: Panels
) -> tuple[Panels, dict[float, float]]:
    """The panels, graded on toward each pole; and for each such origin, the pole's x."""
    kept, added, poles = np.ones(panels.size, bool), [], {}
    for index in np.flatnonzero(panels.near == 0):
        origin, side, exponent, _, far = (float(column[index, 0]) for column in panels)
        with working_precision(_BITS):
            pole = _pole_beside(part, functions, origin, side)
            if pole is None or not _has_power_law(part, origin, side, exponent):
                continue
            steps = _steps(functions, pole, side * far * part.scale, exponent)
        if steps and far * _STEP**steps > 1e-300:
            edges = np.r_[far * _STEP ** np.arange(steps + 1), 0][:, None]
            tip = panels.take([index] * (steps + 1))
            added.append(tip._replace(near=edges[1:], far=edges[:-1]))
            kept[index], poles[origin] = False, pole
    return join([panels.take(kept), *added]), poles


def _log_size(functions: Sequence[Function], x: arb) -> float:
    """log √Σf(x)², or NaN if the balls do not tell."""
    total = sum((abs(function.ball(x)) ** 2 for function in functions), arb(0))
    return float(total.log()) / 2 if total.rel_accuracy_bits() > 16 else np.nan


def _pole_beside(
    part: DensityPart, functions: Sequence[Function], origin: float, side: float
) -> float | None:
    """The double, within the rounding of z = origin, at which some f grows without bound."""
    x = part.loc + part.scale * origin
    slack = rounding_slack(part, x)
    neighbours = (x + np.spacing(x) * np.array([0, -1, 1, -2, 2])).tolist()
    # Where loc and scale·z cancel, the pole is many of its own units away, but short in decimals.
    short = [round(x, -int(np.log10(slack)) - 1)] if slack else []
    for pole in (*neighbours, *short):
        if all(function.ball(arb(pole)).is_finite() for function in functions):
            continue
        outer, inner = (
            _log_size(functions, arb(pole) + side * part.scale * part.width * t)
            for t in (2.0**-80, 2.0**-160)
        )
        if inner > outer + 1e-3:
            return float(pole)
    return None


def _has_power_law(part: DensityPart, origin: float, side: float, exponent: float) -> bool:
    """Whether the density, which doubles cannot show any closer, is t^exponent there."""
    if origin == 0:
        return True
    z = origin + side * abs(np.spacing(origin)) * np.array([2.0, 2.0**8])
    factors = part.log_density(z) - exponent * np.log(np.abs(z - origin))
    return bool(abs(factors[1] - factors[0]) < 1e-11)


def _steps(functions: Sequence[Function], pole: float, offset: float, exponent: float) -> int:
    """How many panels it takes until f²·μ has no mass left; 0 if that is too many."""
    top = -inf
    for step in range(_MAX_STEPS + 1):
        size = _log_size(functions, arb(pole) + arb(offset) * arb(_STEP) ** step)
        log_energy = 2 * size + (1 + exponent) * step * log(_STEP)
        if not log_energy < inf:
            break
        if log_energy < (top := max(top, log_energy)) + _LOG_FALL:
            return step
    return 0
