"""How a cell's time changed: by its repeated timings, or else by the one time of its sweep."""

from dataclasses import dataclass

from harness.regression.sides import Side
from harness.results import timings
from harness.results.stored import StoredCell

_SINGLE_RATIO, _SINGLE_SECONDS = 2, 1
"""With one timing on a side, the factor and the seconds by which the times must differ."""
_RATIO_ACROSS_HOSTS = 2
OTHER_HOST = "Times, as the hosts differ (--any-host compares them)"
ONE_TIMING = "Times that one side did not take cold, in which only a doubling by a second shows"


@dataclass(frozen=True)
class Pace:
    """Two times that differ."""

    before: float
    after: float
    unit: str

    @property
    def is_slower(self) -> bool:
        return self.after > self.before

    def __str__(self) -> str:
        least, most = sorted((self.before, self.after))
        how = "slow" if self.is_slower else "fast"
        ratio = f"{most / least:.1f} times as {how}: " if least else ""
        return f"{ratio}{self.before:.3g} → {self.after:.3g} {self.unit}"


def pace(
    base: StoredCell, new: StoredCell, any_host: bool, hosts_differ: bool
) -> Pace | str | None:
    """None if the time is the same, and the reason if it cannot be compared.

    `hosts_differ` is said of the two sweeps' drivers.
    """
    if base.cold_timings and new.cold_timings:
        return _of_timings(base.cold_timings, new.cold_timings, any_host)
    on_other_node = base.host and new.host and base.host != new.host
    if (on_other_node or hosts_differ) and not any_host:
        return OTHER_HOST
    before, after = (Side(cell.rows[0]).number("seconds") for cell in (base, new))
    if before is None or after is None:
        return "Times that a table lacks"
    if not (base.timings or new.timings):
        return _of_single_times(float(before), float(after))
    changed = _of_single_times(float(before), min([float(after), *_cold_seconds(new)]))
    return changed if changed and changed.is_slower else ONE_TIMING


def _of_single_times(before: float, after: float) -> Pace | None:
    least, most = sorted((before, after))
    if most > _SINGLE_RATIO * least and most > least + _SINGLE_SECONDS:
        return Pace(before, after, "s")
    return None


def _of_timings(
    base: list[timings.Timing], new: list[timings.Timing], any_host: bool
) -> Pace | str | None:
    shared = {each.machine for each in base} & {each.machine for each in new}
    if shared:
        base, new = ([each for each in side if each.machine in shared] for side in (base, new))
    elif not any_host:
        return OTHER_HOST
    ratio = timings.SLOWDOWN if shared else _RATIO_ACROSS_HOSTS
    if not (timings.is_slower(base, new, ratio) or timings.is_slower(new, base, ratio)):
        return None
    unit = f"scaled seconds, as medians of {len(base)} and {len(new)}"
    return Pace(timings.typical(base), timings.typical(new), unit)


def _cold_seconds(cell: StoredCell) -> list[float]:
    """They can clear a cell whose time in the sweep held imports, or a wait for a core."""
    return [each.cpu + each.idle for each in cell.cold_timings]
