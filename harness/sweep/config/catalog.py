"""The config groups and their options: the packaged ones, and the user's, which win a clash."""

import functools
import importlib.resources
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.sweep.cell import TARGET, factory_of, shown
from harness.sweep.config.hydra_private import compose, loader_of
from harness.sweep.errors import InputError, nearest, one_line
from harness.sweep.redaction import declare_secret, notice

if TYPE_CHECKING:
    from harness.sweep.config.signatures import Signature

REQUIRED = "???"
PACKAGED = Path(str(importlib.resources.files("harness.conf")))


class Unnamed(dict[str, Any]):
    """A `{_target_: ...}` within an option's YAML file. An override cannot write one."""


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
            return factory_of(self.group, self.target, self.defaults)
        except Exception as error:  # a plug-in's module may raise anything
            raise InputError(
                f"{self.group}={self.name}: cannot import {self.target} ({one_line(error)})"
            ) from error

    @functools.cached_property
    def signature(self) -> "Signature":
        from harness.sweep.config.signatures import Signature

        signature = Signature.of(self.factory, self.group, self.defaults)
        for name in signature.secrets:
            declare_secret(name)
        return signature

    @functools.cached_property
    def interpolates(self) -> bool:
        return "${" in repr(self.defaults)

    @functools.cached_property
    def annotations(self) -> dict[str, Any]:
        """The type of each parameter."""
        return self.signature.annotations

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
        self.loader = loader_of(self.folders)
        self._options: dict[tuple[str, str], Option] = {}
        self.suites: dict[str, list[list[str]]] = {}
        """The grids of each suite that has been read. Those that are put here are not read."""
        self.options = functools.cache(self._list)

    def root(self) -> dict[str, Any]:
        """The packaged `config.yaml`. One in a user's folder belongs to some other program."""
        return compose(loader_of([PACKAGED]), "config")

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
        """In the group `_target_`, the name of an option is its class's."""
        option = self._options.get((group, name))
        if option is None:
            defaults = {TARGET: name} if group == TARGET else self._read(group, name)
            target = str(defaults.pop(TARGET))
            notice(None, defaults)
            defaults = {key: _marked(value) for key, value in defaults.items()}
            option = self._options[group, name] = Option(group, name, target, defaults)
        return option

    def omitted_defaults(self) -> dict[str, dict[str, Any]]:
        """By option in use, the values for which its keys are left out of a cell."""
        defaults = {}
        for option in self._options.values():
            signature = vars(option).get("signature")  # an option in use has read its own
            if signature and signature.optional and option.group != "task":
                names = sorted(signature.optional)
                defaults[option.name] = shown({name: signature.defaults[name] for name in names})
        return defaults

    def _read(self, group: str, name: str) -> dict[str, Any]:
        file = self.file(group, name)
        try:
            defaults = compose(self.loader, f"{group}/{name}").get(group)
        except Exception as error:  # from YAML, OmegaConf or Hydra, with no common base
            raise InputError(f"cannot read {file}: {one_line(error)}") from None
        if not isinstance(defaults, dict) or TARGET not in defaults:
            raise InputError(f"{file} needs `_target_`: the class that it stands for")
        return defaults


def _marked(value: Any) -> Any:
    if isinstance(value, dict):
        items = {key: _marked(item) for key, item in value.items()}
        return Unnamed(items) if TARGET in value else items
    return [_marked(item) for item in value] if isinstance(value, list) else value
