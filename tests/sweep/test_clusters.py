"""A real head with the Jobs API and a token, and a second raylet, all on loopback."""

import json
import os
import secrets
import signal
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from harness.sweep.clusters import embedded
from harness.sweep.execution.processes import Tethered

pytestmark = pytest.mark.xdist_group("servers")

CLUSTER = """
import json, pathlib, socket, sys, time
from ray.cluster_utils import Cluster
from harness.sweep.clusters.ray_private import raylet_flags

head = dict(num_cpus=1, dashboard_host="127.0.0.1", dashboard_port=int(sys.argv[2]))

def started(start):  # Ray gives agents that choose their own ports only 15 s
    names = "metrics_agent metrics_export dashboard_agent_listen runtime_env_agent".split()
    free = {f"{name}_port": socket.create_server(("127.0.0.1", 0)) for name in names}
    ports = {name: free.pop(name).getsockname()[1] for name in [*free]}
    with raylet_flags(ports):
        return start(**ports, object_store_memory=10**8)

cluster = started(lambda **options: Cluster(True, head_node_args=head | options))
node = started(lambda **options: cluster.add_node(num_cpus=2, **options))
raylet = node.all_processes["raylet"][0].process.pid
gcs = cluster.head_node.all_processes["gcs_server"][0].process.pid
draft = pathlib.Path(sys.argv[1], "draft")
draft.write_text(json.dumps(dict(address=cluster.address, raylet=raylet, gcs=gcs)))
draft.rename(draft.with_name("ready"))
time.sleep(3600)
"""
GRID = ("task=powers", "shape=traced", "shape.path=size.txt", "shape.scale=1,2", "degree=3")


@pytest.fixture(scope="module")
def cluster(wait_until, free_port):
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    port = free_port()
    assert (Path.home() / "ray_bootstrap_config.yaml").exists()  # or the head would probe
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        command = [sys.executable, "-c", CLUSTER, folder, str(port)]
        own = {"PATH": path, "RAY_TMPDIR": folder} | embedded.PATIENT
        head = Tethered(command, cwd=folder, env=os.environ | token | own)
        try:
            wait_until(lambda: Path(folder, "ready").exists() or head.process.poll())
            facts = json.loads(Path(folder, "ready").read_text())
            yield facts | {"token": token, "jobs": f"http://127.0.0.1:{port}"}
        finally:
            family = psutil.Process(head.process.pid).children(recursive=True)
            head.kill()
            for process in psutil.wait_procs(family, 2)[1]:
                process.kill()


@pytest.fixture
def desk(desk, cluster):
    desk.environment |= cluster["token"]
    (desk.path / "size.txt").write_text("2")
    return desk


def existing(cluster):
    return "cluster=existing", f"cluster.address={cluster['address']}"


def job(cluster):
    return "cluster=job", f"cluster.address={cluster['jobs']}"


def test_refusals_name_their_cause(desk, cluster, free_port):
    nowhere, wrong = f"cluster.address=127.0.0.1:{free_port()}", {"RAY_AUTH_TOKEN": "0" * 64}
    for words, environment, cause in (
        (("cluster=existing", nowhere), {}, "nothing listens"),
        (("cluster=job", nowhere), {}, "nothing listens"),
        (existing(cluster), wrong, "refused this machine's token"),
        (job(cluster), wrong, "refused this machine's token"),
        ((*existing(cluster), "cluster.cpus_per_cell=3"), {}, "no node can fit"),
        ((*job(cluster), "tracking.enabled=true"), {}, "needs a tracking server"),
    ):
        assert cause in desk.sweep("task=trouble", *words, code=2, **environment)


@pytest.mark.slow
def test_a_night_runs_on_a_cluster_and_keeps_its_baseline_on_a_server(desk, cluster, server):
    (desk.plugins / "function").mkdir(exist_ok=True)
    (desk.plugins / "function/own.yaml").write_text("_target_: own.f")
    (desk.plugins / "own.py").write_text("def f(x):\n    from late import g\n    return g.g(x)")
    (desk.plugins / "late").mkdir()
    (desk.path / "mine.yaml").write_text(f"- [function=own, degree=2]\n- {json.dumps(GRID)}")
    words = ["suite=mine.yaml", "--config-dir=plugins", "--repeats=3", "out=out"]
    words += [*existing(cluster), f"tracking.uri={server.uri}", "tracking.experiment=nights"]
    for code, formula in enumerate(("x**3", "-(x**3)")):
        (desk.plugins / "late/g.py").write_text(f"def g(x): return {formula}")
        desk.finish(desk.start("nightly", *words), code)
    verdict = json.loads((desk.out / "verdict.json").read_text())
    assert [each["kind"] for each in verdict["regressions"]] == ["polynomial"]
    assert (verdict["uncompared"], [*verdict["changes"]]) == ({}, ["the plug-in late/g.py"])


def test_another_version_of_ray_is_refused(desk, cluster):
    (desk.path / "site").mkdir()
    (desk.path / "site/sitecustomize.py").write_text("import ray; ray.__version__ = '2.0.0'")
    output = desk.sweep(*GRID, *existing(cluster), code=2, PYTHONPATH=str(desk.path / "site"))
    assert "must match the cluster's" in output
    assert "2.0.0" in output


def test_a_job_returns_its_exit_code_and_its_folder_without_a_shared_disk(desk, cluster, server):
    command = (*GRID, "limit=20", *job(cluster), f"cluster.folder={desk.path / 'on-the-head'}")
    command += ("tracking.enabled=true", f"tracking.uri={server.uri}", "tracking.experiment=jobs")
    assert "Submitted job" in desk.sweep(*command, "cluster.detach=true")
    output = desk.sweep(*command, code=1)
    assert "is running this sweep already" in output
    assert "the power 27.0 is above its limit" in output
    rows = desk.rows()
    assert [float(row["power"]) for row in rows] == [1, 3, 9, 27] * 2
    assert (desk.out / rows[0]["file"]).read_text() == "3.0"
    assert {run.info.run_id for run in desk.runs(server.uri, "jobs")[1]} == {
        row["run_id"] for row in rows
    }


@pytest.mark.slow
def test_a_job_says_when_its_results_stay_on_the_head(desk, cluster):
    output = desk.sweep(*GRID, *job(cluster), f"cluster.folder={desk.path / 'on-the-head'}")
    assert f"{desk.out} has none of this job's results" in output
    assert len(list(desk.path.glob("on-the-head/*/cells/*.json"))) == 2


def test_data_beyond_what_a_job_takes_is_refused_before_it_is_sent(desk, cluster):
    os.truncate(desk.path / "size.txt", 112 * 10**6)
    assert "at most 100 MB can be sent with a job" in desk.sweep(*GRID, *job(cluster), code=2)


def test_nodes_get_code_and_data_and_survive_the_loss_of_one(desk, cluster, wait_until):
    (desk.path / "grids.yaml").write_text(
        f"- [task=trouble, seed=range(12), nap=0.5]\n- [{', '.join(GRID)}]"
    )
    driver = desk.start_sweep("suite=grids.yaml", *existing(cluster))
    second = psutil.Process(cluster["raylet"])

    def second_node_is_busy():
        runners = (child.cmdline() for child in second.children(recursive=True))
        return desk.stored() and any("harness.sweep.execution.runner" in words for words in runners)

    wait_until(second_node_is_busy)
    # The user's own copies go, so that the nodes can only be using what was sent.
    for file in (desk.path / "size.txt", desk.plugins / "toy_helper.py"):
        file.unlink()
    second.send_signal(signal.SIGKILL)
    desk.finish(driver)
    rows = desk.rows()
    assert [int(row["value"]) for row in rows[:12]] == [seed**2 for seed in range(12)]
    assert all("py_modules" in row["code"] for row in rows[:12])
    assert [float(row["power"]) for row in rows[12:]] == [1, 3, 9, 27] * 2


@pytest.mark.slow
def test_the_loss_of_the_head_ends_the_sweep_with_its_table(desk, cluster, wait_until):
    """The last test, since it ends the cluster."""
    driver = desk.start_sweep("task=trouble", "seed=range(100)", "nap=0.3", *existing(cluster))
    wait_until(desk.stored)
    family = psutil.Process(driver.pid).children(recursive=True)
    os.kill(cluster["gcs"], signal.SIGKILL)
    output = desk.finish(driver, code=1)
    assert "Stopped: the cluster's head was lost" in output
    assert len(desk.rows()) == len(desk.stored()) < 100
    desk.await_the_end_of(family)
