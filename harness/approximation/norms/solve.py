"""From a problem and a degree to a `Fit` or a `Sandwich`."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import replace
from math import frexp, inf, log10, nan
from typing import Any, TypeVar

import numpy as np

from harness.approximation.checking import blur
from harness.approximation.checking.results import check_fit, check_sandwich
from harness.approximation.curve import LOG10_ROUNDING, ResidualCurve
from harness.approximation.estimates import ERROR_FLOOR
from harness.approximation.fits import Fit, Result, Sandwich
from harness.approximation.norms.absolute import MeanBracket, least_mean
from harness.approximation.norms.extremal_laws import MEAN_ERROR, extremal_law
from harness.approximation.norms.minimax import least_maximum
from harness.approximation.norms.on_line import LineTabulator
from harness.approximation.norms.on_rows import MAX_GRID, RowTabulator, grid_of
from harness.approximation.norms.sandwiches import Side, narrowest
from harness.approximation.norms.table import ErrorTable, FitBracket
from harness.approximation.norms.tabulator import Tabulator
from harness.approximation.outcome import LOOSE_TOLERANCE
from harness.approximation.problem import Problem
from harness.approximation.reductions import to_line
from harness.approximation.statement import Statement, unresolved_message
from harness.measures import Measure
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.numerics.status import Status
from harness.polynomials import Polynomial

_ACCEPTED_IN_DOUBLES = 1e-8
"""On many atoms, where balls are slow, they are tried only if doubles leave a larger error."""
_MANY_ATOMS = 5000
_STORED_ACCURACY = 1e-9
"""Rounding a polynomial's coefficients moves its error by at most this share."""

_NOISY_SHARE, _LEAST_EXPONENT = 1e-4, -1500
"""Past either, rounding is what keeps a value unresolved, and not the limit on panels."""
_TIE_ERROR = 1e-8
_NO_MEASURES = (
    "there are no measures: the laws that come near the bounds need points or masses that doubles "
    "cannot hold"
)

_R = TypeVar("_R", bound=Result)


def choose_tabulator(problem: Problem) -> Tabulator:
    """On the line, or on finitely many points. Any other problem raises a `ValueError`."""
    measure = problem.measure
    if problem.labels is not None:
        rows = measure.point_masses()
        assert rows is not None
        return RowTabulator.of(problem, rows, problem.labels)
    field = problem.field
    ridge = to_line(measure, field)
    if ridge and ridge.is_exact:
        return LineTabulator(
            problem=problem, reduced=ridge.law, target=ridge.profile, direction=ridge.direction
        )
    variables = list(field.variables) or [0]
    with np.errstate(all="ignore"):
        rows = measure.point_masses()
        if rows:
            return RowTabulator.of(problem, rows, field.evaluate(rows.points))
        rows = grid_of(measure, variables)
        if rows:
            axes = np.zeros((measure.dimension, len(variables)))
            axes[variables, range(len(variables))] = 1
            direction = None if len(variables) == measure.dimension else axes.squeeze()
            return RowTabulator.of(problem, rows, field.evaluate(rows.points @ axes.T), direction)
    raise ValueError(
        f"in several dimensions this needs data, a grid of at most {MAX_GRID:,} points, or a "
        "function of one direction under a Gaussian, a sphere or a ball, or along an axis of a "
        "product; use norm=l2, which bounds norm=l1, or a sample as measure=data"
    )


def curve_by_degrees(problem: Problem) -> ResidualCurve:
    tabulator = choose_tabulator(problem)
    fits = never_rising(best_fit(tabulator, degree) for degree in range(problem.degree + 1))
    polynomials = {fit.degree: fit.polynomial for fit in fits if fit.polynomial}
    witnesses = {fit.degree: fit.witness for fit in fits if fit.witness}
    return ResidualCurve(Statement.of_results(fits), polynomials, problem.norm, witnesses=witnesses)


def best_fit(tabulator: Tabulator, degree: int) -> Fit:
    problem = tabulator.problem
    blank = Fit(degree, norm=problem.norm)

    def solve(tabulator: Tabulator, is_exact: bool) -> Fit:
        bracket: FitBracket
        if problem.norm == "l1":
            table = tabulator.on_mass(degree, is_exact)
            bracket, method = least_mean(table), "L1 regression"
        else:
            table = tabulator.on_support(degree, is_exact)
            bracket, method = least_maximum(table), "exchange"
        fit = _stated(blank, bracket.lower, bracket.upper, table, method, is_exact)
        if isinstance(bracket, MeanBracket) and fit.status is Status.OK:
            fit = replace(fit, witness=tabulator.witness((table, bracket)))
        polynomial = table.polynomial(bracket.coefficients, _STORED_ACCURACY * bracket.upper)
        return replace(fit, polynomial=tabulator.finished(polynomial, fit.residual))

    def check(fit: Fit) -> None:
        if fit.polynomial is not None:
            most = fit.residual * (1 + fit.error)
            check_fit(problem.probe, fit.polynomial, most, problem.norm, problem.relative)

    return _checked(tabulator, blank, solve, check)


def best_sandwich(tabulator: Tabulator, degree: int, with_measures: bool = False) -> Sandwich:
    def solve(tabulator: Tabulator, is_exact: bool) -> Sandwich:
        posed = tabulator.for_sandwich(degree, is_exact)
        pair = narrowest(posed)
        blank = Sandwich(degree, _mean_error=pair.mean_error)
        found = _stated(blank, pair.least, pair.most, posed.table, "linear program", is_exact)
        lower, upper = (tabulator.finished(side.polynomial, None) for side in pair.sides)
        low, high = (side.mean for side in pair.sides)
        found = replace(found, lower=lower, upper=upper, low=low, high=high)
        if not with_measures or found.status is not Status.OK:
            return found
        slack = 2 * MEAN_ERROR * found.width + found.range_error

        def attaining(side: Side) -> Measure | None:
            law = extremal_law(posed, *side.dual, pair.most)
            return tabulator.attaining(law, degree, side.mean, slack) if law else None

        least, most = map(attaining, pair.sides)
        if least is None or most is None:
            return replace(found, message=_NO_MEASURES)
        return replace(found, measures=(least, most))

    def check(found: Sandwich) -> None:
        if found.lower is not None and found.upper is not None:
            check_sandwich(tabulator.problem.probe, found.lower, found.upper)

    return _checked(tabulator, Sandwich(degree), solve, check)


def never_rising(results: Iterable[_R]) -> list[_R]:
    """Of increasing degrees. Where rounding makes a value rise, the earlier polynomial serves."""
    found: list[_R] = []
    for result in results:
        if found and found[-1].log10 < result.log10:
            earlier = found[-1]
            error = float(np.maximum(earlier.error, result.error)) if earlier.error else 0.0
            if result.status is earlier.status or not error:
                duals = {name: getattr(result, name) for name in result.duals if error}
                result = replace(earlier, degree=result.degree, error=error, **duals)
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
        return (
            lowest(fit) <= LOG10_ROUNDING if fit.error < _TIE_ERROR else fit.log10 <= log10(epsilon)
        )

    def is_decisive(degree: int) -> bool:
        """Degrees without an answer come last, where the moments end."""
        fit = solve(degree)
        return is_within(fit) or fit.status is Status.UNDEFINED

    low = -1
    for high in degrees:
        if is_decisive(high):
            high = bisect_left(range(high), True, low + 1, key=is_decisive)
            is_certain = high == 0 or lowest(solve(high - 1)) > 0
            return solve(high) if is_certain and is_within(solve(high)) else None
        low = high
    return None


def _checked(
    tabulator: Tabulator,
    blank: _R,
    solve: Callable[[Tabulator, bool], _R],
    check: Callable[[_R], None],
) -> _R:
    """Labels need no check, since the solvers see every row."""
    try:
        with np.errstate(all="ignore"):
            tabulator.check_defined(blank.degree)
            found = _solved(tabulator, blank, solve)
            if found.status is not Status.OK or tabulator.problem.labels is not None:
                return found
            tabulator.confirm()
            shifted = tabulator.shifted() if found.mantissa else None
            if shifted:
                found = _blurred(found, _solved(shifted, blank, solve))
            if tabulator.problem.noise and found.mantissa:
                found = _with_noise(found, tabulator.problem)
            check(found)
            return found
    except UndefinedError as error:
        return replace(blank, status=Status.UNDEFINED, message=str(error))
    except OutOfReachError as error:
        return replace(blank, message=unresolved_message(nan, inf, str(error)))


def _solved(tabulator: Tabulator, blank: _R, solve: Callable[[Tabulator, bool], _R]) -> _R:
    """In doubles or in balls, unless f is a polynomial."""

    def exactly_zero() -> _R | None:
        polynomial = tabulator.exact_polynomial(blank.degree)
        if polynomial is None:
            return None
        fields = _of_polynomial(tabulator, tabulator.finished(polynomial, 0.0))
        return replace(
            blank, mantissa=0.0, error=0.0, status=Status.OK, method="exact zero", **fields
        )

    zero = exactly_zero() if tabulator.may_vanish(blank.degree) else None
    if zero:
        return zero
    may_deepen = tabulator.problem.deepen and tabulator.has_balls
    is_exact = may_deepen and tabulator.atoms <= _MANY_ATOMS
    found = solve(tabulator, is_exact)
    if may_deepen and not is_exact and not found.error <= _ACCEPTED_IN_DOUBLES:
        found = exactly_zero() or solve(tabulator, True)
    return found if found.status is Status.OK else exactly_zero() or found


def _of_polynomial(tabulator: Tabulator, polynomial: Polynomial) -> dict[str, Any]:
    """The fields of a result, where f is this polynomial."""
    norm = tabulator.problem.norm
    if norm != "sandwich":
        witness = tabulator.witness(None) if norm == "l1" else None
        return {"polynomial": polynomial, "witness": witness}
    (mean, error), law = tabulator.mean(), tabulator.own_law()
    sides = {"lower": polynomial, "upper": polynomial, "measures": (law, law)}
    return {**sides, "low": mean - error, "high": mean + error, "_mean_error": 2 * error}


def _blurred(found: _R, shifted: _R) -> _R:
    blurred = found.doubting(shifted)
    if not blurred.error <= LOOSE_TOLERANCE:
        raise OutOfReachError(blur.OBSTACLE)
    return blurred


def _with_noise(found: _R, problem: Problem) -> _R:
    """A sandwich has it on both sides."""
    error = found.error + 2 * problem.noise / 10**found.log10
    if problem.relative or not error <= LOOSE_TOLERANCE:
        raise OutOfReachError("f's values are not known well enough")
    return replace(found, error=error)


def _stated(
    blank: _R, lower: float, upper: float, table: ErrorTable, method: str, is_exact: bool
) -> _R:
    """The value is the upper bound, which the polynomial attains. The bracket is its error."""
    if not 0 <= upper < inf:
        raise OutOfReachError("f or μ spans more than doubles can hold")
    error = max(abs(upper - lower) / lower, ERROR_FLOOR) if lower > 0 else inf
    mantissa, exponent = frexp(upper)
    result = replace(blank, mantissa=mantissa, exponent=exponent + table.exponent, method=method)
    if error <= LOOSE_TOLERANCE:
        return replace(result, error=error, status=Status.OK)
    is_noisy = table.noise.max() > _NOISY_SHARE * upper / table.noise.size
    if is_noisy or table.exponent < _LEAST_EXPONENT or not upper:
        obstacle = "it may be exactly 0" if is_exact else "double precision cannot resolve it"
    else:
        obstacle = "f varies too fast, too far out or too noisily for the limit on panels"
    mantissa = mantissa or nan
    return replace(result, mantissa=mantissa, message=unresolved_message(mantissa, error, obstacle))
