"""95% intervals: for a mean risk over trials, and for a share of trials."""

from dataclasses import dataclass
from math import cbrt, exp, hypot, inf, sqrt

import numpy as np
from scipy import special

from harness.parameters import Floats

CONFIDENCE = 0.95
Z = 1.959963984540054
SURE_Z = 3.3
"""Standard errors that a sampled value exceeds once in a thousand times."""
SAME_RISK = 1e-9
_LEAST_SKEW = 1e-6
_MOST_ALLOWANCE = 1.25
_MOST_STRETCH = 3


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float | None = 0.0
    low: float | None = None
    high: float | None = None


def is_surely_less(first: Estimate, second: Estimate) -> bool:
    """Beyond both standard errors, and beyond the first's interval if it has one."""
    if first.standard_error is None or second.standard_error is None:
        return False
    reach = SURE_Z * hypot(first.standard_error, second.standard_error)
    return max(first.value + reach, first.high or 0) < second.value - SAME_RISK


def mean_risk(
    risks: Floats, least: float = 0.0, most: float = inf, shared: float = 0.0, hidden: float = 1.0
) -> Estimate:
    """Student's interval, stretched upward, for risks that lie between `least` and `most`.

    Risks are skewed to the right, so a few trials that miss the rare bad one have both a low mean
    and a low spread. The upper end is therefore the highest of three: Student's, Student's for
    log(mean - least), and that of Hall's (1992) correction for the skewness of the trials. Few
    trials seldom show their skewness, so Student's quantile is raised by the first term of its
    Edgeworth expansion: for the skewness `hidden`, and for the logarithm for a skewness of 1.

    `shared` is the ratio of held-out to other rows, where all trials split one file. It adds the
    variance that no further split removes (Nadeau and Bengio, 2003).
    """
    mean, count = float(np.mean(risks)), len(risks)
    if count < 2:
        return Estimate(mean, None)
    spread = float(np.std(risks, ddof=1))
    error = spread * sqrt(1 / count + shared)
    quantile = float(special.stdtrit(count - 1, 0.975))
    allowance = min((2 * quantile**2 + 1) / (6 * sqrt(count)), quantile)
    reach, excess = (quantile + hidden * allowance) * error, mean - least
    # With two or three trials the exponent says little, so the stretch is limited.
    exponent = (
        min((quantile + min(allowance, _MOST_ALLOWANCE)) * error / excess, _MOST_STRETCH)
        if excess > 0
        else 0.0
    )
    by_logarithm = excess * (exp(exponent) - 1)
    skew = float(np.mean(((risks - mean) / spread) ** 3)) / sqrt(count) if spread else 0.0
    by_skew = 3 / skew * (1 - cbrt(1 - skew * (quantile + skew / 6))) if skew > _LEAST_SKEW else 0.0
    stretched = max(by_logarithm, by_skew * error)
    low, high = (
        max(mean - quantile * error, min(least, mean)),
        min(mean + max(reach, stretched), most),
    )
    return Estimate(mean, error, low, max(high, mean))


def share(successes: int, count: int) -> Estimate:
    """Clopper and Pearson's interval, which covers at least as often as it says."""
    failures, value = count - successes, successes / count
    low = special.betaincinv(successes, failures + 1, 0.025) if successes else 0.0
    high = special.betaincinv(successes + 1, failures, 0.975) if failures else 1.0
    return Estimate(value, sqrt(value * (1 - value) / count), float(low), float(high))
