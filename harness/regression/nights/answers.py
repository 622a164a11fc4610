"""A suite's known answers: values that hold whatever the baseline says."""

import decimal
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import pydantic
import yaml
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from harness.regression.comparison import Finding, place
from harness.regression.sides import WIDE, Side
from harness.results.sheet import Row
from harness.results.stored import StoredSweep
from harness.sweep.columns import NUMBER
from harness.sweep.config import grid, overrides
from harness.sweep.config.catalog import Catalog
from harness.sweep.config.settings import Settings
from harness.sweep.errors import InputError, nearest, one_line


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cells: list[str]
    at: dict[str, str] = {}
    expect: dict[str, Decimal | Literal["true", "false"]] = pydantic.Field(min_length=1)
    within: Decimal = pydantic.Field(default=Decimal("1e-10"), ge=0)


@dataclass(frozen=True)
class Answer:
    cell: str
    entry: _Entry


def read_answers(suite: Path, catalog: Catalog, settings: Settings) -> list[Answer]:
    """Those of `suite/NAME.yaml` are in `answers/NAME.yaml`, which need not exist."""
    folder = suite.parent.parent if suite.parent.name == "suite" else suite.parent
    spellings = (folder / "answers" / f"{suite.stem}.{suffix}" for suffix in ("yaml", "yml"))
    file = next(filter(Path.exists, spellings), None)
    if file is None:
        return []
    try:
        written = yaml.load(file.read_bytes(), yaml.BaseLoader) or []  # numbers keep their digits
        return answers_of(written, catalog, settings)
    except ValidationError as error:
        first = error.errors()[0]
        where = [f"answer {n + 1}" if isinstance(n, int) else n for n in first["loc"][:2]]
        is_value = first["loc"][1:2] == ("expect",) and first["loc"][2:]
        problem = f"{first['loc'][2]} must be a number, true or false" if is_value else first["msg"]
        raise InputError(f"{', '.join([str(file), *where])}: {problem}") from None
    except (OSError, yaml.YAMLError, InputError) as error:
        raise InputError(f"cannot read {file}: {one_line(error)}") from None


def answers_of(entries: Any, catalog: Catalog, settings: Settings) -> list[Answer]:
    """`entries` are as a file of answers lists them, or as `to_json` does."""
    return [
        Answer(cell.id, entry)
        for entry in TypeAdapter(list[_Entry]).validate_python(entries)
        for cell in grid.expand(overrides.parse(entry.cells, catalog), catalog, settings)[0]
    ]


def to_json(answers: Iterable[Answer]) -> list[dict[str, Any]]:
    entries = {id(answer.entry): answer.entry for answer in answers}
    return [entry.model_dump(mode="json") for entry in entries.values()]


def check_columns(answers: list[Answer], sweep: StoredSweep, earlier: Collection[str]) -> None:
    """A column that neither this night nor its baseline has is a slip, and no regression."""
    columns = {*sweep.columns, *earlier}
    for answer in answers:
        cell = sweep.cells.get(answer.cell)
        if cell is None or cell.failed:
            continue
        unknown = {*answer.entry.at, *answer.entry.expect} - columns
        if unknown:
            name = min(unknown)
            raise InputError(
                f"the known answer for '{' '.join(answer.entry.cells)}' names the column "
                f"'{name}', which the results lack. {nearest(name, columns)}"
            )


def wrong_answers(answers: Iterable[Answer], sweep: StoredSweep) -> Iterator[Finding]:
    for answer in answers:
        cell, entry = sweep.cells.get(answer.cell), answer.entry
        if cell is None or cell.failed:
            continue
        rows = [row for row in cell.rows if entry.at.items() <= row.items()]
        if not rows:
            yield Finding("answer", cell.id, cell.name, f"no row has {entry.at}")
        for row in rows:
            for column, known in entry.expect.items():
                if row["status"] == "ok" and _agrees(row, column, known, entry.within):
                    continue
                found = row.get(column, "empty") if row["status"] == "ok" else row["status"]
                text = known if isinstance(known, str) else f"{known:g}"
                detail = f"{column} is {found}; the known answer is {text}"
                where = (place(cell, row), column, text, row.get(column))
                yield Finding("answer", cell.id, cell.name, detail, *where)


def _agrees(row: Row, column: str, known: Decimal | str, within: Decimal) -> bool:
    if isinstance(known, str) or not NUMBER.fullmatch(row.get(column, "")):
        return row.get(column) == known
    value = Side(row).number(column)
    with decimal.localcontext(WIDE):
        return value is not None and abs(value - known) <= within * abs(known)
