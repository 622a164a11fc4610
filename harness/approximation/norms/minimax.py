"""The least maximum error: Remez's exchange, and a linear program where that stalls."""

import numpy as np

from harness.approximation.norms.one_sided import TARGET_GAP, OneSided, narrow
from harness.approximation.norms.table import ErrorTable, FitBracket
from harness.parameters import Floats, Integers
from harness.quadrature.chebyshev.rule import NODES

_MAX_EXCHANGES = 40
_BELOW_LEVEL = 1e-6
"""An extremum this share below the level still counts as reaching it."""
_STALLED = 0.99
"""Of the gap four exchanges earlier."""


def least_maximum(table: ErrorTable) -> FitBracket:
    """The exchange needs a unique optimum on the line. A jump, or two labels at one x, can set the
    error alone, and then many polynomials attain it."""
    best = _exchange(table)
    floor = table.errors(best.coefficients).max()
    if best.upper - best.lower > max(10 * TARGET_GAP * best.upper, floor):
        program = OneSided(table, (1, -1), reach=4.0)
        program.best = best
        narrow([program])
        best = program.best
    error = float(table.errors(best.coefficients).max())
    return FitBracket(best.lower - error, best.upper + error, best.coefficients)


def _exchange(table: ErrorTable) -> FitBracket:
    """From the least-squares fit, whose error alternates often enough.

    For any λ with Σ λ·φ = 0, every p errs somewhere by |Σ λ·g|/Σ|λ|. That is de la Vallée Poussin's
    bound when the signs of λ alternate.
    """
    rows = np.concatenate([table.rows(table.grid(NODES[1::2])), table.atoms])
    gram = rows[:, 1:].T @ rows
    c, level = np.linalg.lstsq(gram[:, 1:], gram[:, 0])[0], 0.0
    best, gaps = FitBracket(0.0, np.inf, c), [np.inf] * 4
    for _ in range(_MAX_EXCHANGES):
        places, values = table.extrema(c)
        upper = float(np.abs(values).max())
        kept = c if upper < best.upper else best.coefficients
        best = FitBracket(max(level, best.lower), min(upper, best.upper), kept)
        gaps.append(best.upper - best.lower)
        chosen = _alternating(values, level * (1 - _BELOW_LEVEL), table.size + 1)
        if gaps[-1] <= TARGET_GAP * best.upper or gaps[-1] > _STALLED * gaps[-5] or chosen is None:
            break
        rows = table.rows(places[chosen])
        try:
            inverse = np.linalg.inv(np.column_stack([rows[:, 1:], np.sign(values[chosen])]))
        except np.linalg.LinAlgError:
            break
        errors = rows[:, 0] - rows[:, 1:] @ c
        c, dual = c + inverse[:-1] @ errors, inverse[-1]
        slip = np.abs(dual @ rows[:, 1:]).sum() * 2 * upper
        level = float((abs(dual @ errors) - slip) / np.abs(dual).sum())
        if not np.isfinite(level):
            break
    return best


def _alternating(values: Floats, least: float, count: int) -> Integers | None:
    """`count` extrema of alternating signs, the largest among them."""
    large = np.flatnonzero(np.abs(values) > least)
    runs = np.cumsum(np.diff(values[large] > 0, prepend=False))
    by_size = np.lexsort((-np.abs(values[large]), runs))
    chosen = large[by_size[np.diff(runs, prepend=-1) > 0]]
    if not count <= chosen.size <= 20 * count:
        return None
    while chosen.size > count:
        sizes = np.abs(values[chosen])
        smallest = int(sizes.argmin())
        if chosen.size == count + 1 or smallest in (0, chosen.size - 1):
            chosen = chosen[1:] if sizes[0] < sizes[-1] else chosen[:-1]
        else:
            other = smallest + (1 if sizes[smallest + 1] < sizes[smallest - 1] else -1)
            chosen = np.delete(chosen, [smallest, other])
    return chosen
