"""What a user can say of a file, and the refusal that asks for it."""

from collections.abc import Mapping
from typing import Any, NamedTuple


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


class Refusal(ValueError):
    """The file has several readings. `ways` gives the keys of each, after its condition."""

    def __init__(self, cause: str, ways: Mapping[str, Mapping[str, Any]]) -> None:
        super().__init__(cause)
        self.ways = ways
