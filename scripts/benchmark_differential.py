"""Random residuals against mpmath, and random files against the table that was saved in them.

    python scripts/benchmark_differential.py [--cases 2000] [--first 0] [--cache answers.json]

A case depends only on its number. One in five is a file. It exits 1 if any is wrong or crashes.
"""

import argparse
import json
import sys
import time
from collections import Counter
from pathlib import Path

import mpmath as mp
from differential import files, oracle, residuals
from threadpoolctl import threadpool_limits

SLOW_SECONDS = 10


def run(seed: int, answers: dict[str, list[str]]) -> tuple[str, str, float]:
    """The verdict, a description, and the product's CPU time."""
    case = None if seed % 5 == 4 else residuals.Case.draw(seed)
    start = time.process_time()
    try:
        if case is None:
            return *files.check(seed), time.process_time() - start
        curve = residuals.solve(case)
    except Exception as error:
        return "crashed", f"{case or 'a file'}: {error!r}", time.process_time() - start
    seconds, key = time.process_time() - start, str(case)
    with mp.workdps(oracle.DIGITS):
        answers[key] = answers.get(key) or case.truth(1)
        verdict, detail = residuals.judge(curve, answers[key])
        if verdict == "wrong":  # mpmath's first rule is the coarsest that is usually right
            answers[key] = case.truth(4)
            verdict, detail = residuals.judge(curve, answers[key])
    return verdict, f"{key}: {detail}", seconds


def main(arguments: list[str] | None = None) -> Counter[str]:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--cache", type=Path, help="a file that keeps mpmath's answers")
    options = parser.parse_args(arguments)
    cache = options.cache
    answers = json.loads(cache.read_text()) if cache and cache.exists() else {}
    counts = Counter(dict.fromkeys(["right", "unresolved", "wrong", "crashed", "slow"], 0))
    times = []
    try:
        with threadpool_limits(1):
            for seed in range(options.first, options.first + options.cases):
                verdict, description, seconds = run(seed, answers)
                counts.update([verdict] + ["slow"] * (seconds > SLOW_SECONDS))
                times.append(seconds)
                if verdict != "right" or seconds > SLOW_SECONDS / 4:
                    print(f"{seed} {verdict} in {seconds:.1f} s: {description}", flush=True)
    finally:
        if cache:
            cache.write_text(json.dumps(answers))
    print(", ".join(f"{count} {name}" for name, count in counts.items()))
    print(f"median {sorted(times)[len(times) // 2]:.3f} s, longest {max(times):.1f} s")
    return counts


if __name__ == "__main__":
    found = main()
    sys.exit(bool(found["wrong"] or found["crashed"]))
