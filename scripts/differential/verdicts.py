"""Runs the product's calls, and compares what they state with brute force."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, Self

import mpmath as mp

import harness

VERDICTS = ("right", "unresolved", "not judged", "slow", "wrong", "crashed")
"""A case gets the last of these that any of its checks gave."""
SAFETY = 10
"""The error of a rule is this many times its distance from a coarser one."""
LOOSEST = 0.05
"""Brute force with a larger relative error has not converged."""


@dataclass(frozen=True)
class Truth:
    """A value from brute force, with its absolute error. It is NaN if the question has none."""

    value: float
    error: float
    size: float = 1.0
    """That of f. An exact zero can only be judged against it."""

    @classmethod
    def of_rules(cls, values: Sequence[float], rounding: float = 0.0, size: float = 1.0) -> Self:
        coarse, fine = values
        change = abs(fine - coarse)
        is_lost = change > rounding and change > min(abs(coarse), abs(fine))
        return cls(fine, inf if is_lost else SAFETY * change + rounding, size)

    @classmethod
    def between(cls, low: float, high: float, rounding: float = 0.0, size: float = 1.0) -> Self:
        return cls((low + high) / 2, abs(high - low) / 2 + rounding, size)

    def precision(self, stated: float) -> float:
        """The least relative mistake in a stated value that would show."""
        scale = self.size if stated == 0 else abs(self.value)
        if self.error == 0:
            return 0.0
        return float(self.error / scale) if scale else inf

    def __str__(self) -> str:
        return f"{float(self.value):.13g} ± {float(self.error):.1e}"


@dataclass
class Report:
    """What one case found."""

    level: int = 0
    """Which pair of rules brute force uses. A wrong case is tried again with the finer pair."""
    call: str = ""
    findings: list[tuple[str, str]] = field(default_factory=list)
    precisions: list[float] = field(default_factory=list)
    """One for each value that was compared with brute force."""
    methods: dict[str, float] = field(default_factory=dict)
    """The methods that gave a judged value, each with the precision of its loosest."""

    def run(self, call: str) -> Any:
        """The text is what runs, so it reproduces the case after `from harness import *`."""
        self.call = self.call or call
        return eval(call, {name: getattr(harness, name) for name in harness.__all__} | {"inf": inf})

    def note(self, verdict: str, detail: str) -> None:
        self.findings.append((verdict, detail))

    def require(self, holds: bool, detail: str) -> None:
        if not holds:
            self.note("wrong", detail)

    def agree(self, what: str, stated: float, error: float, truth: Truth) -> None:
        """`error` is the absolute one that the product states."""
        if truth.precision(stated) <= LOOSEST or abs(stated) > SAFETY * truth.error:
            is_close = abs(stated - truth.value) <= error + truth.error
            claim = f"{float(stated):.13g} ± {float(error):.1e}"
            self.require(is_close, f"{what} is {claim}, and by brute force {truth}")

    def value(self, what: str, stated: float, error: float, truth: Truth) -> None:
        """The same for a case's main values, which count toward its precision."""
        self.precisions.append(truth.precision(stated))
        self.agree(what, stated, error, truth)

    def above(self, what: str, stated: float, truth: Truth) -> None:
        """A NaN claims nothing."""
        is_below = stated * (1 + 1e-12) < truth.value - truth.error
        self.require(not is_below, f"{what} is {float(stated):.13g}, below brute force's {truth}")

    def row(self, result: Any, truth: Truth) -> None:
        """One degree's value and status: a `Result`, a `Fit` or a `Sandwich`."""
        what = f"degree {result.degree} ({result.method})"
        stated = mp.mpf(result.text or "nan")
        if mp.isnan(truth.value):
            self.precisions.append(0.0)
            self.require(result.status != "ok", f"{what} is {result.text}, but there is no answer")
            return
        if result.status == "undefined":
            self.note("wrong", f"{what} is {truth}, and not undefined: {result.message}")
            return
        precision = truth.precision(stated)
        if result.status == "ok":
            self.value(what, stated, result.error * stated, truth)
        else:
            self.above(f"the upper estimate of {what}", stated, truth)
            if result.method == "projection, upper bound":  # which promises no more
                self.precisions.append(precision)
            else:
                self.note("unresolved", f"{what} is {truth}: {result.message}")
        if result.text and precision <= LOOSEST:
            self.methods[result.method] = max(precision, self.methods.get(result.method, 0.0))

    @property
    def precision(self) -> float:
        return max(self.precisions, default=inf)

    def conclusion(self) -> tuple[str, str]:
        """The verdict, and the first finding that gave it."""
        findings = [("right", ""), *self.findings]
        if min(self.precisions, default=0.0) > LOOSEST:
            findings.append(("not judged", "brute force did not converge"))
        return max(findings, key=lambda finding: VERDICTS.index(finding[0]))
