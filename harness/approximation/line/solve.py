"""Residual curves on the line: doubles first, then more bits for the degrees that need them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from harness.approximation.estimates import TARGET_ERROR, Estimates
from harness.approximation.line import deep
from harness.approximation.line.double import (
    MAX_LOSS,
    DoubleFit,
    settle_recurrence,
    solve_in_doubles,
)
from harness.approximation.line.zeros import interpolates, known_zero_degree
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.functions import Function
from harness.measures import Law
from harness.numerics.errors import OutOfReachError
from harness.polynomials import LineBasis, Polynomial
from harness.quadrature.closed_forms import falls_below
from harness.quadrature.gauss.mesh import GaussMesh

_BEYOND_DOUBLES = 1e-9
"""Of ‖f‖. Rounding leaves a smaller residual with an error a thousand times the target."""


def solve_on_line(
    law: Law, functions: Sequence[Function], degree: int, deepen: bool, spread: float = 0.0
) -> list[Outcome]:
    """The curves of several functions, which share one mesh and one basis.

    `spread` is that of labels about the function; its square adds to each squared residual.
    """
    proved = _prove_at_once(law, functions, degree) if deepen and not spread else None
    if proved:
        return proved
    zeros = [known_zero_degree(law, function) for function in functions]
    needed = max(degree if zero is None else min(zero, degree) for zero in zeros)
    deepen = deepen and all(function.has_balls for function in functions)
    tolerance = TARGET_ERROR if deepen else LOOSE_TOLERANCE
    outcomes = [Outcome(Estimates.unknown(degree + 1), tolerance) for _ in functions]
    mesh, unstable = None, False
    try:
        mesh = GaussMesh(law, functions, needed)
        estimates, fit = solve_in_doubles(mesh)
        unstable = fit.projection.reorthogonalised
        obstacle = _obstacle(mesh, needed, deepen)
        for index, outcome in enumerate(outcomes):
            outcome.estimates = estimates[index].padded(degree + 1)
            outcome.polynomial = partial(_from_doubles, fit, index)
    except OutOfReachError as error:
        mesh, obstacle = None, str(error)
    for outcome, zero in zip(outcomes, zeros, strict=True):
        outcome.estimates, outcome.obstacle = outcome.estimates.zero_from(zero), obstacle
        outcome.complete_at = zero
    if deepen:
        _deepen(law, functions, mesh, outcomes, spread)
    recurrence = cache(partial(_wide_recurrence, law, mesh)) if mesh and unstable else None
    for outcome in outcomes:
        outcome.estimates = outcome.estimates.in_quadrature_with(spread)
        if recurrence:
            outcome.polynomial = partial(_with_wide_recurrence, outcome.polynomial, recurrence)
        outcome.polynomial = partial(_with_interval, outcome.polynomial, mesh)
    return outcomes


def _prove_at_once(law: Law, functions: Sequence[Function], degree: int) -> list[Outcome] | None:
    """Where doubles are sure to fall short, a proof of every degree spares the pass in doubles."""
    if not all(falls_below(law, function, degree, _BEYOND_DOUBLES) for function in functions):
        return None
    if deep.affordable_degree(degree) < degree:
        return None
    fit = deep.prove(law, functions, degree)
    if fit is None or not fit.is_tight:
        return None

    def polynomial(index: int) -> Polynomial | None:
        build = partial(Polynomial.from_balls, fit.projection, index, fit.shift, fit.unit)
        with np.errstate(all="ignore"):
            try:
                mesh = GaussMesh(law, functions, degree)
            except OutOfReachError:
                mesh = None
        return _with_interval(build, mesh)

    return [
        Outcome(estimates, TARGET_ERROR, polynomial=partial(polynomial, index))
        for index, estimates in enumerate(fit.estimates)
    ]


def _with_interval(
    build: Callable[[], Polynomial | None], mesh: GaussMesh | None
) -> Polynomial | None:
    with np.errstate(all="ignore"):
        polynomial = build()
        return polynomial and replace(polynomial, interval=mesh.usual_interval() if mesh else None)


def _obstacle(mesh: GaussMesh, degree: int, deepen: bool) -> str:
    if mesh.exhausted:
        return "f or μ varies too fast, too far out or too noisily for the limit on nodes"
    if (mesh.degree < degree and not mesh.is_exact) or mesh.weight_error[-1] > TARGET_ERROR:
        return "the measure's tail, or a pole of its density, goes beyond what doubles can follow"
    if deepen:
        return "more bits and nodes, up to their limits, did not settle it; it may be exactly 0"
    return "double precision cannot resolve it"


def _open_degree(outcomes: Sequence[Outcome], spread: float, reach: int | None = None) -> int:
    """The highest degree, up to `reach`, that misses the target; or -1."""
    missed = np.any(
        [each.estimates.in_quadrature_with(spread).errors > TARGET_ERROR for each in outcomes],
        axis=0,
    )
    return int(np.flatnonzero(missed[: None if reach is None else reach + 1]).max(initial=-1))


def _deepen(
    law: Law,
    functions: Sequence[Function],
    mesh: GaussMesh | None,
    outcomes: list[Outcome],
    spread: float,
) -> None:
    degree = _open_degree(outcomes, spread)
    if degree < 0:
        return
    # On atoms, the first degree that doubles cannot tell from 0 may be an exact fit.
    for function, outcome in zip(functions, outcomes, strict=True):
        lost = np.flatnonzero(np.isinf(outcome.estimates.errors)).tolist()
        if lost and interpolates(law, function, lost[0]):
            outcome.estimates = outcome.estimates.zero_from(lost[0])
    degree = _open_degree(outcomes, spread)
    if degree < 0:
        return
    fit = None if mesh and mesh.is_exact else deep.prove(law, functions, degree)
    if fit:
        _adopt(fit, mesh, outcomes)
    elif mesh and not mesh.exhausted:
        try:
            _deepen_by_quadrature(law, mesh, outcomes, spread)
        except OutOfReachError as error:
            for outcome in outcomes:
                outcome.obstacle = str(error)


def _deepen_by_quadrature(
    law: Law, mesh: GaussMesh, outcomes: list[Outcome], spread: float
) -> None:
    # More bits are of no help where a cut tail is the obstacle.
    reach = int(np.count_nonzero(mesh.weight_error <= TARGET_ERROR)) - 1
    degree = _open_degree(outcomes, spread, reach)
    if degree < 0:
        return
    degree = deep.affordable_degree(degree, 0 if mesh.is_exact else 4)
    deep_mesh = mesh if 2 * degree >= mesh.degree else GaussMesh(law, mesh.functions, degree)
    fit = deep.solve_deeply(deep_mesh, degree)
    if fit:
        _adopt(fit, mesh, outcomes)
    if mesh.is_exact or all(function.knows_breakpoints for function in mesh.functions):
        return
    if _open_degree(outcomes, spread, degree) >= 0:
        deep_mesh = GaussMesh(law, mesh.functions, degree, fold=False)
        fit = deep.solve_deeply(deep_mesh, degree) if deep_mesh.follow_poles() else None
        if fit:
            _adopt(fit, mesh, outcomes)


def _adopt(fit: deep.DeepFit, mesh: GaussMesh | None, outcomes: list[Outcome]) -> None:
    for index, outcome in enumerate(outcomes):
        outcome.estimates = outcome.estimates.improved_by(fit.estimates[index])
        if fit.projection.degree >= (mesh.degree if mesh else 0) and fit.is_tight:
            outcome.polynomial = partial(
                Polynomial.from_balls, fit.projection, index, fit.shift, fit.unit
            )


def _from_doubles(fit: DoubleFit, index: int) -> Polynomial:
    projection = fit.projection
    coefficients = np.ldexp(projection.coefficients[index], fit.exponents[index])
    basis = LineBasis(fit.rule.shift, fit.rule.unit, projection.alphas, projection.betas)
    polynomial = Polynomial(basis, coefficients)
    return polynomial.truncated(int(np.count_nonzero(projection.loss <= MAX_LOSS)) - 1)


def _with_wide_recurrence(
    build: Callable[[], Polynomial | None], recurrence: Callable[[], Polynomial | None]
) -> Polynomial | None:
    """The coefficients belong to the orthonormal polynomials, however those are written."""
    wide, narrow = recurrence(), build()
    if wide is None or narrow is None:
        return None
    coefficients = [repr(float(each)) for each in narrow.coefficients]
    degree = min(wide.degree, len(coefficients) - 1)
    return replace(wide, coefficients=coefficients).truncated(degree)


def _wide_recurrence(law: Law, mesh: GaussMesh) -> Polynomial | None:
    if not all(function.has_neighbours for function in mesh.functions):
        # The recurrence needs no labels, so their rows can be compressed.
        mesh = GaussMesh(law, (), mesh.degree)
        settle_recurrence(mesh)
    found = deep.exact_recurrence(mesh, deep.affordable_degree(mesh.degree, 4))
    return Polynomial.from_wide_recurrence(found, mesh.shift, mesh.unit) if found else None
