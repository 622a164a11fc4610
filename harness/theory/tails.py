"""A coordinate's tails, moments and generating function: as stated, or else by quadrature."""

from dataclasses import dataclass
from math import inf

import numpy as np
from flint import ctx
from scipy import special

from harness.approximation import OutOfReachError, UndefinedError, discretise
from harness.approximation.line.solve import highest_defined_degree
from harness.measures import Measure
from harness.measures.growth import Tails
from harness.measures.mixture import MixtureBase
from harness.parameters import Floats

_BLOCK = 2**17


def standard(measure: Measure) -> Measure:
    """The law of one coordinate of Z."""
    return measure.coordinate().model_copy(update={"loc": 0.0, "scale": 1.0})


def support(measure: Measure) -> tuple[float, float]:
    """The least interval that holds a coordinate of Z."""
    parts = [part for component in measure.decompose() for part in component.parts]
    ends = [part.loc + part.scale * end for part in parts for end in part.ends]
    return float(min(ends)), float(max(ends))


def tails_of(measure: Measure, centre: float = 0.0) -> Tails | None:
    """Those of a coordinate of Z - centre; None where no finite computation can decide."""
    low, high = support(measure)
    tails = measure.stated_tails()
    if high - low < inf and (tails is None or centre):
        return Tails.within(low - centre, high - centre, tails.kappa if tails else None)
    if tails is None and measure.moment_limit < inf:
        return Tails("fails")
    if tails is None and isinstance(measure, MixtureBase):
        members = [
            own.moved(0, member.scale)
            for _, member in measure.members()
            if (own := tails_of(member, (centre - member.loc) / member.scale))
        ]
        is_decided = len(members) == len(measure.members())
        if is_decided or any(member.tail_class == "fails" for member in members):
            return Tails.heaviest(members)
    return tails and tails.moved(-centre)


@dataclass(frozen=True)
class Quadrature:
    """A rule for a coordinate of Z that is right for the powers up to 2·degree."""

    points: Floats
    log_weights: Floats
    degree: int

    @classmethod
    def of(cls, measure: Measure, degree: int, fine: bool = False) -> "Quadrature | None":
        """With a lower degree, where the moments end or lie too far out."""
        degree = highest_defined_degree(measure, degree)
        while degree >= 0:
            try:
                points, log_weights = discretise(standard(measure), degree, fine)
                return cls(points[log_weights > -inf], log_weights[log_weights > -inf], degree)
            except (OutOfReachError, UndefinedError):
                degree = min(degree - 1, degree * 3 // 4)
        return None

    @property
    def mean(self) -> float:
        return float(np.exp(self.log_weights) @ self.points)

    def moved(self, centre: float) -> "Quadrature":
        return Quadrature(self.points - centre, self.log_weights, self.degree)

    def log_means(self, factors: Floats, values: Floats) -> Floats:
        """log E exp(factor·value), for each factor."""
        sums = [np.empty(0)]
        for start in range(0, factors.size, step := _BLOCK // values.size + 1):
            terms = np.multiply.outer(factors[start : start + step], values)
            terms += self.log_weights
            top = terms.max(axis=1, keepdims=True)
            terms -= top
            # Clipping errs upward, and spares exp its slow path for results that underflow.
            np.exp(np.maximum(terms, -60, out=terms), out=terms)
            sums.append(top[:, 0] + np.log(terms.sum(axis=1)))
        return np.concatenate(sums)

    def log_norms(self, order: int) -> Floats:
        """log m_n = log √(E Z^2n), for n = 0..order."""
        log_sizes = np.log(np.maximum(np.abs(self.points), 1e-300))
        return np.r_[0, self.log_means(2 * np.arange(1.0, order + 1, dtype=float), log_sizes) / 2]

    def holds(self, s: float, values: Floats) -> bool:
        """Whether exp(s·value)·μ lies where the exponential's series ends within the degree."""
        tilted = s * values + self.log_weights
        beyond = tilted[s * values > 1.6 * self.degree]
        return not beyond.size or bool(beyond.max() < tilted.max() - 36)

    def log_mgf(self, s: Floats) -> Floats:
        """log E exp(sZ) at increasing |s| of one sign; infinite where the rule cannot tell."""
        low, high = 0, s.size
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.holds(s[middle], self.points) else (low, middle)
        return np.r_[self.log_means(s[:low], self.points), np.full(s.size - low, inf)]


def closed_form_log_norms(measure: Measure, order: int) -> Floats | None:
    """log m_n for n = 0..order, if the measure states its moments and they come out tight."""
    with ctx.workprec(128):
        moments = measure.moments(2 * order + 1)
        if moments is None or not all(m > 0 and m.rel_accuracy_bits() > 60 for m in moments[::2]):
            return None
        return np.array([float(moment.log()) / 2 for moment in moments[::2]])


def log_mgf(
    measure: Measure, s: Floats, centre: float, degree: int, rule: Quadrature | None = None
) -> Floats:
    """log E exp(s(Z - centre)) at increasing |s| of one sign, all within the tails' reach."""
    if (stated := measure.log_mgf(s)) is not None:
        return stated - s * centre
    if isinstance(measure, MixtureBase):
        # One by one, since a rare and heavy member can take over beyond any common window.
        weights, members = zip(*measure.members(), strict=True)
        each = [log_mgf(m, s * m.scale, (centre - m.loc) / m.scale, degree) for m in members]
        log_shares = np.log(weights) - np.log(np.sum(weights))
        return special.logsumexp(np.array(each) + log_shares[:, None], axis=0)
    rule = rule or Quadrature.of(measure, degree)
    return rule.moved(centre).log_mgf(s) if rule else np.full(s.size, inf)
