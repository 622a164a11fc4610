"""The rows of a data file."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import field_validator

from harness.measures.atoms import Empirical, Rows
from harness.parameters import Floats
from harness.tables.table import Table, read_table


class Data(Rows):
    """The rows of a CSV, Parquet or npy file: the named columns, or else every numeric one."""

    path: Path
    columns: tuple[str, ...] | None = None
    standardize: bool = False
    flatten: bool = False

    @field_validator("columns", mode="before")
    @classmethod
    def _as_names(cls, columns: Any) -> Any:
        if columns is None:
            return None
        return tuple(map(str, columns)) if isinstance(columns, list | tuple) else (str(columns),)

    def _table(self, label: str | None) -> Table:
        return read_table(self.path, (*(self.columns or ()), *filter(None, [label])))

    def column_names(self, label: str | None = None) -> list[str]:
        """The columns that make up x, as the file spells them, when `label` is the function."""
        table = self._table(label)
        if self.columns is not None:
            names = [table.find(name) for name in self.columns]
        else:
            taken = None if label is None else table.find(label)
            names = [name for name in table.numeric_names() if name != taken]
        if not names:
            besides = f" besides {label}" if label else ""
            raise ValueError(f"{self.path.name} has no numeric column{besides}{table.contents()}")
        return names

    def describe(self, label: str | None = None) -> str:
        """Which rows and columns are used, and what was passed over."""
        table, names = self._table(label), self.column_names(label)
        listed = ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
        values = self._as_stored(label)
        used = f"{len(values):,} {'entries' if self.flatten else 'rows'}"
        notes = [f"{self.path.name}: {used}, x {'pools' if self.flatten else '='} {listed}"]
        if self.standardize and values.shape[1] == 1 and np.ptp(values):
            [mean], [deviation] = _mean_and_deviation(values)
            notes.append(f"less its mean {mean}, over its deviation {deviation}")
        labelled = [table.find(label)] if label else []
        return "; ".join([*notes, *table.remarks([*names, *labelled])])

    def standardization(self, label: str | None = None) -> tuple[Floats, Floats]:
        """The mean and the deviation that `standardize` takes out of each column."""
        return _mean_and_deviation(self._as_stored(label))

    def _as_stored(self, label: str | None) -> Floats:
        table = self._table(label)
        values = np.column_stack([table.numbers(name) for name in self.column_names(label)])
        return values.reshape(-1, 1) if self.flatten else values

    def _values(self, label: str | None) -> Floats:
        values = self._as_stored(label)
        if self.standardize:
            mean, deviation = _mean_and_deviation(values)
            values = (values - mean) / deviation
        return values

    def standard_rows(self) -> Floats:
        return self._values(None)

    def loaded(self, label: str | None = None) -> Empirical:
        """This measure with its rows in memory, leaving out the column `label` by default."""
        return Empirical(points=self._values(label), loc=self.loc, scale=self.scale, dim=self.dim)

    def labels(self, name: str) -> Floats:
        """The column `name`, row for row with `loaded(name)`."""
        if self.flatten and len(self.column_names(name)) > 1:
            raise ValueError("flatten pools the rows, so a column cannot label them")
        table = self._table(name)
        return table.numbers(table.find(name))


def _mean_and_deviation(values: Floats) -> tuple[Floats, Floats]:
    """A constant column becomes exactly 0."""
    constant = np.ptp(values, axis=0) == 0
    return (
        np.where(constant, values[0], values.mean(axis=0)),
        np.where(constant, 1.0, values.std(axis=0)),
    )
