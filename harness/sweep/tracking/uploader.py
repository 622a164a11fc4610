"""The process that copies finished cells from the results folder to MLflow.

It runs apart from the driver, so a slow or dead store holds up no worker. The driver sends
`("open", uri, experiment, out)`, then `("cell", id)` for each cell, `("flush",)` and
`("close", state, counts, is_cut_short)`. The answers are `("ready",)`,
`("opened", experiment, parent)`, `("run", cell, id)`, `("flushed",)`, `("closed",)` and
`("error", cause)`.
"""

import contextlib
import gc
import queue
import threading
from collections import deque
from typing import TYPE_CHECKING, Any

import filelock

from harness.sweep.execution.processes import end_group, owner, quick_imports
from harness.sweep.folder.files import Folder
from harness.sweep.tracking import mlflow_private, sqlite_store, store

if TYPE_CHECKING:
    from harness.sweep.tracking.runs import Runs

_TRIES_AT_THE_END = 2
_LONGEST_PAUSE = 30.0


class _Uploader:
    def __init__(self) -> None:
        self._driver = owner()
        self._inbox: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self._urgent = threading.Event()
        self._waiting: deque[str] = deque()
        self._runs: Runs | None = None
        self._failures = 0
        threading.Thread(target=self._listen, daemon=True).start()

    def serve(self) -> None:
        with quick_imports():
            mlflow_private.import_sql_store()
        sqlite_store.sync_less_often()
        kind, *message = self._inbox.get()
        if kind != "open":
            return
        self._uri, self._experiment, out = message
        self._folder = Folder(out)
        # The uploader of a driver that was killed a moment ago may still be closing its runs.
        with filelock.FileLock(self._folder.path / ".upload.lock"):
            self._send("ready")
            with quick_imports():
                is_open = self._tried(self._open)
            if is_open:
                gc.set_threshold(20_000)
                self._work()

    def _work(self) -> None:
        flushing = False
        while True:
            gave_up = flushing and self._failures >= _TRIES_AT_THE_END
            if flushing and (gave_up or not self._waiting):
                self._send("flushed")
                self._waiting.clear()
                flushing = False
            if self._waiting and self._inbox.empty():
                if not self._tried(self._upload_next):
                    self._waiting.rotate(-1)  # one that the store refuses must not block the rest
                    self._urgent.clear()
                    if self._inbox.empty():
                        self._urgent.wait(1 if flushing else min(self._failures, _LONGEST_PAUSE))
                continue
            kind, *message = self._inbox.get()
            if kind == "cell":
                self._waiting.extend(message)
            elif kind == "flush":
                flushing, self._failures = True, 0
            else:
                self._close(*message)
                return

    def _close(self, state: str, counts: dict[str, int], is_cut_short: bool) -> None:
        if self._tried(lambda: self._open().close(state, counts, is_cut_short)):
            self._send("closed")
        elif not is_cut_short:  # the store may have refused the files alone
            self._tried(lambda: self._open().close("KILLED", {}, True))

    def _open(self) -> "Runs":
        if self._runs is None:
            from harness.sweep.tracking.runs import Runs

            self._runs = Runs(self._uri, self._experiment, self._folder)
            self._send("opened", self._runs.experiment_id, self._runs.parent_id)
        return self._runs

    def _upload_next(self) -> None:
        record = self._folder.record(self._waiting[0])
        if record:
            self._send("run", record.cell, self._open().upload(record))
        self._waiting.popleft()

    def _tried(self, step: Any) -> bool:
        try:
            step()
        except Exception as error:  # from MLflow, HTTP, a database's driver or the disk
            self._runs = None  # a request may have got through, so ask the store again
            self._failures += 1
            self._send("error", store.cause(error))
            return False
        self._failures = 0
        return True

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                message = self._driver.recv()
                self._inbox.put(message)
                if message[0] != "cell":
                    self._urgent.set()
        self._inbox.put(("close", "KILLED", {}, True))
        self._urgent.set()

    def _send(self, *message: Any) -> None:
        with contextlib.suppress(OSError):
            self._driver.send(message)


if __name__ == "__main__":
    try:
        _Uploader().serve()
    finally:
        end_group()
