"""Whether learning risks rose: Welch's one-sided test of each row, under Holm's correction."""

import math
from collections.abc import Sequence

from harness.regression.values import Side

FALSE_ALARMS = 0.01
"""The chance that a comparison of two equally good learners finds any row worse."""
_MANY_TRIALS = 1e6
_LOG_COLUMNS = ("mean_log_risk", "mean_log_risk_se")
_SHARE_OF_LOGS = 0.2
"""Of a row's chance of a false alarm, what the second test gets (Bonferroni)."""


def p_value(base: Side, new: Side) -> float | None:
    """None if the risk rose and a row has no error, as with one trial."""
    before, after = (float(side.number("risk") or 0) for side in (base, new))
    rounding = float(base.rounding("risk") + new.rounding("risk")) + 1e-9 * abs(before) + 1e-24
    if (rise := after - before - rounding) <= 0:
        return 1.0
    errors = [_standard_error(side) for side in (base, new)]
    if errors == [0, 0]:  # every trial gave the same risk, and the intervals allow for rare others
        errors = [_from_interval(side) or 0 for side in (base, new)]
    if errors[0] is None or errors[1] is None:
        return None
    of_means = _welch(rise, errors[0], errors[1], base, new)
    # A squared risk that blows up takes its standard error with it, but not that of its logarithm.
    logs = [side.number(name) for name in _LOG_COLUMNS for side in (base, new)]
    if len(known := [float(each) for each in logs if each is not None]) < 4 or not any(known[2:]):
        return of_means
    of_logs = _welch(known[1] - known[0], known[2], known[3], base, new)
    return min(of_means / (1 - _SHARE_OF_LOGS), of_logs / _SHARE_OF_LOGS, 1.0)


def _welch(rise: float, base_error: float, new_error: float, base: Side, new: Side) -> float:
    from scipy.special import stdtr

    if not (total := math.hypot(base_error, new_error)):
        return 0.0
    shares = (base_error / total) ** 4 / _freedom(base) + (new_error / total) ** 4 / _freedom(new)
    return float(stdtr(1 / shares, -rise / total))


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
