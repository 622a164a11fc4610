"""`ray start --block`, for a node of a cluster that exists for one sweep, as within a Slurm job.

Usage: python -m harness.sweep.clusters.node (--head | --address=HEAD) [FLAG OF RAY START...]

It takes no fixed port, so several can share a machine. It starts only what a sweep needs: no
dashboard, and so nothing that asks cloud metadata addresses, and no server for ray://.
"""

import os
import socket
import sys

from harness.sweep.clusters import embedded, ray_private


def main(flags: list[str]) -> None:
    os.environ.update(embedded.PATIENT | embedded.NO_METRICS | dict(os.environ))
    # The raylet would give an agent that chooses its own port only 15 s.
    with socket.create_server(("127.0.0.1", 0)) as free:
        ports = [f"--runtime-env-agent-port={free.getsockname()[1]}"]
    ports += ["--min-worker-port=0", "--max-worker-port=0"] + ["--port=0"] * ("--head" in flags)
    with ray_private.without_services(), ray_private.without_agents(but_for_runtime_envs=True):
        ray_private.command_line(["start", "--block", *ports, *flags])


if __name__ == "__main__":
    main(sys.argv[1:])
