"""task=certificate and `carleman verify`, from the command line."""

import csv
import subprocess
import sys

import numpy as np
import pytest

from harness import certify, load_results, measures
from harness.cli import main
from harness.sos.figures import certificate_charts

UNTRACKED = ("cluster=inline", "tracking.enabled=false")


def sweep(out, *overrides):
    assert main(["sweep", *overrides, f"out={out}"]) == 0
    with (out / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_samples_give_a_curve_of_stored_proofs(tmp_path, capsys):
    import mlflow

    out, store = tmp_path / "out", f"sqlite:///{tmp_path}/mlflow.db"
    grid = ("task=certificate", "measure=contaminated", "measure.dim=2,3", "samples=300,50")
    rows = sweep(out, *grid, "cluster=inline", f"tracking.uri={store}")
    assert [row["samples"] for row in rows] == ["50", "300"] * 2
    assert {(row["status"], row["verified"]) for row in rows} == {("ok", "true")}
    same = certify(measures.Contaminated(dim=3).sample(300, 0))
    assert float(rows[-1]["upper"]) == pytest.approx(same.upper, rel=1e-7)
    plots = {path.stem for path in (out / "plots").iterdir()}
    assert plots == {"certificate_samples", "certificate_dimension"}

    client, run = mlflow.MlflowClient(store), rows[-1]["run_id"]
    assert sorted(point.step for point in client.get_metric_history(run, "upper")) == [50, 300]
    assert "certificate-300.npz" in [artifact.path for artifact in client.list_artifacts(run)]

    file = out / rows[-1]["certificate"]
    capsys.readouterr()
    assert main(["verify", str(file)]) == 0
    assert f"{rows[-1]['upper']}*|u|^4" in capsys.readouterr().out
    file.write_bytes(file.read_bytes()[:-30])
    assert main(["verify", str(file)]) == 1
    assert "refused" in capsys.readouterr().err
    assert main(["verify", str(out)]) == 2


def test_every_named_measure_is_verified(tmp_path):
    named = "measure=glob(*,exclude=[data,density,discrete,linear,mixture,product,scipy])"
    rows = sweep(
        tmp_path, "task=certificate", named, "measure.dim=3", "centered=true,false", *UNTRACKED
    )
    assert len(rows) >= 2 * 17
    assert {(row["status"], row["verified"], row["message"]) for row in rows} == {
        ("ok", "true", "")
    }


def test_rows_without_a_full_answer_say_why(tmp_path):
    grid = ("measure=student_t,lognormal,uniform,density", "measure.formula=exp(-abs(x))")
    sizes = ("measure.sigma=10", "measure.dim=3", "degree=6", "max_iterations=1")
    rows = sweep(tmp_path, "task=certificate", *grid, *sizes, *UNTRACKED)
    student, lognormal, uniform, density = rows
    assert (student["status"], student["upper"], student["verified"]) == ("undefined", "", "false")
    assert (lognormal["status"], lognormal["upper"]) == ("unresolved", "")
    assert "rescale" in lognormal["message"]
    assert (uniform["status"], uniform["verified"]) == ("unresolved", "true")
    assert (
        float(uniform["upper"]) * (1 - float(uniform["gap"])) < 205 / 567 < float(uniform["upper"])
    )
    assert "computed moments" in density["message"]


def test_a_data_file(tmp_path):
    (tmp_path / "points.csv").write_text("name;a;b\nx;6;1\ny;6;-1\nz;4;1\nw;4;-1\n")
    data = ("measure=data", f"measure.path={tmp_path}/points.csv", "centered=true")
    (row,) = sweep(tmp_path / "out", "task=certificate", *data, *UNTRACKED)
    assert float(row["upper"]) == pytest.approx(2, rel=1e-7)
    with np.load(tmp_path / "out" / row["certificate"]) as stored:
        assert stored["X"].tolist() == [[6, 1], [6, -1], [4, 1], [4, -1]]


def test_whitening_and_scores_of_a_file(tmp_path, capsys):
    (tmp_path / "points.csv").write_text("x\n1\nNA\n1\n\n1\n5\n")
    data = ("measure=data", f"measure.path={tmp_path}/points.csv", "measure.missing=drop")
    (row,) = sweep(tmp_path / "out", "task=certificate", *data, "whiten=true", *UNTRACKED)
    assert float(row["upper"]) == pytest.approx(21 / 9, rel=1e-7)
    scores = np.genfromtxt(tmp_path / "out" / row["scores"], delimiter=",", names=True)
    assert (scores["index"].tolist(), scores["file_row"].tolist()) == ([0, 1, 2, 3], [2, 4, 6, 7])
    assert scores["score"] == pytest.approx(np.array([1, 1, 1, 81]) / 84)
    assert main(["verify", str(tmp_path / "out" / row["certificate"])]) == 0
    assert "matrix W" in capsys.readouterr().out


def test_a_sweep_over_the_lift(tmp_path):
    grid = ("task=certificate", "measure=gaussian,student_t", "measure.df=7", "lift=1,2")
    rows = sweep(tmp_path, *grid, *UNTRACKED)
    assert [row["status"] for row in rows] == ["ok", "ok", "ok", "undefined"]
    assert [float(row["upper"]) for row in rows[:3]] == pytest.approx([3, 15, 5], rel=1e-7)
    assert "certificate_lift" in {path.stem for path in (tmp_path / "plots").iterdir()}


def test_a_title_names_only_the_switches_that_are_on(tmp_path):
    for overrides in (["centered=false,true", "samples=[20,40]"], ["lift=2"]):
        sweep(tmp_path, "task=certificate", "measure.dim=2", *overrides, *UNTRACKED)
    chart = dict(certificate_charts(load_results(tmp_path)))["certificate_samples"]
    titles = {panel.title for panel in chart.panels}
    assert titles == {"gaussian, degree 4", "gaussian centered=true, degree 4"}


def test_the_samples_needed_are_for_each_dimensions_own_bound(tmp_path):
    """On the ball it is 3/((d + 2)(d + 4)), so it falls with the dimension."""
    grid = ("task=certificate", "measure=ball", "measure.dim=4,8", "samples=null,10,30,100,1000")
    rows = sweep(tmp_path, *grid, *UNTRACKED)
    (panel,) = dict(certificate_charts(load_results(tmp_path)))["certificate_needed"].panels
    twice = panel.curves[0]
    assert twice.x == [4, 8]
    upper = {(int(row["dimension"]), int(row["samples"] or 0)): float(row["upper"]) for row in rows}
    for d, fewer, enough in zip(twice.x, *twice.band, strict=True):
        assert upper[d, enough] <= 2 * 3 / ((d + 2) * (d + 4)) < upper[d, fewer]


def test_a_spectral_row_states_its_gap_and_its_arithmetic(tmp_path, capsys):
    (row,) = sweep(tmp_path, "task=certificate", "measure.dim=100", "samples=200", *UNTRACKED)
    assert (row["method"], row["status"], row["verified"]) == ("spectral", "unresolved", "true")
    assert float(row["gap"]) == pytest.approx(1 - float(row["lower"]) / float(row["upper"]))
    assert float(row["lower"]) < float(row["clean_moment"])
    assert "show nothing" in row["message"]
    assert main(["verify", str(tmp_path / row["certificate"])]) == 0
    assert "floating point" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("override", "cause"),
    [("degree=3", "even"), ("measure.dim=500", "125,250"), ("samples=1000000000", "GB")],
)
def test_bad_input_exits_2(tmp_path, capsys, override, cause):
    assert main(["sweep", "task=certificate", override, f"out={tmp_path}", *UNTRACKED]) == 2
    assert cause in capsys.readouterr().err


def test_the_reference_table(shared, tmp_path):
    with (shared / "reference" / "certificates.csv").open() as file:
        reference = list(csv.DictReader(file))
    grids = [["task=certificate", *row["overrides"].split()] for row in reference]
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite" / "reference.yaml").write_text(repr(grids))
    rows = sweep(tmp_path / "out", "--config-dir", str(tmp_path), "suite=reference", *UNTRACKED)
    for row, expected in zip(rows, reference, strict=True):
        assert (row["status"], row["verified"]) == ("ok", "true")
        assert float(row["upper"]) == pytest.approx(float(expected["value"]), rel=2e-7)
    assert float(rows[-1]["lower"]) == pytest.approx(10283 / 28125, rel=1e-9)


def test_certifying_loads_no_solver_or_tracker():
    code = "import harness, sys; harness.certify([[1, 2], [3, 1]]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"cvxpy", "ray", "mlflow", "hydra", "matplotlib"} & set(loaded.stdout.split())
