"""Lagrange's basis at weighted Leja points, well conditioned on any set and weight."""

from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
from flint import arb, arb_poly, ctx

from harness.numerics.arrays import LEAST_DOUBLE
from harness.numerics.leja import leja_order
from harness.parameters import Floats, Integers
from harness.polynomials import LineBasis, Polynomial
from harness.polynomials.line_basis import DOUBLE_BITS
from harness.quadrature.chebyshev.rule import Points

_CHUNK = 2**16
"""Entries at a time, so that the work stays in the cache."""


def leja_points(points: Points, count: int) -> tuple[Integers, Floats]:
    """The indices of the first `count` in Leja's order, and the logs of their products."""
    return leja_order(points.base, points.offset, points.log_weight, count)


def powers_of_two(log_weights: Floats) -> tuple[Floats, Integers]:
    """Weights of any size as mantissas and exponents."""
    exponents = np.round(np.clip(log_weights / log(2), -(2**29), 2**29))
    return np.exp(log_weights - exponents * log(2)), exponents.astype(np.int64)


@dataclass(frozen=True)
class Lagrange:
    """φ_j(x) = ℓ_j(x)·w(x)/w(x_j), where ℓ_j is 1 at node j and 0 at the others.

    It is evaluated as a product, which is backward stable for any nodes (Higham, The numerical
    stability of barycentric Lagrange interpolation, 2004).
    """

    nodes: Points
    log_products: Floats
    """As `leja_points` gives them."""

    def __call__(self, points: Points) -> Floats:
        """A row for each point, and a column for each node."""
        values, step = np.empty((points.size, self.nodes.size)), _CHUNK // self.nodes.size
        for start in range(0, points.size, step):
            chunk = slice(start, start + step)
            np.ldexp(*self.factors(points.take(chunk)), out=values[chunk])
        return values

    def factors(self, points: Points) -> tuple[Floats, Integers]:
        """The values as mantissas and exponents, which cannot overflow."""
        mantissas, exponents = self._without_each(points)
        return mantissas / self._at_nodes[0], exponents - self._at_nodes[1]

    def _without_each(self, points: Points) -> tuple[Floats, Integers]:
        gaps = points.base[:, None] - self.nodes.base
        gaps += points.offset[:, None] - self.nodes.offset
        gaps[gaps == 0] = LEAST_DOUBLE
        mantissas, exponents = np.frexp(gaps)
        weights, shifts = powers_of_two(points.log_weight)
        products, carried = np.frexp(mantissas.prod(axis=1) * weights)
        totals = (exponents.sum(axis=1) + carried + shifts).astype(np.int32)
        return products[:, None] / mantissas, totals[:, None] - exponents

    @cached_property
    def _at_nodes(self) -> tuple[Floats, Integers]:
        mantissas, exponents = self._without_each(self.nodes)
        return np.diag(mantissas), np.diag(exponents)

    @cached_property
    def shift(self) -> float:
        """Polynomials in balls are in powers of x - shift."""
        return float(np.median(self.nodes.x))

    def through(self, values: list[arb]) -> arb_poly:
        """The polynomial with these values at the nodes, to the working precision."""
        pairs = zip(self.nodes.base.tolist(), self.nodes.offset.tolist(), strict=True)
        y = [(arb(base) - self.shift + offset).mid() for base, offset in pairs]
        found = arb_poly.interpolate(y, [value.mid() for value in values], "newton")
        return arb_poly([each.mid() for each in found.coeffs()])

    def unweighted(self, values: Floats, exponent: int) -> list[arb]:
        """Those of a polynomial at the nodes, if 2^exponent·values are its weighted ones."""
        columns = (values, *powers_of_two(self.nodes.log_weight))
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [arb(value) / weight * arb((1, exponent - shift)) for value, weight, shift in rows]

    def in_newton_form(self, polynomial: arb_poly, log2_tolerance: float) -> Polynomial:
        """On the same nodes, where it is stable too (Reichel, Newton interpolation at Leja points,
        1990). Coefficients keep more bits if doubles would move the weighted values too far."""
        # With no shift and a power of two for a unit, x - node is exactly 0 at an outlying atom.
        nodes = self.nodes.x
        unit = 2.0 ** int(np.frexp(np.median(np.abs(nodes - self.shift)) or 1.0)[1])
        levels = np.round((self.log_products - self.log_products[0]) / log(2)).astype(int).tolist()
        coefficients = []
        for node, level in zip(nodes.tolist(), levels, strict=True):
            polynomial, value = divmod(polynomial, arb_poly([arb(self.shift) - node, 1]))
            coefficients.append((value[0] * arb((1, level))).mid())
        size = sum(map(abs, coefficients), arb(0))
        log2_size = (float(size.log()) + self.log_products[0]) / log(2) if size > 0 else -np.inf
        # A remainder that no precision has shown, as GELU's far from 0, would ask for any number.
        bits = int(np.clip(log2_size - log2_tolerance + 3, DOUBLE_BITS, 2 * ctx.prec))
        betas = np.exp2(np.diff(levels)) / unit
        basis = LineBasis(0.0, unit, nodes[:-1] / unit, betas, bits, 0 * betas)
        if bits == DOUBLE_BITS:
            return Polynomial(basis, np.array(coefficients, dtype=float), is_nested=False)
        texts = [each.str(bits * 3 // 10 + 3, radius=False) for each in coefficients]
        return Polynomial(basis, texts, is_nested=False)
