"""From grids to cells: expanded, validated, merged and checked, before anything starts."""

import functools
from collections.abc import Iterable, Set
from dataclasses import dataclass, field, replace
from typing import Any, get_args, get_origin

from harness.numerics.memo import by_identity
from harness.sweep.cell import Cell, Choice, identity, shown
from harness.sweep.config import arithmetic, spelling
from harness.sweep.config.catalog import REQUIRED, Catalog, Option
from harness.sweep.config.choices import Resolver
from harness.sweep.config.interpolation import interpolated
from harness.sweep.config.overrides import MOST_CELLS, SETTING_KEYS, Axes, Matched, Zips
from harness.sweep.config.points import Points, files_of
from harness.sweep.config.settings import Settings
from harness.sweep.config.signatures import words_in
from harness.sweep.config.suites import Grid, grids
from harness.sweep.errors import InputError, one_line
from harness.sweep.protocol import Task
from harness.sweep.redaction import known_within

_MOST_COST = 1e9
"""In seconds. A task may estimate anything, even NaN."""
_LEAST_COST = 1e-6


@dataclass(slots=True)
class _Group:
    """The points of the grid that merge into one cell."""

    choice: Choice
    task: Task
    origin: str
    timeout: float | None
    given: frozenset[str]
    read: dict[str, Any]
    """The keys that the task reads, with their values."""
    formulas: list[dict[str, str]]
    """For each way in which the grid reaches it, the keys that were given in terms of others."""
    along_axis: list[Any] = field(default_factory=list)


def expand(
    axes: Axes, catalog: Catalog, settings: Settings, zips: Zips = ()
) -> tuple[list[Cell], list[str]]:
    """The cells of a command, in the grid's order, and notes for the user."""
    expansion = _GridExpansion(catalog, settings)
    for grid in grids(axes, zips, catalog, settings.task):
        try:
            expansion.add(grid)
        except InputError as error:
            raise InputError(f"{grid.origin}{error}") from error.__cause__
    if not expansion.groups:
        if {"task", "suite"} <= axes.keys():
            expansion.notes["task= keeps only those of a suite's grids that have this task."] = None
        raise InputError(
            " ".join(["the grid is empty, so there is nothing to run.", *expansion.notes])
        )
    expansion.account_for(axes.keys() - expansion.used - {"task", "suite"}, expansion.known)
    cells: dict[str, Cell] = {}
    for key in [*expansion.groups]:
        cell = expansion.cell(expansion.groups.pop(key))  # with it goes all that its task cached
        cells.setdefault(cell.id, cell)
    return list(cells.values()), list(expansion.notes)


class _GridExpansion:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self.catalog, self.settings = catalog, settings
        self.resolver = Resolver(catalog)
        self.groups: dict[tuple[Any, ...], _Group] = {}
        self.notes: dict[str, None] = {}
        self.used: set[str] = set()
        self.known: set[str] = set()
        self.points = 0
        self._telling = by_identity(self._telling_within)
        self._interned = functools.cache(lambda *names: names)

    def add(self, grid: Grid) -> None:
        axes = {key: self._usable(key, grid.axes) for key in grid.axes}
        timeout = self._timeout(axes.pop("timeout", [None]))
        names = axes.pop("task", [self.settings.task])
        self.resolver.start_grid(axes)
        for name in names:
            option = self._task(str(name))
            read = {
                key: v for key, v in axes.items() if key.partition(".")[0] in option.annotations
            }
            points = Points(read, grid.zips)
            self.points += points.count
            if self.points > MOST_CELLS:
                raise InputError(
                    f"the grid has {self.points:,} points; the limit is {MOST_CELLS:,}"
                )
            keys = frozenset(read)
            for point in points:
                choice, task = self._point(option, point)
                flat = choice.flat({*task.ignores()})
                formulas = [self._formulas(point, flat.keys() - {task.axis})]
                group = _Group(choice, task, grid.origin, timeout, keys, flat, formulas)
                self._merge(option, group)
        if names:
            unused = grid.given - self.resolver.used - {"task", "timeout"}
            self.account_for(unused, self.resolver.known)
        self.used |= self.resolver.used
        self.known |= self.resolver.known

    def _usable(self, key: str, axes: Axes) -> list[Any]:
        """A key's values: a glob's files, or those of its options that lack no parameter."""
        if key.rpartition(".")[2] == "path":
            return [file for value in axes[key] for file in files_of(value)]
        usable = []
        for value in axes[key]:
            defaults = (
                self.catalog.option(key, value).defaults if isinstance(value, Matched) else {}
            )
            prefix = "" if key == "task" else f"{key}."
            required = [prefix + name for name, default in defaults.items() if default == REQUIRED]
            lacking = [name for name in required if name not in axes]
            if lacking:
                self.notes[f"{key}={value} is left out, since it needs {lacking[0]}."] = None
            else:
                usable.append(value)
        return usable

    def _timeout(self, values: list[Any]) -> float | None:
        value = values[0]
        if len(values) > 1 or not (value is None or (isinstance(value, int | float) and value > 0)):
            raise InputError("timeout takes one positive number of seconds")
        return self.settings.timeout or value

    def _task(self, name: str) -> Option:
        option = self.catalog.option("task", name)
        if not (isinstance(option.factory, type) and issubclass(option.factory, Task)):
            raise InputError(f"task '{name}': {option.target} is no harness.sweep.protocol.Task")
        return option

    def _point(self, option: Option, given: dict[str, Any]) -> tuple[Choice, Task]:
        draft = self.resolver.draft(option, {}, given, "")
        refers = self.resolver.interpolates and "${" in repr(draft)
        if not (refers or self.resolver.has_formulas):
            return self._validated(option, draft)
        filled = functools.partial(interpolated, draft, self.catalog, self.resolver.typed)
        choice, task = self._validated(option, filled({}))
        try:
            implied = _implied(task, choice.flat()) if refers else {}
        except ValueError as error:
            raise InputError(str(error)) from error
        return self._validated(option, filled(implied)) if implied else (choice, task)

    def _validated(self, option: Option, draft: Choice) -> tuple[Choice, Task]:
        axis = option.factory.axis
        if _needs_list(option, draft.values.get(axis)):
            draft.values[axis] = [draft.values[axis]]
        return self.resolver.validated(draft, "")

    def _formulas(self, point: dict[str, Any], read: Set[str]) -> dict[str, str]:
        if not self.resolver.interpolates:
            return {}
        texts = {key: text for key, text in point.items() if key in read and type(text) is str}
        return {key: text for key, text in texts.items() if arithmetic.refers_to_keys(text)}

    def _merge(self, option: Option, point: _Group) -> None:
        axis = option.factory.axis
        value = point.choice.values.get(axis)
        merges = value is not None and not _is_word(option, value)
        others = {key: item for key, item in point.read.items() if key != axis}
        try:
            place = (option.name, merges or value, self._interned(*others), *others.values())
            group = self.groups.setdefault(place, point)
        except TypeError:  # a list has no hash, and an identity takes ten times as long
            group = self.groups.setdefault((identity(option.name, others), merges or value), point)
        if group.given is not point.given:
            group.given |= point.given
        if point.formulas[0] not in group.formulas:
            group.formulas += point.formulas
        if merges:
            group.along_axis.append(value)

    def cell(self, group: _Group) -> Cell:
        choice, task, read = group.choice, group.task, group.read
        if task.axis is not None and group.along_axis:
            merged = task.merge(group.along_axis)
            if merged != choice.values[task.axis]:
                choice = replace(choice, values=choice.values | {task.axis: merged})
                task = choice.build()
                read = choice.flat({*task.ignores()})
        names = {*group.given, task.axis, *self._telling_within(choice, "")}
        named_by = self._interned(*[key for key in read if key in names and read[key] is not None])
        cell_id, keys = identity(choice.option, read), shown(read)
        try:
            notes = task.check() or ()
            self.notes |= dict.fromkeys([notes] if isinstance(notes, str) else notes)
            cost, implied = float(task.cost()), _implied(task, read)
        except Exception as error:  # a plug-in may raise anything
            cause = str(error) if isinstance(error, ValueError) else one_line(error)
            name = Cell(cell_id, choice, keys, named_by).name
            raise InputError(f"{group.origin}{name}: {cause}") from error
        cost = min(cost, _MOST_COST) if cost > _LEAST_COST else _LEAST_COST
        return Cell(
            *(cell_id, choice, keys, named_by, cost, group.timeout),
            secrets=known_within(read),
            formulas=group.formulas if any(group.formulas) else (),
            implied=implied,
        )

    def _telling_within(self, choice: Choice, at: str) -> list[str]:
        """A task's options, and their parameters that differ from the default.

        So a parameter given inside braces, as in `measure={name:cos,omega:2}`, names the cell too.
        """
        keys = []
        defaults = self.catalog.option(choice.group, choice.option).defaults if at else {}
        for name, value in choice.values.items():
            if isinstance(value, Choice):
                keys += self._telling(value, f"{at}{name}.")
                if not at:
                    keys.append(name)
                value = value.option
            if (
                name in defaults
                and defaults[name] != value
                and not isinstance(defaults[name], dict)
            ):
                keys.append(at + name)
        return keys

    def account_for(self, unused: Iterable[str], known: set[str]) -> None:
        """Refuse each unused key, unless it is one that only other tasks read."""
        for key in sorted(unused):
            root = key.partition(".")[0]
            if root in SETTING_KEYS:
                raise InputError(f"{key} holds for the whole sweep: give it on the command line")
            if root in known:
                siblings = {other for other in known if other.startswith(f"{root}.")}
                raise spelling.unknown_parameter(key, siblings)
            if not spelling.is_of_some_task(key, self.catalog):
                raise spelling.unknown_key(key, self.catalog, known)
            self.notes[f"{key} is left out, since no task in this grid reads it."] = None


def _implied(task: Task, keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in task.implied().items() if keys.get(key, value) != value}


def _needs_list(task: Option, value: Any) -> bool:
    """Whether `value` is one item of an axis that takes several, as in `samples=100`."""
    if value is None or isinstance(value, list) or _is_word(task, value):
        return False
    return _axis_takes_list(task.factory)


@functools.cache
def _axis_takes_list(task: type[Task]) -> bool:
    return _takes_list(task.model_fields[str(task.axis)].annotation)


def _is_word(task: Option, value: Any) -> bool:
    """Whether `value` stands for a whole axis, as in `samples=auto`. It merges with no other."""
    return isinstance(value, str) and value in words_in(task.annotations[task.factory.axis])


def _takes_list(annotation: Any) -> bool:
    origin = get_origin(annotation) or annotation
    return origin in (list, tuple) or any(map(_takes_list, get_args(annotation)))
