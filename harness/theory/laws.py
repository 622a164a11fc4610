"""The constants of a law on the line that the bounds use, for ⟨u,X⟩ in any dimension."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, log

import numpy as np
from scipy import optimize, special

from harness.measures import Discrete, Empirical, Measure, Mixture
from harness.measures.atoms import Finite, Rows
from harness.measures.growth import Growth, Tails, WaveResidual
from harness.measures.mixture import MixtureBase
from harness.parameters import Floats
from harness.theory.errors import HypothesisError
from harness.theory.tails import Quadrature, closed_form_log_norms, log_mgf, support, tails_of

MAX_ORDER = 2048
"""Moments m_n are taken up to here. Higher degrees use these, and M(t)."""
UNSEEN = 1e-10
"""The share of a moment that may lie outside a rule's window."""
_LEAST_ORDER = 160
_KNOTS = 600


@dataclass(frozen=True, eq=False)
class Law:
    """X = centre + scale·Z, with upper bounds on the constants of Z.

    No envelope depends on the centre, so any will do.
    """

    centre: float
    scale: float
    log_norms: Floats
    """log m_n, convex in n, from n = 0 for as long as they are finite and within reach."""
    tails: Tails | None
    t: Floats
    log_m: Floats
    """log M(t), at the increasing t where it is finite and known."""
    largest_density: float | None = None
    wave_residual: WaveResidual | None = None
    rule: Quadrature | None = None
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
            if mean and excess(t) < 0 < excess(high := min(1.001 / mean, self.t[-1])):
                root = optimize.brentq(excess, t, high, xtol=1e-12 * t)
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


def law_of(measure: Measure, direction: Floats | None, degree: int) -> Law:
    """The constants of ⟨u,X⟩ for degrees up to this one. Without a u they hold for every u."""
    measure = measure.loaded()
    order = min(max(degree + 1, _LEAST_ORDER), MAX_ORDER)
    dimension = measure.dimension
    if dimension == 1:
        return line_law(measure, order)
    if direction is not None:
        if line := projected(measure, direction):
            return line_law(line, order)
    elif line := measure.projection(np.full(dimension, dimension**-0.5)):
        return line_law(line, order)  # an exact projection off the axes: no direction differs
    elif isinstance(measure, Rows) and not measure.is_product:
        distances = np.linalg.norm(measure.rows() - measure.rows().mean(axis=0), axis=1)
        return line_law(Empirical(points=distances), order, centre=0.0)
    if not measure.is_product:
        raise HypothesisError("the law of ⟨u,X⟩ is not known for this measure in this direction")
    return _sum_law(measure.coordinate(), direction, order)


def projected(measure: Measure, u: Floats) -> Measure | None:
    """The law of ⟨u,X⟩, which bounds a ridge function's residual even if it does not equal it."""
    if line := measure.projection(u):
        return line
    if isinstance(measure, Rows) and not measure.is_product:
        return Empirical(points=measure.rows() @ u)
    if isinstance(measure, MixtureBase) and not measure.is_product:
        weights, members = zip(*measure.members(), strict=True)
        lines = tuple(line for member in members if (line := projected(member, u)))
        if len(lines) < len(members):
            return None
        return Mixture(
            components=lines, weights=weights, loc=measure.loc * u.sum(), scale=measure.scale
        )
    if measure.is_product and len(ends := set(support(measure))) == 1:
        return Discrete(points=((measure.loc + measure.scale * ends.pop()) * u.sum(),))
    return None


def line_law(measure: Measure, order: int, centre: float | None = None) -> Law:
    """About `loc`, as in the paper, unless the mean lies over three standard deviations away."""
    measure = _coarsened(measure)
    rule_degree = min(2 * order, MAX_ORDER + 256)
    rule = Quadrature.of(measure, rule_degree)
    if centre is None:
        centre = 0.0
        if rule and rule.degree:
            deviation = np.exp(rule.moved(rule.mean).log_norms(1)[1])
            centre = rule.mean if abs(rule.mean) > 3 * deviation else 0.0
    log_norms = _log_norms(measure, rule, centre, order)
    tails = tails_of(measure, centre)
    t = _tilts(log_norms, tails)
    log_m = np.empty(0)
    if t.size:
        signs = (2,) if measure.symmetric and not centre else (2, -2)
        log_m = np.max([log_mgf(measure, s * t, centre, rule_degree, rule) for s in signs], 0) / 2
    return Law(
        measure.loc + measure.scale * centre,
        measure.scale,
        log_norms,
        tails,
        t[log_m < inf],
        log_m[log_m < inf],
        measure.largest_density(),
        measure.wave_residual(),
        rule and rule.moved(centre),
        rule_holds_tilts=not isinstance(measure, MixtureBase),
    )


def _coarsened(measure: Measure) -> Measure:
    """Many atoms as a few, with each one's mass shared between two neighbours about its mean.

    That raises the mean of every convex function, and only to second order in their spacing.
    """
    if not isinstance(measure, Finite) or (atoms := measure.atoms()).points.size <= 4 * _KNOTS:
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
        points=knots.tolist(), weights=weights.tolist(), loc=measure.loc, scale=measure.scale
    )


def _log_norms(measure: Measure, rule: Quadrature | None, centre: float, order: int) -> Floats:
    order = int(min(order, np.ceil(measure.moment_limit / 2) - 1))
    log_norms = None
    if not centre and (rule is None or rule.degree < order):
        log_norms = closed_form_log_norms(measure, order)
    if log_norms is None:
        log_norms = rule.moved(centre).log_norms(min(order, rule.degree)) if rule else np.zeros(1)
    # A point mass gets a width, so that frequencies have a unit.
    return np.maximum(log_norms, log(1e-100) * np.arange(log_norms.size))


def _tilts(log_norms: Floats, tails: Tails | None) -> Floats:
    """Where M(t) is tabulated. The best t for a zero of order N is about N·a_N."""
    if tails is None or not tails.reach or log_norms.size < 2:
        return np.empty(0)
    best = np.arange(1, log_norms.size) * np.exp(-np.diff(log_norms))
    t = np.geomspace(min(best.min(), tails.reach) / 30, best.max() * 4, 600)
    if tails.reach == inf:
        return t
    return np.union1d(t[t < tails.reach * 0.8], tails.reach * (1 - np.geomspace(1e-9, 0.2, 120)))


def _sum_law(coordinate: Measure, u: Floats | None, order: int) -> Law:
    """Σ u_j·Z_j for independent, centred Z_j (Lemmas 6.6 and 6.7).

    With ψ = log M, the sum has Σ ψ(t·|u_j|) ≤ t²·sup ψ(s)/s² over s ≤ t·max|u_j|.
    """
    rule = None if coordinate.symmetric else Quadrature.of(coordinate, 1)
    one = line_law(coordinate, order, rule.mean if rule else 0.0)
    largest = 1.0 if u is None else float(np.abs(u).max())
    t, ratios = one.t / largest, one.log_m / one.t**2
    highest = np.fmax.accumulate(np.r_[np.exp(2 * one.log_norms[1:2]), ratios])[-t.size :][: t.size]
    # A peak may lie between two entries of the table.
    log_m = t**2 * np.where(highest > ratios, 1.002 * highest, ratios)

    n = np.arange(one.order + 1.0)
    # Khintchine's inequality, after symmetrising; Minkowski's; and cosh y ≥ y^2n/(2n)!.
    log_gaussian = (special.gammaln(2 * n + 1) - special.gammaln(n + 1) - n * log(2)) / 2
    candidates = [one.log_norms + log_gaussian + (0 if coordinate.symmetric else n * log(2))]
    if u is not None:
        candidates.append(one.log_norms + n * np.log(np.abs(u).sum()))
    if t.size:
        powers = (log_m - np.multiply.outer(n, np.log(2 * t))).min(axis=1)
        candidates.append(powers + special.gammaln(2 * n + 1) / 2)
    log_norms = np.min(candidates, axis=0)
    log_norms[:2] = one.log_norms[:2]
    if one.order:  # the true logarithms are convex, so they lie under the convex minorant too
        log_norms = np.r_[0, np.cumsum(optimize.isotonic_regression(np.diff(log_norms)).x)]

    height = one.largest_density
    return Law(
        one.centre * (1.0 if u is None else u.sum()),
        one.scale,
        log_norms,
        one.tails and _sum_tails(one.tails, coordinate, u, largest),
        t,
        log_m,
        # The factor √2 is that of Ball's theorem on sections of the cube, with Rogozin's.
        height and height * min(1 / largest if u is not None else inf, 2**0.5),
    )


def _sum_tails(tails: Tails, coordinate: Measure, u: Floats | None, largest: float) -> Tails:
    sizes = np.full(1, 1.0) if u is None else np.abs(u[u != 0])
    growths = [
        Growth(
            growth.log_a * sizes.size,
            growth.k * largest * float(np.linalg.norm(sizes / largest, growth.r)),
            growth.r,
        )
        for growth in tails.growths
        if u is not None or (growth.r >= 2 and not growth.log_a)
    ]
    if tails.tail_class == "bounded":
        low, high = support(coordinate)
        growths.append(Growth(0.0, (high - low) / 2, 2.0))  # Hoeffding's lemma
    return replace(tails, reach=tails.reach / largest, growths=growths)
