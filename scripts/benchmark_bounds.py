"""What bounds add to a cell of task=residual, in CPU time, and beside another version.

python scripts/benchmark_bounds.py [--degree 128] [--peer PYTHON]

PYTHON is the interpreter of an environment that holds the other version. The two take turns, one
measure at a time. Each pair is timed on a measure that the process has not seen, and then again,
as the later cells of a sweep are.
"""

import argparse
import json
import subprocess
import sys
import time
from typing import Any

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


def cell(measure: measures.Measure, function: functions.Function, degree: int) -> dict[str, Any]:
    """The time of the residuals in doubles, and twice that of all that bounds then need."""
    start = time.process_time()
    curve = residual_curve(measure, function, degree, "double")
    seconds = [time.process_time() - start]
    for _ in range(2):
        start = time.process_time()
        bounds = theory.bound_curve(measure, function, degree)
        needed = bounds.paper_degree_needed(1e-3)
        bounds.violations(curve)
        for k in range(degree + 1):
            bounds.text(k), bounds.paper_text(k), bounds.messages[k]
        seconds.append(time.process_time() - start)
    logs = [*bounds.log10_bounds, *bounds.log10_paper_bounds, np.log10(needed or np.nan)]
    return {"seconds": seconds, "log10_bounds": logs}


def row(index: int, degree: int) -> list[dict[str, Any]]:
    unseen = (MEASURES[index].model_copy(update={"scale": 1 + 1e-12 * k}) for k in range(1, 9))
    return [cell(measure, f, degree) for measure, f in zip(unseen, FUNCTIONS, strict=True)]


def column(rows: list[list[dict[str, Any]]], name: str) -> Any:
    return np.array([[each[name] for each in own] for own in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--degree", type=int, default=128)
    parser.add_argument("--peer")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    cell(measures.Sech(), functions.SmoothedSign(), 4)
    if options.serve:
        for line in sys.stdin:
            print(json.dumps(row(int(line), options.degree)), flush=True)
        return
    command = [options.peer, __file__, "--serve", f"--degree={options.degree}"]
    ours, theirs = [], []
    pipe = subprocess.PIPE
    peer = options.peer and subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
    for index in range(len(MEASURES)):
        ours.append(row(index, options.degree))
        if peer:
            print(index, file=peer.stdin, flush=True)
            theirs.append(json.loads(peer.stdout.readline()))
    curves, first, again = np.moveaxis(column(ours, "seconds"), 2, 0)
    print(f"{'ms, first/again':16}", *(f"{type(f).__name__[:12]:>12}" for f in FUNCTIONS))
    for measure, *own in zip(MEASURES, first, again, strict=True):
        pairs = (f"{1e3 * a:.0f}/{1e3 * b:.0f}" for a, b in zip(*own, strict=True))
        print(f"{type(measure).__name__:16}", *(f"{pair:>12}" for pair in pairs))
    for name, times in (("On a new measure", first), ("Again", again)):
        print(
            f"{name}, bounds add {np.median(times):.3f} s at the median and {times.max():.3f} s at "
            f"most: {np.median(times / curves):.1f} times a curve in doubles."
        )
    if not peer:
        return
    peer.communicate()
    _, their_first, their_again = np.moveaxis(column(theirs, "seconds"), 2, 0)
    for name, own, other in (
        ("on a new measure", first, their_first),
        ("again", again, their_again),
    ):
        print(
            f"The peer takes {other.sum() / own.sum():.1f} times as long {name} "
            f"({np.median(other / own):.1f} at the median cell)."
        )
    own, other = column(ours, "log10_bounds"), column(theirs, "log10_bounds")
    ratios = 10 ** (own - other)
    worst = np.unravel_index(np.nanargmax(ratios), ratios.shape)
    print(
        f"Our bounds are {np.nanmin(ratios):.3f} to {np.nanmax(ratios):.3f} times its own, the "
        f"most for {MEASURES[worst[0]]!r} and {FUNCTIONS[worst[1]]!r}; "
        f"{np.sum(np.isnan(own) & ~np.isnan(other))} are missing."
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
