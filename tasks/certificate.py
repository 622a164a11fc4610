"""task=certificate: the least Sum-of-Squares bound on a measure's moments, with its proof."""

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import pydantic
from pydantic import NonNegativeInt, PositiveInt

from harness.figures import Chart
from harness.measures import GivenMeasure, Measure, Source
from harness.numerics.errors import OutOfReachError
from harness.numerics.status import Status
from harness.parameters import Added, Floats
from harness.sos import certify, check_size
from harness.sos.basis import count_monomials
from harness.sos.certificate import COLUMNS
from harness.sos.certification import MIN_TOLERANCE, check_problem, missing_moments
from harness.sos.lifting import count_features
from harness.sos.limits import Solver, spectral_side
from harness.sweep.protocol import Artifact, File, Integer, Real, Row, Task, Text, Truth

if TYPE_CHECKING:
    from pandas import DataFrame

# For each dense solver, its seconds as a start and a factor times a power of N.
_SOLVING = {"splitting": (0.02, 3e-9, 3), "scs": (1, 5e-8, 3), "clarabel": (1, 2e-11, 6)}


class Certificate(Task):
    """The least B for which B·‖u‖^degree - E⟨u,X⟩^degree is a sum of squares, with its proof."""

    measure: GivenMeasure
    degree: int
    samples: Annotated[tuple[PositiveInt, ...], pydantic.Field(min_length=1)] | None
    centered: bool
    solver: Solver
    tolerance: Annotated[float, pydantic.Field(ge=MIN_TOLERANCE, lt=1)]
    max_iterations: PositiveInt
    seed: NonNegativeInt
    whiten: Added[bool] = False
    lift: Added[PositiveInt | None] = None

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
            source="method",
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
        Real(
            "clean_moment",
            "moment of clean samples",
            meaning="The most that `lower` is on 19 clean Gaussian samples of the same size. It is "
            "a yardstick for the scores, and has no error of its own.",
            advisory=True,
        ),
        Integer("dimension", per_cell=True),
        Text("method", advisory=True),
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
        ignored = [] if self.samples else ["seed"]
        return [*ignored, "centered", "whiten"] if self.lift else ignored

    def implied(self) -> dict[str, int]:
        return {"measure.dim": self.measure.dimension}

    def check(self) -> list[str]:
        for count in self.samples or (None,):
            self._method(count)
        return list(filter(None, [self.measure.describe()]))

    def cost(self) -> float:
        dimension = count_features(self.measure.dimension, self.lift or 1)
        size = count_monomials(dimension, self.degree // 2)
        total = 0.0
        for count in self.samples or (None,):
            method, count = self._method(count)
            if method == "spectral":
                side = spectral_side(dimension, self.degree, count)
                total += 1 + count * side * (2e-7 + 5e-10 * dimension)
            else:
                start, factor, power = _SOLVING[method]
                total += start + factor * size**power + 2e-6 * size**2 + 2e-10 * count * size**2
            total += 5e-6 * count * dimension  # the clean samples
        return total

    def _method(self, count: int | None) -> tuple[str, int]:
        """The method for that many samples, and the number of points: 0 for a law."""
        measure, degree, solver = self.measure.canonical(), self.degree, self.solver
        if count is None:
            rows, method = check_problem(measure, degree, solver, self.whiten, self.lift)
            return method, 0 if rows is None else len(rows)
        dimension = measure.dimension
        method = check_size(dimension, degree, solver, count, whiten=self.whiten, lift=self.lift)
        return method, count

    def run(self) -> Iterator[Row]:
        measure, rows = self.measure.canonical(), self.pieces() if self.samples else {}
        for count in sorted(set(self.samples)) if self.samples else (None,):
            if str(count) not in rows:
                rows[str(count)] = dict(self._row(measure, count))
            yield {"samples": count, "dimension": measure.dimension, **rows[str(count)]}

    def _row(self, measure: Measure, count: int | None) -> Row:
        empty_row: Row = dict.fromkeys((*COLUMNS, "certificate", "scores")) | {"verified": False}
        missing = missing_moments(measure, self.degree, self.lift)
        if missing and count is None:
            return {**empty_row, "status": Status.UNDEFINED, "message": missing}
        try:
            found = certify(
                measure if count is None else measure.sample(count, self.seed),
                self.degree,
                centered=self.centered,
                solver=self.solver,
                tolerance=self.tolerance,
                max_iterations=self.max_iterations,
                whiten=self.whiten,
                lift=self.lift,
            )
        except (OverflowError, OutOfReachError) as error:
            return {**empty_row, "status": Status.UNRESOLVED, "message": str(error)}
        suffix, scores = "" if count is None else f"-{count}", None
        if found.scores is not None:
            scores = Artifact(f"scores{suffix}.csv", self._scores(found.scores, count is None))
        return {
            "status": Status.OK if found.gap <= self.tolerance else Status.UNRESOLVED,
            "message": found.message,
            **{name: getattr(found, name) for name in COLUMNS},
            "certificate": Artifact(f"certificate{suffix}.npz", found.to_bytes()),
            "scores": scores,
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
        return "its certificate did not pass the check" if refused else None

    @classmethod
    def charts(cls, rows: "DataFrame") -> Iterable[tuple[str, Chart]]:
        from harness.sos.figures import certificate_charts

        return certificate_charts(rows)
