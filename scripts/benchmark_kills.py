"""Kills at random moments: no cell may be lost or doubled, and no value may change.

Usage: python scripts/benchmark_kills.py [KILLS [SEED]]

One sweep runs on two raylets and an MLflow server, all on loopback. Its driver, a worker, a node
or the server gets SIGKILL, and what died is started again, the driver by the same command.
"""

import contextlib
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from harness.sweep.clusters import embedded
from harness.sweep.execution.processes import Tethered
from harness.sweep.folder.table import read_rows
from harness.sweep.tracking import store

CARLEMAN = str(Path(sys.executable).with_name("carleman"))
QUIET: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
VICTIMS = ("driver", "worker", "node", "server")


class Server:
    def __init__(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.uri = f"http://127.0.0.1:{self.port}"
        store.client("sqlite:///server.db")
        self.start()

    def start(self) -> None:
        command = [sys.executable, "-m", "mlflow", "server", "--workers", "1"]
        command += ["--host", "127.0.0.1", "--port", str(self.port)]
        command += ["--backend-store-uri", "sqlite:///server.db"]
        self.process = Tethered(command, env=os.environ | store.SERVER, **QUIET)

    def await_start(self) -> None:
        while True:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.2)


def runners(node: Any) -> list[psutil.Process]:
    """The processes in which a node is running cells."""
    found = []
    for process in psutil.Process(node.all_processes["raylet"][0].process.pid).children(True):
        with contextlib.suppress(psutil.Error):
            found += [process] if "harness.sweep.execution.runner" in process.cmdline() else []
    return found


def disturb(grid: list[str], cluster: Any, server: Server, kills: int, seed: int) -> None:
    command = [CARLEMAN, "sweep", *grid, "out=disturbed", f"tracking.uri={server.uri}"]
    command += ["cluster=existing", f"cluster.address={cluster.address}"]
    chance, small = random.Random(seed), {"num_cpus": 1, "object_store_memory": 10**8}
    victims = [VICTIMS[index % len(VICTIMS)] for index in range(kills)]
    chance.shuffle(victims)
    node, driver = cluster.add_node(**small), subprocess.Popen(command, **QUIET)
    for victim in victims:
        # A driver is killed at any moment, even as it starts; the others while they work.
        while victim != "driver" and not runners(node):
            if driver.poll() == 0:
                raise SystemExit("the sweep ended before the last kill; give it more cells")
            if driver.poll() is not None:  # it was started while the server was down
                server.await_start()
                driver = subprocess.Popen(command, **QUIET)
            time.sleep(0.2)
        if victim == "server":
            server.await_start()
        time.sleep(chance.uniform(0, 8 if victim == "driver" else 1.5))
        if victim == "driver":
            driver.kill()
            driver.wait()
            server.await_start()
            driver = subprocess.Popen(command, **QUIET)
        elif victim == "worker":
            for runner in runners(node):
                with contextlib.suppress(psutil.Error):
                    chance.choice([runner, runner.parent()]).kill()
        elif victim == "node":
            cluster.remove_node(node, allow_graceful=False)
            node = cluster.add_node(**small)
        else:
            server.process.kill()
            server.start()
        print(f"killed the {victim}, at {len(list(Path().glob('disturbed/cells/c*')))} cells")
    server.await_start()
    print("the last driver exited with", driver.wait())
    print("the same command again exited with", subprocess.call(command, **QUIET))


def values(out: str) -> list[dict[str, str]]:
    return [row | {"seconds": "", "run_id": ""} for row in read_rows(out)]


def problems(server: Server) -> list[str]:
    found = [] if values("disturbed") == values("calm") else ["the rows differ"]
    for file in Path("calm").glob("artifacts/*/*"):
        if file.read_bytes() != Path("disturbed", *file.parts[1:]).read_bytes():
            found.append(f"{file} differs")
    client = store.client(server.uri)
    experiment = store.experiment_id(client, server.uri, "carleman")
    runs = client.search_runs([experiment], max_results=50_000)
    rows = list(read_rows("disturbed"))
    children = [run for run in runs if "carleman.cell" in run.data.tags]
    pairs = Counter((run.data.tags["carleman.cell"], run.info.run_id) for run in children)
    if pairs != Counter({(row["cell"], row["run_id"]) for row in rows}):
        found.append("cells and runs are not one to one")
    if len(runs) != len(children) + 1 or {run.info.status for run in runs} != {"FINISHED"}:
        found.append("there is not one parent, or a run is not FINISHED")
    points = Counter(row["run_id"] for row in rows if row["status"] == "ok")
    for run_id, count in points.items():
        if len(client.get_metric_history(run_id, "log10_residual")) != count:
            found.append(f"run {run_id} lost or doubled a point")
    print(f"{len(children)} cells, {len(rows)} rows")
    return found


def main(kills: int = 40, seed: int = 0) -> None:
    grid = ["measure=freud", "function=sinc", "degree=64", "bounds=false"]
    grid.append(f"function.omega=range(1,{1 + 0.05 * kills:g},0.001)")
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        os.chdir(scratch)
        os.environ.update(embedded.PRIVATE, RAY_TMPDIR=scratch)
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        server = Server()
        calm = [CARLEMAN, "sweep", *grid, "cluster=inline", "tracking.enabled=false", "out=calm"]
        subprocess.run(calm, check=True, **QUIET)
        with mock.patch.object(Node, "start_api_server"):  # as in the embedded Ray, and as private
            cluster = Cluster(True, head_node_args={"num_cpus": 1, "object_store_memory": 10**8})
        try:
            server.await_start()
            disturb(grid, cluster, server, kills, seed)
            found = problems(server)
        finally:
            cluster.shutdown()
            server.process.kill()
    if found:
        raise SystemExit("\n".join(found))
    print(f"{kills} kills: nothing lost or doubled, and every value equals the calm run's")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
