"""The structured solver: Douglas–Rachford splitting on max ⟨M,Y⟩ over Y = P(Y), Y ⪰ 0, tr Y = 1.

Its state is V = Y + S. Here Y is the projection of V onto the semidefinite matrices of trace 1, and
the slack S tends to a multiple of the best Gram matrix, up to a multiple of I.
"""

import numpy as np

from harness.sos.dense.anderson import Anderson
from harness.sos.dense.bracket import Bracket
from harness.sos.dense.eigen import Spectraplex

# Chosen by experiment, on samples and products of degrees 4 to 60.
_PENALTY = 4.0
_PROJECTION_ACCURACY = 0.3
_TRY_EVERY = 5
_BOUND_EVERY = 20


def solve(bracket: Bracket, max_iterations: int) -> None:
    """Narrow a new bracket until it closes."""
    basis, mean = bracket.basis, bracket.mean
    # A form that is constant on the sphere only shifts the answer, so take the mean out.
    unit = _PENALTY * (bracket.upper - mean)
    cost = basis.form(bracket.matrix - mean * basis.sphere) / unit
    state = basis.sphere / np.trace(basis.sphere) + basis.matrix(cost)
    spectraplex, anderson = Spectraplex(basis.size), Anderson(state.size)
    dual, slack, length = np.empty_like(state), np.empty_like(state), 1.0
    for iteration in range(1, max_iterations + 1):
        root = spectraplex.root(state, _PROJECTION_ACCURACY * length)
        np.matmul(root, root.T.copy(), out=dual)  # the copy avoids a slower, symmetric routine
        np.subtract(state, dual, out=slack)
        last = iteration == max_iterations
        if last or iteration % _TRY_EVERY == 0:
            gram = unit * slack
            gram[np.diag_indices_from(gram)] += mean
            bracket.offer_vectors(root[:, -3:])
            bracket.try_to_close(gram)
            if not bracket.closed and (last or iteration % _BOUND_EVERY == 0):
                bracket.offer_gram(gram)
                bracket.offer_dual(dual)
            if bracket.closed:
                return
        step = basis.matrix(basis.form(np.subtract(dual, slack, out=slack)) + cost)
        step -= dual
        length = float(np.linalg.norm(step))
        anderson.advance(state, step, length)
