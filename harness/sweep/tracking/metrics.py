"""A cell's record as MLflow's metrics: its curves, and their values at its last step."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from harness.figures.thinning import thinned
from harness.figures.values import log10
from harness.sweep.columns import Real
from harness.sweep.declaration import USUAL_STEPS, Declaration
from harness.sweep.folder.record import Record

MOST_POINTS = 320  # what MLflow's charts show
_SUFFIXES = {"ok": "", "unresolved": "_unresolved"}


def metric_points(record: Record, declared: Declaration) -> Iterator[tuple[str, float, int]]:
    """The name, value and step of each point that goes to MLflow."""
    if record.failed:
        return
    yield "seconds", record.seconds, 0
    places = record.columns.get(record.step or "") or range(len(record.statuses))
    steps = [int(_as_float(place) or 0) for place in places]
    suffix = _SUFFIXES.get(record.statuses[-1])
    if suffix is not None:
        for name, values in _curves(record, declared, _finals(record.metrics, declared)).items():
            is_zero = name.startswith("log10_") and values[-1] == -math.inf
            number = -math.inf if is_zero else _as_float(values[-1])
            if number is not None:
                yield f"final_{name}{suffix}", number, steps[-1]
    used: set[int] = set()
    for name, values in _curves(record, declared, record.metrics).items():
        curves: dict[str, list[tuple[float, int]]] = {status: [] for status in _SUFFIXES}
        for value, step, status in zip(values, steps, record.statuses, strict=False):
            number = _as_float(value)
            if status in curves and number is not None:
                curves[status].append((number, step))
        for status, curve in curves.items():
            for number, step in thinned(curve, MOST_POINTS):
                used.add(step)
                yield name + _SUFFIXES[status], number, step
            if curve and curve[-1][1] < steps[-1]:
                # A run's page shows each metric's last point, as if all were of the same step.
                yield name + _SUFFIXES[status], math.nan, steps[-1]
    for name in record.scalars:
        numbers = map(_as_float, reversed(record.columns.get(name, ())))
        number = next((n for n in numbers if n is not None), None)
        if number is not None:
            yield name, number, 0
    yield from _axes(record, sorted(used | {steps[-1]}))


def final_columns(declared: Declaration) -> list[str]:
    """The metrics by which to compare runs, the best one to sort by first."""
    names = []
    for name in _finals(declared.metrics, declared):
        column = declared.columns.get(name)
        if isinstance(column, Real) and column.log:
            names.append(_logarithm(column))
        if not (isinstance(column, Real) and column.log) or column == declared.main:
            names.append(name)
    return [f"final_{name}" for name in dict.fromkeys(names)]


def main_curve(declared: Declaration) -> str | None:
    """The metric to chart: the task's answer, by its logarithm if it spans many powers of ten."""
    main = declared.main
    if main is None:
        return None
    return _logarithm(main) if main.log else main.name


def _finals(metrics: Sequence[str], declared: Declaration) -> list[str]:
    return [declared.main.name, *metrics] if declared.main else [*metrics]


def _logarithm(column: Real) -> str:
    return column.log10 or f"log10_{column.name}"


def _curves(record: Record, declared: Declaration, names: Sequence[str]) -> dict[str, list[Any]]:
    """These columns, and the logarithms of those that may leave the range of floats."""
    curves = {name: record.columns[name] for name in names if name in record.columns}
    for name, values in list(curves.items()):
        column = declared.columns.get(name)
        if isinstance(column, Real) and column.log:
            given = record.columns.get(_logarithm(column))
            curves[_logarithm(column)] = given or [log10(value) for value in values]
    return curves


def _axes(record: Record, steps: list[int]) -> Iterator[tuple[str, float, int]]:
    """MLflow takes only a metric for an axis, and joins it to a curve step by step."""
    for name in dict.fromkeys([record.step or "", *USUAL_STEPS]):
        if name in record.metrics or name in record.scalars:
            continue
        if name == record.step and record.columns.get(name, [None])[-1] is not None:
            yield from ((name, float(step), step) for step in steps)
        elif isinstance(record.keys.get(name), int):
            yield from ((name, float(record.keys[name]), step) for step in steps)


def _as_float(value: Any) -> float | None:
    """None where a float would be a wrong number: 0 for 1e-400, or MLflow's 1.8e308 for inf."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    try:
        exact = Decimal(value)
    except (InvalidOperation, TypeError, ValueError):
        return None
    return (
        float(exact) if exact.is_finite() and (not exact or abs(exact.adjusted()) < 308) else None
    )
