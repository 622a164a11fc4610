"""The declaration of each task in stored results, including those stored without one."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import resources
from typing import Any

import yaml

from harness.sweep.cell import locate
from harness.sweep.columns import Column, File, Real, Text, Truth
from harness.sweep.declaration import USUAL_STEPS, Declaration, declaration_of
from harness.sweep.errors import InputError
from harness.sweep.folder.record import Record

_BY_NAME = (
    Real("residual", error="residual_error", better="less", log=True),
    Real("upper", error="gap", interval=("lower", "upper"), better="less"),
    Real("lower", error="gap", interval=("lower", "upper"), better="more"),
    Real(
        "risk",
        better="less",
        interval=("risk_low", "risk_high"),
        standard_error="risk_se",
        trials="risk_trials",
    ),
    Truth("verified", good=True, fault="it is no longer verified", kind="unverified"),
    Truth("bound_violated", good=False, fault="it now lies above its bound", kind="violated"),
)
"""What these names have always meant to `compare` in a task that declares no columns."""


class Declarations:
    def __init__(self, manifest: Mapping[str, Any]) -> None:
        try:
            stored = manifest.get("tasks", {}).items()
            self._stored = {task: Declaration.from_json(each) for task, each in stored}
        except (AttributeError, KeyError, TypeError):
            raise InputError("sweep.json is damaged: its `tasks` cannot be read") from None

    def texts(self) -> set[str]:
        """The columns that hold text in every task that declares them."""
        columns = [column for each in self._stored.values() for column in each.columns.values()]
        others = {column.name for column in columns if not isinstance(column, Text | File)}
        return {column.name for column in columns} - others

    def of(self, task: str, present: Sequence[str], record: Record | None) -> Declaration:
        """`present` are the columns in which its rows have values."""
        declared = self._stored.get(task) or _packaged(task) or _guessed(present, record)
        if not declared.columns:
            named: dict[str, Column] = {c.name: c for c in _BY_NAME if c.name in present}
            declared = replace(declared, columns=named, is_typed=False)
        return declared.completed(present)


def defaults_of(
    keys: Mapping[str, Any], declared: Declaration, manifest: Mapping[str, Any]
) -> dict[str, Any]:
    """The default of each key that a cell with these options leaves out unless it is changed."""
    of_options = manifest.get("defaults", {})
    nested = {
        f"{key}.{name}": default
        for key, option in keys.items()
        if isinstance(option, str)
        for name, default in of_options.get(option, {}).items()
    }
    return {**declared.defaults, **nested}


def with_defaults(
    keys: Mapping[str, Any], declared: Declaration, manifest: Mapping[str, Any]
) -> dict[str, Any]:
    """A cell's keys, with those that it leaves out at their defaults."""
    return {**defaults_of(keys, declared, manifest), **keys}


@functools.cache
def _packaged(task: str) -> Declaration | None:
    files = {file.name: file for file in (resources.files("harness.conf") / "task").iterdir()}
    file = files.get(f"{task}.yaml")
    if file is None:
        return None
    return declaration_of(locate(yaml.safe_load(file.read_bytes())["_target_"]))


def _guessed(present: Sequence[str], record: Record | None) -> Declaration:
    if record is None:
        return Declaration(step=next((n for n in reversed(USUAL_STEPS) if n in present), None))
    return Declaration(
        keys=tuple(dict.fromkeys(key.partition(".")[0] for key in record.keys)),
        step=record.step,
        metrics=tuple(record.metrics),
        scalars=tuple(record.scalars),
        table=tuple(record.table),
    )
