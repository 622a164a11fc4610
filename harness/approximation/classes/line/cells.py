"""The cells on which g is constant: first from μ, then halved where the worst g turns fastest."""

from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Self

import numpy as np

from harness.approximation.classes.line.nodes import ResidualMap
from harness.approximation.classes.line.space import Anchored, Space
from harness.approximation.classes.relaxation import RANK, Dense, relax
from harness.functions import Bulk, SupBall
from harness.functions.classes.bulk import merged
from harness.functions.classes.members import Signs
from harness.numerics.arrays import TINY
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Integers

_CELLS_PER_ANCHOR = 16
"""A rule has 96 nodes around each anchor."""
_HEAVIEST_SHARE = 1 / 12
_MAX_HALVINGS = 100
_GROWTH = 2.5
_MAX_ROUNDS = 6
_FINE_ENOUGH = 3e-3
"""The share of the squared worst case that finer cells could still add."""
_PROBED_SHARES = (1, 0.5, 0.15, 0)
"""Of the degree. The cells are chosen to suit these."""
_BLUR_MARGIN = np.r_[np.linspace(0, 6, 13), 7, 8.5]
"""In widths of the blur, beyond the last zero."""
_TAIL_MARGIN = np.r_[0, 2.0 ** np.arange(-4, 4)]
"""The same in lengths of the bulk."""
_EVEN_CELLS = 32
"""Of a domain that ends."""
_LEAST_WEIGHT = 1e-9
"""Of the largest. The sign of a lighter cell is noise."""


@dataclass(frozen=True)
class Cells:
    """With the map from g's values on them to the residuals of Tg."""

    edges: Floats
    fit: ResidualMap

    @classmethod
    def between(cls, edges: Floats, space: Space, ball: SupBall, fine: bool = True) -> Self:
        # The largest member in both tails, which says how far they have to be followed.
        outward = Signs.on_cells(edges, np.where(edges[1:] > space.bulk.median, 1.0, -1.0))
        anchors = edges[1:-1][_CELLS_PER_ANCHOR // 2 :: _CELLS_PER_ANCHOR]
        guide = Anchored(base=ball.of_signs(outward), anchors=np.r_[anchors, outward.changes])
        return cls(edges, ResidualMap(space.nodes([guide], fine), partial(ball.images, edges)))

    @classmethod
    def fitted(cls, space: Space, ball: SupBall, most: int) -> Self:
        """No more than about `most`."""
        rng = np.random.default_rng(0)
        cells = cls.between(
            _balanced(_first_edges(space.bulk, ball, most), space, ball, most), space, ball
        )
        for _ in range(_MAX_ROUNDS):
            losses, count = cells._losses(rng), cells.fit.count
            if losses.sum() < _FINE_ENOUGH or count > 0.9 * most:
                break
            edges = _split(cells.edges, losses, min(_GROWTH * count, most), space.bulk)
            cells = cls.between(edges, space, ball)
        return cells

    @property
    def floor(self) -> float:
        """What rounding can do to a member's residual."""
        return self.fit.rounding * float(self.fit.sizes.sum()) + TINY

    def is_noise(self, gram: Floats) -> bool:
        return bool(np.abs(gram).sum() <= self.floor**2)

    def _losses(self, rng: np.random.Generator) -> Floats:
        """By cell, the largest share of the worst case that it may lose at some degree."""
        fit, shares = self.fit, np.zeros(self.fit.count + 1)
        top = fit.degree
        while top and self.is_noise(fit.gram(top)):
            top = top * 3 // 4
        for degree in {round(top * share) for share in _PROBED_SHARES}:
            relaxed = relax(Dense(fit.gram(degree)), np.zeros((fit.count, RANK)), rng, looks=1)
            shares[1:-1] = np.fmax(shares[1:-1], relaxed.losses()[0] / relaxed.weights.sum())
        return (shares[1:] + shares[:-1]) / 2

    def as_signs(self, signs: Floats, weights: Floats) -> Signs:
        """Cells that hardly matter take the sign of the one before, and the last is 1."""
        heavy = np.flatnonzero(weights >= _LEAST_WEIGHT * weights.max())
        source = heavy[np.maximum(np.searchsorted(heavy, np.arange(signs.size), "right") - 1, 0)]
        return Signs.on_cells(self.edges, signs[source] * signs[source[-1]])


def _first_edges(bulk: Bulk, ball: SupBall, most: int) -> Floats:
    """The worst g changes sign about as often as the polynomials do, and at atoms."""
    inner = bulk.grid(2)
    blur, (low, high) = ball.smoothing() or 0.0, ball.domain
    margins = [_TAIL_MARGIN * (np.ptp(inner) or bulk.unit), _BLUR_MARGIN * blur]
    grids = [inner, *(inner[0] - each for each in margins), *(inner[-1] + each for each in margins)]
    if high - low < inf:
        grids.append(np.linspace(low, high, _EVEN_CELLS))
    edges = merged(grids, finest=blur / (2 * np.sqrt(bulk.zeros.size)))
    edges = edges[:: 1 + int(_GROWTH * edges.size / most)]
    edges = np.union1d(
        edges, [bulk.median * (not bulk.is_symmetric), *(() if blur else bulk.heavy_atoms)]
    )
    return np.r_[low, edges[(low < edges) & (edges < high)], high]


def _balanced(edges: Floats, space: Space, ball: SupBall, most: int) -> Floats:
    """With no cell that holds much of what g can do, which a map may take from anywhere."""
    nodes, fewest = space.nodes([]), edges.size
    for _ in range(_MAX_HALVINGS):
        images = ball.images(edges, nodes.x)
        spreads = np.hypot.reduce((images - nodes.roots**2 @ images) * nodes.roots[:, None])
        is_heavy = spreads > _HEAVIEST_SHARE * spreads.sum()
        if not is_heavy.any() or edges.size > fewest + most / 2:
            break
        edges = _cut(edges, 1 + is_heavy, space.bulk)
    if not spreads.any() and np.ptp(ball.domain) == inf:
        raise OutOfReachError("no cell of g changes a member; state a domain or a direction")
    return edges


def _split(edges: Floats, losses: Floats, count: float, bulk: Bulk) -> Floats:
    """A loss falls with the square of the number of parts, so they go by its cube root."""
    roots = np.cbrt(losses)
    scales = np.geomspace(0.1, 100, 200) * count / roots.sum()
    choices = np.ceil(np.multiply.outer(scales, roots)).clip(1).astype(int)
    parts = choices[np.searchsorted(choices.sum(axis=1), count, "right").clip(1) - 1]
    return _cut(edges, parts, bulk)


def _cut(edges: Floats, parts: Integers, bulk: Bulk) -> Floats:
    # A cell without an end is cut within a few times its distance from the middle.
    reach = 4 * (np.abs(edges[[1, -2]] - bulk.median) + bulk.unit)
    finite = np.clip(edges, edges[1] - reach[0], edges[-2] + reach[1])
    pieces = map(np.linspace, finite[:-1], finite[1:], parts + 1)
    return np.union1d(edges, np.concatenate([piece[1:-1] for piece in pieces]))
