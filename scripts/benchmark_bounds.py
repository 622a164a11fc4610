"""What bounds add to a cell of task=residual: CPU time with them, less that without.

python scripts/benchmark_bounds.py [--degree 128]
"""

import argparse
import statistics
import time

from threadpoolctl import threadpool_limits

from harness import functions, measures
from harness.tasks.residual import Residual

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
    measures.Empirical(measures.Gaussian().sample(100_000, 0)),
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


def seconds(cell: Residual) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        list(cell.run())
        times.append(time.process_time() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--degree", type=int, default=128)
    degree = parser.parse_args().degree
    added, ratios = [], []
    print(" " * 14, *(f"{type(function).__name__[-8:]:>8}" for function in FUNCTIONS))
    for measure in MEASURES:
        for function in FUNCTIONS:
            # Doubles, so that the noise in the time of deep precision does not hide the difference.
            keys = {"degree": degree, "precision": "double", "epsilon": 1e-3, "seed": 0}
            without, with_bounds = (
                seconds(Residual(measure=measure, function=function, bounds=bounds, **keys))
                for bounds in (False, True)
            )
            added.append(with_bounds - without)
            ratios.append(with_bounds / without)
        print(
            f"{type(measure).__name__:14}", *(f"{each:8.3f}" for each in added[-len(FUNCTIONS) :])
        )
    print(
        f"Added seconds: median {statistics.median(added):.3f}, most {max(added):.3f}, "
        f"budget {BUDGET}. The median cell in doubles takes {statistics.median(ratios):.1f} "
        "times as long with bounds."
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
