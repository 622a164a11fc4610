"""Worst cases over classes: whole curves, and one degree's relaxation beside cvxpy with SCS.

python scripts/benchmark_classes.py [--degree 64] [--cells 300]

Each curve runs in a process of its own, for its peak memory. SCS gets the same matrix, scaled to
suit it, and counts at the fastest of its two forms and of the tolerances that come within 0.1%.
"""

import argparse
import itertools
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from harness import functions, measures, residual_curve
from harness.approximation.classes.line.cells import Cells
from harness.approximation.classes.line.space import Space
from harness.approximation.classes.relaxation import RANK, Dense, relax
from harness.parameters import Floats

CURVES = [
    (measures.Gaussian(), functions.Concepts(0.5)),
    (measures.Laplace(), functions.Concepts()),
    (measures.Gaussian(), functions.Lipschitz()),
    (measures.Uniform(), functions.Smooth()),
    (measures.Empirical(measures.Laplace().sample(100_000, 0)), functions.Lipschitz()),
    (measures.Laplace(), functions.RKHS()),
    (measures.Gaussian(), functions.RKHS("matern")),
    (measures.Laplace(), functions.Halfspaces()),
    (measures.Laplace(), functions.Neurons()),
    (measures.Elliptical(dim=100), functions.Concepts()),
    (measures.Gaussian(dim=100), functions.Concepts(k=2)),
]
RELAXATIONS = [
    (measures.Gaussian(), functions.Concepts(0.5)),
    (measures.Laplace(), functions.Lipschitz()),
]
RELAXED_DEGREE = 16
TOLERANCES = (1e-2, 1e-3, 1e-4)
AGREEMENT = 1e-3


def whole_curve(index: int, degree: int) -> str:
    measure, function = CURVES[index]
    with threadpool_limits(1):
        start = time.process_time()
        curve = residual_curve(measure, function, degree)
        seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    ratio = np.nanmax(curve.residual_high / curve.residual_low)
    return (
        f"| {measure!r} | {function!r} | {seconds:.1f} s | {megabytes:.0f} MB | {ratio:.3f} "
        f"| {curve.statuses.count('ok')} |"
    )


def by_scs(gram: Floats, is_dual: bool, tolerance: float) -> tuple[float, float]:
    """The value, and the CPU time."""
    import cvxpy as cp

    start, size = time.process_time(), len(gram)
    if is_dual:
        weights = cp.Variable(size)
        problem = cp.Problem(cp.Minimize(cp.sum(weights)), [cp.diag(weights) >> gram])
    else:
        moments = cp.Variable((size, size), PSD=True)
        objective = cp.Maximize(cp.sum(cp.multiply(gram, moments)))
        problem = cp.Problem(objective, [cp.diag(moments) == 1])
    value = problem.solve(solver=cp.SCS, eps=tolerance)
    return float(value), time.process_time() - start


def one_degree(measure: measures.Law, ball: functions.SupBall, count: int) -> str:
    space = Space.of(measure, ball, RELAXED_DEGREE)
    fitted = Cells.fitted(space, ball, 2 * count).edges
    edges = fitted[np.linspace(0, fitted.size - 1, count + 1).round().astype(int)]
    gram = Cells.between(edges, space, ball).fit.gram(RELAXED_DEGREE)
    gram = (gram + gram.T) / (2 * np.linalg.norm(gram, 2))
    start, rng = time.process_time(), np.random.default_rng(0)
    relaxed = relax(Dense(gram), np.zeros((count, RANK)), rng)
    relaxed.signs(rng)
    ours = time.process_time() - start
    runs = [by_scs(gram, *each) for each in itertools.product((False, True), TOLERANCES)]
    value, theirs = min(
        (run for run in runs if abs(run[0] / relaxed.ceiling - 1) < AGREEMENT),
        key=lambda run: run[1],
    )
    return (
        f"| {measure!r} | {ball!r} | {ours:.3f} s | {theirs:.2f} s | {theirs / ours:.0f} "
        f"| {relaxed.ceiling / value - 1:+.1e} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--degree", type=int, default=64)
    parser.add_argument("--cells", type=int, default=300)
    options = parser.parse_args()
    print("| measure | class | CPU time | peak memory | widest ratio | ok rows |")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in pool.map(whole_curve, range(len(CURVES)), itertools.repeat(options.degree)):
            print(row, flush=True)
    print("\n| measure | class | ours | SCS | its time over ours | our value over its own |")
    with threadpool_limits(1), np.errstate(all="ignore"):
        for measure, ball in RELAXATIONS:
            print(one_degree(measure, ball, options.cells), flush=True)


if __name__ == "__main__":
    main()
