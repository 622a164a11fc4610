"""Labels on the rows of data, as a function on the distinct rows and a spread about it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb

from harness.functions import Function
from harness.numerics.copies import LEAST_ROOM, Copies
from harness.parameters import Floats, Integers
from harness.polynomials.recurrence import project_stably


@dataclass(frozen=True)
class Groups:
    """Rows with equal x. For any p, mean (y - p)² is `spread`² plus the error on the means."""

    points: Floats
    counts: Floats
    firsts: Floats
    excesses: Floats
    """Each group's mean is first + excess, which loses no digits of a small spread."""
    spread: float
    deviations: Floats
    """Each group's root mean square of y less its mean."""
    members: Integers
    """Each row's group."""
    offsets: Floats
    """Each row's y less its group's mean."""
    copies: Copies

    @classmethod
    def of(cls, rows: Floats, labels: Floats, weights: Floats | None = None) -> "Groups":
        """With `weights`, equal rows must have equal labels, and none is a copy."""
        keys, axis = (rows[:, 0], None) if rows.shape[1] == 1 else (rows + 0.0, 0)
        _, first, group, counts = np.unique(
            keys, axis=axis, return_index=True, return_inverse=True, return_counts=True
        )
        above_first = labels - labels[first][group]
        excesses = np.bincount(group, above_first) / counts
        offsets = above_first - excesses[group]
        size = np.abs(offsets).max() or 1.0
        spread = size * float(np.sqrt(np.mean(np.square(offsets / size))))
        deviations = size * np.sqrt(np.bincount(group, np.square(offsets / size)) / counts)
        masses = np.bincount(group, weights).astype(float)
        copies = Copies.of(rows, labels) if weights is None else Copies.none(len(rows))
        return cls(
            rows[first], masses, labels[first], excesses, spread, deviations, group, offsets, copies
        )

    def holdout(self, blocks: Iterable[Floats], degree: int) -> Floats:
        """By degree, the root mean square of the leave-one-out errors. Copies leave together.

        `blocks` are the orthonormal polynomials of each degree, as rows of √weight·p. A leverage
        of 1 stays 1, so its NaN ends the curve.
        """
        roots = np.sqrt(self.counts / self.counts.sum())
        size = np.abs(self.firsts).max() + self.spread or 1.0
        left, within = roots * (self.firsts + self.excesses) / size, roots * self.deviations / size
        room, found = np.ones(roots.size), np.full(degree + 1, np.nan)
        for k, block in enumerate(blocks):
            room -= np.einsum("pn,pn->n", block, block) / self.counts
            left = left - (block @ left) @ block
            if self.copies.count:
                errors = (left / roots)[self.members] + self.offsets / size
                square = np.mean(self.copies.left_out(errors, 1 - room[self.members]) ** 2)
            elif room.min() > LEAST_ROOM:  # each row's e/(1 - h), summed group by group
                square = np.sum((left**2 + within**2) / room**2)
            else:
                square = np.float64("nan")
            found[k:] = size * np.sqrt(square)
            if np.isnan(found[k]):
                break
        return found

    @property
    def note(self) -> str:
        return self.copies.describe("the held-out error leaves a row out with its copies")

    def line_blocks(self, degree: int) -> Iterator[Floats]:
        """For `holdout`, in one variable. No basis is kept unless the recurrence is unstable."""
        x, roots = self.points[:, 0], np.sqrt(self.counts / self.counts.sum())
        y = (x - x[x.size // 2]) / (np.ptp(x) or 1.0)
        done, last = 0, min(degree, x.size - 1)
        # In stages, since an outlying row's leverage usually reaches 1 at a low degree.
        while done <= last:
            top = min(last, 32 + 3 * done)
            fit = project_stably(y, np.log(roots), np.empty((0, 1, x.size)), top)
            before, current, beta = 0 * roots, roots, 0.0
            for k, loss in enumerate(fit.loss):
                if k >= done:
                    vector = current if fit.basis is None else fit.basis[k]
                    yield vector[None] if loss <= LEAST_ROOM else np.full((1, x.size), np.nan)
                if fit.basis is None and k < top:
                    after = ((y - fit.alphas[k]) * current - beta * before) / fit.betas[k]
                    before, current, beta = current, after, fit.betas[k]
            done = top + 1


class GroupMeans(Function):
    """The mean label at each distinct value of one column."""

    groups: Any

    has_neighbours = False

    def _index(self, x: Any) -> Any:
        points = self.groups.points[:, 0]
        return np.minimum(np.searchsorted(points, x), points.size - 1)

    def __call__(self, x: Floats) -> Floats:
        index = self._index(x)
        return self.groups.firsts[index] + self.groups.excesses[index]

    def ball(self, x: arb) -> arb:
        index = self._index(float(x))
        return arb(self.groups.firsts[index]) + self.groups.excesses[index]
