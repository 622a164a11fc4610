"""The first panels: two arms from each special point, each cut into pieces."""

from collections.abc import Callable
from math import inf

import numpy as np

from harness.measures.parts import DensityPart
from harness.measures.tails import local_exponents
from harness.numerics.arrays import TINY
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Integers
from harness.quadrature.mesh.anchors import (
    NO_ANCHORS,
    Anchors,
    folded,
    kinks_within,
    merged,
    nearest_among,
    special_points,
)
from harness.quadrature.mesh.panels import Panels
from harness.quadrature.mesh.window import Survey, Window

_NEAR_CENTRE = 1 / 8
"""In widths of μ. A special point this close to the peak stands in for it."""
_STEPS = np.exp2([0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 320, 384, 448])
"""In widths of μ, the distances at which `cut_geometrically` cuts."""

_BLURRED = 2.0**16
"""In doubles, well past the distances at which `local_exponents` looks."""

# What one panel of 40 nodes holds to rounding, with room to spare.
_ZEROS_PER_PANEL = 11.0
_LOG_DENSITY_PER_PANEL = 90.0
_LOG_DISTANCE_PER_PANEL = 4.0
_LEVELS = np.array([1, 0.85, 0.7, 0.55, 0.4, 0.28, 0.18, 0.1, 0.05, 0.02, 0.006, 0.001, 0])
"""The shares of the degree between which Rakhmanov's sum is taken as one term."""


def anchors_of(survey: Survey, window: Window, most_kinks: int) -> Anchors:
    """In order: μ's special points and its peak, and the kinks that a scan of the window finds."""
    part, (low, high) = survey.part, window
    searching = [each for each in survey.functions if not each.knows_breakpoints]
    fixed = special_points(part)
    scanned = kinks_within(part, searching, (-high if survey.folded else low, high), most_kinks)
    if survey.folded:
        fixed, scanned = fixed.take(fixed.z >= 0), folded(part, scanned)
    anchors = merged(part, survey.functions, fixed, Anchors.join(survey.kinks, scanned))
    reach = 0.0 if survey.folded else _NEAR_CENTRE * part.width
    if np.any(np.abs(anchors.z - part.centre) <= reach):
        return anchors
    anchors = Anchors.join(anchors, Anchors.at_z(part, np.array([part.centre], dtype=float)))
    return anchors.take(anchors.order())


def arms(part: DensityPart, anchors: Anchors, ends: Window) -> Panels:
    """Two panels leave each anchor, and end halfway to the next one or at one of the `ends`."""
    count = anchors.z.size
    halves = anchors.gaps() / (2 * part.scale)
    lengths = np.concatenate([[anchors.z[0] - ends[0]], halves, halves, [ends[1] - anchors.z[-1]]])
    kept = np.flatnonzero(lengths > 0)
    origins, sides = anchors.take(kept % count), np.where(kept < count, -1.0, 1.0)
    singular_z, gaps, powers = _nearest_singularities(part, origins, sides)
    return Panels(
        *origins,
        step=sides * part.scale,
        near=np.zeros(kept.size),
        far=lengths[kept],
        singular_z=singular_z,
        singular_gap=gaps,
        singular_power=powers,
        width=np.full(kept.size, part.width),
        part=np.zeros(kept.size, int),
        is_cut=(kept == 0) | (kept == 2 * count - 1),
    )


def _nearest_singularities(
    part: DensityPart, origins: Anchors, sides: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each arm, the fields of `Panels` that start with `singular`."""
    powers = local_exponents(part.log_density, origins.z, sides, part.width)
    special = special_points(part) if powers.any() else NO_ANCHORS
    if not special.z.size:
        return origins.z, np.zeros(sides.size), powers
    nearest = nearest_among(special, origins)
    z, gaps = special.z[nearest], origins.minus(special.take(nearest)) / part.scale

    # A special point may have moved to a kink, so its own anchor is the closest that has its z.
    least_gaps = np.full(special.z.size, inf)
    np.minimum.at(least_gaps, nearest, np.abs(gaps))
    is_special = (origins.z == z) & (np.abs(gaps) == least_gaps[nearest])

    # Seen from a kink that is only some doubles away, a singularity seems to lie on the kink.
    is_blurred = np.abs(gaps) < _BLURRED * np.spacing(np.abs(z))
    facing_powers = local_exponents(part.log_density, z, np.sign(gaps), part.width)
    is_beside = ~is_special & (facing_powers != 0) & (is_blurred | (powers == 0))
    return (
        np.where(is_beside, z, origins.z),
        np.where(is_beside, gaps, 0.0),
        np.where(is_beside, facing_powers, powers),
    )


def cut_geometrically(whole: Panels) -> Panels:
    """Pieces that grow with their distance from the origin, however far the arms reach."""
    # A last piece is at least half as long as the distance to it.
    counts = np.searchsorted(1.5 * _STEPS, whole.far / whole.width) + 1
    return _cut(whole, counts, lambda arm, k: whole.width[arm] * _STEPS.take(k - 1, mode="clip"))


def cut_for_polynomials(
    whole: Panels, survey: Survey, window: Window, degree: int, depth: float, most: int
) -> Panels:
    """Pieces that share evenly the work of integrating μ's orthogonal polynomials."""
    z, phase = _phase(survey, window, degree, depth)
    first, last = np.interp([whole.z, whole.z + whole.side * whole.far], z, phase)
    counts = np.maximum(np.ceil(np.abs(last - first)), 1).astype(int)
    if counts.sum() > most:
        raise OutOfReachError(
            f"the measure needs {counts.sum():,} quadrature panels; the limit is {most:,}"
        )

    def distance(arm: Integers, k: Integers) -> Floats:
        reached = first[arm] + (last - first)[arm] * k / counts[arm]
        return np.abs(np.interp(reached, phase, z) - whole.z[arm])

    return _cut(whole, counts, distance)


def _cut(
    whole: Panels, counts: Integers, distance: Callable[[Integers, Integers], Floats]
) -> Panels:
    """Each arm in so many pieces. `distance` gives t at the end of an arm's k-th, from k = 1."""
    arm = np.repeat(np.arange(counts.size), counts)
    k = np.arange(1, arm.size + 1) - (np.cumsum(counts) - counts)[arm]
    far = np.where(k == counts[arm], whole.far[arm], distance(arm, k))
    near = np.where(k == 1, 0, np.concatenate([[0], far[:-1]]))
    kept = far > near
    return whole.take(arm[kept]).between(near[kept], far[kept])


def _phase(survey: Survey, window: Window, degree: int, depth: float) -> tuple[Floats, Floats]:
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
    cosines = (2 * z[:, None] - left - right) / (right - left + TINY)
    zeros = np.arccos(np.clip(cosines, -1, 1)) @ np.diff(levels) / np.pi
    distance = np.arcsinh((z - part.centre) / part.width)
    steps = np.diff([zeros / _ZEROS_PER_PANEL, distance / _LOG_DISTANCE_PER_PANEL]) ** 2
    # A fall to zero, or far beyond anything that counts, needs no more than one panel.
    fall = np.abs(np.diff(log_density)) / _LOG_DENSITY_PER_PANEL
    fall = np.where(fall < 4 + (degree + depth) / 8, fall, 1.0)
    fall[np.maximum(log_density[1:], log_density[:-1]) == -inf] = 0
    return z, np.concatenate([[0], np.cumsum(np.sqrt(steps[0] + steps[1] + fall**2))])
