"""The config groups and their options: the packaged ones, and the user's, which win a clash."""

import functools
import importlib.resources
import inspect
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.types import RunMode
from omegaconf import OmegaConf
from pydantic import BaseModel

from harness.parameters import ADDED
from harness.sweep.cell import locate
from harness.sweep.errors import InputError, nearest, one_line

REQUIRED = "???"
PACKAGED = Path(str(importlib.resources.files("harness.conf")))


@dataclass(frozen=True)
class Option:
    """One YAML file of a group, with the class or function that its `_target_` names."""

    group: str
    name: str
    target: str
    defaults: dict[str, Any]

    @functools.cached_property
    def factory(self) -> Any:
        try:
            return locate(self.target)
        except Exception as error:  # a plug-in's module may raise anything
            raise InputError(
                f"{self.group}={self.name}: cannot import {self.target} ({one_line(error)})"
            ) from error

    @functools.cached_property
    def annotations(self) -> dict[str, Any]:
        """The type of each parameter."""
        if is_model(self.factory):
            self.factory.model_rebuild()
            return {name: field.annotation for name, field in self.factory.model_fields.items()}
        hints = get_type_hints(self.factory)
        return {name: hints.get(name) for name in inspect.signature(self.factory).parameters}

    @functools.cached_property
    def added(self) -> dict[str, Any]:
        """The default of each parameter that is marked `Added`."""
        if is_model(self.factory):
            fields = self.factory.model_fields.items()
            return {name: field.default for name, field in fields if ADDED in field.metadata}
        parameters = inspect.signature(self.factory, eval_str=True).parameters.values()
        return {
            p.name: p.default
            for p in parameters
            if ADDED in getattr(p.annotation, "__metadata__", ())
        }

    @property
    def description(self) -> str:
        return (self.factory.__doc__ or "").strip().partition("\n")[0]


class Catalog:
    """Composes each option once, since one composition costs as much as many cheap cells."""

    def __init__(self, config_dirs: Iterable[Path | str] = ()) -> None:
        self.config_dirs = [Path(folder).expanduser().resolve() for folder in config_dirs]
        for folder in self.config_dirs:
            if not folder.is_dir():
                raise InputError(f"--config-dir: there is no folder {folder}")
            if str(folder) not in sys.path:
                sys.path.append(str(folder))  # last, so that it shadows no library
        self.folders = [*self.config_dirs, PACKAGED]
        self.loader = _loader(self.folders)
        self._options: dict[tuple[str, str], Option] = {}
        self.options = functools.cache(self._list)

    def root(self) -> dict[str, Any]:
        """The packaged `config.yaml`. One in a user's folder belongs to some other program."""
        return _compose(_loader([PACKAGED]), "config")

    def _list(self, group: str) -> list[str]:
        files = (file for folder in self.folders for file in (folder / group).glob("*.yaml"))
        return sorted({file.stem for file in files})

    def file(self, group: str, name: str) -> Path:
        if name not in self.options(group):
            if any((folder / group / f"{name}.yml").exists() for folder in self.folders):
                raise InputError(f"Hydra reads {group}/{name}.yaml, not .yml: rename the file")
            raise InputError(f"unknown {group} '{name}'. {nearest(name, self.options(group))}")
        candidates = (folder / group / f"{name}.yaml" for folder in self.folders)
        return next(file for file in candidates if file.exists())

    def option(self, group: str, name: str) -> Option:
        if (group, name) not in self._options:
            file = self.file(group, name)
            try:
                defaults = _compose(self.loader, f"{group}/{name}").get(group) or {}
            except Exception as error:  # from YAML, OmegaConf or Hydra, with no common base
                raise InputError(f"cannot read {file}: {one_line(error)}") from None
            if not isinstance(defaults, dict) or "_target_" not in defaults:
                raise InputError(f"{file} needs `_target_`: the class that it stands for")
            target = str(defaults.pop("_target_"))
            self._options[group, name] = Option(group, name, target, defaults)
        return self._options[group, name]

    def group_of(self, annotation: Any) -> str | None:
        """The group after which a class in `annotation`, or one of its bases, is named."""
        for kind in classes_in(annotation):
            for base in kind.__mro__ if is_model(kind) else ():
                if self.options(base.__name__.lower()):
                    return base.__name__.lower()
        return None


def is_model(factory: Any) -> bool:
    return isinstance(factory, type) and issubclass(factory, BaseModel)


def classes_in(annotation: Any) -> list[type]:
    """The classes that an annotation mentions, through any unions and containers."""
    if arguments := get_args(annotation):
        return [kind for argument in arguments for kind in classes_in(argument)]
    return [annotation] if isinstance(annotation, type) else []


def _loader(folders: list[Path]) -> ConfigLoaderImpl:
    # The loader behind `hydra.compose`, without the global state, which a caller may be using.
    search_path = create_config_search_path(None)
    for folder in reversed(folders):
        search_path.prepend("carleman", f"file://{folder}")
    return ConfigLoaderImpl(search_path)


def _compose(loader: ConfigLoaderImpl, name: str) -> dict[str, Any]:
    config = loader.load_configuration(name, [], RunMode.RUN, from_shell=False)
    return {
        str(key): value
        for key, value in OmegaConf.to_container(config).items()  # type: ignore[union-attr]
        if key != "hydra"
    }
