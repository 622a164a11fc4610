"""The law that a certificate is about: in floats for the solvers, and exactly for the file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from flint import arb, fmpq
from scipy.linalg import blas

from harness.measures import Measure, joint
from harness.measures.base import Integrator
from harness.numerics.arrays import binary_exponent
from harness.numerics.balls import working_precision
from harness.parameters import Floats
from harness.quadrature.moments import from_two_rules, moments_by_rule
from harness.sos.basis import MonomialBasis, monomials
from harness.sos.dense.lifted_table import LiftedTable, as_doubles, rounded_up
from harness.sos.lifting import too_dependent
from harness.sos.sample import MAX_DISTORTION, Sample
from harness.sos.subject import Subject, in_range
from harness.sos.whitening import distortion_of, too_narrow, whiten_covariance

_BLOCK_ENTRIES = 2**18


@dataclass(frozen=True)
class MomentMatrix:
    basis: MonomialBasis
    matrix: Floats
    """E z(Y)z(Y)', divided by 2^exponent so that it is near 1."""
    exponent: int
    """An even number."""
    subject: Subject
    radius: float = 0.0
    """In the units of `matrix`, how far its form may lie from the true one on the sphere."""


def law_of_sample(sample: Sample, degree: int) -> MomentMatrix:
    points = sample.points
    basis = MonomialBasis(points.shape[1], degree)
    total = np.zeros((basis.size, basis.size), order="F")
    block = max(256, _BLOCK_ENTRIES // basis.size)
    for start in range(0, len(points), block):
        lifted = basis.z(np.ascontiguousarray(points[start : start + block].T))
        total = blas.dsyrk(1 / len(points), lifted.T, 1.0, total, trans=1, overwrite_c=True)
    matrix = np.ascontiguousarray(total + np.triu(total, 1).T)
    shift = binary_exponent(matrix.diagonal()) // 2 * 2
    exponent = in_range(sample.exponent * degree + shift) if matrix.any() else 0
    return MomentMatrix(basis, np.ldexp(matrix, -shift), exponent, sample)


class _Quadrature:
    """The moments of a measure's lines that have no closed forms."""

    is_used = False

    def fine(self, line: Measure, count: int) -> list[arb]:
        self.is_used = True
        return moments_by_rule(line, count)

    def enclosed(self, moments: Callable[[Integrator], Any]) -> Any:
        """All is done by each of two rules, so that their errors cancel as centring does."""
        balls = moments(self.fine)
        if self.is_used:
            return from_two_rules(balls, moments(partial(moments_by_rule, fine=False)))
        return balls


def law_of_measure(
    measure: Measure, degree: int, centered: bool, whiten: bool, lift: int | None
) -> MomentMatrix:
    quadrature, order = _Quadrature(), degree * (lift or 1)
    # Centring cancels, for each power, the bits by which the mean exceeds the spread.
    with working_precision(128 + 64 * order):
        if not (whiten or lift):
            law = _plain_law(measure, degree, centered, None, quadrature)
            return replace(law, subject=replace(law.subject, computed=quadrature.is_used))
        matrix, distortion = _whitening(measure, quadrature.fine)
        if lift:
            law = _lifted_law(measure, degree, lift, matrix, quadrature)
            subject = law.subject
        elif distortion <= MAX_DISTORTION:
            law = _plain_law(measure, degree, True, matrix, quadrature)
            subject = Subject(arrays=law.subject.arrays | {"W": matrix}, distortion=distortion)
        else:
            raise too_narrow()
    return replace(law, subject=replace(subject, whitening=matrix, computed=quadrature.is_used))


def _plain_law(
    measure: Measure, degree: int, centered: bool, matrix: Floats | None, quadrature: _Quadrature
) -> MomentMatrix:
    balls = quadrature.enclosed(partial(_moments, measure, degree, centered, matrix))
    basis = MonomialBasis(measure.dimension if matrix is None else len(matrix), degree)
    return _product_law(balls, basis) if measure.is_product else _table_law(balls, basis)


def _moments(
    measure: Measure, order: int, centered: bool, matrix: Floats | None, integrate: Integrator
) -> Any:
    """Of one coordinate up to that order, or else of each monomial of that degree."""
    if measure.is_product:
        standard, scale = measure.enclosed_moments(order + 1, integrate), arb(measure.scale)
        loc = -scale * standard[1] if centered else arb(measure.loc)
        factor = arb(1 if matrix is None else matrix[0, 0])
        return joint.placed_moments(standard, loc * factor, scale * factor)
    mean = _mean(measure, integrate) if centered else None
    if matrix is None:
        return measure.joint_moments(monomials(measure.dimension, order), mean, integrate)
    forms = joint.as_balls(matrix)
    of_x = partial(measure.joint_moments, centre=None, integrate=integrate)
    return joint.of_image(of_x, forms, -forms @ mean, monomials(len(matrix), order))


def _mean(measure: Measure, integrate: Integrator) -> Any:
    return measure.joint_moments(monomials(measure.dimension, 1), None, integrate)


def _lifted_law(
    measure: Measure, degree: int, lift: int, matrix: Floats, quadrature: _Quadrature
) -> MomentMatrix:
    rows = monomials(len(matrix) + 1, degree * lift)

    def up_to_the_degree(integrate: Integrator) -> Any:
        """The moments of the whitened X, with the constant 1 as its variable 0."""
        if measure.is_product:
            single = np.array(_moments(measure, degree * lift, True, matrix, integrate))
            return single[np.where(rows, joint.powers(rows), 0)].prod(axis=1)
        forms = joint.as_balls(np.insert(matrix, 0, 0, axis=0))
        shift = -forms @ _mean(measure, integrate)
        shift[0] = arb(1)
        of_x = partial(measure.joint_moments, centre=None, integrate=integrate)
        return joint.of_image(of_x, forms, shift, rows)

    table = LiftedTable(quadrature.enclosed(up_to_the_degree), len(matrix), degree, lift)
    law = _table_law(table.moments(), MonomialBasis(table.rank, degree))
    if law.radius > MAX_DISTORTION:
        raise too_dependent(lift)
    subject = table.subject(_mean(measure, quadrature.fine), matrix)
    # The checker lifts in an order of its own, and rounds the results to doubles as well.
    return replace(law, subject=subject, radius=2 * law.radius)


def _whitening(measure: Measure, integrate: Integrator) -> tuple[Floats, float]:
    """W, and how far it leaves the covariance from the identity."""
    second = _moments(measure, 2, True, None, integrate)
    size = 1 if measure.is_product else measure.dimension
    covariance, (i, j) = np.empty((size, size), dtype=object), monomials(size, 2).T
    covariance[i, j] = covariance[j, i] = second[2] if measure.is_product else second
    matrix = whiten_covariance(covariance)
    distortion = distortion_of(matrix, covariance)
    return (matrix * np.eye(measure.dimension) if measure.is_product else matrix), distortion


def _product_law(balls: list[arb], basis: MonomialBasis) -> MomentMatrix:
    degree = basis.degree
    step = _magnitude(balls[-1]) // degree
    exponent = in_range(step * degree)
    fractions = [fmpq(1), *map(_short_fraction, balls[1:])]
    radii = np.array([rounded_up(b - f) for b, f in zip(balls, fractions, strict=True)])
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
    exponent = in_range(_magnitude(max(ball.abs_upper() for ball in balls)) // 2 * 2)
    (table,), radii = as_doubles(np.array(balls), 1)
    arrays = {"table": table, "radii": radii}
    return _law(np.ldexp(table, -exponent), np.ldexp(radii, -exponent), exponent, arrays, basis)


def _law(
    values: Floats, errors: Floats, exponent: int, arrays: dict[str, Any], basis: MonomialBasis
) -> MomentMatrix:
    matrix = basis.matrix(values * basis.norms)
    shift = binary_exponent(matrix.diagonal()) // 2 * 2
    radius = float(np.linalg.norm(np.ldexp(errors, -shift) * basis.norms))
    exponent = in_range(exponent + shift)
    return MomentMatrix(basis, np.ldexp(matrix, -shift), exponent, Subject(arrays=arrays), radius)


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


def _magnitude(ball: arb) -> int:
    mantissa, exponent = ball.abs_upper().man_exp()
    return int(exponent) + mantissa.bit_length()
