"""A function's poles: whether they are in L²(μ), and nodes closer to them than doubles can lie.

Within 1e-16 of x = 1 lies 1e-8 of the energy of (1 - x)^(-1/4). No double can be a node there,
but a ball can: the pole's own position, plus an offset.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, log

import numpy as np
from flint import arb

from harness.functions import Function
from harness.measures.parts import DensityPart
from harness.numerics.arrays import EPSILON, TINY
from harness.numerics.balls import working_precision
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats, Mask
from harness.quadrature.mesh.anchors import Anchors, rounding_slack
from harness.quadrature.mesh.layout import arms
from harness.quadrature.mesh.panels import Panels
from harness.quadrature.mesh.window import Survey

_PROBES = np.exp2([14, 19, 24])
"""The distances at which a pole is judged, in units of what rounding hides."""
_FINEST = 1e-100
"""In widths of μ: what stands in for that beside 0, where rounding hides nothing."""
_DIVERGENT_POWER = 1.4e-4
"""Up to this power, a pole is outside L²(μ). The exact border, 0, would test rounding: at the
nearest probe the distance is known to 2^-14, and the power to about twice that."""
_WEAK_POWER = 0.09
"""From this power on, a panel's highest coefficients bound what its nodes miss. From experiment
with t^-a on an interval, which has a closed form."""
_LEAST_RISE = 1e-3
"""In log|f| between the nearest probe and the furthest: 16 times what their rounding can cause."""
_MAX_OUTER_KINKS = 64
FAR_OFF = 1e4
"""In widths of μ. Further from 0 than this, rounding x costs f 1e-12 of μ's width."""

_STEP = 2.0**-32
"""What one panel spans. In log t, a power of t is an exponential, which a Gauss rule resolves."""
_MAX_STEPS = 28
_BITS = 1280
_POWER_LAW_MISFIT = 1e-11
_LOG_FALL = log(1e-16)


@dataclass(frozen=True)
class PoleChecks:
    """Raises where f has a pole outside L²(μ), or too near its border, at a panel's origin."""

    survey: Survey
    functions: Sequence[Function]
    distance: float
    """From x = 0 to z = 0, in units of z."""

    def resolution(self, panels: Panels) -> Floats:
        """The distance in z below which rounding hides the variation of x, for each panel."""
        return EPSILON * (np.abs(panels.z) + self.distance)

    def _powers(self, panels: Panels) -> tuple[Floats, Floats]:
        """The γ for which f²·μ has mass t^γ within t of each origin, and the furthest t tried.

        γ is infinite where no f rises toward the origin, and otherwise the least of those that do.
        """
        survey = self.survey
        t = np.outer(np.maximum(self.resolution(panels), _FINEST * survey.part.width), _PROBES)
        z = panels.z[:, None] + panels.side[:, None] * t
        log_mass = survey.part.log_density(z) + np.log(t)
        powers = np.full(panels.size, inf)
        for function in self.functions:
            log_size = function.log_abs(survey.x(z.ravel())).max(axis=0).reshape(z.shape)
            energy = 2 * log_size + log_mass
            # A pole rises evenly in log t, and a mere steep slope evenly in t.
            inner, outer = -np.diff(log_size).T
            rises = (log_size[:, 0] > log_size[:, 2] + _LEAST_RISE) & ~(inner < outer / 2)
            power = (energy[:, 2] - energy[:, 0]) / log(_PROBES[2] / _PROBES[0])
            powers = np.fmin(powers, np.where(rises, power, inf))
        return powers, t[:, -1]

    def powers_at_tips(self, panels: Panels, is_small: Mask) -> Floats:
        """γ for the small panels that touch their origin, and infinity elsewhere."""
        powers = np.full(panels.size, inf)
        tips = is_small & (panels.near == 0)
        if tips.any():
            found, reach = self._powers(panels.take(tips))
            powers[tips] = np.where(reach < self.survey.part.width, found, inf)
        return powers

    def check_origins(self, panels: Panels) -> None:
        """f²·w·t must fall as the distance t to a panel's origin does."""
        if not panels.size:
            return
        powers, reach = self._powers(panels)
        diverges = (powers < _DIVERGENT_POWER) & (reach < panels.far)
        if diverges.any():
            beside = panels.z + panels.side * reach * _PROBES[0] / _PROBES[-1]
            raise UndefinedError(f"f is not in L²(μ): it has a pole {self._at(beside[diverges])}")

    def check_outside(self, window: tuple[float, float]) -> None:
        """A pole puts f outside L²(μ) however little mass lies beside it."""
        part, kinks = self.survey.part, self.survey.inner_kinks[:_MAX_OUTER_KINKS]
        if np.all((window[0] <= kinks) & (kinks <= window[1])):
            return
        kinks = np.unique(kinks)
        tips = arms(part, Anchors.at_z(part, kinks), (-inf, inf))
        is_outer = (tips.z < window[0]) | (tips.z > window[1])
        tips = tips.take(is_outer & (np.abs(tips.z - part.centre) < FAR_OFF * part.width))
        self.check_origins(tips.between(tips.near, np.minimum(tips.far, part.width)))

    def check_concentrated(self, panels: Panels) -> None:
        """Panels too small to split that hold most of f²·μ, and next to none of μ, are at poles."""
        powers, reach = self._powers(panels)
        # A pole further from the origin than `reach` was not the one measured.
        is_integrable = (powers >= _DIVERGENT_POWER) & (powers < inf) & (panels.far < reach)
        if not is_integrable.all():
            where = self._at((panels.z + panels.side * panels.far)[~is_integrable])
            raise UndefinedError(f"f does not seem to be in L²(μ): f²·μ piles up {where}")

    def check_strength(self, panels: Panels, is_small: Mask) -> None:
        is_weak = self.powers_at_tips(panels, is_small) < _WEAK_POWER
        if is_weak.any():
            where = self._at(panels.z[is_weak])
            raise OutOfReachError(f"f's pole {where} is too near the border of L²(μ)")

    def _at(self, z: Floats) -> str:
        """In words, the first point or its mirror image, whichever has the larger f."""
        x = self.survey.x(z[:1]).ravel()
        sizes = sum(function.log_abs(x) for function in self.survey.functions)
        return f"at x = {round(x[np.argmax(sizes)], 9) + 0:.6g}"


def follow_poles(
    part: DensityPart, functions: Sequence[Function], panels: Panels
) -> tuple[Panels, list[float]]:
    """The panels, graded on toward each pole and measured from its very x; and the poles' z."""
    kept, added, poles = np.ones(panels.size, bool), [], {}
    for index in np.flatnonzero(panels.near == 0):
        columns = panels.z, panels.side, panels.exponent, panels.far
        origin, side, exponent, far = (float(column[index]) for column in columns)
        with working_precision(_BITS):
            pole = _pole_beside(part, functions, origin, side)
            if pole is None or not _has_power_law(part, origin, side, exponent):
                continue
            steps = _steps(functions, pole, side * far * part.scale, exponent)
        if steps and far * _STEP**steps > TINY:
            edges = np.r_[far * _STEP ** np.arange(steps + 1), 0]
            added.append(panels.take([index] * (steps + 1)).between(edges[1:], edges[:-1]))
            kept[index], poles[origin] = False, pole
    graded = Panels.join(panels.take(kept), *added)
    for origin, pole in poles.items():
        at_pole = graded.z == origin
        graded.base[at_pole], graded.slip[at_pole] = pole, 0
    return graded, list(poles)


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
        if inner > outer + _LEAST_RISE:
            return float(pole)
    return None


def _has_power_law(part: DensityPart, origin: float, side: float, exponent: float) -> bool:
    """Whether the density, which doubles cannot show any closer, is t^exponent there."""
    if origin == 0:
        return True
    z = origin + side * abs(np.spacing(origin)) * np.array([2.0, 2.0**8])
    factors = part.log_density(z) - exponent * np.log(np.abs(z - origin))
    return bool(abs(factors[1] - factors[0]) < _POWER_LAW_MISFIT)


def _steps(functions: Sequence[Function], pole: float, offset: float, exponent: float) -> int:
    """How many panels it takes until f²·μ has no mass left; 0 if that is too many."""
    top = -inf
    for step in range(_MAX_STEPS + 1):
        size = _log_size(functions, arb(pole) + arb(offset) * arb(_STEP) ** step)
        log_energy = 2 * size + (1 + exponent) * step * log(_STEP)
        if not log_energy < inf:
            break
        top = max(top, log_energy)
        if log_energy < top + _LOG_FALL:
            return step
    return 0
