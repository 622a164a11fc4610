"""Batches as Ray tasks, none of which may wait for an answer that will not come.

After a link has been cut, a task waits for five minutes: whether Ray calls the node dead, or the
link comes back without the answer. Nor does Ray tell where a task runs, so a worker keeps a note at
the head for as long as it runs one.
"""

import functools
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any

from harness.sweep.clusters import ray_private
from harness.sweep.errors import ConnectionLostError, SweepError, one_line
from harness.sweep.execution.site import Limits, Site
from harness.sweep.execution.supervisor import Report, preload_on_node, run_on_node
from harness.sweep.execution.workers import Batch

Ending = Report | str | SweepError
"""A batch's report, the cause of its loss, or why the sweep cannot go on."""
_UNSEEN_SECONDS = 20.0
"""A batch that no worker has run for so long is sent again. That costs little if it was queued."""


@dataclass
class _Flight:
    batch: Batch
    task: Any = None
    """The latest of its Ray tasks."""
    last_known: float = 0.0
    """When it was last launched, or seen to run."""


class Flights:
    def __init__(
        self, site: Site, limits: Limits, is_local: bool, on_end: Callable[[int, Ending], None]
    ) -> None:
        """`on_end` hears of each batch once."""
        import ray

        # The schedule retries by itself, so that it can split a lost batch and count attempts.
        options: dict[str, Any] = {"max_retries": 0, "enable_task_events": False}
        options |= {"num_cpus": limits.cpus, "memory": limits.memory}
        remote: Any = ray.remote(**options)
        self._run, self._run_with_note = remote(run_on_node), remote(_run_with_note)
        self._preload = remote(preload_on_node)
        self._place, self._on_end = (site, limits), on_end
        self._topic = None if is_local else f"carleman/{secrets.token_hex(8)}/"
        self._flights: dict[int, _Flight] = {}
        self._lock = threading.RLock()

    def preload(self, modules: list[str]) -> None:
        self._preload.remote(modules, *self._place)

    def submit(self, number: int, batch: Batch) -> None:
        with self._lock:
            flight = self._flights[number] = _Flight(batch)
            self._launch(number, flight)

    def look_after(self, dead: Set[str]) -> None:
        """To be called every few seconds, with the ids of the nodes that have died."""
        import ray

        if not (self._topic and self._flights):
            return
        nodes: dict[int, set[str]] = defaultdict(set)
        for note in ray_private.read_notes(self._topic):
            noted, node, _ = note.split()
            nodes[int(noted)].add(node)
        with self._lock:
            for number, flight in [*self._flights.items()]:
                if nodes[number] - dead:
                    flight.last_known = time.monotonic()
                elif nodes[number]:
                    self._end(number, "crash: the cell's node stopped answering")
                elif time.monotonic() - flight.last_known > _UNSEEN_SECONDS:
                    earlier = flight.task
                    self._launch(number, flight)
                    ray.cancel(earlier)

    def remove_notes(self) -> None:
        if self._topic:
            ray_private.remove_notes(self._topic)

    def _launch(self, number: int, flight: _Flight) -> None:
        if self._topic:
            task = self._run_with_note.remote(self._topic, number, flight.batch, *self._place)
        else:
            task = self._run.remote(flight.batch, *self._place)
        flight.task, flight.last_known = task, time.monotonic()
        task.future().add_done_callback(functools.partial(self._landed, number, task))

    def _landed(self, number: int, task: Any, future: Any) -> None:
        """The first report counts, whichever task gives it. Only the latest task can fail."""
        ending = _ending(future)
        flight = self._flights.get(number)
        if flight and (isinstance(ending, Report) or task is flight.task):
            self._end(number, ending)

    def _end(self, number: int, ending: Ending) -> None:
        if self._flights.pop(number, None):
            self._on_end(number, ending)


def _run_with_note(topic: str, number: int, batch: Batch, site: Site, limits: Limits) -> Report:
    import ray

    here = ray.get_runtime_context()
    with ray_private.noted(topic, f"{number} {here.get_node_id()} {here.get_worker_id()}"):
        return run_on_node(batch, site, limits)


def _ending(future: Any) -> Ending:
    from ray import exceptions

    try:
        return future.result()
    except exceptions.RuntimeEnvSetupError as error:
        return SweepError(f"the code did not reach a node: {one_line(error)}")
    except exceptions.RayTaskError as error:
        if isinstance(error.cause, ImportError) or "ModuleNotFoundError" in str(error):
            cause = str(error).strip().splitlines()[-1]
            return SweepError(f"a node lacks one of the harness's dependencies: {cause}")
        return f"crash: the worker failed with {one_line(error.cause)}"
    except exceptions.LocalRayletDiedError:
        return ConnectionLostError("the driver's own Ray node died")
    except exceptions.OutOfMemoryError:
        return "out of memory: Ray ended the cell's worker, as its node was nearly full"
    except exceptions.RayError as error:
        return f"crash: the cell's worker or node was lost ({type(error).__name__})"
    except Exception as error:  # as from the client behind ray://
        return ConnectionLostError(f"the link to Ray broke ({one_line(error, 200)})")
