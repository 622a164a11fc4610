"""A learning curve: what `learning_curve` returns, and the rows of `task=learning`."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import median_low
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.learning.intervals import Estimate
from harness.learning.references.optimum import Optimum
from harness.learning.search import Needed
from harness.learning.summary import Point
from harness.numerics.status import Status
from harness.parameters import Floats, Integers
from harness.polynomials import Polynomial

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from harness.figures import Size, Style

Row = dict[str, Any]


@dataclass(frozen=True, repr=False)
class LearningCurve:
    """Mean risks with their 95% intervals, one for each sample size. What is missing is NaN.

    >>> from harness import learning, measures
    >>> curve = learning.learning_curve(measures.Gaussian(), "sign", learning.L1(1), [10, 100])
    >>> curve.samples.tolist(), bool(curve.risks[1] < curve.risks[0]), curve.baseline.value
    ([10, 100], True, 0.0)
    """

    learner: str
    loss: str
    """`0-1` or `squared`."""
    points: Sequence[Point]
    baseline: Estimate | None = None
    """The planted function's risk: an upper bound on the optimum."""
    smoothed_baseline: Estimate | None = None
    floor: tuple[float, float] | None = None
    """The best polynomial's risk, and its absolute error."""
    target_risk: float | None = None
    needed: Needed | None = None
    searched: bool = False
    """Whether the sizes are those that a search for `samples_needed` tried."""
    optimum: Optimum | None = None
    """The least risk in the planted function's class, which its `among` names."""
    constant_risk: Estimate | None = None
    """That of the best predictor that does not look at x."""
    predicted_risk: float | None = None
    """Of Algorithm 1 with unlimited samples: an upper bound, from residuals in L¹."""

    @property
    def samples(self) -> Integers:
        return np.array([point.samples for point in self.points])

    @property
    def risks(self) -> Floats:
        return self._column("risk")

    @property
    def intervals(self) -> tuple[Floats, Floats]:
        return self._column("risk_low"), self._column("risk_high")

    @property
    def statuses(self) -> list[Status]:
        return [point.status for point in self.points]

    @property
    def messages(self) -> list[str]:
        return [point.message for point in self.points]

    @property
    def samples_needed(self) -> int | None:
        """The least size at which the mean risk is within `target_risk`, if one was found."""
        return self.needed.samples if self.needed else None

    @property
    def samples_needed_low(self) -> int | None:
        return self.needed.low if self.needed else None

    @property
    def samples_needed_high(self) -> int | None:
        return self.needed.high if self.needed else None

    @property
    def polynomial(self) -> Polynomial | None:
        """The first trial's fit to the largest sample, if it is a polynomial of few terms."""
        last = self.points[-1]
        return next(iter(last.trials.known("polynomial")), None) if last.risk else None

    def _column(self, name: str) -> Floats:
        return np.array([row.get(name) for row in self.rows()], dtype=float)

    def rows(self) -> list[Row]:
        """With the columns of `results.csv`."""
        return [self._row(point) for point in self.points]

    def _row(self, point: Point) -> Row:
        row: Row = {"samples": point.samples, "status": point.status, "message": point.message}
        trials = point.trials
        if not trials.each:
            return row
        risk, baseline = point.risk, self.baseline
        floor, floor_error = self.floor or (None, None)
        penalties = trials.known("penalty")
        return row | {
            **_with_interval("risk", risk),
            "risk_se": risk and risk.standard_error,
            "risk_trials": len(trials.risks) if risk else 0,
            **_mean_logarithm(trials.risks if risk and self.loss == "squared" else []),
            **_with_error("baseline", baseline),
            **_with_error("smoothed_baseline", self.smoothed_baseline),
            **_with_error("optimum", self.optimum),
            "optimum_among": self.optimum and self.optimum.among,
            **_with_error("constant_risk", self.constant_risk),
            "excess": risk and baseline and risk.value - baseline.value,
            "target_risk": self.target_risk,
            "samples_needed": self.samples_needed,
            "samples_needed_low": self.samples_needed_low,
            "samples_needed_high": self.samples_needed_high,
            "searched": self.searched,
            "epsilon_reached": self.needed and self.samples_needed is not None,
            **_with_interval("accepted", point.accepted),
            **_with_interval("power", point.power),
            "floor": floor,
            "floor_error": floor_error,
            "predicted_risk": self.predicted_risk,
            "guarantee": point.guarantee,
            "duality_gap": max(trials.known("gap"), default=None),
            "median_penalty": median_low(penalties) if penalties else None,
            "unconverged_trials": trials.known("converged").count(False) or None,
            "loss": self.loss,
        }

    def to_frame(self) -> "DataFrame":
        from pandas import DataFrame

        return DataFrame(self.rows())

    def plot(self, ax: "Axes | None" = None, size: "Size" = None, style: "Style" = None) -> "Axes":
        """The risk with its band, and what it is read against. Calls on one `ax` overlay."""
        from harness.learning.figures import risk_panel

        return risk_panel(self.to_frame(), self.learner).plot(ax, size, style)

    def __repr__(self) -> str:
        last = self.points[-1]
        told = f"{last.status}: {last.message}"
        risk = last.risk
        if risk:
            ends = "no interval" if risk.high is None else f"{risk.low:.3g} to {risk.high:.3g}"
            told = f"{self.loss} risk {risk.value:.3g} ({ends}) from {last.samples:,} samples"
            told += f", but {last.message}" if last.message else ""
        needed = self.needed
        if needed and needed.samples:
            ends = f"{needed.low or '?'} to {needed.high or '?'}"
            told += f"; {needed.samples:,} ({ends}) needed for {self.target_risk:.3g}"
        elif needed:
            told += f"; {self.target_risk:.3g} not reached"
        return f"<LearningCurve of {self.learner}: {told}>"


def _mean_logarithm(risks: Sequence[float]) -> Row:
    if len(risks) < 2 or min(risks) <= 0:
        return {"mean_log_risk": None, "mean_log_risk_se": None}
    logs = np.log(risks)
    error = float(logs.std(ddof=1)) / sqrt(logs.size)
    return {"mean_log_risk": float(logs.mean()), "mean_log_risk_se": error}


def _with_error(name: str, estimate: Estimate | None) -> Row:
    return {name: estimate and estimate.value, f"{name}_se": estimate and estimate.standard_error}


def _with_interval(name: str, estimate: Estimate | None) -> Row:
    """An interval that lacks its upper end is not shown."""
    shown = estimate if estimate and estimate.high is not None else None
    return {
        name: estimate and estimate.value,
        f"{name}_low": shown and shown.low,
        f"{name}_high": shown and shown.high,
    }
