"""Residual curves by quadrature: up to three dimensions, or any number on a small finite grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from math import inf, prod

import numpy as np

from harness.approximation.estimates import Estimates, disagreement
from harness.approximation.multivariate.nested import (
    NestedQuadrature,
    NotFiniteError,
    OverBudgetError,
)
from harness.approximation.multivariate.rows import RowFit, check_rows
from harness.approximation.multivariate.singular_sets import OfPoints, crossings, off_null_sets
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.functions import Field
from harness.measures.base import Chart
from harness.numerics.arrays import EPSILON
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats
from harness.polynomials import Polynomial, ProductBasis
from harness.polynomials.basis import describe_basis
from harness.quadrature.axis import Axis
from harness.quadrature.panels import COARSE, FINE

MAX_DEGREES = {2: 128, 3: 32}
MAX_WORK = 8e8
"""Evaluations of f times (the innermost degree + 10), in one pass: about ten seconds."""

_TOLERANCES = (1e-3, 1e-6, 1e-9, 1e-11)
"""For one panel, relative to ‖f‖. Each is tried in turn, while the evaluations stay in bounds."""


def check_quadrature(
    charts: Sequence[Chart], dimension: int, degree: int, is_product: bool
) -> None:
    if degree > MAX_DEGREES[dimension]:
        raise ValueError(
            f"{describe_basis(dimension, degree)}; quadrature goes up to degree "
            f"{MAX_DEGREES[dimension]} there"
        )
    if not is_product:
        count = sum(prod(each + 1 for each in chart.degrees) for chart in charts)
        check_rows(count, dimension, degree)


@dataclass(frozen=True)
class _Expansion:
    """One chart's expansion by both rules."""

    chart: Chart
    axes: list[Axis]
    coarse: NestedQuadrature
    fine: NestedQuadrature

    @classmethod
    def of(cls, chart: Chart, field: Field, unit: float) -> "_Expansion":
        def run(order: int, tolerance: float, budget: float) -> NestedQuadrature:
            is_continuous = np.array([not axis.atoms.size for axis in axes])
            function = off_null_sets(
                lambda t: field.evaluate(chart.to_points(t)) / unit, is_continuous
            )
            try:
                return NestedQuadrature(axes, function, switches, order, tolerance, budget)
            except NotFiniteError as error:
                where = ", ".join(f"{x:.6g}" for x in chart.to_points(error.args[0][None])[0])
                raise UndefinedError(f"f is not a finite number at ({where})") from None

        switches = _switches_by_axis(chart, field)
        share, growing, last_norm = 0.0, 0, 0.0
        for margin in (1.0, 2.0, 4.0, 8.0):
            pairs = list(zip(chart.axes, chart.degrees, strict=True))
            same = all(measure is chart.axes[0] for measure in chart.axes)
            axes = [Axis(*pair, margin) for pair in pairs[: 1 if same else None]]
            axes *= len(pairs) // len(axes)
            coarse = run(COARSE, inf, inf)
            norm = _norm(coarse)
            # Where f has overflowed, the edge shows nothing, and the window before must speak.
            overflowed = coarse.overflowed or not np.isfinite(norm)
            share = share if overflowed else coarse.edge_energy / norm / norm
            # Wider windows cost ever more, and are of no use to an f²·μ that keeps growing.
            growing, last_norm = (growing + 1) * (norm > 1e3 * last_norm), norm
            if share < 1e-18 or overflowed or growing > 2:
                break
        if not (share < 1e-12 and np.isfinite(norm)):
            raise OutOfReachError("f²·μ does not decay in the tails; f may be outside L²(μ)")
        budget = MAX_WORK / (axes[-1].degree + 10)
        for tolerance in _TOLERANCES:
            if coarse.worst_panel > tolerance * norm:
                try:
                    coarse = run(COARSE, tolerance * norm, budget)
                except OverBudgetError:
                    break
        try:
            fine = run(
                FINE,
                max(coarse.worst_panel, _TOLERANCES[-1] * norm),
                4 * max(budget, coarse.evaluations),
            )
        except OverBudgetError:
            raise OutOfReachError("f varies too fast for the limit on evaluations") from None
        return cls(chart, axes, coarse, fine)

    def on_small_rule(self, quadrature: NestedQuadrature) -> tuple[Floats, Floats, Floats]:
        """Points, √weights and √weight·(the expansion): a rule that is exact for what is left."""
        nodes, vectors = zip(*(axis.small_rule() for axis in self.axes), strict=True)
        values = quadrature.coefficients
        for each in vectors:
            values = np.tensordot(values, each, (0, 0))
        grid = np.array(np.meshgrid(*nodes, indexing="ij")).reshape(len(nodes), -1).T
        roots = reduce(np.multiply.outer, [each[0] for each in vectors]).ravel()
        share = np.sqrt(self.chart.share)
        return self.chart.to_points(grid), share * roots, share * values.ravel()


def _switches_by_axis(chart: Chart, field: Field) -> list[list[OfPoints]]:
    own: list[OfPoints] = [partial(_in_chart, switch, chart) for switch in field.switches]
    if len(own) < 2 or len(chart.axes) > 3:
        return [own] * len(chart.axes)
    points = np.column_stack([axis.sample(32, seed) for seed, axis in enumerate(chart.axes)])
    return [[*met, *own] for met in crossings(own, points)]


def _in_chart(switch: OfPoints, chart: Chart, t: Floats) -> Floats:
    return switch(chart.to_points(t))


def _norm(quadrature: NestedQuadrature) -> float:
    return float(np.sqrt(np.sum(quadrature.coefficients**2) + quadrature.rest)) or 1e-300


def _product_residuals(quadrature: NestedQuadrature, degree: int) -> Floats:
    totals = reduce(np.add.outer, map(np.arange, quadrature.coefficients.shape))
    energies = np.bincount(np.ravel(totals), quadrature.coefficients.ravel() ** 2, degree + 2)
    return np.sqrt(quadrature.rest + np.cumsum(energies[::-1])[::-1][1 : degree + 2])


def solve_by_quadrature(
    charts: Sequence[Chart], field: Field, degree: int, variables: list[int] | None, unit: float
) -> Outcome:
    """`variables` are the coordinates of a product that the one chart covers, or else None.

    `unit` is a power of two of about the size of f, which keeps its squares in range.
    """
    expansions = [_Expansion.of(chart, field, unit) for chart in charts]
    first = expansions[0]
    on_atoms = not any(axis.panel_meshes for each in expansions for axis in each.axes)
    if not on_atoms and not any(
        each.fine.rest or each.fine.coefficients.any() for each in expansions
    ):
        raise OutOfReachError("f is 0 at every node, and may differ from 0 between them")
    polynomial = None
    if variables is not None:
        coarse, fine = (_product_residuals(each, degree) for each in (first.coarse, first.fine))
        if first.axes[0].is_stable and len(variables) <= 3:
            basis = ProductBasis.of(variables, [axis.basis for axis in first.axes], degree)
            coefficients = first.fine.coefficients[tuple(basis.exponents.T)]
            polynomial = Polynomial(basis, unit * coefficients)
    else:
        coarse, _ = _fit_together(expansions, [each.coarse for each in expansions], degree, 1e-8)
        fine, found = _fit_together(expansions, [each.fine for each in expansions], degree, 1e-10)
        polynomial = Polynomial(found.basis, unit * found.coefficients)

    norm = np.sqrt(sum(each.chart.share * _norm(each.fine) ** 2 for each in expansions))
    floor = EPSILON * norm * (8 + sum(axis.degree for axis in first.axes))
    floor += EPSILON * norm * max(abs(axis.rule.shift / axis.rule.unit) for axis in first.axes)
    errors = disagreement(np.abs(coarse - fine) / (fine + floor)) * (fine + floor) + floor
    for each in expansions:
        outside = 100 * each.chart.share * each.fine.edge_energy
        errors += 0.2 * np.sqrt(each.chart.share * each.fine.doubt_square)
        errors += outside / (fine + np.sqrt(outside) + 1e-300)
    method = "enumeration" if on_atoms else "nested quadrature"
    return Outcome(
        Estimates.of_absolute(fine, errors, method, int(np.log2(unit))),
        LOOSE_TOLERANCE,
        "quadrature in double precision cannot resolve it",
        lambda: polynomial,
    )


def _fit_together(
    expansions: list[_Expansion], quadratures: list[NestedQuadrature], degree: int, threshold: float
) -> tuple[Floats, Polynomial]:
    """Least squares over all charts at once, for a measure whose polynomials are not products."""
    pairs = list(zip(expansions, quadratures, strict=True))
    rules = [expansion.on_small_rule(quadrature) for expansion, quadrature in pairs]
    points, roots, values = map(np.concatenate, zip(*rules, strict=True))
    fit = RowFit.of(points, roots, values, degree, threshold)
    rest = sum(expansion.chart.share * quadrature.rest for expansion, quadrature in pairs)
    return np.sqrt(fit.residuals**2 + rest), fit.replayable(points, roots, values)
