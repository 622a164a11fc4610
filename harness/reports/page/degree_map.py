"""The least step at which a curve is within epsilon, over the first two keys of its task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib import colormaps, colors
from matplotlib.figure import Figure

from harness.figures.legends import telling_keys, with_short_paths
from harness.figures.values import number
from harness.results.stored import StoredCell, StoredSweep
from harness.sweep.cell import label
from harness.sweep.columns import Integer

_GREY = "#eeeeee"
_MOST_IN_A_FIGURE = 25


@dataclass(frozen=True)
class Entry:
    cell: str
    text: str
    step: int | None = None
    """The least that is known to be enough."""


@dataclass(frozen=True)
class DegreeMap:
    name: str
    question: str
    key: str
    epsilon: str
    setting: str
    """The other keys, in which it differs from the next map."""
    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)

    @property
    def rows(self) -> list[str]:
        return list(dict.fromkeys(row for row, _ in self.entries))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for _, column in self.entries))

    def _shades(self) -> dict[int | None, tuple[str, str]]:
        """The background and the ink of each step, on a logarithmic scale."""
        steps = {entry.step for entry in self.entries.values() if entry.step is not None}
        low, high = (math.log1p(end(steps, default=0)) for end in (min, max))
        shades: dict[int | None, tuple[str, str]] = {None: (_GREY, "#444444")}
        for step in steps:
            share = (math.log1p(step) - low) / (high - low or 1)
            background = colors.to_hex(colormaps["YlGnBu"](0.08 + 0.82 * share))
            shades[step] = (background, "#ffffff" if share > 0.6 else "#000000")
        return shades

    def figure(self) -> Figure | None:
        """None if it is too large for a page of a paper."""
        rows, columns, shades = self.rows, self.columns, self._shades()
        if max(len(rows), len(columns)) > _MOST_IN_A_FIGURE:
            return None
        left, below = (min(max(map(len, names)), 50) for names in (rows, columns))
        size = (0.75 * len(columns) + 0.085 * left + 1, 0.3 * len(rows) + 0.05 * below + 1)
        figure = Figure((max(size[0], 4.5), size[1]), layout="constrained")
        axes = figure.add_subplot(frame_on=False)
        for (row, column), entry in self.entries.items():
            x, y = columns.index(column), rows.index(row)
            background, ink = shades[entry.step]
            axes.bar(x, 1, 1, y - 0.5, color=background, edgecolor="white")
            axes.text(x, y, entry.text, color=ink, ha="center", va="center", size="small")
        slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(
            range(len(columns)), [name[:50] for name in columns], parse_math=False, **slanted
        )
        axes.set_yticks(range(len(rows)), [name[:50] for name in rows], parse_math=False)
        axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
        axes.tick_params(length=0)
        title = ", ".join(filter(None, [f"{self.question} {self.epsilon}", self.setting]))
        figure.suptitle(title, size="medium", parse_math=False)
        return figure


def degree_maps(sweep: StoredSweep, cells: Sequence[StoredCell]) -> list[DegreeMap]:
    """One for each setting of the other keys, such as `epsilon`, and each column that `reaches`."""
    declared = cells[0].declared
    if not declared.reaching:
        return []
    telling = telling_keys(map(sweep.all_keys, cells))
    telling |= {key for cell in cells for key in getattr(cell.record, "named_by", ()) if "." in key}
    short = with_short_paths(map(_as_given, cells))
    named = {cell.id: keys for cell, keys in zip(cells, short, strict=True)}
    maps: dict[tuple[str, ...], DegreeMap] = {}
    for column in declared.reaching:
        assert column.reaches
        name, key = column.reaches
        sides = [*(each for each in declared.keys if each not in (key, declared.step)), "", ""][:2]
        rest = {each for each in telling if each.partition(".")[0] not in (*sides, key)}
        question = f"{column.words.capitalize()} for a {declared.words(name)} within"
        for cell in (cell for cell in cells if number(sweep.all_keys(cell).get(key)) > 0):
            epsilon = sweep.all_keys(cell)[key]
            keys = named[cell.id]
            down, across = (
                label(keys, {side, *(each for each in telling if each.startswith(f"{side}."))})
                for side in sides
            )
            heading = (column.name, question, key, str(epsilon), label(keys, rest))
            found = maps.setdefault(heading, DegreeMap(*heading))
            known = found.entries.get((down, across))
            if known is None or known.step is None:  # of two lengths of one curve
                found.entries[down, across] = _entry(cell, column)
    return list(maps.values())


def _as_given(cell: StoredCell) -> dict[str, Any]:
    keys = {
        k: v if isinstance(v, int | float | list) else str(v) for k, v in cell.true_keys.items()
    }
    return keys | cell.record.sole_formulas if cell.record else keys


def _entry(cell: StoredCell, column: Integer) -> Entry:
    needed = cell.needed(column)
    if needed is None:
        return Entry(cell.id, cell.rows[0]["status"])
    return Entry(cell.id, needed.text, needed.enough)
