"""Kills at random moments: no cell may be lost or doubled, and no value may change.

Usage: python scripts/benchmark_kills.py [KILLS [SEED]]

One sweep runs on two raylets and an MLflow server, all on loopback. A cell's process, a worker, a
node, the driver, its uploader, the server or the head gets SIGKILL, and what died is started again,
the driver by the same command. Cells give seeded curves and files. Each waits for a turn, so that
the sweep outlasts the kills on a machine of any speed, and stores a cell between any two of them.

On the three hosts that `network.py` describes, the faults are the network's: a node's link or the
head's is cut for a while, or a host loses its power. One driver, behind ray://, must outlast all.
"""

import contextlib
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import network
import psutil
from network import QUIET, await_, free_port

from harness.sweep.clusters import embedded, ray_private
from harness.sweep.tracking import store

CARLEMAN = str(Path(sys.executable).with_name("carleman"))
# Of each hundred kills. The rarer victims take the longer to start again.
SHARES = {"cell": 64, "worker": 23, "node": 4, "driver": 4, "head": 2, "uploader": 2, "server": 1}
NETWORK_FAULTS = ("a node's link", "a node's link", "the head's link", "a host")
UNTIL_DEAD, LONGEST_CUT = 70, 40
"""Seconds. Ray calls a silent node dead after 61."""
TASK = """
import contextlib, os, pathlib, random, time
from harness.sweep.protocol import Artifact, Task

class Turn(Task):
    seed: int
    step, metrics = "step", ("value",)

    def run(self):
        lab = pathlib.Path(os.environ["LAB"])
        while (lab / "hold").exists():
            with contextlib.suppress(FileNotFoundError):
                (lab / "turn").unlink()
                break
            time.sleep(0.05)
        chance = random.Random(self.seed)
        file = Artifact("file", chance.randbytes(1000))
        return [{"step": step, "value": chance.random(), "file": file} for step in range(9)]
"""


def descendants(pid: int, module: str) -> list[psutil.Process]:
    found = []
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [process] if f"harness.sweep.{module}" in process.cmdline() else []
    return found


class Lab:
    """The server, the cluster and the driver, each of which can be started again."""

    def __init__(self, grid: list[str]) -> None:
        self.port = free_port()
        self.uri = f"http://127.0.0.1:{self.port}"
        self.command = [CARLEMAN, "sweep", *grid, "out=disturbed", f"tracking.uri={self.uri}"]
        self.command += ["cluster=existing", "cluster.retries=100"]
        store.client("sqlite:///server.db")
        self.start_server()
        self.start_cluster()
        self.start_driver()

    def start_server(self) -> None:
        self.server = network.mlflow_on_loopback(self.port, "sqlite:///server.db")

    def server_is_up(self) -> bool:
        return network.listens("127.0.0.1", self.port)

    def start_cluster(self) -> None:
        from ray.cluster_utils import Cluster

        self.cluster = Cluster()
        self.add_node()
        self.node = self.add_node()

    def add_node(self) -> Any:
        sizes = {"num_cpus": 1, "object_store_memory": 10**8}
        return self.cluster.add_node(False, runtime_env_agent_port=free_port(), **sizes)

    def start_driver(self) -> None:
        await_(self.server_is_up)
        address = f"cluster.address={self.cluster.address}"
        self.driver = subprocess.Popen([*self.command, address], **QUIET)

    def runners(self) -> list[psutil.Process]:
        """The processes in which cells run. A driver that has ended is started again first."""
        if self.driver.poll() is not None:
            if self.driver.returncode == 0:
                raise SystemExit("the sweep ended before the last kill; give it more cells")
            self.start_driver()
        return descendants(os.getpid(), "execution.runner")

    def await_a_cell(self) -> None:
        before, next_turn = stored(), 0.0

        def is_further() -> bool:
            nonlocal next_turn
            if time.monotonic() > next_turn:
                next_turn = time.monotonic() + 1
                Path("turn").touch()
            return bool(self.runners()) and stored() > before

        await_(is_further)

    def kill(self, victim: str, chance: random.Random) -> bool:
        """False if the victim was gone already."""
        if victim != "driver":  # a driver is killed at any moment, even as it starts
            self.await_a_cell()
        Path("turn").touch()
        time.sleep(chance.uniform(0, 4) if victim == "driver" else chance.expovariate(10))
        if victim == "driver":
            self.driver.kill()
            self.driver.wait()
            self.start_driver()
        elif victim == "node":
            self.cluster.remove_node(self.node, allow_graceful=False)
            self.node = self.add_node()
        elif victim == "server":
            await_(self.server_is_up)
            self.server.kill()
            self.start_server()
        elif victim == "head":
            self.cluster.head_node.kill_gcs_server()
            code = self.driver.wait(600)  # 2 if it had not joined yet
            if code != 2 and (code != 1 or len(rows("disturbed")) != 9 * stored()):
                raise SystemExit(f"with its head lost, the driver gave {code}, or no whole table")
            self.cluster.shutdown()
            self.start_cluster()
        else:
            uploaders = descendants(self.driver.pid, "tracking.uploader")
            try:
                process = chance.choice(uploaders if victim == "uploader" else self.runners())
                process = process.parent() if victim == "worker" else process
                if psutil.Process() not in process.parents():  # an orphan's parent is not ours
                    return False
                process.kill()
            except (IndexError, psutil.Error):
                return False
        return True


def stored() -> int:
    return len(list(Path().glob("disturbed/cells/c*")))


def rows(out: str) -> list[dict[str, str]]:
    with Path(out, "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def problems(uri: str) -> list[str]:
    disturbed, calm = (
        [row | {"seconds": "", "run_id": ""} for row in rows(out)] for out in ("disturbed", "calm")
    )
    found = [] if disturbed == calm else ["the rows differ"]
    for file in Path("calm").glob("artifacts/*/*"):
        if file.read_bytes() != Path("disturbed", *file.parts[1:]).read_bytes():
            found.append(f"{file} differs")
    client = store.client(uri)
    runs = client.search_runs([store.experiment_id(client, uri, "carleman")], max_results=50_000)
    children = [run for run in runs if "carleman.cell" in run.data.tags]
    pairs = Counter((run.data.tags["carleman.cell"], run.info.run_id) for run in children)
    if pairs != Counter({(row["cell"], row["run_id"]) for row in rows("disturbed")}):
        found.append("cells and runs are not one to one")
    if len(runs) != len(children) + 1 or {run.info.status for run in runs} != {"FINISHED"}:
        found.append("there is not one parent, or a run is not FINISHED")
    points = Counter(row["run_id"] for row in rows("disturbed") if row["status"] == "ok")
    for run_id, count in points.items():
        if len(client.get_metric_history(run_id, "value")) != count:
            found.append(f"run {run_id} lost or doubled a point")
    print(f"{len(children)} cells, {len(calm)} rows")
    return found


def disturb(grid: list[str], kills: int, seed: int) -> list[str]:
    chance = random.Random(seed)
    victims = [name for name, share in SHARES.items() for _ in range(-(-share * kills // 100))]
    chance.shuffle(victims)
    Path("hold").touch()
    lab = Lab(grid)
    try:
        for victim in victims:
            while not lab.kill(victim, chance):
                if victim == "uploader":  # a driver has one for its whole life
                    lab.kill("driver", chance)
            print(f"killed the {victim}, at {stored()} cells", flush=True)
        Path("hold").unlink()
        print(f"{len(victims)} kills:", dict(Counter(victims)))
        print("the last driver exited with", lab.driver.wait())
        lab.start_driver()
        print("the same command again exited with", lab.driver.wait())
        return problems(lab.uri)
    finally:
        lab.driver.kill()
        lab.cluster.shutdown()
        lab.server.kill()


def disturb_network(grid: list[str], faults: int, seed: int) -> list[str]:
    def go_on_for(seconds: float) -> None:
        for _ in range(round(seconds)):
            Path("turn").touch()
            time.sleep(1)

    def is_further(before: int) -> bool:
        if driver.poll() is not None:
            raise SystemExit(f"the driver ended early, with {driver.returncode}")
        go_on_for(1)
        return stored() > before + 2

    chance = random.Random(seed)
    victims = [NETWORK_FAULTS[number % len(NETWORK_FAULTS)] for number in range(faults)]
    chance.shuffle(victims)
    Path("hold").touch()
    network.start_head(cpus=0)
    network.start_mlflow()
    for host in (2, 3):
        network.start_node(host, cpus=1)
    command = [CARLEMAN, "sweep", *grid, "out=disturbed", f"tracking.uri={network.MLFLOW}"]
    command += ["cluster=existing", f"cluster.address={network.CLIENT}", "cluster.retries=100"]
    driver = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    for victim in victims:
        await_(partial(is_further, stored()))
        host = 1 if victim == "the head's link" else chance.choice((2, 3))
        if victim == "a host":
            network.power_off(host)
            go_on_for(UNTIL_DEAD)
            network.mend(host)
            network.start_node(host, cpus=1)
        else:
            network.cut(host)
            go_on_for(chance.uniform(1, LONGEST_CUT))
            network.mend(host)
        print(f"{victim} failed, at {stored()} cells", flush=True)
    Path("hold").unlink()
    code = driver.wait()
    print(f"{len(victims)} faults:", dict(Counter(victims)))
    return [f"the driver exited with {code}"] if code else problems(network.MLFLOW)


def main(kills: int | None = None, seed: int = 0) -> None:
    is_network = network.is_provided()
    kills = kills or (12 if is_network else 200)
    cells = (UNTIL_DEAD if is_network else 4) * kills + 50
    grid = ["--config-dir", "plugins", "task=turn", f"seed=range({cells})"]
    disk = os.environ.get("SHARED_DISK", "/tmp")
    with tempfile.TemporaryDirectory(dir=disk, ignore_cleanup_errors=True) as scratch:
        os.chdir(scratch)
        os.environ.update(LAB=scratch)
        Path("plugins/task").mkdir(parents=True)
        Path("plugins/turn.py").write_text(TASK)
        Path("plugins/task/turn.yaml").write_text("_target_: turn.Turn\nseed: 0")
        calm = [CARLEMAN, "sweep", *grid, "cluster=inline", "tracking.enabled=false", "out=calm"]
        subprocess.run(calm, check=True, **QUIET)
        if is_network:
            found = disturb_network(grid, kills, seed)
        else:  # as private as the embedded Ray
            os.environ.update(embedded.PRIVATE | embedded.PATIENT | embedded.NO_METRICS)
            os.environ.update(RAY_TMPDIR=scratch)
            agents = ray_private.without_agents(but_for_runtime_envs=True)
            with ray_private.without_services(), agents:
                found = disturb(grid, kills, seed)
    if found:
        raise SystemExit("\n".join(found))
    print("Nothing was lost or doubled, and every value equals the calm run's.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
