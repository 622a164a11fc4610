"""Two different rules for a whole measure on the line, which can be refined together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.functions import Function
from harness.measures import Measure, as_law, law_along
from harness.measures.parts import Atoms, DensityPart, Part
from harness.numerics.arrays import log_sum
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats
from harness.quadrature.gauss.atoms import AtomMesh, LatticeMesh
from harness.quadrature.gauss.composite import PanelMesh
from harness.quadrature.gauss.rule import Nodes, Rule
from harness.quadrature.mesh.window import DOUBLE_DEPTH, Survey, check_mass

MAX_NODES = 2**20
MAX_NODE_STEPS = 2**32
"""Nodes times degree: about ten seconds of the recurrence."""

_WORST_TRUNCATION = 1e-3
"""A degree is left out if more than this share of p²·μ lies where μ cannot be followed."""
_WORST_MOMENT_ERROR = 1e-10
_LEAST_NODES_PER_PART = 2**15
_COARSE_UNIT = 0.9
"""The coarse rule has another unit, so that even on the same atoms it rounds differently."""
_UNUSUAL_MASS = 1e-6

PartMesh = PanelMesh | LatticeMesh | AtomMesh


class GaussMesh:
    """Rules for one coordinate of X that integrate (f - p)², for each f and any p up to a degree.

    `degree` is the highest that can be had: finitely many atoms, or a tail that runs past the
    range of doubles, may keep it below the degree asked for.
    """

    def __init__(
        self,
        measure: Measure,
        functions: Sequence[Function],
        degree: int,
        fold: bool = True,
        max_nodes: int = MAX_NODES,
    ) -> None:
        self.functions = functions
        self.components = as_law(measure).components()
        parts = [part for component in self.components for part in component.parts]
        first = parts[0]
        self.folded = (
            fold and len(parts) == 1 and isinstance(first, DensityPart) and first.symmetric
        )
        surveys = {
            part: Survey(part, functions, self.folded)
            for part in parts
            if isinstance(part, DensityPart)
        }
        if not surveys:
            degree = min(degree, count_atoms(parts) - 1)
        elif len(parts) == 1 and isinstance(first, DensityPart) and first.on_integers:
            degree = int(min(degree, first.ends[1] - first.ends[0]))
        truncation = sum(
            (each.truncation(degree) for each in surveys.values()), np.zeros(degree + 1)
        )
        self.degree = int(np.count_nonzero(truncation < _WORST_TRUNCATION)) - 1
        if self.degree < 0:
            raise OutOfReachError("the measure's tail runs on beyond where it can be followed")
        self.weight_error = truncation[: self.degree + 1] + max(
            (part.weight_error for part in surveys), default=0.0
        )
        """By degree: a relative error of the weights that both rules share."""
        max_nodes = min(max_nodes, MAX_NODE_STEPS // (self.degree + 1))
        self.meshes = [
            self._mesh(part, surveys, max(max_nodes // len(parts), _LEAST_NODES_PER_PART))
            for part in parts
        ]
        self.weight_error += sum(m.weight_error for m in self.meshes if isinstance(m, PanelMesh))
        self.shift, self.unit = _frame(first)
        self._sizes: list[int] = []

    def _mesh(self, part: Part, surveys: dict[DensityPart, Survey], max_nodes: int) -> PartMesh:
        if isinstance(part, Atoms):
            return AtomMesh(part, self.functions, self.degree)
        if part.on_integers:
            return LatticeMesh(surveys[part], self.degree, DOUBLE_DEPTH)
        return PanelMesh(surveys[part], self.degree, DOUBLE_DEPTH, max_nodes)

    @property
    def is_exact(self) -> bool:
        return all(mesh.is_exact for mesh in self.meshes)

    @property
    def has_atoms(self) -> bool:
        return not all(isinstance(mesh, PanelMesh) for mesh in self.meshes)

    @property
    def exhausted(self) -> bool:
        """Whether the limit on nodes has stopped a refinement."""
        return any(mesh.exhausted for mesh in self.meshes)

    def rule(self, fine: bool) -> Rule:
        meshes = iter(self.meshes)
        parts: list[Nodes] = []
        for component in self.components:
            groups = [next(meshes).nodes(fine) for _ in component.parts]
            log_mass = log_sum(np.concatenate([nodes.log_weights for nodes in groups]))
            if component.normalised and fine:
                check_mass(log_mass, self.weight_error[0])
            correction = np.log(component.share) - log_mass
            parts += [
                replace(nodes, log_weights=nodes.log_weights + correction) for nodes in groups
            ]
        if not fine:
            self._sizes = [nodes.offsets.size for nodes in parts]
        return Rule(parts, self.folded, self.shift, self.unit * (1 if fine else _COARSE_UNIT))

    def _by_part(self, vectors: Floats) -> list[tuple[PartMesh, Floats]]:
        if len(self.meshes) == 1:
            return [(self.meshes[0], vectors)]
        pieces = np.split(vectors, np.cumsum(self._sizes)[:-1], axis=1)
        return list(zip(self.meshes, pieces, strict=True))

    def energy_errors(self, vectors: Floats) -> Floats:
        """For each vector on the last coarse rule, an estimate of the error of its squared norm."""
        return np.sum(
            [mesh.energy_errors(values) for mesh, values in self._by_part(vectors)], axis=0
        )

    @property
    def has_short_panel_at_edge(self) -> bool:
        """Whether `edge_errors` can exceed the least error that is ever stated."""
        return any(m.has_short_panel_at_edge for m in self.meshes if isinstance(m, PanelMesh))

    def edge_errors(self, vectors: Floats) -> Floats:
        """The part of `energy_errors` that no number of bits removes."""
        parts = self._by_part(vectors)
        return sum(
            (mesh.edge_errors(values) for mesh, values in parts if isinstance(mesh, PanelMesh)),
            np.zeros(len(vectors)),
        )

    def refine(self, vectors: Floats, noise: Floats) -> bool:
        """Refine where the vectors show more than their noise; False if nothing changed."""
        changes = [mesh.refine(values, noise) for mesh, values in self._by_part(vectors)]
        return any(changes)

    def cover(self, depth: float) -> bool:
        """Follow f²·μ until it has fallen by `depth` in logarithms; False if it already has."""
        changes = [mesh.widen(depth, 1.0) for mesh in self.meshes]
        return any(changes)

    def follow_poles(self) -> bool:
        """Grade an unfolded mesh toward f's poles, for balls alone; False if there are none."""
        changes = [mesh.follow_poles() for mesh in self.meshes if isinstance(mesh, PanelMesh)]
        return any(changes)

    def usual_interval(self) -> tuple[float, float]:
        """The support where it ends, and otherwise round limits for all but 1e-6 of the mass."""
        rule = self.rule(True)
        order = np.argsort(rule.x, axis=None)
        mass = np.cumsum(np.tile(np.exp(2 * rule.log_roots), len(rule.x))[order])
        levels = np.array([_UNUSUAL_MASS / 2, 1 - _UNUSUAL_MASS / 2])
        bulk = rule.x.ravel()[order][np.searchsorted(mass, mass[-1] * levels)]
        digits = 1 - int(np.floor(np.log10(np.ptp(bulk) or 1.0)))
        ends = [m.part.loc + m.part.scale * end for m in self.meshes for end in m.part.ends]
        low, high = np.where(
            np.isfinite([min(ends), max(ends)]), [min(ends), max(ends)], bulk.round(digits)
        )
        return (float(low), float(high)) if low < high else (float(low) - 1, float(high) + 1)

    def energy_outside(self) -> Floats:
        """For each function, the log of the share of ‖f‖² that the rules leave out."""
        return np.max([mesh.energy_outside() for mesh in self.meshes], axis=0)


def count_atoms(parts: Sequence[Part]) -> int:
    atoms = [part for part in parts if isinstance(part, Atoms)]
    if len(atoms) == 1:
        return atoms[0].points.size
    return np.unique(np.concatenate([each.loc + each.scale * each.points for each in atoms])).size


def _frame(part: Part) -> tuple[float, float]:
    """The shift and unit of the polynomials' variable."""
    if isinstance(part, DensityPart):
        centre, width = part.centre, part.width
    else:
        centre, width = part.points[part.points.size // 2], np.ptp(part.points) or 1.0
    return float(part.loc + part.scale * centre), float(part.scale * width)


def discretise(measure: Measure, degree: int, fine: bool = True) -> tuple[Floats, Floats]:
    """Points and log-weights that integrate polynomials of degree 2·degree, for X₁.

    `fine=False` gives a second, different rule, so that the two show their error.
    """
    if not measure.is_product:
        first = law_along(measure, np.eye(1, measure.dimension)[0])
        measure = first[0] if first else measure
    if 2 * degree >= measure.moment_limit:
        raise UndefinedError(f"the moment of order {2 * degree} is infinite")
    with np.errstate(all="ignore"):
        mesh = GaussMesh(measure, (), degree, fold=False)
        if (mesh.degree < degree and not mesh.is_exact) or mesh.weight_error[
            -1
        ] > _WORST_MOMENT_ERROR:
            raise OutOfReachError(f"the moment of order {2 * degree} lies too far out in the tail")
        rule = mesh.rule(fine)
    return rule.x[0], 2 * rule.log_roots
