"""The tables of many dimensions and of past faults, through the command, beside their bounds."""

import csv
import json

import pytest

from harness import load_results
from harness.cli import main


@pytest.mark.parametrize(("name", "accuracy"), [("dimensions", 1e-9), ("faults", 1e-12)])
def test_every_row_is_within_its_stated_error_and_under_its_bound(shared, tmp_path, name, accuracy):
    with (shared / f"reference/{name}.csv").open(encoding="utf-8") as file:
        expected = list(csv.DictReader(file))
    grids = [[*row["overrides"].split(), f"degree={row['degree']}"] for row in expected]
    (tmp_path / "s.yaml").write_text(json.dumps(grids))
    words = [f"suite={tmp_path / 's.yaml'}", f"out={tmp_path / 'out'}", "cluster=inline"]
    assert main(["sweep", *words, "tracking.enabled=false"]) == 0  # 1 if a bound is violated
    cells = load_results(tmp_path / "out").groupby("cell", sort=False)
    problems = list(dict.fromkeys(row["overrides"] for row in expected))
    curves = dict(zip(problems, (curve for _, curve in cells), strict=True))
    for row in expected:
        found = curves[row["overrides"]].iloc[int(row["degree"])]
        assert (found.status, found.residual_error <= 1e-7) == ("ok", True), row
        tolerance = min(found.residual_error + accuracy, 1e-8)
        assert float(found.residual) == pytest.approx(float(row["residual"]), tolerance, 0), row
