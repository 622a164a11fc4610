"""What is known of a worst case: a member that is so bad, and a value that none exceeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf, log
from typing import Self

import numpy as np

from harness.approximation.curve import ResidualCurve
from harness.functions import Function
from harness.functions.base import Complex
from harness.numerics.errors import UndefinedError
from harness.numerics.status import Status
from harness.parameters import Floats

_LISTED_ENTRIES = 6
_TIE = 1e-6
"""Some bounds are attained, and then rounding may put a member above them."""


@dataclass(frozen=True)
class Member:
    kind: str
    parts: Sequence[Function]
    """Its real part, and any imaginary one."""
    where: str = ""
    """Its direction, in words."""

    @property
    def name(self) -> str:
        return f"{self.kind}, along {self.where}" if self.where else self.kind

    @property
    def function(self) -> Function | Complex:
        return Complex(self.parts[0], self.parts[1]) if self.parts[1:] else self.parts[0]

    def shifted(self, shift: float) -> Self:
        return replace(self, parts=[part.shifted(shift) for part in self.parts])

    def along(self, u: Floats) -> Self:
        parts = [part.model_copy(update={"direction": tuple(u.tolist())}) for part in self.parts]
        return replace(self, parts=parts, where=_in_words(u))


def _in_words(u: Floats) -> str:
    used = np.flatnonzero(u)
    if used.size == 1:
        return f"{'-' if u[used[0]] < 0 else ''}x{used[0] + 1}"
    if u.size <= _LISTED_ENTRIES:
        return f"({', '.join(f'{entry:.4g}' for entry in u)})"
    return f"{'a mix' if np.ptp(u[used]) else 'the diagonal'} of {used.size} coordinates"


@dataclass(frozen=True)
class Bracket:
    """By degree. The ends are natural logarithms: -inf and inf where nothing is known."""

    lows: Floats
    highs: Floats
    members: Sequence[Member | None]
    """Those that attain the low ends."""
    method: str = ""

    @classmethod
    def unknown(cls, degree: int, method: str = "") -> Self:
        count = degree + 1
        return cls(np.full(count, -inf), np.full(count, inf), [None] * count, method)

    def with_member(self, member: Member, logs: Floats) -> Self:
        """`logs` are lower bounds on its residuals, from degree 0 on."""
        return self.with_lows(replace(self, lows=logs, members=[member] * logs.size))

    def with_lows(self, subclass: "Bracket") -> Self:
        lows, members = self.lows.copy(), list(self.members)
        for degree in np.flatnonzero(subclass.lows > lows[: subclass.lows.size]).tolist():
            lows[degree], members[degree] = subclass.lows[degree], subclass.members[degree]
        return replace(self, lows=lows, members=members)

    def capped(self, logs: Floats) -> Self:
        """`logs` are upper bounds from degree 0 on, or NaN. Any that a member refutes is unused."""
        highs, lows = self.highs.copy(), self.lows[: logs.size]
        bounds = np.where(logs >= lows - _TIE, np.maximum(logs, lows), inf)
        highs[: logs.size] = np.minimum(highs[: logs.size], bounds)
        return replace(self, highs=highs)

    def within(self, degree: int) -> "Bracket":
        """Continued up to a degree, with nothing known of those that it lacked."""
        return self.unknown(degree, self.method).with_lows(self).capped(self.highs)

    def union(self, other: "Bracket") -> Self:
        """For the members of both classes."""
        return replace(self.with_lows(other), highs=np.maximum(self.highs, other.highs))

    def changed(self, change: Callable[[Member], Member]) -> Self:
        """With each member changed in a way that keeps its residuals."""
        return replace(self, members=[each and change(each) for each in self.members])

    def along(self, u: Floats) -> Self:
        return self.changed(lambda member: member.along(u))

    def never_rising(self) -> Self:
        """A high end holds at every later degree, and a low end at every earlier one."""
        lows, members = self.lows.copy(), list(self.members)
        for degree in reversed(range(lows.size - 1)):
            if lows[degree] < lows[degree + 1]:
                lows[degree], members[degree] = lows[degree + 1], members[degree + 1]
        return replace(self, lows=lows, highs=np.minimum.accumulate(self.highs), members=members)


def logs_of(curves: Sequence[ResidualCurve]) -> tuple[Floats, Floats]:
    """log r and its relative error, by member and degree. One outside L²(μ) raises."""
    if curves[0].statuses[0] is Status.UNDEFINED:
        raise UndefinedError(curves[0].messages[0])
    logs = np.array([curve.log10_residuals for curve in curves]) * log(10)
    errors = np.nan_to_num([curve.errors for curve in curves], nan=inf)
    return logs, errors


def lowest(logs: Floats, errors: Floats) -> Floats:
    """The least that values with these relative errors can be."""
    return np.where(errors < 1, logs + np.log1p(-errors), -inf)


def in_squares(logs: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """A member's log r and its error, from those of its parts, which lie along the axis -2."""
    totals = np.logaddexp.reduce(2 * logs, axis=-2, keepdims=True) / 2
    shares = np.nan_to_num(np.exp(2 * (logs - totals)))
    return totals.squeeze(-2), (shares * np.minimum(errors, 1)).sum(axis=-2)
