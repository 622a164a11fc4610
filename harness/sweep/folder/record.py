"""What a cell gave: as it leaves a worker, and as it is stored."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

from harness.sweep.cell import label
from harness.sweep.inputs import Input


@dataclass
class Attempt:
    """One attempt at a cell."""

    columns: dict[str, list[Any]] = field(default_factory=dict)
    artifacts: dict[str, bytes] = field(default_factory=dict)
    violations: list[str] = field(default_factory=list)
    failure: str | None = None
    traceback: str = ""
    died: bool = False
    """Its process or node ended, perhaps through no fault of the cell, so it may be tried again."""
    seconds: float = 0.0
    host: str = ""
    inputs: list[Input] = field(default_factory=list)
    """What its process has imported and read since it last told."""
    pieces: dict[str, Any] = field(default_factory=dict)
    """The work that a larger cell need not do again: see `Task.pieces`."""


@dataclass(frozen=True)
class Record:
    """A finished or failed cell, as in `OUT/cells/<cell>.json`: see docs/formats.md."""

    cell: str
    task: str
    keys: dict[str, Any]
    named_by: list[str]
    columns: dict[str, list[Any]]
    artifacts: list[str] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)
    traceback: str = ""
    seconds: float = 0.0
    finished: float = 0.0
    host: str = ""
    attempts: int = 1
    invocation: int = 0
    step: str | None = None
    metrics: list[str] = field(default_factory=list)
    scalars: list[str] = field(default_factory=list)
    table: list[str] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    """Those of the folder's inputs that no earlier record holds."""
    formulas: list[dict[str, str]] = field(default_factory=list)
    implied: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Record":
        return cls(
            **{field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        )

    @property
    def name(self) -> str:
        return f"{self.task} {label(self.keys, self.named_by)}".strip()

    @property
    def sole_formulas(self) -> dict[str, str]:
        """By key, unless grids reached it in several ways."""
        return self.formulas[0] if len(self.formulas) == 1 else {}

    @property
    def as_given(self) -> dict[str, Any]:
        """Its keys, with a formula in place of its value: that is what cells have in common."""
        return self.keys | self.implied | self.sole_formulas

    @property
    def statuses(self) -> list[str]:
        return self.columns["status"]

    @property
    def failed(self) -> bool:
        return self.statuses == ["failed"]

    @property
    def message(self) -> str:
        """The first message among its rows."""
        return next(filter(None, self.columns.get("message", ())), "")

    def rows(self) -> Iterator[dict[str, Any]]:
        """Its rows as in `results.csv`, but typed, and without `run_id`."""
        shared = {"cell": self.cell, "task": self.task, "seconds": self.seconds, **self.keys}
        for values in zip(*self.columns.values(), strict=True):
            yield shared | dict(zip(self.columns, values, strict=True))
