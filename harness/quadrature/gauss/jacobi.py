"""Gauss rules on (0, 1), right to the last bit."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from flint import arb
from scipy.linalg import eigh_tridiagonal

from harness.numerics.balls import working_precision
from harness.parameters import Floats

TAIL = 4
"""How many of the highest expansion coefficients measure what a panel leaves unresolved."""


@dataclass(frozen=True)
class GaussRule:
    nodes: Floats
    log_weights: Floats
    """With the rule's own u^γ divided out, so that the whole density can be multiplied in."""
    tail: Floats
    """Maps √weight·g at the nodes to g's highest coefficients in the orthonormal polynomials."""
    ends: Floats
    """Maps the same to g(0) and g(1), if the exponent is 0."""


@lru_cache(maxsize=256)
def gauss_rule(order: int, exponent: float = 0.0) -> GaussRule:
    """The Gauss–Jacobi rule for the weight u^exponent.

    The eigenvalues of the Jacobi matrix are polished by Newton's method in wider arithmetic. In
    doubles the first node is right only to 1e-16 absolute, which costs its weight three digits.
    """
    with working_precision(128):
        g = arb(exponent)
        diagonal = [(g + 1) / (g + 2)] + [
            (1 + g * g / ((2 * k + g) * (2 * k + g + 2))) / 2 for k in range(1, order)
        ]
        beside = [
            k * (k + g) / ((2 * k + g) * ((2 * k + g) ** 2 - 1).sqrt()) for k in range(1, order + 1)
        ]
        guesses, vectors = eigh_tridiagonal(
            np.array(diagonal, dtype=float), np.array(beside[:-1], dtype=float)
        )

        def newton_step(u: arb) -> tuple[arb, arb]:
            """A better node, and Σ p_k(u)² over k < order, whose inverse is the weight."""
            before, value, total, back = arb(0), (g + 1).sqrt(), arb(0), arb(0)
            for a, b in zip(diagonal, beside, strict=True):
                total += value * value
                before, value, back = value, (((u - a) * value - back * before) / b).mid(), b
            # Christoffel–Darboux: at a root of p_n, the sum is b_n·p_n′·p_{n-1}.
            return (u - value * back * before / total).mid(), total

        nodes = [newton_step(arb(guess))[0] for guess in guesses]
        log_weights = [-newton_step(u)[1].log() - g * u.log() for u in nodes]
    vectors *= np.sign(vectors[0])
    k = np.arange(order)[:, None]
    ends = vectors.T @ (np.sqrt(2 * k + 1) * np.array([-1, 1]) ** k)
    return GaussRule(
        np.array(nodes, dtype=float), np.array(log_weights, dtype=float), vectors[-TAIL:].T, ends
    )
