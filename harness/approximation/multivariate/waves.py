"""cos⟨ξ,x⟩ under a product measure, in any dimension.

exp(i⟨ξ,x⟩) is a product, so its coefficient at a multi-index α is the product z_α of the
coordinates' coefficients. The cosine's is Re z_α, and (Re z)² = (|z|² + Re z²)/2. Summed over the
α of each total degree, both terms are convolutions.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import log

import numpy as np
from flint import acb, acb_poly, arb, ctx

from harness.approximation.estimates import TARGET_ERROR, Estimates, disagreement
from harness.approximation.line import deep
from harness.approximation.line.solve import highest_defined_degree
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.functions import Cos
from harness.functions.members import Sin
from harness.measures import Measure
from harness.parameters import Floats
from harness.polynomials.bases import (
    MultivariatePolynomial,
    ProductBasis,
    count_polynomials,
    graded_exponents,
)
from harness.polynomials.chebyshev_algorithm import BallProjection, Moments, project_moments
from harness.quadrature.closed_forms import closed_form_recurrence, wave_moments
from harness.quadrature.mesh import Mesh
from harness.quadrature.power_sums import BallRule
from harness.quadrature.rule import Rule

MAX_WAVE_DEGREE = 512
MAX_WAVE_WORK = 10**8
"""Distinct frequencies times the square of the degree, counted as 32 at least."""
_MAX_COEFFICIENTS = 20_000


def check_waves(frequencies: Floats, degree: int) -> None:
    distinct = np.unique(frequencies).size
    if degree > MAX_WAVE_DEGREE or distinct * max(degree, 32) ** 2 > MAX_WAVE_WORK:
        raise ValueError(
            f"cos in several dimensions goes up to degree {MAX_WAVE_DEGREE}, with distinct "
            f"frequencies times degree² up to {MAX_WAVE_WORK:,}; this has {distinct:,} "
            f"frequencies and degree {degree}"
        )


@dataclass(frozen=True)
class _Waves:
    """The distinct frequencies, and how many coordinates have each."""

    frequencies: list[float]
    counts: list[int]
    degree: int

    def from_closed_forms(self, measure: Measure) -> BallProjection | None:
        mixed, doubled = [], []
        for frequency in self.frequencies:
            single = wave_moments(measure, arb(frequency), self.degree + 1)
            double = wave_moments(measure, 2 * arb(frequency), 1)
            if single is None or double is None:
                return None
            mixed += [[value.real for value in single], [value.imag for value in single]]
            doubled.append(double[0])
        if (recurrence := closed_form_recurrence(measure, self.degree)) is None:
            return None
        return self._combine(Moments(recurrence, mixed, [arb(0)] * len(mixed)), doubled)

    def from_rule(self, rule: Rule, degree: int) -> BallProjection:
        functions = [kind(omega=each) for each in self.frequencies for kind in (Cos, Sin)]
        balls = BallRule(rule, functions)
        moments, total = balls.moments(degree), sum(balls.weights)
        doubled = []
        for index in range(0, len(functions), 2):
            halves = zip(balls.values[index], balls.values[index + 1], strict=True)
            cross = sum(
                w * c * s for pair in halves for w, c, s in zip(balls.weights, *pair, strict=True)
            )
            doubled.append(acb(2 * moments.energies[index] - 1, 2 * cross / total))
        return self._combine(moments, doubled)

    def _combine(self, moments: Moments, doubled: list[acb]) -> BallProjection:
        """The coordinates' projection, with the cosine's squared residuals as its only curve."""
        one = project_moments(moments)
        # With fewer atoms than degrees, the expansion is complete and not cut short.
        complete = one.degree == len(moments.mixed[0]) - 1
        length = (self.degree if complete else one.degree) + 1
        moduli, squares, at_double = acb_poly([1]), acb_poly([1]), acb(1)
        for index, count in enumerate(self.counts):
            z = list(map(acb, *one.coefficients[2 * index : 2 * index + 2]))
            moduli = _times_power(moduli, acb_poly([c * c.conjugate() for c in z]), count, length)
            squares = _times_power(squares, acb_poly([c * c for c in z]), count, length)
            at_double *= doubled[index] ** count
        remaining = [(1 + at_double.real) / 2]
        for k in range(length):
            remaining.append(remaining[-1] - (moduli[k].real + squares[k].real) / 2)
        return replace(one, squares=[remaining[1:]])


def _times_power(total: acb_poly, factor: acb_poly, power: int, length: int) -> acb_poly:
    while power:
        if power % 2:
            total = (total * factor).truncate(length)
        power //= 2
        factor = (factor * factor).truncate(length) if power else factor
    return total


def solve_waves(coordinate: Measure, frequencies: Floats, degree: int) -> Outcome:
    variables = np.flatnonzero(frequencies)
    distinct, kinds, counts = np.unique(
        frequencies[variables], return_inverse=True, return_counts=True
    )
    waves = _Waves(distinct.tolist(), counts.tolist(), degree)
    if found := deep.tighten(lambda: waves.from_closed_forms(coordinate), degree):
        projection, frame = found[0], (coordinate.loc, coordinate.scale)
        estimates = Estimates.of_squares(projection.squares[0], "factorisation, proved")
    else:
        projection, frame, estimates = _by_quadrature(coordinate, waves)

    def polynomial() -> MultivariatePolynomial | None:
        if count_polynomials(variables.size, degree) > _MAX_COEFFICIENTS:
            return None
        exponents = graded_exponents(variables.size, degree, projection.degree)
        table = np.array(projection.coefficients, dtype=float)
        coefficients = (table[::2] + 1j * table[1::2])[kinds, exponents].prod(axis=1).real
        alphas, betas = (np.array(c, dtype=float) for c in (projection.alphas, projection.betas))
        basis = ProductBasis(variables.tolist(), *frame, alphas, betas, exponents)
        return MultivariatePolynomial(basis, coefficients)

    obstacle = "more bits and nodes, up to their limits, did not settle it; it may be exactly 0"
    return Outcome(estimates.padded(degree + 1), LOOSE_TOLERANCE, obstacle, polynomial)


def _by_quadrature(
    coordinate: Measure, waves: _Waves
) -> tuple[BallProjection, tuple[float, float], Estimates]:
    fastest = 2 * max(map(abs, waves.frequencies))
    depth = 0.0
    for spare in (8, 32 + waves.degree, 96 + 3 * waves.degree):
        target = highest_defined_degree(coordinate, waves.degree + spare)
        mesh = Mesh(coordinate, [Cos(omega=fastest), Sin(omega=fastest)], target)
        mesh.cover(depth)
        degree = min(waves.degree, mesh.degree)
        rules = [mesh.rule(fine) for fine in (False, True)]
        nodes = rules[1].size * len(waves.frequencies)

        def solve(rule: Rule, degree: int = degree) -> Callable[[], BallProjection]:
            return lambda: waves.from_rule(rule, degree)

        found = deep.tighten(solve(rules[1]), waves.degree, nodes)
        assert found is not None
        projection, bits = found
        method = "factorisation, proved" if mesh.is_exact else "factorisation, deep quadrature"
        estimates = Estimates.of_squares(projection.squares[0], method).padded(waves.degree + 1)
        if mesh.is_exact:
            break
        with ctx.workprec(bits):
            coarse = Estimates.of_squares(solve(rules[0])().squares[0], "").padded(len(estimates))
        log_squares = 2 * log(2) * estimates.log2
        tight = np.isfinite(estimates.errors + coarse.errors)
        errors = disagreement(np.where(tight, np.abs(coarse.ratio(estimates) - 1), 0))
        errors += sum(waves.counts) * np.exp(mesh.energy_outside().max() - log_squares)
        errors += np.r_[mesh.weight_error, np.full(waves.degree, np.inf)][: errors.size]
        estimates = estimates.with_errors(errors)
        if mesh.exhausted or np.all(errors[tight] <= TARGET_ERROR):
            break
        depth = 50 + log(sum(waves.counts)) - log_squares[tight].min()
    return projection, (mesh.shift, mesh.unit), estimates
