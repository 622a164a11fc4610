"""All that a reader of results needs to know of a task, as plain data.

`sweep.json` stores it under `tasks`, so results are read without the code that made them.
"""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any, TypeVar

from harness.parameters import ADDED
from harness.sweep.cell import shown
from harness.sweep.columns import Column, File, Integer, Real, Text, Truth
from harness.sweep.protocol import Plot, Task

USUAL_STEPS = ("degree", "samples", "point")
"""Keys that are a natural axis in any task, and the step of a table that names none."""
_TYPES = {kind.__name__.lower(): kind for kind in (Real, Integer, Truth, Text, File)}
_MOST_SHOWN = 6
"""Columns of a table that the task did not choose."""
_Stored = TypeVar("_Stored")


@dataclass(frozen=True)
class Declaration:
    description: str = ""
    keys: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Of the task's own `Added` keys, which are absent from a cell that leaves them alone."""
    axis: str | None = None
    step: str | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)
    metrics: tuple[str, ...] = ()
    scalars: tuple[str, ...] = ()
    table: tuple[str, ...] = ()
    plots: tuple[Plot, ...] = ()
    is_typed: bool = True
    """False if the columns are a reader's guess from their names."""

    def words(self, name: str) -> str:
        return self.columns.get(name, Column(name)).words

    @functools.cached_property
    def errors(self) -> set[str]:
        """The columns that are declared only as another's error, interval or logarithm."""
        named = (other for column in self.columns.values() for other in column.companions())
        return {other.name for other in named if self.columns.get(other.name) == other}

    @functools.cached_property
    def checks(self) -> list[Truth]:
        truths = (column for column in self.columns.values() if isinstance(column, Truth))
        return [column for column in truths if column.good is not None]

    @functools.cached_property
    def subordinate(self) -> set[str]:
        """The companions of other columns that do not say how they are to be compared."""
        named = {other.name for column in self.columns.values() for other in column.companions()}
        numbers = (each for each in self.columns.values() if isinstance(each, Real))
        return named - {each.name for each in numbers if each.has_own_rule}

    @functools.cached_property
    def _owners(self) -> dict[str, list[Column]]:
        """By a column's name, the results of which it holds the value, an error or a logarithm."""
        owners: dict[str, list[Column]] = defaultdict(list)
        for column in self.columns.values():
            if column.name not in {*self.subordinate, self.step} and column not in self.checks:
                for part in (column, *column.companions()):
                    owners[part.name].append(column)
        return dict(owners)

    def concerned_by(self, names: Iterable[str]) -> list[Column]:
        """The results, checks aside, that change if these columns do."""
        found = {each.name for name in names for each in self._owners.get(name, ())}
        return [column for name, column in self.columns.items() if name in found] if found else []

    @functools.cached_property
    def values(self) -> list[Real]:
        """The numbers that are results in their own right: no step, and no error of another."""
        numbers = (column for column in self.columns.values() if isinstance(column, Real))
        return [column for column in numbers if column.name not in {*self.errors, self.step}]

    def key_answered_by(self, name: str) -> str | None:
        """The key for whose value a column answers, as `degree_needed` does for `epsilon`.

        It goes by the word `needed` too, since older results declare it for one column alone.
        """
        column = self.columns.get(name)
        if isinstance(column, Integer) and column.reaches:
            return column.reaches[1]
        return "epsilon" if "needed" in name and "epsilon" in self.keys else None

    @functools.cached_property
    def reaching(self) -> list[Integer]:
        """The columns that hold the least step at which a curve is within some key's value."""
        counts = (column for column in self.values if isinstance(column, Integer))
        return [column for column in counts if column.reaches and self.step]

    def ends_of(self, column: Real) -> tuple[str, str] | None:
        """The columns between which its true value lies."""
        return column.interval or next((p.band for p in self._plots_of(column) if p.band), None)

    def bracket_of(self, column: Real) -> tuple[str, str] | None:
        """Those ends, if they are bounds in their own right, as those of a class's residual are."""
        ends = None if column.interval else self.ends_of(column)
        sides = [getattr(self.columns.get(end), "bound", None) for end in ends or ()]
        return ends if sides == ["lower", "upper"] else None

    def references_of(self, column: Real) -> tuple[str, ...]:
        """The columns that it is read against."""
        return column.beside or next((plot.dashed for plot in self._plots_of(column)), ())

    def _plots_of(self, column: Real) -> list[Plot]:
        return [plot for plot in self.plots if plot.y in (column.name, column.log10)]

    @property
    def main(self) -> Real | None:
        """The task's answer: the first of its values, or else of its metrics."""
        return next(iter([*self.values, *map(Real, self.metrics)]), None)

    @property
    def main_plot(self) -> Plot | None:
        """The answer along the step."""
        main = self.main
        if main is None or main.per_cell or self.step is None:
            return None
        step = self.columns.get(self.step)
        log_x = isinstance(step, Real) and step.log
        return Plot(main.name, main.name, log_x=log_x, log_y=main.log, band=main.interval)

    def completed(self, present: Iterable[str]) -> "Declaration":
        """With the convention that an undeclared column X_error is the relative error of X."""
        names, columns = dict.fromkeys(present), _with_companions([*self.columns.values()])
        for name in names:
            error = f"{name}_error"
            if error in names and error not in columns:
                column = columns.get(name, Real(name))
                if isinstance(column, Real) and not column.error:
                    columns |= _with_companions([replace(column, error=error)])
        return replace(self, columns=columns)

    def with_undeclared(self, names: Iterable[str], files: Collection[str]) -> "Declaration":
        """With those of these columns that it lacks. They have no type, unless they are `files`."""
        lacking = (name for name in names if name not in self.columns)
        added = {name: File(name) if name in files else Column(name) for name in lacking}
        return replace(self, columns={**self.columns, **added})

    def to_json(self) -> dict[str, Any]:
        columns = [{"type": _type_of(each), **_given(each)} for each in self.columns.values()]
        stored = _given(self) | {"columns": columns, "plots": [*map(_given, self.plots)]}
        return stored | ({"defaults": shown({**self.defaults})} if self.defaults else {})

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Declaration":
        """What a later release adds is left out."""
        columns = [_built(_TYPES.get(each["type"], Text), each) for each in stored["columns"]]
        return replace(
            _built(cls, stored),
            columns={column.name: column for column in columns},
            plots=tuple(_built(Plot, each) for each in stored["plots"]),
        )


@functools.cache
def declaration_of(task: type[Task]) -> Declaration:
    """What the task does not choose among `metrics`, `scalars`, `table` and `plots` is derived."""
    given = [each for each in getattr(task, "columns", ()) if isinstance(each, Column)]
    declared = Declaration(
        description=(task.__doc__ or "").strip().partition("\n")[0],
        keys=tuple(task.model_fields),
        defaults={
            name: key.default
            for name, key in task.model_fields.items()
            if ADDED in key.metadata and isinstance(key.default, str | int | float | None)
        },
        axis=task.axis,
        step=task.step,
        columns=_with_companions(given),
    )
    curves = [column for column in declared.values if not column.per_cell]
    shown = [
        name
        for column in given
        if not isinstance(column, File) and column.name != task.step
        for name in (column.name, getattr(column, "error", None))
        if name
    ]
    derived = {
        "metrics": tuple(column.name for column in curves),
        "scalars": tuple(column.name for column in declared.values if column.per_cell),
        "table": tuple(dict.fromkeys(shown))[:_MOST_SHOWN],
        "plots": tuple(plot for plot in [declared.main_plot] if plot and not draws_its_own(task)),
    }
    chosen = {name: tuple(getattr(task, name)) for name in derived if defines(task, name)}
    return replace(declared, **(derived | chosen))  # type: ignore[arg-type]


def table_of(task: type[Task], given: Iterable[str]) -> list[str]:
    """The closing table of a cell that gave these columns: unless the task chose it, with those
    that it does not declare."""
    declared = declaration_of(task)
    if defines(task, "table"):
        return [*declared.table]
    known = {*declared.columns, declared.step, "status", "message"}
    return [*declared.table, *(name for name in given if name not in known)][:_MOST_SHOWN]


def draws_its_own(task: type[Task]) -> bool:
    return defines(task, "charts") or defines(task, "figures")


def defines(task: type[Task], name: str) -> bool:
    return next(base for base in task.__mro__ if name in vars(base)) is not Task


def _with_companions(given: list[Column]) -> dict[str, Column]:
    columns = {column.name: column for column in given}
    for column in given:
        for other in column.companions():
            columns.setdefault(other.name, other)
    return columns


def _type_of(column: Column) -> str:
    names = (base.__name__.lower() for base in type(column).__mro__)
    return next((name for name in names if name in _TYPES), "text")


def _given(item: Any) -> dict[str, Any]:
    """A dataclass's fields that are not at their defaults."""
    values = ((each, getattr(item, each.name)) for each in fields(item))
    return {
        each.name: value
        for each, value in values
        if value != (each.default if each.default_factory is MISSING else each.default_factory())
    }


def _built(kind: type[_Stored], stored: Mapping[str, Any]) -> _Stored:
    known = {each.name for each in fields(kind)}  # type: ignore[arg-type]
    return kind(
        **{k: tuple(v) if isinstance(v, list) else v for k, v in stored.items() if k in known}
    )
