"""The least step at which a stored curve is within epsilon, for any epsilon."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from harness.figures.values import log10, number
from harness.results.sheet import Row
from harness.sweep.columns import Integer, Real
from harness.sweep.declaration import Declaration

_ROUNDING = 1e-12
"""Relative errors up to this are left out, so that a value equal to epsilon counts."""
_BELOW_ANY_EPSILON = -400.0
"""A logarithm that stands for that of 0, which JSON lacks."""
_TIE = 1e-13
"""A residual that equals epsilon but for rounding counts as within it."""


class Needed(NamedTuple):
    """The steps that the errors leave possible."""

    least: int
    enough: int | None

    @property
    def exact(self) -> int | None:
        return self.enough if self.least == self.enough else None

    @property
    def text(self) -> str:
        if self.enough is None:
            return f"> {self.least - 1}" if self.least else "unresolved"
        return f"{self.least}–{self.enough}" if self.least < self.enough else f"{self.enough}"


class Bounds(NamedTuple):
    """The logarithms between which a falling curve lies at each step; None where unknown."""

    steps: list[int]
    lows: list[float | None]
    highs: list[float | None]

    @classmethod
    def of(cls, rows: Sequence[Row], declared: Declaration, column: Integer) -> "Bounds":
        """From one cell's rows, and from the step that it found for its own epsilon."""
        assert column.reaches
        name = column.reaches[0]
        curve = next((each for each in declared.values if each.name == name), Real(name))
        known = {}
        for row in rows:
            step, ends = number(row.get(declared.step or "")), _ends(row, declared, curve)
            if math.isfinite(step) and ends:
                known[int(step)] = ends
        found, epsilon = number(rows[0].get(column.name)), log10(_asked(rows, declared, column))
        if math.isfinite(found + epsilon):  # it may lie between the steps that have a row
            low, high = known.get(int(found), (-math.inf, math.inf))
            known[int(found)] = min(low, epsilon), min(high, epsilon)
            if found:
                low, high = known.get(int(found) - 1, (-math.inf, math.inf))
                known[int(found) - 1] = max(low, epsilon + 2 * _TIE), max(high, epsilon + 2 * _TIE)
        bounds = cls([], [], [])
        for step, (low, high) in sorted(known.items()):
            bounds.steps.append(step)
            bounds.lows.append(low if low > -math.inf else None)
            bounds.highs.append(max(high, _BELOW_ANY_EPSILON) if high < math.inf else None)
            if high <= _BELOW_ANY_EPSILON:
                break
        return bounds

    def needed(self, epsilon: float) -> Needed:
        limit = math.log10(epsilon) + _TIE
        points = list(zip(*self, strict=True))
        enough = next((s for s, _, high in points if high is not None and high <= limit), None)
        above = (step for step, low, _ in points if low is not None and low > limit)
        too_few = max((step for step in above if enough is None or step < enough), default=-1)
        return Needed(too_few + 1, enough)


def needed_in(rows: Sequence[Row], declared: Declaration, column: Integer) -> Needed | None:
    """For the cell's own epsilon. None if its curve has no value at all."""
    found = number(rows[0].get(column.name))
    if math.isfinite(found):
        return Needed(int(found), int(found))
    bounds = Bounds.of(rows, declared, column)
    epsilon = number(_asked(rows, declared, column))
    return bounds.needed(epsilon) if bounds.steps and epsilon > 0 else None


def _asked(rows: Sequence[Row], declared: Declaration, column: Integer) -> object:
    key = str(declared.key_answered_by(column.name))
    return rows[0].get(key, declared.defaults.get(key))


def _ends(row: Row, declared: Declaration, curve: Real) -> tuple[float, float] | None:
    """The logarithms between which a row's true value lies."""
    value = log10(row.get(curve.name))
    if math.isnan(value):
        return None
    low, high = (log10(row.get(end)) for end in declared.ends_of(curve) or ("", ""))
    if not (math.isnan(low) or math.isnan(high)):
        return low, high
    if row.get("status", "ok") != "ok":
        return -math.inf, value
    error = number(row.get(curve.error or "", 0))
    error *= error > _ROUNDING
    low = value + math.log10(1 - error) if error < 1 else -math.inf
    return low, value + math.log10(1 + error) if error < math.inf else math.inf
