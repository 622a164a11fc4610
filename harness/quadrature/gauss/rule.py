"""A discretised measure on the line, and a function's values on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from harness.functions import Function
from harness.measures.parts import Part
from harness.numerics.arrays import EPSILON
from harness.numerics.errors import UndefinedError
from harness.parameters import Floats
from harness.quadrature.mesh.window import NEGLIGIBLE_LOG_MASS

_STEP = 2.0**-36
"""The share of itself by which a node is moved, to see what rounding does to f."""
_FOLD = np.array([[0.5, 0.5], [0.5, -0.5]])
_SAFE_SIZE = 1e100
"""Values between this and its inverse can be squared and summed as they are."""


@dataclass(frozen=True)
class Nodes:
    """One part's nodes, at x = base + scale·offset. Deep precision adds these exactly."""

    loc: float
    scale: float
    bases: Floats
    offsets: Floats
    log_weights: Floats

    @classmethod
    def at(cls, part: Part, z: Floats, log_weights: Floats) -> "Nodes":
        return cls(part.loc, part.scale, np.full(z.size, float(part.loc)), z, log_weights)

    @classmethod
    def joined(cls, groups: Sequence["Nodes"]) -> "Nodes":
        """Groups of one part, in order."""
        columns = zip(*((g.bases, g.offsets, g.log_weights) for g in groups), strict=True)
        bases, offsets, log_weights = map(np.concatenate, columns)
        return cls(groups[0].loc, groups[0].scale, bases, offsets, log_weights)

    @property
    def x(self) -> Floats:
        return self.bases + self.scale * self.offsets

    @property
    def mirror_x(self) -> Floats:
        return (2 * self.loc - self.bases) - self.scale * self.offsets

    def measured_from(self, origin: float) -> Floats:
        """(x - origin)/scale, without rounding x."""
        return (self.bases - origin) / self.scale + self.offsets


@dataclass(frozen=True)
class Rule:
    """Nodes whose weights add up to 1. Polynomials are in y = (x - shift)/unit.

    A folded rule has only the right half of a symmetric measure's nodes. Even and odd functions
    are orthogonal there, so each is approximated on its own, at half the cost.
    """

    parts: Sequence[Nodes]
    folded: bool
    shift: float
    unit: float

    @cached_property
    def log_roots(self) -> Floats:
        """log √weight."""
        return np.concatenate([part.log_weights for part in self.parts]) / 2

    @cached_property
    def x(self) -> Floats:
        """The nodes as one row, and their mirror images as a second if the rule is folded."""
        rows = [[part.x for part in self.parts]]
        if self.folded:
            rows.append([part.mirror_x for part in self.parts])
        return np.array([np.concatenate(row) for row in rows])

    @cached_property
    def y(self) -> Floats:
        return np.concatenate(
            [part.measured_from(self.shift) * (part.scale / self.unit) for part in self.parts]
        )

    @property
    def size(self) -> int:
        return sum(part.offsets.size for part in self.parts)

    def weigh(self, function: Function) -> tuple[Floats, int]:
        """√weight·f over 2^exponent, and that exponent. If folded: f's even and odd parts."""
        values, exponent = weighted_values(function, self.x, self.log_roots)
        return (_FOLD @ values if self.folded else values), exponent

    def rounding_noise(
        self, function: Function, values: Floats, exponent: int, is_shared: bool
    ) -> float:
        """The norm, in the units of `values`, of what rounding x and evaluating f do to them.

        Where two rules share nodes, their difference cannot show f's own errors. A second
        difference over a tiny step does.
        """
        if not function.has_neighbours:
            return 0.0
        ahead = self._stepped(function, exponent, 1) - values
        noise = EPSILON * np.linalg.norm(ahead) / _STEP
        if exponent:
            noise += 2 * EPSILON * np.linalg.norm(values * (abs(exponent) + np.abs(self.log_roots)))
        if is_shared:
            second = np.abs(ahead + self._stepped(function, exponent, -1) - values)
            # What is larger comes from a kink.
            noise += np.linalg.norm(second[second < _STEP / 8 * np.abs(values)])
        return float(noise)

    def _stepped(self, function: Function, exponent: int, side: int) -> Floats:
        """`weigh`, in units of 2^exponent, with each node moved by a tiny share of itself."""
        shift = side * _STEP * (np.abs(self.x) + max(abs(part.loc) for part in self.parts))
        try:
            moved, moved_exponent = weighted_values(function, self.x + shift, self.log_roots)
        except UndefinedError:  # the step has left f's domain, as for sqrt(1 - x) at 1
            inside = [function.log_abs(x) < np.inf for x in (self.x + shift, self.x - shift)]
            x = self.x + shift * np.select(inside, [1, -1])
            moved, moved_exponent = weighted_values(function, x, self.log_roots)
        return np.ldexp(_FOLD @ moved if self.folded else moved, moved_exponent - exponent)


def weighted_values(function: Function, x: Floats, log_roots: Floats) -> tuple[Floats, int]:
    """exp(log_roots)·f(x) over 2^exponent, through logarithms if doubles cannot hold it."""
    values = function(x)
    if np.abs(values).max() < _SAFE_SIZE:
        values = values * np.exp(log_roots)
        if np.abs(values).max() > 1 / _SAFE_SIZE:
            return values, 0
    logs = function.log_abs(x) + log_roots
    broken = ~(logs < np.inf)
    fatal = broken & (2 * log_roots > NEGLIGIBLE_LOG_MASS)
    if fatal.any():
        heaviest = np.argmax(np.where(fatal, log_roots, -np.inf))
        raise UndefinedError(f"f is not a finite number at x = {x.flat[heaviest]:.6g}")
    logs[broken] = -np.inf
    if logs.max() == -np.inf:
        return np.zeros(x.shape), 0
    exponent = int(np.clip(logs.max() / log(2), -(2**30), 2**30)) or 1
    return np.where(broken, 0, function.signs(x)) * np.exp(logs - exponent * log(2)), exponent
