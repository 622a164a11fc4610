"""From an option's name and some overrides to a validated `Choice`, at any depth."""

import copy
import enum
import functools
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel, ConfigDict, ValidationError, validate_call

from harness.sweep.cell import Choice, DataFile
from harness.sweep.config.catalog import REQUIRED, Catalog, Option, classes_in, is_model
from harness.sweep.config.overrides import Text
from harness.sweep.errors import InputError, nearest, one_line


class Resolver:
    """Fills in defaults and overrides, then validates. It notes which overrides found a use."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.used: set[str] = set()
        self.known: set[str] = set()
        self._validated: dict[str, tuple[Choice, Any]] = {}
        self._data_file = functools.cache(_data_file)
        self._group_of = functools.cache(self._find_group)

    def draft(
        self, option: Option, values: dict[str, Any], given: dict[str, Any], at: str
    ) -> Choice:
        """`option` with its defaults, then `values`, then the keys of `given` under `at`."""
        values = option.defaults | values
        for name in values.keys() - option.annotations.keys():
            hint = nearest(name, option.annotations)
            raise InputError(f"{option.group} '{option.name}' has no parameter '{name}'. {hint}")
        for name in option.annotations:
            key = at + name
            self.known.add(key)
            if key in given:
                values[name] = given[key]
                self.used.add(key)
            if group := self._group_of(option.group, option.name, name):
                if name not in values and is_model(option.factory):
                    values[name] = self._class_default(group, option, name)
                values[name] = self._nested(group, values.get(name), given, key)
            elif isinstance(values.get(name), dict | list):
                values[name] = self._with_items(values[name], given, key)
        ordered = {name: values[name] for name in option.annotations if name in values}
        return Choice(option.group, option.name, option.target, ordered)

    def _find_group(self, group: str, option: str, name: str) -> str | None:
        if group == "task" and self.catalog.options(name):
            return name
        return self.catalog.group_of(self.catalog.option(group, option).annotations[name])

    def _class_default(self, group: str, option: Option, name: str) -> Any:
        """A nested default that the class gives and the YAML file leaves out, as plain data."""
        field = option.factory.model_fields[name]
        default = REQUIRED if field.is_required() else field.get_default(call_default_factory=True)
        if not isinstance(default, BaseModel):
            return default
        for candidate in self.catalog.options(group):
            if self.catalog.option(group, candidate).factory is type(default):
                return {group: candidate, **_plain(default.model_dump())}
        raise InputError(f"{option.group}/{option.name}.yaml must give the default of {name}")

    def _nested(self, group: str, value: Any, given: dict[str, Any], key: str) -> Any:
        if isinstance(value, list | tuple):
            self.used.update(f"{key}.{index}" for index in range(len(value)))
            return [
                self._nested(group, given.get(f"{key}.{index}", item), given, f"{key}.{index}")
                for index, item in enumerate(value)
            ]
        values = dict(value) if isinstance(value, dict) else {group: value}
        name = values.pop(group) if group in values else values.pop("name", REQUIRED)
        if renamed := self._renaming_key(group, name, given, key):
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

    def _with_items(self, container: Any, given: dict[str, Any], key: str) -> Any:
        container = copy.copy(container)
        for place in list(container) if isinstance(container, dict) else range(len(container)):
            if (inner := f"{key}.{place}") in given:
                container[place] = given[inner]
                self.used.add(inner)
            elif isinstance(container[place], dict | list):
                container[place] = self._with_items(container[place], given, inner)
        return container

    def validated(self, draft: Choice, at: str) -> tuple[Choice, Any]:
        """The choice with canonical values, and its instance."""
        option = self.catalog.option(draft.group, draft.option)
        stored, arguments = {}, {}
        for name, value in draft.values.items():
            if isinstance(value, str) and value == REQUIRED:
                raise InputError(f"{draft.group} '{draft.option}' needs {at}{name}=...")
            is_file = Path in classes_in(option.annotations[name])
            stored[name], arguments[name] = self._argument(value, at + name, is_file)
        instance = construct(option.factory, arguments, at, f"{draft.group} '{draft.option}'")
        if isinstance(instance, BaseModel) and is_model(option.factory):
            plain = [name for name in option.annotations if not _holds_parts(stored.get(name))]
            canonical = _plain(instance.model_dump(include=set(plain)))
            for name, value in canonical.items():
                if isinstance(stored.get(name), bool) and not isinstance(value, bool):
                    raise InputError(f"{at}{name}={str(stored[name]).lower()}: expected a number")
                if isinstance(value, Path):
                    canonical[name] = self._data_file(str(value), at + name)
            stored |= canonical
        for name, default in option.added.items():
            if stored.get(name) == _plain(default):
                stored.pop(name, None)
        ordered = {name: stored[name] for name in option.annotations if name in stored}
        return Choice(draft.group, draft.option, draft.target, ordered), instance

    def _argument(self, value: Any, key: str, is_file: bool) -> tuple[Any, Any]:
        if isinstance(value, list):
            pairs = [self._argument(item, f"{key}.{i}", is_file) for i, item in enumerate(value)]
            return [stored for stored, _ in pairs], [argument for _, argument in pairs]
        if isinstance(value, Choice):
            if (fingerprint := repr(value)) not in self._validated:
                self._validated[fingerprint] = self.validated(value, f"{key}.")
            return self._validated[fingerprint]
        if is_file and value is not None:
            file = self._data_file(str(value), key)
            return file, file.path
        plain = str(value) if isinstance(value, Text) else value
        return plain, plain


def construct(factory: Any, arguments: dict[str, Any], at: str, what: str) -> Any:
    """Call a model or function, and turn its refusal into one line that names the key."""
    if not is_model(factory):
        factory = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(factory)
    try:
        return factory(**arguments)
    except ValidationError as refusal:
        error = refusal.errors()[0]
        cause = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:
            raise InputError(f"{what}: {cause}") from None
        name = str(error["loc"][0])
        if error["type"].startswith("missing") and name not in arguments:
            raise InputError(f"{what} needs {at}{name}=...") from None
        value = str(arguments.get(name, error["input"]))
        value = value if len(value) < 80 else value[:77] + "..."
        raise InputError(f"{at}{name}={value}: {cause[0].lower()}{cause[1:]}") from None
    except Exception as error:  # a plug-in's constructor may raise anything
        cause = str(error) if isinstance(error, ValueError) else one_line(error)
        raise InputError(f"{what}: {cause}") from error


def interpolated(draft: Choice) -> Choice:
    """The draft with each `${key}` replaced, as OmegaConf does it."""
    if "${" not in repr(draft):
        return draft

    def tree(value: Any) -> Any:
        if isinstance(value, Choice):
            return {name: tree(item) for name, item in value.values.items()}
        if isinstance(value, list):
            return [tree(item) for item in value]
        return value.replace("${", r"\${") if isinstance(value, Text) else value

    def filled(value: Any, resolved: Any) -> Any:
        if isinstance(value, Choice):
            values = {name: filled(item, resolved[name]) for name, item in value.values.items()}
            return Choice(value.group, value.option, value.target, values)
        if isinstance(value, list):
            return [filled(*pair) for pair in zip(value, resolved, strict=True)]
        return resolved

    try:
        return filled(draft, OmegaConf.to_container(OmegaConf.create(tree(draft)), resolve=True))
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None


def _data_file(text: str, key: str) -> DataFile:
    path = Path(text).expanduser().absolute()
    path = path.parent.resolve() / path.name  # a link keeps its name, whose suffix is the format
    try:
        return DataFile.at(path)
    except OSError as error:
        raise InputError(f"{key}: cannot read {path}: {error.strerror}") from None


def _holds_parts(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_holds_parts, value))
    return isinstance(value, Choice | DataFile)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value))
    if isinstance(value, enum.Enum):
        return value.value
    return value.tolist() if hasattr(value, "tolist") else value
