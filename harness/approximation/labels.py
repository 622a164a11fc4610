"""Labels on the rows of data, as a function on the distinct rows and a spread about it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb

from harness.functions import Function
from harness.parameters import Floats


@dataclass(frozen=True)
class Groups:
    """Rows with equal x. For any p, mean (y - p)² is `spread`² plus the error on the means."""

    points: Floats
    counts: Floats
    firsts: Floats
    excesses: Floats
    """Each group's mean is first + excess, which loses no digits of a small spread."""
    spread: float

    @classmethod
    def of(cls, rows: Floats, labels: Floats) -> "Groups":
        keys, axis = (rows[:, 0], None) if rows.shape[1] == 1 else (rows + 0.0, 0)
        _, first, group, counts = np.unique(
            keys, axis=axis, return_index=True, return_inverse=True, return_counts=True
        )
        above_first = labels - labels[first][group]
        excesses = np.bincount(group, above_first) / counts
        deviations = above_first - excesses[group]
        size = np.abs(deviations).max() or 1.0
        spread = size * float(np.sqrt(np.mean(np.square(deviations / size))))
        return cls(rows[first], counts.astype(float), labels[first], excesses, spread)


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
