"""The members of the function classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np
from flint import arb
from scipy import special

from harness.functions.base import Field, Function
from harness.functions.spectra import Spectrum
from harness.functions.target import Target
from harness.numerics.arrays import EPSILON
from harness.parameters import Floats

_BLURS_APART = 8
_POINTS_AT_ONCE = 2048


class SmoothedStep(Function):
    """E sign(x - threshold + sigma·Z) for a standard normal Z."""

    threshold: float
    sigma: float
    is_narrow: bool = True

    def __call__(self, x: Floats) -> Floats:
        return special.erf((x - self.threshold) / (self.sigma * np.sqrt(2)))

    def ball(self, x: arb) -> arb:
        return ((x - self.threshold) / (arb(2).sqrt() * self.sigma)).erf()

    def breakpoints(self, grid: Floats) -> tuple[float, ...]:
        return (self.threshold,) if self.is_narrow else ()


@dataclass(frozen=True)
class Signs:
    """A function with one value between each two edges."""

    edges: Floats
    values: Floats

    @classmethod
    def on_cells(cls, edges: Floats, values: Floats) -> Self:
        """With neighbours of equal value joined."""
        firsts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        return cls(np.r_[edges[firsts], edges[-1]], values[firsts])

    @property
    def changes(self) -> Floats:
        return self.edges[1:-1]

    def kinks(self, blur: float | None) -> Floats:
        """Where quadrature should cut its image: nowhere, if the blur joins the steps up."""
        gaps = np.diff(self.changes)
        is_smooth = blur and gaps.size and np.median(gaps) < _BLURS_APART * blur
        return np.empty(0) if is_smooth else self.changes


class _OfClass(Function):
    """It states the facts that hold for all of its class."""

    of_class: Target
    kinks: Any = ()

    def breakpoints(self, grid: Floats) -> Sequence[float]:
        return self.kinks

    def spectrum(self) -> Spectrum | None:
        return self.of_class.spectrum()

    def derivative_bound(self) -> tuple[int, float] | None:
        return self.of_class.derivative_bound()

    def smoothing(self) -> float | None:
        return self.of_class.smoothing()

    def __repr__(self) -> str:
        return f"<a member of {self.of_class!r}>"


class Combination(_OfClass):
    """A linear combination of many functions."""

    terms: Callable[[Floats], Floats]
    """From n points to their values, by point and function."""
    coefficients: Any

    def noise(self) -> float:
        """The terms are members too, and their sum may be far smaller than they are."""
        ceiling = self.of_class.ceiling if self.of_class.ceiling < inf else 0.0
        return 2 * EPSILON * ceiling * float(np.linalg.norm(self.coefficients))

    def __call__(self, x: Floats) -> Floats:
        blocks = np.array_split(np.ravel(x), 1 + np.size(x) // _POINTS_AT_ONCE)
        values = [self.terms(block) @ self.coefficients for block in blocks]
        return np.concatenate(values).reshape(np.shape(x))


class Integral(_OfClass):
    """The k-th integral from 0 of some signs, as a spline to each side of 0."""

    left: Callable[[Floats], Floats]
    right: Callable[[Floats], Floats]

    @classmethod
    def of(cls, g: Signs, k: int, of_class: Target) -> Self:
        from scipy.interpolate import PPoly  # takes 0.3 s, which other sweeps need not pay

        def outward(side: int) -> PPoly:
            beyond = side * g.changes > 0
            knots = np.r_[0, g.changes[beyond][::side]]
            values = g.values[::side][-knots.size :]
            last = 2 * knots[-1] or side
            return PPoly(values[None], np.r_[knots, last]).antiderivative(k)

        return cls(left=outward(-1), right=outward(1), kinks=g.changes, of_class=of_class)

    def __call__(self, x: Floats) -> Floats:
        return self.left(np.minimum(x, 0)) + self.right(np.maximum(x, 0))


class OfForms(_OfClass):
    """A sum of products of functions of orthonormal forms."""

    terms: Sequence[Any]
    forms: Any
    """As rows."""

    def field(self, dimension: int, seed: int = 0) -> Field:
        if dimension != self.forms.shape[1]:
            raise ValueError(
                f"this member is a function of {self.forms.shape[1]} coordinates, but the measure "
                f"has {dimension}"
            )
        return Field.of_terms(self.terms).of_forms(self.forms)
