"""One coordinate of a quadrature in several dimensions."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh_tridiagonal

from harness.measures import Measure
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats
from harness.polynomials import LineBasis, ProductBasis
from harness.polynomials.recurrence import project_stably
from harness.quadrature.mesh import Mesh
from harness.quadrature.panels import PanelMesh


class Axis:
    """A measure on the line: its orthonormal polynomials, its panels and its atoms."""

    def __init__(self, measure: Measure, degree: int, margin: float = 1.0, splits: int = 0) -> None:
        mesh = Mesh(measure, (), degree, fold=False)
        if (mesh.degree < degree and not mesh.is_exact) or mesh.weight_error[-1] > 1e-9:
            raise OutOfReachError("the measure's tail runs on beyond where it can be followed")
        for part in mesh.meshes:
            part.widen(0, margin)
            if isinstance(part, PanelMesh):
                for _ in range(splits):
                    part.panels = part.split(part.panels)
        self.degree, self.rule = mesh.degree, mesh.rule(True)
        rule = self.rule
        fit = project_stably(rule.y, rule.log_roots, np.empty((0, 1, rule.size)), self.degree)
        self.basis = LineBasis(rule.shift, rule.unit, fit.alphas, fit.betas)
        self.is_stable = not fit.reorthogonalised
        """Whether the recurrence can be run in doubles, as it cannot at isolated atoms."""
        self.x, self.roots = rule.x[0], np.exp(rule.log_roots)
        self.vectors = self.basis(self.x, self.roots) if fit.basis is None else fit.basis
        """√w·p_k at the nodes of the fine rule."""

        self.panel_meshes: list[tuple[PanelMesh, float]] = []
        """Each with the logarithm that normalises its weights."""
        on_atoms, special = [], []
        for part, nodes in zip(mesh.meshes, rule.parts, strict=True):
            on_atoms.append(np.full(nodes.offsets.size, not isinstance(part, PanelMesh)))
            if isinstance(part, PanelMesh):
                heaviest = np.argmax(nodes.log_weights)
                correction = nodes.log_weights[heaviest] - part.nodes(True).log_weights[heaviest]
                self.panel_meshes.append((part, correction))
                special.append(nodes.loc + nodes.scale * np.unique(nodes.origins))
            else:
                special.append(nodes.x()[np.argsort(-nodes.log_weights)[:4]])
        self.atoms = np.flatnonzero(np.concatenate(on_atoms))
        self.special_points = np.unique(np.concatenate(special))[:8]
        """Where the measure is not smooth, so that an integral along it may not be either."""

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


def axes_of(laws: Sequence[Measure], degree: int, splits: int = 0) -> list[Axis]:
    """One axis for each law. Coordinates that share a law's object share its axis."""
    distinct = {id(law): law for law in laws}
    built = {key: Axis(law, degree, splits=splits) for key, law in distinct.items()}
    return [built[id(law)] for law in laws]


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
