"""The decay law that theory predicts, and the bandwidth that a curve shows (sections 12-14)."""

from dataclasses import dataclass
from math import inf, log, pi, tanh

import numpy as np

from harness.approximation import ResidualCurve
from harness.bounds.constants.directions import projected
from harness.bounds.constants.tails import support, tails_of
from harness.bounds.errors import HypothesisError
from harness.bounds.inputs import BoundInputs
from harness.functions import Function, Target
from harness.functions.coercion import TargetLike, as_target
from harness.functions.spectra import Spectrum
from harness.measures import Measure, as_law, as_measure, has_density, law_of_forms
from harness.measures.growth import Tails
from harness.parameters import Floats
from harness.theory.rates import formula, is_usable

_SMOOTHEST_FIRST = ("band-limited", "gaussian", "exponential", "power")
_EQUAL_LOGS = 1e-9


@dataclass(frozen=True)
class Prediction:
    """Laws with unspecified constants: they are for comparing with a fit, never for flagging."""

    paper_formula: str
    """What the paper guarantees; empty if nothing."""
    law: str | None
    """The true law, by its name in `rates.LAWS`, where it is known."""
    rate: float | None
    message: str = ""

    @property
    def formula(self) -> str:
        return formula(self.law, self.rate) if self.law else ""


def predict_rate(measure: Measure, function: TargetLike, seed: int = 0) -> Prediction:
    """From the tail class and the decay of the spectrum.

    >>> from harness.measures import Gaussian
    >>> predict_rate(Gaussian(), "relu").rate
    0.75
    """
    try:
        with np.errstate(all="ignore"):
            problem = BoundInputs.of(measure, function, 0, seed)
    except HypothesisError as error:
        return Prediction("", None, None, f"no prediction: {error}")
    tails = problem.law.tails
    if tails is None or not tails.reach:
        name = tails.tail_class if tails else "undecided"
        return Prediction("", None, None, f"no prediction: the tail class is '{name}'")
    decay: str
    if problem.spectral_density:
        # A kernel's worst member falls like a function whose weight is √S.
        decay, rate = problem.spectral_density.decay, problem.spectral_density.rate
        paper_rate = (rate - 1) / 2
        rate = (rate + 1) / 2 if decay == "power" else rate
    elif problem.spectrum is not None:
        if not (problem.spectrum.bands or problem.spectrum.lines):
            return Prediction("finite", "finite", None)
        decay, rate = _slowest(problem.spectrum)
        paper_rate = rate - 1
    elif problem.derivative is not None:
        # The worst f with k bounded derivatives falls like one whose weight is ξ^-(k + 1/2).
        decay, rate, paper_rate = "power", problem.derivative[0] + 0.5, problem.derivative[0]
    else:
        decay, rate, paper_rate = "gaussian", problem.sigma or 1.0, 0.0
    if tails.growths:
        paper, true = _strict(decay, rate, paper_rate, tails.growths[0].r)
    else:
        paper, true = _sub_exponential(decay, rate, paper_rate, tails.reach)
    promised = formula(*paper) if decay != "power" or paper_rate else ""
    measure, function = as_measure(measure).canonical(), as_target(function)
    reason = _why_faster(measure, tails)
    if not reason and decay == "power" and _is_smooth_on_support(measure, function):
        reason = "f has no kink inside the support"
    if reason:
        return Prediction(promised, None, None, f"the true law may be faster, as {reason}")
    if decay == "gaussian" and true[0] == "factorial":
        return Prediction(promised, *true, "for r < 2 the paper's law (Proposition 7.4) is false")
    return Prediction(promised, *true)


_Named = tuple[str, float | None]


def _slowest(spectrum: Spectrum) -> tuple[str, float]:
    terms = [("band-limited", frequency) for frequency, _ in spectrum.lines]
    terms += [(band.decay, band.rate) for band in spectrum.bands]
    decay = max((decay for decay, _ in terms), key=_SMOOTHEST_FIRST.index)
    rates = [rate for kind, rate in terms if kind == decay]
    return decay, max(rates) if decay == "band-limited" else min(rates)


def _strict(decay: str, rate: float, paper_rate: float, r: float) -> tuple[_Named, _Named]:
    def exponent(p: float) -> _Named:
        return ("geometric", None) if p == 1 else ("stretched", p)

    if decay == "band-limited":
        return ("factorial", 1 / r), ("factorial", 1 / r)
    if decay == "gaussian":
        return exponent(2 / r), ("factorial", 1 / r - 0.5) if r < 2 else exponent(2 / r)
    if decay == "exponential":
        return exponent(1 / r), exponent(1 / r)
    return ("power", paper_rate / r), ("power", (rate - 0.5) / r)


def _sub_exponential(decay: str, rate: float, paper_rate: float, b: float) -> tuple[_Named, _Named]:
    """The envelope tanh(πξ/4b)^N turns on at ξ = (2b/π)·log N."""
    if decay == "band-limited":
        return ("geometric", None), ("geometric", -log(tanh(pi * rate / (4 * b)) or 1))
    if decay == "gaussian":
        return ("power", None), ("log-squared", None)
    if decay == "exponential":
        return ("power", None), ("power", 2 * b * rate / pi)
    return ("logarithmic", paper_rate), ("logarithmic", rate - 0.5)


def _why_faster(measure: Measure, tails: Tails) -> str:
    """The true laws are those of a density with two like tails."""
    marginals, image = measure.marginals(), measure.linear_image()
    parts = [member for _, member in measure.mixture() or ()]
    if not parts and measure.dimension > 1:
        parts = list(marginals.laws) if marginals else [image.base] if image else []
    if parts:
        reasons = [_why_faster(part, tails) for part in parts]
        return reasons[0] if all(reasons) else ""
    if measure.point_masses() or (measure.dimension == 1 and not has_density(measure)):
        return "the measure is discrete"
    if measure.dimension > 1:
        reduction = law_of_forms(measure, np.eye(1, measure.dimension))
        return "" if reduction and reduction.is_exact else "the other coordinates help"
    if tails.tail_class != "bounded" and min(map(abs, support(as_law(measure)))) < inf:
        return "the measure has one tail alone"
    return ""


def _is_smooth_on_support(measure: Measure, target: Target) -> bool:
    pieces = target.pieces() if isinstance(target, Function) else None
    if measure.dimension != 1 or pieces is None:
        return False
    law = as_law(measure)
    low, high = (law.loc + law.scale * end for end in support(law))
    return not any(low < float(kink) < high for kink in pieces.breaks)


def bandwidths(measure: Measure, curve: ResidualCurve) -> Floats:
    """By degree, the bandwidth that the last two steps of the curve point to (Theorem 13.3).

    It is (D + 1.5)^(1/r)·√(r_D/r_(D-2))/κ, with κ a constant of the measure; or, if M(t) ends at b
    on both sides, (4b/π)·artanh √(r_D/r_(D-2)). It settles if f is band-limited, and otherwise
    grows without bound. In several dimensions it is the radius of the spectrum: in the Euclidean
    norm under rotation invariance, and in the norm ℓ^r under a product measure.
    """
    measure = as_measure(measure).canonical()
    dimension = measure.dimension
    # The first coordinate must stand for all.
    is_even = (
        measure.is_product
        or measure.radial()
        or not (measure.marginals() or measure.linear_image())
    )
    line = projected(measure, np.eye(1, dimension)[0]) if is_even else None
    tails = line and tails_of(line)
    logs = np.where(is_usable(curve), curve.log10_residuals, np.nan)
    with np.errstate(all="ignore"):
        steps = np.r_[np.nan, np.nan, 10 ** ((logs[2:] - logs[:-2]) / 2)][: logs.size]
        if line and tails and tails.kappa:
            # An even or odd f has equal pairs of residuals, which count at their first degree.
            degrees = np.arange(logs.size) - np.r_[False, np.abs(np.diff(logs)) < _EQUAL_LOGS]
            stretch = (degrees + 1.5) ** (1 / tails.growths[0].r)
            return stretch * steps / (tails.kappa * line.scale)
        if tails and 0 < tails.reach < inf and dimension == 1 and measure.symmetric:
            return 4 * tails.reach / pi * np.arctanh(steps) / measure.scale
    raise HypothesisError("the measure states no constant κ that turns a decay into a bandwidth")
