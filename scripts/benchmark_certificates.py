"""Certificates of 2,000 Gaussian points at degree 4, to a gap of 1e-6, beside cvxpy with SCS.

Times are CPU seconds on one thread. SCS gets, for each sample, the fastest of its settings whose
repaired bound is within the gap, and is charged neither for the moments nor for the repair.
Exits 1 if a target is missed.
"""

import argparse
import io
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from harness.sos import certify, verify
from harness.sos.bracket import Bracket
from harness.sos.laws import law_of_points

POINTS, DEGREE, GAP = 2000, 4, 1e-6
# SCS is sensitive to the size of the answer, and its repaired bound far better than its accuracy.
ANSWERS, ACCURACIES = (10, 3, 30), (1e-2, 1e-3, 1e-4, 1e-5)


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments, **options)
    return time.process_time() - start, result


def sample(dimension: int, seed: int) -> Any:
    return np.random.default_rng(seed).standard_normal((POINTS, dimension))


def ours(dimension: int, seed: int) -> tuple[float, float, float]:
    """The seconds to solve and to check, and the bound."""
    points = sample(dimension, seed)
    solving, found = timed(certify, points, DEGREE, tolerance=GAP, verify=False)
    if found.gap > GAP:
        raise RuntimeError(f"a gap of {found.gap:.1e} is left")
    return solving, timed(verify, io.BytesIO(found.to_bytes()))[0], found.upper


def scs_at_its_best(dimension: int, seed: int, least: float) -> tuple[float, str]:
    from harness.sos import model

    law = law_of_points(sample(dimension, seed), DEGREE, centered=False, whiten=False)
    basis, least = law.basis, np.ldexp(least, -law.exponent)

    def solve(unit: float, **options: float) -> Any:
        problem, bound, squares = model.build(basis, law.matrix / unit)
        problem.solve(solver="SCS", **options)
        return unit * (bound.value * np.eye(basis.size) - squares.value)

    best = np.inf, "none reached the gap"
    for answer in ANSWERS:
        for eps in ACCURACIES:
            seconds, gram = timed(solve, least / answer, eps_abs=eps, eps_rel=eps)
            bracket = Bracket(basis, law.matrix, GAP)
            bracket.offer_gram(gram)
            if bracket.upper <= least * (1 + GAP):
                best = min(best, (seconds, f"B scaled to {answer}, eps {eps:.0e}"))
            if seconds >= best[0]:
                break
    return best


def largest(dimension: int) -> tuple[float, float, float]:
    """In a process of its own: the seconds to solve and to check, and the peak gigabytes."""
    with threadpool_limits(1):
        solving, checking, _ = ours(dimension, 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return solving, checking, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dimension", type=int, default=30, help="beside SCS")
    parser.add_argument("--large", type=int, default=60, help="the dimension of the memory test")
    parser.add_argument("--samples", type=int, default=5)
    arguments = parser.parse_args()

    # First, since on Linux a child's peak starts from its parent's.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        solving, checking, peak = pool.submit(largest, arguments.large).result()
    print(f"d = {arguments.large}: solved in {solving:.1f} s, checked in {checking:.1f} s\n")

    print("| seed | solve | SCS | speed-up | check | check / SCS | SCS's best setting |")
    print("|---|---|---|---|---|---|---|")
    speedups, shares = [], []
    with threadpool_limits(1):
        for seed in range(arguments.samples):
            solving, checking, upper = ours(arguments.dimension, seed)
            peer, setting = scs_at_its_best(arguments.dimension, seed, upper)
            speedups.append(peer / solving)
            shares.append(checking / peer)
            print(
                f"| {seed} | {solving:.2f} | {peer:.2f} | {speedups[-1]:.1f} "
                f"| {checking:.2f} | {shares[-1]:.2f} | {setting} |",
                flush=True,
            )
    print(f"\nMedian speed-up: {median(speedups):.1f} (target: at least 4)")
    print(f"Median check / SCS: {median(shares):.2f} (target: at most 1)")
    print(f"Peak memory at d = {arguments.large}: {peak:.2f} GB (target: at most 2)")
    return int(median(speedups) < 4 or median(shares) > 1 or peak > 2)


if __name__ == "__main__":
    sys.exit(main())
