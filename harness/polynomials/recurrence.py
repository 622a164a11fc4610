"""Projection on polynomials in double precision: the Stieltjes recurrence on vectors √w·p_k."""

from dataclasses import dataclass
from math import log, log2, sqrt

import numpy as np
from scipy.linalg.blas import daxpy, ddot, dscal

from harness.numerics.arrays import TINY
from harness.parameters import Floats, Integers

MAX_BASIS_ENTRIES = 2**28
MAX_REORTHOGONALISATION_WORK = 2e11

_SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], 4096)
# A scaled node is kept near 2^-600, and rescaled before it can have grown by 2^500.
_LOG2_FLOOR, _LOG2_HEADROOM = -600, 500
LEAST_LOG_ROOT = -1e15
"""A node of less weight has none: a float cannot hold its exponent to a unit."""
_LOSS_PER_DEGREE = 1e-13
"""The loss of orthogonality that rounding alone explains."""


@dataclass(frozen=True)
class Projection:
    """β_k·p_{k+1} = (y - α_k)·p_k - β_{k-1}·p_{k-1}, with p_0 = 1, and each f's expansion."""

    alphas: Floats
    betas: Floats
    coefficients: Floats
    """By function and degree."""
    remainders: Floats
    """√w·(f - p_D), shaped like the values."""
    mix: Floats
    """Σ ±√w·p_k: one vector, for each parity if folded, that shows what any p_k would show."""
    loss: Floats
    """By degree: how far the vectors are from orthonormal."""
    basis: Floats | None
    """√w·p_k by degree, if it was kept to reorthogonalise against."""

    @property
    def reorthogonalised(self) -> bool:
        return self.basis is not None

    def residuals(self) -> Floats:
        """By function and degree. Sums run from the top down, so that nothing cancels."""
        squares = np.empty_like(self.coefficients)
        squares[:, 0] = np.square(self.remainders).sum(axis=(1, 2))
        squares[:, 1:] = np.square(self.coefficients[:, :0:-1])
        return np.sqrt(np.cumsum(squares, axis=1))[:, ::-1]


class _UnderflowingNodes:
    """Nodes where √w underflows, though √w·p_k will not once the degree is high enough.

    Each holds its value times a power of two of its own, at a level too low to reach any inner
    product. The recurrence is linear, so it runs on such a node unchanged.
    """

    def __init__(self, log_roots: Floats, first: Floats) -> None:
        self.index = np.flatnonzero(
            (log_roots < _LOG2_FLOOR * log(2)) & (log_roots > LEAST_LOG_ROOT)
        )
        logs = log_roots[self.index]
        self.exponents: Integers = (_LOG2_FLOOR - logs / log(2)).astype(np.int64)
        first[self.index] = np.exp(logs + self.exponents * log(2))
        self.growth = 0.0

    def rescale(self, rows: Floats) -> None:
        """Lower each exponent by as much as the last two rows have grown."""
        size = np.abs(rows[-2:, self.index]).max(axis=0)
        returned = np.clip(np.frexp(size)[1] - _LOG2_FLOOR, 0, self.exponents)
        rows[:, self.index] = np.ldexp(rows[:, self.index], -returned)
        self.exponents -= returned
        self.index, self.exponents = (
            self.index[self.exponents > 0],
            self.exponents[self.exponents > 0],
        )
        self.growth = 0.0


def project_stably(y: Floats, log_roots: Floats, values: Floats, degree: int) -> Projection:
    """`project`, again with reorthogonalisation if orthogonality is lost, as it is on atoms."""
    plain = project(y, log_roots, values, degree)
    entries = y.size * (degree + 3)
    affordable = entries <= MAX_BASIS_ENTRIES and entries * degree <= MAX_REORTHOGONALISATION_WORK
    if plain.loss[-1] < _LOSS_PER_DEGREE * (degree + 10) or not affordable:
        return plain
    return project(y, log_roots, values, degree, reorthogonalise=True)


def project(
    y: Floats, log_roots: Floats, values: Floats, degree: int, reorthogonalise: bool = False
) -> Projection:
    """Expand `values` (function, parity, node), which hold √w·f, up to `degree`.

    With two parities the rule is folded: every α is 0, and p_k meets only the part of its parity.
    The loop calls BLAS directly, since at a few hundred nodes numpy's overhead is most of its time.
    """
    count, parities, size = values.shape
    block = degree + 2 if reorthogonalise else min(64, max(4, 2**17 // size))
    block -= block % 2
    rows = np.zeros((block + 2, size))
    rows[1] = np.exp(log_roots)
    underflowing = (
        _UnderflowingNodes(log_roots, rows[1]) if log_roots.min() < _LOG2_FLOOR * log(2) else None
    )
    reach = 2 * float(np.abs(y).max()) + TINY
    views, multiply = list(rows), np.multiply
    alphas, betas = [], []
    coefficients, remainders = np.empty((count, degree + 1)), values.copy()
    mix, loss = np.zeros((parities, size)), np.empty(degree + 1)
    beta = 0.0
    for start in range(0, degree + 1, block):
        for j in range(1, min(block, degree - start) + 1):
            if (
                underflowing
                and underflowing.index.size
                and underflowing.growth + log2(reach) > _LOG2_HEADROOM
            ):
                underflowing.rescale(rows[0 if reorthogonalise else j - 1 : j + 1])
            current, new = views[j], views[j + 1]
            multiply(y, current, new)
            daxpy(views[j - 1], new, size, -beta)
            if parities == 1:
                alpha = ddot(current, new)
                daxpy(current, new, size, -alpha)
                alphas.append(alpha)
            if reorthogonalise:
                earlier = rows[1 + j % parities : j + 1 : parities]
                for _ in range(2):
                    new -= (earlier @ new) @ earlier
            beta = sqrt(ddot(new, new)) or TINY
            dscal(1 / beta, new)
            betas.append(beta)
            if underflowing:
                underflowing.growth += max(log2(reach / beta), 0) + 1
        stop = min(start + block, degree + 1)
        for parity in range(parities):
            basis = rows[1 + parity : 1 + stop - start : parities]
            mix[parity] += _SIGNS.take(range(start + parity, stop, parities), mode="wrap") @ basis
            found = remainders[:, parity] @ basis.T
            remainders[:, parity] -= found @ basis
            # A second pass takes out what the first one's rounding left.
            again = remainders[:, parity] @ basis.T
            remainders[:, parity] -= again @ basis
            coefficients[:, start + parity : stop : parities] = found + again
        loss[start:stop] = abs(np.vdot(mix, mix) - stop)
        if stop <= degree:
            rows[:2] = rows[block:]
    return Projection(
        np.array(alphas) if parities == 1 else np.zeros(degree),
        np.array(betas),
        coefficients,
        remainders,
        mix,
        np.maximum.accumulate(np.where(np.isnan(loss), np.inf, loss)),
        rows[1 : degree + 2] if reorthogonalise else None,
    )
