"""One cold timing of a cell: in a fork of a process that has done its imports and run no cell."""

import contextlib
import importlib
import os
import resource
import sys
import time
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import psutil

from harness.sweep import provenance
from harness.sweep.cell import locate
from harness.sweep.errors import one_line
from harness.sweep.execution.processes import forks_end_here, quick_imports

_CALIBRATION = "harness.tasks.calibration.Calibration"
_LOOK_EVERY = 0.002
_LEAST_HELP = 0.002
"""The CPU seconds from which other threads and processes count as helpers."""
_tried: set[str] = set()
"""The modules that a timing has imported, and that this process has tried to import since."""


class _Lap(NamedTuple):
    cpu: float
    asleep: float
    """The time for which its first thread neither ran nor waited for a core."""
    is_alone: bool
    """Whether that thread did all the work."""
    calibration: float
    imported: list[str]


def time_cold(work: Callable[[], object]) -> dict[str, Any]:
    """The fields of a `Timing`, but for its host.

    If the work imports modules, they are imported here and it is timed again.
    """
    locate(_CALIBRATION)
    lap, idle = _in_fork(work)
    modules = [name for name in lap.imported if name not in _tried]
    if modules:
        _tried.update(modules)
        with quick_imports(), forks_end_here():
            for name in modules:
                with contextlib.suppress(Exception):  # one that the cell loads in its own way
                    importlib.import_module(name)
        lap, idle = _in_fork(work)
    # With helpers, the first thread also sleeps while they work, or wait for a core.
    return {
        "cpu": lap.cpu,
        "idle": lap.asleep if lap.is_alone else min(idle, lap.asleep),
        "calibration": lap.calibration,
        "processor": provenance.processor(),
        "is_cold": True,
    }


def _in_fork(work: Callable[[], object]) -> tuple[_Lap, float]:
    """The lap, and the time for which none of its threads ran or waited for a core."""
    ours, theirs = Pipe(duplex=False)
    sys.stdout.flush()
    pid = os.fork()
    if pid == 0:
        _run_lap(work, theirs)
    theirs.close()
    try:
        idle = _idle_seconds(psutil.Process(pid), ours)
        answer = ours.recv() if ours.poll() else None
    except EOFError:
        answer = None
    finally:
        ours.close()
        os.waitpid(pid, 0)
    if not isinstance(answer, _Lap):
        raise RuntimeError(answer or "the process that timed it ended")
    return answer, idle


def _run_lap(work: Callable[[], object], answer: "Connection[Any, Any]") -> NoReturn:
    try:
        known, first = set(sys.modules), _calibrate()
        started = _clocks()
        with forks_end_here():
            work()
        wall, cpu, in_thread, queued = (
            now - then for now, then in zip(_clocks(), started, strict=True)
        )
        helpers = psutil.Process().children(recursive=True)  # such as joblib's, which linger
        for helper in helpers:
            with contextlib.suppress(psutil.Error):
                cpu += sum(helper.cpu_times()[:4])
                helper.kill()
        imported = [name for name in [*sys.modules] if name not in known]
        asleep, is_alone = max(wall - in_thread - queued, 0.0), cpu - in_thread < _LEAST_HELP
        answer.send(_Lap(cpu, asleep, is_alone, (first + _calibrate()) / 2, imported))
    except BaseException as error:
        answer.send(one_line(error))
    finally:
        os._exit(0)


def _calibrate() -> float:
    (row,) = locate(_CALIBRATION)().run()
    return row["cpu_seconds"]


def _clocks() -> tuple[float, float, float, float]:
    """Wall time, all CPU time but live children's, this thread's, and its wait for a core."""
    try:
        queued = int(Path("/proc/thread-self/schedstat").read_bytes().split()[1]) / 1e9
    except OSError:  # only Linux tells
        queued = 0.0
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = time.process_time() + children.ru_utime + children.ru_stime
    return time.perf_counter(), cpu, time.thread_time(), queued


def _idle_seconds(process: psutil.Process, answer: "Connection[Any, Any]") -> float:
    """By looking at it again and again, until it answers or ends.

    Wall time less CPU time would include the wait for a core. Linux tells that wait only for
    threads that are still alive.
    """
    idle, previous = 0.0, time.perf_counter()
    while not answer.poll(_LOOK_EVERY):
        # Twice, since one look may miss both of two threads as one hands over to the other.
        is_idle = not (_wants_a_core(process.pid) or _wants_a_core(process.pid))
        if is_idle and process.status() == psutil.STATUS_ZOMBIE:
            break
        now = time.perf_counter()
        if is_idle:
            idle += now - previous
        previous = now
    return idle


def _wants_a_core(pid: int) -> bool:
    """Whether any thread of it, or of its descendants, is running or ready to."""
    children: list[str] = []
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):  # it has just ended
                if (thread / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R"):
                    return True
                children += (thread / "children").read_text().split()
    return any(_wants_a_core(int(child)) for child in children)
