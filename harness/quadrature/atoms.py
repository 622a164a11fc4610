"""Rules for point masses: the atoms themselves, a window of the integers, or compressed bins."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.linalg import eigh_tridiagonal

from harness.functions import Function
from harness.measures.parts import Atoms
from harness.parameters import Floats
from harness.polynomials.recurrence import project
from harness.quadrature.rule import Nodes, weighted_values
from harness.quadrature.window import Survey, lattice_reach


class AtomMesh:
    """Finitely many points are their own rule."""

    is_exact = True
    exhausted = False

    def __init__(self, part: Atoms, functions: Sequence[Function]) -> None:
        self.part, self.functions = part, functions

    def nodes(self, fine: bool) -> Nodes:
        part = self.part
        return Nodes(part.loc, part.scale, part.points, 0 * part.points, np.log(part.weights))

    def widen(self, depth: float, margin: float) -> bool:
        return False

    def energy_outside(self) -> Floats:
        return np.full(len(self.functions), -np.inf)

    def energy_errors(self, vectors: Floats) -> Floats:
        return np.zeros(len(vectors))

    def refine(self, vectors: Floats, noise: Floats) -> bool:
        return False


class BinMesh(AtomMesh):
    """Very many points, with each crowded bin replaced by its own Gauss rule.

    (f - p)² is as smooth on a bin as on a panel of a density, so the same argument keeps every
    residual to relative accuracy, and a million rows cost what a few thousand do.
    """

    is_exact = False
    _ORDERS = (12, 16)
    _CROWDED = 48

    @staticmethod
    def suits(part: Atoms, functions: Sequence[Function], degree: int) -> bool:
        return (
            part.points.size > max(10_000, 200 * degree)
            and part.weights.max() < 1e8 * part.weights.min()
            and all(function.has_neighbours for function in functions)
        )

    def __init__(self, part: Atoms, functions: Sequence[Function], degree: int) -> None:
        super().__init__(part, functions)
        points, count = part.points, part.points.size
        x = part.loc + part.scale * points
        found = np.concatenate([[], *(each.breakpoints(x[:: count // 5000]) for each in functions)])
        kinks = np.r_[np.searchsorted(x, found), np.searchsorted(x, found, side="right")]
        graded = np.add.outer(
            np.r_[0, kinks[:64], count], np.outer([-1, 1], 32 << np.arange(0, 24, 2))
        )
        spread = (1 - np.cos(np.linspace(0, np.pi, 16 + degree))) / 2
        even = np.searchsorted(points, points[0] + spread * np.ptp(points))
        edges = np.r_[0, count, kinks, graded.ravel(), even, (spread * count).astype(int)]
        log_roots = np.log(part.weights / part.weights.max()) / 2
        self._values = [weighted_values(function, x, log_roots) for function in functions]
        self._rules: dict[tuple[int, int], list[Nodes]] = {}
        for start, stop in pairwise(np.unique(np.clip(edges, 0, count)).tolist()):
            self._add(start, stop)

    def _add(self, start: int, stop: int) -> None:
        part = self.part
        points, weights = part.points[start:stop], part.weights[start:stop]
        if stop - start <= self._CROWDED:
            exact = Nodes(part.loc, part.scale, points, 0 * points, np.log(weights))
            self._rules[start, stop] = [exact, exact]
            return
        origin, mass = points[points.size // 2], weights.sum()
        width = points[-1] - points[0]
        log_roots = np.log(weights / mass) / 2
        no_values = np.empty((0, 1, points.size))
        fit = project((points - origin) / width, log_roots, no_values, self._ORDERS[-1])
        rules = []
        for order in self._ORDERS:
            nodes, vectors = eigh_tridiagonal(fit.alphas[:order], fit.betas[: order - 1])
            log_weights = np.log(mass * vectors[0] ** 2)
            rules.append(
                Nodes(part.loc, part.scale, np.full(order, origin), width * nodes, log_weights)
            )
        if self._reproduces(rules[0], start, stop):
            self._rules[start, stop] = rules
        else:
            self._halve(start, stop)

    def _halve(self, start: int, stop: int) -> None:
        self._add(start, (start + stop) // 2)
        self._add((start + stop) // 2, stop)

    def _reproduces(self, rule: Nodes, start: int, stop: int) -> bool:
        """Whether the rule gives the sums of f and f² over all of the bin's points."""
        top = self.part.weights.max()
        log_roots = (rule.log_weights - np.log(top)) / 2
        roots = np.sqrt(self.part.weights[start:stop] / top)
        for function, (values, exponent) in zip(self.functions, self._values, strict=True):
            exact = values[start:stop]
            own = np.ldexp(function(rule.x()) * np.exp(log_roots), -exponent)
            energy = exact @ exact
            tolerance = 1e-12 * np.sqrt(energy * (roots @ roots))
            if not (
                abs(own @ own - energy) <= 1e-12 * energy
                and abs(own @ np.exp(log_roots) - exact @ roots) <= tolerance
            ):
                return False
        return True

    def nodes(self, fine: bool) -> Nodes:
        rules = [both[fine] for both in self._rules.values()]
        return Nodes(
            self.part.loc,
            self.part.scale,
            np.concatenate([rule.origins for rule in rules]),
            np.concatenate([rule.offsets for rule in rules]),
            np.concatenate([rule.log_weights for rule in rules]),
        )

    def refine(self, vectors: Floats, noise: Floats) -> bool:
        crowded = [(start, stop) for start, stop in self._rules if stop - start > self._CROWDED]
        for start, stop in crowded:
            del self._rules[start, stop]
            self._halve(start, stop)
        return bool(crowded)


class LatticeMesh:
    """The integers in a window. The fine rule takes a wider one."""

    is_exact = False
    exhausted = False

    def __init__(self, survey: Survey, degree: int, depth: float) -> None:
        self.survey, self.part, self.degree = survey, survey.part, degree
        self.depth, self.margin = depth, 1.0

    def _window(self, fine: bool) -> tuple[float, float]:
        low, high = self.survey.window(self.degree, self.depth, self.margin)
        # Each zero of a polynomial takes up an atom, which a density's window does not allow for.
        extra = round(self.margin * (self.degree + 8) * (1.25 if fine else 1))
        part = self.part
        return (
            max(low - extra, part.ends[0], part.known[0], part.centre - lattice_reach(part)),
            min(high + extra, part.ends[1], part.known[1], part.centre + lattice_reach(part)),
        )

    def nodes(self, fine: bool) -> Nodes:
        low, high = self._window(fine)
        points = np.arange(np.ceil(low), np.floor(high) + 1)
        log_weights = self.part.log_density(points)
        kept = log_weights > -np.inf
        return Nodes(
            self.part.loc, self.part.scale, points[kept], 0 * points[kept], log_weights[kept]
        )

    def widen(self, depth: float, margin: float) -> bool:
        before = self._window(False)
        self.depth, self.margin = max(depth, self.depth), max(margin, self.margin)
        return self._window(False) != before

    def energy_outside(self) -> Floats:
        return self.survey.energy_outside(self._window(False))

    def energy_errors(self, vectors: Floats) -> Floats:
        cut = np.array(self._window(False)) != self.part.ends
        return vectors.shape[1] * np.square(vectors[:, [0, -1]]) @ cut

    def refine(self, vectors: Floats, noise: Floats) -> bool:
        return self.widen(self.depth + 20, self.margin * 1.5)
