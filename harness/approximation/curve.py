"""A residual curve: for each degree a value with its error, or the reason why it has none."""

from dataclasses import replace
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from functools import cached_property
from math import log10
from typing import Any

import numpy as np

from harness.approximation.estimates import ERROR_FLOOR, TARGET_ERROR, Estimates
from harness.approximation.outcome import Outcome
from harness.numerics.status import Status
from harness.parameters import Floats

_WIDE = Context(prec=34, Emin=MIN_EMIN, Emax=MAX_EMAX)


class ResidualCurve:
    """The distances in L²(μ) from f to the polynomials of degree 0, 1, …, `degree`.

    Every attribute is indexed by degree. Where the status is `unresolved` the value is an upper
    estimate, and where it is `undefined` it is NaN; `messages` says why.
    """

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
        return [self._message(k) for k in range(self.degree + 1)]

    def _message(self, degree: int) -> str:
        if degree >= self._defined:
            return self._undefined
        if self._ok[degree]:
            return ""
        if np.isnan(self._stated.mantissas[degree]):
            return f"no estimate: {self._outcome.obstacle}"
        error = self._raw.errors[degree]
        known = f", with a relative error of {error:.1e}" if error < 1 else ""
        return f"an upper estimate{known}: {self._outcome.obstacle}"

    def text(self, degree: int) -> str:
        """The residual as decimal text of any size; empty if there is none."""
        mantissa, exponent = self._stated.mantissas[degree], int(self._stated.exponents[degree])
        if not np.isfinite(mantissa):
            return ""
        if mantissa == 0 or abs(exponent) < 1000:
            return repr(float(self.residuals[degree])) if mantissa else "0"
        return f"{_WIDE.multiply(Decimal(mantissa), _WIDE.power(2, exponent)):.16e}"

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
        return replace(best, is_complete=bool(is_complete))

    @property
    def polynomial_degree(self) -> int | None:
        """The highest degree that `polynomial` gives, or None if this method gives none."""
        if self._best is None:
            return None
        return self._defined - 1 if self._best.is_complete else self._best.degree

    def polynomial(self, degree: int | None = None) -> Any:
        """The best polynomial of a degree, by default the curve's highest.

        It is a `Polynomial`, or in several dimensions possibly a `MultivariatePolynomial`.
        """
        degree = self.degree if degree is None else degree
        if not 0 <= degree <= self.degree:
            raise ValueError(f"the curve has degrees 0 to {self.degree}, not {degree}")
        if degree >= self._defined:
            raise ValueError(f"degree {degree} has no best polynomial: {self._undefined}")
        if self.polynomial_degree is None or degree > self.polynomial_degree:
            reason = self.messages[degree] or f"the method ({self.methods[degree]}) builds none"
            raise ValueError(f"there is no polynomial of degree {degree}: {reason}")
        return self._best.truncated(degree)

    def __getstate__(self) -> dict[str, Any]:
        """The polynomial is built now, as the closure that would build it cannot be pickled."""
        outcome = replace(self._outcome, polynomial=type(None))
        return {**vars(self), "_best": self._best, "_outcome": outcome}

    def __repr__(self) -> str:
        last = f"{self.text(self.degree)} ({self.statuses[-1]})".strip()
        return f"<ResidualCurve: degree {self.degree} gives {last}>"
