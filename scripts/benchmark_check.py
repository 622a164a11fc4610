"""What the check of each answer costs: curves' CPU time, beside a version that has no check.

    python scripts/benchmark_check.py PYTHON

PYTHON is the interpreter of an environment that holds the other version. The two take turns, and
the least time of each counts.
"""

import subprocess
import sys
import time
from math import pi

from threadpoolctl import threadpool_limits

from harness import functions, measures, residual_curve

ROUNDS, SECONDS_A_ROUND = 9, 0.3
HALFSPACE = functions.Sign(direction="diagonal")
ISHIGAMI = "sin(x1) + 7*sin(x2)**2 + 0.1*x3**4*sin(x1)"
CASES = [
    (measures.Laplace(), "relu", 128),
    (measures.Gaussian(), "cos", 128),
    (measures.Gaussian(), "x*tanh(x)", 32),
    (measures.Gaussian(dim=10), HALFSPACE, 16),
    (measures.Gaussian(dim=3), "x1**2+x2**2+x3**2<1", 2),
    (measures.Uniform(dim=3, scale=pi), ISHIGAMI, 12),
    (measures.Gaussian(dim=100), functions.Intersection(k=8, direction="random"), 12),
    (measures.Laplace(dim=50), HALFSPACE, 16),
    (measures.Rademacher(dim=1001), HALFSPACE, 15),
    (measures.Elliptical(dim=50), HALFSPACE, 15),
    (measures.Gaussian(dim=2), "tanh(x1*x2/4)", 4),
    (measures.Uniform(dim=2), "abs(x1-x2*x2)", 4),
    (measures.Gaussian(dim=5), "max(x1,x2,x3,x4,x5)", 2),
]


def least_time(index: int) -> float:
    times: list[float] = []
    while sum(times) < SECONDS_A_ROUND:
        start = time.process_time()
        residual_curve(*CASES[index])
        times.append(time.process_time() - start)
    return min(times)


def compare(python: str) -> None:
    pipe = subprocess.PIPE
    with subprocess.Popen([python, __file__], stdin=pipe, stdout=pipe, text=True) as peer:
        for index, case in enumerate(CASES):
            ours, theirs = [], []
            for _ in range(ROUNDS):
                ours.append(least_time(index))
                print(index, file=peer.stdin, flush=True)
                theirs.append(float(peer.stdout.readline()))
            method = residual_curve(*case).methods[-1]
            ratio = min(ours) / min(theirs)
            print(f"{method:32}{case[0]!r:.30}: {1e3 * min(ours):.1f} ms, {ratio:.2f} times its")


if __name__ == "__main__":
    with threadpool_limits(1):
        if sys.argv[1:]:
            compare(sys.argv[1])
        else:
            for line in sys.stdin:
                print(least_time(int(line)), flush=True)
