"""Where a density matters: the window that holds the mass of |p|^q·μ and of |f|^q·μ.

The power q is 2 for L², and 1 for L¹. The mass of |f|^q·μ is called f's energy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from harness.functions import Function
from harness.measures.parts import DensityPart
from harness.numerics.arrays import EPSILON
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.numerics.search import HORIZON, PROBE, around
from harness.parameters import Floats
from harness.quadrature.mesh import anchors

Window = tuple[float, float]
"""An interval of z."""

NEGLIGIBLE_LOG_MASS = -400.0
"""Where μ has less mass than this, f may overflow or be undefined without harm."""
DOUBLE_DEPTH = 80.0
"""How far f²·μ is followed, in logarithms, for residuals down to 1e-16·‖f‖."""
_POLYNOMIAL_DEPTH = 48.0
"""How far p²·μ is followed past the last zero of p: e^-48 is 1e-21."""
_KINK_DEPTH = 1e5
"""Kinks are looked for until the log-density has fallen by this much."""
_MAX_CROWDED = 32
"""Probes crowd around this many kinks, and as many breakpoints of the density."""
_NEAR_END = 0.05
"""A window that would leave out no more than this share of a side takes in the support's end."""
_LOG_CELLS = 4
"""The mass beyond a probe is taken as e^4 times that of its cell. That is the sum of a geometric
series that falls by 2% a cell; a slower fall counts as none."""
_NEAR_PEAK = 5
"""The energy has not decayed if the last probes are within e^5 of its peak, and no lower than those
before them. From experiment, as is the number of probes that are compared."""
_COMPARED = 8
"""So many at a time, that a zero of an oscillating f does not pass for decay."""
_LEAST_DECAY = 1e-6
_LOG_ROUNDING = 1e-13
"""The relative error of a logarithm that a formula has computed."""
_SWAMPED_LOG_MASS = -1e12
"""Further out, that error is a tenth or more."""
_MASS_TOLERANCE = 1e-7
"""scipy's densities that are themselves integrals are normalised only to about 1e-8."""
_NAMES = {1: ("L¹(μ)", "|f|·μ"), 2: ("L²(μ)", "f²·μ")}


def lattice_reach(part: DensityPart) -> float:
    """How many integers are summed to each side: 256 widths hold any exponential tail."""
    return float(np.clip(np.round(256 * part.width), 2**19, 2**22))


def check_mass(log_mass: float, weight_error: float) -> None:
    """Of a density that is known to be normalised: any other total shows that some was missed."""
    if not abs(np.expm1(log_mass)) < _MASS_TOLERANCE + weight_error:
        raise OutOfReachError(
            f"the density should have mass 1, but quadrature finds {np.exp(log_mass):.9g}"
        )


@dataclass(frozen=True)
class Probes:
    """Probe points to one side of a part's centre, going outward."""

    sign: int
    end: float
    z: Floats
    log_distance: Floats
    log_density: Floats
    log_mass: Floats
    """Of the cell around each point."""
    log_energies: Sequence[Floats]
    """The same for each function's energy. They stop where f can no longer be evaluated."""


class Survey:
    """A look at one part on a geometric grid, out to where doubles end.

    A polynomial of degree k with norm 1 lives a little beyond the peak of |z|^(2k)·w. Its last
    zero lies where that has fallen by about 0.35·k in the logarithm, or 0.65·k if the support is
    a half-line. Both constants are fitted to the Hermite, Laguerre and Freud families. They only
    make the first guess good: the mesh checks its edges, and widens if it must.
    """

    def __init__(
        self, part: DensityPart, functions: Sequence[Function], folded: bool = False, power: int = 2
    ) -> None:
        self.part, self.functions, self.folded, self.power = part, functions, folded, power
        self.bulk_drop = 0.35 if part.ends == (-inf, inf) else 0.65
        signs = (1,) if folded else (-1, 1)
        grids = [self._inside(sign, part.centre + sign * part.width * PROBE) for sign in signs]
        densities = [part.log_density(grid) for grid in grids]
        self.kinks = self._first_kinks(grids, densities)
        z = self.kinks.z[(part.ends[0] < self.kinks.z) & (self.kinks.z < part.ends[1])]
        self.inner_kinks = z[np.argsort(np.abs(z - part.centre))]
        """As values of z within the support, nearest to the centre first."""
        special = {*self.inner_kinks[:_MAX_CROWDED], *part.breakpoints[:_MAX_CROWDED], *part.ends}
        special -= {part.centre, -inf, inf}
        if special:
            points = np.array(list(special))
            crowd = np.setdiff1d(around(points), points)
            grids = [
                self._inside(sign, np.union1d(grid, crowd)[::sign])
                for sign, grid in zip(signs, grids, strict=True)
            ]
            densities = [part.log_density(grid) for grid in grids]
        self.sides = [self._side(*each) for each in zip(signs, grids, densities, strict=True)]
        self.top_mass = max(side.log_mass.max(initial=-inf) for side in self.sides)
        self.top_energies = [
            max(side.log_energies[i].max(initial=-inf) for side in self.sides)
            for i in range(len(functions))
        ]
        for side in self.sides:
            for each in zip(functions, side.log_energies, self.top_energies, strict=True):
                self._check_energy(side, *each)

    def x(self, z: Floats) -> Floats:
        """The points at which f is needed: one row, or two if folded."""
        return self.part.loc + self.part.scale * (np.array([z, -z]) if self.folded else z[None])

    def _first_kinks(self, grids: list[Floats], densities: list[Floats]) -> anchors.Anchors:
        """Those that the probes show, even far outside any window."""
        if not self.functions:
            return anchors.NO_ANCHORS
        top = max(np.nanmax(density, initial=-inf) for density in densities)
        seen = [
            grid[density > top - _KINK_DEPTH]
            for grid, density in zip(grids, densities, strict=True)
        ]
        left, right = (-seen[0], seen[0]) if self.folded else seen
        grid = np.concatenate([left[::-1], right])
        kinks = anchors.kinks_along(self.part, self.functions, grid, 2 * _MAX_CROWDED)
        return anchors.folded(self.part, kinks) if self.folded else kinks

    def _inside(self, sign: int, z: Floats) -> Floats:
        part = self.part
        end, known = part.ends[sign > 0], part.known[sign > 0]
        if part.on_integers:
            z = np.unique(np.round(z))[::sign]
            end = end + sign / 2
            known = part.centre + sign * min(abs(known - part.centre), lattice_reach(part))
        outward = sign * z
        return z[
            (outward > sign * part.centre) & (outward < sign * end) & (outward <= sign * known)
        ]

    def _side(self, sign: int, z: Floats, log_density: Floats) -> Probes:
        distance = sign * (z - self.part.centre)
        log_density = np.where(log_density < inf, log_density, -inf)
        cells = distance.copy()
        cells[1:] -= distance[:-1]
        log_mass = log_density + np.log(cells)
        energies = [self._log_energy(function, z, log_mass) for function in self.functions]
        end, log_distance = self.part.ends[sign > 0], np.log(distance / self.part.width)
        return Probes(sign, end, z, log_distance, log_density, log_mass, energies)

    def _log_energy(self, function: Function, z: Floats, log_mass: Floats) -> Floats:
        if not z.size:
            return np.empty(0)
        energy = self.power * function.log_abs(self.x(z)).max(axis=0) + log_mass
        if energy[-1] > _LOG_ROUNDING * log_mass[-1]:
            # f² and w cancel, as for exp(x/2) under Laplace, and rounding swamps what is left.
            is_rounding = np.abs(energy) < -_LOG_ROUNDING * log_mass
            energy[is_rounding & (log_mass < _SWAMPED_LOG_MASS)] = np.nan
        if energy.max() < inf:
            return energy
        energy[log_mass == -inf] = -inf
        return self._until_undefined(energy, z)

    def _until_undefined(self, energy: Floats, z: Floats) -> Floats:
        """A lone pole or 0/0, which several probes may be rounded onto, is left to the panels."""
        broken = np.r_[False, ~(energy < inf), False]
        distance = abs(self.part.loc / self.part.scale)
        for start, stop in np.flatnonzero(broken[1:] != broken[:-1]).reshape(-1, 2):
            extent = abs(z[stop - 1] - z[start])
            if stop == z.size or extent > 4 * EPSILON * (abs(z[start]) + distance):
                return energy[:start]
            energy[start:stop] = -inf
        return energy

    def _check_energy(self, side: Probes, function: Function, energy: Floats, top: float) -> None:
        count = energy.size
        has_stopped = count < side.z.size
        if has_stopped and side.log_mass[count:].max() > self.top_mass + NEGLIGIBLE_LOG_MASS:
            heaviest = count + np.argmax(side.log_mass[count:])
            x = self.x(side.z[[heaviest]])
            undefined = x[np.isnan(function(x))]
            if undefined.size:
                raise UndefinedError(f"f is not a number at x = {undefined[0]:.6g}")
        if count <= 3 * _COMPARED or not (has_stopped or np.isinf(side.end)):
            return
        inner, _, outer = energy[-3 * _COMPARED :].reshape(3, -1).max(axis=1)
        if outer < top - _NEAR_PEAK or outer < inner - _LEAST_DECAY or outer == -inf:
            return
        space, integrand = _NAMES[self.power]
        where = f"|x| = {abs(self.x(side.z[[count - 1]])[0, 0]):.3g}"
        is_short = side.sign * side.z[count - 1] < self.part.width * PROBE[-2] / 2
        if is_short and not has_stopped:
            raise OutOfReachError(f"{integrand} has not decayed at {where}, where μ is last known")
        raise UndefinedError(f"f is not in {space}: {integrand} has not begun to decay by {where}")

    def _polynomial_drop(self, degree: int) -> float:
        """The bulk's fall, and the Airy layer that follows the last zero."""
        return self.bulk_drop * degree + 12 * degree ** (1 / 3)

    def _profile(self, side: Probes, degree: int) -> Floats:
        """The log of the energy of z^degree, in each cell."""
        return self.power * degree * side.log_distance + side.log_mass

    def window(
        self,
        degree: int,
        depth: float,
        margin: float = 1.0,
        polynomial_depth: float = _POLYNOMIAL_DEPTH,
    ) -> Window:
        """The interval outside which f's energy is `depth` below its peak, and p's negligible."""
        drop = margin * (self._polynomial_drop(degree) + polynomial_depth)
        limits = []
        for side in self.sides:
            profile = self._profile(side, degree)
            needed = profile >= profile.max(initial=-inf) - drop
            for energy, top in zip(side.log_energies, self.top_energies, strict=True):
                needed[: energy.size] |= energy > top - depth
            count = needed.size - int(np.argmax(needed[::-1])) if needed.size else 0
            limits.append(self._limit(side, count))
        return (0.0, limits[0]) if self.folded else (limits[0], limits[1])

    def _limit(self, side: Probes, count: int) -> float:
        """Where a window ends that holds a side's first `count` probes."""
        if np.isfinite(side.end):
            length = abs(side.end - self.part.centre)
            if count == side.z.size or abs(side.end - side.z[count]) < _NEAR_END * length:
                return side.end
        if not side.z.size:
            raise OutOfReachError("the density cannot be evaluated to one side of its centre")
        return side.z[min(count, side.z.size - 1)]

    def bulk(self, degrees: Floats, window: Window) -> tuple[Floats, Floats]:
        """For each degree, the interval that holds the zeros of its orthogonal polynomial."""
        limits = []
        for side in self.sides:
            count = np.count_nonzero(side.sign * side.z <= side.sign * window[side.sign > 0])
            if not count:
                limits.append(np.full(degrees.size, window[side.sign > 0]))
                continue
            # Probes crowd toward a finite end, so their cells would mislead there.
            log_weights = side.log_density if np.isfinite(side.end) else side.log_mass
            profile = 2 * degrees[:, None] * side.log_distance[:count] + log_weights[:count]
            inside = profile >= (profile.max(axis=1) - self.bulk_drop * degrees)[:, None]
            limits.append(side.z[count - 1 - np.argmax(inside[:, ::-1], axis=1)])
        return (-limits[0], limits[0]) if self.folded else (limits[0], limits[1])

    def truncation(self, degree: int) -> Floats:
        """For degrees 0..degree, the share of p's energy that may lie beyond the last probe."""
        shares = np.zeros(degree + 1)
        reach = lattice_reach(self.part) if self.part.on_integers else HORIZON
        for side in self.sides:
            if abs(side.end - self.part.centre) < reach or not side.z.size:
                continue
            if not self._log_share_beyond(side, degree) > 3 - _POLYNOMIAL_DEPTH:
                continue
            for k in range(degree + 1):
                share = np.exp(min(self._log_share_beyond(side, k), 0))
                shares[k:] = np.maximum(shares[k], share)
                if shares[k] == 1:
                    break
        return shares

    def _log_share_beyond(self, side: Probes, degree: int) -> float:
        profile = self._profile(side, degree)
        return float(profile[-1] - profile.max() + self._polynomial_drop(degree) + _LOG_CELLS)

    def energy_outside(self, window: Window) -> Floats:
        """For each function, the log of the share of its energy outside the window."""
        logs = np.full(len(self.functions), -inf)
        for side in self.sides:
            limit = window[side.sign > 0]
            start = np.count_nonzero(side.sign * side.z < side.sign * limit)
            for i, energy in enumerate(side.log_energies):
                if limit != side.end and energy.size and self.top_energies[i] > -inf:
                    rest = energy[min(start, energy.size - 1) :].max()
                    logs[i] = max(logs[i], rest - self.top_energies[i] + _LOG_CELLS)
        return logs
