"""The law that a certificate is about: in floats for the solvers, and exactly for the file."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from flint import arb, fmpq
from scipy.linalg import blas

from harness.measures import Measure, joint
from harness.measures.base import Integrator
from harness.numerics.balls import working_precision
from harness.parameters import Floats
from harness.quadrature.moments import from_two_rules, moments_by_rule
from harness.sos.basis import MonomialBasis, monomials
from harness.sos.whitening import whiten_covariance, whiten_points

_BLOCK_ENTRIES = 2**18
# Beyond these, a certificate's own remainder would overflow or lose its digits.
_EXPONENTS = range(-940, 980)


@dataclass(frozen=True)
class MomentMatrix:
    basis: MonomialBasis
    matrix: Floats
    """E z(X)z(X)', divided by 2^exponent so that it is near 1."""
    exponent: int
    """An even number."""
    arrays: dict[str, Any]
    """The keys that state the law in a certificate's file."""
    radius: float = 0.0
    """In the units of `matrix`, how far its form may lie from the true one on the sphere."""
    computed: bool = False
    """Whether the radius is an estimate from quadrature, and not an enclosure."""
    points: Floats | None = None
    """If the law is uniform on some points: those, centred or whitened, up to a common factor."""


def law_of_points(points: Floats, degree: int, centered: bool, whiten: bool) -> MomentMatrix:
    arrays: dict[str, Any] = {"X": points, "centered": centered or whiten}
    if whiten:
        arrays["W"], points = whiten_points(points)
    basis = MonomialBasis(points.shape[1], degree)
    exponent = _exponent(points)
    points = np.ldexp(points, -exponent)
    if centered and not whiten:
        # Differences from one of the points are exact where the mean would swamp the spread.
        points -= points[0].copy()
        points -= points.mean(axis=0)
        shift = _exponent(points)
        exponent += shift
        points = np.ldexp(points, -shift)
    total = np.zeros((basis.size, basis.size), order="F")
    block = max(256, _BLOCK_ENTRIES // basis.size)
    for start in range(0, len(points), block):
        lifted = basis.lift(np.ascontiguousarray(points[start : start + block].T))
        total = blas.dsyrk(1 / len(points), lifted.T, 1.0, total, trans=1, overwrite_c=True)
    matrix = np.ascontiguousarray(total + np.triu(total, 1).T)
    shift = _exponent(matrix.diagonal()) // 2 * 2
    exponent = _in_range(exponent * basis.degree + shift) if matrix.any() else 0
    return MomentMatrix(basis, np.ldexp(matrix, -shift), exponent, arrays, points=points)


def law_of_measure(measure: Measure, degree: int, centered: bool, whiten: bool) -> MomentMatrix:
    """Without closed forms, all is done by two rules, whose errors cancel as centring does."""
    computed, dimension, centered = False, measure.dimension, centered or whiten

    def integrate(line: Measure, count: int, fine: bool = True) -> list[arb]:
        nonlocal computed
        computed = True
        return moments_by_rule(line, count, fine)

    def moments(order: int, matrix: Floats | None, integrate: Integrator) -> Any:
        """Of one coordinate up to that order, or else of each monomial of that degree."""
        if measure.is_product:
            standard, scale = measure.enclosed_moments(order + 1, integrate), arb(measure.scale)
            loc = -scale * standard[1] if centered else arb(measure.loc)
            factor = arb(1 if matrix is None else matrix[0, 0])
            return joint.placed_moments(standard, loc * factor, scale * factor)
        mean = measure.joint_moments(monomials(dimension, 1), None, integrate) if centered else None
        if matrix is None:
            return measure.joint_moments(monomials(dimension, order), mean, integrate)
        forms = joint.as_balls(matrix)
        of_x = partial(measure.joint_moments, centre=None, integrate=integrate)
        return joint.of_image(of_x, forms, -forms @ mean, monomials(len(matrix), order))

    # Centring cancels, for each power, the bits by which the mean exceeds the spread.
    with working_precision(128 + 64 * degree):
        matrix = _whitening(measure, moments(2, None, integrate)) if whiten else None
        balls = moments(degree, matrix, integrate)
        if computed:
            coarse = moments(degree, matrix, partial(integrate, fine=False))
            balls = from_two_rules(balls, coarse)
        basis = MonomialBasis(dimension if matrix is None else len(matrix), degree)
        law = _product_law(balls, basis) if measure.is_product else _table_law(balls, basis)
    arrays = law.arrays if matrix is None else law.arrays | {"W": matrix}
    return replace(law, arrays=arrays, computed=computed)


def _whitening(measure: Measure, second_moments: Any) -> Floats:
    values = np.array([0.0 if ball.contains(0) else float(ball) for ball in second_moments])
    if measure.is_product:
        return whiten_covariance(values[2:, None])[0, 0] * np.eye(measure.dimension)
    covariance, (i, j) = np.empty((measure.dimension,) * 2), monomials(measure.dimension, 2).T
    covariance[i, j] = covariance[j, i] = values
    return whiten_covariance(covariance)


def _product_law(balls: list[arb], basis: MonomialBasis) -> MomentMatrix:
    degree = basis.degree
    step = _magnitude(balls[-1]) // degree
    exponent = _in_range(step * degree)
    fractions = [fmpq(1), *map(_short_fraction, balls[1:])]
    radii = np.array([_rounded_up(b - f) for b, f in zip(balls, fractions, strict=True)])
    radii[0] = 0
    scaled = np.array([float(arb(f) / arb(2) ** (step * k)) for k, f in enumerate(fractions)])
    scaled_radii = np.ldexp(radii, -step * np.arange(degree + 1))
    values, errors = np.ones(len(basis.norms)), np.zeros(len(basis.norms))
    for k in joint.powers(monomials(basis.dimension, degree)).T:
        errors = errors * (np.abs(scaled) + scaled_radii)[k] + np.abs(values) * scaled_radii[k]
        values *= scaled[k]
    arrays = {"moments": np.array([f"{f.p}/{f.q}" for f in fractions]), "radii": radii}
    return _law(values, errors, exponent, arrays, basis)


def _table_law(balls: Any, basis: MonomialBasis) -> MomentMatrix:
    exponent = _in_range(_magnitude(max(ball.abs_upper() for ball in balls)) // 2 * 2)
    table = np.array([float(ball) for ball in balls])
    radii = np.array(
        [_rounded_up(ball - mid) for ball, mid in zip(balls, table.tolist(), strict=True)]
    )
    arrays = {"table": table, "radii": radii}
    return _law(np.ldexp(table, -exponent), np.ldexp(radii, -exponent), exponent, arrays, basis)


def _law(
    values: Floats, errors: Floats, exponent: int, arrays: dict[str, Any], basis: MonomialBasis
) -> MomentMatrix:
    matrix = basis.matrix(values * basis.norms)
    shift = _exponent(matrix.diagonal()) // 2 * 2
    radius = float(np.linalg.norm(np.ldexp(errors, -shift) * basis.norms))
    exponent = _in_range(exponent + shift)
    return MomentMatrix(basis, np.ldexp(matrix, -shift), exponent, arrays, radius)


def _short_fraction(ball: arb) -> fmpq:
    """A fraction in a tight ball or very near it, so that the moment 1/5 is stored as 1/5."""
    if ball.contains(0):
        return fmpq(0)
    with working_precision(128):
        mantissa, exponent = (+ball.mid()).mid().man_exp()
    middle = int(mantissa) * Fraction(2) ** int(exponent)
    short = middle.limit_denominator(10**9)
    near = abs(short - middle) * 10**30 < abs(middle)
    return fmpq(*(short if near else middle).as_integer_ratio())


def _rounded_up(ball: arb) -> float:
    """A float that is no less than the absolute value of anything in the ball."""
    return 0.0 if ball.is_zero() else float(np.nextafter(float(ball.abs_upper()), np.inf))


def _magnitude(ball: arb) -> int:
    mantissa, exponent = ball.abs_upper().man_exp()
    return int(exponent) + mantissa.bit_length()


def _exponent(values: Floats) -> int:
    return int(np.frexp(np.abs(values).max())[1])


def _in_range(exponent: int) -> int:
    if exponent not in _EXPONENTS:
        raise OverflowError(
            f"the moments are near 1e{round(exponent * np.log10(2))}, outside the range of a "
            "certificate, 1e-283 to 1e295; rescale X or lower the degree"
        )
    return exponent
