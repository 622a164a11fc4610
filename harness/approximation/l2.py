"""Curves in L², where one computation gives every degree."""

from collections.abc import Callable, Sequence

import numpy as np

from harness.approximation.curve import NestedPolynomials, ResidualCurve
from harness.approximation.estimates import Estimates
from harness.approximation.line.solve import solve_on_line
from harness.approximation.outcome import Outcome
from harness.approximation.problem import Precision, Problem, check_choice, pose
from harness.approximation.routes import choose_route
from harness.approximation.statement import Statement
from harness.functions import Function, Target
from harness.measures import Gaussian, Measure, Source, as_law, as_measure
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.numerics.memo import by_identity
from harness.polynomials.degrees import check_degree
from harness.quadrature.moments import highest_defined_degree


def l2_curve(problem: Problem) -> ResidualCurve:
    route = choose_route(problem).with_estimates(lambda found: found.with_noise(problem.noise))
    [(outcome, statement)] = _stated(lambda: [route.run()], problem.measure, problem.degree, 1)
    polynomials = NestedPolynomials(outcome, statement, problem.source)
    evaluations = problem.evaluations() if len(outcome.estimates) else None
    return ResidualCurve(statement, polynomials, holdout=outcome.holdout, evaluations=evaluations)


def residual_curves(
    measure: Measure, functions: Sequence[Function], degree: int, precision: Precision = "auto"
) -> list[ResidualCurve]:
    """The curves of several functions under a measure on the line, on one mesh and one basis.

    If any function is outside L²(μ), all the curves are `undefined`.
    """
    check_degree(degree)
    check_choice("precision", precision, Precision)
    source = Source(as_measure(measure))
    if source.measure.dimension != 1:
        raise ValueError(f"the measure must be on the line, not in {measure.dimension} dimensions")
    law = as_law(source.measure)

    def solve() -> list[Outcome]:
        defined = highest_defined_degree(law, int(degree))
        return solve_on_line(law, functions, defined, precision == "auto")

    return [
        ResidualCurve(statement, NestedPolynomials(outcome, statement, source))
        for outcome, statement in _stated(solve, law, degree, len(functions))
    ]


def route_cost(
    measure: Measure, target: Target, degree: int, precision: Precision, seed: int
) -> tuple[float, bool]:
    """The `seconds` and `is_random` of `choose_route`, which refuses the same input.

    Under a law on the line neither depends on the law, so the cells of a grid share them.
    """
    is_a_law = not measure.needs_file and measure.dimension == 1 and measure.is_product
    is_fixed = is_a_law and not measure.coordinate_names()
    if is_fixed and isinstance(target, Function) and not target.depends_on_measure:
        return _cost_on_line(target, highest_defined_degree(measure, degree), precision, seed)
    route = choose_route(pose(measure, target, degree, precision, seed))
    return route.seconds, route.is_random


@by_identity
def _cost_on_line(
    function: Function, degree: int, precision: Precision, seed: int
) -> tuple[float, bool]:
    route = choose_route(pose(Gaussian(), function, degree, precision, seed))
    return route.seconds, route.is_random


def _stated(
    solve: Callable[[], list[Outcome]], measure: Measure, degree: int, count: int
) -> list[tuple[Outcome, Statement]]:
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
    return [(outcome, Statement.of(outcome, degree, reason)) for outcome in outcomes]
