"""A night's timings: rounds over all its cells, and more rounds of those that look slower.

A cell that looks slower gets up to three times as many timings, as does one that the baseline has
not timed.

Each timing is cold: it builds and runs the cell in a fork of a process that has done the cell's
imports and run no cell. So work behind a cache counts, and work at import does not. The fork adds
some 10 ms, and a cache on disk stays warm.

A timing lies between two runs of `task=calibration`, a fixed piece of work. The CPU time of all
its threads and subprocesses is scaled to a machine on which that takes 20 ms. Time in which all
of them sleep is added unscaled, and the wait for a free core is left out (on Linux). So a busy
machine raises no alarm, and a cell that merely uses fewer cores is not `slower`.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harness.results.stored import StoredSweep
from harness.results.timings import LEAST_SECONDS, Timing, typical
from harness.sweep.cell import Cell
from harness.sweep.clusters import Inline, Local
from harness.sweep.errors import counted
from harness.sweep.execution.schedule import Schedule
from harness.sweep.execution.workers import Workers
from harness.sweep.plan import Plan
from harness.sweep.redaction import redact

_SUSPECT = 1.2
_STAGES = 3
_LEAST_TIMEOUT, _TIMEOUT_FACTOR = 120.0, 20
"""A timing may take this long, plus so many times the cell's seconds in the sweep. A library that
started threads when it was imported can hang in a fork."""


def time_cells(
    plan: Plan, sweep: StoredSweep, repeats: int, baseline: StoredSweep | None
) -> dict[str, list[Timing]]:
    """A cell that the baseline has not timed gets every further round, as it may join it.

    A round goes over all the cells, so that a burst of noise meets few timings of any one.
    """
    timings: dict[str, list[Timing]] = defaultdict(list)
    records = (cell.record for cell in sweep.cells.values() if not cell.failed)
    seconds = {record.cell: record.seconds for record in records if record}
    cells = [
        replace(cell, is_timed=True, timeout=_LEAST_TIMEOUT + _TIMEOUT_FACTOR * seconds[cell.id])
        for cell in plan.cells
        if cell.id in seconds
    ]
    if not (cells and repeats):
        return {}

    def is_in_doubt(cell: Cell) -> bool:
        earlier = baseline.cells.get(cell.id) if baseline else None
        if earlier is None or not earlier.cold_timings:
            return True
        before, after = typical(earlier.cold_timings), typical(timings[cell.id])
        return after > max(_SUSPECT * before, before + LEAST_SECONDS / 2)

    print(f"Timing {counted(len(cells), 'cell')}.", file=sys.stderr)
    cluster = plan.settings.cluster
    if isinstance(cluster, Local):  # one at a time, since cells on one machine slow each other
        cluster = Inline(**cluster.model_dump(exclude={"cpus"}))
    with cluster.start(plan) as workers:
        for number in range(_STAGES * repeats):
            if number and number % repeats == 0:
                cells = list(filter(is_in_doubt, cells))
            taken = _round(cells, workers)
            cells = [cell for cell in cells if cell.id in taken]  # it would fail or hang again
            for cell_id, timing in taken.items():
                timings[cell_id].append(timing)
    return {cell: several for cell, several in timings.items() if len(several) >= repeats}


def _round(cells: Sequence[Cell], workers: Workers) -> dict[str, Timing]:
    timings = {}
    for cell, outcome, _ in filter(None, Schedule(cells, 0, lambda _: None).run(workers)):
        if outcome.failure is None:
            fields = {name: values[0] for name, values in outcome.columns.items()}
            timings[cell.id] = Timing(**fields, host=outcome.host)
        else:
            print(redact(f"A timing of {cell.name} failed: {outcome.failure}"), file=sys.stderr)
    return timings
