"""Refuses a misspelt key or option before any cell is built."""

import contextlib
from collections.abc import Iterator

from harness.sweep.config.catalog import Catalog, Option
from harness.sweep.config.overrides import OF_HYDRA, SETTING_KEYS, Axes, Unreadable
from harness.sweep.errors import InputError, nearest


def check_names(axes: Axes, catalog: Catalog, default_task: str) -> None:
    for key, values in axes.items():
        for value in values if key not in ("suite", "out") and catalog.options(key) else ():
            if isinstance(value, Unreadable):
                raise InputError(value.cause)
            if isinstance(value, str):
                catalog.file(key, value)
    if "suite" not in axes:
        tasks = [catalog.option("task", str(name)) for name in axes.get("task", [default_task])]
        _check_keys(axes, catalog, tasks)


def _check_keys(axes: Axes, catalog: Catalog, tasks: list[Option]) -> None:
    """Each key must be some task's, and each parameter of a group some chosen option's."""
    valid = {*SETTING_KEYS, "task", *(name for task in tasks for name in task.defaults)}
    for key in axes:
        root, _, rest = key.partition(".")
        name = rest.partition(".")[0]
        options = _chosen(root, axes, catalog, tasks) if name else []
        if options and not any(name in each.defaults for each in options):
            siblings = {f"{root}.{each}" for one in options for each in one.annotations}
            if f"{root}.{name}" not in siblings:
                raise unknown_parameter(key, siblings)
        if root not in valid and not is_of_some_task(key, catalog):
            nested = {
                f"{group}.{each}"
                for group in valid
                for option in _chosen(group, axes, catalog, tasks)
                for each in option.annotations
            }
            raise unknown_key(key, catalog, nested)


def unknown_parameter(key: str, siblings: set[str]) -> InputError:
    root = key.partition(".")[0]
    hint = nearest(key, siblings) if siblings else f"{root} has no parameters."
    return InputError(f"unknown key '{key}': no {root} in this grid has it. {hint}")


def unknown_key(key: str, catalog: Catalog, known: set[str]) -> InputError:
    if key in OF_HYDRA:
        return InputError(f"in place of {key}, {OF_HYDRA[key]}")
    valid = {*_task_keys(catalog), *known, *SETTING_KEYS, "task", "suite"}
    return InputError(f"unknown key '{key}'. {nearest(key, valid)}")


def is_of_some_task(key: str, catalog: Catalog) -> bool:
    return key.partition(".")[0] in _task_keys(catalog)


def _chosen(group: str, axes: Axes, catalog: Catalog, tasks: list[Option]) -> list[Option]:
    """The options that the grid gives a task's key; none unless each is a plain name."""
    names = [task.defaults[group] for task in tasks if group in task.defaults]
    names = axes.get(group, names) if names else []
    if all(name in catalog.options(group) for name in names):
        return [catalog.option(group, name) for name in names]
    return []


def _task_keys(catalog: Catalog) -> Iterator[str]:
    for name in catalog.options("task"):
        with contextlib.suppress(InputError):  # a broken plug-in is named when it is used
            yield from catalog.option("task", name).annotations
