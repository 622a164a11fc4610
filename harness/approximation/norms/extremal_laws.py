"""From the dual of a one-sided program to a law on few points that attains its bound.

An interior-point method spreads the dual over every place where the polynomial touches f, and over
its neighbours. Non-negative least squares keeps at most one point for each equation (Carathéodory),
and the two that it then leaves around a point of contact become one.

The laws have μ's moments to about 1e-8 (a last one of odd order, 1e-6), and attain the bounds to
1e-6 of the width. A bound may be only a limit, and its law then has a point just beside a jump,
or a very light one far out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from harness.approximation.norms.table import ErrorTable
from harness.measures import Discrete, Measure, PointMasses
from harness.measures.multivariate.empirical import WeightedPoints
from harness.numerics.arrays import EPSILON, TINY, log_sum
from harness.parameters import Floats
from harness.quadrature.chebyshev.rule import Points

MOMENT_ERROR = 1e-8
"""A law misses no moment by more, in a basis whose means are about 1."""
MEAN_ERROR = 1e-6
"""As a share of the width, a law's E f misses the bound by no more."""

_AIM = 0.1
"""Of those errors. Points further out are tried until they are this small."""
_ODD_MOMENT_ERROR = 1e-6
"""Far points of both signs cancel in such a moment, and rounding leaves no more than this."""
_MERGED = 0.3
"""Of those errors, for one pair of points."""
_LEAST_SHARE = 1e-11
"""Of the largest dual. A place with less is no point of contact."""
_DEPTHS = np.geomspace(2, 650, 32)
"""A point's mass is about exp(-depth) at most. Beyond the last, no double holds it."""
_STEPS_PER_POINT = 30


@dataclass(frozen=True)
class SandwichTable:
    """Weighted by w, so that every polynomial is bounded."""

    table: ErrorTable
    means: Floats
    """E φ/w."""
    reach: float
    """As `OneSided` takes it."""
    log_weight: Callable[[Floats], Floats]
    """log w, at n by d points."""
    log_distance: Callable[[Floats], Floats] = lambda points: np.zeros(len(points))
    """What else speaks against a point: its share of a moment that the table leaves out."""


def extremal_law(
    posed: SandwichTable, places: Floats, duals: Floats, width: float
) -> PointMasses | None:
    """None if it needs masses too small for doubles. `width` is in the table's units."""
    table = posed.table
    # In these units, an equation holds well enough if it is off by 1.
    units = np.r_[MEAN_ERROR * width, np.full(table.size, MOMENT_ERROR)]
    wanted = np.r_[duals @ table.rows(places)[:, 0], posed.means] / units
    points, rows = _rounded(table, places[duals > _LEAST_SHARE * duals.max()])
    depths = posed.log_distance(points) - posed.log_weight(points)
    order = np.argsort(depths)
    counts = np.searchsorted(depths[order], depths.min() + _DEPTHS, side="right")
    for count in np.unique(counts):
        tried = order[:count]
        matrix = rows[tried].T / units[:, None]
        shares, miss = optimize.nnls(matrix, wanted, maxiter=_STEPS_PER_POINT * wanted.size)
        if miss <= _AIM:
            break
    if miss > 1:
        return None
    kept = tried[shares > 0]
    points, shares = points[kept], shares[shares > 0]
    if table.panels.size:
        points, shares = _merged(table, points[:, 0], rows[kept], shares, units)
    masses = shares * np.exp(posed.log_weight(points))
    return PointMasses(points, masses / masses.sum())


def _rounded(table: ErrorTable, places: Floats) -> tuple[Floats, Floats]:
    """The places as points that doubles hold, and [g, φ] there."""
    is_atom = places >= 2 * table.panels.size
    inner, atoms = places[~is_atom], places[is_atom]
    points = table.atom_points[np.searchsorted(table.atom_places, atoms)]
    if not inner.size:
        return points, table.rows(atoms)
    x = table.x(inner, is_inset=True)
    inner = table.places((inner // 2).astype(np.int64), x)
    return np.r_[points, x[:, None]], table.rows(np.r_[atoms, inner])


def _merged(
    table: ErrorTable, x: Floats, rows: Floats, shares: Floats, units: Floats
) -> tuple[Floats, Floats]:
    """Neighbours move to their centre of mass, if that is in the support and changes no mean."""
    first, *others = np.argsort(x)
    kept = [(x[first], shares[first], shares[first] * rows[first])]
    for index in others:
        last, share, total = kept[-1]
        share, total = share + shares[index], total + shares[index] * rows[index]
        centre = np.array([last + (x[index] - last) * shares[index] / share])
        inside = np.flatnonzero((table.ends[:, 0] < centre) & (centre < table.ends[:, 1]))[:1]
        row = table.rows(table.places(inside, centre[: inside.size]))
        if inside.size and np.all(np.abs(share * row - total) <= _MERGED * units):
            kept[-1] = centre[0], share, total
        else:
            kept.append((x[index], shares[index], shares[index] * rows[index]))
    merged, shares = np.array([each[:2] for each in kept]).T
    return merged[:, None], shares


def with_odd_moment(law: PointMasses, rule: Points, degree: int) -> PointMasses | None:
    """A far point supplies the moment of an odd degree, and moves the lower ones very little.

    `rule` integrates that degree under μ. None if doubles cannot hold the point's mass, or the
    moment among the far points' own.
    """
    centre = float(np.exp(rule.log_weight) @ rule.x)
    log_size = log_sum(rule.log_weight + degree * np.log(np.abs(rule.x - centre)))

    def moment(x: Floats, log_weights: Floats) -> float:
        """As a share of μ's absolute one."""
        logs = log_weights + degree * np.log(np.abs(x - centre)) - log_size
        return float(np.sign(x - centre) @ np.exp(logs))

    x, log_weights = law.points[:, 0], np.log(law.weights)
    spread = centre + np.abs(x - centre)
    if EPSILON * degree * moment(spread, log_weights) > _ODD_MOMENT_ERROR:
        return None
    missing = moment(rule.x, rule.log_weight) - moment(x, log_weights)
    if abs(missing) <= MOMENT_ERROR:
        return law
    distance = missing / (_AIM * MOMENT_ERROR)
    point, mass = (
        centre + distance * np.exp(log_size / degree),
        missing * np.power(distance, -degree),
    )
    if not mass > TINY:
        return None
    return PointMasses(np.r_[law.points, [[point]]], np.r_[law.weights, mass])


def as_discrete(law: PointMasses) -> Measure:
    order = np.lexsort(law.points.T[::-1])
    points, weights = law.points[order], law.weights[order]
    if points.shape[1] == 1:
        return Discrete(points=points[:, 0].tolist(), weights=weights.tolist())
    return WeightedPoints(points=points, weights=weights)
