"""Bounds on a whole residual curve: the least that the paper gives, and the least of all."""

from functools import cached_property
from math import ceil, inf, log
from typing import Protocol

import numpy as np

from harness.bounds.errors import HypothesisError
from harness.bounds.forms.search import Search, is_cheap
from harness.bounds.inputs import BoundInputs
from harness.functions.coercion import TargetLike
from harness.functions.target import source_for
from harness.measures import Measure, as_measure
from harness.numerics.decimal_text import decimal_text
from harness.parameters import Floats
from harness.polynomials.degrees import MAX_DEGREE, check_degree, check_epsilon
from harness.quadrature.moments import highest_defined_degree

EVERY_DEGREE_UP_TO = 1024
"""Beyond it an integral is taken at degrees 0.5% apart, and serves those that follow."""
MAX_SEARCHED_DEGREE = 10**15
VIOLATION_SLACK = 1e-6
"""The exact envelopes can be attained, so rounding must not count as a violation."""
_SPACING = 1.005
_BEYOND_SPACING = 1.006
_DEGREE_ERROR = 0.002


class Residuals(Protocol):
    @property
    def log10_lowest(self) -> Floats:
        """By degree, the least that the residual can be; NaN where that is not known."""


class BoundCurve:
    """Upper bounds on the residuals of degrees 0, 1, …, `degree`. NaN stands for none."""

    def __init__(self, measure: Measure, function: TargetLike, degree: int, seed: int = 0) -> None:
        check_degree(degree)
        measure = as_measure(measure)
        self.degree = degree
        law_of_x = source_for(measure, function).measure
        self._defined = highest_defined_degree(law_of_x, degree) + 1
        self._has_all_moments = law_of_x.moment_limit == inf
        self._problem, self._obstacle = None, ""
        self.names = [""] * (degree + 1)
        """The form and the envelope of the least bound, such as `B2, exact`."""
        paper, least = np.full(degree + 1, inf), np.full(degree + 1, inf)
        with np.errstate(all="ignore"):
            try:
                self._problem = problem = BoundInputs.of(measure, function, degree, seed)
            except HypothesisError as error:
                self._obstacle = str(error)
            else:
                self._paper, wider = Search.pair(problem)
                paper, least = self._fill(wider)
        self.log10_paper_bounds: Floats = np.where(paper < inf, paper / log(10), np.nan)
        self.log10_bounds: Floats = np.where(least < inf, least / log(10), np.nan)

    def _fill(self, wider: Search) -> tuple[Floats, Floats]:
        degrees = np.arange(self._defined)
        if self._defined > EVERY_DEGREE_UP_TO and not is_cheap(wider.problem):
            sparse = EVERY_DEGREE_UP_TO * _SPACING ** np.arange(600)
            kept = np.isin(degrees, sparse.astype(int)) | (degrees <= EVERY_DEGREE_UP_TO)
            degrees = np.union1d(degrees[kept], degrees[-1:])
        paper, least = np.full(self.degree + 1, inf), np.full(self.degree + 1, inf)
        names = np.full(self.degree + 1, "", object)
        for block in np.array_split(degrees, 1 + degrees.size // 512):
            without_b2, found = wider.least(block, with_b2=True)
            paper[block], least[block] = without_b2.logs, found.logs
            names[block] = wider.names(block, found)
            block = block[block <= wider.last_degree_unlike(self._paper)]
            if block.size:
                found = self._paper.least(block)[0]
                is_best = found.logs <= least[block]
                paper[block], least[block] = found.logs, np.minimum(found.logs, least[block])
                if is_best.any():
                    names[block] = np.where(is_best, self._paper.names(block, found), names[block])
        # Residuals never rise, so a bound holds for every later degree.
        paper, lowest = np.minimum.accumulate(paper), np.minimum.accumulate(least)
        source = np.maximum.accumulate(np.where(least == lowest, np.arange(least.size), 0))
        names = names[source]
        paper[self._defined :], lowest[self._defined :], names[self._defined :] = inf, inf, ""
        self.names = names.tolist()
        return paper, lowest

    def text(self, degree: int) -> str:
        """The least bound as decimal text of any size, rounded up; empty if there is none."""
        return decimal_text(self.log10_bounds[degree], 7, ceil)

    def paper_text(self, degree: int) -> str:
        return decimal_text(self.log10_paper_bounds[degree], 7, ceil)

    @cached_property
    def messages(self) -> list[str]:
        """By degree, the hypothesis that fails where a bound is missing."""
        return [self._message(degree) for degree in range(self.degree + 1)]

    def _message(self, degree: int) -> str:
        if not np.isnan(self.log10_paper_bounds[degree]):
            return ""
        subject = "no bound" if np.isnan(self.log10_bounds[degree]) else "no bound in the paper"
        return f"{subject}: {self._reason(degree)}"

    def _reason(self, degree: int) -> str:
        if degree >= self._defined:
            return f"the moment of order {2 * degree} is infinite"
        problem = self._problem
        if problem is None:
            return self._obstacle
        spectrum = problem.spectrum
        if spectrum is None:
            k = problem.derivative[0] if problem.derivative else 0
            return f"J needs a degree of {k} or more, and the moment of order {2 * k}"
        if degree < spectrum.least_degree:
            return f"f is defined by its spectrum only up to degree {spectrum.least_degree}"
        reason = "∫E·W diverges at 0, as the measure has too few moments for a steeper envelope"
        if any(band.decay == "power" and band.rate <= 1 for band in spectrum.bands):
            reason = "f has a jump, so its spectral weight is not integrable"
        try:
            problem.largest_density()
        except HypothesisError as error:
            return f"{reason}; {error}"
        return reason

    def violations(self, curve: Residuals) -> list[bool | None]:
        """Whether each residual is above its bound by more than its own error; None if unknown."""
        lowest = curve.log10_lowest
        above = lowest > self.log10_bounds + VIOLATION_SLACK / log(10)
        unknown = np.isnan(lowest) | np.isnan(self.log10_bounds)
        return [None if no else bool(yes) for yes, no in zip(above, unknown, strict=True)]

    def paper_degree_needed(self, epsilon: float) -> int | None:
        """The least degree at which the paper's bound is within epsilon, even beyond the curve.

        There it is found to 0.2%. None if no degree up to 1e15 will do.
        """
        check_epsilon(epsilon)
        within = np.flatnonzero(self.log10_paper_bounds <= np.log10(epsilon))
        if within.size:
            low, high = int(within[0]) - 1, int(within[0])
            low = low if high <= EVERY_DEGREE_UP_TO else int(low / _BEYOND_SPACING)
        elif self._problem is None or not self._has_all_moments:
            return None
        else:
            low, high = self.degree, MAX_SEARCHED_DEGREE + 1
        while high - low > max(1, _DEGREE_ERROR * low) or (high - low > 1 and high <= MAX_DEGREE):
            degrees = np.unique(np.geomspace(low + 1, high - 1, 28).round())
            with np.errstate(all="ignore"):
                enough = self._paper.least(degrees)[0].logs <= log(epsilon)
            first = int(np.argmax(np.r_[enough, True]))
            low, high = map(int, np.r_[low, degrees, high][first : first + 2])
        return high if high <= MAX_SEARCHED_DEGREE else None

    def __repr__(self) -> str:
        last = f"{self.text(-1)} ({self.names[-1]})" if self.text(-1) else self.messages[-1]
        return f"<BoundCurve: degree {self.degree} gives {last}>"


def bound_curve(measure: Measure, function: TargetLike, degree: int, seed: int = 0) -> BoundCurve:
    """Bounds on `residual_curve(measure, function, degree, seed=seed)`, computed without it.

    >>> from harness.measures import Gaussian
    >>> bounds = bound_curve(Gaussian(), "cos", 16)
    >>> bounds.text(16), bounds.names[16], bounds.paper_degree_needed(1e-3)
    ('3.308...e-08', 'B1, exact', 10)
    """
    return BoundCurve(measure, function, degree, seed)
