"""The chart of any column against any key."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from harness.figures import Axis, Chart, Curve, Panel
from harness.figures.power_laws import PowerLaw, power_law
from harness.figures.values import log10, number
from harness.reports.plotting.lines import Mark, lines_of, ways_of
from harness.reports.plotting.points import Point, column_of, is_sampled, log_deviation, point_of
from harness.results.naming import keys_of, short_names, shortened, words_of
from harness.results.selection import Selection, spelt_out
from harness.results.sheet import Row
from harness.results.stored import StoredCell
from harness.sweep.columns import NUMBER, Real
from harness.sweep.errors import InputError, counted, nearest

MOST_POINTS = 1_000_000
FITTED = "fitted power law"
WORDS = {"measure.dim": "dimension"}
"""For keys that an axis would name poorly."""
_WIDE_RATIO = 16
"""Positive values of a key that span this ratio get a logarithmic axis."""


@dataclass(frozen=True)
class Wish:
    """The options of `carleman plot`. Those that are None follow from the data."""

    x: str
    y: str
    by: Sequence[str] = ()
    panels: Sequence[str] = ()
    log_x: bool | None = None
    log_y: bool | None = None
    bounds: bool = False
    fit: bool = False
    x_label: str | None = None
    y_label: str | None = None


def chart_of(selection: Selection, wish: Wish) -> tuple[Chart, list[str]]:
    """With the fitted exponents, and whatever the chart leaves out, in words."""
    drawing = _Drawing(selection, _spelt_out(selection, wish))
    return drawing.chart(), drawing.notes


def _spelt_out(selection: Selection, wish: Wish) -> Wish:
    """With its names in full."""
    sweep = selection.sweep
    keys = {key for cell in selection.cells for key in keys_of(sweep, cell)}
    keys |= {cell.step for cell in selection.cells if cell.step}

    def known(name: str, flag: str, names: set[str]) -> str:
        if spelt_out(name, names) not in names:
            raise InputError(
                f"{flag} {name}: these results have no such name. {nearest(name, names)}"
            )
        return spelt_out(name, names)

    return replace(
        wish,
        x=known(wish.x, "--x", keys | {*sweep.columns}),
        y=known(wish.y, "--y", {*sweep.columns}),
        by=[known(name, "--by", keys) for name in wish.by],
        panels=[known(name, "--panels", keys) for name in wish.panels],
    )


class _Drawing:
    def __init__(self, selection: Selection, wish: Wish) -> None:
        self.selection, self.wish = selection, wish
        self.notes: list[str] = []
        if wish.x in (*wish.by, *wish.panels):
            raise InputError(
                f"{wish.x} is on the horizontal axis, so it cannot also name the lines"
            )
        cells = [cell for cells in self._tasks_with_y() for cell in cells]
        self.declared = cells[0].declared
        self.y, across = (column_of(self.declared, name) for name in (wish.y, wish.x))
        is_key = wish.x == "task" or any(wish.x in cell.keys for cell in cells)
        self.joins_cells = (across.per_cell or is_key) and wish.x != self.declared.step
        self.common_step = _common_step(cells)
        self.marks = self._marks(cells)
        places = [*dict.fromkeys(mark.x for mark in self.marks)]
        is_scale = all(NUMBER.fullmatch(place) for place in places)
        self.categories = [] if is_scale else places
        if self.categories and (wish.fit or wish.log_x):
            raise InputError(f"{wish.x} holds no numbers, so it has no logarithm and no exponent")
        self.log_x = self._is_wide(across, places) if wish.log_x is None else wish.log_x
        self.log_y = (self.y.log or wish.fit) if wish.log_y is None else wish.log_y
        self.left_out: Counter[str] = Counter()

    def _tasks_with_y(self) -> list[list[StoredCell]]:
        name = self.wish.y

        def has_y(cell: StoredCell) -> bool:
            reaching = (column.name for column in cell.declared.reaching)
            return name in reaching or any(name in row for row in cell.rows)

        def is_given(cells: list[StoredCell]) -> bool:
            ends = cells[0].declared.ends_of(column_of(cells[0].declared, name)) or ()
            has_end = any(end in cell.rows[0] for cell in cells for end in ends)
            return has_end or any(map(has_y, cells))

        tasks = [cells for cells in self.selection.by_task().values() if is_given(cells)]
        if not tasks:
            raise InputError(f"--y {name}: none of these cells has a value in that column")
        texts = {row[name] for cells in tasks for c in cells for row in c.rows if name in row}
        if texts and not any(map(NUMBER.fullmatch, texts)):
            raise InputError(
                f"--y {name}: that column holds no numbers, but text such as '{min(texts)[:40]}'"
            )
        return tasks

    def _marks(self, cells: list[StoredCell]) -> list[Mark]:
        sweep, x = self.selection.sweep, self.wish.x
        marks: list[Mark] = []
        lacking = 0
        for cell, ways in zip(cells, ways_of(sweep, cells), strict=True):
            keys, before = keys_of(sweep, cell), len(marks)
            for row in self._rows(cell):
                place = row.get(x, keys.get(x))
                step = self.common_step if cell.failed else row.get(cell.step or "")
                has_step = (
                    self.joins_cells
                    and not self.y.per_cell
                    and not (cell.failed and self._lists(cell))
                )
                at_step = {str(cell.step): step} if has_step and step else {}
                for way in ways if place is not None else ():
                    others = {key: text for key, text in way.items() if key != x}
                    marks.append(Mark(cell, row, str(place), others | at_step))
            lacking += len(marks) == before
            if len(marks) > MOST_POINTS:
                raise InputError(f"a plot holds at most {MOST_POINTS:,} points; choose some cells")
        if not marks:
            raise InputError(f"none of the cells that have {self.wish.y} has a value of {x}")
        if lacking:
            self.notes.append(f"Left out: {counted(lacking, 'cell')} without a value of {x}.")
        return marks

    def _rows(self, cell: StoredCell) -> list[Row]:
        """Against a key, all curves give the same step, unless the user asks for others."""
        listed = self.selection.listed_rows(cell)
        if not self.joins_cells:
            return [] if cell.failed else listed or cell.rows
        if self.y.per_cell:
            return cell.rows[-1:]
        if self._lists(cell):
            return listed or cell.rows
        common = [row for row in cell.rows if row.get(cell.step or "") == self.common_step]
        return common or cell.rows[-1:]

    def _lists(self, cell: StoredCell) -> bool:
        """Whether the user chose the steps."""
        return cell.step in (*self.wish.by, *self.wish.panels, *self.selection.conditions)

    def _is_wide(self, across: Real, places: list[str]) -> bool:
        if self.categories or self.wish.fit or across.log:
            return not self.categories
        least, most = (end(map(number, places)) for end in (min, max))
        return self.joins_cells and 0 < _WIDE_RATIO * least <= most

    def chart(self) -> Chart:
        wish = self.wish
        lines = lines_of(self.marks, [*wish.by, *wish.panels], self.joins_cells)
        among = {key for name in lines.marks for key, _ in name}
        in_title = {*wish.panels}
        panels: dict[str, list[Curve]] = defaultdict(list)
        for name, marks in lines.marks.items():
            title = words_of(tuple(pair for pair in name if pair[0] in in_title), among)
            label = words_of(tuple(pair for pair in name if pair[0] not in in_title), among)
            panels[title] += self._curves(marks, label, title)
        if not any(value is not None for each in panels.values() for c in each for value in c.y):
            cause = next(iter(self.left_out), "they have no value")
            raise InputError(f"there is no point to draw: {cause}")
        self.notes += [
            f"Left out: {counted(n, 'point')}, as {why}." for why, n in self.left_out.items()
        ]
        references = (c for each in panels.values() for c in each if c.role not in ("", FITTED))
        if wish.bounds and not any(value for curve in references for value in curve.y):
            self.notes.append(f"These rows hold no bound on {self._y_axis().label}.")
        across, up = self._x_axis(lines.followers), self._y_axis()
        return Chart([Panel(curves, across, up, title) for title, curves in panels.items()])

    def _x_axis(self, followers: list[str]) -> Axis:
        x = self.wish.x
        words = WORDS.get(x) or self.declared.words(short_names([x])[x])
        if followers:
            changing = ", ".join(short_names(followers).values())
            words += f" (and with it {changing})"
            self.notes.append(f"Along each line, {changing} changes too; --by would split them.")
        names = [keys[x] for keys in shortened([{x: place} for place in self.categories])]
        return Axis(self.wish.x_label or words, self.log_x, names=names)

    def _y_axis(self) -> Axis:
        """It names the step, or the epsilon, that all points have."""
        words = self.y.words
        for key in filter(None, [self.declared.step, self.declared.key_answered_by(self.y.name)]):
            values = {mark.keys.get(key) for mark in self.marks} - {None}
            if len(values) == 1:
                words += f" at {key} {values.pop()}"
        return Axis(self.wish.y_label or words, self.log_y)

    def _curves(self, marks: list[Mark], label: str, title: str) -> Iterator[Curve]:
        marks = sorted(filter(self._has_a_place, marks), key=self._place)
        x, points = [*map(self._place, marks)], [self._point(mark) for mark in marks]
        cells = [*dict.fromkeys(mark.cell.id for mark in marks)]
        law = self._law(x, points, f"{title} {label}".strip()) if self.wish.fit else None
        if law:
            label = f"{title} {label}".strip()
            label += f"{': ' if label else ''}exponent {exponent_in_words(law)}"
        has_band = any(point.low is not None for point in points)
        yield Curve(
            x,
            [point.value for point in points],
            label,
            band=([p.low for p in points], [p.high for p in points]) if has_band else None,
            resolved=[point.is_resolved for point in points],
            at_least=[point.is_least for point in points],
            joined=not self.categories,
            cells=cells,
        )
        if law:
            heights = [law.intercept + law.exponent * log10(place) for place in x]
            yield Curve(x, heights, label, role=FITTED, log10=True, cells=cells)
        for name in self.declared.references_of(self.y) if self.wish.bounds else ():
            values = [mark.row.get(name) for mark in marks]
            role, joined = self.declared.words(name), not self.categories
            yield Curve(x, values, label, role=role, joined=joined, cells=cells)

    def _place(self, mark: Mark) -> float:
        return self.categories.index(mark.x) if self.categories else number(mark.x)

    def _has_a_place(self, mark: Mark) -> bool:
        place = self._place(mark)
        has_one = math.isfinite(place) and (place > 0 or not (self.log_x or self.wish.fit))
        if not has_one:
            self.left_out[f"{self.wish.x} = {mark.x} has no place on this axis"] += 1
        return has_one

    def _point(self, mark: Mark) -> Point:
        point = point_of(mark.cell, mark.row, column_of(mark.cell.declared, self.y.name))
        status = mark.row["status"]
        if point.value is None:
            self.left_out[
                "the row has no such value" if status == "ok" else f"the row is {status}"
            ] += 1
        elif self.log_y and math.isnan(log10(point.value)):
            self.left_out["a logarithmic axis has no negative value"] += 1
            return Point()
        return point

    def _law(self, x: list[float], points: list[Point], name: str) -> PowerLaw | None:
        """To leave out the points that are not known would hide the steepest part."""
        heights = [log10(p.value) if p.is_resolved and not p.is_least else math.nan for p in points]
        deviations = [log_deviation(point, self.y) for point in points]
        is_weighted = is_sampled(self.y) and all(deviations)
        unknown = [
            at
            for at, *each in zip(x, heights, deviations, strict=True)
            if not math.isfinite(sum(each))
        ]
        law, start = None, f"{name}: " if name else ""
        if unknown:
            where = f"{self.wish.x} = {unknown[0]:g}"
            self.notes.append(f"{start}no exponent, as at {where} no positive value is known.")
        elif len({*x}) < (2 if is_weighted else 3):
            self.notes.append(f"{start}no exponent from {counted(len(x), 'point')}.")
        else:
            law = power_law([*map(log10, x)], heights, deviations, is_weighted)
            span = f"{self.wish.x} from {x[0]:g} to {x[-1]:g}"
            self.notes.append(f"{start}exponent {exponent_in_words(law)}, for {span}.")
        return law


def _common_step(cells: list[StoredCell]) -> str | None:
    """The highest that every finished curve has."""
    steps = [{row.get(cell.step or "") for row in cell.rows} for cell in cells if not cell.failed]
    shared = set.intersection(*steps) if steps else set()
    return max(filter(None, shared), key=number, default=None)


def exponent_in_words(law: PowerLaw) -> str:
    """To the first digit of its standard error, which is rounded up, and at least two decimals."""
    decimals = min(max(2, -math.floor(math.log10(law.standard_error or 1e-9))), 4)
    error = max(math.ceil(law.standard_error * 10**decimals), 1) / 10**decimals
    return f"{law.exponent:z.{decimals}f} ± {error:.{decimals}f}"
