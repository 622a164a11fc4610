"""The least step at which a curve is within epsilon, over the first two keys of its task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from matplotlib import colormaps, colors
from matplotlib.figure import Figure

from harness.figures.legends import telling_keys
from harness.figures.values import log10, number
from harness.results.stored import StoredCell, StoredSweep
from harness.sweep.cell import label
from harness.sweep.columns import Integer, Real

_GREY = "#eeeeee"
_MOST_IN_A_FIGURE = 25
_ROUNDING = 1e-12
"""Relative errors up to this are left out, so that a value equal to epsilon counts."""
_BELOW_ANY_EPSILON = -400.0
"""A logarithm that stands for that of 0, which JSON lacks."""
_TIE = 1e-13
"""A residual that equals epsilon but for rounding counts as within it."""


@dataclass(frozen=True)
class Entry:
    cell: str
    text: str
    step: int | None = None
    """The least that is known to be enough."""


class Bounds(NamedTuple):
    """The logarithms between which a falling curve lies at each step; None where unknown."""

    steps: list[int]
    lows: list[float | None]
    highs: list[float | None]

    @classmethod
    def of(cls, cell: StoredCell, column: Real) -> "Bounds":
        bounds = cls([], [], [])
        for row in sorted(cell.rows, key=lambda row: number(row.get(cell.step or ""))):
            value = log10(row.get(column.name))
            if math.isnan(value):
                continue
            value = max(value, _BELOW_ANY_EPSILON)
            error = number(row.get(column.error or "", 0)) if row["status"] == "ok" else 0
            error *= error > _ROUNDING
            is_known = row["status"] == "ok" and error < 1
            bounds.steps.append(int(number(row[cell.step or ""])))
            bounds.lows.append(value + math.log10(1 - error) if is_known else None)
            bounds.highs.append(value + math.log10(1 + error) if error < math.inf else None)
            if value == _BELOW_ANY_EPSILON:
                break
        return bounds

    def needed(self, epsilon: float) -> tuple[str, int | None]:
        """The steps that the errors leave possible, and the least that is enough."""
        limit = math.log10(epsilon) + _TIE
        points = list(zip(*self, strict=True))
        enough = next((s for s, _, high in points if high is not None and high <= limit), None)
        above = (step for step, low, _ in points if low is not None and low > limit)
        too_few = max((step for step in above if enough is None or step < enough), default=None)
        if enough is None:
            return "unresolved" if too_few is None else f"> {too_few}", None
        least = 0 if too_few is None else too_few + 1
        return f"{least}–{enough}" if least < enough else f"{enough}", enough


@dataclass(frozen=True)
class DegreeMap:
    name: str
    question: str
    key: str
    epsilon: str
    setting: str
    """The other keys, in which it differs from the next map."""
    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)
    bounds: dict[str, Bounds] = field(default_factory=dict)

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
    wanted = [each for each in declared.values if isinstance(each, Integer) and each.reaches]
    if not (wanted and declared.step):
        return []
    telling = telling_keys(map(sweep.all_keys, cells))
    telling |= {key for cell in cells for key in getattr(cell.record, "named_by", ()) if "." in key}
    maps: dict[tuple[str, ...], DegreeMap] = {}
    for column in wanted:
        assert column.reaches
        name, key = column.reaches
        curve = next((each for each in declared.values if each.name == name), Real(name))
        sides = [*(each for each in declared.keys if each not in (key, declared.step)), "", ""][:2]
        rest = {each for each in telling if each.partition(".")[0] not in (*sides, key)}
        question = f"{column.words.capitalize()} for a {curve.words} within"
        for cell in (cell for cell in cells if number(sweep.all_keys(cell).get(key)) > 0):
            epsilon = sweep.all_keys(cell)[key]
            keys = {
                k: v if isinstance(v, int | float | list) else str(v) for k, v in cell.keys.items()
            }
            down, across = (
                label(keys, {side, *(each for each in telling if each.startswith(f"{side}."))})
                for side in sides
            )
            heading = (column.name, question, key, str(epsilon), label(keys, rest))
            found = maps.setdefault(heading, DegreeMap(*heading))
            known = found.entries.get((down, across))
            if known is None or known.step is None:  # of two lengths of one curve
                bounds = Bounds.of(cell, curve)
                found.entries[down, across] = _entry(cell, column, bounds, float(epsilon))
                found.bounds.update({cell.id: bounds} if bounds.steps else {})
    return list(maps.values())


def _entry(cell: StoredCell, column: Integer, bounds: Bounds, epsilon: float) -> Entry:
    if not bounds.steps:
        return Entry(cell.id, cell.rows[0]["status"])
    needed = number(cell.rows[0].get(column.name))
    if math.isfinite(needed):
        return Entry(cell.id, f"{int(needed)}", int(needed))
    return Entry(cell.id, *bounds.needed(epsilon))
