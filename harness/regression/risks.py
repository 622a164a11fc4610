"""Whether means over trials got worse: Welch's one-sided test, under Holm's correction."""

import math
from collections.abc import Sequence

from harness.regression.values import Side
from harness.sweep.columns import Real

FALSE_ALARMS = 0.01
"""The chance that a comparison of two equally good learners finds any row worse."""
_MANY_TRIALS = 1e6
_SHARE_OF_LOGS = 0.2
"""Of a row's chance of a false alarm, what the second test gets (Bonferroni)."""


def p_value(column: Real, base: Side, new: Side) -> float | None:
    """None if the mean got worse and a row has no error, as with one trial."""
    if column.better == "more":
        base, new = new, base
    name, sides = column.name, (base, new)
    before, after = (float(side.number(name) or 0) for side in sides)
    rounding = float(base.rounding(name) + new.rounding(name)) + 1e-9 * abs(before) + 1e-24
    if (rise := after - before - rounding) <= 0:
        return 1.0
    errors = [_standard_error(column, side) for side in sides]
    if errors == [0, 0]:  # every trial gave the same value, and the intervals allow for rare others
        errors = [_from_interval(column, side) or 0 for side in sides]
    if errors[0] is None or errors[1] is None:
        return None
    freedoms = [_freedom(column, side) for side in sides]
    of_means = _welch(rise, [errors[0], errors[1]], freedoms)
    # A squared risk that blows up takes its standard error with it, but not that of its logarithm.
    logs = [side.number(each) for each in column.mean_log or () for side in sides]
    if len(known := [float(each) for each in logs if each is not None]) < 4 or not any(known[2:]):
        return of_means
    of_logs = _welch(known[1] - known[0], known[2:], freedoms)
    return min(of_means / (1 - _SHARE_OF_LOGS), of_logs / _SHARE_OF_LOGS, 1.0)


def _welch(rise: float, errors: Sequence[float], freedoms: Sequence[float]) -> float:
    from scipy.special import stdtr

    if not (total := math.hypot(*errors)):
        return 0.0
    shares = sum((error / total) ** 4 / n for error, n in zip(errors, freedoms, strict=True))
    return float(stdtr(1 / shares, -rise / total))


def holm(p_values: Sequence[float]) -> list[int]:
    """The positions of the rows that are worse."""
    worse: list[int] = []
    for index in sorted(range(len(p_values)), key=p_values.__getitem__):
        if p_values[index] * (len(p_values) - len(worse)) > FALSE_ALARMS:
            break
        worse.append(index)
    return sorted(worse)


def _standard_error(column: Real, side: Side) -> float | None:
    stated = side.number(column.standard_error or "")
    return _from_interval(column, side) if stated is None else float(stated)


def _from_interval(column: Real, side: Side) -> float | None:
    from scipy.special import stdtrit

    if (ends := side.ends(column)) is None:
        return None
    return float(ends[1] - ends[0]) / (2 * float(stdtrit(_freedom(column, side), 0.975)))


def _freedom(column: Real, side: Side) -> float:
    trials = side.number(column.trials or "") or side.number("trials") or _MANY_TRIALS
    return max(float(trials) - 1, 1)
