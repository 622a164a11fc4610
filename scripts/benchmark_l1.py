"""L1 regression beside HiGHS, scikit-learn and cvxpy: CPU time on one thread, and peak memory.

Run `python scripts/benchmark_l1.py`, with the `bench` extra installed. It takes about a minute, and
exits 1 if an objective differs from HiGHS's by more than 1e-7.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from itertools import combinations_with_replacement
from math import factorial

import cvxpy
import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy import optimize, sparse
from sklearn.linear_model import QuantileRegressor
from threadpoolctl import threadpool_limits

from harness import l1_regression
from harness.parameters import Floats

Solve = Callable[[], Floats]
"""Returns the coefficients. Building it is not timed."""


def halfspace(count: int, dimension: int, degree: int) -> tuple[Floats, Floats]:
    """Orthonormal Hermite features of Gaussian points; a halfspace with 10% of labels flipped."""
    rng = np.random.default_rng(0)
    points = rng.standard_normal((count, dimension))
    hermite = hermevander(points, degree) / np.sqrt([factorial(k) for k in range(degree + 1)])
    columns = [
        hermite[:, range(dimension), np.bincount(chosen, minlength=dimension + 1)[1:]].prod(axis=1)
        for chosen in combinations_with_replacement(range(dimension + 1), degree)
    ]
    labels = np.sign(points[:, 0]) * np.where(rng.random(count) < 0.1, -1, 1)
    return np.column_stack(columns), labels


def ours(features: Floats, y: Floats) -> Solve:
    return lambda: l1_regression(features, y).coefficients


def highs(features: Floats, y: Floats) -> Solve:
    """Its fastest form: the dual program, by the interior-point method, without presolve."""
    equations = {"A_eq": sparse.csc_array(features.T), "b_eq": np.zeros(features.shape[1])}
    settings = {"bounds": (-1, 1), "method": "highs-ipm", "options": {"presolve": False}}
    return lambda: -optimize.linprog(-y, **equations, **settings).eqlin.marginals


def scikit_learn(features: Floats, y: Floats) -> Solve:
    model = QuantileRegressor(alpha=0, fit_intercept=False, solver="highs-ipm")
    return lambda: model.fit(features, y).coef_


def clarabel(features: Floats, y: Floats) -> Solve:
    def solve() -> Floats:
        coefficients = cvxpy.Variable(features.shape[1])
        cvxpy.Problem(cvxpy.Minimize(cvxpy.norm1(features @ coefficients - y))).solve("CLARABEL")
        return np.asarray(coefficients.value)

    return solve


def timed(solve: Solve) -> tuple[float, Floats]:
    """The least of three times, or of fewer once they have taken ten seconds."""
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 10:
        started = time.process_time()
        coefficients = solve()
        seconds.append(time.process_time() - started)
    return min(seconds), coefficients


def copies_at_peak(features: Floats, y: Floats) -> float:
    """Peak memory in copies of the design matrix, the caller's own included."""
    tracemalloc.start()
    l1_regression(features, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1 + peak / features.nbytes


def main() -> int:
    solvers = {
        "l1_regression": ours,
        "HiGHS (dual, interior point)": highs,
        "scikit-learn QuantileRegressor": scikit_learn,
        "cvxpy with Clarabel": clarabel,
    }
    agree = True
    for shape, taking_part in [((2000, 5, 3), 4), ((10_000, 5, 4), 2), ((20_000, 10, 3), 2)]:
        features, y = halfspace(*shape)
        print(f"\n{len(y):,} × {features.shape[1]}: {copies_at_peak(features, y):.2f} copies")
        seconds, objectives = [], []
        for name, build in list(solvers.items())[:taking_part]:
            took, coefficients = timed(build(features, y))
            seconds.append(took)
            objectives.append(np.abs(y - features @ coefficients).sum())
            print(f"  {name:32}{took:8.3f} s{took / seconds[0]:7.1f}×   {objectives[-1]:.8f}")
        agree &= abs(objectives[0] / objectives[1] - 1) <= 1e-7
    return 0 if agree else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
