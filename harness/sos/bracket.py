"""What is known so far of the least B. Solvers propose; only what is repaired here counts."""

import numpy as np
from scipy import linalg

from harness.parameters import Floats
from harness.sos.basis import Basis
from harness.sos.witness import climb, nearest_directions


def top_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues in rising order, and their vectors."""
    size = len(matrix)
    values, vectors = np.linalg.eigh(matrix)
    return values[-min(count, size) :], vectors[:, -min(count, size) :]


class Bracket:
    """lower ≤ max f ≤ the least B ≤ upper, for f = z'·matrix·z, and also dual ≤ the least B.

    `gram` is a Gram matrix of f with no eigenvalue above `upper`, and f(`witness`) = `lower`.
    """

    def __init__(self, basis: Basis, matrix: Floats, tolerance: float) -> None:
        self.basis, self.matrix = basis, matrix
        self.tolerance = tolerance
        self.threshold: float | None = None
        self.gram, self.upper = matrix, np.inf
        self.witness, self.lower = np.eye(basis.dimension, 1)[:, 0], 0.0
        self.dual = 0.0
        self.mean = float(np.vdot(matrix, basis.sphere) / np.trace(basis.sphere))
        """The average of f over the sphere."""
        self.offer_starts(np.random.default_rng(0).standard_normal((basis.dimension, 16)))
        self.offer_gram(self.mean * np.eye(basis.size))

    @property
    def floor(self) -> float:
        return max(self.lower, self.dual)

    @property
    def closed(self) -> bool:
        """Whether the bounds have met, or lie on one side of the threshold."""
        if self.threshold is not None and not self.floor <= self.threshold < self.upper:
            return True
        return self.upper * (1 - self.tolerance) <= self.floor

    def offer_gram(self, gram: Floats) -> None:
        """Any symmetric matrix: it is first moved to the nearest Gram matrix of f."""
        gram = gram - self.basis.project(gram) + self.matrix
        top = float(np.linalg.eigvalsh(gram)[-1])
        if top < self.upper:
            self.gram, self.upper = gram, top

    def offer_starts(self, starts: Floats) -> None:
        value, direction = climb(self.basis, self.matrix, starts)
        if value > self.lower:
            self.witness, self.lower = direction, value

    def offer_vectors(self, vectors: Floats) -> None:
        """Columns that may be near z(u), or a sum of a few z(u), for the best directions u."""
        self.offer_starts(np.hstack([nearest_directions(self.basis, y, 2) for y in vectors.T]))

    def offer_dual(self, dual: Floats) -> None:
        """Any symmetric Y. If Y = P(Y) is semidefinite with trace 1, then ⟨M,Y⟩ ≤ the least B."""
        dual, sphere = self.basis.project(dual), self.basis.sphere
        lowest = linalg.eigh(dual, sphere, eigvals_only=True, subset_by_index=(0, 0))[0]
        dual -= min(lowest, 0.0) * sphere
        if (trace := np.trace(dual)) > 0:
            self.dual = max(self.dual, float(np.vdot(self.matrix, dual) / trace))
