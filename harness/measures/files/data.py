"""The rows of a data file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic
from pydantic import NonNegativeInt, PositiveInt, field_validator, model_validator

from harness.measures.base import Measure
from harness.measures.files.dataset import Dataset
from harness.measures.files.formats import most_bytes
from harness.measures.files.selection import Selection, character, select
from harness.measures.law import as_law
from harness.measures.line.uniform import Uniform
from harness.measures.mixture import Mixture
from harness.measures.multivariate.empirical import Empirical
from harness.measures.placement import Placed
from harness.parameters import Added, Floats
from harness.tables.options import Options
from harness.tables.rows import check_size

_Name = Annotated[str, pydantic.Field(coerce_numbers_to_str=True)]


class Data(Dataset):
    """The rows of a CSV, xlsx, Parquet or npy file: the named columns, or every numeric one.

    With `guard=(low, high)`, in the file's units, a share `guard_share` of the mass is spread
    evenly over that interval, so that a polynomial fitted to the rows stays tame on all of it.

    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "loads.csv")
    >>> _ = path.write_text("Load cell A\\nsite;x;y\\nnorth;0,5;1\\nsouth;2,25;4\\n")
    >>> Data(path).describe("y")
    'loads.csv: 2 rows, x = x; 1 title row passed over; site passed over as text'
    >>> Data(path, columns="x").rows().tolist()
    [[0.5], [2.25]]
    """

    path: Path
    columns: tuple[str, ...] | None = None
    standardize: bool = False
    flatten: bool = False
    guard: Added[tuple[float, float] | None] = None
    guard_share: Added[Annotated[float, pydantic.Field(gt=0, lt=1)]] = 0.01
    delimiter: Added[str | None] = None
    decimal: Added[str | None] = None
    encoding: Added[_Name | None] = None
    skip_rows: Added[NonNegativeInt] = 0
    missing: Added[Literal["refuse", "drop"]] = "refuse"
    sheet: Added[_Name | None] = None
    last_row: Added[PositiveInt | None] = None
    header: Added[bool | None] = None
    footer: Added[bool] = True
    pool_blocks: Added[bool] = False
    missing_values: Added[tuple[float | str, ...] | None] = None

    @field_validator("columns", mode="before")
    @classmethod
    def _as_names(cls, columns: Any) -> Any:
        if columns is None:
            return None
        return tuple(map(str, columns)) if isinstance(columns, list | tuple) else (str(columns),)

    @field_validator("missing_values", mode="before")
    @classmethod
    def _as_list(cls, values: Any) -> Any:
        return [values] if isinstance(values, int | float | str) else values

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.path.expanduser().is_file():  # a sweep hashes it next
            check_size(self.path.expanduser(), most_bytes(self.path))
        if self.last_row is not None and self.last_row <= self.skip_rows:
            raise ValueError(
                "last_row counts from the top of the file, so it must exceed skip_rows"
            )
        delimiter, decimal = character(self.delimiter), character(self.decimal)
        if delimiter and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError("delimiter must be one character, or comma, semicolon, tab or space")
        if decimal and decimal not in (".", ","):
            raise ValueError("decimal must be point or comma")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"there is no encoding {self.encoding!r}; try utf-8 or cp1252"
            ) from None
        if self.guard and self.guard[0] >= self.guard[1]:
            raise ValueError(f"guard is [LOW,HIGH] with LOW below HIGH, not {list(self.guard)}")
        if not self.guard and self.guard_share != type(self).model_fields["guard_share"].default:
            raise ValueError("guard_share is the mass of a guard; give guard=[LOW,HIGH] too")
        return self

    def column_names(self, label: str | None = None) -> list[str]:
        """The columns that make up x, as the file spells them, when `label` is the function."""
        return self._read(label).names

    def coordinate_names(self, label: str | None = None) -> Sequence[str] | None:
        names = self.column_names(label)
        return None if (len(names) > 1 and self.flatten) or len(names) < self.dim else names

    def describe(self, label: str | None = None) -> str:
        """Which rows and columns are used, and what was passed over."""
        names, values, *_, remarks = self._read(label)
        listed = ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
        used = f"{len(values):,} {'entries' if self.flatten else 'rows'}"
        notes = [f"{self.path.name}: {used}, x {'pools' if self.flatten else '='} {listed}"]
        if self.standardize and values.shape[1] == 1 and np.ptp(values):
            [mean], [deviation] = self.standardization(label)
            notes.append(f"less its mean {mean}, over its deviation {deviation}")
        if self.guard:
            low, high = self.guard
            notes.append(f"{100 * self.guard_share:g}% of the mass guards [{low:g}, {high:g}]")
            if values.min() < low or values.max() > high:
                notes.append(f"the data reach beyond it, over [{values.min():g}, {values.max():g}]")
        return "; ".join(filter(None, [*notes, *remarks, super().describe()]))

    def standardized_by(self, label: str | None = None) -> tuple[Floats, Floats] | None:
        return self.standardization(label) if self.standardize else None

    def standardization(self, label: str | None = None) -> tuple[Floats, Floats]:
        """The mean and the deviation that `standardize` takes out of each column.

        They are the rows' own, without a guard. A constant column becomes exactly 0.
        """
        values = self._read(label).points
        constant = np.ptp(values, axis=0) == 0
        return (
            np.where(constant, values[0], values.mean(axis=0)),
            np.where(constant, 1.0, values.std(axis=0)),
        )

    def _read(self, label: str | None) -> Selection:
        keys = (getattr(self, key) for key in Options._fields[1:])
        selection = select(self.path, Options(label, *keys))
        if self.guard and label:
            raise ValueError(
                f"the column {label} has no values between the rows, where a guard puts mass; "
                "leave guard out, or give the function by name or formula"
            )
        if self.guard and selection.points.shape[1] > 1:
            raise ValueError(
                f"a guard is an interval for one variable, and {self.path.name} has "
                f"{len(selection.names)} columns; choose one with measure.columns, or set "
                "measure.flatten=true"
            )
        return selection

    def _standardized(self, values: Floats, label: str | None = None) -> Floats:
        taken = self.standardized_by(label)
        return values if taken is None else (values - taken[0]) / taken[1]

    def row_numbers(self) -> list[int]:
        return self._read(None).row_numbers.tolist()

    def loaded(self, label: str | None = None) -> Measure:
        points = self._standardized(self._read(label).points, label)
        placement = {name: getattr(self, name) for name in Placed.model_fields}
        if not self.guard:
            return Empirical(points, names=self.coordinate_names(label), **placement)
        low, high = self._standardized(np.array(self.guard)).tolist()
        members = Empirical(points), Uniform(low=low, high=high)
        return Mixture(members, (1 - self.guard_share, self.guard_share), **placement)

    def rows(self) -> Floats:
        """The values of X, n by d."""
        rows = self.model_copy(update={"guard": None}).loaded()
        assert isinstance(rows, Empirical)
        return rows.rows()

    def guard_interval(self) -> tuple[float, float] | None:
        if not self.guard:
            return None
        law = as_law(self)
        low, high = (law.loc + law.scale * self._standardized(np.array(self.guard))).tolist()
        return low, high

    def classes(self, name: str) -> tuple[Floats, tuple[str, ...] | None]:
        """The column `name`; if it holds words, as their places in the sorted words that follow."""
        if self.flatten and len(self.column_names(name)) > 1:
            raise ValueError("flatten pools the rows, so a column cannot label them")
        selection = self._read(name)
        return selection.labels, tuple(selection.words) or None

    def labels(self, name: str) -> Floats:
        """The column `name`, row for row with `loaded(name)`."""
        values, words = self.classes(name)
        if words and len(words) > 2:
            raise ValueError(
                f"{self.path.name}, column {name}: it holds {len(words)} words, such as "
                f"{words[0][:40]!r}, and only two can stand for numbers"
            )
        return values
