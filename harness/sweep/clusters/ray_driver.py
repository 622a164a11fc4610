"""The helper process that is Ray's driver, and runs batches as Ray tasks.

Ray ends its driver without warning when the head is lost, so the sweep's own driver must be
another process. This one receives the options of `ray.init`, then `(site, limits)`, then
`(number, batch)` for each batch, or `(None, modules)` for a worker to import. It sends
`("nodes", their resources)` every few seconds, `("ended", number, report)` and `("error", error)`.
"""

import contextlib
import logging
import os
import queue
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

import psutil

from harness.sweep.clusters import ray_private
from harness.sweep.errors import ConnectionLostError, InputError, SweepError, one_line
from harness.sweep.execution import resources
from harness.sweep.execution.processes import end_group, owner, quick_imports
from harness.sweep.execution.supervisor import Report, preload_on_node, run_on_node

_COUNT_NODES_EVERY = 2.0
# A socket's path has at most 107 bytes, and Ray adds up to 64 to its folder's.
_LONGEST_TEMPORARY_FOLDER = 24
_FIRST_WORKERS = 4
"""Started before the grid is known. Ray would start one for each CPU, even for a single cell."""
_LEAST_OBJECT_STORE, _MOST_OBJECT_STORE = 10**8, 2 * 10**9


class _RayDriver:
    def __init__(self) -> None:
        self._owner = owner()
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[Callable[[], Any]] = queue.SimpleQueue()
        self._stack = contextlib.ExitStack()
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_FOLDER
        self._folder = tempfile.mkdtemp(prefix="ray-", dir=None if is_short else "/tmp")
        self._leave: Callable[[], None] = lambda: None

    def serve(self) -> None:
        for work in (self._listen, self._speak):
            threading.Thread(target=work).start()
        # Ray puts this folder on the workers' path, where a user's `harness.py` would shadow us.
        os.chdir(self._folder)
        try:
            with quick_imports():
                import ray

                self._connect(self._inbox.get())
        except Exception as error:  # Ray's errors here have no common base
            self._send("error", InputError(one_line(error)))
            return
        threading.Thread(target=self._count_nodes).start()
        site, limits = self._inbox.get()
        # The schedule retries by itself, so that it can split a lost batch and count attempts.
        options = {"num_cpus": limits.cpus, "memory": limits.memory, "max_retries": 0}
        run, preload = (
            ray.remote(task).options(**options, enable_task_events=False)
            for task in (run_on_node, preload_on_node)
        )
        while True:
            number, content = self._inbox.get()
            if number is None:
                preload.remote(content, site, limits)
            else:
                self._watch(number, run.remote(content, site, limits).future())

    def _connect(self, options: dict[str, Any]) -> None:
        import ray

        if options["address"] == "local":
            from harness.sweep.execution import lean  # noqa: F401

            self._stack.enter_context(ray_private.without_services())
            self._stack.enter_context(ray_private.without_agents())
            first = {"num_prestart_python_workers": min(options["num_cpus"], _FIRST_WORKERS)}
            self._stack.enter_context(ray_private.raylet_flags(first))
            free = resources.memory().available
            objects = min(max(free // 10, _LEAST_OBJECT_STORE), _MOST_OBJECT_STORE)
            options |= ray_private.sizes(self._folder, max(free - objects, objects))
            options["object_store_memory"] = objects
        ray.init(**options, log_to_driver=False, logging_level=logging.ERROR)
        if options["address"] != "local":
            self._leave = ray.shutdown

    def _watch(self, number: int, future: Any) -> None:
        def message() -> tuple[Any, ...]:
            try:
                return "ended", number, _report(future)
            except SweepError as error:
                return "error", error

        future.add_done_callback(lambda _: self._outbox.put(message))

    def _count_nodes(self) -> None:
        import ray

        while True:
            with contextlib.suppress(Exception):  # the owner takes silence for a lost head
                self._send("nodes", [node["Resources"] for node in ray.nodes() if node["Alive"]])
            time.sleep(_COUNT_NODES_EVERY)

    def _send(self, *message: Any) -> None:
        self._outbox.put(lambda: message)

    def _speak(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                self._owner.send(self._outbox.get()())

    def _listen(self) -> None:
        """When the owner is gone, even by `kill -9`, leave no process and no file."""
        try:
            with contextlib.suppress(EOFError, OSError):
                while True:
                    self._inbox.put(self._owner.recv())
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    process.kill()
            shutil.rmtree(self._folder, ignore_errors=True)
            self._leave()
        finally:
            end_group()


def _report(future: Any) -> Report | str:
    from ray import exceptions

    try:
        return future.result()
    except exceptions.RuntimeEnvSetupError as error:
        raise SweepError(f"the code did not reach a node: {one_line(error)}") from None
    except exceptions.RayTaskError as error:
        if isinstance(error.cause, ImportError) or "ModuleNotFoundError" in str(error):
            cause = str(error).strip().splitlines()[-1]
            raise SweepError(f"a node lacks one of the harness's dependencies: {cause}") from None
        return f"crash: the worker failed with {one_line(error.cause)}"
    except exceptions.LocalRayletDiedError:
        raise ConnectionLostError("the driver's own Ray node died") from None
    except exceptions.OutOfMemoryError:
        return "out of memory: Ray ended the cell's worker, as its node was nearly full"
    except exceptions.RayError as error:
        return f"crash: the cell's worker or node was lost ({type(error).__name__})"
    except Exception as error:  # as from the client behind ray://
        raise ConnectionLostError(f"the link to Ray broke ({one_line(error, 200)})") from None


if __name__ == "__main__":
    try:
        _RayDriver().serve()
    except BaseException:
        end_group()
