"""Upper bounds on many integrals of exp(f) at once, for concave f, in logarithms.

A concave function lies under the extensions of its chords. So its values at some nodes bound it
between them, and on both tails; and a tail whose last chord does not fall diverges.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from harness.numerics.arrays import HUGE, TINY
from harness.parameters import Floats, Mask

_MOST_NEW_NODES = 40
"""For each row, in each round."""
_AIM = 0.7
"""The share of the tolerance that a round aims at, so that it is usually the last."""
_EVEN_SHARE = 0.2
_MAX_ROUNDS = 16
_LOWEST = -HUGE
_LEAST_SLACK = 1e-30
_TIE_BREAK = 1e-3
"""Cells that want no new node share any spare ones by their slack."""
_LEAST_FALL = 1e-6


@dataclass(frozen=True)
class UpperSum:
    """Each row has its own sorted nodes."""

    nodes: Floats
    values: Floats

    @classmethod
    def refined(
        cls, function: Callable[[Floats], Floats], nodes: Floats, tolerance: float
    ) -> "UpperSum":
        """Add nodes where there is slack, until it is a small share of each row's sum."""
        current = cls(nodes, np.maximum(function(nodes), _LOWEST))
        for _ in range(_MAX_ROUNDS):
            masses, slack = current._masses_and_slack()
            allowed = tolerance * masses.sum(axis=1, keepdims=True)
            is_open = slack.sum(axis=1, keepdims=True) > allowed
            if not np.any(is_open):
                break
            # Cutting a cell into m parts divides its slack by m², so m goes by the cube root.
            roots = np.cbrt(np.fmax(slack, _LEAST_SLACK))
            parts = roots * np.sqrt(roots.sum(axis=1, keepdims=True) / (_AIM * allowed))
            current = current._divided(
                function, np.fmax(np.rint(parts) - 1, _TIE_BREAK * roots), is_open
            )
        return current

    def _masses_and_slack(self) -> tuple[Floats, Floats]:
        chords, gaps = self._chords_and_gaps
        upper = chords + gaps
        masses = np.exp(np.maximum(upper - upper.max(axis=1, keepdims=True), -60))
        return masses, -masses * np.expm1(-gaps)

    def best_nodes(self, first: Floats, count: int) -> Floats:
        """So many for each row, most with equal slack between them, and the rest like `first`."""
        shares = np.cbrt(np.fmax(self._masses_and_slack()[1], _LEAST_SLACK)).cumsum(axis=1)
        rows = []
        for nodes, reached, start in zip(self.nodes, shares, first, strict=True):
            even = np.interp(nodes, start, np.linspace(0, 1, start.size))
            places = (1 - _EVEN_SHARE) * np.r_[0, reached / reached[-1]] + _EVEN_SHARE * even
            rows.append(np.interp(np.linspace(0, 1, count), places, nodes))
        return np.array(rows)

    def _divided(
        self, function: Callable[[Floats], Floats], wanted: Floats, is_open: Mask
    ) -> "UpperSum":
        """With about the wanted number of new nodes in each cell, and equally many in each row."""
        rows, shares = len(wanted), wanted.cumsum(axis=1)
        count = int(np.clip(shares[:, -1:][is_open].max(), 8, _MOST_NEW_NODES))
        added = np.zeros((rows, wanted.shape[1] + 2), dtype=np.int64)
        added[:, 1:-1] = np.rint(shares * (count / shares[:, -1:]))
        added[:, -1] = count
        parts = (1 + added[:, 1:] - added[:, :-1]).ravel()
        source = np.repeat(np.arange(parts.size), parts)
        nodes, values = self.nodes.ravel()[source], self.values.ravel()[source]
        new = np.flatnonzero(source[1:] == source[:-1]) + 1
        cell = source[new]
        fractions = (new - (parts.cumsum() - parts)[cell]) / parts[cell]
        nodes[new] += fractions * (self.nodes.ravel()[cell + 1] - nodes[new])
        values[new] = np.maximum(function(nodes[new].reshape(rows, -1)), _LOWEST).ravel()
        return UpperSum(nodes.reshape(rows, -1), values.reshape(rows, -1))

    @cached_property
    def _chords_and_gaps(self) -> tuple[Floats, Floats]:
        """By cell, the log of the integral under the chord, and how much f can add to it."""
        widths, rises = (each[:, 1:] - each[:, :-1] for each in (self.nodes, self.values))
        slopes = rises / widths
        softness = np.zeros(widths.shape)
        softness[:, 1:] = unbent = 1 / np.fmax(slopes[:, :-1] - slopes[:, 1:], TINY)
        softness[:, :-1] += unbent
        fall = np.maximum(np.abs(rises), TINY)
        tops = np.maximum(self.values[:, 1:], self.values[:, :-1])
        shortfall = np.log(-np.expm1(-fall) / fall)
        # On a steep side, f cannot pass its value at the higher end, provided that it goes on
        # rising beyond that end.
        monotone = np.zeros(widths.shape, bool)
        monotone[:, :-1] = slopes[:, 1:] >= 0
        monotone[:, 1:] |= slopes[:, :-1] <= 0
        gaps = widths / softness
        # The extensions make a tent. Under the chord's weight its mean is at most this share of
        # its height, and exp is convex.
        share = np.minimum(0.5 + fall / 12, 1)
        gaps = np.fmin(gaps, np.log1p(share * np.expm1(np.minimum(gaps, 710))))
        return tops + np.log(widths) + shortfall, np.fmin(gaps, -shortfall, gaps, where=monotone)

    def cells(self) -> Floats:
        """Upper bounds on the left tail, each cell, and the right tail."""
        chords, gaps = self._chords_and_gaps
        tails = []
        for end, inner in ((0, 1), (-1, -2)):
            width = np.abs(self.nodes[:, end] - self.nodes[:, inner])
            fall = (self.values[:, inner] - self.values[:, end]) / width
            tail = np.where(fall > _LEAST_FALL, self.values[:, end] - np.log(fall), inf)
            tails.append(np.where(self.values[:, end] <= _LOWEST, -inf, tail))
        return np.column_stack([tails[0], chords + gaps, tails[1]])
