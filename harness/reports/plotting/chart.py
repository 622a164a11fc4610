"""The chart of any column against any key."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from harness.figures import Axis, Chart, Curve, Panel
from harness.figures.values import log10, number
from harness.reports.plotting import exponents
from harness.reports.plotting.lines import lines_of
from harness.reports.plotting.marks import Mark, Marks, formula_keys
from harness.reports.plotting.points import Point, column_of, point_of
from harness.reports.plotting.wish import Wish
from harness.results.naming import NULL, short_names, shortened, words_of
from harness.results.selection import Selection
from harness.sweep.columns import NUMBER
from harness.sweep.errors import InputError, counted

FITTED = "fitted power law"
WORDS = {"measure.dim": "dimension"}
"""For keys that an axis would name poorly."""
_WIDE_RATIO = 16
"""Positive values of a key that span this ratio get a logarithmic axis."""


def chart_of(selection: Selection, wish: Wish) -> tuple[Chart, list[str]]:
    """With the fitted exponents, and whatever the chart does not show, in words."""
    wish = wish.checked(selection)
    drawing = _Drawing(Marks(selection, wish), wish)
    return drawing.chart(), drawing.notes()


class _Drawing:
    def __init__(self, marks: Marks, wish: Wish) -> None:
        self.marks, self.wish = marks, wish
        places = [*dict.fromkeys(mark.x for mark in marks.all)]
        self.categories = [] if all(map(NUMBER.fullmatch, places)) else places
        if self.categories and (wish.fit or wish.log_x):
            raise InputError(f"{wish.x} holds no numbers, so it has no logarithm and no exponent")
        self.log_x = self._suits_logarithms(places) if wish.log_x is None else wish.log_x
        self.log_y = (marks.y.log or wish.fit) if wish.log_y is None else wish.log_y
        self._said: list[str] = []
        self._left_out: Counter[str] = Counter()
        self._doubts: Counter[str] = Counter()

    def _suits_logarithms(self, places: list[str]) -> bool:
        if self.categories:
            return False
        least, most = (end(map(number, places)) for end in (min, max))
        is_wide = self.marks.joins_cells and 0 < _WIDE_RATIO * least <= most
        return is_wide or self.wish.fit or self.marks.x.log

    def chart(self) -> Chart:
        wish = self.wish
        by = [*wish.by, *wish.panels, *formula_keys(self.marks.cells)]
        lines = lines_of(self.marks.all, by, self.marks.joins_cells)
        among = {key for name in lines.marks for key, _ in name}
        panels: dict[str, list[Curve]] = defaultdict(list)
        for name, marks in lines.marks.items():
            title = words_of([pair for pair in name if pair[0] in wish.panels], among)
            label = words_of([pair for pair in name if pair[0] not in wish.panels], among)
            panels[title] += self._curves(marks, label, title)
        curves = [curve for each in panels.values() for curve in each]
        roles = {curve.role for curve in curves if any(value is not None for value in curve.y)}
        if not roles:
            raise InputError(f"there is no point to draw: {next(iter(self._left_out))}")
        across, up = self._x_axis(lines.followers), self._y_axis()
        if wish.bounds and roles <= {"", FITTED}:
            is_reread = any(cell.computed for cell in self.marks.cells)
            advice = " A sweep with that epsilon computes them." if is_reread else ""
            self._said.append(f"These rows hold no bounds on the {up.label}.{advice}")
        return Chart([Panel(each, across, up, title) for title, each in panels.items()])

    def notes(self) -> list[str]:
        notes = [*self._said]
        lacking = len(self.marks.cells) - len({mark.cell.id for mark in self.marks.all})
        if lacking:
            notes.append(
                f"Left out: {counted(lacking, 'cell')} without a row at any {self.wish.x}."
            )
        notes += [
            f"Left out: {counted(n, 'point')}, as {why}." for why, n in self._left_out.items()
        ]
        return notes + [f"At {counted(n, 'point')}, {what}." for what, n in self._doubts.items()]

    def _x_axis(self, followers: list[str]) -> Axis:
        x = self.wish.x
        words = WORDS.get(x) or self.marks.declared.words(short_names([x])[x])
        if followers:
            changing = ", ".join(short_names(followers).values())
            words += f" (and with it {changing})"
            self._said.append(f"Along each line, {changing} changes too; --by would split them.")
        names = [keys[x] for keys in shortened([{x: place} for place in self.categories])]
        return Axis(self.wish.x_label or words, self.log_x, names=names)

    def _y_axis(self) -> Axis:
        """It names the step, or the epsilon, that all points have."""
        words = self.marks.y.words
        declared = self.marks.declared
        for key in filter(None, [declared.step, declared.key_answered_by(self.wish.y)]):
            values = {mark.keys.get(key) for mark in self.marks.all} - {None}
            if len(values) == 1 and values != {NULL}:
                words += f" at {key} {values.pop()}"
        return Axis(self.wish.y_label or words, self.log_y)

    def _curves(self, marks: list[Mark], label: str, title: str) -> Iterator[Curve]:
        marks = sorted(filter(self._has_a_place, marks), key=self._place)
        x, points = [*map(self._place, marks)], [self._point(mark) for mark in marks]
        cells = [*dict.fromkeys(mark.cell.id for mark in marks)]
        law = None
        if self.wish.fit:
            law, sentence = exponents.law_through(x, points, self.wish.x, self.marks.y)
            name = f"{title} {label}".strip()
            start = f"{name}: " if name else ""
            self._said.append(start + sentence)
            label = start + exponents.in_words(law) if law else label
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
        for name in self.marks.declared.references_of(self.marks.y) if self.wish.bounds else ():
            values = [mark.row.get(name) for mark in marks]
            role, joined = self.marks.declared.words(name), not self.categories
            yield Curve(x, values, label, role=role, joined=joined, cells=cells)

    def _place(self, mark: Mark) -> float:
        return self.categories.index(mark.x) if self.categories else number(mark.x)

    def _has_a_place(self, mark: Mark) -> bool:
        place = self._place(mark)
        has_one = math.isfinite(place) and (place > 0 or not (self.log_x or self.wish.fit))
        if not has_one:
            self._left_out[f"{self.wish.x} = {mark.x} has no place on this axis"] += 1
        return has_one

    def _point(self, mark: Mark) -> Point:
        column = column_of(mark.cell.declared, self.wish.y)
        point, status = point_of(mark.cell, mark.row, column), mark.row["status"]
        if point.value is None:
            cause = "the row has no such value" if status == "ok" else f"the row is {status}"
            self._left_out[cause] += 1
        elif self.log_y and math.isnan(log10(point.value)):
            self._left_out["a logarithmic axis has no negative value"] += 1
            return Point()
        elif self.log_y and point.low is not None and not math.isfinite(log10(point.low)):
            self._doubts["the interval reaches 0, which a logarithmic axis cannot show"] += 1
        elif status == "ok" and "message" in mark.row and not column.per_cell:
            self._doubts["the row has a caveat: see `message` in results.csv"] += 1
        return point
