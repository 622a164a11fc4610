"""Sparse regression beside OpenTURNS' LARS, the penalty on a real table, and the kernel form.

Run `python scripts/benchmark_learners.py`; it takes about a minute. Times are CPU seconds on one
thread.
"""

import resource
import time

import numpy as np
import openturns as ot
from threadpoolctl import threadpool_limits

from harness import functions, learning, learning_curve, measures

ISHIGAMI = functions.Expression("sin(x1) + 7*sin(x2)**2 + 0.1*x3**4*sin(x1)").field(3).evaluate


def sparse() -> None:
    """20 fits at degree 12 from 200 points. Each tool builds its basis once, outside the timing."""
    cube, rng = measures.Uniform(low=-np.pi, high=np.pi, dim=3), np.random.default_rng(0)
    law = ot.JointDistribution([ot.Uniform(-np.pi, np.pi)] * 3)
    basis = ot.OrthogonalProductPolynomialFactory([ot.LegendreFactory()] * 3)
    terms = ot.FixedStrategy(basis, basis.getEnumerateFunction().getBasisSizeFromTotalDegree(12))
    selection = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())

    def lars(x, y):
        algorithm = ot.FunctionalChaosAlgorithm(
            x, y[:, None], law, terms, ot.LeastSquaresStrategy(selection)
        )
        algorithm.run()
        return lambda points: np.ravel(algorithm.getResult().getMetaModel()(points))

    fresh, samples = cube.sample(5000, rng), [cube.sample(200, rng) for _ in range(20)]
    ours = learning.Sparse(12, measure=cube)
    for name, fit in (("sparse", lambda x, y: ours.fit(x, y).predict), ("OpenTURNS", lars)):
        fit(samples[0], ISHIGAMI(samples[0]))
        seconds, squares = [], []
        for x in samples:
            y, started = ISHIGAMI(x), time.process_time()
            predict = fit(x, y)
            seconds.append(time.process_time() - started)
            squares.append(np.mean((predict(fresh) - ISHIGAMI(fresh)) ** 2))
        error = np.mean(squares) ** 0.5
        print(f"{name}: error {error:.2e}, {min(seconds):.3f} to {max(seconds):.3f} s")


def table() -> None:
    cancer, target = learning.Bundled("breast_cancer"), functions.Column("target")
    for learner in (learning.L1(2), learning.L1(2, penalty="auto"), learning.Logistic()):
        print(repr(learner), learning_curve(cancer, target, learner, 426))


def kernel_form() -> None:
    """Degree 4 in 50 dimensions has 316,251 features."""
    started, learner = time.process_time(), learning.L1(4, penalty="auto")
    curve = learning_curve(measures.Gaussian(dim=50), "sign", learner, 10_000, noise=0.1, trials=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{curve}: {time.process_time() - started:.0f} s, {peak:.2f} GiB")


if __name__ == "__main__":
    ot.TBB.SetThreadsNumber(1)
    with threadpool_limits(1):
        sparse()
        table()
        kernel_form()
