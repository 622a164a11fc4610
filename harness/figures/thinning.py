"""Fewer points of a curve, or fewer cells of a grid, for a chart."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def thinned(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` evenly spaced items, with both ends."""
    if len(items) <= most:
        return [*items]
    return [items[index * (len(items) - 1) // (most - 1)] for index in range(most)]
