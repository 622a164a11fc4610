"""`carleman plot`: what it draws, against closed forms."""

import json
import math
import shutil

import numpy as np
import pandas
import pytest

from harness.reports.plotting.chart import chart_of
from harness.reports.plotting.wish import Wish
from harness.results.selection import select
from harness.results.stored import open_sweep

GAUSSIAN = {"measure": ["gaussian"]}
DIMENSIONS = [1, 4, 9, 16]


def residual(omega, degree):
    """Of cos(ωx) under the Gaussian: the root of a Poisson tail over the even numbers."""
    even = range(degree + 2 - degree % 2, 150, 2)
    return math.sqrt(sum(omega ** (2 * k) / math.factorial(k) for k in even) / math.exp(omega**2))


def degree_needed(omega, epsilon):
    return next(degree for degree in range(99) if residual(omega, degree) <= epsilon)


@pytest.fixture
def edited_waves(waves, tmp_path):
    def edit(change):
        table = shutil.copytree(waves, tmp_path / "edited") / "results.csv"
        change(pandas.read_csv(table, dtype=str)).to_csv(table, index=False)
        return table.parent

    return edit


def drawn(folder, conditions, **wish):
    chart, notes = chart_of(select(open_sweep(folder), conditions, by_rows=True), Wish(**wish))
    curves = {(c.label, c.role): c for panel in chart.panels for c in panel.curves}
    return curves, chart.panels[0], " ".join(notes)


@pytest.mark.parametrize("epsilon", [0.1, 0.3])
def test_the_degree_needed_against_the_dimension_has_a_line_for_each_formula(waves, epsilon):
    conditions = GAUSSIAN | {"epsilon": [epsilon]}
    curves, panel, _ = drawn(waves, conditions, x="dim", y="degree_needed")
    fixed, growing = curves["omega=1", ""], curves["omega=sqrt(dim)", ""]
    assert fixed.x == growing.x == DIMENSIONS
    assert [*map(int, fixed.y)] == [degree_needed(1, epsilon)] * 4
    expected = [degree_needed(math.sqrt(dim), epsilon) for dim in DIMENSIONS]
    assert [*map(int, growing.y)] == [min(each, 21) for each in expected]
    assert growing.at_least == [each > 20 for each in expected]
    assert (panel.x.label, panel.y.label) == ("dimension", f"degree needed at epsilon {epsilon}")


def test_an_exponent_is_fitted_only_where_every_point_is_known(waves):
    assert (
        "no exponent, as at measure.dim = 16"
        in drawn(waves, GAUSSIAN, x="measure.dim", y="degree_needed", fit=True)[2]
    )
    conditions = GAUSSIAN | {"measure.dim": [1, 4, 9]}
    notes = drawn(waves, conditions, x="measure.dim", y="degree_needed", fit=True)[2]
    needed = [degree_needed(omega, 0.1) for omega in (1, 2, 3)]
    (slope, _), covariance = np.polyfit(np.log([1, 4, 9]), np.log(needed), 1, cov=True)
    error = math.ceil(100 * math.sqrt(covariance[0, 0])) / 100
    assert f"omega=sqrt(dim): exponent {slope:.2f} ± {error:.2f}" in notes


def test_curves_give_a_step_that_they_share_or_those_that_are_listed(waves):
    curves, panel, _ = drawn(waves, GAUSSIAN, x="measure.dim", y="residual", bounds=True)
    expected = [residual(math.sqrt(dim), 20) for dim in DIMENSIONS]
    assert [*map(float, curves["omega=sqrt(dim)", ""].y)] == pytest.approx(expected, rel=1e-10)
    assert all(np.array(curves["omega=sqrt(dim)", "best bound"].y, float) >= expected)
    assert (panel.y.label, panel.y.log) == ("residual at degree 20", True)
    curves = drawn(waves, GAUSSIAN | {"degree": [2, 4]}, x="measure.dim", y="residual")[0]
    assert float(curves["omega=1 degree=4", ""].y[0]) == pytest.approx(residual(1, 4), rel=1e-10)
    assert len(curves) == 4
    assert drawn(waves, {}, x="measure.dim", y="residual")[1].y.label == "residual at degree 16"


def test_a_key_that_changes_at_some_places_alone_splits_the_line(edited_waves):
    folder = edited_waves(
        lambda rows: rows.assign(epsilon=rows.epsilon.mask(rows["measure.dim"] == "16", "0.5"))
    )
    curves = drawn(folder, GAUSSIAN | {"omega": [1]}, x="dim", y="degree_needed")[0]
    assert curves["omega=1 epsilon=0.1", ""].x == [1, 4, 9]


def test_a_failed_cell_is_a_gap_unless_a_finished_one_stands_there(edited_waves):
    def with_failures(rows):
        failed = rows.iloc[[0, 0], :].assign(cell=["c1", "c2"], status="failed", degree="99")
        return pandas.concat(
            [rows, failed.assign(**{"measure.dim": ["1", "25"], "degree_needed": ""})]
        )

    curves = drawn(edited_waves(with_failures), GAUSSIAN, x="dim", y="degree_needed")[0]
    assert len(curves) == 2
    assert (curves["omega=1", ""].x, curves["omega=1", ""].y[3:]) == (
        [*DIMENSIONS, 25],
        ["4", None],
    )


def test_a_count_that_was_found_is_drawn_though_it_has_no_upper_limit(edited):
    found = {"samples_needed": "1000", "samples_needed_low": "301", "samples_needed_high": ""}
    folder = edited({"task": "learning"}, found)
    (curve,) = drawn(folder, {}, x="learner", y="samples_needed")[0].values()
    assert (curve.y, curve.band, curve.at_least) == (["1000"], (["301"], ["1000"]), [True])


def test_what_is_left_out_is_said_and_what_changes_along_a_line_is_named(waves):
    conditions = {"function": ["cos"], "measure.dim": [1]}
    curves, panel, notes = drawn(waves, conditions, x="measure", y="residual")
    assert panel.x.names == ["gaussian", "student_t"]
    assert not any(curve.joined for curve in curves.values())
    assert "as the row is undefined" in notes
    conditions = GAUSSIAN | {"function.omega": [2, 3]}
    panel = drawn(waves, conditions, x="function.omega", y="residual")[1]
    assert panel.x.label == "omega (and with it dim)"


def test_the_maximum_norm_keeps_the_degree_that_its_search_found(waves):
    """On [-1, 1] the least error of |x| is 0.0676 at degree 4, 0.0459 at 6 and 0.0175 at 16."""
    cells = select(open_sweep(waves), {"norm": ["max"], "epsilon": [0.04, 0.05, 0.06]}).cells
    answers = [cell.needed(cell.declared.reaching[0]).text for cell in cells]
    assert answers == ["6–16", "6", "3–6"]
    assert "degree_needed" not in cells[0].rows[0]


def test_a_mean_has_its_interval(base):
    (curve,) = drawn(base, {"task": ["learning"]}, x="samples", y="risk")[0].values()
    rows = next(cell.rows for cell in open_sweep(base).cells.values() if cell.task == "learning")
    assert curve.band == ([row["risk_low"] for row in rows], [row["risk_high"] for row in rows])


def test_the_command_writes_a_figure_and_names_bad_input(waves, run, tmp_path):
    folder = shutil.copytree(waves, tmp_path / "out")
    axes = ("--x", "measure.dim", "--y", "degree_needed")
    assert run("plot", folder, *axes, "--by", "measure", "function=cos")[0] == 0
    (file,) = folder.glob("plots/degree_needed*function=cos.png")
    assert file.read_bytes().startswith(b"\x89PNG")
    assert run("plot", folder, *axes, "--size", "4x3", "--output", tmp_path / "a.pdf")[0] == 0
    assert b"288 216" in (tmp_path / "a.pdf").read_bytes()
    for words, cause in (
        (("--x", "dim", "--y", "resdual"), "Did you mean 'residual'"),
        (("--x", "dim", "--y", "method"), "holds no numbers"),
        (("--x", "measure", "--y", "residual", "--fit"), "no exponent"),
        ((*axes, "--output", "a.doc"), "must end in"),
        ((*axes, "epsilon=0"), "positive numbers"),
    ):
        code, output = run("plot", folder, *words)
        assert (code, cause in output) == (2, True), output


def test_export_all_writes_each_cell_and_names_those_without_the_degree(waves, run, tmp_path):
    words = ("measure=gaussian", "--all", "--degree", "needed", "--output", tmp_path / "all")
    code, output = run("export", waves, *words)
    assert (code, output.count("not exported")) == (1, 1)
    (tmp_path / "kept.json").write_text("earlier")
    assert run("export", waves, "--all", "--degree", "99", "-o", tmp_path / "kept.json")[0] == 1
    assert (tmp_path / "kept.json").read_text() == "earlier"
    exports = [json.loads(file.read_text()) for file in (tmp_path / "all").iterdir()]
    assert len(exports) == 6
    for export in exports:
        assert export["degree"] == degree_needed(export["keys"]["function.omega"], 0.1)
