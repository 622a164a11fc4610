"""Helper processes that cannot outlive the process that started them."""

import contextlib
import gc
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import psutil

PYTHON = (sys.executable, "-P")  # -P: a `harness.py` in the working folder must not shadow us


class Tethered:
    """A command in a process group of its own, which ends with us, even after `kill -9`.

    The group's leader is a shell that waits on a pipe from this process, and kills the group
    `grace` seconds after the pipe closes. That reaches code stuck in C, and grandchildren too.
    Ctrl-C does not reach the group, so its owner decides how it ends.
    """

    def __init__(self, command: Sequence[str], grace: int = 0, **options: Any) -> None:
        self.grace = grace
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", f"trap '' HUP TERM; read _; sleep {grace}; kill -9 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, process_group=self._leader.pid, **options
        )

    def family(self) -> list[psutil.Process]:
        """The command and what it has started: its descendants, and its group's orphans."""
        members = set()
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getpgid(pid) == self._leader.pid != pid:
                    members.add(psutil.Process(pid))
        with contextlib.suppress(psutil.Error):
            members.update(psutil.Process(self.process.pid).children(recursive=True))
        return [*members]

    def kill(self) -> None:
        if self._leader.returncode is None:  # until it is reaped, its id names no other group
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader.pid, signal.SIGKILL)
            self._leader.communicate()
            self.process.wait()

    def finish(self) -> None:
        """Give the command its grace to end by itself, then kill what is left."""
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(self.grace)
        finally:
            self.kill()


class Helper(Tethered):
    """One of our modules as a tethered process. It gets its end of `connection` from `owner`."""

    def __init__(
        self, module: str, environment: Mapping[str, str], grace: int = 0, **options: Any
    ) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            super().__init__(
                [*PYTHON, "-m", module, str(theirs.fileno())],
                grace,
                env={**os.environ, **environment},
                pass_fds=[theirs.fileno()],
                **options,
            )


def owner() -> "Connection[Any, Any]":
    """In a `Helper`, the connection to the process that started it."""
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    os.register_at_fork(after_in_child=connection.close)
    return connection


@contextlib.contextmanager
def forks_end_here() -> Iterator[None]:
    """For a plug-in's code. A fork of its own ends as in a script, and does not go on as us."""
    pid, code = os.getpid(), 0
    try:
        yield
    except BaseException as error:
        if os.getpid() != pid:
            code = _exit_code(error)
        raise
    finally:
        if os.getpid() != pid:
            try:
                sys.stdout.flush()
            finally:
                os._exit(code)


def _exit_code(error: BaseException) -> int:
    if isinstance(error, SystemExit) and isinstance(error.code, int | None):
        return error.code or 0
    traceback.print_exception(error)
    return 1


def kill_all(processes: Iterable[psutil.Process]) -> None:
    """Some may have ended already."""
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def end_group() -> None:
    """In a tethered process, end it now with everything that it started."""
    os.killpg(0, signal.SIGKILL)


@contextlib.contextmanager
def quick_imports() -> Iterator[None]:
    """For building what lasts, such as modules: the garbage collector would add a fifth."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def interrupt_on_signals() -> None:
    """Make SIGTERM and a closed terminal act as Ctrl-C."""
    with contextlib.suppress(ValueError):  # not the main thread
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, signal.default_int_handler)
