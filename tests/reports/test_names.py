"""Figures and tables keep different problems apart, and give each the keys that it truly has."""

import json
import math

import numpy as np
import pytest

from harness import load_results, to_latex
from harness.cli import main
from harness.reports.page.degree_map import degree_maps
from harness.reports.plotting.chart import chart_of
from harness.reports.plotting.wish import Wish
from harness.results.selection import select
from harness.results.stored import open_sweep


def sweep(out, *words):
    assert main(["sweep", *words, f"out={out}", "cluster=inline", "tracking.enabled=false"]) == 0
    return out


def plotted(folder, conditions=(), **wish):
    selection = select(open_sweep(folder), dict(conditions), by_rows=True)
    chart, notes = chart_of(selection, Wish(**wish))
    (panel,) = chart.panels
    return {curve.label: curve for curve in panel.curves if not curve.role}, panel, notes


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Three files of one name, with 2, 4 and 9 columns."""
    folder = tmp_path_factory.mktemp("files")
    for name, columns in (("a", 2), ("b", 4), ("c", 9)):
        (folder / name).mkdir()
        np.save(folder / name / "x.npy", np.random.default_rng(columns).normal(size=(60, columns)))
    grid = ("measure=data", f"measure.path={folder}/*/x.npy", "degree=1", "bounds=false")
    return sweep(folder / "out", *grid, "function=cos", "function.omega=sqrt(${measure.dim})")


def test_the_dimension_of_a_file_is_its_number_of_columns(files):
    table = load_results(files)
    assert sorted({*table["function.omega"]}) == [math.sqrt(2), 2, 3]
    assert {*table["measure.dim"]} == {1}  # as stored sweeps have it, to compare with them
    curves, panel, _ = plotted(files, x="measure.dim", y="residual")
    assert curves["omega=sqrt(dim)"].x == [2, 4, 9]
    assert panel.x.label == "dimension (and with it path)"
    assert plotted(files, {"dim": [4]}, x="degree", y="residual")[0]["omega=sqrt(dim)"].x == [0, 1]


def test_files_of_one_name_are_told_apart_by_their_folders(files):
    stored = open_sweep(files)
    (found,) = degree_maps(stored, [*stored.cells.values()])
    names = [
        f"data(dim={dim}, path={name}/x.npy)" for name, dim in zip("abc", (2, 4, 9), strict=True)
    ]
    assert [down for down, _ in found.entries] == names
    assert all(name in cell.name for name, cell in zip(names, stored.cells.values(), strict=True))


def test_an_export_has_one_name_whichever_cells_go_with_it(files, tmp_path):
    for name in "abc":
        assert (
            main(["export", str(files), f"measure.path={name}/x.npy", "--all", f"-o{tmp_path}"])
            == 0
        )
    exports = [json.loads(file.read_text()) for file in tmp_path.iterdir()]
    assert sorted(export["keys"]["measure.dim"] for export in exports) == [2, 4, 9]


def test_a_parameter_that_differs_between_options_is_shown(tmp_path, run):
    grid = ("measure=gaussian,laplace", "measure.scale=1,3", "--zip=measure,measure.scale")
    sweep(tmp_path, *grid, "function=relu", "degree=2")
    for text in (run("report", tmp_path, "--format", "latex")[1], to_latex(load_results(tmp_path))):
        assert "gaussian & $1$" in text
        assert "laplace & $3$" in text
        assert "scale =" not in text
    assert [*plotted(tmp_path, x="degree", y="residual")[0]] == [
        "gaussian scale=1",
        "laplace scale=3",
    ]


@pytest.mark.xdist_group("pages")
def test_a_measure_itself_is_not_joined_with_its_samples(tmp_path, browser):
    sweep(tmp_path, "task=certificate", "measure.dim=2,3")
    assert plotted(tmp_path, x="measure.dim", y="upper")[1].y.label == "certified bound"
    sweep(tmp_path, "task=certificate", "measure.dim=4,5", "samples=30")
    curves, panel, _ = plotted(tmp_path, x="measure.dim", y="upper")
    lines = {"samples=null": [2, 3], "samples=30": [4, 5]}
    assert {label: curve.x for label, curve in curves.items()} == lines
    assert panel.y.label == "certified bound"
    assert main(["report", str(tmp_path)]) == 0
    browser.open(tmp_path / "report.html")
    script = "return composed(document.querySelector('.task'), {by: [], at: '', ...arguments[0]})"
    on_page = browser.script(script, {"x": "measure.dim", "y": "upper"})
    assert {curve["label"]: curve["x"] for curve in on_page["curves"]} == lines


def test_an_exponents_error_covers_degrees_that_are_only_bracketed(tmp_path):
    grid = ("measure=uniform", "measure.scale=1,2,4", "function=tanh", "norm=max", "degree=2,32")
    sweep(tmp_path, *grid, "epsilon=0.1")
    wish = {"x": "measure.scale", "y": "degree_needed", "fit": True}
    (label,) = plotted(tmp_path, {"epsilon": [1e-3]}, **wish)[0]
    exponent, error = map(float, label.removeprefix("exponent ").split(" ± "))
    assert abs(exponent - math.log(17 / 5, 4)) < error  # the true degrees are 5, 9 and 17
