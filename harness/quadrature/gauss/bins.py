"""Very many atoms, with each crowded bin replaced by its own Gauss rule.

(f - p)² is as smooth on a bin as on a panel of a density, so the same argument keeps every
residual to relative accuracy, and a million atoms cost what a few thousand do.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import log

import numpy as np
from scipy.linalg import eigh_tridiagonal

from harness.functions import Function
from harness.measures.parts import Part
from harness.parameters import Floats
from harness.polynomials.recurrence import project
from harness.quadrature.gauss.rule import Nodes, weighted_values
from harness.quadrature.mesh.anchors import Anchors

_ORDERS = (12, 16)
"""Nodes in each bin of the two rules."""
_CROWDED = 48
_ROUGH = 1024
"""A bin this small on which f is still not smooth keeps its atoms: halving it would cost more."""
_LOG_WEIGHT_RANGE = log(1e8)
"""Within a bin. Lighter atoms would lose their digits in its Gauss rule."""
_LEAST_UNIT = 1e-280
_TOLERANCE = 1e-12
"""For a bin's sums of f and f², which are checked against all of its atoms."""


def are_worth_binning(count: float, functions: Sequence[Function], degree: int) -> bool:
    return count > max(10_000, 200 * degree) and all(each.has_neighbours for each in functions)


class Bins:
    """Two rules for sorted points of a part's z."""

    def __init__(
        self,
        part: Part,
        points: Floats,
        log_weights: Floats,
        functions: Sequence[Function],
        degree: int,
    ) -> None:
        self.part, self.points, self.log_weights = part, points, log_weights
        self.functions, self._top = functions, log_weights.max()
        x, count = part.loc + part.scale * points, points.size
        found = np.concatenate([[], *(each.breakpoints(x[:: count // 5000]) for each in functions)])
        kinks = np.r_[np.searchsorted(x, found), np.searchsorted(x, found, side="right")]
        graded = np.add.outer(
            np.r_[0, kinks[:64], count], np.outer([-1, 1], 32 << np.arange(0, 24, 2))
        )
        spread = (1 - np.cos(np.linspace(0, np.pi, 16 + degree))) / 2
        even = np.searchsorted(points, points[0] + spread * np.ptp(points))
        edges = np.r_[0, count, kinks, graded.ravel(), even, (spread * count).astype(int)]
        self._rules: dict[tuple[int, int], list[Nodes]] = {}
        self._values = [weighted_values(f, x, (log_weights - self._top) / 2) for f in functions]
        for start, stop in pairwise(np.unique(np.clip(edges, 0, count)).tolist()):
            self._add(start, stop)

    def _add(self, start: int, stop: int) -> None:
        points, log_weights = self.points[start:stop], self.log_weights[start:stop]
        if stop - start > _CROWDED and np.ptp(log_weights) < _LOG_WEIGHT_RANGE:
            rules = self._gauss_rules(points, log_weights)
            if self._reproduces(rules[0], start, stop):
                self._rules[start, stop] = rules
                return
        if stop - start > _ROUGH:
            self._halve(start, stop)
        else:
            self._rules[start, stop] = [Nodes.at(self.part, points, log_weights)] * 2

    def _halve(self, start: int, stop: int) -> None:
        self._add(start, (start + stop) // 2)
        self._add((start + stop) // 2, stop)

    def _gauss_rules(self, points: Floats, log_weights: Floats) -> list[Nodes]:
        origin, width, top = points[points.size // 2], points[-1] - points[0], log_weights.max()
        log_mass = log(np.exp(log_weights - top).sum())
        log_roots, no_values = (log_weights - top - log_mass) / 2, np.empty((0, 1, points.size))
        fit = project((points - origin) / width, log_roots, no_values, _ORDERS[-1])
        loc, scale, rules = self.part.loc, self.part.scale, []
        base, slip, _ = Anchors.at_z(self.part, np.array([origin]))
        for order in _ORDERS:
            nodes, vectors = eigh_tridiagonal(fit.alphas[:order], fit.betas[: order - 1])
            logs = np.log(vectors[0] ** 2) + log_mass + top
            rules.append(
                Nodes(loc, scale, np.repeat(base, order), slip / scale + width * nodes, logs)
            )
        return rules

    def _reproduces(self, rule: Nodes, start: int, stop: int) -> bool:
        """Whether the rule gives the sums of f and f² over all of the bin's points."""
        top = self.log_weights[start:stop].max()
        roots = np.exp((self.log_weights[start:stop] - top) / 2)
        rule_roots = np.exp((rule.log_weights - top) / 2)
        for function, (values, exponent) in zip(self.functions, self._values, strict=True):
            # In units of the bin's largest value, so that no square underflows.
            unit = max(np.abs(values[start:stop]).max(), _LEAST_UNIT)
            exact = values[start:stop] / unit
            at_nodes = function(rule.x) * np.exp((rule.log_weights - self._top) / 2)
            at_nodes = np.ldexp(at_nodes, -exponent) / unit
            energy = max(float(exact @ exact), 1.0)
            energy_misfit = abs(at_nodes @ at_nodes - exact @ exact) / energy
            sum_misfit = abs(at_nodes @ rule_roots - exact @ roots) / np.sqrt(
                energy * (roots @ roots)
            )
            if not (energy_misfit <= _TOLERANCE and sum_misfit <= _TOLERANCE):
                return False
        return True

    def nodes(self, fine: bool) -> Nodes:
        return Nodes.joined([both[fine] for both in self._rules.values()])

    def refine(self) -> bool:
        """Halve every bin that has a Gauss rule; False if none has."""
        crowded = [key for key, (coarse, fine) in self._rules.items() if coarse is not fine]
        for start, stop in crowded:
            del self._rules[start, stop]
            self._halve(start, stop)
        return bool(crowded)
