"""The constants of ⟨u,X⟩ in any dimension, from the structure that a measure states.

- Rotation-invariant, data, or a mixture of those: from its own law.
- Independent coordinates, of up to 64 shapes: log M is at most t²·Σ u_j²·sup log M_j(s)/s² over s
  ≤ t·max|u_j|, which has no factor of the dimension.
- A·Y: those of ⟨Aᵀu,Y⟩.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, log

import numpy as np
from scipy import special

from harness.bounds.constants.laws import MAX_ORDER, Constants, line_law
from harness.bounds.constants.tails import rule_of, support
from harness.bounds.errors import HypothesisError
from harness.measures import (
    Discrete,
    Empirical,
    Growth,
    Law,
    Marginals,
    Measure,
    Tails,
    as_law,
    law_along,
    marginal_laws,
)
from harness.measures.growth import LEAST_WIDTH
from harness.parameters import Floats

_LEAST_ORDER = 160
_MAX_SHAPES = 64
"""Each distinct law of a coordinate, up to loc and scale, costs a quadrature."""
_BETWEEN_ENTRIES = 1.002
"""How far log M(s)/s² may peak between two entries of a law's table, which are 2% apart."""


def projected(measure: Measure, u: Floats) -> Law | None:
    """The law of ⟨u,X⟩, which bounds a ridge function's residual even if it does not equal it."""
    found = law_along(measure, u)
    return found and found[0]


def law_of(measure: Measure, direction: Floats | None, degree: int) -> Constants:
    """The constants of ⟨u,X⟩ for degrees up to this one. Without a u they hold for every u."""
    measure = measure.canonical()
    order = min(max(degree + 1, _LEAST_ORDER), MAX_ORDER)
    if measure.dimension == 1:
        return line_law(as_law(measure), order)
    line = _any_direction(measure) if direction is None else projected(measure, direction)
    if line:
        return line_law(line, order)
    marginals = marginal_laws(measure)
    if marginals:
        return _sum_law(marginals, direction, order)
    masses = measure.point_masses() if direction is None else None
    if masses:
        mean = np.average(masses.points, 0, masses.weights)
        distances = np.linalg.norm(masses.points - mean, axis=1)
        law = Empirical(distances) if masses.are_rows else Discrete(distances, masses.weights)
        return line_law(as_law(law), order, centre=0.0)
    image = measure.linear_image()
    if image is None:
        which = "every direction" if direction is None else "this direction"
        raise HypothesisError(f"the law of ⟨u,X⟩ is not known for this measure in {which}")
    if direction is not None:
        form = direction @ image.matrix
        length = float(np.linalg.norm(form))
        if not length:
            return line_law(Discrete([0.0]), order)
        of_base = law_of(image.base, form / length, degree)
        return replace(of_base, scale=of_base.scale * length)
    # The longest direction has the largest envelopes, but not the highest density.
    of_base = law_of(image.base, None, degree)
    return replace(
        of_base,
        scale=of_base.scale * float(np.linalg.norm(image.matrix, 2)),
        largest_density=None,
        wave_residual=of_base.wave_residual and replace(of_base.wave_residual, is_exact=False),
    )


def _any_direction(measure: Measure) -> Law | None:
    """The law of ⟨u,X⟩ up to a shift, if no u differs from another."""
    dimension = measure.dimension
    if measure.radial():
        return projected(measure, np.eye(1, dimension)[0])
    # A plug-in may state no more than its projections.
    axis = projected(measure, np.eye(1, dimension)[0])
    diagonal = measure.projection(np.full(dimension, dimension**-0.5))
    if axis is None or diagonal is None:
        return None
    unmoved = [repr(line.moved(-line.loc)) for line in (axis, as_law(diagonal))]
    return axis if unmoved[0] == unmoved[1] else None


@dataclass(frozen=True)
class _LikeTerms:
    """The terms w_j·Z_j of a sum in which the Z_j have one law, and are centred."""

    shape: Law
    law: Constants
    weights: Floats
    """The |w_j| that are not 0. For all directions at once, the largest that one can be."""

    @property
    def largest(self) -> float:
        return float(self.weights.max())

    def log_m(self) -> tuple[Floats, Floats]:
        """With ψ = log M, the sum has Σ ψ(t·|w_j|) ≤ t²·Σ w_j²·sup ψ(s)/s² over s ≤ t·max|w_j|."""
        law = self.law
        ratios = law.log_m / law.t**2
        highest = np.fmax.accumulate(np.r_[np.exp(2 * law.log_norms[1:2]), ratios])
        highest = highest[highest.size - ratios.size :]
        t = law.t / self.largest
        ratios = np.where(highest > ratios, _BETWEEN_ENTRIES * highest, ratios)
        return t, t**2 * (self.weights @ self.weights) * ratios

    def growths(self, is_one_direction: bool) -> list[Growth]:
        tails, largest = self.law.tails, self.largest
        growths = [
            Growth(
                growth.log_a * self.weights.size,
                growth.k * largest * float(np.linalg.norm(self.weights / largest, growth.r)),
                growth.r,
            )
            for growth in (tails.growths if tails else ())
            if is_one_direction or (growth.r >= 2 and not growth.log_a)
        ]
        if tails and tails.tail_class == "bounded":  # Hoeffding's lemma
            radius = max(float(np.ptp(support(self.shape))) / 2, LEAST_WIDTH)
            growths.append(Growth(0.0, radius * float(np.linalg.norm(self.weights)), 2.0))
        return growths


def _terms(
    marginals: Marginals[Law], u: Floats | None, order: int
) -> tuple[list[_LikeTerms], float]:
    """⟨u,X⟩ less its mean, as a scale times a sum."""
    shapes = Marginals.of([law.standard() for law in marginals.laws])
    sizes = np.array([law.scale for law in marginals.laws])[marginals.index]
    sizes = sizes if u is None else sizes * np.abs(u)
    scale = float(sizes.max() * (1 if u is None else np.linalg.norm(sizes / sizes.max())))
    index = shapes.index[marginals.index]
    used = np.unique(index[sizes > 0])
    if used.size > _MAX_SHAPES:
        raise HypothesisError(f"the coordinates have over {_MAX_SHAPES} different shapes")
    terms = []
    for place in used.tolist():
        shape, weights = shapes.laws[place], sizes[(index == place) & (sizes > 0)] / scale
        rule = None if shape.symmetric else rule_of(shape, 1)
        law = line_law(shape, order, rule.mean if rule else 0.0)
        terms.append(_LikeTerms(shape, law, weights.max(keepdims=True) if u is None else weights))
    return terms, scale


def _sum_law(marginals: Marginals[Law], u: Floats | None, order: int) -> Constants:
    """Σ u_j·X_j for independent X_j (Lemmas 6.6 and 6.7).

    What adds over the terms for one u is at most its largest value for all u, since Σ u_j² = 1.
    """
    terms, scale = _terms(marginals, u, order)
    tables = [each.log_m() for each in terms]
    t, log_m = min(tables, key=lambda table: table[0].max(initial=0))
    if t.size and terms[1:]:
        # log M is convex and 0 at 0, so its chords lie above it.
        chords = [np.interp(t, np.r_[0, grid], np.r_[0, values]) for grid, values in tables]
        log_m = _BETWEEN_ENTRIES * np.max(chords, 0) if u is None else np.sum(chords, 0)
    return Constants(
        scale,
        _sum_norms(terms, u is not None, t, log_m),
        _sum_tails(terms, u is not None),
        t,
        log_m,
        _sum_density(terms, u is not None) if u is not None or not marginals.laws[1:] else None,
    )


def _sum_norms(
    terms: Sequence[_LikeTerms], is_one_direction: bool, t: Floats, log_m: Floats
) -> Floats:
    order = min(each.law.order for each in terms)
    if not order:
        return np.zeros(1)
    n = np.arange(1.0, order + 1)
    roots = np.array([each.law.log_norms[1 : order + 1] / n for each in terms])
    squares = 2 * roots + np.log([[each.weights @ each.weights] for each in terms])
    total = np.logaddexp.reduce if is_one_direction else np.maximum.reduce
    # Khintchine's inequality, after symmetrising; Minkowski's; and cosh y ≥ y^2n/(2n)!.
    log_gaussian = (special.gammaln(2 * n + 1) - special.gammaln(n + 1) - n * log(2)) / 2
    symmetrising = [[0 if each.shape.symmetric else log(4)] for each in terms]
    candidates = [n * total(squares + symmetrising) / 2 + log_gaussian]
    if is_one_direction:
        candidates.append(n * total(roots + np.log([[each.weights.sum()] for each in terms])))
    if t.size:
        powers = (log_m - np.multiply.outer(n, np.log(2 * t))).min(axis=1)
        candidates.append(powers + special.gammaln(2 * n + 1) / 2)
    log_norms = np.r_[0, total(squares[:, 0]) / 2, np.min(candidates, axis=0)[1:]]
    from scipy import optimize  # takes 0.3 s, which a sweep on the line need not pay

    # The true logarithms are convex, so they lie under the convex minorant too.
    return np.r_[0, np.cumsum(optimize.isotonic_regression(np.diff(log_norms)).x)]


def _sum_tails(terms: Sequence[_LikeTerms], is_one_direction: bool) -> Tails | None:
    known = [
        replace(
            each.law.tails,
            reach=each.law.tails.reach / each.largest,
            growths=each.growths(is_one_direction),
        )
        for each in terms
        if each.law.tails
    ]
    if len(known) < len(terms):
        return next((tails for tails in known if tails.tail_class == "fails"), None)
    if len(known) == 1:
        return known[0]
    heaviest = Tails.heaviest(known)
    if heaviest is None:
        return None
    growths = []
    for r in sorted({growth.r for tails in known for growth in tails.growths}):
        usable = [[each for each in tails.growths if each.r <= r] for tails in known]
        if all(usable):
            chosen = [min(each, key=lambda g: (-g.r, g.k)) for each in usable]
            # (Kt)^s ≤ 1 + (Kt)^r for s < r.
            log_a = sum(growth.log_a + (growth.r < r) for growth in chosen)
            sizes = np.array([growth.k for growth in chosen])
            k = sizes.max() * np.linalg.norm(sizes / sizes.max(), r if is_one_direction else inf)
            growths.append(Growth(log_a, float(k), r))
    return replace(heaviest, growths=growths)


def _sum_density(terms: Sequence[_LikeTerms], is_one_direction: bool) -> float | None:
    """No more than any one term's; and by the theorems of Rogozin and Ball, √2/√Σ (w_j/ρ_j)²."""
    heights = [each.law.largest_density for each in terms]
    if not is_one_direction:
        return heights[0] and heights[0] * 2**0.5  # of coordinates that are all alike
    widths = [each.weights / height for each, height in zip(terms, heights, strict=True) if height]
    every = np.concatenate([[], *widths])
    if not every.any():
        return inf if all(heights) else None
    return float(min(1 / every.max(), 2**0.5 / np.linalg.norm(every)))
