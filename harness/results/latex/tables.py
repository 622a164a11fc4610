"""Results as LaTeX tables that need no package, and fit an article's page."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from harness.figures.legends import telling_keys
from harness.results.latex.layout import Table, TableColumn, as_latex
from harness.results.latex.text import breakable
from harness.results.latex.values import field, needed_field
from harness.results.naming import NULL, short_names, shortened
from harness.results.needed import Needed, needed_in
from harness.results.selection import Selection
from harness.results.sheet import Row, is_text
from harness.results.summary import Summary, merged, note_on, summary_of
from harness.sweep.columns import NUMBER, Text
from harness.sweep.declaration import Declaration
from harness.sweep.folder.table import text_row

if TYPE_CHECKING:
    from pandas import DataFrame

_SYMBOLS = {"epsilon": "ε", "sigma": "σ", "alpha": "α", "omega": "ω", "gamma": "γ", "nu": "ν"}
_LONGEST_TEXT = 300


def to_latex(
    table: "DataFrame", columns: Sequence[str] | None = None, digits: int | None = None
) -> str:
    r"""Any rows of `load_results` as a `tabular`, with at most `digits` significant digits.

    A value with a stated error is right to within one unit of its last digit. A bound is rounded
    outwards, a mean has its interval, and a value that states no error gets three digits. Keep the
    error columns in `table`, and choose what is shown with `columns`. A table that would not fit
    an article's page gets fewer digits, smaller type, or several parts.

    >>> import pandas
    >>> table = pandas.DataFrame({"width": [0.123456789], "width_error": [1e-4]})
    >>> print(to_latex(table, ["width"]))
    \begin{tabular}{r}
    \hline
    width \\
    \hline
    $0.1235$ \\
    \hline
    \end{tabular}
    """
    if digits is not None and digits < 1:
        raise ValueError(f"digits must be at least 1, not {digits}")
    unknown = {*(columns or ())} - {*table.columns}
    if unknown:
        raise ValueError(f"the table has no column {min(unknown)!r}")
    return as_latex(table_of(_summary_of_frame(table, columns), digits))


def cells_as_latex(selection: Selection, digits: int | None = None) -> str:
    """A table for each task."""
    summaries = (summary_of(selection, cells) for cells in selection.by_task().values())
    return "\n\n".join(as_latex(table_of(for_print(each), digits)) for each in summaries)


def for_print(summary: Summary) -> Summary:
    """The digits tell the errors, a value has its bracket, and informative text is left out."""
    declared = summary.declared
    shown = (each for each in declared.values if each.name in summary.results)
    ends = {end for column in shown for end in declared.bracket_of(column) or ()}
    asides = {c.name for c in declared.columns.values() if isinstance(c, Text) and c.advisory}
    results = [name for name in summary.results if name not in declared.errors | ends | asides]
    return replace(summary, results=results)


def _summary_of_frame(table: "DataFrame", columns: Sequence[str] | None) -> Summary:
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    rows = list(map(text_row, records))
    present = {row.get("task") for row in rows}
    stored = table.attrs.get("tasks", {}).items()
    tasks = {task: Declaration.from_json(each) for task, each in stored if present & {task, None}}
    roots = tuple(dict.fromkeys(key for each in tasks.values() for key in each.keys))
    typed = {name: column for each in tasks.values() for name, column in each.columns.items()}
    steps = {each.step for each in tasks.values()}
    plots = tuple(plot for each in tasks.values() for plot in each.plots)
    step = next(iter(steps)) if len(steps) == 1 else None
    declared = Declaration(keys=roots, step=step, columns=typed, plots=plots).completed(
        table.columns
    )
    names = [name for name in table.columns if name.partition(".")[0] in roots]
    needed = _needed_of(rows, tasks)
    notes = merged([note_on(row) for row in rows])
    if columns is not None:
        keys = [name for name in columns if name in names and name not in steps]
        return Summary(declared, rows, keys, [*columns], needed, notes)
    telling = telling_keys({name: row.get(name) for name in ("task", *names)} for row in rows)
    keys = [name for name in ("task", *names) if name in telling and name not in steps]
    chosen = (name for each in tasks.values() for name in (each.step or "", *each.table))
    filled = set[str]().union(*rows, *needed)
    results = [name for name in dict.fromkeys(chosen) if name in filled and name not in keys]
    return for_print(Summary(declared, rows, keys, results or [*table.columns], needed, notes))


def _needed_of(rows: list[Row], tasks: Mapping[str, Declaration]) -> list[dict[str, Needed | None]]:
    """For each row, what the rows of its cell tell."""
    curves = defaultdict(list)
    for row in rows:
        curves[row.get("cell")].append(row)
    answers: dict[str | None, dict[str, Needed | None]] = defaultdict(dict)
    for cell, curve in curves.items():
        declared = tasks.get(curve[0].get("task", ""))
        if cell and declared:
            answers[cell] = {
                each.name: needed_in(curve, declared, each) for each in declared.reaching
            }
    return [answers[row.get("cell")] for row in rows]


def table_of(summary: Summary, digits: int | None, slots: Mapping[str, str] | None = None) -> Table:
    """`slots` stand in place of some columns' or keys' values, for the page to fill."""
    return _Setter(summary, digits, slots or {}).table()


class _Setter:
    def __init__(self, summary: Summary, digits: int | None, slots: Mapping[str, str]) -> None:
        self._summary, self._digits, self._slots = summary, digits, slots
        answered = map(summary.declared.key_answered_by, summary.results)
        asked = [*dict.fromkeys(filter(None, answered))]
        counts = {key: len({row[key] for row in summary.rows if key in row}) for key in asked}
        self._in_headings = {key for key in asked if counts[key] == 1}
        self._keys = [*dict.fromkeys([*summary.keys, *(key for key in asked if counts[key] > 1)])]
        self._in_remark = [key for key in summary.common if key not in asked]
        every = {*self._keys, *self._in_remark, *asked}
        self._names = {key: _SYMBOLS.get(name, name) for key, name in short_names(every).items()}
        self._short = shortened([{k: row[k] for k in every if k in row} for row in summary.rows])

    def table(self) -> Table:
        summary = self._summary
        names = [*(key for key in self._keys if key not in summary.results), *summary.results]
        remark = ", ".join(self._setting(key, " = ") for key in self._in_remark)
        return Table([*map(self._column, names)], [*map(breakable, summary.notes)], remark)

    def _column(self, name: str) -> TableColumn:
        declared = self._summary.declared
        heading = breakable(self._names.get(name) or declared.words(name))
        key = declared.key_answered_by(name)
        if key and key in self._in_headings:
            heading += f" ({self._setting(key, '~=~')})"
        texts = {row.get(name, NULL) for row in self._summary.rows} - {NULL}
        is_words = not all(map(NUMBER.fullmatch, texts))
        fields = self._key_fields if name in self._keys else self._result_fields
        is_key = name in (*self._keys, declared.step)
        return TableColumn(
            heading, functools.cache(functools.partial(fields, name)), is_words, is_key
        )

    def _setting(self, key: str, equals: str) -> str:
        text = next(row[key] for row in self._short if key in row)
        return (
            breakable(self._names[key]) + equals + (self._slots.get(key) or _key_field(key, text))
        )

    def _key_fields(self, key: str, _digits: int | None) -> list[str]:
        return [self._slots.get(key) or _key_field(key, row.get(key, NULL)) for row in self._short]

    def _result_fields(self, name: str, digits: int | None) -> list[str]:
        """The digits that the user asked for are kept, whether or not fewer would fit better."""
        summary, fields = self._summary, []
        is_words = is_text(name) or isinstance(summary.declared.columns.get(name), Text)
        for row, answers in zip(summary.rows, summary.needed, strict=True):
            needed, text = answers.get(name), row.get(name, "")
            if needed:
                fields.append(self._slots.get(name) or needed_field(needed))
            elif text and (is_words or not NUMBER.fullmatch(text)):
                fields.append(breakable(text[:_LONGEST_TEXT] + "…" * (len(text) > _LONGEST_TEXT)))
            else:
                fields.append(field(row, name, summary.declared, self._digits or digits))
        return fields


def _key_field(key: str, text: str) -> str:
    if text == NULL:
        return "--"
    if is_text(key) or not NUMBER.fullmatch(text):
        return breakable(text)
    return field({key: text}, key, Declaration(), None)
