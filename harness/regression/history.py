"""Each cell's time over the nights, and the nights on which it stepped."""

import datetime
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import TYPE_CHECKING

import numpy as np

from harness.results.timings import LEAST_SECONDS, SLOWDOWN

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_STEP, _STANDARD_ERRORS, _MOST_PANELS = 1.2, 5, 24


@dataclass(frozen=True)
class Night:
    number: int
    run_id: str
    started: datetime.datetime
    commit: str
    host: str
    verdict: str
    seconds: dict[str, float]
    """Each cell's scaled seconds."""

    def __str__(self) -> str:
        commit = self.commit[:10] + "-dirty" * self.commit.endswith("-dirty")
        return f"night {self.number} ({self.started:%Y-%m-%d %H:%M}, commit {commit})"


@dataclass(frozen=True)
class Step:
    night: Night
    before: float
    after: float
    is_new_host: bool

    def __str__(self) -> str:
        host = f", on the new host {self.night.host}" * self.is_new_host
        return f"stepped from {self.before:.3g} s to {self.after:.3g} s on {self.night}{host}"


def steps(nights: Sequence[Night], cell: str) -> list[Step]:
    timed = [night for night in nights if cell in night.seconds]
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
        f"{night}  {night.run_id}  {night.verdict}{'  (pinned)' * (night.run_id == baseline)}"
        for night in nights
    ]
    for cell, name in names.items():
        if seconds := [night.seconds[cell] for night in nights if cell in night.seconds]:
            lines += ["", name, "  latest: " + " ".join(f"{each:.3g}" for each in seconds[-10:])]
            lines += [f"  {step}" for step in steps(nights, cell)]
    return "\n".join(lines)


def history_figure(nights: Sequence[Night], names: dict[str, str]) -> "Figure":
    """One panel for each cell: first those that stepped, then the slowest."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    latest = {cell: time for night in nights for cell, time in night.seconds.items()}
    found = {cell: steps(nights, cell) for cell in names if cell in latest}
    shown = sorted(found, key=lambda cell: (not found[cell], -latest[cell]))[:_MOST_PANELS]
    across = max(min(len(shown), 4), 1)
    down = max(math.ceil(len(shown) / across), 1)
    figure = Figure((max(3.4 * across, 6), 2.4 * down + 0.3), layout="constrained")
    for index, cell in enumerate(shown):
        axes = figure.add_subplot(down, across, index + 1)
        timed = [night for night in nights if cell in night.seconds]
        seconds = [night.seconds[cell] for night in timed]
        axes.plot([night.number for night in timed], seconds, "o-", markersize=3, linewidth=1)
        for step in found[cell]:
            text = f"night {step.night.number}: ×{step.after / step.before:.2g}"
            axes.axvline(step.night.number, color="C3", linewidth=1)
            place = {"transform": axes.get_xaxis_transform(), "rotation": 90, "ha": "right"}
            axes.text(step.night.number, 0.03, text, place, color="C3", size="x-small")
        axes.set_title(textwrap.fill(names[cell][:120], 42), size="small", parse_math=False)
        axes.set(xlabel="night", ylabel="scaled seconds", ylim=(0, 1.15 * max(seconds)))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
    if len(shown) < len(found):
        figure.suptitle(f"{len(shown)} of {len(found):,} cells", fontsize="medium")
    return figure
