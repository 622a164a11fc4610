"""How often the 95% interval of a learning risk covers the mean of 2,000 trials.

Run `python scripts/benchmark_coverage.py`; it takes about a minute. Each interval is made from
trials drawn from those 2,000, and Student's plain interval is shown beside it.
"""

from dataclasses import replace

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from harness.functions import Function, Parity, Power, ReLU, Sign
from harness.learning import L1, Learner, LeastSquares, Truncated
from harness.learning.curve import summarise
from harness.learning.problem import Problem
from harness.learning.references import References
from harness.learning.trials import run_trials
from harness.measures import Gaussian, Laplace, Measure, Rademacher

CASES: list[tuple[Measure, Function, Learner, int]] = [
    (Gaussian(dim=3), Sign(), L1(3), 300),
    (Gaussian(), Sign(), L1(1), 100),
    (Rademacher(dim=6), Parity(k=2), L1(2), 60),
    (Gaussian(dim=5), Power(n=1), LeastSquares(1), 20),
    (Gaussian(dim=2), ReLU(), LeastSquares(3), 300),
    (Laplace(), ReLU(), Truncated(4), 300),
    (Laplace(), ReLU(), LeastSquares(4), 300),
]


def main() -> None:
    rng = np.random.default_rng(0)
    for measure, function, learner, samples in CASES:
        problem = Problem(measure, function, learner.is_classifier, noise=0.1)
        references = References(problem, learner.degree, sigma=1.0)
        [pool] = run_trials(problem, learner, [samples], 2000, 3000)
        truth = np.mean(pool.risks)
        names = (type(each).__name__ for each in (measure, function, learner))
        print(*names, f"dim={measure.dim} degree={learner.degree} samples={samples}")
        for trials in (5, 20):
            draws = rng.choice(pool.risks, (2000, trials))
            rows = [
                summarise(references, learner, replace(pool, risks=list(risks)), trials)
                for risks in draws
            ]
            ours = np.mean([row["risk_low"] <= truth <= row["risk_high"] for row in rows])
            reach = stats.t.ppf(0.975, trials - 1) * stats.sem(draws, axis=1)
            plain = np.mean(np.abs(draws.mean(axis=1) - truth) <= reach)
            print(f"  {trials:2} trials: {ours:.1%}; Student's {plain:.1%}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
