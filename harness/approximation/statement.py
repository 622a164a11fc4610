"""From a method's estimates to what the user is told: values, statuses and messages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from harness.approximation.estimates import ERROR_FLOOR, Estimates
from harness.approximation.fits import Result
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.numerics.status import Status
from harness.parameters import Integers


@dataclass(frozen=True)
class Statement:
    values: Estimates
    """They never rise, and their errors are NaN unless the status is `ok`."""
    found: Estimates
    """As the method gave them."""
    statuses: list[Status]
    messages: list[str]
    note: str = ""
    """What every message ends with."""

    @classmethod
    def of(cls, outcome: Outcome, degree: int, undefined: str = "") -> Self:
        """`outcome` covers the degrees that have an answer; `undefined` is why the rest do not."""
        defined, found = len(outcome.estimates), outcome.estimates.padded(degree + 1)
        is_ok = found.errors <= outcome.tolerance
        slack = np.where(is_ok | np.isinf(found.errors), 1, 1 + found.errors)
        raised = replace(found, mantissas=found.mantissas * slack)
        lowest = _lowest_so_far(raised)
        lowest[defined:] = np.arange(defined, degree + 1)
        errors = np.maximum(found.errors, np.where(is_ok[lowest], found.errors[lowest], 0))
        errors = np.where(found.mantissas == 0, 0, np.maximum(errors, ERROR_FLOOR))
        values = replace(
            raised.take(lowest), errors=np.where(is_ok, errors, np.nan), methods=found.methods
        )

        rest = degree + 1 - defined
        statuses = [Status.OK] * defined + [Status.UNDEFINED] * rest
        messages = [outcome.note] * defined + [undefined] * rest
        for k in np.flatnonzero(~is_ok[:defined]).tolist():
            shortfall = unresolved_message(values.mantissas[k], found.errors[k], outcome.obstacle)
            statuses[k] = Status.UNRESOLVED
            messages[k] = "; ".join(filter(None, [shortfall, outcome.note]))
        return cls(values, found, statuses, messages, outcome.note)

    @classmethod
    def of_results(cls, results: Sequence[Result]) -> Self:
        """From one for each degree, whose statuses and messages have been decided."""
        answered = [each.degree for each in results if each.status is not Status.UNDEFINED]
        known = results[: max(answered, default=-1) + 1]
        estimates = Estimates.of(
            np.array([each.mantissa for each in known]),
            np.array([each.error for each in known]),
            "",
            np.array([each.exponent for each in known], dtype=np.int64),
        )
        estimates.methods[:] = [each.method for each in known]
        return replace(
            cls.of(Outcome(estimates, LOOSE_TOLERANCE), len(results) - 1),
            statuses=[each.status for each in results],
            messages=[each.message for each in results],
        )

    def result(self, degree: int) -> Result:
        return Result(
            degree,
            float(self.values.mantissas[degree]),
            int(self.values.exponents[degree]),
            float(self.values.errors[degree]),
            self.statuses[degree],
            self.messages[degree],
            self.values.methods[degree],
        )


def unresolved_message(value: float, error: float, obstacle: str) -> str:
    if np.isnan(value):
        return f"no estimate: {obstacle}"
    known = f", with a relative error of {error:.1e}" if error < 1 else ""
    return f"an upper estimate{known}: {obstacle}"


def _lowest_so_far(estimates: Estimates) -> Integers:
    """For each degree, that of the least value up to it. Residuals never rise, so it is a bound."""
    with np.errstate(all="ignore"):
        logs = np.where(estimates.log2 < np.inf, estimates.log2, np.inf)
    order = np.lexsort((np.nan_to_num(np.frexp(estimates.mantissas)[0]), logs))
    return order[np.minimum.accumulate(np.argsort(order))]
