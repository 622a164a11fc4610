"""How many planted outliers the scores rank first, by recipe and by the outliers' share.

Of 3,000 Gaussian rows in 16 dimensions, a share moves to 1 + 0.3·N(0, I). For correlated data, all
rows then pass through a random linear map. Each entry is the median over the samples, with the
number of them whose message says that the scores show nothing. Exits 1 if whitening misses most of
the outliers and does not say so.
"""

import argparse
import sys
from statistics import median
from typing import Any

import numpy as np

from harness import certify

COUNT, DIMENSION, TRUSTED = 3000, 16, 500
SHARES = (0.01, 0.02, 0.05, 0.07, 0.1, 0.15, 0.2)
NOTHING = "the scores show nothing"


def recipes(share: float, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    points, planted = rng.standard_normal((COUNT, DIMENSION)), round(share * COUNT)
    points[:planted] = 1 + 0.3 * points[:planted]
    mixing = rng.standard_normal((DIMENSION, DIMENSION))
    correlated, trusted = points @ mixing, rng.standard_normal((TRUSTED, DIMENSION)) @ mixing
    whitening = certify(trusted, 2, whiten=True, verify=False).whitening
    return {
        "`whiten`, any covariance": certify(correlated, whiten=True, verify=False),
        "`centered`, round data": certify(points, centered=True, verify=False),
        "`centered`, correlated data": certify(correlated, centered=True, verify=False),
        "`centered`, after whitening by 500 clean rows": certify(
            correlated @ whitening.T, centered=True, verify=False
        ),
    }


def recall(scores: Any, share: float) -> float:
    planted = round(share * COUNT)
    return float(np.mean(np.argsort(scores)[-planted:] < planted))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=20)
    samples = parser.parse_args().samples
    entries: dict[str, list[str]] = {}
    silent: dict[str, int] = {}
    for share in SHARES:
        runs = [recipes(share, seed) for seed in range(samples)]
        for name in runs[0]:
            outcomes = [(recall(run[name].scores, share), run[name].message) for run in runs]
            said = sum(NOTHING in message for _, message in outcomes)
            middle = median(found for found, _ in outcomes)
            entries.setdefault(name, []).append(f"{middle:.0%}" + (f" ({said})" if said else ""))
            misses = sum(found < 0.5 and not message for found, message in outcomes)
            silent[name] = silent.get(name, 0) + misses
    print("| recipe |", " | ".join(f"{share:.0%}" for share in SHARES), "| silent misses |")
    print("|---" * (len(SHARES) + 2) + "|")
    for name, row in entries.items():
        print(f"| {name} |", " | ".join(row), f"| {silent[name]} |")
    return int(next(iter(silent.values())) > 0)


if __name__ == "__main__":
    sys.exit(main())
