"""The driver's side of tracking: it tells the uploader what is stored, and need not wait."""

import contextlib
import queue
import subprocess
import threading
import time
from collections.abc import Callable
from typing import Any

import psutil

from harness.sweep.config.settings import Tracking
from harness.sweep.errors import InputError
from harness.sweep.execution.processes import Helper
from harness.sweep.folder.files import RUNS, Folder
from harness.sweep.redaction import redact, redact_uri
from harness.sweep.tracking import store

_SILENCE_SECONDS = 90.0
_SERVER_START_SECONDS = 15.0


class Tracker:
    def __init__(self) -> None:
        """Start the uploader, which takes seconds to import MLflow."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._uploader = Helper("harness.sweep.tracking.uploader", store.environment(), 4, **quiet)
        self._outbox: queue.SimpleQueue[tuple[Any, ...] | None] = queue.SimpleQueue()
        self._heard = threading.Condition()
        self._kinds: set[str] = set()
        self.experiment_id: str | None = None
        self.parent_id: str | None = None
        self.run_ids: dict[str, str] = {}
        self.waiting: set[str] = set()
        self.error: str | None = None
        for work in (self._listen, self._speak):
            threading.Thread(target=work, daemon=True).start()

    def open(self, tracking: Tracking, folder: Folder) -> None:
        """Begin to find or create the parent run."""
        self._uri, self._experiment, self._folder = tracking.uri, tracking.experiment, folder
        self._outbox.put(("open", tracking.uri, tracking.experiment, folder.path))

    def await_opening(self) -> None:
        """A store that cannot be used raises `InputError`."""
        is_server = self._uri.startswith("http")
        patience = _SERVER_START_SECONDS if is_server else _SILENCE_SECONDS
        if not (self._await("ready", _SILENCE_SECONDS) and self._await("opened", patience)):
            raise InputError(
                f"cannot use the tracking store {redact_uri(self._uri)} ({self.error}). With "
                "tracking.enabled=false a sweep runs without it, for `carleman upload` later"
            )

    def add(self, cell: str) -> None:
        self.waiting.add(cell)
        self._outbox.put(("cell", cell))

    def write_runs(self) -> None:
        """Bring the folder's `runs.json` up to date."""
        if self.parent_id is not None:
            earlier = self._folder.runs()
            kept = earlier["cells"] if earlier.get("parent") == self.parent_id else {}
            runs = {"uri": redact_uri(self._uri), "experiment": self._experiment}
            runs |= {"experiment_id": str(self.experiment_id), "parent": self.parent_id}
            cells = kept | self.run_ids.copy()
            self._folder.write_json(RUNS, runs | {"cells": cells})

    def flush(self, on_progress: Callable[[], None]) -> None:
        """Wait until every cell is uploaded, or the uploader has given up."""
        self._outbox.put(("flush",))
        self._await("flushed", _SILENCE_SECONDS, on_progress)

    def close(self, state: str, counts: dict[str, int], is_cut_short: bool) -> bool:
        """End the parent run, and say whether that worked."""
        self._outbox.put(("close", state, counts, is_cut_short))
        return self._await("closed", self._uploader.grace if is_cut_short else 600)

    def stop(self) -> None:
        """End the uploader. It marks a parent run that is still open as KILLED."""
        if self.parent_id is not None:
            self._outbox.put(("close", "KILLED", {}, True))
            self._uploader.finish()
        self._outbox.put(None)
        self._uploader.kill()

    def _await(
        self, kind: str, silence: float, on_progress: Callable[[], None] = lambda: None
    ) -> bool:
        with self._heard:
            self._last_heard, previous = time.monotonic(), None
            while not {kind, "gone"} & self._kinds:
                current = self._activity()
                if current != previous:
                    self._last_heard, previous = time.monotonic(), current
                if time.monotonic() - self._last_heard > silence:
                    self.error = f"no answer for {silence:.0f} s"
                    self._uploader.kill()
                    break
                self._heard.wait(0.5)
                on_progress()
            return kind in self._kinds

    def _activity(self) -> Any:
        """Changes while the uploader works or retries, however slow a busy machine makes it."""
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self._uploader.process.pid)
            return process.cpu_times(), process.num_ctx_switches()

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                kind, *message = self._uploader.connection.recv()
                if kind == "opened":
                    self.experiment_id, self.parent_id = message
                elif kind == "run":
                    self.run_ids[message[0]], self.error = message[1], None
                    self.waiting.discard(message[0])
                elif kind == "error":
                    self.error = redact(message[0])
                self._hear(kind)
        if "closed" not in self._kinds:
            self.error = self.error or "the uploading process ended"
        self._hear("gone")

    def _hear(self, kind: str) -> None:
        with self._heard:
            self._kinds.add(kind)
            self._last_heard = time.monotonic()
            self._heard.notify_all()

    def _speak(self) -> None:
        with contextlib.suppress(OSError):
            for message in iter(self._outbox.get, None):
                self._uploader.connection.send(message)
