"""The power law through one line of a plot."""

import math
from collections.abc import Sequence

from harness.figures.power_laws import PowerLaw, power_law
from harness.figures.values import log10
from harness.reports.plotting.points import Point, is_sampled, log_deviation
from harness.sweep.columns import Real
from harness.sweep.errors import counted

_LEAST_DECIMALS, _MOST_DECIMALS = 2, 4


def law_through(
    x: Sequence[float], points: Sequence[Point], across: str, column: Real
) -> tuple[PowerLaw | None, str]:
    """With a sentence that gives it, or says why there is none.

    To leave out the points that are not known would hide the steepest part.
    """
    heights = [log10(point.value) for point in points]
    deviations = [log_deviation(point, column) for point in points]
    for place, point, height, deviation in zip(x, points, heights, deviations, strict=True):
        if point.is_least or not point.is_resolved or not math.isfinite(height + deviation):
            return None, f"no exponent, as at {across} = {place:g} no positive value is known."
    is_weighted = is_sampled(column) and all(deviations)
    if len({*x}) < (2 if is_weighted else 3):
        return None, f"no exponent from {counted(len(x), 'point')}."
    law = power_law([*map(log10, x)], heights, deviations, is_weighted)
    return law, f"{in_words(law)}, for {across} from {x[0]:g} to {x[-1]:g}."


def in_words(law: PowerLaw) -> str:
    """To the first digit of its standard error, which is rounded up."""
    error = max(law.standard_error, 10**-_MOST_DECIMALS)
    decimals = max(_LEAST_DECIMALS, -math.floor(math.log10(error)))
    rounded = math.ceil(error * 10**decimals) / 10**decimals
    return f"exponent {law.exponent:z.{decimals}f} ± {rounded:.{decimals}f}"
