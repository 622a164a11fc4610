"""What is known so far of the least B. Solvers propose; only what is repaired here counts."""

import numpy as np
from scipy import linalg

from harness.parameters import Floats
from harness.sos.basis import MonomialBasis
from harness.sos.dense.eigen import top_eigenpairs
from harness.sos.dense.witness import climb, nearest_directions

_RANDOM_STARTS = 16
_ROUNDING = 1e-14


class Bracket:
    """lower ≤ max f ≤ the least B ≤ upper, for f = z'·matrix·z, and also dual ≤ the least B.

    `gram` is a Gram matrix of f with no eigenvalue above `upper`, and f(`witness`) = `lower`.
    """

    def __init__(
        self, basis: MonomialBasis, matrix: Floats, tolerance: float, threshold: float | None = None
    ) -> None:
        self.basis, self.matrix = basis, matrix
        self.tolerance, self.threshold = tolerance, threshold
        self.gram, self.upper = matrix, np.inf
        self.witness, self.lower = np.eye(basis.dimension, 1)[:, 0], 0.0
        self.dual = 0.0
        self.mean = float(np.vdot(matrix, basis.sphere) / np.trace(basis.sphere))
        """The average of f over the sphere."""
        self._form = basis.form(matrix)
        self._rng = np.random.default_rng(0)
        self.offer_gram(self.mean * np.eye(basis.size))
        if basis.degree == 2:
            self._climb(top_eigenpairs(matrix, 1)[1])
        else:
            self.search()

    @property
    def floor(self) -> float:
        return max(self.lower, self.dual)

    @property
    def closed(self) -> bool:
        """Whether the bounds have met, or lie on one side of the threshold."""
        if self.threshold is not None and not self.floor <= self.threshold < self.upper:
            return True
        return self.upper * (1 - self.tolerance) <= self.floor

    def search(self) -> None:
        """Look for a better witness from new random directions."""
        self._climb(self._rng.standard_normal((self.basis.dimension, _RANDOM_STARTS)))

    def offer_vectors(self, vectors: Floats) -> None:
        """Columns that may be near z(u), or a sum of a few z(u), for the best directions u."""
        self._climb(np.hstack([nearest_directions(self.basis, y, 2) for y in vectors.T]))

    def offer_gram(self, gram: Floats) -> None:
        """Any square matrix: it is first moved to the nearest Gram matrix of f."""
        self._keep(self._repaired(gram))

    def try_to_close(self, gram: Floats) -> None:
        """A cheaper offer, which bets that the witness is the best and that B equals `lower`.

        Then z = z(witness) is an eigenvector of every optimal Gram matrix. Making it one removes
        the slowest part of a solver's error: the matrix is optimal as soon as its other eigenvalues
        are below `lower`, on samples after about a quarter of the iterations.
        """
        gram, z = self._repaired(gram), self.basis.z(self.witness[:, None])[:, 0]
        # (I - P)(rz' + zr') leaves the form alone and maps z to 2r/3 at degree 4, so that one step
        # is exact. At other degrees the factor lies in (1/2, 1), and a step halves the error.
        for _ in range(1 if self.basis.degree == 4 else 3):
            r = 1.5 * (gram @ z - self.lower * z)
            change = np.column_stack([r, z]) @ np.array([z, r])
            gram -= change
            gram += self.basis.project(change)
        room = -gram
        room[np.diag_indices_from(room)] += max(
            self.floor / (1 - self.tolerance), self.threshold or 0
        )
        _, is_indefinite = linalg.lapack.dpotrf(room.T, overwrite_a=True, clean=False)
        if not is_indefinite:
            self._keep(gram)

    def offer_dual(self, dual: Floats) -> None:
        """Any symmetric Y. If Y = P(Y) is semidefinite with trace 1, then ⟨M,Y⟩ ≤ the least B."""
        dual, sphere = self.basis.project(dual), self.basis.sphere
        if np.vdot(self.matrix, dual) <= self.floor * np.trace(dual):
            return
        dual += _repair_weight(dual, sphere) * sphere
        trace = np.trace(dual)
        if trace > 0:
            self.dual = max(self.dual, float(np.vdot(self.matrix, dual) / trace))

    def _repaired(self, gram: Floats) -> Floats:
        gram = gram + gram.T
        gram /= 2
        gram += self.basis.matrix(self._form - self.basis.form(gram))
        return gram

    def _keep(self, gram: Floats) -> None:
        top = float(np.linalg.eigvalsh(gram)[-1])
        if top < self.upper:
            self.gram, self.upper = gram, top

    def _climb(self, starts: Floats) -> None:
        value, direction = climb(self.basis, self.matrix, starts)
        if value > self.lower:
            self.witness, self.lower = direction, value


def _repair_weight(dual: Floats, sphere: Floats) -> float:
    """The least t ≥ 0, or a little more, for which dual + t·sphere is semidefinite to rounding."""
    # At high degrees P(I) is singular to rounding as well.
    rounding = _ROUNDING * np.trace(sphere) * np.eye(len(sphere))
    return max(-linalg.eigh(dual, sphere + rounding, eigvals_only=True, driver="gv")[0], 0.0)
