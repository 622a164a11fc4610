"""Which method suits a problem in L². Making a route checks the problem and computes nothing.

The methods are tried in the order of `_EXACT` and `_INEXACT`. Each looks at the facts that the
measure and the function state, and gives a route or None. A route that fails a check against f
itself is passed over for the next.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from harness.approximation import engines, general, neurons, reductions
from harness.approximation.checking.blur import blurring_shift, with_blur
from harness.approximation.checking.results import check_spread, with_checked_polynomial
from harness.approximation.estimates import Estimates
from harness.approximation.outcome import Outcome, Route
from harness.approximation.problem import Problem
from harness.approximation.reductions import Reduced
from harness.numerics.errors import OutOfReachError, RefutedError, UndefinedError
from harness.polynomials.basis import count_polynomials, describe_basis
from harness.quadrature.moments import highest_defined_degree

Method = Callable[[Problem], Route | None]

_SECONDS_TO_BUILD, _SECONDS_PER_TERM = 0.006, 2e-5
"""A polynomial is built for the check at once if by these it takes no longer than its route.
Otherwise it is checked when it is asked for."""


def choose_route(problem: Problem) -> Route:
    """How the curve in L² will be found. An oversized problem raises a `ValueError`."""
    route = engines.on_labels(problem)
    if route:
        return route
    defined = highest_defined_degree(problem.measure, problem.degree)
    if defined < problem.degree:
        problem = problem.up_to(defined)
    measure, sample = problem.measure, problem.probe.sample
    route = engines.on_line(problem) if measure.dimension == 1 else None
    if route:
        return route.then(partial(with_checked_polynomial, problem.probe))

    def blurred(outcome: Outcome) -> Outcome:
        has_forms = problem.field.subspace or not problem.marginals
        shift = blurring_shift(sample) if has_forms and not outcome.is_sampled else None
        if shift is None:
            return outcome
        shifted = replace(problem, measure=measure.moved(shift), seen_through=None)
        return with_blur(outcome, _route(shifted).run())

    return _route(problem).after(sample.check_defined).then(blurred)


def _route(problem: Problem, methods: Sequence[Method] | None = None) -> Route:
    route = _first(problem, methods or (engines.on_line, _up_to_zero, *_EXACT, *_INEXACT))
    if route is None:
        dimension, highest = problem.measure.dimension, general.highest_sampled_degree(problem)
        raise ValueError(
            f"{describe_basis(dimension, problem.degree)}, and f has no structure that an exact "
            f"method could use; for Monte Carlo use degree {highest} or less"
        )
    return route


def _up_to_zero(problem: Problem) -> Route | None:
    """Beyond a polynomial's own degree there is nothing to compute."""
    zero, count = engines.zero_degree(problem), problem.degree + 1
    if zero is None or zero > problem.degree:
        return None
    route = _route(problem.up_to(zero, is_part=True), (*_EXACT, *_INEXACT))
    if zero == problem.field.polynomial_degree:
        route = route.after(partial(problem.probe.confirm_degree, zero))
    return route.with_estimates(lambda estimates: estimates.padded(count).zero_from(zero))


def _reduced(reduce: Callable[[Problem], Reduced | None]) -> Method:
    def method(problem: Problem) -> Route | None:
        reduced = reduce(problem)
        if reduced is None:
            return None
        smaller, back = reduced
        return _route(smaller).after(smaller.confirm).with_polynomial(back)

    return method


def _to_base_of_neurons(problem: Problem) -> Reduced | None:
    """Under any other Gaussian they are neurons too, which a subspace's own basis would hide."""
    reduced = reductions.to_base(problem) if neurons.neurons_of(problem.field) else None
    return reduced if reduced and neurons.by_neurons(reduced[0]) else None


def _upper_bound(problem: Problem) -> Route | None:
    projected = reductions.to_projection(problem)
    if projected is None:
        return None

    def as_bound(outcome: Outcome) -> Outcome:
        found = outcome.estimates
        values = found.mantissas * (1 + np.where(np.isinf(found.errors), 0, found.errors))
        errors = np.where(found.mantissas == 0, found.errors, np.inf)
        return Outcome(
            Estimates.of(values, errors, "projection, upper bound", found.exponents),
            outcome.tolerance,
            "no exact method applies and the basis is too large, so it is the residual of the "
            "polynomials in f's own directions alone",
        )

    return _route(projected).after(projected.confirm).then(as_bound)


_EXACT: Sequence[Method] = (
    engines.on_points,
    _reduced(reductions.to_own_coordinates),
    engines.by_factors,
    neurons.by_neurons,
    _reduced(_to_base_of_neurons),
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
        route = method(problem)
        if route is None:
            continue
        if not problem.is_part:
            route = route.then(partial(_checked, problem, route.seconds))
        run = partial(_with_fallback, route, problem, methods[index + 1 :])
        return replace(route, run=run, goal=None)
    return None


def _checked(problem: Problem, seconds: float, outcome: Outcome) -> Outcome:
    outcome = with_checked_polynomial(problem.probe, outcome)
    size = count_polynomials(len(problem.field.variables), problem.degree)
    if size < (seconds - _SECONDS_TO_BUILD) / _SECONDS_PER_TERM:
        outcome.polynomial()
    check_spread(problem.probe, outcome)
    return outcome


def _with_fallback(route: Route, problem: Problem, later: Sequence[Method]) -> Outcome:
    """Later exact methods may improve on the outcome; the others only replace a failure."""
    try:
        outcome = route.run()
    except OutOfReachError as error:
        may_go_on = route.goal is not None or isinstance(error, RefutedError)
        other = _first(problem, later) if may_go_on else None
        if other is None:
            raise
        return other.run()
    except UndefinedError:
        # Terms outside L²(μ) may cancel, but only an exact method can show that they do.
        exact = [] if route.goal is None else [each for each in later if each in _EXACT]
        with suppress(OutOfReachError):
            other = _first(problem, exact)
            if other:
                return other.run()
        raise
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
