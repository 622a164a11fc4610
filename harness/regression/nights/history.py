"""Each cell's time over the nights, and the nights on which it stepped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from harness.figures import Axis, Chart, Curve, Panel
from harness.regression.nights.night import Night
from harness.results.stored import StoredSweep
from harness.results.timings import LEAST_SECONDS, SLOWDOWN

_LEAST_STEP, _STANDARD_ERRORS = 1.2, 5
_MOST_NIGHTS = 400


@dataclass(frozen=True)
class Step:
    night: Night
    before: float
    after: float
    is_new_host: bool

    def __str__(self) -> str:
        host = f", on the new host {self.night.host}" if self.is_new_host else ""
        return f"stepped from {self.before:.3g} s to {self.after:.3g} s on {self.night}{host}"


def listed(nights: Sequence[Night]) -> list[Night]:
    """The latest of those that are not deleted."""
    return [night for night in nights if not night.is_deleted][-_MOST_NIGHTS:]


def names(sweep: StoredSweep) -> dict[str, str]:
    return {cell.id: cell.name for cell in sweep.cells.values()}


def _timed(nights: Sequence[Night], cell: str) -> list[Night]:
    """Those that timed the cell in the same way as the latest that timed it."""
    timed = [night for night in nights if cell in night.seconds]
    return [night for night in timed if night.is_cold == timed[-1].is_cold]


def steps(nights: Sequence[Night], cell: str) -> list[Step]:
    timed = _timed(nights, cell)
    seconds = [night.seconds[cell] for night in timed]
    starts = step_positions(seconds)
    levels = [median(seconds[a:b]) for a, b in pairwise([0, *starts, len(timed)]) if a < b]
    return [
        Step(timed[start], before, after, timed[start].host != timed[start - 1].host)
        for start, (before, after) in zip(starts, pairwise(levels), strict=True)
    ]


def step_positions(seconds: Sequence[float]) -> list[int]:
    """Where each new level starts, by optimal partitioning of the logarithms (Jackson, 2005).

    The cost is the squared error, plus (5σ)² for each step, with σ from the median difference
    between neighbours. Steps that are too small to matter are then dropped.
    """
    if len(seconds) < 2:
        return []
    logs = np.log(seconds)
    # Few differences say nothing of the noise: a lone step would pass for it.
    noise = 1.048 * float(np.median(np.abs(np.diff(logs)))) if len(logs) > 3 else 0.0
    penalty = max(_STANDARD_ERRORS * noise, math.log(SLOWDOWN) / math.sqrt(2)) ** 2
    sums, squares = (np.concatenate([[0.0], np.cumsum(logs**power)]) for power in (1, 2))
    costs, last = np.zeros(len(logs) + 1), [0]
    for end in range(1, len(logs) + 1):
        totals = sums[end] - sums[:end]
        errors = squares[end] - squares[:end] - totals**2 / np.arange(end, 0, -1)
        last.append(int(np.argmin(costs[:end] + errors)))
        costs[end] = costs[last[end]] + errors[last[end]] + penalty
    edges = [len(logs)]
    while edges[0]:
        edges.insert(0, last[edges[0]])
    levels = [sorted((median(seconds[a:b]), median(seconds[b:c]))) for a, b, c in _triples(edges)]
    return [
        edge
        for edge, (low, high) in zip(edges[1:], levels, strict=False)
        if high > max(_LEAST_STEP * low, low + LEAST_SECONDS)
    ]


def _triples(edges: list[int]) -> list[tuple[int, int, int]]:
    return list(zip(edges, edges[1:], edges[2:], strict=False))


def history_text(nights: Sequence[Night], names: dict[str, str], baseline: str | None) -> str:
    lines = [
        f"{night}  {night.run_id}  {night.verdict}"
        + ("  (pinned)" if night.run_id == baseline else "")
        for night in nights
    ]
    for cell, name in names.items():
        seconds = [night.seconds[cell] for night in _timed(nights, cell)]
        if seconds:
            latest = " ".join(f"{each:.3g}" for each in seconds[-10:])
            lines += ["", name, f"  latest seconds: {latest}"]
            lines += [f"  {step}" for step in steps(nights, cell)]
    return "\n".join(lines)


def history_chart(nights: Sequence[Night], names: dict[str, str]) -> Chart:
    """One panel for each cell: first those that stepped, then the slowest."""
    latest = {cell: time for night in nights for cell, time in night.seconds.items()}
    found = {cell: steps(nights, cell) for cell in names if cell in latest}
    panels = []
    for cell in sorted(found, key=lambda cell: (not found[cell], -latest[cell])):
        times = {night.number: night.seconds[cell] for night in _timed(nights, cell)}
        marks = {
            f"night {step.night.number}: ×{step.after / step.before:.2g}": step.night.number
            for step in found[cell]
        }
        curve = Curve(times.keys(), times.values(), cells=[cell])
        seconds = Axis("scaled seconds", limits=(0, 1.15 * max(times.values())))
        panels.append(Panel([curve], Axis("night"), seconds, names[cell], marks))
    return Chart(panels)
