"""The sweep's throughput, as ratios of wall times in one run. Use an idle machine.

Usage: python scripts/benchmark_sweep.py [parallel] [tracked] [scaling] [driver]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from harness.sweep.folder.files import Folder
from harness.sweep.tracking import store

CARLEMAN = str(Path(sys.executable).with_name("carleman"))
UNTRACKED, TWO_CORES = "tracking.enabled=false", "cluster.cpus=2"


def start(*overrides: str) -> psutil.Popen:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen([CARLEMAN, "sweep", *overrides], **quiet)


def timed(*sweeps: tuple[str, ...]) -> tuple[float, float, float]:
    """Wall time of sweeps side by side; the first driver's own CPU time and peak bytes."""
    started, cpu, peak = time.perf_counter(), 0.0, 0
    drivers = [start(*overrides) for overrides in sweeps]
    while any(driver.poll() is None for driver in drivers):
        if drivers[0].returncode is None:
            cpu, peak = sum(drivers[0].cpu_times()[:2]), max(peak, drivers[0].memory_info().rss)
        time.sleep(0.05)
    if any(driver.returncode for driver in drivers):
        raise SystemExit(f"a sweep failed: {sweeps}")
    return time.perf_counter() - started, cpu, peak


def cheap(cells: int) -> tuple[str, ...]:
    """Cells of a few milliseconds. Their bounds would cost ten times as much."""
    scales = f"measure.scale=range(1,{cells + 1})"
    return "measure=gaussian", "function=relu", "degree=8", "bounds=false", scales


def parallel() -> None:
    """200 cells of about 0.5 s on the embedded Ray, against two inline halves side by side."""

    def grid(degree: int, first: int, step: int, stop: int = 200) -> tuple[str, ...]:
        omegas = ",".join(f"{1 + index / 1000:g}" for index in range(first, stop, step))
        keys = ("measure=freud", "function=sinc", f"function.omega={omegas}")
        return *keys, f"degree={degree}", "bounds=false", UNTRACKED

    degree = 128
    for trial in range(3):  # find the degree at which a cell takes 0.5 s here
        timed((*grid(degree, 0, 1, 3), "cluster=inline", f"out=trial{trial}"))
        seconds = min(record.seconds for record in Folder(f"trial{trial}").records())
        degree = round(degree * (0.5 / seconds) ** 0.4)
    halves = [(*grid(degree, first, 2), "cluster=inline", f"out=half{first}") for first in (0, 1)]
    peer, ours = timed(*halves)[0], timed((*grid(degree, 0, 1), TWO_CORES, "out=whole"))[0]
    mean = sum(record.seconds for record in Folder("whole").records()) / 200
    print(f"200 cells of {mean:.2f} s: Ray {ours:.1f} s, two inline halves {peer:.1f} s")
    print(f"  ratio {ours / peer:.2f} (target 1.25)")


def tracked() -> None:
    """1,000 cheap cells into SQLite, against a loop that only logs the same runs."""
    ours_uri, peer_uri = (f"sqlite:///{Path(name).resolve()}/mlflow.db" for name in ("a", "b"))
    source, peer = store.client(ours_uri), store.client(peer_uri)  # both exist, and use WAL
    ours = timed((*cheap(1000), TWO_CORES, f"tracking.uri={ours_uri}", "out=tracked"))[0]

    from mlflow.entities import Param

    runs = []
    for record, run_id in zip(Folder("tracked").records(), run_ids("tracked"), strict=True):
        data = source.get_run(run_id).data
        points = [p for name in data.metrics for p in source.get_metric_history(run_id, name)]
        parameters = [Param(key, value) for key, value in data.params.items()]
        runs.append((data.tags, points, parameters, record.artifacts))
    experiment = store.experiment_id(peer, peer_uri, "peer")
    started = time.perf_counter()
    for tags, points, parameters, artifacts in runs:
        run_id = peer.create_run(experiment, tags=tags).info.run_id
        peer.log_batch(run_id, points, parameters)
        for name in artifacts:
            peer.log_artifact(run_id, f"tracked/{name}")
        peer.set_terminated(run_id)
    loop = time.perf_counter() - started
    print(f"1,000 tracked cells: the whole sweep {ours:.1f} s, a bare logging loop {loop:.1f} s")
    print(f"  ratio {ours / loop:.2f} (target 1.3)")


def run_ids(out: str) -> list[str]:
    ids = Folder(out).runs()["cells"]
    return [ids[record.cell] for record in Folder(out).records()]


def scaling() -> None:
    """10,000 cheap cells against 1,000."""
    few, many = (timed((*cheap(n), TWO_CORES, UNTRACKED, f"out={n}")) for n in (1000, 10_000))
    print(f"1,000 cells {few[0]:.1f} s, 10,000 cells {many[0]:.1f} s")
    print(f"  ratio {many[0] / few[0]:.1f} (target 12), driver's peak {many[2] / 1e6:.0f} MB")
    print(f"  driver's CPU for one more batched cell, in all: {(many[1] - few[1]) / 9:.2f} ms")


def driver() -> None:
    """The driver's CPU time for a cell that travels alone, while the workers are running."""
    Path("plugins/task").mkdir(parents=True)
    Path("plugins/task/nap.yaml").write_text("_target_: nap.Nap\nseed: 0\n")
    Path("plugins/nap.py").write_text(NAP)
    grid = ("task=nap", "seed=range(900)", "cluster.cpus=8", "--config-dir", "plugins")
    sweep = start(*grid, UNTRACKED, "out=naps")
    marks = []
    for least in (100, 800):
        while (stored := len(list(Path("naps/cells").glob("c*")))) < least:
            time.sleep(0.2)
        marks.append((stored, sum(sweep.cpu_times()[:2])))
    sweep.wait()
    (few, early), (many, late) = marks
    print(
        f"driver's CPU for a lone cell of 129 rows: {1000 * (late - early) / (many - few):.1f} ms"
    )


NAP = """
import time
from harness.sweep.protocol import Artifact, Task

class Nap(Task):
    seed: int

    def run(self):
        time.sleep(0.2)
        file = Artifact("file", bytes(8000))
        return [{"file": file} | {f"c{i}": k / 7 for i in range(8)} for k in range(129)]
"""

if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (parallel, tracked, scaling, driver)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name]()
