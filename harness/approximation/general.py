"""When the methods that need no structure in f apply: quadrature and Monte Carlo."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, prod
from typing import cast

import numpy as np

from harness.approximation.checking.latent import sampling_charts
from harness.approximation.line.zeros import atoms_of
from harness.approximation.multivariate import (
    grid,
    monte_carlo,
    quadrature,
)
from harness.approximation.multivariate.radial import AroundSubspace
from harness.approximation.multivariate.singular_sets import check_slices
from harness.approximation.outcome import Outcome, Route, no_polynomial
from harness.approximation.problem import Problem
from harness.functions import Field
from harness.measures import Law, Marginals, Measure, has_density
from harness.measures.base import Chart
from harness.parameters import Floats, OfPoints
from harness.polynomials import Polynomial
from harness.polynomials.basis import count_polynomials
from harness.polynomials.recurrence import MAX_BASIS_ENTRIES
from harness.quadrature.gauss.mesh import count_atoms

_MAX_DIMENSION = 22
MAX_ENUMERATED = 2**_MAX_DIMENSION
_MAX_SAMPLED_ENTRIES = 2**23
"""Points times the dimension in which they are drawn, where only their projection is used."""


def atom_counts(marginals: Marginals[Law] | None) -> list[int] | None:
    """For each coordinate, if all are independent and take finitely many values."""
    if marginals is None:
        return None
    atoms = [atoms_of(law) for law in marginals.laws]
    if not all(atoms):
        return None
    return np.array(list(map(count_atoms, atoms)))[marginals.index].tolist()


def from_values(problem: Problem, values: OfPoints) -> Polynomial | None:
    charts = _charts(problem.measure, problem.degree)
    if charts is None:
        return None
    return quadrature.as_polynomial(charts, values, problem.degree, bool(problem.marginals))


def _charts(measure: Measure, degree: int) -> Sequence[Chart] | None:
    if measure.dimension > _MAX_DIMENSION:
        return None
    charts = measure.charts(degree)
    radial = None if charts else measure.radial()
    if radial is None:
        return charts
    dimension = measure.dimension
    law = AroundSubspace(squared_radius=radial.squared_radius, ambient=dimension, dim=dimension)
    centred = law.charts(degree)
    return centred and [chart.then(radial.centre.__add__) for chart in centred]


def by_quadrature(problem: Problem) -> Route | None:
    """Up to three dimensions; more if f is smooth, or if every point can be listed."""
    problem, is_reduced = _around_subspace(problem)
    measure, field, degree = problem.measure, problem.field, problem.degree
    dimension, marginals = measure.dimension, problem.marginals
    charts = _charts(measure, degree)
    if not charts:
        return None
    counts, axes = atom_counts(marginals), len(charts[0].axes)
    points = sum(prod(each + 1 for each in chart.degrees) for chart in charts)
    size = 0 if marginals else min(count_polynomials(dimension, degree), points)
    if 3 * points * size > MAX_BASIS_ENTRIES:
        return None
    goal = None
    if counts and prod(counts) <= MAX_ENUMERATED:
        seconds = 1e-6 * prod(counts)
    elif axes <= 3 and degree <= quadrature.MAX_DEGREES[max(dimension, 2)]:
        seconds = len(charts) * (0.5 if axes < 3 else 10 + degree)
    elif has_density(measure) and grid.count_points(charts[0].degrees) <= grid.MAX_POINTS:
        seconds, goal = 5.0, inf
    else:
        return None

    def run() -> Outcome:
        if is_reduced:
            problem.confirm()
        problem.probe.sample.check_decided()
        if marginals and not counts:
            check_slices(marginals, field)
        unit = _unit(measure, field)
        outcome = quadrature.solve_by_quadrature(charts, field, degree, bool(marginals), unit)
        return replace(outcome, polynomial=no_polynomial) if is_reduced else outcome

    return Route(run, seconds + 4e-10 * points * size**2, is_random=goal is not None, goal=goal)


def _around_subspace(problem: Problem) -> tuple[Problem, bool]:
    """Under a rotation-invariant law, the same problem in k + 1 variables, if those are fewer."""
    radial = None if problem.marginals else problem.measure.radial()
    span = radial and problem.span
    if not radial or not span or len(span[1]) + 1 >= problem.measure.dimension:
        return problem, False
    (field, basis), ambient = span, problem.measure.dimension
    law = AroundSubspace(squared_radius=radial.squared_radius, ambient=ambient, dim=len(basis) + 1)
    centres = basis @ radial.centre

    def in_new_variables(points: Floats) -> Floats:
        t = (points - radial.centre) @ basis.T
        squares = np.square(points - radial.centre).sum(axis=1) - np.square(t).sum(axis=1)
        return np.column_stack([t, np.sqrt(np.maximum(squares, 0))])

    pulled = field.pulled_back(np.eye(len(basis), law.dim), centres)
    return problem.reduced(law, pulled, in_new_variables), True


def highest_sampled_degree(problem: Problem) -> int:
    limit = monte_carlo.MAX_POLYNOMIALS if problem.marginals else monte_carlo.MAX_SKEWED_POLYNOMIALS
    return monte_carlo.highest_degree(problem.measure.dimension, problem.degree, limit)


def by_monte_carlo(problem: Problem) -> Route | None:
    """Anything with a small basis."""
    problem, is_reduced = _around_subspace(problem)
    measure, field, degree = problem.measure, problem.field, problem.degree
    if highest_sampled_degree(problem) < degree:
        return None
    most = min(2**20, _MAX_SAMPLED_ENTRIES // max(problem.drawn_dimension, 1))

    def run() -> Outcome:
        if is_reduced:
            problem.confirm()
        problem.probe.sample.check_decided()
        if problem.marginals:
            check_slices(problem.marginals, field)
        unit = _unit(measure, field)
        charts = [cast(AroundSubspace, measure).chart()] if is_reduced else sampling_charts(measure)
        outcome = monte_carlo.solve_by_monte_carlo(
            measure, charts, field, degree, unit, problem.seed, most
        )
        return replace(outcome, polynomial=no_polynomial) if is_reduced else outcome

    size = count_polynomials(measure.dimension, degree)
    return Route(run, 5 + 4e-10 * size**3 + 3e-3 * problem.drawn_dimension, is_random=True)


def by_lower_degree(problem: Problem) -> Route | None:
    """In a projection that is still too large, the last residual within reach bounds the rest."""
    if not (problem.is_projected or problem.field.subspace):
        return None
    limit = monte_carlo.MAX_SKEWED_POLYNOMIALS
    degree = monte_carlo.highest_degree(problem.measure.dimension, problem.degree, limit)
    route = by_monte_carlo(problem.up_to(degree))
    if route is None:
        return None
    obstacle = f"no exact method applies, and Monte Carlo reaches only degree {degree}"
    return route.then(lambda outcome: replace(outcome, obstacle=obstacle))


def _unit(measure: Measure, field: Field) -> float:
    """A power of two of about the size of f."""
    sizes = np.abs(field.evaluate(measure.sample(16, 0)))
    size = sizes[np.isfinite(sizes)].max(initial=0)
    return 2.0 ** int(np.frexp(size)[1]) if size else 1.0
