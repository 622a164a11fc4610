"""A guard spreads a share of a file's mass over an interval."""

import numpy as np
import pytest

from harness import certify, functions, residual_curve
from harness.measures import Data, as_law

ROWS = np.array([[-1.0, 0.5], [2.0, 3.0], [0.25, 0.5]])


@pytest.fixture
def path(tmp_path):
    np.savetxt(tmp_path / "a.csv", ROWS, delimiter=",", header="a,b")
    return tmp_path / "a.csv"


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("share", [0.01, 0.3])
def test_residuals_are_those_of_weighted_least_squares(path, standardize, share):
    data = Data(path, flatten=True, standardize=standardize, guard=(-4, 6), guard_share=share)
    mean, deviation = (ROWS.mean(), ROWS.std()) if standardize else (0, 1)
    nodes, weights = np.polynomial.legendre.leggauss(60)
    x = (np.r_[ROWS.ravel(), 1 + 5 * nodes] - mean) / deviation
    roots = np.sqrt(np.r_[np.full(6, (1 - share) / 6), share * weights / 2])
    design = roots[:, None] * np.polynomial.legendre.legvander(x / np.abs(x).max(), 7)
    expected = np.linalg.lstsq(design, roots * np.cos(2 * x))[1][0] ** 0.5
    assert residual_curve(data, functions.Cos(2), 7).residuals[7] == pytest.approx(expected, 1e-9)
    ends = pytest.approx(((-4 - mean) / deviation, (6 - mean) / deviation))
    assert (data.guard_interval(), as_law(data).support_on_line().ends) == (ends, ends)


def test_every_fact_includes_the_guard(path):
    data = Data(path, columns="a", guard=(-10, 10), guard_share=0.5, scale=2)
    assert (data.point_masses(), data.guard_interval()) == (None, (-20, 20))
    assert np.mean(np.abs(data.sample(4000, 0)) > 4) == pytest.approx(0.4, abs=0.03)
    fourth = 16 * (np.mean(ROWS[:, 0] ** 4) + 10**4 / 5) / 2
    assert certify(data).upper == pytest.approx(fourth, rel=1e-7)
    assert "50% of the mass guards [-10, 10]" in data.describe()
    assert "reach beyond it, over [-1, 2]" in Data(path, columns="a", guard=(0, 5)).describe()


@pytest.mark.parametrize(
    ("parameters", "function", "cause"),
    [
        ({"guard": (-4, 6)}, "relu", "has 2 columns.*flatten"),
        ({"guard": (-4, 6)}, functions.Column("b"), "no values between the rows"),
        ({"guard": (6, 6)}, "relu", "LOW below HIGH"),
        ({"guard": (0, np.inf)}, "relu", "finite"),
        ({"guard": (0, 1), "guard_share": 1}, "relu", "less than 1"),
        ({"guard_share": 0.1}, "relu", "give guard"),
    ],
)
def test_a_guard_without_a_meaning_is_refused(path, parameters, function, cause):
    with pytest.raises(ValueError, match=cause):
        residual_curve(Data(path, **parameters), function, 2)
