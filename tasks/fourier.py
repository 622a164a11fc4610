"""task=fourier: the transform φ of the residual times μ, under its envelopes."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pydantic
from pydantic import NonNegativeInt

from harness.bounds.curve import VIOLATION_SLACK
from harness.bounds.envelopes import ENVELOPES
from harness.figures import Axis, Chart, Curve, Panel
from harness.functions import Target
from harness.functions.target import source_for
from harness.measures import GivenMeasure
from harness.numerics.decimal_text import decimal_text
from harness.sweep.protocol import Integer, Real, Row, Task, Text, Truth
from harness.theory import residual_transform
from harness.theory.fourier import MAX_FOURIER_DEGREE, MAX_FREQUENCIES, check_transform

if TYPE_CHECKING:
    from pandas import DataFrame

_ENVELOPE_LABELS = {
    "entire": "Theorem 4.5 (entire)",
    "schwarz": "Lemma 3.6 (schwarz)",
    "tanh": "Theorem 4.7 (tanh)",
    "strip": "Lemma 3.4 (strip)",
    "carleman": "Theorem 3.10 (carleman)",
    "real": "Theorem 3.21 (real)",
    "taylor": "Taylor's remainder",
    "exact": "the closed form",
    "dominated": "a dominating density's",
}

_ACCURACY = 1e-6
"""Of the frequencies and the sharp envelope, which state no error."""


class Fourier(Task):
    """The Fourier transform of the residual times the measure, under its envelopes."""

    measure: GivenMeasure
    function: Target
    degree: Annotated[int, pydantic.Field(ge=0, le=MAX_FOURIER_DEGREE)]
    frequencies: Annotated[int, pydantic.Field(ge=2, le=MAX_FREQUENCIES)]
    seed: NonNegativeInt

    step = "point"
    columns = (
        Integer("point"),
        Real("phi", "|φ| / residual", error="phi_error", log=True),
        Real("frequency", "frequency ξ", log=True, tolerance=_ACCURACY),
        Real("zero_order", "order of the zero at 0", per_cell=True, tolerance=1e-3),
        Real(
            "sharp_envelope",
            meaning="The residual of exp(iξx).",
            error="sharp_envelope_error",
            log=True,
            tolerance=_ACCURACY,
        ),
        *(
            # A search picks each one's constants, so it has the slack of a residual's bound.
            Real(f"envelope_{name}", f"{name} envelope", log=True, tolerance=0.01)
            for name in ENVELOPES
        ),
        Truth("bound_violated", good=False, fault="it now lies above its bound", kind="violated"),
        Text("bound_message", "why an envelope is missing", advisory=True),
    )
    metrics = ()
    table = ("degree", "zero_order", "bound_violated")

    def ignores(self) -> Collection[str]:
        is_random = self.function.is_random or self.function.direction == "random"
        return () if is_random else ("seed",)

    def implied(self) -> dict[str, int]:
        return {"measure.dim": source_for(self.measure, self.function).measure.dimension}

    def check(self) -> None:
        check_transform(self.measure, self.function, self.degree, self.seed)

    def cost(self) -> float:
        return self.frequencies * (0.01 + 5e-5 * self.degree**2)

    def run(self) -> Iterator[Row]:
        found = residual_transform(
            self.measure, self.function, self.degree, self.frequencies, self.seed
        )
        inapplicable = "; ".join(f"{name}: {why}" for name, why in found.inapplicable.items())
        for point, (phi, error) in enumerate(zip(found.log10_phi, found.errors, strict=True)):
            status, message = "ok", ""
            if found.undefined:
                status, message = "undefined", found.undefined
            elif np.isnan(error):
                status, message = "unresolved", "φ is below the error of the residuals that give it"
            envelopes = {name: logs[point] for name, logs in found.log10_envelopes.items()}
            sharp, sharp_error = found.log10_sharp[point], found.sharp_errors[point]
            lowest = np.fmax(phi + np.log10(1 - error), sharp + np.log10(1 - sharp_error))
            yield {
                "point": point,
                "status": status,
                "message": message,
                "frequency": found.frequencies[point],
                "phi": decimal_text(phi),
                "phi_error": error if status == "ok" else None,
                "zero_order": found.zero_order,
                "sharp_envelope": decimal_text(sharp),
                "sharp_envelope_error": None if np.isnan(sharp_error) else sharp_error,
                **{f"envelope_{name}": decimal_text(log) for name, log in envelopes.items()},
                "bound_violated": bool(lowest > min(envelopes.values()) + VIOLATION_SLACK),
                "bound_message": inapplicable,
            }

    def violation(self, row: Row) -> str | None:
        if not row.get("bound_violated"):
            return None
        return f"at the frequency {row['frequency']:.6g} an envelope is below what it bounds"

    @classmethod
    def charts(cls, rows: "DataFrame") -> Iterator[tuple[str, Chart]]:
        labels = {"sharp_envelope": "the sharp envelope"}
        labels |= {f"envelope_{name}": _ENVELOPE_LABELS[name] for name in list(ENVELOPES)[1:]}
        panels = []
        for cell, of_cell in rows[rows["status"] != "undefined"].groupby("cell", sort=False):
            xi, is_ok = of_cell["frequency"], of_cell["status"] == "ok"
            curves = [
                Curve(
                    xi, of_cell["phi"], "|φ| / residual", resolved=is_ok, joined=False, cells=[cell]
                )
            ]
            curves += [
                Curve(xi, of_cell[column], label, cells=[cell])
                for column, label in labels.items()
                if column in of_cell and of_cell[column].replace("", None).notna().any()
            ]
            axes = Axis("frequency ξ", log=True), Axis("share of the residual", True, (None, 3))
            panels.append(Panel(curves, *axes, of_cell["label"].iloc[0]))
        if panels:
            yield "fourier", Chart(panels)
