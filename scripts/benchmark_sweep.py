"""The sweep's speed with its default settings, as ratios in one run. Use an idle Linux machine.

Usage: python scripts/benchmark_sweep.py [start] [plan] [parallel] [tracked] [scaling]

CPU times are of every process that a command starts, and mean something on a busy machine too.
"""

import contextlib
import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from harness.sweep.folder.files import Folder
from harness.sweep.tracking import store

CARLEMAN = str(Path(sys.executable).with_name("carleman"))
UNTRACKED, TWO_CORES = "tracking.enabled=false", "cluster.cpus=2"
PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    wall: float
    cpu: float
    own_cpu: float
    """Of the first command's own process, as is `peak`, in bytes."""
    peak: int

    def __str__(self) -> str:
        return f"{self.wall:.1f} s ({self.cpu:.1f} s of CPU)"

    def over(self, other: "Cost") -> str:
        return f"{self.wall / other.wall:.2f} ({self.cpu / other.cpu:.2f} in CPU)"


def launch(*words: str) -> psutil.Popen:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen([CARLEMAN, *words], **quiet)


def timed(*commands: tuple[str, ...], code: int = 0) -> Cost:
    """Of commands that run side by side."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    started, cpu, peak = time.perf_counter(), 0.0, 0
    first, *_ = running = [launch(*words) for words in commands]
    while any(each.poll() is None for each in running):
        if first.returncode is None:
            cpu, peak = sum(first.cpu_times()[:2]), max(peak, first.memory_info().rss)
        time.sleep(0.02)
    wall = time.perf_counter() - started
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()  # the orphans, which count only once they are waited for
    if any(each.returncode != code for each in running):
        raise SystemExit(f"a command failed: {commands}")
    return Cost(wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, cpu, peak)


def tell(title: str, *words: str, code: int = 0) -> None:
    """The least of three runs, each in a new folder, and so with a new store."""
    costs = []
    for _ in range(3):
        with contextlib.chdir(tempfile.mkdtemp(dir=".")):
            costs.append(timed(words, code=code))
    print(f"{title}: {min(costs)}, {min(costs).peak / 1e6:.0f} MB", flush=True)


def start() -> None:
    grid = ("sweep", "measure=gaussian,laplace,freud", "function=relu,sigmoid,cos", "degree=64")
    tell("the README's sweep", *grid)
    tell("the same, inline and untracked", *grid, "cluster=inline", UNTRACKED)
    tell("list", "list")
    tell("a misspelt name", "sweep", "measure=gausian", code=2)


def plan() -> None:
    grid = ("sweep", "--dry-run", "measure=gaussian,laplace", "function=cos")
    grid += ("measure.scale=range(1,101)",)
    tell("--dry-run of 10,000 cells", *grid, "function.omega=range(1,51)")
    tell("--dry-run of 100,000 cells", *grid, "function.omega=range(1,501)")


def cheap(cells: int) -> tuple[str, ...]:
    return "sweep", "degree=8", f"measure.scale=range(1,{cells + 1})", TWO_CORES


def parallel() -> None:
    """150 cells of about 0.5 s on the embedded Ray, against two inline halves side by side."""

    def grid(degree: int, first: int, step: int, stop: int = 150) -> tuple[str, ...]:
        omegas = ",".join(f"{1 + index / 1000:g}" for index in range(first, stop, step))
        keys = ("measure=freud", "function=sinc", f"function.omega={omegas}")
        return "sweep", *keys, f"degree={degree}", UNTRACKED

    degree = 128
    for trial in range(2):  # find the degree at which a cell takes 0.5 s here
        timed((*grid(degree, 0, 1, 3), "cluster=inline", f"out=trial{trial}"))
        seconds = min(record.seconds for record in Folder(f"trial{trial}").records())
        degree = round(degree * (0.5 / seconds) ** 0.5)
    halves = [(*grid(degree, first, 2), "cluster=inline", f"out=half{first}") for first in (0, 1)]
    peer, ours = timed(*halves), timed((*grid(degree, 0, 1), TWO_CORES, "out=whole"))
    mean = sum(record.seconds for record in Folder("whole").records()) / 150
    print(f"150 cells of {mean:.2f} s: Ray {ours}, two inline halves {peer}")
    print(f"  ratio {ours.over(peer)}, target 1.25")


def tracked() -> None:
    """1,000 cheap cells into SQLite, against a loop that only logs the same runs."""
    ours_uri, peer_uri = (f"sqlite:///{Path(name).resolve()}/mlflow.db" for name in ("a", "b"))
    source, peer = store.client(ours_uri), store.client(peer_uri)  # both exist, and use WAL
    ours = timed((*cheap(1000), f"tracking.uri={ours_uri}", "out=tracked"))

    from mlflow.entities import Param

    runs = []
    for record, run_id in zip(Folder("tracked").records(), run_ids("tracked"), strict=True):
        data = source.get_run(run_id).data
        points = [p for name in data.metrics for p in source.get_metric_history(run_id, name)]
        parameters = [Param(key, value) for key, value in data.params.items()]
        runs.append((data.tags, points, parameters, record.artifacts))
    experiment = store.experiment_id(peer, peer_uri, "peer")
    started, cpu = time.perf_counter(), time.process_time()
    for tags, points, parameters, artifacts in runs:
        run_id = peer.create_run(experiment, tags=tags).info.run_id
        peer.log_batch(run_id, points, parameters)
        for name in artifacts:
            peer.log_artifact(run_id, f"tracked/{name}")
        peer.set_terminated(run_id)
    loop = Cost(time.perf_counter() - started, time.process_time() - cpu, 0, 0)
    print(f"1,000 tracked cells: the whole sweep {ours}, a bare logging loop {loop}")
    print(f"  ratio {ours.over(loop)}, target 1.3")


def run_ids(out: str) -> list[str]:
    ids = Folder(out).runs()["cells"]
    return [ids[record.cell] for record in Folder(out).records()]


def scaling() -> None:
    """10,000 cheap cells against 1,000."""
    few, many = (timed((*cheap(n), UNTRACKED, f"out={n}")) for n in (1000, 10_000))
    print(f"1,000 cells {few}, 10,000 cells {many}")
    print(f"  ratio {many.over(few)}, target 12; driver's peak {many.peak / 1e6:.0f} MB")
    print(f"  driver's CPU for one more batched cell: {(many.own_cpu - few.own_cpu) / 9:.2f} ms")


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (start, plan, parallel, tracked, scaling)}
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name]()
