"""A sum of neurons g_j(⟨u_j,z⟩) under a Gaussian, from Hermite coefficients and cosines.

With h_jk the coefficients of g_j and ρ_ij = ⟨u_i,u_j⟩, the part of degree k has the energy
Σ_ij h_ik·h_jk·ρ_ij^k. Beyond the last degree K, each neuron's own tail t_j is known, and two of
them overlap by at most t_i·t_j·|ρ_ij|^(K+1). For ReLU, E f² has a closed form, which needs no tail.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil, inf, log, pi, sqrt
from typing import Self

import numpy as np
from scipy import special
from scipy.linalg import blas

from harness.approximation.estimates import Estimates, through_root
from harness.approximation.multivariate.energies import is_storable
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome, Route
from harness.approximation.problem import Problem
from harness.functions import Field, Function
from harness.measures import Gaussian
from harness.measures.law import gaussian_deviation
from harness.numerics.arrays import EPSILON, TINY, binary_exponent
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Integers
from harness.polynomials import LineBasis, Polynomial, ProductBasis
from harness.quadrature.axis import AxisRule

MAX_WORK = 2e10
"""In pairs of neurons times degrees: about half a minute."""
MAX_DEGREE = 600
"""Not far beyond it, the Hermite functions reach where the weights underflow."""
MAX_KINDS = 256
"""Of neurons that differ in more than their direction."""

_TAIL_WORK = 1e9
"""The series goes on beyond the degree that is asked for while it costs less."""
_GOAL, _FEW_NEURONS = 1e-8, 8
"""With a larger error, quadrature is tried too, unless it has more kinks to follow."""
_BLOCK = 2**17
"""Cosines at a time, so that they stay in the cache."""
_NO_OVERLAP = 1e-16
_LEAST_POWER = 1e-100
"""Smaller powers of a cosine are set to 0, as subnormal numbers are slow."""
_SAME_LENGTH = 46
"""Bits in which the lengths of two forms agree if only rounding parts them."""


def neurons_of(field: Field) -> list[tuple[float, Function, Floats]] | None:
    """f as a constant and terms c·g(⟨w,x⟩), if it is that, for two or more forms."""
    profile, forms = field.subspace or (None, np.empty(0))
    if profile is None or not profile.terms or any(len(term.factors) > 1 for term in profile.terms):
        return None
    found = []
    for coefficient, factors in profile.terms:
        for j, factor in factors.items():
            if not isinstance(factor, Function) or not forms[j].any():
                return None
            found.append((coefficient.real, factor, forms[j]))
    return found if len(found) > 1 else None


def _slopes(function: Function) -> tuple[float, float] | None:
    """α and β, if g is α·t + β·|t|."""
    pieces = function.pieces()
    if pieces is None or pieces.breaks != (0,) or pieces.degree > 1:
        return None
    left, right = pieces.polynomials
    if left[0] or right[0]:
        return None
    return float(right[1] + left[1]) / 2, float(right[1] - left[1]) / 2


@dataclass(frozen=True)
class NeuronSum:
    """f = level + Σ_j sizes[j]·profiles[kinds[j]](⟨units[j], z⟩), for a standard normal z."""

    level: float
    sizes: Floats
    profiles: Sequence[Function]
    kinds: Integers
    units: Floats

    @classmethod
    def of(cls, field: Field, centre: Floats, deviation: float) -> Self | None:
        found = neurons_of(field)
        if found is None or field.subspace is None:
            return None
        functions = {id(function): function for _, function, _ in found}
        is_homogeneous = {key: _slopes(each) is not None for key, each in functions.items()}
        numbers: dict[tuple[int, float, float], int] = {}
        profiles: list[Function] = []
        sizes, kinds = [], []
        for size, function, form in found:
            length, offset = deviation * float(np.linalg.norm(form)), float(form @ centre)
            if is_homogeneous[id(function)] and not offset:
                size, length = size * length, 1.0
            mantissa, exponent = np.frexp(length)
            rounded = np.ldexp(np.round(np.ldexp(mantissa, _SAME_LENGTH)), exponent)
            kind = numbers.setdefault((id(function), rounded, offset), len(numbers))
            if kind == len(profiles):
                profiles.append(function.stretched(length).shifted(-offset / length))
            sizes.append(size)
            kinds.append(kind)
        forms = np.array([form for _, _, form in found])
        level = sum(c.real for c, factors in field.subspace[0].terms or () if not factors)
        units = forms / np.linalg.norm(forms, axis=1, keepdims=True)
        return cls(level, np.array(sizes), profiles, np.array(kinds), units)

    def __call__(self, z: Floats) -> Floats:
        neurons = zip(self.sizes, self.kinds, self.units, strict=True)
        values = (size * self.profiles[kind](z @ u) for size, kind, u in neurons)
        return sum(values, np.full(len(z), self.level))

    def cosines(self) -> Iterator[tuple[Integers, Floats]]:
        """Some neurons at a time, with their cosines to all. A neuron's own is set to 0."""
        count = len(self.units)
        for rows in np.array_split(np.arange(count), min(1 + count**2 // _BLOCK, count)):
            block = np.clip(self.units[rows] @ self.units.T, -1, 1)
            block[np.arange(rows.size), rows] = 0
            yield rows, block

    @cached_property
    def largest_cosine(self) -> float:
        return max(float(np.abs(block).max()) for _, block in self.cosines())

    @cached_property
    def slopes(self) -> Floats | None:
        """α and β for each neuron, if all have them."""
        slopes = list(map(_slopes, self.profiles))
        return None if None in slopes else np.array(slopes)[self.kinds].T * self.sizes

    def last_degree(self, degree: int) -> int:
        """Of the series."""
        if self.slopes is not None:
            return degree
        enough = log(_NO_OVERLAP) / log(min(self.largest_cosine, 1 - EPSILON))
        most = min(MAX_DEGREE, _TAIL_WORK / len(self.units) ** 2)
        return max(ceil(min(degree + enough, most)), degree)

    def expansions(self, degree: int, fine: bool) -> Floats:
        """For each neuron, its coefficients and then the norm of its tail."""
        rows = []
        for profile in self.profiles:
            rule = AxisRule(Gaussian(), degree, functions=[profile], fine=fine)
            values = rule.roots * profile(rule.x)
            by_logs = profile.signs(rule.x) * np.exp(profile.log_abs(rule.x) + rule.rule.log_roots)
            values = np.where(np.isfinite(values) & (rule.roots > TINY), values, by_logs)
            coefficients = rule.vectors @ values
            rows.append(np.r_[coefficients, blas.dnrm2(values - coefficients @ rule.vectors)])
        return np.array(rows)[self.kinds] * self.sizes[:, None]

    def energies(self, coefficients: Floats, tails: Floats) -> tuple[Floats, float]:
        """By degree; and the most by which the tails may overlap."""
        energies, overlap = np.square(coefficients).sum(axis=0), 0.0
        energies[0] = coefficients[:, 0].sum() ** 2
        for rows, cosines in self.cosines():
            powers = cosines.copy()
            for k, column in enumerate(coefficients.T[1:], 1):
                energies[k] += column[rows] @ powers @ column
                powers *= cosines
                if k % 2 == 0:
                    powers[np.abs(powers) < _LEAST_POWER] = 0
            overlap += float(tails[rows] @ np.abs(powers) @ tails)
        return energies, overlap

    def mean_square(self, alphas: Floats, betas: Floats) -> float:
        """Of f - level, by E|s|·|t| = (2/π)·(√(1 - ρ²) + ρ·arcsin ρ) (Cho and Saul, 2009)."""
        total = float(np.square(alphas @ self.units).sum() + (1 - 2 / pi) * betas @ betas)
        for rows, rho in self.cosines():
            kernel = np.sqrt((1 - rho) * (1 + rho)) + rho * np.arcsin(rho)
            total += 2 / pi * float(betas[rows] @ kernel @ betas)
        return total

    def estimates(self, degree: int, fine: Floats, coarse: Floats) -> Estimates:
        """From the `expansions` by two rules."""
        if not TINY / EPSILON < np.abs(fine).max() < inf:
            raise OutOfReachError("the neurons' norms lie beyond the range of doubles")
        exponent = binary_exponent(fine)
        fine, coarse = np.ldexp(fine, -exponent), np.ldexp(coarse, -exponent)
        energies, doubt = self.energies(fine[:, :-1], np.abs(fine[:, -1]))
        beyond, norms = float(fine[:, -1] @ fine[:, -1]), np.linalg.norm(fine, axis=1)
        rounding = EPSILON * (8 + sqrt(energies.size))
        # A residual is a seminorm, so the neurons' own errors add up.
        of_neurons = float((np.linalg.norm(fine - coarse, axis=1) + rounding * norms).sum())
        if self.slopes is not None:
            beyond = self.mean_square(*np.ldexp(self.slopes, -exponent)) - energies.sum()
            doubt = 2 * of_neurons * float(norms.sum())
        sizes = np.square(np.abs(fine).sum(axis=0))
        squares, magnitudes = (
            np.cumsum(each[::-1])[::-1][1 : degree + 2] for each in (np.r_[energies, beyond], sizes)
        )
        values = np.sqrt(np.maximum(squares, 0))
        errors = of_neurons + through_root(doubt + rounding * fine.shape[1] * magnitudes, values)
        return Estimates.of_absolute(values, errors, "Hermite series", exponent)

    def polynomial(
        self, coefficients: Floats, centre: Floats, deviation: float
    ) -> Polynomial | None:
        """By He_k(⟨u,z⟩)/k! = Σ Π_i u_i^α_i·He_α_i(z_i)/α_i!, over the α of total degree k."""
        units, direction, degree = self.units, None, coefficients.shape[1] - 1
        if len(units) < units.shape[1]:
            direction = np.linalg.qr(units.T)[0]
            units, centre = units @ direction, centre @ direction
        if not is_storable(centre.size, degree):
            return None
        betas = np.sqrt(np.arange(1.0, degree + 1))
        axes = [LineBasis(shift, deviation, np.zeros(degree), betas) for shift in centre.tolist()]
        basis = ProductBasis.of(range(centre.size), axes, degree)
        exponents, degrees = basis.exponents, basis.degrees
        log_counts = special.gammaln(degrees + 1) - special.gammaln(exponents + 1).sum(axis=1)
        sums = sum(
            row[degrees] * np.prod(u**exponents, axis=1)
            for row, u in zip(coefficients, units, strict=True)
        )
        whole = np.exp(log_counts / 2) * sums + self.level * (degrees == 0)
        return Polynomial(basis, whole, direction=None if direction is None else direction.tolist())


def by_neurons(problem: Problem) -> Route | None:
    """Under an isotropic Gaussian. Orthogonal forms are left to the products, with more digits."""
    radial, degree = problem.measure.radial(), problem.degree
    deviation = gaussian_deviation(problem.measure)
    if radial is None or not deviation or degree > MAX_DEGREE:
        return None
    neurons = NeuronSum.of(problem.field, radial.centre, deviation)
    if neurons is None or len(neurons.profiles) > MAX_KINDS:
        return None
    pairs = len(neurons.units) ** 2
    if pairs * degree > MAX_WORK or (problem.span and problem.span[0].terms):
        return None

    def run() -> Outcome:
        problem.probe.confirm(
            "f's sum of neurons", lambda x: neurons((x - radial.centre) / deviation)
        )
        last = neurons.last_degree(degree)
        fine, coarse = (neurons.expansions(last, is_fine) for is_fine in (True, False))
        return Outcome(
            neurons.estimates(degree, fine, coarse),
            LOOSE_TOLERANCE,
            "it is under the rounding of the neurons, or their Hermite series converge too slowly",
            partial(neurons.polynomial, fine[:, : degree + 1], radial.centre, deviation),
        )

    goal = _GOAL if len(neurons.units) <= _FEW_NEURONS else inf
    return Route(run, 0.1 * len(neurons.profiles) + 2e-9 * pairs * (degree + 20), goal=goal)
