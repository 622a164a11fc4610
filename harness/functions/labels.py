"""What a function states about the labels of a learning problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from harness.parameters import Floats

if TYPE_CHECKING:
    from harness.functions.fields import Field


@dataclass(frozen=True)
class RandomLabels:
    """The law of a label that is random given x, with the mean f(x). Each takes n by d points."""

    draw: Callable[[Floats, np.random.Generator], Floats]
    variance: Callable[[Floats], Floats]
    has_null: bool = False
    """Whether a learner is also to tell these labels from symmetric ones independent of x."""
    null_variance: float | None = None
    """Their variance, if these labels are that null."""


@dataclass(frozen=True)
class Labels:
    """With nothing stated, the label of x is f(x). Each callable takes n by d points."""

    are_signs: bool = False
    """True if f is ±1 everywhere. Otherwise learning looks at its values."""
    distances: Callable[[Floats], Floats] | None = None
    """To the boundary between the two labels, for `noise_kind`."""
    place: Callable[[Floats], Floats] | None = None
    """Moves the measure's points before they are labelled, as a margin needs."""
    smoothed: "Callable[[float], Field] | None" = None
    """From σ to x ↦ E f(x + σZ), where f is ±1 and that has a closed form."""
    random: RandomLabels | None = None
