"""Plug-ins that were written for commit 342e534 still run."""

import csv
from pathlib import Path

import pytest

from harness.cli import main

SUITE = """
- [measure=gumbel, function=mish, degree=64]
- [task=kurtosis, "measure=gumbel,laplace"]
- [task=learning, function=power, function.n=1, learner=shrunk, degree=1, "samples=[50]"]
"""


def test_a_measure_a_function_a_task_and_a_learner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.yaml").write_text(SUITE)
    words = ["suite=old.yaml", "cluster=inline", "tracking.enabled=false", "out=out"]
    assert main(["sweep", "--config-dir", str(Path(__file__).with_name("plugins")), *words]) == 0
    with Path("out/results.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["status"] for row in rows} == {"ok"}
    assert "deep quadrature" in {row["method"] for row in rows}
    assert [float(row["kurtosis"]) for row in rows[-3:-1]] == pytest.approx([27 / 5, 6], 1e-12)
    assert float(rows[-1]["risk"]) == pytest.approx(1 / 4, 0.02)  # E (x - x/2)²
