"""Waves of bounded frequency."""

from collections.abc import Sequence
from math import ceil, pi

import numpy as np
from pydantic import PositiveFloat

from harness.functions.analytic import Cos, Sin
from harness.functions.base import Function
from harness.functions.classes.base import Continuum
from harness.functions.classes.bulk import Bulk
from harness.functions.spectra import Spectrum
from harness.parameters import Floats

MAX_FREQUENCIES = 512


class Bandlimited(Continuum):
    """The worst of the complex waves exp(iξx) with ξ ≤ omega: the sharp envelope."""

    omega: PositiveFloat = 1.0

    ceiling = 1.0
    is_shift_invariant = is_mirror_closed = is_shrinkable = is_analytic = True

    def grid(self, bulk: Bulk, degree: int) -> tuple[Floats, bool]:
        extent = float(np.ptp(np.r_[bulk.quantiles, bulk.spots]))
        wanted = 24 + self.omega * extent * 2 / pi
        count = ceil(min(wanted, MAX_FREQUENCIES))
        # The point just before the end shows whether the residual still rises there.
        steps = np.r_[1:count, count - 2.0**-12, count]
        return self.omega * (steps / count), wanted <= MAX_FREQUENCIES

    def parts(self, parameter: float, bulk: Bulk) -> Sequence[Function]:
        return Cos(omega=parameter), Sin(omega=parameter)

    def describe(self, parameter: float, bulk: Bulk) -> str:
        return f"exp(i*{parameter:.6g}*x)"

    def member(self) -> tuple[Function, str]:
        return Cos(omega=self.omega, direction=self.one_direction), f"cos({self.omega:g}·x)"

    def spectrum(self) -> Spectrum:
        return Cos(omega=self.omega).spectrum()
