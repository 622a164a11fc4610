"""The definition, as a cvxpy model: the least B with B·‖u‖^m - f(u) = z(u)'·Q·z(u) and Q ⪰ 0."""

import warnings
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from harness.parameters import Floats
from harness.sos.basis import MonomialBasis
from harness.sos.dense.bracket import Bracket
from harness.sos.dense.eigen import top_eigenpairs

# Each solver's names for its accuracy and for its most iterations.
_OPTIONS = {
    "scs": (("eps_abs", "eps_rel"), "max_iters"),
    "clarabel": (("tol_gap_abs", "tol_gap_rel", "tol_feas"), "max_iter"),
}


def build(basis: MonomialBasis, matrix: Floats) -> tuple[Any, Any, Any]:
    """The problem, with its variables B and Q."""
    entries = np.arange(basis.size**2)
    form = sparse.csr_array((basis.shares.ravel(), (basis.owner.ravel(), entries)))
    bound, squares = cp.Variable(), cp.Variable((basis.size, basis.size), PSD=True)
    difference = bound * basis.form(basis.sphere) - basis.form(matrix)
    identity = form @ squares.flatten(order="C") == difference
    return cp.Problem(cp.Minimize(bound), [identity]), bound, squares


def solve(bracket: Bracket, max_iterations: int, solver: str) -> None:
    """Narrow the bracket, asking the solver for more accuracy for as long as a gap is left."""
    basis = bracket.basis
    # The solvers' tolerances are partly absolute, so they must see an answer near 1.
    unit = bracket.lower
    problem, bound, squares = build(basis, bracket.matrix / unit)
    accuracies, limit = _OPTIONS[solver]
    for accuracy in bracket.tolerance * np.array([10, 0.1, 0.001]):
        options = dict.fromkeys(accuracies, accuracy) | {limit: max_iterations}
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                problem.solve(solver=solver.upper(), warm_start=True, **options)
        except cp.SolverError:
            return
        if squares.value is None:
            return
        dual = basis.matrix(problem.constraints[0].dual_value)
        bracket.offer_gram(unit * (bound.value * np.eye(basis.size) - squares.value))
        bracket.offer_vectors(top_eigenpairs(dual, 4)[1])
        bracket.offer_dual(dual)
        max_iterations -= problem.solver_stats.num_iters
        if bracket.closed or max_iterations <= 0:
            return
