"""A user's own task gets its table, figure, metrics and comparison from its columns alone."""

import json
import re
import shutil
from decimal import Decimal

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import load_results
from harness.cli import main
from harness.regression.sides import Side
from harness.regression.values import changes
from harness.results.latex.tables import to_latex
from harness.sweep.declaration import Declaration, declaration_of
from harness.sweep.folder.files import Folder
from harness.sweep.protocol import Integer, Real, Task, Text, Truth
from harness.sweep.tracking.metrics import metric_points

TASK = """
from harness.parameters import Added
from harness.sweep.protocol import Integer, Real, Task, Text

class Series(Task):
    "The tail of a geometric series."

    terms: int
    ratio: Added[float] = 0.5

    axis = step = "terms"
    columns = (
        Integer("terms"),
        Real("tail", "tail of the series", error="slack", better="less", log=True),
        Text("code"),
    )

    def run(self):
        for n in range(self.terms + 1):
            tail = self.ratio**n / (1 - self.ratio)
            yield {"terms": n, "tail": tail, "slack": 1e-3, "code": "1,50"}
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """Two sweeps, whose plug-in is gone when they are read."""
    folder = tmp_path_factory.mktemp("own")
    (folder / "mine/task").mkdir(parents=True)
    (folder / "mine/geometric.py").write_text(TASK)
    (folder / "mine/task/series.yaml").write_text("_target_: geometric.Series\nterms: 4")
    for out, ratio in (("usual", 0.5), ("other", 0.75)):
        words = ["task=series", f"ratio={ratio}", "cluster=inline", "tracking.enabled=false"]
        assert main(["sweep", *words, f"out={folder / out}", "-cd", str(folder / "mine")]) == 0
    shutil.rmtree(folder / "mine")
    return folder


def test_it_gets_a_figure_a_table_and_metrics(swept, run):
    assert (swept / "usual/plots/tail.png").exists()
    table = load_results(swept / "usual")
    assert (table["tail"].tolist(), table["code"][0]) == ([2, 1, 0.5, 0.25, 0.125], "1,50")
    assert run("report", swept / "usual", "ratio=0.5")[0] == 0
    page = (swept / "usual/reports/ratio=0.5.html").read_text()
    assert "<button>tail of the series</button>" in page
    assert 'download="tail.pdf"' in page
    assert "$4$ & $0.125$ & 1,50" in run("report", swept / "usual", "--format", "latex")[1]
    folder = Folder(swept / "usual")
    declared = Declaration.from_json(folder.manifest()["tasks"]["series"])
    metrics = {name: value for name, value, _ in metric_points(next(folder.records()), declared)}
    assert (metrics["final_tail"], metrics["terms"]) == (0.125, 4)
    assert 10 ** metrics["final_log10_tail"] == pytest.approx(0.125)


@pytest.mark.parametrize(("order", "told"), [(1, "0.5 → 0.75"), (-1, "0.75 → 0.5")])
def test_a_key_that_is_absent_has_its_default(swept, run, order, told):
    sides = [swept / "usual", swept / "other"][::order]
    assert f"ratio differs ({told})" in run("compare", *sides)[1]
    found = json.loads(run("compare", *sides, "--ignore", "ratio", "--format", "json")[1])
    assert [each["kind"] for each in found["regressions"]] == ["moved"] * 5


@pytest.mark.parametrize(
    ("column", "before", "after", "verdict"),
    [
        (Real("x", absolute_error="e"), {"x": 1, "e": 0.1}, {"x": 1.19, "e": 0.1}, None),
        (Real("x", absolute_error="e"), {"x": 1, "e": 0.1}, {"x": 0.79, "e": 0.1}, "worse"),
        (Real("x", better="more"), {"x": 1}, {"x": 2}, "better"),
        (Real("x", better="more"), {"x": 2}, {"x": 1}, "worse"),
        (Real("x", better="more", tolerance=0.1), {"x": 1.05}, {"x": 1}, None),
        (Real("x", better="less", advisory=True), {"x": 1}, {"x": 2}, "noted"),
        (Real("x"), {"x": 0.0003}, {"x": 0.99}, "worse"),
        (Real("x"), {"x": 0.99}, {"x": 0.0003}, "worse"),
        (Real("x"), {"x": 0.1 + 0.2}, {"x": 0.3}, None),
        (Real("x"), {"x": "1e-400"}, {"x": "2e-400"}, "worse"),
        (Real("x"), {"x": "inf"}, {"x": "-inf"}, "worse"),
        (Real("x"), {"x": "inf"}, {"x": 1}, "worse"),
        (Real("x"), {"x": 1}, {"x": "nan"}, "worse"),
        (Real("x"), {"x": 1}, {}, "worse"),
        (Real("x"), {}, {"x": 17}, "worse"),
        (Real("x"), {"x": "nan"}, {"x": 0.99}, "worse"),
        (Real("x", better="less"), {"x": "nan"}, {"x": 0.99}, "better"),
        (
            Real("x", interval=("a", "b")),
            *({"x": 1, "a": 0.9, "b": 1.1}, {"x": 50, "a": 0.9, "b": 1.1}, "worse"),
        ),
        (Real("x", better="less"), {"x": "inf"}, {"x": 1}, "better"),
        (Real("x", tolerance=0.1), {"x": 1}, {"x": 1.05}, None),
        (Real("x", negligible=1e-14), {"x": 1e-16}, {"x": 4e-16}, None),
        (Real("x", advisory=True), {"x": 1}, {"x": 2}, "noted"),
        (Real("x", error="e"), {"x": 1, "e": 0.01}, {"x": 1.3, "e": 0.5}, "worse"),
        (Real("x", error="e"), {"x": 1, "e": 0.01}, {"x": 1.01, "e": 0.5}, None),
        (Real("x", error="e"), {"x": 1, "e": 1e-17}, {"x": 1, "e": 1e-13}, None),
        (Real("x", error="e"), {"x": 1}, {"x": 2}, "worse"),
        (Real("x", error="e"), {"x": 1}, {"x": 1.3, "e": 0.5}, "worse"),
        (Real("x", error="e"), {"x": 1}, {"x": 1, "e": 0.5}, None),
        (Real("x", absolute_error="e"), {"x": 0, "e": 0}, {"x": 0.1, "e": 0.2}, "worse"),
        (Real("x", standard_error="e", better="less"), {"x": 0.1}, {"x": 0.5}, "worse"),
        (
            Real("x", error="e"),
            *({"x": 1e-16, "status": "unresolved"}, {"x": 1e-3, "status": "unresolved"}, "worse"),
        ),
        (
            Real("x", error="e"),
            *({"x": 1, "status": "unresolved"}, {"x": 2, "status": "unresolved"}, "uncompared"),
        ),
        (Real("x"), {"status": "undefined"}, {"x": 2}, "worse"),
        (Integer("x"), {"x": 10**15}, {"x": 10**15 + 1}, "worse"),
        (Text("x"), {"x": "1.0"}, {"x": "1.00"}, "worse"),
        (Text("x", advisory=True), {"x": "a"}, {"x": "b"}, "noted"),
        (Truth("x"), {"x": "false"}, {"x": "true"}, "worse"),
        (
            Real("x", interval=("a", "b")),
            *({"x": 5, "a": 4, "b": 6}, {"x": 2, "a": 1, "b": 3}, "worse"),
        ),
        (
            Integer("x", better="less", interval=("a", "b")),
            *({"x": 2, "a": 1, "b": 3}, {"x": 4, "a": 3, "b": 5}, None),
        ),
        (
            Integer("x", better="less", interval=("a", "b")),
            *({"x": 2, "a": 1, "b": 3}, {"x": 5, "a": 4, "b": 6}, "worse"),
        ),
        (Truth("x", good=False), {"x": "false"}, {"x": "true"}, "worse"),
    ],
)
def test_a_column_is_compared_as_it_is_declared(column, before, after, verdict):
    class Own(Task):
        columns = (column,)

    declared = Declaration.from_json(json.loads(json.dumps(declaration_of(Own).to_json())))
    sides = (
        Side({"status": "ok"} | {k: str(v) for k, v in row.items()}) for row in (before, after)
    )
    assert [each.verdict for each in changes(declared, *sides, True)] == [verdict] * bool(verdict)


def test_a_task_may_have_a_key_named_columns():
    class Own(Task):
        columns: int = 2

    assert (Own(columns=3).columns, declaration_of(Own).columns) == (3, {})


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(digits=st.integers(1, 10**17), power=st.integers(-500, 20), error=st.floats(1e-13, 0.01))
def test_latex_has_the_digits_that_the_error_supports_and_no_more(digits, power, error):
    value = Decimal(digits).scaleb(power)
    text = to_latex(pandas.DataFrame({"x": [value], "x_error": [error]}), ["x"])
    mantissa, exponent = re.search(r"\$([\d.]+)(?: \\times 10\^\{(.*)\})?\$", text).groups()
    shown = Decimal(f"{mantissa}e{exponent or 0}")
    unit, absolute = Decimal(1).scaleb(shown.as_tuple().exponent), value * Decimal(str(error))
    assert abs(shown - value) + absolute <= unit < 20 * absolute


def test_latex_rounds_a_proved_bound_outwards_and_keeps_text_text(base):
    table = load_results(base).query("measure == 'rademacher'").assign(note="a_b & 50% \\φ")
    row = to_latex(table, ["note", "upper", "lower"], digits=3).splitlines()[4]
    note, upper, lower = row.removesuffix(" \\\\").split(" & ")
    assert note == r"a\_b \& 50\% \textbackslash{}$\phi$"
    assert (upper, lower in ("$2.49$", "$2.50$")) == ("$2.51$", True)  # the maximum is 3 - 2/4
