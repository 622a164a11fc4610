"""Residual curves in double precision, each point with its error."""

from dataclasses import dataclass

import numpy as np

from harness.approximation.estimates import TARGET_ERROR, Estimates, disagreement, through_root
from harness.numerics.arrays import EPSILON, TINY
from harness.parameters import Floats
from harness.polynomials.recurrence import Projection, project_stably
from harness.quadrature.gauss.mesh import GaussMesh
from harness.quadrature.gauss.rule import Rule

MAX_LOSS = 1e-5
"""Past this loss of orthogonality a degree has no error estimate: the loss enters a residual
squared, and so stays under the target of 1e-10."""

_MAX_ROUNDS = 24
BASIS_NOISE = 1e-14
"""What rounding leaves in the tails of an orthonormal polynomial."""
_BASIS_ERROR = 1e-12
"""The error at which the orthogonal polynomials count as settled."""
_PROGRESS = 0.7
_MAX_STALLS = 3


@dataclass(frozen=True)
class DoubleFit:
    """The projection of every function on one rule. Values are in units of 2^exponent."""

    rule: Rule
    projection: Projection
    values: Floats
    exponents: list[int]

    @classmethod
    def on(cls, mesh: GaussMesh, fine: bool) -> "DoubleFit":
        rule = mesh.rule(fine)
        weighed = [rule.weigh(function) for function in mesh.functions]
        shape = (len(weighed), *rule.x.shape)
        values = np.array([values for values, _ in weighed]).reshape(shape)
        projection = project_stably(rule.y, rule.log_roots, values, mesh.degree)
        return cls(rule, projection, values, [exponent for _, exponent in weighed])


def solve_in_doubles(mesh: GaussMesh) -> tuple[list[Estimates], DoubleFit]:
    """Refine the mesh until its two rules agree, or nothing more can be done.

    The error has four parts: the rules' disagreement; what the panels' highest coefficients and
    the window's edges say is unresolved; the mass outside the window; and the rounding floor.
    """
    best = np.inf
    stalls = 0
    for attempt in range(_MAX_ROUNDS):
        coarse, fine = DoubleFit.on(mesh, False), DoubleFit.on(mesh, True)
        residuals = fine.projection.residuals()
        to_fine = np.exp2(np.subtract(coarse.exponents, fine.exponents, dtype=float))[:, None]
        differences = np.abs(coarse.projection.residuals() * to_fine - residuals)
        norms = np.sqrt(np.square(fine.values).sum(axis=(1, 2)))[:, None]
        floors = _rounding_floors(mesh, fine, norms)
        scales = np.maximum(residuals[:, -1:], floors[:, -1:])

        parities, size = coarse.projection.mix.shape
        remainders = coarse.projection.remainders * (to_fine / scales)[:, :, None]
        vectors = np.concatenate([coarse.projection.mix, remainders.reshape(-1, size)])
        energy_errors = mesh.energy_errors(vectors).reshape(-1, parities).sum(axis=1)
        unseen = energy_errors[1:, None] * scales**2
        outside = np.exp(mesh.energy_outside())[:, None] * norms**2
        relative = np.array([disagreement(row) for row in differences / (residuals + floors)])
        errors = (relative + energy_errors[0]) * (residuals + floors) + through_root(
            unseen, residuals
        )

        excess = np.max(
            errors / (0.1 * TARGET_ERROR * residuals + 4 * floors),
            initial=energy_errors[0] / _BASIS_ERROR,
        )
        stalls, best = (0, excess) if excess < _PROGRESS * best else (stalls + 1, best)
        noise = np.repeat([BASIS_NOISE, *(floors[:, -1] / scales[:, 0])], parities)
        if (
            excess <= 1
            or stalls > _MAX_STALLS
            or attempt == _MAX_ROUNDS - 1
            or not mesh.refine(vectors, noise)
        ):
            break
    errors += floors + through_root(outside, residuals)
    shared = mesh.weight_error + np.where(fine.projection.loss > MAX_LOSS, np.inf, 0)
    method = "double precision" if mesh.is_exact else "quadrature"
    estimates = [
        Estimates.of_absolute(values, error, method, exponent).with_errors(shared)
        for values, error, exponent in zip(residuals, errors, fine.exponents, strict=True)
    ]
    return estimates, fine


def settle_recurrence(mesh: GaussMesh) -> None:
    """Refine a mesh that has no functions until its rules agree on the orthogonal polynomials."""
    for _ in range(_MAX_ROUNDS):
        coarse, fine = DoubleFit.on(mesh, False), DoubleFit.on(mesh, True)
        betas = [fit.projection.betas * fit.rule.unit for fit in (coarse, fine)]
        mix = coarse.projection.mix
        if np.allclose(betas[0], betas[1], rtol=_BASIS_ERROR, atol=0) or not mesh.refine(
            mix, np.full(len(mix), BASIS_NOISE)
        ):
            return


def _rounding_floors(mesh: GaussMesh, fit: DoubleFit, norms: Floats) -> Floats:
    """By function and degree, the absolute error that rounding can cause."""
    noise = [
        fit.rule.rounding_noise(function, values, exponent, is_shared=mesh.has_atoms)
        + np.ldexp(function.noise(), -exponent)
        for function, values, exponent in zip(
            mesh.functions, fit.values, fit.exponents, strict=True
        )
    ]
    growth = 3 + np.sqrt(np.arange(mesh.degree + 1))
    return EPSILON * norms * growth + np.array(noise)[:, None] + TINY
