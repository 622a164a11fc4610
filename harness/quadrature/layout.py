"""The first panels on a density, laid out by what theory says of its orthogonal polynomials."""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from harness.measures.tails import local_exponents
from harness.numerics.errors import OutOfReachError
from harness.numerics.search import KINK_REACH, SCAN
from harness.parameters import Floats
from harness.quadrature.window import Survey

# What one panel of 40 nodes holds to rounding, with room to spare.
_ZEROS_PER_PANEL = 11.0
_LOG_DENSITY_PER_PANEL = 90.0
_LOG_DISTANCE_PER_PANEL = 4.0

_LEVELS = np.array([1, 0.85, 0.7, 0.55, 0.4, 0.28, 0.18, 0.1, 0.05, 0.02, 0.006, 0.001, 0])
_MAX_KINKS = 10_000
_ENCLOSED_GRID = 257
"""A formula refines the grid on which it looks for kinks, so a coarse one will do."""


class Panels(NamedTuple):
    """Each panel is z = origin + side·t for t in (near, far); every field is a column.

    The origin is the nearest special point, where the density is like t^exponent. A panel that
    spans more than a factor of 8 in t has its nodes spread in log t.
    """

    origin: Floats
    side: Floats
    exponent: Floats
    near: Floats
    far: Floats

    def take(self, which: Any) -> "Panels":
        return Panels(*(column[which] for column in self))

    @property
    def size(self) -> int:
        return self.origin.size

    @property
    def end_exponent(self) -> Floats:
        """The exponent of the panel's own Gauss–Jacobi rule."""
        return np.where(self.near == 0, self.exponent, 0.0)[:, 0]


def join(groups: list[Panels]) -> Panels:
    return (
        groups[0] if len(groups) == 1 else Panels(*map(np.concatenate, zip(*groups, strict=True)))
    )


def _anchors(survey: Survey, window: tuple[float, float]) -> Floats:
    part, (low, high) = survey.part, window
    kinks = survey.kinks
    if searching := [each for each in survey.functions if not each.knows_breakpoints]:
        first, last = np.arcsinh((np.array(window) - part.centre) / part.width)
        count = _ENCLOSED_GRID if all(each.has_enclosure for each in searching) else SCAN
        grid = part.centre + part.width * np.sinh(np.linspace(first, last, count))
        kinks = np.r_[kinks, survey.find_kinks(grid, _MAX_KINKS, KINK_REACH)]
    anchors = {z for z in (*kinks.tolist(), *part.breakpoints, *part.ends) if low <= z <= high}
    if survey.folded or all(abs(z - part.centre) > part.width / 8 for z in anchors):
        anchors.add(part.centre)
    return np.array(sorted(anchors))


def _phase(
    survey: Survey, window: tuple[float, float], degree: int, depth: float
) -> tuple[Floats, Floats]:
    """A grid over the window, and the number of panels needed up to each of its points.

    The zeros of the orthogonal polynomial of degree D are spread like a sum of D arcsine
    laws, one on the bulk of each lower degree (Rakhmanov's formula).
    """
    part, (low, high) = survey.part, window
    z = np.concatenate([side.z[:: side.sign] for side in survey.sides])
    log_density = np.concatenate([side.log_density[:: side.sign] for side in survey.sides])
    start, stop = np.searchsorted(z, window)
    z = np.concatenate([[low], z[start:stop], [high]])
    # One probe beyond each end of the window stands in for that end.
    log_density = log_density.take(np.arange(start - 1, stop + 1), mode="clip")
    levels = _LEVELS * (degree + 1)
    left, right = survey.bulk((levels[:-1] + levels[1:]) / 2, window)
    cosines = (2 * z[:, None] - left - right) / (right - left + 1e-300)
    zeros = np.arccos(np.clip(cosines, -1, 1)) @ np.diff(levels) / np.pi
    distance = np.arcsinh((z - part.centre) / part.width)
    steps = np.diff([zeros / _ZEROS_PER_PANEL, distance / _LOG_DISTANCE_PER_PANEL]) ** 2
    # A fall to zero, or far beyond anything that counts, needs no more than one panel.
    fall = np.abs(np.diff(log_density)) / _LOG_DENSITY_PER_PANEL
    fall = np.where(fall < 4 + (degree + depth) / 8, fall, 1.0)
    fall[np.maximum(log_density[1:], log_density[:-1]) == -inf] = 0
    return z, np.concatenate([[0], np.cumsum(np.sqrt(steps[0] + steps[1] + fall**2))])


def lay_out(
    survey: Survey, window: tuple[float, float], degree: int, depth: float, most: int
) -> Panels:
    """Panels that share the work evenly, with an edge at every special point."""
    anchors, (z, phase) = _anchors(survey, window), _phase(survey, window, degree, depth)
    # Two arms leave each anchor, and end halfway to the next one or at the window's edge.
    limits = np.concatenate([window[:1], (anchors[1:] + anchors[:-1]) / 2, window[1:]])
    origins, ends = (
        np.concatenate([anchors, anchors]),
        np.concatenate([limits[:-1], limits[1:]]),
    )
    origins, ends = origins[origins != ends], ends[origins != ends]
    sides = np.sign(ends - origins)
    exponents = local_exponents(survey.part.log_density, origins, sides, survey.part.width)
    first, last = np.interp([origins, ends], z, phase)
    counts = np.maximum(np.ceil(np.abs(last - first)), 1).astype(int)
    if counts.sum() > most:
        raise OutOfReachError(
            f"the measure needs {counts.sum():,} quadrature panels; the limit is {most:,}"
        )
    arm = np.repeat(np.arange(counts.size), counts)
    index = np.arange(1, arm.size + 1) - (np.cumsum(counts) - counts)[arm]
    edges = np.interp(first[arm] + (last - first)[arm] * index / counts[arm], phase, z)
    far = np.abs(np.where(index == counts[arm], ends[arm], edges) - origins[arm])
    near = np.where(index == 1, 0, np.concatenate([[0], far[:-1]]))
    columns = np.array([origins[arm], sides[arm], exponents[arm], near, far])
    return Panels(*columns[:, far > near, None])
