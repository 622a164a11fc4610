"""Joint moments from a measure's structure, as balls at flint's working precision.

A monomial is a sorted row of variables: x₀²·x₃ is (0, 0, 3). All rows have one length.
"""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement
from math import comb, prod
from typing import Any

import numpy as np
from flint import arb, arb_mat, arb_poly
from numpy.typing import NDArray

from harness.measures.structure import Marginals, PointMasses
from harness.parameters import Integers

Balls = NDArray[Any]
_BLOCK_ROWS = 2048


def as_balls(values: Any) -> Balls:
    return np.asarray(np.frompyfunc(arb, 1, 1)(np.asarray(values, dtype=object)), dtype=object)


def of_marginals(
    marginals: Marginals[tuple[list[arb], float, float]], monomials: Integers, centre: Balls
) -> Balls:
    """Given each coordinate's moments of Z, its loc and its scale."""

    def moment(coordinate: int, k: int) -> arb:
        moments, loc, scale = marginals[coordinate]
        return sum(binomial_terms(moments, loc - centre[coordinate], arb(scale), k))

    return _multiply(moment, monomials)


def binomial_terms(moments: Sequence[arb], loc: arb, scale: arb, k: int) -> list[arb]:
    """The terms of E (loc + scale·Z)^k, by the power of Z."""
    # Powers by products: flint gives NaN for a power of a ball around 0.
    shifts = [arb(1)]
    for _ in range(k):
        shifts.append(shifts[-1] * loc)
    return [comb(k, j) * shifts[k - j] * scale**j * moments[j] for j in range(k + 1)]


def placed_moments(moments: Sequence[arb], loc: arb, scale: arb) -> list[arb]:
    """Those of loc + scale·Z. Unlike `affine_moments`, it keeps exact moments exact."""
    return [sum(binomial_terms(moments, loc, scale, k)) for k in range(len(moments))]


def powers(monomials: Integers) -> Integers:
    """Each variable's power at its last place, and 0 elsewhere: (0, 0, 3) → (0, 2, 1)."""
    counts = np.ones(monomials.shape, dtype=np.int64)
    for place in range(1, monomials.shape[1]):
        same = monomials[:, place] == monomials[:, place - 1]
        counts[same, place] += counts[same, place - 1]
        counts[same, place - 1] = 0
    return counts


def _multiply(factor: Callable[[int, int], Any], monomials: Integers) -> Balls:
    """For each monomial, the product of factor(variable, power) over its variables."""
    factors = np.empty((monomials.max() + 1, monomials.shape[1] + 1), dtype=object)
    for variable, power in np.ndindex(factors.shape):
        factors[variable, power] = factor(variable, power)
    places = zip(monomials.T, powers(monomials).T, strict=True)
    return np.asarray(prod(factors[place] for place in places))


def of_radius(radii: Sequence[arb], shift: Balls, monomials: Integers) -> Balls:
    """Given E R^2j. A Gaussian is its length times an independent point of the sphere. So take
    the Gaussian's moments, with each term of degree 2j in it times E R^2j over that of its length.
    """
    degree = monomials.shape[1]
    gaussian = [arb(0 if k % 2 else prod(range(1, k, 2))) for k in range(degree + 1)]
    ratios = [r / (2**j * (arb(len(shift)) / 2).rising(j)) for j, r in enumerate(radii)]
    by_degree = _multiply(
        lambda i, k: arb_poly(binomial_terms(gaussian, shift[i], arb(1), k)[::2]), monomials
    )
    return np.array([sum(p[j] * ratio for j, ratio in enumerate(ratios)) for p in by_degree])


def of_points(masses: PointMasses, monomials: Integers, centre: Balls) -> Balls:
    """Each monomial is the product of its halves, so all the sums are one matrix product."""
    (left, row), (right, column) = (
        np.unique(half, axis=0, return_inverse=True)
        for half in np.split(monomials, [monomials.shape[1] // 2], axis=1)
    )
    sums, total = arb_mat(len(left), len(right)), arb(0)
    for start in range(0, len(masses.points), _BLOCK_ROWS):
        points = (as_balls(masses.points[start : start + _BLOCK_ROWS]) - centre).T
        weights = as_balls(masses.weights[start : start + _BLOCK_ROWS])
        weighted = arb_mat((points[left].prod(axis=1) * weights).tolist())
        sums += weighted * arb_mat(points[right].prod(axis=1).T.tolist())
        total += weights.sum()
    places = zip(row.ravel().tolist(), column.ravel().tolist(), strict=True)
    return np.array([sums[place] / total for place in places])


def of_image(
    of_base: Callable[[Integers], Balls | None], matrix: Balls, shift: Balls, monomials: Integers
) -> Balls | None:
    """E Π (matrix·Y + shift), by replacing the factors of Y's moments one at a time.

    The shift is the column of one more variable, which is always 1.
    """
    degree, size = monomials.shape[1], matrix.shape[1]
    known: dict[tuple[int, ...], arb] = {(size,) * degree: arb(1)}
    for k in range(1, degree + 1):
        rows = list(combinations_with_replacement(range(size), k))
        values = of_base(np.array(rows))
        if values is None:
            return None
        known.update(zip((row + (size,) * (degree - k) for row in rows), values, strict=True))
    forms = np.column_stack([matrix, shift])
    # table[p, q] = E p(X)·q(Y), for the prefixes p of the monomials and the q that fill the degree.
    columns = {row: place for place, row in enumerate(known)}
    table, parents = np.array([list(known.values())]), np.zeros(len(monomials), dtype=int)
    for done in range(degree):
        rest = list(combinations_with_replacement(range(size + 1), degree - done - 1))
        raised = np.array(
            [[columns[tuple(sorted((*q, i)))] for q in rest] for i in range(size + 1)]
        )
        steps = np.column_stack([parents, monomials[:, done]])
        steps, parents = np.unique(steps, axis=0, return_inverse=True)
        groups = np.split(steps[:, 1], np.flatnonzero(np.diff(steps[:, 0])) + 1)
        blocks = [
            (arb_mat(forms[variables].tolist()) * arb_mat(row[raised].tolist())).tolist()
            for variables, row in zip(groups, table, strict=True)
        ]
        table, parents = np.array([row for block in blocks for row in block]), parents.ravel()
        columns = {row: place for place, row in enumerate(rest)}
    return table[parents, 0]
