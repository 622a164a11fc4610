"""Sums of products of k coordinates, under X = √W·G in d dimensions, for a standard Gaussian G.

At each node w of a rule for W, f(√w·G) is expanded in Hermite polynomials, as a sum of products.
Turned into spherical harmonics, it falls apart by harmonic degree l, and each part is a problem in
one variable: the polynomials are a harmonic times powers of ‖x‖² = w·‖G‖². The dimension enters
only as a parameter.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb, sqrt

import numpy as np

from harness.approximation.estimates import (
    Estimates,
    absolute_disagreement,
    through_root,
)
from harness.approximation.multivariate.energies import ProductSum, tails
from harness.approximation.multivariate.harmonics import Harmonics, half_square
from harness.approximation.multivariate.products import Factorisation, Group
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.functions import Expression
from harness.measures import Gaussian, Law
from harness.numerics.arrays import EPSILON, TINY
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Integers, OfPoints
from harness.polynomials import LineBasis
from harness.quadrature.axis import AxisRule
from harness.quadrature.gauss.composite import EDGE_SAFETY
from harness.quadrature.moments import highest_defined_degree

MAX_DEGREE = 128
MAX_COEFFICIENTS = 3 * 10**7
"""Polynomials in the k forms and q, times the degree + 1."""

_GOAL = 1e-9
_MAX_ROUNDS = 3
_NEGLIGIBLE_OUTSIDE = 1e-24
"""Of ‖f‖², beyond the window: this stops the widening, and above the next there is no value."""
_MOST_OUTSIDE = 1e-10


def count_coefficients(k: int, degree: int) -> int:
    return (degree + 1) * sum(comb(k + degree - 2 * b, k) for b in range(degree // 2 + 1))


def _hermite(degree: int) -> LineBasis:
    return LineBasis(0.0, 1.0, np.zeros(degree), np.sqrt(np.arange(1, degree + 1)))


def _expand(group: Group, deviations: Floats, degree: int, fine: bool) -> Floats:
    """The functions of loc + σ·G for each σ. Axes: function, row as in `ProductSum`, σ.

    The deviations within a factor of two share the panels of the largest, each halved.
    """
    count, loc = len(group.functions), group.law.loc
    vectors = np.zeros((count, degree + 1 + count, deviations.size))
    vectors[:, 0, deviations == 0] = [f(np.array([loc])) for f in group.functions]
    octaves = np.where(deviations > 0, np.floor(np.log2(deviations.max() / deviations)), -1)
    for octave in np.unique(octaves[octaves >= 0]):
        alike = np.flatnonzero(octaves == octave)
        largest = deviations[alike].max()
        law = Gaussian(loc=loc, scale=largest)
        axis = AxisRule(
            law, degree, splits=int(alike.size > 1), functions=group.functions, fine=fine
        )
        z, values = (
            axis.rule.y * (axis.rule.unit / largest),
            np.array([f(axis.x) for f in group.functions]),
        )
        for block in np.array_split(alike, 1 + alike.size * z.size * (degree + count) // 2**21):
            ratios = largest / deviations[block, None]
            roots = np.exp(axis.rule.log_roots + z**2 * (1 - ratios**2) / 4) * np.sqrt(ratios)
            basis = _hermite(degree)(z * ratios, roots).swapaxes(0, 1)
            left = np.where(roots[:, None] > 0, roots[:, None] * values, 0)
            coefficients = left @ basis.swapaxes(1, 2)
            left -= coefficients @ basis
            rests = np.swapaxes(np.linalg.qr(left.swapaxes(1, 2), mode="r"), 1, 2)
            vectors[..., block] = np.concatenate([coefficients, rests], axis=2).transpose(1, 2, 0)
    return vectors


def _orthonormal(first: Floats, times: OfPoints, count: int) -> Floats:
    """Lanczos's vectors, each orthogonalised twice against all the earlier ones."""
    rows = np.zeros((count, first.size))
    new = first
    for k in range(count):
        row = new.ravel()
        for _ in range(2):
            row = row - (rows[:k] @ row) @ rows[:k]
        rows[k] = row / np.linalg.norm(row)
        new = times(rows[k].reshape(first.shape))
    return rows.reshape(count, *first.shape)


def variance_rule(
    variance: Law, degree: int, fine: bool, margin: float = 1.0, splits: int = 0
) -> AxisRule:
    """For W. Coefficients are smooth in √w and not in w, and change at every scale near 0."""
    highest = highest_defined_degree(variance, degree // 2 + 4)
    return AxisRule(variance, highest, margin, splits, functions=[Expression("x**0.25")], fine=fine)


def deviation_frame(axis: AxisRule, degree: int) -> Floats:
    """Orthonormal rows that span the polynomials in √w, as a polynomial's coefficients are."""
    if axis.roots.size <= 2 * degree + 2:
        return np.eye(axis.roots.size)
    return _orthonormal(axis.roots, np.sqrt(axis.x / axis.x.max()).__mul__, degree + 1)


def radial_basis(axis: AxisRule, dimension: int, harmonic: int, size: int) -> Floats:
    """The orthonormal polynomials in ‖x‖², times a harmonic. Axes: degree, Laguerre index, w."""
    shares = axis.x / axis.x.max()
    logs = axis.rule.log_roots + (harmonic * np.log(shares) / 2 if harmonic else 0)
    first = np.eye(size, 1) * np.exp(logs - logs.max())
    square = half_square(harmonic + dimension / 2, size)
    return _orthonormal(first, lambda v: square @ v * shares, size)


@dataclass(frozen=True)
class _Fit:
    """The best polynomials, on one rule for W."""

    factorisation: Factorisation
    harmonics: Harmonics
    axis: AxisRule
    fine: bool

    @cached_property
    def deviations(self) -> Floats:
        return np.sqrt(self.axis.x)

    @cached_property
    def total(self) -> ProductSum:
        """With √weight in the coefficients."""
        degree, factorisation = self.harmonics.degree, self.factorisation
        vectors = [
            _expand(group, self.deviations, degree, self.fine) for group in factorisation.groups
        ]
        total, logs = factorisation.assembled(vectors, degree)
        sizes = np.exp(np.log(2) * logs + self.axis.rule.log_roots)
        return replace(total, coefficients=factorisation.coefficients[:, None] * sizes)

    @cached_property
    def node_energies(self) -> Floats:
        return self.total.energies()

    def _hermite_coefficients(self, indices: Integers) -> Floats:
        products = self.total.coefficients[None]
        for kind, powers in zip(self.total.kinds, indices.T, strict=True):
            products = products * self.total.tables[kind][powers]
        return products.real.sum(axis=1)

    @cached_property
    def solution(self) -> tuple[Floats, Floats, float]:
        """The residuals, the best polynomial's rotated coefficients at one σ, and that σ."""
        degree, indices, roots = self.harmonics.degree, self.harmonics.indices, self.axis.roots
        energies = np.r_[np.zeros(degree + 1), self.node_energies[-1].sum()]
        unit = self.deviations / self.deviations.max()
        frame = deviation_frame(self.axis, degree)
        values = np.zeros((len(indices), len(frame)))
        rows = np.flatnonzero(indices[:, -1] == 0)
        for block in np.array_split(rows, 1 + rows.size * self.total.coefficients.size // 2**20):
            wanted = self._hermite_coefficients(indices[block, :-1])
            values[block] = wanted @ frame.T
            energies[-1] += np.sum(np.square(wanted - values[block] @ frame))
        self.harmonics.rotate(values)
        node, at_node = int(np.argmax(roots * unit)), np.zeros((len(indices), 1))
        for harmonic, block in self.harmonics.by_degree():
            size = block.shape[1]
            basis = radial_basis(self.axis, self.harmonics.dimension, harmonic, size)
            framed = (basis @ frame.T).reshape(size, -1)
            wanted = values[block].reshape(len(block), -1)
            coefficients = wanted @ framed.T
            energies[-1] += np.sum(np.square(wanted - coefficients @ framed))
            energies[harmonic : degree + 1 : 2] += np.square(coefficients).sum(axis=0)
            at_node[block, 0] = coefficients @ basis[:, :, node] / roots[node]
        return np.sqrt(tails(energies)), at_node, float(self.deviations[node])

    def best(self, t: Floats, q: Floats) -> Floats:
        """The best polynomial, at the forms t and the others' squared length q."""
        _, coefficients, deviation = self.solution
        harmonics, coefficients = self.harmonics, coefficients.copy()
        harmonics.rotate(coefficients, back=True)
        others = max(harmonics.dimension - harmonics.k, 1)
        square = half_square(others / 2, harmonics.degree // 2 + 1)
        laguerre = LineBasis(0.0, 2 * deviation**2, np.diag(square)[:-1], np.diag(square, 1))
        values = laguerre(q)[harmonics.indices[:, -1] // 2]
        for form, powers in zip(t.T, harmonics.indices.T, strict=False):
            values *= _hermite(harmonics.degree)(form / deviation)[powers]
        return coefficients[:, 0] @ values


def solve_scale_mixture(
    factorisation: Factorisation, variance: Law, dimension: int, degree: int
) -> tuple[Outcome, Callable[[Floats, Floats], Floats]]:
    """The groups' laws are Gaussians of scale 1, about the forms' centres."""
    harmonics = Harmonics(factorisation.variables.size, dimension, degree)
    margin, splits = 1.0, 0
    for attempt in range(_MAX_ROUNDS + 1):
        coarse, fine = (
            _Fit(
                factorisation,
                harmonics,
                variance_rule(variance, degree, each, margin, splits),
                each,
            )
            for each in (False, True)
        )
        by_node = fine.node_energies.sum(axis=0)
        is_cut = not np.isfinite(variance.support_on_line().ends[1])
        norm, at_edge = sqrt(by_node.sum()), by_node[np.argsort(fine.axis.x)[-4:]].sum()
        outside = EDGE_SAFETY * at_edge if is_cut else 0.0
        if (
            not outside <= _NEGLIGIBLE_OUTSIDE * norm**2
            and np.isfinite(norm)
            and attempt < _MAX_ROUNDS - 1
        ):
            margin *= 2
            continue
        if not (outside < _MOST_OUTSIDE * norm**2 and np.isfinite(norm)):
            raise OutOfReachError("f²·μ does not decay in the tails; f may be outside L²(μ)")
        values, others = fine.solution[0], coarse.solution[0]
        apart = np.linalg.norm(np.abs(fine.total.coefficients).sum(axis=0))
        floor = EPSILON * apart * (8 + degree) + TINY
        errors = absolute_disagreement(values, others, floor)
        if np.all(errors <= _GOAL * values + 10 * floor) or not fine.axis.panel_meshes:
            break
        splits += 1
    errors += floor + through_root(outside, values)
    estimates = Estimates.of_absolute(values, errors, "spherical harmonics", 0)
    return Outcome(estimates, LOOSE_TOLERANCE, "double precision cannot resolve it"), fine.best
