"""L1 regression against HiGHS, published values and planted answers."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from harness import l1_regression

DESIGNS = {
    "gaussian": lambda rng, n, p: rng.normal(size=(n, p)),
    "heavy": lambda rng, n, p: rng.standard_cauchy((n, p)),
    "binary": lambda rng, n, p: rng.integers(0, 2, (n, p)) * 1.0,
    "rank three": lambda rng, n, p: rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)),
    "wild scales": lambda rng, n, p: rng.normal(size=(n, p)) * 10.0 ** rng.integers(-200, 200, p),
    "sparse": lambda rng, n, p: (rng.random((n, p)) < 4 / n) * 1.0,
}
LABELS = {
    "real": lambda rng, n: rng.normal(size=n),
    "signs": lambda rng, n: np.sign(rng.normal(size=n) + 1),
    "one class": lambda rng, n: np.ones(n),
    "tiny ties": lambda rng, n: rng.integers(0, 3, n) * 1e-30,
}


def check_against_highs(features, y):
    unit, sizes = np.abs(y).mean() or 1, np.abs(features).max(axis=0)
    equations = (features / np.where(sizes > 0, sizes, 1)).T
    solved = linprog(-y / unit, A_eq=equations, b_eq=np.zeros(len(equations)), bounds=(-1, 1))
    best, rounding = -solved.fun * unit, 1e-10 * np.abs(y).sum()
    fit = l1_regression(features, y)
    assert fit.objective == pytest.approx(best, rel=1e-8, abs=rounding)
    assert fit.objective == pytest.approx(np.abs(y - features @ fit.coefficients).sum())
    assert 0 <= fit.gap <= 1e-7 * best + rounding
    assert fit.objective - fit.gap <= best + rounding


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    st.sampled_from(list(DESIGNS)),
    st.sampled_from(list(LABELS)),
    st.integers(1, 120),
    st.integers(1, 25),
    st.integers(0, 10**6),
)
def test_objective_is_that_of_highs(design, labels, count, size, seed):
    rng = np.random.default_rng(seed)
    check_against_highs(DESIGNS[design](rng, count, size), LABELS[labels](rng, count))


@pytest.mark.parametrize("labels", ["real", "signs"])
@pytest.mark.parametrize("design", ["gaussian", "heavy", "binary", "sparse"])
def test_setting_rows_aside_changes_nothing(design, labels):
    rng = np.random.default_rng(1)
    features = np.c_[np.ones(7000), DESIGNS[design](rng, 7000, 29)]
    check_against_highs(features, LABELS[labels](rng, 7000))


def test_stack_loss():
    data = pytest.importorskip("statsmodels.datasets.stackloss").load()
    fit = l1_regression(np.c_[np.ones(21), data.exog], data.endog)
    assert fit.objective == pytest.approx(42.08116, abs=1e-5)
    assert fit.coefficients == pytest.approx([-39.68986, 0.83188, 0.57391, -0.06087], abs=1e-5)


@pytest.mark.parametrize("outlier", [1e3, 1e12, 1e100])
def test_wild_labels_do_not_blur_the_fit(outlier):
    features = np.random.default_rng(0).normal(size=(200, 4))
    y = features @ [1, 2, 3, 4]
    y[:5] = outlier
    assert l1_regression(features, y).coefficients == pytest.approx([1, 2, 3, 4], abs=1e-7)


def test_nearly_dependent_features_warn_and_the_gap_covers_the_truth():
    x = np.random.default_rng(0).uniform(0, 1, 500)
    y = np.sign(np.sin(40 * x))
    best = l1_regression(np.polynomial.chebyshev.chebvander(2 * x - 1, 40), y).objective
    with pytest.warns(RuntimeWarning, match="too close to dependent"):
        fit = l1_regression(np.vander(x, 41), y)
    assert fit.objective - fit.gap <= best < 0.99 * fit.objective


@pytest.mark.parametrize("repeated", [0, 5])
def test_memory_stays_within_three_copies(repeated):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(12_000, 100))
    features, y = np.c_[features, features[:, :repeated]], rng.normal(size=12_000)
    tracemalloc.start()
    fit = l1_regression(features, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.rank == 100
    assert features.nbytes + peak < 3 * features.nbytes


@pytest.mark.parametrize(
    ("features", "y", "cause"),
    [
        ([[1, 2], [3, np.nan]], [1, 2], r"features\[1, 1\] is not a finite"),
        ([[1], [2]], [1, np.inf], r"y\[1\] is not a finite"),
        ([[1], [2]], [1, 2, 3], "one label for each of 2 rows"),
        (np.zeros((0, 3)), [], "n by d array"),
        ([["a"]], [1], "array of numbers"),
        ([[1j]], [1], "complex"),
        (np.broadcast_to(1.0, (10**6, 10**5)), np.ones(10**6), "745.1 GiB"),
    ],
)
def test_bad_input_names_its_cause(features, y, cause):
    with pytest.raises(ValueError, match=cause):
        l1_regression(features, y)
