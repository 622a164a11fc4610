"""task=calibration: a fixed amount of work, by whose time a night scales its timings."""

import time
from collections.abc import Iterator

import numpy as np
from flint import fmpz

from harness.sweep.protocol import Real, Row, Task


class Calibration(Task):
    """A fixed mix of Python, array, matrix and big-number work, by which timings are scaled.

    It calls none of the harness's mathematics, so no regression there can hide in it. Pinned
    baselines are scaled by it too, so the work must never change.
    """

    columns = (Real("cpu_seconds", "CPU seconds", per_cell=True, advisory=True),)

    def cost(self) -> float:
        return 0.02

    def run(self) -> Iterator[Row]:
        started = time.thread_time()
        sum(k * k % 7 for k in range(80_000))
        nodes = np.linspace(0.0, 1.0, 4096)
        for _ in range(250):
            nodes = np.sqrt(nodes * nodes + 1.0) - 0.5
        matrix = nodes.reshape(64, 64)
        for _ in range(400):
            matrix @ matrix
        number = fmpz(3) ** 4000
        for _ in range(1200):
            number * (number + 1)
        yield {"cpu_seconds": time.thread_time() - started}
