"""How many cells a second one sweep sustains, with its default settings. Use an idle Linux machine.

Usage: python scripts/benchmark_throughput.py [driver] [uploader] [views] [tune]

The driver, Ray's driver and the uploader are a process each, so the slowest of them sets the rate.
Cells give the rows and the polynomial of a real curve of degree 64, and sleep in place of the work,
so that few cores can play many.
"""

import contextlib
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import psutil
from network import QUIET, await_, free_port, listens, mlflow_on_loopback

from harness.sweep.clusters import embedded
from harness.sweep.config.uris import sqlite_uri
from harness.sweep.tracking import store
from harness.sweep.tracking.views import VIEW, saved_view

CARLEMAN = str(Path(sys.executable).with_name("carleman"))
UNTRACKED = "tracking.enabled=false"
PLUGINS = {
    "task/replay.yaml": "defaults: [residual, _self_]\n_target_: replay.Replay\ndegree: 64\nnap: 0",
    "replay.py": """
import time
from harness.tasks.residual import Residual

ROWS = []

class Replay(Residual):
    nap: float

    def run(self):
        ROWS[:] = ROWS or super().run()
        time.sleep(self.nap)
        return ROWS
""",
    "task/spin.yaml": "_target_: spin.Spin\nseed: 0",
    "spin.py": """
from harness.sweep.protocol import Task
from work import work

class Spin(Task):
    seed: int

    def run(self):
        yield work(self.seed)
""",
    "work.py": """
import time

def work(seed):
    end = time.thread_time() + 0.01
    while time.thread_time() < end:
        pass
    return {"value": seed**2}
""",
}
TUNE = """
import sys
import ray
from ray import tune
from harness.sweep.clusters import ray_private
from work import work

class Spin(tune.Trainable):
    def step(self):
        return work(self.config["seed"]) | {"done": True}

    def reset_config(self, config):
        return True

cells, folder, is_tuned = int(sys.argv[1]), sys.argv[2], sys.argv[3] == "True"
with ray_private.without_services(), ray_private.without_agents(but_for_runtime_envs=True):
    ray.init(address="local", num_cpus=2, num_gpus=0, resources={"TPU": 0}, include_dashboard=False)
    results = tune.Tuner(
        Spin,
        param_space={"seed": tune.grid_search(range(cells))},
        tune_config=tune.TuneConfig(reuse_actors=is_tuned),
        run_config=tune.RunConfig(
            storage_path=folder,
            verbose=0,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        ),
    ).fit()
assert sorted(each.metrics["value"] for each in results) == [n**2 for n in range(cells)]
"""


def sweep(task: str, *words: str) -> list[str]:
    return [CARLEMAN, "sweep", "--config-dir", "plugins", f"task={task}", *words]


def replays(cells: int, *words: str) -> list[str]:
    return sweep("replay", f"measure.scale=range(1,{cells + 1})", UNTRACKED, *words)


def seconds_of(command: list[str], **environment: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, env=os.environ | environment, **QUIET)
    return time.perf_counter() - started


def tell(title: str, seconds: float, cell_seconds: tuple[float, ...] = (0.1, 10)) -> None:
    cores = " and ".join(f"{each / seconds:,.0f} cores at {each:g} s" for each in cell_seconds)
    print(
        f"{title}: {1000 * seconds:.1f} ms a cell, {1 / seconds:,.0f} a second; {cores}", flush=True
    )


def driver() -> None:
    """Cells of 0.1 s travel in pairs. Those of 0.3 s travel alone, as those of 10 s do."""
    for nap, stands_for, cells in ((0.1, 0.1, 3000), (0.3, 10, 1500)):
        out = Path(f"naps-{nap}")
        command = replays(cells, f"nap={nap}", "cluster.cpus=12", f"out={out}")
        process = psutil.Popen(command, **QUIET)
        await_(lambda: len([*out.glob("cells/c*")]) > cells / 5)  # noqa: B023
        (rays,) = (each for each in process.children() if "ray_driver" in str(each.cmdline()))
        left = cells - len([*out.glob("cells/c*")])
        first = {each: sum(each.cpu_times()[:2]) for each in (process, rays)}
        last = dict(first)
        while process.poll() is None:  # to the end, so that the table and the plots count
            for each in first:
                with contextlib.suppress(psutil.Error):
                    last[each] = sum(each.cpu_times()[:2])
            time.sleep(0.05)
        for title, each in (("the driver", process), ("Ray's driver", rays)):
            tell(f"{title}, in CPU time", (last[each] - first[each]) / left, (stands_for,))


@contextlib.contextmanager
def stores() -> Iterator[dict[str, tuple[str, int]]]:
    """Each with the number of cells that it takes some seconds to upload."""
    port = free_port()
    file, served = (sqlite_uri(Path(tempfile.mkdtemp(dir=Path.cwd()), "mlflow.db")) for _ in "ab")
    store.client(served)
    server = mlflow_on_loopback(port, served)
    try:
        await_(lambda: listens("127.0.0.1", port))
        yield {"SQLite": (file, 2000), "a server": (f"http://127.0.0.1:{port}", 200)}
    finally:
        server.kill()


def upload_seconds(cells: int, uri: str, views: int = 0) -> float:
    """Into a new experiment that has saved so many views."""
    if not Path(out := f"replays-{cells}").exists():
        seconds_of(replays(cells, f"out={out}"))
    client, name = store.client(uri), secrets.token_hex(4)
    experiment = store.experiment_id(client, uri, name)
    for parent in (secrets.token_hex(16) for _ in range(views)):
        view = saved_view(parent, "earlier", [], set(), is_night=False)
        client.set_experiment_tag(experiment, VIEW + parent, view)
    words = [f"tracking.uri={uri}", f"tracking.experiment={name}"]
    if views:  # as the sweeps that saved them would have left it
        seconds_of(sweep("spin", "cluster=inline", *words))
    return seconds_of([CARLEMAN, "upload", out, *words])


def uploader() -> None:
    with stores() as each:
        for title, (uri, cells) in each.items():
            further = upload_seconds(cells + 1, uri) - upload_seconds(1, uri)
            tell(f"the uploader, into {title}, in wall time", further / cells)


def views() -> None:
    """Each upload goes into a new store, since one that holds more runs is slower too."""
    seconds = defaultdict(list)
    for count in (0, 1000):
        with stores() as each:
            for title, (uri, cells) in each.items():
                seconds[title].append(upload_seconds(cells + 1, uri, count))
    for title, (none, many) in seconds.items():
        print(f"1,000 views in {title}: {many:.1f} s against {none:.1f}, {many / none:.2f} times")


def tune() -> None:
    """Whole commands on two cores, untracked, for cells that take 10 ms of CPU.

    At its best, Tune reuses its actors, and stores no trial's results and no checkpoints.
    """
    private = embedded.PRIVATE | embedded.NO_METRICS | {"PYTHONPATH": f"{Path.cwd()}/plugins"}
    tuned = {"TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1", "TUNE_GLOBAL_CHECKPOINT_S": "86400"}
    for cells, is_tuned in ((100, False), (2000, True), (10_000, True)):
        ours = seconds_of(sweep("spin", f"seed=range({cells})", "cluster.cpus=2", UNTRACKED))
        with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
            command = [sys.executable, "-c", TUNE, str(cells), folder, str(is_tuned)]
            theirs = seconds_of(command, **private, **tuned if is_tuned else {}, RAY_TMPDIR=folder)
        peer = f"Ray Tune {'at its best' if is_tuned else 'as it comes'} {theirs:.1f} s"
        print(f"{cells:,} cells: {ours:.1f} s, {peer}, {theirs / ours:.1f} times", flush=True)


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (driver, uploader, views, tune)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("plugins/task").mkdir(parents=True)
        for name, text in PLUGINS.items():
            Path("plugins", name).write_text(text)
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name]()
