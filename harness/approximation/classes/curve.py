"""The residual curve of a class: at each degree, two values between which its worst case lies."""

from functools import cached_property
from math import ceil, floor, inf, log
from typing import TYPE_CHECKING

import numpy as np

from harness.approximation.classes.bracket import Bracket
from harness.approximation.curve import LOG10_ROUNDING, ResidualCurve
from harness.approximation.estimates import ERROR_FLOOR, Estimates
from harness.approximation.statement import Statement
from harness.functions import Function
from harness.functions.base import Complex
from harness.numerics.arrays import EPSILON
from harness.numerics.decimal_text import decimal_text
from harness.numerics.status import Status
from harness.parameters import Floats
from harness.polynomials.degrees import check_epsilon

if TYPE_CHECKING:
    from pandas import DataFrame

WIDEST_RATIO = 1.3
"""Of the two ends of an `ok` row. By Nesterov's theorem the relaxation leaves √(π/2) at most."""
_SHOWN_DIGITS = 3


class WorstCurve(ResidualCurve):
    """For a class of functions, whose worst case lies between `residual_low` and `residual_high`.

    Where they are within a factor of 1.3 the status is `ok`, the residual is the low end, and its
    error reaches the high one. Otherwise it is `unresolved`, and the residual is the high end.

    >>> from harness import functions, measures, residual_curve
    >>> curve = residual_curve(measures.Gaussian(), functions.Concepts(), 8)
    >>> curve.ends_as_text(8, digits=3), curve.members[8]
    (('2.27e-02', '2.29e-02'), 'g changes sign 9 times')
    """

    def __init__(self, bracket: Bracket, undefined: list[str], obstacles: list[str]) -> None:
        """By degree, any reason why there is no worst case, and why the ends may lie apart."""
        has_none = np.array(list(map(bool, undefined)))
        self._lows = np.where(has_none, np.nan, bracket.lows)
        self._highs = np.where(has_none, np.nan, bracket.highs)
        self._members = [
            member if low > -inf else None
            for member, low in zip(bracket.members, self._lows, strict=True)
        ]
        self.members = [member.name if member else "" for member in self._members]
        """By degree, the name of the member that attains the low end."""
        with np.errstate(all="ignore"):
            super().__init__(self._state(bracket.method, undefined, obstacles), {})

    def _state(self, method: str, undefined: list[str], obstacles: list[str]) -> Statement:
        lows, highs = self._lows, self._highs
        is_zero = highs == -inf
        is_ok = is_zero | (highs - lows <= log(WIDEST_RATIO))
        logs = np.where(is_ok, lows, np.where(highs < inf, highs, np.nan))
        errors = np.maximum(np.expm1(highs - lows) + 2 * EPSILON * np.abs(logs), ERROR_FLOOR)
        exponents = np.floor(np.where(np.isfinite(logs), logs, 0) / log(2))
        values = Estimates(
            np.exp(logs - exponents * log(2)),
            exponents.astype(np.int64),
            np.where(is_zero, 0.0, np.where(is_ok, errors, np.nan)),
            np.where(is_zero, "exact zero", np.where(np.isnan(lows), "", method)).astype(object),
        )
        statuses, messages = [Status.OK] * is_ok.size, [""] * is_ok.size
        for k in np.flatnonzero(~is_ok).tolist():
            statuses[k] = Status.UNDEFINED if undefined[k] else Status.UNRESOLVED
            messages[k] = undefined[k] or f"{self._in_words(k)}: {obstacles[k]}"
        return Statement(values, values, statuses, messages)

    def _in_words(self, degree: int) -> str:
        low, high = self.ends_as_text(degree, _SHOWN_DIGITS)
        at_least = f", and at least {low}" if self._members[degree] else ""
        return f"an upper estimate{at_least}" if high else f"no estimate{at_least}"

    @property
    def log10_lowest(self) -> Floats:
        return self._lows / log(10)

    @property
    def log10_highest(self) -> Floats:
        return self._highs / log(10)

    @cached_property
    def residual_low(self) -> Floats:
        """By degree, a residual that `worst_member` attains; 0 where it has none."""
        return np.exp(self._lows)

    @cached_property
    def residual_high(self) -> Floats:
        """By degree, a residual that no member exceeds."""
        return np.exp(self._highs)

    def ends_as_text(self, degree: int, digits: int = 12) -> tuple[str, str]:
        """As decimal text of any size, rounded outwards; empty where there is none."""
        low, high = self.log10_lowest[degree], self.log10_highest[degree]
        return decimal_text(low, digits, floor), decimal_text(high, digits, ceil)

    def worst_member(self, degree: int = -1) -> Function | Complex:
        """The member that attains `residual_low`, by default at the curve's highest degree.

        A wave is complex. The residuals of its `real` and `imag` add in squares.
        """
        if not -1 <= degree <= self.degree:
            raise ValueError(f"the curve has degrees 0 to {self.degree}, not {degree}")
        member = self._members[degree]
        if member is None:
            reason = self.messages[degree] or "every member's residual is 0"
            raise ValueError(f"this degree has no worst member: {reason}")
        return member.function

    def degrees_needed(self, epsilon: float) -> tuple[int | None, int | None]:
        """No degree below the first serves the whole class to epsilon, and the second does.

        Each is None if the curve does not get there.
        """
        check_epsilon(epsilon)
        limit = np.log10(epsilon) + LOG10_ROUNDING
        within = [np.flatnonzero(end <= limit) for end in (self.log10_lowest, self.log10_highest)]
        least, enough = (int(each[0]) if each.size else None for each in within)
        return least, enough

    def degree_needed(self, epsilon: float) -> int | None:
        least, enough = self.degrees_needed(epsilon)
        return enough if least == enough else None

    def _band(self) -> tuple[Floats, Floats]:
        has_both = np.isfinite(self._highs - self._lows)
        low, high = np.where(has_both, [self.log10_lowest, self.log10_highest], np.nan)
        return low, high

    def to_frame(self) -> "DataFrame":
        ends = {"residual_low": self.residual_low, "residual_high": self.residual_high}
        return super().to_frame().assign(**ends, worst_member=self.members)
