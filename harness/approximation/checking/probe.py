"""The user's own f at points of μ, against which every rewrite and every result is tested."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from harness.formulas.ties import TieError
from harness.functions.base import Field
from harness.measures import Measure
from harness.numerics.arrays import EPSILON
from harness.numerics.errors import OutOfReachError, UndefinedError, refute
from harness.parameters import Floats, OfPoints

NUDGE = 64 * EPSILON
"""Relative to a coordinate's size: more than any change of variables rounds it by."""

_POINTS, _FEWEST_POINTS, _MAX_ENTRIES = 128, 4, 2**13
_SEED = 0x5EED
"""Not the cell's, so that the check shares no points with Monte Carlo."""
_ROUNDING = 1e-9
"""Of f's size. Sums of products and polynomials lose some digits when they are evaluated."""
_NOISE_SAFETY = 8
_STRAY_SHARE = 0.02
"""At so few of the points, f's own formula may have cancelled its digits, as beside 0/0."""
_CHORDS = 8
_JUMP = 1e-3


@dataclass(frozen=True)
class Sample:
    """Points of μ and f's values there. Nothing is drawn until it is needed."""

    measure: Measure
    field: Field

    @property
    def function(self) -> OfPoints:
        return self.field.evaluate

    @cached_property
    def points(self) -> Floats:
        """None at all, if a plug-in has no sampler. Then nothing is refuted."""
        count = min(max(_MAX_ENTRIES // self.measure.dimension, _FEWEST_POINTS), _POINTS)
        try:
            return self.measure.sample(count, _SEED)
        except NotImplementedError:
            return np.empty((0, self.measure.dimension))

    @cached_property
    def values(self) -> Floats:
        """NaN at a tie that cannot be decided."""
        return _decided(self.function, self.points)

    @cached_property
    def size(self) -> float:
        """A typical |f|, which one wild value does not move."""
        sizes = np.sort(np.abs(self.values[np.isfinite(self.values)]))
        return float(sizes[9 * sizes.size // 10]) if sizes.size else 0.0

    @cached_property
    def nudges(self) -> Floats:
        """For each point, a step of about what rounding could move it by."""
        directions = np.random.default_rng(_SEED).standard_normal(self.points.shape)
        return NUDGE * np.abs(self.points).max(axis=0) * directions

    def check_defined(self) -> None:
        """A rewrite may give f values where it has none, as cos(πx) does for (-1)**x."""
        is_missing = np.isnan(self.values)
        if not is_missing.any():
            return
        # A draw may round onto a point without mass, such as 0 for x·log x.
        points, steps = self.points[is_missing], self.nudges[is_missing]
        ahead, behind = (_decided(self.function, points + side * steps) for side in (1, -1))
        stays_missing = np.isnan(ahead) & np.isnan(behind)
        if stays_missing.mean() > 0.5:
            where = ", ".join(f"{x:.6g}" for x in points[stays_missing][0, :8])
            raise UndefinedError(f"f is not a finite number at ({where})")

    def check_decided(self) -> None:
        """For methods that work on points: a kink that holds mass leaves f there to rounding.

        So does |x| <= 1 under a sphere. Ties on atoms are decided exactly, so atoms stay.
        """
        if not (self.field.switches and self.points.size) or self.measure.marginals():
            return
        points = self.points
        is_atom = (points == np.rint(points)) | ((points[:, None] == points).sum(axis=1) > 1)
        steps = np.where(is_atom, 0, self.nudges)
        ahead, behind = (_decided(self.function, points + side * steps) for side in (1, -1))
        jumps = np.abs(ahead - behind) > _JUMP * (np.abs(ahead) + self.size)
        if np.mean(jumps | (np.isnan(ahead) != np.isnan(behind))) > _STRAY_SHARE:
            raise OutOfReachError("much of μ lies on a kink of f, where rounding decides its value")


@dataclass(frozen=True)
class Probe:
    """A sample, seen in the variables of a problem that may have been reduced.

    >>> from harness.measures import Gaussian
    >>> probe = Probe(Sample(Gaussian(dim=2), Field(lambda x: x.sum(axis=1) ** 2, [0, 1])))
    >>> probe.through(lambda x: x.sum(axis=1)).confirm("the ridge", np.square)
    """

    sample: Sample
    moves: tuple[OfPoints, ...] = ()

    def through(self, move: OfPoints) -> "Probe":
        return replace(self, moves=(*self.moves, move))

    def _moved(self, points: Floats) -> Floats:
        return reduce(lambda moved, move: move(moved), self.moves, points)

    def confirm(self, name: str, rewritten: OfPoints) -> None:
        """Refute a function that should be f, and is not."""
        if not self.holds(rewritten, lambda gaps: np.mean(np.abs(gaps) > 0) <= _STRAY_SHARE):
            refute(f"{name} did not reproduce f at points of μ")

    def confirm_ridge(self, profile: OfPoints, direction: Floats) -> None:
        self.confirm("f's profile along one direction", lambda x: profile(x @ direction))

    def holds(self, other: OfPoints, claim: Callable[[Floats], bool | np.bool_]) -> bool:
        """Whether a claim is true of the gaps f - other, each shrunk by what rounding explains."""
        sample = self.sample
        values = _decided(other, self._moved(sample.points))
        is_known = np.isfinite(sample.values) & np.isfinite(values)
        if not is_known.any():
            return True
        gaps = (sample.values - values)[is_known]
        slack = _ROUNDING * (np.abs(sample.values[is_known]) + sample.size)
        if claim(_shrunk(gaps, slack)):
            return True
        noise = _noise(lambda x: _decided(other, self._moved(x)), sample, values)
        noise += _noise(partial(_decided, sample.function), sample, sample.values)
        slack += _NOISE_SAFETY * (noise[is_known] + np.median(noise[is_known]))
        return bool(claim(_shrunk(gaps, slack)))

    def confirm_degree(self, degree: int) -> None:
        """Refute that f is a polynomial of this degree, by its restrictions to chords.

        At n + 1 Chebyshev points, the alternating sum with halved ends vanishes below degree n. Two
        such sums are taken, since on a symmetric chord either may vanish by parity.
        """
        sample = self.sample
        count = min(_CHORDS, len(sample.points) // 2, 1 + _MAX_ENTRIES // sample.measure.dimension)
        if not count:
            return
        starts, ends = sample.points[:count], sample.points[-count:]
        for order in (degree + 1, degree + 2):
            shares = (1 - np.cos(np.linspace(0, np.pi, order + 1)))[:, None] / 2
            signs = (-1.0) ** np.arange(order + 1)
            signs[[0, -1]] /= 2
            chords = starts[:, None] + shares * (ends - starts)[:, None]
            values, nudged = (
                _decided(sample.function, points.reshape(-1, points.shape[2])).reshape(count, -1)
                for points in (chords, chords + sample.nudges[:count, None])
            )
            slack = _ROUNDING * np.abs(values) + _NOISE_SAFETY * np.abs(nudged - values)
            if np.mean(np.abs(values @ signs) > slack.sum(axis=1)) > 0.5:
                refute(f"f is no polynomial of degree {degree} between points of μ")


def _decided(function: OfPoints, points: Floats) -> Floats:
    if not points.size:
        return np.empty(0)
    try:
        return np.ravel(function(points))
    except TieError as error:
        values = np.full(len(points), np.nan)
        values[~error.rows] = _decided(function, points[~error.rows])
        return values


def _noise(function: OfPoints, sample: Sample, values: Floats) -> Floats:
    """How far the rounding of x moves the values: far, at a jump or under a large mean."""
    ahead, behind = (function(sample.points + side * sample.nudges) for side in (1, -1))
    return np.nan_to_num(np.abs(ahead - values) + np.abs(behind - values), nan=np.inf)


def _shrunk(gaps: Floats, slack: Floats) -> Floats:
    return np.sign(gaps) * np.maximum(np.abs(gaps) - slack, 0)
