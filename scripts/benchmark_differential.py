"""Random problems of every task and norm against brute force, and random files against their table.

    python scripts/benchmark_differential.py [--cases 2000] [--first 0] [--workers 2]
    python scripts/benchmark_differential.py --seeds 17 4242

A case depends only on its seed, and prints as a call that works after `from harness import *`. It
is wrong only outside both the product's stated error and brute force's own. The tables say how
many cases were judged to a relative 1e-6 and 1e-9. It exits 1 if any is wrong or crashes.
"""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from differential.cases import FAMILIES, ROUND, Outcome, run_case
from differential.summary import summary

ENVIRONMENT = {
    "CARLEMAN_STRICT": "1",  # a shortcut that fails the product's own check raises
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def run(seeds: Sequence[int], workers: int, timeout: float) -> Iterator[Outcome]:
    one = partial(run_case, timeout=timeout)
    if workers == 1:
        yield from map(one, seeds)
        return
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        yield from pool.map(one, seeds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, nargs="+", help="these, in place of a range")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, help="only their seeds")
    parser.add_argument("--workers", type=int, default=1, help="processes, of one thread each")
    parser.add_argument("--timeout", type=float, default=30, help="CPU seconds until it is slow")
    parser.add_argument("--verbose", action="store_true", help="print the right cases too")
    options = parser.parse_args()
    os.environ.update(ENVIRONMENT)

    seeds = options.seeds or range(options.first, options.first + options.cases)
    seeds = [seed for seed in seeds if ROUND[seed % len(ROUND)] in (options.families or FAMILIES)]
    outcomes = []
    for outcome in run(seeds, options.workers, options.timeout):
        outcomes.append(outcome)
        if options.verbose or outcome.verdict != "right":
            print(outcome, flush=True)
    print(*summary(outcomes), sep="\n")
    return int(any(outcome.verdict in ("wrong", "crashed") for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
