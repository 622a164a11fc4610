"""A residual curve: for each degree a value with its error, or the reason why it has none."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from math import log10
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.approximation.estimates import ERROR_FLOOR, TARGET_ERROR
from harness.approximation.fits import NORM_NAMES, Fit, Result
from harness.approximation.outcome import Outcome
from harness.approximation.statement import Statement
from harness.functions import Function
from harness.measures import Source
from harness.numerics.status import Status
from harness.parameters import Floats, Mask
from harness.polynomials import Polynomial
from harness.polynomials.degrees import check_epsilon

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from harness.figures import Size, Style

LOG10_ROUNDING = 1e-13
"""A residual counts as equal to a target whose logarithm is this close."""
_LOG10_OF_FLOATS = 300
_OVERFIT = 2.0
"""The held-out error has parted from the residual once it is this many times as large."""


class NestedPolynomials(Mapping[int, Polynomial]):
    """By degree, the best ones in L²: the first terms of one, which is built when first needed."""

    def __init__(self, outcome: Outcome, statement: Statement, source: Source) -> None:
        self._unbuilt = outcome, statement, source
        self._defined = len(outcome.estimates)

    @cached_property
    def _highest(self) -> Polynomial | None:
        outcome, statement, source = self._unbuilt
        with np.errstate(all="ignore"):
            best = outcome.polynomial() if self._defined else None
        if best is None:
            return None
        degree, last = best.degree, outcome.complete_at
        is_exact = statement.found.mantissas[degree] == 0
        has_no_higher = last is not None and last <= degree < len(statement.values) - 1
        best = replace(best, is_complete=bool(is_exact or has_no_higher))
        values = statement.values
        return best.best_under(source, float(values.floats[degree]), values.errors)

    def __len__(self) -> int:
        if self._highest is None:
            return 0
        return self._defined if self._highest.is_complete else self._highest.degree + 1

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __getitem__(self, degree: int) -> Polynomial:
        if self._highest is None or not 0 <= degree < len(self):
            raise KeyError(degree)
        return self._highest.truncated(degree)

    def __getstate__(self) -> dict[str, Any]:
        """It is built now, as the closure that would build it cannot be pickled."""
        return {"_highest": self._highest, "_defined": self._defined}


class ResidualCurve:
    """The distances from f to the polynomials of degree 0, 1, …, `degree`.

    Every attribute is indexed by degree. Where the status is `unresolved` the value is an upper
    estimate, and where it is `undefined` it is NaN; `messages` says why.

    >>> from harness import measures, residual_curve
    >>> curve = residual_curve(measures.Gaussian(), "cos", 12)
    >>> curve.degree_needed(1e-3), curve.statuses[8], curve.to_frame().shape
    (8, 'ok', (13, 7))
    """

    def __init__(
        self,
        statement: Statement,
        polynomials: Mapping[int, Polynomial],
        norm: str = "l2",
        *,
        holdout: Floats | None = None,
        evaluations: int | None = None,
        witnesses: Mapping[int, Function] | None = None,
    ) -> None:
        self._witnesses = witnesses or {}
        self._statement, self._polynomials, self._holdout = statement, polynomials, holdout
        self.degree = len(statement.values) - 1
        self.norm = norm
        self.evaluations = evaluations
        """At how many points a Python callable was evaluated, if f is one."""

    @cached_property
    def residuals(self) -> Floats:
        """As floats, which are 0 below 5e-324: see `log10_residuals` and `text`."""
        return self._statement.values.floats

    @cached_property
    def log10_residuals(self) -> Floats:
        """Never underflows; it is -inf only for an exact zero."""
        values = self._statement.values
        with np.errstate(all="ignore"):
            wide = np.log10(values.mantissas) + values.exponents * log10(2)
            return np.where(np.abs(wide) < _LOG10_OF_FLOATS, np.log10(self.residuals), wide)

    @property
    def errors(self) -> Floats:
        """Relative; NaN unless the status is `ok`."""
        return self._statement.values.errors

    @property
    def log10_lowest(self) -> Floats:
        """The residuals less their errors."""
        with np.errstate(all="ignore"):
            return self.log10_residuals + np.log10(1 - self.errors)

    @property
    def statuses(self) -> list[Status]:
        return self._statement.statuses

    @cached_property
    def methods(self) -> list[str]:
        return self._statement.values.methods.tolist()

    @property
    def messages(self) -> list[str]:
        return self._statement.messages

    def text(self, degree: int) -> str:
        """The residual as decimal text of any size; empty if there is none."""
        return self.result(degree).text

    @cached_property
    def holdout_residuals(self) -> Floats:
        """On labelled rows, the root mean square of the leave-one-out errors; otherwise NaN."""
        known = np.empty(0) if self._holdout is None else self._holdout
        return np.r_[known, np.full(self.degree + 1, np.nan)][: self.degree + 1]

    @property
    def holdout_degree(self) -> int | None:
        """The degree that predicts new rows best, by `holdout_residuals`."""
        errors = self.holdout_residuals
        return None if np.isnan(errors).all() else int(np.nanargmin(errors))

    def overfit(self, degree: int) -> str:
        """A warning if the residual of this degree says little of the error on new rows."""
        best = self.holdout_degree
        if best is None:
            return ""
        errors, residual = self.holdout_residuals, self.residuals[degree]
        if errors[degree] <= _OVERFIT * residual + ERROR_FLOOR * errors[0]:
            return ""
        held_out = "undetermined" if np.isnan(errors[degree]) else f"{errors[degree]:.3g}"
        return (
            f"the residual {residual:.3g} is a training error: on held-out rows it is "
            f"{held_out}, and least at degree {best}, with {errors[best]:.3g}"
        )

    def degree_needed(self, epsilon: float) -> int | None:
        """The least degree with a residual within epsilon.

        None if the curve does not get there, or if the errors leave two degrees possible.
        """
        check_epsilon(epsilon)
        found = self._statement.found
        # Errors at the level of rounding are left out, so that a residual equal to epsilon counts.
        errors = np.where(found.errors > TARGET_ERROR, found.errors, 0)
        with np.errstate(all="ignore"):
            highest = self.log10_residuals + np.log10(1 + np.where(self._is_ok, errors, 0))
            lowest = found.log2 * log10(2) + np.log10(1 - errors)
        limit = log10(epsilon) + LOG10_ROUNDING
        within = np.flatnonzero(highest <= limit)
        if not within.size:
            return None
        degree = int(within[0])
        return degree if degree == 0 or lowest[degree - 1] > limit else None

    @property
    def _is_ok(self) -> Mask:
        return ~np.isnan(self.errors)

    @property
    def polynomial_degree(self) -> int | None:
        """The highest degree that `polynomial` gives, or None if this method gives none."""
        return max(self._polynomials, default=None)

    def polynomial(self, degree: int = -1) -> Polynomial:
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
        if self.statuses[degree] is Status.UNDEFINED:
            raise ValueError(f"degree {degree} has no best polynomial: {self.messages[degree]}")
        polynomial = self._polynomials.get(degree)
        if polynomial is None:
            reason = self.messages[degree] or f"the method ({self.methods[degree]}) builds none"
            raise ValueError(f"there is no polynomial of degree {degree}: {reason}")
        return polynomial

    def result(self, degree: int) -> Result:
        """One degree's value, error and status."""
        return self._statement.result(degree)

    def fit(self, degree: int) -> Fit:
        """The same with its polynomial, if there is one."""
        degree = range(self.degree + 1)[degree]
        polynomial, witness = self._polynomials.get(degree), self._witnesses.get(degree)
        result = vars(self.result(degree))
        return Fit(**result, polynomial=polynomial, norm=self.norm, witness=witness)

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
        return DataFrame(columns)

    def plot(
        self, ax: "Axes | None" = None, size: "Size" = None, style: "Style" = None, label: str = ""
    ) -> "Axes":
        """The residual against the degree. Calls on one `ax` overlay, each under its `label`."""
        from harness.figures import Axis, Curve, Panel

        degrees = range(self.degree + 1)
        logs, band = self.log10_residuals, self._band()
        curves = [Curve(degrees, logs, label, log10=True, band=band, resolved=self._is_ok)]
        if self.holdout_degree is not None:
            curves.append(Curve(degrees, self.holdout_residuals, label, role="held-out error"))
        return Panel(curves, Axis("degree"), Axis("residual", log=True)).plot(ax, size, style)

    def _band(self) -> tuple[Floats, Floats] | None:
        return None

    def __repr__(self) -> str:
        notes = self.overfit(self.degree), self._statement.note
        warning = "".join(f"; {note}" for note in notes if note)
        return (
            f"<ResidualCurve in {NORM_NAMES[self.norm]}: degree {self.degree} gives "
            f"{self.result(self.degree).in_brief()}{warning}>"
        )
