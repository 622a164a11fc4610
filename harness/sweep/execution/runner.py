"""The process in which cells run, apart from whoever watches their time and memory."""

import contextlib
import faulthandler
import importlib
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from harness.numerics.status import Status
from harness.sweep import parts
from harness.sweep.cell import Cell, DataFile
from harness.sweep.errors import one_line
from harness.sweep.execution.processes import owner, quick_imports
from harness.sweep.execution.sharing import Unfinished
from harness.sweep.execution.site import Site
from harness.sweep.execution.stopwatch import time_cold
from harness.sweep.execution.watch import Watch
from harness.sweep.folder.record import Outcome
from harness.sweep.protocol import Artifact, Task

STATUSES = tuple(status.value for status in Status if status != "failed")
_RESERVED = {"cell", "task", "seconds", "run_id"}
_replayed: dict[str, Task] = {}
"""The task that paused last, with what it has cached, for its next replay."""


def serve() -> None:
    """Each message is a cell to run, a list of modules to import, or None to echo."""
    connection = owner()
    faulthandler.enable()
    with contextlib.suppress(OSError):  # when memory runs out, Linux should pick this process
        Path("/proc/self/oom_score_adj").write_text("1000")
    with contextlib.suppress(EOFError, ConnectionError):
        site = connection.recv()
        sys.path.extend(map(str, site.plugin_folders()))
        watch = Watch(site.shipped_folders())
        while True:
            message = connection.recv()
            if isinstance(message, Cell):
                attempt = _timing if message.is_timed else _attempt
                connection.send(attempt(message, site, watch, lambda: connection.send(None)))
            elif message is None:
                connection.send(None)
            else:
                with quick_imports(), contextlib.suppress(Exception):  # a cell will report it
                    for module in message:
                        importlib.import_module(module)


def _timing(cell: Cell, site: Site, watch: Watch, on_start: Callable[[], None]) -> Outcome:
    """Building the task is timed too, since a constructor may do the work."""
    watch.is_on = False
    try:
        files = {part: site.find(part) for part in cell.task.walk() if isinstance(part, DataFile)}
        on_start()
        timing = time_cold(lambda: compute(cell, cell.task.build(files.__getitem__)))
    except Exception as error:
        return Outcome(failure=one_line(error))
    return Outcome({name: [value] for name, value in timing.items()})


def _attempt(cell: Cell, site: Site, watch: Watch, on_start: Callable[[], None]) -> Outcome:
    def find(file: DataFile) -> Path:
        watch.pass_over(file.path)
        return site.find(file)

    started = time.perf_counter()
    watch.begin_cell()
    try:
        task = _replayed.pop(cell.id, None) or cell.task.build(find)
        _replayed.clear()
        on_start()  # imports are done, and the cell's time starts
        started = time.perf_counter()
        with parts.replaying(cell.part):
            outcome = compute(cell, task)
    except parts.Paused as pause:
        _replayed[cell.id] = task
        outcome = Unfinished(**vars(pause))
    except (Exception, SystemExit) as error:
        cause = "out of memory: " if isinstance(error, MemoryError) else ""
        outcome = Outcome(failure=cause + one_line(error), traceback=traceback.format_exc())
    outcome.seconds = time.perf_counter() - started
    if outcome.failure is None:  # else they wait for a result that may rest on them
        outcome.inputs = watch.report()
    sys.stdout.flush()
    return outcome


def compute(cell: Cell, task: Task) -> Outcome:
    """Run a task, and lay its rows out by column, as plain values."""
    outcome = Outcome()
    rows = list(task.run())
    if not rows:
        raise ValueError("the task gave no rows")
    for index, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise TypeError(f"run() must give rows, each a dict of columns; it gave {row!r:.60}")
        if row.get("status", "ok") not in STATUSES:
            raise ValueError(f"a row's status is {row['status']!r}, not one of {STATUSES}")
        for name, value in row.items():
            if name not in outcome.columns:
                if name in _RESERVED or not isinstance(name, str):
                    raise ValueError(f"a task cannot have a column named {name!r}")
                outcome.columns[name] = ["ok" if name == "status" else None] * len(rows)
            outcome.columns[name][index] = _stored(value, cell, outcome.artifacts)
        if violation := task.violation(row):
            outcome.violations.append(str(violation))
    return outcome


def _stored(value: Any, cell: Cell, artifacts: dict[str, bytes]) -> Any:
    if value is None or type(value) in (float, int, str, bool):
        return value
    if isinstance(value, Artifact):
        if Path(value.name).name != value.name or value.name in ("", ".."):
            raise ValueError(f"an artifact needs a plain file name, not {value.name!r}")
        path = f"artifacts/{cell.id}/{value.name}"
        if artifacts.setdefault(path, bytes(value.content)) != value.content:
            raise ValueError(f"two different artifacts are named {value.name!r}")
        return path
    if hasattr(value, "tolist") and type(value.tolist()) is not type(value):  # numpy's types
        return _stored(value.tolist(), cell, artifacts)
    if isinstance(value, list | tuple):
        return [_stored(item, cell, artifacts) for item in value]
    if isinstance(value, dict):
        return {str(key): _stored(item, cell, artifacts) for key, item in value.items()}
    return str(value)  # a Decimal or another wide number keeps its digits


if __name__ == "__main__":
    serve()
