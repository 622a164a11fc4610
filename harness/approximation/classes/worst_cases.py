"""The worst residual over a class of functions, and the member that attains it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, log
from typing import NamedTuple, cast

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from harness.approximation.classes.maximum import Maximum, Scan, Solver
from harness.approximation.curve import ResidualCurve
from harness.approximation.estimates import TARGET_ERROR, Estimates
from harness.approximation.l2 import residual_curves
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.approximation.problem import Precision, check_choice
from harness.approximation.statement import Statement
from harness.functions import Function
from harness.functions.classes import Bulk, Continuum, Family, FunctionClass
from harness.measures import Law, Measure, as_law, law_along
from harness.numerics.arrays import EPSILON
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.numerics.status import Status
from harness.parameters import Floats
from harness.polynomials.recurrence import project_stably
from harness.quadrature.gauss.mesh import GaussMesh
from harness.quadrature.moments import highest_defined_degree

MAX_CLASS_DEGREE = 512
_FIRST_MEMBERS = 24
_OUTER_MASS = 1e-4
"""Beyond the first quantile, and beyond the last."""
_NOISY = 1e-3
"""The relative error past which doubles have not resolved a member."""
_SMALL = 1e-4
"""Only a smaller worst case is worth more bits."""
_TIE = 1e-9


def _line_for(measure: Measure, functions: FunctionClass, seed: int) -> Law:
    """The law on the line under which the class has the same residuals."""
    measure = measure.canonical()
    if measure.dimension == 1:
        return as_law(measure)
    found = law_along(measure, functions.unit_vector(measure.dimension, seed))
    if found is None or not found[1]:
        raise ValueError(
            f"in several dimensions, {type(functions).__name__} here needs an axis of a product "
            "measure, or else the measure gaussian, sphere or ball"
        )
    return found[0]


def check_class(
    measure: Measure, function: FunctionClass, degree: int, precision: Precision, seed: int
) -> float:
    """A rough cost in seconds. Bad input raises a `ValueError`."""
    check_choice("precision", precision, Precision)
    if not isinstance(degree, int | np.integer) or not 0 <= degree <= MAX_CLASS_DEGREE:
        raise ValueError(f"for a class, degree goes from 0 to {MAX_CLASS_DEGREE}, not {degree!r}")
    _line_for(measure, function, seed)
    may_deepen = precision == "auto" and isinstance(function, Continuum)
    return 0.1 + (5e-4 if may_deepen else 2e-5) * degree**2


def worst_curve(
    measure: Measure, function: FunctionClass, degree: int, precision: Precision, seed: int
) -> ResidualCurve:
    check_class(measure, function, degree, precision, seed)
    line = _line_for(measure, function, seed)
    defined = highest_defined_degree(line, degree)
    undefined = (
        f"degree {defined + 1} needs the moment of order {2 * defined + 2}, which is infinite"
    )
    names, obstacle = [""] * (defined + 1), "the members' residuals do not settle the worst of them"
    with np.errstate(all="ignore"):
        try:
            bulk = _bulk(line, defined)
            # A heavy tail can take a million nodes, and then few members fit in memory.
            batch = 16 if np.ptp(bulk.quantiles) > 12 * bulk.unit else 64
            # The classes are closed under shifts, and without `loc` positions keep their digits.
            members = _Members(line.model_copy(update={"loc": 0.0}), defined, batch)
            if isinstance(function, Continuum):
                worst = _over_continuum(members, function, bulk, precision)
                names = [function.describe(parameter, bulk) for parameter in worst.parameters]
                estimates = _estimates(worst.logs, worst.errors, "search over the class")
            else:
                estimates, names = _over_family(members, cast(Family, function), bulk)
        except UndefinedError as error:
            estimates, undefined = Estimates.unknown(0), f"for a member of the class, {error}"
        except OutOfReachError as error:
            estimates, obstacle = Estimates.unknown(defined + 1), str(error)
    outcome = Outcome(estimates, LOOSE_TOLERANCE, obstacle, note=_scope(measure, function))
    statement = Statement.of(outcome, degree, undefined)
    worst_members = [
        names[k] if status is Status.OK and statement.values.mantissas[k] else ""
        for k, status in enumerate(statement.statuses)
    ]
    return ResidualCurve(statement, {}, members=worst_members)


def _scope(measure: Measure, function: FunctionClass) -> str:
    """Where the value, and its error, are those of fewer members than the class has."""
    is_on_line = measure.dimension == 1
    is_continuum = isinstance(function, Continuum)
    if is_continuum and is_on_line:
        return ""
    members = "members" if is_continuum else "some kinks and sawtooths"
    where = "" if is_on_line else " along one axis or direction"
    return f"a lower bound on the class's worst case: only {members}{where} were searched"


@dataclass(frozen=True)
class _Members:
    measure: Measure
    degree: int
    batch: int

    def solve(self, functions: Sequence[Function], precision: Precision) -> tuple[Floats, Floats]:
        """log r and its relative error, by function and degree."""
        curves = [
            curve
            for start in range(0, len(functions), self.batch)
            for curve in residual_curves(
                self.measure, functions[start : start + self.batch], self.degree, precision
            )
        ]
        for curve in curves:
            if curve.statuses[0] is Status.UNDEFINED:
                raise UndefinedError(curve.messages[0])
        logs = np.array([curve.log10_residuals for curve in curves]) * log(10)
        errors = np.array([curve.errors for curve in curves])
        return logs, np.where(np.isnan(errors), inf, errors)


class _Rule(NamedTuple):
    points: Floats
    log_weights: Floats
    degree: int


def _rule(line: Measure, degree: int) -> _Rule:
    """For Z, up to the highest degree that its moments and its tail allow."""
    mesh = GaussMesh(line.standard(), (), highest_defined_degree(line, degree), fold=False)
    rule = mesh.rule(fine=False)
    kept = rule.log_roots > -inf
    return _Rule(rule.x[0, kept], 2 * rule.log_roots[kept], mesh.degree)


def _bulk(line: Measure, degree: int) -> Bulk:
    # The quantiles come from a rule of their own, so that they do not move with the degree.
    steady, rule = _rule(line, 8), _rule(line, degree + 2)
    order = np.argsort(steady.points)
    points, weights = steady.points[order], np.exp(steady.log_weights[order])
    levels = np.clip(np.linspace(0, 1, 17), _OUTER_MASS, 1 - _OUTER_MASS)
    quantiles = np.interp(levels, np.cumsum(weights) - weights / 2, points)
    unit = quantiles[12] - quantiles[4] or np.ptp(quantiles) or 1.0
    zeros = quantiles[8:9]
    count = min(rule.degree, np.unique(rule.points).size - 1)
    if count:
        y, nothing = (rule.points - quantiles[8]) / unit, np.empty((0, 1, rule.points.size))
        fit = project_stably(y, rule.log_weights / 2, nothing, count)
        zeros = quantiles[8] + unit * eigvalsh_tridiagonal(fit.alphas, fit.betas[:-1])
    scale = line.scale
    return Bulk(line.loc, scale * quantiles, scale * zeros, scale * unit, line.symmetric)


def _over_continuum(
    members: _Members, continuum: Continuum, bulk: Bulk, precision: Precision
) -> Maximum:
    """A search in doubles, and another with more bits for the degrees that doubles leave open."""
    grid, is_complete = continuum.grid(bulk, members.degree)
    count, ceiling = members.degree + 1, log(continuum.ceiling)
    doubles = Scan(_solver(members, continuum, bulk, "double"), grid, count)
    [logs], [errors] = doubles.solve(grid[-1:])
    last = Maximum(logs, errors + np.abs(ceiling - logs), np.full(count, grid[-1]))
    is_saturated = last.errors < TARGET_ERROR
    if is_saturated.all():
        return last

    stride = 1 + grid.size // _FIRST_MEMBERS
    first = np.arange(grid.size)[::-1] % stride == 0
    first[np.searchsorted(grid, bulk.quantiles).clip(0, grid.size - 1)] = True
    worst, noise = doubles.maximise(first, stride, ~is_saturated), doubles.noise()
    is_open = noise > np.clip(worst.errors / 2, TARGET_ERROR, _NOISY)
    is_open &= worst.logs < log(_SMALL)
    if precision == "auto" and is_open.any():
        deep = Scan(_solver(members, continuum, bulk, "auto"), grid, count)
        resolved = (noise < _NOISY) & (worst.logs > -inf) & ~is_saturated
        end = deep.at_end(is_open) if np.all(worst.parameters[resolved] == grid[-1]) else None
        worst = worst.improved_by(end or deep.maximise(first, stride, is_open), is_open)
    room = 0 if is_complete else np.expm1(np.maximum(ceiling - worst.logs, 0))
    errors = np.where(worst.logs == -inf, 0, worst.errors + room)
    errors = np.where(is_saturated, inf, errors)
    worst = Maximum(np.minimum(worst.logs, ceiling), errors, worst.parameters)
    return worst.improved_by(last, is_saturated)


def _solver(members: _Members, continuum: Continuum, bulk: Bulk, precision: Precision) -> Solver:
    known: dict[float, Floats] = {}

    def solve(parameters: Floats) -> tuple[Floats, Floats]:
        keys = [continuum.canonical(float(parameter), bulk) for parameter in parameters]
        new = sorted(set(keys) - set(known))
        if new:
            parts = [part for key in new for part in continuum.parts(key, bulk)]
            shape = len(new), -1, members.degree + 1
            logs, errors = (each.reshape(shape) for each in members.solve(parts, precision))
            totals = np.logaddexp.reduce(2 * logs, axis=1) / 2
            shares = np.nan_to_num(np.exp(2 * (logs - totals[:, None])))
            errors = (shares * np.minimum(errors, 1)).sum(axis=1)
            known.update(zip(new, np.stack([totals, errors], axis=1), strict=True))
        found = np.array([known[key] for key in keys])
        return found[:, 0], found[:, 1]

    return solve


def _over_family(members: _Members, family: Family, bulk: Bulk) -> tuple[Estimates, list[str]]:
    """Finer teeth join until they are too low to be the worst at any degree."""
    names: list[str] = []
    logs, errors = np.empty((2, 0, members.degree + 1))
    for height, batch in family.batches(bulk):
        top = logs.max(axis=0, initial=-inf)
        if names and log(height) < top[top > -inf].min(initial=inf):
            break
        names += batch
        member_logs, member_errors = members.solve(list(batch.values()), "double")
        logs, errors = np.vstack([logs, member_logs]), np.vstack([errors, member_errors])
    top = logs.max(axis=0)
    # The first of those that tie, so that rounding does not choose between mirror images.
    worst = np.argmax(logs >= top - _TIE, axis=0)
    of_worst = errors[worst, np.arange(worst.size)]
    overshoot = np.expm1((logs + np.log1p(np.where(errors < inf, errors, 0))).max(axis=0) - top)
    estimates = _estimates(top, np.fmax(of_worst, overshoot), "worst of a family")
    return estimates, [names[index] for index in worst]


def _estimates(logs: Floats, errors: Floats, method: str) -> Estimates:
    exponents = np.floor(np.where(np.isfinite(logs), logs, 0) / log(2))
    rounding = np.where(logs > -inf, 2 * EPSILON * np.abs(logs), 0)
    values = np.exp(logs - exponents * log(2))
    return Estimates.of(values, errors + rounding, method, exponents.astype(np.int64))
