"""A cell as plain data. Nodes import this module, so it needs the standard library alone."""

import functools
import hashlib
import importlib
import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.sweep.parts import Part
from harness.sweep.redaction import masked_under, names_a_secret

TARGET, POSITIONAL = "_target_", "_args_"  # as in Hydra
_PLAIN_FUNCTIONS = "harness.functions.coercion.builder_of"
_CANONICAL = {str, int, bool, type(None)}
_NO_TEXT = {int, float, bool, type(None)}
_TYPED_DIGITS = 14
"""A number with more comes from a formula, and a name does not need them all."""
_as_json = json.JSONEncoder(sort_keys=True, default=str, check_circular=False).encode


@dataclass(frozen=True)
class DataFile:
    path: Path
    sha256: str

    @classmethod
    def at(cls, path: Path) -> "DataFile":
        with path.open("rb") as file:
            return cls(path, hashlib.file_digest(file, "sha256").hexdigest())


class Whole(float):
    """1.0 as a share, where 1 would be a count, as in scikit-learn's `max_features`.

    Elsewhere 1 and 1.0 are one value, and give one cell.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, float) and float(self) == float(other)

    def __hash__(self) -> int:
        return hash(repr(self))


@dataclass(frozen=True, slots=True)
class Choice:
    """An option of a group, with its parameters: plain values, data files and further choices."""

    group: str
    option: str
    target: str
    values: dict[str, Any]

    def build(self, find: Callable[[DataFile], Path] = lambda file: file.path) -> Any:
        """The instance that this choice describes; `find` says where a data file lies here."""

        def built(value: Any) -> Any:
            if isinstance(value, list):
                return [built(item) for item in value]
            if isinstance(value, Choice):
                return value.build(find)
            return find(value) if isinstance(value, DataFile) else value

        arguments = {key: built(value) for key, value in self.values.items()}
        return call(factory_of(self.group, self.target, self.values), arguments)

    def flat(self, ignored: Collection[str] = (), prefix: str = "") -> dict[str, Any]:
        """Each parameter under its dotted key; a nested choice's own key holds its option."""
        keys: dict[str, Any] = {}
        for name, value in self.values.items():
            key = prefix + name
            if key in ignored:
                continue
            if isinstance(value, Choice):
                keys |= {key: value.option, **value.flat(ignored, f"{key}.")}
            else:
                keys[key] = value
        return keys

    def walk(self) -> Iterator["Choice | DataFile"]:
        """This choice, and every choice and data file within it."""
        yield self
        inner = [value for value in self.values.values() if isinstance(value, _NESTED)]
        if inner:
            yield from _within(inner)


_NESTED = (Choice, DataFile, list)


def _within(items: list[Any]) -> Iterator[Choice | DataFile]:
    for item in items:
        if isinstance(item, Choice):
            yield from item.walk()
        elif isinstance(item, DataFile):
            yield item
        elif isinstance(item, list):
            yield from _within(item)


@dataclass(frozen=True, slots=True)
class Cell:
    id: str
    task: Choice
    keys: dict[str, Any]
    """The keys that it reads, as they are shown and stored."""
    named_by: tuple[str, ...]
    """The keys that make up its name: its choices, its axis and those that the user gave."""
    cost: float = field(default=1.0, compare=False)
    timeout: float | None = field(default=None, compare=False)
    part: Part | None = None
    """The piece to compute, if other workers may share its loops."""
    is_timed: bool = False
    """It gives one cold timing in place of its rows."""
    secrets: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """Those among its values, for other processes to mask."""
    formulas: Sequence[dict[str, str]] = field(default=(), compare=False, repr=False)
    """For each way in which the grid reached it, the keys that were given in terms of others."""
    implied: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """The keys that stand for other values than they have: see `Task.implied`."""
    pieces: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    """The work that stored cells have done for it: see `Task.pieces`."""

    @property
    def name(self) -> str:
        return f"{self.task.option} {label(self.keys, self.named_by)}".strip()


def locate(target: str) -> Any:
    module, _, name = target.rpartition(".")
    return getattr(importlib.import_module(module), name)


def factory_of(group: str, target: str, given: Collection[str]) -> Any:
    """What builds an option: its `_target_`, unless that is a plain function of x.

    `given` are the parameters that the option's file lists.
    """
    found = locate(target)
    is_candidate = group == "function" and callable(found) and not isinstance(found, type)
    return (is_candidate and locate(_PLAIN_FUNCTIONS)(found, given)) or found


def call(factory: Any, arguments: dict[str, Any]) -> Any:
    if POSITIONAL not in arguments:
        return factory(**arguments)
    named = dict(arguments)
    return factory(*named.pop(POSITIONAL), **named)


def identity(task: str, keys: dict[str, Any]) -> str:
    """A hash of what a cell reads. A data file counts by its name and bytes, not its folder.

    Stored sweeps are matched by it, so it must never change. The letter in front keeps a
    spreadsheet from reading it as a number.
    """
    text = _as_json([task, _canonical(keys)])
    return "c" + hashlib.sha256(text.encode()).hexdigest()[:15]


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            str(key): item if type(item) in _CANONICAL else _canonical(item)
            for key, item in value.items()
        }
    if isinstance(value, float):
        return int(value) if value.is_integer() and type(value) is not Whole else value
    if isinstance(value, Choice):
        return _canonical({value.group: value.option, **value.values})
    if isinstance(value, DataFile):
        return [value.path.name, value.sha256]
    return [_canonical(item) for item in value] if isinstance(value, list) else value


def shown(keys: dict[str, Any]) -> dict[str, Any]:
    """Keys as they may be stored: JSON's types alone, and no secrets."""
    return {
        key: value
        if type(value) in _NO_TEXT and not names_a_secret(key)
        else masked_under(key, _for_json(value))
        for key, value in keys.items()
    }


def _for_json(value: Any) -> Any:
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, Choice):
        return _for_json({value.group: value.option, **value.values})
    if isinstance(value, DataFile):
        return str(value.path)
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(item) for item in value]
    return str(value)


def label(keys: dict[str, Any], names: Collection[str]) -> str:
    """A short name from some of a cell's keys, such as `freud(alpha=1.5) relu degree=64`."""
    words = []
    for root, is_option, named in _layout(tuple(keys), frozenset(names)):
        if not is_option:
            words.append(f"{root}={brief(root, keys[root])}")
        elif named:
            given = [f"{key[len(root) + 1 :]}={brief(key, keys[key])}" for key in named]
            words.append(f"{keys[root]}({', '.join(given)})")
        else:
            words.append(str(keys[root]))
    return " ".join(words)


@functools.lru_cache(256)
def _layout(keys: tuple[str, ...], names: frozenset[str]) -> list[tuple[str, bool, list[str]]]:
    """For each word of a label: its key, whether that is an option, and its named parameters."""
    layout = []
    for root in (key for key in keys if "." not in key):
        inner = [key for key in keys if key.startswith(f"{root}.")]
        named = [key for key in inner if key in names]
        if named or root in names:
            layout.append((root, bool(inner) or root in ("measure", "function", "learner"), named))
    return layout


def with_bare_keys(formula: str) -> str:
    """`1/sqrt(dim)` for `1/sqrt(${measure.dim})`."""
    return re.sub(r"\$\{(?:\w+\.)*(\w+)\}", r"\1", formula)


def brief(key: str, value: Any) -> str:
    """A value in few characters, for a name."""
    if isinstance(value, Whole):
        return repr(value)
    if type(value) in (int, float) and value == value:
        is_computed = type(value) is float and float(f"{value:.{_TYPED_DIGITS}g}") != value
        return f"{value:.6g}" if is_computed else repr(value).removesuffix(".0")
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{brief(name, item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        text = ",".join(brief(key, item) for item in value)
        if len(text) > 48:  # the digest keeps apart two long lists that start alike
            firsts = (next(iter(v.values()), "") if isinstance(v, dict) else v for v in value)
            start = ",".join(brief(key, first) for first in firsts)  # of a choice, its option
            text = f"{start[:36]}…{hashlib.sha256(text.encode()).hexdigest()[:4]}"
        return f"[{text}]"
    if isinstance(value, str):
        is_whole_path = key.endswith("path") and Path(value).is_absolute()
        return Path(value).name if is_whole_path else with_bare_keys(value)
    return json.dumps(value).removesuffix(".0").replace("Infinity", "inf")
