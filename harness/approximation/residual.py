"""`residual_curve`: check the problem, and hand it to the engine that suits it."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np

from harness.approximation.curve import ResidualCurve
from harness.approximation.estimates import Estimates
from harness.approximation.line.solve import highest_defined_degree, solve_on_line
from harness.approximation.outcome import Outcome
from harness.approximation.routes import Route, route_function, route_labels
from harness.functions import Column, Function, Vectorised
from harness.measures import Data, Measure
from harness.measures.atoms import Rows
from harness.numerics.arrays import as_finite
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats

MAX_DEGREE = 20_000

Precision = Literal["auto", "double"]
Target = Function | Callable[[Floats], Any] | Floats


def residual_curve(
    measure: Measure, function: Target, degree: int, precision: Precision = "auto", seed: int = 0
) -> ResidualCurve:
    """The residuals r_k = min ‖f - p‖ in L²(μ) over polynomials p of degree k, for k = 0..degree.

    `function` is one of `harness.functions`, a vectorised callable, or an array with a label for
    each row of a data measure. With `precision="auto"` each residual of one variable gets the bits
    that it needs to be right to 1e-10; `"double"` leaves what lies under rounding `unresolved`.
    `seed` fixes a random direction and any Monte Carlo sample.
    """
    route = choose_route(measure, function, degree, precision, seed)
    return _curves(lambda: [route.run()], measure, degree, 1)[0]


def residual_curves(
    measure: Measure, functions: Sequence[Function], degree: int, precision: Precision = "auto"
) -> list[ResidualCurve]:
    """The curves of several functions under a measure on the line, on one mesh and one basis.

    If any function is outside L²(μ), all the curves are `undefined`.
    """
    defined = _checked_degree(measure, degree, precision)
    if measure.dimension != 1:
        raise ValueError(f"the measure must be on the line, not in {measure.dimension} dimensions")
    line = measure.loaded()
    return _curves(
        lambda: solve_on_line(line, functions, defined, precision == "auto"),
        measure,
        degree,
        len(functions),
    )


def choose_route(
    measure: Measure, function: Target, degree: int, precision: Precision = "auto", seed: int = 0
) -> Route:
    """How `residual_curve` will go about it. Bad or oversized input raises a `ValueError`."""
    degree, deepen = _checked_degree(measure, degree, precision), precision == "auto"
    if isinstance(function, type):
        raise TypeError(f"pass an instance, {function.__name__}(), and not the class")
    if isinstance(measure, Data):
        if isinstance(function, Column):
            name = function.name
            return route_labels(measure.loaded(name), measure.labels(name), degree, deepen)
        measure = measure.loaded()
    if not callable(function):
        if not isinstance(measure, Rows):
            raise TypeError("function must be callable; labels need a measure of data rows")
        return route_labels(measure, as_finite(function, "labels"), degree, deepen)
    if not isinstance(function, Function):
        function = Vectorised(function=function)
    return route_function(measure, function, degree, deepen, seed)


def check_degree(degree: int, most: int = MAX_DEGREE) -> None:
    if not isinstance(degree, Integral) or not 0 <= degree <= most:
        raise ValueError(f"degree must be a whole number from 0 to {most:,}, not {degree!r}")


def check_precision(precision: str) -> None:
    if precision not in ("auto", "double"):
        raise ValueError(f"precision must be 'auto' or 'double', not {precision!r}")


def _checked_degree(measure: Measure, degree: int, precision: str) -> int:
    """The highest degree, up to the one asked for, at which there is an answer."""
    if not isinstance(measure, Measure):
        raise TypeError(f"measure must be an instance such as measures.Gaussian(), not {measure!r}")
    check_degree(degree)
    check_precision(precision)
    return highest_defined_degree(measure, int(degree))


def _curves(
    solve: Callable[[], list[Outcome]], measure: Measure, degree: int, count: int
) -> list[ResidualCurve]:
    defined = highest_defined_degree(measure, degree)
    reason = (
        f"degree {defined + 1} needs the moment of order {2 * defined + 2}, which is infinite "
        f"here; use degree {defined} or less"
    )
    try:
        with np.errstate(all="ignore"):
            outcomes = solve()
    except UndefinedError as error:
        outcomes, reason = [Outcome(Estimates.unknown(0), 0)] * count, str(error)
    except OutOfReachError as error:
        outcomes = [Outcome(Estimates.unknown(defined + 1), 0, str(error))] * count
    return [ResidualCurve(outcome, degree, reason) for outcome in outcomes]
