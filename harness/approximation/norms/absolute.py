"""The least mean absolute error: L1 regression on the integrals over cells.

Σ_cells |∫ e dμ| ≤ E|e| for every polynomial, so the regression's dual gives a lower bound: it is a
function |s| ≤ 1, constant on each cell, that is orthogonal to the polynomials. The two sides differ
only in cells where e changes sign, and those are divided until they agree.
"""

import numpy as np

from harness.approximation.norms.table import ErrorTable, FitBracket
from harness.numerics.l1 import solve_l1

TARGET_GAP = 1e-9
"""The L1 solver's own tolerance. It widens every bracket."""

_MAX_ROUNDS = 24
_FIRST_CELLS = (1 - np.cos(np.linspace(0, np.pi, 25))) / 2
_SUBDIVISION = np.linspace(0, 1, 9)[1:-1]
"""The gap is quadratic in a cell's length, so a round divides it by 64."""
_NEGLIGIBLE = 1e-14
_AMONG_WORST = 1e-4
"""A round divides the cells whose excess is at least this share of the largest."""
_STALLED = 0.9
"""Of the gap four rounds earlier."""


def least_mean(table: ErrorTable) -> FitBracket:
    edges, c = table.grid(_FIRST_CELLS), np.zeros(table.size)
    best, gaps = FitBracket(0.0, np.inf, c), [np.inf] * 4
    for _ in range(_MAX_ROUNDS):
        is_cell = np.diff(edges) < 0.5
        rows = np.concatenate([np.diff(table.integrals(edges), axis=0)[is_cell], table.atoms])
        # The dual may be 0 on any cell, so leaving some out keeps the bound.
        sizes = np.abs(rows)
        rows = rows[(sizes > _NEGLIGIBLE * sizes.max(axis=0)).any(axis=1)]
        fit = solve_l1(rows[:, 1:], rows[:, 0])
        c = fit.coefficients

        cuts = np.sort(np.r_[edges, table.zeros(c)])
        pieces = np.where(np.diff(cuts) < 0.5, np.diff(table.integrals(cuts, c)), 0)
        cell = np.searchsorted(edges, cuts[:-1], side="right") - 1
        absolute, signed = (
            np.bincount(cell, each, edges.size) for each in (np.abs(pieces), pieces)
        )
        upper = float(absolute.sum() + np.abs(table.atoms @ np.r_[1, -c]).sum())
        kept = c if upper < best.upper else best.coefficients
        best = FitBracket(max(fit.objective - fit.gap, best.lower), min(upper, best.upper), kept)
        gaps.append(best.upper - best.lower)

        excess = absolute - np.abs(signed)
        least = max(TARGET_GAP * upper / (4 * table.size), _AMONG_WORST * excess.max(initial=0))
        chosen = np.flatnonzero(excess > least)
        enough = max(2 * TARGET_GAP * upper, table.errors(c).sum() / 4)
        if gaps[-1] <= enough or gaps[-1] > _STALLED * gaps[-5] or not chosen.size:
            break
        chosen = chosen[np.argsort(-excess[chosen])[: 4 * table.size + 400]]
        low, high = edges[chosen, None], edges[chosen + 1, None]
        edges = np.union1d(edges, low + (high - low) * _SUBDIVISION)
    error = float(table.errors(best.coefficients).sum()) + table.weight_error * best.upper
    lower = best.lower * (1 - TARGET_GAP)
    return FitBracket(lower - error, best.upper + error, best.coefficients)
