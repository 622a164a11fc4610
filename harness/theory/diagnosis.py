"""What a measure's moments and tails say about approximation under it."""

from dataclasses import dataclass
from math import inf, log

import numpy as np
from flint import arb, arb_poly

from harness.approximation.estimates import ERROR_FLOOR
from harness.bounds.constants.directions import law_of, projected
from harness.bounds.constants.laws import MAX_ORDER, UNSEEN, Constants, line_law
from harness.bounds.constants.tails import closed_form_log_norms, rule_of, support
from harness.bounds.errors import HypothesisError
from harness.measures import Law, Measure, as_law, as_measure, marginal_laws
from harness.numerics.balls import affine_moments, factorials, working_precision
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats
from harness.polynomials.degrees import check_degree
from harness.quadrature.moments import highest_defined_degree, integrated_moments

_CONSEQUENCES = {
    "bounded": "band-limited functions are approximated faster than geometrically",
    "strictly sub-exponential": "band-limited functions are approximated faster than geometrically",
    "sub-exponential": "band-limited functions are approximated geometrically",
    "Carleman only": "polynomials are dense, but there is no exponential moment",
    "fails": "Carleman's sum converges, so nothing says that polynomials are dense",
}
_TOLERANCE = 1e-6
_LOG_ROUNDING = 2e-15
_LEAST_SLOPE = 1e-3


@dataclass(frozen=True)
class Diagnosis:
    """Of X - loc. Arrays are indexed by k = 0..degree, and hold NaN where there is no value.

    In several dimensions the arrays are those of the first coordinate, and the constants hold for
    ⟨u,X⟩ in every direction u unless `message` says otherwise. A constant is None where none exists
    or is known.
    """

    tail_class: str
    """bounded, strictly sub-exponential, sub-exponential, Carleman only, fails, or undecided."""
    carleman_holds: bool | None
    message: str
    log10_moments: Floats
    """Of E (X - loc)^2k, which is m_k²."""
    moment_errors: Floats
    """Relative."""
    statuses: list[str]
    carleman_sums: Floats
    """S_k = m_0/m_1 + … + m_(k-1)/m_k. Carleman's condition is that it grows without bound."""
    carleman_series: Floats
    """Σ m_j^(-1/j) over j = 1..k, the classical series, which diverges exactly when S does."""
    growth: tuple[float, float, float] | None
    """(A, K, r), with M(t) = max ‖exp(±tX)‖ ≤ A·exp((Kt)^r)."""
    k1: float | None
    """E exp(2|X|/K1) ≤ e²."""
    reach: float | None
    """M(t) is finite for t below this."""
    largest_density: float | None


def diagnose(measure: Measure, degree: int = 32) -> Diagnosis:
    """The moments up to the order 2·degree, Carleman's sums, the tail class and its constants.

    >>> from harness.measures import Laplace
    >>> found = diagnose(Laplace(), 2)
    >>> found.tail_class, (10**found.log10_moments).round().tolist()
    ('sub-exponential', [1.0, 2.0, 24.0])
    """
    check_degree(degree, MAX_ORDER)
    measure = as_measure(measure).canonical()
    dimension = measure.dimension
    axis = np.eye(1, dimension)[0]
    line = as_law(measure) if dimension == 1 else projected(measure, axis)
    with np.errstate(all="ignore"):
        if line:
            law = of_first = line_law(line, 160, centre=0.0)
            log_norms, errors = _moments(line, degree)
            log_norms += np.arange(degree + 1) * log(line.scale)
        else:
            log_norms, errors = _moments_of_sum(measure, degree)
            law = of_first = law_of(measure, axis, 0)
        first, scope = line or measure, ""
        if dimension > 1:
            try:
                law, scope = law_of(measure, None, 0), "; the constants hold in every direction"
            except HypothesisError:
                scope = "; the constants are those of the first coordinate"
        ratios = np.exp(-np.diff(log_norms))
        roots = np.exp(-log_norms[1:] / np.arange(1, degree + 1))
        tails = law.tails and law.tails.moved(0, law.scale)
        growth = tails.growths[0] if tails and tails.growths else None
        defined = highest_defined_degree(first, degree)
        return Diagnosis(
            tails.tail_class if tails else "undecided",
            tails.tail_class != "fails" if tails else None,
            _verdict(*((first, of_first) if _is_alike(of_first, law) else (measure, law))) + scope,
            2 * log_norms / log(10),
            errors,
            [
                "undefined" if k > defined else "ok" if error < _TOLERANCE else "unresolved"
                for k, error in enumerate(errors)
            ],
            np.r_[0, np.cumsum(np.where(log_norms[1:] == -inf, inf, ratios))],
            np.r_[0, np.cumsum(roots)],
            (float(np.exp(growth.log_a)), float(growth.k), growth.r) if growth else None,
            law.k1 and law.k1 * law.scale,
            float(tails.reach) if tails else None,
            law.largest_density and float(law.largest_density / law.scale),
        )


def _moments(line: Law, degree: int) -> tuple[Floats, Floats]:
    """log m_k, and the relative error of m_k², from two rules or a closed form."""
    log_norms, errors = np.full((2, degree + 1), np.nan)
    order = highest_defined_degree(line, degree)
    if support(line) == (0, 0):
        return np.r_[0, np.full(degree, -inf)], np.zeros(degree + 1)
    coarse, fine = (rule_of(line, order, fine) for fine in (False, True))
    if coarse and fine:
        reached = min(coarse.degree, fine.degree)
        log_norms[: reached + 1] = logs = fine.log_norms(reached)
        errors[: reached + 1] = UNSEEN + 20 * np.abs(logs - coarse.log_norms(reached))
    stated = closed_form_log_norms(line, order) if np.isnan(errors[order]) else None
    if stated is not None:
        log_norms[: order + 1], errors[: order + 1] = stated, ERROR_FLOOR
    return log_norms, errors + _LOG_ROUNDING * np.abs(log_norms)


def _moments_of_sum(measure: Measure, degree: int) -> tuple[Floats, Floats]:
    """`_moments` of a first coordinate that combines independent ones: they convolve."""
    image = measure.linear_image()
    marginals = image and marginal_laws(image.base)
    if not image or not marginals:
        raise ValueError("the measure does not state the law of its first coordinate")
    order = highest_defined_degree(measure, degree)
    count = 2 * order + 1
    log_norms, errors = np.full((2, degree + 1), np.nan)
    with working_precision(128 + 4 * count):
        factorial = factorials(count)
        try:
            of_laws = [law.enclosed_moments(count, integrated_moments) for law in marginals.laws]
        except OutOfReachError:
            return log_norms, errors
        series = arb_poly([1])
        for j in np.flatnonzero(image.matrix[0]).tolist():
            weight, law = arb(image.matrix[0, j]), marginals[j]
            moments = affine_moments(
                of_laws[marginals.index[j]], weight * law.loc, weight * law.scale
            )
            term = arb_poly([m / f for m, f in zip(moments, factorial, strict=True)])
            series = (series * term).truncate(count)
        for k in range(order + 1):
            moment = series[2 * k] * factorial[2 * k]
            log_norms[k], errors[k] = float(moment.log()) / 2, float(moment.rad() / moment.mid())
    return log_norms, errors + ERROR_FLOOR + _LOG_ROUNDING * np.abs(log_norms)


def _is_alike(first: Constants, every: Constants) -> bool:
    """Whether the first coordinate's tails are of the class of the heaviest direction's."""
    classes = {law.tails and law.tails.tail_class for law in (first, every)}
    return len(classes) == 1 and first.order == every.order


def _verdict(line: Measure, law: Constants) -> str:
    if law.tails is None:
        return (
            "no finite computation decides Carleman's condition, and the measure does not state "
            f"its tails{_appearance(law)}"
        )
    if line.moment_limit < inf:
        how = (
            "" if _states_failure(line) else ", judging by the density's tail as far as it is seen"
        )
        return f"the moments end at the order {line.moment_limit:.6g}{how}"
    return _CONSEQUENCES[law.tails.tail_class]


def _states_failure(measure: Measure) -> bool:
    mixture = measure.mixture()
    if mixture:
        return any(_states_failure(member) for _, member in mixture)
    if measure.dimension > 1:
        image, marginals = measure.linear_image(), measure.marginals()
        return any(
            map(_states_failure, marginals.laws if marginals else [image.base] if image else [])
        )
    return as_law(measure).stated_tails() is not None and measure.moment_limit < inf


def _appearance(law: Constants) -> str:
    """Under exp(-|x|^α), a_k falls like k^(-1/α)."""
    if law.order < 8:
        return ""
    low, high = law.order // 2, law.order
    slope = np.log(law.ratios[low - 1] / law.ratios[high - 1]) / log(high / low)
    return (
        f"; up to the order {2 * high} its moments grow like those of exp(-|x|^{1 / slope:.2f})"
        if slope > _LEAST_SLOPE
        else ""
    )
