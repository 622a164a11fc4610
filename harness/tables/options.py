"""What a user can say of a file, and the refusal that asks for it."""

from collections.abc import Mapping
from math import isfinite
from typing import Any, NamedTuple

from harness.tables.cells import plain, value


class Gap(NamedTuple):
    column: str | None
    """None if it holds for every column."""
    mark: float | str


class Options(NamedTuple):
    """The column that is the function, and the keys of `measure=data`."""

    label: str | None
    columns: tuple[str, ...] | None
    flatten: bool
    delimiter: str | None
    decimal: str | None
    encoding: str | None
    sheet: str | None
    skip_rows: int
    last_row: int | None
    header: bool | None
    footer: bool
    pool_blocks: bool
    missing: str
    missing_values: tuple[float | str, ...] | None

    def gaps(self) -> list[Gap]:
        """The `missing_values`. An entry such as `wind:99` is for that column alone."""
        gaps = []
        for entry in self.missing_values or ():
            column, colon, text = str(entry).rpartition(":")
            number = value(text.replace(",", "."), ".")
            gaps.append(Gap(column if colon else None, number if isfinite(number) else plain(text)))
        return gaps


class Refusal(ValueError):
    """The file has several readings. `ways` gives the keys of each, after its condition."""

    def __init__(self, cause: str, ways: Mapping[str, Mapping[str, Any]]) -> None:
        super().__init__(cause)
        self.ways = ways
