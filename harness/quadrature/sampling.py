"""Optimal sampling for polynomials under a product measure (Cohen and Migliorati, 2017).

Points come from K·μ, where K is the mean of p_α² over the orthonormal basis. With the weights 1/K
the square of every polynomial is bounded, however heavy the tails are. K·μ is a mixture: pick α,
and then each coordinate from p_{α_j}²·μ_j, which is taken on a very fine Gauss rule.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from harness.measures import Measure
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Integers
from harness.polynomials import ProductBasis
from harness.polynomials.basis import count_polynomials
from harness.quadrature.axis import AxisRule, axes_of

_SPLITS = 5
"""Each panel is halved this often, which leaves no node more than about 1e-3 of the mass."""


@dataclass(frozen=True)
class OptimalSampler:
    axes: Sequence[AxisRule]
    degree: int

    @classmethod
    def of_laws(cls, laws: Sequence[Measure], degree: int) -> Self:
        with np.errstate(all="ignore"):
            return cls(axes_of(laws, degree, splits=_SPLITS), degree)

    @classmethod
    def of(cls, measure: Measure, degree: int) -> Self | None:
        """None unless `moved` and `christoffel` apply: every coordinate needs every degree."""
        marginals = measure.marginals()
        if marginals is None:
            return None
        try:
            sampler = cls.of_laws(list(marginals), degree)
        except OutOfReachError:
            return None
        has_every_degree = all(axis.degree == degree for axis in sampler.axes)
        return sampler if sampler.is_stable and has_every_degree else None

    @property
    def is_stable(self) -> bool:
        return all(axis.is_stable for axis in self.axes)

    @cached_property
    def basis(self) -> ProductBasis:
        bases = [axis.basis for axis in self.axes]
        return ProductBasis.of(range(len(bases)), bases, self.degree)

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Floats, Floats, Floats]:
        """Points of K·μ, the basis at them (polynomial by point), and the roots of 1/K."""
        exponents = self.basis.exponents
        points, nodes = self._coordinates(rng.choice(exponents, count), rng, 0)
        for j, axis in enumerate(self.axes):
            if axis.is_stable and axis.panel_meshes:
                # Off the nodes, so that x1 is never x2, and no stretch of the line is left out.
                low, high = (ends[nodes[:, j]] for ends in axis.cells)
                points[:, j] = low + (high - low) * rng.random(count)
        values = np.ones((len(exponents), count))
        for axis, x, at, powers in zip(self.axes, points.T, nodes.T, exponents.T, strict=True):
            factors = axis.basis(x) if axis.is_stable else axis.vectors[:, at] / axis.vectors[0, at]
            for row in np.flatnonzero(powers):
                values[row] *= factors[powers[row]]
        return points, values, np.sqrt(len(values) / np.einsum("pn,pn->n", values, values))

    def moved(self, points: Floats, rng: np.random.Generator) -> Floats:
        """From points of μ to points of K·μ, with no basis: redraw the coordinates that p_α has."""
        count, dimension = points.shape
        # A multinomial with flat Dirichlet chances is uniform on the α with |α| ≤ degree.
        chances = rng.dirichlet(np.ones(dimension + 1), count)
        degrees = rng.multinomial(self.degree, chances)[:, 1:]
        return np.where(degrees > 0, self._coordinates(degrees, rng, 1)[0], points)

    def christoffel(self, points: Floats) -> Floats:
        """K at any points, with no basis."""
        # Row k is the sum of p_α² over |α| = k, in the coordinates so far.
        sums = np.zeros((self.degree + 1, len(points)))
        sums[0] = 1
        for axis, coordinate in zip(self.axes, points.T, strict=True):
            squares = axis.basis(coordinate) ** 2
            for k in range(self.degree, 0, -1):
                sums[k] += np.einsum("jn,jn->n", sums[k - 1 :: -1], squares[1 : k + 1])
        return sums.sum(axis=0) / count_polynomials(len(self.axes), self.degree)

    def _coordinates(
        self, degrees: Integers, rng: np.random.Generator, lowest: int
    ) -> tuple[Floats, Integers]:
        """For each degree k ≥ lowest, a point of p_k²·μ_j, and the number of its node."""
        points, nodes = np.zeros(degrees.shape), np.zeros(degrees.shape, dtype=np.int64)
        for axis in dict.fromkeys(self.axes):
            is_own = np.array([each is axis for each in self.axes])
            for k, cumulative in enumerate(np.cumsum(axis.vectors[lowest:] ** 2, axis=1), lowest):
                chosen = is_own & (degrees == k)
                levels = cumulative[-1] * rng.random(np.count_nonzero(chosen))
                nodes[chosen] = found = np.searchsorted(cumulative, levels, side="right")
                points[chosen] = axis.x[found]
        return points, nodes
