"""task=certificate: the least Sum-of-Squares bound on a measure's moments, with its proof."""

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import pydantic
from pydantic import NonNegativeInt, PositiveInt

from harness.figures import Chart
from harness.measures import GivenMeasure, Measure, Source
from harness.numerics.errors import OutOfReachError
from harness.numerics.status import Status
from harness.parameters import Added, Floats
from harness.sos import certify, check_size
from harness.sos.basis import count_monomials
from harness.sos.certificate import MIN_TOLERANCE, check_problem, missing_moments
from harness.sweep.protocol import Artifact, File, Integer, Real, Row, Task, Truth

if TYPE_CHECKING:
    from pandas import DataFrame


class Certificate(Task):
    """The least B for which B·‖u‖^degree - E⟨u,X⟩^degree is a sum of squares, with its proof."""

    measure: GivenMeasure
    degree: int
    samples: Annotated[tuple[PositiveInt, ...], pydantic.Field(min_length=1)] | None
    centered: bool
    solver: Literal["auto", "scs", "clarabel"]
    tolerance: Annotated[float, pydantic.Field(ge=MIN_TOLERANCE, lt=1)]
    max_iterations: PositiveInt
    seed: NonNegativeInt
    whiten: Added[bool] = False

    axis = step = "samples"
    columns = (
        Integer("samples", log=True),
        Real(
            "upper",
            "certified bound",
            meaning="A bound on the moment in every direction, with a Sum-of-Squares proof.",
            error="gap",
            interval=("lower", "upper"),
            tolerance=1e-12,  # the relative error of the moments
            better="less",
            bound="upper",
        ),
        Real(
            "lower",
            "moment along the witness",
            error="gap",
            interval=("lower", "upper"),
            tolerance=1e-12,
            better="more",
            bound="lower",
        ),
        Real("gap", "solver's gap", better="less", tolerance=99, negligible=1e-4, advisory=True),
        Real("subgaussian_scale", "sub-Gaussian scale", error="gap", tolerance=1e-12),
        Integer("dimension", per_cell=True),
        Truth(
            "verified", good=True, fault="its certificate is no longer verified", kind="unverified"
        ),
        # `verified` and `upper` speak for a proof, and a witness need not be unique.
        File("certificate", advisory=True),
        File(
            "scores", meaning="Each point's share in the moment along the witness.", advisory=True
        ),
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
            check_problem(self.measure.canonical(), self.degree, self.solver)
        return list(filter(None, [self.measure.describe()]))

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
        measure = self.measure.canonical()
        for count in sorted(set(self.samples)) if self.samples else (None,):
            yield {"samples": count, "dimension": measure.dimension, **self._row(measure, count)}

    def _row(self, measure: Measure, count: int | None) -> Row:
        empty = dict.fromkeys(
            ("upper", "lower", "gap", "subgaussian_scale", "certificate", "scores")
        )
        empty_row: Row = empty | {"verified": False}
        if count is None and self.degree >= measure.moment_limit:
            message = missing_moments(measure, self.degree)
            return {**empty_row, "status": Status.UNDEFINED, "message": message}
        try:
            found = certify(
                measure if count is None else measure.sample(count, self.seed),
                self.degree,
                centered=self.centered,
                solver=self.solver,
                tolerance=self.tolerance,
                max_iterations=self.max_iterations,
                whiten=self.whiten,
            )
        except (OverflowError, OutOfReachError) as error:
            return {**empty_row, "status": Status.UNRESOLVED, "message": str(error)}
        suffix, scores = "" if count is None else f"-{count}", None
        if found.scores is not None:
            scores = Artifact(f"scores{suffix}.csv", self._scores(found.scores, count is None))
        return {
            "status": Status.OK if found.gap <= self.tolerance else Status.UNRESOLVED,
            "message": found.message,
            "upper": found.upper,
            "lower": found.lower,
            "gap": found.gap,
            "subgaussian_scale": found.subgaussian_scale,
            "certificate": Artifact(f"certificate{suffix}.npz", found.to_bytes()),
            "scores": scores,
            "verified": found.verified,
        }

    def _scores(self, scores: Floats, are_rows: bool) -> bytes:
        """`index` counts the points from 0, and `file_row` is where a spreadsheet shows each."""
        columns: dict[str, Iterable[float]] = {"index": range(len(scores))}
        row_numbers = Source(self.measure).row_numbers() if are_rows else None
        if row_numbers:
            columns["file_row"] = row_numbers
        columns["score"] = scores.tolist()
        rows = [columns, *zip(*columns.values(), strict=True)]
        return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()

    def violation(self, row: Row) -> str | None:
        refused = row.get("certificate") and not row.get("verified")
        return "its certificate did not pass the exact check" if refused else None

    @classmethod
    def charts(cls, rows: "DataFrame") -> Iterable[tuple[str, Chart]]:
        from harness.sos.figures import certificate_charts

        return certificate_charts(rows)
