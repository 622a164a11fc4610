"""What commits 342e534 and b1fc0ae stored opens whole, and today's code reproduces it.

Each archive is a project folder in which its commit ran `carleman nightly suite=released.yaml
out=night`: the suite and its data, the results folder, and the MLflow store with the pinned night.
`export.json` is one of its exports, and `values.json` has its polynomials' values at a few points.
They were written in another folder, so their stores are moved ones too.
"""

import csv
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from harness import load_polynomial, load_results
from harness.sos import verify

pytestmark = pytest.mark.xdist_group("released")


@pytest.fixture(scope="module", params=["342e534", "b1fc0ae"])
def project(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


def carleman(folder, *words, code=0):
    command = [sys.executable, "-m", "harness.cli", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def table(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_folder_and_its_run_load_whole(project):
    written = table(project / "night")
    run = json.loads((project / "night/runs.json").read_text())["parent"]
    for loaded in (
        load_results(project / "night"),
        load_results(run, f"sqlite:///{project / 'mlflow.db'}"),
    ):
        assert list(loaded.cell) == [row["cell"] for row in written]
        assert set(written[0]) <= set(loaded.columns)
        # E relu(Z)² = 1/2 and E relu(Z) = 1/√(2π).
        assert float(loaded.residual[0]) == pytest.approx((0.5 - 0.5 / np.pi) ** 0.5, 1e-12)


def test_the_folder_gets_a_report(project, tmp_path):
    shutil.copytree(project / "night", tmp_path / "night")
    (tmp_path / "night/runs.json").unlink()
    carleman(tmp_path, "report", "night")
    page = (tmp_path / "night/report.html").read_text(encoding="utf-8")
    for task in {row["task"] for row in table(project / "night")}:
        assert task in page


def test_certificates_verify(project):
    files = sorted(project.glob("night/artifacts/*/*.npz"))
    assert len(files) == sum(row["task"] == "certificate" for row in table(project / "night"))
    for file in files:
        verify(file)


def test_each_kind_of_polynomial_keeps_its_values(project):
    kinds = set()
    for name, expected in json.loads((project / "values.json").read_text()).items():
        file = project / "night/artifacts" / name
        if file.is_dir():
            file /= "polynomial.json"
        stored = json.loads(file.read_text())
        kinds.add((stored["kind"], stored.get("bits", 53) > 53))
        x = np.array(expected["x"])
        assert load_polynomial(file)(x) == pytest.approx(expected["top"], 1e-11, 1e-13)
        if "linear" in expected:
            assert load_polynomial(file, 1)(x) == pytest.approx(expected["linear"], 1e-11, 1e-13)
    assert kinds == {("line", False), ("line", True), ("product", False), ("arnoldi", False)}


def test_an_export_keeps_its_fields(project):
    released = json.loads((project / "export.json").read_text())
    words = ["--cell", released["cell"], "--degree", "6", "--interval", "-4", "4"]
    words += ["--basis", released["basis"]]
    current = json.loads(carleman(project, "export", "night", *words))
    assert released.keys() <= current.keys()
    assert current["coefficients"] == pytest.approx(released["coefficients"], 1e-12, 1e-14)
    assert current["max_error"] == pytest.approx(released["max_error"], 1e-3)


def test_a_night_matches_the_baseline_cell_for_cell(project):
    words = ["suite=released.yaml", "cluster=inline", "out=tonight", "--repeats", "0"]
    carleman(project, "nightly", *words, code=1)
    verdict = json.loads((project / "tonight/verdict.json").read_text())
    # Those releases searched a few members of this class, which has worse ones.
    assert {"lipschitz" in str(each) for each in verdict["regressions"]} == {True}
    released, current = table(project / "night"), table(project / "tonight")
    assert released[0].keys() <= current[0].keys()
    place = ("cell", "degree", "samples", "status")
    assert [[row[key] for key in place] for row in current] == [
        [row[key] for key in place] for row in released
    ]
