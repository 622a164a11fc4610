"""A page as one file: its template, scripts and data. Jinja escapes every value."""

import base64
import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from harness.figures import Chart, Curve, Panel
from harness.figures.thinning import thinned
from harness.figures.values import number
from harness.results.stored import StoredCell, StoredSweep
from harness.results.verdict import Verdict
from harness.sweep.folder.files import FORMAT
from harness.sweep.folder.table import as_text
from harness.sweep.labels import headline, short

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = (
    *("vendor/d3-*.js", "vendor/plot-*.js", "charts.js", "view.js", "filter.js"),
    *("needed.js", "tables.js", "composer.js", "explorer.js"),
)
_MEDIA = {"svg": "image/svg+xml", "pdf": "application/pdf"}
_MOST_POINTS, _LEAST_POINTS, _POINTS_OF_A_CHART = 500, 20, 1_000_000
"""A curve is thinned to its share of a chart's points, within the first two."""


@dataclass(frozen=True)
class Lead:
    """What a page starts with, if it judges one sweep against another."""

    title: str
    verdict: Verdict
    overlays: dict[str, Chart] = field(default_factory=dict)
    nights: Sequence[tuple[str, str, Sequence[str]]] = ()
    """Each night's name and verdict, and its start, commits and host."""
    timings: Chart | None = None
    commands: Sequence[str] = ()
    """Those that come to the same verdict."""
    missing: Sequence[StoredCell] = ()
    """The cells of the base that the sweep lacks, so that the filter knows them too."""


def render(
    template: str,
    sweep: StoredSweep,
    cells: Iterable[StoredCell],
    tasks: Sequence[dict[str, Any]],
    lead: Lead | None,
    **values: Any,
) -> str:
    """The filter chooses among `cells`. `tasks` has the `payload` of each section."""
    charts: list[Any] = []
    places: dict[int, int] = {}

    def drawn(chart: Chart) -> int:
        """Where the page's script finds it."""
        if id(chart) not in places:
            places[id(chart)] = len(charts)
            share = _POINTS_OF_A_CHART // (sum(len(each.curves) for each in chart.panels) or 1)
            most = min(max(share, _LEAST_POINTS), _MOST_POINTS)
            charts.append([_panel(panel, most) for panel in chart.panels])
        return places[id(chart)]

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"short": short, "address": _address, "headline": headline}
    environment.filters["drawn"] = drawn
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    cells = list(cells)
    script = "\n".join(next(_ASSETS.glob(name)).read_text("utf-8") for name in _SCRIPTS)
    known = [*cells, *(lead.missing if lead else ())]
    data = {"cells": {cell.id: _cell(sweep, cell) for cell in known}, "tasks": tasks}
    return environment.get_template(template).render(
        format=FORMAT,
        sweep=sweep,
        cells=cells,
        lead=lead,
        data=data | {"charts": charts, "conditions": values.get("chosen", ())},
        style=(_ASSETS / "report.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )


def _cell(sweep: StoredSweep, cell: StoredCell) -> dict[str, Any]:
    statuses = [*dict.fromkeys(row["status"] for row in cell.rows)]
    keys = {key: as_text(value) for key, value in sweep.conditions(cell).items()}
    return {
        "name": cell.name.removeprefix(cell.task).strip() or cell.task,
        "keys": keys,
        "statuses": statuses,
        "words": " ".join([cell.name, *statuses]).lower(),
    }


def _panel(panel: Panel, most: int) -> dict[str, Any]:
    curves = (_curve(curve, panel.y.log, most) for curve in panel.curves)
    limits = [end if math.isfinite(end) else None for end in map(number, panel.y.limits)]
    return {
        "title": panel.title,
        "x": {"label": panel.x.label, "log": bool(panel.x.log), "names": [*panel.x.names]},
        "y": {"label": panel.y.label, "log": bool(panel.y.log), "limits": limits},
        "marks": {text: float(place) for text, place in panel.marks.items()},
        "curves": [curve for curve in curves if not curve["role"] or {*curve["y"]} - {None}],
    }


def _curve(curve: Curve, log: bool, most: int) -> dict[str, Any]:
    def written(values: Iterable[float]) -> list[float | None]:
        """Six digits of a value need seven decimals of its logarithm."""
        return [
            (round(value, 7) if log else float(f"{value:.6g}")) if math.isfinite(value) else None
            for value in values
        ]

    places = thinned([number(place) for place in curve.x], most)
    heights = curve.heights(thinned([*curve.y], most), log)
    resolved = thinned([] if curve.resolved is None else [*curve.resolved], most)
    at_least = thinned([] if curve.at_least is None else [*curve.at_least], most)
    ends = (written(curve.heights(thinned([*end], most), log)) for end in curve.band or ())
    return {
        "label": curve.label,
        "role": curve.role,
        "joined": curve.joined,
        "cells": [*curve.cells],
        "x": [
            (int(x) if x.is_integer() else float(f"{x:.6g}")) if math.isfinite(x) else None
            for x in places
        ],
        "y": written(heights),
        "open": [index for index, is_resolved in enumerate(resolved) if not is_resolved],
        "least": [index for index, is_bound in enumerate(at_least) if is_bound],
        "zero": [i for i, y in enumerate(heights) if log and y == -math.inf and not curve.role],
        **dict(zip(("low", "high"), ends, strict=False)),
    }


def _address(picture: Any, suffix: str) -> str:
    return f"data:{_MEDIA[suffix]};base64,{base64.b64encode(picture.files[suffix]).decode()}"
