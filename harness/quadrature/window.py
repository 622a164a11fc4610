"""Where a density matters: the window that holds the mass of p²·μ and of f²·μ."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from harness.functions import Function
from harness.measures.parts import DensityPart
from harness.numerics.arrays import EPSILON
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.numerics.search import HORIZON, PROBE, around, nearest_kinks
from harness.parameters import Floats, Mask
from harness.quadrature.rule import NEGLIGIBLE_LOG_MASS

DOUBLE_DEPTH = 80.0
"""How far f²·μ is followed, in logarithms, for residuals down to 1e-16·‖f‖."""

_MAX_CROWDED = 32
_KINK_DEPTH = 1e5
"""Kinks are looked for until the log-density has fallen by this much."""
_POLYNOMIAL_DEPTH = 48
"""How far p²·μ is followed past the last zero of p: e^-48 is 1e-21."""
_LOG_CELLS = 4
"""The mass beyond a probe is taken as e^4 times that of its cell. That is the sum of a geometric
series that falls by 2% a cell; a slower fall counts as none."""
_NEAR_PEAK = 5
"""f²·μ has not decayed if the last probes are within e^5 of its peak, and no lower than those
before them. From experiment, as is the number of probes that are compared."""
_LOG_ROUNDING = 1e-13
"""The relative error of a logarithm that a formula has computed."""


def lattice_reach(part: DensityPart) -> float:
    """How many integers are summed to each side: 256 widths hold any exponential tail."""
    return float(np.clip(np.round(256 * part.width), 2**19, 2**22))


@dataclass(frozen=True)
class Side:
    """Probe points to one side of a part's centre, going outward."""

    sign: int
    end: float
    z: Floats
    log_distance: Floats
    log_density: Floats
    log_mass: Floats
    """Of the cell around each point."""
    log_energies: Sequence[Floats]
    """The same for f²·μ, for each function. They stop where f can no longer be evaluated."""


class Survey:
    """A look at one part on a geometric grid, out to where doubles end.

    A polynomial of degree k with norm 1 lives a little beyond the peak of |z|^(2k)·w. Its last
    zero lies where that has fallen by about 0.35·k in the logarithm, or 0.65·k if the support is
    a half-line. Both constants are fitted to the Hermite, Laguerre and Freud families. They only
    make the first guess good: the mesh checks its edges, and widens if it must.
    """

    def __init__(self, part: DensityPart, functions: Sequence[Function], folded: bool) -> None:
        self.part, self.functions, self.folded = part, functions, folded
        self.bulk_drop = 0.35 if part.ends == (-inf, inf) else 0.65
        signs = (1,) if folded else (-1, 1)
        grids = [self._inside(sign, part.centre + sign * part.width * PROBE) for sign in signs]
        densities = [part.log_density(grid) for grid in grids]
        top = max(np.nanmax(density, initial=-inf) for density in densities)
        seen = [
            grid[density > top - _KINK_DEPTH]
            for grid, density in zip(grids, densities, strict=True)
        ]
        self.kinks = self.find_kinks(
            np.concatenate([seen[0][::-1], seen[-1]]) if seen[1:] else seen[0], 2 * _MAX_CROWDED
        )
        special = {*self.kinks[:_MAX_CROWDED], *part.breakpoints[:_MAX_CROWDED], *part.ends}
        if special := special - {part.centre, -inf, inf}:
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
            self._check_energy(side)

    def x(self, z: Floats) -> Floats:
        """The points at which f is needed: one row, or two if folded."""
        return self.part.loc + self.part.scale * (np.array([z, -z]) if self.folded else z[None])

    def find_kinks(self, z: Floats, most: int, widths: float = 0.0) -> Floats:
        """The functions' breakpoints as values of z, nearest to the centre first.

        A function that has to search for them gives at most `most`. Within so many `widths` of the
        centre, those that are left out must be such that halving finds them.
        """
        part = self.part
        grid = part.loc + part.scale * (np.concatenate([-z[::-1], z]) if self.folded else z)
        found = [np.empty(0)]
        for function in self.functions:
            points = np.asarray(function.breakpoints(grid), dtype=float)
            if not function.knows_breakpoints:
                centre, width = part.loc + part.scale * part.centre, part.scale * part.width
                points = nearest_kinks(points, centre, most, widths * width)
            points = points[~self._ends_domain(function, points)]
            found.append(points - part.loc + function.breakpoint_corrections(points))
        kinks = np.concatenate(found) / part.scale
        kinks[np.abs(kinks) < 1e-200 * part.width] = 0  # a narrower panel would underflow
        kinks = np.abs(kinks) if self.folded else kinks
        kinks = kinks[(part.ends[0] < kinks) & (kinks < part.ends[1])]
        return kinks[np.argsort(np.abs(kinks - part.centre))]

    def _ends_domain(self, function: Function, points: Floats) -> Mask:
        """Which points end f's domain where the support ends, but for rounding.

        In doubles 0.7 - 0.3 is under 0.4, and yet sqrt(x - 0.4) is meant to fit 0.7 ± 0.3.
        """
        part, found = self.part, np.zeros(points.size, bool)
        low, high = (-part.ends[1], part.ends[1]) if self.folded else part.ends
        for end, outward in ((low, -1), (high, 1)):
            if points.size and abs(end) < inf:
                x = part.loc + part.scale * end
                slack = rounding_slack(part, x)
                if (near := np.abs(points - x) <= slack).any():
                    found |= near & np.isnan(function(np.array([x + 2 * outward * slack])))
        return found

    def _inside(self, sign: int, z: Floats) -> Floats:
        part = self.part
        end, known = part.ends[sign > 0], part.known[sign > 0]
        if part.on_integers:
            z = np.unique(np.round(z))[::sign]
            end, known = (
                end + sign / 2,
                part.centre + sign * min(abs(known - part.centre), lattice_reach(part)),
            )
        return z[
            (sign * z > sign * part.centre) & (sign * z < sign * end) & (sign * z <= sign * known)
        ]

    def _side(self, sign: int, z: Floats, log_density: Floats) -> Side:
        distance = sign * (z - self.part.centre)
        log_density = np.where(log_density < inf, log_density, -inf)
        cells = distance.copy()
        cells[1:] -= distance[:-1]
        log_mass = log_density + np.log(cells)
        energies = []
        for function in self.functions if z.size else ():
            log_size = function.log_abs(self.x(z)).max(axis=0)
            energy = 2 * log_size + log_mass
            if energy[-1] > _LOG_ROUNDING * log_mass[-1]:
                # f² and w cancel, as for exp(x/2) under Laplace, and rounding swamps what is left.
                energy[(log_mass < -1e12) & (np.abs(energy) < -_LOG_ROUNDING * log_mass)] = np.nan
            if not energy.max() < inf:
                energy[log_mass == -inf] = -inf
                energy = self._until_undefined(energy, z)
            energies.append(energy)
        return Side(
            sign,
            self.part.ends[sign > 0],
            z,
            np.log(distance / self.part.width),
            log_density,
            log_mass,
            energies or [np.empty(0)] * len(self.functions),
        )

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

    def _check_energy(self, side: Side) -> None:
        for function, energy, top in zip(
            self.functions, side.log_energies, self.top_energies, strict=True
        ):
            last = energy.size - 1
            stopped = energy.size < side.z.size
            if stopped and side.log_mass[last + 1 :].max() > self.top_mass + NEGLIGIBLE_LOG_MASS:
                x = self.x(side.z[last + 1 :][np.argmax(side.log_mass[last + 1 :])][None])
                if np.isnan(values := function(x)).any():
                    raise UndefinedError(f"f is not a number at x = {x[np.isnan(values)][0]:.6g}")
            if last < 24 or not (stopped or np.isinf(side.end)):
                continue
            # Eight probes at a time, so that a zero of an oscillating f does not pass for decay.
            outer, inner = energy[-8:].max(), energy[-24:-16].max()
            if outer >= top - _NEAR_PEAK and outer >= inner - 1e-6 and outer > -inf:
                where = f"|x| = {abs(self.x(side.z[last:])[0, 0]):.3g}"
                if side.z[last] * side.sign < self.part.width * PROBE[-2] / 2 and not stopped:
                    raise OutOfReachError(f"f²·μ has not decayed at {where}, where μ is last known")
                raise UndefinedError(f"f is not in L²(μ): f²·μ has not begun to decay by {where}")

    def _polynomial_drop(self, degree: Floats | int) -> Floats:
        """The bulk's fall, and the Airy layer that follows the last zero."""
        return self.bulk_drop * degree + 12 * np.cbrt(degree)

    def window(self, degree: int, depth: float, margin: float) -> tuple[float, float]:
        """The interval outside which f²·μ is `depth` below its peak, and p²·μ is negligible."""
        limits = []
        for side in self.sides:
            profile = 2 * degree * side.log_distance + side.log_mass
            drop = margin * (self._polynomial_drop(degree) + _POLYNOMIAL_DEPTH)
            needed = profile >= profile.max(initial=-inf) - drop
            for energy, top in zip(side.log_energies, self.top_energies, strict=True):
                needed[: energy.size] |= energy > top - depth
            beyond = needed.size - np.argmax(needed[::-1]) if needed.size else 0
            if np.isfinite(side.end) and (
                beyond == needed.size
                or abs(side.end - side.z[beyond]) < 0.05 * abs(side.end - self.part.centre)
            ):
                limits.append(side.end)
            elif not needed.size:
                raise OutOfReachError("the density cannot be evaluated to one side of its centre")
            else:
                limits.append(side.z[min(beyond, needed.size - 1)])
        return (0.0, limits[0]) if self.folded else (limits[0], limits[1])

    def bulk(self, degrees: Floats, window: tuple[float, float]) -> tuple[Floats, Floats]:
        """For each degree, the interval that holds the zeros of its orthogonal polynomial."""
        limits = []
        for side in self.sides:
            count = np.count_nonzero(side.sign * side.z <= side.sign * window[side.sign > 0])
            if not count:
                limits.append(np.full(degrees.size, window[side.sign > 0]))
                continue
            profile = 2 * degrees[:, None] * side.log_distance[:count] + side.log_mass[:count]
            cell_free = side.log_density[:count] + 2 * degrees[:, None] * side.log_distance[:count]
            profile = cell_free if np.isfinite(side.end) else profile
            inside = profile >= (profile.max(axis=1) - self.bulk_drop * degrees)[:, None]
            limits.append(side.z[count - 1 - np.argmax(inside[:, ::-1], axis=1)])
        return (-limits[0], limits[0]) if self.folded else (limits[0], limits[1])

    def truncation(self, degree: int) -> Floats:
        """For degrees 0..degree, the share of p²·μ that may lie beyond the last probe."""
        shares = np.zeros(degree + 1)
        for side in self.sides:
            reach = lattice_reach(self.part) if self.part.on_integers else HORIZON
            if abs(side.end - self.part.centre) < reach or not side.z.size:
                continue

            def log_share(k: int, side: Side = side) -> float:
                profile = 2 * k * side.log_distance + side.log_mass
                return float(profile[-1] - profile.max() + self._polynomial_drop(k) + _LOG_CELLS)

            if log_share(degree) > 3 - _POLYNOMIAL_DEPTH:
                for k in range(degree + 1):
                    shares[k:] = np.maximum(shares[k], np.exp(min(log_share(k), 0)))
                    if shares[k] == 1:
                        break
        return shares

    def energy_outside(self, window: tuple[float, float]) -> Floats:
        """For each function, the log of the share of f²·μ outside the window."""
        logs = np.full(len(self.functions), -inf)
        for side in self.sides:
            limit = window[side.sign > 0]
            start = np.count_nonzero(side.sign * side.z < side.sign * limit)
            for i, energy in enumerate(side.log_energies):
                if limit != side.end and energy.size and self.top_energies[i] > -inf:
                    rest = energy[min(start, energy.size - 1) :].max()
                    logs[i] = max(logs[i], rest - self.top_energies[i] + _LOG_CELLS)
        return logs


def rounding_slack(part: DensityPart, x: float) -> float:
    """How far rounding may have moved x = loc + scale·z from the point that was meant."""
    return 2 * EPSILON * (abs(part.loc) + abs(x))
