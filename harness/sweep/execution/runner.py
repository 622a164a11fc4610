"""The process in which cells run, apart from whoever watches their time and memory.

It receives its `Site`, then cells to run and lists of modules to import. Each of its answers is
`(subject, outcome)`, where the subject is the cell's id, or `IMPORTS`. An outcome of None says that
the imports are done, and so that a cell's time starts.
"""

import contextlib
import faulthandler
import importlib
import os
import sys
import time
import traceback
from pathlib import Path

from harness.sweep import parts
from harness.sweep.cell import Cell, DataFile
from harness.sweep.errors import one_line
from harness.sweep.execution.processes import forks_end_here, owner, quick_imports
from harness.sweep.execution.rows import compute
from harness.sweep.execution.sharing import Unfinished
from harness.sweep.execution.site import Site
from harness.sweep.execution.stopwatch import time_cold
from harness.sweep.execution.supervisor import IMPORTS
from harness.sweep.execution.watch import Watch
from harness.sweep.folder.record import Attempt
from harness.sweep.protocol import Task
from harness.sweep.redaction import keep_secret, notice_environment


class _Runner:
    def __init__(self) -> None:
        self._pid, self._folder = os.getpid(), Path.cwd()
        self._supervisor = owner()
        self._site: Site = self._supervisor.recv()
        sys.path.extend(map(str, self._site.plugin_folders()))
        self._watch = Watch(self._site.shipped_folders())
        self._replayed: dict[str, Task] = {}
        """The task that paused last, with what it has cached, for its next replay."""

    def serve(self) -> None:
        while True:
            message = self._supervisor.recv()
            if isinstance(message, Cell):
                keep_secret(message.secrets)
                attempt = self._timing if message.is_timed else self._attempt
                self._answer(message.id, attempt(message))
            else:
                self._import(message)
                self._answer(IMPORTS, None)

    def _answer(self, subject: str, outcome: Attempt | None) -> None:
        if os.getpid() != self._pid:
            raise SystemExit  # a plug-in's fork has left the plug-in's code
        self._supervisor.send((subject, outcome))

    def _import(self, modules: list[str]) -> None:
        # A cell will report what fails here.
        with quick_imports(), contextlib.suppress(Exception, SystemExit), forks_end_here():
            for module in modules:
                importlib.import_module(module)

    def _timing(self, cell: Cell) -> Attempt:
        """Building the task is timed too, since a constructor may do the work."""
        self._watch.is_on = False
        try:
            data = (part for part in cell.task.walk() if isinstance(part, DataFile))
            files = {file: self._site.find(file) for file in data}
            self._answer(cell.id, None)
            timing = time_cold(lambda: compute(cell, cell.task.build(files.__getitem__)))
        except Exception as error:
            return Attempt(failure=one_line(error))
        return Attempt({name: [value] for name, value in timing.items()})

    def _attempt(self, cell: Cell) -> Attempt:
        started = time.perf_counter()
        self._watch.begin_cell()
        try:
            with forks_end_here():
                os.chdir(self._folder)  # an earlier cell may have left it
                task = self._replayed.pop(cell.id, None) or cell.task.build(self._find)
                self._replayed.clear()
                self._answer(cell.id, None)
                started = time.perf_counter()
                with parts.replaying(cell.part):
                    outcome = compute(cell, task)
        except parts.Paused as pause:
            self._replayed[cell.id] = task
            outcome = Unfinished(**vars(pause))
        except (Exception, SystemExit) as error:
            cause = "out of memory: " if isinstance(error, MemoryError) else ""
            outcome = Attempt(failure=cause + one_line(error), traceback=traceback.format_exc())
        outcome.seconds = time.perf_counter() - started
        if outcome.failure is None:  # else they wait for a result that may rest on them
            outcome.inputs = self._watch.report()
        sys.stdout.flush()
        return outcome

    def _find(self, file: DataFile) -> Path:
        self._watch.pass_over(file.path)
        return self._site.find(file)


if __name__ == "__main__":
    faulthandler.enable()
    notice_environment()
    with contextlib.suppress(OSError):  # when memory runs out, Linux should pick this process
        Path("/proc/self/oom_score_adj").write_text("1000")
    with contextlib.suppress(EOFError, ConnectionError):
        _Runner().serve()
