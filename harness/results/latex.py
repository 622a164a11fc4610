"""Results as a plain LaTeX table, with only the digits that their errors support."""

import decimal
import re
import unicodedata
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import TYPE_CHECKING

from harness.figures.legends import telling_keys
from harness.results.sheet import Row
from harness.results.stored import StoredCell, StoredSweep
from harness.sweep.columns import NUMBER, Integer, Real
from harness.sweep.declaration import Declaration
from harness.sweep.folder.table import text_row
from harness.sweep.labels import headline, printable

if TYPE_CHECKING:
    from pandas import DataFrame

_DIGITS_WITHOUT_ERROR, _DIGITS_OF_A_FLOAT = 3, 15
_WIDE = decimal.Context(prec=60, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_SPECIAL = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # after a line's end they would be its argument
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"−": "$-$", "·": r"$\cdot$", "√": r"$\surd$", "∞": r"$\infty$", "≤": r"$\le$"},
}


def to_latex(
    table: "DataFrame", columns: Sequence[str] | None = None, digits: int | None = None
) -> str:
    r"""Any rows of `load_results` as a `tabular`, with at most `digits` significant digits.

    A value with a stated error is right to within one unit of its last digit. A bound is rounded
    outwards, a mean has its interval, and a value that states no error gets three digits. Keep the
    error columns in `table`, and choose what is shown with `columns`.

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
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    rows = list(map(text_row, records))
    stored, tasks = table.attrs.get("tasks", {}), {row.get("task") for row in rows}
    known = [Declaration.from_json(each) for task, each in stored.items() if tasks & {task, None}]
    declared = Declaration(columns={n: c for each in known for n, c in each.columns.items()})
    if columns is None:
        keys = {key for each in known for key in each.keys}
        names = [name for name in table.columns if name.partition(".")[0] in keys]
        telling = telling_keys({name: row.get(name) for name in names} for row in rows)
        varying = [name for name in names if name in telling]
        chosen = [*varying, *(name for each in known for name in (each.step or "", *each.table))]
        filled = [name for name in dict.fromkeys(chosen) if any(name in row for row in rows)]
        columns = _without_errors(filled or [*table.columns], declared.completed(table.columns))
    return _tabular(rows, columns, declared.completed(table.columns), digits)


def cells_as_latex(sweep: StoredSweep, cells: Sequence[StoredCell]) -> str:
    """A table for each task, with each cell's last `ok` row."""
    tables = []
    for task in dict.fromkeys(cell.task for cell in cells):
        alike = [cell for cell in cells if cell.task == task]
        rows = [
            headline(cell.rows, cell.step)[0] | {"cell": cell.name.removeprefix(task).strip()}
            for cell in alike
        ]
        columns = _without_errors(sweep.table_columns(alike), alike[0].declared)
        tables.append(_tabular(rows, ["cell", *columns], alike[0].declared, None))
    return "\n\n".join(tables)


def _without_errors(names: Sequence[str], declared: Declaration) -> list[str]:
    """The digits tell the errors."""
    return [name for name in names if name not in declared.errors]


def _tabular(
    rows: Sequence[Row], columns: Sequence[str], declared: Declaration, digits: int | None
) -> str:
    body = [[_field(row, name, declared, digits) for name in columns] for row in rows]
    sides = (
        "r" if all(NUMBER.fullmatch(row.get(name, "0")) for row in rows) else "l"
        for name in columns
    )
    head, *lines = (
        " & ".join(fields) + r" \\"
        for fields in ([_escaped(declared.words(name)) for name in columns], *body)
    )
    start, rule = rf"\begin{{tabular}}{{{''.join(sides)}}}", r"\hline"
    return "\n".join([start, rule, head, rule, *lines, rule, r"\end{tabular}"])


def _field(row: Row, name: str, declared: Declaration, digits: int | None) -> str:
    column, text, status = declared.columns.get(name), row.get(name), row.get("status", "ok")
    is_result = isinstance(column, Real) and name != declared.step and not column.per_cell
    if status != "ok" and is_result and not isinstance(column, Integer):
        return status
    if isinstance(column, Integer) and column.interval:
        low, high = (row.get(end) for end in column.interval)
        if low is not None:
            return _count_within(text, low, high)
    if text is None:
        return "--"
    if not NUMBER.fullmatch(text):
        return _escaped(text)
    value = Decimal(text)
    if not value.is_finite():
        if value.is_nan():
            return "--"
        return r"$-\infty$" if value < 0 else r"$\infty$"
    with decimal.localcontext(_WIDE):
        if not isinstance(column, Real) or isinstance(column, Integer):  # a key, or a count
            is_whole = abs(value) < 10**_DIGITS_OF_A_FLOAT and value == int(value)
            return f"${_written(value.quantize(1) if is_whole else value)}$"
        return f"${_value(value, row, column, digits)}$"


def _count_within(text: str | None, low: str, high: str | None) -> str:
    """A count that was not found still has the end that it lies beyond."""
    least = int(Decimal(low))
    if text is None and high is None:
        return f"$> {least - 1}$"
    count = "" if text is None else rf"{int(Decimal(text))}\;"
    most = r"\infty)" if high is None else f"{int(Decimal(high))}]"
    return rf"${count}[{least},\,{most}$"


def _value(value: Decimal, row: Row, column: Real, digits: int | None) -> str:
    def number(name: str | None) -> Decimal | None:
        text = row.get(name or "", "")
        return Decimal(text) if NUMBER.fullmatch(text) and Decimal(text).is_finite() else None

    def rounded(each: Decimal, place: int, direction: str = ROUND_HALF_EVEN) -> str:
        place = max(place, each.adjusted() + 1 - min(digits or 99, _DIGITS_OF_A_FLOAT))
        return _written(each.quantize(Decimal(1).scaleb(place), direction))

    low_name, high_name = column.interval or (None, None)
    low, high, relative = number(low_name), number(high_name), number(column.error)
    error = number(column.absolute_error) if relative is None else abs(relative * value)
    if error is None and low is not None and high is not None and high > low:
        place = ((high - low) / 2).adjusted()
        ends = rounded(low, place, ROUND_FLOOR), rounded(high, place, ROUND_CEILING)
        return rf"{rounded(value, place)}\;[{ends[0]},\,{ends[1]}]"
    deviation = number(column.standard_error) if error is None else None
    if deviation:
        error = 2 * deviation
    if not value:
        return rf"\le {rounded(error, error.adjusted(), ROUND_CEILING)}" if error else "0"
    side = column.bound or {high_name: "upper", low_name: "lower"}.get(column.name)
    direction = {"upper": ROUND_CEILING, "lower": ROUND_FLOOR}.get(side or "", ROUND_HALF_EVEN)
    if error is None:
        return rounded(value, value.adjusted() + 1 - _DIGITS_WITHOUT_ERROR, direction)
    # Half a unit of the last place is left for the error, and half for rounding.
    place = int((2 * error).log10().to_integral_value(ROUND_CEILING)) if error else -(10**9)
    if place > value.adjusted():  # not one digit is sure
        place = error.adjusted()
        return rf"{rounded(value, place)} \pm {rounded(error, place, ROUND_CEILING)}"
    return rounded(value, place, direction)


def _written(value: Decimal) -> str:
    """With every digit that it has, and no zero that only fills a place."""
    exponent = int(value.as_tuple().exponent)
    if not value or (exponent <= 0 and -4 < value.adjusted() < 15):
        return f"{value:f}"
    return rf"{value.scaleb(-value.adjusted()):f} \times 10^{{{value.adjusted()}}}"


def _escaped(text: str) -> str:
    def letter(sign: str) -> str:
        name = unicodedata.name(sign, "")
        greek = re.fullmatch(r"GREEK SMALL LETTER (?!OMICRON)(\w+)", name)
        if greek:
            return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
        if name.startswith(("SUBSCRIPT", "SUPERSCRIPT")):
            return (
                f"${'_' if name.startswith('SUB') else '^'}{unicodedata.normalize('NFKC', sign)}$"
            )
        return _SPECIAL.get(sign, sign)

    return "".join(map(letter, printable(text)))
