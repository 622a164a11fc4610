"""A night's timings: rounds over all its cells, and more rounds of those that look slower."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.results.timings import LEAST_SECONDS, Timing, typical
from harness.sweep.cell import Cell, Choice
from harness.sweep.clusters import Inline, Local
from harness.sweep.execution.schedule import Schedule
from harness.sweep.execution.workers import Workers
from harness.sweep.plan import Plan
from harness.sweep.redaction import redact

_STOPWATCH = "harness.regression.stopwatch.Stopwatch"
_CALIBRATION = Choice("task", "calibration", "harness.tasks.calibration.Calibration", {})
_SUSPECT = 1.2
_CALIBRATION_ALLOWANCE = 5.0
"""Seconds added to a cell's time-out."""


def time_cells(
    plan: Plan, cells: Sequence[Cell], repeats: int, baseline: Mapping[str, list[Timing]] | None
) -> dict[str, list[Timing]]:
    """Without a baseline, this night may become one, and every cell gets the further rounds.

    A round goes over all the cells, so that a burst of noise meets few timings of any one.
    """
    timings: dict[str, list[Timing]] = defaultdict(list)
    if not (cells and repeats):
        return {}

    def is_in_doubt(cell: Cell) -> bool:
        if baseline is None or not timings[cell.id]:
            return True
        if not baseline.get(cell.id):
            return False
        before, after = typical(baseline[cell.id]), typical(timings[cell.id])
        return after > max(_SUSPECT * before, before + LEAST_SECONDS / 2)

    cluster = plan.settings.cluster
    if isinstance(cluster, Local):  # one at a time, since cells on one machine slow each other
        cluster = Inline(**cluster.model_dump(exclude={"cpus"}))
    with cluster.start(plan) as workers:
        for number in range(3 * repeats):
            if number in (repeats, 2 * repeats):
                cells = list(filter(is_in_doubt, cells))
            for cell, timing in _round(cells, workers).items():
                timings[cell].append(timing)
    return {cell: several for cell, several in timings.items() if several}


def _round(cells: Sequence[Cell], workers: Workers) -> dict[str, Timing]:
    schedule = Schedule(map(_under_stopwatch, cells), 0, lambda _: None)
    timings = {}
    for cell, outcome, _ in filter(None, schedule.run(workers)):
        if outcome.failure is None:
            columns = {name: values[0] for name, values in outcome.columns.items()}
            timings[cell.id] = Timing(**columns, host=outcome.host)
        else:
            print(redact(f"A timing of {cell.id} failed: {outcome.failure}"), file=sys.stderr)
    return timings


def _under_stopwatch(cell: Cell) -> Cell:
    task = Choice(
        "task", "stopwatch", _STOPWATCH, {"timed": cell.task, "calibration": _CALIBRATION}
    )
    return replace(cell, task=task, timeout=cell.timeout and cell.timeout + _CALIBRATION_ALLOWANCE)
