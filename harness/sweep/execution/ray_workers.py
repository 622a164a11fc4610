"""Batches as Ray tasks, on whichever cluster this process is connected to."""

import contextlib
import logging
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import ray

from harness.sweep.errors import ConnectionLostError, InputError, SweepError, one_line
from harness.sweep.execution.processes import interrupt_on_signals
from harness.sweep.execution.supervisor import Report, run_on_node
from harness.sweep.execution.workers import Batch, Limits, Site

_COUNT_NODES_EVERY = 5.0
_LEAST_WAIT_AFTER_LOSS = 60.0


@contextlib.contextmanager
def connection(address: str, **options: Any) -> Iterator[None]:
    # Ray puts the driver's folder on the workers' path, where a `harness.py` would shadow us.
    with tempfile.TemporaryDirectory(prefix="carleman-") as empty:
        try:
            with contextlib.chdir(empty):
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
            interrupt_on_signals()
            yield
        finally:
            ray.shutdown()


class RayWorkers:
    def __init__(self, site: Site, limits: Limits, wait: float = 0.0) -> None:
        """`wait` is how long to wait for a node that fits a cell, as an autoscaler may add one."""
        self._site, self._limits, self._wait = site, limits, wait
        # The schedule retries by itself, so that it can split a lost batch and count attempts.
        self._task = ray.remote(run_on_node).options(
            num_cpus=limits.cpus, memory=limits.memory, max_retries=0, enable_task_events=False
        )
        self._in_flight: dict[Any, Batch] = {}
        self._last_fit: float | None = None
        self._started = time.monotonic()
        self._count_slots()

    @property
    def window(self) -> int:
        return 2 * self.slots

    def submit(self, batch: Batch) -> None:
        self._in_flight[self._task.remote(batch, self._site, self._limits)] = batch

    def collect(self) -> list[tuple[Batch, Report | str]]:
        if time.monotonic() - self._counted > _COUNT_NODES_EVERY:
            self._count_slots()
        tasks = list(self._in_flight)
        done, _ = ray.wait(tasks, timeout=0.5)
        if done:
            done, _ = ray.wait(tasks, num_returns=len(tasks), timeout=0)
        return [(self._in_flight.pop(task), _report(task)) for task in done]

    def _count_slots(self) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        slots = sum(self._fitting(node) for node in nodes)
        self.slots, self._counted = max(slots, 1), time.monotonic()
        if slots:
            self._last_fit = self._counted
        elif self._last_fit is None:
            if self._counted - self._started >= self._wait:
                raise InputError(self._nothing_fits(nodes))
        elif self._counted - self._last_fit > max(self._wait, _LEAST_WAIT_AFTER_LOSS):
            raise SweepError(f"the cluster lost its nodes: {self._nothing_fits(nodes)}")

    def _fitting(self, node: dict[str, float]) -> int:
        by_memory = node.get("memory", 0) / self._limits.memory if self._limits.memory else 1e9
        return int(min(node.get("CPU", 0) / self._limits.cpus, by_memory))

    def _nothing_fits(self, nodes: list[dict[str, float]]) -> str:
        asked = f"cluster.cpus_per_cell={self._limits.cpus}"
        if self._limits.memory:
            asked += f" and cluster.memory_per_cell={self._limits.memory / 1e9:.3g}GB"
        sizes = {(node.get("CPU", 0), node.get("memory", 0) / 1e9) for node in nodes}
        largest = sorted(sizes, reverse=True)[:3]
        offered = "; ".join(f"{cpus:g} CPUs with {memory:.3g} GB" for cpus, memory in largest)
        return f"no node can fit a cell with {asked}: the largest offer {offered or 'nothing'}"


def _report(task: Any) -> Report | str:
    try:
        return ray.get(task)
    except ray.exceptions.RuntimeEnvSetupError as error:
        raise SweepError(f"the code did not reach a node: {one_line(error)}") from None
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, ImportError) or "ModuleNotFoundError" in str(error):
            cause = str(error).strip().splitlines()[-1]
            raise SweepError(f"a node lacks one of the harness's dependencies: {cause}") from None
        return f"crash: the worker failed with {one_line(error.cause)}"
    except ray.exceptions.LocalRayletDiedError:
        raise ConnectionLostError("the driver's own Ray node died") from None
    except ray.exceptions.OutOfMemoryError:
        return "out of memory: Ray ended the cell's worker, as its node was nearly full"
    except ray.exceptions.RayError as error:
        return f"crash: the cell's worker or node was lost ({type(error).__name__})"
