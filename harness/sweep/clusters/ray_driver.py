"""The helper process that is Ray's driver, and hands out batches as Ray tasks.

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
from typing import Any

import psutil

from harness.sweep.clusters import ray_private
from harness.sweep.clusters.flights import Ending, Flights
from harness.sweep.errors import InputError, SweepError, one_line
from harness.sweep.execution import resources
from harness.sweep.execution.processes import end_group, kill_all, owner, quick_imports

_COUNT_NODES_EVERY = 2.0
# A socket's path has at most 107 bytes, and Ray adds up to 64 to its folder's.
_LONGEST_TEMPORARY_FOLDER = 24
_LEAST_OBJECT_STORE, _MOST_OBJECT_STORE = 10**8, 2 * 10**9


class _RayDriver:
    def __init__(self) -> None:
        self._owner = owner()
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self._stack = contextlib.ExitStack()
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_FOLDER
        self._folder = tempfile.mkdtemp(prefix="ray-", dir=None if is_short else "/tmp")
        self._flights: Flights | None = None
        self._is_local = self._has_joined = False

    def serve(self) -> None:
        for work in (self._listen, self._speak):
            threading.Thread(target=work).start()
        # Ray puts this folder on the workers' path, where a user's `harness.py` would shadow us.
        os.chdir(self._folder)
        try:
            with quick_imports():
                self._connect(self._inbox.get())
        except Exception as error:  # Ray's errors here have no common base
            self._send("error", error if isinstance(error, InputError) else _cause(error))
            return
        threading.Thread(target=self._count_nodes).start()
        site, limits = self._inbox.get()
        flights = self._flights = Flights(site, limits, self._is_local, self._tell_of)
        while True:
            number, content = self._inbox.get()
            if number is None:
                flights.preload(content)
            else:
                flights.submit(number, content)

    def _connect(self, options: dict[str, Any]) -> None:
        import ray

        self._is_local = options["address"] == "local"
        if self._is_local:
            self._stack.enter_context(ray_private.without_services())
            self._stack.enter_context(ray_private.without_agents())
            free = resources.memory().available
            objects = min(max(free // 10, _LEAST_OBJECT_STORE), _MOST_OBJECT_STORE)
            options |= ray_private.sizes(self._folder, max(free - objects, objects))
            options["object_store_memory"] = objects
        elif not options["address"].startswith("ray://"):
            options |= ray_private.own_node(options["address"])
        ray.init(**options, log_to_driver=False, logging_level=logging.ERROR)
        self._has_joined = not self._is_local

    def _tell_of(self, number: int, ending: Ending) -> None:
        if isinstance(ending, SweepError):
            self._send("error", ending)
        else:
            self._send("ended", number, ending)

    def _count_nodes(self) -> None:
        import ray

        while True:
            with contextlib.suppress(Exception):  # the owner takes silence for a lost head
                nodes = ray.nodes()
                alive = {node["NodeID"]: node["Resources"] for node in nodes if node["Alive"]}
                self._send("nodes", [*alive.values()])
                if self._flights:
                    self._flights.look_after({node["NodeID"] for node in nodes} - alive.keys())
            time.sleep(_COUNT_NODES_EVERY)

    def _send(self, *message: Any) -> None:
        self._outbox.put(message)

    def _leave(self) -> None:
        import ray

        try:
            if self._flights:
                self._flights.remove_notes()
        finally:
            ray.shutdown()

    def _speak(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                self._owner.send(self._outbox.get())

    def _listen(self) -> None:
        """When the owner is gone, even by `kill -9`, leave no process and no file."""
        try:
            with contextlib.suppress(EOFError, OSError):
                while True:
                    self._inbox.put(self._owner.recv())
            kill_all(psutil.Process().children(recursive=True))
            shutil.rmtree(self._folder, ignore_errors=True)
            if self._has_joined:
                self._leave()
        finally:
            end_group()


def _cause(error: Exception) -> str:
    """The server behind ray:// sends a whole traceback, whose last line tells."""
    if "Traceback (most recent call last)" in str(error):
        return str(error).strip().splitlines()[-1]
    return one_line(error)


if __name__ == "__main__":
    try:
        _RayDriver().serve()
    except BaseException:
        end_group()
