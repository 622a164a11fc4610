"""The constants of a law on the line that the bounds use."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import inf, log

import numpy as np
from pydantic import BaseModel
from scipy import special

from harness.bounds.constants.tails import (
    closed_form_log_norms,
    log_mgf,
    rule_of,
    tails_of,
)
from harness.bounds.errors import HypothesisError
from harness.measures import Atoms, Discrete, Law, Tails, WaveResidual
from harness.measures.growth import LEAST_WIDTH
from harness.parameters import Floats
from harness.quadrature.moments import MomentRule

MAX_ORDER = 2048
"""Moments m_n are taken up to here. Higher degrees use these, and M(t)."""
UNSEEN = 1e-10
"""The share of a moment that may lie outside a rule's window."""
_KNOTS = 600
_ABOVE_JENSEN, _ROOT_ERROR = 1.001, 1e-13
_TOWARD_REACH = 1 - np.geomspace(1e-9, 0.2, 120)
"""M(t) grows without bound at its reach, so from 0.8 of it on the tilts crowd there."""


@dataclass(frozen=True, eq=False)
class Constants:
    """X = centre + scale·Z, with upper bounds on the constants of Z.

    No envelope depends on the centre, so any will do.
    """

    scale: float
    log_norms: Floats
    """log m_n, convex in n, from n = 0 for as long as they are finite and within reach."""
    tails: Tails | None
    t: Floats
    log_m: Floats
    """log M(t), at the increasing t where it is finite and known."""
    largest_density: float | None = None
    wave_residual: WaveResidual | None = None
    rule: MomentRule | None = None
    """For Z itself, or for a variable that is larger in size."""
    rule_holds_tilts: bool = False

    @property
    def order(self) -> int:
        return self.log_norms.size - 1

    @property
    def ratios(self) -> Floats:
        """a_k = m_(k-1)/m_k, for k = 1..order."""
        return np.exp(-np.diff(self.log_norms))

    @cached_property
    def k1(self) -> float | None:
        """A K with E exp(2|Z|/K) ≤ e²: the least, where quadrature can follow the tilt."""
        # exp|y| ≤ exp(y) + exp(-y), so 2·M(t)² ≤ e² is enough.
        enough = self.t[self.log_m <= 1 - log(2) / 2]
        if not enough.size:
            return None
        t, rule = float(enough[-1]), self.rule
        if rule and self.rule_holds_tilts:
            sizes = np.abs(rule.points)
            mean = float(np.exp(rule.log_weights) @ sizes)

            def excess(s: float) -> float:
                return float(rule.log_means(np.array([2 * s]), sizes)[0] - 2)

            # By Jensen's inequality the root is below 1/E|Z|.
            root = min(_ABOVE_JENSEN / mean, self.t[-1]) if mean else 0.0
            if mean and excess(t) < 0 < excess(root):
                # The excess is convex, so Newton's steps near the root from above.
                step = inf
                while step > _ROOT_ERROR * root:
                    value = excess(root)
                    tilted = np.exp(rule.log_weights + 2 * root * sizes - value - 2)
                    step = value / (2 * float(tilted @ sizes))
                    root -= step
                t = root if rule.holds(2 * root, sizes) else t
        return 1 / t

    def log_tail_norms(self, radii: Floats, k: int) -> Floats:
        """log ‖max(|Z| - R, 0)^k‖ for each R; k = 0 stands for the indicator of |Z| > R."""
        if self.order < k:
            raise HypothesisError(f"the moment of order {2 * k} is infinite")
        n = np.arange(k, self.order + 1.0)
        # Markov's inequality, with the peak of (x - R)^k/x^n; and what the rule may leave out.
        peaks = special.xlogy(k, k) + special.xlogy(n - k, n - k) - special.xlogy(n, n)
        powers = self.log_norms[k:] - np.multiply.outer(np.log(radii), n - k)
        markov = (powers + peaks).min(axis=1)
        if self.rule is None or not k:
            return markov
        excess = np.maximum(np.abs(self.rule.points) - radii[:, None], 0) ** (2 * k)
        seen = np.log(excess @ np.exp(self.rule.log_weights))
        unseen = 2 * powers[:, : max(self.rule.degree - k, 0) + 1].min(axis=1) + log(UNSEEN)
        return np.fmin(markov, np.logaddexp(seen, unseen) / 2)


def line_law(measure: Law, order: int, centre: float | None = None) -> Constants:
    """About `loc`, as in the paper, unless the mean lies over three standard deviations away."""
    measure = _coarsened(measure)
    return (_line_law if _is_constant(measure) else _line_law.__wrapped__)(measure, order, centre)


def _is_constant(value: object) -> bool:
    """Whether equal parameters mean an equal law, now and later: it holds no array or file."""
    if isinstance(value, BaseModel):
        return all(_is_constant(getattr(value, name)) for name in type(value).model_fields)
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, float | int | str | None)


@lru_cache(maxsize=16)  # the cells of a sweep share their measures
def _line_law(measure: Law, order: int, centre: float | None) -> Constants:
    rule_degree = min(2 * order, MAX_ORDER + 256)
    rule = rule_of(measure, rule_degree)
    if centre is None:
        centre = measure.moment_centre
        if rule and rule.degree:
            deviation = np.exp(rule.moved(rule.mean).log_norms(1)[1])
            centre = rule.mean if abs(rule.mean - centre) > 3 * deviation else centre
    log_norms = _log_norms(measure, rule, centre, order)
    tails = tails_of(measure, centre)
    t = _tilts(log_norms, tails)
    log_m = np.empty(0)
    if t.size:
        signs = (2,) if measure.symmetric and not centre else (2, -2)
        log_m = np.max([log_mgf(measure, s * t, centre, rule_degree, rule) for s in signs], 0) / 2
    return Constants(
        measure.scale,
        log_norms,
        tails,
        t[log_m < inf],
        log_m[log_m < inf],
        measure.largest_density(),
        measure.wave_residual(),
        rule and rule.moved(centre),
        rule_holds_tilts=not measure.standard().mixture(),
    )


def _coarsened(measure: Law) -> Law:
    """Many atoms as a few, with each one's mass shared between two neighbours about its mean.

    That raises the mean of every convex function, and only to second order in their spacing.
    """
    atoms, *others = (part for each in measure.decompose() for part in each.parts)
    if others or not isinstance(atoms, Atoms) or atoms.points.size <= 4 * _KNOTS:
        return measure
    x, last = atoms.points, atoms.points.size - 1
    inward = np.geomspace(1, last / 2, _KNOTS).astype(int) - 1
    even = np.searchsorted(x, np.linspace(x[0], x[-1], _KNOTS)).clip(0, last)
    knots = x[np.unique(np.r_[inward, last - inward, even])]
    position = np.interp(x, knots, np.arange(knots.size))
    left = position.astype(int).clip(0, knots.size - 2)
    moved = atoms.weights * (position - left)
    weights = np.bincount(left, atoms.weights - moved, knots.size) + np.bincount(left + 1, moved)
    return Discrete(
        points=(atoms.loc + atoms.scale * knots).tolist(),
        weights=weights.tolist(),
        loc=measure.loc,
        scale=measure.scale,
    )


def _log_norms(measure: Law, rule: MomentRule | None, centre: float, order: int) -> Floats:
    order = int(min(order, np.ceil(measure.moment_limit / 2) - 1))
    log_norms = None
    if not centre and (rule is None or rule.degree < order):
        log_norms = closed_form_log_norms(measure, order)
    if log_norms is None:
        log_norms = rule.moved(centre).log_norms(min(order, rule.degree)) if rule else np.zeros(1)
    return np.maximum(log_norms, log(LEAST_WIDTH) * np.arange(log_norms.size))


def _tilts(log_norms: Floats, tails: Tails | None) -> Floats:
    """Where M(t) is tabulated. The best t for a zero of order N is about N·a_N."""
    if tails is None or not tails.reach or log_norms.size < 2:
        return np.empty(0)
    best = np.arange(1, log_norms.size) * np.exp(-np.diff(log_norms))
    t = np.geomspace(min(best.min(), tails.reach) / 30, best.max() * 4, 600)
    if tails.reach == inf:
        return t
    return np.union1d(t[t < tails.reach * _TOWARD_REACH.min()], tails.reach * _TOWARD_REACH)
