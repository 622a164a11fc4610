"""L²(μ), as the functions of one form see it: a law on the line, and their residuals under it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from harness.approximation.classes.bracket import logs_of
from harness.approximation.classes.line.elliptical import OtherCoordinates
from harness.approximation.classes.line.nodes import Nodes, ResidualMap
from harness.approximation.estimates import disagreement
from harness.approximation.l2 import residual_curves
from harness.approximation.problem import Precision
from harness.functions import Bulk, Function, FunctionClass
from harness.measures import Atoms, DensityPart, Law
from harness.parameters import Floats
from harness.polynomials.recurrence import project_stably
from harness.quadrature.gauss.mesh import GaussMesh
from harness.quadrature.moments import highest_defined_degree

_OUTER_MASS = 1e-4
"""Beyond the first quantile, and beyond the last."""
_LEVELS = np.clip(np.linspace(0, 1, 17), _OUTER_MASS, 1 - _OUTER_MASS)
_STEADY_DEGREE = 8
"""The quantiles come from a rule of their own, so that they do not move with the degree."""
_MAX_ATOMS = 256
_LEAST_LOG_WEIGHT = -70
"""Of a lattice's atoms."""
_ACROSS_COMPONENT = np.linspace(-4, 4, 17)
"""In its own widths."""
_HEAVY_SPREAD = 12
"""In units. A heavier tail can take a million nodes, and then few members fit in memory."""
_BATCH, _HEAVY_BATCH = 64, 16


class Mixing(NamedTuple):
    """The form is a coordinate of √W·G, in this many dimensions."""

    variance: Law
    dimension: int


@dataclass(frozen=True)
class Space:
    law: Law
    """Of the form less `origin`."""
    origin: float
    degree: int
    mixing: Mixing | None = None
    side: int = 1
    """If -1, the class acts on minus the form."""

    @classmethod
    def of(
        cls, law: Law, function: FunctionClass, degree: int, mixing: Mixing | None = None
    ) -> Self:
        """From near μ's median if the class allows, so that positions keep their digits."""
        if not function.is_shift_invariant:
            return cls(law, 0.0, degree, mixing)
        quantiles, unit = _quantiles(law)
        step = 2.0 ** round(np.log2(unit))
        shift = law.scale * step * round(quantiles[quantiles.size // 2] / step)
        return cls(law.model_copy(update={"loc": 0.0 - shift}), law.loc + shift, degree, mixing)

    @property
    def shift(self) -> float:
        """What a member's argument is measured from."""
        return self.side * self.origin

    @cached_property
    def bulk(self) -> Bulk:
        law = self.law
        quantiles, unit = _quantiles(law)
        median = quantiles[quantiles.size // 2]
        points, log_weights, degree = _rule(law, self.degree + 2)
        count = min(degree, np.unique(points).size - 1)
        zeros = np.array([median])
        if count:
            y, nothing = (points - median) / unit, np.empty((0, 1, points.size))
            fit = project_stably(y, log_weights / 2, nothing, count)
            zeros = median + unit * eigvalsh_tridiagonal(fit.alphas, fit.betas[:-1])
        atoms, weights = _atoms(law, points, log_weights)
        heaviest = np.argsort(-weights, kind="stable")[:_MAX_ATOMS]

        def placed(z: Floats) -> Floats:
            return np.sort(self.side * (law.loc + law.scale * z))

        return Bulk(
            self.shift,
            placed(quantiles),
            placed(zeros),
            unit=law.scale * unit,
            is_symmetric=law.symmetric and not law.loc,
            atoms=np.unique(placed(atoms)),
            heavy_atoms=np.unique(placed(atoms[heaviest])),
            components=[placed(each) for each in _components(law)],
        )

    def nodes(self, functions: Sequence[Function], fine: bool = True) -> Nodes:
        """A rule that follows these functions."""
        mesh = GaussMesh(self.law, self._of_form(functions), self.degree, fold=False)
        return Nodes(mesh, fine, self._others[fine], self.side)

    def _of_form(self, functions: Sequence[Function]) -> list[Function]:
        return [function.stretched(self.side) for function in functions]

    @cached_property
    def _others(self) -> list[OtherCoordinates | None]:
        return [
            self.mixing
            and OtherCoordinates(*self.mixing, self.side * self.law.loc, self.degree, fine)
            for fine in (False, True)
        ]

    def solve(
        self, functions: Sequence[Function], precision: Precision = "double"
    ) -> tuple[Floats, Floats]:
        """log r and its relative error, by function and degree. They share a mesh, in batches."""
        is_heavy = np.ptp(self.bulk.quantiles) > _HEAVY_SPREAD * self.bulk.unit
        size = _HEAVY_BATCH if is_heavy else _BATCH
        batches = [functions[start : start + size] for start in range(0, len(functions), size)]
        return self._in_batches(batches, precision)

    def _in_batches(
        self, batches: Sequence[Sequence[Function]], precision: Precision
    ) -> tuple[Floats, Floats]:
        logs, errors = zip(*(self._solve(each, precision) for each in batches), strict=True)
        return np.vstack(logs), np.vstack(errors)

    def _solve(self, functions: Sequence[Function], precision: Precision) -> tuple[Floats, Floats]:
        curves = residual_curves(self.law, self._of_form(functions), self.degree, precision)
        logs, errors = logs_of(curves)
        if len(functions) > 1 and np.isinf(errors[:, 0]).all() and self.bulk.components:
            # Their many kinks may have spoilt the shared mesh of a narrow component.
            halves = functions[: len(functions) // 2], functions[len(functions) // 2 :]
            return self._in_batches(halves, precision)
        if self.mixing is None:
            return logs, errors
        coarse, fine = (self._in_all_coordinates(functions, each) for each in (False, True))
        doubts = np.array([disagreement(row) for row in np.abs(np.expm1(coarse - fine))])
        # The residual on the line is still an upper estimate.
        is_known = (errors + doubts < 1) & (logs > -inf)
        return np.where(is_known, fine, logs), np.where(logs > -inf, errors + doubts, 0)

    def _in_all_coordinates(self, functions: Sequence[Function], fine: bool) -> Floats:
        nodes = self.nodes(functions, fine)
        fit = ResidualMap(nodes, lambda x: np.column_stack([f(x) for f in functions]))
        logs = np.full((len(functions), self.degree + 1), np.nan)
        logs[:, : fit.degree + 1] = np.log(fit.unit * fit.residuals(np.eye(len(functions))))
        return logs


class Anchored(Function):
    """A function with more breakpoints, which make a rule denser."""

    base: Function
    anchors: Any

    def __call__(self, x: Floats) -> Floats:
        return self.base(x)

    def breakpoints(self, grid: Floats) -> Floats:
        return np.asarray(self.anchors)


def _rule(law: Law, degree: int) -> tuple[Floats, Floats, int]:
    """Z's points and log-weights, and the highest degree that its moments and its tail allow."""
    mesh = GaussMesh(law.standard(), (), highest_defined_degree(law, degree), fold=False)
    rule = mesh.rule(fine=False)
    kept = rule.log_roots > -inf
    return rule.x[0, kept], 2 * rule.log_roots[kept], mesh.degree


def _quantiles(law: Law) -> tuple[Floats, float]:
    """Of Z, with about its interquartile range."""
    points, log_weights, _ = _rule(law, _STEADY_DEGREE)
    order = np.argsort(points)
    weights = np.exp(log_weights[order])
    quantiles = np.interp(_LEVELS, np.cumsum(weights) - weights / 2, points[order])
    return quantiles, float(quantiles[12] - quantiles[4] or np.ptp(quantiles) or 1.0)


def _atoms(law: Law, points: Floats, log_weights: Floats) -> tuple[Floats, Floats]:
    """Z's, with weights in proportion within each part. A lattice's are among a rule's points."""
    places, weights = [np.empty(0)], [np.empty(0)]
    for part in law.standard().parts():
        if isinstance(part, Atoms):
            places.append(part.loc + part.scale * part.points)
            weights.append(part.weights)
        elif part.on_integers:
            seen = log_weights > _LEAST_LOG_WEIGHT
            steps = np.round((points[seen] - part.loc) / part.scale)
            places.append(part.loc + part.scale * np.clip(steps, *part.ends))
            weights.append(np.exp(log_weights[seen]))
    return np.concatenate(places), np.concatenate(weights)


def _components(law: Law) -> list[Floats]:
    """Points across each density of Z, if it is a mixture."""
    parts = law.standard().parts()
    densities = [part for part in parts if isinstance(part, DensityPart)] if parts[1:] else []
    return [
        part.loc + part.scale * np.clip(part.centre + part.width * _ACROSS_COMPONENT, *part.ends)
        for part in densities
    ]
