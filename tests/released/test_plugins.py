"""Plug-ins that were written for commits 342e534 and b1fc0ae still run."""

import json
from pathlib import Path

import numpy as np
import pytest

from harness import load_results
from harness.cli import main

PLUGINS = Path(__file__).with_name("plugins")


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*grids):
        Path("old.yaml").write_text(json.dumps([grid.split() for grid in grids]))
        words = ["suite=old.yaml", "cluster=inline", "tracking.enabled=false", "out=out"]
        assert main(["sweep", "--config-dir", str(PLUGINS), *words]) == 0
        rows = load_results("out")
        assert set(rows.status) == {"ok"}
        return rows

    return run


def residuals(rows):
    return [float(text) for text in rows.residual]


def test_a_measure_a_function_a_task_and_a_learner(sweep):
    rows = sweep(
        "measure=gumbel function=mish degree=64",
        "task=kurtosis measure=gumbel,laplace",
        "task=learning function=power function.n=1 learner=shrunk degree=1 samples=[50]",
    )
    assert "deep quadrature" in set(rows.method)
    assert list(rows["kurtosis"][-3:-1]) == pytest.approx([27 / 5, 6], 1e-12)
    assert rows.risk.iloc[-1] == pytest.approx(1 / 4, 0.02)  # E (x - x/2)²


def test_a_measure_that_states_its_parts_and_draws_alone(sweep):
    line = "function=power function.n=1 degree=0"
    rows = sweep(
        f"measure=triangle {line}",
        f"measure=triangle measure.unit_variance=true {line}",
        f"measure=mixture measure.components=[triangle,triangle] {line}",
        "measure=triangle measure.scale=[1,2] function=expression function.formula=x1+x2 degree=0",
    )
    assert np.square(residuals(rows)) == pytest.approx([1 / 18, 1, 1 / 18, 5 / 18], 1e-10)


def test_a_measure_that_is_no_product_takes_lists_and_unit_variance(sweep, monkeypatch):
    second = "function=expression function.formula=x2 degree=0"
    rows = sweep(
        f"measure=walk {second}",
        f"measure=walk measure.scale=[1,3] measure.unit_variance=true {second}",
    )
    assert residuals(rows) == pytest.approx([2, 3], 1e-10)
    monkeypatch.syspath_prepend(PLUGINS)
    from released_plugins import Walk

    points = Walk(scale=[1, 3], unit_variance=True).sample(100_000, 0)
    assert points.std(axis=0) == pytest.approx([1, 3], 0.02)


def test_a_file_of_a_kind_of_its_own(sweep):
    Path("pairs.json").write_text(json.dumps({"x": [0, 2, 4, 6], "y": [1, -1, -1, 1]}))
    pairs = "measure=pairs measure.path=pairs.json"
    rows = sweep(
        f"{pairs} function=column function.name=y degree=1",
        f"{pairs} measure.unit_variance=true function=power function.n=1 degree=0",
    )
    assert residuals(rows) == pytest.approx([1, 1, 1], 1e-12)


def test_a_task_reads_loc_and_scale_as_plain_numbers(sweep):
    rows = sweep(
        "task=variance measure=laplace measure.unit_variance=true",
        "task=variance measure=uniform measure.low=1 measure.high=4",
    )
    assert list(rows["variance"]) == pytest.approx([1, 9 / 12], 1e-12)
