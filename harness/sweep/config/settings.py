"""The keys that say where and how a sweep runs. None is part of a cell's identity."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pydantic
from pydantic import BaseModel, ConfigDict

from harness.sweep.clusters import Cluster
from harness.sweep.config import uris
from harness.sweep.config.catalog import Catalog
from harness.sweep.config.overrides import SETTING_KEYS, Axes, Unreadable, parse
from harness.sweep.config.signatures import construct
from harness.sweep.errors import InputError, nearest

DEFAULT_STORE = "sqlite:///mlflow.db"
DEFAULT_EXPERIMENT = "carleman"


class Tracking(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    uri: str
    experiment: str = pydantic.Field(min_length=1, max_length=256)
    enabled: bool


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    task: str
    """The task of a grid that names none."""
    cluster_name: str
    cluster: Cluster
    out: Path | None
    timeout: float | None = pydantic.Field(gt=0)
    tracking: Tracking


def split(axes: Axes, catalog: Catalog) -> tuple[Settings, Axes]:
    """The settings among `axes`, and the axes that are left."""
    given = {}
    for key in axes:
        if key.partition(".")[0] in SETTING_KEYS:
            if len(axes[key]) > 1:
                raise InputError(f"{key} takes one value; quote it if it holds a comma")
            value = axes[key][0]
            if isinstance(value, Unreadable):
                raise InputError(value.cause)
            given[key] = value
    rest = {key: values for key, values in axes.items() if key not in given}

    root = catalog.root()
    option = catalog.option("cluster", str(given.pop("cluster", root["cluster"])))
    cluster = option.defaults | _take(given, "cluster.", option.annotations)
    cluster = {name: value for name, value in cluster.items() if value != "???"}
    tracking = root["tracking"] | _take(given, "tracking.", root["tracking"])
    tracking["uri"] = store_uri(tracking["uri"])
    tracking["experiment"] = str(tracking["experiment"] or "")
    values = {name: given.pop(name, root[name]) for name in ("out", "timeout")}
    if given:
        key = next(iter(given))
        valid = [f"cluster.{name}" for name in option.annotations]
        valid += [f"tracking.{name}" for name in root["tracking"]]
        where = f" for cluster={option.name}" if key.startswith("cluster.") else ""
        raise InputError(f"unknown key '{key}'{where}. {nearest(key, valid)}")
    if values["out"] is not None:
        values["out"] = Path(values["out"]).expanduser().resolve()
    values |= {
        "task": root["task"],
        "cluster_name": option.name,
        "cluster": construct(option.factory, cluster, "cluster.", f"cluster={option.name}"),
        "tracking": construct(Tracking, tracking, "tracking.", "tracking"),
    }
    return construct(Settings, values, "", "settings"), rest


def store_uri(given: str | None) -> str:
    """The tracking store's URI, with a SQLite file's path made absolute."""
    return uris.absolute(str(given or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_STORE))


def _take(given: dict[str, Any], prefix: str, names: dict[str, Any]) -> dict[str, Any]:
    return {name: given.pop(prefix + name) for name in names if prefix + name in given}


def parse_tracking(arguments: Sequence[str], catalog: Catalog) -> Axes:
    """The overrides of a command that takes no other keys than a store and an experiment."""
    keys = ("tracking.uri", "tracking.experiment")
    axes = parse(arguments, catalog)
    unknown = axes.keys() - keys
    if unknown:
        raise InputError(f"unknown key '{min(unknown)}'. {nearest(min(unknown), keys)}")
    return axes
