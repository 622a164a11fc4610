"""From a law's matrix of moments to explicit squares."""

from math import ldexp

import numpy as np

from harness.numerics.arrays import binary_exponent
from harness.parameters import Floats
from harness.sos.checker.archive import LIFTED_VERSION, SQUARES_VERSION
from harness.sos.dense import splitting
from harness.sos.dense.bracket import Bracket
from harness.sos.dense.laws import MomentMatrix
from harness.sos.subject import Goal, Proof

# Relative margins for rounding, which itself stays below 1e-13.
_DEFINITE = 1e-10
_ABOVE = 1e-9
_BELOW = 1e-11
_FACTOR_BITS = 45
"""More would only lengthen the checker's integers. The loss is N·2^-45, within `_ABOVE`."""
_LAST_SEARCHES = 8
"""Where the witness has not met the bound, it may be at a local maximum."""


def prove(law: MomentMatrix, solver: str, goal: Goal) -> Proof:
    threshold = goal.threshold
    if threshold is not None:
        with np.errstate(over="ignore"):
            threshold = np.ldexp(threshold, -law.exponent) * (1 - 2 * _ABOVE) - law.radius
    bracket = Bracket(law.basis, law.matrix, goal.tolerance - 2 * _ABOVE, threshold)
    if not bracket.closed:
        _solve(bracket, solver, goal.max_iterations)

    level, radius = bracket.upper * (1 + _DEFINITE), law.radius * (1 + _ABOVE)
    arrays = {
        "version": LIFTED_VERSION if law.subject.lifting else SQUARES_VERSION,
        "exponents": law.basis.exponents,
        "L": np.ldexp(_factor(bracket, level), law.exponent // 2),
        "B": ldexp(level, law.exponent),
    }
    upper = ldexp(level * (1 + _ABOVE) + radius, law.exponent)
    lower, floor = (
        ldexp(max(value * (1 - _BELOW) - radius, 0.0), law.exponent)
        for value in (bracket.lower, bracket.floor)
    )
    return Proof(upper, lower, floor, bracket.witness, arrays)


def _solve(bracket: Bracket, solver: str, max_iterations: int) -> None:
    if solver == "splitting":
        splitting.solve(bracket, max_iterations)
    else:
        from harness.sos.dense import model  # loads cvxpy, which takes a second

        model.solve(bracket, max_iterations, solver)
    for _ in range(_LAST_SEARCHES):
        if bracket.threshold is None and bracket.lower < bracket.upper * (1 - bracket.tolerance):
            bracket.search()


def _factor(bracket: Bracket, level: float) -> Floats:
    """L, for which level·‖u‖^m - f(u) is ‖L'v(u)‖² in the plain monomials v."""
    basis = bracket.basis
    if not level:
        return np.zeros((basis.size, 1))
    root = np.linalg.cholesky(level * np.eye(basis.size) - bracket.gram)
    unit = 2.0 ** (binary_exponent(np.sqrt(level)) - _FACTOR_BITS)
    return np.rint(basis.z.weights[:, None] * root / unit) * unit
