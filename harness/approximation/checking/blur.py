"""The error that the rounding of linear forms adds to a problem in several dimensions.

A form is rounded to the size of its mean, which may be far above its deviation, and both of a
method's rules share that rounding. It also shows in a thin cap that a kink cuts off a ball. So such
a problem is solved again, under a measure that is moved by more, and the change joins the error.
"""

from dataclasses import replace

import numpy as np

from harness.approximation.checking.probe import NUDGE, Sample
from harness.approximation.estimates import with_neighbours
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.parameters import Floats

OBSTACLE = "the rounding of x blurs f, as where the mean is large; move μ and f toward 0"

_LARGE_MEAN = 256.0
"""In deviations. Below it, rounding moves a form by under 6e-14 of its deviation."""
_FEW, _MOSTLY = 16, 0.9
_PATTERN = np.array([1.0, 0.414, -0.732, 1.618, -0.236])
"""No simple form is constant along it, and it leaves a product few distinct laws."""


def blurring_shift(sample: Sample) -> Floats | None:
    """A move of μ, if rounding may show. Atoms stay, since ties on them are decided exactly."""
    points = sample.points
    if not points.size:
        return None
    first = points[:_FEW]
    is_far = np.abs(first[0]) > _LARGE_MEAN * np.abs(first - first[0]).mean(axis=0)
    moves = is_far | _may_cut_a_cap(sample)
    if not moves.any():
        return None
    sizes = np.abs(points).max(axis=0)
    distinct = 1 + np.count_nonzero(np.diff(np.sort(points, axis=0), axis=0), axis=0)
    moves &= distinct > _MOSTLY * len(points)
    if not moves.any():
        return None
    powers_of_two = np.exp2(np.ceil(np.log2(np.where(moves, sizes, 1))))
    return moves * NUDGE * powers_of_two * np.resize(_PATTERN, sizes.size)


def _may_cut_a_cap(sample: Sample) -> bool:
    """Whether a ridge has a kink with few points on one side, under a sphere or a ball."""
    field, measure = sample.field, sample.measure
    if not field.ridge or len(field.variables) == 1 or measure.marginals():
        return False
    radial = measure.radial()
    if radial is None or radial.variance is not None:
        return False
    shares = [np.mean(switch(sample.points) > 0) for switch in field.switches]
    return any(max(share, 1 - share) > _MOSTLY for share in shares)


def with_blur(outcome: Outcome, shifted: Outcome) -> Outcome:
    """With the change at each degree as a further error."""
    estimates = outcome.estimates
    changes = np.abs(shifted.estimates.padded(len(estimates)).ratio(estimates) - 1)
    is_exact_or_loose = (estimates.mantissas == 0) | np.isinf(estimates.errors)
    changes = np.where(is_exact_or_loose, 0, np.where(changes >= 0, changes, np.inf))
    errors = np.where(is_exact_or_loose, 0, with_neighbours(changes))
    return replace(
        outcome,
        estimates=replace(estimates, errors=estimates.errors + errors),
        tolerance=max(outcome.tolerance, LOOSE_TOLERANCE),
        obstacle=OBSTACLE if errors.max(initial=0) > LOOSE_TOLERANCE else outcome.obstacle,
    )
