"""What the tasks that approximate a function, degree by degree, have in common."""

from collections.abc import Collection
from functools import cached_property
from typing import Annotated, Any

import pydantic
from pydantic import NonNegativeInt

from harness.approximation import ResidualCurve, WorstCurve, residual_curve
from harness.approximation.classes.worst_cases import check_class
from harness.approximation.fits import Result
from harness.approximation.l2 import route_cost
from harness.approximation.norms.solve import choose_tabulator
from harness.approximation.norms.tabulator import Tabulator
from harness.approximation.problem import Kind, Precision, pose
from harness.functions import FunctionClass, Target
from harness.functions.target import source_for
from harness.measures import GivenMeasure, Source
from harness.polynomials import Polynomial
from harness.polynomials.degrees import MAX_DEGREE
from harness.polynomials.storage import is_storable, polynomial_json
from harness.sweep.protocol import Artifact, Integer, Real, Row, Task, Text

DEGREE = Integer("degree")
RESIDUAL = Real(
    "residual",
    meaning="The distance from the function to the polynomials of this degree.",
    error="residual_error",
    better="less",
    log=True,
    log10="log10_residual",
    source="method",
)
OF_A_CLASS = (
    Real(
        "residual_low",
        "worst member's residual",
        meaning="For a class, a residual that its worst member attains.",
        better="more",
        tolerance=0.01,
        bound="lower",
        log=True,
    ),
    Real(
        "residual_high",
        "most that a member can have",
        meaning="For a class, a residual that no member exceeds.",
        better="less",
        tolerance=0.01,
        bound="upper",
        log=True,
    ),
    Text("worst_member", "worst member of the class", advisory=True),
)
METHOD = Text("method", exact=("proved", "exact zero"))

_LONG_SECONDS = 60.0
_DEGREES = pydantic.TypeAdapter(list[Annotated[int, pydantic.Field(ge=0, le=MAX_DEGREE)]])


class CurveTask(Task):
    measure: GivenMeasure
    function: Target
    degree: int | tuple[int, ...]
    """The highest of a whole curve, or a list if each degree is a problem of its own."""
    precision: Precision
    seed: NonNegativeInt

    axis = step = "degree"

    @classmethod
    def kind(cls, keys: dict[str, Any]) -> Kind:
        return "l2"

    @pydantic.model_validator(mode="before")
    @classmethod
    def _listed_or_highest(cls, keys: dict[str, Any]) -> dict[str, Any]:
        given = keys.get("degree", [])
        listed = given if isinstance(given, list | tuple) else [given]
        if not listed or any(isinstance(each, bool) for each in listed):
            raise ValueError("degree: expected a number, or a list of them")
        try:
            degrees = sorted(set(_DEGREES.validate_python(listed)))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"degree={first['input']}: {first['msg'].lower()}") from None
        return keys | {"degree": degrees[-1] if cls.kind(keys) == "l2" else tuple(degrees)}

    @property
    def degrees(self) -> Collection[int]:
        return range(self.degree + 1) if isinstance(self.degree, int) else self.degree

    @property
    def highest(self) -> int:
        return self.degree if isinstance(self.degree, int) else self.degree[-1]

    @cached_property
    def tabulator(self) -> Tabulator:
        """For the kinds other than `l2`."""
        keys = vars(self)
        arguments = self.measure, self.function, self.highest, self.precision, self.seed
        return choose_tabulator(pose(*arguments, self.kind(keys), keys.get("relative", False)))

    @cached_property
    def _seconds_and_randomness(self) -> tuple[float, bool]:
        """Bad input raises a `ValueError` here."""
        if self.kind(vars(self)) != "l2":
            return sum(map(self.tabulator.seconds, self.degrees)), False
        options = self.highest, self.precision, self.seed
        if isinstance(self.function, FunctionClass):
            return check_class(self.measure, self.function, *options), False
        return route_cost(self.measure, self.function, *options)

    def ignores(self) -> Collection[str]:
        if isinstance(self.function, FunctionClass):
            return self._ignored_by_class(self.function)
        is_named = isinstance(self.function.direction, str)
        if not self.measure.needs_file and self.measure.dimension == 1 and is_named:
            return ("function.direction", *(() if self.function.is_random else ("seed",)))
        reads_seed = self._seconds_and_randomness[1] or self.function.is_random
        return () if reads_seed or self.function.direction == "random" else ("seed",)

    def _ignored_by_class(self, function: FunctionClass) -> Collection[str]:
        """In several dimensions a member may be solved by Monte Carlo."""
        ignored = [f"function.{name}" for name in (*function.unread(), "activation.direction")]
        measure = Source(self.measure).measure
        is_named = isinstance(function.direction, str)
        if measure.dimension == 1 and is_named and function.is_mirror_closed:
            ignored.append("function.direction")
        is_exact = measure.dimension == 1 or (measure.radial() and function.direction != "random")
        return [*ignored, "seed"] if is_exact else ignored

    def implied(self) -> dict[str, int]:
        return {"measure.dim": source_for(self.measure, self.function).measure.dimension}

    def check(self) -> list[str]:
        notes = [source_for(self.measure, self.function).describe()]
        seconds = self._seconds_and_randomness[0]
        if seconds > _LONG_SECONDS:
            notes.append(
                f"a cell of degree {self.highest} may take over a minute (roughly "
                f"{seconds / 60:.0f} min); timeout=SECONDS limits each cell."
            )
        return list(filter(None, notes))

    def cost(self) -> float:
        return self._seconds_and_randomness[0]

    def curve(self) -> ResidualCurve:
        return residual_curve(self.measure, self.function, self.highest, self.precision, self.seed)


def stored(name: str, polynomial: Polynomial | None) -> Artifact | None:
    if polynomial is None or not is_storable(polynomial):
        return None
    return Artifact(f"{name}.json", polynomial_json(polynomial).encode())


def residual_row(curve: ResidualCurve, degree: int) -> Row:
    row = result_row(curve.result(degree), "residual")
    if not isinstance(curve, WorstCurve):
        return row
    low, high = curve.ends_as_text(degree)
    member = curve.members[degree] or None
    return {**row, "residual_low": low, "residual_high": high, "worst_member": member}


def result_row(result: Result, name: str) -> Row:
    text = result.text
    return {
        "degree": result.degree,
        "status": result.status.value,
        "message": result.message,
        name: text,
        f"log10_{name}": result.log10 if text else None,
        f"{name}_error": result.error if result.error >= 0 else None,
    }
