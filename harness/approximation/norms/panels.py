"""Panels of Chebyshev points, halved until they resolve what is tabulated on them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from harness.numerics.arrays import EPSILON
from harness.parameters import Floats, Mask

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
"""Below this, a tail that halving does not shrink is rounding in a density or a weight."""
_COARSEST_GRAIN = 1e-4
"""A panel cannot be halved once rounding moves its points by this share of its length."""
_SHORTEST = 1e-280
_MAX_ROUNDS = 200

PANEL = np.dtype(
    [
        *((name, float) for name in ("base", "slip", "side", "near", "far", "z", "exponent")),
        *((name, int) for name in ("part", "depth")),
        ("is_cut", bool),
    ]
)
"""x = base + slip + side·t, for t from near to far. base + slip is the nearest special point, such
as a kink, with twice a float's digits. There the density of `part` has the argument z and is like
t^exponent. A panel is cut if the support goes on beyond it."""

Panels = NDArray[Any]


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


def grain(panels: Panels, is_exact: bool) -> Floats:
    """The share of each panel's length by which rounding moves its points."""
    size = panels["far"] + np.abs(panels["slip" if is_exact else "base"])
    return np.asarray(EPSILON * size / (panels["far"] - panels["near"]))


def distances(panels: Panels, is_exact: bool) -> tuple[Floats, Floats]:
    """t at each panel's points, and log dt/dv for v in [0, 1].

    The ends are moved just inside, so that they give one-sided limits. A panel that spans more than
    a factor of 8 has its points spread in log t.
    """
    near, far = panels["near"][:, None], panels["far"][:, None]
    inset = np.minimum(4 * grain(panels, is_exact), NODES[1] / 2)[:, None]
    v = np.clip(NODES, inset, 1 - inset)
    is_spread, span = (far > 8 * near) & (near > 0), np.log(far / near)
    t = np.where(is_spread, near * np.exp(span * v), near + (far - near) * v)
    return t, np.log(np.where(is_spread, span * t, far - near))


def located(panels: Panels, t: Floats, log_weights: Floats | float = 0.0) -> Points:
    offsets = panels["slip"][:, None] + panels["side"][:, None] * t
    return Points.at(panels["base"][:, None], offsets, log_weights)


def split(panels: Panels, shortest: Floats | None = None) -> Panels:
    """Halves. Given the `shortest` lengths, cuts come ever faster toward a special point, where f
    may be singular."""
    near, far = panels["near"], panels["far"]
    middle = np.where(far > 8 * near, np.sqrt(near) * np.sqrt(far), (near + far) / 2)
    inner, outer, tip = panels.copy(), panels.copy(), far / 2
    if shortest is not None:
        graded = far * np.exp2(-np.minimum(2.0 ** (panels["depth"] - 1), 24))
        tip = np.minimum(tip, np.maximum(graded, shortest))
        inner["depth"] += near == 0
    inner["far"] = outer["near"] = np.where(near == 0, tip, middle)
    inner["is_cut"] = False
    return np.concatenate([inner, outer])


@dataclass(frozen=True)
class Resolved:
    panels: Panels
    values: Floats
    """By panel, point and column."""
    noise: Floats
    """By panel, the error of the first column's values."""
    is_stuck: Mask
    """Unresolved, and too short to halve: it holds a jump or a singularity."""


def resolve(
    panels: Panels,
    evaluate: Callable[[Panels], tuple[Floats, Floats]],
    is_exact: bool,
    most: int,
    least_sizes: Floats | float = 0.0,
    first: tuple[Floats, Floats] | None = None,
) -> Resolved:
    """Halve the worst panels until each column's last coefficients are negligible beside its size.

    `evaluate` gives `values` and `noise`, as `first` does for the first panels if it is known.
    """
    values, noise = first or evaluate(panels)
    blocks, rows = [values], np.arange(len(panels))
    tails, means = _tails_and_means(values)
    before = np.full(len(panels), np.inf)
    for attempt in range(_MAX_ROUNDS):
        sizes = np.maximum(means.max(axis=0, initial=1e-300), least_sizes)
        grains, shares = grain(panels, is_exact), tails / sizes
        is_short = (grains > _COARSEST_GRAIN) | (panels["far"] < _SHORTEST)
        # In doubles the rounding of x is amplified as that of the values is, and by 1/length.
        rounding = noise * np.where(is_short | is_exact, 1, 1 + 2 * grains / EPSILON)
        shares[tails[:, 0] <= rounding, 0] = 0
        misfits = shares.max(axis=1)
        is_open = (misfits > _RESOLUTION) & ((misfits > _NOISE) | (8 * misfits < before))
        is_stuck = is_open & is_short
        wanted = np.where(is_open & ~is_short, misfits, 0)
        chosen = np.flatnonzero(wanted > 1e-4 * wanted.max(initial=0))
        chosen = chosen[np.argsort(-wanted[chosen])][: max(most - len(panels), 0)]
        if not chosen.size or attempt == _MAX_ROUNDS - 1:
            break
        halves = split(panels[chosen], (grains * panels["far"])[chosen] / (2 * _COARSEST_GRAIN))
        values, own_noise = evaluate(halves)
        own_rows = sum(map(len, blocks)) + np.arange(len(halves))
        blocks.append(values)
        kept = np.delete(np.arange(len(panels)), chosen)
        new = halves, own_rows, own_noise, np.tile(misfits[chosen], 2), *_tails_and_means(values)
        panels, rows, noise, before, tails, means = (
            np.concatenate([old[kept], own])
            for old, own in zip((panels, rows, noise, before, tails, means), new, strict=True)
        )
    return Resolved(panels, np.concatenate(blocks)[rows], noise, is_stuck)


def _tails_and_means(values: Floats) -> tuple[Floats, Floats]:
    """The ends are left out of the mean, since one may lie beside a pole."""
    return np.abs(TO_SERIES[-TAIL:] @ values).max(axis=1), np.abs(values[:, 1:-1]).mean(axis=1)
