"""From the trials at one sample size to a mean risk, its interval, and any reason to doubt it.

The label noise is averaged exactly, so only the test points are random. A fitted polynomial makes
most of its squared loss in tails that no plain sample reaches. Under independent coordinates, up
to degree 64, half the test points of an unbounded regressor are therefore drawn where the basis
is large, and reweighted.

Risks are skewed to the right, so the interval is Student's with its upper end raised, also for
skewness that few trials hide. Where most trials find the best predictor exactly, it allows for
failures that no trial showed.
"""

import inspect
from dataclasses import dataclass, replace
from functools import partial
from math import inf, sqrt
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from harness.learning.base import BaseLearner
from harness.learning.intervals import SURE_Z, Estimate, mean_risk, share
from harness.learning.problem import LearningProblem, NotFinite
from harness.learning.references.predicted import References
from harness.learning.trials import Trials
from harness.measures import has_density
from harness.numerics.status import Status

# The share of all the excess loss past which one trial, or one test point, voids the interval.
_LARGEST_TRIAL, _LARGEST_POINT = 0.5, 0.05
# With fewer test points than this in all, one of them has that share by chance.
_LEAST_TESTED = 2000
# A failure that no trial showed is taken to err on the mass of this many samples: by experiment.
_FAILURE_POINTS = 10
# -log(0.025): errors on less than this over N of the mass can escape all N test points.
_UNSEEN_POINTS = 3.7
_ROUNDING = 1e-12
# The skewness that an interval allows for, by how fast the predictions grow: bounded, linearly or
# faster. Found by experiment, to cover 93% in scripts/benchmark_coverage.py.
_HIDDEN_SKEWNESS = (1, 2, 4)
# Linear least squares covers 93% from this many more samples than features: by experiment.
_SPARE_SAMPLES = 5
_FALSE_ALARM = 1e-4
_VARIANCE_ROUNDING = 1e-9


@dataclass(frozen=True)
class Point:
    """A learning curve at one sample size."""

    trials: Trials
    status: Status = Status.OK
    message: str = ""
    risk: Estimate | None = None
    accepted: Estimate | None = None
    power: Estimate | None = None
    guarantee: float | None = None

    @property
    def samples(self) -> int:
        return self.trials.samples

    def noting(self, note: str) -> "Point":
        return replace(self, message="; ".join(filter(None, [self.message, note])))


def check_defined(references: References, learner: BaseLearner) -> None:
    """A sample always has a finite mean loss, even where the squared risk is infinite."""
    if learner.is_classifier:
        return
    curve = references.curve
    if curve and curve.statuses[0] == Status.UNDEFINED:
        raise NotFinite(f"the squared risk is infinite: {curve.messages[0]}")
    limit = references.problem.law_of_x.moment_limit
    growth = learner.growth
    if growth and 2 * growth >= limit:
        what = "a polynomial of degree" if learner.has_degree else "growth of order"
        advice = "lower the degree, or use" if learner.has_degree else "use learner=forest or"
        raise NotFinite(
            f"{what} {growth} has an infinite squared risk here, as the moments end at order "
            f"{limit:.4g}; {advice} learner=truncated"
        )


def summarise(references: References, learner: BaseLearner, trials: Trials) -> Point:
    return _point(references, learner, trials).noting(references.problem.describe_copies())


@np.errstate(over="ignore", invalid="ignore")
def _point(references: References, learner: BaseLearner, trials: Trials) -> Point:
    count, detections = len(trials.each), trials.known("detected")
    point = Point(
        trials,
        accepted=share(len(trials.risks), count) if learner.may_reject else None,
        power=share(sum(detections), count) if detections else None,
        guarantee=_guarantee(references, learner, trials.samples),
    )
    if not np.all(np.isfinite(np.square(trials.risks))):
        message = "the losses are too large for floating point"
        return replace(point, status=Status.UNDEFINED, message=message)
    if _is_at_interpolation(references.problem, learner, trials.samples):
        message = (
            "the squared risk is infinite: with as many noisy samples as features, or one more, "
            "least squares is too often nearly singular"
        )
        return replace(point, status=Status.UNDEFINED, message=message)
    if not trials.risks:
        last = trials.each[-1].rejection
        return replace(point, message=f"no trial returned a predictor; in the last, {last}")
    risk = mean_risk_of(references, learner, trials.test_samples, trials.risks, trials.samples)
    reason = _why_no_interval(references.problem, learner, trials)
    if reason:
        return replace(point, risk=replace(risk, high=None), message=reason)
    return replace(point, risk=risk, message=_caveat(references, learner, trials, risk))


def _features(problem: LearningProblem, learner: BaseLearner) -> int | None:
    """Their number, if the learner is plain least squares on points that are drawn."""
    return learner.fitted_features(problem.dimension) if problem.rows is None else None


def _is_at_interpolation(problem: LearningProblem, learner: BaseLearner, samples: int) -> bool:
    """With p features and a density, the design's least singular value s has the density s^(n-p)
    near 0, so E 1/s² is infinite for n = p and n = p + 1.
    """
    features = _features(problem, learner)
    if features is None or not problem.noise or not 1 < features <= samples <= features + 1:
        return False
    return has_density(problem.law_of_x)


def mean_risk_of(
    references: References, learner: BaseLearner, tested: int, risks: ArrayLike, samples: int
) -> Estimate:
    """The interval of `mean_risk`, widened for the errors that a classifier's trials can miss."""
    problem, least, values = references.problem, references.least_risk, np.asarray(risks)
    rows = inf if problem.rows is None else len(problem.rows)
    most = 1.0 if problem.is_classifier else inf
    growth = 0 if problem.is_classifier else min(learner.growth or 0, 2)
    risk = mean_risk(values, least, most, tested / (rows - tested), _HIDDEN_SKEWNESS[growth])
    if risk.low is None or risk.high is None or not problem.is_classifier:
        return risk
    unseen = _UNSEEN_POINTS * problem.redundancy / min(tested * values.size, rows)
    high = max(risk.high, risk.value + unseen)
    failures = values[values > least + _ROUNDING] - least
    if failures.size <= values.size / 2:
        # Most trials found the best predictor exactly, so the mean is that of rare failures.
        unshown = min(_FAILURE_POINTS * problem.redundancy / samples, 0.5 - least)
        size = max(fmean(failures.tolist() or [0]), unshown)
        high = max(high, least + (share(failures.size, values.size).high or 0) * size)
    return replace(risk, low=min(risk.low, max(risk.value - unseen, least)), high=min(high, most))


def _why_no_interval(problem: LearningProblem, learner: BaseLearner, trials: Trials) -> str:
    if len(trials.risks) < 2:
        return "one predictor gives no interval; raise trials"
    features = _features(problem, learner) or 1
    enough = features + _SPARE_SAMPLES if learner.growth == 1 else 2 * features + 4
    if features > 1 and trials.samples < enough and max(trials.risks) > _ROUNDING:
        return (
            f"with {trials.samples:,} samples for {features:,} features, rare fits have a huge "
            "loss, so the true mean may be far higher or infinite, and there is no interval"
        )
    return ""


def _caveat(references: References, learner: BaseLearner, trials: Trials, risk: Estimate) -> str:
    """Why the interval is not to be trusted: a squared loss may lie in events too rare to see."""
    if learner.is_classifier or risk.high is None:
        return ""
    count, least, growth = len(trials.risks), references.least_risk, learner.growth
    floor, error = references.floor or (0.0, 0.0)
    features = _features(references.problem, learner)
    if features and risk.high < (floor - error) * (1 - _ROUNDING) - _ROUNDING:
        return "the interval lies under the floor, so the true mean lies above it"
    unseen = 0.0 if features else _unseen_variance(references, trials)
    if unseen > risk.high - risk.value:
        return (
            f"the test points miss tails that hold {unseen:.2g} of the target's variance, so the "
            "true mean may lie above the interval; raise test_samples"
        )
    total = count * (risk.value - least)
    if total <= _ROUNDING * count:
        return ""
    limit = references.problem.law_of_x.moment_limit
    if limit < inf and growth is None:
        return (
            f"the moments end at order {limit:.4g}, so the true mean is infinite if the "
            f"predictions grow like |x|^{limit / 2:.4g}"
        )
    if growth and 4 * growth >= limit:
        return "the loss has no finite variance, so the true mean may lie above the interval"
    if limit < inf and not (references.problem.is_binary or references.constant_risk):
        return (
            f"the moments end at order {limit:.4g} and the target's variance is not known, so the "
            "true mean may lie above the interval"
        )
    advice = "of the excess loss, so the true mean may lie above the interval"
    if count > 4 and max(trials.risks) - least > _LARGEST_TRIAL * total:
        return f"one trial has most {advice}"
    tested = trials.test_samples / references.problem.redundancy
    point = (max(trials.known("largest_loss")) - least) / tested / total
    if point > _LARGEST_POINT and tested * count > _LEAST_TESTED:
        return f"one test point has {min(point, 1):.0%} {advice}"
    return ""


def _unseen_variance(references: References, trials: Trials) -> float:
    """By how much the test points fall short of Var f, if that is beyond their own noise."""
    problem, variance = references.problem, references.least_variance
    seen = [each for some in trials.known("variances_seen") for each in some]
    if problem.is_binary or problem.rows is not None or len(seen) < 2:
        return 0.0
    noise = stdtrit(len(seen) - 1, 1 - _FALSE_ALARM) * np.std(seen, ddof=1) / sqrt(len(seen))
    shortfall = variance - fmean(seen)
    return shortfall if shortfall > noise + _VARIANCE_ROUNDING * variance else 0.0


def _guarantee(references: References, learner: BaseLearner, samples: int) -> float | None:
    """From the upper ends of what is estimated, and at most 1, as any 0-1 risk is."""
    opt = references.smoothed_baseline
    if opt is None or not references.has_curve:
        return None
    highest = opt.value + SURE_Z * (opt.standard_error or 0)
    independent = max(int(samples / references.problem.redundancy), 1)
    bound_with = partial(learner.guarantee, independent, references.problem.dimension, highest)
    bound = bound_with(0.0)
    if bound is None or bound >= 1:  # no residual is worth computing
        return bound and 1.0
    bounds = []
    residual = references.smoothed_residual
    if residual:
        bounds.append(bound_with(residual.value + residual.error))
    takes_l1 = "l1_error" in inspect.signature(learner.guarantee).parameters
    errors = references.errors_of_l1_fit if takes_l1 else None
    if errors:
        bounds.append(bound_with(errors[1], l1_error=errors[0]))  # type: ignore[call-arg]
    return min([1.0, *filter(None, bounds)]) if any(bounds) else None
