"""Which method suits a problem. Making a route checks the problem and computes nothing.

The methods are tried in the order of `_EXACT` and `_INEXACT`. Each looks at the facts that the
measure and the function state, and gives a route or None.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from harness.approximation import engines, general, reductions
from harness.approximation.estimates import Estimates
from harness.approximation.outcome import Outcome, Route
from harness.approximation.reductions import Problem, Reduced
from harness.functions import Function
from harness.measures import Measure
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.polynomials.basis import describe_basis

Method = Callable[[Problem], Route | None]


def route_function(
    measure: Measure, function: Function, degree: int, deepen: bool, seed: int
) -> Route:
    return _route(Problem(measure, function.field_under(measure, seed), degree, deepen, seed))


def _route(problem: Problem) -> Route:
    if route := engines.on_line(problem):
        return route
    # Beyond a polynomial's own degree there is nothing to compute.
    count, zero = problem.degree + 1, engines.zero_degree(problem)
    if zero is not None and zero < problem.degree:
        problem = replace(problem, degree=zero)
    if (route := _first(problem, (*_EXACT, *_INEXACT))) is None:
        dimension, highest = problem.measure.dimension, general.highest_sampled_degree(problem)
        raise ValueError(
            f"{describe_basis(dimension, problem.degree)}, and f has no structure that an exact "
            f"method could use; for Monte Carlo use degree {highest} or less"
        )
    return route.with_estimates(lambda estimates: estimates.padded(count).zero_from(zero))


def _reduced(reduce: Callable[[Problem], Reduced | None]) -> Method:
    def method(problem: Problem) -> Route | None:
        reduced = reduce(problem)
        return reduced and _route(reduced[0]).with_polynomial(reduced[1])

    return method


def _upper_bound(problem: Problem) -> Route | None:
    if (projected := reductions.to_projection(problem)) is None:
        return None

    def as_bound(outcome: Outcome) -> Outcome:
        own = outcome.estimates
        values = own.mantissas * (1 + np.where(np.isinf(own.errors), 0, own.errors))
        errors = np.where(own.mantissas == 0, own.errors, np.inf)
        return Outcome(
            Estimates.of(values, errors, "projection, upper bound", own.exponents),
            outcome.tolerance,
            "no exact method applies and the basis is too large, so it is the residual of the "
            "polynomials in f's own directions alone",
        )

    return _route(projected).then(as_bound)


_EXACT: Sequence[Method] = (
    engines.on_points,
    _reduced(reductions.to_own_coordinates),
    engines.by_factors,
    _reduced(reductions.to_subspace),
    _reduced(reductions.to_base),
    engines.by_radius,
    engines.by_harmonics,
    engines.by_fourier_series,
    general.by_quadrature,
)
_INEXACT: Sequence[Method] = (general.by_monte_carlo, _upper_bound, general.by_lower_degree)


def _first(problem: Problem, methods: Sequence[Method]) -> Route | None:
    for index, method in enumerate(methods):
        if (route := method(problem)) is not None:
            if route.goal is None:
                return route
            run = partial(_with_fallback, route, problem, methods[index + 1 :])
            return replace(route, run=run, goal=None)
    return None


def _with_fallback(route: Route, problem: Problem, later: Sequence[Method]) -> Outcome:
    """Later exact methods may improve on the outcome; the others only replace a failure."""
    try:
        outcome = route.run()
    except (OutOfReachError, UndefinedError) as error:
        if (other := _first(problem, later)) is None:
            raise
        # Terms outside L²(μ) may cancel, but only an exact method can show that they do.
        if isinstance(error, UndefinedError):
            with suppress(OutOfReachError):
                if other := _first(problem, [each for each in later if each in _EXACT]):
                    return other.run()
            raise
        return other.run()
    errors = outcome.estimates.errors
    if route.goal is None or np.all(errors <= route.goal):
        return outcome
    has_values = np.any(errors <= outcome.tolerance)
    other = _first(problem, [each for each in later if each in _EXACT or not has_values])
    if other is None:
        return outcome
    try:
        second = other.run()
    except OutOfReachError:
        return outcome
    best = second if np.max(second.estimates.errors) < errors.max() else outcome
    return replace(
        best,
        estimates=outcome.estimates.improved_by(second.estimates),
        tolerance=second.tolerance,
    )
