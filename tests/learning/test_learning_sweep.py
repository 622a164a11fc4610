"""The learning task through the command."""

import subprocess
import sys

import pandas


def sweep(folder, *overrides):
    command = [sys.executable, "-m", "harness.cli", "sweep", *overrides]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_every_learner_gives_a_curve_and_a_plot(tmp_path):
    printed = sweep(
        tmp_path,
        *("task=learning", "learner=glob(*)", "function=sign,clwe", "samples=300,100", "trials=2"),
        *("cluster=inline", "tracking.enabled=false", "out=out"),
    )
    rows = pandas.read_csv(tmp_path / "out" / "results.csv")
    assert "upper bounds on the optimum" in printed
    assert "incomplete" not in printed
    assert rows["samples"].tolist() == [100, 300] * 22
    assert ((rows["risk_low"] <= rows["risk"]) & (rows["risk"] <= rows["risk_high"])).all()
    assert {"learning.png", "learning_accepted.png"} <= {
        path.name for path in (tmp_path / "out" / "plots").iterdir()
    }


def test_the_suite_has_only_valid_cells(tmp_path):
    printed = sweep(tmp_path, "suite=learning", "--dry-run")
    for name in ("sign", "intersection", "network", "parity", "clwe", "contaminated"):
        assert name in printed
