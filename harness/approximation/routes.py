"""Which engine suits a problem. Making a route checks the problem and computes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from harness.approximation.labels import GroupMeans, Groups
from harness.approximation.line.solve import solve_on_line
from harness.approximation.line.zeros import atoms_of
from harness.approximation.multivariate import monte_carlo, quadrature, rows, waves
from harness.approximation.multivariate.singular_sets import off_null_sets
from harness.approximation.outcome import Outcome
from harness.functions import Field, Function, Vectorised
from harness.measures import Empirical, Measure
from harness.measures.atoms import Rows
from harness.measures.base import Chart
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats
from harness.polynomials.bases import count_polynomials
from harness.polynomials.polynomial import Polynomial
from harness.polynomials.recurrence import MAX_BASIS_ENTRIES
from harness.quadrature.mesh import Mesh, count_atoms

MAX_ENUMERATED = 2**22
_MAX_SLICES = 8


@dataclass(frozen=True)
class Route:
    run: Callable[[], Outcome]
    seconds: float
    """A rough cost."""
    is_random: bool = False


def route_labels(measure: Rows, labels: Floats, degree: int, deepen: bool) -> Route:
    points = measure.standard_rows()
    if labels.shape != (len(points),) or measure.dimension != points.shape[1]:
        raise ValueError(
            f"labels of shape {labels.shape} do not match {len(points)} rows with dim=1"
        )
    if points.shape[1] > 1:
        return _route_rows(measure.rows(), lambda: labels, degree)

    def run() -> Outcome:
        # Moving or scaling x changes no residual, and leaving it out keeps the points exact.
        groups = Groups.of(points, labels)
        [outcome] = solve_on_line(
            Empirical(points=points), [GroupMeans(groups=groups)], degree, deepen, groups.spread
        )
        return _adjusted(
            outcome,
            lambda p: replace(
                p.moved(measure.loc, measure.scale), target=(measure.rows()[:, 0], labels)
            ),
        )

    return Route(run, 0.01 + 3e-8 * len(points) * degree)


def route_function(
    measure: Measure, function: Function, degree: int, deepen: bool, seed: int
) -> Route:
    dimension = measure.dimension
    field = function.field(dimension, seed)
    if field.ridge and (line := measure if dimension == 1 else measure.projection(field.ridge[1])):
        return _route_line(line, *field.ridge, degree, deepen)
    # Beyond a polynomial's own degree there is nothing to compute.
    count = degree + 1
    degree = degree if field.polynomial_degree is None else min(degree, field.polynomial_degree)
    if isinstance(measure, Rows) and not measure.is_product:
        points = measure.rows()
        route = _route_rows(points, partial(field.evaluate, points), degree)
    elif measure.is_product:
        route = _route_product(measure, field, degree, deepen, seed)
    elif dimension <= 3 and (charts := measure.charts(degree)):
        quadrature.check_quadrature(charts, dimension, degree, is_product=False)
        route = Route(
            lambda: quadrature.solve_by_quadrature(
                charts, field, degree, None, _unit(measure, field)
            ),
            20.0 ** (dimension - 2),
        )
    else:
        route = _route_monte_carlo(measure, field, degree, None, seed)
    return _with_zeros(route, field.polynomial_degree, count)


def _route_line(line: Measure, function: Function, u: Floats, degree: int, deepen: bool) -> Route:
    def run() -> Outcome:
        [outcome] = solve_on_line(line, [function], degree, deepen)
        direction = u.tolist() if u.size > 1 else None
        if direction:
            outcome.estimates.methods[:] = [f"projection, {m}" for m in outcome.estimates.methods]
        return _adjusted(outcome, lambda p: replace(p, direction=direction, target=function))

    may_deepen = deepen and function.has_balls and function.pieces() is None
    return Route(run, 0.005 + 3e-8 * degree**2 + may_deepen * 2e-5 * degree**2)


def _route_rows(points: Floats, labels: Callable[[], Floats], degree: int) -> Route:
    count, dimension = points.shape
    if 3 * count * count_polynomials(dimension, degree) > MAX_BASIS_ENTRIES:
        rows.check_rows(len(np.unique(points, axis=0)), dimension, degree)

    def run() -> Outcome:
        if not np.all(np.isfinite(values := labels())):
            raise UndefinedError(
                f"f is not finite at data row {np.argmin(np.isfinite(values)) + 1}"
            )
        groups = Groups.of(points, values)
        means = groups.firsts + groups.excesses
        outcome = rows.solve_on_rows(groups.points, groups.counts, means, degree)
        outcome.estimates = outcome.estimates.in_quadrature_with(groups.spread)
        return outcome

    return Route(run, 0.01 + 2e-9 * count * min(count_polynomials(dimension, degree), count) ** 2)


def _route_product(measure: Measure, field: Field, degree: int, deepen: bool, seed: int) -> Route:
    """Coordinates that f ignores change no residual, so they are left out."""
    coordinate, variables = measure.coordinate(), list(field.variables)
    dimension, own = len(variables), _restricted(field, measure.dimension)
    if dimension == 1:
        function = Vectorised(function=lambda x: own.evaluate(x[:, None]))
        axis = np.eye(1, measure.dimension, variables[0])[0]
        return _route_line(coordinate, function, axis, degree, deepen)
    atoms = atoms_of(coordinate)
    count = count_atoms(atoms) if atoms else None
    charts = [Chart([coordinate] * dimension, lambda points: points, [degree] * dimension)]
    by_quadrature = Route(
        lambda: quadrature.solve_by_quadrature(
            charts, own, degree, variables, _unit(measure, field)
        ),
        20.0 ** (min(dimension, 3) - 2),
    )
    if field.ridge and (frequency := field.ridge[0].frequency()):
        frequencies = frequency * field.ridge[1]
        waves.check_waves(frequencies, degree)
        route = Route(partial(waves.solve_waves, coordinate, frequencies, degree), 0.1)
    elif count and dimension <= 22 and count**dimension <= MAX_ENUMERATED:
        route = by_quadrature
    elif dimension <= 3:
        quadrature.check_quadrature(charts, dimension, degree, is_product=True)
        route = _with_slices_checked(by_quadrature, coordinate, own)
    else:
        route = _route_monte_carlo(measure, field, degree, variables, seed)
        route = _with_slices_checked(route, coordinate, own)
    if count is None:
        return route
    # On a finite grid every function is a polynomial, and has no term of the other parity.
    top = dimension * (count - 1)
    parity = (
        field.ridge[0].parity if field.ridge and measure.symmetric and not measure.loc else None
    )
    return _with_zeros(route, max(top - (parity == ("even" if top % 2 else "odd")), 0), degree + 1)


def _route_monte_carlo(
    measure: Measure, field: Field, degree: int, variables: list[int] | None, seed: int
) -> Route:
    dimension = measure.dimension if variables is None else len(variables)
    monte_carlo.check_monte_carlo(dimension, degree, is_product=variables is not None)
    own = field if variables is None else _restricted(field, measure.dimension)
    return Route(
        lambda: monte_carlo.solve_by_monte_carlo(
            measure, own, degree, variables, _unit(measure, field), seed
        ),
        5.0,
        is_random=True,
    )


def _restricted(field: Field, dimension: int) -> Field:
    """The field as a function of its own variables alone."""
    variables = list(field.variables)
    if variables == list(range(dimension)):
        return field

    def embedded(function: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        def evaluate(own: Floats) -> Floats:
            points = np.zeros((len(own), dimension), order="F")
            points[:, variables] = own
            return function(points)

        return lambda own: np.concatenate(
            [evaluate(part) for part in np.array_split(own, 1 + len(own) * dimension // 2**24)]
        )

    return Field(
        embedded(field.evaluate), range(len(variables)), list(map(embedded, field.switches))
    )


def _with_slices_checked(route: Route, coordinate: Measure, field: Field) -> Route:
    """If f is in L²(μ), so is its restriction to almost every line along an axis (Tonelli)."""

    def run() -> Outcome:
        point = coordinate.sample(len(field.variables), 1).T
        has_density = coordinate.has_density
        for axis in range(min(point.size, _MAX_SLICES)):

            def along(x: Floats, axis: int = axis) -> Floats:
                points = np.repeat(point, x.size, axis=0)
                points[:, axis], is_axis = x, np.arange(point.size) == axis
                return off_null_sets(field.evaluate, is_axis & has_density)(points)

            try:
                Mesh(coordinate, [_Slice(function=along)], 0, max_nodes=2**15)
            except UndefinedError as error:
                raise UndefinedError(f"along one coordinate, {error}") from None
            except OutOfReachError:
                continue
        return route.run()

    return replace(route, run=run)


class _Slice(Vectorised):
    knows_breakpoints = True


def _unit(measure: Measure, field: Field) -> float:
    """A power of two of about the size of f."""
    sizes = np.abs(field.evaluate(measure.sample(16, 0)))
    size = sizes[np.isfinite(sizes)].max(initial=0)
    return 2.0 ** int(np.frexp(size)[1]) if size else 1.0


def _with_zeros(route: Route, degree: int | None, count: int) -> Route:
    def run() -> Outcome:
        outcome = route.run()
        outcome.estimates = outcome.estimates.padded(count).zero_from(degree)
        return outcome

    return replace(route, run=run)


def _adjusted(outcome: Outcome, change: Callable[[Polynomial], Polynomial]) -> Outcome:
    build = outcome.polynomial
    outcome.polynomial = lambda: (polynomial := build()) and change(polynomial)
    return outcome
