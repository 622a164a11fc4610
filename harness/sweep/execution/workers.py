"""What the scheduler asks of a place that runs cells, and the one that needs no Ray."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol, Self

from harness.sweep.cell import Cell
from harness.sweep.execution.site import Limits, Site
from harness.sweep.execution.supervisor import Report, Supervisor

Batch = list[Cell]


class Workers(Protocol):
    @property
    def slots(self) -> int:
        """How many cells can run at once."""

    @property
    def window(self) -> int:
        """How many batches may be in flight."""

    def preload(self, modules: Sequence[str], cells: int) -> None:
        """Have enough workers for that many cells import these modules, and return at once."""

    def submit(self, batch: Batch) -> None: ...

    def collect(self) -> list[tuple[Batch, Report | str]]:
        """Wait a little for batches to end. A batch that was lost comes with the cause."""


class InlineWorkers:
    slots = window = 1

    def __init__(self, site: Site, limits: Limits) -> None:
        self._supervisor = Supervisor(site, limits)
        self._waiting: deque[Batch] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.stop()

    def preload(self, modules: Sequence[str], cells: int) -> None:
        self._supervisor.preload(modules)

    def submit(self, batch: Batch) -> None:
        self._waiting.append(batch)

    def collect(self) -> list[tuple[Batch, Report | str]]:
        batch = self._waiting.popleft()
        return [(batch, self._supervisor.run(batch))]
