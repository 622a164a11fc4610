"""From an option's name and some overrides to a validated `Choice`, at any depth."""

import copy
import enum
import functools
import glob
import stat
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from harness.numerics.memo import by_identity, keep
from harness.sweep.cell import TARGET, Choice, DataFile, Whole
from harness.sweep.config.arithmetic import is_formula
from harness.sweep.config.catalog import REQUIRED, Catalog, Option, Unnamed
from harness.sweep.config.overrides import Axes, Unreadable, Verbatim
from harness.sweep.config.signatures import base_names, classes_in
from harness.sweep.errors import InputError, nearest
from harness.sweep.redaction import keep_secret, notice

_SCALARS = frozenset((str, int, float, bool, type(None)))
_JSON = (str, int, float, type(None), list, dict)


class Resolver:
    """Fills in defaults and overrides, then validates. It notes which overrides found a use."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._validated: dict[str, tuple[Choice, Any]] = {}
        self._validated_part = by_identity(self._validate_part)
        self._data_path = functools.cache(_data_path)
        self._data_file = functools.cache(_data_file)
        self._groups_of = functools.cache(self._find_groups)
        self.start_grid({})

    def start_grid(self, axes: Axes) -> None:
        """The points that follow take their values from these."""
        self.typed = repr(axes)
        self.interpolates = "${" in self.typed
        """Whether any of those values, or any default that was used so far, holds a `${key}`."""
        self.has_formulas = any(map(_holds_a_formula, axes.values()))
        self.used: set[str] = set()
        self.known: set[str] = set()
        self._keys_under = functools.cache(
            lambda root: [key for key in axes if key.startswith(f"{root}.")]
        )
        self._drafts: dict[tuple[Any, ...], Any] = {}

    def draft(
        self, option: Option, values: dict[str, Any], given: dict[str, Any], at: str
    ) -> Choice:
        """`option` with its defaults, then `values`, then the keys of `given` under `at`."""
        values = option.defaults | values
        annotations = option.annotations
        self.interpolates |= option.interpolates
        unknown = values.keys() - annotations.keys()
        if unknown:
            name = min(unknown)
            hint = nearest(name, annotations)
            raise InputError(f"{option.group} '{option.name}' has no parameter '{name}'. {hint}")
        groups, ordered = self._groups_of(option.group, option.name), {}
        for name in annotations:
            key = at + name
            self.known.add(key)
            if key in given:
                values[name] = given[key]
                self.used.add(key)
            if name in groups and not isinstance(values.get(name), Unnamed):
                if name not in values:
                    values[name] = self._class_default(groups[name], option, name)
                nested = self._nested if at else self._nested_once
                ordered[name] = nested(groups[name], values[name], given, key)
            elif name in values:
                value = values[name]
                ordered[name] = (
                    value if type(value) in _SCALARS else self._with_items(value, given, key)
                )
        return Choice(option.group, option.name, option.target, ordered)

    def _find_groups(self, group: str, option: str) -> dict[str, str]:
        """The parameters that take an option, each with its group.

        That is the one after which a class in its annotation is named, or a task's own key.
        """
        groups = {}
        for name, annotation in self.catalog.option(group, option).annotations.items():
            names = [name] if group == "task" else []
            names += [base for kind in classes_in(annotation) for base in base_names(kind)]
            found = next(filter(self.catalog.options, names), None)
            if found:
                groups[name] = found
        return groups

    def _class_default(self, group: str, option: Option, name: str) -> Any:
        """A nested default that the class gives and the YAML file leaves out, as plain data."""
        default = option.signature.defaults.get(name, REQUIRED)
        if not isinstance(default, BaseModel):
            return default
        for candidate in self.catalog.options(group):
            if self.catalog.option(group, candidate).factory is type(default):
                return {group: candidate, **_plain(default.model_dump())}
        raise InputError(f"{option.group}/{option.name}.yaml must give the default of {name}")

    def _nested_once(self, group: str, value: Any, given: dict[str, Any], key: str) -> Any:
        """Most points of a grid repeat an earlier one's measure, or its function."""
        if not isinstance(value, str):
            return self._nested(group, value, given, key)
        # The grid holds its values for as long as these are kept, so their ids tell them apart.
        place = (group, key, value, *[id(given.get(inner)) for inner in self._keys_under(key)])
        draft = self._drafts.get(place)
        if draft is None:
            draft = keep(self._drafts, place, self._nested(group, value, given, key))
        return draft

    def _nested(self, group: str, value: Any, given: dict[str, Any], key: str) -> Any:
        if isinstance(value, list | tuple):
            self.used.update(f"{key}.{index}" for index in range(len(value)))
            return [
                self._nested(group, given.get(f"{key}.{index}", item), given, f"{key}.{index}")
                for index, item in enumerate(value)
            ]
        if isinstance(value, Unreadable):
            raise InputError(value.cause)
        values = dict(value) if isinstance(value, dict) else {group: value}
        name = values.pop(group) if group in values else values.pop("name", REQUIRED)
        renamed = self._renaming_key(group, name, given, key)
        if renamed:
            self.used.add(renamed)
            name = given[renamed]
            given = {other: item for other, item in given.items() if other != renamed}
            kept = self.catalog.option(group, str(name)).annotations
            values = {parameter: item for parameter, item in values.items() if parameter in kept}
        if name == REQUIRED and isinstance(value, dict):
            raise InputError(f"{key} must say which {group} it is, as in {{name: ...}}")
        if name in (None, REQUIRED):
            return name
        return self.draft(self.catalog.option(group, str(name)), values, given, f"{key}.")

    def _renaming_key(self, group: str, name: Any, given: dict[str, Any], key: str) -> str | None:
        """`measure.base.name` picks the base's option, unless that has a parameter `name`."""
        if "." not in key:
            return None
        if f"{key}.{group}" in given:
            return f"{key}.{group}"
        is_option = name in self.catalog.options(group)
        if is_option and "name" in self.catalog.option(group, name).annotations:
            return None
        return f"{key}.name" if f"{key}.name" in given else None

    def _with_items(self, value: Any, given: dict[str, Any], key: str) -> Any:
        """A value with the overrides of its items, as in `measure.loc.0=2`."""
        if not isinstance(value, dict | list):
            return value
        if isinstance(value, Unnamed):
            values = {name: item for name, item in value.items() if name != TARGET}
            option = self.catalog.option(TARGET, str(value[TARGET]))
            return self.draft(option, values, given, f"{key}.")
        value = copy.copy(value)
        for place in list(value) if isinstance(value, dict) else range(len(value)):
            inner = f"{key}.{place}"
            if inner in given:
                value[place] = given[inner]
                self.used.add(inner)
            else:
                value[place] = self._with_items(value[place], given, inner)
        return value

    def validated(self, draft: Choice, at: str) -> tuple[Choice, Any]:
        """The choice with canonical values, and its instance."""
        option = self.catalog.option(draft.group, draft.option)
        signature, what = option.signature, f"{draft.group} '{draft.option}'"
        stored: dict[str, Any] = {}
        arguments, plain = {}, set(signature.annotations)
        for name, value in draft.values.items():
            if isinstance(value, str) and value == REQUIRED:
                raise InputError(f"{what} needs {at}{name}=...")
            is_file = name in signature.files
            if type(value) is Choice:
                stored[name], arguments[name] = self._validated_part(value, at + name)
                plain.remove(name)
            elif is_file or type(value) not in _SCALARS:
                stored[name], arguments[name] = self._argument(value, at + name, is_file)
                if _holds_parts(stored[name]):
                    plain.remove(name)
            else:
                stored[name] = arguments[name] = value
        instance, arguments = signature.construct(option.factory, arguments, at, what)
        for name in signature.files & stored.keys():  # only now, as it may refuse a huge file
            stored[name] = self._hashed(stored[name], at + name)
        if signature.checker is None:
            canonical = instance.model_dump(include=plain)
        else:
            canonical = {name: signature.defaults[name] for name in signature.implied} | arguments
        for name in plain & canonical.keys():
            value = canonical[name]
            if value is stored.get(name) and type(value) in _SCALARS:
                continue
            value = _plain(value)
            notice(name, value)
            if isinstance(stored.get(name), bool) and not isinstance(value, bool):
                raise InputError(f"{at}{name}={str(stored[name]).lower()}: expected a number")
            if isinstance(value, Path):
                stored[name] = self._data_file(self._data_path(str(value), at + name), at + name)
            elif signature.checker is None or isinstance(value, _JSON):
                stored[name] = value
        for name in signature.shares & stored.keys():
            stored[name] = _as_share(stored[name])
        for name in signature.optional & stored.keys():
            default = _plain(signature.defaults[name])
            if stored[name] == (_as_share(default) if name in signature.shares else default):
                del stored[name]
        ordered = {name: stored[name] for name in signature.annotations if name in stored}
        return Choice(draft.group, draft.option, draft.target, ordered), instance

    def _validate_part(self, draft: Choice, key: str) -> tuple[Choice, Any]:
        """Equal drafts give one instance, with all that it has cached."""
        text = f"{draft.group}/{draft.option}{draft.values}"
        kept = self._validated.get(text)
        return kept or keep(self._validated, text, self.validated(draft, f"{key}."))

    def _hashed(self, value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [self._hashed(item, f"{key}.{i}") for i, item in enumerate(value)]
        return self._data_file(value, key) if isinstance(value, Path) else value

    def _argument(self, value: Any, key: str, is_file: bool) -> tuple[Any, Any]:
        if isinstance(value, list):
            pairs = [self._argument(item, f"{key}.{i}", is_file) for i, item in enumerate(value)]
            return [stored for stored, _ in pairs], [argument for _, argument in pairs]
        if isinstance(value, Choice):
            return self._validated_part(value, key)
        if is_file and value is not None:
            path = self._data_path(str(value), key)
            return path, path
        if isinstance(value, Unreadable):
            raise InputError(value.cause)
        plain = str(value) if isinstance(value, Verbatim) else value
        return plain, plain


def _holds_a_formula(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_a_formula, value.values() if isinstance(value, dict) else value))
    return type(value) is str and is_formula(value)


def _data_path(text: str, key: str) -> Path:
    path = Path(text).expanduser().absolute()
    path = path.parent.resolve() / path.name  # a link keeps its name, whose suffix is the format
    try:
        is_regular = stat.S_ISREG(path.stat().st_mode)
    except OSError as error:
        cause = "no file matches" if glob.has_magic(text) else error.strerror
        raise InputError(f"{key}: cannot read {path}: {cause}") from None
    if not is_regular:  # a pipe or a device may never end
        raise InputError(f"{key}: cannot read {path}: it is no regular file")
    return path


def _data_file(path: Path, key: str) -> DataFile:
    try:
        return DataFile.at(path)
    except OSError as error:
        raise InputError(f"{key}: cannot read {path}: {error.strerror}") from None


def _as_share(value: Any) -> Any:
    return Whole(1) if isinstance(value, float) and value == 1 else value


def _holds_parts(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_holds_parts, value))
    return isinstance(value, Choice | Path)


def _plain(value: Any) -> Any:
    if type(value) in _SCALARS:
        return value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value))
    if isinstance(value, SecretStr):
        keep_secret(value.get_secret_value())
        return value.get_secret_value()
    if isinstance(value, enum.Enum):
        return value.value
    return value.tolist() if hasattr(value, "tolist") else value
