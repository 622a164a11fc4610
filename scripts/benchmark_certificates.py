"""Certificates beside their peers, in CPU seconds on one thread. Exits 1 if a target is missed.

dense     2,000 Gaussian points at degree 4, to a gap of 1e-6, beside cvxpy with SCS. SCS gets, for
          each sample, the fastest of its settings whose repaired bound is within the gap. It is
          charged for neither the moments, nor the repair, nor a check.
spectral  Sizes beyond any Gram matrix, beside the plain spectral bound with its best shift. The
          ratio is our time, with the check, over that one's, which has no witness and no check.
largest   The same at the largest sizes, in about 15 minutes. It runs only if it is named.
"""

import argparse
import io
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import median
from typing import Any

import numpy as np
from scipy import optimize
from scipy.sparse.linalg import LinearOperator, eigs, eigsh
from threadpoolctl import threadpool_limits

from harness.sos import certify, verify
from harness.sos.dense.bracket import Bracket
from harness.sos.dense.laws import law_of_sample
from harness.sos.sample import sample_of

POINTS, DEGREE, GAP = 2000, 4, 1e-6
# SCS is sensitive to the size of the answer, and its repaired bound far better than its accuracy.
ANSWERS, ACCURACIES = (10, 3, 30), (1e-2, 1e-3, 1e-4, 1e-5)
LEAST_SPEED_UP, MOST_SOLVES_PER_CHECK = 4, 2
MOST_SECONDS, MOST_GIGABYTES = 60, 2
SHIFTS = (0, 100)
TIE = 1e-7
MOST_ROWS = 10_000


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments, **options)
    return time.process_time() - start, result


def gaussian(dimension: int, count: int = POINTS, seed: int = 0) -> Any:
    return np.random.default_rng(seed).standard_normal((count, dimension))


def with_outliers() -> Any:
    points = gaussian(200, 4000)
    points[:20] = 1
    return points


def digits(whiten: bool) -> Any:
    from sklearn.datasets import load_digits

    points = load_digits().data - load_digits().data.mean(axis=0)
    if not whiten:
        return points
    return np.linalg.qr(points[:, points.any(axis=0)])[0] * len(points) ** 0.5


SIZES: dict[str, dict[str, tuple[Callable[[], Any], int]]] = {
    "spectral": {
        "Gaussian": (lambda: gaussian(384), 4),
        "Gaussian, more points": (lambda: gaussian(200, 4000), 4),
        "20 of them outliers": (with_outliers, 4),
        "variances 1/√i": (lambda: gaussian(384) * np.arange(1, 385) ** -0.25, 4),
        "digits, centred": (lambda: digits(whiten=False), 8),
        "digits, whitened": (lambda: digits(whiten=True), 8),
    },
    "largest": {
        "Gaussian, wide": (lambda: gaussian(1000, 5000), 4),
        "Gaussian, long": (lambda: gaussian(128, 100_000), 4),
    },
}


def ours(points: Any, degree: int) -> tuple[float, float, Any]:
    """The seconds to solve and to check, and the certificate."""
    solving, found = timed(certify, points, degree, tolerance=GAP, verify=False)
    return solving, timed(lambda: verify(io.BytesIO(found.to_bytes())))[0], found


def measured(points: Any, degree: int) -> tuple[float, ...]:
    with threadpool_limits(1):
        solving, checking, found = ours(points, degree)
        comparing, _ = timed(lambda: found.clean_moment)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return solving, checking, comparing, gigabytes, found.lower, found.upper


def apart(points: Any, degree: int) -> tuple[float, ...]:
    """In a process of its own, from a server, since on Linux a peak starts from the parent's."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(measured, points, degree).result()


def scs_at_its_best(points: Any, least: float) -> tuple[float, str]:
    from harness.sos.dense import model

    law = law_of_sample(sample_of(points, centered=False, whiten=False, lift=None), DEGREE)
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


def shifted_at_its_best(points: Any, degree: int) -> float:
    """The top eigenvalue of A ↦ mean (x'Ax)² - c·(tr A)² + c·‖A‖², for the best c.

    Above degree 4 it has no shift, and is that of the kernel ⟨x,y⟩^(m/2)/n.
    """
    count, dimension = points.shape
    lengths = np.einsum("ij,ij->i", points, points)
    kernel = (points @ points.T) ** (degree // 2) / count if count < MOST_ROWS else None

    def on_the_points(vector: Any, shift: float) -> Any:
        """For A = Σ v_i·x_i·x_i' + w·I, given as (v, w)."""
        weights, identity = vector[:-1], vector[-1]
        trace = lengths @ weights + dimension * identity
        return np.append(kernel @ weights + lengths * identity / count, -shift * trace)

    def on_matrices(vector: Any, shift: float) -> Any:
        matrix = vector.reshape(dimension, dimension)
        image = points.T * np.einsum("ij,ij->i", points @ matrix, points) @ points / count
        return (image - shift * np.trace(matrix) * np.eye(dimension)).ravel()

    def bound(shift: float) -> float:
        product, side = (
            (on_matrices, dimension**2) if kernel is None else (on_the_points, count + 1)
        )
        operator = LinearOperator((side, side), partial(product, shift=shift), dtype=float)
        return shift + float(eigs(operator, 1, which="LR", tol=1e-4)[0][0].real)

    if degree > 4:
        return float(eigsh(kernel, 1)[0][0])
    return optimize.minimize_scalar(bound, bounds=SHIFTS, options={"xatol": 0.05}).fun


def dense(dimension: int, large: int, samples: int) -> bool:
    print("| seed | solve | check | check / solve | SCS | speed-up, checked | SCS's best setting |")
    print("|---|---|---|---|---|---|---|")
    speed_ups, shares = [], []
    ours(gaussian(dimension), DEGREE)  # SCS, too, is timed warm
    for seed in range(samples):
        points = gaussian(dimension, seed=seed)
        solving, checking, found = ours(points, DEGREE)
        if found.gap > GAP:
            raise RuntimeError(f"a gap of {found.gap:.1e} is left")
        peer, setting = scs_at_its_best(points, found.upper)
        speed_ups.append(peer / (solving + checking))
        shares.append(checking / solving)
        times = f"{solving:.2f} | {checking:.2f} | {shares[-1]:.1f} | {peer:.2f}"
        print(f"| {seed} | {times} | {speed_ups[-1]:.1f} | {setting} |", flush=True)
    print(f"\nMedian speed-up: {median(speed_ups):.1f} (target: at least {LEAST_SPEED_UP})")
    print(f"Median check / solve: {median(shares):.1f} (target: at most {MOST_SOLVES_PER_CHECK})")
    solving, checking, _, peak, *_ = apart(gaussian(large), DEGREE)
    print(f"d = {large}: solved in {solving:.1f} s, checked in {checking:.1f} s, {peak:.2f} GB\n")
    is_quick = max(median(shares), checking / solving) <= MOST_SOLVES_PER_CHECK
    return median(speed_ups) >= LEAST_SPEED_UP and is_quick and peak <= MOST_GIGABYTES


def spectral(part: str) -> bool:
    print(
        "| points | n × d | m | lower | upper | best shift | solve | check | clean | GB | ratio |"
    )
    print("|---|---|---|---|---|---|---|---|---|---|---|")
    is_met = True
    for name, (make, degree) in SIZES[part].items():
        points = make()
        solving, checking, comparing, peak, lower, upper = apart(points, degree)
        seconds, peer = timed(shifted_at_its_best, points, degree)
        size = f"{len(points):,} × {points.shape[1]:,} | {degree}"
        bounds = f"{lower:.4g} | {upper:.4g} | {peer:.4g}"
        ratio = (solving + checking) / seconds
        costs = f"{solving:.1f} | {checking:.1f} | {comparing:.1f} | {peak:.2f} | {ratio:.1f}"
        print(f"| {name} | {size} | {bounds} | {costs} |", flush=True)
        is_quick = part == "largest" or solving + checking + comparing <= MOST_SECONDS
        is_met &= upper <= peer * (1 + TIE) and is_quick and peak <= MOST_GIGABYTES
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--parts", nargs="+", choices=["dense", *SIZES], default=["dense", "spectral"]
    )
    parser.add_argument("--dimension", type=int, default=30, help="beside SCS")
    parser.add_argument("--large", type=int, default=60, help="the dimension of the memory test")
    parser.add_argument("--samples", type=int, default=5)
    arguments = parser.parse_args()
    apart(gaussian(2), DEGREE)  # starts the server while this process is small
    with threadpool_limits(1):
        results = [
            dense(arguments.dimension, arguments.large, arguments.samples)
            if part == "dense"
            else spectral(part)
            for part in arguments.parts
        ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
