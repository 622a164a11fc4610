"""A suite's known answers: values that hold whatever the baseline says."""

import decimal
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from harness.reports.comparison import Regression, place
from harness.reports.stored import StoredSweep
from harness.reports.values import WIDE, Side
from harness.sweep import grid, overrides
from harness.sweep.catalog import Catalog
from harness.sweep.errors import InputError, one_line
from harness.sweep.settings import Settings


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cells: list[str]
    at: dict[str, str] = {}
    expect: dict[str, Decimal] = Field(min_length=1)
    within: Decimal = Field(default=Decimal("1e-10"), ge=0)


@dataclass(frozen=True)
class Answer:
    cell: str
    entry: _Entry


def read_answers(suite: Path, catalog: Catalog, settings: Settings) -> list[Answer]:
    """Those of `suite/NAME.yaml` are in `answers/NAME.yaml`, which need not exist."""
    folder = suite.parent.parent if suite.parent.name == "suite" else suite.parent
    file = folder / "answers" / f"{suite.stem}.yaml"
    if not file.exists():
        return []
    try:
        written = yaml.load(file.read_bytes(), yaml.BaseLoader) or []  # numbers keep their digits
        return [
            Answer(cell.id, entry)
            for entry in TypeAdapter(list[_Entry]).validate_python(written)
            for cell in grid.expand(overrides.parse(entry.cells, catalog), catalog, settings)[0]
        ]
    except ValidationError as error:
        first = error.errors()[0]
        where = [f"answer {n + 1}" if isinstance(n, int) else n for n in first["loc"][:2]]
        raise InputError(f"{', '.join([str(file), *where])}: {first['msg']}") from None
    except (OSError, yaml.YAMLError, InputError) as error:
        raise InputError(f"cannot read {file}: {one_line(error)}") from None


def wrong_answers(answers: list[Answer], sweep: StoredSweep) -> Iterator[Regression]:
    for answer in answers:
        cell, entry = sweep.cells.get(answer.cell), answer.entry
        if cell is None or cell.failed:
            continue
        rows = [row for row in cell.rows if entry.at.items() <= row.items()]
        if not rows:
            yield Regression("answer", cell.id, cell.name, f"no row has {entry.at}")
        for row in rows:
            for column, known in entry.expect.items():
                value = Side(row).number(column) if row["status"] == "ok" else None
                with decimal.localcontext(WIDE):
                    if value is not None and abs(value - known) <= entry.within * abs(known):
                        continue
                found = row.get(column, "empty") if row["status"] == "ok" else row["status"]
                detail = f"{column} is {found}; the known answer is {known:g}"
                where = (place(cell, row), column, f"{known:g}", row.get(column))
                yield Regression("answer", cell.id, cell.name, detail, *where)
