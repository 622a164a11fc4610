"""The base of every measure, function and learner: a frozen, validated set of parameters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Parameters(BaseModel):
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

    def __init__(self, *positional: Any, **named: Any) -> None:
        if positional:
            own_first = dict.fromkeys(
                name
                for base in type(self).__mro__
                for name in getattr(base, "__annotations__", {})
                if name in type(self).model_fields
            )
            if len(positional) > len(own_first):
                raise TypeError(f"{type(self).__name__} takes {len(own_first)} arguments at most")
            named = dict(**dict(zip(own_first, positional, strict=False)), **named)
        super().__init__(**named)
