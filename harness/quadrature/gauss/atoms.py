"""Rules for point masses: a list of atoms, or a window of the integers."""

from collections.abc import Sequence

import numpy as np

from harness.functions import Function
from harness.measures.parts import Atoms
from harness.parameters import Floats
from harness.quadrature.gauss.bins import Bins, are_worth_binning
from harness.quadrature.gauss.composite import DEEPER, NEGLIGIBLE_ENERGY, WIDER
from harness.quadrature.gauss.rule import Nodes
from harness.quadrature.mesh.window import Survey, lattice_reach


class AtomMesh:
    """Finitely many points are their own rule, unless there are enough to be put in bins."""

    exhausted = False

    def __init__(self, part: Atoms, functions: Sequence[Function], degree: int) -> None:
        self.part, self.functions, self._bins = part, functions, None
        if are_worth_binning(part.points.size, functions, degree):
            self._bins = Bins(part, part.points, np.log(part.weights), functions, degree)
        self.is_exact = self._bins is None

    def nodes(self, fine: bool) -> Nodes:
        if self._bins:
            return self._bins.nodes(fine)
        return Nodes.at(self.part, self.part.points, np.log(self.part.weights))

    def widen(self, depth: float, margin: float) -> bool:
        return False

    def energy_outside(self) -> Floats:
        return np.full(len(self.functions), -np.inf)

    def energy_errors(self, vectors: Floats) -> Floats:
        return np.zeros(len(vectors))

    def refine(self, vectors: Floats, noise: Floats) -> bool:
        return self._bins is not None and self._bins.refine()


class LatticeMesh:
    """The integers in a window. The fine rule takes a wider one."""

    is_exact = False
    exhausted = False

    def __init__(self, survey: Survey, degree: int, depth: float) -> None:
        self.survey, self.part, self.degree = survey, survey.part, degree
        self.depth, self.margin = depth, 1.0
        self._build()

    def _window(self, fine: bool) -> tuple[float, float]:
        low, high = self.survey.window(self.degree, self.depth, self.margin)
        # Each zero of a polynomial takes up an atom, which a density's window does not allow for.
        extra = round(self.margin * (self.degree + 8) * (1.25 if fine else 1))
        part, reach = self.part, lattice_reach(self.part)
        return (
            np.ceil(max(low - extra, part.ends[0], part.known[0], part.centre - reach)),
            np.floor(min(high + extra, part.ends[1], part.known[1], part.centre + reach)),
        )

    def _atoms(self, first: float, last: float) -> Nodes:
        points = np.arange(first, last + 1)
        log_weights = self.part.log_density(points) if points.size else points
        kept = log_weights > -np.inf
        return Nodes.at(self.part, points[kept], log_weights[kept])

    def _build(self) -> None:
        """Both rules share the inside of the coarse window. Its two ends stay single atoms."""
        self.window = low, high = self._window(False)
        inner, functions = self._atoms(low + 1, high - 1), self.survey.functions
        self._inner: Bins | Nodes = inner
        if are_worth_binning(inner.offsets.size, functions, self.degree):
            self._inner = Bins(self.part, inner.offsets, inner.log_weights, functions, self.degree)

    def nodes(self, fine: bool) -> Nodes:
        (low, high), (first, last) = self.window, self._window(fine)
        inner = self._inner.nodes(fine) if isinstance(self._inner, Bins) else self._inner
        return Nodes.joined([self._atoms(first, low), inner, self._atoms(max(high, low + 1), last)])

    def widen(self, depth: float, margin: float) -> bool:
        self.depth, self.margin = max(depth, self.depth), max(margin, self.margin)
        is_wider = self._window(False) != self.window
        if is_wider:
            self._build()
        return is_wider

    def energy_outside(self) -> Floats:
        return self.survey.energy_outside(self.window)

    def energy_errors(self, vectors: Floats) -> Floats:
        (low, high), cut = self.window, np.array(self.window) != self.part.ends
        return (high - low + 1) * np.square(vectors[:, [0, -1]]) @ cut

    def refine(self, vectors: Floats, noise: Floats) -> bool:
        if not isinstance(self._inner, Bins):
            return self.widen(self.depth + DEEPER, self.margin * WIDER)
        is_cut_short = np.any(self.energy_errors(vectors) > NEGLIGIBLE_ENERGY + noise**2)
        return (
            bool(is_cut_short and self.widen(self.depth + DEEPER, self.margin * WIDER))
            or self._inner.refine()
        )
