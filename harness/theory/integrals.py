"""Upper bounds on many integrals of exp(f) at once, for concave f, in logarithms.

A concave function lies under the extensions of its chords. So its values at some nodes bound it
between them, and on both tails; and a tail whose last chord does not fall diverges.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from harness.parameters import Floats, Integers, Mask

_SPLITS = 12
_MAX_ROUNDS = 24
_LOWEST = -1e300


@dataclass(frozen=True)
class UpperSum:
    """Each row has its own sorted nodes."""

    nodes: Floats
    values: Floats

    @classmethod
    def refined(
        cls, function: Callable[[Integers, Floats], Floats], nodes: Floats, tolerance: float
    ) -> "UpperSum":
        """Halve the cells with the most slack, until it is a small share of each row's sum.

        `function` takes the indices of some rows, and their new nodes.
        """
        rows = np.arange(len(nodes))
        current = cls(nodes, np.maximum(function(rows, nodes), _LOWEST))
        finished = []
        for _ in range(_MAX_ROUNDS):
            chords, gaps = current._chords_and_gaps()
            upper = chords + gaps
            masses = np.exp(np.maximum(upper - upper.max(axis=1, keepdims=True), -60))
            slack = -masses * np.expm1(-gaps)
            is_open = slack.sum(axis=1) > tolerance * masses.sum(axis=1)
            if not is_open.any():
                break
            finished.append((rows[~is_open], current._take(~is_open)))
            rows, current = rows[is_open], current._take(is_open)
            worst = np.argpartition(slack[is_open], -_SPLITS, axis=1)[:, -_SPLITS:]
            own = np.arange(rows.size)[:, None]
            middles = (current.nodes[own, worst] + current.nodes[own, worst + 1]) / 2
            nodes = np.hstack([current.nodes, middles])
            values = np.hstack([current.values, np.maximum(function(rows, middles), _LOWEST)])
            order = np.argsort(nodes, axis=1, kind="stable")
            current = cls(nodes[own, order], values[own, order])
        finished.append((rows, current))
        return cls._joined(finished)

    def _take(self, rows: Mask) -> "UpperSum":
        return UpperSum(self.nodes[rows], self.values[rows])

    @classmethod
    def _joined(cls, parts: list[tuple[Integers, "UpperSum"]]) -> "UpperSum":
        """Short rows get more nodes along their first chord, where the left tail is bounded."""
        shape = sum(rows.size for rows, _ in parts), parts[-1][1].nodes.shape[1]
        nodes, values = np.empty(shape), np.empty(shape)
        for rows, part in parts:
            back = np.arange(shape[1] - part.nodes.shape[1], 0, -1) / 64
            for whole, own in ((nodes, part.nodes), (values, part.values)):
                whole[rows] = np.hstack([own[:, :1] - back * (own[:, 1:2] - own[:, :1]), own])
        return cls(nodes, values)

    def _chords_and_gaps(self) -> tuple[Floats, Floats]:
        """By cell, the log of the integral under the chord, and how far f can be above it."""
        widths, rises = np.diff(self.nodes), np.diff(self.values)
        slopes = rises / widths
        bends = np.fmax(slopes[:, :-1] - slopes[:, 1:], 1e-300)
        softness = np.zeros(widths.shape)
        softness[:, 1:] += 1 / bends
        softness[:, :-1] += 1 / bends
        fall = np.maximum(np.abs(rises), 1e-300)
        tops = np.maximum(self.values[:, 1:], self.values[:, :-1])
        chords = tops + np.log(widths * -np.expm1(-fall) / fall)
        # On a steep side, f cannot pass its value at the higher end, provided that it goes on
        # rising beyond that end.
        monotone = np.zeros(widths.shape, bool)
        monotone[:, :-1] |= slopes[:, 1:] >= 0
        monotone[:, 1:] |= slopes[:, :-1] <= 0
        gaps = widths / softness
        return chords, np.where(monotone, np.fmin(gaps, tops + np.log(widths) - chords), gaps)

    def cells(self) -> Floats:
        """Upper bounds on the left tail, each cell, and the right tail."""
        chords, gaps = self._chords_and_gaps()
        tails = []
        for end, inner in ((0, 1), (-1, -2)):
            width = np.abs(self.nodes[:, end] - self.nodes[:, inner])
            fall = (self.values[:, inner] - self.values[:, end]) / width
            tail = np.where(fall > 1e-6, self.values[:, end] - np.log(fall), inf)
            tails.append(np.where(self.values[:, end] <= _LOWEST, -inf, tail))
        return np.column_stack([tails[0], chords + gaps, tails[1]])
