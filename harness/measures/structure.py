"""Two forms in which a measure states its structure. Both are about X, not Z."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

from harness.numerics.memo import key_of
from harness.parameters import Floats, Integers

OnLine = TypeVar("OnLine", covariant=True)


@dataclass(frozen=True, eq=False)
class Marginals(Generic[OnLine]):
    """Independent coordinates, of which number j has the law `laws[index[j]]`, or `self[j]`."""

    laws: tuple[OnLine, ...]
    """The distinct laws on the line, so that work on equal coordinates is done once."""
    index: Integers

    @classmethod
    def of(cls, laws: Sequence[OnLine]) -> Self:
        """From one law for each coordinate."""
        places: dict[object, int] = {}
        index = np.array([places.setdefault(key_of(law), len(places)) for law in laws])
        _, firsts = np.unique(index, return_index=True)
        return cls(tuple(laws[j] for j in firsts), index)

    def __len__(self) -> int:
        return self.index.size

    def __getitem__(self, coordinate: int) -> OnLine:
        return self.laws[int(self.index[coordinate])]

    def __iter__(self) -> Iterator[OnLine]:
        return (self.laws[place] for place in self.index.tolist())


@dataclass(frozen=True, eq=False)
class PointMasses:
    """All of the mass, on finitely many points, which may repeat."""

    points: Floats
    """n by d."""
    weights: Floats
    """Positive, with any sum."""
    are_rows: bool = False
    """They are a table's rows, in order and with equal weights, so that labels can match them."""
