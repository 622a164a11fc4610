"""All that the sweep knows of a task.

A task is a frozen pydantic model. Its fields are the keys that it reads, and an instance is one
cell. Its YAML file, `task/<name>.yaml`, names the class and gives every key's default:

    _target_: my_tasks.Moments          class Moments(Task):
    measure: gaussian                       '''The moments of a measure.'''
    degree: 8
                                            measure: Measure
                                            degree: int = Field(ge=0)

                                            axis = step = "degree"
                                            columns = (Real("moment", log=True),)

                                            def run(self):
                                                for k in range(self.degree + 1):
                                                    yield {"degree": k, "moment": ...}

- From `columns` a task gets its table, its figure, its MLflow metrics and its comparison.
- A key needs no other declaration, and each task has its own default for a shared key.
- A field named after a config group (`measure`, `function`, `learner`) receives an instance of the
  chosen option. So does a field, at any depth, annotated with a class that is named after a group
  (`base: Measure`, `components: tuple[Measure, ...]`). In YAML, write `laplace` or
  `{name: laplace, scale: 2}`.
- A field annotated `Path`, at any depth, is a data file, which the sweep hashes and sends to the
  nodes. It keeps its name and bytes there but not its folder, so derive no seed from a path.
- A cell is rebuilt on a worker from its `model_dump()` values, and may run twice: keep it pure.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from harness.figures import Chart
from harness.parameters import Parameters
from harness.sweep import parts
from harness.sweep.columns import Column, File, Integer, Real, Text, Truth

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

__all__ = ["Artifact", "Column", "File", "Integer", "Plot", "Real", "Row", "Task", "Text", "Truth"]

_Item = TypeVar("_Item")
_Value = TypeVar("_Value")

Row = Mapping[str, Any]
"""One point of a curve, by column.

A value is text, a number, a bool, None (empty), an `Artifact`, or a list of plain values; numpy's
scalars will do. Give a number that may lie outside a float's range as decimal text. `status` is
`ok` (the default), `unresolved` or `undefined`, and `message` says why. A column named like a key,
such as `degree`, replaces the key's value in that row. A NaN is left empty, and makes an `ok` row
`unresolved`.
"""


@dataclass(frozen=True)
class Artifact:
    """A file of a cell. As a value in a row, it is stored and the column holds its path in OUT.

    Many rows may hold the same artifact; it is stored once, under `name`.
    """

    name: str
    content: bytes


@dataclass(frozen=True)
class Plot:
    """A figure with one line for each cell, saved as `OUT/plots/<name>.png`.

    Points that are `unresolved` are drawn hollow, and `undefined` ones are left out.
    """

    name: str
    y: str
    """The column on the vertical axis: numbers or decimal text."""
    x: str | None = None
    """The column on the horizontal axis; by default the task's `step`. Given another key, such as
    `measure.dim`, a line joins the rows that differ in that key alone."""
    label: str | None = None
    """The vertical axis's label; by default the words that `y` is declared with."""
    log_x: bool = False
    log_y: bool = False
    y_is_log10: bool = False
    """`y` holds base-10 logarithms already; the axis is labelled with powers of ten."""
    panels: str | None = None
    """A key, such as `function`: each of its values gets a panel."""
    band: tuple[str, str] | None = None
    """The columns of an interval's two ends, shaded. They hold plain values."""
    dashed: tuple[str, ...] = ()
    """Columns drawn dashed in each line's colour, such as a bound. They hold plain values, never
    logarithms."""


class Task(Parameters):
    """One cell of a task. Only `run` is required."""

    axis: ClassVar[str | None] = None
    """Cells that differ in this key alone merge: numbers to the largest, and tuples to their sorted
    union. A tuple field also takes one value, so `samples=100,1000` is `samples=[100,1000]`. A cell
    whose value is None merges with no other. They also merge with those that `out` holds."""

    repeats: ClassVar[str | None] = None
    """The key that counts repetitions, such as `trials`. A cell with more of them takes the place
    of one that `out` holds with fewer."""

    step: ClassVar[str | None] = None
    """The integer column along which the rows form a curve: the step of MLflow's metrics."""

    # It has no value here, so that a task may still have a key of this name.
    columns: ClassVar[tuple[Column, ...]]
    """What the rows hold, the task's answer first: each a `Real`, `Integer`, `Truth`, `Text` or
    `File`. An undeclared column is typed by its values, and X_error is then X's relative error.
    The next four narrow what is shown; by default they follow from the columns."""

    metrics: ClassVar[tuple[str, ...]] = ()
    """Columns logged to MLflow as curves. Each point costs time, so name only those worth a chart.
    `unresolved` rows go under `<column>_unresolved`; what a float cannot hold is left out."""

    scalars: ClassVar[tuple[str, ...]] = ()
    """Columns with one value for the whole cell, such as `degree_needed`, logged to MLflow once."""

    table: ClassVar[tuple[str, ...]] = ()
    """Columns of the closing table, which shows each cell's last `ok` row."""

    plots: ClassVar[tuple[Plot, ...]] = ()
    """The usual figures. Give others in `charts`."""

    def run(self) -> Iterable[Row]:
        """Compute the rows, on a worker. An exception makes the cell one `failed` row."""
        raise NotImplementedError(f"{type(self).__name__} must define run()")

    def map(self, function: Callable[[_Item], _Value], items: Iterable[_Item]) -> list[_Value]:
        """`[function(item) for item in items]`, which idle workers share if it is long.

        They replay `run` up to this call, so `function` must be pure and its results picklable.
        """
        return parts.map_items(function, items)

    def pieces(self) -> dict[str, Any]:
        """Finished work by name, with values as in a `Row`. What `run` adds to it is stored.

        It starts with the pieces of the stored cells that differ in `axis` or `repeats` alone, so
        a piece must depend on neither. An `Artifact` comes back as a path, to be given as it is.
        """
        return parts.pieces()

    def ignores(self) -> Collection[str]:
        """The keys that this cell does not read after all, such as `seed` or `function.direction`.

        They are no part of its identity, parameters or columns, so cells that differ in them alone
        are one cell.
        """
        return ()

    def implied(self) -> dict[str, Any]:
        """The values that keys stand for, as `measure.dim` does for a data file's columns.

        `${...}`, figures and tables use them. The cell's identity and `results.csv` do not.
        """
        return {}

    def check(self) -> Iterable[str] | None:
        """Raise `ValueError` if the cell is bad input; return any notes for the user.

        It runs in the driver, once for each merged cell and before any cluster starts, so cache
        what is slow, such as reading a file. Equal notes are printed once.
        """
        return None

    def cost(self) -> float:
        """A rough time in seconds. Long cells start first, and cheap ones travel in batches."""
        return 1.0

    def violation(self, row: Row) -> str | None:
        """What did not hold in one of this cell's rows, if anything. The sweep then exits 1."""
        return None

    @classmethod
    def charts(cls, rows: "DataFrame") -> Iterable[tuple[str, Chart]]:
        """Named charts, saved as `OUT/plots/<name>.png`, and drawn live on the report's page.

        `rows` has this task's rows with the columns of `results.csv`, failed cells aside, and
        `label`, a short name of each cell. Keys have their `implied` values, decimal text stays
        text, a column that no cell gave is absent, and an artifact's column holds a path under
        `rows.attrs["out"]`.
        """
        return ()

    @classmethod
    def figures(cls, rows: "DataFrame") -> Iterable[tuple[str, "Figure"]]:
        """In place of `charts`, figures of any other kind, from the same `rows`.

        Import matplotlib inside this method, and build a `matplotlib.figure.Figure` without pyplot.
        """
        return ((name, chart.figure()) for name, chart in cls.charts(rows))

    @classmethod
    def merge(cls, values: Sequence[Any]) -> Any:
        """The value of `axis` that covers all of `values`."""
        if isinstance(values[0], list | tuple):
            return sorted({value for several in values for value in several})
        return max(values)
