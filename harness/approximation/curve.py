"""A residual curve: for each degree a value with its error, or the reason why it has none."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import log10
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from harness.approximation.estimates import ERROR_FLOOR, TARGET_ERROR, Estimates
from harness.approximation.fits import NORM_NAMES, Fit, Result
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.measures import Source
from harness.numerics.status import Status
from harness.parameters import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from harness.figures.chart import Size, Style

_OVERFIT = 2.0
"""The held-out error has parted from the residual once it is this many times as large."""


class ResidualCurve:
    """The distances from f to the polynomials of degree 0, 1, …, `degree`.

    Every attribute is indexed by degree. Where the status is `unresolved` the value is an upper
    estimate, and where it is `undefined` it is NaN; `messages` says why.

    >>> from harness import measures, residual_curve
    >>> curve = residual_curve(measures.Gaussian(), "cos", 12)
    >>> curve.degree_needed(1e-3), curve.statuses[8], curve.to_frame().shape
    (8, 'ok', (13, 7))
    """

    norm = "l2"
    _fits: Sequence[Fit] = ()
    _origin: Source | None = None

    def __init__(self, outcome: Outcome, degree: int, undefined: str = "") -> None:
        """`outcome` covers the degrees that have an answer; `undefined` is why the rest do not."""
        self.degree = degree
        self.members = [""] * (degree + 1)
        """For a class of functions, the worst member at each degree."""
        self._outcome, self._undefined = outcome, undefined
        self._defined = len(outcome.estimates)
        self._raw = raw = outcome.estimates.padded(degree + 1)
        self._ok = raw.errors <= outcome.tolerance
        slack = np.where(self._ok | np.isinf(raw.errors), 1, 1 + raw.errors)
        stated = Estimates(raw.mantissas * slack, raw.exponents, raw.errors, raw.methods)
        # Residuals never rise, so an earlier value bounds a later one that came out higher.
        with np.errstate(all="ignore"):
            logs = np.nan_to_num(stated.log2, nan=np.inf, neginf=-np.inf, posinf=np.inf)
            logs = np.where(logs < np.inf, logs, np.inf)
        order = np.lexsort((np.nan_to_num(np.frexp(stated.mantissas)[0]), logs))
        source = order[np.minimum.accumulate(np.argsort(order))]
        source[self._defined :] = np.arange(self._defined, degree + 1)
        self._stated = stated.take(source)
        errors = np.where(self._ok[source], np.maximum(raw.errors, raw.errors[source]), raw.errors)
        errors = np.where(raw.mantissas == 0, 0, np.maximum(errors, ERROR_FLOOR))
        self.errors: Floats = np.where(self._ok, errors, np.nan)
        """Relative; NaN unless the status is `ok`."""
        self.evaluations = outcome.evaluations
        """At how many points a Python callable was evaluated, if f is one."""

    @classmethod
    def of_fits(cls, fits: Sequence[Fit]) -> Self:
        """From a fit of each degree, as norms other than L² need."""
        defined = [fit for fit in fits if fit.status is not Status.UNDEFINED]
        defined = list(fits[: defined[-1].degree + 1] if defined else ())
        mantissas, exponents, errors = (
            np.array([getattr(fit, name) for fit in defined], float)
            for name in ("mantissa", "exponent", "error")
        )
        estimates = Estimates.of(mantissas, errors, "", exponents.astype(np.int64))
        estimates.methods[:] = [fit.method for fit in defined]
        curve = cls(Outcome(estimates, LOOSE_TOLERANCE), len(fits) - 1)
        curve.norm, curve._fits, curve.messages = fits[0].norm, fits, [fit.message for fit in fits]
        return curve

    def under(self, source: Source) -> Self:
        """Tell the polynomials their measure, and the column of its file that was fitted."""
        self._origin = source
        return self

    @cached_property
    def residuals(self) -> Floats:
        """As floats, which are 0 below 5e-324: see `log10_residuals` and `text`."""
        with np.errstate(all="ignore"):
            return np.ldexp(self._stated.mantissas, np.clip(self._stated.exponents, -2000, 2000))

    @cached_property
    def log10_residuals(self) -> Floats:
        """Never underflows; it is -inf only for an exact zero."""
        with np.errstate(all="ignore"):
            wide = np.log10(self._stated.mantissas) + self._stated.exponents * log10(2)
            return np.where(np.abs(wide) < 300, np.log10(self.residuals), wide)

    @cached_property
    def statuses(self) -> list[Status]:
        return [
            Status.UNDEFINED if k >= self._defined else Status.OK if ok else Status.UNRESOLVED
            for k, ok in enumerate(self._ok)
        ]

    @cached_property
    def methods(self) -> list[str]:
        return self._raw.methods.tolist()

    @cached_property
    def messages(self) -> list[str]:
        note = self._outcome.note
        return [
            "; ".join(filter(None, [self._message(k), note]))
            if k < self._defined
            else self._undefined
            for k in range(self.degree + 1)
        ]

    def _message(self, degree: int) -> str:
        if self._ok[degree]:
            return ""
        if np.isnan(self._stated.mantissas[degree]):
            return f"no estimate: {self._outcome.obstacle}"
        error = self._raw.errors[degree]
        known = f", with a relative error of {error:.1e}" if error < 1 else ""
        return f"an upper estimate{known}: {self._outcome.obstacle}"

    def text(self, degree: int) -> str:
        """The residual as decimal text of any size; empty if there is none."""
        return self.result(degree).text

    @cached_property
    def holdout_residuals(self) -> Floats:
        """On labelled rows, the root mean square of the leave-one-out errors; otherwise NaN."""
        known = np.empty(0) if self._outcome.holdout is None else self._outcome.holdout
        return np.r_[known, np.full(self.degree + 1, np.nan)][: self.degree + 1]

    @property
    def holdout_degree(self) -> int | None:
        """The degree that predicts new rows best, by `holdout_residuals`."""
        errors = self.holdout_residuals
        return None if np.isnan(errors).all() else int(np.nanargmin(errors))

    def overfit(self, degree: int) -> str:
        """A warning if the residual of this degree says little of the error on new rows."""
        if (best := self.holdout_degree) is None:
            return ""
        errors, residual = self.holdout_residuals, self.residuals[degree]
        if errors[degree] <= _OVERFIT * residual + ERROR_FLOOR * errors[0]:
            return ""
        own = "undetermined" if np.isnan(errors[degree]) else f"{errors[degree]:.3g}"
        return (
            f"the residual {residual:.3g} is a training error: on held-out rows it is {own}, and "
            f"least at degree {best}, with {errors[best]:.3g}"
        )

    def degree_needed(self, epsilon: float) -> int | None:
        """The least degree with a residual within epsilon.

        None if the curve does not get there, or if the errors leave two degrees possible.
        """
        if not epsilon > 0:
            raise ValueError(f"epsilon must be positive, not {epsilon}")
        # Errors at the level of rounding are left out, so that a residual equal to epsilon counts.
        errors = np.where(self._raw.errors > TARGET_ERROR, self._raw.errors, 0)
        with np.errstate(all="ignore"):
            highest = self.log10_residuals + np.log10(1 + np.where(self._ok, errors, 0))
            lowest = self._raw.log2 * log10(2) + np.log10(1 - errors)
        limit = log10(epsilon) + 1e-13
        if not (within := np.flatnonzero(highest <= limit)).size:
            return None
        degree = int(within[0])
        return degree if degree == 0 or lowest[degree - 1] > limit else None

    @cached_property
    def _best(self) -> Any:
        with np.errstate(all="ignore"):
            best = self._outcome.polynomial() if self._defined else None
        if best is None:
            return None
        exact = self._raw.mantissas[best.degree] == 0
        last = self._outcome.complete_at
        is_complete = exact or (last is not None and last <= best.degree < self.degree)
        best = replace(best, is_complete=bool(is_complete))
        if self._origin is None:
            return best
        return best.best_under(self._origin, float(self.residuals[best.degree]), self.errors)

    @property
    def polynomial_degree(self) -> int | None:
        """The highest degree that `polynomial` gives, or None if this method gives none."""
        if self._fits:
            return max((fit.degree for fit in self._fits if fit.polynomial), default=None)
        if self._best is None:
            return None
        return self._defined - 1 if self._best.is_complete else self._best.degree

    def polynomial(self, degree: int = -1) -> Any:
        """The best `Polynomial` of a degree, by default the curve's highest."""
        if degree is None:
            raise ValueError(
                "the degree is None, as `degree_needed` gives when its target is not met: degree "
                f"{self.degree} gives {self.result(self.degree).in_brief()}"
            )
        if degree == -1:
            degree = self.degree
        if not 0 <= degree <= self.degree:
            raise ValueError(f"the curve has degrees 0 to {self.degree}, not {degree}")
        if degree >= self._defined:
            raise ValueError(f"degree {degree} has no best polynomial: {self._undefined}")
        if self._fits and self._fits[degree].polynomial:
            return self._fits[degree].polynomial
        if self._fits or self.polynomial_degree is None or degree > self.polynomial_degree:
            reason = self.messages[degree] or f"the method ({self.methods[degree]}) builds none"
            raise ValueError(f"there is no polynomial of degree {degree}: {reason}")
        return self._best.truncated(degree)

    def result(self, degree: int) -> Result:
        """One degree's value, error and status."""
        return Result(
            degree,
            float(self._stated.mantissas[degree]),
            int(self._stated.exponents[degree]),
            float(self.errors[degree]),
            self.statuses[degree],
            self.messages[degree],
            self.methods[degree],
        )

    def fit(self, degree: int) -> Fit:
        """The same with its polynomial, if there is one."""
        if self._fits:
            return self._fits[degree]
        is_built = self.polynomial_degree is not None and degree <= self.polynomial_degree
        polynomial = self.polynomial(degree) if is_built else None
        return Fit(**vars(self.result(degree)), polynomial=polynomial)

    def to_frame(self) -> "DataFrame":
        """A row for each degree, with the columns of `results.csv`."""
        from pandas import DataFrame

        columns = {
            "degree": range(self.degree + 1),
            "residual": self.residuals,
            "log10_residual": self.log10_residuals,
            "residual_error": self.errors,
            "status": [status.value for status in self.statuses],
            "message": self.messages,
            "method": self.methods,
        }
        if self.holdout_degree is not None:
            columns["holdout_residual"] = self.holdout_residuals
        return DataFrame(columns | ({"worst_member": self.members} if any(self.members) else {}))

    def plot(
        self, ax: "Axes | None" = None, size: "Size" = None, style: "Style" = None, label: str = ""
    ) -> "Axes":
        """The residual against the degree. Calls on one `ax` overlay, each under its `label`."""
        from harness.figures import Axis, Curve, Panel

        degrees = range(self.degree + 1)
        curves = [Curve(degrees, self.log10_residuals, label, log10=True, resolved=self._ok)]
        if self.holdout_degree is not None:
            curves.append(Curve(degrees, self.holdout_residuals, label, role="held-out error"))
        return Panel(curves, Axis("degree"), Axis("residual", log=True)).plot(ax, size, style)

    def __getstate__(self) -> dict[str, Any]:
        """The polynomial is built now, as the closure that would build it cannot be pickled."""
        outcome = replace(self._outcome, polynomial=type(None))
        return {**vars(self), "_best": self._best, "_outcome": outcome, "_origin": None}

    def __repr__(self) -> str:
        notes = self.overfit(self.degree), self._outcome.note
        warning = "".join(f"; {note}" for note in notes if note)
        return (
            f"<ResidualCurve in {NORM_NAMES[self.norm]}: degree {self.degree} gives "
            f"{self.result(self.degree).in_brief()}{warning}>"
        )
