"""The uniform law, by its centre and half-width or by its ends."""

from fractions import Fraction
from typing import Annotated, Any, Self

import numpy as np
from flint import acb, arb
from pydantic import model_validator
from scipy import special

from harness.measures.base import Measure
from harness.measures.growth import Growth, Tails
from harness.measures.law import Continuous
from harness.measures.line.symmetric import Symmetric
from harness.measures.multivariate.independent import product_of
from harness.measures.placement import OR_LIST
from harness.numerics.balls import taylor_coefficients
from harness.parameters import Added, Floats

End = Annotated[float | None, *OR_LIST]


class Uniform(Symmetric):
    """Uniform on [-1, 1], or on [low, high].

    >>> Uniform(loc=1, scale=64)  # a centre and a half-width
    Uniform(low=-63.0, high=65.0)
    >>> Uniform(low=[0, 0], high=[1, 5]).dimension
    2
    """

    low: Added[End] = None
    high: Added[End] = None

    by_position = ()

    def __init__(self, *positional: Any, **named: Any) -> None:
        if positional:
            a, b = (*positional, "…")[:2]
            raise TypeError(
                f"Uniform takes no arguments by position: write Uniform(low={a}, high={b}) for its "
                f"ends, or Uniform(loc={a}, scale={b}) for its centre and half-width"
            )
        super().__init__(**named)

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low is None and self.high is None:
            return self
        if self.low is None or self.high is None:
            raise ValueError("give both low and high")
        if (self.loc, self.scale) != (0, 1):
            raise ValueError("low and high stand in place of loc and scale; give one pair")
        if len({np.size(self.low), np.size(self.high), self.dim} - {1}) > 1:
            raise ValueError("low, high and dim disagree on the number of coordinates")
        if not np.all(np.less(self.low, self.high)):
            raise ValueError(f"low must be below high, but they are {self.low} and {self.high}")
        return self

    def _simpler_form(self) -> Measure | None:
        if self.low is None or self.high is None:
            return None
        ends = np.broadcast(self.low, self.high)
        laws = [_between(float(low), float(high)) for low, high in ends]
        return product_of(laws) if len(laws) > 1 else laws[0].with_dim(self.dim)

    def _law_of_z(self) -> Any:
        if self.low is None or self.high is None or self.unit_variance:
            return super()._law_of_z()
        if np.ndim(self.low) or np.ndim(self.high):
            raise ValueError(f"the coordinates of {self!r} differ; ask one of its marginals()")
        return _Interval(low=self.low, high=self.high)

    def _shown(self) -> dict[str, str]:
        shown = super()._shown()
        if self.low is not None or not self.is_plainly_placed:
            return shown
        ends = {"low": repr(self.loc - self.scale), "high": repr(self.loc + self.scale)}
        return ends | {name: shown[name] for name in shown if name not in ("loc", "scale")}

    @property
    def ends(self) -> tuple[float, float]:
        return -1.0, 1.0

    def log_density(self, z: Floats) -> Floats:
        return np.full(np.shape(z), -np.log(2))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(-1, 1, count)

    def recurrence(self, k: int) -> tuple[arb, arb]:
        return arb(0), arb((k + 1) ** 2) / (4 * (k + 1) ** 2 - 1)

    def even_moment(self, k: int) -> arb:
        return 1 / arb(k + 1)

    def tail_moments(self, count: int, t: arb) -> list[arb]:
        return [(1 - t ** (k + 1)) / (2 * k + 2) for k in range(count)]

    def characteristic(self, at: arb, count: int) -> list[acb]:
        return taylor_coefficients(lambda t: t.sin() / t, at, count)

    def stated_tails(self) -> Tails:
        return Tails("bounded", np.inf, [Growth(0.0, 1.0, 1.0), Growth(0.0, 3**-0.5, 2.0)], 0.5)

    def log_mgf(self, s: Floats) -> Floats:
        return np.abs(s) + np.log(special.exprel(-2 * np.abs(s)))

    def largest_density(self) -> float:
        return 0.5


def _between(low: float, high: float) -> Measure:
    loc, scale = low / 2 + high / 2, high / 2 - low / 2
    if (Fraction(loc) - Fraction(scale), Fraction(loc) + Fraction(scale)) == (
        Fraction(low),
        Fraction(high),
    ):
        return Uniform(loc=loc, scale=scale)
    return _Interval(low=low, high=high)


class _Interval(Continuous):
    """Uniform between ends that loc ± scale would round, as on [1e-9, 1]."""

    low: float
    high: float

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def peak(self) -> tuple[float, float]:
        return self.low / 2 + self.high / 2, self.high / 2 - self.low / 2

    @property
    def moment_centre(self) -> float:
        return self.peak[0]

    def log_density(self, z: Floats) -> Floats:
        return np.full(np.shape(z), -np.log(self.high - self.low))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(self.low, self.high, count)

    def recurrence(self, k: int) -> tuple[arb, arb]:
        low = arb(self.low)
        return (low + self.high) / 2, Uniform().recurrence(k)[1] * (self.high - low) ** 2 / 4

    def moments(self, count: int) -> list[arb]:
        return self.tail_moments(count, arb(self.low))

    def tail_moments(self, count: int, t: arb) -> list[arb]:
        high = arb(self.high)
        return [(high**k - t**k) / (k * (high - self.low)) for k in range(1, count + 1)]

    def characteristic(self, at: arb, count: int) -> list[acb]:
        low, high = acb(0, self.low), acb(0, self.high)
        return taylor_coefficients(
            lambda t: ((t * high).exp() - (t * low).exp()) / (t * (high - low)), at, count
        )

    def stated_tails(self) -> Tails:
        return Tails.within(self.low, self.high, kappa=self.peak[1] / 2)

    def log_mgf(self, s: Floats) -> Floats:
        return s * self.peak[0] + Uniform().log_mgf(s * self.peak[1])

    def largest_density(self) -> float:
        return 1 / (self.high - self.low)
