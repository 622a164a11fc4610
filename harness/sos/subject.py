"""The vector Y whose moments a certificate bounds, and what a solver proves of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.parameters import Floats
from harness.sos.lifting import Lifting

# Beyond these, a certificate's own remainder would overflow or lose its digits.
_EXPONENTS = range(-940, 980)


@dataclass(frozen=True, kw_only=True)
class Subject:
    """Y is X, centred or whitened if that was asked for, or X's whitened monomials."""

    arrays: dict[str, Any]
    """The keys that state Y's law in a certificate's file."""
    whitening: Floats | None = None
    """The matrix that whitens X."""
    lifting: Lifting | None = None
    distortion: float = 0.0
    """If Y is whitened, the share by which E⟨u,Y⟩² may differ from ‖u‖², with room for rounding."""
    computed: bool = False
    """Whether the moments come from quadrature, and not from enclosures."""


@dataclass(frozen=True)
class Goal:
    """When a solver may stop."""

    tolerance: float
    max_iterations: int
    threshold: float | None = None

    def allowing(self, subject: Subject, degree: int) -> "Goal":
        """The stricter goal that leaves room for the distortion, which widens both ends later."""
        shrunk = (1 - subject.distortion) ** (degree // 2)
        tolerance = max(self.tolerance - 2 * (1 - shrunk), self.tolerance / 2)
        threshold = None if self.threshold is None else self.threshold * shrunk
        return Goal(tolerance, self.max_iterations, threshold)


@dataclass(frozen=True)
class Proof:
    """lower ≤ E⟨witness,Y⟩^m, and floor ≤ the least bound with a proof ≤ upper."""

    upper: float
    lower: float
    floor: float
    witness: Floats
    arrays: dict[str, Any] = field(repr=False)
    """The keys that prove `upper` in a certificate's file."""


def in_range(exponent: int) -> int:
    if exponent not in _EXPONENTS:
        raise OverflowError(
            f"the moments are near 1e{round(exponent * np.log10(2))}, outside the range of a "
            "certificate, 1e-283 to 1e295; rescale X or lower the degree"
        )
    return exponent
