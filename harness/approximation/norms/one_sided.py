"""The least cost·z with φ·z ≥ g at every place: a linear program with a constraint for each x.

Its dual is a measure λ ≥ 0 with Σ λ·φ = cost, and then Σ λ·g is a lower bound.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from harness.approximation.norms.table import ErrorTable, FitBracket
from harness.parameters import Floats
from harness.quadrature.chebyshev.rule import NODES

TARGET_GAP = 1e-10
"""The relative width of a bracket at which a search stops."""

_MAX_ROUNDS = 30
_MAX_STEPS = 80
_LEAST_CONDITION = 1e-6
"""Of the Cholesky factor. The normal equations then keep 4 digits, and the next step the rest."""
_FIRST_ATOMS, _FEW_PANELS = 1000, 200
_SUBDIVISION = np.linspace(0, 1, 9)[1:-1]
"""Near a point of contact the gap is quadratic in the spacing, so a round divides it by 64."""
_FIRST_TOLERANCE = 1e-3
"""Relative to g's size."""
_SPENT = 1e-3
"""With complementarity under this share of the tolerance, what is left of the gap is rounding."""
_STALLED = 0.9
"""Of the gap four rounds earlier."""
_GAIN_PER_ROUND = 300
_TO_BOUNDARY = 0.99


class OneSided:
    """Constraints are added where they fail, around the places at which they fail most.

    With one sign s, it finds the least E[φ·c] with φ·c ≥ s·g, where `means` is E φ. With both signs
    and no means, it finds the least h with |g - φ·c| ≤ h, as a last unknown.
    """

    def __init__(
        self, table: ErrorTable, signs: Sequence[int], reach: float, means: Floats | None = None
    ) -> None:
        """No optimal coefficient is above `reach` times the size of g."""
        self.table, self.signs, self.reach, self.means = table, signs, reach, means
        self.unit = float(np.abs(table.extrema(np.zeros(table.size))[1]).max()) or 1.0
        self.cost = np.eye(1, table.size + 1, table.size)[0] if means is None else means
        self.lift = self.cost if means is None else table.one
        """Adding it to z raises every constraint by 1."""
        atoms = table.atom_places[:: 1 + len(table.atoms) // _FIRST_ATOMS]
        grid = table.grid(NODES[:: 2 if len(table.series) < _FEW_PANELS else 12])
        self.places: dict[int, Floats] = dict.fromkeys(signs, np.concatenate([grid, atoms]))
        self.best = FitBracket(-np.inf, np.inf, np.zeros(table.size))
        self.dual = np.zeros(0), np.zeros(0)
        """The places and the weights of the λ that gives the lower bound."""

    def improve(self, tolerance: float) -> None:
        """One round, which aims at a gap of `tolerance`."""
        rows = np.concatenate([self._rows(sign) for sign in self.signs])
        z, lower, duals = _minimise(
            rows[:, 1:],
            rows[:, 0] / self.unit,
            self.cost,
            self.lift,
            self.reach,
            tolerance / self.unit,
        )
        z, lower = self.unit * z, self.unit * lower
        if lower > self.best.lower:
            self.dual = np.concatenate([self.places[sign] for sign in self.signs]), duals
        c, level = (z[:-1], z[-1]) if self.means is None else (self.signs[0] * z, 0.0)
        places, values = self.table.extrema(c)
        worst, price = -np.inf, float(self.cost @ self.lift)
        for sign in self.signs:
            excess = sign * values - level
            worst = max(worst, float(excess.max()))
            self._add(sign, places, excess, max(tolerance / price / 4, 0))
        upper = float(self.cost @ z) + price * worst
        if self.means is not None:
            c = c + self.signs[0] * worst * self.lift
        if upper > self.best.upper:
            upper, c = self.best.upper, self.best.coefficients
        self.best = FitBracket(max(lower, self.best.lower), upper, c)

    def _rows(self, sign: int) -> Floats:
        rows = self.table.rows(self.places[sign])
        if self.means is None:
            return np.column_stack([sign * rows, np.ones(len(rows))])
        rows[:, 0] *= sign
        return rows

    def _add(self, sign: int, places: Floats, excess: Floats, least: float) -> None:
        padded, known = np.r_[-np.inf, excess, -np.inf], self.places[sign]
        peaks = np.flatnonzero((excess > least) & (excess >= padded[:-2]) & (excess >= padded[2:]))
        new = places[peaks[np.argsort(-excess[peaks])[: 4 * self.table.size + 16]]]
        after = np.searchsorted(known, new).clip(1, known.size - 1)
        low, high = known[after - 1], known[after]
        between = low[:, None] + (high - low)[:, None] * _SUBDIVISION
        self.places[sign] = np.unique(np.r_[known, new, between[high - low < 0.5].ravel()])


def narrow(programs: Sequence[OneSided]) -> None:
    """Improve the programs until the sum of their optima is known closely, or no longer better."""
    tolerance, gaps = _FIRST_TOLERANCE * min(program.unit for program in programs), [np.inf] * 4
    floor = max(each.table.errors(each.best.coefficients).max() for each in programs) / 4
    for _ in range(_MAX_ROUNDS):
        for program in programs:
            if program.best.upper - program.best.lower > tolerance:
                program.improve(tolerance)
        upper = sum(program.best.upper for program in programs)
        gaps.append(upper - sum(program.best.lower for program in programs))
        if gaps[-1] <= max(10 * TARGET_GAP * upper, floor) or gaps[-1] > _STALLED * gaps[-5]:
            return
        tolerance = max(min(gaps[-1], upper) / _GAIN_PER_ROUND, TARGET_GAP * upper)


def _minimise(
    matrix: Floats, least: Floats, cost: Floats, lift: Floats, reach: float, tolerance: float
) -> tuple[Floats, float, Floats]:
    """The z of least cost with matrix·z ≥ least and |z| ≤ reach; a lower bound; and its dual.

    Mehrotra's method, from a feasible z. The optimum is often not unique, as at a jump, and then
    the normal equations lose the dual's last digits; a QR factorisation keeps them.
    """
    box = np.eye(cost.size) / reach
    matrix = np.asfortranarray(np.concatenate([matrix, box, -box]))
    least = np.r_[least, -np.ones(2 * cost.size)]
    z = 2.0 * lift
    slacks = matrix @ z - least
    duals = np.full(slacks.size, cost @ lift / slacks.size)
    lower, best = -np.inf, duals
    for _ in range(_MAX_STEPS):
        unmet, gap = duals @ matrix - cost, float(duals @ slacks)
        bound = float(duals @ least - reach * np.abs(unmet).sum())
        if bound > lower:
            lower, best = bound, duals
        if cost @ z - lower <= tolerance or gap < _SPENT * tolerance:
            break
        roots = np.sqrt(duals / slacks)
        scaled = matrix * roots[:, None]
        r, failed = lapack.dpotrf(blas.dsyrk(1.0, scaled, trans=1))
        q = None
        if failed or lapack.dtrcon(r)[0] < _LEAST_CONDITION:
            q, r = linalg.qr(scaled, mode="economic", check_finite=False)
        products = np.zeros(slacks.size)
        for is_corrector in (False, True):
            pull = products / slacks - duals
            if q is None:
                change = lapack.dpotrs(r, pull @ matrix + unmet)[0]
                of_slacks = matrix @ change
            else:
                y = (pull / roots) @ q + blas.dtrsv(r, unmet, trans=1)
                change, of_slacks = blas.dtrsv(r, y), q @ y / roots
            of_duals = pull - duals / slacks * of_slacks
            primal, dual = _length(of_slacks / slacks), _length(of_duals / duals)
            if not is_corrector:
                predicted = (slacks + primal * of_slacks) @ (duals + dual * of_duals)
                products = gap / slacks.size * (predicted / gap) ** 3 - of_slacks * of_duals
        z = z + primal * change
        slacks, duals = slacks + primal * of_slacks, duals + dual * of_duals
    return z, lower, best[: -2 * cost.size]


def _length(relative_changes: Floats) -> float:
    return _TO_BOUNDARY / max(-float(relative_changes.min()), _TO_BOUNDARY)
