"""What a polynomial keeps of the measure under which it was fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from harness.measures import Law, Marginals, Measure, Source, as_law
from harness.polynomials.sensitivity.jacobi import Jacobi


@dataclass(frozen=True)
class Origin:
    dimension: int | None = None
    gaps: Sequence[Sequence[float]] = ()
    """The stretches without mass between the intervals of a support on the line."""
    is_guarded: bool = False
    """Whether a share of the mass covers all that inputs can reach."""
    is_product: bool = False
    """Whether the coordinates are independent."""
    gaussians: Sequence[Sequence[float]] | None = None
    """Their means and deviations, if they are Gaussian and the polynomial is in forms of them."""
    standardized: dict[str, Any] | None = None
    """The `mean` and `deviation` that were taken out of each column of a file."""
    laws: Sequence[dict[str, Any]] | None = None
    """The fields of each distinct coordinate's `Jacobi`. None if the polynomial needs no other
    basis: it is in the measure's own, or in forms of Gaussians."""
    law_index: Sequence[int] = ()
    """For each coordinate, its place in `laws`."""
    residual_errors: Sequence[float] | None = None
    """By degree, the residual's relative error, if the polynomial is the best in this L²."""
    fit_error: float | None = None
    """If it was fitted to a sample of the measure, a bound on its distance from f in L²."""

    def with_laws(self, marginals: Marginals[Law], degree: int) -> Self:
        laws = [vars(Jacobi.of(law, degree)) for law in marginals.laws]
        return replace(self, laws=laws, law_index=marginals.index.tolist())

    @classmethod
    def of(cls, source: Source, is_in_forms: bool) -> Self:
        measure = source.measure
        marginals, gaussians = measure.marginals(), None
        if marginals is not None and is_in_forms:
            of_laws = [_as_gaussian(law) for law in marginals.laws]
            gaussians = [of_laws[j] for j in marginals.index] if all(of_laws) else None
        is_guarded, taken_out = source.guard_interval() is not None, source.standardized_by()
        return cls(
            measure.dimension,
            _gaps(measure) if measure.dimension == 1 and not is_guarded else [],
            is_guarded,
            marginals is not None,
            gaussians,
            taken_out and {"mean": taken_out[0], "deviation": taken_out[1]},
        )


def _as_gaussian(law: Measure) -> tuple[float, ...]:
    """Its mean and deviation; empty for any other law."""
    radial = law.radial()
    if not radial or not radial.variance:
        return ()
    masses = radial.variance.point_masses()
    if not masses or len(masses.points) > 1:
        return ()
    return float(radial.centre[0]), float(masses.points[0, 0]) ** 0.5


def _gaps(measure: Measure) -> list[tuple[float, float]]:
    """None among atoms alone: new data falls between the rows."""
    if measure.point_masses():
        return []
    support = as_law(measure).support_on_line()
    if not support.intervals:
        return []
    pieces = [*support.intervals, *(lattice[:2] for lattice in support.lattices)]
    if support.atoms.size:
        pieces.append((float(support.atoms[0]), float(support.atoms[-1])))
    (_, reached), *later = sorted(pieces)
    gaps = []
    for low, high in later:
        if reached < low:
            gaps.append((reached, low))
        reached = max(reached, high)
    return gaps
