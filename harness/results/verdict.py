"""A comparison in words, ready for a terminal, for Markdown or for a page."""

from dataclasses import dataclass
from typing import NamedTuple


class Group(NamedTuple):
    cell: str
    name: str
    rows: list[tuple[str, str]]
    """Each a place on the cell's curve, and what happened there."""


@dataclass(frozen=True)
class Verdict:
    headline: str
    is_bad: bool
    hints: list[str]
    worse: list[Group]
    better: list[Group]
    lists: dict[str, list[str]]
    """New cells, changed versions and notes, by their headings."""
