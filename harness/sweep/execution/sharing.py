"""The driver's side of `Task.map`: a paused cell's slices go out, and come back as its replay."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from harness.sweep.cell import Cell
from harness.sweep.folder.record import Attempt
from harness.sweep.parts import Part

_SLICES_FOR_A_SLOT = 3  # items differ in cost, so one slice each would leave workers waiting
_LEAST_SLICE_SECONDS = 0.5


@dataclass
class Unfinished(Attempt):
    """What a `parts.Paused` holds."""

    results: tuple[bytes, ...] = ()
    left: range = range(0)
    seconds_each: float = 0.0


class SharedCell:
    def __init__(self, cell: Cell) -> None:
        self.cell, self.seconds = cell, 0.0
        self._known: tuple[tuple[bytes, ...], ...] = ()
        self._slices: dict[int, bytes | None] = {}
        """The results of the loop that is being shared, by each slice's first item."""

    def advance(self, part: Part, outcome: Unfinished, slots: int) -> list[Cell]:
        """Take in what one part gave, and return the parts that can start now."""
        if part.items is not None:
            self._slices[part.items.start] = outcome.results[0]
            chunks = tuple(filter(None, self._slices.values()))
            if len(chunks) < len(self._slices):
                return []
            self._known += (chunks,)
            return [replace(self.cell, part=Part(self._known))]
        self._known += tuple((chunk,) for chunk in outcome.results[:-1])
        left = outcome.left
        worthwhile = math.ceil(len(left) * outcome.seconds_each / _LEAST_SLICE_SECONDS)
        count = min(len(left), _SLICES_FOR_A_SLOT * slots, worthwhile)
        edges = [left.start + len(left) * index // count for index in range(count + 1)]
        self._slices = {0: outcome.results[-1], **dict.fromkeys(edges[:-1])}
        return [
            replace(self.cell, part=Part(self._known, range(*ends))) for ends in pairwise(edges)
        ]
