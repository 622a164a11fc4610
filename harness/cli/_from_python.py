"""`harness.run_sweep`: the command `sweep`, called from a program or a notebook.

The sweep's driver is a process of its own. So the caller keeps its signal handlers and its import
path, and a plug-in that was edited since the last call is read afresh.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from harness.cli import sweep
from harness.sweep.errors import InputError, SweepError
from harness.sweep.execution.processes import Helper, owner
from harness.sweep.redaction import redact

if TYPE_CHECKING:
    from pandas import DataFrame

_SECONDS_TO_STOP = 30
"""For a driver that is interrupted, to write its table and close its runs."""
_INTERRUPTED = 130


def run_sweep(
    *overrides: str,
    zip: Sequence[str] = (),
    config_dir: str | os.PathLike[str] | None = None,
    fresh: bool = False,
) -> "DataFrame":
    """Run `carleman sweep` with these arguments, and return `load_results` of its folder.

    `zip` names keys whose values are paired. Bad input raises `ValueError`, and a sweep that cannot
    go on `RuntimeError`. A failed cell or check gives a warning, and its row says what happened.

    >>> import tempfile
    >>> here = "cluster=inline", "tracking.enabled=false", f"out={tempfile.mkdtemp()}"
    >>> table = run_sweep("measure=gaussian", "function=abs", "degree=2", *here)
    >>> table["residual"].round(4).tolist()
    [0.6028, 0.6028, 0.2123]
    """
    if not all(isinstance(word, str) for word in overrides):
        raise TypeError('each override is one string, as in run_sweep("degree=8", "function=cos")')
    words = [*overrides, *["--fresh"] * fresh]
    if zip:
        words += ["--zip", zip if isinstance(zip, str) else ",".join(zip)]
    if config_dir is not None:
        words += ["--config-dir", os.fspath(config_dir)]
    code, out = _ending_of(words)
    if code == _INTERRUPTED:
        raise KeyboardInterrupt
    if out is None:
        raise SweepError("the sweep ended without its results; what it printed says why")
    if code:
        warnings.warn(f"a cell failed or a check did not hold: see the rows of {out}", stacklevel=2)
    from harness.results.frames import load_results

    return load_results(out)


def _ending_of(words: list[str]) -> tuple[int, str | None]:
    """What the driver prints goes to `sys.stderr`, which a notebook has replaced by its own."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    text = {"encoding": "utf-8", "errors": "replace"}
    environment = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
    driver = Helper(__name__, environment, _SECONDS_TO_STOP, **output, **text)
    with contextlib.ExitStack() as stack:
        stack.callback(driver.kill)
        stack.enter_context(driver.connection)
        lines = stack.enter_context(driver.process.stdout)  # type: ignore[arg-type]
        driver.connection.send(words)
        try:
            sys.stderr.writelines(lines)
        except KeyboardInterrupt:
            driver.process.send_signal(signal.SIGINT)
            sys.stderr.writelines(lines)
            raise
        try:
            answer = driver.connection.recv()
        except (EOFError, OSError):
            raise SweepError("the sweep's process ended; the same call finishes the rest") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _drive() -> None:
    caller, parser = owner(), _Parser(add_help=False)
    sweep.configure(parser)
    given = caller.recv()
    # A flag may come in one string with its value, as it does in a suite.
    words = [
        part for word in given for part in (word.split(" ", 1) if word[:2] == "--" else [word])
    ]
    try:
        arguments = parser.parse_intermixed_args(words)
        if arguments.dry_run or arguments.cfg:
            raise InputError("run_sweep returns results; `carleman sweep` can list the cells alone")
        code, out = sweep.carry_out(arguments)
        caller.send((code, out and str(out)))
    except KeyboardInterrupt:
        caller.send((_INTERRUPTED, None))
    except (ValueError, SweepError) as error:
        kind = SweepError if isinstance(error, SweepError) else InputError
        caller.send(kind(redact(str(error))))


if __name__ == "__main__":
    _drive()
