"""Covariances, for `unit_variance` and for a `linear` measure with a given covariance."""

from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from flint import arb

from harness.measures.parts import Atoms, DensityPart, Part
from harness.numerics.balls import working_precision
from harness.parameters import Floats, Integers

if TYPE_CHECKING:
    from harness.measures.base import Measure

_TOLERANCE = 1e-11
"""On a variance from quadrature: a tenth of the error up to which a residual is `ok`."""
_MAX_LATTICE = 2**23
_BITS = 512


def deviations(measure: "Measure") -> Floats:
    """The standard deviation of each coordinate."""
    _check_finite(measure)
    if masses := measure.point_masses():
        centred = masses.points - masses.points[0]
        centred -= np.average(centred, 0, masses.weights)
        return np.sqrt(np.average(centred**2, 0, masses.weights))
    if measure.dimension > 1 and (marginals := measure.marginals()):
        return np.concatenate([deviations(law) for law in marginals.laws])[marginals.index]
    # Under rotation invariance, the first coordinate stands for all.
    variables = np.arange(1 if measure.radial() else measure.dimension)
    return np.resize(_covariances(measure, variables, variables) ** 0.5, measure.dimension)


def covariance(measure: "Measure") -> Floats:
    if measure.marginals() or measure.radial():
        return np.diag(deviations(measure) ** 2)
    _check_finite(measure)
    rows, columns = np.triu_indices(measure.dimension)
    matrix = np.empty((measure.dimension,) * 2)
    matrix[rows, columns] = matrix[columns, rows] = _covariances(measure, rows, columns)
    return matrix


def _check_finite(measure: "Measure") -> None:
    if measure.moment_limit <= 2:
        raise ValueError(f"the variance of {measure!r} is infinite; set scale instead")


def _covariances(measure: "Measure", rows: Integers, columns: Integers) -> Floats:
    with working_precision(_BITS):
        means = measure.joint_moments(np.arange(columns.max() + 1)[:, None], None, _integrate)
        products = measure.joint_moments(np.column_stack([rows, columns]), None, _integrate)
        if means is None or products is None:
            raise ValueError(f"{measure!r} states no joint moments, so its variance is not known")
        return (products - means[rows] * means[columns]).astype(float)


def _integrate(law: "Measure", count: int) -> list[arb]:
    """E Z^k for k < count ≤ 3. Each part is integrated about its centre, so nothing cancels."""
    total = np.full(count, arb(0))
    for component in law.decompose():
        sums = np.full(count, arb(0))
        for part in component.parts:
            centre, (mass, first, second) = _central_integrals(part)
            at, scale = arb(centre) * part.scale + part.loc, arb(part.scale)
            own = [mass, at * mass + scale * first]
            sums += np.array([*own, at * (own[1] + scale * first) + scale**2 * second][:count])
        total += sums * (component.share / sums[0])
    return list(total / total[0])


@lru_cache(maxsize=64)
def _central_integrals(part: Part) -> tuple[float, list[arb]]:
    if isinstance(part, Atoms):
        centre = float(part.points[part.points.size // 2])
        return centre, [arb(part.weights @ (part.points - centre) ** k) for k in range(3)]
    with np.errstate(all="ignore"):
        beside = np.clip(part.centre + part.width * np.linspace(-1, 1, 9), *part.ends)
        heights = part.log_density(np.round(beside) if part.on_integers else beside)
        top = float(heights[np.isfinite(heights)].max())
        values, errors = (_on_lattice if part.on_integers else _on_intervals)(part, top)
    sizes = np.array([values[0], np.sqrt(values[0] * values[2]), values[2]])
    if not np.all(errors <= _TOLERANCE * sizes):
        raise ValueError("quadrature cannot find this law's variance to 1e-11; set scale instead")
    return part.centre, [value * arb(top).exp() for value in values.tolist()]


def _on_lattice(part: DensityPart, top: float) -> tuple[Floats, Floats]:
    reach = int(min(256 * part.width + 256, _MAX_LATTICE))
    z = np.arange(
        max(part.ends[0], part.centre - reach), min(part.ends[1], part.centre + reach) + 1
    )
    terms = np.exp(part.log_density(z) - top) * (z - part.centre) ** np.arange(3)[:, None]
    return terms.sum(axis=1), np.abs(terms[:, abs(z - part.centre) > reach / 2]).sum(axis=1)


def _on_intervals(part: DensityPart, top: float) -> tuple[Floats, Floats]:
    """QUADPACK's extrapolation follows a singular end and a heavy tail alike."""
    from scipy import integrate

    @cache
    def density(t: float) -> float:
        log = part.log_density(np.array([part.centre + part.width * t]))[0] - top
        return float(np.exp(log)) * part.width if log < np.inf else 0.0

    def integrand(t: float, k: int) -> float:
        return density(t) * (part.width * t) ** k

    low, high, *kinks = (np.array([*part.ends, *part.breakpoints]) - part.centre) / part.width
    around = [t for t in (0, -2, 2, -8, 8, -32, 32) if low + 0.5 < t < high - 0.5]
    cuts = np.unique(np.clip([low, high, *kinks, *around], low, high))
    results = [
        [
            integrate.quad(integrand, a, b, (k,), True, epsabs=0, epsrel=1e-13, limit=200)[:2]
            for a, b in pairwise(cuts)
        ]
        for k in range(3)
    ]
    values, errors = np.sum(results, axis=1).T
    return values, errors
