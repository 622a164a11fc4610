"""Which points are joined, and what each line is called. On the page, `composer.js` does this."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from harness.figures.legends import telling_keys
from harness.results.naming import OPTIONS, Keys, in_order, keys_of, shortened
from harness.results.sheet import Row
from harness.results.stored import StoredCell, StoredSweep

_Name = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Mark:
    """A row at its place on the horizontal axis."""

    cell: StoredCell
    row: Row
    x: str
    keys: Keys
    """What could tell it from other marks at that place."""


@dataclass(frozen=True)
class Lines:
    marks: dict[_Name, list[Mark]]
    """By the keys and values that name each line."""
    followers: list[str]
    """The keys that change along the lines, as those do that are paired with the horizontal one."""


def ways_of(sweep: StoredSweep, cells: Sequence[StoredCell]) -> list[list[Keys]]:
    """Each cell's keys in short, once for each formula by which a grid reached it.

    A key that was given as a formula has that for its value, since it is what the cells of one line
    have in common.
    """
    ways = [
        [keys_of(sweep, cell) | way for way in (cell.record and cell.record.formulas) or [{}]]
        for cell in cells
    ]
    short = iter(shortened([keys for of_cell in ways for keys in of_cell]))
    return [[next(short) for _ in of_cell] for of_cell in ways]


def lines_of(marks: Sequence[Mark], by: Collection[str], joins_cells: bool) -> Lines:
    """Lines are split by `by`, by the options, and by what would put two values at one place."""
    telling = telling_keys(mark.keys for mark in marks)
    fixed = {*by, *telling.intersection(OPTIONS)}
    followers = {key for key in telling - fixed if joins_cells and _follows(key, marks, fixed)}
    naming = in_order((fixed | telling) - followers)
    lines: dict[_Name, list[Mark]] = defaultdict(list)
    for mark in marks:
        lines[tuple((key, mark.keys[key]) for key in naming if key in mark.keys)].append(mark)
    if joins_cells:
        _share_out(lines)
    apart: dict[_Name, list[Mark]] = defaultdict(list)
    for name, line in lines.items():
        cells = {(mark.cell.id, mark.x) for mark in line}
        has_twins = len({mark.x for mark in line}) < len(cells)
        for mark in line:
            apart[(*name, ("cell", mark.cell.id)) if has_twins else name].append(mark)
    return Lines(apart, in_order(followers))


def _follows(key: str, marks: Sequence[Mark], fixed: set[str]) -> bool:
    """Whether it has one value at each place, and several along the line."""
    at_place, along = defaultdict(set), defaultdict(set)
    for mark in marks:
        if key in mark.keys:
            line = tuple(mark.keys.get(each) for each in sorted(fixed))
            at_place[line, mark.x].add(mark.keys[key])
            along[line].add(mark.keys[key])
    is_single = all(len(values) == 1 for values in at_place.values())
    return is_single and any(len(values) > 1 for values in along.values())


def _share_out(lines: dict[_Name, list[Mark]]) -> None:
    """A cell that does not read some key, such as a direction on the line, has every value."""
    longest = max(map(len, lines), default=0)
    for name in [name for name in lines if len(name) < longest]:
        places = {mark.x for mark in lines[name]}
        wider = [other for other in lines if {*name} < {*other}]
        if wider and not any(mark.x in places for other in wider for mark in lines[other]):
            for other in wider:
                lines[other] += lines[name]
            del lines[name]
