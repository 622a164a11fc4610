"""Labels on the rows of data, as a function on the distinct rows and a spread about it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb

from harness.functions import Function
from harness.parameters import Floats
from harness.polynomials.recurrence import project_stably

_LEAST_ROOM = 1e-10
"""1 - leverage is known to about 1e-15, so from here on an error has five digits."""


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

    @classmethod
    def of(cls, rows: Floats, labels: Floats, weights: Floats | None = None) -> "Groups":
        """With `weights`, equal rows must have equal labels."""
        keys, axis = (rows[:, 0], None) if rows.shape[1] == 1 else (rows + 0.0, 0)
        _, first, group, counts = np.unique(
            keys, axis=axis, return_index=True, return_inverse=True, return_counts=True
        )
        above_first = labels - labels[first][group]
        excesses = np.bincount(group, above_first) / counts
        deviations = above_first - excesses[group]
        size = np.abs(deviations).max() or 1.0
        spread = size * float(np.sqrt(np.mean(np.square(deviations / size))))
        own = size * np.sqrt(np.bincount(group, np.square(deviations / size)) / counts)
        masses = np.bincount(group, weights).astype(float)
        return cls(rows[first], masses, labels[first], excesses, spread, own)

    def holdout(self, blocks: Iterable[Floats], degree: int) -> Floats:
        """By degree, the root mean square of the leave-one-out errors e/(1 - h).

        Here e is a row's error, and h its leverage. `blocks` are the orthonormal polynomials of
        each degree, as rows of √weight·p. A leverage of 1 stays 1, so its NaN ends the curve.
        """
        roots = np.sqrt(self.counts / self.counts.sum())
        size = np.abs(self.firsts).max() + self.spread or 1.0
        left, within = roots * (self.firsts + self.excesses) / size, roots * self.deviations / size
        room, found = np.ones(roots.size), np.full(degree + 1, np.nan)
        for k, block in enumerate(blocks):
            room -= np.einsum("pn,pn->n", block, block) / self.counts
            if not room.min() > _LEAST_ROOM:
                found[k:] = np.nan
                break
            left = left - (block @ left) @ block
            found[k:] = size * np.sqrt(np.sum((left**2 + within**2) / room**2))
        return found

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
                    yield vector[None] if loss <= _LEAST_ROOM else np.full((1, x.size), np.nan)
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
