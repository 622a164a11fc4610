"""The maximum norm beside Sollya, and L¹ and sandwiches alone: CPU time on one thread.

Run `python scripts/benchmark_norms.py`, with Debian's `sollya` installed. It takes about a minute,
and exits 1 if a row is not `ok` or differs from Sollya's by more than its default quality, 1e-5.
"""

import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from math import ceil, inf

from threadpoolctl import threadpool_limits

from harness import measures
from harness.approximation import best_polynomial, sandwich
from harness.approximation.fits import Result

PATIENCE_SECONDS = 15
PRECISIONS = (256, 165, 128, 96, 64)
"""Sollya is timed at the fastest of these that gets the answer right. Its default is 165."""

BESIDE_SOLLYA = [
    ("gelu", "x*erfc(-x/sqrt(2))/2", -8, 8, 31),
    ("sigmoid", "1/(1+exp(-x))", -16, 16, 63),
    ("1/sqrt(x)", "1/sqrt(x)", 0.125, 16, 31),
    ("tanh", "tanh(x)", -4, 4, 47),
    ("exp", "exp(x)", -1, 1, 31),
    ("abs", "abs(x)", -1, 1, 200),
]
ALONE = [
    (measures.Gaussian(), "sign"),
    (measures.Gaussian(), "gelu"),
    (measures.Laplace(), "relu"),
    (measures.Uniform(), "sign"),
]


def ours(solve: Callable[[], Result], repeats: int) -> tuple[Result, float]:
    """The least time, bracket and polynomial included. Nothing is kept between calls."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = solve()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def in_sollya(script: str, patience: float) -> tuple[str, float]:
    """Its last word, and its CPU time; no word if that would exceed `patience`."""
    limit = partial(resource.setrlimit, resource.RLIMIT_CPU, (ceil(patience), ceil(patience)))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run = subprocess.run(["sollya"], input=script, capture_output=True, text=True, preexec_fn=limit)
    words = run.stdout.split() if run.returncode >= 0 else []
    return "".join(words[-1:]), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def sollya(formula: str, low: float, high: float, degree: int, value: float) -> tuple[bool, float]:
    """Whether it agrees, and the time of `remez` and `dirtyinfnorm`, less that of starting."""
    start, best, has_answered = in_sollya("quit;", 5)[1], inf, False
    for bits in PRECISIONS[value > 1e-30 :]:
        word, seconds = in_sollya(
            f"verbosity=0!; prec={bits}!; f={formula}; d=[{low};{high}];"
            f"p=remez(f,{degree},d); dirtyinfnorm(p-f,d); quit;",
            min(best, PATIENCE_SECONDS),
        )
        has_answered |= bool(word)
        if not (word[:1].isdigit() and abs(float(word) / value - 1) < 1e-5):
            break
        best = min(best, seconds - start)
    return best < inf or not has_answered, best


def main() -> int:
    if not shutil.which("sollya"):
        sys.exit("this needs Sollya: apt-get install sollya")
    is_right = True
    print("| f | interval | degree | least maximum | error | ours, s | Sollya, s | ratio |")
    print("|---" * 8 + "|")
    for name, formula, low, high, degree in BESIDE_SOLLYA:
        measure = measures.Uniform(low=low, high=high)
        fit, seconds = ours(partial(best_polynomial, measure, name, degree, norm="max"), 5)
        agrees, theirs = sollya(formula, low, high, degree, float(fit.text))
        is_right &= agrees and fit.status == "ok"
        peer = (
            f"{theirs:.2f} | {theirs / seconds:.0f}"
            if theirs < inf
            else f"over {PATIENCE_SECONDS} | "
        )
        print(
            f"| `{name}` | [{low}, {high}] | {degree} | {float(fit.text):.3e} | {fit.error:.0e} "
            f"| {seconds:.3f} | {peer} |",
            flush=True,
        )
    print(
        "\n| measure | f | L¹ at degree 32 | error | s | sandwich | error | s |\n"
        + "|---" * 8
        + "|"
    )
    for law, name in ALONE:
        cells = []
        for solve in (partial(best_polynomial, norm="l1"), sandwich):
            result, seconds = ours(partial(solve, law, name, 32), 2)
            is_right &= result.status == "ok"
            cells.append(f"{float(result.text):.3e} | {result.error:.0e} | {seconds:.2f}")
        print(f"| `{type(law).__name__.lower()}` | `{name}` | {' | '.join(cells)} |", flush=True)
    return 0 if is_right else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
