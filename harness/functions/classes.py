"""Classes of functions. A class's residual is the worst of its members'."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, floor, inf, pi
from typing import Annotated, ClassVar

import numpy as np
import pydantic
from pydantic import PositiveFloat

from harness.functions.analytic import Cos, SmoothedSign
from harness.functions.base import Function
from harness.functions.members import Kink, Sawtooth, Sin, SmoothedStep
from harness.functions.spectra import Spectrum
from harness.functions.target import Target
from harness.parameters import Floats

MAX_TEETH = 384
"""To each side of the median."""
MAX_FREQUENCIES = 512


@dataclass(frozen=True)
class Bulk:
    """Where a measure on the line lives. Positions are measured from its `loc`."""

    loc: float
    quantiles: Floats
    """At the levels 1e-4, 1/16, 2/16, …, 15/16, 1 - 1e-4."""
    zeros: Floats
    """Of its orthogonal polynomial of about the highest degree in use."""
    unit: float
    """About its interquartile range."""
    is_symmetric: bool


class FunctionClass(Target):
    """A class of functions of ⟨u,x⟩, whose residual is the worst of its members'."""

    def member(self) -> tuple[Function, str] | None:
        """The member that learning plants, and its description."""
        return None


class Continuum(FunctionClass):
    """One member for each value of a parameter, on which the residual depends smoothly."""

    ceiling: ClassVar[float] = inf
    """No member has a larger norm."""

    def grid(self, bulk: Bulk, degree: int) -> tuple[Floats, bool]:
        """Increasing parameters, and whether they show each oscillation of the residual."""
        raise NotImplementedError

    def parts(self, parameter: float, bulk: Bulk) -> Sequence[Function]:
        """The member's real part, and any imaginary one."""
        raise NotImplementedError

    def canonical(self, parameter: float, bulk: Bulk) -> float:
        """The same for all the parameters that are known to have equal residuals."""
        return parameter

    def describe(self, parameter: float, bulk: Bulk) -> str:
        raise NotImplementedError


class Bandlimited(Continuum):
    """The worst of the complex waves exp(iξx) with ξ ≤ omega: the sharp envelope."""

    omega: PositiveFloat = 1.0

    ceiling = 1.0

    def grid(self, bulk: Bulk, degree: int) -> tuple[Floats, bool]:
        wanted = 24 + self.omega * float(np.ptp(bulk.quantiles)) * 2 / pi
        count = ceil(min(wanted, MAX_FREQUENCIES))
        # The point just before the end shows whether the residual still rises there.
        steps = np.r_[1:count, count - 2.0**-12, count]
        return self.omega * (steps / count), wanted <= MAX_FREQUENCIES

    def parts(self, parameter: float, bulk: Bulk) -> Sequence[Function]:
        return Cos(omega=parameter), Sin(omega=parameter)

    def describe(self, parameter: float, bulk: Bulk) -> str:
        return f"exp(i*{parameter:.6g}*x)"

    def member(self) -> tuple[Function, str]:
        return Cos(omega=self.omega, direction=self.direction), f"cos({self.omega:g}·x)"

    def spectrum(self) -> Spectrum:
        return Cos(omega=self.omega).spectrum()


class SmoothedHalfspaces(Continuum):
    """The worst threshold t of sign(x - t), smoothed by a Gaussian of width sigma."""

    sigma: PositiveFloat = 1.0

    ceiling = 1.0

    def grid(self, bulk: Bulk, degree: int) -> tuple[Floats, bool]:
        # Four points between two zeros, unless the smoothing leaves no such detail.
        finest = 0.6 * self.sigma / (degree + 8) ** 0.5
        knots = np.union1d(bulk.zeros, bulk.quantiles)
        counts = sum(
            density * np.diff(np.interp(knots, points, np.arange(points.size)))
            for density, points in ((4, bulk.zeros), (1, bulk.quantiles))
        )
        margin = 3 * self.sigma
        counts = np.r_[
            margin / finest, np.minimum(counts, np.diff(knots) / finest), margin / finest
        ]
        knots = np.r_[knots[0] - margin, knots, knots[-1] + margin]
        position = np.r_[0, np.cumsum(counts)]
        start = np.interp(0, knots, position) if bulk.is_symmetric else 0
        grid = np.interp(np.arange(start, position[-1]), position, knots)
        return (np.r_[-grid[:0:-1], 0, grid[1:]] if bulk.is_symmetric else grid), True

    def parts(self, parameter: float, bulk: Bulk) -> Sequence[Function]:
        is_narrow = self.sigma < bulk.unit / 8
        return [SmoothedStep(threshold=parameter, sigma=self.sigma, is_narrow=is_narrow)]

    def canonical(self, parameter: float, bulk: Bulk) -> float:
        return abs(parameter) if bulk.is_symmetric else parameter

    def describe(self, parameter: float, bulk: Bulk) -> str:
        return f"threshold {_position(bulk, self.canonical(parameter, bulk))}"

    def member(self) -> tuple[Function, str]:
        halfspace = SmoothedSign(sigma=self.sigma, direction=self.direction)
        return halfspace, "the halfspace with threshold 0"

    def spectrum(self) -> Spectrum:
        return SmoothedSign(sigma=self.sigma).spectrum()

    def derivative_bound(self) -> tuple[int, float]:
        return SmoothedSign(sigma=self.sigma).derivative_bound()

    def smoothing(self) -> float:
        return self.sigma


class Family(FunctionClass):
    """Some of the f with |f^(k)| ≤ 1, whose worst is a lower bound on the worst of all.

    With h the measure's unit, rounded to a power of two, and c its median, rounded to h/4:

    - kinks, the k-th integrals of sign(x - t), for t = c + j·h/2 with |j| ≤ 4;
    - sawtooths, the periodic k-th integrals of a square wave that changes sign at c, or half a
      tooth from c. The teeth have the widths (6, 5 or 4)·h/2^j for j = 0, 1, …, and cover all but
      1e-4 of the mass to each side.
    """

    @property
    def order(self) -> int:
        raise NotImplementedError

    def derivative_bound(self) -> tuple[int, float]:
        return self.order, 1.0

    def member(self) -> tuple[Function, str]:
        k = self.order
        return Kink(k=k, at=0, direction=self.direction), f"|x|·x^{k - 1}/{k}!" if k > 1 else "|x|"

    def batches(self, bulk: Bulk) -> Iterator[tuple[float, dict[str, Function]]]:
        """Named members, each batch with the largest height of its teeth."""
        k, unit = self.order, 2.0 ** round(np.log2(bulk.unit))
        centre = round(bulk.quantiles[8] / unit * 4) * unit / 4
        members: dict[str, Function] = {
            f"kink at {_position(bulk, at)}": Kink(k=k, at=at)
            for at in centre + unit / 2 * np.array([0, 1, -1, 2, -2, 3, -3, 4, -4])
        }
        height = inf
        for octave in range(20):
            for width in np.array([6, 5, 4]) * unit / 2**octave:
                for origin in (centre, centre + width / 2):
                    low, high = (bulk.quantiles[[0, -1]] - origin) / width
                    first, last = max(floor(low) - 1, -MAX_TEETH), min(ceil(high) + 1, MAX_TEETH)
                    name = f"sawtooth of width {width:.6g} at {_position(bulk, origin)}"
                    members[name] = Sawtooth(
                        k=k, origin=origin, width=width, first=first, last=last
                    )
            if octave >= 3:
                yield height, members
                # Favard's constants are at most π/2, and a mean square is at most half a peak's.
                height, members = pi / 8**0.5 * (3 * unit / 2**octave / pi) ** k, {}


class Lipschitz(Family):
    """The worst of some 1-Lipschitz kinks and sawtooths: a lower bound on the class's worst."""

    @property
    def order(self) -> int:
        return 1


class Smooth(Family):
    """The worst of some f with |f^(k)| ≤ 1, integrals of kinks and sawtooths: a lower bound."""

    k: Annotated[int, pydantic.Field(ge=1, le=8)] = 2

    @property
    def order(self) -> int:
        return self.k


def _position(bulk: Bulk, offset: float) -> str:
    """To five digits of the measure's unit, however far from 0 that lies."""
    return f"{round(bulk.loc + offset, 4 - floor(np.log10(bulk.unit))) + 0.0:.15g}"
