"""Whether means over trials got worse: Welch's one-sided test, under Holm's correction."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.regression.sides import ROUNDING, Side
from harness.regression.values import Change, Verdict, as_declared, of_error
from harness.results.stored import StoredCell
from harness.sweep.columns import NUMBER, Real
from harness.sweep.labels import short

FALSE_ALARMS = 0.01
"""The chance that a comparison of two equally good learners finds any row worse."""
_MANY_TRIALS = 1e6
_SHARE_OF_LOGS = 0.2
"""Of a row's chance of a false alarm, what the second test gets (Bonferroni)."""
_ROUNDING = 1e-9
"""What another machine's arithmetic may change: of a risk, and of one that is 0."""
_ROUNDING_OF_ZERO = 1e-24


class Mean(NamedTuple):
    column: Real
    cell: StoredCell
    before: Side
    after: Side

    @property
    def can_be_tested(self) -> bool:
        """Whether it is a number on both sides, and has an error on either."""
        sides, name = (self.before, self.after), self.column.name
        if not all(NUMBER.fullmatch(side.row[name]) for side in sides):
            return False
        are_finite = all(side.number(name) is not None for side in sides)
        return are_finite and any(side.stated_error(self.column) is not None for side in sides)


def changes(means: Sequence[Mean]) -> Iterator[tuple[Mean, Change]]:
    """Of the means that state an error. Any other is compared as a plain value."""
    tested = [mean for mean in means if mean.can_be_tested]
    worse = [p_value(column, before, after) for column, _, before, after in tested]
    better = [p_value(column, after, before) for column, _, before, after in tested]
    found: dict[int, tuple[Verdict, float | None]]
    found = {index: ("better", better[index]) for index in holm(better)}
    found |= {index: ("worse", worse[index]) for index in holm(worse)}
    for index, mean in enumerate(tested):
        column, name = mean.column, mean.column.name
        if index in found:
            verdict, p = found[index]
            detail = f"{name} {short(mean.before.row[name])} → {short(mean.after.row[name])}"
            detail += f" (p = {p:.1g}, among {len(tested):,} tested)"
            yield mean, as_declared(column, Change(verdict, "risk", name, detail))
            continue
        undecided = _undecided(mean, has_test=worse[index] is not None)
        if undecided:
            yield mean, as_declared(column, undecided)


def _undecided(mean: Mean, has_test: bool) -> Change | None:
    """Of a mean that no test found changed. An error that grew would hide any change."""
    column, _, before, after = mean
    coarser = of_error(column, before, after)
    if coarser:
        return coarser
    if not has_test:
        detail = f"Rows whose {column.words} moved, with no interval to test"
        return Change("uncompared", "risk", column.name, detail)
    has_doubled = after.size(column) > 2 * before.size(column) + ROUNDING
    if column.better == "less" and has_doubled:
        detail = f"Rows whose {column.words} doubled, within its noise"
        return Change("noted", "risk", column.name, detail)
    return None


def p_value(column: Real, base: Side, new: Side) -> float | None:
    """That the mean got worse, which without a direction it does either way.

    None if it did and a row has no error, as with one trial.
    """
    if column.better is not None:
        return _of_rise(column, *((base, new) if column.better == "less" else (new, base)))
    rise, fall = _of_rise(column, base, new), _of_rise(column, new, base)
    return None if rise is None or fall is None else min(2 * min(rise, fall), 1.0)


def _of_rise(column: Real, base: Side, new: Side) -> float | None:
    name, sides = column.name, (base, new)
    before, after = (float(side.number(name) or 0) for side in sides)
    rounding = (
        float(base.rounding(name) + new.rounding(name))
        + _ROUNDING * abs(before)
        + _ROUNDING_OF_ZERO
    )
    rise = after - before - rounding
    if rise <= 0:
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
    known = [float(each) for each in logs if each is not None]
    if len(known) < 4 or not any(known[2:]):
        return of_means
    of_logs = _welch(known[1] - known[0], known[2:], freedoms)
    return min(of_means / (1 - _SHARE_OF_LOGS), of_logs / _SHARE_OF_LOGS, 1.0)


def _welch(rise: float, errors: Sequence[float], freedoms: Sequence[float]) -> float:
    from scipy.special import stdtr

    total = math.hypot(*errors)
    if not total:
        return 0.0
    shares = sum((error / total) ** 4 / n for error, n in zip(errors, freedoms, strict=True))
    return float(stdtr(1 / shares, -rise / total))


def holm(p_values: Sequence[float | None]) -> list[int]:
    """The positions of the rows that are worse. None stands for a row without a test."""
    known = {index: p for index, p in enumerate(p_values) if p is not None}
    worse: list[int] = []
    for index in sorted(known, key=known.__getitem__):
        if known[index] * (len(known) - len(worse)) > FALSE_ALARMS:
            break
        worse.append(index)
    return sorted(worse)


def _standard_error(column: Real, side: Side) -> float | None:
    stated = side.number(column.standard_error or "")
    return _from_interval(column, side) if stated is None else float(stated)


def _from_interval(column: Real, side: Side) -> float | None:
    from scipy.special import stdtrit

    ends = side.ends(column)
    if ends is None:
        return None
    return float(ends[1] - ends[0]) / (2 * float(stdtrit(_freedom(column, side), 0.975)))


def _freedom(column: Real, side: Side) -> float:
    trials = side.number(column.trials or "") or side.number("trials") or _MANY_TRIALS
    return max(float(trials) - 1, 1)
