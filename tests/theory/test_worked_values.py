"""Bounds worked out apart from this code, each with one envelope."""

import numpy as np
import pytest

from harness import functions as f
from harness import measures as m
from harness import residual_curve
from harness.theory import bound_curve, log10_bound

GAUSSIAN = m.Gaussian()
WORKED = [
    (GAUSSIAN, f.Cos(), 16, 7.590e-09, "B1", "exact", {}, 3.309e-08),
    (GAUSSIAN, f.Cos(), 16, 7.590e-09, "B1", "taylor", {}, 7.075e-06),
    (GAUSSIAN, f.Cos(), 16, 7.590e-09, "B1", "entire", {}, 6.186e-05),
    (GAUSSIAN, f.Cos(), 16, 7.590e-09, "B1", "carleman", {}, 1.229e-03),
    (GAUSSIAN, f.Cos(), 48, 3.479e-33, "B1", "real", {}, 8.538e-01),
    (m.Uniform(), f.Sinc(), 8, 2.975e-11, "B1", "entire", {}, 2.092e-06),
    (m.Sech(), f.Cos(), 32, 7.573e-05, "B1", "exact", {}, 1.250e-04),
    (m.Sech(), f.Cos(), 32, 7.573e-05, "B1", "tanh", {}, 6.343e-03),
    (m.Laplace(), f.Cos(), 48, 8.728e-03, "B1", "dominated", {}, 1.810e-02),
    (m.Quasianalytic(), f.Cos(0.05), 48, 8.768e-17, "B1", "carleman", {}, 1.451e-10),
    (GAUSSIAN, f.ExpSquare(-0.5), 32, 2.285e-06, "B0", "entire", {"cutoff": 2.2}, 5.098e-02),
    (GAUSSIAN, f.Sigmoid(), 16, 2.062e-05, "B1", "exact", {}, 2.596e-05),
    (m.Sech(), f.Softplus(), 16, 1.357e-03, "B1", "exact", {}, 2.182e-03),
    (GAUSSIAN, f.ReLU(), 48, 1.123e-02, "B1", "exact", {}, 4.838e-02),
    (GAUSSIAN, f.ReLU(), 48, 1.123e-02, "B2", "exact", {"cutoff": 6}, 1.447e-02),
    (GAUSSIAN, f.ReLU(), 48, 1.123e-02, "J", "exact", {"radius": 3, "terms": 4}, 4.153e-01),
    (GAUSSIAN, f.Sign(), 48, 2.710e-01, "B2", "exact", {"cutoff": 6}, 2.963e-01),
    (GAUSSIAN, f.SmoothedSign(0.5), 32, 2.041e-03, "G", "exact", {"radius": 6}, 3.013e-02),
]


@pytest.mark.parametrize(
    ("measure", "function", "degree", "truth", "form", "envelope", "free", "value"), WORKED
)
def test_worked_value(measure, function, degree, truth, form, envelope, free, value):
    found = 10 ** log10_bound(measure, function, degree, form, envelope, **free)
    assert found == pytest.approx(value, rel=0.01, abs=0)
    residual = residual_curve(measure, function, degree).residuals[-1]
    assert residual == pytest.approx(truth, rel=1e-3, abs=0)
    assert truth <= 10 ** bound_curve(measure, function, degree).log10_bounds[-1] <= 1.01 * value


@pytest.mark.parametrize("function", [f.ReLU(), f.Sign()])
def test_the_least_bound_is_close_for_a_kink_and_a_jump(function):
    bounds = bound_curve(GAUSSIAN, function, 48)
    ratio = 10 ** bounds.log10_bounds[-1] / residual_curve(GAUSSIAN, function, 48).residuals[-1]
    assert 1 <= ratio <= 1.5
    assert bounds.names[-1] == "B2, exact"
    assert np.isnan(bounds.log10_paper_bounds[-1]) == isinstance(function, f.Sign)
