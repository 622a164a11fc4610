"""The parameters of a `_target_`: a pydantic model, any other class, or a function."""

import contextlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, create_model

from harness.parameters import ADDED, signature_of
from harness.sweep.cell import POSITIONAL, call
from harness.sweep.errors import InputError, one_line
from harness.sweep.redaction import masked_under, redact


@dataclass(frozen=True)
class Signature:
    annotations: dict[str, Any]
    """The type of each parameter; `Any` where none is stated."""
    defaults: dict[str, Any]
    """Of those that have one."""
    optional: frozenset[str]
    """The parameters that are no part of a cell while they have their default."""
    implied: tuple[str, ...]
    """The parameters whose defaults are part of a cell even where its YAML file omits them."""
    files: frozenset[str]
    """The parameters that take data files."""
    checker: type[BaseModel] | None
    """Validates the arguments of a target that is no model itself."""
    shares: frozenset[str] = frozenset()
    """The parameters that may take a count or a share, by scikit-learn's way of naming them."""

    @classmethod
    def of(cls, factory: Any, group: str, listed: Iterable[str]) -> "Signature":
        """`listed` are the parameters that the option's YAML file gives."""
        if not is_model(factory):
            return cls._of_callable(factory, group, set(listed))
        factory.model_rebuild()
        fields = factory.model_fields
        annotations = {name: field.annotation for name, field in fields.items()}
        defaults = {}
        for name, field in fields.items():
            if not field.is_required():
                with contextlib.suppress(ValueError):  # its default depends on other fields
                    defaults[name] = field.get_default(call_default_factory=True)
        optional = frozenset(name for name in defaults if ADDED in fields[name].metadata)
        return cls(annotations, defaults, optional, (*defaults,), _files(annotations), None)

    @classmethod
    def _of_callable(cls, factory: Any, group: str, listed: set[str]) -> "Signature":
        parameters = signature_of(factory).parameters.values()
        annotations, defaults = {}, {}
        for each in parameters:
            if each.kind is each.VAR_POSITIONAL:
                annotations[POSITIONAL], defaults[POSITIONAL] = Any, ()
            elif each.kind is each.VAR_KEYWORD:
                annotations |= dict.fromkeys(sorted(listed - annotations.keys()), Any)
            else:
                is_stated = each.annotation is not each.empty and type(each.annotation) is not str
                annotations[each.name] = each.annotation if is_stated else Any
                if each.default is not each.empty:
                    defaults[each.name] = each.default
        # A library's class, such as scikit-learn's, has dozens of them, which vary by release.
        is_foreign = isinstance(factory, type) and group not in base_names(factory)
        optional = frozenset(
            name
            for name in defaults
            if ADDED in getattr(annotations[name], "__metadata__", ())
            or (is_foreign and name not in listed)
            or name == POSITIONAL
        )
        # Under aliases, since a parameter may be named like one of a model's own attributes.
        fields: dict[str, Any] = {
            f"field_{name}": (annotation, Field(defaults.get(name, ...), alias=name))
            for name, annotation in annotations.items()
        }
        settings = ConfigDict(arbitrary_types_allowed=True)
        checker = create_model("Arguments", __config__=settings, **fields)
        implied = (*defaults,) if isinstance(factory, type) and not is_foreign else ()
        shares = frozenset(
            name
            for name, kind in annotations.items()
            if isinstance(factory, type) and name.startswith(("max_", "min_", "n_"))
            if kind is Any or {int, float} <= {*classes_in(kind)}
        )
        return cls(annotations, defaults, optional, implied, _files(annotations), checker, shares)

    @property
    def secrets(self) -> list[str]:
        return [name for name, kind in self.annotations.items() if SecretStr in classes_in(kind)]

    def construct(
        self, factory: Any, arguments: dict[str, Any], at: str, what: str
    ) -> tuple[Any, dict[str, Any]]:
        """The instance, and the arguments as they were validated."""
        if self.checker is None:
            return construct(factory, arguments, at, what), arguments
        named = {name: value for name, value in arguments.items() if name != POSITIONAL}
        checked = construct(self.checker, named, at, what)
        arguments = arguments | {name: getattr(checked, f"field_{name}") for name in named}
        return construct(factory, arguments, at, what), arguments


def construct(factory: Any, arguments: dict[str, Any], at: str, what: str) -> Any:
    """Call a class or function, and turn its refusal into one line that names the key."""
    try:
        return call(factory, arguments)
    except ValidationError as refusal:
        error = refusal.errors()[0]
        cause = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:
            raise InputError(f"{what}: {cause}") from None
        name = str(error["loc"][0])
        if error["type"].startswith("missing") and name not in arguments:
            raise InputError(f"{what} needs {at}{name}=...") from None
        value = str(masked_under(name, arguments.get(name, error["input"])))
        value = redact(value)  # before it is cut, after which a secret would not be recognised
        value = value if len(value) < 80 else value[:77] + "..."
        raise InputError(f"{at}{name}={value}: {cause[0].lower()}{cause[1:]}") from None
    except Exception as error:  # a plug-in's constructor may raise anything
        cause = str(error) if isinstance(error, ValueError) else one_line(error)
        raise InputError(f"{what}: {cause}") from error


def _files(annotations: dict[str, Any]) -> frozenset[str]:
    return frozenset(name for name, kind in annotations.items() if Path in classes_in(kind))


def is_model(factory: Any) -> bool:
    return isinstance(factory, type) and issubclass(factory, BaseModel)


def base_names(kind: type) -> list[str]:
    """The names of a class and its bases in lower case, as a group would be named after them."""
    return [
        base.__name__.lower()
        for base in kind.__mro__
        if base.__module__.partition(".")[0] not in sys.stdlib_module_names
    ]


def words_in(annotation: Any) -> list[Any]:
    """The values that an annotation lists, as `Literal["auto"] | int` does."""
    origin = get_origin(annotation)
    if origin is Literal:
        return [*get_args(annotation)]
    inner = () if origin in (list, tuple) else get_args(annotation)
    return [word for each in inner for word in words_in(each)]


def classes_in(annotation: Any) -> list[type]:
    """The classes that an annotation mentions, through any unions and containers."""
    arguments = get_args(annotation)
    if arguments:
        return [kind for argument in arguments for kind in classes_in(argument)]
    return [annotation] if isinstance(annotation, type) else []
