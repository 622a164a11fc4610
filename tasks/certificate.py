"""task=certificate: the least Sum-of-Squares bound on a measure's moments, with its proof."""

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import pydantic
from pydantic import NonNegativeInt, PositiveInt

from harness.approximation import discretise
from harness.measures import Data, Measure
from harness.numerics.errors import OutOfReachError
from harness.sos import certify, check_size
from harness.sos.basis import count_monomials
from harness.sos.certificate import MIN_TOLERANCE, check_problem, missing_moments
from harness.sweep.protocol import Artifact, File, Integer, Real, Row, Task, Truth

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Certificate(Task):
    """The least B for which B·‖u‖^degree - E⟨u,X⟩^degree is a sum of squares, with its proof."""

    measure: Measure
    degree: int
    samples: Annotated[tuple[PositiveInt, ...], pydantic.Field(min_length=1)] | None
    centered: bool
    solver: Literal["auto", "scs", "clarabel"]
    tolerance: Annotated[float, pydantic.Field(ge=MIN_TOLERANCE, lt=1)]
    max_iterations: PositiveInt
    seed: NonNegativeInt

    axis = step = "samples"
    columns = (
        Integer("samples"),
        Real(
            "upper",
            "certified bound",
            meaning="A bound on the moment in every direction, with a Sum-of-Squares proof.",
            error="gap",
            interval=("lower", "upper"),
            tolerance=1e-12,  # the relative error of the moments
            better="less",
        ),
        Real(
            "lower",
            "moment along the witness",
            error="gap",
            interval=("lower", "upper"),
            tolerance=1e-12,
            better="more",
        ),
        Real("gap", "solver's gap", better="less", tolerance=99, negligible=1e-4, advisory=True),
        Real("subgaussian_scale", "sub-Gaussian scale"),
        Integer("dimension", per_cell=True),
        Truth(
            "verified", good=True, fault="its certificate is no longer verified", kind="unverified"
        ),
        File("certificate"),
    )
    scalars = ()
    metrics = ("upper", "lower", "subgaussian_scale", "gap")
    table = ("degree", "samples", "upper", "lower", "subgaussian_scale", "verified")

    def ignores(self) -> Collection[str]:
        return () if self.samples else ("seed",)

    def check(self) -> list[str]:
        if self.samples:
            check_size(self.measure.dimension, self.degree, self.solver, max(self.samples))
        else:
            check_problem(self.measure, self.degree, self.solver)
        return [self.measure.describe()] if isinstance(self.measure, Data) else []

    def cost(self) -> float:
        size = count_monomials(self.measure.dimension, self.degree // 2)
        solving = {
            "auto": 3e-9 * size**3,
            "scs": 1 + 5e-8 * size**3,
            "clarabel": 1 + 2e-11 * size**6,
        }
        checking = 5e-6 * size**2
        return sum(
            0.02 + solving[self.solver] + checking + count * size * (2e-7 + 5e-10 * size)
            for count in self.samples or (0,)
        )

    def run(self) -> Iterator[Row]:
        measure = self.measure.loaded()
        for count in sorted(set(self.samples)) if self.samples else (None,):
            yield {"samples": count, "dimension": measure.dimension, **self._row(measure, count)}

    def _row(self, measure: Measure, count: int | None) -> Row:
        empty = dict.fromkeys(("upper", "lower", "gap", "subgaussian_scale", "certificate"))
        empty_row: Row = empty | {"verified": False}
        if count is None and self.degree >= measure.moment_limit:
            message = missing_moments(measure, self.degree)
            return {**empty_row, "status": "undefined", "message": message}
        try:
            found = certify(
                measure if count is None else measure.sample(count, self.seed),
                self.degree,
                centered=self.centered,
                solver=self.solver,
                tolerance=self.tolerance,
                max_iterations=self.max_iterations,
                quadrature=discretise,
            )
        except (OverflowError, OutOfReachError) as error:
            return {**empty_row, "status": "unresolved", "message": str(error)}
        name = "certificate.npz" if count is None else f"certificate-{count}.npz"
        return {
            "status": "ok" if found.gap <= self.tolerance else "unresolved",
            "message": found.message,
            "upper": found.upper,
            "lower": found.lower,
            "gap": found.gap,
            "subgaussian_scale": found.subgaussian_scale,
            "certificate": Artifact(name, found.to_bytes()),
            "verified": found.verified,
        }

    def violation(self, row: Row) -> str | None:
        refused = row.get("certificate") and not row.get("verified")
        return "its certificate did not pass the exact check" if refused else None

    @classmethod
    def figures(cls, rows: "DataFrame") -> Iterable[tuple[str, "Figure"]]:
        from harness.sos.figures import certificate_figures

        return certificate_figures(rows)
