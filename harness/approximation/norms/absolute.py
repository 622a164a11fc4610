"""The least mean absolute error: L1 regression on the integrals over cells, then Newton's method.

Σ_cells |∫ e dμ| ≤ E|e| for every polynomial, so the regression's dual gives a lower bound: it is a
function |s| ≤ 1, constant on each cell, that is orthogonal to the polynomials. The two sides differ
only in cells where e changes sign. Newton's method moves those changes until sign(e) is itself
orthogonal, and so optimal. Where no such sign exists, as when e vanishes on an interval or at an
atom, the cells are divided until the two sides agree.
"""

from dataclasses import dataclass, replace

import numpy as np

from harness.approximation.norms.table import ErrorTable, FitBracket
from harness.numerics.l1 import solve_l1
from harness.parameters import Floats, Mask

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
"""Of the gap four rounds earlier, or of the correlation one of Newton's steps earlier."""
_MAX_NEWTON_STEPS = 30
_ORTHOGONAL = 1e-11
"""A correlation this small lowers the bound by far less than `TARGET_GAP`."""
_FLAT = 1e-13
"""Relative to the largest curvature. Newton's method does not move along a flatter direction."""


@dataclass(frozen=True)
class MeanBracket(FitBracket):
    edges: Floats
    """The places of cells on which a step function attains the lower bound."""
    at_atoms: Floats
    """That function's values there."""


def least_mean(table: ErrorTable) -> MeanBracket:
    edges, c = table.grid(_FIRST_CELLS), np.zeros(table.size)
    best, gaps = FitBracket(0.0, np.inf, c), [np.inf] * 4
    for _ in range(_MAX_ROUNDS):
        rows = _cells(table, edges)
        counts = is_weighty(rows)
        fit = solve_l1(rows[counts, 1:], rows[counts, 0])
        c, dual = fit.coefficients, np.zeros(len(rows))
        dual[counts] = fit.dual
        polished = _polished(table, c) if edges.size else None
        if polished:
            return _widened(table, polished)

        cuts = np.sort(np.r_[edges, table.zeros(c)])
        pieces = np.where(_in_one_panel(cuts), np.diff(table.integrals(cuts, c)), 0)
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
    at_atoms = dual[len(dual) - len(table.atoms) :]
    return _widened(table, MeanBracket(best.lower, best.upper, best.coefficients, edges, at_atoms))


def is_weighty(rows: Floats) -> Mask:
    """The dual may be 0 on any cell, so leaving out the others keeps the bound."""
    sizes = np.abs(rows)
    return np.asarray((sizes > _NEGLIGIBLE * sizes.max(axis=0)).any(axis=1))


def correlation(rows: Floats, values: Floats) -> float:
    """The largest |E s·φ|/E|φ| over the basis, for the s with these values on the cells."""
    return float(np.max(np.abs(values @ rows[:, 1:]) / np.abs(rows[:, 1:]).sum(axis=0)))


def _cells(table: ErrorTable, edges: Floats) -> Floats:
    """[g, φ], integrated over each cell and then at each atom."""
    integrals = np.diff(table.integrals(edges), axis=0)
    return np.concatenate([integrals[_in_one_panel(edges)], table.atoms])


def _in_one_panel(edges: Floats) -> Mask:
    return np.asarray(np.diff(edges // 2) == 0)


def _polished(table: ErrorTable, c: Floats) -> MeanBracket | None:
    """E|e| has the gradient -E[sign(e)·φ], and the Hessian 2·Σ φφᵀ/|e'| over the zeros of e."""
    best, least = None, np.inf
    for _ in range(_MAX_NEWTON_STEPS):
        zeros = table.zeros(c)
        edges = np.sort(np.r_[table.end_places, zeros])
        rows = _cells(table, edges)
        errors = rows @ np.r_[1, -c]
        signs = np.sign(errors)
        unmet = correlation(rows, signs)
        if not unmet < _STALLED * least:
            break
        mean, at_atoms = float(signs @ errors), signs[len(signs) - len(table.atoms) :]
        best, least = MeanBracket(mean, mean, c, edges, at_atoms), unmet
        scaled = table.rows(zeros)[:, 1:] / np.sqrt(np.abs(table.slopes(zeros, c)))[:, None]
        scaled = scaled[np.isfinite(scaled).all(axis=1)]
        c = c + np.linalg.lstsq(2 * scaled.T @ scaled, signs @ rows[:, 1:], rcond=_FLAT)[0]
    return best if least <= _ORTHOGONAL else None


def _widened(table: ErrorTable, found: MeanBracket) -> MeanBracket:
    """By the table's own errors."""
    error = float(table.errors(found.coefficients).sum()) + table.weight_error * found.upper
    return replace(found, lower=found.lower * (1 - TARGET_GAP) - error, upper=found.upper + error)
