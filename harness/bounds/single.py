"""One bound at one degree, with one envelope and any free parameters fixed."""

from math import inf, log
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from harness.bounds.constants.directions import law_of
from harness.bounds.envelopes import Least
from harness.bounds.errors import HypothesisError
from harness.bounds.forms import master
from harness.bounds.forms.search import scaled_jackson, scaled_smoothing
from harness.bounds.forms.smoothness import jackson_bound, smoothing_bound
from harness.bounds.inputs import BoundInputs
from harness.functions.coercion import TargetLike
from harness.measures import Measure, as_measure
from harness.parameters import Floats
from harness.polynomials.degrees import check_degree
from harness.quadrature.moments import highest_defined_degree

Form = Literal["B0", "B1", "B2", "G", "J"]


def log10_bound(
    measure: Measure,
    function: TargetLike,
    degree: int,
    form: Form = "B1",
    envelope: str = "all",
    *,
    cutoff: float | None = None,
    radius: float | None = None,
    terms: int | None = None,
    seed: int = 0,
) -> float:
    """One bound with one envelope; a `HypothesisError` says why it does not apply.

    `cutoff` is the Ω of B0 and B2, `radius` the R of G and J, and `terms` the m of J. Those left
    out are searched for.

    >>> from harness.measures import Gaussian
    >>> round(10 ** log10_bound(Gaussian(), "cos", 48, "B1", "real"), 3)
    0.854
    """
    check_degree(degree)
    measure = as_measure(measure)
    if any(value is not None and not 0 < value < inf for value in (cutoff, radius, terms)):
        raise ValueError("cutoff, radius and terms must be positive")
    if terms and terms > 10**6:
        raise ValueError(f"terms goes up to 1,000,000, not {terms:,}")
    if highest_defined_degree(measure, degree) < degree:
        raise HypothesisError(f"the moment of order {2 * degree} is infinite")
    with np.errstate(all="ignore"):
        problem = BoundInputs.of(measure, function, degree, seed)
        law, n = problem.law, np.array([[degree + 1.0]])
        least = Least.named(law, envelope)
        turns = master.turning_points(least, law, n)
        cutoff, radius = cutoff and cutoff * law.scale, radius and radius / law.scale
        spectrum = problem.spectrum
        if form == "G":
            if problem.sigma is None:
                raise HypothesisError("G needs a bounded function smoothed by a Gaussian")
            bound = smoothing_bound(law, problem.sigma, least, n, turns, problem.directions, radius)
            bound = scaled_smoothing(bound, problem)
        elif form == "J":
            if problem.derivative is None or degree < problem.derivative[0]:
                raise HypothesisError("J needs a bounded derivative of order k ≤ degree")
            k = problem.derivative[0]
            bound = scaled_jackson(jackson_bound(law, k, least, n, turns, radius, terms), problem)
        elif form not in ("B0", "B1", "B2"):
            raise ValueError(f"form must be B0, B1, B2, G or J, not {form!r}")
        elif spectrum is None:
            raise HypothesisError("the function states no spectrum")
        elif degree < spectrum.least_degree:
            raise HypothesisError(f"{form} needs a degree of {spectrum.least_degree} or more here")
        elif form == "B0":
            bound = master.b0(spectrum, least, n, cutoff)
        else:
            height = problem.largest_density() if form == "B2" else None
            bound = master.b1_and_b2(spectrum, least, n, turns, height, cutoff)[form == "B2"]
    if not bound.logs[0] < inf:
        raise HypothesisError(f"the integral of {form} diverges with the envelope '{envelope}'")
    return float(bound.logs[0] / log(10))


def log10_envelope(
    measure: Measure,
    degree: int,
    frequencies: ArrayLike,
    envelope: str = "all",
    direction: ArrayLike | None = None,
) -> Floats:
    """A bound on the residual of exp(iξ⟨u,x⟩) at each ξ: for a unit vector u, or for all u.

    >>> from harness.measures import Gaussian
    >>> (10 ** log10_envelope(Gaussian(), 1, [0.1], "taylor")).round(5).tolist()  # ξ²·√3/2
    [0.00866]
    """
    check_degree(degree)
    measure = as_measure(measure)
    u = None if direction is None else np.asarray(direction, dtype=float)
    if u is not None and (u.shape != (measure.dimension,) or not np.isclose(u @ u, 1)):
        raise ValueError(f"direction must be a unit vector with {measure.dimension} entries")
    with np.errstate(all="ignore"):
        law = law_of(measure, u, degree)
        log_xi = np.log(np.abs(np.asarray(frequencies, dtype=float)) * law.scale)
        logs = Least.named(law, envelope)(np.array([[degree + 1.0]]), log_xi.reshape(1, -1))
    return logs.reshape(log_xi.shape) / log(10)


def log10_smoothing_bound(
    measure: Measure, sigma: float, directions: int, degree: int, envelope: str = "all"
) -> float:
    """G (Proposition 7.4) for every x ↦ E g(x + σZ), where |g| ≤ 1 depends on a few directions.

    >>> from harness.measures import Gaussian
    >>> log10_smoothing_bound(Gaussian(dim=1000), sigma=1, directions=2, degree=32) < -4
    True
    """
    check_degree(degree)
    measure = as_measure(measure)
    if not 0 < sigma < inf or not 1 <= directions <= measure.dimension:
        raise ValueError(f"sigma must be positive, and directions from 1 to {measure.dimension}")
    with np.errstate(all="ignore"):
        law, n = law_of(measure, None, degree), np.array([[degree + 1.0]])
        least = Least.named(law, envelope)
        turns = master.turning_points(least, law, n)
        bound = smoothing_bound(law, sigma / law.scale, least, n, turns, directions)
    return float(bound.logs[0] / log(10))
