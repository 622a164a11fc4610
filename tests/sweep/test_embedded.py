"""The embedded Ray: private, tolerant of faults, and gone with its driver."""

import contextlib
import ipaddress
import os
import shutil
from pathlib import Path

import psutil
import pytest

LOCAL = ("cluster=local", "cluster.cpus=2")


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_it_stays_on_loopback_and_no_process_outlives_a_killed_driver(tracked_desk, wait_until):
    desk = tracked_desk
    (desk.path / "harness.py").write_text("raise ImportError('the user has a harness.py too')")
    home = set(Path.home().rglob("*"))
    driver = desk.start_sweep("task=trouble", "act=hang", "tracking.enabled=true", *LOCAL)
    family = set()

    def cell_is_running():
        family.update(psutil.Process(driver.pid).children(recursive=True))
        for process in family:
            with contextlib.suppress(psutil.Error):  # the process that asks cloud metadata
                assert not any(word.endswith("dashboard.py") for word in process.cmdline())
        return desk.diary()

    wait_until(cell_is_running)
    cell_is_running()
    running = [process for process in family if process.is_running()]
    (raylet,) = (process for process in running if process.name() == "raylet")
    (flag,) = (word for word in raylet.cmdline() if word.startswith("--session_dir="))
    session = Path(flag.partition("=")[2])
    assert (session / "logs/raylet.out").exists()
    # No API server, and no agent, for which the raylet would wait only 15 s.
    assert not [*session.glob("logs/dashboard*.log"), *session.glob("logs/runtime_env_agent.log")]
    links = []
    for process in (psutil.Process(driver.pid), *running):
        with contextlib.suppress(psutil.NoSuchProcess):
            links += process.net_connections()
    assert len(links) > 3
    assert all(is_loopback(end.ip) for link in links for end in (link.laddr, link.raddr) if end)

    driver.kill()
    desk.await_the_end_of(family)
    assert not session.exists()
    assert not {file for file in set(Path.home().rglob("*")) - home if ".ray" in file.parts}
    assert [run.info.status for run in desk.runs()[0]] == ["KILLED"]


def test_the_product_turns_off_reporting_by_itself():
    from harness.sweep.clusters import embedded
    from harness.sweep.tracking import store

    guards = embedded.PRIVATE | store.PRIVATE
    for name in (
        *("RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"),
        *("MLFLOW_DISABLE_TELEMETRY", "DO_NOT_TRACK"),
    ):
        assert guards[name] == os.environ[name]


def test_a_lost_worker_is_retried_and_a_hang_is_timed_out(desk):
    long_folder = desk.path / ("long" * 20)
    long_folder.mkdir()
    driver = desk.start_sweep(
        *("task=trouble", "act=lose_worker,behave,hang", "timeout=3", *LOCAL),
        OMP_NUM_THREADS="2",
        OPENBLAS_NUM_THREADS="2",
        TMPDIR=str(long_folder),
    )
    desk.finish(driver, code=1)
    assert "timeout" in desk.rows()[2]["message"]
    assert [(row["status"], row["threads"]) for row in desk.rows()] == [
        *(("ok", "1"), ("ok", "1"), ("failed", ""))
    ]
    assert [act for act, *_ in desk.diary()].count("lose_worker") == 2


def test_a_lost_node_is_started_again(desk, wait_until):
    # The cell has no timeout: a worker can outlive its node by seconds, and would report one.
    driver = desk.start_sweep("task=trouble", "act=stall_once", *LOCAL)
    wait_until(desk.diary)
    family = psutil.Process(driver.pid).children(recursive=True)
    next(process for process in family if process.name() == "raylet").kill()
    assert "Starting again" in desk.finish(driver)
    assert [row["status"] for row in desk.rows()] == ["ok"]
    assert len(desk.diary()) == 2


def test_a_long_cell_is_shared_in_rounds_with_the_numbers_of_an_inline_run(desk):
    (desk.path / "rounds.py").write_text(ROUNDS)
    (desk.path / "task").mkdir()
    (desk.path / "task/rounds.yaml").write_text("_target_: rounds.Rounds\nnap: 0")
    desk.sweep("task=rounds", "--config-dir", ".", "out=inline")
    desk.sweep("task=rounds", "--config-dir", ".", "nap=0.3", *LOCAL)
    (inline,), (shared,) = desk.rows("inline"), desk.rows()
    assert shared["total"] == inline["total"] == str(sum(n**2 + 506 for n in range(12)))
    assert (inline["processes"], shared["processes"]) == ("1", "2")
    assert float(shared["seconds"]) > 24 * 0.3


ROUNDS = """
import os, time
from harness.sweep.protocol import Task

class Rounds(Task):
    nap: float

    def run(self):
        total, processes = 0, set()
        for _ in range(2):  # the second round needs the first one's results
            def square(n):
                time.sleep(self.nap)
                return sum(self.map(lambda k: n, range(n))) + total, os.getpid()
            values, ids = zip(*self.map(square, self.map(int, range(12))))
            total, processes = sum(values), processes | {*ids}
        yield {"total": total, "processes": len(processes)}
"""


@pytest.mark.skipif(not shutil.which("taskset"), reason="needs Linux's taskset")
def test_it_keeps_to_the_cpus_that_it_may_use(desk):
    one_cpu = ("taskset", "--cpu-list", str(min(os.sched_getaffinity(0))))
    command = ("task=trouble", "cluster=local", "cluster.cpus_per_cell=2")
    assert "there are 1 CPUs" in desk.sweep(*command, before=one_cpu, code=2)
