"""Chebyshev points on panels, which are split until they resolve what is tabulated on them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from numpy.polynomial import chebyshev

from harness.numerics.arrays import EPSILON, TINY
from harness.parameters import Floats, Integers, Mask
from harness.quadrature.mesh.panels import Panels

ORDER = 49
"""Points in a panel. They resolve about 12 zeros of a polynomial to `_RESOLUTION`."""
NODES = (1 - np.cos(np.linspace(0, np.pi, ORDER))) / 2
TO_SERIES = np.linalg.inv(chebyshev.chebvander(2 * NODES - 1, ORDER - 1))
TO_INTEGRAL = chebyshev.chebint(np.eye(ORDER), lbnd=-1, scl=0.5)
QUADRATURE = TO_INTEGRAL.sum(axis=0) @ TO_SERIES
"""Clenshaw and Curtis's weights on [0, 1]."""
TAIL = 4
"""How many of the last coefficients measure what a panel leaves out."""

_RESOLUTION = 1e-13
_NOISE = 1e-10
"""Below this, a tail that a split does not shrink is rounding in a density or a weight."""
_LEAST_GAIN = 8
"""A split that shrinks a tail by less than this has not shrunk it."""
_AMONG_WORST = 1e-4
"""A round splits the panels whose misfit is at least this share of the largest."""
_COARSEST_GRAIN = 1e-4
"""A panel cannot be split once rounding moves its points by this share of its length."""
_LONG = 1 / 512
"""In widths of μ. A longer panel is likelier to hold waves than a pole of f, so it is halved."""
_SHORTEST = 1e-280
_MAX_ROUNDS = 200

Evaluator = Callable[[Panels], tuple[Floats, Floats]]
"""It gives `values` and `noise`, as `Resolved` holds them."""


class Points(NamedTuple):
    """x = base + offset, a sum that is never rounded."""

    base: Floats
    offset: Floats
    log_weight: Floats
    label: Floats
    """NaN, unless the labels of data stand in for a function."""

    @classmethod
    def at(cls, base: Any, offset: Any, log_weight: Any = 0.0, label: Any = np.nan) -> "Points":
        columns = np.empty((4, *np.broadcast(base, offset).shape))
        columns[0], columns[1], columns[2], columns[3] = base, offset, log_weight, label
        return cls(*columns.reshape(4, -1))

    @classmethod
    def on(cls, panels: Panels, t: Floats, log_weights: Floats | float = 0.0) -> "Points":
        """At a row of distances in each panel."""
        return cls.at(panels.base[:, None], panels.offsets(t), log_weights)

    @classmethod
    def join(cls, *groups: "Points") -> "Points":
        return cls(*map(np.concatenate, zip(cls.at([], []), *groups, strict=True)))

    def take(self, which: Any) -> "Points":
        return Points(*(column[which] for column in self))

    @property
    def x(self) -> Floats:
        return self.base + self.offset

    def balls(self) -> list[arb]:
        """x at the working precision."""
        pairs = zip(self.base.tolist(), self.offset.tolist(), strict=True)
        return [arb(base) + offset for base, offset in pairs]

    @property
    def size(self) -> int:
        return self.base.size


def _grain(panels: Panels, is_exact: bool) -> Floats:
    """The share of each panel's length by which rounding moves its points."""
    rounded = panels.slip if is_exact else panels.base
    return EPSILON * (panels.far + np.abs(rounded / panels.step)) / panels.length


def distances(panels: Panels, is_exact: bool, shares: Floats = NODES) -> tuple[Floats, Floats]:
    """`Panels.distances`, with the ends moved just inside, for one-sided limits."""
    inset = np.minimum(4 * _grain(panels, is_exact), NODES[1] / 2)[:, None]
    return panels.distances(np.clip(shares, inset, 1 - inset))


@dataclass(frozen=True)
class Resolved:
    panels: Panels
    values: Floats
    """By panel, point and column."""
    noise: Floats
    """By panel, the error of the first column's values."""
    is_stuck: Mask
    """Unresolved, and too short to split: it holds a jump or a singularity."""


class _Fits(NamedTuple):
    """What `resolve` keeps for each panel. The values themselves are too many to move about."""

    rows: Integers
    """Where its values are, among all that were computed."""
    noise: Floats
    misfit_before: Floats
    """That of the panel that it was split from."""
    tails: Floats
    means: Floats

    @classmethod
    def of(cls, values: Floats, noise: Floats, first_row: int, misfit_before: Floats) -> "_Fits":
        tails = np.abs(TO_SERIES[-TAIL:] @ values).max(axis=1)
        # The ends are left out of the mean, since one may lie beside a pole.
        means = np.abs(values[:, 1:-1]).mean(axis=1)
        return cls(first_row + np.arange(len(values)), noise, misfit_before, tails, means)


def resolve(
    panels: Panels,
    evaluate: Evaluator,
    is_exact: bool,
    most: int,
    least_sizes: Floats | float = 0.0,
    first: tuple[Floats, Floats] | None = None,
) -> Resolved:
    """Split the worst panels until each column's last coefficients are negligible beside its size.

    `first` is what `evaluate` gives for the first panels, if that is known.
    """
    values, noise = first or evaluate(panels)
    blocks, fits = [values], _Fits.of(values, noise, 0, np.full(panels.size, np.inf))
    for rounds_left in reversed(range(_MAX_ROUNDS)):
        grains = _grain(panels, is_exact)
        would_underflow = panels.far * np.minimum(np.abs(panels.step), 1) < _SHORTEST
        is_short = (grains > _COARSEST_GRAIN) | would_underflow
        # In doubles the rounding of x is amplified as that of the values is, and by 1/length.
        rounding = fits.noise * np.where(is_short | is_exact, 1, 1 + 2 * grains / EPSILON)
        shares = fits.tails / np.maximum(fits.means.max(axis=0, initial=TINY), least_sizes)
        shares[fits.tails[:, 0] <= rounding, 0] = 0
        misfits = shares.max(axis=1)
        has_gained = _LEAST_GAIN * misfits < fits.misfit_before
        is_open = (misfits > _RESOLUTION) & ((misfits > _NOISE) | has_gained)
        wanted = np.where(is_open & ~is_short, misfits, 0)
        chosen = np.flatnonzero(wanted > _AMONG_WORST * wanted.max(initial=0))
        chosen = chosen[np.argsort(-wanted[chosen])][: max(most - panels.size, 0)]
        if not chosen.size or not rounds_left:
            break
        shortest = grains * panels.far / (2 * _COARSEST_GRAIN)
        is_long = panels.far > _LONG * panels.width
        shortest[is_long & (panels.exponent == 0)] = np.inf
        halves = panels.take(chosen).split(shortest[chosen])
        values, noise = evaluate(halves)
        added = _Fits.of(values, noise, sum(map(len, blocks)), np.tile(misfits[chosen], 2))
        blocks.append(values)
        kept = np.delete(np.arange(panels.size), chosen)
        panels = Panels.join(panels.take(kept), halves)
        fits = _Fits._make(
            np.concatenate([old[kept], new]) for old, new in zip(fits, added, strict=True)
        )
    return Resolved(panels, np.concatenate(blocks)[fits.rows], fits.noise, is_open & is_short)
