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
from harness.sweep.execution.processes import quick_imports

_CALIBRATION = "harness.tasks.calibration.Calibration"
_LOOK_EVERY = 0.002
_HAS_THREAD_STATES = Path("/proc/self/task").is_dir()
_tried: set[str] = set()
"""The modules that a timing has imported, and that this process has tried to import since."""


class _Lap(NamedTuple):
    wall: float
    cpu: float
    calibration: float
    imported: list[str]


def time_cold(work: Callable[[], object]) -> dict[str, Any]:
    """The fields of a `Timing`, but for its host.

    If the work imports modules, they are imported here and it is timed again.
    """
    locate(_CALIBRATION)
    lap, idle = _in_fork(work)
    if modules := [name for name in lap.imported if name not in _tried]:
        _tried.update(modules)
        with quick_imports():
            for name in modules:
                with contextlib.suppress(Exception):  # one that the cell loads in its own way
                    importlib.import_module(name)
        lap, idle = _in_fork(work)
    return {
        "cpu": lap.cpu,
        "idle": idle if _HAS_THREAD_STATES else max(lap.wall - lap.cpu, 0.0),
        "calibration": lap.calibration,
        "processor": provenance.processor(),
        "is_cold": True,
    }


def _in_fork(work: Callable[[], object]) -> tuple[_Lap, float]:
    """The lap, and the time for which none of its threads ran or waited for a core."""
    ours, theirs = Pipe(duplex=False)
    sys.stdout.flush()
    if (pid := os.fork()) == 0:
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
        wall, cpu = time.perf_counter(), _cpu_seconds()
        work()
        wall, cpu = time.perf_counter() - wall, _cpu_seconds() - cpu
        helpers = psutil.Process().children(recursive=True)  # such as joblib's, which linger
        for helper in helpers:
            with contextlib.suppress(psutil.Error):
                cpu += sum(helper.cpu_times()[:4])
                helper.kill()
        imported = [name for name in [*sys.modules] if name not in known]
        answer.send(_Lap(wall, cpu, (first + _calibrate()) / 2, imported))
    except BaseException as error:
        answer.send(one_line(error))
    finally:
        os._exit(0)


def _calibrate() -> float:
    (row,) = locate(_CALIBRATION)().run()
    return row["cpu_seconds"]


def _cpu_seconds() -> float:
    """Of every thread, and of the processes that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _idle_seconds(process: psutil.Process, answer: "Connection[Any, Any]") -> float:
    """By looking at it again and again, until it answers or ends.

    Wall time less CPU time would include the wait for a core. Linux tells that wait only for
    threads that are still alive.
    """
    idle, previous = 0.0, time.perf_counter()
    was_idle = False
    while not answer.poll(_LOOK_EVERY):
        is_idle = not _wants_a_core(process.pid)
        if is_idle and process.status() == psutil.STATUS_ZOMBIE:
            break
        if is_idle:
            is_idle = not any(_wants_a_core(each.pid) for each in process.children(recursive=True))
        now = time.perf_counter()
        # A lone idle look may have fallen between two threads, one handing over to the other.
        if is_idle and was_idle:
            idle += now - previous
        previous, was_idle = now, is_idle
    return idle


def _wants_a_core(pid: int) -> bool:
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                status = (thread / "stat").read_bytes()
                if status.rpartition(b") ")[2].startswith(b"R"):
                    return True
    return False
