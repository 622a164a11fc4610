"""When each method that uses structure applies, and its cost. `routes` has their order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf, prod

import numpy as np

from harness.approximation.estimates import TARGET_ERROR
from harness.approximation.general import atom_counts, by_quadrature, from_values
from harness.approximation.jumps import with_ties_decided
from harness.approximation.labels import GroupMeans, Groups
from harness.approximation.line.solve import solve_on_line
from harness.approximation.line.zeros import degree_with_parity
from harness.approximation.multivariate import (
    deep_products,
    products,
    ridges,
    rows,
    scale_mixtures,
)
from harness.approximation.multivariate.lattices import Lattice
from harness.approximation.multivariate.singular_sets import check_slices
from harness.approximation.multivariate.sums import Sum
from harness.approximation.outcome import Outcome, Route
from harness.approximation.problem import Problem
from harness.approximation.reductions import to_line
from harness.functions import Function
from harness.functions.base import sum_of_terms
from harness.functions.factors import ridge_terms
from harness.measures import (
    Empirical,
    Gaussian,
    Law,
    Marginals,
    PointMasses,
    as_law,
)
from harness.measures.base import is_symmetric_about_0
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats
from harness.polynomials import Polynomial
from harness.polynomials.basis import count_polynomials
from harness.polynomials.recurrence import MAX_BASIS_ENTRIES

MAX_TERMS = 1024
_FOURIER_GOAL = 1e-8
"""With a larger error, the next method is tried too."""


def on_line(problem: Problem) -> Route | None:
    """One variable: on the line, or along a direction in which the projection is exact."""
    ridge = to_line(problem.measure, problem.field)
    if ridge is None or not ridge.is_exact:
        return None
    route = _route_line(ridge.law, ridge.profile, problem.degree, problem.deepen)
    direction = ridge.direction
    if direction is None:
        return route

    def projected(outcome: Outcome) -> Outcome:
        outcome.estimates.methods[:] = [f"projection, {m}" for m in outcome.estimates.methods]
        return outcome

    route = route.then(projected).with_polynomial(
        lambda p: replace(p, direction=direction.tolist())
    )
    return route.after(partial(problem.probe.confirm_ridge, ridge.profile, direction))


def _route_line(line: Law, function: Function, degree: int, deepen: bool) -> Route:
    def run() -> Outcome:
        return solve_on_line(line, [with_ties_decided(line, function)], degree, deepen)[0]

    may_deepen = deepen and function.has_balls and function.pieces() is None
    route = Route(run, 0.005 + (2e-5 if may_deepen else 3e-8) * degree**2)
    return route.with_polynomial(lambda p: replace(p, target=function))


def zero_degree(problem: Problem) -> int | None:
    """A degree from which the residual is 0. On a finite grid every function is a polynomial."""
    field, measure = problem.field, problem.measure
    degrees = [field.polynomial_degree]
    counts = atom_counts(problem.marginals)
    if counts:
        top = sum(counts) - len(counts)
        parity = field.ridge[0].parity if field.ridge and is_symmetric_about_0(measure) else None
        degrees.append(degree_with_parity(top, parity))
    return min((each for each in degrees if each is not None), default=None)


def on_labels(problem: Problem) -> Route | None:
    """A label for each row of a table."""
    labels, measure, degree = problem.labels, problem.measure, problem.degree
    masses = None if labels is None else measure.standard().point_masses()
    if labels is None or masses is None:
        return None
    points, placed = masses.points, measure.loc + measure.scale * masses.points
    if points.shape[1] > 1:
        return _route_rows(placed, lambda: labels, None, degree)

    def run() -> Outcome:
        # Moving or scaling x changes no residual, and leaving it out keeps the points exact.
        groups = Groups.of(points, labels)
        means = [GroupMeans(groups=groups)]
        [outcome] = solve_on_line(
            as_law(Empirical(points)), means, degree, problem.deepen, groups.spread
        )
        holdout = groups.holdout(groups.line_blocks(degree), degree)
        return replace(outcome, holdout=holdout, note=groups.note)

    return Route(run, 0.01 + 5e-8 * len(points) * degree).with_polynomial(
        lambda p: replace(p.moved(measure.loc, measure.scale), target=(placed[:, 0], labels))
    )


def on_points(problem: Problem) -> Route | None:
    """Finitely many points, such as the rows of a table: least squares."""
    masses = problem.measure.point_masses()
    if max(atom_counts(problem.marginals) or [0]) == 1:
        masses = PointMasses(problem.measure.sample(1, 0), np.ones(1))
    if masses is None:
        return None
    values = partial(problem.field.evaluate, masses.points)
    route = _route_rows(masses.points, values, masses.weights, problem.degree)
    return route.then(lambda outcome: replace(outcome, holdout=None))


def _route_rows(
    points: Floats, labels: Callable[[], Floats], weights: Floats | None, degree: int
) -> Route:
    count, dimension = points.shape
    if 3 * count * count_polynomials(dimension, degree) > MAX_BASIS_ENTRIES:
        rows.check_rows(len(np.unique(points, axis=0)), dimension, degree)

    def run() -> Outcome:
        values = labels()
        is_finite = np.isfinite(values)
        if not np.all(is_finite):
            raise UndefinedError(f"f is not finite at data row {np.argmin(is_finite) + 1}")
        return rows.solve_on_rows(Groups.of(points, values, weights), degree)

    return Route(run, 0.01 + 2e-9 * count * min(count_polynomials(dimension, degree), count) ** 2)


def by_factors(problem: Problem) -> Route | None:
    """A sum of products, under a product measure."""
    field, marginals = problem.field, problem.marginals
    if marginals is None:
        return None
    is_wave = bool(field.ridge and field.ridge[0].frequency())
    terms = field.terms or (ridge_terms(*field.ridge) if field.ridge else None)
    if not terms or len(terms) > MAX_TERMS or not any(term.factors for term in terms):
        return None
    factorisation = products.Factorisation.of(marginals, terms)
    work = factorisation.work(problem.degree)
    if work > products.MAX_WORK:
        return None

    def run() -> Outcome:
        problem.probe.confirm("f's sum of products", partial(sum_of_terms, terms))
        zero = factorisation.zero_degree()
        degree = problem.degree if zero is None else min(problem.degree, zero)
        may_deepen = problem.deepen and deep_products.can_deepen(factorisation, degree)
        outcome = (
            deep_products.prove_waves(factorisation, degree, zero)
            if is_wave and may_deepen
            else None
        )
        if outcome is None:
            outcome = products.solve_products(factorisation, degree, partial(_unfactored, problem))
            if may_deepen and np.any(outcome.estimates.errors[:zero] > TARGET_ERROR):
                outcome = deep_products.deepened(outcome, factorisation, degree, zero)
        estimates = outcome.estimates.padded(problem.degree + 1).zero_from(zero)
        return replace(outcome, estimates=estimates)

    def run_or_give_way() -> Outcome:
        """Terms outside L²(μ) may cancel, as those of a difference quotient do."""
        try:
            return run()
        except UndefinedError as error:
            if len(terms) == 1:
                raise
            one_of_each = factorisation.variables[np.unique(factorisation.kinds, True)[1]]
            check_slices(marginals, field, one_of_each.tolist())
            raise OutOfReachError(f"f's terms may cancel, but for one of them {error}") from None

    return Route(run_or_give_way, 0.01 * len(factorisation.groups) + 4e-9 * work, goal=inf)


def _unfactored(problem: Problem) -> Polynomial | None:
    route = by_quadrature(problem)
    if route is None:
        return None
    try:
        polynomial: Polynomial | None = route.run().polynomial()
    except OutOfReachError:
        return None
    return polynomial


def by_radius(problem: Problem) -> Route | None:
    """A function of ‖x‖², under a rotation-invariant law: so is its best polynomial."""
    field, measure, degree = problem.field, problem.measure, problem.degree
    if not field.radial or len(field.variables) < measure.dimension:
        return None
    radial = measure.radial()
    if radial is None or radial.centre.any():
        return None

    def in_x(outcome: Outcome) -> Outcome:
        estimates = outcome.estimates.take(np.arange(degree + 1) // 2)
        estimates.methods[:] = [f"radial, {method}" for method in estimates.methods]
        return replace(outcome, estimates=estimates, complete_at=None)

    def run() -> Outcome:
        problem.probe.confirm("f's radial profile", lambda x: profile(np.square(x).sum(axis=1)))
        try:
            return line.run()
        except UndefinedError as error:
            raise UndefinedError(f"as a function of the squared radius, {error}") from None

    profile = field.radial
    line = _route_line(as_law(radial.squared_radius), profile, degree // 2, problem.deepen)
    return (
        replace(line, run=run)
        .then(in_x)
        .with_polynomial(lambda p: from_values(problem, lambda x: p(np.square(x).sum(axis=1))))
    )


def by_harmonics(problem: Problem) -> Route | None:
    """A sum of products of orthogonal forms, under a Gaussian of random variance."""
    measure, degree = problem.measure, problem.degree
    radial = None if problem.marginals else measure.radial()
    if not (radial and radial.variance):
        return None
    span = problem.span
    if not (span and span[0].terms):
        return None
    variance, centres = as_law(radial.variance), span[1] @ radial.centre
    marginals = Marginals.of([Gaussian(loc=centre) for centre in centres.tolist()])
    terms, basis = span[0].terms, span[1]
    factorisation = products.Factorisation.of(marginals, terms)
    forms, centres = span[1][factorisation.variables], centres[factorisation.variables]
    size = scale_mixtures.count_coefficients(len(forms), degree)
    work = 1000 * factorisation.work(degree)
    if degree > scale_mixtures.MAX_DEGREE or size > scale_mixtures.MAX_COEFFICIENTS:
        return None
    if work > products.MAX_WORK:
        return None

    def run() -> Outcome:
        problem.probe.confirm("f's sum of products", lambda x: sum_of_terms(terms, x @ basis.T))
        outcome, best = scale_mixtures.solve_scale_mixture(
            factorisation, variance, measure.dimension, degree
        )

        def values(points: Floats) -> Floats:
            t = points @ forms.T - centres
            return best(t, np.square(points - radial.centre).sum(axis=1) - np.square(t).sum(axis=1))

        return replace(outcome, polynomial=partial(from_values, problem, values))

    return Route(run, 1 + 2e-8 * degree**4 + 1e-6 * size + 4e-9 * work, goal=inf)


def by_fourier_series(problem: Problem) -> Route | None:
    """A ridge function, under a product measure with a density or on a lattice."""
    field, marginals, degree = problem.field, problem.marginals, problem.degree
    if not (field.ridge and marginals) or problem.measure.moment_limit < inf:
        return None
    lattice, counts = Lattice.of(marginals, field.ridge[1]), atom_counts(marginals)
    if lattice is None and not any(law.support_on_line().intervals for law in marginals.laws):
        return None
    # Quadrature has more digits, and on so few points or dimensions it is as fast.
    is_small = len(marginals) <= 12 and prod(counts) <= 2**12 if counts else len(marginals) == 2
    if is_small and (counts or not lattice) and by_quadrature(problem):
        return None
    total = Sum.of(marginals, field.ridge[1])
    work = ridges.least_work(total, degree)
    if work > 3 * ridges.MAX_WORK:
        return None
    run = partial(ridges.solve_ridge, total, field, lattice, degree)
    # The fewer coordinates, the more slowly the series converges.
    seconds = 0.5 + 2e-8 * work + (10 if len(marginals) < 8 and not lattice else 0)
    return Route(run, seconds, goal=_FOURIER_GOAL).after(
        partial(problem.probe.confirm_ridge, *field.ridge)
    )
