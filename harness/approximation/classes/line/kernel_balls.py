"""The worst case over the unit ball of a kernel's space: the top singular value of R.

R is taken on orthonormal functions of that space, so the singular vector is a member. What they
leave out adds to the square, by no more than its own largest singular value.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import cast

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import eigsh

from harness.approximation.classes.bracket import Bracket, Member, lowest
from harness.approximation.classes.line.nodes import Columns, Nodes, ResidualMap
from harness.approximation.classes.line.space import Anchored, Space
from harness.approximation.estimates import disagreement
from harness.functions import Bulk, Features, Function, KernelBall
from harness.functions.classes.bulk import merged
from harness.functions.classes.members import Combination
from harness.numerics.arrays import EPSILON, TINY
from harness.parameters import Floats

METHOD = "singular value"

_LEAST_COUNT, _COUNT_PER_DEGREE = 400, 3
_FIRST_FEATURES = 32
_NOTHING_LEFT = 1e-34
"""Of E k(X, X): the square of rounding."""
_LITTLE_LEFT = 1e-13
"""Cholesky's factor, which squares, leaves as much to rounding."""
_LEAST_PIVOT = 1e-14
_MAX_DENSE = 600
_ANCHORS = 32
_DETAILS_PER_ANCHOR = 16
_MAX_ANCHORS = 200


@dataclass(frozen=True)
class _Basis:
    terms: Columns
    triangle: Floats | None
    """The terms are the orthonormal functions times this, unless they are those themselves."""
    left_out: float
    """The largest E f² of a member that is orthogonal to them, or more."""
    kinks: Floats

    def orthonormal(self, x: Floats) -> Floats:
        if self.triangle is None:
            return self.terms(x)
        return linalg.solve_triangular(self.triangle, self.terms(x).T, trans="T").T

    def member(self, vector: Floats, ball: KernelBall) -> Function:
        if self.triangle is not None:
            vector = linalg.solve_triangular(self.triangle, vector)
        return Combination(terms=self.terms, coefficients=vector, kinks=self.kinks, of_class=ball)


def over_kernel_ball(
    space: Space, ball: KernelBall, degrees: Collection[int] | None = None
) -> Bracket:
    """With `degrees`, only those are solved."""
    guide = _guide(space.bulk, ball)
    nodes, others = space.nodes([guide]), space.nodes([guide], fine=False)
    most = _LEAST_COUNT + _COUNT_PER_DEGREE * space.degree
    if not ball.covariance(nodes.x, nodes.x).any():
        highs = np.full(space.degree + 1, np.log(TINY))  # no member is seen on μ's support
        return Bracket.unknown(space.degree, METHOD).capped(highs)
    basis = _stated_basis(ball, nodes, most) or _cholesky_basis(ball, nodes, most)
    fit, check = ResidualMap(nodes, basis.orthonormal), ResidualMap(others, basis.orthonormal)
    top = min(fit.degree, check.degree)
    solved = sorted({min(degree, top) for degree in degrees or range(top + 1)})
    vectors = np.hstack([_top_eigenvector(fit.gram(degree)) for degree in solved])

    values, again = (each.unit * each.residuals(vectors)[:, : top + 1] for each in (fit, check))
    floor = fit.rounding * fit.unit * np.linalg.norm(fit.sizes)
    misfits = np.array([disagreement(row) for row in np.abs(values - again) / (values + floor)])
    errors = misfits * (1 + floor / values) + floor / values + nodes.errors[: top + 1]
    bracket, highs = Bracket.unknown(space.degree, METHOD), np.full(top + 1, inf)
    for index, degree in enumerate(solved):
        function = basis.member(vectors[:, index], ball)
        member = Member(f"the singular function of degree {degree}", [function])
        bracket = bracket.with_member(member, lowest(np.log(values[index]), errors[index]))
        largest = values[index, degree] * (1 + errors[index, degree])
        highs[degree] = np.hypot(largest, np.sqrt(basis.left_out))
    return bracket.capped(np.log(highs))


def _top_eigenvector(gram: Floats) -> Floats:
    """As a column. Lanczos's method is the faster for a large matrix."""
    size = len(gram)
    if size <= _MAX_DENSE:
        return linalg.eigh(gram, subset_by_index=[size - 1, size - 1])[1]
    start = np.random.default_rng(0).standard_normal(size)
    return eigsh(gram / np.trace(gram), 1, v0=start, which="LA")[1]


def _guide(bulk: Bulk, ball: KernelBall) -> Function:
    """As large as a member can be, with anchors that give a rule nodes for the members' detail."""
    grid = bulk.grid(_ANCHORS)
    anchors = grid[:: grid.size // _ANCHORS + 1]
    wanted = np.ptp(bulk.quantiles) / (_DETAILS_PER_ANCHOR * ball.detail())
    even = np.linspace(bulk.quantiles[0], bulk.quantiles[-1], int(min(wanted, _MAX_ANCHORS)) + 2)
    size = Combination(terms=partial(_largest_values, ball), coefficients=np.ones(1), of_class=ball)
    return Anchored(base=size, anchors=merged([anchors, even]))


def _largest_values(ball: KernelBall, x: Floats) -> Floats:
    variances = ball.covariance(x, x)
    if np.any(variances < 0):
        raise ValueError(
            f"k(x, x) is negative at x = {x[np.argmin(variances)]:.6g}, so it is no kernel there; "
            "without a direction it has to serve for -x too"
        )
    return np.sqrt(variances)[:, None]


def _stated_basis(ball: KernelBall, nodes: Nodes, most: int) -> _Basis | None:
    """The class's own, if few enough of its functions leave next to nothing."""
    weights = nodes.roots**2
    total, count = weights @ ball.covariance(nodes.x, nodes.x), _FIRST_FEATURES
    while True:
        features = ball.features(nodes.x, count)
        if features is None:
            return None
        left_out = float(weights @ features.leftover)
        if left_out < _NOTHING_LEFT * total or count == most:
            break
        count = min(2 * count, most)
    if not left_out < _LITTLE_LEFT * total:
        return None
    return _Basis(partial(_features, ball, count), None, left_out, np.empty(0))


def _features(ball: KernelBall, count: int, x: Floats) -> Floats:
    return cast(Features, ball.features(x, count)).values


def _cholesky_basis(ball: KernelBall, nodes: Nodes, most: int) -> _Basis:
    """The kernel at the nodes where most is left, one after the other, made orthonormal."""
    x, weights = nodes.x, nodes.roots**2
    sizes = ball.covariance(x, x)
    leftover, factor, pivots = sizes.copy(), np.zeros((most, x.size)), []
    for row in range(most):
        priorities = np.where(leftover > _LEAST_PIVOT * sizes, leftover * weights, 0)
        pivot = int(np.argmax(priorities))
        if priorities[pivot] <= EPSILON * (weights @ sizes) / x.size:
            break
        column = ball.covariance(x, x[pivot]) - factor[:row, pivot] @ factor[:row]
        factor[row] = column / np.sqrt(leftover[pivot])
        leftover -= factor[row] ** 2
        pivots.append(pivot)
    count = len(pivots)
    left_out = weights @ np.abs(leftover) + count * EPSILON * (weights @ sizes)
    if count == most:
        # The functions matter less and less, so the later half holds more than all that follow.
        left_out = min(left_out, linalg.svdvals(factor[count // 2 :] * nodes.roots)[0] ** 2)
    centres = kinks = x[pivots]
    if count < most and ball.detail() < inf:
        stretches = centres // (_DETAILS_PER_ANCHOR * ball.detail())
        kinks = centres[np.unique(stretches, return_index=True)[1]]
    return _Basis(partial(ball.sections, centres), factor[:count, pivots], left_out, kinks)
