"""A polynomial's coefficients in monomials or in Chebyshev polynomials."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import arb, arb_poly

from harness.numerics.balls import working_precision
from harness.numerics.leja import leja_order
from harness.parameters import Floats, Integers
from harness.polynomials.basis import graded_exponents
from harness.polynomials.line_basis import Entries, LineBasis

# What a fit leaves in terms that should be 0, from experiment: rounding, relative to the whole
# polynomial, and the tolerance of an iteration, relative to its residual.
_ROUNDING, _ITERATION = 1e-13, 1e-8


def convert(basis: LineBasis, coefficients: Entries, into: LineBasis) -> Floats:
    """Rounded once, from balls: the change of basis cancels about as many digits as the degree."""
    return np.array([float(ball) for ball in _in_balls(basis, coefficients, into)])


def _in_balls(basis: LineBasis, coefficients: Any, into: LineBasis) -> list[arb]:
    bits = basis.bits + 128 + 3 * len(coefficients)
    for _ in range(5):
        with working_precision(bits):
            shift, unit = arb(into.shift) - basis.shift, arb(into.unit)
            powers = basis.in_powers(
                coefficients, arb_poly([shift / basis.unit, unit / basis.unit])
            )
            balls = into.from_powers([powers[k] for k in range(len(coefficients))])
            negligible = max(ball.abs_lower() for ball in balls) * 2.0**-1000
        if all(ball.rel_accuracy_bits() > 128 or ball.rad() <= negligible for ball in balls):
            break
        bits *= 2
    return [arb(0) if ball.contains(0) else ball for ball in balls]


def symmetrised(
    basis: LineBasis, coefficients: Entries, interval: tuple[float, float], residual: float
) -> tuple[LineBasis, Any]:
    """The polynomial less its even or its odd terms about the interval's middle, if all are noise.

    Those of degree 0 and 1 may stay: ReLU is x/2 plus an even function.
    """
    chebyshev = LineBasis.chebyshev(*interval, len(coefficients) - 1)
    balls = np.array(_in_balls(basis, coefficients, chebyshev), dtype=object)
    sizes = np.abs(balls.astype(float))
    noise = _ITERATION * residual + _ROUNDING * sizes.sum()
    for first in range(min(4, sizes.size)):
        if sizes[first::2].sum() <= noise:
            balls[first::2] = arb(0)
    return (basis, coefficients) if balls.astype(float).all() else (chebyshev, balls.tolist())


def interpolate(
    polynomial: Callable[[Floats], Floats], degree: int, box: Floats, into: Sequence[LineBasis]
) -> tuple[Integers, Floats]:
    """The multi-indices and coefficients of a polynomial in several variables, from its values.

    `box` has each coordinate's low and high end. The nodes (t_α1, …, t_αd), over the multi-indices
    α of a total degree, determine the polynomial, and divided differences along one coordinate
    after another give its Newton form. Leja's order of the t_k keeps that stable.
    """
    exponents, nodes = graded_exponents(len(box), degree, degree), _leja_points(degree + 1)
    middles, halves = box.mean(axis=1), np.diff(box)[:, 0] / 2
    values: Any = polynomial(middles + halves * nodes[exponents]).astype(np.longdouble)
    newton = np.cumprod(np.c_[np.ones(degree + 1), nodes[:, None] - nodes[:-1]], axis=1)
    differences = np.tril(np.linalg.inv(newton))
    lines = [_lines(exponents, axis, degree) for axis in range(len(box))]
    for line in lines:
        values = _along(line, differences, values)
    # On the box, a Newton polynomial of degree k is about 2^-k in size.
    sizes = np.abs(values) * 0.5 ** exponents.sum(axis=1)
    values[sizes <= _ROUNDING / 100 * sizes.max()] = 0
    for line, middle, half, target in zip(lines, middles, halves, into, strict=True):
        basis = LineBasis(middle, half, nodes[:-1], np.ones(degree), gammas=np.zeros(degree))
        matrix = np.transpose([convert(basis, unit, target) for unit in np.eye(degree + 1)])
        values = _along(line, matrix, values)
    is_kept = (values != 0) | (exponents.sum(axis=1) == 0)
    return exponents[is_kept], values[is_kept].astype(float)


def _leja_points(count: int) -> Floats:
    """In [-1, 1], from 0 on."""
    candidates = np.r_[0, np.cos(np.linspace(0, np.pi, 16 * count + 1))]
    zeros = np.zeros(candidates.size)
    return candidates[leja_order(candidates, zeros, zeros, count)[0]]


def _lines(exponents: Integers, axis: int, degree: int) -> tuple[Integers, Integers]:
    """For each multi-index, the number of its line along an axis and its place on that line."""
    others = np.ascontiguousarray(exponents, dtype=np.min_scalar_type(degree))
    others[:, axis] = 0
    keys = others.view(f"V{others.strides[0]}").ravel()
    return np.unique(keys, return_inverse=True)[1], exponents[:, axis]


def _along(line: tuple[Integers, Integers], matrix: Floats, values: Floats) -> Floats:
    """A triangular matrix applied on every line."""
    table = np.zeros((line[0].max() + 1, len(matrix)), values.dtype)
    table[line] = values
    return (table @ matrix.T)[line]
