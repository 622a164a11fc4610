"""What the other coordinates add under X = √W·G, where their length tells a polynomial about W.

A function of x₁ meets only the orthonormal polynomials P_lj that are a zonal harmonic of degree l
times a polynomial of degree j in ‖x‖², and only through their means given x₁. At W = w each P_lj is
a sum of such polynomials of G, with the Laguerre indices i. Given G₁, the mean of the i-th is
γ·He_n(G₁), where n = l + 2i and He_n is Hermite's orthonormal polynomial.
"""

import numpy as np
from scipy import special

from harness.approximation.multivariate.scale_mixtures import (
    deviation_frame,
    radial_basis,
    variance_rule,
)
from harness.measures import Law
from harness.parameters import Floats

_MARGIN = 1.5
"""The window for W is wider than its own moments need, since it serves all of x₁'s."""


class OtherCoordinates:
    def __init__(
        self, variance: Law, dimension: int, centre: float, degree: int, fine: bool
    ) -> None:
        self._centre, self._degree = centre, degree
        self._axis = axis = variance_rule(variance, degree, fine, _MARGIN)
        self._frame = deviation_frame(axis, degree)
        self._blocks = []
        """For each l, by j, Laguerre index and row of the frame."""
        for harmonic in range(degree + 1):
            size = (degree - harmonic) // 2 + 1
            basis = radial_basis(axis, dimension, harmonic, size) @ self._frame.T
            self._blocks.append(basis * _overlaps(dimension, harmonic, size)[:, None])
        self.degrees = np.concatenate([np.arange(n, degree + 1, 2) for n in range(degree + 1)])
        """Of the polynomials, in the order of `means`."""

    def means(self, x: Floats, roots: Floats) -> Floats:
        """roots·E[P_lj(X) | X₁ = x], by polynomial and point."""
        deviations, log_roots = np.sqrt(self._axis.x)[:, None], self._axis.rule.log_roots[:, None]
        z = (x - self._centre) / deviations
        log_posterior = special.log_softmax(2 * log_roots - z * z / 2 - np.log(deviations), axis=0)
        before, hermite = np.zeros(z.shape), np.exp(log_posterior - log_roots + np.log(roots))
        framed = np.empty((self._degree + 1, len(self._frame), x.size))
        for n in range(self._degree + 1):
            framed[n] = self._frame @ hermite
            before, hermite = hermite, (z * hermite - np.sqrt(n) * before) / np.sqrt(n + 1)
        return np.vstack(
            [np.tensordot(block, framed[n::2], 2) for n, block in enumerate(self._blocks)]
        )


def _overlaps(dimension: int, harmonic: int, size: int) -> Floats:
    """By i: γ² = η·n!/(l!·4^i·i!·(l + d/2)_i), with η = Π (d - 2 + a)/(d - 2 + 2a), 0 < a < l."""
    a, i, half = np.arange(1, harmonic), np.arange(size), harmonic + dimension / 2
    log_eta = np.log((dimension - 2 + a) / (dimension - 2 + 2 * a)).sum()
    steps = (harmonic + 2 * i[1:]) * (harmonic + 2 * i[1:] - 1) / (4 * i[1:] * (half + i[:-1]))
    return np.exp((log_eta + np.r_[0, np.cumsum(np.log(steps))]) / 2)
