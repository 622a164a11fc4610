"""`ray start --block`, for a node of a cluster that exists for one sweep, as within a Slurm job.

Usage: python -m harness.sweep.clusters.node (--head | --address=HEAD) [FLAG OF RAY START...]

It takes no fixed port, so several can share a machine. It starts only what a sweep needs: no
dashboard, and so nothing that asks cloud metadata addresses, and no server for ray://.
SIGTERM ends it, and so does SIGUSR1, which Slurm does not log as an error.
"""

import os
import signal
import socket
import sys

import psutil

from harness.sweep.clusters import embedded, ray_private
from harness.sweep.execution.processes import kill_all


def main(flags: list[str]) -> None:
    _end_on_signals()
    os.environ.update(embedded.PATIENT | embedded.NO_METRICS | dict(os.environ))
    # The raylet would give an agent that chooses its own port only 15 s.
    with socket.create_server(("127.0.0.1", 0)) as free:
        ports = [f"--runtime-env-agent-port={free.getsockname()[1]}"]
    ports += ["--min-worker-port=0", "--max-worker-port=0"]
    if "--head" in flags:
        ports.append("--port=0")
    with (
        ray_private.without_services(),
        ray_private.without_agents(but_for_runtime_envs=True),
        ray_private.without_draining(),
    ):
        ray_private.command_line(["start", "--block", *ports, *flags])


def _end_on_signals() -> None:
    """At once, and as a success. Ray would drain the node for half a minute, and then exit 1."""

    def end(*_: object) -> None:
        kill_all(psutil.Process().children(recursive=True))
        os._exit(0)

    signal.signal(signal.SIGTERM, end)
    signal.signal(signal.SIGUSR1, end)


if __name__ == "__main__":
    main(sys.argv[1:])
