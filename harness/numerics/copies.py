"""Which equal rows of a table are copies of one observation, and which tie by chance.

Rows that are equal, label included, are copies if the table has more than twice as many as chance
would give to columns of its coarseness (at the level 1e-4), among all rows or among the unlikely
ones, or if every row occurs a multiple of k times. They are ties if the table has few distinct
rows (at most 20, and at most √n), and where equal points often have unequal labels, only the
label's coarseness counts.

- Real columns, with one, some or all rows repeated, or resampled by the bootstrap: copies.
- Coarse columns, with real labels that repeat exactly among others that differ: copies.
- Three binary columns, one-hot codes, one integer column, replicates whose labels differ, or
  iris: ties.

Copies that chance could have made pass as ties: some rows of a full grid or of a few coarse
columns, or one row that is over a quarter of the table. Ties among coarse columns that nearly
determine each other and the label can be taken for copies, which makes the risk pessimistic.
"""

from dataclasses import dataclass
from functools import cached_property
from math import log, pi, sqrt
from typing import Self

import numpy as np
from scipy import linalg, special

from harness.parameters import Floats, Integers, Mask

# Chance explains the repeats unless it gives so many this seldom, and on average under half as
# many. The factor leaves room for columns that depend on each other.
_SIGNIFICANCE, _EXCESS = 1e-4, 2
# Where more of the repeated points than this have unequal labels, they were observed anew.
_MOST_DISAGREEING = 0.1
# A row with more of the table than this is an atom of the law, and would not fit in a test set.
_LARGEST_SHARE = 0.25
_MOST_LEVELS = 20
# A row is unlikely to tie if it expects fewer equals than this, which may be so many times too low.
_UNLIKELY, _MISJUDGED = 0.05, 6

LEAST_ROOM = 1e-10
"""1 - leverage is known to about 1e-15, so from here on an error has five digits."""


@dataclass(frozen=True, eq=False)
class Copies:
    """For each row, the number of the observation that it stands for: 0, 1, … without gaps.

    >>> rng = np.random.default_rng(0)
    >>> Copies.of(np.repeat(rng.normal(size=(50, 3)), 4, axis=0)).count
    150
    >>> Copies.of(rng.integers(0, 2, (200, 3)).astype(float)).count
    0
    """

    origins: Integers

    @classmethod
    def none(cls, rows: int) -> Self:
        return cls(np.arange(rows))

    @classmethod
    def of(cls, points: Floats, labels: Floats | None = None) -> Self:
        """By the rule above. The copies of a row always share their point."""
        count = len(points)
        at_point = _numbered(points)
        if at_point.max() + 1 == count:
            return cls.none(count)
        labels = np.zeros(count) if labels is None else labels
        at_row = _numbered(np.column_stack([at_point, labels]))
        if at_row.max() + 1 <= _few(count):
            return cls.none(count)
        # In `twins`, each row's expected number of equals, if the rows were independent draws.
        together, twins = at_point, (count - 1) * _chances_of_points(points, at_point)
        is_unlikely = twins < _UNLIKELY
        if _are_replicates(at_point, at_row):
            together = at_row
            twins = (_multiplicities(at_point) - 1) * _chances_at_a_point(labels, at_point)
        is_atom = _multiplicities(together) > max(_LARGEST_SHARE * count, sqrt(count))
        is_unlikely &= ~is_atom
        if _exceeds_chance(at_row[~is_atom], twins[~is_atom]) or _repeat_alike(
            at_point[is_unlikely], at_row[is_unlikely]
        ):
            return cls(_renumbered(np.where(is_atom, -1 - np.arange(count), together)))
        return cls(_in_equal_batches(at_row))

    def __len__(self) -> int:
        return self.origins.size

    def __getitem__(self, rows: Integers | Mask) -> Self:
        return type(self)(_renumbered(self.origins[rows]))

    @cached_property
    def observations(self) -> int:
        return int(self.origins.max()) + 1

    @property
    def count(self) -> int:
        """How many rows are copies of an earlier one."""
        return len(self) - self.observations

    @cached_property
    def redundancy(self) -> float:
        """The factor by which the copies raise the variance of a mean over the rows."""
        return float(np.mean(_multiplicities(self.origins)))

    def describe(self, consequence: str) -> str:
        """What the user is told; empty if there are no copies."""
        if not self.count:
            return ""
        return f"{self.count:,} of the {len(self):,} rows are copies of others, so {consequence}"

    def shuffled(self, rng: np.random.Generator) -> Integers:
        """The rows in a random order, with each one's copies beside it."""
        order = rng.permutation(self.observations)
        if not self.count:
            return order
        places = np.argsort(order)
        return np.argsort(places[self.origins], kind="stable")

    def left_out(self, errors: Floats, leverages: Floats) -> Floats:
        """A least-squares fit's error at each row, had that row and its copies been left out.

        With the sum H of their leverages and their mean error m, it is e + m·H/(1 - H). Where
        H is 1 the other rows do not determine the fit, and it is NaN.
        """
        sizes = np.bincount(self.origins)
        means = np.bincount(self.origins, errors) / sizes
        together = np.bincount(self.origins, leverages)
        room = np.where(1 - together > LEAST_ROOM, 1 - together, np.nan)
        return errors + (means * together / room)[self.origins]


def count_repeats(points: Floats, labels: Floats | None = None) -> int:
    """How many rows equal an earlier one, as copies or by chance."""
    rows = points if labels is None else np.column_stack([points, labels])
    return len(rows) - int(_numbered(rows).max()) - 1


def _numbered(rows: Floats) -> Integers:
    """0, 1, …, alike for equal rows."""
    if np.unique(rows[:, 0]).size == len(rows):
        return np.arange(len(rows))
    packed = np.ascontiguousarray(rows + 0.0)  # -0.0 becomes 0.0
    return _renumbered(packed.view(f"V{packed.itemsize * packed.shape[1]}").ravel())


def _renumbered(keys: np.ndarray) -> Integers:
    """In the order of first appearance."""
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[numbers]


def _multiplicities(numbers: Integers) -> Integers:
    return np.bincount(numbers)[numbers]


def _few(count: int) -> float:
    """How many distinct values are few, among this many."""
    return min(sqrt(count), _MOST_LEVELS)


def _are_replicates(at_point: Integers, at_row: Integers) -> bool:
    """Whether equal points often have unequal labels, so that only the label can show a copy."""
    point_of_row = at_point[np.unique(at_row, return_index=True)[1]]
    disagreeing = np.count_nonzero(np.bincount(point_of_row) > 1)
    return bool(disagreeing > _MOST_DISAGREEING * np.count_nonzero(np.bincount(at_point) > 1))


def _chances_of_points(points: Floats, at_point: Integers) -> Floats:
    """For each row, the probability that an independent draw has its point.

    Earlier columns may decide a later one, as in a one-hot code. That shows among the distinct
    points that share those columns, so copies cannot feign it.
    """
    firsts = np.unique(at_point, return_index=True)[1]
    chances, groups = np.ones(firsts.size), np.zeros(firsts.size, dtype=np.int64)
    for column in points.T:
        others = _multiplicities(groups) - 1
        if others.any():
            groups = _numbered(np.column_stack([groups, column[firsts]]))
        agreeing = (_multiplicities(groups) - 1) / np.maximum(others, 1)
        chances *= np.maximum(_chances(column)[firsts], agreeing)
    return chances[at_point]


def _chances(column: Floats) -> Floats:
    """For each entry, the probability that an independent draw from its column equals it.

    A value as common as one of few is a level, with its own frequency. Any other shares its
    frequency with the unused values around it, on a grid as fine as the column's least gap.
    """
    values, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    if values.size == 1:
        return np.ones(column.size)
    filled = np.diff(values).min() / np.gradient(values)
    is_level = counts >= column.size / _few(column.size)
    return (counts / column.size * np.where(is_level, 1, filled))[places]


def _chances_at_a_point(labels: Floats, at_point: Integers) -> Floats:
    """For each label, the probability that another at its point equals it.

    Classes may always agree. Two normal draws of deviation σ, on a grid of step h, do so with
    the probability h/(2σ√π).
    """
    values = np.unique(labels)
    if values.size <= _few(labels.size):
        return np.ones(labels.size)
    step = np.diff(values).min()
    means = np.bincount(at_point, labels) / np.bincount(at_point)
    deviation = linalg.norm(labels - means[at_point]) / sqrt(labels.size - means.size)
    return np.maximum(_chances(labels), min(step / (2 * deviation * sqrt(pi)), 1))


def _exceeds_chance(at_row: Integers, twins: Floats) -> bool:
    """A row with a Poisson number of equals, of mean λ, adds (1 - e^-λ)/λ distinct rows."""
    repeats = at_row.size - np.unique(at_row).size
    expected = float(np.sum(1 - special.exprel(-twins)))
    return repeats > _EXCESS * expected and special.gammainc(repeats, expected) < _SIGNIFICANCE


def _repeat_alike(at_point: Integers, at_row: Integers) -> bool:
    """Whether rows that are unlikely to tie have copies, even where most others tie by chance."""
    twins = np.full(at_row.size, _UNLIKELY * _MISJUDGED)
    return _exceeds_chance(at_row, twins) and not _are_replicates(at_point, at_row)


def _in_equal_batches(at_row: Integers) -> Integers:
    """If every row occurs a multiple of k times, every k equal rows are one."""
    counts = np.bincount(at_row)
    times = int(np.gcd.reduce(counts))
    if counts.size * log(times) < -log(_SIGNIFICANCE):
        return np.arange(at_row.size)
    return _renumbered(np.argsort(np.argsort(at_row, kind="stable")) // times)
