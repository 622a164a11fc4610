"""The search for the least spectral bound, and the margins that make it a proof."""

from dataclasses import dataclass, replace
from math import exp, inf, ldexp, log
from typing import Any

import numpy as np
from scipy import optimize
from scipy.sparse.linalg import LinearOperator, eigsh

from harness.numerics.arrays import EPSILON, binary_exponent
from harness.parameters import Floats
from harness.sos.ascent import largest_moment
from harness.sos.checker.archive import SPECTRAL_VERSION
from harness.sos.checker.features import count_roundings
from harness.sos.sample import Sample
from harness.sos.spectral.correction import Correction, is_correctable, shapes
from harness.sos.spectral.operators import Operator, operator_of
from harness.sos.subject import Goal, Proof, in_range

# The shares of an eigenvalue that its residual may have, while searching and in the end.
_ROUGH, _FINE = 3e-3, 1e-12
_LANCZOS_VECTORS = 24
_SMALL_SIDE = 2 * _LANCZOS_VECTORS
# ρ is searched from the first of these over d to the second, on a logarithmic scale.
_LEAST_SHIFT, _MOST_SHIFT, _SHIFT_STEP = 0.01, 4.0, 0.15
_ASCENT_TOLERANCE = 1e-12
_MARGIN = 1e-9
_LEAST_LEVEL = 2.0**-400
"""Above the checker's room for underflow, and below any level of points that are not all 0."""


@dataclass(frozen=True)
class _Trial:
    correction: Correction | None
    bound: float
    loads: Floats


class _Search:
    """It keeps the best correction that it was offered, and the best witness."""

    def __init__(self, points: Floats, degree: int, goal: Goal) -> None:
        self.points, self.half, self.goal = points, degree // 2, goal
        self.lower, self.witness = largest_moment(points, degree, _ASCENT_TOLERANCE)
        self.best = _Trial(None, inf, np.empty(0))
        self._trials = 0
        self._offer(None)

    @property
    def closed(self) -> bool:
        threshold, bound = self.goal.threshold, self.best.bound
        if threshold is not None and not self.lower <= threshold < bound * (1 + _ROUGH):
            return True
        is_tight = bound * (1 - self.goal.tolerance / 2) <= self.lower
        return is_tight or self._trials >= self.goal.max_iterations

    def run(self) -> None:
        dimension = self.points.shape[1]
        if not self.closed and is_correctable(dimension, 2 * self.half):
            first, *others = shapes(self.points)
            ends = log(_LEAST_SHIFT / dimension), log(_MOST_SHIFT)
            found = optimize.minimize_scalar(
                self._bound, args=(first,), bounds=ends, options={"xatol": _SHIFT_STEP}
            )
            for shape in others:
                self._bound(found.x, shape)
        # Points that act together, as a cluster of outliers does, stand out in the eigenvector.
        weights = np.abs(self.best.loads)
        value, direction = largest_moment(self.points, 2 * self.half, _ASCENT_TOLERANCE, weights)
        if value > self.lower:
            self.lower, self.witness = value, direction

    def _bound(self, log_shift: float, shape: Floats) -> float:
        if self.closed:
            return self.best.bound
        return self._offer(Correction.of(self.points, self.half, shape, exp(log_shift)))

    def _offer(self, correction: Correction | None) -> float:
        operator = operator_of(self.points, self.half, correction)
        value, vector = _top_eigenpair(operator, _ROUGH)
        bound = value * (correction.constant(self.half) if correction else 1)
        self._trials += 1
        if bound < self.best.bound:
            self.best = _Trial(correction, bound, operator.loads(vector))
        return bound


def prove(sample: Sample, degree: int, goal: Goal) -> Proof:
    points, half, exponent = sample.points, degree // 2, sample.exponent * degree
    if goal.threshold is not None:
        with np.errstate(over="ignore"):
            goal = replace(goal, threshold=np.ldexp(goal.threshold, -exponent))
    search = _Search(points, degree, goal)
    search.run()

    correction = search.best.correction
    level = _level(sample, half, correction)
    bound = level * (correction.constant(half) if correction else 1)
    upper = (bound ** (1 / degree) + sample.error) ** degree * (1 + _MARGIN)
    lower = _attained(sample, search.witness, degree)
    in_range(exponent + binary_exponent(upper))

    arrays: dict[str, Any] = {
        "version": SPECTRAL_VERSION,
        "exponent": sample.exponent,
        "level": level,
    }
    if correction:
        arrays |= {"S": correction.shape, "t": correction.scales, "rho": correction.shift}
    upper, lower = ldexp(upper, exponent), ldexp(lower, exponent)
    return Proof(upper, lower, lower, search.witness, arrays)


def _attained(sample: Sample, witness: Floats, degree: int) -> float:
    """The moment along the witness, with room for our rounding and the checker's."""
    count, dimension = sample.points.shape
    rounding = 4 * EPSILON * (dimension + 8)
    along = np.maximum(np.abs(sample.points @ witness) - sample.error - rounding, 0)
    summing = 4 * EPSILON * (count + 2 * degree)
    return float(np.mean(along**degree)) * (1 - summing - degree * rounding)


def _level(sample: Sample, half: int, correction: Correction | None) -> float:
    """The top eigenvalue, with room for Lanczos's residual and for the checker's rounding."""
    count, dimension = sample.points.shape
    operator = operator_of(sample.points, half, correction)
    value, _ = _top_eigenpair(operator, _FINE)
    # No Hermite tensor is over twice as long for each order, with absolute values throughout.
    lengths = np.linalg.norm(sample.points, axis=1) + sample.error
    stretch = 2**half if correction else 1
    trace = stretch**2 * np.mean(lengths ** (2 * half))
    # The checker computes the points anew, and its Φ is this far from ours in the mean square.
    apart = stretch * half * sample.error * np.sqrt(np.mean(lengths ** (2 * half - 2)))
    factoring = 4 * EPSILON * (operator.side + 4) ** 2
    forming = 4 * EPSILON * count_roundings(count, dimension, 2 * half) * trace
    return float((np.sqrt(value) + apart) ** 2 * (1 + _MARGIN + factoring) + forming + _LEAST_LEVEL)


def _top_eigenpair(operator: Operator, tolerance: float) -> tuple[float, Floats]:
    side = operator.side
    start = np.random.default_rng(0).standard_normal(side)
    size = float(np.linalg.norm(operator(start)))
    if not size:
        return 0.0, start
    if side <= _SMALL_SIDE:
        values, vectors = np.linalg.eigh([operator(column) for column in np.eye(side)])
        return float(values[-1]), vectors[:, -1]
    # ARPACK's tolerance is relative only for eigenvalues that are not tiny.
    scaled = LinearOperator((side, side), lambda vector: operator(vector) / size, dtype=float)
    values, vectors = eigsh(scaled, 1, which="LA", v0=start, ncv=_LANCZOS_VECTORS, tol=tolerance)
    return float(values[0]) * size, vectors[:, 0]
