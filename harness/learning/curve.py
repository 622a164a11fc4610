"""A learning curve, as one row for each sample size."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import comb, inf, sqrt
from statistics import fmean
from typing import Any

import numpy as np
from scipy.special import stdtrit

from harness.learning.base import Learner
from harness.learning.intervals import Estimate, mean_risk, share
from harness.learning.problem import NotFinite, Problem
from harness.learning.references import References
from harness.learning.trials import Trials, has_wild_tails, run_trials

Row = dict[str, Any]

# The share of all the excess loss past which one trial, or one test point, voids the interval.
_LARGEST_TRIAL, _LARGEST_POINT = 0.5, 0.05
# A failure that no trial showed is taken to err on the mass of this many samples: by experiment.
_FAILURE_POINTS = 10


def learning_curve(
    references: References,
    learner: Learner,
    sizes: Sequence[int],
    trials: int,
    test_samples: int,
    epsilon: float,
) -> list[Row]:
    try:
        _check_defined(references, learner)
        with np.errstate(over="ignore", invalid="ignore"):  # such a row says so itself
            results = run_trials(references.problem, learner, sizes, trials, test_samples)
            rows = [summarise(references, learner, result, trials) for result in results]
    except NotFinite as reason:
        return [{"samples": size, "status": "undefined", "message": str(reason)} for size in sizes]
    within = (
        row["samples"]
        for row in rows
        if (row["excess"] or 0) <= epsilon and row["risk"] is not None
    )
    needed = None if references.baseline is None else next(within, None)
    reached = None if references.baseline is None else needed is not None
    return [row | {"samples_needed": needed, "epsilon_reached": reached} for row in rows]


def _check_defined(references: References, learner: Learner) -> None:
    """A sample always has a finite mean loss, even where the squared risk is infinite."""
    if learner.is_classifier:
        return
    if (curve := references.curve) and curve.statuses[0] == "undefined":
        raise NotFinite(f"the squared risk is infinite: {curve.messages[0]}")
    limit = references.problem.source.moment_limit
    if not learner.is_bounded and 2 * learner.degree >= limit:
        raise NotFinite(
            f"a polynomial of degree {learner.degree} has an infinite squared risk here, as the "
            f"moments end at order {limit:.4g}; lower the degree, or use learner=truncated"
        )


def _features(problem: Problem, learner: Learner) -> int | None:
    """Their number, if the learner is plain least squares on points that are drawn."""
    if not has_wild_tails(problem, learner):
        return None
    return comb(problem.dimension + learner.degree, learner.degree)


def _is_at_interpolation(problem: Problem, learner: Learner, samples: int) -> bool:
    """With p features and a density, the design's least singular value s has the density s^(n-p)
    near 0, so E 1/s² is infinite for n = p and n = p + 1.
    """
    features = _features(problem, learner)
    if features is None or not problem.noise or not 1 < features <= samples <= features + 1:
        return False
    return problem.source.is_product and problem.source.has_density


def summarise(references: References, learner: Learner, result: Trials, trials: int) -> Row:
    row: Row = {"samples": result.samples, "status": "ok", "message": ""}
    if not np.all(np.isfinite(np.square(result.risks))):
        row |= {"status": "undefined", "message": "the losses are too large for floating point"}
        result = replace(result, risks=[])
    elif _is_at_interpolation(references.problem, learner, result.samples):
        message = (
            "the squared risk is infinite: with as many noisy samples as features, or one more, "
            "least squares is too often nearly singular"
        )
        row |= {"status": "undefined", "message": message}
        result = replace(result, risks=[])
    elif not result.risks:
        row["message"] = f"no trial returned a predictor; in the last, {result.rejection}"
    risk = _risk(references, result) if result.risks else None
    if risk:
        row["message"] = _caveat(references, learner, result, risk)
    baseline, smoothed = references.baseline, references.smoothed_baseline
    row |= _with_interval("risk", risk) | {
        "risk_se": risk and risk.standard_error,
        "risk_trials": len(result.risks),
        **_mean_logarithm([] if learner.is_classifier else result.risks),
        "baseline": baseline and baseline.value,
        "baseline_se": baseline and baseline.standard_error,
        "smoothed_baseline": smoothed and smoothed.value,
        "smoothed_baseline_se": smoothed and smoothed.standard_error,
        "excess": risk and baseline and risk.value - baseline.value,
        "samples_needed": None,
        "epsilon_reached": None,
    }
    row |= _with_interval(
        "accepted", share(len(result.risks), trials) if learner.may_reject else None
    )
    row |= _with_interval(
        "power", share(sum(result.detections), trials) if result.detections else None
    )
    floor, floor_error = references.floor or (None, None)
    return row | {
        "floor": floor,
        "floor_error": floor_error,
        "guarantee": _guarantee(references, learner, result.samples),
        "duality_gap": max(result.gaps, default=None),
        "loss": "0-1" if learner.is_classifier else "squared",
    }


def _mean_logarithm(risks: Sequence[float]) -> Row:
    if len(risks) < 2 or min(risks) <= 0:
        return {"mean_log_risk": None, "mean_log_risk_se": None}
    logs = np.log(risks)
    error = float(logs.std(ddof=1)) / sqrt(logs.size)
    return {"mean_log_risk": float(logs.mean()), "mean_log_risk_se": error}


def _with_interval(name: str, estimate: Estimate | None) -> Row:
    return {
        name: estimate and estimate.value,
        f"{name}_low": estimate and estimate.low,
        f"{name}_high": estimate and estimate.high,
    }


def _risk(references: References, result: Trials) -> Estimate:
    problem, tested = references.problem, result.test_samples
    shared = 0.0 if problem.rows is None else tested / (len(problem.rows) - tested)
    most = 1.0 if problem.is_classifier else inf
    risk = mean_risk(np.array(result.risks), references.least_risk, most, shared)
    if risk.low is None or risk.high is None or not problem.is_classifier:
        return risk
    # Errors on less than 3.7/N of the mass can escape all N test points.
    unseen = 3.7 / min(
        tested * len(result.risks), inf if problem.rows is None else len(problem.rows)
    )
    least, count = references.least_risk, len(result.risks)
    high = max(risk.high, risk.value + unseen)
    failures = [value - least for value in result.risks if value > least + 1e-12]
    if len(failures) <= count / 2:
        # Most trials found the best predictor exactly, so the mean is that of rare failures.
        size = max(fmean(failures or [0]), min(_FAILURE_POINTS / result.samples, 0.5 - least))
        high = max(high, least + (share(len(failures), count).high or 0) * size)
    return replace(risk, low=min(risk.low, max(risk.value - unseen, least)), high=min(high, most))


def _caveat(references: References, learner: Learner, result: Trials, risk: Estimate) -> str:
    """Why the interval is not to be trusted: a squared loss may lie in events too rare to see."""
    count = len(result.risks)
    if risk.high is None:
        return "one predictor gives no interval; raise trials"
    if learner.is_classifier:
        return ""
    floor, error = references.floor or (0.0, 0.0)
    features = _features(references.problem, learner)
    if features and risk.high < (floor - error) * (1 - 1e-12) - 1e-12:
        return "the interval lies under the floor, so the true mean lies above it"
    if not features and (unseen := _unseen_variance(references, result)) > risk.high - risk.value:
        return (
            f"the test points miss tails that hold {unseen:.2g} of the target's variance, so the "
            "true mean may lie above the interval; raise test_samples"
        )
    if (total := count * (risk.value - references.least_risk)) <= 1e-12 * count:
        return ""
    if not learner.is_bounded and 4 * learner.degree >= references.problem.source.moment_limit:
        return "the loss has no finite variance, so the true mean may lie above the interval"
    if features and features > 1 and result.samples < 2 * features + 4:
        return (
            f"with {result.samples:,} samples for {features:,} features, rare fits have a huge "
            "loss, so the true mean may be infinite or lie above the interval"
        )
    advice = "of the excess loss, so the true mean may lie above the interval"
    if count > 4 and max(result.risks) - references.least_risk > _LARGEST_TRIAL * total:
        return f"one trial has most {advice}"
    point = (result.largest_loss - references.least_risk) / result.test_samples / total
    if point > _LARGEST_POINT and result.test_samples * count > 2000:
        return f"one test point has {min(point, 1):.0%} {advice}"
    return ""


def _unseen_variance(references: References, result: Trials) -> float:
    """By how much the test points fall short of Var f, if that is beyond their own noise."""
    problem, seen, variance = references.problem, result.variances_seen, references.least_variance
    if problem.is_binary or problem.rows is not None or len(seen) < 2:
        return 0.0
    noise = stdtrit(len(seen) - 1, 1 - 1e-4) * np.std(seen, ddof=1) / sqrt(len(seen))
    shortfall = variance - fmean(seen)
    return shortfall if shortfall > noise + 1e-9 * variance else 0.0


def _guarantee(references: References, learner: Learner, samples: int) -> float | None:
    """From the upper ends of what is estimated, and at most 1, as any 0-1 risk is."""
    if (opt := references.smoothed_baseline) is None or not references.has_curve:
        return None
    highest = opt.value + 3.3 * (opt.standard_error or 0)
    bound_with = partial(learner.guarantee, samples, references.problem.dimension, highest)
    bound = bound_with(0.0)
    if bound is not None and bound < 1:  # only now is the residual worth computing
        residual = references.smoothed_residual
        bound = bound_with(residual.value + residual.error) if residual else None
    return bound and min(bound, 1.0)
