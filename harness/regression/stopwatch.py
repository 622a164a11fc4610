"""One timing of a cell, taken where the cell runs, between two runs of the calibration cell."""

import time
from collections.abc import Iterator
from pathlib import Path

from harness.sweep.protocol import Row, Task


class Stopwatch(Task):
    timed: Task
    calibration: Task

    def run(self) -> Iterator[Row]:
        before = self._calibrate()
        started = _clocks()
        list(self.timed.run())
        wall, cpu, queued = (now - then for now, then in zip(_clocks(), started, strict=True))
        yield {
            "cpu": cpu,
            "idle": max(wall - cpu - queued, 0.0),
            "calibration": (before + self._calibrate()) / 2,
        }

    def _calibrate(self) -> float:
        (row,) = self.calibration.run()
        return row["cpu_seconds"]


def _clocks() -> tuple[float, float, float]:
    """Wall and CPU time, and the time spent waiting for a free core, which Linux alone tells."""
    try:
        queued = int(Path("/proc/thread-self/schedstat").read_bytes().split()[1]) / 1e9
    except OSError:
        queued = 0.0
    return time.perf_counter(), time.process_time(), queued
