"""From a problem and a degree to a `Fit` or a `Sandwich`."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from math import frexp, inf, log10, nan
from typing import Any, TypeVar

import numpy as np

from harness.approximation.arguments import Precision, Target, check_degree, check_precision
from harness.approximation.checking import blur
from harness.approximation.checking.probe import Probe, Sample
from harness.approximation.checking.results import check_fit, check_sandwich
from harness.approximation.estimates import ERROR_FLOOR
from harness.approximation.fits import Fit, Result, Sandwich
from harness.approximation.norms.absolute import least_mean
from harness.approximation.norms.minimax import least_maximum
from harness.approximation.norms.on_line import OnLine
from harness.approximation.norms.on_rows import MAX_GRID, OnRows, grid_of
from harness.approximation.norms.problem import Problem
from harness.approximation.norms.sandwiches import narrowest
from harness.approximation.norms.table import Table
from harness.approximation.outcome import LOOSE_TOLERANCE
from harness.functions.coercion import as_function
from harness.measures import Empirical, Measure, PointMasses, Source, law_of_forms
from harness.numerics.arrays import as_finite
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.numerics.status import Status

MAX_DEGREES = {"max": 1000, "l1": 400, "sandwich": 256}

_ACCEPTED_IN_DOUBLES = 1e-8
"""On many atoms, where balls are slow, they are tried only if doubles leave a larger error."""
_MANY_ATOMS = 5000
_STORED_ACCURACY = 1e-9
"""Rounding a polynomial's coefficients moves its error by at most this share."""

_R = TypeVar("_R", bound=Result)


def pose(
    measure: Measure, target: Target, degree: int, precision: Precision, seed: int, kind: str
) -> Problem:
    """The problem of a `kind`, `l1`, `max` or `sandwich`. Bad or oversized input is a `ValueError`.

    If E[p(X) | T] is a polynomial of the same degree in T = X·direction, then a function of T has
    the same residuals under T's law in every norm: conditioning shrinks norms and keeps order.
    """
    check_degree(degree, MAX_DEGREES[kind])
    check_precision(precision)
    on_line = partial(OnLine, measure=measure, precision=precision)

    def on_rows(rows: PointMasses | None, labels: Any, **rest: Any) -> Problem:
        if rows is None or np.shape(labels) != rows.weights.shape:
            raise ValueError(
                "labels need a measure of data rows, one for each, with no guard or dim"
            )
        rest |= {"measure": measure, "precision": precision, "rows": rows, "labels": labels}
        rest["target"] = (rows.points[:, 0], labels) if rows.points.shape[1] == 1 else None
        (problem := OnRows(reduced=Empirical(points=rows.points).canonical(), **rest)).check(degree)
        return problem

    if not (callable(target) or isinstance(target, str)):
        rows = measure.point_masses()
        return on_rows(rows if rows and rows.are_rows else None, as_finite(target, "labels"))
    function = as_function(target)
    if column := function.label_column:
        source = Source(measure, column)
        labels = source.labels()
        return on_rows(source.measure.point_masses(), labels, label_column=column)
    if function.is_class:
        raise ValueError("a class of functions has residuals in L² alone; choose one function")
    source = Source(measure)
    loaded, field = source.measure, function.field_under(source, seed)
    probe = Probe(Sample(loaded, field))
    if field.ridge and loaded.dimension == 1:
        return on_line(reduced=loaded, target=field.ridge[0], probe=probe)
    if field.ridge and (found := law_of_forms(loaded, field.ridge[1][None])) and found.is_exact:
        profile, u = field.ridge
        return on_line(reduced=found.measure, target=profile, direction=u, probe=probe)
    with np.errstate(all="ignore"):
        if rows := loaded.point_masses():
            return on_rows(rows, field.evaluate(rows.points), probe=probe)
        if rows := grid_of(loaded, variables := list(field.variables) or [0]):
            axes = np.zeros((loaded.dimension, len(variables)))
            axes[variables, range(len(variables))] = 1
            direction = None if len(variables) == loaded.dimension else axes.squeeze()
            labels = field.evaluate(rows.points @ axes.T)
            return on_rows(rows, labels, direction=direction, probe=probe)
    raise ValueError(
        f"in several dimensions this needs data, a grid of at most {MAX_GRID:,} points, or a "
        "function of one direction under a Gaussian, a sphere or a ball, or along an axis of a "
        "product; use norm=l2, which bounds norm=l1, or a sample as measure=data"
    )


def best_fit(problem: Problem, degree: int, norm: str, relative: bool = False) -> Fit:
    def solve(problem: Problem, is_exact: bool) -> Fit:
        if norm == "l1":
            bracket = least_mean(table := problem.on_mass(degree, is_exact))
        else:
            bracket = least_maximum(table := problem.on_support(degree, is_exact, relative))
        method = "L1 regression" if norm == "l1" else "exchange"
        fit = _stated(Fit(degree, norm=norm), bracket.lower, bracket.upper, table, method, is_exact)
        polynomial = table.polynomial(bracket.coefficients, _STORED_ACCURACY * bracket.upper)
        return replace(fit, polynomial=problem.finished(polynomial, fit.residual))

    def check(probe: Probe, fit: Fit) -> None:
        if fit.polynomial is not None:
            check_fit(probe, fit.polynomial, fit.residual * (1 + fit.error), norm, relative)

    fit = _checked(problem, Fit(degree, norm=norm), norm, solve, check)
    polynomial = fit.polynomial and replace(fit.polynomial, is_relative=relative)
    return replace(fit, polynomial=polynomial)


def best_sandwich(problem: Problem, degree: int) -> Sandwich:
    def solve(problem: Problem, is_exact: bool) -> Sandwich:
        table, means, reach = problem.for_sandwich(degree, is_exact)
        least, most, sides = narrowest(table, means, reach)
        found = _stated(Sandwich(degree), least, most, table, "linear program", is_exact)
        lower, upper = (problem.finished(side, None) for side in sides)
        return replace(found, lower=lower, upper=upper)

    def check(probe: Probe, found: Sandwich) -> None:
        if found.lower is not None and found.upper is not None:
            check_sandwich(probe, found.lower, found.upper)

    return _checked(problem, Sandwich(degree), "sandwich", solve, check)


def never_rising(results: Iterable[_R]) -> list[_R]:
    """Of increasing degrees. Where rounding makes a value rise, the earlier polynomial serves."""
    found: list[_R] = []
    for result in results:
        if found and found[-1].log10 < result.log10:
            earlier = found[-1]
            error = float(np.maximum(earlier.error, result.error)) if earlier.error else 0.0
            if result.status is earlier.status or not error:
                result = replace(earlier, degree=result.degree, error=error)
        found.append(result)
    return found


def least_degree(solve: Callable[[int], Fit], degrees: Iterable[int], epsilon: float) -> Fit | None:
    """The fit of the least degree whose residual is within epsilon, by bisection.

    None if no degree up to the highest listed gets there, or if the errors leave two possible.
    """

    def lowest(fit: Fit) -> float:
        return fit.log10 - log10(1 + fit.error) - log10(epsilon)

    def is_within(fit: Fit) -> bool:
        """An error at the level of rounding is left out, so that a tie with epsilon counts."""
        return lowest(fit) <= 1e-13 if fit.error < 1e-8 else fit.log10 <= log10(epsilon)

    def is_decisive(degree: int) -> bool:
        """Degrees without an answer come last, where the moments end."""
        return is_within(fit := solve(degree)) or fit.status is Status.UNDEFINED

    low = -1
    for high in degrees:
        if is_decisive(high):
            high = bisect_left(range(high), True, low + 1, key=is_decisive)
            is_certain = high == 0 or lowest(solve(high - 1)) > 0
            return solve(high) if is_certain and is_within(solve(high)) else None
        low = high
    return None


def _checked(
    problem: Problem,
    blank: _R,
    kind: str,
    solve: Callable[[Problem, bool], _R],
    check: Callable[[Probe, _R], None],
) -> _R:
    try:
        with np.errstate(all="ignore"):
            problem.check_defined(blank.degree, kind)
            found = _solved(problem, blank, kind, solve)
            if found.status is not Status.OK or problem.probe is None:
                return found
            problem.confirm()
            if found.mantissa and (shifted := problem.shifted()):
                found = _blurred(found, _solved(shifted, blank, kind, solve))
            check(problem.probe, found)
            return found
    except UndefinedError as error:
        return replace(blank, status=Status.UNDEFINED, message=str(error))
    except OutOfReachError as error:
        return replace(blank, message=f"no estimate: {error}")


def _solved(problem: Problem, blank: _R, kind: str, solve: Callable[[Problem, bool], _R]) -> _R:
    def exactly_zero() -> _R | None:
        if (polynomial := problem.exact_polynomial(blank.degree, kind != "l1")) is None:
            return None
        sides = ("lower", "upper") if kind == "sandwich" else ("polynomial",)
        own: dict[str, Any] = dict.fromkeys(sides, problem.finished(polynomial, 0.0))
        return replace(blank, mantissa=0.0, error=0.0, status=Status.OK, method="exact zero", **own)

    if problem.may_vanish(blank.degree) and (zero := exactly_zero()):
        return zero
    may_deepen = problem.precision == "auto" and problem.has_balls
    is_exact = may_deepen and problem.atoms <= _MANY_ATOMS
    found = solve(problem, is_exact)
    if may_deepen and not is_exact and not found.error <= _ACCEPTED_IN_DOUBLES:
        found = exactly_zero() or solve(problem, True)
    return found if found.status is Status.OK else exactly_zero() or found


def _blurred(found: _R, shifted: _R) -> _R:
    error = found.error + abs(10 ** (shifted.log10 - found.log10) - 1)
    if not error <= LOOSE_TOLERANCE:
        raise OutOfReachError(blur.OBSTACLE)
    return replace(found, error=error)


def _stated(blank: _R, lower: float, upper: float, table: Table, method: str, is_exact: bool) -> _R:
    """The value is the upper bound, which the polynomial attains. The bracket is its error."""
    if not 0 <= upper < inf:
        raise OutOfReachError("f or μ spans more than doubles can hold")
    error = max(abs(upper - lower) / lower, ERROR_FLOOR) if lower > 0 else inf
    mantissa, exponent = frexp(upper)
    result = replace(blank, mantissa=mantissa, exponent=exponent + table.exponent, method=method)
    if error <= LOOSE_TOLERANCE:
        return replace(result, error=error, status=Status.OK)
    known = f", with a relative error of {error:.1e}" if error < 1 else ""
    if table.noise.max() > 1e-4 * upper / table.noise.size or table.exponent < -1500 or not upper:
        obstacle = "it may be exactly 0" if is_exact else "double precision cannot resolve it"
    else:
        obstacle = "f varies too fast, too far out or too noisily for the limit on panels"
    mantissa = mantissa or nan
    return replace(result, mantissa=mantissa, message=f"an upper estimate{known}: {obstacle}")
