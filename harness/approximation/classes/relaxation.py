"""The largest gᵀKg over signs g, between a rounded solution and the Sum-of-Squares bound.

The relaxation of degree 2 puts a unit vector v_i in the place of each sign, and maximises
Σ K_ij·⟨v_i,v_j⟩. Setting each v_i to the direction of (KV)_i never lowers that. The lengths w_i of
those rows then give the dual: gᵀKg ≤ Σw·λ_max(W^-½·K·W^-½), which holds for any w > 0, so that an
iteration that stops early costs tightness alone.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import linalg

from harness.numerics.arrays import TINY
from harness.parameters import Floats

RANK = 8
_MOMENTUM = 0.9
_STEPS = 40
"""Between two looks at the dual."""
_MAX_LOOKS = 6
_GAP = 4e-3
"""Between the primal and the dual, in squares, at which the iteration stops."""
_LEAST_WEIGHT = 2e-4
"""Of the mean weight. A cell that hardly matters cannot then spoil the eigenvalue."""
_STIR = 0.05
"""What is added to a start, which may lie in a subspace that the iteration never leaves."""
_TRIALS = 8
_FADING_STEPS = 24
_SIGN_STEPS = 20
_SHORTEST = 1e-150
"""The square of a shorter row underflows."""
_CONVERGED = 1 + 4e-4
"""At the optimum the scaled K has the largest eigenvalue 1."""
_LOSS_PER_TURN = 1 / 12


class Form(Protocol):
    """A positive semidefinite K, on the cells of a grid."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def times(self, vectors: Floats) -> Floats:
        """K·vectors, with a row for each cell."""

    def largest_eigenvalue(self, scales: Floats) -> float:
        """Of diag(scales)·K·diag(scales), or a little more."""


@dataclass(frozen=True)
class Dense:
    matrix: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape[:1]

    def times(self, vectors: Floats) -> Floats:
        return self.matrix @ vectors

    def largest_eigenvalue(self, scales: Floats) -> float:
        scaled, last = self.matrix * scales * scales[:, None], scales.size - 1
        # Cholesky's factor takes a fifth of the time, and exists only above the eigenvalue.
        if not linalg.lapack.dpotrf(_CONVERGED * np.eye(scales.size) - scaled)[1]:
            return _CONVERGED
        return float(linalg.eigvalsh(scaled, subset_by_index=[last, last])[0])


@dataclass(frozen=True)
class Relaxed:
    form: Form
    vectors: Floats
    weights: Floats
    ceiling: float
    """No signs on these cells give more."""

    def losses(self) -> list[Floats]:
        """For each axis and each edge across it, what g could gain by changing inside a cell.

        That is second order in the turn of the vectors from one cell to the next. The constant is
        4/3 of the most that a change of sign gains, and 4 times what a steady turn does.
        """
        shape = self.form.shape
        vectors, weights = self.vectors.reshape(*shape, -1), self.weights.reshape(shape)
        losses = []
        for axis in range(len(shape)):
            v, w = np.moveaxis(vectors, axis, 0), np.moveaxis(weights, axis, 0)
            turns = np.square(np.diff(v, axis=0)).sum(axis=-1)
            gains = 2 * _LOSS_PER_TURN * turns * (w[1:] + w[:-1])
            losses.append(gains.reshape(len(gains), -1).sum(axis=1))
        return losses

    def signs(self, rng: np.random.Generator) -> Floats:
        """The best of some roundings. Each lets all but one direction fade as it iterates."""
        size = len(self.vectors)
        planes = np.linalg.qr(rng.standard_normal((_TRIALS, self.vectors.shape[1], 2)))[0]
        pairs = (self.vectors @ planes).transpose(1, 0, 2)
        for fading in np.linspace(1, 0.6, _FADING_STEPS):
            pairs = _unit_rows(self.form.times(pairs.reshape(size, -1)).reshape(pairs.shape))
            pairs[..., 1] *= fading
        signs = np.copysign(1.0, pairs[..., 0])
        for _ in range(_SIGN_STEPS):
            images = self.form.times(signs)
            signs, before = np.copysign(1.0, images), signs
            if np.array_equal(signs, before):
                break
        return signs[:, np.argmax(np.abs(images).sum(axis=0))]


def relax(form: Form, start: Floats, rng: np.random.Generator, looks: int = _MAX_LOOKS) -> Relaxed:
    """From the vectors of a like problem, or from zeros."""
    vectors = before = _unit_rows(start + _STIR * rng.standard_normal(start.shape))
    for _ in range(looks):
        for _ in range(_STEPS):
            ahead = vectors + _MOMENTUM * (vectors - before)
            vectors, before = _unit_rows(form.times(ahead)), vectors
        images = form.times(vectors)
        weights = np.linalg.norm(images, axis=1)
        padded = weights + _LEAST_WEIGHT * weights.mean() + TINY
        ceiling = padded.sum() * form.largest_eigenvalue(padded**-0.5)
        if ceiling <= (1 + _GAP) * np.vdot(vectors, images):
            break
    return Relaxed(form, vectors, weights, ceiling)


def _unit_rows(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return vectors / np.maximum(lengths[..., None], _SHORTEST)
