"""Quadrature rules from scipy's quantile functions. No code of the product is used.

A measure is a mixture of charts, and a chart is the image of independent axes. An axis is told
where f has its kinks, which the product has to find out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special, stats

Array = NDArray[Any]

# By level. Up to two axes get tanh-sinh steps per unit; more get Gauss nodes per piece.
STEPS = {1: (24, 36, 64), 2: (8, 12, 20)}
NODES = {3: (18, 24, 32), 4: (10, 12, 16), 5: (6, 8, 10), 6: (5, 6, 8)}
LEAST_WEIGHTS = (1e-24, 1e-28, 1e-32)
TANH_SINH_REACH = 3.9  # to within 1e-34 of each end


@dataclass(frozen=True)
class Rule:
    points: Array
    weights: Array

    def mean(self, values: Array) -> Any:
        return self.weights @ values


@dataclass(frozen=True)
class Atoms:
    """Finitely many numbers, or the numbers of a table's rows."""

    points: Array
    weights: Array

    def rule(self, axes: int, level: int) -> Rule:
        return Rule(self.points, self.weights)

    def quantiles(self, shares: Array) -> Array:
        return self.points[np.searchsorted(np.cumsum(self.weights)[:-1], shares)]


@dataclass(frozen=True)
class Spread:
    """A frozen continuous law of scipy.stats."""

    law: Any
    cuts: tuple[float, ...] = ()

    def rule(self, axes: int, level: int) -> Rule:
        """For a chart with that many continuous axes."""
        low, high = self.law.support()
        edges = [low, *sorted({cut for cut in self.cuts if low < cut < high}), high]
        if axes in STEPS:
            return joined([self._piece(*ends, STEPS[axes][level]) for ends in pairwise(edges)])
        pieces = [self._piece(*ends, STEPS[1][level]) for ends in pairwise(edges)]
        return joined([_gauss_rule(piece, NODES[axes][level]) for piece in pieces])

    def quantiles(self, shares: Array) -> Array:
        return self.law.ppf(shares)

    def gauss_atoms(self, count: int) -> Atoms:
        """They integrate polynomials of degree 2·count - 1 as this law does."""
        rule = _gauss_rule(self.rule(1, -1), count)
        return Atoms(rule.points, rule.weights)

    def _piece(self, low: float, high: float, steps: int) -> Rule:
        """Tanh-sinh in the mass of each tail, which takes in singular ends and keeps its digits."""
        t = np.arange(-int(TANH_SINH_REACH * steps), int(TANH_SINH_REACH * steps) + 1) / steps
        shares = special.expit(np.pi * np.sinh(t))
        weights = shares * shares[::-1] * np.pi * np.cosh(t) / steps
        below, above = self.law.cdf([low, high]), self.law.sf([high, low])
        halves = []
        for inverse, masses in ((self.law.ppf, below), (self.law.isf, above)):
            start, stop = np.minimum(masses, 0.5)
            if start < stop:
                points = np.clip(inverse(start + (stop - start) * shares), low, high)
                halves.append(Rule(points, (stop - start) * weights))
        return joined(halves or [Rule(np.empty(0), np.empty(0))])


def _gauss_rule(fine: Rule, count: int) -> Rule:
    """That of a finer rule, by Lanczos's method with full reorthogonalisation."""
    mass = fine.weights.sum()
    centre = fine.mean(fine.points) / mass
    x = fine.points - centre
    basis = np.sqrt(fine.weights / mass)[None]
    for _ in range(count - 1):
        vector = x * basis[-1]
        for _ in range(2):
            vector -= basis.T @ (basis @ vector)
        basis = np.vstack([basis, vector / np.linalg.norm(vector)])
    nodes, vectors = linalg.eigh((basis * x) @ basis.T, driver="ev")
    return Rule(centre + nodes, mass * vectors[0] ** 2)


def joined(rules: Sequence[Rule]) -> Rule:
    points = np.concatenate([rule.points for rule in rules])
    return Rule(points, np.concatenate([rule.weights for rule in rules]))


@dataclass(frozen=True)
class Chart:
    axes: tuple[Atoms | Spread, ...]
    to_points: Callable[[Array], Array] = np.asarray
    """From n by len(axes) coordinates to n by d points."""
    share: float = 1.0
    density: Callable[[Array], Array] = lambda z: np.ones(len(z))
    """Of the measure, relative to the axes' own laws."""

    @property
    def continuous_axes(self) -> int:
        return sum(isinstance(axis, Spread) for axis in self.axes)

    def rule(self, level: int) -> Rule:
        """The tensor product of the axes' rules, less its nodes of negligible weight."""
        z, weights = np.empty((1, 0)), np.ones(1)
        for axis in self.axes:
            own = axis.rule(self.continuous_axes, level)
            products = np.outer(weights, own.weights)
            old, new = np.nonzero(products > LEAST_WEIGHTS[level])
            z, weights = np.column_stack([z[old], own.points[new]]), products[old, new]
        return self._mapped(z, weights)

    def sobol_rule(self, count: int, seed: int) -> Rule:
        shares = stats.qmc.Sobol(len(self.axes), bits=52, seed=seed).random(count)
        columns = [axis.quantiles(own) for axis, own in zip(self.axes, shares.T, strict=True)]
        return self._mapped(np.column_stack(columns), np.full(count, 1 / count))

    def _mapped(self, z: Array, weights: Array) -> Rule:
        return Rule(self.to_points(z), self.share * weights * self.density(z))
