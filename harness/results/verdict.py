"""A comparison in words, ready for a terminal, for Markdown or for a page."""

from dataclasses import dataclass
from typing import NamedTuple


class Findings(NamedTuple):
    cell: str
    name: str
    rows: list[tuple[str, str]]
    """Each a place on the cell's curve, and what happened there."""


@dataclass(frozen=True)
class Verdict:
    headline: str
    is_bad: bool
    hints: list[str]
    groups: dict[str, list[Findings]]
    """What got worse, is at fault, got better and is new, by those headings."""
    lists: dict[str, list[str]]
    """What could not be compared, what changed and notes, by their headings."""
