"""task=rates: a curve's decay law beside the predicted one, and the bandwidth that it reveals."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np
import pydantic

from harness.approximation import ResidualCurve
from harness.numerics.decimal_text import decimal_text
from harness.parameters import Floats
from harness.polynomials.degrees import MAX_DEGREE
from harness.sweep.protocol import Plot, Real, Row, Text
from harness.tasks.curves import DEGREE, OF_A_CLASS, RESIDUAL, CurveTask, residual_row
from harness.theory import HypothesisError, bandwidths, fit_rate, predict_rate
from harness.theory.rates import LAWS, LEAST_POINTS

_SETTLED = 0.05
"""The largest change of the bandwidth's estimate, as the degree doubles, of a band-limited f."""

# A fit states no error of its own, and amplifies that of the residuals.
_fitted = partial(Real, tolerance=1e-4)
_misfit = partial(Real, per_cell=True, tolerance=1e-3, negligible=1e-6)


class Rates(CurveTask):
    """A residual curve's decay law beside the predicted one, and the function's bandwidth."""

    degree: Annotated[int, pydantic.Field(ge=3 * LEAST_POINTS - 2, le=MAX_DEGREE)]

    columns = (
        DEGREE,
        RESIDUAL,
        *OF_A_CLASS,
        _fitted("fitted", "fitted law", log=True),
        Text("fitted_law", per_cell=True, advisory=True),
        Text("law", "kind of law", per_cell=True),
        _fitted("rate", "fitted rate", per_cell=True, missing="rate_message"),
        _misfit("rate_drift", "drift of the rate"),
        _misfit("fit_misfit", "misfit"),
        _fitted("fit_r_squared", "share of variance explained", per_cell=True),
        Text("predicted_law", per_cell=True),
        _fitted("predicted_rate", per_cell=True, missing="rate_message"),
        _fitted("rate_in_predicted_law", "rate fitted in the predicted law", per_cell=True),
        Text("paper_law", "the paper's law", per_cell=True),
        _fitted("bandwidth_estimate", "estimate of the bandwidth"),
        _fitted("bandwidth", per_cell=True, missing="rate_message"),
        _misfit("bandwidth_drift", "drift of the bandwidth"),
        Text("rate_message", "why a law or a bandwidth is missing", per_cell=True, advisory=True),
    )
    metrics = ("log10_residual", "bandwidth_estimate")
    scalars = ("rate", "predicted_rate", "fit_misfit", "bandwidth")
    table = ("fitted_law", "fit_misfit", "predicted_law", "paper_law", "bandwidth")
    plots = (
        Plot(
            "rates",
            y="log10_residual",
            label="residual",
            y_is_log10=True,
            panels="function",
            dashed=("fitted",),
        ),
        Plot("bandwidth", y="bandwidth_estimate", panels="function"),
    )

    def run(self) -> Iterator[Row]:
        curve = self.curve()
        laws, fitted = self._laws(curve)
        estimates, bandwidth = self._bandwidth(curve)
        notes = "; ".join(filter(None, (laws.pop("note"), bandwidth.pop("note"))))
        for degree, estimate in enumerate(estimates):
            yield {
                **residual_row(curve, degree),
                "fitted": decimal_text(fitted[degree], 7),
                **laws,
                "bandwidth_estimate": estimate if np.isfinite(estimate) else None,
                **bandwidth,
                "rate_message": notes,
            }

    def _laws(self, curve: ResidualCurve) -> tuple[dict[str, Any], Floats]:
        predicted = predict_rate(self.measure, self.function, self.seed)
        columns = {
            "predicted_law": predicted.formula,
            "predicted_rate": predicted.rate,
            "paper_law": predicted.paper_formula,
            "note": predicted.message,
        }
        fitted = np.full(self.degree + 1, np.nan)
        try:
            best = fit_rate(curve)
        except ValueError as error:
            return columns | {"note": f"no fit: {error}"}, fitted
        if best.degrees.size:
            fitted = np.interp(
                np.arange(fitted.size), best.degrees, best.log10_fitted, np.nan, np.nan
            )
        as_predicted = fit_rate(curve, predicted.law) if predicted.law in LAWS else None
        return {
            "fitted_law": best.formula,
            "law": best.law,
            "rate": best.rate,
            "rate_drift": best.drift,
            "fit_misfit": best.misfit,
            "fit_r_squared": best.r_squared,
            "rate_in_predicted_law": as_predicted and as_predicted.rate,
        } | columns, fitted

    def _bandwidth(self, curve: ResidualCurve) -> tuple[Floats, dict[str, Any]]:
        try:
            estimates = bandwidths(self.measure, curve)
        except HypothesisError as error:
            return np.full(self.degree + 1, np.nan), {"note": f"no bandwidth: {error}"}
        known = np.flatnonzero(np.isfinite(estimates))
        if known.size < LEAST_POINTS:
            return estimates, {"note": "no bandwidth: too few residuals are resolved"}
        last, middle = estimates[known[[-1, known.size // 2]]]
        drift = abs(middle / last - 1)
        return estimates, {
            "bandwidth": last if drift < _SETTLED else None,
            "bandwidth_drift": drift,
            "note": "" if drift < _SETTLED else "no bandwidth: its estimate does not settle",
        }
