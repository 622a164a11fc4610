"""How often the 95% interval of a learning risk covers the true mean.

Run `python scripts/benchmark_coverage.py`; it takes about two minutes. Each interval is made from
trials drawn from a large pool, whose mean stands for the truth unless that has a closed form.
"""

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from harness.functions import Function, Parity, Power, ReLU, Sign
from harness.learning import L1, Learner, LeastSquares, Truncated
from harness.learning.problem import LearningProblem
from harness.learning.references.predicted import References
from harness.learning.summary import mean_risk_of
from harness.learning.trials import Runner
from harness.measures import Gaussian, Laplace, Measure, Rademacher

NOISE, TESTED = 0.1, 2000
# Each with its number of samples, and the trials in its pool.
CASES: list[tuple[Measure, Function, Learner, int, int]] = [
    (Gaussian(dim=3), Sign(), L1(3), 300, 800),
    (Gaussian(), Sign(), L1(1), 100, 1500),
    (Rademacher(dim=6), Parity(k=2), L1(2), 60, 800),
    (Gaussian(dim=5), Power(n=1), LeastSquares(1), 11, 2000),
    (Gaussian(dim=5), Power(n=1), LeastSquares(1), 20, 2000),
    (Gaussian(), ReLU(), LeastSquares(3), 100, 3000),
    (Gaussian(dim=2), ReLU(), LeastSquares(3), 300, 2000),
    (Laplace(), ReLU(), LeastSquares(4), 300, 3000),
    (Laplace(), ReLU(), Truncated(4), 300, 1000),
]


def main() -> None:
    rng = np.random.default_rng(0)
    for measure, function, learner, n, pooled in CASES:
        problem = LearningProblem(measure, function, learner.is_classifier, NOISE)
        references = References(problem, sigma=1.0, degree=learner.degree)
        [pool] = Runner(problem, learner, TESTED).run([n], pooled)
        truth = np.mean(pool.risks)
        if function.polynomial_degree() == 1:
            truth = NOISE**2 * (1 + 1 / n) * (n - 2) / (n - measure.dim - 2)
        print(f"{measure!r}, {function!r}, {learner!r}, {n} samples")
        for trials in (5, 20):
            draws = rng.choice(pool.risks, (2000, trials))
            means = [mean_risk_of(references, learner, TESTED, risks, n) for risks in draws]
            ours = np.mean([mean.low <= truth <= mean.high for mean in means])
            reach = stats.t.ppf(0.975, trials - 1) * stats.sem(draws, axis=1)
            plain = np.mean(np.abs(draws.mean(axis=1) - truth) <= reach)
            print(f"  {trials:2} trials: {ours:.1%}; Student's {plain:.1%}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
