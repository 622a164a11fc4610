"""Carleman's condition, envelopes, bounds on residuals, and the laws by which residuals fall."""

from harness.bounds.curve import BoundCurve, bound_curve
from harness.bounds.errors import HypothesisError
from harness.bounds.single import log10_bound, log10_envelope, log10_smoothing_bound
from harness.theory.diagnosis import Diagnosis, diagnose
from harness.theory.fourier import ResidualTransform, residual_transform
from harness.theory.predictions import Prediction, bandwidths, predict_rate
from harness.theory.rates import Rate, fit_rate

__all__ = [
    "BoundCurve",
    "Diagnosis",
    "HypothesisError",
    "Prediction",
    "Rate",
    "ResidualTransform",
    "bandwidths",
    "bound_curve",
    "diagnose",
    "fit_rate",
    "log10_bound",
    "log10_envelope",
    "log10_smoothing_bound",
    "predict_rate",
    "residual_transform",
]
