"""Batches as Ray tasks, none of which may wait on a node that is dead.

Ray calls a silent node dead after a minute, but its tasks go on waiting for five more. Nor does it
tell where a task runs, so each worker leaves a note at the head when it starts one.
"""

import functools
import secrets
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from harness.sweep.clusters import ray_private
from harness.sweep.errors import ConnectionLostError, SweepError, one_line
from harness.sweep.execution.site import Limits, Site
from harness.sweep.execution.supervisor import Report, preload_on_node, run_on_node
from harness.sweep.execution.workers import Batch

Ending = Report | str | SweepError
"""A batch's report, the cause of its loss, or why the sweep cannot go on."""


@dataclass
class _Flight:
    batch: Batch
    task: Any = None
    """The latest of its Ray tasks."""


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

    def recover(self, dead: Collection[str]) -> None:
        """After a node has died. `dead` are the ids of all that have."""
        import ray

        notes = map(str.split, ray_private.read_notes(self._topic) if self._topic else ())
        nodes = {int(number): node for number, node in notes}
        with self._lock:
            for number, flight in [*self._flights.items()]:
                if number not in nodes:  # not begun, but perhaps queued on that node
                    earlier = flight.task
                    self._launch(number, flight)
                    ray.cancel(earlier)
                elif nodes[number] in dead:
                    self._end(number, "crash: the cell's node stopped answering")

    def remove_notes(self) -> None:
        if self._topic:
            ray_private.remove_notes(self._topic)

    def _launch(self, number: int, flight: _Flight) -> None:
        if self._topic:
            task = self._run_with_note.remote(self._topic, number, flight.batch, *self._place)
        else:
            task = self._run.remote(flight.batch, *self._place)
        flight.task = task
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
    ray_private.write_note(topic + here.get_worker_id(), f"{number} {here.get_node_id()}")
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
