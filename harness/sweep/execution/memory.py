"""Whether a cell, with the processes that it has started, holds more memory than it may."""

import contextlib
import time

import psutil

from harness.sweep.execution import resources
from harness.sweep.execution.processes import Tethered
from harness.sweep.execution.site import Limits

_NEARLY_FULL = 0.07
"""The share of a node's memory that is left when we act. Ray would at 5%, and would pick its victim
without seeing who is at fault."""
_REST_FACTOR = 20
"""A count reads all the node's processes, so it is followed by a rest so many times as long."""


class MemoryGuard:
    def __init__(self, runner: Tethered, limits: Limits) -> None:
        self._runner, self._limits = runner, limits
        self._next_count = 0.0

    def failure(self) -> str | None:
        started = time.monotonic()
        if started < self._next_count:
            return None
        spent = time.thread_time()
        failure = self._count()
        self._next_count = started + _REST_FACTOR * (time.thread_time() - spent)
        return failure

    def _count(self) -> str | None:
        limit = self._limits.memory
        if limit is not None and self._holds_more_than(limit):
            allowed = f"cluster.memory_per_cell, {limit / 1e9:.3g} GB"
            return f"out of memory: the cell took more than {allowed}"
        node = resources.memory()
        if node.available < _NEARLY_FULL * node.total:
            share = node.total * self._limits.cpus / resources.usable_cpus()
            if self._holds_more_than(share / 2):
                return "out of memory: the node was nearly full, and this cell held a large part"
        return None

    def _holds_more_than(self, most: float) -> bool:
        family = self._runner.family()
        resident = [*map(_resident, family)]
        if sum(resident) <= most:
            return False
        # Forks share most of their pages, which the slower proportional size counts once.
        return max(resident) > most or sum(map(_proportional, family)) > most


def _resident(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _proportional(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        sizes = process.memory_full_info()
        return getattr(sizes, "pss", sizes.uss)  # Linux alone has it
    return 0
