"""Independent trials of a learner on a problem, at each of several sample sizes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from harness.functions import CLWE
from harness.learning.base import Learner, Predictor, Rejected
from harness.learning.classifiers import PolynomialThreshold
from harness.learning.problem import Examples, Problem, signs_of
from harness.learning.regressors import LeastSquares
from harness.learning.tilting import Tilt

_Z_OF_FIVE_PERCENT = 1.6448536269514722


@dataclass
class Trials:
    """What the trials at one sample size gave. Those that rejected the sample have no risk."""

    samples: int
    test_samples: int
    risks: list[float] = field(default_factory=list)
    largest_loss: float = 0.0
    """Of one test point."""
    variances_seen: list[float] = field(default_factory=list)
    """The variance of E[y|x] over each batch of test points."""
    gaps: list[float] = field(default_factory=list)
    """The duality gap of each L1 fit, divided by the number of samples."""
    detections: list[bool] = field(default_factory=list)
    rejection: str = ""


def has_wild_tails(problem: Problem, learner: Learner) -> bool:
    """Whether a polynomial is fitted by plain least squares, and tested on points drawn afresh."""
    return isinstance(learner, LeastSquares) and not learner.is_bounded and problem.rows is None


def run_trials(
    problem: Problem, learner: Learner, sizes: Sequence[int], count: int, test_samples: int
) -> list[Trials]:
    results = [Trials(size, problem.held_out(size, test_samples)) for size in sizes]
    tilt = Tilt.of(problem.source, learner.degree) if has_wild_tails(problem, learner) else None
    for trial in range(count):
        by_test_size = defaultdict(list)
        for result in results:
            if predictor := _train(problem, learner, trial, result):
                by_test_size[result.test_samples].append((result, predictor))
        for size, trained in by_test_size.items():
            totals = np.zeros(len(trained))
            for examples in problem.test(trial, size, tilt):
                seen = [float(examples.means.var(ddof=1))] if len(examples.means) > 1 else []
                for index, (result, predictor) in enumerate(trained):
                    result.variances_seen += seen
                    losses = _losses(predictor, examples, learner.is_classifier)
                    totals[index] += losses.sum()
                    result.largest_loss = max(result.largest_loss, float(losses.max()))
            for (result, _), total in zip(trained, totals, strict=True):
                result.risks.append(float(total) / size)
    return results


def _train(problem: Problem, learner: Learner, trial: int, result: Trials) -> Predictor | None:
    examples = problem.training(trial, result.samples)
    rng = problem.learner_rng(trial, result.samples)
    try:
        predictor = learner.train(examples.points, examples.labels, rng)
    except Rejected as rejection:
        predictor, result.rejection = None, str(rejection)
    if isinstance(predictor, PolynomialThreshold):
        result.gaps.append(predictor.regression.gap / result.samples)
    if isinstance(problem.function, CLWE):
        result.detections.append(_detects_signal(learner, examples, rng))
    return predictor


def _losses(predictor: Predictor, examples: Examples, is_classifier: bool) -> np.ndarray:
    values = predictor(examples.points)
    return examples.losses(signs_of(values) if is_classifier else values, is_classifier)


def _detects_signal(learner: Learner, examples: Examples, rng: np.random.Generator) -> bool:
    """A test at level 5%: does a fit to one half of the sample correlate with the other half?

    Under the null the labels are symmetric and independent of x, so Σ h·y / √Σ(h·y)² is nearly
    standard normal whatever h is. Clipping h keeps a few far points from drowning the rest.
    """
    half = len(examples.labels) // 2
    if not half:
        return False
    try:
        predictor = learner.train(examples.points[:half], examples.labels[:half], rng)
    except Rejected:
        return False
    products = np.clip(predictor(examples.points[half:]), -1, 1) * examples.labels[half:]
    return bool(products.sum() > _Z_OF_FIVE_PERCENT * sqrt(products @ products))
