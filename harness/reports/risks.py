"""Whether learning risks rose: Welch's one-sided test of each row, under Holm's correction."""

import math
from collections.abc import Sequence

from harness.reports.values import Side

FALSE_ALARMS = 0.01
"""The chance that a comparison of two equally good learners finds any row worse."""
_MANY_TRIALS = 1e6


def p_value(base: Side, new: Side) -> float | None:
    """None if the risk rose and a row has no error, as with one trial."""
    before, after = (float(side.number("risk") or 0) for side in (base, new))
    rounding = float(base.rounding("risk") + new.rounding("risk")) + 1e-9 * abs(before) + 1e-24
    if (rise := after - before - rounding) <= 0:
        return 1.0
    from scipy.special import stdtr

    errors = [_standard_error(side) for side in (base, new)]
    if errors == [0, 0]:  # every trial gave the same risk, and the intervals allow for rare others
        errors = [_from_interval(side) or 0 for side in (base, new)]
    if errors[0] is None or errors[1] is None:
        return None
    if not (total := math.hypot(errors[0], errors[1])):
        return 0.0
    shares = ((errors[0] / total) ** 4 / _freedom(base), (errors[1] / total) ** 4 / _freedom(new))
    return float(stdtr(1 / sum(shares), -rise / total))


def holm(p_values: Sequence[float]) -> list[int]:
    """The positions of the rows that are worse."""
    worse: list[int] = []
    for index in sorted(range(len(p_values)), key=p_values.__getitem__):
        if p_values[index] * (len(p_values) - len(worse)) > FALSE_ALARMS:
            break
        worse.append(index)
    return sorted(worse)


def _standard_error(side: Side) -> float | None:
    stated = side.number("risk_se")
    return _from_interval(side) if stated is None else float(stated)


def _from_interval(side: Side) -> float | None:
    from scipy.special import stdtrit

    low, high = side.number("risk_low"), side.number("risk_high")
    if low is None or high is None:
        return None
    return float(high - low) / (2 * float(stdtrit(_freedom(side), 0.975)))


def _freedom(side: Side) -> float:
    return max(float(side.number("risk_trials") or side.number("trials") or _MANY_TRIALS) - 1, 1)
