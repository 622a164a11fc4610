"""What a sweep's runs say in MLflow: to a program, and in a browser."""

import math
import shutil
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.cli import main
from harness.sweep.declaration import declaration_of
from harness.sweep.folder.files import Folder
from harness.sweep.tracking import store
from harness.sweep.tracking.descriptions import Named, description, distinct_names
from harness.tasks.learning import Learning

pytestmark = pytest.mark.xdist_group("pages")
SUITE = """
- ["measure=gaussian,student_t", function=cos, degree=400]
- [measure=gaussian, function=expression, function.formula=x**2, degree=3]
- [measure=gaussian, function=smoothed_sign, "function.sigma=0.5,1", degree=3, bounds=false]
"""
# Under the Gaussian, cos has r² = Σ 1/(e·k!) over the even k above the degree.
FIRST = math.sqrt((math.cosh(1) - 1) / math.e)
LOG10_TINY = (-1 - math.lgamma(403) + math.log1p(1 / (403 * 404))) / (2 * math.log(10))


@pytest.fixture(scope="module")
def uri(tmp_path_factory, empty_store):
    folder = tmp_path_factory.mktemp("runs")
    (folder / "suite.yaml").write_text(SUITE)
    uri = f"sqlite:///{shutil.copy(empty_store, folder / 'mlflow.db')}"
    words = [f"suite={folder}/suite.yaml", f"out={folder}/out", f"tracking.uri={uri}"]
    assert main(["sweep", "cluster=inline", *words]) == 0
    return uri


@pytest.fixture(scope="module")
def runs(uri):
    """In the order of their final residuals."""
    client = store.client(uri)
    experiment = client.get_experiment_by_name("carleman").experiment_id
    order = ["metrics.final_log10_residual"]
    return client.search_runs([experiment], "tags.carleman.kind = 'cell'", order_by=order)


def test_final_values_are_those_of_the_last_step(runs, uri):
    exact, tiny, _, _, undefined = (run.data.metrics for run in runs)
    assert exact["final_residual"] == 0
    assert tiny["final_log10_residual"] == pytest.approx(LOG10_TINY, abs=1e-9)
    assert LOG10_TINY < tiny["final_log10_bound"] < LOG10_TINY + 5
    assert not {"final_residual", "final_bound"} & tiny.keys()
    assert not [name for name in undefined if name.startswith("final_")]
    for name in ("residual", "bound"):  # they left the floats at other degrees
        assert math.isnan(tiny[name])
        assert math.isnan(undefined[name])
    assert tiny["degree"] == undefined["degree"] == 400
    history = store.client(uri).get_metric_history
    axis, curve = (history(runs[1].info.run_id, name) for name in ("degree", "log10_residual"))
    assert len(curve) == 320
    assert min(curve, key=lambda point: point.step).value == pytest.approx(math.log10(FIRST))
    assert {point.step for point in curve} <= {point.value for point in axis}


def test_a_run_explains_itself(runs):
    _, tiny, _, _, undefined = (run.data.tags["mlflow.note.content"] for run in runs)
    assert "at degree 400 is 5.96983e-438, with a relative error of 1e-12" in tiny
    assert "(method: proved)" in tiny
    assert runs[1].data.tags["carleman.method"] == "proved"
    assert runs[4].data.tags["carleman.message"].startswith("at degree 400: ")
    assert "Theorem" in tiny
    assert "measure=gaussian" in tiny
    assert "at degree 400 is undefined: " in undefined
    starts = {run.info.run_name[:22] for run in runs}
    assert len(starts) == 5
    assert not any(start.startswith("#") for start in starts)


def test_an_interval_states_its_level(base):
    record = next(each for each in Folder(base).records() if each.task == "learning")
    assert "with the 95% interval \\[" in description(record, declaration_of(Learning))


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.tuples(st.text("ab_", max_size=30), st.floats(0, 9)), unique=True, max_size=12))
def test_the_start_of_a_name_tells_any_cells_apart(points):
    cells = [Named("t", f"{'x' * 22} {a} {b}", {"shape": a, "shape.size": b}) for a, b in points]
    assert len({name[:22] for name in distinct_names(cells)}) == len(cells)


@pytest.mark.slow
def test_the_ui_opens_on_the_final_values_and_a_run_in_the_same_view(
    uri, runs, browser, wait_until
):
    command = [sys.executable, "-m", "harness.cli", "ui", "--no-browser", "--port", "0"]
    with subprocess.Popen(
        [*command, f"tracking.uri={uri}"], stdout=subprocess.PIPE, text=True
    ) as ui:
        try:
            page = ui.stdout.readline().split()[-1]
            # From a cold start straight into a run, whose page makes many requests at once.
            browser.open(f"{page.partition('?')[0]}/{runs[1].info.run_id}", width=1700)
            wait_until(lambda: "5.96983e-438" in browser.texts("body")[0], 180)
            shown = browser.texts("body")[0]
            assert "Evaluation runs" not in shown
            assert "mappers" not in shown
            browser.open(page, width=1700)
            column = ".ag-cell[col-id='metrics.`final_log10_residual`']"
            wait_until(lambda: len(browser.texts(column)) == 5, 180)
            cells = sorted(browser.find(column), key=lambda cell: cell.location["y"])
            assert float(cells[0].text) < -1e308
            assert float(cells[1].text) == pytest.approx(LOG10_TINY)
            assert cells[0].size["width"] >= 200
            browser.driver.refresh()
            wait_until(lambda: len(browser.texts(column)) == 5, 60)
            next(link for link in browser.find(".ag-cell a") if "cos" in link.text).click()
            wait_until(lambda: not browser.texts(column), 60)
            browser.driver.back()
            wait_until(lambda: len(browser.texts(column)) == 5, 60)
            assert "suite=" in browser.texts("body")[0]
            browser.driver.get(f"{browser.driver.current_url}&compareRunsMode=CHART")
            wait_until(lambda: browser.find(".js-plotly-plot"), 60)
            assert len(browser.find(".js-plotly-plot")) == 1
            assert "log10_residual" in browser.texts("h4")
        finally:
            browser.open("about:blank")
            browser.errors()
            ui.send_signal(signal.SIGINT)
