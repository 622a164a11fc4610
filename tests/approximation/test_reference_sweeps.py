"""The tables of many dimensions, past faults and shortcuts, through the command."""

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


@pytest.mark.parametrize("expect", ["ok", "honest", "polynomial", "export"])
def test_no_shortcut_gives_a_wrong_number(shared, tmp_path, capsys, expect):
    """Each cell checks its stored polynomial against f, and here a failed check fails the cell."""
    with (shared / "reference/shortcuts.csv").open(encoding="utf-8") as file:
        expected = [row for row in csv.DictReader(file) if row["expect"] == expect]
    grids = [[*row["overrides"].split(), f"degree={row['degree']}"] for row in expected]
    (tmp_path / "s.yaml").write_text(json.dumps(grids))
    out = tmp_path / "out"
    words = [f"suite={tmp_path / 's.yaml'}", f"out={out}", "cluster=inline"]
    assert main(["sweep", *words, "tracking.enabled=false"]) == 0
    for row, (cell, curve) in zip(
        expected, load_results(out).groupby("cell", sort=False), strict=True
    ):
        found, truth = curve.iloc[-1], float(row["residual"])
        if expect == "honest" and found.status == "unresolved":
            assert not float(found.residual or "nan") < truth, row
            continue
        assert found.status == "ok", row
        assert float(found.residual) == pytest.approx(truth, found.residual_error + 1e-9, 0), row
        if expect == "export":
            capsys.readouterr()
            assert main(["export", str(out), "--cell", cell]) == 0
            assert json.loads(capsys.readouterr().out)["max_error"] == pytest.approx(truth, 1e-9)
