"""The views that the MLflow UI opens: a sweep's cells with their charts, and the nights."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.sweep.columns import Real
from harness.sweep.declaration import Declaration
from harness.sweep.tracking.descriptions import REASON, SUPERSEDED
from harness.sweep.tracking.metrics import final_columns, main_curve
from harness.sweep.tracking.store import cells_of

VIEW = "mlflow.sharedViewState."
"""With a key after it, the experiment's tag that holds a saved view."""
NIGHTS = "nights"
"""The key of the view that lists the nights."""
_MOST_COLUMNS, _MOST_CHARTS = 12, 4
"""With these a view stays under the 5,000 characters that an experiment's tag may have."""
_COLUMN_PIXELS = 200
"""Enough for a float with its exponent, which a narrower column would hide."""
_REASON_PIXELS = 760
_OURS, _OF_THE_UI = "Results", "Model metrics"
"""The sections of the charts. The UI fills the second with a chart for every other metric."""


def view_page(server: str, experiment: str, key: str) -> str:
    """The address of a saved view. A sweep's has its parent run's id for a key."""
    page = f"{server.rstrip('/')}/#/experiments/{experiment}/runs"
    return f"{page}?workflowType=machine_learning&viewStateShareKey={key}"


def saved_view(
    parent: str, name: str, tasks: Iterable[Declaration], logged: set[str], is_night: bool
) -> str:
    """A view of a sweep's cells, with those of their final values that were `logged`."""
    tasks = list(tasks)
    finals = [final for declared in tasks for final in final_columns(declared)]
    wanted = [*finals, *(name for declared in tasks for name in declared.scalars)]
    shown = [name for name in dict.fromkeys(wanted) if name in logged][:_MOST_COLUMNS]
    main = tasks[0].main if len(tasks) == 1 else None
    is_ranked = main and main.better and finals[0] in logged
    columns = [*(f"metrics.`{name}`" for name in shown), "tags.`carleman.status`"]
    columns += ["tags.`carleman.method`"] if any("method" in each.columns for each in tasks) else []
    # In any order but by date, the UI does not fold the cells under their parent.
    order = f"metrics.`{finals[0]}`" if is_ranked else "tags.`mlflow.runName`"
    if is_night:  # the cells at fault come first, since only they have this tag
        order = f"tags.`{REASON}`"
        columns.insert(0, order)
    state = {
        "searchFilter": f"{cells_of(parent)} and tags.carleman.status != '{SUPERSEDED}'",
        "orderByKey": order,
        "orderByAsc": not (is_ranked and main and main.better == "more"),
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": dict.fromkeys(columns, _COLUMN_PIXELS),
    }
    return _view(name, state | _charts(tasks, logged))


def _charts(tasks: Sequence[Declaration], logged: set[str]) -> dict[str, Any]:
    """Each task's answer along its step. The other charts are folded away."""
    charts: dict[str, dict[str, Any]] = {}
    for declared in tasks:
        metric, step = main_curve(declared), declared.columns.get(declared.step or "")
        if metric and metric in logged and len(charts) < _MOST_CHARTS:
            charts[metric] = {
                "uuid": metric,
                "metricSectionId": _OURS,
                "type": "LINE" if step else "BAR",
                "metricKey": metric,
                "xAxisKey": "step",
                "xAxisScaleType": "log" if isinstance(step, Real) and step.log else "linear",
                "scaleType": "linear",
                "lineSmoothness": 0,
                "range": {},
            }
    sections = [
        {
            "uuid": _OURS,
            "name": _OURS,
            "display": True,
            "columns": min(len(charts), 2),
            "cardHeight": 480,
        },
        {"uuid": _OF_THE_UI, "name": _OF_THE_UI, "display": False},
    ]
    state = {"compareRunCharts": [*charts.values()], "compareRunSections": sections}
    return (
        state | {"isAccordionReordered": True, "runsHiddenMode": "FIRST_20_RUNS"} if charts else {}
    )


def views_of_sweeps(tags: Mapping[str, str]) -> list[str]:
    """The keys of an experiment's tags that `saved_view` filled, the newest first.

    The UI compresses a view that a user saves, so none of theirs is among them.
    """
    times = {}
    for key, text in tags.items():
        if key.startswith(VIEW) and cells_of(key.removeprefix(VIEW)) in text:
            times[key] = json.loads(text)["createdAt"]
    return sorted(times, key=times.__getitem__, reverse=True)


def nights_view() -> str:
    """A view of the nights alone, the latest first, each with the reason for its verdict."""
    reason = f"tags.`{REASON}`"
    columns = [reason, "tags.`host`"]
    state = {
        "searchFilter": "tags.carleman.nightly != ''",
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": {reason: _REASON_PIXELS},
    }
    return _view(NIGHTS, state)


def _view(name: str, state: dict[str, Any]) -> str:
    now = round(1000 * time.time())
    return json.dumps({"name": name[:100], "createdAt": now, "state": json.dumps(state)})
