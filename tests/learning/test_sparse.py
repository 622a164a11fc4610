"""Sparse fits: against least squares, and their Sobol indices."""

import numpy as np
import pytest
from sklearn.preprocessing import PolynomialFeatures

from harness import learning, load_polynomial, measures, save_polynomial


@pytest.mark.parametrize(("dimension", "samples"), [(15, 136), (15, 250), (21, 400)])
@pytest.mark.parametrize("share", [1, 0.5])
@pytest.mark.parametrize("noise", [0, 1])
def test_it_does_about_as_well_as_least_squares(dimension, samples, share, noise):
    rng = np.random.default_rng(0)
    points, fresh = rng.normal(size=(2, samples, dimension))
    design, at_fresh = map(PolynomialFeatures(2).fit_transform, (points, fresh))
    truth = rng.normal(size=design.shape[1]) * (rng.random(design.shape[1]) < share)
    labels = design @ truth + noise * rng.normal(size=samples)
    plain = at_fresh @ np.linalg.lstsq(design, labels)[0]
    ours = learning.Sparse(2).fit(points, labels).predict(fresh)
    errors = [np.std(values - at_fresh @ truth) for values in (ours, plain)]
    assert errors[0] < 2 * errors[1] + 1e-10


def test_terms_that_binary_columns_repeat_do_not_count():
    rng = np.random.default_rng(0)
    points, fresh = rng.choice([-1.0, 1.0], (2, 130, 15))  # 121 distinct terms of 136
    form = rng.normal(size=(15, 15))
    labels, truth = (np.sum(x @ form * x, axis=1) for x in (points, fresh))
    assert learning.Sparse(2).fit(points, labels).predict(fresh) == pytest.approx(truth, abs=1e-9)


@pytest.mark.parametrize(("degree", "samples", "width"), [(3, 200, 1), (8, 80, 1), (12, 200, 1e-3)])
def test_its_intervals_hold_ishigamis_indices(degree, samples, width, tmp_path):
    cube = measures.Uniform(scale=np.pi, dim=3)
    x = cube.sample(samples, 0)
    y = np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2
    save_polynomial(learning.Sparse(degree, measure=cube).fit(x, y), tmp_path / "fit.json")
    fit = load_polynomial(tmp_path / "fit.json")
    alone = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
    joint = 0.01 * np.pi**8 * (1 / 18 - 1 / 50) * np.array([1, 0, 1])
    first, total = np.array([alone, alone + joint]) / (alone.sum() + joint[0])
    sobol = fit.sobol
    assert np.all((sobol.first_order_low <= first) & (first <= sobol.first_order_high))
    assert np.all((sobol.total_low <= total) & (total <= sobol.total_high))
    assert np.all(sobol.total_high - sobol.total_low <= width)
    design = fit.basis(x).T
    refits = [np.linalg.lstsq(np.delete(design, i, 0), np.delete(y, i))[0] for i in range(samples)]
    misses = np.sum(design * refits, axis=1) - y
    assert sobol.holdout_residual == pytest.approx(np.sqrt(np.mean(misses**2)), 1e-6)
