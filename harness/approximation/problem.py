"""What is asked: a measure, a target and a norm, with the limits on each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from harness.approximation.checking.probe import Probe, Sample
from harness.functions import Column, Field, Function, Term
from harness.functions.coercion import TargetLike, as_target, is_target_like
from harness.functions.target import source_for
from harness.measures import Law, Marginals, Measure, Source, as_measure, marginal_laws
from harness.measures.multivariate.images import along, principal_rows
from harness.numerics.arrays import EPSILON, as_finite
from harness.parameters import Floats, OfPoints
from harness.polynomials.degrees import MAX_DEGREE, check_degree

Norm = Literal["l2", "l1", "max"]
Kind = Literal[Norm, "sandwich"]
"""A sandwich's width is a distance from the polynomials too."""
Precision = Literal["auto", "double"]

MAX_DEGREES: dict[Kind, int] = {"l2": MAX_DEGREE, "max": 1000, "l1": 400, "sandwich": 256}
MAX_MATRIX_ENTRIES = 2**24


@dataclass(frozen=True)
class Problem:
    """The distance from a target to the polynomials of each degree up to `degree`."""

    measure: Measure
    """In its canonical form."""
    target: Field | Floats
    """A function, or a label for each of the measure's rows."""
    degree: int
    source: Source
    """The measure as the user gave it, which no reduction changes."""
    norm: Kind = "l2"
    relative: bool = False
    """Whether the error is divided by |f|."""
    precision: Precision = "auto"
    seed: int = 0
    seen_through: Probe | None = None
    """The `probe` of the problem that this one was reduced from, in this one's variables."""
    evaluations: Callable[[], int | None] = lambda: None
    """At how many points a Python callable has been evaluated, if f is one."""
    noise: float = 0.0
    """An absolute error of f's values."""
    is_part: bool = False
    """Whether its outcome goes into another problem's, and is checked there."""
    is_projected: bool = False
    """Whether it stands for a larger problem, which may be bounded but not refused."""
    drawn_dimension: int = 0
    """The dimension in which points have to be drawn, if the measure is known only through them."""

    @property
    def deepen(self) -> bool:
        """Whether a residual may get more bits than a double has."""
        return self.precision == "auto"

    @property
    def labels(self) -> Floats | None:
        return None if isinstance(self.target, Field) else self.target

    @property
    def field(self) -> Field:
        assert isinstance(self.target, Field), "labels are no function"
        return self.target

    @cached_property
    def probe(self) -> Probe:
        """The user's own f, at points of the user's own μ, seen in this problem's variables."""
        return self.seen_through or Probe(Sample(self.measure, self.field))

    def up_to(self, degree: int, **facts: Any) -> "Problem":
        """The same problem with a lower degree."""
        return replace(self, degree=degree, seen_through=self.probe, **facts)

    def reduced(self, measure: Measure, field: Field, move: OfPoints, **facts: Any) -> "Problem":
        """The problem in the variables move(x), which have the law `measure`."""
        return replace(
            self,
            measure=measure.canonical(),
            target=field,
            seen_through=self.probe.through(move),
            is_part=True,
            **facts,
        )

    def confirm(self) -> None:
        self.probe.confirm("a change of variables", self.field.evaluate)

    @cached_property
    def marginals(self) -> Marginals[Law] | None:
        return marginal_laws(self.measure)

    @cached_property
    def span(self) -> tuple[Field, Floats] | None:
        """(g, Q) with f(x) = g(Q·x) and orthonormal rows. Orthogonal forms are only scaled."""
        field, dimension = self.field, self.measure.dimension
        if field.subspace is None:
            count = len(field.variables)
            if not 0 < count * dimension <= MAX_MATRIX_ENTRIES:
                return None
            return restricted(field, dimension), 1.0 * np.equal.outer(
                field.variables, range(dimension)
            )
        profile, forms = field.subspace
        lengths = np.linalg.norm(forms, axis=1)
        units = forms / np.where(lengths, lengths, 1)[:, None]
        rounding = 8 * EPSILON * (4 + np.sqrt(dimension))
        if (
            len(forms) <= dimension
            and np.abs(units @ units.T - np.eye(len(forms))).max() < rounding
        ):
            basis, inner = units, np.diag(np.where(np.abs(lengths - 1) < rounding, 1, lengths))
        else:
            basis = principal_rows(units, rounding)
            inner = along(basis, forms.T).T
        return replace(profile.of_forms(inner), subspace=None), basis


def pose(
    measure: Any,
    target: TargetLike | Floats,
    degree: int,
    precision: Precision = "auto",
    seed: int = 0,
    norm: Kind = "l2",
    relative: bool = False,
) -> Problem:
    """From the arguments of `residual_curve`. Bad input raises a `ValueError`."""
    check_degree(degree, MAX_DEGREES[norm])
    check_choice("precision", precision, Precision)
    chosen = as_target(target) if is_target_like(target) else None
    source = source_for(as_measure(measure), chosen)
    options: dict[str, Any] = {}
    posed: Field | Floats
    if isinstance(chosen, Function):
        function, options["evaluations"] = chosen.counted()
        options["noise"] = function.noise()
        posed = function.field_under(source, seed)
    elif isinstance(chosen, Column):
        posed = _matching_rows(source.labels(), source.measure)
    elif chosen is None:
        posed = _matching_rows(target, source.measure)
    else:
        raise ValueError("a class of functions has residuals in L² alone; choose one function")
    return Problem(
        source.measure, posed, int(degree), source, norm, relative, precision, seed, **options
    )


def _matching_rows(given: Any, measure: Measure) -> Floats:
    rows = measure.point_masses()
    if rows is None or not rows.are_rows:
        raise ValueError(
            "function must be callable, a name or a formula; labels need a measure of data rows, "
            "with no guard or dim"
        )
    labels = as_finite(given, "labels")
    if labels.shape != rows.weights.shape:
        raise ValueError(f"labels of shape {labels.shape} do not match {rows.weights.size} rows")
    return labels


def check_norm(norm: str, relative: bool) -> None:
    check_choice("norm", norm, Norm)
    if relative and norm != "max":
        raise ValueError("a relative error needs norm=max")


def check_choice(name: str, value: str, choices: Any) -> None:
    allowed = get_args(choices)
    if value not in allowed:
        raise ValueError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}")


def restricted(field: Field, dimension: int) -> Field:
    """The field as a function of its own variables alone."""
    variables = list(field.variables)
    if variables == list(range(dimension)):
        return field

    def embedded(function: OfPoints) -> OfPoints:
        def evaluate(used: Floats) -> Floats:
            points = np.zeros((len(used), dimension), order="F")
            points[:, variables] = used
            return function(points)

        return lambda used: np.concatenate(
            [evaluate(part) for part in np.array_split(used, 1 + len(used) * dimension // 2**24)]
        )

    def on_line(point: Floats, slope: Floats) -> Function:
        assert field.on_line is not None
        whole = np.zeros((2, dimension))
        whole[:, variables] = point, slope
        return field.on_line(whole[0], whole[1])

    place = {j: index for index, j in enumerate(variables)}
    return replace(
        field,
        evaluate=embedded(field.evaluate),
        variables=range(len(variables)),
        switches=list(map(embedded, field.switches)),
        guides=[guide.through(embedded) for guide in field.guides],
        on_line=on_line if field.on_line else None,
        ridge=field.ridge and (field.ridge[0], field.ridge[1][variables]),
        subspace=field.subspace and (field.subspace[0], field.subspace[1][:, variables]),
        terms=field.terms
        and [Term(c, {place[j]: g for j, g in factors.items()}) for c, factors in field.terms],
    )
