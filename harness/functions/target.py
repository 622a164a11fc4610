"""What the key `function` can be: a function, a class of functions, or a column of labels."""

from math import inf
from typing import Annotated, ClassVar, Literal

import numpy as np
import pydantic
from pydantic import AfterValidator

from harness.functions.spectra import Band, Spectrum
from harness.measures import Measure, Source
from harness.numerics.arrays import binary_exponent
from harness.parameters import Floats, Parameters


def _nonzero(vector: tuple[float, ...]) -> tuple[float, ...]:
    if not any(vector):
        raise ValueError("a direction needs an entry other than 0")
    return vector


Direction = (
    Literal["axis", "diagonal", "random"] | Annotated[tuple[float, ...], AfterValidator(_nonzero)]
)


class Target(Parameters):
    """What is approximated or learned: a `Function`, a `FunctionClass` or a `Column`."""

    direction: Direction = "axis"

    is_random: ClassVar[bool] = False
    """True if it draws from its seed whatever the direction is."""
    ceiling: ClassVar[float] = inf
    """Its norm is no larger under any measure; of a class, no member's is."""

    def unit_vector(self, dimension: int, seed: int = 0) -> Floats:
        """The direction u, of length 1."""
        if isinstance(self.direction, tuple):
            if len(self.direction) != dimension:
                raise ValueError(
                    f"the direction has {len(self.direction)} entries, but the measure has "
                    f"dimension {dimension}; set measure.dim={len(self.direction)}"
                )
            vector = np.ldexp(self.direction, -binary_exponent(self.direction))
        elif dimension == 1 or self.direction == "axis":
            return np.eye(1, dimension)[0]
        elif self.direction == "diagonal":
            return np.full(dimension, dimension**-0.5)
        else:
            vector = np.random.default_rng(seed).standard_normal(dimension)
        return vector / np.linalg.norm(vector)

    # The facts that bounds need. Of a class, they hold for every member.

    def spectrum(self) -> Spectrum | None:
        """The size of f's Fourier transform. Most bounds need it."""
        return None

    def spectral_density(self) -> Band | None:
        """S, if ∫ W²/S ≤ 1, as it is in the unit ball of a kernel with that Fourier transform."""
        return None

    def derivative_bound(self) -> tuple[int, float] | None:
        """(k, L), if the k-th derivative is at most L in size everywhere."""
        return None

    def smoothing(self) -> float | None:
        """σ, if f(x) = E g(x + σZ) for a standard normal Z and some bounded g."""
        return None

    def smoothed_height(self) -> float:
        """The largest distance of that g from some constant."""
        return 1.0


class Column(Target):
    """A column of the data file, as labels: rows with equal x may differ."""

    name: Annotated[str, pydantic.Field(min_length=1, coerce_numbers_to_str=True)]


def source_for(measure: Measure, target: object) -> Source:
    """The measure under which a target is approximated: of a file, less any column of labels."""
    return Source(measure, target.name if isinstance(target, Column) else None)
