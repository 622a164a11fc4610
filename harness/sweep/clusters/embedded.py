"""A private Ray for one sweep: loopback only, behind a token, and gone when the driver is.

A helper process owns it, so that even after `kill -9` of the driver someone is left to end Ray's
processes and remove its files.
"""

import contextlib
import os
import secrets
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest import mock

import psutil

from harness.sweep.errors import SweepError, one_line
from harness.sweep.execution.processes import Helper, end_group, owner

if TYPE_CHECKING:
    from harness.sweep.clusters import Local
    from harness.sweep.execution.workers import Workers
    from harness.sweep.plan import Plan

PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: bind 127.0.0.1, ask no resolver
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # else `uv run` uploads the working folder
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # else Ray writes one into the home folder
}
# A socket's path has at most 107 bytes, and Ray adds up to 64 to its folder's.
_LONGEST_TEMPORARY_FOLDER = 24
_START_SECONDS = 180


@contextlib.contextmanager
def embedded(cluster: "Local", plan: "Plan") -> Iterator["Workers"]:
    with mock.patch.dict(os.environ, PRIVATE):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        # Ray would run its workers at a low priority, behind the uploader and any other program.
        keeper = Helper(__name__, {"RAY_worker_niceness": "0"}, 5, **quiet)
        try:
            keeper.connection.send((cluster.cpus, len(plan.cells) * cluster.cpus_per_cell))
            from harness.sweep.execution.ray_workers import RayWorkers, connection
            from harness.sweep.execution.workers import Site

            with connection(_address(keeper)):
                yield RayWorkers(Site(tuple(plan.config_dirs)), cluster.limits)
        finally:
            keeper.connection.close()
            keeper.finish()


def _address(keeper: Helper) -> str:
    cause = f"it took more than {_START_SECONDS} s"
    try:
        if keeper.connection.poll(_START_SECONDS):
            address, cause = keeper.connection.recv()
            if address:
                return address
    except (EOFError, OSError):
        cause = "its process ended"
    raise SweepError(f"the embedded Ray did not start ({cause}); cluster=inline needs none")


def _keep() -> None:
    driver = owner()
    asked, most_useful = driver.recv()
    is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_FOLDER
    folder = Path(tempfile.mkdtemp(prefix="ray-", dir=None if is_short else "/tmp"))
    watcher = threading.Thread(target=_end_with, args=(driver, folder))
    watcher.start()
    try:
        os.chdir(folder)
        driver.send((_start_ray(asked, most_useful, folder), None))
    except Exception as error:
        driver.send((None, one_line(error)))
    finally:
        watcher.join()


def _start_ray(asked: int | None, most_useful: int, folder: Path) -> str:
    import ray
    from ray._private.node import Node
    from ray._private.utils import get_num_cpus

    # The API server starts even without a dashboard, and asks the cloud providers' metadata
    # addresses where it runs. Ray has no switch for it. Looking for TPUs can ask them too.
    # The autoscaler's monitor and the logs' have nothing to do here, and would slow the start.
    unwanted = ("start_api_server", "start_monitor", "start_log_monitor")
    with mock.patch.multiple(Node, **dict.fromkeys(unwanted, mock.DEFAULT)):
        ray.init(
            "local",
            num_cpus=min(asked or int(get_num_cpus()), most_useful),
            num_gpus=0,
            resources={"TPU": 0},
            include_dashboard=False,
            log_to_driver=False,
            _temp_dir=str(folder),
        )
    return str(ray.get_runtime_context().gcs_address)


def _end_with(driver: Any, folder: Path) -> None:
    with contextlib.suppress(EOFError, OSError):
        driver.recv()
    try:
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                process.kill()
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        end_group()


if __name__ == "__main__":
    _keep()
