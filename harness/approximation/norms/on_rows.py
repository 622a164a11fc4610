"""Labels on finitely many weighted points, in any dimension."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from harness.approximation.curve import ResidualCurve
from harness.approximation.estimates import ERROR_FLOOR
from harness.approximation.l2 import l2_curve
from harness.approximation.norms.absolute import MeanBracket
from harness.approximation.norms.extremal_laws import SandwichTable, as_discrete
from harness.approximation.norms.table import ErrorTable
from harness.approximation.norms.tabulation import tabulate
from harness.approximation.norms.tabulator import Tabulator
from harness.approximation.norms.witness import RowWitness
from harness.approximation.problem import Problem, pose
from harness.functions import Function
from harness.measures import Empirical, Law, Measure, PointMasses, marginal_laws
from harness.measures.nodes import weighted_nodes
from harness.numerics.arrays import EPSILON, binary_exponent
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.numerics.status import Status
from harness.parameters import Floats
from harness.polynomials import Polynomial
from harness.polynomials.basis import count_polynomials, describe_basis
from harness.quadrature.chebyshev.domain import Domain
from harness.quadrature.chebyshev.rule import ORDER, Points
from harness.quadrature.mesh.panels import NO_PANELS

MAX_GRID = 2**16
MAX_ENTRIES = 2**26


@dataclass(frozen=True, kw_only=True)
class RowTabulator(Tabulator):
    """`reduced` has the same points with equal weights, which serve to find a basis."""

    rows: PointMasses
    labels: Floats

    @classmethod
    def of(
        cls, problem: Problem, rows: PointMasses, labels: Floats, direction: Floats | None = None
    ) -> Self:
        """An oversized problem raises a `ValueError`."""
        count, dimension = rows.points.shape
        entries = count * min(count_polynomials(dimension, problem.degree), count)
        if dimension > 1 and entries > MAX_ENTRIES:
            raise ValueError(
                f"{describe_basis(dimension, problem.degree)}, which on {count:,} points makes "
                f"{entries:,} entries; the limit is {MAX_ENTRIES:,}, so lower the degree"
            )
        return cls(
            problem=problem,
            reduced=Empirical(rows.points).canonical(),
            target=(rows.points[:, 0], labels) if dimension == 1 else None,
            direction=direction,
            rows=rows,
            labels=labels,
        )

    @property
    def has_balls(self) -> bool:
        return self.reduced.dimension == 1

    @property
    def atoms(self) -> int:
        return self.labels.size

    def check_defined(self, degree: int) -> None:
        is_finite = np.isfinite(self.labels)
        if not is_finite.all():
            raise UndefinedError(f"f is not finite at row {np.argmin(is_finite) + 1}")

    def may_vanish(self, degree: int) -> bool:
        return self.reduced.dimension > 1 or np.unique(self.rows.points).size <= degree + 1

    def in_l2(self, degree: int) -> ResidualCurve:
        if degree not in self._last_curve:
            self._last_curve.clear()
            in_l2 = pose(self.reduced, self.labels, degree, self.problem.precision)
            self._last_curve[degree] = l2_curve(in_l2)
        return self._last_curve[degree]

    @cached_property
    def _last_curve(self) -> dict[int, ResidualCurve]:
        return {}

    def on_mass(self, degree: int, is_exact: bool) -> ErrorTable:
        return self._table(degree, is_exact, self._shares, True)

    def on_support(self, degree: int, is_exact: bool) -> ErrorTable:
        sizes = np.abs(self.labels) if self.problem.relative else np.ones(self.atoms)
        if not sizes.all():
            raise UndefinedError(f"f is 0 at row {sizes.argmin() + 1}, so it has no relative error")
        return self._table(degree, is_exact, 1 / sizes, False)

    def for_sandwich(self, degree: int, is_exact: bool) -> SandwichTable:
        table, shares = self.on_support(degree, is_exact), self._shares
        means = shares @ table.atoms[:, 1:]
        return SandwichTable(table, means, 4 / shares.min(), lambda points: np.zeros(len(points)))

    @cached_property
    def _shares(self) -> Floats:
        return self.rows.weights / self.rows.weights.sum()

    def witness(self, solved: tuple[ErrorTable, MeanBracket] | None) -> Function:
        points = self.rows.points
        count = points.shape[1]
        return RowWitness(
            values=solved[1].at_atoms if solved else np.zeros(self.atoms),
            rows=points,
            weights=self._shares,
            axes=np.eye(count) if self.direction is None else self.direction.reshape(-1, count),
        )

    def mean(self) -> tuple[float, float]:
        size = float(self._shares @ np.abs(self.labels))
        return float(self._shares @ self.labels), ERROR_FLOOR * size

    def own_law(self) -> Measure:
        return as_discrete(self.rows) if np.ptp(self.rows.weights) else self.reduced

    def attaining(self, law: PointMasses, degree: int, mean: float, slack: float) -> Measure:
        """The solver has seen the very labels."""
        return as_discrete(law)

    def _table(self, degree: int, is_exact: bool, weights: Floats, is_mass: bool) -> ErrorTable:
        """In several dimensions, least squares gives the basis and the polynomial to take off."""
        if self.reduced.dimension == 1:
            atoms = Points.at(0.0, self.rows.points[:, 0], np.log(weights), self.labels)
            return tabulate(Domain.of_atoms(atoms, is_mass), None, degree, is_exact)[0]
        curve = self.in_l2(degree)
        if curve.statuses[degree] is not Status.OK or (curve.polynomial_degree or 0) < degree:
            raise OutOfReachError(curve.messages[degree] or "the columns are too near to dependent")
        start: Polynomial = curve.polynomial(degree)
        basis = start.basis(self.rows.points).T
        remainder = weights * (self.labels - basis @ start.coefficients)
        sizes = weights * (np.abs(self.labels) + np.abs(basis) @ np.abs(start.coefficients))
        exponent, root = binary_exponent(remainder), self.atoms**0.5
        q, r = np.linalg.qr(basis * weights[:, None])

        def polynomial(coefficients: Floats, _: float) -> Polynomial:
            change = np.ldexp(np.linalg.solve(r, root * coefficients), exponent)
            return replace(start, coefficients=start.coefficients + change, is_nested=False)

        return ErrorTable(
            series=np.zeros((0, ORDER, q.shape[1] + 1)),
            atoms=np.column_stack([np.ldexp(remainder, -exponent), root * q]),
            polynomial=polynomial,
            noise=np.ldexp(4 * EPSILON * sizes, -exponent),
            beyond=np.zeros(self.atoms),
            ranks=np.column_stack([np.arange(self.atoms), np.zeros(self.atoms)]),
            one=r[:, 0] / root,
            panels=NO_PANELS,
            atom_points=self.rows.points,
            taken_off=lambda: r @ start.coefficients / root,
            exponent=exponent,
            weight_error=float(curve.errors[degree]),
        )


def _finite(law: Law) -> PointMasses | None:
    """A law on the line as points, if it lists them or lies on a short stretch of a lattice."""
    masses = law.point_masses()
    if masses:
        return masses
    support = law.support_on_line()
    count = sum((high - low) / step + 1 for low, high, _, step in support.lattices)
    if support.intervals or count > MAX_GRID:
        return None
    z, log_weights = weighted_nodes(law.decompose(), fine=True)
    weights = np.exp(log_weights)
    is_whole = z.size >= round(count) and weights.all()
    return PointMasses(law.loc + law.scale * z[:, None], weights) if is_whole else None


def grid_of(measure: Measure, variables: list[int]) -> PointMasses | None:
    """The law of some independent coordinates, if it has at most `MAX_GRID` points."""
    marginals = marginal_laws(measure)
    if marginals is None:
        return None
    axes: list[Floats] = []
    masses: list[Floats] = []
    for variable in variables:
        law = _finite(marginals[variable])
        if law is None:
            return None
        points, index = np.unique(law.points[:, 0], return_inverse=True)
        axes, masses = (
            [*axes, points],
            [*masses, np.bincount(index, law.weights / law.weights.sum()).astype(float)],
        )
        if prod(map(len, axes)) > MAX_GRID or len(axes) > 32:
            return None
    grid = np.column_stack([each.ravel() for each in np.meshgrid(*axes)])
    return PointMasses(grid, np.prod([each.ravel() for each in np.meshgrid(*masses)], axis=0))
