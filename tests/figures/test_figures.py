"""The figure engine."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from harness.figures import Axis, Chart, Curve, Panel

DEGREE, RESIDUAL = Axis("degree"), Axis("residual", log=True)


def test_curves_drawn_on_one_ax_share_its_scale_even_below_the_floats():
    axes = Figure().add_subplot()
    Panel([Curve([0, 1], [1, 0.01], "a")], DEGREE, RESIDUAL).plot(axes)
    assert (axes.get_yscale(), [*axes.lines[0].get_ydata()]) == ("log", [1, 0.01])
    Panel([Curve([0, 1], ["1", "1e-400"], "b")], DEGREE, RESIDUAL).plot(axes)
    first, second = (line for line in axes.lines if len(line.get_xdata()))
    assert ([*first.get_ydata()], [*second.get_ydata()]) == ([0, -2], [0, -400])
    assert first.get_color() != second.get_color()
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["a", "b"]
    assert axes.get_ylim()[0] < -400


@pytest.mark.parametrize("count", [3, 8, 25])
def test_a_legend_covers_no_data(count):
    x = np.linspace(0, 1, 200)
    curves = [Curve(x, np.sin(40 * x + k), f"wave {k}") for k in range(count)]
    axes = Panel(curves, Axis("x"), Axis("y")).plot(Figure((5, 3.5)).add_subplot())
    axes.figure.draw_without_rendering()
    points = axes.transData.transform(np.vstack([line.get_xydata() for line in axes.lines]))
    assert axes.get_legend().get_window_extent().count_contains(points) == 0


def test_a_chart_takes_a_size_and_a_style_and_a_dollar_starts_no_formula():
    panel = Panel([Curve([0, 1], [1, 0], r"$\oops$")], DEGREE, RESIDUAL, r"$\oops$")
    figure = Chart([panel] * 2).figure((5, 2), {"axes.facecolor": "red"})
    figure.draw_without_rendering()
    assert ([*figure.get_size_inches()], figure.axes[0].get_facecolor()) == ([5, 2], (1, 0, 0, 1))
    assert figure.legends[0].get_texts()[-1].get_text() == "exactly 0"
