"""Residual curves by quadrature: up to three dimensions; more for a smooth f, or on atoms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from math import inf, prod
from typing import Self

import numpy as np

from harness.approximation.checking.latent import Latent
from harness.approximation.checking.rare_regions import Climb, climbs, guides_of
from harness.approximation.estimates import (
    Estimates,
    absolute_disagreement,
    through_root,
)
from harness.approximation.multivariate.energies import is_storable
from harness.approximation.multivariate.grid import MAX_POINTS, GaussGrid, converged_grids
from harness.approximation.multivariate.nested import (
    NestedQuadrature,
    NotFiniteError,
    OverBudgetError,
)
from harness.approximation.multivariate.rows import NEARLY_DEPENDENT, RowFit
from harness.approximation.multivariate.singular_sets import crossings, find_pole, off_null_sets
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.functions import Field
from harness.measures import has_density
from harness.measures.base import Chart
from harness.numerics.arrays import EPSILON, TINY
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats, OfPoints
from harness.polynomials import Polynomial, ProductBasis
from harness.polynomials.arnoldi_basis import DEPENDENT
from harness.polynomials.basis import count_polynomials
from harness.quadrature.axis import AxisRule, axes_of
from harness.quadrature.gauss.composite import COARSE, EDGE_SAFETY, FINE

MAX_DEGREES = {2: 128, 3: 32}
MAX_WORK = 8e8
"""Evaluations of f times (the innermost degree + 10), in one pass: about ten seconds."""

_TOLERANCES = (1e-3, 1e-6, 1e-9, 1e-11)
"""For one panel, relative to ‖f‖. Each is tried in turn, while the evaluations stay in bounds."""
_NEGLIGIBLE_AT_EDGE, _MOST_AT_EDGE = 1e-18, 1e-12
"""Shares of ‖f‖² at a window's last nodes: the first stops the widening, and above the second
there is no value. They are the squares of the errors 1e-9 and 1e-6."""
_GROWING = 1e3
"""A norm that a wider window raises by this factor is still growing."""
_ERROR_PER_TAIL = 0.2
"""From experiment: a panel's error is well under its highest coefficients."""
_MAX_FITTING_WORK = 2e10
"""Points times the square of the basis's size: a few seconds."""
_MISSED_SAFETY, _MOST_MISSED = 3, 30
"""What a grid misses in rare regions joins its error, with a margin for the estimate of their mass.
Past the second, in units of its accuracy elsewhere, f has a feature there."""
_UNMET_SAFETY = 100
"""The flanks of a peak hold some thirty times what its top does."""

Quadrature = NestedQuadrature | GaussGrid


@dataclass(frozen=True)
class _ChartExpansion:
    """One chart's expansion by two rules."""

    chart: Chart
    axes: list[AxisRule]
    coarse: Quadrature
    fine: Quadrature
    unresolved: float = 0.0
    """The norm of what the fine rule's panels leave unresolved."""
    outside: float = 0.0
    """An estimate of f²·μ beyond the window, and in regions that no node meets."""
    pole: str = ""
    """Where f seems to be unbounded."""

    @classmethod
    def of(cls, chart: Chart, field: Field, unit: float) -> Self:
        is_continuous = np.array([has_density(law) for law in chart.axes])
        function = off_null_sets(lambda t: field.evaluate(chart.to_points(t)) / unit, is_continuous)
        axes = axes_of(chart.axes, chart.degrees)
        regions = _rare_regions(chart, axes, field) if is_continuous.any() else []
        grids = converged_grids(chart.axes, chart.degrees, function)
        if grids:
            parts = ((each.points[each.region], each.weights[each.region]) for each in regions)
            missed = _MISSED_SAFETY * sum(grids[1].misses(function, *part) for part in parts)
            if missed <= _MOST_MISSED * grids[1].accuracy:
                return cls(chart, axes, *grids, unresolved=missed)
        if len(chart.axes) > 3 and is_continuous.any():
            raise OutOfReachError("f is not smooth enough for a grid of Gauss nodes")
        in_chart = [partial(_in_chart, switch, chart) for switch in field.switches]
        switches, unmet = _through(regions, function, axes, _switches_by_axis(chart, in_chart))
        try:
            nested = cls._nested(chart, function, switches)
        except NotFiniteError as error:
            where = _in_words(chart, error.args[0])
            raise UndefinedError(f"f is not a finite number at {where}") from None
        return replace(nested, outside=nested.outside + unmet)

    @classmethod
    def _nested(cls, chart: Chart, function: OfPoints, switches: list[list[OfPoints]]) -> Self:
        def run(order: int, tolerance: float, budget: float) -> NestedQuadrature:
            return NestedQuadrature(axes, function, switches, order, tolerance, budget)

        share, growing, last_norm = 0.0, 0, 0.0
        for margin in (1.0, 2.0, 4.0, 8.0):
            axes = axes_of(chart.axes, chart.degrees, margin=margin)
            coarse = run(COARSE, inf, inf)
            norm = _norm(coarse)
            # Where f has overflowed the edge says nothing, so the last window's share is kept.
            overflowed = coarse.overflowed or not np.isfinite(norm)
            share = share if overflowed else coarse.edge_energy / norm / norm
            # Wider windows cost ever more, and are of no use to an f²·μ that keeps growing.
            growing = growing + 1 if norm > _GROWING * last_norm else 0
            last_norm = norm
            if share < _NEGLIGIBLE_AT_EDGE or overflowed or growing > 2:
                break
        if not (share < _MOST_AT_EDGE and np.isfinite(norm)):
            raise OutOfReachError("f²·μ does not decay in the tails; f may be outside L²(μ)")
        pole = ""
        found = find_pole(function, axes) if coarse.worst_panel > _TOLERANCES[1] * norm else None
        if found:
            point, diverges = found
            pole = _in_words(chart, point)
            if diverges:
                raise UndefinedError(f"f is not in L²(μ): it has a pole at {pole}")
        budget = MAX_WORK / (axes[-1].degree + 10)
        for tolerance in _TOLERANCES:
            if coarse.worst_panel > tolerance * norm:
                try:
                    coarse = run(COARSE, tolerance * norm, budget)
                except OverBudgetError:
                    break
        try:
            tolerance = max(coarse.worst_panel, _TOLERANCES[-1] * norm)
            fine = run(FINE, tolerance, 4 * max(budget, coarse.evaluations))
        except OverBudgetError:
            raise OutOfReachError("f varies too fast for the limit on evaluations") from None
        unresolved = _ERROR_PER_TAIL * fine.error_square**0.5
        return cls(chart, axes, coarse, fine, unresolved, EDGE_SAFETY * fine.edge_energy, pole)

    def on_small_rule(self, quadrature: Quadrature) -> tuple[Floats, Floats, Floats]:
        """Points, √weights and √weight·(the expansion): a rule that is exact for what is left."""
        values = quadrature.coefficients
        for axis in self.axes:
            values = np.tensordot(values, axis.small_rule()[1], (0, 0))
        return *_small_rule(self.chart, self.axes), np.sqrt(self.chart.share) * values.ravel()


def _rare_regions(chart: Chart, axes: list[AxisRule], field: Field) -> list[Climb]:
    """In the chart's coordinates."""
    guides = [
        guide.through(lambda height: partial(_in_chart, height, chart))
        for guide in guides_of(field)
    ]
    return [climb for climb in climbs(Latent(axes), guides) if climb.mass]


def _through(
    regions: Sequence[Climb],
    function: OfPoints,
    axes: list[AxisRule],
    switches: list[list[OfPoints]],
) -> tuple[list[list[OfPoints]], float]:
    """With cuts through each small region, which no line of nodes might otherwise meet.

    Also an estimate of f²·μ in the regions that have too many pieces for that, and are not met.
    """
    unmet = 0.0
    for region in regions:
        if not region.is_small:
            continue
        centres = region.centres()
        if centres is not None:
            cuts = [[partial(_offset, j, x) for x in column] for j, column in enumerate(centres.T)]
            switches = [[*first, *rest] for first, rest in zip(cuts, switches, strict=True)]
        elif not _is_met(region, axes, switches):
            values = np.nan_to_num(function(region.points[region.region]), posinf=0, neginf=0)
            unmet += _UNMET_SAFETY * region.mass * float(np.mean((1 + np.abs(values)) ** 2))
    return switches, unmet


def _is_met(region: Climb, axes: list[AxisRule], switches: list[list[OfPoints]]) -> bool:
    """Lines do meet a thin shell, but not a scatter of specks."""

    def indicator(coordinates: Floats) -> Floats:
        return region.contains(coordinates).astype(float)

    rule = NestedQuadrature(axes, indicator, switches, COARSE, inf, inf)
    return 1 / _MISSED_SAFETY < _norm(rule) ** 2 / region.mass < _MISSED_SAFETY


def _offset(axis: int, place: float, coordinates: Floats) -> Floats:
    return coordinates[:, axis] - place


def _small_rule(chart: Chart, axes: list[AxisRule]) -> tuple[Floats, Floats]:
    nodes, vectors = zip(*(axis.small_rule() for axis in axes), strict=True)
    grid = np.array(np.meshgrid(*nodes, indexing="ij")).reshape(len(nodes), -1).T
    roots = reduce(np.multiply.outer, [each[0] for each in vectors]).ravel()
    return chart.to_points(grid), np.sqrt(chart.share) * roots


def _in_words(chart: Chart, coordinates: Floats) -> str:
    point = chart.to_points(coordinates[None])[0]
    return f"({', '.join(f'{x:.6g}' for x in point.round(9) + 0)})"


def as_polynomial(
    charts: Sequence[Chart], values: OfPoints, degree: int, is_product: bool
) -> Polynomial | None:
    """A polynomial that is known by its values, in μ's orthonormal basis, if that is affordable."""
    count = sum(prod(each + 1 for each in chart.degrees) for chart in charts)
    if is_product:
        if count > MAX_POINTS:
            return None
        grid = GaussGrid.of(charts[0].axes, charts[0].degrees, 0, values)
        basis = ProductBasis.of(range(len(grid.axes)), [axis.basis for axis in grid.axes], degree)
        return Polynomial(basis, grid.coefficients[tuple(basis.exponents.T)])
    if count * count_polynomials(len(charts[0].axes), degree) ** 2 > _MAX_FITTING_WORK:
        return None
    rules = (_small_rule(chart, axes_of(chart.axes, chart.degrees)) for chart in charts)
    points, roots = map(np.concatenate, zip(*rules, strict=True))
    weighted = roots * values(points)
    return RowFit.of(points, roots, weighted, degree).replayable(points, roots, weighted)


def _switches_by_axis(chart: Chart, switches: Sequence[OfPoints]) -> list[list[OfPoints]]:
    """Those that change along each axis, and those at which they cross further in."""
    count = len(chart.axes)
    if count > 3 or not switches:
        return [list(switches)] * count
    points = np.column_stack([axis.sample(32, seed) for seed, axis in enumerate(chart.axes)])

    def changes(switch: OfPoints, axis: int) -> bool:
        moved = np.where(np.arange(count) == axis, np.roll(points, 1, axis=0), points)
        values = switch(points)
        # One that is flat on the sample may still change elsewhere.
        return len(np.unique(values)) < len(values) or not np.array_equal(switch(moved), values)

    met = crossings(switches, points)
    return [[*met[j], *(each for each in switches if changes(each, j))] for j in range(count)]


def _in_chart(switch: OfPoints, chart: Chart, t: Floats) -> Floats:
    return switch(chart.to_points(t))


def _norm(quadrature: Quadrature) -> float:
    return float(np.sqrt(np.sum(quadrature.coefficients**2) + quadrature.rest)) or TINY


def _product_residuals(quadrature: Quadrature, degree: int) -> Floats:
    totals = reduce(np.add.outer, map(np.arange, quadrature.coefficients.shape))
    energies = np.bincount(np.ravel(totals), quadrature.coefficients.ravel() ** 2, degree + 2)
    return np.sqrt(quadrature.rest + np.cumsum(energies[::-1])[::-1][1 : degree + 2])


def solve_by_quadrature(
    charts: Sequence[Chart], field: Field, degree: int, is_product: bool, unit: float
) -> Outcome:
    """For a product, the one chart is that of its coordinates.

    `unit` is a power of two of about the size of f, which keeps its squares in range.
    """
    expansions = [_ChartExpansion.of(chart, field, unit) for chart in charts]
    first = expansions[0]
    on_atoms = not any(axis.panel_meshes for each in expansions for axis in each.axes)
    if not on_atoms and not any(
        each.fine.rest or each.fine.coefficients.any() for each in expansions
    ):
        raise OutOfReachError("f is 0 at every node, and may differ from 0 between them")
    polynomial = None
    if is_product:
        coarse, fine = (_product_residuals(each, degree) for each in (first.coarse, first.fine))
        if all(axis.is_stable for axis in first.axes) and is_storable(len(first.axes), degree):
            basis = ProductBasis.of(
                range(len(first.axes)), [axis.basis for axis in first.axes], degree
            )
            coefficients = first.fine.coefficients[tuple(basis.exponents.T)]
            polynomial = Polynomial(basis, unit * coefficients)
    else:
        coarse, _ = _fit_together(
            expansions, [each.coarse for each in expansions], degree, NEARLY_DEPENDENT
        )
        fine, found = _fit_together(
            expansions, [each.fine for each in expansions], degree, DEPENDENT
        )
        polynomial = Polynomial(found.basis, unit * found.coefficients)

    norm = np.sqrt(sum(each.chart.share * _norm(each.fine) ** 2 for each in expansions))
    floor = EPSILON * norm * (8 + sum(axis.degree for axis in first.axes))
    floor += EPSILON * norm * max(abs(axis.rule.shift / axis.rule.unit) for axis in first.axes)
    errors = absolute_disagreement(fine, coarse, floor) + floor
    for each in expansions:
        outside = each.chart.share * each.outside
        errors += np.sqrt(each.chart.share) * each.unresolved
        errors += through_root(outside, fine)
    is_smooth = all(isinstance(each.fine, GaussGrid) for each in expansions)
    method = "enumeration" if on_atoms else "Gauss grid" if is_smooth else "nested quadrature"
    obstacle = "quadrature in double precision cannot resolve it"
    pole = max(each.pole for each in expansions)
    if pole:
        # No rule sees what lies at a pole, so a value that has not converged bounds nothing.
        fine = np.where(errors <= LOOSE_TOLERANCE * fine, fine, np.nan)
        obstacle = f"f has a pole at {pole}, and may be outside L²(μ)"
    return Outcome(
        Estimates.of_absolute(fine, errors, method, int(np.log2(unit))),
        LOOSE_TOLERANCE,
        obstacle,
        lambda: polynomial,
    )


def _fit_together(
    expansions: list[_ChartExpansion], quadratures: list[Quadrature], degree: int, threshold: float
) -> tuple[Floats, Polynomial]:
    """Least squares over all charts at once, for a measure whose polynomials are not products."""
    pairs = list(zip(expansions, quadratures, strict=True))
    rules = [expansion.on_small_rule(quadrature) for expansion, quadrature in pairs]
    points, roots, values = map(np.concatenate, zip(*rules, strict=True))
    fit = RowFit.of(points, roots, values, degree, threshold)
    rest = sum(expansion.chart.share * quadrature.rest for expansion, quadrature in pairs)
    return np.sqrt(fit.residuals**2 + rest), fit.replayable(points, roots, values)
