"""task=fourier: the transform φ of the residual times μ, under its envelopes."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pydantic
from pydantic import NonNegativeInt

from harness.functions import Function
from harness.measures import Measure
from harness.numerics.decimal_text import decimal_text
from harness.sweep.protocol import Integer, Real, Row, Task, Text, Truth
from harness.theory import residual_transform
from harness.theory.bounds import VIOLATION_SLACK
from harness.theory.envelopes import ENVELOPES
from harness.theory.fourier import MAX_FOURIER_DEGREE, MAX_FREQUENCIES, check_transform

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_MOST_PANELS = 12


class Fourier(Task):
    """The Fourier transform of the residual times the measure, under its envelopes."""

    measure: Measure
    function: Function
    degree: Annotated[int, pydantic.Field(ge=0, le=MAX_FOURIER_DEGREE)]
    frequencies: Annotated[int, pydantic.Field(ge=2, le=MAX_FREQUENCIES)]
    seed: NonNegativeInt

    step = "point"
    columns = (
        Integer("point"),
        Real("phi", "|φ| / residual", error="phi_error", log=True),
        Real("frequency", "frequency ξ", log=True),
        Real("zero_order", "order of the zero at 0", per_cell=True),
        Real("sharp_envelope", meaning="The residual of exp(iξx).", log=True),
        *(Real(f"envelope_{name}", f"{name} envelope", log=True) for name in ENVELOPES),
        Truth("bound_violated", good=False, fault="it now lies above its bound", kind="violated"),
        Text("bound_message", "why an envelope is missing"),
    )
    metrics = ()
    table = ("degree", "zero_order", "bound_violated")

    def ignores(self) -> Collection[str]:
        is_random = self.function.is_random or self.function.direction == "random"
        return () if is_random else ("seed",)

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
            lowest = np.fmax(phi + np.log10(1 - error), found.log10_sharp[point])
            yield {
                "point": point,
                "status": status,
                "message": message,
                "frequency": found.frequencies[point],
                "phi": decimal_text(phi),
                "phi_error": error if status == "ok" else None,
                "zero_order": found.zero_order,
                "sharp_envelope": decimal_text(found.log10_sharp[point]),
                **{f"envelope_{name}": decimal_text(log) for name, log in envelopes.items()},
                "bound_violated": bool(lowest > min(envelopes.values()) + VIOLATION_SLACK),
                "bound_message": inapplicable,
            }

    def violation(self, row: Row) -> str | None:
        if not row.get("bound_violated"):
            return None
        return f"at the frequency {row['frequency']:.6g} an envelope is below what it bounds"

    @classmethod
    def figures(cls, rows: "DataFrame") -> Iterator[tuple[str, "Figure"]]:
        from matplotlib.figure import Figure

        cells = list(rows[rows["status"] != "undefined"].groupby("cell", sort=False))
        if not (cells := cells[:_MOST_PANELS]):
            return
        across = min(len(cells), 2 if len(cells) == 4 else 3)
        down = -(-len(cells) // across)
        figure = Figure((max(4.2 * across, 7), 3.4 * down + 0.7), layout="constrained")
        styles: dict[str, dict[str, Any]] = {
            "phi": {"color": "k", "marker": "o", "markersize": 3, "label": "|φ| / residual"},
            "sharp_envelope": {"color": "0.8", "linewidth": 5, "zorder": 1, "label": "sharp"},
        }
        for index, name in enumerate(list(ENVELOPES)[1:]):
            styles[f"envelope_{name}"] = {"color": f"C{index}", "linewidth": 1, "label": name}
        legend = {}
        for index, (_, cell) in enumerate(cells):
            axes = figure.add_subplot(down, across, index + 1, xscale="log", yscale="log")
            for column, style in styles.items():
                values = cell.reindex(columns=[column])[column].replace("", None).astype(float)
                if column == "phi":
                    values = values.where(cell["status"] == "ok")
                if (values > 0).any():
                    [legend[column]] = axes.plot(cell["frequency"], values, **style)
            axes.set_title(cell["label"].iloc[0].replace("$", r"\$"), fontsize="medium")
            axes.set(xlabel="frequency ξ", ylim=(None, 3))
            axes.grid(alpha=0.25)
        handles = [legend[column] for column in styles if column in legend]
        figure.legend(handles=handles, loc="outside lower center", ncols=6, frameon=False)
        yield "fourier", figure
