"""Tests of a finished answer against f's values.

If ‖f - p‖ = r in L^q, then by Markov's inequality at most a share k^-q of μ has |f - p| > k·r,
whatever the tails. That shows a value which is too low by a factor, and a wrong polynomial. It does
not show a wrong digit, which is why each rewrite is also tested where it is made.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import inf, sqrt

import numpy as np
from scipy import special

from harness.approximation.checking.probe import Probe
from harness.approximation.estimates import Estimates
from harness.approximation.outcome import Outcome
from harness.numerics.errors import refute
from harness.parameters import Floats, OfPoints
from harness.polynomials import Polynomial

POWERS = {"l1": 1.0, "l2": 2.0, "max": inf}

_MULTIPLES = np.array([1.1, 1.5, 2.0, 4.0, 8.0, 32.0])
_FALSE_ALARM = 1e-10
"""The chance, at each multiple, that a right answer is refuted."""


def obeys_markov(gaps: Floats, residual: float, power: float) -> bool:
    """Whether independent draws of f - p are consistent with that norm of it.

    >>> obeys_markov(np.ones(100), 1.0, 2), obeys_markov(np.ones(100), 0.5, 2)
    (True, False)
    """
    counts = np.count_nonzero(np.abs(gaps) > residual * _MULTIPLES[:, None], axis=1)
    chances = special.bdtrc(counts - 1, gaps.size, _MULTIPLES**-power)
    return bool(chances.min() > _FALSE_ALARM)


def check_spread(probe: Probe, outcome: Outcome) -> None:
    """r_0 is f's deviation, so two draws of f differ by √2·r_0 in L². It needs no polynomial."""
    sample = probe.sample
    half = len(sample.values) // 2
    others = np.roll(sample.values, half)
    deviation = _ceiling(outcome.estimates, 0)
    is_first = np.arange(others.size) < half

    def claim(gaps: Floats) -> bool:
        return obeys_markov(gaps, sqrt(2) * deviation, 2)

    if not probe.holds(lambda _: np.where(is_first, others, np.nan), claim):
        refute(f"f varies by more than the residual of degree 0, {deviation:.3g}, allows")


def with_checked_polynomial(probe: Probe, outcome: Outcome) -> Outcome:
    """The same outcome, whose polynomial is built once, and then tested against its residual."""

    @cache
    def build() -> Polynomial | None:
        polynomial: Polynomial | None = outcome.polynomial()
        if polynomial is not None and len(outcome.estimates):
            # A polynomial that ends early serves the degrees up to the last that it holds.
            degree = min(polynomial.degree, len(outcome.estimates) - 1)
            check_fit(probe, polynomial, _ceiling(outcome.estimates, degree), "l2")
        return polynomial

    return replace(outcome, polynomial=build)


def check_fit(
    probe: Probe, polynomial: Polynomial, residual: float, norm: str, relative: bool = False
) -> None:
    """`residual` is the most that the row allows."""
    if relative:  # No gap is larger than the relative error times the largest |f|.
        residual *= np.nanmax(np.abs(probe.sample.values), initial=0)
    if not probe.holds(_on_points(polynomial), lambda g: obeys_markov(g, residual, POWERS[norm])):
        refute(f"the polynomial is further from f, at points of μ, than {residual:.3g} allows")


def check_sandwich(probe: Probe, lower: Polynomial, upper: Polynomial) -> None:
    claims: dict[str, tuple[Polynomial, Callable[[Floats], np.bool_]]] = {
        "lower": (lower, lambda gaps: np.all(gaps >= 0)),
        "upper": (upper, lambda gaps: np.all(gaps <= 0)),
    }
    for name, (side, claim) in claims.items():
        if not probe.holds(_on_points(side), claim):
            refute(f"the {name} polynomial crosses f at a point of μ")


def _on_points(polynomial: Polynomial) -> OfPoints:
    takes_numbers = polynomial.is_on_line and polynomial.direction is None
    return lambda points: polynomial(points[:, 0] if takes_numbers else points)


def _ceiling(estimates: Estimates, degree: int) -> float:
    """The most that a residual may be. It is infinite where only an estimate is claimed."""
    if degree >= len(estimates) or not estimates.errors[degree] < 1:
        return inf
    return float(np.exp2(estimates.take([degree]).log2_upper[0]))
