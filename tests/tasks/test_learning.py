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
        *("test_samples=500", "learner.n_estimators=5", "learner.max_iter=20"),
        *("cluster=inline", "tracking.enabled=false", "out=out"),
    )
    rows = pandas.read_csv(tmp_path / "out" / "results.csv")
    assert "upper bounds on the optimum" in printed
    assert "incomplete" not in printed
    assert rows["samples"].tolist() == [100, 300] * 22
    assert ((rows["risk_low"] <= rows["risk"]) & (rows["risk"] <= rows["risk_high"])).all()
    without_degree = rows[rows["degree"].isna()]
    assert set(without_degree["learner"]) == {"logistic", "kernel", "forest", "mlp"}
    assert {"learning.png", "learning_accepted.png"} <= {
        path.name for path in (tmp_path / "out" / "plots").iterdir()
    }


def test_an_estimator_is_one_yaml_file_and_its_samples_are_searched(tmp_path):
    (tmp_path / "mine/learner").mkdir(parents=True)
    (tmp_path / "mine/learner/ridge.yaml").write_text("_target_: sklearn.linear_model.Ridge")
    sweep(
        tmp_path,
        *("--config-dir", "mine", "task=learning", "learner=ridge", "learner.alpha=0.1,30"),
        *("measure.dim=2,8", "function=power", "function.n=1", "noise=1", "epsilon=0.2"),
        *("degree=1,2", "samples=auto", "trials=10", "test_samples=300"),
        *("cluster=inline", "tracking.enabled=false", "out=out"),
    )
    rows = pandas.read_csv(tmp_path / "out" / "results.csv")
    assert rows["degree"].isna().all()
    needed = rows.groupby(["learner.alpha", "measure.dim"])["samples_needed"].first()
    # Least squares needs 19 and 55.
    assert 12 <= needed[0.1, 2] <= 30 < needed[0.1, 8] <= 80
    assert needed[30, 2] > needed[0.1, 2]
    assert (tmp_path / "out/plots/learning_needed.png").exists()


def test_the_suite_has_only_valid_cells(tmp_path):
    printed = sweep(tmp_path, "suite=learning,learning_large", "--dry-run")
    for name in ("sign", "intersection", "network", "parity", "clwe", "contaminated"):
        assert name in printed
