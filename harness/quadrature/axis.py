"""One coordinate of a quadrature in several dimensions."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import eigh_tridiagonal

from harness.functions import Function
from harness.measures import Measure
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats
from harness.polynomials import LineBasis, ProductBasis
from harness.polynomials.recurrence import project_stably
from harness.quadrature.gauss.atoms import AtomMesh
from harness.quadrature.gauss.composite import COARSE, FINE, PanelMesh
from harness.quadrature.gauss.mesh import GaussMesh, PartMesh
from harness.quadrature.gauss.rule import Nodes
from harness.quadrature.mesh.panels import Panels

_PANEL_ANGLE = 40.0
"""On a panel, a wave of this many radians is a polynomial of degree 50, to rounding. That leaves
the rules of 40 and 48 nodes 30 degrees for the density and the polynomials."""
_MAX_PANELS = 2**13
_WORST_WEIGHT_ERROR = 1e-9
_LOST_MASS = 1e-9
"""Of the last polynomial's square. Under the Gaussian more is lost from degree 700 on."""
_SHORT = 1e14
"""A decimal is short if its digits, as a whole number, are under this."""


class AxisRule:
    """A measure on the line: its orthonormal polynomials, its panels and its atoms.

    The rule also follows the `functions`, and waves up to a `frequency`. Each of the `splits`
    halves every panel.
    """

    def __init__(
        self,
        measure: Measure,
        degree: int,
        margin: float = 1.0,
        splits: int = 0,
        *,
        frequency: float = 0.0,
        functions: Sequence[Function] = (),
        fine: bool = True,
    ) -> None:
        mesh = GaussMesh(measure, functions, degree, fold=False)
        if (mesh.degree < degree and not mesh.is_exact) or mesh.weight_error[
            -1
        ] > _WORST_WEIGHT_ERROR:
            raise OutOfReachError("the measure's tail runs on beyond where it can be followed")
        if functions and mesh.exhausted:
            raise OutOfReachError("f varies too fast for the limit on nodes")
        for index, part in enumerate(mesh.meshes):
            part.widen(0, margin)
            if isinstance(part, PanelMesh):
                for _ in range(splits):
                    part.panels = part.split(part.panels)
                _follow_waves(part, frequency)
            elif isinstance(part, AtomMesh):  # Bins would be right only for what the mesh has seen.
                mesh.meshes[index] = AtomMesh(part.part, functions, part.part.points.size)
        self.degree, self.rule, self._is_fine = mesh.degree, mesh.rule(fine), fine
        rule = self.rule
        fit = project_stably(rule.y, rule.log_roots, np.empty((0, 1, rule.size)), self.degree)
        self.basis = LineBasis(rule.shift, rule.unit, fit.alphas, fit.betas)
        self.is_stable = not fit.reorthogonalised
        """Whether the recurrence can be run in doubles, as it cannot at isolated atoms."""
        self.x, self.roots = (
            np.concatenate(list(map(_positions, mesh.meshes, rule.parts))),
            np.exp(rule.log_roots),
        )
        self.vectors = self.basis(self.x, self.roots) if fit.basis is None else fit.basis
        """√w·p_k at the nodes of the rule."""
        if np.square(self.vectors[-1]).sum() < 1 - _LOST_MASS:
            raise OutOfReachError(f"degree {self.degree} lives where μ's weights underflow")

        self.panel_meshes: list[tuple[PanelMesh, float]] = []
        """Each with the logarithm that normalises its weights."""
        on_atoms, special = [], []
        for part, nodes in zip(mesh.meshes, rule.parts, strict=True):
            on_atoms.append(np.full(nodes.offsets.size, not isinstance(part, PanelMesh)))
            if isinstance(part, PanelMesh):
                heaviest = np.argmax(nodes.log_weights)
                correction = nodes.log_weights[heaviest] - part.nodes(fine).log_weights[heaviest]
                self.panel_meshes.append((part, correction))
                special.append(np.unique(nodes.bases))
            else:
                special.append(nodes.x[np.argsort(-nodes.log_weights)[:4]])
        self.atoms = np.flatnonzero(np.concatenate(on_atoms))
        self.ends = (
            min(each.part.loc + each.part.scale * each.part.ends[0] for each in mesh.meshes),
            max(each.part.loc + each.part.scale * each.part.ends[1] for each in mesh.meshes),
        )
        self.special_points = np.unique(np.concatenate(special))[:8]
        """Where the measure is not smooth, so that an integral along it may not be either."""

    @cached_property
    def cells(self) -> tuple[Floats, Floats]:
        """The two ends of the stretch that each node stands for. At an atom they are the atom."""
        lows, highs = self.x.copy(), self.x.copy()
        in_panels, start = np.delete(np.arange(self.x.size), self.atoms), 0
        for mesh, _ in self.panel_meshes:
            order = FINE if self._is_fine else COARSE
            nodes = in_panels[start : start + order * mesh.panels.size].reshape(-1, order)
            start += nodes.size
            first, last = (mesh.panels.x(t[:, None]) for t in (mesh.panels.near, mesh.panels.far))
            x = self.x[nodes]
            edges = np.sort(np.hstack([first, (x[:, 1:] + x[:, :-1]) / 2, last]), axis=1)
            places = np.take_along_axis(nodes, np.argsort(x, axis=1), axis=1)
            lows[places], highs[places] = edges[:, :-1], edges[:, 1:]
        return lows, highs

    def density(self, x: Floats) -> Floats:
        """That of the parts which have one."""
        total = np.zeros(x.shape)
        for mesh, correction in self.panel_meshes:
            part = mesh.part
            z = (x - part.loc) / part.scale
            inside = (part.ends[0] < z) & (z < part.ends[1])
            total[inside] += np.exp(part.log_density(z[inside]) + correction) / part.scale
        return total

    def small_rule(self) -> tuple[Floats, Floats]:
        """degree + 1 nodes that integrate degree 2·degree exactly, and √w·p_k at them.

        That holds for any last diagonal entry of the Jacobi matrix, so it needs no higher moment.
        """
        alphas, betas = self.basis.alphas, self.basis.betas
        y, vectors = eigh_tridiagonal(np.r_[alphas, alphas[-1:] if self.degree else 0.0], betas)
        if self.is_stable:
            vectors = LineBasis(0.0, 1.0, alphas, betas)(y)
        vectors = vectors * np.sign(vectors[0]) / np.linalg.norm(vectors, axis=0)
        return self.rule.shift + self.rule.unit * y, vectors


def _positions(mesh: PartMesh, nodes: Nodes) -> Floats:
    if isinstance(mesh, PanelMesh):
        return nodes.x
    return placed_atoms(nodes.loc, nodes.scale, nodes.measured_from(nodes.loc))


def placed_atoms(loc: float, scale: float, z: Floats) -> Floats:
    """loc + scale·z, and if all are short decimals, the doubles nearest to the exact result.

    Three times 0.1 is then 0.3, and lies on a jump at 0.3.
    """

    def places(values: Any) -> int:
        return next((k for k in range(16) if np.all(np.round(values, k) == values)), 16)

    x = loc + scale * z
    if (loc, scale) == (0, 1):
        return x
    digits = max(places(loc), places(scale) + places(z))
    return np.round(x, digits) if (abs(loc) + np.abs(x).max()) * 10.0**digits < _SHORT else x


def _follow_waves(mesh: PanelMesh, frequency: float) -> None:
    while frequency:
        panels = mesh.panels
        # Where nodes are spread geometrically, they lie furthest apart at the far end.
        spread = panels.far * np.log(panels.far / panels.near)
        angles = np.where(panels.is_spread, spread, panels.length) * mesh.part.scale * frequency
        if angles.sum() > _MAX_PANELS * _PANEL_ANGLE:
            raise OutOfReachError("the measure's tails are too long for waves this short")
        is_wide = angles > _PANEL_ANGLE
        if not is_wide.any():
            return
        mesh.panels = Panels.join(panels.take(~is_wide), mesh.split(panels.take(is_wide)))


def axes_of(
    laws: Sequence[Measure], degrees: int | Sequence[int], *, margin: float = 1.0, splits: int = 0
) -> list[AxisRule]:
    """One axis for each law. Coordinates that share a law's object and a degree share an axis."""
    pairs = list(zip(laws, np.broadcast_to(degrees, len(laws)).tolist(), strict=True))
    distinct = {(id(law), degree): law for law, degree in pairs}
    built = {key: AxisRule(law, key[1], margin, splits) for key, law in distinct.items()}
    return [built[id(law), degree] for law, degree in pairs]


def product_basis(laws: Sequence[Measure], degree: int) -> ProductBasis:
    """The orthonormal polynomials of independent coordinates, up to a total degree.

    >>> from harness.measures import Gaussian, Rademacher
    >>> product_basis([Gaussian(), Rademacher()], 2).degrees.tolist()
    [0, 1, 1, 2, 2]
    """
    with np.errstate(all="ignore"):
        axes = axes_of(laws, degree)
    if not all(axis.is_stable for axis in axes):
        raise OutOfReachError(f"a coordinate's atoms make the basis of degree {degree} unstable")
    return ProductBasis.of(range(len(axes)), [axis.basis for axis in axes], degree)
