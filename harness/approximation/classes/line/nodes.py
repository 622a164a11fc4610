"""The map from a ball to its members' residuals, as matrices on the nodes of a rule."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from harness.approximation.classes.line.elliptical import OtherCoordinates
from harness.approximation.line.double import MAX_LOSS
from harness.numerics.arrays import EPSILON, TINY
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats
from harness.polynomials import LineBasis
from harness.polynomials.recurrence import project_stably
from harness.quadrature.gauss.mesh import GaussMesh

Columns = Callable[[Floats], Floats]
"""From n points to the values of m functions, n by m."""

_ENTRIES_AT_ONCE = 2**23
_NODES_AT_ONCE = 512
"""For the other coordinates' polynomials, which are thousands."""
_ROUNDINGS = 8


class Nodes:
    """One of a mesh's two rules, with the orthonormal polynomials on it."""

    def __init__(
        self, mesh: GaussMesh, fine: bool, others: OtherCoordinates | None, side: int
    ) -> None:
        rule = mesh.rule(fine)
        fit = project_stably(rule.y, rule.log_roots, np.empty((0, 1, rule.size)), mesh.degree)
        self.degree = int(np.count_nonzero(fit.loss < MAX_LOSS)) - 1
        """The highest that can be had."""
        roots = np.exp(rule.log_roots)
        basis = LineBasis(0.0, 1.0, fit.alphas, fit.betas)
        vectors = basis(rule.y, roots) if fit.basis is None else fit.basis
        kept = roots > 0
        self.x, self.roots = side * rule.x[0, kept], roots[kept]
        self.vectors = vectors[: self.degree + 1, kept]
        """√w·p_k, by degree and node."""
        self.errors = mesh.weight_error[: self.degree + 1]
        self.others = others


class ResidualMap:
    """R = (I - P_D)·T for every degree D, where T's columns are some functions' values.

    R is kept as its rows on the polynomials above D, and the Gram matrix of what the highest degree
    leaves. K = RᵀR is then a sum of squares, in which nothing cancels. All is in units of `unit`.
    """

    def __init__(self, nodes: Nodes, columns: Columns) -> None:
        self.nodes, self.degree, self._columns = nodes, nodes.degree, columns
        self.count = columns(nodes.x[:1]).shape[1]
        coefficients, sizes = np.zeros((self.degree + 1, self.count)), np.zeros(self.count)
        for block, values in self._blocks():
            coefficients += nodes.vectors[:, block] @ values
            sizes = np.hypot(sizes, np.hypot.reduce(values, axis=0))
        if not np.isfinite(sizes).all():
            raise OutOfReachError("a member is not a finite double at some node")
        self.unit = float(sizes.max()) or 1.0
        self.coefficients = coefficients / self.unit
        self.sizes = sizes / self.unit
        """The columns' norms."""
        self.top_gram = np.zeros((self.count, self.count))
        rows = nodes.others.degrees.size if nodes.others else 0
        self._gains, self._overlaps = (
            np.zeros((rows, self.count)),
            np.zeros((rows, self.degree + 1)),
        )
        for block, values in self._blocks():
            left = values / self.unit - nodes.vectors[:, block].T @ self.coefficients
            self.top_gram += left.T @ left
            if nodes.others:
                means = nodes.others.means(nodes.x[block], nodes.roots[block])
                self._gains += means @ left
                self._overlaps += means @ nodes.vectors[:, block].T

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        nodes = self.nodes
        step = _NODES_AT_ONCE if nodes.others else 1 + _ENTRIES_AT_ONCE // self.count
        if step >= nodes.x.size:
            yield slice(None), self._all_values
            return
        for start in range(0, nodes.x.size, step):
            block = slice(start, start + step)
            yield block, self._columns(nodes.x[block]) * nodes.roots[block, None]

    @cached_property
    def _all_values(self) -> Floats:
        return self._columns(self.nodes.x) * self.nodes.roots[:, None]

    @property
    def rounding(self) -> float:
        """What it can do to a residual, as a share of the function's norm."""
        return EPSILON * (_ROUNDINGS + np.sqrt(self.degree))

    def _gained(self, degree: int) -> Floats:
        """The coefficients of R's columns on the polynomials that use the other coordinates too."""
        others = self.nodes.others
        rows = others.degrees <= degree if others else slice(0)
        above = slice(degree + 1, None)
        return self._gains[rows] + self._overlaps[rows, above] @ self.coefficients[above]

    def gram(self, degree: int) -> Floats:
        above = self.coefficients[degree + 1 :]
        gram = self.top_gram + above.T @ above
        if self.nodes.others:
            gained = self._gained(degree)
            gram -= gained.T @ gained
        return gram

    def residuals(self, combinations: Floats) -> Floats:
        """Of the functions T·combinations, by function and degree."""
        energies = np.square(self.coefficients[:0:-1] @ combinations)
        top = np.sum(combinations * (self.top_gram @ combinations), axis=0)
        squares = np.cumsum(np.vstack([top, energies]), axis=0)[::-1]
        for degree in range(self.degree + 1 if self.nodes.others else 0):
            squares[degree] -= np.square(self._gained(degree) @ combinations).sum(axis=0)
        return np.sqrt(np.maximum(squares.T, TINY))
