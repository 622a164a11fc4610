"""A target that was not reached is a lower bound: in figures, in exponents and in LaTeX."""

import pandas
import pytest

from harness import learning, to_latex
from harness.figures.drawing import AT_LEAST
from harness.learning.figures import learning_charts
from harness.sweep.declaration import declaration_of
from harness.tasks.learning import Learning


def searches(key, values, needed):
    """A row for each search, which stopped at 100,000 samples where `needed` is None."""
    fixed = {"task": "learning", "measure": "gaussian", "function": "sign", "learner": "l1"}
    fixed |= {"measure.dim": 5, "degree": 3, "epsilon": 0.05, "searched": True, "loss": "0-1"}
    rows = [
        fixed
        | {"cell": str(value), key: value, "samples": count or 100_000, "risk": 0.1}
        | {"samples_needed": count, "epsilon_reached": count is not None}
        | {"samples_needed_low": count * 9 // 10 if count else 100_001}
        | {"samples_needed_high": count and count * 11 // 10}
        for value, count in zip(values, needed, strict=True)
    ]
    table = pandas.DataFrame(rows)
    table.attrs["tasks"] = {"learning": declaration_of(Learning).to_json()}
    return table


def test_a_dimension_that_was_never_reached_is_a_lower_bound_with_no_exponent():
    rows = searches("measure.dim", [4, 8, 16], [900, None, 400])
    chart = dict(learning_charts(rows))["learning_needed"]
    [curve] = chart.panels[0].curves
    assert (curve.y, curve.at_least) == ([900, 100_001, 400], [False, True, False])
    assert "exponent" not in curve.label
    assert AT_LEAST in [text.get_text() for text in chart.figure().legends[0].get_texts()]
    ends = (rows[f"samples_needed{end}"] for end in ("", "_low", "_high"))
    assert learning.fit_exponent(rows["measure.dim"], *ends) is None


@pytest.mark.parametrize(
    ("name", "key", "values", "label"),
    [
        ("learning_needed", "measure.dim", [4, 8, 16], "exponent 2.00 ± 0.05 (theorem: at most 3)"),
        ("learning_epsilon", "epsilon", [0.1, 0.05, 0.025], "2.00 ± 0.05 (theorem: at most 2)"),
    ],
)
def test_an_exponent_stands_beside_the_theorems(name, key, values, label):
    charts = dict(learning_charts(searches(key, values, [1000, 4000, 16_000])))
    assert charts[name].panels[0].curves[0].label.endswith(label)


def test_latex_keeps_the_interval_of_the_samples_needed_and_what_they_exceed():
    rows = searches("measure.dim", [4, 8, 16], [900, None, 400])
    rows.loc[2, "samples_needed_high"] = None
    lines = to_latex(rows, ["samples_needed"]).splitlines()[4:7]
    assert lines == [r"$900\;[810,\,990]$ \\", r"$> 100000$ \\", r"$400\;[360,\,\infty)$ \\"]


def test_an_open_interval_is_a_lower_bound_and_its_lone_neighbour_keeps_its_bar():
    rows = searches("measure.dim", [4, 8], [100, 400])
    rows.loc[1, "samples_needed_high"] = None
    chart = dict(learning_charts(rows))["learning_needed"]
    [curve] = chart.panels[0].curves
    assert (curve.y, curve.at_least) == ([100, 360], [False, True])
    [bar] = chart.figure().axes[0].collections[-1].get_segments()
    assert bar.ravel() == pytest.approx([4, 90, 4, 110])


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("measure.path", ["/a/train.csv", "/b/train.csv"]),
        ("function.formula", [f"{'x+' * 20}{n}{'+x' * 20}" for n in (1, 2)]),
        *((key, [1, 2]) for key in sorted(Learning.model_fields.keys() - {"samples", "epsilon"})),
    ],
)
def test_problems_that_differ_in_any_key_are_not_joined(key, values):
    rows = searches("measure.dim", [4, 8], [100, 400])
    both = pandas.concat(rows.assign(**{key: v}, cell=rows["cell"] + str(v)) for v in values)
    chart = dict(learning_charts(both))["learning_needed"]
    assert [curve.x for panel in chart.panels for curve in panel.curves] == [[4, 8]] * 2
