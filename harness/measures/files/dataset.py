"""A file's columns, labels and guard, and the measure that they yield."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.measures.base import Measure, placed_like
from harness.measures.law import as_law
from harness.parameters import Floats, in_role


class Dataset(Measure):
    """Rows in a file. As a measure it is all of its columns; with a `label`, all the others.

    A subclass needs `loaded`, and for `function=column`, `labels`.
    """

    @property
    def needs_file(self) -> bool:
        return True

    def loaded(self, label: str | None = None) -> Measure:
        """The measure in memory, leaving out the column `label` of X."""
        raise NotImplementedError

    def labels(self, name: str) -> Floats:
        """A column, row for row with `loaded(name)`."""
        raise ValueError(f"{self!r} has no column {name}")

    def classes(self, name: str) -> tuple[Floats, tuple[str, ...] | None]:
        """A column as numbers; or, if it holds words, as places in the sorted words that follow."""
        return self.labels(name), None

    def standardized_by(self, label: str | None = None) -> tuple[Floats, Floats] | None:
        """The mean and the deviation that were taken out of each column."""
        return None

    def guard_interval(self) -> tuple[float, float] | None:
        """The range of X that inputs can reach, if a share of the mass guards it."""
        return None

    def row_numbers(self) -> list[int] | None:
        """Where each row stands in the file, counted from its top."""
        return None

    def coordinate_names(self, label: str | None = None) -> Sequence[str] | None:
        return None

    def describe(self, label: str | None = None) -> str:
        return super().describe()

    def canonical(self) -> Measure:
        """It is not kept, since the file may change."""
        return Source(self).measure


@dataclass(frozen=True)
class Source:
    """A measure as it was given, with the column that labels its rows if it has one.

    This is all that engines know of files. Any measure will do, and most have nothing to tell.
    """

    given: Measure
    label: str | None = None

    @cached_property
    def _dataset(self) -> Dataset | None:
        """With a plain `loc` and `scale`, as its methods expect."""
        if not self.given.needs_file:
            return None
        dataset = in_role(self.given, Dataset)
        return dataset if dataset.is_plainly_placed else dataset.unplaced()

    @cached_property
    def measure(self) -> Measure:
        """The law of X, in its canonical form."""
        if self._dataset is None:
            return self.given.canonical()
        loaded = self._dataset.loaded(self.label)
        if self.given.is_plainly_placed:
            return loaded.canonical()
        return placed_like(self.given, loaded)

    def _labelled(self) -> tuple[Dataset, str]:
        if self._dataset is None or self.label is None:
            raise ValueError(
                f"{self.given!r} has no column {self.label}; function=column needs measure=data"
            )
        return self._dataset, self.label

    def labels(self) -> Floats:
        dataset, label = self._labelled()
        return dataset.labels(label)

    def classes(self) -> tuple[Floats, tuple[str, ...] | None]:
        dataset, label = self._labelled()
        return dataset.classes(label)

    def names(self) -> Sequence[str] | None:
        if self._dataset is None:
            return self.given.coordinate_names()
        return self._dataset.coordinate_names(self.label)

    def describe(self) -> str:
        if self._dataset is None:
            return self.given.describe()
        return in_role(self.given, Dataset).describe(self.label)

    def standardized_by(self) -> tuple[Floats, Floats] | None:
        return None if self._dataset is None else self._dataset.standardized_by(self.label)

    def row_numbers(self) -> list[int] | None:
        return None if self._dataset is None else self._dataset.row_numbers()

    def guard_interval(self) -> tuple[float, float] | None:
        if self._dataset is None:
            return None
        guard = self._dataset.guard_interval()
        if guard is None or self.given.is_plainly_placed:
            return guard
        before, after = as_law(self._dataset.loaded()), as_law(self.measure)
        factor = after.scale / before.scale
        low, high = (after.loc + factor * (end - before.loc) for end in guard)
        return low, high
