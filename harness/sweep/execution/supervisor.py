"""Runs cells in a child process, so that a crash, a hang or a leak costs that cell alone."""

import atexit
import contextlib
import functools
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass

from harness.sweep import provenance
from harness.sweep.cell import Cell
from harness.sweep.execution.memory import MemoryGuard
from harness.sweep.execution.processes import Helper, kill_all
from harness.sweep.execution.site import Limits, Site
from harness.sweep.folder.record import Attempt

IMPORTS = "imports"
"""The subject of the runner's answer to a list of modules."""
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_LOOK_EVERY = 0.05
_IMPORT_SECONDS = 300.0
_BATCH_SECONDS = 1.0


@dataclass(frozen=True)
class Report:
    """The outcomes of a batch's first cells. The rest were not started."""

    outcomes: list[Attempt]
    versions: dict[str, str]


class Supervisor:
    def __init__(self, site: Site, limits: Limits) -> None:
        self.site, self.limits = site, limits
        self._runner: Helper | None = None
        self._has_served = False
        """Whether that runner has finished a cell."""

    def run(self, cells: list[Cell]) -> Report:
        """Run cells until one second has passed, so that a wrong cost holds nothing back long."""
        outcomes: list[Attempt] = []
        for cell in cells:
            outcomes.append(self._attempt(cell))
            outcomes[-1].host = provenance.host()
            if sum(outcome.seconds for outcome in outcomes) > _BATCH_SECONDS:
                break
        return Report(outcomes, provenance.versions())

    def preload(self, modules: Sequence[str]) -> None:
        with contextlib.suppress(OSError):  # the first cell finds out why
            self.start().connection.send([*modules])

    def await_imports(self) -> None:
        with contextlib.suppress(OSError, EOFError):
            self._await(self.start(), IMPORTS, _IMPORT_SECONDS)

    def start(self) -> Helper:
        if self._runner is not None and self._runner.process.poll() is not None:
            self.stop()
        if self._runner is None:
            threads = dict.fromkeys(_THREAD_VARIABLES, str(self.limits.cpus))
            # A fixed hash seed makes the order of a set the same on every node.
            environment = threads | {"PYTHONHASHSEED": "0"}
            folder = self.site.working_folder
            is_here = folder is not None and os.access(folder, os.X_OK) and folder.is_dir()
            module = "harness.sweep.execution.runner"
            self._runner = Helper(module, environment, cwd=folder if is_here else None)
            self._runner.connection.send(self.site)
            self._has_served = False
        return self._runner

    def stop(self) -> None:
        if self._runner is not None:
            self._runner.kill()
            self._runner.connection.close()
            self._runner = None

    def _attempt(self, cell: Cell) -> Attempt:
        runner, started = self.start(), time.monotonic()
        try:
            runner.connection.send(cell)
            outcome = self._await(runner, cell.id, max(cell.timeout or 0, _IMPORT_SECONDS))
            if outcome is None:
                started = time.monotonic()
                outcome = self._await(runner, cell.id, cell.timeout)
            assert outcome is not None
            self._has_served = True
        except (EOFError, OSError):
            outcome = Attempt(failure=_cause_of_death(runner.process), died=True)
            self.stop()
        except BaseException:
            self.stop()  # else it would go on with this cell
            raise
        outcome.seconds = outcome.seconds or time.monotonic() - started
        return outcome

    def _await(self, runner: Helper, subject: str, seconds: float | None) -> Attempt | None:
        """The runner's next answer on that subject, or a failure once it is past a limit."""
        started, guard = time.monotonic(), MemoryGuard(runner, self.limits)
        while True:
            if runner.connection.poll(_LOOK_EVERY):
                answered, outcome = runner.connection.recv()
                if answered == subject:
                    return outcome
            elif runner.process.poll() is not None and not runner.connection.poll():
                raise EOFError
            if seconds is not None and time.monotonic() - started > seconds:
                self._end(runner)
                return Attempt(failure=timed_out(seconds))
            failure = guard.failure()
            if failure:
                # A process that an earlier cell left behind may be at fault, so it may try again.
                is_in_doubt = self._has_served and len(runner.family()) > 1
                self._end(runner)
                return Attempt(failure=failure, died=is_in_doubt)

    def _end(self, runner: Helper) -> None:
        kill_all(runner.family())  # some may have left its group
        self.stop()


def run_on_node(cells: list[Cell], site: Site, limits: Limits) -> Report:
    """A Ray task. Each Ray worker keeps its runner, with the imports done, between batches."""
    return _supervisor(site, limits).run(cells)


def preload_on_node(modules: list[str], site: Site, limits: Limits) -> None:
    """A Ray task. It lasts as long as the imports, so that the next one gets another worker."""
    supervisor = _supervisor(site, limits)
    supervisor.preload(modules)
    supervisor.await_imports()


def timed_out(seconds: float) -> str:
    return f"timeout: the cell took more than {seconds:g} s"


@functools.cache
def _supervisor(site: Site, limits: Limits) -> Supervisor:
    supervisor = Supervisor(site, limits)
    atexit.register(supervisor.stop)
    return supervisor


def _cause_of_death(process: "subprocess.Popen[bytes]") -> str:
    try:
        code = process.wait(5)
    except subprocess.TimeoutExpired:
        return "crash: the cell's process stopped answering"
    if code == -signal.SIGKILL:
        return "crash: the cell's process was killed (SIGKILL), as when memory runs out"
    if code < 0:
        names = {int(known): known.name for known in signal.Signals}
        return f"crash: the cell's process died of {names.get(-code, f'signal {-code}')}"
    return f"crash: the cell's process exited with code {code}"
