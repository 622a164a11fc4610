"""The relaxation for a g of two independent forms, where R is a tensor product less a few rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from harness.approximation.classes.bracket import Bracket, Member, lowest
from harness.approximation.classes.line.cells import Cells
from harness.approximation.classes.line.space import Space
from harness.approximation.classes.line.sup_balls import METHOD, from_the_top
from harness.approximation.classes.relaxation import relax
from harness.approximation.estimates import disagreement
from harness.approximation.line.zeros import atoms_of
from harness.approximation.multivariate.energies import tails
from harness.functions import Function, SupBall, Term
from harness.functions.classes.members import OfForms, Signs
from harness.measures import Law
from harness.parameters import Floats, Integers

MAX_DEGREE = 64

_EVERY_DEGREE_UP_TO = 16
_LEAST_CELLS, _CELLS_PER_DEGREE = 72, 2
"""Along each form."""
_RANK = 12
_LOOKS = 3
_LEAST_EIGENVALUE = 1e-12
"""Of the largest, in what the highest degree leaves of one form's cells."""
_LANCZOS_ERROR = 1e-3


@dataclass(frozen=True)
class _Plane:
    """K for g on a grid. Each factor has rows for its polynomials, and then for what they leave."""

    factors: Sequence[Floats]
    totals: Integers
    """The degree of each product of two rows."""
    degree: int = 0

    @classmethod
    def of(cls, sides: Sequence[Cells], beyond: int) -> "_Plane":
        factors, degrees = [], []
        for fit in (side.fit for side in sides):
            values, vectors = np.linalg.eigh(fit.top_gram)
            kept = values > _LEAST_EIGENVALUE * values[-1]
            factors.append(np.vstack([fit.coefficients, (vectors * np.sqrt(values)).T[kept]]))
            degrees.append(np.r_[: fit.degree + 1, np.full(np.count_nonzero(kept), beyond)])
        return cls(factors, np.minimum(np.add.outer(*degrees), beyond))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(factor.shape[1] for factor in self.factors)

    @cached_property
    def _is_left(self) -> Floats:
        return np.where(self.totals > self.degree, 1.0, 0.0)

    def _coefficients(self, vectors: Floats) -> Floats:
        first, second = self.factors
        return first @ vectors.T.reshape(-1, *self.shape) @ second.T

    def times(self, vectors: Floats) -> Floats:
        first, second = self.factors
        images = first.T @ (self._coefficients(vectors) * self._is_left) @ second
        return images.reshape(len(images), -1).T

    def largest_eigenvalue(self, scales: Floats) -> float:
        def scaled(vector: Floats) -> Floats:
            return scales * self.times((scales * vector.ravel())[:, None])[:, 0]

        operator = LinearOperator((scales.size, scales.size), scaled, dtype=float)
        start = np.random.default_rng(0).standard_normal(scales.size)
        [value] = eigsh(operator, 1, v0=start, tol=_LANCZOS_ERROR, return_eigenvectors=False)
        return float(value) * (1 + 2 * _LANCZOS_ERROR)

    def residuals(self, signs: Floats, beyond: int) -> Floats:
        energies = np.square(self._coefficients(signs[:, None])).ravel()
        return np.sqrt(tails(np.bincount(self.totals.ravel(), energies, beyond + 1).astype(float)))


def over_plane(laws: Sequence[Law], forms: Floats, ball: SupBall, degree: int) -> Bracket:
    """For two orthonormal forms, which are independent and have these laws."""
    spaces = [Space.of(law, ball, degree) for law in laws]
    sides = [Cells.fitted(each, ball, _LEAST_CELLS + _CELLS_PER_DEGREE * degree) for each in spaces]
    again = [
        Cells.between(side.edges, space, ball, fine=False)
        for side, space in zip(sides, spaces, strict=True)
    ]
    # A tail may end the polynomials early. So do atoms, but then nothing is left.
    pairs = zip(sides + again, [*laws, *laws], strict=True)
    top = min([degree, *(cells.fit.degree for cells, law in pairs if not atoms_of(law))])
    plane, check = _Plane.of(sides, top + 1), _Plane.of(again, top + 1)
    unit, other_unit = (first.fit.unit * second.fit.unit for first, second in (sides, again))
    floor = sum(side.floor * other.fit.sizes.sum() for side, other in (sides, sides[::-1]))
    weight_error = sum(side.fit.nodes.errors[-1] for side in sides)

    bracket, rng = Bracket.unknown(degree, METHOD), np.random.default_rng(0)
    squares, doubts = np.full(top + 1, inf), np.zeros(top + 1)
    vectors = np.zeros((int(np.prod(plane.shape)), _RANK))
    for k in from_the_top(squares, _EVERY_DEGREE_UP_TO):
        relaxed = relax(replace(plane, degree=k), vectors, rng, _LOOKS)
        vectors, signs = relaxed.vectors, relaxed.signs(rng)
        squares[k] = relaxed.ceiling + sum(losses.sum() for losses in relaxed.losses())
        values = plane.residuals(signs, top + 1)
        misfits = np.abs(check.residuals(signs, top + 1) * other_unit / unit / values - 1)
        errors = disagreement(misfits) + floor / values + weight_error
        doubts[k] = errors[k] if errors[k] < 1 else 0
        function = _member(signs.reshape(plane.shape), sides, spaces, forms, ball)
        member = Member("g is ±1 on a grid of two forms", [function])
        bracket = bracket.with_member(member, lowest(np.log(unit * values), errors))
    return bracket.capped(np.log(unit * (np.sqrt(squares) * (1 + doubts) + floor)))


def _member(
    signs: Floats, sides: Sequence[Cells], spaces: Sequence[Space], forms: Floats, ball: SupBall
) -> Function:
    """A term for each distinct row of signs."""
    rows, which = np.unique(signs, axis=0, return_inverse=True)

    def factor(axis: int, values: Floats) -> Function:
        g = Signs.on_cells(sides[axis].edges, values)
        return ball.of_signs(g).shifted(spaces[axis].origin)

    terms = [
        Term(1.0, {0: factor(0, 1.0 * (which.ravel() == index)), 1: factor(1, row)})
        for index, row in enumerate(rows)
    ]
    return OfForms(terms=terms, forms=forms, of_class=ball)
