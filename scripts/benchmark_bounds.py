"""What bounds add to a cell of task=residual, beside the residual itself, in CPU time.

python scripts/benchmark_bounds.py [--degree 128]
"""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

from harness import functions, measures, residual_curve, theory

BUDGET = 0.2
"""Seconds, at degree 128."""
MEASURES = [
    measures.Gaussian(),
    measures.Uniform(),
    measures.Freud(),
    measures.Laplace(),
    measures.Gamma(),
    measures.Poisson(),
    measures.Quasianalytic(),
    measures.Contaminated(),
    measures.Density("exp(-x**4)"),
    measures.Empirical(measures.Gaussian().sample(20_000, 0)),
]
FUNCTIONS = [
    functions.Cos(),
    functions.Sinc(),
    functions.Sigmoid(),
    functions.GELU(),
    functions.ReLU(),
    functions.Sign(),
    functions.SmoothedSign(),
    functions.SmoothedInterval(),
]


def seconds(measure: measures.Measure, function: functions.Function, degree: int) -> list[float]:
    """Of the residuals in doubles, and of all that a cell then computes for its bounds."""
    start = time.process_time()
    curve = residual_curve(measure, function, degree, "double")
    middle = time.process_time()
    bounds = theory.bound_curve(measure, function, degree)
    bounds.paper_degree_needed(1e-3)
    bounds.violations(curve)
    for k in range(degree + 1):
        _ = bounds.text(k), bounds.paper_text(k), bounds.messages[k]
    return [middle - start, time.process_time() - middle]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--degree", type=int, default=128)
    degree = parser.parse_args().degree
    times = np.array(
        [
            [np.median([seconds(m, f, degree) for _ in range(3)], axis=0) for f in FUNCTIONS]
            for m in MEASURES
        ]
    )
    residuals, added = times[:, :, 0], times[:, :, 1]
    print(" " * 14, *(f"{type(function).__name__:>9}" for function in FUNCTIONS))
    for measure, row in zip(MEASURES, added, strict=True):
        widths = (max(len(type(function).__name__), 9) for function in FUNCTIONS)
        cells = (f"{each:{width}.3f}" for each, width in zip(row, widths, strict=True))
        print(f"{type(measure).__name__:14}", *cells)
    print(
        f"Bounds add {np.median(added):.3f} s at the median and {added.max():.3f} s at most, of "
        f"{BUDGET} s allowed: {np.median(added / residuals):.0f} times a curve in doubles."
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
