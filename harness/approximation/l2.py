"""Curves in L²: check the problem, and hand it to the engine that suits it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from harness.approximation.arguments import Precision, Target, check_degree, check_precision
from harness.approximation.curve import ResidualCurve
from harness.approximation.engines import on_labels
from harness.approximation.estimates import Estimates
from harness.approximation.line.solve import solve_on_line
from harness.approximation.outcome import Outcome, Route
from harness.approximation.routes import route_function
from harness.functions import Function
from harness.functions.coercion import FunctionLike, as_function
from harness.measures import Gaussian, Measure, Source, as_law
from harness.numerics.arrays import as_finite
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.numerics.memo import by_identity
from harness.quadrature.moments import highest_defined_degree


def l2_curve(
    measure: Measure, function: Target, degree: int, precision: Precision = "auto", seed: int = 0
) -> ResidualCurve:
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
    line = as_law(measure)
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
    if not (callable(function) or isinstance(function, str)):
        masses = (measure := measure.canonical()).standard().point_masses()
        if masses and masses.are_rows:
            return on_labels(measure, as_finite(function, "labels"), degree, deepen)
    function = as_function(cast(FunctionLike, function))
    if (name := function.label_column) is not None:
        source = Source(measure, name)
        labels = source.labels()
        return on_labels(source.measure, labels, degree, deepen)
    function, count = function.counted()
    route = route_function(Source(measure), function, degree, deepen, seed)
    return route.then(lambda outcome: replace(outcome, evaluations=count()))


def route_cost(
    measure: Measure, function: Function, degree: int, precision: Precision, seed: int
) -> tuple[float, bool]:
    """The `seconds` and `is_random` of `choose_route`, which refuses the same input.

    Under a law on the line neither depends on the law, so the cells of a grid share them.
    """
    is_a_law = not measure.needs_file and measure.dimension == 1 and measure.is_product
    if is_a_law and not (function.label_column or measure.coordinate_names()):
        return _cost_on_line(function, _checked_degree(measure, degree, precision), precision, seed)
    route = choose_route(measure, function, degree, precision, seed)
    return route.seconds, route.is_random


@by_identity
def _cost_on_line(
    function: Function, degree: int, precision: Precision, seed: int
) -> tuple[float, bool]:
    route = choose_route(Gaussian(), function, degree, precision, seed)
    return route.seconds, route.is_random


def _checked_degree(measure: Measure, degree: int, precision: str) -> int:
    """The highest degree, up to the one asked for, at which there is an answer."""
    if not isinstance(measure, Measure):
        raise TypeError(f"measure must be an instance such as measures.Gaussian(), not {measure!r}")
    check_degree(degree)
    check_precision(precision)
    return int(degree) if measure.needs_file else highest_defined_degree(measure, int(degree))


def _curves(
    solve: Callable[[], list[Outcome]], measure: Measure, degree: int, count: int
) -> list[ResidualCurve]:
    defined = _checked_degree(measure, degree, "auto")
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
