"""Sweeps across hosts with no shared disk. Each test runs itself again on a private network."""

import os
import shutil
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import psutil
import pytest

from harness.sweep.folder.files import Folder

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("servers")]

ROOT = Path(__file__).parents[2]
GRID = ("measure=gaussian,laplace", "function=relu,cos", "measure.scale=1,2", "degree=12")
NAPS = ("task=trouble", "seed=range(72)", "nap=1")


@pytest.fixture
def network(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return import_module("network")


@pytest.fixture
def desk(desk):
    desk.environment.clear()  # no host sees the diary
    return desk


def values(rows):
    return [row | {"seconds": "", "run_id": ""} for row in rows]


def hosts_of(desk):
    return {record.host for record in Folder(desk.out).records()}


def joined(address):
    return "cluster=existing", f"cluster.address={address}"


def assert_all_naps_are_there(desk):
    assert [int(row["value"]) for row in desk.rows()] == [seed**2 for seed in range(72)]


@pytest.mark.hosts(3)
def test_every_way_in_gives_the_values_of_an_inline_run(desk, network):
    network.start_head(cpus=0)
    network.start_mlflow()
    network.start_node(2, cpus=1)
    network.start_node(3, cpus=1)
    (desk.path / "points.csv").write_text("x\n" + "\n".join(map(str, range(0, 900, 7))))
    grids = [GRID, ("measure=data", "measure.path=points.csv", "measure.columns=x", "degree=5")]
    (desk.path / "grids.yaml").write_text("".join(f"- {' '.join(grid)}\n" for grid in grids))
    desk.sweep("suite=grids.yaml", "out=inline")
    tracked = ("suite=grids.yaml", "tracking.enabled=true", f"tracking.uri={network.MLFLOW}")

    refusal = desk.sweep(*tracked, *joined(network.RAY), "out=refused", code=2)
    assert "carleman: this machine is no node of the cluster" in refusal
    desk.sweep(*tracked, *joined(network.CLIENT))
    desk.sweep(*tracked, "cluster=job", f"cluster.address={network.JOBS}", "out=job")
    network.start_node(0, cpus=0)
    desk.sweep(*tracked, *joined(network.RAY), "out=node")
    for out in ("out", "job", "node"):
        assert values(desk.rows(out)) == values(desk.rows("inline"))
    assert hosts_of(desk) == {"host2", "host3"}


@pytest.mark.hosts(3)
@pytest.mark.parametrize("way", ["CLIENT", "RAY"])
def test_the_work_of_a_host_that_is_cut_off_is_done_elsewhere(desk, network, wait_until, way):
    network.start_head(cpus=1)
    for host, cpus in ((0, 0), (2, 1), (3, 1)):
        network.start_node(host, cpus)
    driver = desk.start_sweep(*NAPS, *joined(getattr(network, way)))
    wait_until(lambda: desk.stored() and "host3" in hosts_of(desk))
    network.cut(3)
    cut_at = time.monotonic()
    desk.finish(driver)
    print(f"It ended {time.monotonic() - cut_at:.0f} s after the cut.")
    assert_all_naps_are_there(desk)
    assert max(record.attempts for record in Folder(desk.out).records()) <= 2


@pytest.mark.hosts(1)
@pytest.mark.parametrize("way", ["CLIENT", "RAY"])
def test_long_cells_run_once_though_one_waits_long_for_its_turn(desk, network, monkeypatch, way):
    diary = Path(os.environ["SHARED_DISK"], "diary")
    monkeypatch.setenv("TOY_DIARY", str(diary))
    network.start_head(cpus=1)
    network.start_node(0, cpus=0)
    desk.sweep("task=trouble", "seed=1,2", "nap=30", *joined(getattr(network, way)))
    assert sorted(line.split()[1] for line in diary.read_text().splitlines()) == ["1", "2"]


@pytest.mark.hosts(2)
@pytest.mark.parametrize("host", [1, 2])
def test_an_answer_that_a_short_cut_lost_is_not_waited_for(desk, network, wait_until, host):
    network.start_head(cpus=1)
    network.start_node(2, cpus=1)
    driver = desk.start_sweep("task=trouble", "seed=range(8)", "nap=4", *joined(network.CLIENT))
    wait_until(desk.stored)
    network.cut(host)
    time.sleep(45)
    network.mend(host)
    driver.wait(200)  # Ray by itself would notice 300 s after the cut
    print(desk.finish(driver))
    assert [int(row["value"]) for row in desk.rows()] == [seed**2 for seed in range(8)]


@pytest.mark.hosts(1)
@pytest.mark.parametrize("seconds", [20, 100])
def test_a_driver_goes_on_when_its_route_is_back(desk, network, wait_until, seconds):
    network.start_head(cpus=3)
    driver = desk.start_sweep(*NAPS, *joined(network.CLIENT))
    wait_until(desk.stored)
    network.cut(1)
    time.sleep(seconds)
    network.mend(1)
    assert "out of reach" in desk.finish(driver)
    assert_all_naps_are_there(desk)


@pytest.mark.hosts(1)
def test_a_driver_gives_up_after_its_wait_with_its_table(desk, network, wait_until):
    network.start_head(cpus=3)
    driver = desk.start_sweep(*NAPS, *joined(network.CLIENT), "cluster.wait=20")
    wait_until(desk.stored)
    network.cut(1)
    assert "Stopped: the cluster's head was out of reach for 20 s" in desk.finish(driver, code=1)
    assert len(desk.rows()) == len(desk.stored())


@pytest.mark.hosts(3)
@pytest.mark.skipif(not shutil.which("slurmctld"), reason="needs Debian's slurm-wlm")
def test_the_slurm_recipe_on_three_nodes(desk, network, wait_until):
    disk = network.start_slurm(3)
    shutil.copytree(desk.plugins, disk / "plugins")
    desk.path, desk.out = disk, disk / "out"
    recipe = ["--nodes=3", "--cpus-per-task=2", ROOT / "scripts/recipes/slurm.sbatch"]
    recipe += ["--config-dir", "plugins", "tracking.enabled=false"]

    def submit(*words, **environment):
        command = ["sbatch", "--parsable", *recipe, *words]
        return int(subprocess.check_output(command, cwd=disk, env=os.environ | environment))

    def log_of(job):
        wait_until(lambda: not subprocess.getoutput("squeue --noheader"))
        return (disk / f"slurm-{job}.out").read_text()

    (disk / "broken").mkdir()
    (disk / "broken/ray.py").write_text("raise ImportError")
    assert "head did not start" in log_of(submit(*GRID, PYTHONPATH=f"{disk}/broken"))

    # Ray's usual ports are taken, as by another user's cluster on the node.
    ports = "(6379, 8265, 10001, 10002, 52365)"
    hold = f"import signal, socket; _ = [socket.create_server(('host1', p)) for p in {ports}]"
    holder = network.start_on(1, sys.executable, "-c", f"{hold}; signal.pause()")
    job = submit(*NAPS, "out=out")
    wait_until(lambda: desk.stored() and len(hosts_of(desk)) == 3)
    subprocess.run(["scancel", "--batch", "--signal=TERM", str(job)], check=True)  # as Slurm warns
    assert "Interrupted" in log_of(job)
    assert len(desk.rows()) == len(desk.stored()) < 72
    assert "from earlier" in log_of(submit(*NAPS, "out=out"))
    assert_all_naps_are_there(desk)

    job = submit(*GRID, "out=slurm")
    log = log_of(job)
    print(f"It ended {time.time() - (disk / 'slurm/results.csv').stat().st_mtime:.0f} s after.")
    assert "error" not in log.replace("residual_error", ""), log
    assert "JobState=COMPLETED" in subprocess.getoutput(f"scontrol show job {job}")
    left = {psutil.Process(pid).name() for host in (2, 3) for pid in network.processes(host)}
    assert left <= {"slurmd", "slurmstepd"}
    assert holder.poll() is None
    desk.sweep(*GRID, "out=inline")
    assert values(desk.rows("slurm")) == values(desk.rows("inline"))
