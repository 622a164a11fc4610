"""A measure and a function, reduced to the line or to finitely many rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from harness.approximation.arguments import Precision
from harness.approximation.checking.blur import blurring_shift
from harness.approximation.checking.probe import Probe
from harness.approximation.curve import ResidualCurve
from harness.approximation.norms.table import Table
from harness.measures import Measure, Support, as_law
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats
from harness.polynomials import Polynomial
from harness.polynomials.basis import count_polynomials
from harness.quadrature.mesh import Mesh


@dataclass(frozen=True, kw_only=True)
class Problem:
    measure: Measure
    """As it was given."""
    reduced: Measure
    """The law of X·direction."""
    precision: Precision
    target: Any = None
    """What is approximated, as a `Polynomial` keeps it."""
    direction: Floats | None = None
    label_column: str | None = None
    probe: Probe | None = None
    """The user's own f at points of μ. Labels have none, and the solvers see every row."""

    @property
    def has_balls(self) -> bool:
        raise NotImplementedError

    @property
    def atoms(self) -> int:
        """How many there are."""
        raise NotImplementedError

    def check(self, degree: int) -> None:
        """Raise a `ValueError` if the problem is too large."""

    def check_defined(self, degree: int, kind: str) -> None:
        """Raise an `UndefinedError` if it is plain that there is no answer."""
        raise NotImplementedError

    def may_vanish(self, degree: int) -> bool:
        """Whether `exact_polynomial` is worth trying first."""
        raise NotImplementedError

    def in_l2(self, degree: int) -> ResidualCurve:
        raise NotImplementedError

    def on_mass(self, degree: int, is_exact: bool) -> Table:
        """Weighted by μ."""
        raise NotImplementedError

    def on_support(self, degree: int, is_exact: bool, relative: bool) -> Table:
        """Weighted by 1, or by 1/|f|."""
        raise NotImplementedError

    def for_sandwich(self, degree: int, is_exact: bool) -> tuple[Table, Floats, float]:
        """Also E φ for the basis without its weight, and `OneSided`'s reach."""
        raise NotImplementedError

    def seconds(self, degree: int, kind: str) -> float:
        """A rough cost, fitted to runs on one core."""
        size = min(count_polynomials(self.reduced.dimension, degree), self.atoms or degree + 1)
        on_atoms = self.atoms * size * (1e-7 + (kind == "l1") * (1e-7 + 3e-9 * size))
        return (
            0.02 + on_atoms + {"max": 2e-8, "l1": 4e-7, "sandwich": 3e-6}[kind] * (size + 30) ** 3
        )

    def exact_polynomial(self, degree: int, everywhere: bool) -> Polynomial | None:
        """The polynomial that f is proved to be: almost surely, or else on the whole support."""
        curve = self.in_l2(degree)
        zeros = np.flatnonzero(curve.log10_residuals == -np.inf)
        if not zeros.size or curve.polynomial_degree is None or curve.polynomial_degree < zeros[0]:
            return None
        return replace(curve.polynomial(int(zeros[0])), is_complete=True)

    def confirm(self) -> None:
        """Refute a profile along the direction that is not f."""
        profile, u = self.target, self.direction
        if self.probe and u is not None and callable(profile):
            self.probe.confirm_ridge(profile, u)

    def shifted(self) -> "Problem | None":
        """If a large mean blurs X·direction: the problem moved by more than that blur."""
        if self.probe is None or self.direction is None or self.reduced.dimension > 1:
            return None
        if (shift := blurring_shift(self.probe.sample)) is None:
            return None
        return replace(self, reduced=self.reduced.moved(np.abs(shift) @ np.abs(self.direction)))

    def finished(self, polynomial: Polynomial, residual: float | None) -> Polynomial:
        """A polynomial in X, which knows what it approximates and where."""
        direction = None if self.direction is None else self.direction.tolist()
        own = replace(polynomial, direction=direction, target=self.target, interval=self._interval)
        return own.under(self.measure, residual, self.label_column)

    @cached_property
    def support(self) -> Support:
        """On the line."""
        return as_law(self.reduced).support_on_line()

    @cached_property
    def _interval(self) -> tuple[float, float] | None:
        if self.reduced.dimension > 1:
            return None
        low, high = self.support.ends
        try:
            return (
                (low, high)
                if 0 < high - low < np.inf
                else Mesh(self.reduced, (), 0).usual_interval()
            )
        except OutOfReachError:
            return None
