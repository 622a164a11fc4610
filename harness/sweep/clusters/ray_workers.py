"""A Ray cluster as the schedule's workers, through the helper process that is Ray's driver."""

import contextlib
import itertools
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any, Self

from harness.sweep.clusters.head import PATIENCE_SECONDS, Head
from harness.sweep.errors import ConnectionLostError, InputError, SweepError
from harness.sweep.execution.processes import Helper
from harness.sweep.execution.site import Limits, Site
from harness.sweep.execution.supervisor import Report
from harness.sweep.execution.workers import Batch

_START_SECONDS = 600.0
"""A start takes a second of CPU; the rest is for a machine under heavy load, or a long upload."""
_LEAST_WAIT_AFTER_LOSS = 60.0
_ASK_HEAD_AFTER = 5.0
_SILENCE_AFTER_A_CUT = 15.0
"""TCP may take minutes to notice that a route is back, so a new connection is then quicker."""


class RayWorkers:
    def __init__(self, environment: Mapping[str, str], **options: Any) -> None:
        """Start `ray.init(**options)`, and return at once."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._driver = Helper("harness.sweep.clusters.ray_driver", environment, 4, **quiet)
        self._driver.connection.send(options)
        self._numbers = itertools.count()
        self._in_flight: dict[int, Batch] = {}
        self._last_fit: float | None = None
        self._broken: ConnectionLostError | None = None
        self._last_cut = 0.0
        self.slots = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._driver.connection.close()
        self._driver.finish()

    def connect(
        self,
        site: Site,
        limits: Limits,
        refusal: Callable[[str], Exception],
        wait: float = 0.0,
        head: Head | None = None,
    ) -> None:
        """Wait for Ray. `wait` is how long an autoscaler may take to add a node that fits."""
        self._limits, self._wait, self._head = limits, wait, head
        deadline = time.monotonic() + _START_SECONDS
        last_answer = time.monotonic()
        try:
            while not self._driver.connection.poll(_ASK_HEAD_AFTER):
                if head and head.is_within_reach(time.monotonic() - last_answer):
                    last_answer = time.monotonic()
                if time.monotonic() > deadline:
                    raise refusal(f"it took more than {_START_SECONDS:.0f} s")
            kind, content = self._driver.connection.recv()
        except (EOFError, OSError):
            raise refusal("its process ended") from None
        if kind == "error":
            raise content if isinstance(content, InputError) else refusal(content)
        self._started = self._last_heard = time.monotonic()
        self._count_slots(content)
        self._send((site, limits))

    @property
    def window(self) -> int:
        return 2 * self.slots

    def preload(self, modules: Sequence[str], cells: int) -> None:
        for _ in range(min(self.slots, cells)):
            self._send((None, [*modules]))

    def submit(self, batch: Batch) -> None:
        number = next(self._numbers)
        self._in_flight[number] = batch
        self._send((number, batch))

    def collect(self) -> list[tuple[Batch, Report | str]]:
        try:
            ended = [] if self._broken else self._receive()
            if ended:
                return ended
        except ConnectionLostError as error:
            self._broken = error
        if self._broken or time.monotonic() - self._last_heard > _ASK_HEAD_AFTER:
            self._check_link()
        return []

    def _receive(self) -> list[tuple[Batch, Report | str]]:
        try:
            while self._driver.connection.poll(0.5):
                kind, *message = self._driver.connection.recv()
                if kind == "error":
                    raise message[0]
                self._last_heard = time.monotonic()
                if kind == "ended":
                    return [(self._in_flight.pop(message[0]), message[1])]
                self._count_slots(message[0])
        except (EOFError, OSError):
            raise ConnectionLostError("the link to Ray ended") from None
        return []

    def _check_link(self) -> None:
        """A link that is of no more use raises, but only once a new one could be made."""
        if self._head and not self._head.is_within_reach(time.monotonic() - self._last_heard):
            self._last_cut = time.monotonic()
        elif self._broken:
            raise self._broken
        elif self._last_cut > self._last_heard:
            if time.monotonic() - self._last_cut > _SILENCE_AFTER_A_CUT:
                raise ConnectionLostError("the link to Ray did not outlast the cut")
        elif time.monotonic() - self._last_heard > PATIENCE_SECONDS:
            raise ConnectionLostError("the cluster's head was lost")

    def _send(self, message: Any) -> None:
        with contextlib.suppress(OSError):  # `collect` then finds the connection closed
            self._driver.connection.send(message)

    def _count_slots(self, nodes: list[dict[str, float]]) -> None:
        slots, now = sum(self._fitting(node) for node in nodes), time.monotonic()
        self.slots = max(slots, 1)
        if slots:
            self._last_fit = now
        elif self._last_fit is None:
            if now - self._started >= self._wait:
                raise InputError(self._nothing_fits(nodes))
        elif self._head is None:  # nothing will add a node to the embedded Ray
            raise ConnectionLostError("the driver's own Ray node died")
        elif now - self._last_fit > max(self._wait, _LEAST_WAIT_AFTER_LOSS):
            raise SweepError(f"the cluster lost its nodes: {self._nothing_fits(nodes)}")

    def _fitting(self, node: dict[str, float]) -> int:
        by_memory = node.get("memory", 0) / self._limits.memory if self._limits.memory else inf
        return int(min(node.get("CPU", 0) / self._limits.cpus, by_memory))

    def _nothing_fits(self, nodes: list[dict[str, float]]) -> str:
        asked = f"cluster.cpus_per_cell={self._limits.cpus}"
        if self._limits.memory:
            asked += f" and cluster.memory_per_cell={self._limits.memory / 1e9:.3g}GB"
        sizes = {(node.get("CPU", 0), node.get("memory", 0) / 1e9) for node in nodes}
        largest = sorted(sizes, reverse=True)[:3]
        offered = "; ".join(f"{cpus:g} CPUs with {memory:.3g} GB" for cpus, memory in largest)
        return f"no node can fit a cell with {asked}: the largest offer {offered or 'nothing'}"
