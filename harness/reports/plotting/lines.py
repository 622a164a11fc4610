"""Which points are joined, and what each line is called. On the page, `composer.js` does this."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from harness.figures.legends import telling_keys
from harness.reports.plotting.marks import Mark
from harness.results.naming import OPTIONS, in_order

_Name = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Lines:
    marks: dict[_Name, list[Mark]]
    """By the keys and values that name each line."""
    followers: list[str]
    """The keys that change along the lines, as those do that are paired with the horizontal one."""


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
        finished = {mark.x for mark in line if not mark.cell.failed}
        kept = (mark for mark in line if not (mark.cell.failed and mark.x in finished))
        once = {(mark.cell.id, id(mark.row)): mark for mark in kept}.values()
        has_twins = len({mark.x for mark in once}) < len({(m.cell.id, m.x) for m in once})
        for mark in once:
            apart[(*name, ("cell", mark.cell.id)) if has_twins else name].append(mark)
    return Lines(apart, in_order(followers))


def _follows(key: str, marks: Sequence[Mark], fixed: set[str]) -> bool:
    """Whether along each line it has one value at each place, and another at every other place."""
    pairs = defaultdict(set)
    for mark in marks:
        if key in mark.keys:
            line = tuple(mark.keys.get(each) for each in sorted(fixed))
            pairs[line].add((mark.x, mark.keys[key]))
    is_paired = all(
        len({*side}) == len(line) for line in pairs.values() for side in zip(*line, strict=True)
    )
    return is_paired and any(len(line) > 1 for line in pairs.values())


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
