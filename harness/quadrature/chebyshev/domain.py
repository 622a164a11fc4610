"""Where an error is measured: weighted panels and atoms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from harness.functions import Function
from harness.measures.parts import DensityPart
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats
from harness.quadrature.chebyshev.rule import ORDER, Points, distances
from harness.quadrature.mesh.enclosures import Enclosures, of_density, of_functions
from harness.quadrature.mesh.panels import NO_PANELS, Panels
from harness.quadrature.mesh.window import NEGLIGIBLE_LOG_MASS

MAX_PANELS = 600
"""That may be added to the first ones."""
MAX_KINKS = 400
MAX_LATTICE = 2**20

_SAMPLED = slice(4, ORDER, 8)
"""The points of a panel at which an integrand's size is taken."""
_UNENCLOSED_DEPTH, _REMOTE_DEPTH = 45.0, 75.0
"""As `Enclosures` takes them."""
_UNENCLOSED = "{} has too many narrow features for its enclosures to rule out more"


@dataclass(frozen=True)
class Domain:
    panels: Panels
    atoms: Points
    weigh: Callable[[Panels, Floats], Floats]
    """The log of the weight at distances t in some panels."""
    is_mass: bool
    """The weight is μ, and errors are integrated. Otherwise the largest weighted error counts."""
    beyond: Floats
    """For each atom, a bound on what the atoms left out beyond it add, as a multiple of its own."""
    weight_error: float = 0.0
    log_doubt: float = -inf
    """How much weighted error may hide on the panels that no enclosure vouches for."""

    @classmethod
    def of_atoms(cls, atoms: Points, is_mass: bool) -> "Domain":
        return cls(NO_PANELS, atoms, lambda _, t: t, is_mass, np.zeros(atoms.size))

    def points(self, panels: Panels, is_exact: bool = True) -> Points:
        """`ORDER` in each panel. A density's weight includes the panel's length."""
        t, log_lengths = distances(panels, is_exact)
        log_weights = self.weigh(panels, t) + (log_lengths if self.is_mass else 0)
        return Points.on(panels, t, log_weights)

    def exposing(self, function: Function) -> "Domain":
        """With panels between whose points f hides no narrow feature, if it has an enclosure."""
        integrands = of_functions([function])
        enclosures = Enclosures(integrands, 1, 0, _UNENCLOSED_DEPTH, _REMOTE_DEPTH)
        panels, doubts = self._enclosed(enclosures, function)
        total = np.logaddexp if self.is_mass else np.maximum
        log_doubt = float(total.reduce(doubts, initial=-inf))
        if log_doubt < inf:
            return replace(self, panels=panels, log_doubt=log_doubt)
        middles = self.points(self.panels).take(slice(ORDER // 2, None, ORDER))
        is_undefined = np.isnan(function(middles.x)) & (middles.log_weight > NEGLIGIBLE_LOG_MASS)
        if is_undefined.any():
            raise UndefinedError(f"f is not a number at x = {middles.x[is_undefined][0]:.6g}")
        raise OutOfReachError(_UNENCLOSED.format("f"))

    def exposing_density(self, part: DensityPart, degree: int) -> "Domain":
        """The same for the density on which all the panels lie."""
        enclosures = Enclosures(of_density(part), 1, degree, _UNENCLOSED_DEPTH, _REMOTE_DEPTH)
        panels, doubts = self._enclosed(enclosures, None)
        if doubts.size:
            raise OutOfReachError(_UNENCLOSED.format("the density"))
        return replace(self, panels=panels)

    def _enclosed(self, enclosures: Enclosures, function: Function | None) -> tuple[Panels, Floats]:
        """Halve panels until the enclosures vouch for them, or else give the suspects' doubts."""
        done: list[Panels] = []
        pending, log_totals = self.panels, np.full(2, -inf)
        while pending.size and enclosures.integrands:
            log_norms, log_peaks = self._sizes(pending, function)
            log_totals = np.maximum(log_totals, log_peaks)
            is_suspect = enclosures.may_hide(pending, log_norms, log_totals)
            suspects = pending.take(is_suspect)
            if enclosures.is_spent:
                doubts = enclosures.doubts(suspects, log_norms[:, is_suspect], log_totals)
                return Panels.join(*done, pending), doubts.max(axis=0)
            done.append(pending.take(~is_suspect))
            pending = suspects.split()
        return Panels.join(*done, pending), np.empty(0)

    def _sizes(self, panels: Panels, function: Function | None) -> tuple[Floats, Floats]:
        """Logs of bounds on the weight and on f times it, in each panel; and of their peaks."""
        points = self.points(panels)
        x = points.x.reshape(-1, ORDER)[:, _SAMPLED]
        weights = points.log_weight.reshape(-1, ORDER)[:, _SAMPLED]
        sizes = function.log_abs(x) if function else np.zeros(x.shape)
        weights, sizes = np.where(weights < inf, weights, -inf), np.where(sizes < inf, sizes, -inf)
        heaviest = weights.max(axis=1)
        bounds = np.array([heaviest, sizes.max(axis=1) + heaviest])
        return bounds, np.array([heaviest.max(), (sizes + weights).max()])
