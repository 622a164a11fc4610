"""A coordinate's tails, moments and generating function: as stated, or else by quadrature."""

from math import inf

import numpy as np
from scipy import special

from harness.measures import Law, Tails, as_law
from harness.numerics.balls import working_precision
from harness.parameters import Floats
from harness.quadrature.moments import MomentRule


def rule_of(law: Law, degree: int, fine: bool = False) -> MomentRule | None:
    """For one coordinate of Z."""
    return MomentRule.of(law.standard(), degree, fine)


def support(law: Law) -> tuple[float, float]:
    """The least interval that holds a coordinate of Z."""
    parts = [part for component in law.decompose() for part in component.parts]
    ends = [part.loc + part.scale * end for part in parts for end in part.ends]
    return float(min(ends)), float(max(ends))


def tails_of(law: Law, centre: float = 0.0) -> Tails | None:
    """Those of a coordinate of Z - centre; None where no finite computation can decide."""
    low, high = support(law)
    tails = law.stated_tails()
    if high - low < inf and (tails is None or centre):
        return Tails.within(low - centre, high - centre, tails.kappa if tails else None)
    if tails is None and law.moment_limit < inf:
        return Tails("fails")
    mixture = law.standard().mixture() if tails is None else None
    if mixture:
        members = []
        for member in (as_law(member) for _, member in mixture):
            of_member = tails_of(member, (centre - member.loc) / member.scale)
            if of_member:
                members.append(of_member.moved(0, member.scale))
        is_decided = len(members) == len(mixture)
        if is_decided or any(member.tail_class == "fails" for member in members):
            return Tails.heaviest(members)
    return tails and tails.moved(-centre)


def closed_form_log_norms(law: Law, order: int) -> Floats | None:
    """log m_n for n = 0..order, if the measure states its moments and they come out tight."""
    with working_precision(128):
        moments = law.moments(2 * order + 1)
        if moments is None or not all(m > 0 and m.rel_accuracy_bits() > 60 for m in moments[::2]):
            return None
        return np.array([float(moment.log()) / 2 for moment in moments[::2]])


def log_mgf(
    law: Law, s: Floats, centre: float, degree: int, rule: MomentRule | None = None
) -> Floats:
    """log E exp(s(Z - centre)) at increasing |s| of one sign, all within the tails' reach."""
    stated = law.log_mgf(s)
    if stated is not None:
        return stated - s * centre
    mixture = law.standard().mixture()
    if mixture:
        # One by one, since a rare and heavy member can take over beyond any common window.
        weights = [weight for weight, _ in mixture]
        members = [as_law(member) for _, member in mixture]
        each = [log_mgf(m, s * m.scale, (centre - m.loc) / m.scale, degree) for m in members]
        log_shares = np.log(weights) - np.log(np.sum(weights))
        return special.logsumexp(np.array(each) + log_shares[:, None], axis=0)
    rule = rule or rule_of(law, degree)
    return rule.moved(centre).log_mgf(s) if rule else np.full(s.size, inf)
