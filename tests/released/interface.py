"""Describes the public interface as plain data. As a script, it prints that of the installed code.

Public are the names in a package's `__all__`, the `_target_`s and keys of `conf/`, the commands'
flags, and what the manual names or lets a plug-in define or return.
"""

import argparse
import dataclasses
import importlib
import inspect
import json
import pkgutil
from importlib import resources
from pathlib import Path

import yaml

PACKAGES = ("", ".approximation", ".formulas", ".functions", ".learning", ".measures", ".sos")
PACKAGES += (".theory", ".sweep.protocol")
FOR_PLUG_INS = (
    "harness.parameters.Parameters",
    "harness.learning.base.Learner",
    "harness.measures.parts.Atoms",
    "harness.measures.parts.Component",
    "harness.measures.parts.Spread",
    "harness.measures.growth.Tails",
    "harness.functions.spectra.Spectrum",
)
CONF = Path(str(resources.files("harness.conf")))


def find(name):
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(module), attribute)


def parameters(function):
    """For each parameter its name, whether it can be given by position, and its default."""
    return [
        [p.name, p.kind is not p.KEYWORD_ONLY, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name != "self"
    ]


def constructor(cls):
    if not hasattr(cls, "model_fields") or parameters(cls):
        return parameters(cls)
    # A model whose signature is (*positional, **named) fills its own fields first.
    fields = cls.model_fields
    names = (name for base in cls.__mro__ for name in getattr(base, "__annotations__", {}))
    return [
        [name, True, None if fields[name].is_required() else repr(fields[name].default)]
        for name in dict.fromkeys(names)
        if name in fields
    ]


def members(cls, wanted):
    """Each public method's parameters, and None for any other attribute."""
    found = {field.name: None for field in getattr(cls, "__dataclass_fields__", {}).values()}
    for base in reversed(cls.__mro__):
        for name in vars(base) if base.__module__.startswith("harness") else ():
            value = getattr(cls, name, None)
            found[name] = (
                parameters(value) if inspect.isroutine(value) and callable(value) else None
            )
    return {
        name: value
        for name, value in found.items()
        if not name.startswith(("_", "model_")) and wanted(name)
    }


def flags(command):
    parser = argparse.ArgumentParser()
    importlib.import_module(f"harness.cli.{command}").configure(parser)
    return sorted(flag for action in parser._actions for flag in action.option_strings)


def options():
    files = (file for file in CONF.glob("*/*.yaml") if file.parent.name not in ("suite", "answers"))
    return {f"{f.parent.name}/{f.stem}": yaml.safe_load(f.read_bytes()) for f in sorted(files)}


def describe(manual):
    names = [*FOR_PLUG_INS, *(option["_target_"] for option in options().values())]
    for package in PACKAGES:
        module = importlib.import_module(f"harness{package}")
        names += [f"harness{package}.{name}" for name in module.__all__]
    described = {}
    for name in sorted(set(names)):
        value, entry = find(name), described.setdefault(name, {})
        if inspect.isfunction(value):
            entry["parameters"] = parameters(value)
        elif inspect.isclass(value) and not issubclass(value, Exception):
            is_model = hasattr(value, "model_fields")
            if is_model or dataclasses.is_dataclass(value):
                entry["parameters"] = constructor(value)
            is_base = value.__name__ in ("Measure", "Continuous", "Function", "Learner", "Task")
            named = lambda member: f".{member}" in manual or f"`{member}" in manual  # noqa: E731
            entry["members"] = members(value, named if is_model and not is_base else bool)
    commands = (found.name for found in pkgutil.iter_modules(find("harness.cli").__path__))
    return {
        "names": described,
        "options": options(),
        "suites": sorted(file.stem for file in CONF.glob("suite/*.yaml")),
        "flags": {command: flags(command) for command in commands if command[0] != "_"},
    }


if __name__ == "__main__":
    import harness.cli  # noqa: F401

    pages = [Path("README.md"), *Path("docs").glob("*.md")]
    sections = describe("".join(page.read_text() for page in pages))
    for section, entries in sections.items():
        for key in entries:
            value = entries[key] if isinstance(entries, dict) else None
            print(json.dumps([section, key, value], ensure_ascii=False))
