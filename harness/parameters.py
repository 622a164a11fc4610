"""The base of every measure, function and learner: a frozen, validated set of parameters."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
OfPoints = Callable[[Floats], Floats]
"""From points, n by d, to n values."""

ADDED = "added in a later release"
_Type = TypeVar("_Type")
_Role = TypeVar("_Role", bound="Parameters")
Added = Annotated[_Type, ADDED]
"""Marks a parameter that joins a released class, as in `norm: Added[str] = "l2"`.

It is keyword-only, so that no positional argument shifts. At its default it is no part of a cell's
identity, parameters or columns, so that stored folders and baselines keep matching.
"""


def _parameter(name: str, field: FieldInfo, by_position: bool) -> Parameter:
    is_keyword_only = ADDED in field.metadata or not by_position
    kind = Parameter.KEYWORD_ONLY if is_keyword_only else Parameter.POSITIONAL_OR_KEYWORD
    default = (
        Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)
    )
    return Parameter(name, kind, default=default, annotation=field.annotation)


class _WithSignature(ModelMetaclass):
    """Shows `inspect.signature` the order in which positional arguments are taken."""

    @property
    def __signature__(cls) -> inspect.Signature:
        fields = cls.model_fields  # type: ignore[attr-defined]
        subclass_first = (name for base in cls.__mro__ for name in inspect.get_annotations(base))
        by_position = cls.by_position  # type: ignore[attr-defined]
        parameters = [
            _parameter(name, fields[name], by_position is None or name in by_position)
            for name in dict.fromkeys(subclass_first)
            if name in fields
        ]
        # A subclass's default may stand before a required parameter of its base.
        return inspect.Signature(
            sorted(parameters, key=lambda p: p.kind), __validate_parameters__=False
        )

    @__signature__.setter
    def __signature__(cls, _: Any) -> None:
        """pydantic assigns its own, in which every parameter is keyword-only."""


class Parameters(BaseModel, metaclass=_WithSignature):
    """Annotated class attributes are the parameters; a bad value raises a `ValueError`.

    Positional arguments fill the class's own parameters first, so `Cos(3)` is `Cos(omega=3)`.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    by_position: ClassVar[tuple[str, ...] | None] = None
    """If set, the only parameters that may be given by position."""

    def __init__(self, *positional: Any, **named: Any) -> None:
        if positional:
            names = _positional_names(type(self))
            if len(positional) > len(names):
                raise TypeError(f"{type(self).__name__} takes {len(names)} arguments at most")
            named = dict(**dict(zip(names, positional, strict=False)), **named)
        super().__init__(**named)


@lru_cache(maxsize=256)
def _positional_names(cls: type) -> list[str]:
    parameters = inspect.signature(cls).parameters.values()
    return [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]


def in_role(given: Parameters, role: type[_Role]) -> _Role:
    """A plug-in may define a role's methods without deriving from it. It gets the other ones."""
    if isinstance(given, role):
        return given
    return _as_class(given, _derived(type(given), role))


def _as_class(given: Parameters, cls: type) -> Any:
    """A copy. Its parameters are not validated again, since a validator may change them."""
    twin = given.model_copy()
    object.__setattr__(twin, "__class__", cls)
    return twin


@lru_cache(maxsize=256)
def _derived(cls: type, role: type) -> Any:
    def pickled(self: Parameters) -> tuple[Any, ...]:
        return in_role, (_as_class(self, cls), role)

    return type(cls.__name__, (cls, role), {"__module__": cls.__module__, "__reduce__": pickled})


def signature_of(target: Callable[..., Any]) -> inspect.Signature:
    """With its annotations evaluated, unless their types are imported for a type checker alone."""
    try:
        return inspect.signature(target, eval_str=True)
    except NameError:
        return inspect.signature(target)
