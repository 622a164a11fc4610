"""The structured solver: Douglas–Rachford splitting on max ⟨M,Y⟩ over Y = P(Y), Y ⪰ 0, tr Y = 1."""

import numpy as np

from harness.parameters import Floats
from harness.sos.bracket import Bracket, top_eigenpairs


def _onto_simplex(values: Floats) -> Floats:
    levels = (np.cumsum(values[::-1]) - 1) / np.arange(1, len(values) + 1)
    return np.maximum(values - levels.max(), 0)


def solve(bracket: Bracket, max_iterations: int) -> None:
    basis = bracket.basis
    cost = bracket.matrix - bracket.mean * basis.sphere
    unit = 2 * np.linalg.norm(cost, 2)
    cost /= unit
    state = basis.sphere / np.trace(basis.sphere) + cost
    for iteration in range(1, max_iterations + 1):
        values, vectors = top_eigenpairs(state, basis.size)
        dual = (vectors * _onto_simplex(values)) @ vectors.T
        if iteration % 10 == 0:
            bracket.offer_gram(bracket.mean * np.eye(basis.size) + unit * (state - dual))
            bracket.offer_vectors(vectors[:, -2:])
            bracket.offer_dual(dual)
            if bracket.closed:
                return
        state += basis.project(2 * dual - state) + cost - dual
