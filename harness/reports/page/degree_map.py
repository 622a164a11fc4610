"""The degree needed, over measures and functions."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib import colormaps, colors
from matplotlib.figure import Figure

from harness.regression.values import Side
from harness.results.labels import telling_keys
from harness.results.stored import StoredCell
from harness.sweep.cell import label

_GREY = "#eeeeee"
_MOST_IN_A_FIGURE = 25


@dataclass(frozen=True)
class Entry:
    cell: str
    text: str
    degree: int | None = None


@dataclass(frozen=True)
class DegreeMap:
    title: str
    entries: dict[tuple[str, str], Entry]

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(measure for measure, _ in self.entries))

    @property
    def functions(self) -> list[str]:
        return list(dict.fromkeys(function for _, function in self.entries))

    def shades(self) -> dict[int | None, tuple[str, str]]:
        """The background and the ink of each degree, on a logarithmic scale."""
        degrees = {entry.degree for entry in self.entries.values() if entry.degree is not None}
        low, high = (math.log1p(end(degrees, default=0)) for end in (min, max))
        shades: dict[int | None, tuple[str, str]] = {None: (_GREY, "#444444")}
        for degree in degrees:
            share = (math.log1p(degree) - low) / (high - low or 1)
            background = colors.to_hex(colormaps["YlGnBu"](0.08 + 0.82 * share))
            shades[degree] = (background, "#ffffff" if share > 0.6 else "#000000")
        return shades

    def figure(self) -> Figure | None:
        """None if it is too large for a page of a paper."""
        measures, functions, shades = self.measures, self.functions, self.shades()
        if max(len(measures), len(functions)) > _MOST_IN_A_FIGURE:
            return None
        left, below = (min(max(map(len, names)), 50) for names in (measures, functions))
        size = (0.75 * len(functions) + 0.085 * left + 1, 0.3 * len(measures) + 0.05 * below + 1)
        figure = Figure((max(size[0], 4.5), size[1]), layout="constrained")
        axes = figure.add_subplot(frame_on=False)
        for (measure, function), entry in self.entries.items():
            x, y = functions.index(function), measures.index(measure)
            background, ink = shades[entry.degree]
            axes.bar(x, 1, 1, y - 0.5, color=background, edgecolor="white")
            axes.text(x, y, entry.text, color=ink, ha="center", va="center", size="small")
        slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(
            range(len(functions)), [name[:50] for name in functions], parse_math=False, **slanted
        )
        axes.set_yticks(range(len(measures)), [name[:50] for name in measures], parse_math=False)
        axes.set(xlim=(-0.5, len(functions) - 0.5), ylim=(len(measures) - 0.5, -0.5))
        axes.tick_params(length=0)
        figure.suptitle(self.title, size="medium", parse_math=False)
        return figure


def degree_maps(cells: Sequence[StoredCell]) -> list[DegreeMap]:
    """One for each setting of the other keys, such as `epsilon`."""
    telling = telling_keys(cell.keys for cell in cells)
    telling |= {key for cell in cells for key in getattr(cell.record, "named_by", ()) if "." in key}
    maps: dict[str, dict[tuple[str, str], Entry]] = defaultdict(dict)
    for cell in cells:
        keys = {key: str(value) for key, value in cell.keys.items()} | {
            key: value for key, value in cell.keys.items() if isinstance(value, float | list)
        }
        measure, function = (
            label(keys, {group, *(key for key in telling if key.startswith(f"{group}."))})
            for group in ("measure", "function")
        )
        rest = {key for key in telling if key.partition(".")[0] not in ("measure", "function")}
        title = f"Degree needed for a residual within {keys.get('epsilon', 'epsilon')}"
        entries = maps[", ".join(filter(None, [title, label(keys, rest - {"epsilon"})]))]
        known = entries.get((measure, function))
        if known is None or known.degree is None:  # of two lengths of one curve
            entries[measure, function] = _entry(cell)
    return [DegreeMap(title, entries) for title, entries in maps.items()]


def _entry(cell: StoredCell) -> Entry:
    if cell.failed:
        return Entry(cell.id, "failed")
    if (needed := Side(cell.rows[0]).number("degree_needed")) is not None:
        return Entry(cell.id, f"{int(needed)}", int(needed))
    resolved = [row for row in cell.rows if row["status"] == "ok"]
    if not resolved:
        return Entry(cell.id, cell.rows[0]["status"])
    return Entry(cell.id, f"> {resolved[-1].get('degree', '')}")
