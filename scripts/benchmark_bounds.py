"""What bounds add to a cell of task=residual, in CPU time, beside its curve in doubles.

python scripts/benchmark_bounds.py [--degree 128]

Each pair is timed on a measure that the process has not seen, and then again, as the later cells of
a sweep are.
"""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

from harness import functions, measures, residual_curve, theory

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


def cell(measure: measures.Measure, function: functions.Function, degree: int) -> list[float]:
    """The time of the residuals in doubles, and twice that of all that bounds then need."""
    start = time.process_time()
    curve = residual_curve(measure, function, degree, "double")
    seconds = [time.process_time() - start]
    for _ in range(2):
        start = time.process_time()
        bounds = theory.bound_curve(measure, function, degree)
        bounds.paper_degree_needed(1e-3)
        bounds.violations(curve)
        for k in range(degree + 1):
            bounds.text(k), bounds.paper_text(k), bounds.messages[k]
        seconds.append(time.process_time() - start)
    return seconds


def row(measure: measures.Measure, degree: int) -> list[list[float]]:
    unseen = (measure.model_copy(update={"scale": 1 + 1e-12 * k}) for k in range(1, 9))
    return [cell(each, f, degree) for each, f in zip(unseen, FUNCTIONS, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--degree", type=int, default=128)
    degree = parser.parse_args().degree
    cell(measures.Sech(), functions.SmoothedSign(), 4)
    curves, first, again = np.moveaxis([row(measure, degree) for measure in MEASURES], 2, 0)
    print(f"{'ms, first/again':16}", *(f"{type(f).__name__[:12]:>12}" for f in FUNCTIONS))
    for measure, *times in zip(MEASURES, first, again, strict=True):
        pairs = (f"{1e3 * a:.0f}/{1e3 * b:.0f}" for a, b in zip(*times, strict=True))
        print(f"{type(measure).__name__:16}", *(f"{pair:>12}" for pair in pairs))
    for name, times in (("On a new measure", first), ("Again", again)):
        print(
            f"{name}, bounds add {np.median(times):.3f} s at the median and {times.max():.3f} s at "
            f"most: {np.median(times / curves):.1f} times a curve in doubles."
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
